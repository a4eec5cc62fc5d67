# Comparable.

module Comparable
  def <(other) = ((self <=> other) || Primitive.comparison_failed(self, other)) < 0
  def >(other) = ((self <=> other) || Primitive.comparison_failed(self, other)) > 0
  def <=(other) = ((self <=> other) || Primitive.comparison_failed(self, other)) > 0 ? false : true
  def >=(other) = ((self <=> other) || Primitive.comparison_failed(self, other)) < 0 ? false : true

  def ==(other)
    return true if equal?(other)

    order = Primitive.compare_for_equality(self, other)
    order ? !(order > 0 || order < 0) : false
  end

  def between?(min, max)
    return false if ((self <=> min) || Primitive.comparison_failed(self, min)) < 0

    ((self <=> max) || Primitive.comparison_failed(self, max)) > 0 ? false : true
  end

  def clamp(min, max = (ranged = true))
    if ranged
      raise TypeError, "wrong argument type #{min.class} (expected Range)" unless Range === min

      max = min.end
      raise ArgumentError, 'cannot clamp with an exclusive range' if min.exclude_end? && !max.nil?

      min = min.begin
    end
    unless min.nil?
      if !max.nil? && ((min <=> max) || Primitive.comparison_failed(min, max)) > 0
        raise ArgumentError, 'min argument must be less than or equal to max argument'
      end
      return min if ((self <=> min) || Primitive.comparison_failed(self, min)) < 0
    end
    !max.nil? && ((self <=> max) || Primitive.comparison_failed(self, max)) > 0 ? max : self
  end
end
