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
        indices = (0...length).to_a[start] or return
        return __slice(indices.first || 0, indices.size)
      end
      start = start.to_int
      raise IndexError, "index #{start} is out of bounds for a Java array" if start.negative? || start > length
      return self[start] unless count

      __slice(start, [count, length - start].min) unless count.negative?
    end

    def []=(index, value)
      raise IndexError, "index #{index} is out of bounds for a Java array" unless index.to_int.between?(0, length)

      self[index.to_int] = value
    end

    def at(index)
      index += length if index.negative?
      self[index] if index >= 0 && index < length
    end

    def to_a = Java.__support.elements(self)
    alias to_ary to_a
    alias deconstruct to_a
    def empty? = length.zero?
    def last(count = nil) = count ? to_a.last(count) : at(-1)
    def dig(index, *rest) = rest.empty? ? at(index) : at(index)&.dig(*rest)
    def join(separator = nil) = to_a.join(separator)
    def component_type = Primitive.java_component(self.class).java_class
    def +(other) = (to_a + other.to_a).to_java(Primitive.java_component(self.class))
    def dup = __slice(0, length)
    def clone(freeze: nil) = dup
    def ==(other) = (other.is_a?(Array) || other.is_a?(ArrayMethods)) && to_a == other.to_a
    def eql?(other) = self.class == other.class && self == other
    def hash = to_a.hash
    def to_s = self.class == Java.byte[] ? Java.__support.binary(self) : toString
    def inspect = "#<#{self.class.name.delete_suffix('[]')}[#{length}]: #{to_a.inspect}>"

    private def __slice(start, count) = Java.__support.slice(self, start, count)
  end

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
