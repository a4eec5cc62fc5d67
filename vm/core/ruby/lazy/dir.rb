# Directories.

class Dir
  include Enumerable

  class << self
    def pwd = Primitive.current_directory
    alias getwd pwd
    def home(user = nil) = Primitive.home_directory(user || '')
    def mkdir(path, mode = 0o777) = Primitive.make_directory(path, mode)
    def rmdir(path) = Primitive.remove_directory(path)
    alias delete rmdir
    alias unlink rmdir
    def exist?(path) = File.directory?(path)
    def empty?(path) = File.stat(path).directory? && children(path).empty?

    def children(path, encoding: nil)
      Primitive.directory_children(path).each { |name| name.force_encoding(encoding) if encoding }
    end

    def entries(path, **) = ['.', '..', *children(path, **)]
    def foreach(path, **, &) = block_given? ? entries(path, **).each(&) && nil : to_enum(:foreach, path, **)
    def each_child(path, **, &) = block_given? ? children(path, **).each(&) && nil : to_enum(:each_child, path, **)
    def [](*patterns, **) = glob(patterns.flatten, **)

    def glob(patterns, given_flags = 0, flags: given_flags, base: nil, sort: true, &block)
      base = base && File.path(base)
      base = base.nil? || base.empty? ? '' : "#{base}/"
      found = (Array.try_convert(patterns) || [patterns]).flat_map do |one|
        File::Pattern.glob(File.path(one), flags, base)
      end
      block ? found.each(&block) && nil : found
    end

    def chdir(path = home)
      return Primitive.change_directory(path) unless block_given?

      former = pwd
      Primitive.change_directory(path)
      begin
        yield File.path(path)
      ensure
        Primitive.change_directory(former)
      end
    end

    def open(path, **)
      directory = new(path, **)
      return directory unless block_given?

      begin
        yield directory
      ensure
        directory.close
      end
    end
  end

  def initialize(path, **)
    @path = File.path(path)
    @entries = Dir.entries(path, **)
    @position = 0
  end

  def path = @path.dup
  alias to_path path
  def inspect = "#<#{self.class}:#{@path}>"
  def close = @entries = nil
  def tell = __entries && @position
  alias pos tell
  def read = __entries[@position].tap { |name| @position += 1 if name }
  def children = __entries.drop(2)
  def each(&) = block_given? ? __entries.each(&) && self : to_enum
  def each_child(&) = block_given? ? children.each(&) && self : to_enum(:each_child)
  def chdir(&) = Dir.chdir(@path, &)

  def seek(position)
    @position = __entries && position
    self
  end
  alias pos= seek

  def rewind
    @entries = __entries && Dir.entries(@path)
    seek(0)
  end

  private

  def __entries = @entries || raise(IOError, 'closed directory')
end
