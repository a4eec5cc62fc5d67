# Pointers, and memory that Ruby allocates.

module FFI
  class NullPointerError < RuntimeError; end

  class AbstractMemory
    def get(type, offset) = Primitive.ffi_get(self, __scalar(type), offset)
    def put(type, offset, value) = Primitive.ffi_put(self, __scalar(type), offset, value)
    def read_bytes(length) = get_bytes(0, length)
    def write_bytes(...) = put_bytes(0, ...)
    def put_string(offset, text) = put_bytes(offset, Primitive.library_string(text).b << 0)
    def [](index) = self + index * type_size
    def +(other) = __view(other, nil)
    def slice(offset, length) = __view(offset, length)
    def __copy_from__(other, length) = put_bytes(0, other.get_bytes(0, length))

    def get_array_of_string(offset, count = nil)
      return get_array_of_pointer(offset, count).map { |text| text.get_string(0) unless text.null? } if count

      (offset..size - 8).step(8).lazy.map { |place| get(:string, place) }.take_while(&:itself).to_a
    end

    def read_array_of_string(count = nil) = get_array_of_string(0, count)

    def order(wanted = nil)
      return Primitive.ffi_swapping(self) ? :big : :little unless wanted

      swaps = { little: false, big: true, network: true }.fetch(wanted) { raise ArgumentError, 'unknown byte order' }
      swaps == Primitive.ffi_swapping(self) ? self : (self + 0).tap { |view| Primitive.ffi_swapping(view, swaps) }
    end

    private

    def __view(offset, length)
      Primitive.ffi_view((Buffer === self ? Buffer : Pointer).allocate, self, offset, length, type_size)
    end

    def __size_of(type) = Integer === type ? type : Symbol === type ? FFI.type_size(type) : type.size

    def __scalar(type)
      FFI.find_type(type).__shape
    rescue TypeError
      raise ArgumentError, "undefined type '#{type}'"
    end

    def __allocate(type, count)
      Primitive.ffi_view(self, Primitive.ffi_allocate(__size_of(type), count || 1), 0, nil, __size_of(type))
      @allocated = true
    end

    def initialize_copy(original)
      raise 'cannot duplicate unbounded memory area' unless original.size_limit?

      Primitive.ffi_view(self, Primitive.ffi_allocate(original.size, 1), 0, nil, original.type_size)
      @allocated = true
      __copy_from__(original, size)
    end
  end

  class Pointer
    def initialize(type = 1, address)
      if Pointer === address
        Primitive.ffi_view(self, address, 0, nil, __size_of(type))
      else
        Primitive.ffi_point(self, address, __size_of(type))
      end
    end

    def null? = address == 0
    def ==(other) = other.nil? ? null? : Pointer === other && address == other.address
    def inspect = format("#<#{self.class} address=0x%016x%s>", address, size_limit? ? " size=#{size}" : '')
    alias to_s inspect
    def autorelease? = @allocated ? Primitive.ffi_ownership(self) : false

    def autorelease=(wanted)
      Primitive.ffi_ownership(self, wanted) if @allocated
    end

    def free
      @allocated ? Primitive.ffi_free(self) : warn("warning: calling free on non allocated pointer #{inspect}")
      self
    end

    NULL = new(0)
  end

  class MemoryPointer < Pointer
    def self.from_string(text) = new(1, Primitive.library_string(text).bytesize + 1).put_string(0, text)

    def initialize(type, count = 1, _clear = true)
      __allocate(type, count)
      return unless block_given?

      begin
        yield self
      ensure
        free
      end
    end
  end

  class Buffer < AbstractMemory
    class << self
      %i[alloc_in alloc_out alloc_inout new_in new_out new_inout].each { |name| alias_method name, :new }
    end

    def initialize(type, count = 1, _clear = true)
      __allocate(type, count)
      yield self if block_given?
    end

    alias length size
    def inspect = "#<#{self.class} size=#{size}>"
  end
end
