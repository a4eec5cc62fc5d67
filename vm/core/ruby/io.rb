# IO's modes, lifetime and conveniences.

class IO
  module WaitReadable; end
  module WaitWritable; end
  autoload :EAGAINWaitReadable, '<internal:lazy/io_errors>'
  autoload :EAGAINWaitWritable, '<internal:lazy/io_errors>'
  autoload :EWOULDBLOCKWaitWritable, '<internal:lazy/io_errors>'
  autoload :EWOULDBLOCKWaitReadable, '<internal:lazy/io_errors>'

  class << self
    def for_fd(...) = new(...)
    def try_convert(object) = IO === object ? object : (object.to_io if object.respond_to?(:to_io))

    def sysopen(path, mode = 'r', permissions = 0o666)
      Primitive.io_open(path, __flags(mode || 'r'), permissions || 0o666)
    end

    def open(*arguments, **options)
      io = new(*arguments, **options)
      return io unless block_given?

      begin
        yield io
      ensure
        io.close
      end
    end

    def pipe(external = nil, internal = nil, **options)
      reader, writer = Primitive.io_pipe.map { |fd| allocate.__attach(fd, nil, options) }
      if external
        reader.set_encoding(String === external ? external.sub(/\Abom\|/i, '') : external, internal, **options)
      end
      writer.sync = true
      return reader, writer unless block_given?

      begin
        yield reader, writer
      ensure
        reader.close
        writer.close
      end
    end

    def popen(*arguments, **options, &) = Process::Launcher.popen(self, arguments, options, &)

    def read(path, length = nil, offset = nil, **options)
      raise ArgumentError, "negative offset #{offset} given" if offset && offset < 0

      __with_file(path, 'r', **options) do |file|
        file.seek(offset) if offset
        file.read(length)
      end
    end

    def write(path, text, offset = nil, **options)
      __with_file(path, offset ? File::WRONLY | File::CREAT : 'w', **options) do |file|
        file.seek(offset) if offset
        file.write(text)
      end
    end

    def binread(path, length = nil, offset = nil) = read(path, length, offset, mode: 'rb')
    def binwrite(path, text, offset = nil, **options) = write(path, text, offset, **options, binmode: true)

    def readlines(path, *arguments, chomp: false, **options)
      __with_file(path, 'r', **options) { |file| file.readlines(*arguments, chomp:) }
    end

    def foreach(path, *arguments, chomp: false, **options, &block)
      return to_enum(:foreach, path, *arguments, chomp:, **options) unless block

      __with_file(path, 'r', **options) { |file| file.each_line(*arguments, chomp:, &block) }
      nil
    end

    def copy_stream(source, target, length = nil, offset = nil)
      reader = source.respond_to?(:readpartial) ? :readpartial : :read
      if __path?(source)
        return File.open(source, 'rb') { |file| copy_stream(file, target, length, offset) }
      elsif __path?(target)
        return File.open(target, 'wb') { |file| copy_stream(source, file, length, offset) }
      end

      position = source.pos if offset
      source.seek(offset) if offset
      total = 0
      begin
        while total != length && (chunk = source.__send__(reader, length ? [length - total, 65_536].min : 65_536, +''))
          target.write(chunk)
          total += chunk.bytesize
        end
      rescue EOFError
        nil
      end
      source.seek(position) if offset
      target.flush if IO === target
      total
    end

    def __with_file(path, default_mode, mode: nil, open_args: nil, **options, &)
      return File.open(File.path(path), mode || default_mode, **options, &) unless open_args

      File.open(File.path(path), *open_args.grep_v(Hash), **open_args.grep(Hash).first, &)
    end

    def __path?(object)
      !(IO === object) && (object.respond_to?(:to_str) || (object.respond_to?(:to_path) && !object.respond_to?(:to_io)))
    end

    # The flags of `open(2)` for a mode such as `r+b`.
    def __flags(mode)
      return mode.to_int if mode.respond_to?(:to_int)

      access = ('' + mode).partition(':').first
      flags = case access.delete('btx')
              when 'r' then File::RDONLY
              when 'r+' then File::RDWR
              when 'w' then File::WRONLY | File::CREAT | File::TRUNC
              when 'w+' then File::RDWR | File::CREAT | File::TRUNC
              when 'a' then File::WRONLY | File::CREAT | File::APPEND
              when 'a+' then File::RDWR | File::CREAT | File::APPEND
              end
      exclusive = access.include?('x')
      if !flags || access.count('bt') > 1 || (exclusive && !access.start_with?('w'))
        raise ArgumentError, "invalid access mode #{mode}"
      end

      exclusive ? flags | File::EXCL : flags
    end
  end

  def initialize(fd, mode = nil, **options)
    raise ArgumentError, 'mode specified twice' if mode && options[:mode]

    @path = options[:path]
    __attach(fd, mode || options[:mode], options)
  end

  def initialize_copy(other) = Primitive.io_duplicate(self, other)

  def __attach(fd, mode, options)
    Primitive.io_attach(self, fd, mode && IO.__flags(mode))
    self.autoclose = false unless options.fetch(:autoclose, true)
    access, _, encodings = mode.partition(':') if String === mode
    binmode if options[:binmode] || access&.include?('b')
    internal = options[:internal_encoding]
    external = options[:external_encoding] || options[:encoding] || (Encoding.default_external if internal)
    unless encodings.nil? || encodings.empty?
      raise ArgumentError, 'encoding specified twice' if external

      external = encodings
    end
    options = options.merge(universal_newline: true) if access&.include?('t') || options[:textmode]
    set_encoding(external || Primitive.io_encoding(self, false), internal, **options) if external || !options.empty?
    self
  end

  def set_encoding(external, internal = nil, **options)
    @conversion = options.slice(:invalid, :undef, :replace, :fallback, :xml, :newline, :crlf_newline, :cr_newline,
      :universal_newline)
    external, internal = external.split(':', 2) if String === external && !internal
    marked = String === external && external[0, 4].casecmp?('bom|')
    external = external[4..] if marked
    external = __read_byte_order_mark || external if marked && Primitive.io_allows(self, false)
    Primitive.io_set_encodings(self, external, (internal unless internal == '-'), !@conversion.empty?)
    self
  end

  def set_encoding_by_bom
    raise ArgumentError, 'ASCII incompatible encoding needs binmode' unless binmode?

    (encoding = __read_byte_order_mark) && set_encoding(encoding) && encoding
  end

  def external_encoding
    Primitive.io_encoding(self, false) || (Encoding.default_external unless Primitive.io_allows(self, true))
  end

  def internal_encoding = Primitive.io_encoding(self, true)
  def binmode? = fileno && @binary == true

  def binmode
    @binary = fileno && true
    set_encoding(Encoding::BINARY)
  end

  def close
    return if closed?

    @writer&.close
    Primitive.io_close(self)
    Process.wait(@pid) if @pid
    nil
  end

  def close_write
    return @writer.close if @writer
    raise IOError, 'closing non-duplex IO for writing' if !closed? && Primitive.io_allows(self, false) && !@pid

    close unless @pid && Primitive.io_allows(self, false)
  end

  def close_read
    raise IOError, 'closing non-duplex IO for reading' if !closed? && Primitive.io_allows(self, true)

    close
  end

  def reopen(target, mode = nil, **options)
    if !mode && (io = IO.try_convert(target))
      Primitive.io_duplicate(self, io)
      @path = io.path
    else
      mode ||= options.delete(:mode) || (Primitive.io_allows(self, false) ? 'r' : 'w')
      File.open(target, mode, **options) { |file| reopen(file) }
    end
    self
  end

  def syswrite(text) = Primitive.io_write_raw(self, "#{text}", true)
  def sysseek(offset, whence = SEEK_SET) = seek(offset, whence) && pos

  def write_nonblock(text, exception: true)
    written = Primitive.io_write_raw(self, "#{text}", false)
    written || (exception ? raise(EAGAINWaitWritable, 'write would block') : :wait_writable)
  end

  def read_nonblock(length, buffer = nil, exception: true)
    unless length == 0 || wait_readable(0)
      return exception ? raise(EAGAINWaitReadable, 'read would block') : :wait_readable
    end

    readpartial(length, buffer) if exception || length == 0 || !eof?
  end

  def pread(length, offset, buffer = nil)
    position = pos
    seek(offset)
    read(length, buffer) or raise EOFError, 'end of file reached'
  ensure
    seek(position) if position
  end

  def pos=(position)
    seek(position)
  end

  def rewind
    self.lineno = 0 if Primitive.io_allows(self, false)
    seek(0)
  end

  def fcntl(command, argument = 0) = Primitive.io_control(self, command, argument)
  def close_on_exec? = fcntl(1).odd?

  def close_on_exec=(wanted)
    fcntl(2, wanted ? 1 : 0)
  end

  def stat = File::Stat.__new(Primitive.io_stat(self))
  def to_io = self
  def pid = fileno && @pid
  def path = @path&.dup
  alias to_path path
  def inspect = "#<#{self.class}:#{closed? ? [@path, '(closed)'].compact.join(' ') : @path || "fd #{fileno}"}>"

  # Makes this the end of a pipe from the child `pid`, which may also be written to through `writer`.
  def __adopt(pid, writer)
    @pid = pid
    @writer = writer
    define_singleton_method(:write) { |*texts| writer.write(*texts) } if writer
    self
  end

  private

  def __convert_input(text)
    options = @conversion.except(:xml, :newline, :crlf_newline, :cr_newline)
    options[:universal_newline] = true if @conversion[:newline] == :universal
    internal_encoding || options[:universal_newline] ? text.encode(internal_encoding || text.encoding, **options) : text
  end

  def __convert_output(text)
    target = Primitive.io_encoding(self, false)
    options = @conversion.except(:universal_newline).reject { |_, value| value == :universal }
    text.encode(target.nil? || target == Encoding::BINARY ? text.encoding : target, **options)
  end

  def __read_byte_order_mark
    start = read(4) || ''
    encoding = %w[UTF-32LE UTF-32BE UTF-8 UTF-16LE UTF-16BE].find { |name| start.start_with?("\uFEFF".encode(name).b) }
    ungetbyte(encoding ? start.byteslice("\uFEFF".encode(encoding).bytesize..) : start)
    Encoding.find(encoding) if encoding
  end
end

autoload :ARGF, '<internal:lazy/argf>'
autoload :Dir, '<internal:lazy/dir>'
autoload :Pathname, '<internal:lazy/pathname>'
autoload :FileTest, '<internal:lazy/file_test>'

module Kernel
  def open(path, *arguments, **options, &)
    return File.open(path, *arguments, **options, &) unless path.respond_to?(:to_open)

    opened = path.to_open(*arguments, **options)
    block_given? ? yield(opened) : opened
  end

  def gets(...) = ARGF.gets(...)
  def readline(...) = ARGF.readline(...)
  def readlines(...) = ARGF.readlines(...)
  def select(...) = IO.select(...)
  def Pathname(path) = Pathname === path ? path : Pathname.new(path)
  module_function :Pathname, :open, :gets, :readline, :readlines, :select
end
