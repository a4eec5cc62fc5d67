require_relative '../helper'

def give(*values) = yield(*values)
def capture(&block) = block

test 'procs spread and pad, lambdas do not' do
  assert_equal [1, 2], give([1, 2]) { |a, b| [a, b] }
  assert_equal [1, 2], give([1, 2]) { |a| a }
  assert_equal 1, give([1, 2]) { |a,| a }
  assert_equal [1, nil], give(1) { |a, b| [a, b] }
  assert_raises(ArgumentError) { ->(a, b) { a + b }.call([1, 2]) }
end

test 'implicit parameters' do
  assert_equal [2, 4], [1, 2].map { it * 2 }
  assert_equal [3], [[1, 2]].map { _1 + _2 }
end

test 'closures share their variables' do
  count = 0
  step = -> { count += 1 }
  300.times { step.call }
  assert_equal 300, count
  assert_equal [0, 1, 2], Array.new(3) { |index| -> { index } }.map(&:call)
end

test 'break, next and return' do
  assert_equal 30, (1..9).each { |n| break n * 10 if n == 3 }
  assert_equal [0, 2], [1, 2].map { |n| n.odd? ? (next 0) : n }
  assert_equal :inner, lambda { [1].each { return :inner }; :outer }.call
end

test 'jumps from a block that has outlived its call' do
  assert_raises(LocalJumpError, 'break from proc-closure') { capture { break }.call }
  def escaped = proc { return }
  assert_raises(LocalJumpError, 'unexpected return') { escaped.call }
  assert_raises(LocalJumpError, 'no block given (yield)') { give }
end

test 'composition and currying' do
  double = ->(n) { n * 2 }
  assert_equal 7, (double >> :succ.to_proc).call(3)
  assert_equal 8, (double << :succ.to_proc).call(3)
  assert_equal 6, ->(a, b, c) { a + b + c }.curry[1][2][3]
  assert_equal [3, 4], [1, 2].map(&2.method(:+))
end

test 'loop ends at StopIteration' do
  source = [1, 2].each
  seen = []
  assert_equal [1, 2], (loop { seen << source.next })
  assert_equal [1, 2], seen
end

test 'catch and throw' do
  assert_equal 5, catch(:out) { 10.times { |n| throw :out, n if n == 5 } }
  assert_equal 1, catch { |outer| catch { throw outer, 1 }; 2 }
  assert_raises(UncaughtThrowError, 'uncaught throw :nowhere') { throw :nowhere }
end

test 'redo in a for loop keeps the value of the variable' do
  seen = []
  for i in [1]
    seen << i
    redo if (i += 1) < 3
  end
  assert_equal [1, 2], seen
end

test 'composed and curried procs work under instance_exec, and pass blocks on' do
  double = ->(x) { x * 2 }
  assert_equal [12, 12], [double >> double, double << double].map { Object.new.instance_exec(3, &it) }
  assert_equal 3, ->(a, b, &sum) { sum.call(a, b) }.curry[1].call(2) { |a, b| a + b }
end
