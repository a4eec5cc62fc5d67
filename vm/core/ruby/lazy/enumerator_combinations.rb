# Enumerators over several sources: one after another, or in every combination.

class Enumerator
  class Chain < Enumerator
    def initialize(*sources)
      @sources = sources
      @reached = 0
      self
    end

    def each(*args, &block)
      return args.empty? ? self : to_enum(:each, *args) unless block

      @sources.each_with_index do |source, index|
        @reached = index + 1
        source.each(*args, &block)
      end
      self
    end

    def size
      @sources.sum do |source|
        size = source.size
        return size unless Integer === size

        size
      end
    end

    def rewind
      @sources.take(@reached).reverse_each { |source| source.rewind if source.respond_to?(:rewind) }
      @reached = 0
      super
    end

    def inspect = "#<#{self.class}: #{@sources ? @sources.inspect : 'uninitialized'}>"
  end

  class Product < Enumerator
    def initialize(*sources, **nil)
      @sources = sources
      self
    end

    def each(&block)
      __combine([], &block) if block
      self
    end

    def __combine(chosen, &block)
      return yield chosen if chosen.size == @sources.size

      @sources[chosen.size].each_entry { |element| __combine([*chosen, element], &block) }
    end

    def size
      sizes = @sources.map { |source| source.size if source.respond_to?(:size) }
      return 0 if sizes.include?(0)

      sizes.inject(1, :*) if sizes.all? { |size| Integer === size || Float::INFINITY.eql?(size) }
    end

    def rewind
      @sources.each { |source| source.rewind if source.respond_to?(:rewind) }
      super
    end

    def inspect = "#<#{self.class}: #{@sources ? @sources.inspect : 'uninitialized'}>"
  end
end
