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

    def java_signatures(name) = Primitive.java_declarations(self, name.to_sym)

    def field_reader(*fields) = __expose(fields, :reader, '')
    def field_writer(*fields) = __expose(fields, :writer, '=')
    def field_accessor(*fields) = field_reader(*fields) + field_writer(*fields)

    # A copy of a mirror would stand for nothing, so the nearest thing is a subclass.
    def clone(freeze: nil) = is_a?(Class) && Primitive.java_name(self) ? Class.new(self) : super

    # A proxy's Ruby state lasts as long as its Java object, whatever this is set to.
    attr_writer :__persistent__

    def const_missing(name) = __provide_constant(name) || super

    # Nested classes that are not public are found only by name.
    def __provide_constant(name)
      outers = ancestors.filter_map { |ancestor| Primitive.java_name(ancestor) if ancestor.is_a?(Class) || equal?(ancestor) }
      outers.each { |outer| Java.__find("#{outer}$#{name}")&.then { |nested| return nested } }
      nil
    end

    def include(*) = super.tap { Primitive.java_review(self) }
    def prepend(*) = super.tap { Primitive.java_review(self) }

    # The private method for exactly one Java method.
    def __member(name, types)
      types = types.map { |type| Java.__type(type) }
      member = :"#{name}(#{types.map { |type| Primitive.java_name(type) }.join(', ')})"
      (@members ||= {})[member] ||= __define_member(member, name, types)
      member
    end

    private

    def method_added(name)
      Primitive.java_review(self, name)
      super
    end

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

  # Of the Ruby objects that include an interface.
  module Implementer
    def java_class = Primitive.java_class(self.class)
  end

  # Of those that have been passed as an interface without including it.
  module Poser
    def is_a?(type) = super || Java.__poses_as?(self, type)
    def kind_of?(type) = is_a?(type)
    def java_class = to_java(Primitive.java_poses(self)&.last || java.lang.Object).then { |view| view.getClass if JavaProxy === view }
  end

  def self.__poses_as?(object, type) = Primitive.java_poses(object)&.any? { |interface| interface <= type } || false

  module InterfaceMethods
    include TypeMethods

    def ===(object) = super || Java.__poses_as?(object, self)

    private def included(base)
      base.include(Implementer) unless base <= JavaProxy || Primitive.java_name(base)
      super
    end

    # For a Proc that serves this interface.
    def __proc_methods
      @proc_methods ||= Module.new.include(self).tap do |methods|
        (java_class.getMethods.select(&:abstract?).map(&:getName) - %w[call equals hashCode toString]).each do |name|
          [name, Primitive.java_snake_case(name)].uniq.each { |each| methods.define_method(each) { |*values| call(*values) } }
        end
      end
    end

    # An object whose block gets the name and arguments of each call: of all methods, of the abstract ones for `false`,
    # or of those named.
    def impl(*names, &block)
      raise ArgumentError, 'impl needs a block' unless block

      interface = self
      served = Primitive.java_method_names(self) - %i[equals hashCode toString]
      if names == [false]
        served &= java_class.getMethods.select(&:abstract?).map { |method| method.getName.to_sym }
      elsif !names.empty? && names != [true]
        (names.map(&:to_sym) - served).each { |name| warn "warning: '#{name}' is not a declared method in interface #{self}" }
        served = names.map(&:to_sym)
      end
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

  class << self
    def allocate = Primitive.java_allocate(self)

    private

    def inherited(subclass)
      if Primitive.java_name(self) && Primitive.java_is_final(self)
        raise TypeError, "cannot extend #{java_class}, which is final"
      end

      super
    end
  end

  def java_class = getClass
  def java_object = self
  def equal?(other) = super || (JavaProxy === other && Java.__support.same(self, other))
  def object_id = __identity.__id__
  def __hash = hash
  def __identity = Primitive.java_canonical(self, true)

  def inspect
    text = to_s
    address = text.delete_prefix("#{getClass.getName}@")
    address == text ? "#<#{self.class}: #{text}>" : "#<#{self.class}:0x#{address}>"
  end

  # Ruby state belongs to the Java object, whichever of its proxies is asked.
  %i[instance_variable_get instance_variable_defined? instance_variables instance_variable_set remove_instance_variable].each do |name|
    plain = Kernel.instance_method(name)
    define_method(name) { |*arguments| plain.bind_call(Primitive.java_canonical(self, arguments.size == 2), *arguments) }
  end

  def extend(*) = super.tap { Primitive.java_review(singleton_class) }
  private def singleton_method_added(_name) = Primitive.java_review(singleton_class)

  def to_java(type = nil) = type.nil? || is_a?(Java.__type(type)) ? self : super

  def java_send(name, types = [], *arguments, &block)
    member = self.class.__member(name, types)
    (respond_to?(member, true) ? self : self.class).__send__(member, *arguments, &block)
  end

  def java_method(name, types = [])
    found = self.class.java_method(name, types)
    found.is_a?(UnboundMethod) ? found.bind(self) : found
  end

  def java_explain(name, *arguments, &block)
    Primitive.java_explain(self, name.to_sym, *arguments, &block) or
      raise NameError.new("#{self.class} has no Java method '#{name}'", name.to_sym)
  end

  def java_signatures(name) = Primitive.java_declarations(self, name.to_sym)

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
  def __copy_for_java = Primitive.java_enclose(self.class.allocate, self)

  def _dump(_depth)
    raise TypeError, "cannot dump #{self.class}, which is not Serializable" unless is_a?(java.io.Serializable)

    Java.__helper(:Streams).serialize(self)
  end

  def self._load(data) = Java.__helper(:Streams).deserialize(data.to_java_bytes).to_java(self)
end

module Kernel
  def to_java(type = nil)
    type = type.nil? ? java.lang.Object : Java.__type(type)
    Primitive.java_wrap(self, Java.__boxed(type)) unless Primitive.java_name(type) == 'void'
  end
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
  def self.load_java_class(name) = Java.__class_named(name).java_class

  # Locks every call on the instances of a class that includes it.
  module Synchronized
    def self.included(base)
      raise TypeError, "#{self} can be included only in a class" unless base.is_a?(Class)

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
