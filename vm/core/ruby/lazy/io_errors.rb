# What the methods raise that may not block.

class IO
  class EAGAINWaitReadable < Errno::EAGAIN
    include WaitReadable
  end

  class EAGAINWaitWritable < Errno::EAGAIN
    include WaitWritable
  end

  class EINPROGRESSWaitReadable < Errno::EINPROGRESS
    include WaitReadable
  end

  class EINPROGRESSWaitWritable < Errno::EINPROGRESS
    include WaitWritable
  end

  EWOULDBLOCKWaitWritable = EAGAINWaitWritable
  EWOULDBLOCKWaitReadable = EAGAINWaitReadable
end
