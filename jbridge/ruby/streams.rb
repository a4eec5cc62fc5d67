# Ruby's IO as Java's streams, and Java's streams as Ruby's IO.

module Java
  def self.__input_stream(io) = __helper(:Streams).input(io)
  def self.__output_stream(io) = __helper(:Streams).output(io)

  # Of Ruby's streams.
  module StreamMethods
    def to_input_stream = Java.__input_stream(self)
    alias to_inputstream to_input_stream
    def to_output_stream = Java.__output_stream(self)
    alias to_outputstream to_output_stream

    def to_channel = Java.__helper(:Streams).channel(self)

    def __read_for_java(count)
      readpartial(count).to_java_bytes
    rescue EOFError
      nil
    end
  end

  # The methods of an IO over Java's streams, which has no descriptor. Text is UTF-8.
  module StreamIO
    def self.open(input, output) = later { [input, output] }.__resolve

    # The block gives both streams when they are first used, so that until then nothing reflects on their classes.
    def self.later(&streams) = IO.allocate.extend(self).__await(streams)

    def __await(streams)
      @streams = streams
      @pending = ''.b
      @position = 0
      self
    end

    def __resolve
      return self unless @streams

      input, output = @streams.call
      can_seek = input.respond_to?(:available) && java.io.ByteArrayInputStream === input
      input.mark(0) if can_seek
      # Another thread may have come first, and even closed them.
      @input, @output, @can_seek, @streams = input, output, can_seek, nil if @streams
      self
    end

    def read(count = nil, into = nil)
      nil while (count.nil? || @pending.bytesize < count) && __fill
      bytes = __take(count || @pending.bytesize)
      bytes.force_encoding(external_encoding) unless count
      bytes = into.replace(bytes) if into
      bytes unless bytes.empty? && count&.positive?
    end

    def readpartial(count, into = nil)
      raise EOFError, 'end of file reached' if count.positive? && eof?

      read([count, @pending.bytesize].min, into)
    end
    alias sysread readpartial

    def gets(separator = $/, limit = nil, chomp: false)
      separator, limit = $/, separator if separator.is_a?(Integer)
      ending = separator&.empty? ? "\n\n" : separator
      length = __length_through(ending&.b, limit)
      line = __take(length).force_encoding(external_encoding)
      (chomp && ending ? line.chomp(ending) : line) unless line.empty?
    end

    def each_line(*arguments, chomp: false)
      return enum_for(:each_line, *arguments, chomp: chomp) unless block_given?

      while (line = gets(*arguments, chomp: chomp))
        yield line
      end
      self
    end
    alias each each_line

    def getc
      return if eof?

      nil until (letter = @pending.byteslice(0, 4).force_encoding(external_encoding)[0]).valid_encoding? || @pending.bytesize >= 4 || !__fill
      __take(letter.bytesize) && letter
    end

    def getbyte = read(1)&.ord
    def each_byte = block_given? ? tap { yield getbyte until eof? } : enum_for(:each_byte)
    def each_char = block_given? ? tap { yield getc until eof? } : enum_for(:each_char)
    def readline(...) = gets(...) || raise(EOFError, 'end of file reached')
    def readchar = getc || raise(EOFError, 'end of file reached')
    def readbyte = getbyte || raise(EOFError, 'end of file reached')
    def readlines(...) = each_line(...).to_a
    def eof? = @pending.empty? && !__fill
    alias eof eof?

    def ungetc(text)
      @pending.prepend(text.b)
      @position -= text.bytesize
      nil
    end

    def pos = @position
    alias tell pos
    def rewind = seek(0)

    # Only a stream over an array can go back.
    def seek(position, whence = IO::SEEK_SET)
      __resolve
      raise Errno::ESPIPE unless @can_seek && [IO::SEEK_SET, :SET].include?(whence)

      @input.reset
      @pending.clear
      @input.skip(@position = position)
      0
    end
    alias pos= seek

    def write(*objects)
      __resolve
      raise IOError, closed? ? 'closed stream' : 'not opened for writing' unless @output

      objects.sum { |object| object.to_s.tap { |text| __emit(text) }.bytesize }
    end
    alias syswrite write

    def <<(object) = tap { write(object) }
    def print(*objects) = write(*objects) && nil
    def printf(...) = print(format(...))
    def putc(letter) = write(letter.is_a?(String) ? letter[0] : (letter & 0xff).chr) && letter
    def puts(*objects) = print(StringIO.new.tap { |lines| lines.puts(*objects) }.string)
    def flush = tap { @output&.flush }
    def sync = true
    def sync=(_); end
    def tty? = false
    alias isatty tty?
    def fileno = nil
    def external_encoding = @encoding || Encoding::UTF_8
    def internal_encoding = nil
    def set_encoding(encoding, *) = tap { @encoding = Encoding.find(encoding.to_s[/[^:]+/]) }
    def binmode = set_encoding(Encoding::BINARY)
    def binmode? = @encoding == Encoding::BINARY
    def closed? = @streams.nil? && @input.nil? && @output.nil?
    def inspect = "#<#{self.class}:(Java stream)>"

    def close
      __resolve
      [@input, @output].each { |stream| stream&.close }
      @pending.clear
      @input = @output = nil
    end

    private

    def __emit(text)
      return @output.write(text.to_java_bytes) unless java.io.Writer === @output

      @output.write((text.encoding == Encoding::BINARY ? text.dup.force_encoding(Encoding::UTF_8) : text).scrub)
      @output.flush
    end

    # Says whether there was more.
    def __fill
      __resolve
      raise IOError, closed? ? 'closed stream' : 'not opened for reading' unless @input

      more = Java.__helper(:Streams).readSome(@input)
      more && (@pending << more.b)
    end

    def __take(count)
      taken = @pending.byteslice(0, count)
      @pending = @pending.byteslice(taken.bytesize..)
      @position += taken.bytesize
      taken
    end

    def __length_through(ending, limit)
      searched = 0
      until (found = ending && @pending.byteindex(ending, searched)) || (limit && @pending.bytesize >= limit)
        searched = [@pending.bytesize - ending.to_s.bytesize, 0].max
        break unless __fill
      end
      [found ? found + ending.bytesize : @pending.bytesize, *limit].min
    end
  end

  %w[java.io.InputStream java.io.Reader].each do |type|
    __add(type) do
      def to_io(**) = StreamIO.open(self, nil)
    end
  end

  %w[java.io.OutputStream java.io.Writer].each do |type|
    __add(type) do
      def to_io(**) = StreamIO.open(nil, self)
    end
  end

  __add('java.nio.channels.Channel') do
    def to_io(**)
      channels = java.nio.channels
      StreamIO.open((channels.Channels.newInputStream(self) if is_a?(channels.ReadableByteChannel)),
                    (channels.Channels.newOutputStream(self) if is_a?(channels.WritableByteChannel)))
    end
  end

  __add('java.net.URL') do
    def open(*) = block_given? ? openStream.use { |stream| yield stream.to_io } : openStream.to_io
  end
end

[IO, StringIO].each { |stream| stream.include(Java::StreamMethods) }
