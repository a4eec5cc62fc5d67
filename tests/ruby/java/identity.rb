require_relative '../helper'

# Two proxies of one new object.
def proxies(object) = java.util.List.of(object).then { |list| [list.get(0), list.get(0)] }

test "equality and hashing are Java's" do
  first, second = Array.new(2) { java.time.LocalDate.of(2024, 1, 1) }
  assert_equal [true, true, false, first.hash_code], [first == second, first.eql?(second), first.equal?(second), first.hash]
  assert_equal [1, false], [{ first => 1 }[second], 1.to_java(:int) == 1]
end

test 'all proxies of an object are identical' do
  first, second = proxies(java.util.Random.new)
  assert first.equal?(second)
  assert_equal first.object_id, second.object_id
end

test 'they share instance variables, for as long as the object lives' do
  list = java.util.ArrayList.new << java.util.BitSet.new
  older = list[0]
  list[0].instance_variable_set(:@note, 'kept')
  GC.start
  assert_equal ['kept', 'kept', [:@note]], [list[0].instance_variable_get(:@note), older.instance_variable_get(:@note), older.instance_variables]
end

test 'and those that the methods of a reopened class use' do
  java.util.zip.CRC32.class_eval { def visits = @visits = (@visits || 0) + 1 }
  assert_equal [1, 2], proxies(java.util.zip.CRC32.new).map(&:visits)
end

test 'and singleton methods' do
  2.times do
    first, second = proxies(java.util.ArrayDeque.new)
    def second.greet = 'hello'
    first.extend(Module.new { def size = 9 })
    assert_equal ['hello', 9], [first.greet, second.size]
  end
end

test 'dup clones where it can' do
  date = java.util.Date.new(0)
  assert_equal [false, true], [date.dup.equal?(date), date.dup == date]
  plain = java.lang.Object.new
  assert plain.dup.equal?(plain)
end

test 'freeze does not bind Java' do
  assert_equal [1], (java.util.ArrayList.new.freeze << 1).to_a
end

test 'JRuby::Synchronized locks every call' do
  counter = Class.new do
    include JRuby::Synchronized
    def bump = (@count || 0).then { |count| Thread.pass || (@count = count + 1) }
  end.new
  Array.new(3) { Thread.new { 10.times { counter.bump } } }.each(&:join)
  assert_equal 31, counter.bump
end
