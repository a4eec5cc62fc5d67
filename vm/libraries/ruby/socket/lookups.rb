# Packing addresses, and looking up hosts, services and interfaces.

class Socket
  PATH_ROOM = 108
  private_constant :PATH_ROOM

  # One address of a network interface.
  class Ifaddr
    def initialize(name, index, flags, *addresses)
      @name = name
      @index = index
      @flags = flags
      @own, @mask, @other = addresses.map { |sockaddr| sockaddr && Addrinfo.__of(sockaddr) }
    end

    def name = @name
    def ifindex = @index
    def flags = @flags
    def addr = @own
    def netmask = @mask
    def broadaddr = (@other if @flags.anybits?(IFF_BROADCAST))
    def dstaddr = (@other if @flags.anybits?(IFF_POINTOPOINT))

    def inspect
      flags = (0..15).filter_map { |bit| Socket.__name('IFF_', 1 << bit) if @flags[bit] == 1 }.join(',')
      addresses = { '' => @own, 'netmask=' => @mask, 'broadcast=' => broadaddr, 'dstaddr=' => dstaddr }.compact
      "#<#{self.class} #{@name} #{flags}#{addresses.map { |label, address| " #{label}#{address.inspect_sockaddr}" }.join}>"
    end
  end

  class << self
    def __sockaddr(address) = Addrinfo === address ? address.to_sockaddr : Primitive.library_string(address)

    # Each answer is its address, family, type, protocol and canonical name.
    def __resolve(host, service, family = nil, type = nil, protocol = nil, flags = nil, timeout = nil)
      host = Integer === host ? [host].pack('N').bytes.join('.') : host && Primitive.library_string(host)
      host = { '' => '0.0.0.0', '<any>' => '0.0.0.0', '<broadcast>' => '255.255.255.255' }.fetch(host, host)
      service = Integer === service ? service.to_s : service && Primitive.library_string(service)
      Primitive.socket_addresses(
        host, service, [__family(family || 0), __type(type || 0), protocol || 0, flags || 0], timeout)
    end

    # An IP address as its family, port, host and number. `reverse` says whether the host gets its name.
    def __ip_parts(sockaddr, reverse, default)
      reverse = { nil => default, true => true, false => false, hostname: true, numeric: false }.fetch(reverse) do
        raise TypeError, "wrong argument type #{reverse.class} (expected Symbol)" unless Symbol === reverse

        raise ArgumentError, "invalid reverse_lookup flag: :#{reverse}"
      end
      number, port = Primitive.socket_names(sockaddr, NI_NUMERICHOST | NI_NUMERICSERV)
      host = (__host_name(sockaddr) if reverse) || number.dup
      [sockaddr.unpack1('S') == AF_INET ? +'AF_INET' : +'AF_INET6', port.to_i, host, number]
    end

    def __host_name(sockaddr)
      Primitive.socket_names(sockaddr, NI_NUMERICSERV).first
    rescue ResolutionError
      nil
    end

    def sockaddr_in(port, host) = __resolve(host, port || (0 unless host)).dig(0, 0)
    alias pack_sockaddr_in sockaddr_in

    def unpack_sockaddr_in(address)
      address = Addrinfo.__of(__sockaddr(address))
      address.ip? ? address.ip_unpack.reverse : raise(ArgumentError, 'not an AF_INET/AF_INET6 sockaddr')
    end

    def sockaddr_un(path)
      path = Primitive.library_string(path)
      if path.bytesize > PATH_ROOM
        raise ArgumentError, "too long unix socket path (#{path.bytesize} bytes given but #{PATH_ROOM} bytes max)"
      end

      # An abstract name is as long as it is given.
      [AF_UNIX, path].pack(path.empty? || path.start_with?("\0") ? 'Sa*' : "Sa#{PATH_ROOM}")
    end
    alias pack_sockaddr_un sockaddr_un

    def unpack_sockaddr_un(address)
      family, path = __sockaddr(address).unpack('Sa*')
      family == AF_UNIX ? path.sub(/\0+\z/, '') : raise(ArgumentError, 'not an AF_UNIX sockaddr')
    end

    def getaddrinfo(host, service, family = nil, type = nil, protocol = nil, flags = nil, reverse = nil)
      __resolve(host, service, family, type, protocol, flags).map do |sockaddr, *numbers, canonical_name|
        parts = __ip_parts(sockaddr, reverse, !do_not_reverse_lookup)
        parts[2] = canonical_name if canonical_name
        parts + numbers
      end
    end

    def getnameinfo(address, flags = nil)
      return Primitive.socket_names(__sockaddr(address), flags || 0) unless (parts = Array.try_convert(address))
      raise ArgumentError, "array size should be 3 or 4, #{parts.size} given" if parts.size < 3

      family, port, host, number = parts
      type = (flags || 0).anybits?(NI_DGRAM) ? SOCK_DGRAM : SOCK_STREAM
      getnameinfo(__resolve(number || host, port, family, type, nil, (AI_NUMERICHOST if number)).dig(0, 0), flags)
    end

    def gethostname = Primitive.socket_host_name

    def gethostbyname(host)
      warn 'Socket.gethostbyname is deprecated; use Addrinfo.getaddrinfo instead.', uplevel: 0
      __host_entry(host, &:__raw)
    end

    def gethostbyaddr(raw, family = nil)
      warn 'Socket.gethostbyaddr is deprecated; use Addrinfo#getnameinfo instead.', uplevel: 0
      size = Primitive.library_string(raw).bytesize
      family = family ? __family(family) : (size == 16 ? AF_INET6 : AF_INET)
      raise SocketError, 'host not found' unless size == { AF_INET => 4, AF_INET6 => 16 }[family]

      sockaddr = [family, raw].pack(family == AF_INET ? 'Sx2a4x8' : 'Sx6a16x4')
      [getnameinfo(sockaddr, NI_NAMEREQD).first, [], family, raw.b]
    end

    # A host's name, aliases and family, and what the block makes of each of its addresses.
    def __host_entry(host, &)
      found = Addrinfo.getaddrinfo(host, nil, nil, SOCK_STREAM, nil, AI_CANONNAME)
      first = found.first
      [first.canonname&.dup || host, [], first.afamily, *found.select { |one| one.afamily == first.afamily }.map(&)]
    end

    def getservbyname(name, protocol = 'tcp')
      Primitive.socket_service(Primitive.library_string(name), protocol || 'tcp') || Integer(name, exception: false) ||
        raise(SocketError, "no such service #{name}/#{protocol}")
    end

    def getservbyport(port, protocol = 'tcp')
      port = Primitive.library_integer(port)
      unless port.between?(0, 65_535)
        raise RangeError, "integer #{port} too #{port < 0 ? 'small' : 'big'} to convert into 'int16_t'"
      end

      Primitive.socket_service(port, protocol || 'tcp') ||
        raise(SocketError, "no such service for port #{port}/#{protocol}")
    end

    def getifaddrs = Primitive.socket_interfaces.map { |fields| Ifaddr.new(*fields) }

    def ip_address_list
      getifaddrs.select { |interface| interface.flags.anybits?(IFF_UP) }.filter_map(&:addr).select(&:ip?)
    end
  end
end
