# Temporary files.

require 'tmpdir'

# A File that is removed by `unlink`, by `close!`, or else when the program ends.
class Tempfile < File
  LIVE = {}
  private_constant :LIVE
  at_exit { LIVE.each_key { |path| File.unlink(path) if File.exist?(path) } }

  class << self
    def create(affixes = '', parent = nil, mode: 0, anonymous: false, **options)
      file = nil
      path = Dir.__create_temporary(affixes, parent) do |name|
        file = File.new(name, mode | RDWR | CREAT | EXCL, 0o600, **options)
      end
      File.unlink(path) if anonymous
      return file unless block_given?

      begin
        yield file
      ensure
        file.close
        File.unlink(path) if File.exist?(path)
      end
    end
  end

  def initialize(affixes = '', parent = nil, mode: 0, **options)
    @reopening = options
    Dir.__create_temporary(affixes, parent) { |name| super(name, mode | RDWR | CREAT | EXCL, 0o600, **options) }
    LIVE[path] = true
  end

  def open
    close
    __attach(IO.sysopen(path, 'r+'), 'r+', @reopening)
  end

  def close(and_unlink = false)
    super()
    unlink if and_unlink
  end

  def close! = close(true)
  def size = closed? ? File.size(path) : super
  alias length size

  def unlink
    File.unlink(@path) if LIVE.delete(@path) && File.exist?(@path)
    @path = nil
    true
  end
  alias delete unlink
end
