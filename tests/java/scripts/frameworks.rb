require_relative '../../ruby/helper'

class Greet
  include java.util.concurrent.Callable

  add_class_annotations Java::picocli.CommandLine::Command => { 'name' => 'greet' }
  java_field '@picocli.CommandLine.Option(names = {"-n", "--times"}, defaultValue = "1") int times'
  java_field '@picocli.CommandLine.Parameters java.lang.String who'
  become_java!

  def call = "#{who}!" * times
end

test 'picocli fills annotated fields' do
  command = Java::picocli.CommandLine.new(Greet.java_class)
  assert_equal [0, 'you!you!'], [command.execute('-n', '2', 'you'), command.execution_result]
  assert command.usage_message.include?('Usage: greet [-n=<times>] <who>')
end

class Stamper
  include java.util.function.Supplier

  java_signature '@com.google.inject.Inject void initialize(java.time.Clock)'
  def initialize(clock) = @clock = clock
  def get = @clock.millis
end

class Wiring < com.google.inject.AbstractModule
  def configure
    bind(java.time.Clock.java_class).to_instance(java.time.Clock.fixed(java.time.Instant.of_epoch_milli(5), java.time.ZoneOffset::UTC))
    bind(java.util.function.Supplier.java_class).to(Stamper.become_java!).in(com.google.inject.Scopes::SINGLETON)
  end
end

test 'Guice injects into a Ruby constructor' do
  injector = com.google.inject.Guice.create_injector(Wiring.new)
  first, second = Array.new(2) { injector.get_instance(java.util.function.Supplier.java_class) }
  assert_equal [Stamper, 5, true], [first.class, first.get, first.equal?(second)]
end

class Arithmetic
  java_signature '@org.junit.Before void prepare()'
  def prepare = @two = 2

  java_signature '@org.junit.Test void adds()'
  def adds = org.junit.Assert.assert_equals(4, @two + 2)

  java_signature '@org.junit.Test(expected = java.lang.ArithmeticException.class) void throwsAsExpected()'
  def throwsAsExpected = java.lang.Math.floor_div(1, 0)

  java_signature '@org.junit.Test void fails()'
  def fails = org.junit.Assert.assert_equals('a', 'b')
end

test 'JUnit 4 runs a Ruby test class' do
  Arithmetic.configure_java_class(methods: :explicit)
  result = org.junit.runner.JUnitCore.run_classes(Arithmetic.become_java!)
  assert_equal [3, ['fails']], [result.run_count, result.failures.map { |failure| failure.description.method_name }]
end

NETTY = Java::io.netty

class Shout < NETTY.channel.ChannelInboundHandlerAdapter
  def channelRead(context, line) = context.write_and_flush("#{line.upcase}\n")
end

class Pipeline < NETTY.channel.ChannelInitializer
  def initChannel(channel)
    codec = NETTY.handler.codec
    channel.pipeline.add_last(codec.LineBasedFrameDecoder.new(80), codec.string.StringDecoder.new, codec.string.StringEncoder.new, Shout.new)
  end
end

test 'Netty serves on the loopback interface with Ruby handlers' do
  ENV_JAVA['io.netty.noUnsafe'] = 'true'
  loopback = java.net.InetAddress.loopback_address
  group = NETTY.channel.nio.NioEventLoopGroup.new(2)
  bootstrap = NETTY.bootstrap.ServerBootstrap.new.group(group).channel(NETTY.channel.socket.nio.NioServerSocketChannel.java_class)
  server = bootstrap.child_handler(Pipeline.new).bind(loopback, 0).sync.channel
  socket = java.net.Socket.new(loopback, server.local_address.port)
  socket.output_stream.to_io.write("one\ntwo\n")
  assert_equal ["ONE\n", "TWO\n"], socket.input_stream.to_io.each_line.first(2)
ensure
  socket&.close
  group&.shutdown_gracefully(0, 1, java.util.concurrent.TimeUnit::SECONDS)&.sync
end
