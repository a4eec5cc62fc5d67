require_relative '../helper'

Pair = Struct.new(:left, :right)
Size = Data.define(:width, :height) do
  def initialize(width:, height: width) = super
end

test 'Struct' do
  pair = Pair.new(1)
  pair.right = 2
  pair[:left] += 1
  assert_equal [[2, 2], { left: 2, right: 2 }, '#<struct Pair left=2, right=2>'], [pair.to_a, pair.to_h, pair.inspect]
  assert_equal 1, { Pair.new(left: 2, right: 2) => 1 }[pair]
  assert_equal [], pair.instance_variables
  assert_raises(ArgumentError, 'struct size differs') { Pair.new(1, 2, 3) }
  assert_raises(NameError, "no member 'top' in struct") { pair[:top] }
  assert_raises(FrozenError) { pair.freeze.left = 1 }
end

test 'a Struct with more members than fit inline' do
  wide = Struct.new(*Array.new(40) { :"field#{it}" }).new(*1..40)
  assert_equal [40, 820], [wide.dup.field39, wide.sum]
end

test 'Data' do
  assert_equal '#<data Size width=2, height=2>', Size.new(2).inspect
  assert_equal Size.new(2, 3), Size.new(width: 2).with(height: 3)
  assert Size.new(1).frozen?
  assert_raises(ArgumentError, 'missing keyword: :b') { Data.define(:a, :b).new(1) }
  assert_raises(ArgumentError, 'unknown keyword: :c') { Data.define(:a).new(a: 1, c: 2) }
end
