# IO's conveniences.

class IO
  module WaitReadable; end
  module WaitWritable; end
  %i[EAGAINWaitReadable EAGAINWaitWritable EWOULDBLOCKWaitReadable EWOULDBLOCKWaitWritable EINPROGRESSWaitReadable
     EINPROGRESSWaitWritable].each { |name| autoload name, '<internal:lazy/io_errors>' }
  autoload :Buffer, '<internal:lazy/io_buffer>'
  autoload :Copying, '<internal:lazy/io_copying>'
  private_constant :Copying

  class << self
    def open(*arguments, **options)
      io = new(*arguments, **options)
      return io unless block_given?

      begin
        yield io
      ensure
        IO.__close(io)
      end
    end

    def pipe(external = nil, internal = nil, **options)
      reader, writer = Primitive.io_pipe.zip([File::RDONLY, File::WRONLY]).map do |fd, access|
        allocate.tap { |io| io.__send__(:initialize, fd, access) }
      end
      writer.sync = true
      [reader, writer].each(&:binmode) if options[:binmode]
      if external || !options[:binmode]
        options = { universal_newline: true, **options } if options[:textmode]
        reader.set_encoding(external, internal, **options)
      end
      return reader, writer unless block_given?

      begin
        yield [reader, writer]
      ensure
        IO.__close(reader)
        IO.__close(writer)
      end
    end

    def popen(*arguments, **options, &) = Process::Launcher.popen(self, arguments, options, &)

    def read(path, length = nil, offset = nil, **options)
      offset &&= Primitive.to_index(offset)
      length &&= Primitive.to_index(length)
      raise ArgumentError, "negative offset #{offset} given" if offset && offset < 0
      raise ArgumentError, "negative length #{length} given" if length && length < 0

      __with_file(path, 'r', options) do |file|
        file.seek(offset) if offset
        file.read(length)
      rescue Errno::EISDIR
        raise Errno::EISDIR.new(file.path, 'io_fread'), cause: nil
      end
    end

    def binread(path, length = nil, offset = nil)
      __with_file(path, 'rb', {}) do |file|
        file.seek(offset) if offset
        file.read(length)
      end
    end

    def write(path, text, offset = nil, **options) = __write(path, text, offset, options, false)
    def binwrite(path, text, offset = nil, **options) = __write(path, text, offset, options, true)

    def readlines(path, *arguments, chomp: false, **options)
      __with_file(path, 'r', options) { |file| file.readlines(*arguments, chomp:) }
    end

    def foreach(path, *arguments, chomp: false, **options, &block)
      return to_enum(:foreach, path, *arguments, chomp:, **options) unless block

      __with_file(path, 'r', options) { |file| file.each_line(*arguments, chomp:, &block) }
      Primitive.forget_last_line
    end

    def copy_stream(source, target, length = nil, offset = nil)
      Copying.copy(source, target, length && Primitive.to_index(length), offset && Primitive.to_index(offset))
    end

    # Closes an object at the end of a block, which may have closed it already.
    def __close(io)
      io.close if io.respond_to?(:close) && !(io.respond_to?(:closed?) && io.closed?)
    rescue IOError => e
      raise unless e.message == 'closed stream'
    end

    private

    def __write(path, text, offset, options, binary)
      __with_file(path, File::WRONLY | File::CREAT | (offset ? 0 : File::TRUNC), options) do |file|
        file.binmode if binary
        file.seek(offset) if offset
        file.write(text)
      end
    end

    def __with_file(path, default_mode, options)
      path = File.path(path)
      file = if (given = options[:open_args])
               given = Primitive.to_array(given)
               Hash === given.last ? File.new(path, *given[..-2], **given.last) : File.new(path, *given)
             else
               File.new(path, (default_mode unless options[:mode]), **options)
             end
      yield file
    ensure
      file&.close
    end
  end

  def stat = File::Stat.__new(Primitive.stat(self, true, nil))
  def to_io = self
  def pid = fileno && @pid
  def path = @path&.dup
  alias to_path path
  def inspect = "#<#{self.class}:#{closed? ? [@path, '(closed)'].compact.join(' ') : @path || "fd #{fileno}"}>"
end

autoload :ARGF, '<internal:lazy/argf>'
autoload :Dir, '<internal:lazy/dir>'
autoload :Pathname, '<internal:lazy/pathname>'
autoload :FileTest, '<internal:lazy/file_test>'

module Kernel
  def open(*arguments, **options, &)
    return File.open(*arguments, **options, &) unless arguments.first.respond_to?(:to_open)

    opened = arguments.first.to_open(*arguments.drop(1), **options)
    return opened unless block_given?

    begin
      yield opened
    ensure
      IO.__close(opened)
    end
  end

  def gets(...) = ARGF.gets(...)
  def readline(...) = ARGF.readline(...)
  def readlines(...) = ARGF.readlines(...)
  def select(...) = IO.select(...)
  def test(command, *paths) = FileTest.__test(command, paths)
  def Pathname(path) = Pathname === path ? path : Pathname.new(path)
  module_function :Pathname, :open, :gets, :readline, :readlines, :select, :test
end
