# What all sockets share: options, names, and sending and receiving.
require 'io/nonblock'

class BasicSocket
  class << self
    def for_fd(fd) = allocate.__adopt(fd)
    def do_not_reverse_lookup = equal?(BasicSocket) ? !@reverse_lookup : BasicSocket.do_not_reverse_lookup

    def do_not_reverse_lookup=(off)
      equal?(BasicSocket) ? @reverse_lookup = !off : BasicSocket.do_not_reverse_lookup = off
    end
  end

  alias __attach_descriptor initialize

  def __adopt(fd)
    __attach_descriptor(fd, 'r+b')
    self.sync = true
    @reverse_lookup = !BasicSocket.do_not_reverse_lookup
    self
  end

  # Closes the socket unless the block succeeds.
  def __prepare
    yield self
    ready = self
  ensure
    close unless ready
  end

  def do_not_reverse_lookup = !@reverse_lookup

  def do_not_reverse_lookup=(off)
    @reverse_lookup = !off
  end

  def getsockname = Primitive.socket_name(fileno, false)
  def getpeername = Primitive.socket_name(fileno, true)
  def local_address = Addrinfo.__of(getsockname, __type)
  def remote_address = Addrinfo.__of(getpeername, __type)

  def connect_address
    address = local_address
    if address.unix?
      raise SocketError, 'unbound Unix socket' if address.unix_path.empty?
    elsif address.ip?
      raise SocketError, "unbound IP#{'v6' if address.ipv6?} socket" if address.ip_port == 0

      loopback = { '0.0.0.0' => '127.0.0.1', '::' => '::1', '::ffff:0.0.0.0' => '::ffff:127.0.0.1' }[address.ip_address]
      if loopback
        return Addrinfo.new(
          Socket.sockaddr_in(address.ip_port, loopback), address.pfamily, address.socktype, address.protocol)
      end
    end
    address
  end

  def getpeereid
    raise ArgumentError, 'Only Unix domain sockets have peer credentials' unless __family == Socket::AF_UNIX

    Primitive.socket_option(fileno, Socket::SOL_SOCKET, Socket::SO_PEERCRED).unpack('x4II')
  end

  def getsockopt(level, name)
    family, level, name = __option_numbers(level, name)
    Socket::Option.new(family, level, name, Primitive.socket_option(fileno, level, name))
  end

  def setsockopt(*arguments)
    if arguments.size == 1
      option = arguments.first
      raise TypeError, 'wrong number of arguments (given 1, expected 3)' unless Socket::Option === option

      arguments = [option.level, option.optname, option.data]
    end
    raise ArgumentError, "wrong number of arguments (given #{arguments.size}, expected 3)" unless arguments.size == 3

    _, level, name = __option_numbers(*arguments.first(2))
    value = { true => 1, false => 0 }.fetch(arguments.last, arguments.last)
    Primitive.socket_set_option(fileno, level, name, Integer === value ? [value].pack('i') : value)
  end

  def shutdown(how = nil)
    how = Socket.__number(how || Socket::SHUT_RDWR, 'unknown how argument', 'SHUT_')
    raise ArgumentError, "'how' should be either :SHUT_RD, :SHUT_WR, :SHUT_RDWR" unless how.between?(0, 2)

    Primitive.socket_shutdown(fileno, how)
  end

  def close_read = __close_half(Socket::SHUT_RD)
  def close_write = __close_half(Socket::SHUT_WR)

  def send(data, flags = 0, destination = nil)
    __send(
      data, flags, destination && Socket.__sockaddr(destination), nil, destination ? 'sendto(2)' : 'send(2)', :wait)
  end

  def sendmsg(data, flags = 0, destination = nil, *controls) = __send_message(data, flags, destination, controls, :wait)

  def sendmsg_nonblock(data, flags = 0, destination = nil, *controls, exception: true)
    __send_message(data, flags, destination, controls, exception)
  end

  def recv(length, flags = nil, buffer = nil) = __receive(length, flags, buffer, :wait) { |data| data }

  def recv_nonblock(length, flags = nil, buffer = nil, exception: true)
    __receive(length, flags, buffer, exception) { |data| data }
  end

  def recvmsg(length = nil, flags = 0, control_length = nil, scm_rights: false)
    __receive_message(length, flags, control_length, scm_rights, :wait)
  end

  def recvmsg_nonblock(length = nil, flags = 0, control_length = nil, scm_rights: false, exception: true)
    __receive_message(length, flags, control_length, scm_rights, exception)
  end

  # The block names the address, for an error.
  def __connect(sockaddr, timeout = nil)
    while (code = Primitive.socket_attach(fileno, sockaddr, true)) == Errno::EAGAIN::Errno
      # A Unix socket's queue is full, and nothing says when it has room.
      sleep 0.005
    end
    if [Errno::EINPROGRESS::Errno, Errno::EALREADY::Errno, Errno::EINTR::Errno].include?(code)
      wait_writable(timeout || self.timeout) or
        raise IO::TimeoutError, timeout ? "user specified timeout for #{yield}" : 'Connect timed out!'
      code = getsockopt(Socket::SOL_SOCKET, Socket::SO_ERROR).int
    end
    code == 0 ? 0 : raise(SystemCallError.new("connect(2) for #{yield}", code))
  end

  # The block names the address, for an error.
  def __bind(sockaddr)
    code = Primitive.socket_attach(fileno, sockaddr, false)
    code == 0 ? 0 : raise(SystemCallError.new("bind(2) for #{yield}", code))
  end

  private

  def __family = getsockname.unpack1('S')
  def __type = Primitive.socket_option(fileno, Socket::SOL_SOCKET, Socket::SO_TYPE).unpack1('i')

  def __option_numbers(level, name)
    family = __family
    level = Socket.__level(family, level)
    [family, level, Socket.__option(family, level, name)]
  end

  def __close_half(how)
    begin
      Primitive.socket_shutdown(fileno, how)
    rescue Errno::ENOTCONN
      nil
    end
    return close if @closed_half && @closed_half != how

    @closed_half = how
    Primitive.io_restrict(self, how == Socket::SHUT_RD ? File::WRONLY : File::RDONLY)
  end

  # Gives the block's first true result. While it has none, `policy` says whether to `:wait`, to raise (true) or to give
  # a Symbol (false).
  def __patiently(writes, call, policy)
    until (result = yield)
      return writes ? :wait_writable : :wait_readable unless policy
      raise (writes ? IO::EAGAINWaitWritable : IO::EAGAINWaitReadable), "#{call} would block" unless policy == :wait

      (writes ? wait_writable(timeout) : wait_readable(timeout)) or
        raise IO::TimeoutError, 'Blocking operation timed out!'
    end
    result
  end

  # Yields the new descriptor and its peer's address.
  def __accept(policy)
    self.nonblock = true
    accepted = __patiently(false, 'accept(2)', policy) { Primitive.socket_accept(fileno) }
    Symbol === accepted ? accepted : yield(*accepted)
  end

  def __send(data, flags, destination, control, call, policy)
    flush
    __patiently(true, call, policy) { Primitive.socket_send(fileno, data, flags || 0, destination, control, call) }
  end

  def __send_message(data, flags, destination, controls, policy)
    control = controls.map do |message|
      message = Socket::AncillaryData.new(__family, *message) if Array === message
      [16 + message.data.bytesize, message.level, message.type, message.data].pack(
        "Jiia#{(message.data.bytesize + 7) & -8}")
    end
    __send(data, flags, destination && Socket.__sockaddr(destination), control.join, 'sendmsg(2)', policy)
  end

  # Yields the data, the sender, the flags and the control messages. Gives nil at the end of a stream.
  def __receive(length, flags, buffer, policy, control_length = 0)
    raise IOError, 'recv for buffered IO' if Primitive.io_buffered?(self)

    flags = Primitive.library_integer(flags || 0)
    policy = true if policy == :wait && flags.anybits?(Socket::MSG_DONTWAIT)
    received =
      __patiently(false, 'recvfrom(2)', policy) { Primitive.socket_receive(fileno, length, flags, control_length) }
    return received if Symbol === received

    data = received.shift
    data = buffer.replace(data.force_encoding(buffer.encoding)) if buffer
    yield data, *received unless data.empty? && length != 0 && __type != Socket::SOCK_DGRAM
  end

  def __receive_message(length, flags, control_length, keeps_rights, policy)
    __receive(length || (1 << 20), flags, nil, policy, control_length || 4096) do |data, sender, outcome, controls|
      controls = controls.map { |fields| Socket::AncillaryData.new(__family, *fields) }
      controls.select(&:__rights?).each do |rights|
        ios = rights.data.unpack('i*').map { |fd| __received_io(fd) }
        keeps_rights ? rights.__carry(ios) : ios.each(&:close)
      end
      [data, Addrinfo.__of(sender, __type), outcome, *controls]
    end
  end

  def __received_io(fd)
    io = IO.for_fd(fd)
    return io unless io.stat.socket?

    io.autoclose = false
    Socket.for_fd(fd)
  end
end
