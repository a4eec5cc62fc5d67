# Sockets that are named by a path.

class UNIXSocket < BasicSocket
  class << self
    def pair(type = :STREAM, protocol = 0, &)
      Socket.__lend(
        Primitive.socket_pair(Socket::AF_UNIX, Socket.__type(type), protocol || 0).map { |fd| for_fd(fd) }, &)
    end
    alias socketpair pair
  end

  def initialize(path)
    __open(path) { |sockaddr| __connect(sockaddr) { path } }
  end

  def path = Socket.unpack_sockaddr_un(getsockname).force_encoding(Encoding.find('filesystem'))
  def addr = __parts(getsockname)
  def peeraddr = __parts(getpeername)

  def recvfrom(length, flags = nil, buffer = nil)
    __receive(length, flags, buffer, :wait) { |data, sender| [data, __parts(sender)] }
  end

  def send_io(io)
    fd = io.respond_to?(:to_io) ? io.to_io.fileno : io.respond_to?(:fileno) ? io.fileno : Integer.try_convert(io)
    raise TypeError, 'neither IO nor file descriptor' unless fd

    sendmsg("\0", 0, nil, Socket::AncillaryData.int(:UNIX, :SOCKET, :RIGHTS, fd))
    nil
  end

  def recv_io(kind = IO, mode = nil)
    rights = __receive(1, 0, nil, :wait, 20) { |*, controls| controls.find { |_, type| type == Socket::SCM_RIGHTS } }
    raise SocketError, 'file descriptor was not passed' unless rights

    fd = rights.last.unpack1('i')
    kind.nil? || kind == Integer ? fd : kind.for_fd(fd, *(mode unless kind <= BasicSocket))
  end

  private

  def __parts(sockaddr) = [+'AF_UNIX', sockaddr.empty? ? +'' : Socket.unpack_sockaddr_un(sockaddr)]

  def __open(path)
    is_abstract = String === path && (path.empty? || path.start_with?("\0"))
    sockaddr = Socket.sockaddr_un(is_abstract ? path : File.path(path))
    __adopt(Primitive.socket_open(Socket::AF_UNIX, Socket::SOCK_STREAM, 0)).__prepare { yield sockaddr }
  end
end

class UNIXServer < UNIXSocket
  def initialize(path)
    __open(path) do |sockaddr|
      __bind(sockaddr) { path }
      listen(Socket::SOMAXCONN)
    end
  end

  def listen(backlog) = Primitive.socket_listen(fileno, backlog)
  def accept = __accept(:wait) { |fd| UNIXSocket.for_fd(fd) }
  def accept_nonblock(exception: true) = __accept(exception) { |fd| UNIXSocket.for_fd(fd) }
  def sysaccept = __accept(:wait) { |fd| fd }
end
