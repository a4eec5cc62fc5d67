# JSON's interface. The parser and the generator are native.

module JSON
  class JSONError < StandardError; end
  class ParserError < JSONError; end
  class NestingError < ParserError; end
  class GeneratorError < JSONError; end
  NaN = Float::NAN
  Infinity = Float::INFINITY
  MinusInfinity = -Infinity

  # The generator's options, and how deep it is.
  class State
    DEFAULTS = { indent: '', space: '', space_before: '', object_nl: '', array_nl: '', max_nesting: 100, depth: 0,
                 allow_nan: false, ascii_only: false, script_safe: false, strict: false }.freeze
    PRETTY = { indent: '  ', space: ' ', object_nl: "\n", array_nl: "\n" }.freeze
    private_constant :DEFAULTS

    def self.from_state(options) = State === options ? options : new(Hash === options ? options : nil)
    def initialize(options = nil) = @options = options ? DEFAULTS.merge(options) : DEFAULTS
    def to_h = @options.dup
    alias to_hash to_h
    def [](name) = @options[name.to_sym]

    def []=(name, value)
      @options = @options.merge(name.to_sym => value)
    end

    DEFAULTS.each_key do |name|
      define_method(name) { self[name] }
      define_method(:"#{name}=") { |value| self[name] = value }
    end

    def generate(object) = Primitive.json_generate(object, self, @options, false)
    def __generate_own(object) = Primitive.json_generate(object, self, @options, true)

    def __delegate(object, depth)
      if strict && !(Hash === object || Array === object || String === object)
        raise GeneratorError, "#{object.inspect} not allowed in JSON"
      end

      object.respond_to?(:to_json) ? object.to_json(State.new(@options.merge(depth:))) : generate(object.to_s)
    end
  end

  # `to_json` for every object. One that JSON has no form for is written as its `to_s`.
  module GeneratorMethods
    def to_json(state = nil, *) = State.from_state(state).__generate_own(self)
  end

  module_function

  def parse(source, options = nil)
    decimal = options&.[](:decimal_class)
    if decimal
      convert = decimal.respond_to?(:new) ? decimal.method(:new) : Kernel.method(decimal.name)
      options = options.merge(decimal_class: convert)
    end
    Primitive.json_parse(source, options || {})
  end

  def parse!(source, options = nil) = parse(source, { max_nesting: false, allow_nan: true, **options })
  def load_file(path, options = nil) = parse(File.read(path, encoding: Encoding::UTF_8), options)
  def load_file!(path, options = nil) = parse!(File.read(path, encoding: Encoding::UTF_8), options)
  def generate(object, options = nil) = State.from_state(options).generate(object)

  def pretty_generate(object, options = nil)
    generate(object, State === options ? options : { **State::PRETTY, **options })
  end

  def load(source, visitor = nil, options = nil)
    visitor, options = nil, visitor if Hash === visitor
    source = source.read if !source.respond_to?(:to_str) && source.respond_to?(:read)
    visit = lambda do |value|
      value.to_a.flatten(Hash === value ? 1 : 0).each(&visit) if Hash === value || Array === value
      visitor.call(value)
    end
    parse!(source, options).tap { |value| visit.call(value) if visitor } unless source.nil? || source.empty?
  end

  def dump(object, *rest)
    io = rest.find { |given| given.respond_to?(:write) }
    text = generate(object, { allow_nan: true, max_nesting: rest.grep(Integer).first, **rest.grep(Hash).first })
    io ? io.write(text) && io : text
  end

  def self.[](object, options = nil) = object.respond_to?(:to_str) ? parse(object, options) : generate(object, options)
end

Object.include JSON::GeneratorMethods

module Kernel
  private def JSON(object, options = nil) = JSON[object, options]
end
