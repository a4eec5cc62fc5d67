# Changing the user and the group that the process runs as.

module Process
  # What UID and GID have in common. Each gives the letter that stands for it in the names of system calls.
  module Identity
    def rid = __call('get%sid')
    def eid = __call('gete%sid')
    def sid_available? = true
    def re_exchangeable? = true
    def change_privilege(id) = __call('setres%sid', *[from_name(id)] * 3) && id
    def re_exchange = rid.tap { |real| __call('setres%sid', eid, real, real) }

    def grant_privilege(id)
      number = from_name(id)
      __call('setres%sid', -1, number, number == rid ? -1 : number)
      id
    end
    alias eid= grant_privilege

    def switch
      former = eid
      other = former == rid ? @saved : rid
      raise Errno::EPERM unless other

      @saved = former unless former == rid
      __call('sete%sid', other)
      return former unless block_given?

      begin
        yield
      ensure
        __call('sete%sid', former)
      end
    end

    def from_name(name)
      return Primitive.to_index(name) unless String === name

      require 'etc'
      __letter == 'u' ? Etc.getpwnam(name).uid : Etc.getgrnam(name).gid
    end

    private

    def __call(pattern, *ids) = Primitive.process_call(format(pattern, __letter).to_sym, *ids)
  end
  private_constant :Identity

  module UID
    extend Identity

    def self.__letter = 'u'
  end

  module GID
    extend Identity

    class << self
      def __letter = 'g'
      def __limit = @limit || 65_536

      def __limit=(limit)
        raise ArgumentError, "maxgroups #{limit} should be positive" if (limit = Primitive.to_index(limit)) <= 0

        @limit = [limit, 65_536].min
      end

      def __assign(groups)
        raise ArgumentError, "too many groups, #{__limit} max" if Primitive.to_array(groups).size > __limit

        Primitive.process_call(:setgroups, *groups.map { |group| from_name(group) })
        Process.groups
      end

      def __adopt(user, group)
        require 'etc'
        __assign([group] | Etc.enum_for(:group).filter_map { |entry| entry.gid if entry.mem.include?(user) })
      end
    end
  end

  module Sys
    { 'u' => UID, 'g' => GID }.each do |letter, kind|
      %W[get#{letter}id gete#{letter}id].each { |name| define_method(name) { Primitive.process_call(name.to_sym) } }
      %W[set#{letter}id sete#{letter}id setre#{letter}id setres#{letter}id setr#{letter}id].each do |name|
        define_method(name) { |*ids| Primitive.process_call(name.to_sym, *ids.map { kind.from_name(it) }) && nil }
      end
    end
    module_function(*instance_methods(false))
  end
end
