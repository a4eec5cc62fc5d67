require_relative '../helper'

# One thread redefines while the others run hot. Each definition gives its own generation, and `$published` follows it,
# so a reader that gets less than what was published before its call has run a stale target.
def assert_never_stale(read, generations: 25)
  $published = 0
  yield 0
  stale = []
  readers = Array.new(2) do
    Thread.new do
      until $published == generations
        30.times do
          published = $published
          seen = read.call
          stale << [published, seen] if seen < published
        end
        Thread.pass
      end
    end
  end
  1.upto(generations) do |generation|
    yield generation
    $published = generation
    3.times { Thread.pass }
  end
  readers.each(&:join)
  assert_equal [], stale
end

$VERBOSE = nil
class Ancestor; end
class Dial < Ancestor; end

test 'a redefined method' do
  dial = Dial.new
  assert_never_stale(-> { dial.reading }) { |generation| Ancestor.class_eval("def reading = #{generation}") }
end

test 'a reassigned constant' do
  assert_never_stale(-> { Dial::SETTING }) { |generation| Ancestor.const_set(:SETTING, generation) }
end

test 'a singleton method' do
  dial = Dial.new
  assert_never_stale(-> { dial.own }) { |generation| dial.define_singleton_method(:own) { generation } }
end

test 'a prepended module' do
  dial = Dial.new
  assert_never_stale(-> { dial.layer }) { |generation| Dial.prepend(Module.new { define_method(:layer) { generation } }) }
end

test 'a reopened Java class' do
  list = java.util.ArrayList.new
  assert_never_stale(-> { list.size }) { |generation| list.class.class_eval("def size = #{generation}") if generation > 0 }
end

test 'waiting for a Java thread that has yet to call in is no deadlock' do
  queue = Queue.new
  later = java.util.concurrent.CompletableFuture.delayed_executor(50, java.util.concurrent.TimeUnit::MILLISECONDS)
  later.execute { queue << :delivered }
  assert_equal :delivered, queue.pop
end
