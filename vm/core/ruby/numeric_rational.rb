# Reading fractions from text, and finding simple ones.

class Rational
  class << self
    # The fraction that `text` starts with, and whether that is all of it.
    def __parse(text)
      Primitive.require_ascii_compatible(text)
      run = /\d+(?:_\d+)*/
      pattern = %r{\A\s*([-+]?)(?=\.?\d)(#{run})?(?:\.(#{run})?)?(?:[eE]([-+]?#{run}))?(?:/(#{run}))?\s*}o
      return [0.to_r, false] unless (match = pattern.match(text.b))

      sign, whole, decimals, exponent, bottom = match.captures
      scale = exponent.to_i - (decimals ? decimals.count('0-9') : 0)
      [Primitive.rational("#{sign}#{whole}#{decimals}".to_i, bottom ? bottom.to_i : 1) * 10.to_r**scale,
       match.post_match.empty?]
    end

    def __convert(value)
      case value
      when nil then raise TypeError, "can't convert nil into Rational"
      when String
        raise ArgumentError, 'string contains null byte' if value.b.include?("\0")

        number, complete = __parse(value)
        complete ? number : raise(ArgumentError, "invalid value for convert(): #{value.inspect}")
      when Complex then value.imaginary == 0 ? value.real.to_r : value
      else Primitive.to_rational(value)
      end
    end

    # The fraction with the smallest terms in `low..high`, by continued fractions; both are positive.
    def __simplest(low, high)
      whole = low.ceil
      return whole.to_r if whole < high || low == whole

      whole - 1 + 1 / __simplest(1 / (high - whole + 1), 1 / (low - whole + 1))
    end

    undef_method :new, :allocate
  end

  def fdiv(other) = other == 0 ? to_f / 0.0 : (self / other).to_f
  def inspect = "(#{self})".force_encoding(Encoding::US_ASCII)

  def rationalize(tolerance = 0)
    return -(-self).rationalize(tolerance) if negative?

    tolerance = tolerance.abs.to_r
    tolerance == 0 ? self : Rational.__simplest(self - tolerance, self + tolerance)
  end

  private

  def marshal_dump = [numerator, denominator]
  def __coerce_complex(other) = other.imaginary.eql?(0) ? [other.real.to_r, self] : [other, Complex(self, 0)]
end

class Integer
  def to_r = Primitive.rational(self, 1)
  def rationalize(_tolerance = nil) = to_r
end

class Float
  def rationalize(tolerance = nil)
    to_r.rationalize(tolerance || (abs >= 2**53 || zero? ? 0 : Rational(1, 2)**(54 - Math.frexp(self).last)))
  end
end

class String
  def to_r = Rational.__parse(self).first
end

module Kernel
  def Rational(top, bottom = (alone = true), exception: true)
    return Primitive.rational(top, bottom) if Integer === top && Integer === bottom

    Primitive.expect_boolean(exception, :exception)
    begin
      return Rational.__convert(top).to_r if alone
      # A number of the program's own class may know how to divide without being convertible.
      return top / bottom if Numeric === top && Numeric === bottom && !top.respond_to?(:to_r)

      Rational.__convert(top) / Rational.__convert(bottom)
    rescue StandardError
      raise if exception
    end
  end
  module_function :Rational
end
