# A path as an object.

class Pathname
  class << self
    def pwd = new(Dir.pwd)
    alias getwd pwd

    def glob(*patterns, **options, &)
      Dir.glob(*patterns, **options).map { |path| new(path) }.then { |all| block_given? ? all.each(&) && nil : all }
    end
  end

  def initialize(path) = @path = File.path(path)

  def mountpoint?
    directory? && !symlink? && (stat.dev != (above = File.stat("#{@path}/..")).dev || stat.ino == above.ino)
  end

  def opendir(&) = Dir.open(@path, &)
  def to_s = @path.dup
  alias to_path to_s
  def inspect = "#<Pathname:#{@path}>"
  def ==(other) = Pathname === other && other.to_s == @path
  alias eql? ==
  alias === ==
  def hash = @path.hash
  def <=>(other) = (@path.tr('/', "\0") <=> other.to_s.tr('/', "\0") if Pathname === other)
  def absolute? = @path.start_with?('/')
  def relative? = !absolute?
  def root? = @path.match?(%r{\A/+\z})
  def sub(...) = self.class.new(@path.sub(...))
  def sub_ext(extension) = self.class.new(@path.delete_suffix(extname) + extension)
  def parent = self + '..'
  def split = [dirname, basename]
  def join(*parts) = parts.inject(self, :+)
  def each_filename(&) = block_given? ? __names.each(&) && nil : to_enum(:each_filename)

  def +(other)
    other = Pathname(other)
    return other if other.absolute?

    ours = __names
    theirs = other.__names
    while theirs.first == '.' || (theirs.first == '..' && (ours.empty? ? absolute? : ours.last != '..'))
      next ours.pop if theirs.first == '..' && ours.last == '.'

      ours.pop if theirs.shift == '..'
    end
    ours.pop while ours.last == '.'
    __from(ours + theirs, other.to_s.end_with?('/') && !theirs.empty? ? '/' : '')
  end
  alias / +

  def cleanpath(keep_parents = false)
    __from(__names.each_with_object([]) do |name, kept|
      if name == '..' && (kept.empty? ? absolute? : !keep_parents && kept.last != '..') then kept.pop
      elsif name != '.' then kept << name
      end
    end)
  end

  def relative_path_from(base)
    base = Pathname(base)
    unless absolute? == base.absolute?
      raise ArgumentError, "different prefix: #{@path.inspect} and #{base.to_s.inspect}"
    end

    ours, theirs = [self, base].map { |path| path.cleanpath.__names - ['.'] }
    shared = ours.zip(theirs).take_while { |one, other| one == other }.size
    raise ArgumentError, "base_directory has ..: #{base.to_s.inspect}" if theirs.drop(shared).include?('..')

    self.class.new('.').__from(['..'] * (theirs.size - shared) + ours.drop(shared))
  end

  def descend(&)
    if block_given?
      # Each is a prefix of the path as it is spelt.
      ends = @path.b.enum_for(:scan, %r{\A/+|[^/]+}).map { $~.end(0) }
      [*ends[...-1], @path.bytesize].map { |size| self.class.new(@path.byteslice(0, size)) }.each(&) && nil
    else
      to_enum(:descend)
    end
  end

  def ascend(&) = block_given? ? descend.reverse_each(&) && nil : to_enum(:ascend)
  def children(joined = true) = Dir.children(@path).map { |name| joined ? self + name : self.class.new(name) }
  def each_child(joined = true, &) = children(joined).each(&)
  def entries = Dir.entries(@path).map { |name| self.class.new(name) }
  def each_entry(&) = entries.each(&)

  def glob(patterns, flags = 0, &)
    Dir.glob(patterns, flags, base: @path).map { |path| self + path }.then do |all|
      block_given? ? all.each(&) && nil : all
    end
  end

  def each_line(...) = File.foreach(@path, ...)
  def empty? = directory? ? Dir.empty?(@path) : File.empty?(@path)
  def fnmatch?(pattern, *flags) = File.fnmatch?(pattern, @path, *flags)
  alias fnmatch fnmatch?
  def mkdir(...) = Dir.mkdir(@path, ...)
  def rmdir = Dir.rmdir(@path)
  def unlink = directory? && !symlink? ? rmdir : File.unlink(@path)
  alias delete unlink
  %i[chmod lchmod chown lchown utime lutime].each do |name|
    define_method(name) { |*arguments| File.__send__(name, *arguments, @path) }
  end
  def make_link(target) = File.link(target, @path)
  def make_symlink(target) = File.symlink(target, @path)

  def mkpath(mode: nil)
    descend do |path|
      path.mkdir(mode || 0o777) unless path.directory?
    rescue Errno::EEXIST
      raise unless path.directory?
    end
    self
  end

  %i[basename dirname expand_path realpath realdirpath readlink].each do |name|
    define_method(name) { |*arguments| self.class.new(File.__send__(name, @path, *arguments)) }
  end

  %i[extname read binread readlines write binwrite open sysopen rename truncate stat lstat atime mtime ctime ftype size
     size? exist? file? directory? symlink? pipe? socket? blockdev? chardev? readable? writable? executable? owned?
     setuid? setgid? sticky? world_readable? world_writable? zero? readable_real? writable_real? executable_real?
     grpowned? birthtime].each do |name|
    define_method(name) { |*arguments, **options, &block| File.__send__(name, @path, *arguments, **options, &block) }
  end

  protected

  def path = @path
  def __names = @path.split('/').reject(&:empty?)

  def __from(names, ending = '')
    self.class.new(absolute? ? "/#{names.join('/')}#{ending}" : (names.empty? ? '.' : names.join('/') + ending))
  end
end
