# Directories.

class Dir
  include Enumerable

  class << self
    def pwd = Primitive.current_directory
    alias getwd pwd
    def home(user = nil) = Primitive.home_directory(user.nil? ? '' : user)
    def mkdir(path, mode = 0o777) = Primitive.make_directory(path, mode)
    def rmdir(path) = Primitive.remove_directory(path)
    alias delete rmdir
    alias unlink rmdir
    def chroot(path) = Primitive.change_root(path)
    def exist?(path) = File.directory?(path)
    def empty?(path) = File.stat(path = File.path(path)).directory? && children(path).empty?
    def children(path, encoding: nil) = Primitive.directory_children(path, encoding)

    def entries(path, encoding: nil)
      %w[. ..].map { Primitive.directory_entry(it, encoding) } + children(path, encoding:)
    end

    def foreach(path, **, &) = block_given? ? entries(path, **).each(&) && nil : to_enum(:foreach, path, **)
    def each_child(path, **, &) = block_given? ? children(path, **).each(&) && nil : to_enum(:each_child, path, **)
    def [](*patterns, base: nil, sort: true) = glob(patterns.size == 1 ? patterns.first : patterns, base:, sort:)
    def for_fd(fd) = allocate.__send__(:__adopt, Primitive.directory_for_descriptor(fd), nil, nil)

    def fchdir(fd, &block)
      __enter(-> { Primitive.change_directory_to_descriptor(fd) }, &(block && proc { block.call }))
    end

    def glob(patterns, given_flags = 0, flags: given_flags, base: nil, sort: true, &block)
      raise ArgumentError, "expected true or false as sort: #{sort.inspect}" unless sort == true || sort == false
      if String === patterns && patterns.encoding.ascii_compatible? && patterns.include?("\0")
        raise ArgumentError, 'nul-separated glob pattern is deprecated'
      end

      found = (Array.try_convert(patterns) || [patterns]).flat_map { |one| Primitive.glob(one, flags, base, sort) }
      block ? found.each(&block) && nil : found
    end

    def chdir(path = ENV['HOME'] || ENV['LOGDIR'] || raise(ArgumentError, 'HOME/LOGDIR not set'), &block)
      path = File.path(path)
      __enter(-> { Primitive.change_directory(path) }, &(block && proc { block.call(path) }))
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

    private

    def __enter(change)
      owner = Dir.__send__(:__visitor)
      raise 'conflicting chdir during another chdir block' if owner && owner != Thread.current
      Primitive.warn('conflicting chdir during another chdir block') if owner && !block_given?
      return change.call unless block_given?

      # Only a directory that is held open can be returned to once it has been removed.
      former = File.readable?('.') ? Dir.new('.') : pwd
      change.call
      begin
        Dir.__send__(:__visitor=, Thread.current)
        yield
      ensure
        Dir.__send__(:__visitor=, owner)
        String === former ? Primitive.change_directory(former) : Primitive.change_directory_to_descriptor(former.fileno)
      end
    ensure
      former.close if Dir === former
    end

    # The thread that is inside the block of a `chdir`.
    def __visitor = @visitor

    def __visitor=(thread)
      @visitor = thread
    end
  end

  def initialize(path, encoding: nil)
    path = File.path(path)
    __adopt(Primitive.directory_open(path), path, encoding)
  end

  def path = @path&.dup
  alias to_path path
  def inspect = "#<#{self.class}:#{@path}>"
  def close = Primitive.directory_close(__handle)
  def fileno = Primitive.directory_descriptor(__handle)
  def tell = Primitive.directory_tell(__handle)
  alias pos tell
  def read = Primitive.directory_read(__handle, @encoding)
  def seek(position) = Primitive.directory_seek(__handle, position) || self
  def rewind = Primitive.directory_seek(__handle) || self
  def children = each_child.to_a
  def chdir(&) = Dir.fchdir(fileno, &)

  def pos=(position)
    seek(position)
    position
  end

  def each
    return to_enum unless block_given?

    rewind
    while (name = read)
      yield name
    end
    self
  end

  def each_child
    block_given? ? each { |name| yield name unless name == '.' || name == '..' } : to_enum(:each_child)
  end

  private

  def __handle = @handle || raise(IOError, 'uninitialized Dir')

  def __adopt(handle, path, encoding)
    @handle = handle
    @path = path
    @encoding = encoding
    self
  end
end
