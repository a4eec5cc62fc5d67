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
