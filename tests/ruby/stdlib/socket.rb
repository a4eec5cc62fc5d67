require_relative '../helper'
require 'socket'
require 'timeout'
require 'tmpdir'

def connected
  TCPServer.open('127.0.0.1', 0) do |server|
    TCPSocket.open('localhost', server.addr[1]) { |client| yield client, server.accept }
  end
end

test 'TCP carries more than its buffers hold' do
  connected do |client, peer|
    text = 'x' * 3_000_000
    writer = Thread.new { client.write(text) && client.close_write }
    assert peer.read == text
    writer.join
    assert_equal client.local_address.ip_unpack, peer.remote_address.ip_unpack
  end
end

test 'closing one half keeps what was read ahead' do
  connected do |client, peer|
    peer.write("a\nb\n")
    assert_equal "a\n", client.gets
    client.close_write
    assert_raises(IOError) { client.write('x') }
    assert_raises(IOError, 'recv for buffered IO') { client.recv(1) }
    assert_equal ["b\n", nil], [client.gets, peer.recv(1)]
  end
end

test 'waits can be avoided, limited and interrupted' do
  connected do |client, _peer|
    assert_equal :wait_readable, client.recv_nonblock(1, exception: false)
    assert_raises(Timeout::Error) { Timeout.timeout(0.02) { client.recv(1) } }
    client.timeout = 0.02
    assert_raises(IO::TimeoutError) { client.recv(1) }
  end
  server = TCPServer.new('127.0.0.1', 0)
  port = server.addr[1]
  assert_raises(Errno::ENOTCONN) { server.read }
  waiter = Thread.new { assert_raises(IOError) { server.accept } }
  Thread.pass until waiter.stop?
  server.close
  waiter.join
  assert_raises(Errno::ECONNREFUSED, /connect\(2\) for "127.0.0.1" port #{port}/) { TCPSocket.new('127.0.0.1', port) }
end

test 'UDP' do
  receiver, sender = Array.new(2) { UDPSocket.new }
  receiver.bind('127.0.0.1', 0)
  sender.send('ping', 0, '127.0.0.1', receiver.addr[1])
  assert_equal ['ping', ['AF_INET', sender.addr[1], '127.0.0.1', '127.0.0.1']], receiver.recvfrom(10)
end

test 'a Unix socket passes a descriptor' do
  Dir.mktmpdir do |folder|
    server = UNIXServer.new("#{folder}/socket")
    reader, writer = IO.pipe
    UNIXSocket.open(server.path) { |client| client.send_io(reader) }
    writer.puts 'through'
    assert_equal "through\n", server.accept.recv_io.gets
  end
end

test 'addresses and options' do
  assert_equal '#<Addrinfo: 127.0.0.1:80 TCP>', Marshal.load(Marshal.dump(Addrinfo.tcp('127.0.0.1', 80))).inspect
  assert_equal [80, '::1'], Socket.unpack_sockaddr_in(Socket.sockaddr_in(80, '::1'))
  socket = Socket.new(:INET, :STREAM)
  socket.setsockopt(:TCP, :NODELAY, true)
  assert_equal '#<Socket::Option: INET TCP NODELAY 1>', socket.getsockopt(:TCP, :NODELAY).inspect
end
