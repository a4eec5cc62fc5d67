# Ready-made servers.

class Socket
  # Where a datagram came from, and the way to answer it.
  class UDPSource
    def initialize(remote_address, local_address, &reply)
      @remote_address = remote_address
      @local_address = local_address
      @reply = reply
    end

    def remote_address = @remote_address
    def local_address = @local_address
    def reply(message) = @reply.call(message)
    def inspect = "#<#{self.class}: #{@remote_address.inspect_sockaddr} to #{@local_address.inspect_sockaddr}>"
  end

  class << self
    def tcp_server_sockets(host = nil, port, &) = __lend(__bind_all(host, port, SOCK_STREAM, &:listen), &)
    def udp_server_sockets(host = nil, port, &) = __lend(__bind_all(host, port, SOCK_DGRAM, &:bind), &)

    def tcp_server_loop(host = nil, port, &block)
      tcp_server_sockets(host, port) { |sockets| accept_loop(sockets, &block) }
    end

    def udp_server_loop(host = nil, port, &block)
      udp_server_sockets(host, port) { |sockets| udp_server_loop_on(sockets, &block) }
    end

    def unix_server_loop(path, &block) = unix_server_socket(path) { |socket| accept_loop(socket, &block) }
    def udp_server_loop_on(sockets, &block) = loop { udp_server_recv(IO.select(sockets).first, &block) }

    def accept_loop(*sockets)
      sockets.flatten!(1)
      raise ArgumentError, 'no sockets' if sockets.empty?

      loop do
        IO.select(sockets).first.each do |ready|
          client, address = ready.accept_nonblock(exception: false)
          yield client, address unless client == :wait_readable
        end
      end
    end

    def udp_server_recv(sockets)
      sockets.each do |socket|
        message, sender = socket.recvmsg_nonblock(exception: false)
        next if message == :wait_readable

        yield message, UDPSource.new(sender, socket.local_address) { |answer| socket.sendmsg(answer, 0, sender) }
      end
    end

    def unix_server_socket(path, &block)
      is_file = !path.empty? && !path.start_with?("\0")
      File.unlink(path) if is_file && File.socket?(path) && File.owned?(path)
      socket = Addrinfo.unix(path).listen
      begin
        __lend(socket, &block)
      ensure
        File.unlink(path) if block && is_file
      end
    end

    # A socket from the block for each of a host's addresses, all on one port.
    def __bind_all(host, port, type)
      sockets = []
      failure = nil
      Addrinfo.getaddrinfo(host, port, nil, type, nil, AI_PASSIVE).uniq(&:to_sockaddr).each do |address|
        address = address.family_addrinfo(address.ip_address, sockets.first.local_address.ip_port) if sockets.any?
        sockets << yield(address)
      rescue SystemCallError => e
        failure = e
      end
      sockets.empty? ? raise(failure) : sockets
    end
  end
end
