# Timeout.

module Timeout
  class Error < RuntimeError; end

  # What interrupts the block, so that a bare `rescue` inside it does not swallow the timeout.
  class ExitException < Exception; end

  def timeout(seconds, kind = nil, message = nil)
    return yield seconds if seconds.nil? || seconds == 0
    raise ArgumentError, 'Timeout sec must be a non-negative number' if seconds < 0

    message ||= 'execution expired'
    alarm = kind ? kind.exception(message) : ExitException.new(message)
    begin
      Timeout.__with_alarm(seconds, alarm) { yield seconds }
    rescue ExitException => e
      raise e.equal?(alarm) ? Error.new(message).tap { |error| error.set_backtrace(e.backtrace) } : e
    end
  end
  module_function :timeout

  # The lock makes sure that the alarm cannot go off after the block has been left.
  def self.__with_alarm(seconds, alarm)
    target = Thread.current
    lock = Thread::Mutex.new
    finished = Thread::Queue.new
    Thread.new do
      finished.pop(timeout: seconds)
      lock.synchronize { target.raise(alarm) unless finished.closed? }
    end
    yield
  ensure
    lock.synchronize { finished.close }
  end
end
