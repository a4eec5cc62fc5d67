require_relative '../../ruby/helper'

java_import 'fixtures.Clashes', 'fixtures.Startup'

def warnings
  former, $stderr = $stderr, StringIO.new
  yield
  $stderr.string
ensure
  $stderr = former
end

test 'of clashing names, the stronger claim wins' do
  object = Clashes.new
  assert_equal ['method', 'field', 'getter', true], [object.label, object.title, object.state, object.state?]
  assert_equal %w[initialize field fixtures.Clashes$lower], [object.initialize__method, Clashes::Inner, Clashes.lower.java_class.name]
  assert_equal %w[url url], [object.get_url_asstring, object.url_as_string]
end

test 'getHash keeps its alias, and the object still works as a key' do
  object = Clashes.new
  assert_equal ['digest', 1], [object.hash, (1..20).to_h { |number| [Clashes.new, number] }.merge(object => 1)[java.util.List.of(object).get(0)]]
end

test "fluent setters, and Scala's spellings" do
  object = Clashes.new
  object.limit = 3
  assert_equal ['limit 3', 2, 'plus a'], [object.title, object[1], object + 'a']
  object[1] = 'b'
  assert_equal '1b', object.title
end

test 'protected methods of an open module can be called, and package ones are absent' do
  assert_equal ['protected', false], [Clashes.new.guarded, Clashes.new.respond_to?(:hidden, true)]
end

test 'records match patterns' do
  span = Clashes::Span.new(1, 5)
  span => { first_day:, lastDay: }
  assert_equal [1, 5, true, true], [first_day, lastDay, (span in [1, 5]), span == Clashes::Span.new(1, 5)]
end

test 'a view has the element type that the parameter declares' do
  assert_equal [3, 0.5], [Clashes.sum([1, 2]), Clashes.first({ 'a' => 0.5 })]
end

test 'a tie is broken the same way each time, with one warning' do
  warned = warnings { assert_equal ['AutoCloseable'], Array.new(3) { Clashes.tie {} }.uniq }
  assert_equal 1, warned.scan('ambiguous').size
end

test 'overriding a final method warns' do
  assert warnings { Class.new(Clashes) { def sealed = 'Ruby' }.new }.include?('is final in Java')
end

test 'under -w, so do a dup that cannot copy and a missing class path entry' do
  $VERBOSE = true
  assert warnings { Clashes.new.dup }.include?('cannot be copied')
  assert warnings { $CLASSPATH << 'absent.jar' }.include?('does not exist')
ensure
  $VERBOSE = false
end

test 'a class initialiser may wait for a thread that calls Ruby and loads classes' do
  Startup.hook = proc { java.util.zip.Adler32.new.update(1) }
  assert_equal 'ready', Startup::Waiting::STATE
end

test 'a class that fails to initialise is a NameError with the reason' do
  assert_raises(NameError, /cannot initialize .*NumberFormatException/) { Startup::Failing }
end
