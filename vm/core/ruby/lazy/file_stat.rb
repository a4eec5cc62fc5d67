# What `stat(2)` says of a file.

class File::Stat
  include Comparable

  TYPES = { 0o01 => 'fifo', 0o02 => 'characterSpecial', 0o04 => 'directory', 0o06 => 'blockSpecial', 0o10 => 'file',
            0o12 => 'link', 0o14 => 'socket' }.freeze
  FIELDS = %i[dev ino mode nlink uid gid rdev size blksize blocks].freeze
  private_constant :TYPES, :FIELDS

  def self.__new(fields) = allocate.__fill(fields)
  def initialize(path) = __fill(Primitive.stat(File.path(path), true, 'rb_file_s_stat'))

  def __fill(fields)
    @fields = fields
    self
  end

  FIELDS.each_with_index { |name, index| define_method(name) { @fields[index] } }
  def atime = Time.at(0, @fields[10], :nsec)
  def mtime = Time.at(0, @fields[11], :nsec)
  def ctime = Time.at(0, @fields[12], :nsec)
  def birthtime = Time.at(0, @fields[17] || raise(NotImplementedError, 'this file system keeps no birth times'), :nsec)
  def dev_major = @fields[13]
  def dev_minor = @fields[14]
  def rdev_major = @fields[15]
  def rdev_minor = @fields[16]
  def ftype = TYPES.fetch(mode >> 12, 'unknown').dup
  def file? = ftype == 'file'
  def directory? = ftype == 'directory'
  def symlink? = ftype == 'link'
  def pipe? = ftype == 'fifo'
  def socket? = ftype == 'socket'
  def chardev? = ftype == 'characterSpecial'
  def blockdev? = ftype == 'blockSpecial'
  def setuid? = mode.anybits?(0o4000)
  def setgid? = mode.anybits?(0o2000)
  def sticky? = mode.anybits?(0o1000)
  def owned? = uid == Process.euid
  def grpowned? = gid == Process.egid || Process.groups.include?(gid)
  def readable? = Process.euid == 0 || __permits?(4)
  def writable? = Process.euid == 0 || __permits?(2)
  def executable? = Process.euid == 0 ? mode.anybits?(0o111) : __permits?(1)
  alias readable_real? readable?
  alias writable_real? writable?
  alias executable_real? executable?
  def world_readable? = (mode & 0o777 if mode.anybits?(4))
  def world_writable? = (mode & 0o777 if mode.anybits?(2))
  def zero? = size == 0
  def size? = size.nonzero?
  def <=>(other) = (mtime <=> other.mtime if File::Stat === other)

  def inspect
    shown = (FIELDS + %i[atime mtime ctime]).map do |name|
      "#{name}=#{format({ dev: '0x%x', rdev: '0x%x', mode: '0%o' }.fetch(name, '%p'), __send__(name))}"
    end
    "#<File::Stat #{shown.join(', ')}>"
  end

  private

  def __permits?(bit) = mode.anybits?(bit << (owned? ? 6 : (grpowned? ? 3 : 0)))
end
