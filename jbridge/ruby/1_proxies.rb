# What every Java class, interface and object can do beyond its own members.

module Java
  # Of both classes and interfaces.
  module TypeMethods
    def java_class = Primitive.java_class(self)

    # `T[]` is the array class, and `T[2, 3].new` makes an array.
    def [](*lengths)
      lengths.empty? ? (@array_class ||= java_class.arrayType.ruby_class) : ArrayShape.new(self, lengths)
    end

    def new_array(length) = self[length].new
    def __new_array(length) = Primitive.java_component(self).new_array(length)

    def java_send(name, types = [], *arguments, &block)
      member = __member(name, types)
      unless singleton_class.private_method_defined?(member)
        raise NameError.new("#{member} of #{self} is an instance method", name.to_sym)
      end

      __send__(member, *arguments, &block)
    end

    def java_method(name, types = [])
      member = __member(name, types)
      singleton_class.private_method_defined?(member) ? method(member) : instance_method(member)
    end

    def java_alias(new_name, name, types = [])
      __define_member(new_name.to_sym, name, types.map { |type| Java.__type(type) })
      new_name.to_sym
    end

    def java_explain(name, *arguments, &block)
      Primitive.java_explain(self, name.to_sym, *arguments, &block) or
        raise NameError.new("#{self} has no Java method '#{name}'", name.to_sym)
    end

    def field_reader(*fields) = __expose(fields, :reader, '')
    def field_writer(*fields) = __expose(fields, :writer, '=')
    def field_accessor(*fields) = field_reader(*fields) + field_writer(*fields)

    # A proxy's Ruby state lasts as long as its Java object, whatever this is set to.
    attr_writer :__persistent__

    def const_missing(name) = __provide_constant(name) || super

    # Nested classes that are not public are found only by name.
    def __provide_constant(name)
      outer = Primitive.java_name(self) or return
      Java.__find("#{outer}$#{name}")
    end

    # The private method for exactly one Java method.
    def __member(name, types)
      types = types.map { |type| Java.__type(type) }
      member = :"#{name}(#{types.map { |type| Primitive.java_name(type) }.join(', ')})"
      (@members ||= {})[member] ||= __define_member(member, name, types)
      member
    end

    private

    def __define_member(ruby_name, name, types)
      Primitive.java_define_member(self, ruby_name, name.to_s == 'new' ? :new : :method, name.to_s, types) or
        raise NameError.new("#{self} has no Java method #{name}(#{types.map(&:java_class).join(', ')})", name.to_sym)
    end

    def __expose(fields, kind, suffix)
      fields.flat_map { |field| field.is_a?(Hash) ? field.to_a : [[field, field]] }.map do |field, name|
        case Primitive.java_define_member(self, :"#{name}#{suffix}", kind, field.to_s, nil)
        when nil then raise NameError.new("#{self} has no Java field '#{field}'", field.to_sym)
        when :final then raise SecurityError, "the field '#{field}' of #{self} is final"
        else :"#{name}#{suffix}"
        end
      end
    end
  end

  module InterfaceMethods
    include TypeMethods

    # An object whose block gets the name and arguments of each call: of all methods, of the abstract ones for `false`,
    # or of those named.
    def impl(*names, &block)
      raise ArgumentError, 'impl needs a block' unless block

      interface = self
      served = Primitive.java_method_names(self) - %i[equals hashCode toString]
      served = names.map(&:to_sym) unless names.empty? || names == [true] || names == [false]
      served &= java_class.getMethods.reject(&:isDefault).map { |method| method.getName.to_sym } if names == [false]
      Class.new do
        include interface
        served.uniq.each { |name| define_method(name) { |*arguments| block.call(name, *arguments) } }
      end.new
    end
  end

  class ArrayShape
    def initialize(component, lengths)
      @component = component
      @lengths = lengths
    end

    def [](*lengths) = ArrayShape.new(@component, @lengths + lengths)

    def new
      raise ArgumentError, 'negative array size' if @lengths.any? { |length| length.is_a?(Integer) && length.negative? }

      Java.__support.newArray(@component, @lengths)
    end
  end
end

class JavaProxy
  extend Java::TypeMethods

  def java_class = getClass
  def java_object = self
  def equal?(other) = super || (JavaProxy === other && Java.__support.same(self, other))
  def object_id = Primitive.java_canonical(self).__id__
  def inspect = "#<#{self.class}: #{self}>"
  def to_java(type = nil) = type.nil? || is_a?(Java.__type(type)) ? self : super

  def java_send(name, types = [], *arguments, &block) = __send__(self.class.__member(name, types), *arguments, &block)
  def java_method(name, types = []) = method(self.class.__member(name, types))

  def java_explain(name, *arguments, &block)
    Primitive.java_explain(self, name.to_sym, *arguments, &block) or
      raise NameError.new("#{self.class} has no Java method '#{name}'", name.to_sym)
  end

  def synchronized
    result = nil
    Java.__support.synchronize(self) { result = yield }
    result
  end

  def dup
    copy = self.class.instance_method(:clone)
    return copy.bind_call(self) if copy.owner != JavaProxy && self.class.public_method_defined?(:clone)

    warn "warning: #{self.class} cannot be copied, so dup gives the object itself" if $VERBOSE
    self
  end

  def clone(freeze: nil) = dup

  def _dump(_depth)
    raise TypeError, "cannot dump #{self.class}, which is not Serializable" unless is_a?(java.io.Serializable)

    Java.__helper(:Streams).serialize(self)
  end

  def self._load(data) = Java.__helper(:Streams).deserialize(data.to_java_bytes).to_java(self)
end

module Kernel
  def to_java(type = nil) = Primitive.java_wrap(self, type.nil? ? java.lang.Object : Java.__boxed(Java.__type(type)))
end

class String
  def to_java_bytes = Primitive.java_bytes(self)
  def to_java_string = to_java(:string)

  def self.from_java_bytes(bytes, encoding = nil)
    text = Java.__support.binary(bytes)
    encoding ? text.force_encoding(encoding) : text
  end
end

module JRuby
  # Locks every call on the instances of a class that includes it.
  module Synchronized
    def self.included(base)
      wrappers = Module.new
      guard = lambda do |name|
        wrappers.define_method(name) do |*arguments, **keywords, &block|
          JRuby::Synchronized.__monitor(self).synchronized { super(*arguments, **keywords, &block) }
        end
      end
      (base.instance_methods - Object.instance_methods).each(&guard)
      base.prepend(wrappers)
      base.singleton_class.prepend(Module.new do
        private define_method(:method_added) { |name|
          guard.call(name) if equal?(base) && public_method_defined?(name)
          super(name)
        }
      end)
    end

    def self.__monitor(object)
      fresh = java.lang.Object.new
      object.instance_eval { @monitor ||= fresh }
    end
  end
end
