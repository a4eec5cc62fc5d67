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
  def inplace_mode = $-i

  def inplace_mode=(suffix)
    $-i = suffix
  end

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
    __finish_edit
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
      __start_edit(name) if @file && $-i
      @open = true
    end
    @file || $stdin
  end

  # Sends standard output to a new file, which takes the place of the one being read once that is done with.
  def __start_edit(name)
    @exit_hook ||= at_exit { __finish_edit(keep: $!.nil? || SystemExit === $!) }
    draft = File.open("#{name}.#{$$}.new", File::WRONLY | File::CREAT | File::EXCL, 0o600)
    File.chmod(@file.stat.mode & 0o7777, draft.path)
    @edit = [File.expand_path(name), File.expand_path(draft.path), draft, $-i, $stdout]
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
      return found if found

      skip
      return unless @named
    end
  end
end.new
