# Structs, their layouts and their fields.

module FFI
  class StructLayout < Type
    class Field
      def initialize(name, offset, type)
        @name = name.to_sym
        @offset = offset
        @type = type
      end

      def name = @name
      def offset = @offset
      def type = @type
      def size = @type.size
      def alignment = @type.alignment
      def get(pointer) = Primitive.ffi_get(pointer, @type.__shape, @offset)
      def put(pointer, value) = Primitive.ffi_put(pointer, @type.__shape, @offset, value)
    end

    class Number < Field; end
    class Pointer < Field; end

    class String < Field
      def put(_pointer, _value) = raise(ArgumentError, 'Cannot set :string fields')
    end

    class Function < Field
      def get(pointer) = type.__from_c(super)
      def put(pointer, value) = super(pointer, type.__to_c(value))
    end

    class Array < Field
      def get(pointer) = (__text? ? CharArray : FFI::Struct::InlineArray).new(pointer, self)

      def put(pointer, value)
        raise NotImplementedError, 'cannot set array field' unless __text? && ::String === value
        if value.bytesize > size
          raise IndexError, "String is longer (#{value.bytesize} bytes) than the char array (#{size} bytes)"
        end

        value.bytesize == size ? pointer.put_bytes(offset, value) : pointer.put_string(offset, value)
      end

      private

      def __text? = [Type::INT8, Type::UINT8].include?(type.elem_type)
    end

    def initialize(fields, size, alignment)
      @fields = fields.to_h { |field| [field.name, field] }
      @size = size
      @alignment = alignment
    end

    def [](name) = @fields[name]
    def fields = @fields.values
    alias to_a fields
    def members = @fields.keys

    def __union!
      @union = true
      self
    end

    # A union travels as integers, unless it holds nothing but floats.
    def __shape
      shapes = fields.map { |field| field.type.__shape }
      return shapes unless @union

      floats = [Type::FLOAT, Type::DOUBLE]
      units =
        (shapes.flatten - floats.map(&:__shape)).empty? ? floats : [Type::INT8, Type::INT16, Type::INT32, Type::INT64]
      [units.find { |unit| unit.size == alignment }&.__shape] * (size / alignment)
    end
  end

  class Struct
    class InlineArray
      include Enumerable

      def initialize(memory, field)
        @type = field.type.elem_type
        @length = field.type.length
        # An array of no length stands for all that follows it.
        @memory = @length == 0 ? memory + field.offset : memory.slice(field.offset, field.size)
      end

      def size = @length
      def to_ptr = @memory

      def [](index)
        return @type.struct_class.new(__element(index)) if StructByValue === @type

        @type.__from_c(Primitive.ffi_get(__element(index), @type.__shape, 0))
      end

      def []=(index, value)
        value = @type.__to_c(value)
        if StructByValue === @type
          __element(index).__copy_from__(value, @type.size)
        else
          Primitive.ffi_put(__element(index), @type.__shape, 0, value)
        end
      end

      def each
        return to_enum(:each) { size } unless block_given?

        size.times { |index| yield self[index] }
        self
      end

      private

      def __element(index)
        raise IndexError, "index #{index} out of bounds" if index < 0 || (@length > 0 && index >= @length)

        @memory.slice(index * @type.size, @type.size)
      end
    end

    class << self
      %i[alloc_in alloc_out alloc_inout new_in new_out new_inout].each { |name| define_method(name) { new } }
    end

    def initialize(pointer = nil, *layout)
      @layout = self.class.layout(*layout) or raise "no Struct layout configured for #{self.class}"
      self.pointer = pointer || MemoryPointer.new(@layout.size)
    end

    def pointer = @pointer
    def layout = @layout
    def null? = @pointer.address == 0
    def order(wanted = nil) = wanted ? self.class.new(@pointer.order(wanted)) : @pointer.order
    def [](name) = __field(name).get(@pointer)

    def []=(name, value)
      raise FrozenError.new("can't modify frozen #{self.class}", receiver: self) if frozen?

      field = __field(name)
      field.put(@pointer, value)
      # What a field points at lives as long as the struct.
      (@referents ||= {})[name] = value unless StructLayout::Number === field
    end

    private

    def __field(name) = @layout[name] || raise(ArgumentError, "No such field '#{name}'")

    def pointer=(memory)
      unless AbstractMemory === memory
        raise TypeError, "wrong argument type #{memory.class} (expected Pointer or Buffer)"
      end
      if memory.size < @layout.size
        raise ArgumentError,
          "memory of #{memory.size} bytes too small for struct #{self.class} (expected at least #{@layout.size})"
      end

      @pointer = memory
    end

    def initialize_copy(original)
      @pointer = MemoryPointer.new(@layout.size).__copy_from__(original.pointer, @layout.size)
      @referents = @referents.dup
    end
  end

  class StructLayout::CharArray < Struct::InlineArray
    def to_s = to_ptr.get_string(0)
    alias to_str to_s
  end
end
