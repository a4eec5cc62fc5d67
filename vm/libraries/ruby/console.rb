# A terminal's modes, size and cursor.

class IO
  class ConsoleMode
    VERSION = '0.9.4'

    def initialize(bytes)
      @bytes = bytes
    end

    def __bytes = @bytes
    def raw(**) = dup.raw!(**)

    def raw!(min: nil, time: nil, intr: nil)
      raise ArgumentError, "true or false expected as intr: #{intr.inspect}" unless [nil, true, false].include?(intr)

      @bytes = Primitive.console_raw(@bytes, min || (time ? 0 : 1), ((time || 0) * 10).to_i, intr)
      self
    end

    def echo=(echoes)
      @bytes = Primitive.console_echo(@bytes, echoes)
    end
  end

  def self.console(message = nil, *arguments)
    @console = nil if @console&.closed?
    if message == :close
      @console&.close
      return @console = nil
    end
    @console ||= File.open('/dev/tty', 'r+').tap { |terminal| terminal.sync = true }
    message ? @console.__send__(message, *arguments) : @console
  rescue Errno::ENXIO, Errno::ENOENT, Errno::EACCES
    nil
  end

  def console_mode = ConsoleMode.new(Primitive.console_mode(fileno))

  def console_mode=(mode)
    Primitive.console_set_mode(fileno, mode.__bytes)
  end

  def raw(**, &) = __in_mode(console_mode.raw!(**), &)
  def raw!(**) = tap { self.console_mode = console_mode.raw!(**) }
  def cooked(&) = __in_mode(__cooked_mode, &)
  def cooked! = tap { self.console_mode = __cooked_mode }
  def noecho(&) = __in_mode(console_mode.tap { |mode| mode.echo = false }, &)
  def echo? = Primitive.console_echoes(console_mode.__bytes)

  def echo=(echoes)
    self.console_mode = console_mode.tap { |mode| mode.echo = echoes }
  end

  def getch(**options) = raw(**options) { getc if options[:time].nil? || wait_readable(options[:time]) }

  def getpass(prompt = nil)
    output = equal?($stdin) ? $stderr : self
    output.print(prompt) if prompt
    output.flush
    line = noecho { gets("\n") }
    output.puts
    line&.chomp
  end

  def winsize = Primitive.console_size(fileno, nil)

  def winsize=(size)
    size = Array(size)
    unless [0, 2, 4].include?(size.size)
      raise ArgumentError, "wrong number of arguments (given #{size.size}, expected 2 or 4)"
    end

    Primitive.console_size(fileno, size)
  end

  def iflush = tap { Primitive.console_discard(fileno, true, false) if tty? }
  def oflush = tap { Primitive.console_discard(fileno, false, true) if tty? }
  def ioflush = tap { Primitive.console_discard(fileno, true, true) if tty? }
  def ttyname = Primitive.console_name(fileno)
  def input_pending? = !wait_readable(0).nil?

  def beep = self << "\a"
  def goto(row, column) = self << "\e[#{Integer(row) + 1};#{Integer(column) + 1}H"
  def goto_column(column) = self << "\e[#{Integer(column) + 1}G"
  def cursor_up(count) = __move(count, 'A', 'B')
  def cursor_down(count) = __move(count, 'B', 'A')
  def cursor_right(count) = __move(count, 'C', 'D')
  def cursor_left(count) = __move(count, 'D', 'C')
  def scroll_forward(count) = __move(count, 'S', 'T')
  def scroll_backward(count) = __move(count, 'T', 'S')
  def erase_line(mode) = __erase(mode, 2, 'line', 'K')
  def erase_screen(mode) = __erase(mode, 3, 'screen', 'J')
  def clear_screen = erase_screen(2).goto(0, 0)

  def cursor
    raw do
      (self << "\e[6n").flush
      gets('R')&.match(/\e\[(\d+);(\d+)R/)&.captures&.map { |number| number.to_i - 1 }
    end
  end

  def cursor=(position)
    goto(*position)
  end

  private

  def __cooked_mode = ConsoleMode.new(Primitive.console_cooked(console_mode.__bytes))

  def __in_mode(mode)
    former = console_mode
    self.console_mode = mode
    yield self
  ensure
    self.console_mode = former if former && !closed?
  end

  def __move(count, forward, backward)
    count = Integer(count)
    count == 0 ? self : self << "\e[#{count.abs}#{count > 0 ? forward : backward}"
  end

  def __erase(mode, highest, noun, letter)
    unless mode.nil? || (Integer === mode && mode.between?(0, highest))
      raise ArgumentError, "wrong #{noun} erase mode: #{mode}"
    end

    self << "\e[#{mode || 0}#{letter}"
  end
end

# So that a StringIO can stand in for a terminal.
require 'stringio'

class StringIO
  def getch(**) = getc

  def getpass(prompt = nil)
    print(prompt) if prompt
    gets("\n")&.chomp.tap { puts }
  end
end
