require_relative '../helper'

test 'slices' do
  list = [0, 1, 2, 3, 4]
  assert_equal [[1, 2], [3, 4], [], nil, [0, 2, 4]], [list[1, 2], list[-2..], list[5..], list[6..], list[(0..).step(2)]]
  list[1..2] = :x
  list[6] = 6
  assert_equal [0, :x, 3, 4, nil, nil, 6], list
  assert_equal [:x, 3], list.slice!(1, 2)
  assert_raises(IndexError, 'index -9 too small for array; minimum: -5') { list[-9] = 1 }
end

test 'a long slice is independent of its source' do
  source = (0..99).to_a
  part = source.drop(10)
  source[50] = :changed
  part << :more
  assert_equal [50, 100], [part[40], source.size]
end

test 'both ends' do
  list = [2].push(3, 4).unshift(0, 1)
  assert_equal [0, [3, 4], [1, 2]], [list.shift, list.pop(2), list]
  assert_equal [1, :a, 2, :b], list.insert(1, :a).insert(-1, :b)
end

test 'iteration follows changes' do
  list = [1, 2]
  list.each { |n| list << n + 2 if n < 3 }
  assert_equal [1, 2, 3, 4], list
  assert_raises(IOError) { list.reject! { |n| n == 3 ? raise(IOError) : n.odd? } }
  assert_equal [2, 3, 4], list
end

test 'a subclass that overrides [] does not change iteration' do
  from_one = Class.new(Array) { def [](index) = super(index - 1) }
  assert_equal [2, 4], from_one[1, 2].map { it * 2 }
end

test 'sorting agrees with selection, for each kind of key' do
  seed = 7
  numbers = Array.new(60) { seed = seed * 1103 % 997 }
  [numbers, numbers.map { it / 7.0 - 50 }, numbers.map(&:to_s), numbers.map { "same prefix #{it}" },
   numbers.map { [it % 3, it.to_s] }, numbers.map { it << 70 }].each do |list|
    rest = list.dup
    expected = Array.new(list.size) { rest.delete_at(rest.index(rest.min)) }
    assert_equal expected, list.sort
    assert_equal expected, list.sort_by(&:itself)
    assert_equal expected.reverse, list.sort { |a, b| b <=> a }
  end
  assert_raises(ArgumentError, 'comparison of Integer with String failed') { [1, 'a'].sort }
end

test 'sums of floats are compensated' do
  assert_equal 1.0, ([0.1] * 10).sum
  assert_equal 'ab', %w[a b].sum('')
end

test 'set operations' do
  long = (1..40).to_a
  assert_equal [[1], [2], [1, 2, 3], [1, 1.0]], [[1, 2] - [2], [1, 2, 2] & [2], [1, 2] | [2, 3], [1, 1.0, 1].uniq]
  assert_equal [40], long - long[..-2]
end

test 'arrays that contain themselves' do
  list = [1]
  list << list
  assert_equal '[1, [...]]', list.inspect
  assert_equal list, list.dup
  assert_raises(ArgumentError) { list.flatten }
  assert_raises(ArgumentError) { list.join }
end

test 'reshaping' do
  assert_equal [1, 2, [3]], [1, [2, [3]]].flatten(1)
  assert_equal [[1, 3], [2, 4]], [[1, 2], [3, 4]].transpose
  assert_equal [[1, 3, 5], [2, nil, 6]], [1, 2].zip([3], 5..)
  assert_equal '1-2-a', [1, [2, [:a]]].join('-')
  assert_equal [[2, 3, 1], [0, 1, 4]], [[1, 2, 3].rotate, [9, 9, 9].fill { it * it }]
end

test 'combinatorics' do
  assert_equal [[1, 2], [1, 3], [2, 3]], [1, 2, 3].combination(2).to_a
  assert_equal [[1, 2], [1, 3], [2, 1], [2, 3], [3, 1], [3, 2]], [1, 2, 3].permutation(2).to_a
  assert_equal [[1, 1], [1, 2], [2, 2]], [1, 2].repeated_combination(2).to_a
  assert_equal [[1, :a], [2, :a]], [1, 2].product([:a])
end

test 'sizes past the limit are refused' do
  assert_raises(ArgumentError) { Array.new(2**62) }
  assert_raises(ArgumentError) { [1, 2] * 2**62 }
  assert_raises(IndexError) { [][2**62] = 1 }
end

test 'sums of Integers' do
  large = Array.new(20, 2**62 - 1)
  assert_equal [20 * (2**62 - 1)] * 2, [large.sum, large.inject(:+)]
  assert_equal [215, 215, 210.5], [[*1..20].sum(5), [*1..20].inject(5, :+), [*1..20, 0.5].sum]
  assert_equal [nil, 3], [[].inject(:+), [].inject(3, :+)]
end
