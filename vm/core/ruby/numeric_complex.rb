# Complex numbers, whose parts may be any real numbers.

class Complex
  class << self
    def __new(real, imaginary) = allocate.__send__(:__fill, real, imaginary)
    def rectangular(real, imaginary = 0) = __new(__real(real), __real(imaginary))
    alias rect rectangular

    def polar(length, angle = 0)
      length, angle = __real(length), __real(angle)
      return __new(length, 0) if angle.eql?(0) || length.eql?(0)
      return __new(-length, 0.0) if angle == Math::PI
      return __new(0.0, length) if angle == Math::PI / 2

      __new(length * Math.cos(angle), length * Math.sin(angle))
    end

    # The number that `text` starts with, and whether that is all of it.
    def __parse(text)
      Primitive.require_ascii_compatible(text)
      part = %r{\d+(?:_\d+)*(?:/\d+(?:_\d+)*|(?:\.\d+(?:_\d+)*)?(?:[eE][-+]?\d+)?)}
      match = /\A\s*(?:([-+]?#{part}?)[ijIJ]|([-+]?#{part})(?:@([-+]?#{part})|([-+]#{part}?)[ijIJ])?)\s*/.match(text)
      return [__new(0, 0), false] unless match

      alone, real, angle, imaginary = match.captures.map { |digits| digits && __parse_part(digits) }
      [angle ? polar(real, angle) : __new(real || 0, alone || imaginary || 0), match.post_match.empty?]
    end

    def __convert(value)
      raise TypeError, "can't convert nil into Complex" if value.nil?
      return value if Numeric === value
      raise TypeError, "can't convert #{value.class} into Complex" unless value.respond_to?(:to_c)
      return value.to_c unless String === value

      number, complete = __parse(value)
      complete ? number : raise(ArgumentError, "invalid value for convert(): #{value.inspect}")
    end

    undef_method :new

    private

    def __real(number)
      return number.real if Complex === number && number.imaginary == 0

      Numeric === number && number.real? ? number : raise(TypeError, 'not a real')
    end

    def __parse_part(digits)
      return "#{digits}1".to_i unless digits.match?(/\d/)
      return digits.to_r if digits.include?('/')

      digits.match?(/[.eE]/) ? digits.to_f : digits.to_i
    end
  end

  def real = @real
  def imaginary = @imaginary
  alias imag imaginary
  def real? = false
  def abs = Math.hypot(@real, @imaginary)
  alias magnitude abs
  def abs2 = @real * @real + @imaginary * @imaginary
  def arg = Math.atan2(@imaginary, @real)
  alias angle arg
  alias phase arg
  def conjugate = Complex.__new(@real, -@imaginary)
  alias conj conjugate
  def -@ = Complex.__new(-@real, -@imaginary)
  def finite? = @real.finite? && @imaginary.finite?
  def infinite? = (1 if @real.infinite? || @imaginary.infinite?)
  def denominator = @real.denominator.lcm(@imaginary.denominator)
  def numerator = Complex.__new(*rectangular.map { |part| part.numerator * (denominator / part.denominator) })

  def +(other)
    return Complex.__new(@real + other.real, @imaginary + other.imaginary) if Complex === other

    __real?(other) ? Complex.__new(@real + other, @imaginary) : Primitive.coerce_binary(self, :+, other)
  end

  def -(other)
    return Complex.__new(@real - other.real, @imaginary - other.imaginary) if Complex === other

    __real?(other) ? Complex.__new(@real - other, @imaginary) : Primitive.coerce_binary(self, :-, other)
  end

  def *(other)
    if Complex === other
      Complex.__new(@real * other.real - @imaginary * other.imaginary,
        @real * other.imaginary + @imaginary * other.real)
    else
      __real?(other) ? Complex.__new(@real * other, @imaginary * other) : Primitive.coerce_binary(self, :*, other)
    end
  end

  def /(other) = __divide(other, :quo)
  alias quo /
  def fdiv(other) = __divide(other, :fdiv)

  def **(other)
    return Primitive.coerce_binary(self, :**, other) unless Numeric === other

    other = other.numerator if Rational === other && other.denominator == 1
    other = other.real if Complex === other && other.imaginary.eql?(0)
    return Complex.__new(1, 0) if other.eql?(0)
    return self if other.eql?(1)
    return Complex.__new(0, 0) if self == 0
    return (1.to_r / self)**-other if Integer === other && other < 0
    raise ArgumentError, 'exponent is too large' if Integer === other && other > 1 << 26 && __grows_exactly?
    return other.odd? ? __square_power(other / 2) * self : __square_power(other / 2) if Integer === other
    return Complex.polar(abs**other, arg * other) if other.real?

    Complex.polar(Math.exp(other.real * Math.log(abs) - other.imaginary * arg),
      arg * other.real + other.imaginary * Math.log(abs))
  end
  alias pow **

  def ==(other)
    same = Complex === other || __real?(other) ? @real == other.real && @imaginary == other.imaginary : other == self
    same ? true : false
  end

  def <=>(other) = (@real <=> other.real if Numeric === other && @imaginary == 0 && other.imaginary == 0)
  def eql?(other) = Complex === other && rectangular.eql?(other.rectangular)
  def hash = [Complex, @real, @imaginary].hash

  def coerce(other)
    Numeric === other ? [other.to_c, self] : raise(TypeError, "#{other.class} can't be coerced into Complex")
  end

  def to_c = self
  def to_i = __exactly_real('Integer').to_i
  def to_f = __exactly_real('Float').to_f
  def to_r = (@imaginary == 0 ? @real : __exactly_real('Rational')).to_r
  def rationalize(*tolerance) = __exactly_real('Rational').rationalize(*tolerance)
  def to_s = __show(:to_s)
  def inspect = "(#{__show(:inspect)})"

  private

  def marshal_dump = rectangular

  def __fill(real, imaginary)
    @real = real
    @imaginary = imaginary
    freeze
  end

  def __grows_exactly? = rectangular.none?(Float) && !(abs2 == 1 && @real * @imaginary == 0)
  def __square_power(half) = (self**half).then { |root| root * root }
  def __real?(other) = Numeric === other && other.real?

  def __exactly_real(target)
    @imaginary == 0 && !(Float === @imaginary) ? @real : raise(RangeError, "can't convert #{self} into #{target}")
  end

  def __divide(other, operation)
    return Primitive.coerce_binary(self, operation, other) unless Numeric === other

    # Scaling by the larger part keeps floats from overflowing.
    if other.real?
      parts = rectangular
    elsif other.real.abs > other.imaginary.abs
      ratio = other.imaginary.__send__(operation, other.real)
      parts = [@real + @imaginary * ratio, @imaginary - @real * ratio]
      other = other.real * (1 + ratio * ratio)
    else
      ratio = other.real.__send__(operation, other.imaginary)
      parts = [@real * ratio + @imaginary, @imaginary * ratio - @real]
      other = other.imaginary * (1 + ratio * ratio)
    end
    parts = parts.map { |part| part.__send__(operation, other) }
    Complex.__new(*parts.map { |part| Rational === part && part.denominator == 1 ? part.numerator : part })
  end

  def __show(conversion)
    size = @imaginary.abs.__send__(conversion)
    negative = @imaginary < 0 || (Float === @imaginary && 1 / @imaginary < 0)
    "#{@real.__send__(conversion)}#{negative ? '-' : '+'}#{size}#{'*' unless size.match?(/\d\z/)}i"
  end

  undef_method :%, :div, :divmod, :floor, :ceil, :modulo, :remainder, :round, :step, :truncate, :positive?, :negative?,
               :<, :<=, :>, :>=, :between?, :clamp
  I = __new(0, 1)
end

class Numeric
  def real? = true
  def real = self
  def imaginary = 0
  alias imag imaginary
  def conjugate = self
  alias conj conjugate
  def abs2 = self * self
  def arg = self < 0 ? Math::PI : 0
  alias angle arg
  alias phase arg
  def rectangular = [real, imaginary]
  alias rect rectangular
  def polar = [abs, arg]
  def i = Complex.rectangular(0, self)
  def to_c = Complex.__new(self, 0)
end

class Float
  def arg = nan? ? self : (self < 0 || 1 / self < 0 ? Math::PI : 0)
  alias angle arg
  alias phase arg
end

class NilClass
  def to_c = 0.to_c
end

class String
  def to_c = Complex.__parse(self).first
end

module Kernel
  def Complex(real, imaginary = (alone = true), exception: true)
    Primitive.expect_boolean(exception, :exception)
    begin
      real = Complex.__convert(real)
      return real.real? ? real.to_c : real if alone

      imaginary = Complex.__convert(imaginary)
      real.real? && imaginary.real? ? Complex.__new(real, imaginary) : real + imaginary * Complex::I
    rescue StandardError
      raise if exception
    end
  end
  module_function :Complex
end
