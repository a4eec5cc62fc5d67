# StringScanner: a position in a string, moved on by patterns.

class StringScanner
  # That of the library whose interface this has; REXML and others choose their methods by it.
  Version = '3.1.6'

  class Error < StandardError; end
  def initialize(text, _copy = nil, fixed_anchor: false)
    raise NotImplementedError, 'fixed_anchor is not supported' if fixed_anchor

    self.string = text
  end

  def initialize_copy(other)
    self.string = other.string
    self.pos = other.pos
  end

  def string = @text

  def string=(text)
    @text = String === text ? text : '' + text
    @state = Primitive.scanner_new(@text)
  end

  def scan(pattern) = Primitive.scanner_match(@state, pattern, true, true, true)
  def skip(pattern) = Primitive.scanner_match(@state, pattern, true, true, false)
  def check(pattern) = Primitive.scanner_match(@state, pattern, true, false, true)
  def match?(pattern) = Primitive.scanner_match(@state, pattern, true, false, false)
  def scan_until(pattern) = Primitive.scanner_match(@state, pattern, false, true, true)
  def skip_until(pattern) = Primitive.scanner_match(@state, pattern, false, true, false)
  def check_until(pattern) = Primitive.scanner_match(@state, pattern, false, false, true)
  def exist?(pattern) = Primitive.scanner_match(@state, pattern, false, false, false)
  def scan_full(pattern, advance, text) = Primitive.scanner_match(@state, pattern, true, advance, text)
  def search_full(pattern, advance, text) = Primitive.scanner_match(@state, pattern, false, advance, text)
  def getch = scan(/./m)
  def get_byte = eos? ? scan("\0") : scan(peek(1))
  def scan_byte = get_byte&.getbyte(0)
  def peek_byte = @text.getbyte(pos)

  def peek(count)
    count < 0 ? raise(ArgumentError, 'negative string size (or size too big)') : @text.byteslice(pos, count) || ''
  end

  def scan_integer(base: 10)
    raise ArgumentError, "Unsupported integer base: #{base.inspect}, expected 10 or 16" unless base == 10 || base == 16

    scan(base == 10 ? /[-+]?\d+/ : /[-+]?(?:0x)?\h+/)&.to_i(base)
  end

  def pos = Primitive.scanner_position(@state, false)
  alias pointer pos
  def charpos = @text.byteslice(0, pos).size

  def pos=(offset)
    offset += @text.bytesize if offset < 0
    raise RangeError, 'index out of range' unless offset.between?(0, @text.bytesize)

    Primitive.scanner_move(@state, offset, false)
  end
  alias pointer= pos=

  def reset = __restart(0)
  def terminate = __restart(@text.bytesize)

  def unscan
    if matched?
      __restart(Primitive.scanner_position(@state, true))
    else
      raise(Error, 'unscan error: previous match record not exist')
    end
  end

  def concat(text) = tap { @text << ('' + text) }
  alias << concat
  def eos? = pos >= @text.bytesize
  def rest? = !eos?
  def rest = peek(rest_size)
  def rest_size = [@text.bytesize - pos, 0].max
  def beginning_of_line? = pos == 0 || @text.getbyte(pos - 1) == 10
  alias bol? beginning_of_line?
  def fixed_anchor? = false
  def size = Primitive.scanner_groups(@state).nonzero?
  def matched? = Primitive.scanner_groups(@state) > 0
  def matched = self[0]
  def matched_size = matched&.bytesize
  def pre_match = (@text.byteslice(0, Primitive.scanner_offset(@state, 0, false)) if matched?)
  def post_match = (@text.byteslice(Primitive.scanner_offset(@state, 0, true)..) if matched?)
  def captures = (values_at(*1...size) if matched?)
  def values_at(*groups) = (groups.map { |group| self[group] } if matched?)

  def [](group)
    start = Primitive.scanner_offset(@state, group, false)
    start && @text.byteslice(start, Primitive.scanner_offset(@state, group, true) - start)
  end

  def named_captures
    pattern = Primitive.scanner_pattern(@state)
    Regexp === pattern ? pattern.names.to_h { |name| [name, self[name]] } : {}
  end

  def inspect
    return '#<StringScanner fin>' if eos?

    before = "#{(pos > 5 ? "...#{@text.b[pos - 5, 5]}" : @text.b[0, pos]).inspect} " if pos > 0
    "#<StringScanner #{pos}/#{@text.bytesize} #{before}@ #{(peek(5).b + (rest_size > 5 ? '...' : '')).inspect}>"
  end

  private

  def __restart(offset)
    Primitive.scanner_move(@state, offset, true)
    self
  end
end
