# The endless bound that old programs give as a calendar's start or a range's end.

class Date::Infinity < Numeric
  def initialize(sign = 1)
    super()
    @sign = sign <=> 0
  end

  def zero? = false
  def finite? = false
  def infinite? = @sign.nonzero?
  def nan? = @sign == 0
  def abs = self.class.new
  def -@ = self.class.new(-@sign)
  def +@ = self.class.new(@sign)
  def to_f = @sign == 0 ? 0 : @sign * Float::INFINITY
  def coerce(other) = Numeric === other ? [other, to_f] : super

  def <=>(other)
    case other
    when Date::Infinity, Float::INFINITY, -Float::INFINITY then @sign <=> (other.infinite? || 0)
    when Numeric then @sign
    else other.coerce(self).inject(:<=>) if other.respond_to?(:coerce)
    end
  end
end
