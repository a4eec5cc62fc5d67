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

test 'each kind of argument has its order of types' do
  chosen = ->(value) { java.lang.StringBuilder.new.java_explain(:append, value)[/append\((\S+)\): chosen/, 1] }
  assert_equal %w[long double java.lang.String boolean java.lang.String java.lang.Object int double],
               [1, 1.5, 'a', true, nil, Object.new, 1.to_java(:int), 2**70].map(&chosen)
  assert_equal [0.5, '1099511627776'], [java.lang.Math.min(0.5, 1), java.lang.String.value_of(2**40)]
end

test 'conversions work where a method is overloaded' do
  assert_equal ['a', 2], [java.lang.Character.to_string('a'), java.lang.Math.abs(-2r)]
  assert_equal 86_400, java.time.Duration.between(Time.at(0), Time.at(86_400)).seconds
  assert_equal 'java.lang.String[]', java.lang.reflect.Array.new_instance(java.lang.String, 1).java_class.to_s
end

test 'a block picks the interface of its arity, and one with a result' do
  pool = java.util.concurrent.ForkJoinPool.common_pool
  assert_equal 7, pool.submit { 7 }.get
  collector = java.util.stream.Collector.of(-> { [] }, ->(all, one) { all << one }, ->(left, right) { left + right })
  assert_equal [1, 2], java.util.stream.Stream.of(1, 2).collect(collector)
end

test 'nothing converts by to_s, to_str or truthiness' do
  text = Object.new.tap { |object| def object.to_str = 'text' }
  assert_raises(TypeError) { java.net.URI.create(text) }
  assert_raises(TypeError) { java.lang.Boolean.logical_and(1, true) }
  assert_equal false, java.lang.Boolean.logical_or(nil, false)
  ['ab', '😀'].each { |wide| assert_raises(RangeError) { java.nio.CharBuffer.allocate(1).java_send(:put, [Java::char], wide) } }
  assert_equal [97, 0.10000000149011612], [java.lang.String.new('a').char_at(0), java.lang.Float.parse_float('0.1')]
end

test 'a Symbol is a String only where one is asked for' do
  assert_equal ['a', false], [java.net.URI.create(:a).to_s, java.util.Objects.equals(:a, 'a')]
end

test 'times' do
  time = Time.new(2024, 2, 29, 23, 30, 1.5r, '+02:00')
  shown = %w[Instant LocalDate LocalDateTime OffsetDateTime ZonedDateTime].map { |type| time.to_java("java.time.#{type}").to_s }
  assert_equal %w[2024-02-29T21:30:01.500Z 2024-02-29 2024-02-29T23:30:01.500 2024-02-29T23:30:01.500+02:00 2024-02-29T23:30:01.500+02:00], shown
  assert_equal [time] * 3, [java.time.Instant, java.time.OffsetDateTime, java.sql.Timestamp].map { |type| time.to_java(type).to_time }
  assert_equal 29, time.to_java(java.util.Calendar).get(java.util.Calendar::DAY_OF_MONTH)
  require 'date'
  assert_equal java.time.LocalDate.of(2024, 2, 29), Date.new(2024, 2, 29).to_java(java.time.LocalDate)
end

test 'files, threads and classes' do
  File.open(__FILE__) { |file| assert_equal File.size(__FILE__), java.nio.file.Files.size(file) }
  assert_equal java.lang.Thread.current_thread, Thread.current.to_java(java.lang.Thread)
  gate = Queue.new
  other = Thread.new { gate.pop && java.lang.Thread.current_thread }
  assert_equal other.to_java(java.lang.Thread), (gate << true) && other.value
  assert_equal 'java.util.List', java.util.List.to_java(java.lang.Class).name
end

test 'any object is a stable handle' do
  key = Struct.new(:id) { def to_s = "key #{id}" }
  assert_equal [1, 'key 1'], [java.util.HashSet.new([key.new(1), key.new(1)]).size, java.lang.String.value_of(key.new(1))]
end

test 'arrays are Enumerable and compare by content' do
  words = %w[a b c].to_java(:string)
  assert_equal ['c', 'c', nil, %w[b c], %w[a b c d]], [words.last, words.at(-1), words[4, 1], words[1, 5].to_a, (words + ['d']).to_a]
  assert !words.dup.equal?(words) && words.dup.eql?(words)
  assert_equal [[[1], [2]], 2], [[1], [2]].to_java(Java::int[]).then { |grid| [grid.to_a, grid.dig(1, 0)] }
  bytes = Java::byte.new_array(1).tap { |one| one.ubyte_set(0, 200) }
  assert_equal [-56, 200, "\xc8".b], [bytes[0], bytes.ubyte_get(0), bytes.to_s]
  assert_equal ['#<Java::float[1]: [0.1]>', true], [0.1].to_java(:float).then { |reals| [reals.inspect, reals.include?(0.1)] }
  assert_equal 'é', String.from_java_bytes('é'.to_java_bytes, 'UTF-8')
end
