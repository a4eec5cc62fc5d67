require_relative '../helper'

def list(*elements) = java.util.ArrayList.new(elements)

test 'iterators and enumerations are Enumerable' do
  assert_equal [[2, 4], %w[a b]], [list(1, 2).iterator.map { |number| number * 2 }, java.util.StringTokenizer.new('a b').to_a]
  assert_equal %w[a b], java.nio.file.Path.of('a/b').map(&:to_s)
end

test 'collections copy for + and -' do
  set = java.util.TreeSet.new([1, 2])
  assert_equal [[1, 2, 3], [2], [1, 2]], [set + [3], set - [1], set].map(&:to_a)
  assert_equal [2, '1-2', java.util.TreeSet], [set.length, set.join('-'), set.dup.class]
  assert !java.util.concurrent.LinkedBlockingQueue.new([1]).then { |queue| queue.dup.equal?(queue) }
end

test 'lists index, pad and sort' do
  numbers = list(3, 1, 2)
  numbers[4] = 0
  assert_equal [[3, 1, 2, nil, 0], 1, 0], [numbers.to_a, numbers.index(1), numbers.ruby_last]
  numbers[3..].clear
  assert_equal [[1, 2, 3], [3, 1, 2]], [numbers.ruby_sort.to_a, numbers.to_a]
  assert_equal [nil, [3, 2, 1]], [numbers.sort { |left, right| right <=> left }, numbers.to_a]
  first, second = numbers.sort!
  assert_equal [1, 2], [first, second]
end

test 'maps have the protocol of Hash' do
  map = java.util.LinkedHashMap.new.merge!({ 'a' => { b: 1 } }, { 'c' => 2 })
  map.default = 0
  assert_equal [1, 0, [2], true], [map.dig('a', :b), map['z'], %w[c].map(&map), map == { 'a' => { b: 1 }, 'c' => 2 }]
  assert_equal [2, ['a']], [map.delete('c'), map.keys]
  assert_equal [%w[a d], Array], [map.ruby_merge({ 'd' => 1 }).keys, map.values.class]
  assert_raises(TypeError) { map.update(1) }
  assert_equal 'one', java.util.HashMap.new.tap { |boxes| boxes.put(1.to_java(:int), 'one') }[1]
end

test 'Comparable, Runnable and numbers' do
  day = java.time.Year.of(2000)
  assert_equal [nil, true], [day <=> nil, day.between?(day, day.plus_years(1))]
  assert_raises(TypeError) { day <=> java.time.Month::MAY }
  ran = []
  1.times(&java.util.concurrent.FutureTask.new { ran << 1 })
  assert_equal [1], ran
  assert_equal [3, 2.0, :b, false], [1 + 2.to_java, 2.to_java.to_f, %i[a b][1.to_java], 1.to_java.zero?]
  assert_equal 'ab', "a#{''}" + 'b'.to_java
end

test "Java's BigDecimal has operators" do
  price = java.math.BigDecimal.new('1.50')
  assert_equal %w[3.00 2.50 -1.50 3.50], [price * 2, price + 1, -price, 5 - price].map(&:to_s)
  assert_equal [3r / 2, price], [price.to_r, price.nonzero?]
end

test 'patterns match' do
  pattern = java.util.regex.Pattern.compile('(?<key>\w)=(\d)')
  found = pattern.match('> a=1;')
  assert_equal [2, true, false], [pattern =~ '> a=1', pattern === 'a=1', pattern.casefold?]
  assert_equal ['a', %w[a 1], [4, 5], '> ', ';'], [found[:key], found.captures, found.offset(2), found.pre_match, found.post_match]
end

test 'streams become IO' do
  input = java.io.ByteArrayInputStream.new("é1\n\ntwo;3".to_java_bytes).to_io
  assert_equal [IO, 'é', '1', "\ntwo;", '3', nil], [input.class, input.getc, input.gets(chomp: true), input.gets(';'), input.read, input.read(1)]
  input.rewind
  bytes = java.io.ByteArrayOutputStream.new
  IO.copy_stream(input, bytes.to_io)
  assert_equal "é1\n\ntwo;3", bytes.to_string('UTF-8')
  assert_equal %w[a b], java.io.StringReader.new("a\nb").to_io.readlines(chomp: true)
  assert_equal File.read(__FILE__), java.io.File.new(__FILE__).to_uri.to_url.open(&:read)
  assert_raises(IOError) { input.tap(&:close).read }
end

test 'resources, optionals, streams and futures' do
  reader = java.io.StringReader.new('a')
  assert_equal 97, reader.use(&:read)
  assert_raises(java.io.IOException) { reader.read }
  assert_equal [[1], []], [java.util.Optional.of(1).deconstruct, java.util.Optional.empty.to_a]
  assert_equal [[0, 1], 5], [java.util.stream.IntStream.range(0, 2).each.to_a, java.util.concurrent.CompletableFuture.completed_future(5).value]
end

test 'records match patterns' do
  principal = Java::jdk.net.UnixDomainPrincipal.new(java.nio.file.Files.get_owner(java.nio.file.Path.of('.')), Class.new { include java.nio.file.attribute.GroupPrincipal }.new)
  principal => { user: }
  assert_equal [user, %i[user group]], [principal.deconstruct.first, principal.to_h.keys]
end

test 'inspect shows contents' do
  shown = [list(1), java.util.TreeMap.new({ 'a' => 1 }), 'a'.to_java, java.io.IOException.new('disk')].map(&:inspect)
  assert_equal ['#<Java::JavaUtil::ArrayList: [1]>', '#<Java::JavaUtil::TreeMap: {"a" => 1}>', '"a"', '#<Java::JavaIo::IOException: disk>'], shown
  assert java.lang.Object.new.inspect.match?(/\A#<Java::JavaLang::Object:0x\h+>\z/)
end
