# Packages, and the ways to name a Java class.

module Java
  # A module with next to no methods, so that any name can be a package or a class.
  class JavaPackage < Module
    (instance_methods - %i[name class inspect]).each do |name|
      undef_method(name) if name.to_s.count('^a-z').zero?
    end

    def initialize(name)
      @package = name
      Primitive.java_set_name(self, Primitive.java_class_name(__qualify('X')).delete_suffix('::X'))
    end

    def package_name = @package.dup
    alias to_s package_name

    def ===(other) = equal?(other)
    def const_get(name, _inherit = true) = name.match?(/\A[[:lower:]]/) ? method_missing(name.to_sym) : super(name, false)

    def const_missing(name)
      __provide_constant(name) or raise Java.__unknown_class(__qualify(name), name)
    end

    def __provide_constant(name)
      found = Java.__find(__qualify(name))
      found && (const_defined?(name, false) ? found : const_set(name, found))
    end

    def __qualify(name) = @package.empty? ? name.to_s : "#{@package}.#{name}"

    def method_missing(name, *arguments)
      text = name.to_s
      return super if text.end_with?('?', '=', '!') || text.start_with?('to_')

      full = __qualify(name)
      unless arguments.empty?
        count = "#{arguments.size} argument#{'s' if arguments.size > 1}"
        raise ArgumentError, "Java package '#{@package}' does not have a method '#{name}' with #{count}"
      end

      if text[0] != text[0].downcase
        found = Java.__find(full) or raise Java.__unknown_class(full, name)
      end
      found ||= Java.__find(full) unless full.start_with?('java.', 'javax.')
      Primitive.java_define_constant(singleton_class, name, found || Java.__package(full))
    end
  end

  # Those that no class in the unnamed package is likely to be named after, so that naming them starts no JVM.
  JDK_PACKAGES = %w[awt crypto io lang math net nio security sql swing text time util xml].freeze
  private_constant :JDK_PACKAGES

  @packages = {}
  @additions = {}
  @overrides = {}

  class << self
    def const_missing(name)
      return java.lang.Object[].superclass if name == :JavaArray

      package = name == :Default ? '' : Primitive.java_package_name(name)
      root, child = package.split('.')
      is_known = root.nil? || (%w[java javax].include?(root) && (child.nil? || JDK_PACKAGES.include?(child)))
      found = (__find(name.to_s) unless is_known) || __package(package)
      # A constant here would hide Ruby's own from the code in this module.
      const_set(name, found) unless const_defined?(name, false) || Object.const_defined?(name)
      found
    end

    # How many of Java's objects Ruby holds, and how many of Ruby's Java may hold.
    def handle_counts = %i[proxies peers].zip(Primitive.java_handle_counts).to_h

    def __package(name)
      @packages[name] ||= JavaPackage.new(name)
    end

    def __find(name)
      Primitive.java_find(name)
    rescue JavaProxy => e
      step = e.is_a?(java.lang.ExceptionInInitializerError) ? 'initialize' : 'link'
      reason = step == 'link' ? e : e.cause || e
      reason = reason.toString if reason.is_a?(JavaProxy)
      raise NameError.new("cannot #{step} Java class #{name} (#{reason})", name.to_sym), cause: e
    end

    # Also takes a nested class as Java source spells it.
    def __class_named(name)
      binary = name
      until (found = __find(binary))
        outer, dot, inner = binary.rpartition('.')
        raise __unknown_class(name, name.to_sym) if dot.empty?

        binary = "#{outer}$#{inner}"
      end
      found
    end

    def __unknown_class(full, name)
      package, _, simple = full.rpartition('.')
      near = Primitive.java_near_names(simple, __helper(:Catalog).candidates(package, simple))
      advice = near.empty? ? 'is its jar on the class path?' : "did you mean #{near.join(' or ')}?"
      NameError.new("Java class #{full} not found; #{advice}", name)
    end

    # A class of the bridge's Java half.
    def __helper(name) = Primitive.java_find("dev.jacinth.bridge.#{name}")
    def __support = Primitive.java_define_constant(singleton_class, :__support, __helper(:Support))

    # The mirror that a class, a Class object, a name or a Symbol such as :int stands for.
    def __type(type)
      case type
      when Module then Primitive.java_name(type) ? type : (type.java_class.ruby_class if type.respond_to?(:java_class))
      when JavaProxy then type.ruby_class if type.respond_to?(:ruby_class)
      when :string then java.lang.String
      when :object then java.lang.Object
      when :big_integer, :big_int then java.math.BigInteger
      when :big_decimal, :decimal then java.math.BigDecimal
      when Symbol, String then __find("java.lang.#{type}") || __class_named(type.to_s)
      end or raise TypeError, "#{type.inspect} does not name a Java type"
    end

    def __import(into, types)
      types.flatten.map do |type|
        if type.is_a?(String)
          raise ArgumentError, "name a Java class with dots, not as #{type}" if type.include?('::')

          type = __class_named(type)
        end
        full = Primitive.java_name(type) or raise ArgumentError, "#{type.inspect} is not a Java class or interface"
        package, _, name = full.rpartition('.')
        name = block_given? ? yield(package, name) : name.rpartition('$').last
        raise NameError, "cannot import Java class #{full}: bad constant name #{name}" if name[0] == name[0].downcase

        into.const_set(name, type) unless into.const_defined?(name, false) && into.const_get(name, false).equal?(type)
        type
      end
    end

    # Has the mirror of this type include a module. Java's own methods win over it.
    def __add(type, &body) = @additions[type.to_sym] = body

    # Gives this type and its heirs methods that win over Java's own.
    def __override(type, &body) = @overrides[type.to_sym] = body

    # Makes the module for either, once its type is in use.
    def __realise(type, body)
      Module.new(&body).tap { |methods| Primitive.java_set_name(methods, "Java::#{type.name.rpartition('.').last}Methods") }
    end

    private

    def method_missing(name, *arguments)
      return super unless arguments.empty? && !name.to_s.start_with?('to_') && !name.to_s.end_with?('?', '=', '!')

      Primitive.java_define_constant(singleton_class, name, __find(name.to_s) || __package(name.to_s))
    end
  end

  %i[java javax javafx com org].each do |root|
    [Kernel, singleton_class].each { |owner| Primitive.java_define_constant(owner, root, __package(root.to_s)) }
  end
end

module JavaUtilities
  def self.get_proxy_class(type) = Java.__type(type)
  def self.get_interface_module(type) = Java.__type(type)
  def self.get_package_module_dot_format(name) = Java.__package(name.to_s)
end

ConcreteJavaProxy = JavaProxy

module Kernel
  private def java_import(*types, &rename) = Java.__import(is_a?(Module) ? self : Object, types, &rename)
end

class Module
  private

  def include_package(package)
    first_time = @java_packages.nil?
    packages = (@java_packages ||= []) << package.to_s
    return unless first_time

    owner = self
    define_singleton_method(:const_missing) do |name|
      holder = packages.find { |each| Java.__find("#{each}.#{name}")&.then { |type| Primitive.java_is_public(type) } }
      found = (holder ? [holder] : packages).filter_map { |each| Java.__find("#{each}.#{name}") }.first
      next super(name) unless found

      owner.const_defined?(name, false) ? found : owner.const_set(name, found)
    end
    nil
  end

  def import(*types, &rename)
    package = types.first
    is_package = Java::JavaPackage === package || (package.is_a?(String) && package == package.downcase)
    is_package ? include_package(package) : Java.__import(self, types, &rename)
  end
end

class << self
  private def import(*types, &rename) = Object.__send__(:import, *types, &rename)
  private def include_package(package) = Object.__send__(:include_package, package)
end
