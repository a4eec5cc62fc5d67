require_relative '../helper'

test 'order survives deletion and growth' do
  table = (1..50).to_h { [it, it] }
  table.delete_if { |key, _| key % 10 != 0 }
  table[1] = 1
  assert_equal [10, 20, 30, 40, 50, 1], table.keys
  assert_equal [10, 10], table.shift
end

test 'keys' do
  name = +'a'
  table = { name => 1, [1, 2] => 2, 1.0 => 3 }
  name << 'b'
  assert_equal [1, 2, nil], table.values_at('a', [1, 2], 1)
  assert_equal nil, {}.compare_by_identity.update(name => 1)['ab']
end

test 'defaults' do
  squares = Hash.new { |table, key| table[key] = key * key }
  assert_equal [9, [3]], [squares[3], squares.keys]
  assert_equal 0, Hash.new(0).merge(a: 1)[:b]
  assert_equal [1, :b], [{}.fetch(:a, 1), {}.fetch(:b) { it }]
end

test 'no key can be added during iteration, and any can after it' do
  table = { a: 1 }
  assert_raises(RuntimeError, "can't add a new key into hash during iteration") { table.each { table[:b] = 2 } }
  table.each { break }
  assert_equal 2, table.store(:b, 2)
end

test 'transformations' do
  table = { a: 1, b: nil }
  assert_equal({ 'a' => 1, c: nil }, table.transform_keys({ b: :c }, &:to_s))
  assert_equal({ a: '1', b: '' }, table.transform_values(&:to_s))
  assert_equal({ a: 3 }, table.compact.merge({ a: 2 }) { |_, old, new| old + new })
  assert_equal [[:a, 1]], table.select { |_, value| value }.map { |pair| pair }
  assert_equal %w[a1 b], table.map(&->(key, value) { "#{key}#{value}" })
  assert_equal 5, { a: { b: [5] } }.dig(:a, :b, 0)
end

test 'comparison' do
  assert_equal({ a: 1, b: 2 }.hash, { b: 2, a: 1 }.hash)
  assert({ a: 1 } < { a: 1.0, b: 2 })
  assert !{ a: 1 }.eql?({ a: 1.0 })
end

test 'inspect' do
  assert_equal '{a: 1, "b c": 2, "d" => nil, "+": 3}', { a: 1, 'b c': 2, 'd' => nil, :+ => 3 }.inspect
end
