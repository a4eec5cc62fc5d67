require_relative '../helper'

def through_java(value) = java.util.Optional.of_nullable(value).or_else(nil)

test 'values come back as they went' do
  [nil, true, 7, -2**63, 2**64, 1.5, 1e300, '', "é\0😀", 'x' * 100_000].each { |value| assert_equal value, through_java(value) }
  [:name, Object.new, [1], { a: 1 }, proc {}].each { |object| assert through_java(object).equal?(object) }
end

test 'numbers never lose their value silently' do
  assert_equal 2.5, java.lang.Math.max(2.5, 1)
  assert_raises(RangeError) { java.nio.ByteBuffer.allocate(1).put(200) }
  assert_raises(RangeError) { java.lang.Integer.to_hex_string(Float::NAN) }
  assert_raises(RangeError) { java.lang.Float.float_to_int_bits(1e300) }
  assert_raises(TypeError) { java.lang.Integer.to_hex_string(nil) }
  assert_equal '1', java.lang.Integer.to_hex_string(1.9)
end

test 'strings' do
  assert_equal 2, java.lang.String.new('😀').length
  assert_equal 'é', through_java("\xe9".b)
  lone = java.lang.String.new('😀').substring(0, 1)
  assert_equal 0xd83d, java.lang.String.new(lone).char_at(0)
  assert_raises(EncodingError) { through_java("\xff") }
  assert_equal "\0\xff".b, String.from_java_bytes("\0\xff".to_java_bytes)
end

test 'to_java pins a type' do
  assert_equal [java.lang.Long, java.lang.Short, java.lang.String], [1.to_java, 1.to_java(:short), 'a'.to_java].map(&:class)
  list = java.util.ArrayList.new << 1.to_java(:int)
  assert list.include?(1) && !list.contains(1)
  assert_equal 86_400_000, Time.at(86_400).to_java.time
end

test 'variable arguments' do
  assert_equal '1 a', java.lang.String.format('%d %s', 1, 'a')
  assert_equal [[], [nil], [[1, 2]], [1, 2]], [[], [nil], [[1, 2]], [[1, 2].to_java]].map { |values| java.util.Arrays.as_list(*values).to_a }
end

test 'arrays' do
  numbers = [3, 1, 2].to_java(:int)
  java.util.Arrays.sort(numbers)
  assert_equal [Java::int[], 3, [1, 2, 3], [2, 3]], [numbers.class, numbers.length, numbers.to_a, numbers[1..].to_a]
  assert numbers == [1, 2, 3]
  [-1, 3].each { |index| assert_raises(IndexError) { numbers[index] } }
  assert_raises(RangeError) { numbers[0] = 2**31 }
  grid = Java::double[2, 3].new
  grid[1][2] = 4
  assert_equal [[0.0] * 3, [0.0, 0.0, 4.0]], grid.map(&:to_a)
  assert_raises(TypeError) { java.lang.String[1].new[0] = 1 }
  assert_equal '[1.5, 2.0]', java.util.Arrays.to_string([1.5, 2])
end

test 'streams and Marshal' do
  assert_equal %w[a b], java.io.BufferedReader.new(java.io.InputStreamReader.new(StringIO.new("a\nb"))).lines.to_a
  assert_equal ["a\n", 'b'], java.io.ByteArrayInputStream.new("a\nb".to_java_bytes).to_io.readlines
  assert_equal 'é', StringIO.new.tap { |io| io.to_channel.write(java.nio.ByteBuffer.wrap('é'.to_java_bytes)) }.string
  assert_equal [1], Marshal.load(Marshal.dump(java.util.ArrayList.new([1]))).to_a
  assert_raises(TypeError) { Marshal.dump(java.lang.Object.new) }
end

test 'Ruby collections are live in Java' do
  array = [3, 1, 2]
  java.util.Collections.sort(array)
  assert_equal [1, 2, 3], array
  hash = { 'a' => 1 }
  java.util.Collections.synchronized_map(hash).merge('a', 2) { |left, right| left + right }
  assert_equal({ 'a' => 3 }, hash)
  assert_equal [1], java.util.TreeSet.new(Set[1]).to_a
end

test 'Java collections act like Ruby ones' do
  list = java.util.ArrayList.new((1..100).to_a)
  assert_equal [100, nil, [2, 3], 5050], [list[-1], list[100], list[1..2].to_a, list.sum]
  map = java.util.TreeMap.new({ 'b' => 2, 'a' => 1 })
  assert_equal [%w[a b], [1, 2], 9, { 'b' => 2 }], [map.keys, map.values, map.fetch('c', 9), map.select { |_, value| value > 1 }]
end

test 'each sees what the block does to the list' do
  list = java.util.ArrayList.new([1, 2, 3])
  seen = []
  list.each { |value| list.set(2, 9) if (seen << value).one? }
  assert_equal [1, 2, 9], seen
  assert_raises(java.util.ConcurrentModificationException) { list.each { |value| list << value } }
end

test 'all proxies of an object act as one' do
  list = java.util.ArrayList.new << java.util.Random.new
  assert list[0].equal?(list[0])
  assert_equal list[0].object_id, list[0].object_id
  list << java.util.BitSet.new
  list[1].instance_variable_set(:@note, 'kept')
  list << java.util.ArrayDeque.new
  list[2].define_singleton_method(:greet) { 'hello' }
  GC.start
  assert_equal %w[kept hello], [list[1].instance_variable_get(:@note), list[2].greet]
end
