require_relative '../helper'

# Java calls go through the same call sites, and the same invalidation, as Ruby calls.

AtomicLong = java.util.concurrent.atomic.AtomicLong

class Cell
  def get = 1
end

def read_java(cell) = cell.get
def read_ruby(cell) = cell.get

def change_in(counter)
  before = Jacinth.stats[counter]
  yield
  Jacinth.stats[counter] - before
end

# Compilation happens in the background, so this goes on until a whole round has compiled nothing new.
def warm_up
  loop do
    compiled = change_in(:compilations) do
      5000.times { yield }
      sleep 0.05
      5000.times { yield }
    end
    break if compiled.zero?
  end
end

test 'a warm call resolves no overload' do
  builder = java.lang.StringBuilder.new
  append = -> { [1, 2.5, 'text', true].each { |value| builder.append(value) } }
  assert_equal 4, change_in(:overload_resolutions, &append)
  assert_equal 0, change_in(:overload_resolutions) { 3000.times { append.call } }
  assert_equal '12.5texttrue' * 3001, builder.to_string
end

test 'a warm site still tells integers by their range' do
  text = ->(number) { java.lang.String.value_of(number) }
  2000.times { text.call(7) }
  assert_equal ['7', '1099511627776', (2**62).to_s, '1.8446744073709552E19', '2.5'], [7, 2**40, 2**62, 2**64, 2.5].map(&text)
  2000.times { |number| java.lang.Integer.bit_count(number) }
  assert_raises(RangeError) { [1, 2**31].each { |number| java.lang.Integer.bit_count(number) } }
end

test 'reopening a Java class invalidates compiled code as redefining a Ruby method does' do
  [[Cell, Cell.new, :read_ruby], [AtomicLong, AtomicLong.new(1), :read_java]].each do |kind, cell, reader|
    warm_up { send(reader, cell) }
    assert_equal 0, change_in(:invalidations) { kind.class_eval { def unrelated = nil } }
    invalidated = change_in(:invalidations) { kind.class_eval { def get = 2 } }
    assert invalidated.positive?, "redefining #{kind}#get withdrew no code" unless Jacinth.stats[:compilations].zero?
    assert_equal 2, send(reader, cell)
  end
end

test 'pure methods give the same with and without crossing' do
  math = java.lang.Math
  long = java.lang.Long
  integer = java.lang.Integer
  compute = lambda do |a, x|
    [math.abs(a), math.max(x, 0.0), math.min(x, -0.0), math.rint(x), integer.rotate_left(a, -3), integer.highest_one_bit(a),
     integer.bit_count(a), long.reverse(a), long.number_of_leading_zeros(a), integer.reverse_bytes(a)].inspect
  end
  inputs = [[0, 0.0], [-1, -0.0], [-2**31, Float::NAN], [12_345, 2.5]]
  cold = inputs.map { |pair| compute.call(*pair) }
  300.times { assert_equal cold, inputs.map { |pair| compute.call(*pair) } }
end
