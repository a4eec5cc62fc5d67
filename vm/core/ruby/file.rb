# Opening files, and asking about them.

class File
  SEPARATOR = Separator = '/'.freeze
  PATH_SEPARATOR = ':'.freeze
  ALT_SEPARATOR = nil
  Constants::NULL = '/dev/null'.freeze
  autoload :Stat, '<internal:lazy/file_stat>'
  autoload :Pattern, '<internal:lazy/file_pattern>'

  class << self
    def stat(path) = Stat.new(path)
    def lstat(path) = Stat.__new(Primitive.stat(path, false, 'rb_file_s_lstat'))
    def exist?(path) = !Primitive.stat(path, true, nil).nil?
    def file?(path) = __type(path, true) == 0o100000
    def directory?(path) = __type(path, true) == 0o040000
    def symlink?(path) = __type(path, false) == 0o120000
    def pipe?(path) = __type(path, true) == 0o010000
    def socket?(path) = __type(path, true) == 0o140000
    def chardev?(path) = __type(path, true) == 0o020000
    def blockdev?(path) = __type(path, true) == 0o060000
    def readable?(path) = Primitive.may_access(path, 4)
    def writable?(path) = Primitive.may_access(path, 2)
    def executable?(path) = Primitive.may_access(path, 1)
    alias readable_real? readable?
    alias writable_real? writable?
    alias executable_real? executable?
    def world_readable?(path) = __stat(path)&.world_readable?
    def world_writable?(path) = __stat(path)&.world_writable?
    def owned?(path) = __stat(path)&.owned? || false
    def grpowned?(path) = __stat(path)&.grpowned? || false
    def setuid?(path) = __stat(path)&.setuid? || false
    def setgid?(path) = __stat(path)&.setgid? || false
    def sticky?(path) = __stat(path)&.sticky? || false
    def zero?(path) = __stat(path)&.zero? || false
    alias empty? zero?
    def size?(path) = __stat(path)&.size?
    def size(path) = IO === path ? path.stat.size : Primitive.stat(path, true, 'rb_file_s_size')[7]
    def ftype(path) = lstat(path).ftype
    def atime(path) = stat(path).atime
    def mtime(path) = stat(path).mtime
    def ctime(path) = stat(path).ctime
    def split(path) = [dirname(path), basename(path)]
    def absolute_path?(path) = path(path).start_with?('/')
    def truncate(path, length) = open(path(path), WRONLY) { |file| file.truncate(length) }
    def fnmatch(pattern, path, flags = 0) = Pattern.match?('' + pattern, path(path), Primitive.implicit_integer(flags))
    alias fnmatch? fnmatch

    def realdirpath(path, base = nil)
      path = absolute_path(path, base)
      exist?(path) ? realpath(path) : join(realpath(dirname(path)), basename(path))
    end

    def identical?(first, second)
      first, second = __stat(first), __stat(second)
      first && second ? first.dev == second.dev && first.ino == second.ino : false
    end

    def utime(accessed, modified, *paths)
      Primitive.set_file_times(Time.at(accessed || Time.now), Time.at(modified || Time.now), *paths)
    end

    private

    def __fields(path, follow) = IO === path ? Primitive.io_stat(path) : Primitive.stat(path, follow, nil)
    def __type(path, follow) = (fields = __fields(path, follow)) && fields[2] & 0o170000
    def __stat(path) = (fields = __fields(path, true)) && Stat.__new(fields)
  end

  def initialize(path, mode = nil, permissions = nil, **options)
    return super(path, mode, **options) if Integer === path
    raise ArgumentError, 'mode specified twice' if mode && options[:mode]

    mode ||= options[:mode] || 'r'
    @path = File.path(path)
    flags = IO.__flags(mode) | (options[:flags] || 0)
    __attach(Primitive.io_open(@path, flags, permissions || options[:perm] || 0o666), mode, options)
    seek(0, SEEK_END) if flags & (APPEND | RDWR) == APPEND && File.file?(self)
  end

  def size = stat.size
  def atime = stat.atime
  def mtime = stat.mtime
  def ctime = stat.ctime
  def lstat = File.lstat(@path)
  def chmod(mode) = Primitive.io_chmod(self, mode)
  def chown(owner, group) = fileno && File.chown(owner, group, @path) && 0
  def truncate(length) = Primitive.io_truncate(self, length)

  def flock(operation)
    Primitive.io_control(self, nil, operation)
  rescue Errno::EAGAIN
    return false if operation & LOCK_NB != 0

    sleep 0.01
    retry
  end
end
