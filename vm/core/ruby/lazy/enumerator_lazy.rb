# Enumerator::Lazy. Each step wraps the block that it is given, so a chain runs as nested calls with no buffer.

class Enumerator
  class Lazy < Enumerator
    # One step of a chain. `body` takes the block that receives its results, and runs the whole iteration.
    class Step
      def initialize(body) = @body = body
      def each(*args, &out) = @body.call(out, args)
    end
    private_constant :Step

    def self.__from(source)
      allocate.__setup(source, :each, [], {}, proc { source.__size_hint }, false).__label(source, nil, [])
    end

    def initialize(source, size = nil, &body)
      raise ArgumentError, 'tried to call lazy new without a block' unless body

      super(size) { |out, *args| source.each(*args) { |*values| body.call(out, *values) } }
      __label(source, :each, [])
    end

    def __label(source, name, args)
      @source = source
      @label = name
      @label_args = args
      self
    end

    def inspect
      return super unless @name

      call = ":#{@label}#{"(#{@label_args.map(&:inspect).join(', ')})" unless @label_args.empty?}" if @label
      "#<#{self.class}: #{@source.inspect}#{call}>"
    end

    def __step(name, args = [], size = nil, &body)
      Lazy.allocate.__setup(Step.new(body), :each, [], {}, size, false).__label(self, name, args)
    end

    # Runs the chain so far.
    def __pull(args, &block) = args.empty? ? each(&block) : each(*args, &block)

    def __needs(block, name)
      raise ArgumentError, "tried to call lazy #{name} without a block" unless block
    end

    def lazy = self
    def force(*args) = to_a(*args)
    def eager = Enumerator.allocate.__setup(self, :each, [], {}, proc { size }, false)

    def to_enum(name = :each, *args, **options, &size)
      receiver = name != :chunk && Lazy.method_defined?(name, false) && Enumerator.method_defined?(name) ? eager : self
      Lazy.allocate.__setup(receiver, name, args, options, size).__label(self, name, args)
    end
    alias enum_for to_enum

    def map(&block)
      __needs(block, :map)
      __step(:map, [], proc { size }) do |out, args|
        __pull(args) { |packed, several = false| out.call(several ? block.call(*packed) : block.call(packed)) }
      end
    end
    alias collect map

    def filter_map(&block)
      __needs(block, :filter_map)
      __step(:filter_map) do |out, args|
        __pull(args) do |packed, several = false|
          value = several ? block.call(*packed) : block.call(packed)
          out.call(value) if value
        end
      end
    end

    def flat_map(&block)
      __needs(block, :flat_map)
      __step(:flat_map) do |out, args|
        __pull(args) do |packed, several = false|
          value = several ? block.call(*packed) : block.call(packed)
          list = value.respond_to?(:force) && value.respond_to?(:each) ? value : Primitive.try_array(value)
          list ? list.each { |element| out.call(element) } : out.call(value)
        end
      end
    end
    alias collect_concat flat_map

    def select(&block)
      __needs(block, :select)
      __step(:select) { |out, args| __pull(args) { |packed| out.call(packed) if block.call(packed) } }
    end
    alias filter select
    alias find_all select

    def reject(&block)
      __needs(block, :reject)
      __step(:reject) { |out, args| __pull(args) { |packed| out.call(packed) unless block.call(packed) } }
    end

    def compact = __step(:compact) { |out, args| __pull(args) { |packed| out.call(packed) unless nil.equal?(packed) } }

    def grep(pattern, &block) = __grep_step(:grep, pattern, true, block)
    def grep_v(pattern, &block) = __grep_step(:grep_v, pattern, false, block)

    def __grep_step(name, pattern, wanted, block)
      __step(name, [pattern]) do |out, args|
        __pull(args) do |packed|
          matches = block ? Primitive.match_for(block, pattern, packed) : pattern === packed
          out.call(block ? block.call(packed) : packed) if matches ? wanted : !wanted
        end
      end
    end

    def take(count)
      raise ArgumentError, 'attempt to take negative size' if (count = Primitive.to_index(count)) < 0

      __step(:take, [count], proc { size && [size, count].min }) do |out, args|
        left = count
        next if left == 0

        __pull(args) do |packed|
          out.call(packed)
          break if (left -= 1) == 0
        end
      end
    end

    def take_while(&block)
      __needs(block, :take_while)
      __step(:take_while) do |out, args|
        __pull(args) do |packed, several = false|
          break unless several ? block.call(*packed) : block.call(packed)

          out.call(packed)
        end
      end
    end

    def drop(count)
      raise ArgumentError, 'attempt to drop negative size' if (count = Primitive.to_index(count)) < 0

      __step(:drop, [count], proc { size && [size - count, 0].max }) do |out, args|
        left = count
        __pull(args) { |packed| left > 0 ? left -= 1 : out.call(packed) }
      end
    end

    def drop_while(&block)
      __needs(block, :drop_while)
      __step(:drop_while) do |out, args|
        dropping = true
        __pull(args) do |packed, several = false|
          dropping &&= several ? block.call(*packed) : block.call(packed)
          out.call(packed) unless dropping
        end
      end
    end

    def uniq(&block)
      __step(:uniq) do |out, args|
        seen = {}
        __pull(args) do |packed|
          key = block ? block.call(packed) : packed
          next if seen.key?(key)

          seen[key] = true
          out.call(packed)
        end
      end
    end

    def zip(*others, &block)
      return super if block

      checked = __zip_columns(others)
      __step(:zip, others, proc { size }) do |out, args|
        columns = checked.all?(Array) ? checked : others.map { |other| __zip_source(other) }
        index = -1
        __pull(args) { |packed| out.call(__zip_row(packed, columns, index += 1)) }
      end
    end

    def with_index(offset = 0, &block)
      __step(:with_index, [offset], proc { size }) do |out, args|
        index = (offset.nil? ? 0 : Primitive.to_index(offset)) - 1
        __pull(args) do |packed|
          index += 1
          block&.call(packed, index)
          out.call(block ? packed : [packed, index])
        end
      end
    end

    def each_with_index(&block) = with_index(0, &block)

    def chunk(&classify) = classify ? super.lazy : to_enum(:chunk) { size }
    def chunk_while(&) = super.lazy
    def slice_when(&) = super.lazy
    def slice_before(*, &) = super.lazy
    def slice_after(*, &) = super.lazy
    def chain(*) = super.lazy
    def +(other) = super.lazy
  end
end
