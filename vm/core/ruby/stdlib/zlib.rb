# Checksums, deflate and gzip. Data is compressed and expanded whole, in memory.

require 'stringio'

module Zlib
  class Error < StandardError; end
  class DataError < Error; end
  class BufError < Error; end
  DEFAULT_COMPRESSION = -1
  NO_COMPRESSION = 0
  BEST_SPEED = 1
  BEST_COMPRESSION = 9
  MAX_WBITS = 15
  FINISH = 4

  class << self
    def crc32(text = '', start = 0) = Primitive.crc32(IO === text ? text.read : text, start)
    def adler32(text = '', start = 1) = Primitive.adler32(IO === text ? text.read : text, start)
    def deflate(text, level = DEFAULT_COMPRESSION) = Primitive.deflate(text, level, MAX_WBITS)
    def inflate(bytes) = Inflate.new.inflate(bytes)
    def gzip(text, level: nil) = Primitive.deflate(text, level || DEFAULT_COMPRESSION, MAX_WBITS + 16)

    def gunzip(bytes)
      raise GzipFile::Error, 'not in gzip format' unless bytes.b.start_with?("\x1F\x8B".b)

      Inflate.new(MAX_WBITS + 16).inflate(bytes)
    end
  end

  class Deflate
    def self.deflate(...) = Zlib.deflate(...)

    def initialize(level = nil, window_bits = MAX_WBITS)
      @settings = [level || DEFAULT_COMPRESSION, window_bits]
      @input = ''.b
    end

    def <<(text) = tap { @input.append_as_bytes(text) }
    def deflate(text, flush = nil) = (self << text) && flush == FINISH ? finish : ''.b
    def finish = Primitive.deflate(@input.slice!(0..), *@settings)
    def close = @input = nil
  end

  class Inflate
    def self.inflate(...) = Zlib.inflate(...)
    def initialize(window_bits = MAX_WBITS) = @window_bits = window_bits
    def close = nil

    def inflate(bytes)
      case (text = Primitive.inflate(bytes, @window_bits))
      when :truncated then raise BufError, 'buffer error'
      when :corrupt then raise DataError, 'invalid compressed data'
      else text
      end
    end
  end

  # What the reader and the writer share. Both are a StringIO of the plain data.
  module GzipFile
    class Error < Zlib::Error; end
    def self.__use(file)
      return file unless block_given?

      begin
        yield file
      ensure
        file.close unless file.closed?
      end
    end

    def close = finish.tap { |io| io.close if io.respond_to?(:close) }
  end

  class GzipReader < StringIO
    include GzipFile

    def self.wrap(io, **, &) = GzipFile.__use(new(io, **), &)
    def self.open(path, &) = wrap(File.open(path, 'rb'), &)

    def initialize(io, encoding: Encoding.default_external)
      @io = io
      super(Zlib.gunzip(io.read).force_encoding(encoding), 'r')
    end

    def finish = close_read || @io
  end

  class GzipWriter < StringIO
    include GzipFile

    def self.wrap(io, level = nil, &) = GzipFile.__use(new(io, level), &)
    def self.open(path, level = nil, &) = wrap(File.open(path, 'wb'), level, &)

    def initialize(io, level = nil)
      @io = io
      @level = level
      super(''.b, 'w')
    end

    def finish
      raise GzipFile::Error, 'closed gzip stream' if closed?

      close_write
      @io.tap { @io.write(Zlib.gzip(string, level: @level)) }
    end
  end
end
