# Starting, signalling and waiting for other processes.

module Process
  autoload :Launcher, '<internal:lazy/process_launcher>'
  autoload :Status, '<internal:lazy/process_status>'
  autoload :Tms, '<internal:lazy/process_status>'

  class << self
    def spawn(*arguments, **options) = Launcher.start(arguments, options, false)
    def exec(*arguments, **options) = Launcher.start(arguments, options, true)
    def exit(...) = Kernel.exit(...)
    def exit!(...) = Kernel.exit!(...)
    def abort(...) = Kernel.abort(...)
    def last_status = $?
    def argv0 = $0
    def getpgrp = getpgid(0)
    def times = Tms.new(*Primitive.cpu_times)
    def kill(signal, *pids) = pids.each { |pid| Primitive.kill(signal, pid) }.size

    def wait2(pid = -1, flags = 0)
      pid, status = Primitive.wait_for_child(pid, flags || 0)
      status = Primitive.set_last_status(pid && Status.new(pid, status))
      [pid, status] if pid
    end
    alias waitpid2 wait2

    def wait(pid = -1, flags = 0) = wait2(pid, flags)&.first
    alias waitpid wait

    def waitall
      ended = []
      loop { ended << wait2 }
    rescue Errno::ECHILD
      ended
    end

    def detach(pid)
      waiter = Thread.new do
        wait2(pid).last
      rescue Errno::ECHILD
        nil
      end
      waiter[:pid] = pid
      waiter.define_singleton_method(:pid) { pid }
      waiter
    end
  end
end

module Kernel
  def spawn(...) = Process.spawn(...)
  def exec(...) = Process.exec(...)
  def trap(...) = Signal.trap(...)
  def `(command) = IO.popen('' + command, &:read)
  def system(*arguments, exception: false, **options) = Process::Launcher.run(arguments, options, exception)
  def fork = raise(NotImplementedError, 'fork is not available: use spawn or a thread')
  module_function :spawn, :exec, :trap, :`, :system, :fork
end
