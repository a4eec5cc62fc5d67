require_relative '../../ruby/helper'

module Guava
  %w[cache collect base eventbus hash util.concurrent].each { |name| include_package "com.google.common.#{name}" }
end

class Lengths < Guava::CacheLoader
  def load(word) = word.empty? ? raise(ArgumentError, 'empty') : word.size
end

class Countdown < Guava::AbstractIterator
  def initialize(from)
    super()
    @left = from + 1
  end

  def computeNext = (@left -= 1).zero? ? end_of_data : @left
end

class Audit
  def seen = @seen ||= []

  java_signature '@com.google.common.eventbus.Subscribe void record(java.lang.String)'
  def record(event) = seen << event
  become_java!
end

test "Guava's collections" do
  index = Guava::Multimaps.index(%w[fig kiwi pear]) { |word| word.size }
  assert_equal({ 3 => ['fig'], 4 => %w[kiwi pear] }, index.as_map.to_h { |size, words| [size, words.to_a] })
  assert_equal [[1, 2], [3]], Guava::Lists.partition([1, 2, 3], 2).map(&:to_a)
  assert_equal [3, 2, 1], Guava::ImmutableList.copy_of(Countdown.new(3)).to_a
  assert_equal %w[a b], Guava::Splitter.on(',').trim_results.omit_empty_strings.split('a, ,b').to_a
  assert_equal 'a=1', Guava::Joiner.on('&').with_key_value_separator('=').join(Guava::ImmutableMap.of('a', 1))
  assert_equal [true, 'kiwi'], [Guava::Range.closed(1, 5).contains(3), Guava::Ordering.natural.on_result_of { |word| word.size }.max(%w[fig kiwi])]
  assert_equal 'ba7816bf', Guava::Hashing.sha256.hash_string('abc', java.nio.charset.StandardCharsets::UTF_8).to_s[0, 8]
end

test "Guava's cache, futures and event bus" do
  cache = Guava::CacheBuilder.new_builder.maximum_size(10).record_stats.build(Lengths.new)
  assert_equal [3, 3, 1], [cache.get('fig'), cache.get('fig'), cache.stats.hit_count]
  assert_equal 'empty', assert_raises(Guava::UncheckedExecutionException) { cache.get('') }.cause.message[/\w+\z/]
  doubled = Guava::Futures.transform(Guava::Futures.immediate_future(2), ->(number) { number * 2 }, Guava::MoreExecutors.direct_executor)
  assert_equal 4, doubled.get
  audit = Audit.new
  Guava::EventBus.new.tap { |bus| bus.register(audit) }.tap { |bus| bus.post('login') }.post(1)
  assert_equal ['login'], audit.seen
end

test 'Caffeine evicts, and tells Ruby from its own threads' do
  removed = Queue.new
  builder = com.github.benmanes.caffeine.cache.Caffeine.new_builder.maximum_weight(5).weigher { |_key, value| value.size }
  cache = builder.removal_listener { |key, _value, cause| removed << [key, cause.to_s] }.build { |key| key * 2 }
  assert_equal %w[abab cdcd], %w[ab cd].map { |key| cache.get(key) }
  assert_equal 'SIZE', removed.pop.last
  assert_equal 'x', cache.get('z') { 'x' }
end

test 'Commons Lang' do
  lang = org.apache.commons.lang3
  assert_equal ['a-1', '007', 'abc...'], [lang.StringUtils.join(['a', 1], '-'), lang.StringUtils.left_pad('7', 3, '0'), lang.StringUtils.abbreviate('abcdefgh', 6)]
  assert_equal [[3, 1], 2.5], [[1, 3].to_java(:int).tap { |pair| lang.ArrayUtils.reverse(pair) }.to_a, lang.math.NumberUtils.max(1.0, 2.5, 2.0)]
  assert_equal ['a', 1], lang.tuple.Pair.of('a', 1).then { |pair| [pair.left, pair.right] }
  assert lang.Range.between(8, 110).contains(42)
end

test 'Commons Math solves and fits Ruby functions' do
  math = org.apache.commons.math3
  assert_equal 1.414, math.analysis.solvers.BrentSolver.new.solve(100, ->(x) { x * x - 2 }, 0, 2).round(3)
  matrix = math.linear.MatrixUtils.create_real_matrix([[2, 0], [0, 4]].to_java(Java::double[]))
  assert_equal [[0.5, 0.0], [0.0, 0.25]], math.linear.MatrixUtils.inverse(matrix).data.map(&:to_a)
  assert_equal 2.0, math.stat.descriptive.DescriptiveStatistics.new([1.0, 2.0, 3.0].to_java(:double)).mean
end

test 'RxJava runs Ruby on its schedulers' do
  rx = Java::io.reactivex.rxjava3
  squares = rx.core.Observable.range(1, 20).flat_map { |number| rx.core.Observable.just(number).subscribe_on(rx.schedulers.Schedulers.computation).map { |one| one * one } }
  assert_equal 1540, squares.filter(&:even?).reduce(0) { |sum, square| sum + square }.blocking_get
  assert_equal 'fallback', rx.core.Single.from_callable { raise IOError }.on_error_return_item('fallback').blocking_get
end
