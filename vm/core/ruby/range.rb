# Range. Its fields are `@begin`, `@end` and `@exclusive`.

class Range
  def initialize(first, last, exclusive = false)
    Primitive.initialize_range(self, first, last, exclusive)
    freeze if instance_of?(Range)
  end

  def begin = @begin
  def end = @end
  def exclude_end? = @exclusive ? true : false

  def ==(other)
    equal?(other) || (Range === other && exclude_end? == other.exclude_end? && __ends == other.__ends)
  end

  def eql?(other) = Range === other && exclude_end? == other.exclude_end? && __ends.eql?(other.__ends)
  def hash = [@begin, @end, @exclusive].hash
  def __ends = [@begin, @end]

  def to_s = "#{@begin}#{@exclusive ? '...' : '..'}#{@end}"

  def inspect
    first = @begin.inspect unless @begin.nil? && !@end.nil?
    last = @end.inspect unless @end.nil? && !@begin.nil?
    "#{first}#{@exclusive ? '...' : '..'}#{last}"
  end

  def each
    return to_enum(:each) { size } unless block_given?

    current = @begin
    last = @end
    return __each_other { |element| yield element } unless Integer === current && Integer === last

    last -= 1 if @exclusive
    while current <= last
      yield current
      current += 1
    end
    self
  end

  def __each_other(&block)
    current = @begin
    last = @end
    if Symbol === current && (Symbol === last || last.nil?)
      Range.new(current.to_s, last&.to_s, @exclusive).each { |name| yield name.to_sym }
    elsif String === current && last
      current.upto(last, @exclusive, &block)
    else
      __check_iterable(current)
      while last.nil? || ((order = current <=> last) && order < 0)
        yield current
        current = current.succ
      end
      yield current if order == 0 && !@exclusive
    end
    self
  end

  def __check_iterable(start)
    raise TypeError, "can't iterate from #{start.class}" unless start.respond_to?(:succ)
  end

  def reverse_each
    return to_enum(:reverse_each) { __reverse_size } unless block_given?

    first = @begin
    current = @end
    raise TypeError, "can't iterate from NilClass" if current.nil?
    return super() { |element| yield element } unless Integer === current && (Integer === first || first.nil?)

    current -= 1 if @exclusive
    while first.nil? || current >= first
      yield current
      current -= 1
    end
    self
  end

  def __reverse_size
    return Float::INFINITY if @begin.nil? && Integer === @end
    raise TypeError, "can't iterate from #{@end.class}" if @end.nil? || @begin.nil?

    size
  end

  def size
    first = @begin
    last = @end
    return __check_iterable(first) unless Integer === first
    return Float::INFINITY if last.nil? || last == Float::INFINITY
    return unless Numeric === last
    return 0 if last < first

    whole = last.floor
    whole - first + (@exclusive && whole == last ? 0 : 1)
  end

  def count(*wanted, &test)
    return super if test || !wanted.empty?
    return Float::INFINITY if @begin.nil? || @end.nil?

    Integer === @begin && Integer === @end ? size : super
  end

  def to_a
    raise RangeError, 'cannot convert endless range to an array' if @end.nil?

    first = @begin
    return __take_all unless Integer === first && Integer === @end && instance_of?(Range)
    raise RangeError, 'range too big to convert to an array' if size > 0x7fff_ffff

    result = []
    count = Primitive.array_reset(result, size)
    result << first + result.size while result.size < count
    result
  end
  alias entries to_a

  def to_set(*args, &block)
    raise RangeError, 'cannot convert endless range to a set' if @end.nil?

    super
  end

  def first(count = (single = true))
    raise RangeError, 'cannot get the first element of beginless range' if @begin.nil?
    return @begin if single
    raise ArgumentError, 'negative array size (or size too big)' if (count = Primitive.to_index(count)) < 0

    __take(count)
  end

  def last(count = (single = true))
    raise RangeError, 'cannot get the last element of endless range' if @end.nil?
    return @end if single
    return to_a.last(count) unless Integer === @begin && Integer === @end
    raise ArgumentError, 'negative array size' if (count = Primitive.to_index(count)) < 0

    stop = @exclusive ? @end : @end + 1
    ([stop - count, @begin].max...stop).to_a
  end

  def min(count = (single = true), &order)
    raise RangeError, 'cannot get the minimum of beginless range' if @begin.nil?

    if order
      raise RangeError, 'cannot get the minimum of endless range with custom comparison method' if @end.nil?

      return super(single ? nil : count, &order)
    end
    return first(count) unless single

    @begin unless __empty?
  end

  def max(count = (single = true), &order)
    raise RangeError, 'cannot get the maximum of endless range' if @end.nil?
    return reverse_each.first(count) if !single && !order && Integer === @end && (@begin.nil? || Integer === @begin)

    if order || !single || (@exclusive && !(Numeric === @end))
      raise RangeError, 'cannot get the maximum of beginless range with custom comparison method' if @begin.nil?

      return super(single ? nil : count, &order)
    end
    return if !@begin.nil? && (@begin <=> @end) > 0
    return @end unless @exclusive
    raise TypeError, 'cannot exclude non Integer end value' unless Integer === @end
    return if @begin == @end
    raise TypeError, 'cannot exclude end value with non Integer begin value' unless @begin.nil? || Integer === @begin

    @end - 1
  end

  def minmax(&order) = order ? super : [min, max]

  def sum(total = 0, &block)
    return super unless !block && Integer === @begin && Integer === @end && Integer === total

    total + (2 * @begin + size - 1) * size / 2
  end

  def __empty? = !__ordered?(@begin, @end, @exclusive)

  # Whether `low` comes before `high`, or may equal it. A nil end is no limit.
  def __ordered?(low, high, strictly)
    return true if low.nil? || high.nil?

    order = low <=> high
    order ? (strictly ? order < 0 : order <= 0) : false
  end

  def ===(value)
    first = @begin
    last = @end
    if Integer === value && Integer === first && Integer === last
      value >= first && (@exclusive ? value < last : value <= last)
    else
      __between?(value)
    end
  end
  alias __covers? ===

  def __between?(value)
    unless @begin.nil?
      order = @begin <=> value
      return false if order.nil? || order > 0
    end
    return true if @end.nil?

    order = value <=> @end
    order ? (@exclusive ? order < 0 : order <= 0) : false
  end

  def cover?(value) = Range === value ? __covers_range?(value) : __covers?(value)

  def __covers_range?(other)
    return false if (!@end.nil? && other.end.nil?) || (!@begin.nil? && other.begin.nil?) || other.__empty?
    return false unless other.begin.nil? || __between?(other.begin)
    return !@exclusive || other.exclude_end? || !other.end.nil? if @end.nil?

    order = (@end <=> other.end) or return false
    return order >= 0 if @exclusive == other.exclude_end?
    return order > 0 if @exclusive

    order >= 0 || (((@end <=> other.max) || -1) >= 0 rescue false)
  end

  def include?(value)
    first = @begin
    last = @end
    return __covers?(value) if Numeric === first || Numeric === last || Time === first || Time === last
    return __covers?(value) if first.respond_to?(:to_int) || last.respond_to?(:to_int)
    return true if first.nil? && last.nil? && (Numeric === value || Time === value)
    raise TypeError, 'cannot determine inclusion in beginless/endless ranges' if first.nil? || last.nil?
    return super unless String === first && String === last

    value = String.try_convert(value) or return false
    return super(value) unless first.bytesize == 1 && last.bytesize == 1

    value.bytesize == 1 && __between?(value)
  end
  alias member? include?

  def overlap?(other)
    raise TypeError, "wrong argument type #{other.class} (expected Range)" unless Range === other
    return false if __empty? || other.__empty?
    return false unless __ordered?(@begin, other.end, other.exclude_end?) && __ordered?(other.begin, @end, @exclusive)
    return !(@begin <=> other.begin).nil? unless @begin.nil? || other.begin.nil?

    @end.nil? || other.end.nil? || !(@end <=> other.end).nil?
  end

  def step(stride = (no_stride = true; 1))
    first = @begin
    last = @end
    if block_given? && Integer === first && Integer === last && Integer === stride && stride > 0
      last -= 1 if @exclusive
      while first <= last
        yield first
        first += stride
      end
      return self
    end
    __check_stride(stride, no_stride)
    block_given? ? __step(stride) { |element| yield element } : __stepper(:step, no_stride ? [] : [stride], stride)
  end

  def %(stride, &block)
    __check_stride(stride, false)
    block ? step(stride, &block) : __stepper(:%, [stride], stride)
  end

  def __check_stride(stride, is_default)
    has_default = (@begin in Numeric | String | Symbol) || (@begin.nil? && Numeric === @end)
    if is_default && !has_default
      raise ArgumentError, 'step is required for non-numeric ranges'
    end
    raise ArgumentError, "step can't be 0" if Numeric === @begin && stride == 0
  end

  def __stepper(name, args, stride)
    if Numeric === stride && __ends.all? { |bound| bound.nil? || Numeric === bound } && __ends.any?
      source = "((#{inspect}).#{name}#{"(#{stride.inspect})" unless args.empty?})"
      return Enumerator::ArithmeticSequence.__new(@begin, @end, stride, exclude_end?, source)
    end
    raise ArgumentError, '#step for non-numeric beginless ranges is meaningless' if @begin.nil?

    to_enum(name, *args)
  end

  def __step(stride, &block)
    current = @begin
    raise ArgumentError, '#step iteration for beginless ranges is meaningless' if current.nil?

    if Numeric === current && Numeric === stride
      __stepper(:step, [], stride).each(&block)
    elsif (String === current || Symbol === current) && Integer === stride
      raise ArgumentError, "step can't be #{stride == 0 ? 0 : 'negative'}" if stride <= 0

      each_with_index { |element, index| yield element if index % stride == 0 }
    else
      direction = @end.nil? ? nil : current <=> @end
      return self if direction && direction != 0 && direction != (current <=> current + stride)

      while @end.nil? || ((order = current <=> @end) == direction && order != 0)
        yield current
        current += stride
      end
      yield current if order == 0 && !@exclusive
    end
    self
  end

  def bsearch(&test)
    unless __ends.any? && __ends.all? { |bound| bound.nil? || Integer === bound || Float === bound }
      raise TypeError, "can't do binary search for #{@begin.class}"
    end
    return to_enum(:bsearch) unless test
    return __bsearch_floats(&test) if Float === @begin || Float === @end

    reach = 1
    goes_down = ->(answer) { Numeric === answer ? answer <= 0 : answer }
    if @end.nil?
      reach *= 2 until goes_down.call(yield(@begin + reach))
    elsif @begin.nil?
      reach *= 2 while goes_down.call(answer = yield(@end - reach)) && answer != 0
    end
    __bisect(@begin || @end - reach, @end ? @end + (@exclusive ? 0 : 1) : @begin + reach + 1, &test)
  end

  # Floats are in the order of their bits, read as a sign and a magnitude.
  def __bsearch_floats
    rank = ->(number) { [number.abs].pack('D').unpack1('q') * (number < 0 ? -1 : 1) }
    number = ->(bits) { [bits.abs].pack('q').unpack1('D') * (bits < 0 ? -1 : 1) }
    low = rank.call((@begin || -Float::INFINITY).to_f)
    high = rank.call((@end || Float::INFINITY).to_f)
    found = __bisect(low, @exclusive ? high : high + 1) { |bits| yield number.call(bits) }
    found && number.call(found)
  end
end
