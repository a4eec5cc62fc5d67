# Java's iterators, collections and lists as Ruby sees them.

module Java
  def self.__each(iterator)
    support = __support
    until :'%finished'.equal?(element = support.next(iterator))
      yield element
    end
  end

  __add('java.lang.Iterable') do
    include Enumerable

    def each
      return enum_for(:each) unless block_given?

      Java.__each(iterator) { |element| yield element }
      self
    end
  end

  __add('java.util.Iterator') do
    include Enumerable

    def each
      return enum_for(:each) unless block_given?

      Java.__each(self) { |element| yield element }
      self
    end
  end

  __add('java.util.Enumeration') do
    include Enumerable

    def each
      return enum_for(:each) unless block_given?

      yield nextElement while hasMoreElements
      self
    end
  end

  __add('java.util.stream.BaseStream') do
    def each
      return enum_for(:each) unless block_given?

      Java.__each(iterator) { |element| yield element }
      self
    end

    def to_a = each.to_a
  end

  __add('java.util.Collection') do
    def length = size
    def to_a = Java.__support.contents(self)
    def include?(element) = Java.__support.contains(self, element)
    alias member? include?
    def join(separator = nil) = to_a.join(separator)
    def +(other) = dup.tap { |copy| copy.addAll(other) }
    def -(other) = dup.tap { |copy| copy.removeAll(other) }
    def inspect = "#<#{self.class}: #{to_a.inspect}>"
    def ruby_first(*count) = Enumerable.instance_method(:first).bind_call(self, *count)

    def <<(element)
      add(element)
      self
    end

    def dup = Java.__support.copy(self)
  end

  __add('java.util.List') do
    def [](index, count = nil)
      return (get(index) if index >= 0 ? index < size : (index += size) >= 0) if index.is_a?(Integer) && count.nil?
      return self[index.to_int] if count.nil? && !index.is_a?(Range)

      start, stop = Java.__bounds(index, count, size)
      subList(start, stop) if start
    end

    def []=(index, value)
      if index.is_a?(Range)
        start, stop = Java.__bounds(index, nil, size)
        raise RangeError, "#{index} out of range" unless start

        subList(start, stop).clear
        return addAll(start, value.respond_to?(:to_ary) ? value.to_ary : [value])
      end
      length = size
      raise IndexError, "index #{index} too small for list; minimum: -#{length}" if index < -length
      return set(index.negative? ? index + length : index, value) if index < length

      (index - length).times { add(nil) }
      add(value)
    end

    def last(count = nil) = count ? subList([size - count, 0].max, size) : self[-1]
    alias ruby_last last
    def index(...) = to_a.index(...)
    def rindex(...) = to_a.rindex(...)
    def dig(index, *rest) = [self[index]].dig(0, *rest)
    def ruby_sort(&order) = dup.sort!(&order)
    def to_ary = to_a
    alias deconstruct to_ary

    def sort!(&order)
      order ||= proc do |left, right|
        left <=> right or raise ArgumentError, "comparison of #{left.class} with #{right.class} failed"
      end
      java.util.Collections.sort(self, order)
      self
    end
  end

  # The start and end of a slice, or nil where an Array would give nil.
  def self.__bounds(start, count, size)
    if start.is_a?(Range)
      stop = start.end || size
      stop += size if stop.negative?
      stop += 1 unless start.exclude_end?
      start = start.begin || 0
    end
    start += size if start.negative?
    [start, (stop || (start + count)).clamp(start, size)] if start.between?(0, size) && !count&.negative?
  end

  __add('java.util.ArrayList') do
    # Fetches elements in growing batches. Only Java can change the list, and it is not for use by two threads, so a
    # batch holds for as long as nothing crosses. Once something does, an iterator takes over.
    def each
      return enum_for(:each) unless block_given?

      support = Java.__support
      cursor = iterator
      done = 0
      wanted = 16
      while (batch = support.batch(self, done, wanted))
        crossings = Primitive.java_crossings
        index = 0
        while index < batch.size
          yield batch[index]
          index += 1
          break if Primitive.java_crossings != crossings
        end
        done += index
        break if Primitive.java_crossings != crossings
        return self if index < wanted

        wanted *= 4 if wanted < 1024
      end
      Java.__each(cursor) { |element| yield element } if support.skip(self, cursor, done)
      self
    end
  end
end
