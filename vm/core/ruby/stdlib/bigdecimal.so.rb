# BigDecimal's arithmetic, on Integer, where the optimiser sees through it. Ruby's own `bigdecimal.rb` adds powers and roots.
#
# A finite number is `@digits * 10**@exponent`, and its digits may end in zeroes. `@special` is the Float that NaN, an
# infinity or a negative zero is, and otherwise nil; those have the digits zero.

class BigDecimal < Numeric
  VERSION = '4.0.1'.freeze
  BASE = 1_000_000_000
  EXCEPTION_ALL = 255
  EXCEPTION_INFINITY = EXCEPTION_OVERFLOW = 1
  EXCEPTION_NaN = 2
  EXCEPTION_UNDERFLOW = 4
  EXCEPTION_ZERODIVIDE = 16
  ROUND_MODE = 256
  ROUND_UP, ROUND_DOWN, ROUND_HALF_UP, ROUND_HALF_DOWN, ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN = *1..7
  SIGN_NEGATIVE_INFINITE, SIGN_NEGATIVE_FINITE, SIGN_NEGATIVE_ZERO, SIGN_NaN,
    SIGN_POSITIVE_ZERO, SIGN_POSITIVE_FINITE, SIGN_POSITIVE_INFINITE = *-3..3

  ROUNDINGS = { up: 1, down: 2, truncate: 2, half_up: 3, default: 3, half_down: 4, ceiling: 5, ceil: 5, floor: 6,
                half_even: 7, banker: 7 }.freeze
  POWERS = Array.new(64) { |exponent| 10**exponent }.freeze
  MAX_EXPONENT = 2**63 - 1
  TEXT = /\A\s*([-+]?)(?=\.?\d)(\d+(?:_\d+)*)?(?:\.(\d+(?:_\d+)*)?)?(?:[eEdD]([-+]?\d+(?:_\d+)*))?/
  WORDS = { 'NaN' => Float::NAN, 'Infinity' => Float::INFINITY, '+Infinity' => Float::INFINITY,
            '-Infinity' => -Float::INFINITY }.freeze
  DEFAULTS = { exceptions: 0, rounding: ROUND_HALF_UP, limit: 0 }.freeze
  private_constant :ROUNDINGS, :POWERS, :MAX_EXPONENT, :TEXT, :WORDS, :DEFAULTS

  # Whether any thread has set a limit. Until one does, results need no look at their thread's settings.
  @is_limited = false

  class << self
    alias __new new
    undef_method :new

    def double_fig = 16
    def interpret_loosely(text) = __parse('' + text, false)
    def save_limit(&) = __saving(:limit, &)
    def save_rounding_mode(&) = __saving(:rounding, &)
    def save_exception_mode(&) = __saving(:exceptions, &)

    def _load(text)
      text.match?(/\A\d*:/) ? __parse(text.split(':', 2).last, true) :
        raise(TypeError, 'load failed: invalid character in the marshaled string')
    end

    def limit(digits = nil)
      former = __setting(:limit)
      return former if digits.nil?
      raise TypeError, "wrong argument type #{digits.class} (expected Integer)" unless Integer === digits
      raise ArgumentError, 'argument must be positive' if digits < 0

      @is_limited ||= digits > 0
      __set(:limit, digits)
      former
    end

    def mode(kind, value = nil)
      return value.nil? ? __setting(:rounding) : __set(:rounding, __rounding(value)) if kind == ROUND_MODE
      unless Integer === kind && kind.anybits?(EXCEPTION_ALL)
        raise ArgumentError, 'first argument for BigDecimal.mode invalid'
      end
      return __setting(:exceptions) if value.nil?
      raise ArgumentError, 'second argument must be true or false' unless value == true || value == false

      kind &= EXCEPTION_INFINITY | EXCEPTION_NaN | EXCEPTION_UNDERFLOW | EXCEPTION_ZERODIVIDE
      __set(:exceptions, value ? __setting(:exceptions) | kind : __setting(:exceptions) & ~kind)
    end

    def __setting(name) = (Thread.current[:__big_decimal] || DEFAULTS)[name]
    def __limit = @is_limited ? __setting(:limit) : 0
    def __power(exponent) = exponent < 64 ? POWERS[exponent] : 10**exponent

    def __rounding(mode)
      return __setting(:rounding) if mode.nil?
      return ROUNDINGS.fetch(mode) { raise ArgumentError, "invalid rounding mode (#{mode})" } if Symbol === mode
      return mode.between?(1, 7) ? mode : raise(ArgumentError, 'invalid rounding mode') if Integer === mode
      return __rounding(Integer(mode)) unless Hash === mode
      return __setting(:rounding) if (half = mode[:half]).nil?

      ROUNDINGS.fetch(:"half_#{half.to_s.downcase}") { raise ArgumentError, "invalid rounding mode (#{half})" }
    end

    # NaN, an infinity or a zero.
    def __special(float)
      return __new(0, 0, (float if 1 / float < 0)) if float == 0
      return __new(0, 0, float) if __setting(:exceptions).nobits?(float.nan? ? EXCEPTION_NaN : EXCEPTION_INFINITY)

      __refuse(float)
    end

    def __refuse(float) = raise(FloatDomainError, "Computation results in '#{float}'#{' (Not a Number)' if float.nan?}")

    def __finite(digits, exponent)
      return __new(digits, exponent, nil) if exponent.abs < 1 << 61 || digits == 0
      return __new(digits, exponent, nil) if (exponent + digits.abs.to_s.size).abs <= MAX_EXPONENT
      if exponent < 0 && __setting(:exceptions).anybits?(EXCEPTION_UNDERFLOW)
        raise FloatDomainError, 'exponent underflow'
      end

      __special((exponent > 0 ? Float::INFINITY : 0.0) * (digits <=> 0))
    end

    def __parse(text, is_strict)
      if text.match?(/\A-?[1-9]\d*\.\d+\z/)
        return __new(text.delete('.').to_i, text.index('.') + 1 - text.size, nil)
      end
      raise ArgumentError, 'string contains null byte' if text.include?("\0")
      return __special(WORDS[text.strip]) if WORDS.key?(text.strip)

      match = TEXT.match(text)
      if is_strict && !match&.post_match&.match?(/\A_*\s*\z/)
        raise ArgumentError, "invalid value for BigDecimal(): #{text.inspect}"
      end

      sign, whole, decimals, exponent = match&.captures
      digits = "#{sign}#{whole}#{decimals}".to_i
      digits == 0 ? __special(sign == '-' ? -0.0 : 0.0) :
        __finite(digits, exponent.to_i - (decimals&.count('0-9') || 0))
    end

    def __convert(value, precision)
      case value
      when String then __parse(value, true)
      when Integer then __new(value, 0, nil)
      when BigDecimal then value
      when Float then __from_float(value, precision || 0)
      when Rational
        raise ArgumentError, "can't omit precision for a Rational." unless precision

        __new(value.numerator, 0, nil).__quotient(__new(value.denominator, 0, nil), precision)
      when Complex
        raise ArgumentError, 'Unable to make a BigDecimal from non-zero imaginary part' unless value.imaginary == 0

        __convert(value.real, precision)
      else
        text = String.try_convert(value)
        unless text
          raise TypeError, "can't convert #{[nil, true, false].include?(value) ?
            value.inspect : value.class} into BigDecimal"
        end

        __parse(text, true)
      end
    end

    private

    def __from_float(float, precision)
      return __special(float) if float == 0 || !float.finite?
      raise ArgumentError, 'precision too large.' if precision > Float::DIG + 1
      return __parse(format('%.*e', precision - 1, float), true) if precision > 0

      __parse(float.to_s, true).__significant(Float::DIG + 1, ROUND_DOWN)
    end

    def __set(name, value)
      Thread.current[:__big_decimal] = (Thread.current[:__big_decimal] || DEFAULTS).merge(name => value)
      value
    end

    def __saving(name)
      former = __setting(name)
      yield
    ensure
      __set(name, former)
    end
  end

  def initialize(digits, exponent, special)
    @digits = digits
    @exponent = exponent
    @special = special
    freeze
  end

  def __digits = @digits
  def __exponent = @exponent
  def __special = @special

  INFINITY = __special(Float::INFINITY)
  NAN = __special(Float::NAN)

  def nan? = @special ? @special.nan? : false
  def infinite? = @special&.infinite?
  def finite? = @special ? @special.finite? : true
  def zero? = @digits == 0 && finite?
  def nonzero? = (self unless zero?)

  def sign
    nan? ? 0 : (infinite? ? 3 : 1 + (@digits <=> 0).abs) * (@digits < 0 || (@special && (@special < 0 || zero?)) ?
      -1 : 1)
  end

  def exponent = @digits == 0 ? 0 : @exponent + __length
  def n_significant_digits = @digits == 0 ? 0 : __significand.size
  def precision = @digits == 0 ? 0 : [n_significant_digits, exponent, scale].max
  def scale = [n_significant_digits - exponent, 0].max
  def precision_scale = [precision, scale]
  def split = [sign <=> 0, finite? ? __significand : @special.abs.to_s, 10, exponent]
  def hash = split.hash
  def _decimal_shift(places) = @digits == 0 ? self : BigDecimal.__finite(@digits, @exponent + places)
  def _dump(_depth = nil) = "#{__words * 9}:#{self}"
  def +@ = self
  def -@ = @digits == 0 ? BigDecimal.__special(-__float) : BigDecimal.__new(-@digits, @exponent, nil)
  def abs = sign < 0 ? -self : self
  def dup = self
  alias clone dup

  def +(other) = (operand = __operand(other)) ? __sum(operand, 1, BigDecimal.__limit).__limited : __coerced(:+, other)
  def -(other) = (operand = __operand(other)) ? __sum(operand, -1, BigDecimal.__limit).__limited : __coerced(:-, other)
  def *(other) = (operand = __operand(other)) ? __product(operand).__limited : __coerced(:*, other)
  def /(other) = (operand = __operand(other)) ? __quotient(operand, 0) : __coerced(:/, other)
  def add(other, digits) = __within(:+, other, digits) { |operand, count| __sum(operand, 1, count) }
  def sub(other, digits) = __within(:-, other, digits) { |operand, count| __sum(operand, -1, count) }
  def mult(other, digits) = __within(:*, other, digits) { |operand| __product(operand) }
  def quo(other, digits = 0) = __within(:/, other, digits) { |operand, count| __quotient(operand, count) }
  def %(other) = (operand = __operand(other)) ? __divide(operand).last : __coerced(:%, other)
  alias modulo %

  def div(other, digits = nil)
    return quo(other, digits) if digits

    (operand = __operand(other)) ? __divide(operand).first.to_i : __coerced(:div, other)
  end

  def divmod(other)
    (operand = __operand(other)) ? __divide(operand).then { |whole, rest| [whole.to_i, rest] } :
      __coerced(:divmod, other)
  end

  def remainder(other)
    return __coerced(:remainder, other) unless (operand = __operand(other))
    raise ZeroDivisionError, 'divided by 0' if operand.zero? && !nan?
    return BigDecimal.__special(Float::NAN) if !finite? || operand.nan?

    operand.infinite? || zero? ? self : (abs % operand.abs) * (@digits <=> 0)
  end

  def <=>(other)
    return finite? ? to_r <=> other : infinite? if Rational === other
    return Primitive.coerce_comparison(self, other) unless BigDecimal === other || Integer === other || Float === other

    other = __operand(other)
    theirs = other.__digits
    return __float <=> other.__float if @digits == 0 || theirs == 0

    gap = @exponent - other.__exponent
    return @digits <=> theirs if gap == 0 || (@digits < 0) != (theirs < 0)
    return (exponent <=> other.exponent) * (@digits <=> 0) if gap.abs > 40 && exponent != other.exponent

    gap > 0 ? @digits * BigDecimal.__power(gap) <=> theirs : @digits <=> theirs * BigDecimal.__power(-gap)
  end

  def ==(other) = (self <=> other) == 0
  alias === ==
  alias eql? ==
  def <(other) = (order = self <=> other) ? order < 0 : __unordered(:<, other)
  def <=(other) = (order = self <=> other) ? order <= 0 : __unordered(:<=, other)
  def >(other) = (order = self <=> other) ? order > 0 : __unordered(:>, other)
  def >=(other) = (order = self <=> other) ? order >= 0 : __unordered(:>=, other)
  def coerce(other) = [__operand(other) || raise(TypeError, "#{other.class} can't be coerced into BigDecimal"), self]

  def round(places = (whole = true), mode = (plain = true))
    return __rounded(0, BigDecimal.__rounding(places)) if Hash === places
    return __rounded(0, BigDecimal.__rounding(nil)).to_i if whole

    result = __rounded(places = Primitive.to_index(places), BigDecimal.__rounding(plain ? nil : mode))
    plain && places < 1 ? result.to_i : result
  end

  def floor(places = nil) = places ? __rounded(Primitive.to_index(places), ROUND_FLOOR) : __rounded(0, ROUND_FLOOR).to_i

  def ceil(places = nil)
    places ? __rounded(Primitive.to_index(places), ROUND_CEILING) : __rounded(0, ROUND_CEILING).to_i
  end

  def truncate(places = nil) = places ? __rounded(Primitive.to_index(places), ROUND_DOWN) : to_i
  def fix = __rounded(0, ROUND_DOWN)
  def frac = finite? ? __sum(fix, -1, 0) : self

  def to_i
    BigDecimal.__refuse(@special) unless finite?
    @exponent < 0 ? fix.__digits : @digits * BigDecimal.__power(@exponent)
  end
  alias to_int to_i

  def to_r = @exponent < 0 ? Rational(@digits, BigDecimal.__power(-@exponent)) : to_i.to_r

  def to_f
    return __float if @digits == 0

    float = "#{@digits}e#{@exponent}".to_f
    trouble = float == 0 ? EXCEPTION_UNDERFLOW : (float.infinite? && EXCEPTION_OVERFLOW)
    trouble && BigDecimal.__setting(:exceptions).anybits?(trouble) ?
      raise(FloatDomainError, 'BigDecimal to Float conversion') : float
  end

  def to_s(format = nil)
    if !format && @digits != 0
      return "#{'-' if @digits < 0}0.#{__significand}e#{exponent}".force_encoding(Encoding::US_ASCII)
    end
    raise ArgumentError, 'argument must be positive' if Integer === format && format <= 0

    format = format.to_s
    group = format.empty? ? 0 : format[/\d+/].to_i
    text = if !finite? then @special.abs.to_s
           elsif @digits == 0 then '0.0'
           elsif format.end_with?('F', 'f') then __plain(group)
           else
             "0.#{__grouped(__significand, group)}e#{exponent}"
           end
    "#{sign < 0 ? '-' : (format[0] if !nan? && format.start_with?('+', ' '))}#{text}".force_encoding(Encoding::US_ASCII)
  end
  alias __text to_s
  def inspect = __text

  # A Float that behaves as this does beside a zero, an infinity or NaN.
  def __float = @special || (@digits <=> 0).to_f
  def __limited = (limit = BigDecimal.__limit) == 0 ? self : __significant(limit, BigDecimal.__rounding(nil))
  def __significant(count, mode) = __rounded(count - exponent, mode)

  def __rounded(places, mode)
    return self if (dropped = -places - @exponent) <= 0 || @digits == 0

    # All that matters of digits far below the place is that there are some.
    unit = BigDecimal.__power(dropped < 64 ? dropped : [dropped, __length + 1].min)
    size = @digits.abs
    kept = size / unit
    twice = (size - kept * unit) * 2
    kept += 1 if case mode
                 when ROUND_HALF_UP then twice >= unit
                 when ROUND_HALF_EVEN then twice > unit || (twice == unit && kept.odd?)
                 when ROUND_HALF_DOWN then twice > unit
                 else twice > 0 && (mode == ROUND_UP || mode == (@digits < 0 ? ROUND_FLOOR : ROUND_CEILING))
                 end
    kept == 0 ? BigDecimal.__special(0.0 * __float) : BigDecimal.__new(@digits < 0 ? -kept : kept, -places, nil)
  end

  # To `count` digits; zero asks for the limit, or else for sixteen more than the operands have.
  def __quotient(other, count)
    if @digits == 0 || other.__digits == 0
      result = BigDecimal.__special(__float / other.__float)
      is_refused = other.zero? && !nan? && BigDecimal.__setting(:exceptions).anybits?(EXCEPTION_ZERODIVIDE)
      return is_refused ? raise(ZeroDivisionError, 'divided by 0') : result
    end
    if count == 0
      count = __is_short && other.__is_short ? 32 : [precision, other.precision, 16].max + 16
      count = [count, BigDecimal.__limit].min if BigDecimal.__limit > 0
    end
    shift = [count + 2 + other.__length - __length, 0].max
    whole, rest = (@digits.abs * BigDecimal.__power(shift)).divmod(other.__digits.abs)
    # One more digit records whether anything was left over.
    digits = (whole * 10 + (rest <=> 0)) * (@digits <=> 0) * (other.__digits <=> 0)
    BigDecimal.__finite(digits, @exponent - other.__exponent - shift - 1).__significant(count,
      BigDecimal.__rounding(nil))
  end

  # Whether the precision is surely at most 16.
  def __is_short = @exponent.between?(-16, 0) && @digits.abs < POWERS[16]

  # The number of digits, from the number of bits.
  def __length
    size = @digits.abs
    guess = (size.bit_length * 0.30102999566398120).floor
    size >= BigDecimal.__power(guess) ? guess + 1 : guess
  end

  private

  def __significand
    text = @digits.abs.to_s
    length = text.size
    length -= 1 while length > 1 && text.getbyte(length - 1) == 48
    text[0, length]
  end

  def __coerced(operator, other) = Primitive.coerce_binary(self, operator, other)
  def __unordered(operator, other) = __operand(other) ? false : Primitive.coerce_relation(self, operator, other)
  def __grouped(text, group) = group == 0 ? text : text.scan(/.{1,#{group}}/).join(' ')

  # How many words of nine digits CRuby would need, which the format of `_dump` starts with.
  def __words = @digits == 0 ? 1 : exponent.ceildiv(9) - (exponent - n_significant_digits) / 9

  def __plain(group)
    text, point = __significand, exponent
    whole = point > 0 ? text[0, point].ljust(point, '0') : '0'
    decimals = point >= text.size ? '0' : (point < 0 ? '0' * -point + text : text[point..])
    "#{__grouped(whole.reverse, group).reverse}.#{__grouped(decimals, group)}"
  end

  def __operand(other, count = 0)
    case other
    when BigDecimal then other
    when Integer then BigDecimal.__new(other, 0, nil)
    when Float then BigDecimal.__convert(other, 0)
    when Rational then BigDecimal.__convert(other, [count > 0 ? count : n_significant_digits, 32].max)
    end
  end

  def __within(operator, other, digits)
    raise ArgumentError, 'negative precision' if (digits = Primitive.to_index(digits)) < 0
    return __send__(operator, other) if digits == 0 || !(operand = __operand(other, digits))

    yield(operand, digits).__significant(digits, BigDecimal.__rounding(nil))
  end

  # Adds `other` times `direction`. Where only `count` digits will be kept, a far smaller term is moved closer.
  def __sum(other, direction, count)
    theirs, place = other.__digits * direction, other.__exponent
    if @digits == 0 || theirs == 0
      if @digits == theirs || !finite? || !other.finite?
        return BigDecimal.__special(__float + other.__float * direction)
      end

      return theirs == 0 ? self : BigDecimal.__new(theirs, place, nil)
    end
    return __aligned(@digits, @exponent, theirs, place, count) if @exponent >= place

    __aligned(theirs, place, @digits, @exponent, count)
  end

  def __aligned(high, high_place, low, low_place, count)
    gap = high_place - low_place
    if count > 0 && gap > count + 64 && gap - low.abs.to_s.size > count + 2
      low, gap = low <=> 0, count + 3
    end
    BigDecimal.__new((gap == 0 ? high : high * BigDecimal.__power(gap)) + low, high_place - gap, nil)
  end

  def __product(other)
    digits = @digits * other.__digits
    digits == 0 ? BigDecimal.__special(__float * other.__float) :
      BigDecimal.__finite(digits, @exponent + other.__exponent)
  end

  # The floor of the quotient, and the rest.
  def __divide(other)
    return [BigDecimal.__special(Float::NAN)] * 2 if nan? || other.nan? || (infinite? && other.infinite?)
    raise ZeroDivisionError, 'divided by 0' if other.zero?
    return [BigDecimal.__special(@special * other.__float), BigDecimal.__special(Float::NAN)] if infinite?
    return zero? || (@digits <=> 0) == other.infinite? ? [0, self] : [-1, other] if zero? || other.infinite?

    place = [@exponent, other.__exponent].min
    whole, rest = (@digits * BigDecimal.__power(@exponent - place)).divmod(other.__digits * BigDecimal.__power(other.__exponent - place))
    [whole, BigDecimal.__new(rest, place, nil)]
  end
end

module Kernel
  def BigDecimal(value, precision = nil, exception: true)
    precision &&= Primitive.to_index(precision)
    raise ArgumentError, 'negative precision' if precision && precision < 0

    BigDecimal.__convert(value, precision)
  rescue ArgumentError, TypeError
    raise if exception
  end
  module_function :BigDecimal
end
