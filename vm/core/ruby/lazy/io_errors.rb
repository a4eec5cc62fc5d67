# What `read_nonblock` and `write_nonblock` raise.

class IO
  class EAGAINWaitReadable < Errno::EAGAIN
    include WaitReadable
  end

  class EAGAINWaitWritable < Errno::EAGAIN
    include WaitWritable
  end

  EWOULDBLOCKWaitWritable = EAGAINWaitWritable
  EWOULDBLOCKWaitReadable = EAGAINWaitReadable
end
