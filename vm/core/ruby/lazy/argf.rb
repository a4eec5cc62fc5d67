# The files that ARGV names, or else standard input, as one stream.

ARGF = Class.new do
  include Enumerable

  def self.name = 'ARGF.class'
  def argv = ARGV
  def lineno = @lineno || 0
  def file = __current || @file || $stdin
  alias to_io file
  def filename = file.equal?($stdin) ? '-' : file.path
  alias path filename
  def eof? = file.closed? || file.eof?
  def to_s = 'ARGF'
  alias inspect to_s

  def gets(...)
    line = __take { |io| io.gets(...) }
    $. = @lineno = lineno + 1 if line
    line
  end

  def getc = __take(&:getc)
  def getbyte = __take(&:getbyte)
  def readline(...) = gets(...) || raise(EOFError, 'end of file reached')
  def readlines(...) = each_line(...).to_a
  alias to_a readlines

  def each_line(*arguments, **options)
    return to_enum(:each_line, *arguments, **options) unless block_given?

    while (line = gets(*arguments, **options))
      yield line
    end
    self
  end
  alias each each_line

  def read(length = nil)
    text = nil
    __take do |io|
      part = io.read(length && length - (text&.bytesize || 0))
      text = text ? text << part : part if part
      length && text&.bytesize == length
    end
    text
  end

  def skip
    @file.close unless @file.nil? || @file.equal?($stdin)
    @open = false
    self
  end

  private

  def __current
    unless @open
      return if ARGV.empty? && @named

      @named ||= !ARGV.empty?
      name = ARGV.shift || '-'
      @file = name == '-' ? nil : File.open(name)
      @open = true
    end
    @file || $stdin
  end

  # The first thing that the block gets from any of the remaining files.
  def __take
    while (io = __current)
      found = yield io
      return found if found

      skip
      return unless @named
    end
  end
end.new
