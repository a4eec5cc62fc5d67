# What is known of a process that has ended.

module Process
  Tms = Struct.new(:utime, :stime, :cutime, :cstime)

  # The thread of `Process.detach`.
  class Waiter < Thread
    def self.__start(pid) = start { Status.wait(pid).then { |status| status if status.pid > 0 } }.tap { it[:pid] = pid }
    def pid = self[:pid]
  end

  class Status
    class << self
      undef_method :new

      def __new(pid, status) = allocate.__send__(:__fill, pid, status)

      def wait(pid = -1, flags = 0)
        (ended = Primitive.wait_for_child(pid, flags || 0)) && __new(*ended)
      rescue Errno::ECHILD
        __new(-1, 0)
      end
    end

    def pid = @pid
    def to_i = @status
    def ==(other) = @status == (Status === other ? other.to_i : other)
    def exited? = @status & 0x7f == 0
    def stopped? = @status & 0xff == 0x7f
    def signaled? = !exited? && !stopped?
    def coredump? = signaled? && @status.anybits?(0x80)
    def exitstatus = (@status >> 8 & 0xff if exited?)
    def stopsig = (@status >> 8 & 0xff if stopped?)
    def termsig = (@status & 0x7f if signaled?)
    def success? = (exitstatus == 0 if exited?)
    def to_s = "pid #{@pid} #{__outcome}"
    def inspect = "#<Process::Status: #{self}>"

    def __outcome
      return "exit #{exitstatus}" if exited?

      signal = termsig || stopsig
      "#{'stopped ' if stopped?}SIG#{Signal.signame(signal)} (signal #{signal})#{' (core dumped)' if coredump?}"
    end

    private

    def __fill(pid, status)
      @pid = pid
      @status = status
      freeze
    end
  end
end
