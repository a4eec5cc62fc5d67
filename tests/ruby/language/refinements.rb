require_relative '../helper'

module Units
  refine Integer do
    def dozen = self * 12
    def to_s = "#{super} units"
    def +(other) = [self, other]
  end

  refine Array do
    def dozens = map { |count| count.dozen }
  end
end

def before_using = 1.dozen

module Shop
  using Units

  def self.order(count) = [count.dozen, count.to_s, [1, 2].dozens]
  def self.add(left, right) = left + right
end

test 'a refinement applies where it is used, warm or cold' do
  assert_equal [[24, '2 units', [12, 24]]], Array.new(50) { Shop.order(2) }.uniq
  assert_equal [[1, 2]], Array.new(50) { Shop.add(1, 2) }.uniq
end

test 'and nowhere else' do
  assert_equal ['2', 3], [2.to_s, 1 + 2]
  assert_raises(NoMethodError) { 1.dozen }
end

using Units

test 'not even earlier in the file' do
  assert_equal 12, 1.dozen
  assert_raises(NoMethodError) { before_using }
end

test 'refinements reach indirect calls, inside a module made by a block' do
  loud = Module.new { refine(Integer) { def to_s = 'number'; def shout = 'NUMBER' } }
  seen = nil
  Module.new do
    using loud
    20.times { seen = [1.send(:shout), [1].map(&:shout), "#{1}", 1.respond_to?(:shout), 1.method(:shout).call] }
  end
  assert_equal ['NUMBER', ['NUMBER'], 'number', true, 'NUMBER'], seen
  assert_equal false, 1.respond_to?(:shout)
end
