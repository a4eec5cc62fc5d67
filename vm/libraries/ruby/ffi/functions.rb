# Libraries, and the functions in them.

module FFI
  module LastError
    def self.error = Primitive.ffi_errno

    def self.error=(code)
      Primitive.ffi_errno(code)
    end
  end

  # The Ruby half calls this after a fork. Callbacks from other threads need no dispatcher here.
  def self._async_cb_dispatcher_atfork_child = nil

  class DynamicLibrary
    class Symbol < Pointer; end

    def self.open(name, flags) = new(name, flags)

    def initialize(name, flags)
      @library = Primitive.ffi_open(name, flags == 0 ? RTLD_LAZY : flags)
      @name = name || '[current process]'
    end

    def name = @name
    def find_symbol(name) = Primitive.ffi_symbol(@library, name)&.then { |address| Symbol.new(address) }
    alias find_function find_symbol
    alias find_variable find_symbol
  end

  class Function < Pointer
    def initialize(return_type, param_types, target = nil, options = nil, &block)
      target, options = block, target if block && (target.nil? || Hash === target)
      __bind(FunctionType.new(return_type, param_types, options), target)
    end

    def __bind(type, target)
      @type = type
      @signature = type.__signature
      @target = target
      if Pointer === target
        Primitive.ffi_point(self, target.address, 1)
      else
        raise TypeError, 'wrong argument type, expected pointer or proc' unless target.respond_to?(:call)

        address, @code = Primitive.ffi_callback(@signature, target)
        Primitive.ffi_point(self, address, 1)
      end
      self
    end

    def call(...) = Primitive.ffi_call(@signature, self, ...)

    def attach(holder, name)
      Primitive.ffi_attach(@signature, self, holder, name)
      self
    end

    def free
      raise 'cannot free function which was not allocated' unless @code

      Primitive.ffi_point(self, 0, 1)
      @code = nil
      self
    end

    private

    def type = @type
    def initialize_copy(_original) = raise('cannot duplicate function instances')
  end

  class VariadicInvoker
    # C widens what it passes to `...`.
    PROMOTIONS = [Type::INT8, Type::UINT8, Type::INT16, Type::UINT16].to_h { |type| [type, Type::INT] }.merge(
      Type::FLOAT => Type::DOUBLE).freeze
    private_constant :PROMOTIONS

    def initialize(function, param_types, return_type, options)
      fixed = param_types.map { |type| FFI.find_type(type) } - [Type::VARARGS]
      # The Ruby half reads these two.
      instance_variable_set(:@fixed, fixed)
      instance_variable_set(:@type_map, options[:type_map])
      @count = fixed.size
      @function = function
      @return_type = FFI.find_type(return_type)
      @options = options
      @signatures = {}
    end

    def return_type = @return_type

    def invoke(types, values, &)
      signature = @signatures[types] ||= begin
        passed = types.first(@count) + types.drop(@count).map { |type| PROMOTIONS.fetch(type, type) }
        Primitive.ffi_signature(@return_type, passed, @count, @options[:enums], @options[:blocking])
      end
      Primitive.ffi_call(signature, @function, *values, &)
    end
  end
end
