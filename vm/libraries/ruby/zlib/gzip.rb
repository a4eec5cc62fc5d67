# The gzip format (RFC 1952), on top of zlib's raw streams.

module Zlib
  def self.gzip(text, level: nil, strategy: nil)
    require 'stringio'
    writer = GzipWriter.new(StringIO.new(''.b), level, strategy)
    writer.mtime = 0
    writer.write(Primitive.library_string(text))
    writer.finish.string
  end

  def self.gunzip(bytes)
    require 'stringio'
    GzipReader.wrap(StringIO.new(Primitive.library_string(bytes))) do |reader|
      reader.read.force_encoding(Encoding::BINARY)
    end
  end

  class GzipFile
    class Error < Zlib::Error
      attr_reader :input
    end

    class NoFooter < Error; end
    class CRCError < Error; end
    class LengthError < Error; end

    MAGIC = "\x1F\x8B".b.freeze
    HAS_CHECKSUM = 2
    HAS_EXTRA = 4
    HAS_NAME = 8
    HAS_COMMENT = 16
    # The header's extra flags, for the levels that have them.
    LEVEL_FLAGS = { BEST_SPEED => 4, BEST_COMPRESSION => 2 }.freeze
    private_constant :MAGIC, :HAS_CHECKSUM, :HAS_EXTRA, :HAS_NAME, :HAS_COMMENT, :LEVEL_FLAGS

    def self.wrap(*arguments, **options)
      file = new(*arguments, **options)
      return file unless block_given?

      begin
        yield file
      ensure
        file.close unless file.closed?
      end
    end

    def self.__open(path, mode, *arguments, **options, &)
      file = File.open(path, mode)
      result = wrap(file, *arguments, **options, &)
      file = nil
      result
    ensure
      file&.close
    end

    def to_io = __open && @io
    def crc = __open && @crc
    def level = __open && @level
    def os_code = __open && @os_code
    def mtime = __open && Time.at(@mtime || 0)
    def orig_name = __open && @name&.dup
    def comment = __open && @comment&.dup
    def external_encoding = @external
    def sync = __open && @sync
    def closed? = @closed

    def sync=(sync)
      @sync = sync ? true : false
    end

    def finish
      __open
      begin
        __finish
      ensure
        @closed = true
        Primitive.zstream_end(@stream)
      end
      @io
    end

    def close
      io = to_io
      begin
        finish
      ensure
        io.close if io.respond_to?(:close)
      end
    end

    private

    def __attach(io, stream, encoding: nil, external_encoding: nil, internal_encoding: nil, **conversion)
      @io = io
      @stream = stream
      @crc = 0
      @sync = @closed = false
      external, internal = String === encoding ? encoding.split(':') : encoding
      @external = Encoding.find(external_encoding || external || Encoding.default_external)
      @internal = (internal_encoding || internal)&.then { |name| Encoding.find(name) }
      @conversion = conversion.slice(:invalid, :undef, :replace, :fallback, :xml, :newline)
      define_singleton_method(:path) { io.path } if io.respond_to?(:path)
    end

    def __open = !@closed || raise(Error, 'closed gzip stream')
  end

  class GzipWriter < GzipFile
    def self.open(path, *arguments, &) = __open(path, 'wb', *arguments, &)

    def initialize(io, level = nil, strategy = nil, **options)
      @level = level || DEFAULT_COMPRESSION
      @os_code = OS_CODE
      @started = false
      __attach(io, Primitive.deflate_new(@level, -MAX_WBITS, DEF_MEM_LEVEL, strategy || DEFAULT_STRATEGY), **options)
    end

    def mtime=(time)
      __before_header
      @mtime = Integer(time)
    end

    def orig_name=(name)
      __before_header
      @name = Primitive.library_string(name).b[/\A[^\0]*/]
    end

    def comment=(comment)
      __before_header
      @comment = Primitive.library_string(comment).b[/\A[^\0]*/]
    end

    def pos = __open && Primitive.zstream_counters(@stream)[0]
    alias tell pos
    alias total_in pos
    def total_out = __open && Primitive.zstream_counters(@stream)[1]

    def write(*objects)
      objects.sum do |object|
        text = object.to_s
        text = text.encode(@external, **@conversion) if @internal && @external != Encoding::BINARY
        @crc = Primitive.crc32(text, crc)
        __deflate(text.b, @sync ? SYNC_FLUSH : NO_FLUSH)
        text.bytesize
      end
    end

    def <<(object)
      write(object)
      self
    end

    def print(*objects)
      write(*objects, *$\)
      nil
    end

    def printf(template, *objects) = print(format(template, *objects))

    def putc(character)
      write(String === character ? character[0] : (Primitive.library_integer(character) & 255).chr)
      character
    end

    def puts(*objects)
      require 'stringio'
      write(StringIO.new(''.b).tap { |lines| lines.puts(*objects) }.string)
      nil
    end

    def flush(flush = SYNC_FLUSH)
      __open && __deflate(''.b, flush)
      @io.flush if @io.respond_to?(:flush)
      self
    end

    private

    def __before_header = __open && @started && raise(GzipFile::Error, 'header is already written')

    def __header
      @started = true
      @mtime ||= Time.now.to_i
      flags = (@name ? HAS_NAME : 0) | (@comment ? HAS_COMMENT : 0)
      fixed = [MAGIC, 8, flags, @mtime, LEVEL_FLAGS.fetch(@level, 0), @os_code].pack('a2CCVCC')
      [@name, @comment].compact.each_with_object(fixed) { |text, header| header << text << 0 }
    end

    def __deflate(input, flush)
      output = @started ? ''.b : __header
      Primitive.zstream_run(@stream, input, output, flush, nil)
      output << [@crc, pos].pack('VV') if flush == FINISH
      @io.write(output) unless output.empty?
    end

    def __finish = __deflate(''.b, FINISH)
  end

  class GzipReader < GzipFile
    include Enumerable

    # The most that is read or inflated at a time.
    STEP = 65_536
    private_constant :STEP

    def self.open(path, &) = __open(path, 'rb', &)

    # Reads all the members of a file.
    def self.zcat(io, options = {}, &block)
      text = nil
      loop do
        reader = new(io, **options)
        block ? reader.each(&block) : text = text ? text << reader.read : reader.read
        unused = reader.unused
        reader.finish
        io.pos -= unused.bytesize if unused
        return text if io.eof?
      end
    end

    def initialize(io, options = {})
      __attach(io, Primitive.inflate_new(-MAX_WBITS), **options)
      @input = ''.b
      @taken = 0
      __start
    end

    def lineno = __open && @lineno

    def lineno=(number)
      @lineno = Primitive.library_integer(number)
    end

    def total_in = __open && Primitive.zstream_counters(@stream)[0]
    def total_out = __open && Primitive.zstream_counters(@stream)[1]
    def pos = total_out - __ahead
    alias tell pos
    def eof? = !__buffer(1)
    alias eof eof?

    def unused
      return unless __open && @ended && __ahead == 0

      __check_footer
      @input.dup unless @input.empty?
    end

    def rewind
      __open && @io.seek(-@taken, IO::SEEK_CUR)
      Primitive.zstream_reset(@stream)
      @input = ''.b
      @taken = @crc = 0
      __start
      0
    end

    def read(length = nil, buffer = nil)
      text = length ? __read_bytes(__length(length)) : __decode(__read_bytes(Float::INFINITY) || ''.b)
      buffer&.replace(text || '')
      text && (buffer || text)
    end

    def readpartial(length, buffer = nil)
      length = __length(length)
      raise EOFError, 'end of file reached' unless length == 0 || __buffer(1)

      read([length, __ahead].min, buffer)
    end

    def getbyte = __read_bytes(1)&.getbyte(0)

    def getc
      __buffer(4)
      __decode(__cut(@output.byteslice(@position, 4).force_encoding(@external)[0].bytesize)) unless eof?
    end

    def ungetbyte(byte) = __unread(String === byte ? byte.b[0] : (Primitive.library_integer(byte) & 255).chr)

    def ungetc(text)
      return ungetbyte(text) if Integer === text

      text = Primitive.library_string(text)
      __unread(@internal ? text.encode(@external) : text)
    end

    def gets(separator = $/, limit = nil, chomp: false)
      separator, limit = $/, separator unless separator.nil? || limit || separator.respond_to?(:to_str)
      limit &&= Primitive.library_integer(limit)
      return __decode(''.b) if limit == 0

      paragraph = separator && Primitive.library_string(separator).empty?
      separator = paragraph ? "\n\n" : separator&.to_str&.b
      __skip_newlines if paragraph
      return if eof?

      line = __cut(__line_length(separator, (limit if limit&.positive?)))
      __skip_newlines if paragraph
      @lineno += 1
      __decode(chomp && separator ? line.chomp(separator) : line)
    end

    def readbyte = getbyte || __end_of_file
    def readchar = getc || __end_of_file
    def readline(...) = gets(...) || __end_of_file
    def readlines(...) = each(...).to_a

    def each(*arguments, **options)
      return to_enum(:each, *arguments, **options) unless block_given?

      while (line = gets(*arguments, **options))
        yield line
      end
      self
    end
    alias each_line each

    def each_byte
      return to_enum(:each_byte) unless block_given?

      yield getbyte until eof?
    end

    def each_char
      return to_enum(:each_char) unless block_given?

      yield getc until eof?
    end

    private

    def __end_of_file = raise(EOFError, 'end of file reached')

    def __length(length)
      length = Primitive.library_integer(length)
      length < 0 ? raise(ArgumentError, "negative length #{length} given") : length
    end

    def __decode(bytes)
      bytes.force_encoding(@external)
      @internal ? bytes.encode(@internal, **@conversion) : bytes
    end

    def __fetch
      chunk = @io.respond_to?(:readpartial) ? @io.readpartial(STEP) : @io.read(STEP)
      return if chunk.nil? || chunk.empty?

      @taken += chunk.bytesize
      @input << chunk.b
    rescue EOFError
      nil
    end

    def __raw(length, kind = GzipFile::Error, problem = 'not in gzip format')
      __fetch or raise kind, problem while @input.bytesize < length
      @input.slice!(0, length)
    end

    def __raw_text
      __fetch or raise GzipFile::Error, 'not in gzip format' until (length = @input.byteindex("\0"))
      __raw(length + 1).chop
    end

    def __start
      magic, method, flags, @mtime, level, @os_code = __raw(10).unpack('a2CCVCC')
      raise GzipFile::Error, 'not in gzip format' unless magic == MAGIC
      raise GzipFile::Error, 'unsupported compression method' unless method == 8
      raise GzipFile::Error, format('unknown flags 0x%02x', flags) if flags > 31

      @level = LEVEL_FLAGS.key(level) || 6
      __raw(__raw(2).unpack1('v')) if flags.anybits?(HAS_EXTRA)
      @name = __raw_text if flags.anybits?(HAS_NAME)
      @comment = __raw_text if flags.anybits?(HAS_COMMENT)
      __raw(2) if flags.anybits?(HAS_CHECKSUM)
      @output = ''.b
      @position = @lineno = 0
      @ended = @checked = false
    end

    def __ahead = @output.bytesize - @position

    # Inflates until `length` bytes are ahead; says whether there were so many.
    def __buffer(length)
      __open
      __inflate until __ahead >= length || @ended
      __check_footer if @ended && __ahead == 0
      __ahead >= length
    end

    def __inflate
      part = ''.b
      until (state = Primitive.zstream_run(@stream, @input, part, SYNC_FLUSH, STEP)) || !part.empty?
        __fetch or raise GzipFile::Error, 'unexpected end of file'
      end
      @ended = state == :end
      @crc = Primitive.crc32(part, @crc)
      @output = @output.byteslice(@position..) if @position > 0
      @position = 0
      @output << part
    end

    def __check_footer
      return if @checked

      @checked = true
      crc, length = __raw(8, NoFooter, 'footer is not found').unpack('VV')
      raise CRCError, 'invalid compressed data -- crc error' unless crc == @crc
      raise LengthError, 'invalid compressed data -- length error' unless length == total_out & 0xffffffff
    end

    def __cut(length)
      @position += length
      @output.byteslice(@position - length, length)
    end

    def __read_bytes(length)
      return unless __buffer(length) || __ahead > 0

      bytes = __cut([length, __ahead].min)
      __check_footer if length.infinite?
      bytes
    end

    def __unread(text)
      __open
      @output = text.b << @output.byteslice(@position..)
      @position = 0
      nil
    end

    def __skip_newlines
      @position += 1 while __buffer(1) && @output.getbyte(@position) == 10
    end

    def __line_length(separator, limit)
      searched = 0
      until (found = separator && @output.byteindex(separator, @position + searched)) || (limit && __ahead >= limit)
        searched = [__ahead - separator.bytesize, 0].max if separator
        break unless __buffer(__ahead + 1)
      end
      length = found ? found + separator.bytesize - @position : __ahead
      limit && limit < length ? __character_end(limit) : length
    end

    def __character_end(length)
      __buffer(length + 4)
      characters = @output.byteslice(@position, length + 4).force_encoding(@external).each_char
      characters.inject(0) { |total, character| total < length ? total + character.bytesize : total }
    end

    def __finish = (__check_footer if @ended && __ahead == 0)
  end
end
