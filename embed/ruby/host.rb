# The Ruby half of an embedded runtime. `dev.jacinth.Session` says what passes between the two.
require 'java'

module Jacinth
  # Ends a script whose Java thread was interrupted. It is no StandardError, so a bare `rescue` lets it pass.
  class Cancelled < Exception; end

  # A java.io.Writer as $stdout or $stderr.
  class WriterIO < Java::StreamIO
    def initialize(writer)
      @writer = writer
    end

    def write(*objects)
      texts = objects.map(&:to_s)
      texts.each { |text| @writer.write(text.encoding == Encoding::BINARY ? text.dup.force_encoding('UTF-8').scrub : text.scrub) }
      @writer.flush
      texts.sum(&:bytesize)
    end

    def sync = true
    def sync=(_); end
    def tty? = false
    alias isatty tty?
  end

  # A java.io.Reader as $stdin.
  class ReaderIO < Java::StreamIO
    def initialize(reader)
      @reader = reader
    end

    def read = each_line.to_a.join
    def tty? = false

    def gets(chomp: false)
      units = []
      while units.last != 10 && (unit = @reader.read) >= 0
        units << unit
      end
      line = java.lang.String.new(units.to_java(:char)).to_s
      (chomp ? line.chomp : line) unless units.empty?
    end
  end

  # Source with its compiled forms: one for each list of variables that it has been given.
  class Script
    def initialize(source, path)
      @source = source
      @path = path
      @forms = {}
      __form([])
    end

    def __form(names)
      @forms[names] ||= begin
        @forms.shift if @forms.size > 16
        scope = Primitive.top_binding(names.map { |name| "#{name}=nil" }.join(';'))
        [scope, Primitive.compile_in(scope, @source, @path)]
      end
    end

    def __run(locals, &)
      scope, code = __form(locals.keys)
      Primitive.run_in(scope, code, locals.values, &)
    end
  end

  class Host
    include java.util.function.Function

    LOCAL = /\A(?!_\d\z)[[:lower:]_][[:word:]]*\z/
    KEYWORDS = %w[alias and begin break case class def do else elsif end ensure false for if in module next nil not or redo
                  rescue retry return self super then true undef unless until when while yield __FILE__ __LINE__ __ENCODING__].freeze

    def initialize(main, settings)
      @main = main
      @scope = Primitive.top_binding('')
      @running = {}
      @timeout = settings['timeout']
      require 'timeout' if @timeout
      $LOAD_PATH.unshift(*settings['load_path'])
      ARGV.replace(settings['arguments'].to_a)
      ENV.replace(settings['environment'].to_h) if settings['environment']
      __redirect(*%w[input output error].map { |name| settings[name] })
    end

    def __cancel(number) = @running[number]&.raise(Cancelled, 'the calling thread was interrupted')

    def apply(request)
      number, operation, *operands = request.to_a
      return __describe(*operands) if operation == 'describe'

      begin
        @running[number] = Thread.current
        @timeout ? Timeout.timeout(@timeout) { __send__(OPERATIONS[operation], *operands) } : __send__(OPERATIONS[operation], *operands)
      ensure
        @running.delete(number)
        Primitive.flush_output
      end
    end

    OPERATIONS = %w[call compile get invoke main program put redirect run].to_h { |name| [name, :"__#{name}"] }.freeze

    def __main = @main
    def __program(source, path) = Primitive.run_program(source, path)
    def __compile(source, path) = Script.new(source.delete_prefix("\uFEFF"), path)

    def __redirect(input, output, error)
      $stdin = ReaderIO.new(input) if input
      $stdout = WriterIO.new(output) if output
      $stderr = WriterIO.new(error) if error
      nil
    end

    # Gives nil for a name that is not that of a global, an instance variable or a constant.
    def __put(name, value)
      case name
      when /\A\$[[:word:]]+\z/ then @scope.eval("->(value) { #{name} = value }").call(value)
      when /\A@[[:alpha:]_][[:word:]]*\z/ then @main.instance_variable_set(name, value)
      when /\A[[:upper:]][[:word:]]*\z/
        Object.__send__(:remove_const, name) if Object.const_defined?(name, false)
        Object.const_set(name, value)
      when 'javax.script.argv' then ARGV.replace(value.to_a)
      else return
      end
      true
    end

    def __get(name, local)
      case name
      when /\A(\$|@(?!\d))[[:word:]]+\z/ then @scope.eval(name)
      when /\A[[:upper:]][[:word:]]*\z/ then Object.const_get(name) if Object.const_defined?(name)
      else local
      end
    end

    def __run(script, pairs, type, after)
      locals, others = pairs.to_a.each_slice(2).partition { |name, _| LOCAL.match?(name) && !KEYWORDS.include?(name) }.map(&:to_h)
      others.select! { |name, value| __put(name, value) && !name.include?('.') }
      return __typed(script.__run(locals), type) unless after

      result = script.__run(locals) do |scope|
        now = scope.local_variables.to_h { |name| [name.to_s, scope.local_variable_get(name)] }
        others.each_key { |name| now[name] = __get(name, nil) }
        before = locals.merge(others)
        now.each { |name, value| after.put(name, value) unless before.key?(name) && before[name].equal?(value) }
      end
      __typed(result, type)
    rescue SystemExit => e
      __typed(e.status, type)
    end

    def __call(receiver, name, arguments, keywords, function, type)
      named = keywords ? keywords.to_a.each_slice(2).to_h { |key, value| [key.to_sym, value] } : {}
      block = function && proc { |*values| function.apply(values.to_java) }
      __typed(receiver.__send__(name, *arguments.to_a, **named, &block), type)
    end

    def __invoke(receiver, name, absent, *arguments)
      receiver.__send__(name, *arguments)
    rescue NoMethodError => e
      e.name.to_s == name && !receiver.respond_to?(name, true) ? absent : raise
    end

    OBJECT = java.lang.Object.java_class

    # A result of any type but Object travels as the one element of an array of that type.
    def __typed(value, type) = type.equal?(OBJECT) ? value : [value].to_java(type)

    def __describe(error)
      return if error.is_a?(java.lang.Throwable)

      place = (error.message if error.is_a?(SyntaxError)) || error.backtrace&.first
      _, file, line = *place&.match(/\A(.*?):(-?\d+)/)
      [error.class.name.to_s, error.message.scrub, file, line ? line.to_i : -1].to_java
    end
  end
end

# The process is the host's.
[Kernel, Kernel.singleton_class, Process.singleton_class].each do |holder|
  holder.define_method(:exit!) { |status = false| Kernel.exit(status) }
  %i[exec fork daemon].select { |name| holder.method_defined?(name) || holder.private_method_defined?(name) }.each do |name|
    holder.define_method(name) { |*| raise NotImplementedError, "#{name} is not available inside a Java application" }
  end
end
Kernel.__send__(:private, *(Kernel.public_instance_methods(false) & %i[exit! exec fork]))

def Dir.chdir(*) = raise(NotImplementedError, 'Dir.chdir is not available inside a Java application')

session = java.lang.Thread.current_thread
settings = session.get
libraries = settings['libraries']
plain_require = Kernel.instance_method(:require)
Kernel.define_method(:require) do |feature|
  plain_require.bind_call(self, feature)
rescue LoadError => e
  raise unless e.path == feature && libraries.test(feature)

  $LOADED_FEATURES << "#{feature}.rb"
  true
end
Kernel.__send__(:private, :require)

host = Jacinth::Host.new(self, settings)
Jacinth.private_constant :WriterIO, :ReaderIO, :Script, :Host
session.accept(host)
until (order = session.get) == 'close'
  host.__cancel(order)
end
