# The Ruby half of an embedded runtime. `dev.jacinth.Session` says what passes between the two.
require 'java'

module Jacinth
  # Ends a script whose time is up, or whose Java thread was interrupted. A bare `rescue` lets it pass.
  class Cancelled < Exception; end

  # The variables that are no locals, by the names that spell them.
  module Variables
    KEYWORDS = %w[alias and begin break case class def do else elsif end ensure false for if in module next nil not or redo
                  rescue retry return self super then true undef unless until when while yield __FILE__ __LINE__ __ENCODING__].freeze

    class << self
      def local?(name) = /\A(?!_\d\z)[[:lower:]_][[:word:]]*\z/.match?(name) && !KEYWORDS.include?(name)
      def scope = @scope ||= Primitive.top_binding('')

      # Gives nil for a name that is not that of a global, an instance variable or a constant.
      def put(name, value)
        case name
        when /\A\$[[:word:]]+\z/ then ((@setters ||= {})[name] ||= scope.eval("->(value) { #{name} = value }")).call(value)
        when /\A@[[:alpha:]_][[:word:]]*\z/ then scope.receiver.instance_variable_set(name, value)
        when /\A[[:upper:]][[:word:]]*\z/
          Object.__send__(:remove_const, name) if Object.const_defined?(name, false)
          Object.const_set(name, value)
        when 'javax.script.argv' then ARGV.replace(value.to_a)
        else return
        end
        true
      end

      def get(name, local)
        case name
        when /\A(\$|@(?!\d))[[:word:]]+\z/ then scope.eval(name)
        when /\A[[:upper:]][[:word:]]*\z/ then Object.const_get(name) if Object.const_defined?(name)
        else local
        end
      end
    end
  end

  # A script as compiled for one list of variables.
  class Form
    def initialize(source, path, names)
      @names = names
      @indices = names.each_with_index.to_h
      @locals, @others = names.each_index.partition { |index| Variables.local?(names[index]) }
      @scope = Primitive.top_binding(@locals.map { |index| "#{names[index]}=nil" }.join(';'))
      @code = Primitive.compile_in(@scope, source, path)
    end

    def run(reports_changes, *values)
      others = @others.select { |index| Variables.put(@names[index], values[index]) && !@names[index].include?('.') }
      locals = @others.empty? ? values : values.values_at(*@locals)
      return Primitive.run_in(@scope, @code, locals) unless reports_changes

      Primitive.run_in(@scope, @code, locals) { |scope| __report(scope, values, others) }
    rescue SystemExit => e
      e.status
    end

    def __report(scope, values, others)
      scope.local_variables.each { |name| __note(name.name, scope.local_variable_get(name), values) }
      others.each { |index| __note(@names[index], Variables.get(@names[index], nil), values) }
    end

    def __note(name, value, values)
      index = @indices[name]
      Primitive.java_setting('changes').accept(name, value) unless index && values[index].equal?(value)
    end
  end

  Script = Struct.new(:source, :path, :forms) do
    def form(*names)
      forms.shift if forms.size > 16
      forms[names] ||= Form.new(source, path, names)
    end
  end

  # What Java asks for, beyond plain calls.
  class Host
    def initialize(settings)
      $LOAD_PATH.unshift(*settings['load_path']) if settings['load_path']
      ARGV.replace(settings['arguments'].to_a) if settings['arguments']
      ENV.replace(settings['environment'].to_h) if settings['environment']
      Dir.chdir(settings['directory']) if settings['directory']
      Primitive.limit_heap(settings['max_heap']) if settings['max_heap']
      $stdin = Java::StreamIO.later { [settings['input'], nil] } if settings['input?']
      $stdout = Java::StreamIO.later { [nil, settings['output']] } if settings['output?']
      $stderr = Java::StreamIO.later { [nil, settings['error']] } if settings['error?']
    end

    def main = Variables.scope.receiver
    def thread = Thread.current
    def same(object) = object
    def settle = Thread.pass
    def put(name, value) = Variables.put(name, value)
    def get(name, local) = Variables.get(name, local)
    def program(source, path) = Primitive.run_program(source, path)
    def script(source, path) = Script.new(source.delete_prefix("\uFEFF"), path, {})

    def redirect(input, output, error)
      $stdin = Java::StreamIO.open(input, nil) if input
      $stdout = Java::StreamIO.open(nil, output) if output
      $stderr = Java::StreamIO.open(nil, error) if error
    end

    # The first `count` of `values` are keywords and their values in turn.
    def call(receiver, name, function, count, *values)
      keywords = values.shift(count).each_slice(2).to_h.transform_keys(&:to_sym)
      block = function && proc { |*yielded| function.apply(yielded.to_java) }
      receiver.__send__(name, *values, **keywords, &block)
    end

    # What `RubyError.of` takes, for an error from the call of `name` on `receiver`.
    def describe(error, receiver, name)
      return if JavaProxy === error

      place = (error.message if error.is_a?(SyntaxError)) || error.backtrace&.first
      _, file, line = *place&.scrub&.match(/\A(.*?):(-?\d+)/)
      is_absent = error.is_a?(NoMethodError) && error.name.to_s == name && !receiver.respond_to?(name, true)
      [error.class.name.to_s, error.message.to_s.scrub, file, line ? line.to_i : -1, is_absent]
    end
  end
end

# The process is the host's.
[Kernel, Kernel.singleton_class, Process.singleton_class].each do |holder|
  holder.define_method(:exit!) { |status = false| Kernel.exit(status) }
  %i[exec fork _fork daemon].select { |name| holder.method_defined?(name) || holder.private_method_defined?(name) }.each do |name|
    holder.define_method(name) { |*| raise NotImplementedError, "#{name} is not available inside a Java application" }
  end
end
Kernel.__send__(:private, *(Kernel.public_instance_methods(false) & %i[exit! exec fork]))

settings = ->(name) { Primitive.java_setting(name) }
Java.singleton_class.prepend(Module.new do
  define_method(:__load_resource) do |name, is_require|
    found = super(name, is_require)
    found.nil? && is_require && settings['libraries'].test(name) ? !($LOADED_FEATURES << "#{name}.rb").nil? : found
  end
end)

host = Jacinth::Host.new(settings)
Jacinth.private_constant :Variables, :Form, :Script, :Host
while (thread = Primitive.java_watch(host))
  thread.raise(Jacinth::Cancelled, 'the calling thread was interrupted')
end
