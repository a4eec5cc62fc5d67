# Conveniences for java.lang.Class and its members. Values are converted for the types that a member declares.

module Java
  MODIFIER_TESTS = proc do
    { public?: 1, private?: 2, protected?: 4, static?: 8, final?: 16, abstract?: 1024 }.each do |name, bit|
      define_method(name) { getModifiers.anybits?(bit) }
    end
  end
  private_constant :MODIFIER_TESTS

  # Arguments as the array that reflection takes.
  def self.__arguments(member, values)
    types = member.getParameterTypes
    is_packed = values.size == 1 && java.lang.Object[] === values[0] && !(types.size == 1 && types[0].isInstance(values[0]))
    return values[0] if is_packed

    values.each_with_index.map { |value, index| __for_reflection(value, types.at(index)) }.to_java
  end

  def self.__for_reflection(value, type)
    return value if type.nil? || value.nil? || (JavaProxy === value && !type.isPrimitive)

    value.is_a?(Array) ? (type.isArray ? value.to_java(type.getComponentType) : value) : value.to_java(type)
  end

  __add('java.lang.Class') do
    module_eval(&MODIFIER_TESTS)

    def ruby_class = Primitive.java_mirror(Java.__support.number(self))
    def inspect = "#<#{self.class}: #{getTypeName}>"
    def constructor(*types) = getConstructor(*__types(types))
    def declared_constructor(*types) = getDeclaredConstructor(*__types(types))
    def declared_method(name, *types) = getDeclaredMethod(name, *__types(types))
    def field(name) = getField(name)
    def declared_field(name) = getDeclaredField(name)
    def resource_as_stream(name) = getResourceAsStream(name)
    def resource_as_string(name) = getResourceAsStream(name)&.use { |stream| stream.to_io.read }
    def java_instance_methods = getMethods.reject(&:static?)
    def java_class_methods = getMethods.select(&:static?)
    def declared_instance_methods = getDeclaredMethods.reject(&:static?)
    def declared_class_methods = getDeclaredMethods.select(&:static?)
    def annotations? = !getAnnotations.empty?
    def declared_annotations? = !getDeclaredAnnotations.empty?
    def anonymous? = isAnonymousClass

    private def __types(types) = types.map { |type| Java.__type(type) }
  end

  __override('java.lang.Class') do
    def to_s = getTypeName
  end

  __add('java.lang.reflect.Field') do
    module_eval(&MODIFIER_TESTS)

    def value(object) = get(object)
    def set_value(object, value) = set(object, Java.__for_reflection(value, getType))
    def static_value = get(nil)
    def set_static_value(value) = set_value(nil, value)
    def value_type = getType.getName
  end

  __add('java.lang.reflect.Executable') do
    module_eval(&MODIFIER_TESTS)

    def arity = getParameterCount
    def argument_types = getParameterTypes
    def invoke_static(*values) = invoke(nil, *values)
  end

  __override('java.lang.reflect.Method') do
    def invoke(receiver, *values)
      java_send(:invoke, [java.lang.Object, java.lang.Object[]], receiver, Java.__arguments(self, values))
    end
  end

  __override('java.lang.reflect.Constructor') do
    def new_instance(*values) = java_send(:newInstance, [java.lang.Object[]], Java.__arguments(self, values))
    alias newInstance new_instance
  end
end
