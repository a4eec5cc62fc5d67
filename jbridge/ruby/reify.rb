# become_java!, and the declarations that shape the class that it generates.

module Java
  # What one Ruby class has declared.
  class Declarations
    Member = Struct.new(:name, :type, :parameters, :annotations, :parameter_annotations, :is_static, :ruby_name)
    MODIFIERS = %w[public protected private static final synchronized abstract transient volatile].freeze

    def self.token
      word = '[[:alpha:]_$][[:alnum:]_$]*'
      /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\.\.\.|-?\d[\w.]*|#{word}(?:\.#{word})*|\S/o
    end

    def signatures = @signatures
    def fields = @fields
    def annotations = @annotations
    def notes = @notes
    def options = @options

    def initialize(owner)
      @owner = owner
      @options = {}
      @signatures = []
      @fields = []
      @annotations = []
      @notes = Hash.new { |notes, key| notes[key] = [] }
    end

    # The annotations in a piece of Java source.
    def parse_annotations(text)
      @text = text
      @tokens = "@#{text.delete_prefix('@')}".scan(Declarations.token)
      __annotations
    end

    # A method's or a field's declaration, as Java source spells it.
    def parse(text)
      @text = text
      @tokens = text.scan(Declarations.token)
      annotations = __annotations
      member = Member.new(nil, __type, nil, annotations, [])
      member.name = @tokens.shift or __refuse('a name')
      return member unless __take('(')

      member.parameters = __list(')') do
        member.parameter_annotations << __annotations
        __type.tap { @tokens.shift unless %w[, )].include?(@tokens.first) }
      end
      member
    end

    def note_method(name)
      latest = @signatures.last
      latest.ruby_name ||= name.to_s if latest
      key = latest&.ruby_name == name.to_s ? latest.name.to_sym : name
      @notes[[:method, key]].concat(@options.delete(:pending) || [])
    end

    def reify(dump_directory)
      base = Primitive.java_base_class(@owner)
      name = @owner.name&.gsub('::', '.') || "Class$#{@owner.inspect[/0x\h+/]}"
      reifier = Java.__helper(:Reifier).new("#{@options.fetch(:package, 'rubyobj')}.#{name}", base, @owner)
      constructors, methods = @signatures.partition { |member| member.name == __constructor_name }
      __add_constructors(reifier, constructors) if @options.fetch(:java_constructable, true)
      methods += __undeclared(base) unless @options[:methods] == :explicit
      methods.each { |method| __add_method(reifier, method) }
      @fields.each { |field| reifier.addField(field.name, field.type, __annotations_of(field, :field)) }
      reified = reifier.define(__for_java(@annotations), dump_directory && java.nio.file.Path.of(File.expand_path(dump_directory)))
      Primitive.java_use_class(@owner, Java.__support.number(reified))
      @fields.each { |field| __define_accessors(reified.getField(field.name)) }
      reified
    end

    private

    def __constructor_name = @options.fetch(:ctor_name, :initialize).to_s

    def __add_constructors(reifier, declared)
      target = ('initialize' if @options.fetch(:call_init, true))
      declared.each do |member|
        next if reifier.addConstructor(target, member.parameters, __annotations_of(member, :method), __of_parameters(member))

        raise TypeError, "#{@owner.superclass} has no constructor without parameters, nor one like that declared for #{@owner}"
      end
      reifier.inheritedConstructors.each { |types| reifier.addConstructor(target, types, [], []) } if declared.empty?
    end

    def __add_method(reifier, method)
      name = [method.name, Primitive.java_snake_case(method.name), method.ruby_name].compact.find { |each| __defines?(each) } || method.name
      is_static = method.is_static || (!__defines_for_instances?(name) && @owner.respond_to?(name))
      reifier.addMethod(method.name, name, is_static, method.type, method.parameters, __annotations_of(method, :method),
                        __of_parameters(method))
    end

    def __defines_for_instances?(name) = @owner.method_defined?(name) || @owner.private_method_defined?(name, false)
    def __defines?(name) = __defines_for_instances?(name) || @owner.respond_to?(name)

    def __of_parameters(method)
      declared = method.parameter_annotations
      (declared.all?(&:empty?) ? @notes[[:parameters, method.name.to_sym]] : declared).map { |own| __for_java(own) }
    end

    def __annotations_of(member, kind) = __for_java(member.annotations + @notes[[kind, member.name.to_sym]])

    def __define_accessors(field)
      @owner.define_method(field.getName) { field.get(self) }
      @owner.define_method("#{field.getName}=") do |value|
        @java_half ||= Java.__helper(:Reifier).hold(self)
        field.set(self, value.to_java(field.getType))
      end
    end

    def __undeclared(base)
      taken = [*@signatures.map(&:name), __constructor_name] + base.getMethods.map(&:getName)
      methods = @owner.instance_methods(false).map { |name| @owner.instance_method(name) }
      methods += @owner.singleton_methods(false).map { |name| @owner.method(name) }
      methods.filter_map do |method|
        next if taken.include?(method.name.to_s) || !method.name.match?(/\A[[:alpha:]_][[:alnum:]_]*\z/)

        required = method.arity.negative? ? ~method.arity : method.arity
        Member.new(method.name.to_s, java.lang.Object, [java.lang.Object] * required, [], [])
      end
    end

    def __for_java(annotations) = annotations.map { |type, values| [Java.__type(type).java_class, __plain(values || {})] }

    def __plain(value)
      case value
      when Array then value.map { |element| __plain(element) }
      when Hash then value.transform_values { |element| __plain(element) }
      when Module then value.java_class
      else value
      end
    end

    def __refuse(expected) = raise(ArgumentError, "expected #{expected} in the Java declaration #{@text.inspect}")
    def __take(token) = @tokens.first == token && @tokens.shift

    def __list(closer)
      items = []
      until __take(closer)
        items.empty? || __take(',') or __refuse("',' or '#{closer}'")
        items << yield
      end
      items
    end

    def __annotations
      found = []
      loop do
        @tokens.shift while MODIFIERS.include?(@tokens.first)
        return found unless __take('@')

        found << [__class(@tokens.shift), __values]
      end
    end

    def __values
      __take('(') ? __list(')') { [@tokens[1] == '=' ? @tokens.shift(2).first : 'value', __value] }.to_h : {}
    end

    def __value
      case (token = @tokens.shift or __refuse('a value'))
      when '{' then __list('}') { __value }
      when '@' then @tokens.shift && __values
      when 'true', 'false' then token == 'true'
      when /\A["']/ then token[1..-2].gsub(/\\(.)/) { { 'n' => "\n", 't' => "\t", 'r' => "\r" }.fetch($1, $1) }
      when /\A-?\d/ then Integer(token.sub(/l\z/i, ''), exception: false) || Float(token.sub(/[fd]\z/i, ''))
      when /\.(java_)?class\z/ then __class(token.rpartition('.').first)
      else token
      end
    end

    def __type
      type = __class(@tokens.shift)
      __list('>') { __take('?') ? (__type if __take('extends') || __take('super')) : __type } if __take('<')
      type = type[] while __take('...') || (__take('[') && (__take(']') or __refuse("']'")))
      type
    end

    def __class(name)
      __refuse('a type') unless name&.match?(/\A[[:alpha:]_$]/)
      return Java.__class_named(name) unless name.match?(/\A[[:upper:]]/)

      outer, *inner = name.split('.')
      imported = @owner.const_get(outer) if @owner.const_defined?(outer)
      imported = Java.__class_named("java.lang.#{outer}") unless imported.respond_to?(:java_class)
      Java.__type(inner.inject(imported) { |type, part| type.const_get(part) })
    end
  end
end

class Class
  # A String among the options names a directory that gets the class file.
  def become_java!(*options)
    raise TypeError, "#{self} is a Java class already" if Primitive.java_name(self)

    @reified ||= __declarations.reify(options.grep(String).first).tap { |reified| define_singleton_method(:java_class) { reified } }
  end

  def configure_java_class(**options)
    unknown = options.keys - %i[ctor_name call_init java_constructable methods ctors proxy_ctor]
    raise ArgumentError, "unknown keyword: #{unknown.first.inspect}" unless unknown.empty?

    __declarations.options.merge!(options)
    __rename_constructor(options[:ctor_name].to_sym) if options[:ctor_name] && options[:ctor_name].to_sym != :initialize
    nil
  end

  def java_signature(text) = __declare(__declarations.parse(text))
  def java_annotation(text) = (__declarations.options[:pending] ||= []).concat(__declarations.parse_annotations(text)) && __watch_methods
  def java_implements(*interfaces) = interfaces.each { |interface| include Java.__type(interface) }
  def java_package(name) = __declarations.options[:package] = name.to_s

  def java_field(text, instance_variable: false)
    raise NotImplementedError, 'a Java field cannot back an instance variable; use its accessors' if instance_variable

    __declarations.fields << __declarations.parse(text)
  end

  def add_method_signature(name, types)
    result, *parameters = types.map { |type| Java.__type(type) }
    __declarations.signatures << Java::Declarations::Member.new(name.to_s, result, parameters, [], [], singleton_class?)
  end

  def add_class_annotations(annotations) = __declarations.annotations.concat(annotations.to_a)
  def add_class_annotation(annotations) = add_class_annotations(annotations)
  def add_method_annotation(name, annotations) = __declarations.notes[[:method, name.to_sym]].concat(annotations.to_a)
  def add_field_annotation(name, annotations) = __declarations.notes[[:field, name.to_sym]].concat(annotations.to_a)

  def add_parameter_annotation(name, annotations)
    __declarations.notes[[:parameters, name.to_sym]].replace(annotations.map(&:to_a))
  end

  private

  def __declarations = singleton_class? ? attached_object.__send__(:__declarations) : @declarations ||= Java::Declarations.new(self)
  def __allocate_for_java = Primitive.java_enclose(Primitive.java_allocate(self))

  def __declare(member)
    member.is_static = singleton_class?
    __declarations.signatures << member
    __watch_methods
  end

  # Ties the latest declarations to the next method that is defined.
  def __watch_methods
    return if singleton_class? || __declarations.options[:is_watching]

    owner = self
    __declarations.options[:is_watching] = true
    singleton_class.prepend(Module.new do
      private define_method(:method_added) { |name|
        owner.__send__(:__declarations).note_method(name) if equal?(owner)
        super(name)
      }
    end)
    nil
  end

  # Has `name` take the place of `initialize` until the Java constructor has run.
  def __rename_constructor(name)
    @constructor_name = name
    parent = superclass
    include(Module.new { define_method(name) { |*arguments| parent.instance_method(:initialize).bind_call(self, *arguments) } })
    prepend(Module.new do
      define_method(:initialize) do |*arguments, &block|
        Primitive.java_is_unborn(self) || !is_a?(JavaProxy) ? __send__(name, *arguments, &block) : super(*arguments, &block)
      end
      ruby2_keywords :initialize
      define_method(:__jallocate!) { |*arguments| __send__(name, *arguments) }
    end)
  end
end
