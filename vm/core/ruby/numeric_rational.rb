# Fractions, always in lowest terms and with a positive denominator.

class Rational
  class << self
    def __lowest(top, bottom) = allocate.__send__(:__fill, top, bottom)

    def __reduce(top, bottom)
      raise ZeroDivisionError, 'divided by 0' if bottom == 0

      divisor = bottom < 0 ? -top.gcd(bottom) : top.gcd(bottom)
      __lowest(top / divisor, bottom / divisor)
    end

    # The fraction that `text` starts with, and whether that is all of it.
    def __parse(text)
      run = /\d+(?:_\d+)*/
      match = %r{\A\s*([-+]?)(?=\.?\d)(#{run})?(?:\.(#{run})?)?(?:[eE]([-+]?#{run}))?(?:/(#{run}))?\s*}o.match(text)
      return [__lowest(0, 1), false] unless match

      sign, whole, decimals, exponent, bottom = match.captures
      scale = exponent.to_i - (decimals ? decimals.count('0-9') : 0)
      [__reduce("#{sign}#{whole}#{decimals}".to_i, bottom ? bottom.to_i : 1) * __lowest(10, 1)**scale,
        match.post_match.empty?]
    end

    def __convert(value)
      raise TypeError, "can't convert nil into Rational" if value.nil?

      if String === value
        number, complete = __parse(value)
        complete ? number : raise(ArgumentError, "invalid value for convert(): #{value.inspect}")
      elsif Complex === value && value.imaginary != 0 then value
      elsif value.respond_to?(:to_r) && Rational === (number = value.to_r) then number
      elsif value.respond_to?(:to_int) then value.to_int.to_r
      else raise TypeError, "can't convert #{value.class} into Rational"
      end
    end

    # The fraction with the smallest terms in `low..high`, by continued fractions; both are positive.
    def __simplest(low, high)
      whole = low.ceil
      return whole.to_r if whole < high || low == whole

      whole - 1 + 1 / __simplest(1 / (high - whole + 1), 1 / (low - whole + 1))
    end

    undef_method :new
  end

  def numerator = @top
  def denominator = @bottom
  def -@ = Rational.__lowest(-@top, @bottom)
  def abs = Rational.__lowest(@top.abs, @bottom)
  alias magnitude abs

  def +(other)
    case other
    when Rational, Integer
      Rational.__reduce(@top * other.denominator + other.numerator * @bottom, @bottom * other.denominator)
    else Float === other ? to_f + other : Primitive.coerce_binary(self, :+, other)
    end
  end

  def -(other)
    case other
    when Rational, Integer, Float then self + -other
    else Primitive.coerce_binary(self, :-, other)
    end
  end

  def *(other)
    case other
    when Rational, Integer then Rational.__reduce(@top * other.numerator, @bottom * other.denominator)
    else Float === other ? to_f * other : Primitive.coerce_binary(self, :*, other)
    end
  end

  def /(other)
    case other
    when Rational, Integer then Rational.__reduce(@top * other.denominator, @bottom * other.numerator)
    else Float === other ? to_f / other : Primitive.coerce_binary(self, :/, other)
    end
  end
  alias quo /

  def fdiv(other) = other == 0 ? to_f / 0.0 : (self / other).to_f

  def **(other)
    other = other.numerator if Rational === other && other.denominator == 1
    case other
    when Integer
      other < 0 ? Rational.__reduce(@bottom**-other, @top**-other) : Rational.__lowest(@top**other, @bottom**other)
    when Rational then self == 1 || self == 0 ? self**(other <=> 0) : to_f**other.to_f
    when Float then to_f**other
    else Primitive.coerce_binary(self, :**, other)
    end
  end

  def <=>(other)
    case other
    when Rational, Integer then @top * other.denominator <=> other.numerator * @bottom
    else Float === other ? to_f <=> other : Primitive.coerce_comparison(self, other)
    end
  end

  def ==(other)
    case other
    when Rational, Integer then @top == other.numerator && @bottom == other.denominator
    else Float === other ? to_f == other : (other == self ? true : false)
    end
  end

  def coerce(other)
    case other
    when Rational, Integer then [other.to_r, self]
    when Float then [other, to_f]
    when Complex then other.imaginary.eql?(0) ? [other.real.to_r, self] : [other, Complex(self, 0)]
    else raise TypeError, "#{other.class} can't be coerced into Rational"
    end
  end

  def hash = [Rational, @top, @bottom].hash
  def floor(digits = (whole = true)) = whole ? @top / @bottom : __to_digits(digits, &:floor)
  def ceil(digits = (whole = true)) = whole ? -(-@top / @bottom) : __to_digits(digits, &:ceil)
  def truncate(digits = (whole = true)) = whole ? to_i : __to_digits(digits, &:to_i)

  def round(digits = (whole = true), half: nil)
    whole ? Primitive.round_quotient(@top, @bottom, half:) : __to_digits(digits) { |scaled| scaled.round(half:) }
  end

  def rationalize(tolerance = 0)
    return -(-self).rationalize(tolerance) if @top < 0

    tolerance = tolerance.abs.to_r
    tolerance == 0 ? self : Rational.__simplest(self - tolerance, self + tolerance)
  end

  def to_i = @top < 0 ? -(-@top / @bottom) : @top / @bottom
  def to_f = @top.fdiv(@bottom)
  def to_r = self
  def to_s = "#{@top}/#{@bottom}".force_encoding(Encoding::US_ASCII)
  def inspect = "(#{self})".force_encoding(Encoding::US_ASCII)

  private

  def marshal_dump = [@top, @bottom]

  def __fill(top, bottom)
    @top = top
    @bottom = bottom
    freeze
  end

  def __to_digits(digits)
    raise TypeError, 'not an integer' unless Integer === digits

    unit = 10.to_r**digits
    result = yield(self * unit) / unit
    digits < 1 ? result.to_i : result
  end
end

class Integer
  def to_r = Rational.__lowest(self, 1)
  def rationalize(_tolerance = nil) = to_r
end

class Float
  def rationalize(tolerance = nil)
    to_r.rationalize(tolerance || (abs >= 2**53 || zero? ? 0 : Rational(1, 2)**(54 - Math.frexp(self).last)))
  end
end

class NilClass
  def to_r = 0.to_r
  def rationalize(_tolerance = nil) = to_r
end

class String
  def to_r = Rational.__parse(self).first
end

module Kernel
  def Rational(top, bottom = (alone = true), exception: true)
    return Rational.__reduce(top, bottom) if Integer === top && Integer === bottom

    alone ? Rational.__convert(top).to_r : Rational.__convert(top) / Rational.__convert(bottom)
  rescue StandardError
    raise if exception
  end
  module_function :Rational
end
