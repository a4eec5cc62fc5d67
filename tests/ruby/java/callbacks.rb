require_relative '../helper'

class ByLength
  include java.util.Comparator

  def compare(left, right) = left.size <=> right.size
end

class Recent < java.util.LinkedHashMap
  def initialize(limit)
    @limit = limit
    super(16, 0.75, true)
  end

  def remove_eldest_entry(_entry) = size > @limit
end

class Shouting < java.util.ArrayList
  def add(text) = super(text.upcase)
  def drop_first(count) = remove_range(0, count)
end

class Squares < java.util.AbstractList
  def initialize(count) = @count = count
  def size = @count
  def get(index) = index * index
end

test 'blocks and objects implement interfaces' do
  assert_equal ['bb'], java.util.stream.Stream.of('a', 'bb').filter { |text| text =~ /b/ }.to_a
  assert_equal %w[ccc bb a], java.util.ArrayList.new(%w[bb a ccc]).tap { |list| list.sort(ByLength.new.reversed) }.to_a
  assert_equal :call, java.util.concurrent.FutureTask.new(java.util.concurrent.Callable.impl { |name| name }).tap(&:run).get
end

test 'subclasses override, call super and reach protected methods' do
  cache = Recent.new(2)
  %w[a b c].each { |key| cache[key] = 1 }
  assert_equal %w[b c], cache.keys
  list = Shouting.new(%w[a])
  java.util.Collections.add_all(list, 'b', 'c')
  list.drop_first(1)
  assert_equal %w[B C], list.to_a
  assert java.util.Optional.of(list).get.equal?(list)
  assert_equal '[0, 1, 4]', Squares.new(3).to_string
end

test "a subclass's block is not an argument of the Java constructor" do
  filled = Class.new(java.util.ArrayList) do
    def initialize
      super()
      add(yield)
    end
  end
  assert_equal [1], filled.new { 1 }.to_a
end

test 'only raise gives a Java exception the cause $!' do
  raise 'first'
rescue RuntimeError => e
  assert_equal nil, assert_raises(java.lang.NumberFormatException) { java.lang.Long.parse_long('') }.cause
  assert_equal e, assert_raises(java.io.IOException) { raise java.io.IOException, 'second' }.cause
end

test 'misuse of a subclass is explained' do
  early = Class.new(java.util.ArrayList) { def initialize = super(size) }
  assert_raises(RuntimeError, /call super/) { early.new }
  assert_raises(TypeError, /final/) { Class.new(java.lang.String).new }
end

class Annotated
  java_signature '@java.lang.Deprecated(since = "2") int add(int, int)'
  def add(left, right) = left + right

  java_signature 'java.lang.String greet(String)'
  def self.greet(name) = "hello #{name}"
end

test 'become_java! gives a class that Java can reflect on and instantiate' do
  generated = Annotated.become_java!
  add = generated.get_method('add', Java::int, Java::int)
  instance = generated.get_constructor.new_instance
  assert_equal ['rubyobj.Annotated', Annotated, '2'], [generated.name, instance.class, add.get_annotation(java.lang.Deprecated).since]
  assert_equal 3, add.invoke(instance, 1.to_java(:int), 2.to_java(:int))
  assert_equal 'hello you', generated.get_method('greet', java.lang.String).invoke(nil, 'you')
end

test 'Java exceptions are rescued by Java ancestry' do
  error = assert_raises(java.lang.IllegalArgumentException, 'For input string: "x"') { java.lang.Integer.parse_int('x') }
  assert StandardError === error && !(RuntimeError === error) && !(StandardError === java.lang.AssertionError.new)
  assert error.backtrace.first.include?('NumberFormatException') && error.backtrace.any? { |line| line.start_with?(__FILE__) }
  assert_raises(java.io.IOException, 'disk') { raise java.io.IOException, 'disk' }
  assert_raises(TypeError) { raise java.lang.Object.new }
end

test 'exceptions and jumps pass through Java frames' do
  list = java.util.Vector.new([1, 2, 3])
  error = IOError.new('mine')
  assert assert_raises(IOError) { list.for_each { raise error } }.equal?(error)
  assert_equal 20, list.for_each { |value| break value * 10 if value == 2 }
  assert_equal :out, catch(:done) { list.for_each { throw :done, :out } }
  assert !java.lang.Thread.holds_lock(list)
  task = java.util.concurrent.FutureTask.new { raise error }.tap(&:run)
  assert assert_raises(java.util.concurrent.ExecutionException) { task.get }.cause.equal?(error)
end

test 'a backtrace has the frames of both languages in order' do
  error = assert_raises(java.lang.ArithmeticException) { java.util.Optional.of(1).map { java.lang.Math.add_exact(2**62, 2**62) } }
  assert_equal ['Math.java', 'callbacks.rb', 'Optional.java', 'callbacks.rb'], error.backtrace.first(4).map { |line| File.basename(line[/[^:]+/]) }
end

test 'endless recursion through Java can be rescued' do
  dive = -> { java.util.Optional.of(1).map { dive.call } }
  GC.stress = false
  assert [SystemStackError, java.lang.StackOverflowError].include?(assert_raises(Exception, &dive).class)
end

test 'so can endless recursion in Java that keeps calling Ruby' do
  nested = []
  nested << nested
  assert_raises(java.lang.StackOverflowError) { java.util.Objects.hash_code(nested) }
end

test 'an implementation is found by Java name, snake name, bean form or method_missing' do
  principal = ->(&body) { java.util.Optional.of(Class.new { include java.security.Principal }.tap { |type| type.class_eval(&body) }.new) }
  name = ->(holder) { java.security.Principal.java_class.get_method('getName').invoke(holder.get) }
  assert_equal 'java', name[principal.call { def getName = 'java'; def get_name = 'snake' }]
  assert_equal 'snake', name[principal.call { def get_name = 'snake'; def name = 'bean' }]
  assert_equal 'bean', name[principal.call { attr_reader :name; def initialize = @name = 'bean' }]
  assert_equal 'getName', name[principal.call { def method_missing(name) = name.to_s }]
  assert_raises(NoMethodError) { java.util.concurrent.Executors.callable(Class.new { include java.lang.Runnable }.new).call }
end

test 'any object can serve any interfaces, and is then one' do
  [Object.new, Class.new.new].each do |duck|
    def duck.call = 1
    def duck.run = nil
    duck.freeze
    assert !duck.is_a?(java.lang.Runnable)
    assert_equal 1, java.util.concurrent.Executors.unconfigurable_executor_service(java.util.concurrent.ForkJoinPool.common_pool).invoke_all([duck.to_java(java.util.concurrent.Callable)]).first.get
    java.util.concurrent.Executors.callable(duck, nil).call
    assert duck.is_a?(java.lang.Runnable) && java.util.concurrent.Callable === duck && !duck.is_a?(java.util.Iterator)
  end
  assert !Object.new.is_a?(java.lang.Runnable)
end

test 'impl serves all methods, the abstract ones, or those named' do
  predicate = java.util.function.Predicate
  kept = ->(filter) { java.util.stream.Stream.of(1).filter(predicate.not(filter)).count }
  answer = proc { |name| name == :negate ? proc { true } : true }
  assert_equal [1, 0, 0], [predicate.impl(&answer), predicate.impl(false, &answer), predicate.impl(:test, &answer)].map(&kept)
end

test 'a default method can be replaced while Java holds the object' do
  source = Class.new { include java.util.Iterator }.new
  view = java.util.Collections.unmodifiable_collection(Class.new(java.util.AbstractCollection) { define_method(:iterator) { source } }.new).iterator
  def source.for_each_remaining(action) = action.accept(:late)
  assert_equal [:late], [].tap { |seen| view.for_each_remaining { |value| seen << value } }
end

test 'overrides reach objects that were made before them' do
  type = Class.new(java.util.ArrayList)
  early, other = Array.new(2) { type.new([1]) }
  sizes = -> { [early, other].map { |list| java.util.Collections.unmodifiable_list(list).size } }
  assert_equal [1, 1], sizes.call
  type.class_eval { def size = super + 1 }
  assert_equal [2, 2], sizes.call
  def early.size = 7
  assert_equal [7, 2], sizes.call
  type.include(Module.new { def to_string = 'mixed in' })
  assert_equal 'mixed in', java.lang.String.value_of(other)
end

test 'every spelling reaches an override, and variables set before super are there for it' do
  type = Class.new(java.util.HashSet) do
    attr_reader :log

    def initialize(first)
      @log = []
      first ? super([first]) : super()
    end

    def add(value) = @log << value && super
    def addAll(values) = @log << :all && super
  end
  set = type.new(1)
  set.add_all([2])
  assert_equal [[:all, 1, :all, 2], []], [set.log, type.new(nil).log]
  assert_equal 2, Class.new(java.util.HashMap).new({ 1 => 2 })[1]
  assert_raises(ArgumentError) { Class.new(java.util.ArrayList) { def initialize = super('a', 'b') }.new }
end

test 'a clone of a Ruby subclass is an object of its own' do
  cache = Recent.new(2).tap { |original| original['a'] = 1 }
  copy = cache.dup
  copy.merge!({ 'b' => 2, 'c' => 3 })
  assert_equal [Recent, %w[a], %w[b c]], [copy.class, cache.keys, copy.keys]
  assert java.util.Optional.of(copy).get.equal?(copy) && !cache.clone.equal?(cache)
end

test 'methods added to an interface reach its implementers, below their own' do
  java.util.Queue.module_eval do
    def front = peek
    def size = :hidden
  end
  assert_equal [1, 1], java.util.ArrayDeque.new([1]).then { |queue| [queue.front, queue.size] }
end

class Configured < java.util.ArrayList
  configure_java_class ctor_name: :prepare, methods: :explicit
  java_field 'int uses'

  def prepare(first)
    super()
    add(first)
  end

  java_annotation 'Deprecated'
  java_signature 'int firstValue()'
  def head = get(0)

  def hidden = nil
end

class Injected
  include java.lang.Runnable
  attr_reader :name

  java_signature '@Deprecated void initialize(String)'
  def initialize(name) = @name = name

  class << self
    add_method_signature 'count', [Java::int]
    def count = 3
  end
end

test 'declarations shape the class of become_java!' do
  generated = Configured.become_java!
  list = Configured.new(5).tap { |own| own.uses = 2 }
  method = generated.get_method('firstValue')
  assert_equal [5, 2, true], [method.invoke(list), generated.get_field('uses').get(list), method.annotation_present?(java.lang.Deprecated)]
  assert !generated.methods.map(&:name).include?('hidden')
  constructor = Injected.become_java!.get_constructor(java.lang.String)
  assert_equal ['x', true], [constructor.new_instance('x').name, constructor.annotation_present?(java.lang.Deprecated)]
  assert_equal [3, [java.lang.Runnable.java_class]], [Injected.java_class.get_method('count').invoke(nil), Injected.java_class.interfaces.to_a]
end

test 'a throwable has the protocol of Exception' do
  error = java.lang.RuntimeException.new(java.io.IOException.new)
  assert_equal ['', java.io.IOException], [error.cause.message, error.cause.class]
  assert error.backtrace.first.start_with?(__FILE__) && error.full_message.include?('(Java::JavaLang::RuntimeException)')
  assert Exception === error && NativeException === error && !error.is_a?(Exception) && !(java.lang.Throwable === IOError.new)
end

test "Java's stack trace is Ruby's backtrace, cold or hot" do
  fail_inside = -> { java.util.Optional.of(1).map { java.lang.Long.parse_long('x') } }
  traces = Array.new(60) { assert_raises(java.lang.NumberFormatException, &fail_inside) }.values_at(0, -1)
  assert_equal(*traces.map(&:backtrace))
  assert_equal traces[0].backtrace.map { |line| line[/:(\d+):/, 1].to_i }, traces[0].stack_trace.map(&:line_number)
  assert !java.io.StringWriter.new.tap { |out| traces[1].print_stack_trace(java.io.PrintWriter.new(out, true)) }.to_s.include?('jacinth.bridge')
end

test "Java's catch of RuntimeException sees a Ruby exception, but no jump" do
  seen = java.util.concurrent.CompletableFuture.completed_future(1).then_apply { raise KeyError, 'gone' }
  assert_equal '(KeyError) gone', assert_raises(java.util.concurrent.CompletionException) { seen.join }.message[/\(.*/]
  assert_equal 5, -> { java.util.stream.Stream.of(1).on_close { return 5 }.close }.call
end

test 'a warm callback follows redefinition, a better spelling, prepend and a singleton' do
  kind = Class.new { include java.util.function.IntSupplier; def get_as_int = 1 }
  supplier = kind.new
  sum = -> { java.util.stream.IntStream.generate(supplier).limit(100).sum }
  changes = [
    -> {}, -> { kind.define_method(:get_as_int) { 2 } }, -> { kind.define_method(:getAsInt) { 3 } },
    -> { kind.prepend(Module.new { def getAsInt = 4 }) }, -> { supplier.define_singleton_method(:getAsInt) { 5 } },
    -> { supplier.singleton_class.remove_method(:getAsInt) }
  ]
  assert_equal [100, 200, 300, 400, 500, 400], changes.lazy.map(&:call).map { sum.call }.to_a
end
