# The methods of Time that only ask it other things.

class Time
  # The arguments of `Time.new` that a string spells.
  def self.__fields(text, precision)
    raise ArgumentError, 'time string should have ASCII compatible encoding' unless text.encoding.ascii_compatible?
    return [text] if text.match?(/\A[-+]?\d{4,}\z/)

    match = /\A([-+]?\d{4,})-(\d\d)-(\d\d)(?:T|\s+)(\d\d):(\d\d):(\d\d)(?:\.(\d+))?(?:\s*([^\s\d.]\S*))?\z/.match(text)
    unless match
      raise ArgumentError, text.match?(/\A\d+(-\d\d){1,2}\z/) ? 'no time information' : "can't parse: #{text.inspect}"
    end

    *fields, second, decimals, zone = match.captures
    precision = precision.nil? ? -1 : Primitive.to_index(precision)
    decimals = decimals[0, precision] if decimals && precision >= 0
    [*fields, decimals ? second.to_i + Rational(decimals.to_i, 10**decimals.size) : second, zone]
  end

  def to_a = [sec, min, hour, day, month, year, wday, yday, dst?, zone]
  def sunday? = wday == 0
  def monday? = wday == 1
  def tuesday? = wday == 2
  def wednesday? = wday == 3
  def thursday? = wday == 4
  def friday? = wday == 5
  def saturday? = wday == 6

  def deconstruct_keys(keys)
    raise TypeError, "wrong argument type #{keys.class} (expected Array or nil)" unless keys.nil? || Array === keys

    all = { year:, month:, day:, yday:, wday:, hour:, min:, sec:, subsec:, dst: dst?, zone: }
    keys ? all.slice(*keys) : all
  end
end
