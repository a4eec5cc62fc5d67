# A control message, which travels beside a socket's data.

class Socket
  class AncillaryData
    class << self
      def int(family, level, type, number) = new(family, level, type, [Primitive.library_integer(number)].pack('i'))

      def unix_rights(*ios)
        raise TypeError, 'IO expected' unless ios.all?(IO)

        new(:UNIX, :SOCKET, :RIGHTS, ios.map(&:fileno).pack('i*')).__carry(ios.empty? ? nil : ios)
      end

      def ip_pktinfo(address, index, destination = address)
        raw = [destination, address].map { |given| __raw(given, AF_INET, 'AF_INET') }
        new(:INET, :IP, :PKTINFO, [Primitive.library_integer(index), *raw].pack('Ia4a4'))
      end

      def ipv6_pktinfo(address, index)
        new(:INET6,
          :IPV6, :PKTINFO, [__raw(address, AF_INET6, 'AF_INET6'), Primitive.library_integer(index)].pack('a16I'))
      end

      def __raw(address, family, name)
        address = Addrinfo.__of(Socket.__sockaddr(address))
        address.afamily == family ? address.__raw : raise(ArgumentError, "addr is not #{name} sockaddr")
      end
    end

    def initialize(family, level, type, data)
      @family = Socket.__family(family)
      @level = Socket.__level(@family, level)
      @type = Socket.__option(@family, @level, type, 'SCM_')
      @data = Primitive.library_string(data)
    end

    def family = @family
    def level = @level
    def type = @type
    def data = @data

    def cmsg_is?(level, type)
      level = Socket.__level(@family, level)
      Socket.__option(@family, level, type, 'SCM_') == @type && level == @level
    end

    def int
      return @data.unpack1('i') if @data.bytesize == 4

      raise TypeError, "size differ.  expected as sizeof(int)=4 but #{@data.bytesize}"
    end

    def unix_rights = __expect(SOL_SOCKET, SCM_RIGHTS, 'SCM_RIGHTS') && @ios

    def timestamp
      unit = { SCM_TIMESTAMP => :usec, SCM_TIMESTAMPNS => :nsec }[@type] if @level == SOL_SOCKET
      unit ? Time.at(*@data.unpack('qq'), unit) : raise(TypeError, 'timestamp ancillary data expected')
    end

    def ip_pktinfo
      __expect(IPPROTO_IP, IP_PKTINFO, 'IP_PKTINFO')
      index, *raw = @data.unpack('Ia4a4')
      destination, address = raw.map { |bytes| Addrinfo.__of([AF_INET, 0, bytes].pack('Sna4x8')) }
      [address, index, destination]
    end

    def ipv6_pktinfo
      __expect(IPPROTO_IPV6, IPV6_PKTINFO, 'IPV6_PKTINFO')
      raw, index = @data.unpack('a16I')
      scope = raw.unpack1('n') & 0xffc0 == 0xfe80 ? index : 0
      [Addrinfo.__of([AF_INET6, 0, 0, raw, scope].pack('SnNa16I')), index]
    end

    def ipv6_pktinfo_addr = ipv6_pktinfo[0]
    def ipv6_pktinfo_ifindex = ipv6_pktinfo[1]

    def inspect
      shown = __rights? || @data.bytesize == 4 ? @data.unpack('i*').join(' ') : @data.dump
      "#<#{self.class}: #{Socket.__describe(@family, @level, @type, 'SCM_').join(' ')} #{shown}>"
    end

    def __rights? = @level == SOL_SOCKET && @type == SCM_RIGHTS

    def __carry(ios)
      @ios = ios.freeze
      self
    end

    private

    def __expect(level, type, name)
      (@level == level && @type == type) || raise(TypeError, "#{name} ancillary data expected")
    end
  end
end
