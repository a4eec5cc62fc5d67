# Ruby's IO as Java's streams, and Java's streams as something that reads and writes like an IO.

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

  # A Java stream with the common methods of IO. Text is UTF-8.
  class StreamIO
    include Enumerable

    def initialize(input, output)
      @input = input && java.io.BufferedInputStream.new(input)
      @output = output
    end

    def read(count = nil)
      return __text(__input.readAllBytes) unless count

      bytes = String.from_java_bytes(__input.readNBytes(count))
      bytes unless bytes.empty? && count.positive?
    end

    def gets(chomp: false)
      line = __text(Java.__helper(:Streams).line(__input))
      (chomp ? line.chomp : line) unless line.empty?
    end

    def each_line(chomp: false)
      return enum_for(:each_line, chomp: chomp) unless block_given?

      while (line = gets(chomp: chomp))
        yield line
      end
      self
    end
    alias each each_line

    def readline(chomp: false) = gets(chomp: chomp) || raise(EOFError, 'end of file reached')
    def readlines(chomp: false) = each_line(chomp: chomp).to_a
    def getbyte = (byte = __input.read).negative? ? nil : byte

    def eof?
      __input.mark(1)
      getbyte.nil?.tap { __input.reset }
    end

    def write(*objects)
      raise IOError, closed? ? 'closed stream' : 'not opened for writing' unless @output

      objects.sum { |object| object.to_s.to_java_bytes.tap { |bytes| @output.write(bytes) }.length }
    end

    def <<(object) = tap { write(object) }
    def print(*objects) = write(*objects) && nil
    def printf(...) = print(format(...))
    def puts(*objects) = print(StringIO.new.tap { |lines| lines.puts(*objects) }.string)
    def flush = tap { @output&.flush }
    def closed? = @input.nil? && @output.nil?

    def close
      [@input, @output].each { |stream| stream&.close }
      @input = @output = nil
    end

    private

    def __input = @input || raise(IOError, closed? ? 'closed stream' : 'not opened for reading')
    def __text(bytes) = String.from_java_bytes(bytes, Encoding::UTF_8)
  end

  __add('java.io.InputStream') do
    def to_io = StreamIO.new(self, nil)
  end

  __add('java.io.OutputStream') do
    def to_io = StreamIO.new(nil, self)
  end

  __add('java.nio.channels.Channel') do
    def to_io
      channels = java.nio.channels
      StreamIO.new((channels.Channels.newInputStream(self) if is_a?(channels.ReadableByteChannel)),
                   (channels.Channels.newOutputStream(self) if is_a?(channels.WritableByteChannel)))
    end
  end

  __add('java.net.URL') do
    def open = block_given? ? openStream.use { |stream| yield stream.to_io } : openStream.to_io
  end
end

require 'stringio'
[IO, StringIO].each { |stream| stream.include(Java::StreamMethods) }
