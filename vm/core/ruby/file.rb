# Asking about files.

class File
  SEPARATOR = Separator = '/'.freeze
  PATH_SEPARATOR = ':'.freeze
  ALT_SEPARATOR = nil
  Constants::NULL = '/dev/null'.freeze
  autoload :Stat, '<internal:lazy/file_stat>'

  class << self
    def stat(path) = Stat.new(path)
    def lstat(path) = Stat.__new(Primitive.stat(path, false, 'rb_file_s_lstat'))
    def exist?(path) = Primitive.file_mode(path, true) != 0
    def file?(path) = Primitive.file_mode(path, true) >> 12 == 0o10
    def directory?(path) = Primitive.file_mode(path, true) >> 12 == 0o04
    def symlink?(path) = Primitive.file_mode(path, false) >> 12 == 0o12
    def pipe?(path) = Primitive.file_mode(path, true) >> 12 == 0o01
    def socket?(path) = Primitive.file_mode(path, true) >> 12 == 0o14
    def chardev?(path) = Primitive.file_mode(path, true) >> 12 == 0o02
    def blockdev?(path) = Primitive.file_mode(path, true) >> 12 == 0o06
    def setuid?(path) = Primitive.file_mode(path, true).anybits?(0o4000)
    def setgid?(path) = Primitive.file_mode(path, true).anybits?(0o2000)
    def sticky?(path) = Primitive.file_mode(path, true).anybits?(0o1000)
    def readable?(path) = Primitive.may_access(path, 4, false)
    def writable?(path) = Primitive.may_access(path, 2, false)
    def executable?(path) = Primitive.may_access(path, 1, false)
    def readable_real?(path) = Primitive.may_access(path, 4, true)
    def writable_real?(path) = Primitive.may_access(path, 2, true)
    def executable_real?(path) = Primitive.may_access(path, 1, true)
    def world_readable?(path) = __stat(path)&.world_readable?
    def world_writable?(path) = __stat(path)&.world_writable?
    def owned?(path) = __stat(path)&.owned? || false
    def grpowned?(path) = __stat(path)&.grpowned? || false
    def zero?(path) = __stat(path)&.zero? || false
    alias empty? zero?
    def size?(path) = __stat(path)&.size?
    def ftype(path) = Stat.__new(Primitive.stat(path, false, 'rb_file_s_ftype')).ftype
    def atime(path) = __stat(path, 'rb_file_s_atime').atime
    def mtime(path) = __stat(path, 'rb_file_s_mtime').mtime
    def ctime(path) = __stat(path, 'rb_file_s_ctime').ctime
    def birthtime(path) = __stat(path, 'rb_file_s_birthtime').birthtime
    def split(path) = [dirname(path = path(path)), basename(path)]
    def absolute_path?(path) = path(path).start_with?('/')
    def utime(accessed, modified, *paths) = Primitive.set_file_times(true, __time(accessed), __time(modified), *paths)
    def lutime(accessed, modified, *paths) = Primitive.set_file_times(false, __time(accessed), __time(modified), *paths)

    def identical?(first, second)
      first, second = __stat(first), __stat(second)
      first && second ? first.dev == second.dev && first.ino == second.ino : false
    end

    private

    def __stat(path, function = nil) = (fields = Primitive.stat(path, true, function)) && Stat.__new(fields)
    def __time(time) = time.nil? ? Time.now : Time.at(time)
  end

  def size = File.size(self)
  def atime = stat.atime
  def mtime = stat.mtime
  def ctime = stat.ctime
  def birthtime = stat.birthtime
  def lstat = fileno && File.lstat(@path)
end
