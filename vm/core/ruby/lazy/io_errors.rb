# What `IO#read_nonblock` raises.

class IO
  class EAGAINWaitReadable < Errno::EAGAIN
    include WaitReadable
  end

  EWOULDBLOCKWaitReadable = EAGAINWaitReadable
end
