# A thread's variables and settings, and the methods of its companions that take a block.

class Thread
  @report_on_exception = true

  class << self
    def report_on_exception = Thread.__reports
    def abort_on_exception = Thread.__aborts
    def __reports = @report_on_exception
    def __aborts = @abort_on_exception ? true : false

    def report_on_exception=(enabled)
      equal?(Thread) ? @report_on_exception = (enabled ? true : false) : Thread.report_on_exception = enabled
    end

    def abort_on_exception=(enabled)
      equal?(Thread) ? @abort_on_exception = enabled : Thread.abort_on_exception = enabled
    end

    def ignore_deadlock = @ignore_deadlock ? true : false

    def ignore_deadlock=(ignored)
      @ignore_deadlock = ignored
    end

    def exit = current.kill
    def kill(thread) = thread.kill
    def pending_interrupt?(*kind) = current.pending_interrupt?(*kind)
  end

  def __inherit(parent)
    @report_on_exception = Thread.report_on_exception
    @priority = parent.priority
    @group = parent.__group
    @storage = Fiber.current.__storage&.dup
  end

  def report_on_exception = @report_on_exception.nil? ? Thread.report_on_exception : @report_on_exception
  def abort_on_exception = @abort_on_exception ? true : false
  def name = @name
  def native_thread_id = alive? ? @native_id || Process.pid : nil
  def priority = @priority || 0
  def group = @group || ThreadGroup::Default
  def __group = @group
  def __join_group(group) = @group = group

  def report_on_exception=(enabled)
    @report_on_exception = enabled ? true : false
  end

  def abort_on_exception=(enabled)
    @abort_on_exception = enabled
  end

  def name=(name)
    name = String.new(name).freeze unless name.nil?
    raise ArgumentError, 'string contains null byte' if name&.include?("\0")

    @name = name
  end

  # Only recorded: the lock serves threads in turn.
  def priority=(priority)
    @priority = Primitive.to_index(priority).clamp(-3, 3)
  end

  def run
    wakeup
    Thread.pass
    self
  end

  # The variables of the running fiber, if it is this thread's, and otherwise those of the thread's first.
  def __locals = (Fiber.current.__locals if equal?(Thread.current)) || @locals

  def __key(key)
    return key if Symbol === key

    String.try_convert(key)&.to_sym or raise TypeError, "#{key.inspect} is not a symbol nor a string"
  end

  def __put(key, value)
    raise FrozenError.new("can't modify frozen thread locals", receiver: self) if frozen?

    table = yield
    value.nil? ? table.delete(__key(key)) : table[__key(key)] = value
    value
  end

  def [](key) = (__locals || {})[__key(key)]
  def key?(key) = !self[key].nil?
  def keys = (__locals || {}).keys

  def []=(key, value)
    __put(key, value) { __locals || (@locals = {}) }
  end

  def fetch(key, default = (no_default = true))
    Primitive.warn('block supersedes default value argument') if block_given? && !no_default
    return self[key] if key?(key)
    return yield key if block_given?

    no_default ? raise(KeyError.new("key not found: #{key.inspect}", receiver: self, key:)) : default
  end

  def thread_variable_get(key) = (@variables || {})[__key(key)]
  def thread_variable_set(key, value) = __put(key, value) { @variables ||= {} }
  def thread_variable?(key) = !thread_variable_get(key).nil?
  def thread_variables = (@variables || {}).keys

  class ConditionVariable
    def marshal_dump = raise(TypeError, "can't dump #{self.class}")
  end

  class Queue
    def marshal_dump = raise(TypeError, "can't dump #{self.class}")
  end

  class Mutex
    def synchronize
      raise ThreadError, 'must be called with a block' unless block_given?

      __lock
      begin
        yield
      ensure
        __unlock
      end
    end
  end
end
