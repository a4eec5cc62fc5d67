# Monitor, a lock that its holder may take again, and the mixin that gives one to any object.

class Monitor
  def initialize
    @mutex = Thread::Mutex.new
    @depth = 0
  end

  def enter
    @mutex.lock unless @mutex.owned?
    @depth += 1
    nil
  end
  alias mon_enter enter

  def try_enter
    return false unless @mutex.owned? || @mutex.try_lock

    @depth += 1
    true
  end
  alias try_mon_enter try_enter
  alias mon_try_enter try_enter

  def exit
    mon_check_owner
    @mutex.unlock if (@depth -= 1) == 0
    nil
  end
  alias mon_exit exit

  def synchronize
    @mutex.lock unless @mutex.owned?
    @depth += 1
    begin
      yield
    ensure
      raise ThreadError, 'current thread not owner' unless @mutex.owned?

      @mutex.unlock if (@depth -= 1) == 0
    end
  end
  alias mon_synchronize synchronize

  def mon_locked? = @mutex.locked?
  def mon_owned? = @mutex.owned?
  def mon_check_owner = (raise ThreadError, 'current thread not owner' unless @mutex.owned?)
  def new_cond = MonitorMixin::ConditionVariable.new(self)

  def wait_for_cond(condition, timeout)
    depth = @depth
    @depth = 0
    condition.wait(@mutex, timeout) ? true : false
  ensure
    @depth = depth
  end
end

module MonitorMixin
  class ConditionVariable
    def initialize(monitor)
      @monitor = monitor
      @condition = Thread::ConditionVariable.new
    end

    def wait(timeout = nil) = @monitor.wait_for_cond(__owned_condition, timeout)
    def wait_while = (wait while yield)
    def wait_until = (wait until yield)
    def signal = __owned_condition.signal
    def broadcast = __owned_condition.broadcast

    def __owned_condition
      @monitor.mon_check_owner
      @condition
    end
  end

  def self.extend_object(object)
    super
    object.__send__(:mon_initialize)
  end

  def initialize(...)
    super
    mon_initialize
  end

  def mon_enter = @monitor.enter
  def mon_exit = @monitor.exit
  def mon_locked? = @monitor.mon_locked?
  def mon_owned? = @monitor.mon_owned?
  def new_cond = @monitor.new_cond

  def mon_try_enter = @monitor.try_enter
  alias try_mon_enter mon_try_enter

  def mon_synchronize(&) = @monitor.synchronize(&)
  alias synchronize mon_synchronize

  private

  def mon_initialize = @monitor = Monitor.new
  def mon_check_owner = @monitor.mon_check_owner
end
