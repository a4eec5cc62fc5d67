# Numeric's generic methods, and the iterators and conveniences of Integer and Float.

class Numeric
  def coerce(other)
    instance_of?(other.class) ? [other, self] : [Float(other), Float(self)]
  end

  def +@ = self
  def -@ = Primitive.coerce_binary(0, :-, self)
  def <=>(other) = (0 if self == other)
  def eql?(other) = instance_of?(other.class) && (self == other ? true : false)
  def %(other) = self - other * div(other)
  alias modulo %

  def div(other)
    raise ZeroDivisionError, 'divided by 0' if 0 == other

    (self / other).floor
  end

  def divmod(other) = [div(other), self % other]
  def fdiv(other) = Float(self) / other
  def quo(other) = Float === other ? fdiv(other) : to_r / other

  def remainder(other)
    own, other = Numeric === other ? [self, other] : Primitive.coerced_pair(self, other)
    rest = own % other
    return rest if rest == 0 || !((own < 0 && other > 0) || (own > 0 && other < 0))

    Float === other && other.infinite? ? own : rest - other
  end

  def abs = self < 0 ? -self : self
  alias magnitude abs
  def zero? = self == 0 ? true : false
  def nonzero? = zero? ? nil : self
  def positive? = self > 0 ? true : false
  def negative? = self < 0 ? true : false
  def integer? = false
  def finite? = true
  def infinite? = nil
  def to_int = to_i
  def floor(*digits) = Float(self).floor(*digits)
  def ceil(*digits) = Float(self).ceil(*digits)
  def round(*digits) = Float(self).round(*digits)
  def truncate(*digits) = Float(self).truncate(*digits)
  def numerator = to_r.numerator
  def denominator = to_r.denominator
  def dup = self

  def clone(freeze: true)
    raise ArgumentError, "can't unfreeze #{self.class}" if freeze == false
    raise ArgumentError, "unexpected value for freeze: #{freeze.class}" unless freeze.nil? || freeze == true

    self
  end

  def step(limit = nil, stride = (no_stride = true), by: (no_by = true), to: nil)
    raise ArgumentError, 'to is given twice' if limit && to
    raise ArgumentError, 'step is given twice' unless no_stride || no_by

    limit ||= to
    stride = no_by ? 1 : by if no_stride
    raise ArgumentError, "step can't be 0" if stride == 0
    return __step_enumerator(limit, stride, !no_stride, !no_by, !to.nil?) unless block_given?
    raise TypeError, 'step must be numeric' if stride.nil? && !no_stride

    stride ||= 1
    current = self
    if Float === self || Float === limit || Float === stride
      stride > 0 unless Numeric === stride
      first = Float(self)
      stride = Float(stride)
      last = limit ? Float(limit) : stride * Float::INFINITY
      count = Primitive.float_step_count(first, last, stride)
      index = 0
      while index < count
        current = index == 0 ? first : index * stride + first
        yield((stride > 0 ? current > last : current < last) ? last : current)
        index += 1
      end
    elsif stride > 0
      until limit && current > limit
        yield current
        current += stride
      end
    else
      until limit && current < limit
        yield current
        current += stride
      end
    end
    self
  end

  private

  def __step_enumerator(limit, stride, has_stride, has_by, has_to)
    stride ||= 1
    return to_enum(:step, limit, stride) { 0 > stride } unless Numeric === stride

    shown = []
    shown << limit.inspect if has_stride || (limit && !has_to)
    shown << stride.inspect if has_stride
    shown << "by: #{stride.inspect}" if has_by
    shown << "to: #{limit.inspect}" if has_to
    source = "(#{inspect}.step#{"(#{shown.join(', ')})" unless shown.empty?})"
    Enumerator::ArithmeticSequence.__new(self, limit, stride, false, source)
  end
end

class Integer
  def times
    return __times_enumerator unless block_given?

    index = 0
    while index < self
      yield index
      index += 1
    end
    self
  end

  def upto(last)
    return __count_enumerator(:upto, last, 1) unless block_given?

    current = self
    until current > last
      yield current
      current += 1
    end
    self
  end

  def downto(last)
    return __count_enumerator(:downto, last, -1) unless block_given?

    current = self
    until current < last
      yield current
      current -= 1
    end
    self
  end

  def coerce(other) = Integer === other ? [other, self] : [Float(other), to_f]
  def integer? = true
  def positive? = self > 0
  def negative? = self < 0
  def denominator = 1
  def ceildiv(other) = -div(0 - other)
  def gcdlcm(other) = [gcd(other), lcm(other)]
  def anybits?(mask) = self & Primitive.implicit_integer(mask) != 0
  def nobits?(mask) = self & Primitive.implicit_integer(mask) == 0

  def allbits?(mask)
    mask = Primitive.implicit_integer(mask)
    self & mask == mask
  end

  private

  def __times_enumerator = to_enum(:times) { self < 0 ? 0 : self }

  def __count_enumerator(name, last, direction)
    to_enum(name, last) do
      raise ArgumentError, "comparison of Integer with #{last.inspect} failed" unless Numeric === last

      span = (last - self) * direction
      span < 0 ? 0 : (span.infinite? ? span : span.floor + 1)
    end
  end

  def __bit_field(first, width)
    if width.nil?
      range = first
      first = range.begin || 0
      width = range.end ? range.end - first + (range.exclude_end? ? 0 : 1) : -1
      unless range.begin || self[0, width] == 0
        raise ArgumentError, 'The beginless range for Integer#[] results in infinity'
      end

      width = -1 if range.end && range.end < first
    end
    width < 0 ? self >> first : (self >> first) & ((1 << width) - 1)
  end
end

class Float
  def coerce(other) = [Float(other), self]
  def positive? = self > 0.0
  def negative? = self < 0.0
  def numerator = finite? ? to_r.numerator : self
  def denominator = finite? ? to_r.denominator : 1
end
