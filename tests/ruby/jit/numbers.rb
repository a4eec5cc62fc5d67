require_relative '../helper'

FIXNUM_MAX = 2**62 - 1

def warm
  result = nil
  20.times { result = yield }
  result
end

def add(a, b) = a + b
def subtract(a, b) = a - b
def multiply(a, b) = a * b
def divide(a, b) = [a / b, a % b]
def shift(a, b) = [a << b, a >> b]

test 'integers overflow into big ones after compilation' do
  warm { [add(1, 2), subtract(1, 2), multiply(3, 4)] }
  assert_equal 4_611_686_018_427_387_904, warm { add(FIXNUM_MAX, 1) }
  assert_equal(-4_611_686_018_427_387_905, warm { subtract(-FIXNUM_MAX, 2) })
  assert_equal 18_446_744_073_709_551_616, warm { multiply(2**32, 2**32) }
  assert_equal 4_611_686_018_427_387_904, warm { multiply(2**31, 2**31) }
  assert_equal 3, add(1, 2)
end

test 'division rounds down, whatever the signs' do
  assert_equal [2, 1], warm { divide(7, 3) }
  assert_equal [-3, 2], warm { divide(-7, 3) }
  assert_equal [-3, -2], warm { divide(7, -3) }
  assert_equal [2, -1], warm { divide(-7, -3) }
  assert_raises(ZeroDivisionError) { divide(1, 0) }
  assert_equal [[-2, 1], [-1, 0]], warm { [-7, -4].map { |n| [n / 4, n % 4] } }
end

test 'shifts take any count' do
  assert_equal [-20, -2], warm { shift(-5, 2) }
  assert_equal [2**70, 0], warm { shift(1, 70) }
  assert_equal [2, 20], warm { shift(10, -1).then { |left, right| [left / 2, right] } }
end

test 'a site follows its operands from integers to floats to strings' do
  warm { add(1, 2) }
  assert_equal 3.5, warm { add(1, 2.5) }
  assert_equal 3.5, warm { add(2.5, 1) }
  assert_equal 'ab', warm { add('a', 'b') }
end

test 'floats that need the heap keep their value' do
  warm { multiply(1.5, 2.0) }
  assert_equal 1e300, warm { multiply(1e150, 1e150).round(-290).to_f }
  assert_equal '-0.0', warm { multiply(0.0, -1.0) }.to_s
  assert_equal '0.0', warm { multiply(0.0, 1.0) }.to_s
  assert warm { multiply(0.0, Float::INFINITY) }.nan?
  assert_equal 2.0**-255, warm { multiply(2.0**-254, 0.5) }
end

test 'comparing a large integer with a float is exact' do
  assert_equal [true, false], warm { [2**53, 2**53 + 1].map { |n| n == 2.0**53 } }
end

test 'a loop variable may change its kind' do
  total = 0
  index = 0
  while index < 100
    total += index < 60 ? 1 : 0.5
    index += 1
  end
  assert_equal 80.0, total
end
