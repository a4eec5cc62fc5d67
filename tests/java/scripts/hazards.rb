# What the boundary must survive. These run with a Java heap of 128 MiB.
require_relative '../../ruby/helper'

def in_java_thread(stack = 0, &block)
  task = java.util.concurrent.FutureTask.new(&block)
  java.lang.Thread.new(nil, task, 'worker', stack).start
  task.get
end

test 'a fiber keeps its Java locks while it waits, and may be abandoned' do
  lock = java.util.concurrent.locks.ReentrantLock.new
  fiber = Fiber.new { lock.lock || Fiber.yield || lock.held_by_current_thread?.tap { lock.unlock } }.tap(&:resume)
  assert_equal [false, true, true], [lock.try_lock, fiber.resume, lock.try_lock]
  before = java.lang.Thread.active_count
  400.times { Fiber.new { java.util.List.of(1).for_each { Fiber.yield } }.resume }
  assert java.lang.Thread.active_count < before + 300
end

test 'Ruby recurses as deeply once the JVM runs' do
  depth = ->(level) { level.zero? ? 0 : depth.call(level - 1) + 1 }
  assert_equal [5000, 5000], [depth.call(5000), in_java_thread(256 << 10) { depth.call(5000) }]
end

test 'overflow is rescued again and again, on a small Java thread too, and leaves no lock held' do
  monitor = java.lang.Object.new
  dive = -> { monitor.synchronized { dive.call } }
  overflow = -> { Array.new(3) { assert_raises(Exception, &dive).class } - [SystemStackError, java.lang.StackOverflowError] }
  assert_equal [[], [], []], [overflow.call, in_java_thread(400 << 10, &overflow), Fiber.new(&overflow).resume]
  assert !java.lang.Thread.holds_lock(monitor)
end

test "the JVM's own use of fault signals goes on" do
  assert_equal 2000, (1..2000).count { assert_raises(java.lang.NullPointerException) { java.util.Arrays.java_send(:sort, [Java::int[]], nil) } }
  assert_raises(ArgumentError) { trap('SEGV') {} }
end

test 'children run, each side reaps its own, and fork is refused' do
  child = java.lang.ProcessBuilder.new('sh', '-c', 'exit 4').start
  assert_equal ["out\n", false, 4], [`echo out`, system('exit 1'), child.wait_for]
  assert_raises(NotImplementedError) { fork { exit! } }
end

test 'a hot call that blocks on a monitor lets its owner run Ruby' do
  vector = java.util.Vector.new([1])
  stop = false
  reader = Thread.new { vector.size + vector.hash + vector.to_s.size until stop }
  300.times { vector.for_each { Thread.pass } }
  stop = true
  assert reader.join(30)
end

test 'a Java thread keeps its Ruby thread between calls, and gets past a busy loop' do
  pool = java.util.concurrent.Executors.new_single_thread_executor
  pool.submit { Thread.current[:mark] = 1 }.get
  seen = nil
  pool.submit { seen = Thread.current[:mark] }
  nil until seen
  assert_equal 1, seen
ensure
  pool.shutdown
end

test 'Java threads that have ended give up their Ruby threads' do
  300.times { in_java_thread { 1 } }
  assert Thread.list.size < 50
end

test 'dead proxies never fill the Java heap, with arrays or direct buffers, from calls or callbacks' do
  assert_equal 600, (1..600).count { Java::byte[1 << 20].new.length.positive? }
  assert_equal 600, (1..600).count { java.util.ArrayList.new.tap { |list| list.ensure_capacity(1 << 18) } }
  assert_equal 600, (1..600).count { java.nio.ByteBuffer.allocate_direct(1 << 20).direct? }
  assert_equal 600, java.util.stream.Stream.generate { java.util.BitSet.new(1 << 23) }.limit(600).filter(&:empty?).count
end

test 'cycles through both heaps are collected, and live ones are not' do
  kept = java.util.ArrayList.new
  600.times do |number|
    ballast = Java::byte[1 << 20].new
    task = java.util.concurrent.FutureTask.new { [number, task, ballast.length] }
    kept << task if (number % 300).zero?
  end
  assert_equal [[0, 1 << 20], [300, 1 << 20]], kept.map { |task| task.tap(&:run).get.values_at(0, 2) }
end

test "a proxy's state does not keep it, but keeps the others that it names" do
  kept = java.util.ArrayList.new
  600.times do |number|
    buffer = java.nio.ByteBuffer.allocate(1 << 20)
    def buffer.partner = @partner
    buffer.instance_variable_set(:@own, [buffer])
    next unless (number % 300).zero?

    partner = java.util.BitSet.new(64).tap { |bits| bits.set(number) }
    partner.instance_variable_set(:@own, [partner, number])
    buffer.instance_variable_set(:@partner, partner.instance_variable_get(:@own))
    kept << buffer
  end
  assert_equal [[0, 0], [300, 300]], kept.map(&:partner).map { |bits, number| [bits.next_set_bit(0), number] }
end

test 'a Ruby object is the same Java object each time' do
  object = Object.new
  map = java.util.IdentityHashMap.new.tap { |identities| identities.put(object, 1) }
  GC.start
  java.lang.System.gc
  assert_equal [1, true], [map.get(object), map.key_set.first.equal?(object)]
end

test 'exit and kill unwind through Java, and free its monitors' do
  vector = java.util.Vector.new([1])
  assert_equal 3, assert_raises(SystemExit) { vector.for_each { exit 3 } }.status
  inside = Queue.new
  thread = Thread.new do
    vector.for_each { (inside << 1) && sleep }
  ensure
    inside << :ensured
  end
  inside.pop && thread.kill.join
  assert_equal [:ensured, 1], [inside.pop, vector.size]
end

test 'Timeout ends Java waits, in a fiber and in a Java thread too' do
  require 'timeout'
  wait = lambda do
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { java.util.concurrent.Semaphore.new(0).acquire } }
    java.lang.Thread.interrupted
  end
  assert_equal [false] * 3, [wait.call, Fiber.new(&wait).resume, in_java_thread(&wait)]
end

test 'an exception waits for Java I/O, whose channel stays open, and for handle_interrupt' do
  pipe = java.nio.channels.Pipe.open
  started = Queue.new
  reader = Thread.new do
    started << 1
    pipe.source.read(java.nio.ByteBuffer.allocate(1))
    sleep
  rescue IOError
    pipe.source.open?
  end
  started.pop && sleep(0.05) && reader.raise(IOError)
  sleep 0.05
  pipe.sink.write(java.nio.ByteBuffer.allocate(1))
  assert reader.value

  slept = false
  masked = Thread.new do
    Thread.handle_interrupt(IOError => :never) { (started << 1) && (slept = java.lang.Thread.sleep(100).nil?) }
  rescue IOError
    slept
  end
  started.pop && masked.raise(IOError)
  assert masked.value
end

test 'caller-sensitive methods see the runtime, cold and hot' do
  2000.times do
    assert_equal 'hazards', java.util.logging.Logger.get_logger('hazards').name
    assert_equal 'fixtures.Clashes', java.lang.Class.for_name('fixtures.Clashes').name
  end
  assert java.lang.invoke.MethodHandles.lookup.lookup_class
end

test 'every thread has the context loader' do
  loader = -> { java.lang.Thread.current_thread.context_class_loader }
  assert_equal [loader.call] * 3, [Thread.new(&loader).value, Fiber.new(&loader).resume, in_java_thread(&loader)]
end

test 'a definition reaches threads that run hot as soon as it has returned' do
  type = java.util.concurrent.atomic.AtomicLong
  type.define_method(:version) { 0 }
  published = 0
  stale = []
  readers = Array.new(2) do
    Thread.new(type.new) do |object|
      while (wanted = published) < 40
        object.increment_and_get
        stale << wanted if object.version < wanted
      end
    end
  end
  (1..40).each do |number|
    type.class_eval("def version = #{number}")
    published = number
    sleep 0.002
  end
  readers.each(&:join)
  assert_equal [], stale
end
