# What the subclasses of Exception add to it, and Warning.

class NameError
  def initialize(message = nil, name = nil, receiver: (no_receiver = true))
    super(message)
    @name = name
    @receiver = receiver unless no_receiver
  end

  def name = @name
  def receiver = defined?(@receiver) ? @receiver : raise(ArgumentError, 'no receiver is available')
  def local_variables = []
end

class NoMethodError
  def initialize(message = nil, name = nil, args = nil, private_call = false, **options)
    super(message, name, **options)
    @args = args
    @private_call = private_call
  end

  def args = @args
  def private_call? = @private_call ? true : false
end

class KeyError
  def initialize(message = nil, receiver: (no_receiver = true), key: (no_key = true))
    super(message)
    @receiver = receiver unless no_receiver
    @key = key unless no_key
  end

  def receiver = defined?(@receiver) ? @receiver : raise(ArgumentError, 'no receiver is available')
  def key = defined?(@key) ? @key : raise(ArgumentError, 'no key is available')
end

class NoMatchingPatternKeyError
  def initialize(message = nil, key: (no_key = true), matchee: (no_matchee = true))
    super(message)
    @key = key unless no_key
    @matchee = matchee unless no_matchee
  end

  def key = defined?(@key) ? @key : raise(ArgumentError, 'no key is available')
  def matchee = defined?(@matchee) ? @matchee : raise(ArgumentError, 'no matchee is available')
end

class FrozenError
  def initialize(message = nil, receiver: (no_receiver = true))
    super(message)
    @receiver = receiver unless no_receiver
  end

  def receiver = defined?(@receiver) ? @receiver : raise(ArgumentError, 'no receiver is available')
end

class StopIteration
  def result = @result
end

class LocalJumpError
  def reason = @reason
  def exit_value = @exit_value
end

class UncaughtThrowError
  def tag = @tag
  def value = @value
end

class LoadError
  def path = @path
end

class SyntaxError
  def initialize(message = 'compile error') = super
  def path = @path
end

class SystemExit
  def initialize(*args)
    @status = case args.first
              when true then args.shift && 0
              when false then args.shift || 1
              when Integer then args.shift
              else 0
              end
    super(*args)
  end

  def status = @status
  def success? = @status == 0
end

class SignalException
  def initialize(signal, message = nil)
    if Integer === signal
      name = message || Signal.signame(signal) or raise ArgumentError, "invalid signal number (#{signal})"
      @signo = signal
    elsif String === signal || Symbol === signal
      raise TypeError, "no implicit conversion of #{signal.class} into Integer" if message

      name = signal.to_s.delete_prefix('SIG')
      @signo = Signal.list[name] or raise ArgumentError, "unsupported signal 'SIG#{name}'"
    else
      raise TypeError, "no implicit conversion of #{signal.nil? ? 'nil' : signal.class} into String"
    end
    super(message || "SIG#{name}")
  end

  def signo = @signo
  def signm = message
end

class Interrupt
  def initialize(message = 'Interrupt') = super(2, message)
end

module Warning
  def warn(message, category: nil)
    raise TypeError, "wrong argument type #{message.class} (expected String)" unless String === message

    $stderr.write(message) if category.nil? || Warning[category]
    nil
  end
  extend self
end
