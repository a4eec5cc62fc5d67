# The files that ARGV names, or else standard input, as one stream.

ARGF = Class.new do
  include Enumerable

  set_temporary_name 'ARGF.class'

  def initialize(*argv)
    @argv = argv
    @lineno = 0
  end

  def argv = @argv
  def lineno = @lineno
  def file = __current || @file
  alias to_io file
  def filename = file && @filename
  alias path filename
  def to_s = 'ARGF'
  alias inspect to_s
  def closed? = file.closed?
  def binmode? = @binary == true
  def inplace_mode = equal?(ARGF) ? $-i : @suffix
  def external_encoding = __encoding(:external_encoding) || Encoding.default_external
  def internal_encoding = __encoding(:internal_encoding)
  def fileno = __stream('').fileno
  alias to_i fileno
  def pos = __stream(' to tell').pos
  alias tell pos
  def seek(...) = __stream(' to seek').seek(...)
  def getc = __take(&:getc)
  def getbyte = __take(&:getbyte)
  def readchar = getc || __end_of_file
  def readbyte = getbyte || __end_of_file
  def readline(...) = gets(...) || __end_of_file
  def readlines(...) = each_line(...).to_a
  alias to_a readlines
  def each_byte(&) = __each(:each_byte, &)
  def each_char(&) = __each(:each_char, &)
  def each_codepoint(&) = __each(:each_codepoint, &)
  def readpartial(length, buffer = nil) = __read_some(buffer, true) { |io| io.readpartial(length, buffer) }
  def to_write_io = @edit ? @edit[2] : raise(IOError, 'not opened for writing')
  def write(...) = to_write_io.write(...)
  def print(...) = to_write_io.print(...)
  def puts(...) = to_write_io.puts(...)
  def putc(...) = to_write_io.putc(...)
  def printf(...) = to_write_io.printf(...)
  def <<(text) = write(text) && self

  def lineno=(number)
    $. = @lineno = Primitive.to_index(number)
  end

  def pos=(position)
    __stream(' to set position').pos = position
  end

  def inplace_mode=(suffix)
    suffix = ('' + suffix).freeze if suffix
    equal?(ARGF) ? $-i = suffix : @suffix = suffix
  end

  def eof?
    raise IOError, 'closed stream' unless __current

    @file.eof?
  end
  alias eof eof?

  def rewind
    io = __stream(' to rewind')
    @lineno -= io.lineno if IO === io
    io.rewind
  end

  def binmode
    @binary = true
    @file.binmode if @open
    self
  end

  def set_encoding(*arguments, **options)
    __stream(' to set encoding').set_encoding(*arguments, **options)
    @encodings = [arguments, options]
    self
  end

  def gets(...)
    line = __take { |io| io.gets(...) }
    $. = @lineno += 1 if line
    line
  end

  def each_line(*arguments, **options)
    return to_enum(:each_line, *arguments, **options) unless block_given?

    while (line = gets(*arguments, **options))
      yield line
    end
    self
  end
  alias each each_line

  def read(length = nil, buffer = nil)
    length &&= Primitive.to_index(length)
    text = buffer&.clear
    __take do |io|
      part = io.read(length && length - (text&.bytesize || 0))
      text = text ? text << part : part if part
      length && text&.bytesize == length
    end
    text
  end

  def read_nonblock(length, buffer = nil, exception: true)
    __read_some(buffer, exception) { |io| io.read_nonblock(length, buffer, exception:) }
  end

  def skip
    if @open
      @file.close unless @file.equal?($stdin)
      __finish_edit
      @open = false
    end
    self
  end

  def close
    __current
    skip
    @lineno = 0 if @argv.empty?
    self
  end

  private

  def __adopt(argv)
    @argv = argv
    self
  end

  def __end_of_file = raise(EOFError, 'end of file reached')
  def __stream(purpose) = __current || raise(ArgumentError, "no stream#{purpose}")
  def __encoding(name) = (@file.__send__(name) if IO === @file)

  # The stream being read, or nil after the last file.
  def __current
    return @filename == '-' ? @file = $stdin : @file if @open && (@named || @argv.empty?)
    return if @argv.empty? && @named

    @named ||= !@argv.empty?
    @filename = @argv.empty? ? +'-' : File.path(@argv.shift)
    @file = @filename == '-' ? $stdin : File.new(@filename)
    __start_edit if @filename != '-' && inplace_mode
    @file.binmode if @binary
    @file.set_encoding(*@encodings.first, **@encodings.last) if @encodings
    @open = true
    @file
  end

  # Sends standard output to a new file, which takes the place of the one being read once that is done with.
  def __start_edit
    @exit_hook ||= at_exit { __finish_edit(keep: $!.nil? || SystemExit === $!) }
    draft = File.new("#{@filename}.#{$$}.new", File::WRONLY | File::CREAT | File::EXCL, 0o600)
    draft.chmod(@file.stat.mode & 0o7777)
    @edit = [File.expand_path(@filename), File.expand_path(draft.path), draft, inplace_mode, $stdout]
    $stdout = draft
  end

  def __finish_edit(keep: true)
    return unless @edit

    path, draft_path, draft, suffix, $stdout = @edit
    @edit = nil
    draft.close
    return File.unlink(draft_path) unless keep

    File.rename(path, path + suffix) unless suffix.empty?
    File.rename(draft_path, path)
  end

  # The first thing that the block gets from any of the remaining files.
  def __take
    while (io = __current)
      found = yield io
      return found if found || !@named

      skip
    end
  end

  def __each(name)
    return to_enum(name) unless block_given?

    __take do |io|
      io.__send__(name) do |item|
        yield item
        break unless @open && @file.equal?(io)
      end
      redo if (io = __current) && !io.eof?
    end
    self
  end

  # The end of a file that is not the last gives an empty string.
  def __read_some(buffer, raises)
    buffer&.clear
    text = begin
      (io = __current) && yield(io)
    rescue EOFError
      nil
    end
    return text if text

    skip if @named
    @argv.empty? ? (__end_of_file if raises) : buffer || +''
  end
end.new.__send__(:__adopt, ARGV)
