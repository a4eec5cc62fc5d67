# Java arrays. `length` and plain indexing are linked like Java methods; the rest is here.

module Java
  module ArrayMethods
    include Enumerable

    def each
      return enum_for(:each) { length } unless block_given?

      index = 0
      while index < length
        yield self[index]
        index += 1
      end
      self
    end

    def [](start, count = nil)
      if start.is_a?(Range)
        first, stop = Java.__bounds(start, nil, length)
        return first && __slice(first, stop - first)
      end
      start = Java.__index(start)
      return if count && start > length
      raise IndexError, "index #{start} is out of bounds for a Java array" if start.negative? || start > length
      return self[start] unless count

      __slice(start, [count, length - start].min) unless count.negative?
    end

    def []=(index, value)
      raise IndexError, "index #{index} is out of bounds for a Java array" unless Java.__index(index).between?(0, length)

      self[Java.__index(index)] = value
    end

    def at(index)
      index = Java.__index(index)
      index += length if index.negative?
      self[index] if index >= 0 && index < length
    end

    def to_a
      elements = Java.__support.elements(self)
      Primitive.java_name(self.class).start_with?('[[') ? elements.map! { |row| row&.to_a } : elements
    end
    alias to_ary to_a
    alias deconstruct to_a
    def empty? = length.zero?
    def last(count = nil) = count ? to_a.last(count) : at(-1)
    def dig(index, *rest) = [at(index)].dig(0, *rest)
    def join(separator = nil) = to_a.join(separator)
    def component_type = Primitive.java_component(self.class).java_class
    def +(other) = (to_a + other.to_a).to_java(Primitive.java_component(self.class))
    def dup = __slice(0, length)
    def clone(freeze: nil) = dup
    def ==(other) = (other.is_a?(Array) || other.is_a?(ArrayMethods)) && to_a == other.to_a.map { |value| __stored(value) }
    def ===(other) = self == other
    def include?(value) = to_a.include?(__stored(value))
    def eql?(other) = self.class == other.class && self == other
    def hash = to_a.hash
    def to_s = self.class == Java.byte[] ? Java.__support.binary(self) : toString
    def inspect = "#<#{self.class.name.delete_suffix('[]')}[#{length}]: [#{map { |value| __shown(value) }.join(', ')}]>"

    private

    def __slice(start, count) = Java.__support.slice(self, start, count)

    # A value as it would come back out of this array.
    def __stored(value) = value.is_a?(Float) && __holds?('F', 'Float') ? [value].pack('f').unpack1('f') : value

    def __shown(value)
      return value.to_java(:float).to_s if value && __holds?('F', 'Float')

      value && __holds?('C', 'Character') ? value.to_java(:char).inspect : value.inspect
    end

    def __holds?(primitive, box) = ["[#{primitive}", "[Ljava.lang.#{box};"].include?(Primitive.java_name(self.class))
  end

  def self.__index(value) = Integer.try_convert(value) || raise(TypeError, "no implicit conversion of #{value.class} into Integer")

  __add('[B') do
    def ubyte_get(index) = self[index] & 0xff

    def ubyte_set(index, value)
      raise RangeError, "#{value} is out of range for an unsigned byte" unless value.between?(0, 255)

      self[index] = value > 127 ? value - 256 : value
    end
  end
end

class Array
  def to_java(type = nil) = Primitive.java_array(self, type.nil? ? java.lang.Object : Java.__type(type))
end
