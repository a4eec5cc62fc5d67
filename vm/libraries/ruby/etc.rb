# The system's users, groups and limits.

module Etc
  VERSION = '1.4.6'

  Passwd = Struct.new(:name, :passwd, :uid, :gid, :gecos, :dir, :shell)
  Group = Struct.new(:name, :passwd, :gid, :mem)

  # One of the two databases, and how far it has been read.
  class Database
    def initialize(kind, noun)
      @kind = kind
      @noun = noun
    end

    def find(key, problem) = @kind.new(*Primitive.etc_entry(@kind == Group, key) || raise(ArgumentError, problem))
    def rewind = @remaining = nil
    def next = (@remaining ||= Primitive.etc_entries(@kind == Group)).shift&.then { |fields| @kind.new(*fields) }

    def each
      raise "parallel #{@noun} iteration" if @iterating

      begin
        @iterating = true
        rewind
        while (entry = self.next)
          yield entry
        end
      ensure
        @iterating = rewind
      end
    end
  end

  USERS = Database.new(Passwd, 'passwd')
  GROUPS = Database.new(Group, 'group')
  private_constant :Database, :USERS, :GROUPS

  { Passwd => USERS, Group => GROUPS }.each do |kind, database|
    kind.extend(Enumerable).define_singleton_method(:each) do |&block|
      next to_enum(:each) unless block

      database.each(&block)
      self
    end
  end

  module_function

  def getpwuid(id = Process.uid) = USERS.find(Primitive.library_integer(id), "can't find user for #{id}")
  def getpwnam(name) = USERS.find(Primitive.library_string(name), "can't find user for #{name}")
  def getpwent = USERS.next
  def setpwent = USERS.rewind
  def endpwent = USERS.rewind
  def passwd(&block) = block ? USERS.each(&block) : USERS.next

  def getgrgid(id = Process.gid) = GROUPS.find(Primitive.library_integer(id), "can't find group for #{id}")
  def getgrnam(name) = GROUPS.find(Primitive.library_string(name), "can't find group for #{name}")
  def getgrent = GROUPS.next
  def setgrent = GROUPS.rewind
  def endgrent = GROUPS.rewind
  def group(&block) = block ? GROUPS.each(&block) : GROUPS.next

  def getlogin = Primitive.etc_login || ENV['USER']
  def uname = %i[sysname nodename release version machine].zip(Primitive.etc_uname).to_h
  def sysconf(name) = Primitive.etc_sysconf(name)
  def confstr(name) = Primitive.etc_confstr(name)
  def nprocessors = Primitive.processor_count
  def sysconfdir = RbConfig::CONFIG['sysconfdir'].dup
  def systmpdir = +'/tmp'
end

class IO
  def pathconf(name) = Primitive.etc_pathconf(fileno, name)
end
