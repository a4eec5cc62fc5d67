# What is known of a process that has ended.

module Process
  Tms = Struct.new(:utime, :stime, :cutime, :cstime)

  class Status
    def initialize(pid, status)
      @pid = pid
      @status = status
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
  end
end
