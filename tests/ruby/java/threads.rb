require_relative '../helper'

test 'Java threads call Ruby' do
  pool = java.util.concurrent.Executors.new_fixed_thread_pool(3)
  assert_equal [0, 1, 4, 9], (0..3).map { |number| pool.submit { number * number } }.map(&:get)
ensure
  pool.shutdown
end

test 'a Java wait lets other threads run' do
  latch = java.util.concurrent.CountDownLatch.new(1)
  waiter = Thread.new { latch.await || :released }
  latch.count_down
  assert_equal :released, waiter.value
end

test 'fibers wait inside callbacks, and resume in any order' do
  left, right = [%w[a b], [1, 2]].map { |items| Enumerator.new { |out| java.util.ArrayList.new(items).for_each { |item| out << item } } }
  assert_equal ['a', 1, 'b', 2], [left.next, right.next, left.next, right.next]
  assert_raises(StopIteration) { left.next }
end

test 'Thread#raise ends a Java wait, and leaves no interrupt behind' do
  started = Queue.new
  sleeper = Thread.new do
    started << java.lang.Thread.current_thread
    java.lang.Thread.sleep(60_000)
  rescue IOError
    java.lang.Thread.current_thread.is_interrupted
  end
  thread = started.pop
  sleep 0.01 until thread.state == java.lang.Thread::State::TIMED_WAITING
  sleeper.raise(IOError)
  assert_equal false, sleeper.value
end

test 'synchronized holds the monitor' do
  lock = java.lang.Object.new
  assert_equal [true, false], [lock.synchronized { java.lang.Thread.holds_lock(lock) }, java.lang.Thread.holds_lock(lock)]
end

test "an interrupt ends a sleep on one of Java's threads, and stays set" do
  pool = java.util.concurrent.Executors.new_single_thread_executor
  started = Queue.new
  task = pool.submit do
    started << true
    sleep
    java.lang.Thread.current_thread.is_interrupted
  end
  started.pop
  pool.shutdown_now
  assert_equal true, task.get
end
