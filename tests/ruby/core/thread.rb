require_relative '../helper'
require 'timeout'

Thread.report_on_exception = false

test 'values and errors reach the joiner' do
  assert_equal 3, Thread.new(1, 2) { |a, b| a + b }.value
  assert_raises(IOError) { Thread.new { raise IOError }.join }
end

test 'a mutex excludes' do
  lock = Mutex.new
  count = 0
  Array.new(4) { Thread.new { 20.times { lock.synchronize { before = count; Thread.pass; count = before + 1 } } } }.each(&:join)
  assert_equal 80, count
  assert_raises(ThreadError, 'deadlock; recursive locking') { lock.synchronize { lock.lock } }
end

test 'a thread that ends gives up its locks' do
  lock = Mutex.new
  holder = Thread.new { lock.lock; sleep 0.01 }
  Thread.pass until lock.locked? || !holder.alive?
  assert lock.lock.owned?
end

test 'queues' do
  jobs = SizedQueue.new(2)
  workers = Array.new(3) { Thread.new { total = 0; while (job = jobs.pop) do total += job end; total } }
  (1..30).each { jobs << it }
  jobs.close
  assert_equal 465, workers.sum(&:value)
  assert_raises(ClosedQueueError) { jobs << 1 }
  assert_equal nil, Queue.new.pop(timeout: 0.001)
end

test 'condition variables and monitors' do
  monitor = Monitor.new
  changed = monitor.new_cond
  ready = false
  waiter = Thread.new { monitor.synchronize { monitor.synchronize { changed.wait_until { ready } }; :woken } }
  monitor.synchronize { ready = true; changed.signal }
  assert_equal :woken, waiter.value
end

test 'raise and kill interrupt a sleep' do
  log = []
  sleepers = Array.new(2) { Thread.new { begin; sleep; rescue IOError; log << :raised; ensure; log << :ensure; end } }
  Thread.pass until sleepers.all?(&:stop?)
  sleepers[0].raise(IOError)
  sleepers[0].join
  assert_equal false, sleepers[1].kill.join.status
  assert_equal %i[raised ensure ensure], log
end

test 'handle_interrupt holds an exception back' do
  log = []
  assert_raises(IOError) { Thread.handle_interrupt(IOError => :never) { Thread.current.raise(IOError); log << :reached } }
  assert_equal [:reached], log
end

test 'Timeout interrupts a busy loop' do
  assert_raises(Timeout::Error, 'execution expired') { Timeout.timeout(0.02) { loop {} } }
  assert_equal 1, Timeout.timeout(60) { 1 }
end
