# C's types. To the native half, a type is its `__shape`, and whether it `__converts?` values on their way.

module FFI
  TypeDefs = {}

  class Type
    def initialize(type)
      @size, @alignment, @shape = Type === type ? [type.size,
        type.alignment, type.__shape] : raise(ArgumentError, 'wrong type')
    end

    def size = @size
    def alignment = @alignment
    def inspect = "#<#{self.class} size=#{size} alignment=#{alignment}>"
    def __shape = @shape
    def __converts? = false
    def __to_c(value) = value
    def __from_c(value) = value

    class Builtin < Type
      def initialize(name, size, shape)
        @name = name
        @size = @alignment = size
        @shape = shape
      end

      def inspect = "#<#{self.class}::#{@name} size=#{size} alignment=#{alignment}>"
    end

    class Mapped < Type
      def initialize(converter)
        missing = %i[native_type to_native from_native].find { |name| !converter.respond_to?(name) }
        raise NoMethodError, "#{missing} method not implemented" if missing

        @converter = converter
        @type = converter.native_type
        raise TypeError, 'native_type did not return instance of FFI::Type' unless Type === @type

        super(@type)
      end

      def converter = @converter
      def native_type = @type
      alias type native_type
      def to_native(...) = @converter.to_native(...)
      def from_native(...) = @converter.from_native(...)
      def __converts? = true
      def __to_c(value) = @type.__to_c(to_native(value, nil))
      def __from_c(value) = from_native(@type.__from_c(value), nil)
    end
  end

  module NativeType; end

  # Each type's size, its place in the native half's list of scalars, and its other names.
  {
    INT8: [1, 0, :CHAR, :SCHAR], UINT8: [1, 1, :UCHAR], INT16: [2, 2, :SHORT, :SSHORT], UINT16: [2, 3, :USHORT],
    INT32: [4, 4, :INT, :SINT], UINT32: [4, 5, :UINT], INT64: [8, 6, :LONG_LONG, :SLONG_LONG],
    UINT64: [8, 7, :ULONG_LONG], LONG: [8, 6, :SLONG], ULONG: [8, 7], FLOAT32: [4, 8, :FLOAT], FLOAT64: [8, 9, :DOUBLE],
    BOOL: [1, 10], POINTER: [8, 11], BUFFER_IN: [8, 11], BUFFER_OUT: [8, 11], BUFFER_INOUT: [8, 11], STRING: [8, 12],
    VOID: [1, 13], LONGDOUBLE: [16, nil], VARARGS: [1, nil]
  }.each do |name, (size, shape, *aliases)|
    type = Type::Builtin.new(name, size, shape)
    [name, *aliases].each { |each_name| Type.const_set(each_name, type) }
    NativeType.const_set(name, type)
    const_set("TYPE_#{name}", type)
  end

  class ArrayType < Type
    def initialize(type, length)
      @type = type
      @length = Primitive.library_integer(length)
      @size = type.size * @length
      @alignment = type.alignment
    end

    def elem_type = @type
    def length = @length
    def __shape = [@type.__shape] * @length
  end

  class StructByValue < Type
    def initialize(struct_class)
      @struct_class = struct_class
      raise TypeError, 'wrong type in @layout ivar (expected FFI::StructLayout)' unless struct_class.layout

      @size = layout.size
      @alignment = layout.alignment
    end

    def struct_class = @struct_class
    def layout = @struct_class.layout
    def __shape = layout.__shape
    def __converts? = true

    def __to_c(value)
      if Struct === value
        value.pointer
      else
        raise(TypeError, "wrong argument type #{value.class} (expected #{@struct_class})")
      end
    end

    def __from_c(memory) = @struct_class.new(memory)
  end

  class FunctionType < Type
    def initialize(return_type, param_types, options = nil)
      super(POINTER)
      @return_type = FFI.find_type(return_type)
      @param_types = param_types.map { |type| FFI.find_type(type) }
      @signature = Primitive.ffi_signature(@return_type, @param_types, nil, options&.[](:enums), options&.[](:blocking))
    end

    def return_type = @return_type
    def param_types = @param_types.dup
    def __signature = @signature
    def __converts? = true
    def __from_c(pointer) = (FFI::Function.allocate.__bind(self, pointer) unless pointer.null?)

    def __to_c(callable)
      return callable if callable.nil? || Pointer === callable
      raise TypeError, "wrong argument type #{callable.class} (expected a callable)" unless callable.respond_to?(:call)

      Primitive.ffi_functions_of(callable)[self] ||= FFI::Function.allocate.__bind(self, callable)
    end
  end

  CallbackInfo = FunctionInfo = Type::Function = FunctionType
  Type::Array = ArrayType
  Type::Struct = StructByValue

  module Platform
    LITTLE_ENDIAN = BYTE_ORDER = 1234
    BIG_ENDIAN = 4321
    GNU_LIBC = 'libc.so.6'
    { INT8: 8, INT16: 16,
      INT32: 32, INT64: 64, LONG: 64, FLOAT: 32, DOUBLE: 64, LONG_DOUBLE: 128, ADDRESS: 64 }.each do |name, bits|
      const_set("#{name}_SIZE", bits)
      const_set("#{name}_ALIGN", bits)
    end
  end
end
