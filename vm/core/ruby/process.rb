# Starting, signalling and waiting for other processes, and the identity of this one.

module Process
  autoload :Launcher, '<internal:lazy/process_launcher>'
  %i[Status Tms Waiter].each { |name| autoload name, '<internal:lazy/process_status>' }
  %i[UID GID Sys].each { |name| autoload name, '<internal:lazy/process_identity>' }

  class << self
    def spawn(*arguments, **options) = Launcher.start(arguments, options, false)
    def exec(*arguments, **options) = Launcher.start(arguments, options, true)
    def exit(...) = Kernel.exit(...)
    def exit!(...) = Kernel.exit!(...)
    def abort(...) = Kernel.abort(...)
    def last_status = $?
    def _fork = Primitive.fork

    def fork(&block)
      pid = Primitive.to_index(Process._fork)
      return pid unless pid == 0

      Primitive.run_and_exit(&block) if block
    end

    # Waits for the child of `IO.popen`, which something else may have waited for.
    def __reap(pid)
      Primitive.set_last_status(Status.wait(pid))
    end
  end

  module_function

  def argv0 = Primitive.script_name
  def times = Tms.new(*Primitive.cpu_times)
  def kill(signal, pid, *others) = [pid, *others].each { |one| Primitive.kill(signal, one) }.size
  def detach(pid) = Waiter.__start(Primitive.to_index(pid))
  def uid = Primitive.process_call(:getuid)
  def euid = Primitive.process_call(:geteuid)
  def gid = Primitive.process_call(:getgid)
  def egid = Primitive.process_call(:getegid)
  def getpgid(pid) = Primitive.process_call(:getpgid, pid)
  def setpgid(pid, group) = Primitive.process_call(:setpgid, pid, group)
  def getpgrp = Process.getpgid(0)
  def setpgrp = Process.setpgid(0, 0)
  def getsid(pid = nil) = Primitive.process_call(:getsid, pid || 0)
  def setsid = Primitive.process_call(:setsid)
  def setpriority(kind, who, priority) = Primitive.process_call(:setpriority, kind, who, priority)
  def maxgroups = GID.__limit
  def initgroups(user, group) = GID.__adopt(user, group)
  def warmup = GC.start || true

  def uid=(user)
    Sys.setreuid(user, -1)
  end

  def euid=(user)
    Sys.seteuid(user)
  end

  def gid=(group)
    Sys.setregid(group, -1)
  end

  def egid=(group)
    Sys.setegid(group)
  end

  def groups=(groups)
    GID.__assign(groups)
  end

  def maxgroups=(limit)
    GID.__limit = limit
  end

  def wait2(pid = -1, flags = 0)
    pid, status = Primitive.wait_for_child(pid, flags || 0)
    status = Primitive.set_last_status(pid && Status.__new(pid, status))
    [pid, status] if pid
  end

  def wait(pid = -1, flags = 0) = Process.wait2(pid, flags)&.first
  alias waitpid wait
  alias waitpid2 wait2
  module_function :waitpid, :waitpid2
  singleton_class.alias_method :waitpid, :wait
  singleton_class.alias_method :waitpid2, :wait2

  def waitall
    ended = []
    loop { ended << Process.wait2 }
  rescue Errno::ECHILD
    ended
  end

  def daemon(keeps_directory = nil, keeps_streams = nil)
    { nochdir: keeps_directory, noclose: keeps_streams }.each do |name, flag|
      raise ArgumentError, "expected true or false as #{name}: #{flag.inspect}" if flag && flag != true
    end
    Kernel.exit!(0) unless Primitive.fork == 0
    Process.setsid
    Kernel.exit!(0) unless Primitive.fork == 0
    Primitive.change_directory('/') unless keeps_directory
    unless keeps_streams
      File.open(File::NULL, 'r+') { |null| [STDIN, STDOUT, STDERR].each { |io| Primitive.io_redirect(io, null) } }
    end
    0
  end
end

module Kernel
  def spawn(...) = Process.spawn(...)
  def exec(...) = Process.exec(...)
  def fork(&) = Process.fork(&)
  def trap(...) = Signal.trap(...)
  def `(command) = IO.popen('' + command, &:read)
  def system(*arguments, exception: false, **options) = Process::Launcher.run(arguments, options, exception)
  module_function :spawn, :exec, :trap, :`, :system, :fork
end
