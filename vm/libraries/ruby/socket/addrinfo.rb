# An address, with the kind of socket that it is for.

class Addrinfo
  class << self
    def getaddrinfo(host, service, family = nil, type = nil, protocol = nil, flags = nil, timeout: nil)
      Socket.__resolve(host, service, family, type, protocol, flags, timeout).map do |fields|
        allocate.__set(*fields).__named(host, service)
      end
    end

    def foreach(*arguments, **options, &block)
      block ? getaddrinfo(*arguments, **options).each(&block) : to_enum(:foreach, *arguments, **options)
    end

    def ip(host) = getaddrinfo(host, nil).first.then { |found| found.__set(found.to_sockaddr, found.pfamily, 0, 0) }
    def tcp(host, port) = getaddrinfo(host, port, nil, :STREAM, Socket::IPPROTO_TCP).first
    def udp(host, port) = getaddrinfo(host, port, nil, :DGRAM, Socket::IPPROTO_UDP).first

    def unix(path, type = nil)
      allocate.__set(Socket.sockaddr_un(path), Socket::PF_UNIX, Socket.__type(type || :STREAM), 0)
    end

    def __of(sockaddr, type = 0) = allocate.__set(sockaddr, sockaddr.unpack1('S') || Socket::PF_UNSPEC, type, 0)
  end

  def initialize(address, family = nil, type = nil, protocol = nil)
    numbers = [Socket.__family(family || 0), Socket.__type(type || 0), Primitive.library_integer(protocol || 0)]
    return __set(Primitive.library_string(address).b, *numbers) unless (parts = Array.try_convert(address))

    own_family = Socket.__family(Primitive.library_string(parts[0]))
    return __set(Socket.sockaddr_un(parts[1]), *numbers) if own_family == Socket::AF_UNIX
    raise SocketError, 'unexpected address family' unless Socket.__ip?(own_family)

    __from_parts(own_family, parts, *numbers)
  end

  def __set(sockaddr, family, type, protocol, canonical_name = nil)
    @sockaddr = sockaddr
    @pfamily = family
    @socktype = type
    @protocol = protocol
    @canonname = canonical_name&.freeze
    self
  end

  # Keeps the names that were looked up, where they are not the numbers themselves.
  def __named(host, service)
    host = nil unless String === host && ip? && host != ip_address
    service = nil if service.nil? || (ip? && service.to_s == ip_port.to_s) || service == 0
    @name = [host, service].compact.empty? ? nil : "#{host}#{":#{service}" if service}"
    self
  end

  def afamily = @sockaddr.unpack1('S') || Socket::AF_UNSPEC
  def pfamily = @pfamily
  def socktype = @socktype
  def protocol = @protocol
  def canonname = @canonname
  def to_sockaddr = @sockaddr.dup
  alias to_s to_sockaddr

  def ip? = Socket.__ip?(afamily)
  def ipv4? = afamily == Socket::AF_INET
  def ipv6? = afamily == Socket::AF_INET6
  def unix? = afamily == Socket::AF_UNIX

  def getnameinfo(flags = nil)
    flags = Primitive.library_integer(flags || 0)
    Primitive.socket_names(@sockaddr, @socktype == Socket::SOCK_DGRAM ? flags | Socket::NI_DGRAM : flags)
  end

  def ip_address = __need_ip && getnameinfo(Socket::NI_NUMERICHOST | Socket::NI_NUMERICSERV).first
  def ip_port = __need_ip && @sockaddr.unpack1('n', offset: 2)
  def ip_unpack = [ip_address, ip_port]
  def unix_path = unix? ? Socket.unpack_sockaddr_un(@sockaddr) : raise(SocketError, 'need AF_UNIX address')

  # The address alone, in network order.
  def __raw = ipv4? ? @sockaddr.byteslice(4, 4) : @sockaddr.byteslice(8, 16)

  def ipv4_private? = __ipv4?(0x0a00_0000, 8) || __ipv4?(0xac10_0000, 12) || __ipv4?(0xc0a8_0000, 16)
  def ipv4_loopback? = __ipv4?(0x7f00_0000, 8)
  def ipv4_multicast? = __ipv4?(0xe000_0000, 4)
  def ipv6_unspecified? = __ipv6 == 0
  def ipv6_loopback? = __ipv6 == 1
  def ipv6_multicast? = __ipv6?(0xff00, 0xff00)
  def ipv6_linklocal? = __ipv6?(0xfe80, 0xffc0)
  def ipv6_sitelocal? = __ipv6?(0xfec0, 0xffc0)
  def ipv6_unique_local? = __ipv6?(0xfc00, 0xfe00)
  def ipv6_mc_nodelocal? = __ipv6?(0xff01, 0xff0f)
  def ipv6_mc_linklocal? = __ipv6?(0xff02, 0xff0f)
  def ipv6_mc_sitelocal? = __ipv6?(0xff05, 0xff0f)
  def ipv6_mc_orglocal? = __ipv6?(0xff08, 0xff0f)
  def ipv6_mc_global? = __ipv6?(0xff0e, 0xff0f)
  def ipv6_v4mapped? = ipv6? && __ipv6 >> 32 == 0xffff
  def ipv6_v4compat? = ipv6? && __ipv6.between?(2, 0xffff_ffff)

  def ipv6_to_ipv4
    return unless ipv6_v4mapped? || ipv6_v4compat?

    Addrinfo.new([Socket::AF_INET, 0, __raw[12, 4]].pack('Sna4x8'), Socket::PF_INET, @socktype, @protocol)
  end

  def inspect_sockaddr
    if ip?
      ip_port == 0 ? ip_address : "#{ipv6? ? "[#{ip_address}]" : ip_address}:#{ip_port}"
    elsif unix?
      __inspect_path(unix_path)
    else
      @sockaddr.empty? ? 'empty-sockaddr' : Socket.__name('AF_', afamily) || "unknown address family #{afamily}"
    end
  end

  def inspect
    family = "PF_#{Socket.__name('PF_', @pfamily) || "(#{@pfamily})"}" unless @pfamily == 0 || @pfamily == afamily
    "#<#{self.class}: #{[inspect_sockaddr,
      family, *__inspect_kind, @canonname, ("(#{@name})" if @name)].compact.join(' ')}>"
  end

  def marshal_dump
    address = unix? ? unix_path : getnameinfo(Socket::NI_NUMERICHOST | Socket::NI_NUMERICSERV)
    ["AF_#{Socket.__name('AF_', afamily)}", address, "PF_#{Socket.__name('PF_', @pfamily)}",
     @socktype == 0 ? 0 : "SOCK_#{Socket.__name('SOCK_', @socktype)}",
     @protocol == 0 ? 0 : "IPPROTO_#{Socket.__name('IPPROTO_', @protocol)}", @canonname, @name]
  end

  def marshal_load(fields)
    own_family, address, family, type, protocol, canonical_name, @name = fields
    sockaddr = own_family == 'AF_UNIX' ? Socket.sockaddr_un(
      address) : Socket.__resolve(*address, own_family, 0, 0, Socket::AI_NUMERICHOST).dig(0, 0)
    __set(sockaddr, Socket.__family(family),
      Socket.__type(type), Socket.__number(protocol, 'unexpected protocol', 'IPPROTO_'), canonical_name)
  end

  def family_addrinfo(*arguments)
    raise ArgumentError, 'no address specified' if arguments.empty?
    return __same_kind(*arguments) if Addrinfo === arguments.first

    if ip?
      unless arguments.size == 2
        raise ArgumentError, "IP address needs host and port but #{arguments.size} arguments given"
      end

      Addrinfo.getaddrinfo(*arguments, @pfamily, @socktype, @protocol).first
    else
      unless arguments.size == 1
        raise ArgumentError, "UNIX socket needs single path argument but #{arguments.size} arguments given"
      end

      Addrinfo.unix(arguments.first)
    end
  end

  def connect(timeout: nil, &) = Socket.__lend(__connect(nil, timeout), &)
  def connect_from(*local, timeout: nil, &) = Socket.__lend(__connect(family_addrinfo(*local), timeout), &)
  def connect_to(*remote, timeout: nil, &) = Socket.__lend(family_addrinfo(*remote).__connect(self, timeout), &)
  def bind(&) = Socket.__lend(__socket { |socket| __bind(socket) }, &)
  def listen(backlog = Socket::SOMAXCONN, &) = Socket.__lend(__socket { |socket| __bind(socket).listen(backlog) }, &)

  def __connect(local, timeout)
    __socket do |socket|
      socket.bind(local) if local
      socket.__connect(@sockaddr, timeout) { inspect_sockaddr }
    end
  end

  private

  def __from_parts(own_family, parts, family, type, protocol)
    _, port, name, number = parts
    family = own_family if family == Socket::PF_UNSPEC
    flags = Socket::AI_NUMERICHOST | Socket::AI_NUMERICSERV
    port = Primitive.library_integer(port)
    found = Socket.__resolve(
      Primitive.library_string(number), nil, family, type == 0 ? Socket::SOCK_DGRAM : type, protocol, flags)
    __set(found.dig(0, 0).bytesplice(2, 2, [port].pack('n')), family, type, protocol).__named(
      name && Primitive.library_string(name), port)
  end

  def __need_ip = ip? || raise(SocketError, 'need IPv4 or IPv6 address')
  def __ipv4?(network, bits) = ipv4? && __raw.unpack1('N') >> (32 - bits) == network >> (32 - bits)
  def __ipv6 = (__raw.unpack1('H*').hex if ipv6?)
  def __ipv6?(start, mask) = ipv6? && __raw.unpack1('n') & mask == start

  def __inspect_path(path)
    return 'empty-path-AF_UNIX-sockaddr' if path.empty?
    return "UNIX #{path.bytesize} bytes:#{path.unpack1('H*').scan(/../).join(':')}" if path.b.match?(/[^!-~]/)

    path.start_with?('/') ? path : "UNIX #{path}"
  end

  def __inspect_kind
    if Socket.__ip?(@pfamily)
      return 'TCP' if @socktype == Socket::SOCK_STREAM && [0, Socket::IPPROTO_TCP].include?(@protocol)
      return 'UDP' if @socktype == Socket::SOCK_DGRAM && [0, Socket::IPPROTO_UDP].include?(@protocol)
    end
    [("SOCK_#{Socket.__name('SOCK_', @socktype) || @socktype}" unless @socktype == 0),
     ((Socket.__name('IPPROTO_', @protocol) if Socket.__ip?(@pfamily)) ||
       "UNKNOWN_PROTOCOL(#{@protocol})" unless @protocol == 0)]
  end

  def __same_kind(other, *rest)
    raise ArgumentError, 'too many arguments' unless rest.empty?
    return other if other.pfamily == @pfamily && other.socktype == @socktype

    raise ArgumentError, 'Addrinfo type mismatch'
  end

  def __socket
    Socket.new(@pfamily, @socktype, @protocol).__prepare do |socket|
      socket.ipv6only! if ipv6?
      yield socket
    end
  end

  def __bind(socket)
    socket.setsockopt(:SOCKET, :REUSEADDR, 1) unless unix?
    socket.bind(self)
    socket
  end
end
