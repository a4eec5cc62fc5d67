# Enumerator. Its subclasses are under `lazy`.

module Kernel
  def to_enum(name = :each, *args, **options, &size) = Enumerator.allocate.__setup(self, name, args, options, size)
  alias enum_for to_enum
end

class Enumerator
  class Yielder
    def initialize(&block)
      raise LocalJumpError, 'no block given' unless block

      @block = block
    end

    def yield(*values) = @block.call(*values)

    def <<(value)
      @block.call(value)
      self
    end

    def to_proc = proc { |*values| self.yield(*values) }
  end

  class Generator
    include Enumerable

    def initialize(&body)
      raise LocalJumpError, 'no block given' unless body

      @body = body
    end

    def each(*args, &block) = @body.call(Yielder.new(&block), *args)
  end

  class Producer
    def initialize(start, step)
      @start = start
      @step = step
    end

    def each
      value = @start.empty? ? @step.call : @start[0]
      while true
        yield value
        value = @step.call(value)
      end
    rescue StopIteration
      value
    end

    def inspect = '#<Enumerator::Producer>'
  end

  def self.produce(*start, size: Float::INFINITY, &step)
    raise ArgumentError, 'no block given' unless step
    raise ArgumentError, "wrong number of arguments (given #{start.size}, expected 0..1)" if start.size > 1

    allocate.__setup(Producer.new(start, step), :each, [], {}, size, false)
  end

  def self.product(*sources, **options, &block)
    raise ArgumentError, "unknown keywords: #{options.keys.map(&:inspect).join(', ')}" unless options.empty?

    product = Product.new(*sources)
    return product unless block

    product.each(&block)
    nil
  end

  def initialize(size = nil, &body)
    raise ArgumentError, 'no block given' unless body

    size = Primitive.to_index(size) unless size.nil? || size == Float::INFINITY || size.respond_to?(:call)
    __setup(Generator.new(&body), :each, [], {}, size, false)
  end

  # `size` is a number, or something to call. A block from `to_enum` gets the method's arguments.
  def __setup(receiver, name, args, options, size, from_block = true)
    @receiver = receiver
    @name = name
    @args = args
    @options = options
    @size = size
    @size_takes_args = from_block
    self
  end

  def initialize_copy(original)
    raise TypeError, "can't copy execution context" if @fiber

    super
  end

  def each(*more, &block)
    raise ArgumentError, 'uninitialized enumerator' unless @name
    return more.empty? ? self : dup.__setup(@receiver, @name, @args + more, @options, nil) unless block
    return @receiver.__send__(@name, &block) if @args.empty? && more.empty? && @options.empty?

    @receiver.__send__(@name, *@args, *more, **@options, &block)
  end

  def size
    return @size unless @size.respond_to?(:call)

    @size_takes_args ? @receiver.instance_exec(*@args, **@options, &@size) : @size.call
  end

  def with_index(offset = 0)
    return to_enum(:with_index, offset) { size } unless block_given?

    index = (offset.nil? ? 0 : Integer === offset ? offset : Primitive.to_index(offset)) - 1
    each { |packed| yield packed, index += 1 }
  end

  def each_with_index(&block) = block ? with_index(0, &block) : to_enum(:each_with_index) { size }

  def with_object(memo)
    return to_enum(:with_object, memo) { size } unless block_given?

    each { |packed| yield packed, memo }
    memo
  end
  alias each_with_object with_object

  def +(other) = Chain.new(self, other)

  def next
    __advance unless @ahead
    @ahead = false
    @value
  end

  def peek
    __advance unless @ahead
    @several && @value ? @value.dup : @value
  end

  def next_values = __values(self.next)
  def peek_values = __values(peek)
  def __values(value) = @several ? value || [] : [value]

  # Runs the iteration on its fiber until it has left a value in `@value`.
  def __advance
    Primitive.check_frozen(self) if frozen?
    unless @ended
      @fiber = Fiber.new { __iterate } unless @fiber&.alive?
      @fiber.resume
      return if @ahead
    end
    raise StopIteration.new('iteration reached an end').__with_result(@result)
  end

  def __iterate
    @result = each do |packed, several = false|
      @value = packed
      @several = several
      @ahead = true
      Fiber.yield
      answer = @feed
      @feed = nil
      answer && answer[0]
    end
    @ended = true
  end

  def feed(value)
    raise TypeError, 'feed value already set' if @feed

    @feed = [value]
    nil
  end

  def rewind
    @fiber = @ahead = @ended = @feed = @value = nil
    @receiver.rewind if Kernel === @receiver && @receiver.respond_to?(:rewind)
    self
  end

  def inspect
    return "#<#{self.class}: uninitialized>" unless @name

    "#<#{self.class}: #{Primitive.unless_recursive(self, nil) { "#{@receiver.inspect}:#{__call_text}" } || '...'}>"
  end

  def __call_text
    args = @args.map(&:inspect)
    args << @options.inspect[1...-1] unless @options.empty?
    args.empty? ? @name.to_s : "#{@name}(#{args.join(', ')})"
  end
end

class StopIteration
  def __with_result(result)
    @result = result
    self
  end
end
