require_relative '../helper'

test 'values pass both ways' do
  fiber = Fiber.new { |a, b| Fiber.yield(a + b) * 2 }
  assert_equal [3, 10, false], [fiber.resume(1, 2), fiber.resume(5), fiber.alive?]
  assert_raises(FiberError) { fiber.resume }
end

test 'exceptions pass both ways' do
  assert_raises(IOError) { Fiber.new { raise IOError }.resume }
  fiber = Fiber.new { Fiber.yield rescue $!.message }.tap(&:resume)
  assert_equal 'stop', fiber.raise('stop')
end

test 'transfer' do
  log = []
  second = nil
  first = Fiber.new { log << second.transfer(:ping); :done }
  second = Fiber.new { |word| log << word; GC.start; first.transfer(:pong) }
  assert_equal [:done, %i[ping pong]], [first.transfer, log]
  assert_raises(FiberError, 'attempt to resume a transferring fiber') { second.resume }
end

test 'kill runs ensure' do
  log = []
  Fiber.new { begin; Fiber.yield; ensure; log << :ensure; end }.tap(&:resume).kill
  assert_equal [:ensure], log
end

test 'storage is inherited, and locals are not' do
  Fiber[:user] = Thread.current[:user] = 'ada'
  assert_equal ['ada', nil], Fiber.new { [Fiber[:user], Thread.current[:user]] }.resume
end

test 'suspended fibers keep their objects' do
  fibers = Array.new(30) { |n| Fiber.new { text = "fiber #{n}"; Fiber.yield; text }.tap(&:resume) }
  GC.start
  assert_equal Array.new(30) { "fiber #{it}" }, fibers.map(&:resume)
end
