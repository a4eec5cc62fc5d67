# A socket of any kind, with the system's own interface.

class Socket
  class << self
    def pair(family, type = :STREAM, protocol = 0, &)
      sockets = Primitive.socket_pair(__family(family), __type(type), protocol || 0).map { |fd| for_fd(fd) }
      __lend(sockets, &)
    end
    alias socketpair pair

    def tcp_fast_fallback = @tcp_fast_fallback != false

    def tcp_fast_fallback=(on)
      @tcp_fast_fallback = on ? true : false
    end

    def tcp(host, port, local_host = nil, local_port = nil, **limits, &)
      __lend(__connect_tcp(host, port, local_host, local_port, **limits) { |family| new(family, :STREAM) }, &)
    end

    def unix(path, &) = Addrinfo.unix(path).connect(&)

    # Gives the socket, or several, or lends them to the block and then closes them.
    def __lend(sockets)
      return sockets unless block_given?

      begin
        yield sockets
      ensure
        (Array === sockets ? sockets : [sockets]).each do |socket|
          socket.close
        rescue StandardError
          # The others are still to be closed, and the block's outcome stands.
        end
      end
    end

    # Tries each of a host's addresses with a socket that the block makes for its family.
    def __connect_tcp(host, port, local_host, local_port, connect_timeout: nil, resolv_timeout: nil, open_timeout: nil, **)
      if open_timeout && (connect_timeout || resolv_timeout)
        raise ArgumentError, 'Cannot specify open_timeout along with connect_timeout or resolv_timeout'
      end

      deadline = open_timeout && (Process.clock_gettime(Process::CLOCK_MONOTONIC) + open_timeout)
      remotes = __resolve(host, port, nil, SOCK_STREAM, nil, nil, resolv_timeout || open_timeout)
      locals = __resolve(local_host, local_port, nil, SOCK_STREAM) if local_host || local_port
      remotes.select! { |_, family| locals.rassoc(family) } if locals
      raise SocketError, 'no appropriate local address' if remotes.empty?

      remotes.each_with_index do |(sockaddr, family), index|
        left = deadline ? [deadline - Process.clock_gettime(Process::CLOCK_MONOTONIC), 0].max : connect_timeout
        connected = yield(family).__prepare do |socket|
          socket.__bind(locals.rassoc(family).first) { "#{local_host.inspect} port #{local_port}" } if locals
          socket.__connect(sockaddr, left && (left.to_f / (deadline ? remotes.size - index : 1))) do
            "#{host.inspect} port #{port}"
          end
        end
        return connected
      rescue SystemCallError, IO::TimeoutError
        raise if index == remotes.size - 1
      end
    end
  end

  def initialize(family, type = :STREAM, protocol = 0)
    __adopt(Primitive.socket_open(Socket.__family(family), Socket.__type(type), protocol || 0))
  end

  def ipv6only! = setsockopt(IPPROTO_IPV6, IPV6_V6ONLY, 1)

  def bind(address)
    Socket.__sockaddr(address).then { |sockaddr| __bind(sockaddr) { Addrinfo.__of(sockaddr).inspect_sockaddr } }
  end

  def connect(address)
    Socket.__sockaddr(address).then { |sockaddr| __connect(sockaddr) { Addrinfo.__of(sockaddr).inspect_sockaddr } }
  end

  def listen(backlog) = Primitive.socket_listen(fileno, backlog)

  def connect_nonblock(address, exception: true)
    sockaddr = Socket.__sockaddr(address)
    self.nonblock = true
    code = Primitive.socket_attach(fileno, sockaddr, true)
    return 0 if code == 0 || (code == Errno::EISCONN::Errno && !exception)
    unless code == Errno::EINPROGRESS::Errno
      raise SystemCallError.new("connect(2) for #{Addrinfo.__of(sockaddr).inspect_sockaddr}", code)
    end

    exception ? raise(IO::EINPROGRESSWaitWritable, 'connect(2) would block') : :wait_writable
  end

  def accept = __accept_socket(:wait)
  def accept_nonblock(exception: true) = __accept_socket(exception)
  def sysaccept = __accept(:wait) { |fd, peer| [fd, Addrinfo.__of(peer, __type)] }
  def recvfrom(length, flags = nil, buffer = nil) = __receive_from(length, flags, buffer, :wait)

  def recvfrom_nonblock(length, flags = nil, buffer = nil, exception: true)
    __receive_from(length, flags, buffer, exception)
  end

  private

  def __accept_socket(policy) = __accept(policy) { |fd, peer| [Socket.for_fd(fd), Addrinfo.__of(peer, __type)] }
  def __receive_from(*how) = __receive(*how) { |data, sender| [data, Addrinfo.__of(sender, __type)] }
end
