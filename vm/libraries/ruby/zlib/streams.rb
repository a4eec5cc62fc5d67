# Checksums, and the streams that deflate and inflate.

module Zlib
  VERSION = '3.2.3'
  ZLIB_VERSION = Primitive.zlib_version

  class Error < StandardError; end
  %i[StreamEnd NeedDict DataError StreamError MemError BufError VersionError InProgressError].each do |name|
    const_set(name, Class.new(Error))
  end

  {
    BINARY: 0, ASCII: 1, TEXT: 1, UNKNOWN: 2,
    NO_COMPRESSION: 0, BEST_SPEED: 1, BEST_COMPRESSION: 9, DEFAULT_COMPRESSION: -1,
    DEFAULT_STRATEGY: 0, FILTERED: 1, HUFFMAN_ONLY: 2, RLE: 3, FIXED: 4,
    MAX_WBITS: 15, DEF_MEM_LEVEL: 8, MAX_MEM_LEVEL: 9, NO_FLUSH: 0, SYNC_FLUSH: 2, FULL_FLUSH: 3, FINISH: 4,
    OS_MSDOS: 0, OS_AMIGA: 1, OS_VMS: 2, OS_UNIX: 3, OS_VMCMS: 4, OS_ATARI: 5, OS_OS2: 6, OS_MACOS: 7, OS_ZSYSTEM: 8,
    OS_CPM: 9, OS_TOPS20: 10, OS_WIN32: 11, OS_QDOS: 12, OS_RISCOS: 13, OS_UNKNOWN: 255, OS_CODE: 3
  }.each { |name, number| const_set(name, number) }

  def self.__checksum(text, start, initial)
    sum = start ? Primitive.library_integer(start) : initial
    return initial if text.nil?
    return yield text, sum unless IO === text

    while (chunk = text.read(65_536))
      sum = yield chunk, sum
    end
    sum
  end

  module_function

  def zlib_version = ZLIB_VERSION.dup
  def crc32(text = nil, start = nil) = Zlib.__checksum(text, start, 0) { |part, sum| Primitive.crc32(part, sum) }
  def adler32(text = nil, start = nil) = Zlib.__checksum(text, start, 1) { |part, sum| Primitive.adler32(part, sum) }
  def crc32_combine(first, second, length) = Primitive.checksum_combine(true, first, second, length)
  def adler32_combine(first, second, length) = Primitive.checksum_combine(false, first, second, length)
  def crc_table = Array.new(256) { |byte| Primitive.crc32(byte.chr, 0xffffffff) ^ 0xffffffff }
  def deflate(...) = Deflate.deflate(...)
  def inflate(...) = Inflate.inflate(...)

  class ZStream
    # How much output a block gets at a time.
    CHUNK = 16_384
    private_constant :CHUNK

    def total_in = Primitive.zstream_counters(@stream)[0]
    def total_out = Primitive.zstream_counters(@stream)[1]
    def adler = Primitive.zstream_counters(@stream)[2]
    def data_type = Primitive.zstream_counters(@stream)[3]
    def avail_in = @input.bytesize
    def avail_out = @room

    def avail_out=(size)
      @room = size
    end

    def finished? = __ready && @finished
    alias stream_end? finished?
    def closed? = @closed
    alias ended? closed?

    def close
      __ready
      Primitive.zstream_end(@stream)
      @closed = true
      nil
    end
    alias end close

    def reset
      Primitive.zstream_reset(@stream)
      __start(@stream)
      nil
    end

    def finish(&)
      __run('', FINISH, &)
      __take(&)
    end

    def flush_next_in
      input = @input
      @input = ''.b
      input
    end

    def flush_next_out(&) = __take(&)

    private

    def __start(stream)
      @stream = stream
      @input = ''.b
      @output = ''.b
      @room = 0
      @finished = @closed = false
    end

    def __ready = !@closed || raise(Error, 'stream is not ready')

    def __run(text, flush)
      __ready
      text = Primitive.library_string(text).b
      @input.empty? ? @input = text : @input << text
      until @finished
        case Primitive.zstream_run(@stream, @input, @output, flush, (CHUNK if block_given?))
        when :full then yield __take
        when :end then @finished = true
        when :dictionary then __supply_dictionary
        else flush == FINISH ? raise(BufError, 'buffer error') : break
        end
      end
    end

    # With a block, a part of a chunk waits for the rest.
    def __take
      return if block_given? && !@finished

      output = @output
      @output = ''.b
      return output unless block_given?

      yield output
      nil
    end

    def __once(text, &)
      __run(text, FINISH, &)
      __take(&)
    ensure
      close
    end
  end

  class Deflate < ZStream
    def self.deflate(text, level = nil, &) = new(level).__send__(:__once, text, &)

    def initialize(level = nil, window_bits = nil, memory_level = nil, strategy = nil)
      __start(Primitive.deflate_new(level || DEFAULT_COMPRESSION, window_bits || MAX_WBITS,
                                    memory_level || DEF_MEM_LEVEL, strategy || DEFAULT_STRATEGY))
    end

    def deflate(text, flush = NO_FLUSH, &)
      raise StreamError, 'stream error' if finished? && text && !text.empty?

      text.nil? ? __run('', FINISH, &) : __run(text, flush || NO_FLUSH, &)
      __take(&)
    end

    def <<(text)
      text.nil? ? __run('', FINISH) : __run(text, NO_FLUSH)
      self
    end

    def flush(flush = SYNC_FLUSH, &)
      __run('', flush, &) unless flush == NO_FLUSH
      __take(&)
    end

    def params(level, strategy)
      Primitive.deflate_params(@stream, @output, level || DEFAULT_COMPRESSION, strategy || DEFAULT_STRATEGY)
    end

    def set_dictionary(dictionary)
      Primitive.zstream_set_dictionary(@stream, dictionary)
      dictionary
    end

    private

    def initialize_copy(_original)
      @stream = Primitive.deflate_copy(@stream)
      @input = @input.dup
      @output = @output.dup
    end
  end

  class Inflate < ZStream
    def self.inflate(bytes, &) = new.__send__(:__once, bytes, &)

    def initialize(window_bits = nil)
      __start(Primitive.inflate_new(window_bits || MAX_WBITS))
      @dictionaries = {}
    end

    def inflate(bytes, buffer: nil, &)
      raise TypeError, 'buffer argument must be a string' unless buffer.nil? || String === buffer

      if finished?
        @output << Primitive.library_string(bytes).b if bytes
        return bytes ? ''.b : __take
      end
      bytes.nil? ? __run('', FINISH, &) : __run(bytes, SYNC_FLUSH, &)
      output = __take(&)
      __pass_through
      buffer && output ? buffer.replace(output) : output
    end

    def <<(bytes)
      bytes.nil? ? __run('', FINISH) : __run(bytes, SYNC_FLUSH)
      __pass_through
      self
    end

    def add_dictionary(dictionary)
      @dictionaries[Zlib.adler32(dictionary)] = dictionary
      nil
    end

    def set_dictionary(dictionary)
      Primitive.zstream_set_dictionary(@stream, dictionary)
      __run('', SYNC_FLUSH) unless @input.empty?
      dictionary
    end

    def sync(bytes) = Primitive.inflate_sync(@stream, @input << Primitive.library_string(bytes).b)

    private

    def __supply_dictionary
      Primitive.zstream_set_dictionary(@stream, @dictionaries.fetch(adler) { raise NeedDict, 'need dictionary' })
    end

    # What follows the end of the stream comes out as it went in.
    def __pass_through = (@output << flush_next_in if @finished)
  end
end
