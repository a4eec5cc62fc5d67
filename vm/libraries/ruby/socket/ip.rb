# TCP and UDP.

class IPSocket < BasicSocket
  def self.getaddress(host) = Addrinfo.ip(host).ip_address

  undef_method :getpeereid

  def addr(reverse = nil) = __parts(getsockname, reverse)
  def peeraddr(reverse = nil) = __parts(getpeername, reverse)
  def recvfrom(length, flags = nil, buffer = nil) = __receive_from(length, flags, buffer, :wait)

  def inspect
    return super if closed?

    family, port, host = addr(false)
    "#{super.chop}, #{family}, #{host}, #{port}>"
  end

  private

  def __parts(sockaddr, reverse = nil) = Socket.__ip_parts(sockaddr, reverse, !do_not_reverse_lookup)
  def __receive_from(*how) = __receive(*how) { |data, sender| [data, (__parts(sender) unless sender.empty?)] }

  # Takes over the descriptor of a socket that is ready.
  def __take_over(socket)
    socket.autoclose = false
    __adopt(socket.fileno)
  end
end

class TCPSocket < IPSocket
  def self.gethostbyname(host)
    warn 'TCPSocket.gethostbyname is deprecated; use Addrinfo.getaddrinfo instead.', uplevel: 0
    Socket.__host_entry(host, &:ip_address)
  end

  def initialize(host, port, local_host = nil, local_port = nil, **limits)
    __take_over(
      Socket.__connect_tcp(host, port, local_host, local_port, **limits) { |family| Socket.new(family, :STREAM) })
  end
end

class TCPServer < TCPSocket
  def initialize(host = nil, port)
    port = 0 if port.nil? || port == ''
    addresses = Socket.__resolve(host, port, nil, Socket::SOCK_STREAM, nil, Socket::AI_PASSIVE)
    addresses.each_with_index do |(sockaddr, family), index|
      listener = Socket.new(family, :STREAM).__prepare do |socket|
        socket.setsockopt(Socket::SOL_SOCKET, Socket::SO_REUSEADDR, 1)
        socket.__bind(sockaddr) { "#{host.inspect} port #{port}" }
        socket.listen(Socket::SOMAXCONN)
      end
      break __take_over(listener)
    rescue SystemCallError
      raise if index == addresses.size - 1
    end
  end

  def listen(backlog) = Primitive.socket_listen(fileno, backlog)
  def accept = __accept(:wait) { |fd| TCPSocket.for_fd(fd) }
  def accept_nonblock(exception: true) = __accept(exception) { |fd| TCPSocket.for_fd(fd) }
  def sysaccept = __accept(:wait) { |fd| fd }
end

class UDPSocket < IPSocket
  def initialize(family = Socket::AF_INET)
    __adopt(Primitive.socket_open(Socket.__family(family), Socket::SOCK_DGRAM, 0))
  end

  def bind(host, port) = __bind(__locate(host, port, Socket::AI_PASSIVE)) { "#{host.inspect} port #{port}" }
  def connect(host, port) = __connect(__locate(host, port)) { "#{host.inspect} port #{port}" }

  def recvfrom_nonblock(length, flags = nil, buffer = nil, exception: true)
    __receive_from(length, flags, buffer, exception)
  end

  def send(data, flags = 0, *destination)
    return super unless destination.size == 2

    host, port = destination
    __send(data, flags, __locate(host, port), nil, "sendto(2) for #{host.inspect} port #{port}", :wait)
  end

  private

  def __locate(host, port, flags = nil)
    Socket.__resolve(host, port || 0, __family, Socket::SOCK_DGRAM, nil, flags).dig(0, 0)
  end
end
