# The enumerator that `Range#step` and `Numeric#step` give.

class Enumerator
  class ArithmeticSequence < Enumerator
    class << self
      alias __allocate allocate
      undef_method :new, :allocate

      # `source` is what `inspect` shows.
      def __new(first, last, stride, exclusive, source) = __allocate.__bound(first, last, stride, exclusive, source)
    end

    def __bound(first, last, stride, exclusive, source)
      @source = source
      @begin = first
      @end = last
      @step = stride
      @exclusive = exclusive
      self
    end

    def begin = @begin
    def end = @end
    def step = @step
    def exclude_end? = @exclusive

    def each
      return self unless block_given?
      raise TypeError, "can't iterate from NilClass" if @begin.nil?

      count = size
      index = 0
      if __floats?
        while index < count
          yield __float_at(index)
          index += 1
        end
      else
        current = @begin
        while index < count
          yield current
          current += @step
          index += 1
        end
      end
      self
    end

    def __floats? = Float === @begin || Float === @end || Float === @step

    # Multiplying keeps rounding errors from adding up, and the last element is held to the end.
    def __float_at(index)
      value = index == 0 ? @begin.to_f : index * @step.to_f + @begin
      @end && !@exclusive && (@step > 0 ? value > @end : @step < 0 && value < @end) ? @end.to_f : value
    end

    def size
      return Float::INFINITY if @end.nil? || @step == 0
      return __float_size if __floats?

      steps = (@end - @begin).div(@step)
      steps < 0 ? 0 : steps + (@exclusive && @begin + steps * @step == @end ? 0 : 1)
    end

    def __float_size
      first, last, stride = @begin.to_f, @end.to_f, @step.to_f
      return (stride > 0 ? first <= last : first >= last) ? 1 : 0 if stride.infinite?

      steps = (last - first) / stride
      return steps > 0 ? steps : 0 unless steps.finite?

      slack = [(first.abs + last.abs + (last - first).abs) / stride.abs * Float::EPSILON, 0.5].min
      return steps < 0 ? 0 : (steps + slack).floor + 1 unless @exclusive
      return 0 if steps <= 0

      count = steps < 1 ? 1 : (steps - slack).floor + 1
      beyond = count * stride + first
      (stride > 0 ? beyond < last : beyond > last) ? count + 1 : count
    end

    def last(count = (single = true))
      raise RangeError, 'cannot get the last element of endless arithmetic sequence' if @end.nil?
      return last(1)[0] if single
      raise ArgumentError, 'negative array size' if (count = Primitive.to_index(count)) < 0

      ([size - count, 0].max...size).map { |index| __floats? ? __float_at(index) : @begin + index * @step }
    end

    def ==(other) = ArithmeticSequence === other && __terms == other.__terms
    alias === ==
    alias eql? ==

    def hash = __terms.hash
    def __terms = [@begin, @end, @step, @exclusive]

    def inspect = @source.dup
    alias to_s inspect

    # `array[self]`
    def __pick(array)
      stride = Primitive.to_index(@step)
      raise ArgumentError, 'slice step cannot be zero' if stride == 0

      low, high = stride > 0 ? [@begin, @end] : [@end, @begin]
      low = Primitive.to_index(low) + 1 if low && @exclusive && stride < 0
      low, high = [low, high].map { |index| index && Primitive.to_index(index) }
      part = array[Range.new(low, high, @exclusive && stride > 0)]
      first, last = [low || 0, high || -1].map { |index| index < 0 ? index + array.size : index }
      last += 1 unless @exclusive && stride > 0
      raise RangeError, "#{inspect} out of range" if stride.abs > 1 && (part.nil? || last - first > array.size)

      part && (stride > 0 ? part : part.reverse).each_slice(stride.abs).map(&:first)
    end
  end
end
