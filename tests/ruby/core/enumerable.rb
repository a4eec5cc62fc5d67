require_relative '../helper'

class Mixed
  include Enumerable

  def each
    yield 1
    yield 2, 3
    yield
    yield [4, 5]
  end
end

test 'an each that yields several values' do
  assert_equal [1, [2, 3], nil, [4, 5]], Mixed.new.to_a
  assert_equal [1, 2, nil, [4, 5]], Mixed.new.map { |first| first }
  assert_equal [nil, 3, nil, 5], Mixed.new.map { |_, second| second }
  assert_equal [[2, 3], [4, 5]], Mixed.new.select { |value| Array === value }
  assert_equal [[1], [2, 3], [], [[4, 5]]], Mixed.new.to_enum.then { |all| Array.new(4) { all.next_values } }
end

test 'the same, once warm' do
  assert_equal [[1, 2, nil, [4, 5]]], Array.new(100) { Mixed.new.map { |first| first } }.uniq
end

test 'folding and grouping' do
  words = %w[pear fig apple fig]
  assert_equal [24, 34, 10], [(1..4).inject(:*), (1..4).inject(10) { |sum, n| sum + n + 3.5 }.to_i, (1..4).sum]
  assert_equal({ 'pear' => 1, 'fig' => 2, 'apple' => 1 }, words.tally)
  assert_equal({ true => %w[pear], false => %w[fig apple fig] }, words.group_by { it.size.even? })
  assert_equal [%w[fig apple], %w[apple pear]], [words.minmax_by(&:size), words.max_by(2, &:size)]
  assert_equal %w[bb cc], %w[a bb cc d ee].max_by(2, &:size)
  assert_equal %w[ea], words.grep(/p(ea)/) { $1 }
end

test 'windows and runs' do
  assert_equal [[1, 2], [3, 4], [5]], (1..5).each_slice(2).to_a
  assert_equal [[1, 2], [2, 3]], (1..3).each_cons(2).to_a
  assert_equal [[1, 2], [4], [6, 7]], [1, 2, 4, 6, 7].chunk_while { |a, b| b == a + 1 }.to_a
  assert_equal [[false, [1, 3]], [true, [4]]], [1, 3, 4].chunk(&:even?).to_a
  assert_equal [[1], [2, 3]], [1, 2, 3].slice_before(&:even?).to_a
end

test 'enumerators' do
  assert_equal %w[1a 2b], %w[a b].map.with_index(1) { |letter, index| "#{index}#{letter}" }
  assert_equal [1, 2, 4], Enumerator.produce(1) { it * 2 }.take(3)
  assert_equal [1, 2, 3], ([1].each + [2, 3]).to_a
  assert_equal [3, '#<Enumerator: 1..5:each_slice(2)>'], (1..5).each_slice(2).then { [it.size, it.inspect] }
end

test 'external iteration' do
  letters = Enumerator.new { |out| out << :a << :b; :done }
  assert_equal %i[a a b], [letters.peek, letters.next, letters.next]
  assert_equal :done, assert_raises(StopIteration) { letters.next }.result
  assert_equal :a, letters.rewind.next
end

test 'lazy chains do only the work that is asked for' do
  seen = 0
  chain = (1..).lazy.map { seen += 1; it * it }.select(&:even?).drop(1).take(2)
  assert_equal [[16, 36], 6], [chain.to_a, seen]
  assert_equal [[1, 0], [1, 1]], (1..).lazy.flat_map { [it, it] }.with_index.first(2)
end

test 'ranges' do
  assert_equal [%w[a b c], [1, 4, 7], [1.0, 1.5], 4], [('a'..'c').to_a, (1..9).step(3).to_a, (1.0...2.0).step(0.5).to_a, (1...5).max]
  assert_equal [true, false, true], [(1..5).cover?(2..3), ('a'..'z').include?('bb'), ('a'..'z') === 'bb']
  assert_equal 32, (0..).bsearch { it * it >= 1000 }
  assert_raises(TypeError, "can't iterate from Float") { (0.5..2).each {} }
end

test 'sets' do
  small = Set[1, 2]
  assert_equal ['Set[1, 2, 3]', Set[2], Set[1, 3]], [(small | [3]).inspect, small & [2, 3], small ^ [2, 3]]
  assert_equal [true, nil], [small < Set[1, 2, 3], small.add?(1)]
  assert_equal 1, { small => 1 }[[2, 1].to_set]
end
