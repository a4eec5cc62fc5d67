require_relative '../helper'

def warm
  result = nil
  20.times { result = yield }
  result
end

def twice
  yield 1
  yield 2
  :finished
end

def guarded(log)
  yield
ensure
  log << :ensured
end

def first_over(values, limit)
  values.each { |value| return value if value > limit }
  nil
end

def keep(&block) = block

class Pair
  attr_accessor :left, :right

  def initialize(left, right = left)
    @left = left
    @right = right
  end
end

test 'break and return leave inlined blocks' do
  assert_equal 20, warm { twice { |n| break n * 10 if n == 2 } }
  assert_equal :finished, warm { twice { |n| break if n == 3 } }
  assert_equal 5, warm { first_over([1, 5, 9], 3) }
  assert_equal nil, warm { first_over([1, 5, 9], 30) }
end

test 'ensure runs when an inlined block breaks' do
  log = []
  assert_equal :out, warm { guarded(log) { break :out } }
  assert_equal 20, log.size
end

test 'a block that escapes late shares its variables' do
  escaped = nil
  totals = Array.new(30) do |round|
    total = 0
    twice { |n| total += n }
    escaped = keep { total += 100 } if round == 29
    escaped&.call
    total
  end
  assert_equal [3, 103], totals.uniq
  assert_equal 203, escaped.binding.eval('total + 100')
end

test 'an object that was never allocated appears, once, when a guess fails' do
  results = Array.new(30) do |round|
    pair = Pair.new(round)
    both = [pair, pair]
    pair.left = pair
    step = (round < 29 ? 1 : 0.5) + round
    [both[0].equal?(both[1]), pair.left.equal?(pair), pair.right, step]
  end
  assert_equal [true, true, 29, 29.5], results.last
end

test 'new gives its object when initialize is interrupted' do
  klass = Class.new do
    attr_reader :sum

    def initialize(a, b) = @sum = a + b
  end
  sums = Array.new(30) { |round| klass.new(round, round < 29 ? 1 : 0.5).sum }
  assert_equal 29.5, sums.last
end

def fail_at(number) = twice { |n| raise ArgumentError, 'late' if n == number }

test 'a backtrace is the same before and after compilation' do
  traces = Array.new(30) do
    fail_at(2)
  rescue ArgumentError => e
    e.backtrace
  end
  assert_equal 1, traces.uniq.size
  assert_equal ["'block in Object#fail_at'", "'Object#twice'"], traces.last.first(2).map { |line| line[/'.*'/] }
end

def word_after(text) = text =~ /the (\w+)/ ? $1 : nil

test 'each inlined method has its own last match' do
  assert_equal %w[cat b], warm { 'abc' =~ /(b)/ && [word_after('the cat'), $1] }
end

def options(a, b = a + 1, *rest, c: b * 2, **others) = [a, b, rest, c, others]

test 'every form of argument binds as in the interpreter' do
  assert_equal [1, 2, [], 4, {}], warm { options(1) }
  assert_equal [1, 5, [6], 0, { d: 1 }], warm { options(1, 5, 6, c: 0, d: 1) }
  assert_equal [1, 2, [3], 9, {}], warm { options(*[1, 2, 3], **{ c: 9 }) }
end

def depth(n) = n.zero? ? 0 : 1 + depth(n - 1)

test 'compiled recursion overflows into an error' do
  warm { depth(10) }
  2.times { assert_raises(SystemStackError) { depth(10**9) } }
end

test 'a compiled loop lets other threads run' do
  flag = []
  thread = Thread.new { flag << true }
  spins = 0
  spins += 1 while flag.empty?
  assert thread.join
end

test 'a loop head that is only jumped forward to' do
  def once_through(n)
    if n.odd? then n += 1 else n += 2 end
    begin
      n += 1
    rescue
      begin; n += 9; rescue; retry; end
    end
    n
  end
  assert_equal [5] * 20, Array.new(20) { once_through(2) }
end
