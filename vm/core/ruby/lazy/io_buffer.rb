# IO::Buffer. Its memory is a binary String, or for a shared mapping the file itself, so no misuse of it can crash.

class IO::Buffer
  include Comparable

  class LockedError < RuntimeError; end
  class AllocationError < RuntimeError; end
  class AccessError < RuntimeError; end
  class InvalidatedError < RuntimeError; end
  class MaskError < ArgumentError; end

  PAGE_SIZE = 4096
  DEFAULT_SIZE = 64 * PAGE_SIZE
  EXTERNAL = 1
  INTERNAL = 2
  MAPPED = 4
  SHARED = 8
  LOCKED = 32
  PRIVATE = 64
  READONLY = 128
  LITTLE_ENDIAN = HOST_ENDIAN = 4
  BIG_ENDIAN = NETWORK_ENDIAN = 8
  # The directive of `pack` for each type of value, and its size.
  TYPES = { U8: ['C', 1], S8: ['c', 1], u16: ['S<', 2], U16: ['S>', 2], s16: ['s<', 2], S16: ['s>', 2],
            u32: ['L<', 4], U32: ['L>', 4], s32: ['l<', 4], S32: ['l>', 4], u64: ['Q<', 8], U64: ['Q>', 8],
            s64: ['q<', 8], S64: ['q>', 8], f32: ['e', 4], F32: ['g', 4], f64: ['E', 8], F64: ['G', 8] }.freeze

  StringMemory = Data.define(:text) do
    def read(offset, length) = text.byteslice(offset, length).b

    def write(offset, bytes)
      encoding = text.encoding
      text.force_encoding(Encoding::BINARY).bytesplice(offset, bytes.bytesize, bytes.b).force_encoding(encoding)
    end
  end

  FileMemory = Data.define(:file, :start) do
    def read(offset, length) = file.pread(length, start + offset).ljust(length, "\0")
    def write(offset, bytes) = file.pwrite(bytes, start + offset)
  end
  private_constant :TYPES, :StringMemory, :FileMemory

  class << self
    def for(text)
      text = '' + text unless String === text
      flags = EXTERNAL | (text.frozen? || !block_given? ? READONLY : 0)
      buffer = allocate.__adopt(StringMemory.new(block_given? ? text : text.dup), text.bytesize, flags)
      return buffer unless block_given?

      begin
        yield buffer
      ensure
        buffer.__adopt(nil, 0, 0)
      end
    end

    def string(length, &block)
      if Integer === length && Primitive.to_index(length) < 0
        raise ArgumentError, 'negative string size (or size too big)'
      end

      text = "\0".b * __size(length)
      raise LocalJumpError, 'no block given' unless block

      self.for(text, &block)
      text
    end

    def map(file, size = nil, offset = 0, flags = 0)
      offset = Primitive.to_index(offset)
      raise ArgumentError, 'Invalid negative or zero file size!' if (whole = file.size) == 0
      raise ArgumentError, "Size can't be zero!" if size && __size(size) == 0
      raise ArgumentError, "Size can't be larger than file size!" if size && size > whole
      raise ArgumentError, "Offset can't be negative!" if offset < 0
      raise ArgumentError, 'Offset too large!' if offset + (size ||= whole - offset) > whole || size <= 0

      flags &= PRIVATE | READONLY
      if flags.anybits?(PRIVATE)
        return allocate.__adopt(StringMemory.new(file.pread(size, offset)), size, MAPPED | flags)
      end
      raise Errno::EACCES, 'io_buffer_map_file:mmap' if flags == 0 && file.fcntl(3) & 3 != File::RDWR

      allocate.__adopt(FileMemory.new(file.dup, offset), size, MAPPED | EXTERNAL | SHARED | flags)
    end

    def size_of(types) = Array === types ? types.sum { |type| size_of(type) } : __type(types).last
    def __type(name) = TYPES.fetch(name) { raise ArgumentError, 'Invalid type name!' }

    def __size(number, role = 'Size')
      raise TypeError, 'not an Integer' unless Integer === number

      number < 0 ? raise(ArgumentError, "#{role} can't be negative!") : number
    end
  end

  def initialize(size = DEFAULT_SIZE, flags = (automatic = true))
    size = IO::Buffer.__size(size)
    flags = automatic ? (size >= PAGE_SIZE ? MAPPED : INTERNAL) : IO::Buffer.__size(flags, 'Flags')
    return __adopt(nil, 0, 0) if size == 0
    raise AllocationError, 'Could not allocate buffer!' if flags.nobits?(INTERNAL | MAPPED)

    __adopt(StringMemory.new("\0".b * size), size, flags)
  end

  def initialize_copy(other) = initialize(other.size).set_string(other.get_string)
  def size = @size
  def empty? = @size == 0
  def null? = @memory.nil?
  def valid? = !@source || (@source.__holds?(@memory, @offset + @size) && @source.valid?)
  { external?: EXTERNAL, internal?: INTERNAL, mapped?: MAPPED, shared?: SHARED, locked?: LOCKED, private?: PRIVATE,
    readonly?: READONLY }.each { |name, flag| define_method(name) { @flags.anybits?(flag) } }
  def <=>(other) = (size <=> other.size).nonzero? || get_string <=> other.get_string
  def free = locked? ? raise(LockedError, 'Buffer is locked!') : __adopt(nil, 0, 0)

  def locked
    raise LockedError, 'Buffer already locked!' if locked?

    begin
      @flags |= LOCKED
      yield self
    ensure
      @flags &= ~LOCKED
    end
  end

  def transfer
    raise LockedError, 'Cannot transfer ownership of locked buffer!' if locked?

    self.class.allocate.__adopt(@memory, @size, @flags, @offset, @source).tap { free }
  end

  def resize(size)
    size = IO::Buffer.__size(size)
    raise LockedError, 'Cannot resize locked buffer!' if locked?
    return initialize(size) if null?
    raise AccessError, 'Cannot resize external buffer!' if external?
    return free if size == 0
    return __adopt(StringMemory.new(get_string.ljust(size, "\0")[0, size]), size, INTERNAL) if @source

    text = @memory.text
    size > @size ? text << "\0".b * (size - @size) : text.slice!(size..)
    __adopt(@memory, size, @flags)
  end

  def slice(offset = 0, length = nil)
    length = __extent(offset, length)
    # A slice of a string outlives the buffer that it was cut from.
    source = external? && !mapped? ? nil : @source || self
    self.class.allocate.__adopt(@memory, length, @flags & READONLY, @offset + offset, source)
  end

  def get_string(offset = 0, length = nil, encoding = Encoding::BINARY)
    ((length = __extent(offset, length)) == 0 ? ''.b : @memory.read(@offset + offset, length)).force_encoding(encoding)
  end

  def set_string(text, offset = 0, length = nil, source_offset = 0)
    raise AccessError, 'Buffer is not writable!' if readonly? || frozen?
    raise ArgumentError, 'The given source offset is bigger than the buffer size!' if source_offset > text.bytesize

    bytes = text.byteslice(IO::Buffer.__size(source_offset, 'Offset'), length || text.bytesize)
    if length && bytes.bytesize < length
      raise ArgumentError, 'Specified source offset+length is bigger than the buffer size!'
    end

    @memory.write(@offset + offset, bytes) if __extent(offset, bytes.bytesize) > 0
    bytes.bytesize
  end

  def copy(source, ...) = set_string(source.get_string, ...)
  def clear(value, offset = 0, length = nil) = set_string([value].pack('C') * __extent(offset, length), offset) && self
  def get_value(type, offset) = get_string(offset, __fit(type, offset)).unpack1(TYPES[type].first)

  def set_value(type, offset, value)
    offset + set_string([value].pack(IO::Buffer.__type(type).first), offset, __fit(type, offset))
  end

  def get_values(types, offset) = types.map { |type| get_value(type, offset).tap { offset += TYPES[type].last } }

  def set_values(types, offset, values)
    types.zip(values).inject(offset) { |at, (type, value)| set_value(type, at, value) }
  end

  def values(type, offset = 0, count = nil) = each(type, offset, count).map { |_, value| value }

  def each(type, offset = 0, count = nil)
    return to_enum(:each, type, offset, count) unless block_given?

    step = IO::Buffer.size_of(type)
    (count || (size - offset) / step).times { |index| yield offset + index * step, get_value(type,
      offset + index * step) }
    self
  end

  def each_byte(offset = 0, count = nil)
    block_given? ? each(:U8, offset, count) { |_, byte| yield byte } : to_enum(:each_byte, offset, count)
  end

  { :& => :and!, :| => :or!, :^ => :xor! }.each do |operator, in_place|
    define_method(operator) { |mask| IO::Buffer.new(size).tap { |result| result.set_string(__masked(operator, mask)) } }
    define_method(in_place) { |mask| set_string(__masked(operator, mask)) && self }
  end
  def ~ = self ^ IO::Buffer.for("\xff")
  def not! = xor!(IO::Buffer.for("\xff"))

  def read(io, length = nil, offset = 0) = __fill(length, offset) { |room, _| io.readpartial(room) }
  def pread(io, from, length = nil, offset = 0) = __fill(length, offset) { |room, done| io.pread(room, from + done) }
  def write(io, length = nil, offset = 0) = io.write(get_string(offset, length&.nonzero?)).tap { io.flush }
  def pwrite(io, from, length = nil, offset = 0) = io.pwrite(get_string(offset, length&.nonzero?), from)

  def hexdump(offset = 0, length = nil, width = 16)
    return if null?

    rows = get_string(offset, [length || size, size - offset].min).bytes.each_slice(width).with_index
    rows.map do |bytes, row|
      shown = bytes.map { |byte| format(' %02x', byte) }.join.ljust(3 * width)
      format('0x%08x:%s %s', offset + row * width, shown, bytes.pack('C*').tr('^ -~', '.'))
    end.join("\n")
  end

  def to_s
    states = %w[null external internal mapped shared locked private readonly].select { |name| __send__(:"#{name}?") }
    ["#<#{self.class} #{format('0x%016x', null? ? 0 : @memory.object_id + @offset)}+#{size}", *states.map(&:upcase),
     *('SLICE' if @source), *('INVALID' unless valid?)].join(' ') << '>'
  end

  def inspect
    return to_s if empty? || !valid?

    "#{self}\n#{hexdump(0, 512)}#{"\n(and #{size - 512} more bytes not printed)" if size > 512}"
  end

  def __holds?(memory, length) = @memory.equal?(memory) && length <= @offset + @size

  def __adopt(memory, size, flags, offset = 0, source = nil)
    @memory, @size, @flags, @offset, @source = memory, size, flags, offset, source
    self
  end

  private

  def __extent(offset, length)
    raise InvalidatedError, 'Buffer has been invalidated!' unless valid?
    if IO::Buffer.__size(offset, 'Offset') > size && !length
      raise ArgumentError, 'The given offset is bigger than the buffer size!'
    end

    length = length ? IO::Buffer.__size(length, 'Length') : size - offset
    offset + length > size ? raise(ArgumentError, 'Specified offset+length is bigger than the buffer size!') : length
  end

  def __fit(type, offset)
    length = IO::Buffer.size_of(type)
    offset + length > size ? raise(ArgumentError, "Type extends beyond end of buffer (offset=#{offset} > size=#{size})!") : length
  end

  def __masked(operator, mask)
    unless IO::Buffer === mask
      raise TypeError, "wrong argument type #{mask.nil? ? 'nil' : mask.class} (expected IO::Buffer)"
    end
    raise MaskError, 'Zero-length mask given!' if mask.empty?

    bytes = mask.get_string.bytes
    get_string.bytes.map.with_index { |byte, index| byte.__send__(operator, bytes[index % bytes.size]) }.pack('C*')
  end

  # Reads until there are at least `length` bytes, or no more.
  def __fill(length, offset)
    length = __extent(offset, length)
    done = 0
    loop do
      done += set_string(yield(size - offset - done, done), offset + done)
      return done if done >= length
    end
  rescue EOFError
    done
  end
end
