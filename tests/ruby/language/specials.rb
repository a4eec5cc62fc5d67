require_relative '../helper'
require 'stringio'

def warnings(verbose: true)
  former, level, $stderr, $VERBOSE = $stderr, $VERBOSE, StringIO.new, verbose
  yield
  $stderr.string
ensure
  $stderr, $VERBOSE = former, level
end

test 'a thread has a last match of its own' do
  'outer' =~ /out/
  inner = Thread.new { [$~, 'inner' =~ /inn/, $&] }.value
  assert_equal [nil, 0, 'inn'], inner
  assert_equal 'out', $&
  assert_raises(TypeError) { $~ = 1 }
end

def read_elsewhere(io) = io.gets

def first_of_two(io)
  io.gets
  read_elsewhere(io)
  $_
end

test 'the last line belongs to the method that read it' do
  50.times do
    reader, writer = IO.pipe
    writer << "one\ntwo\n"
    assert_equal "one\n", first_of_two(reader)
    [reader, writer].each(&:close)
  end
end

test 'the parser warns, and says more under -w' do
  assert warnings(verbose: false) { eval('{ a: 1, a: 2 }') }.include?('key :a is duplicated')
  assert_equal '', warnings(verbose: false) { eval('1 + 1; 2') }
  assert warnings { eval('def unused_local; x = 1; 2; end') }.include?('assigned but unused variable - x')
  assert warnings { $never_set }.include?("global variable '$never_set' not initialized")
  assert_equal '', warnings { $set_on_demand ||= 1 }
end

test 'a block that its method cannot use is worth a warning' do
  def takes_no_block = 1
  assert warnings { takes_no_block { 2 } }.include?('may be ignored')
end

test 'assignments to a global can be traced' do
  seen = []
  set = proc { |value| $traced = value }
  20.times(&set)
  trace_var(:$traced) { |value| seen << value }
  set.call(:watched)
  untrace_var(:$traced)
  set.call(:unwatched)
  assert_equal [:watched], seen
end

test 'defined? looks inside hashes and splats' do
  assert_equal [nil, nil, nil, 'expression'], [defined?({ a: nothing }), defined?([*nothing]), defined?({ **nothing }), defined?({ a: 1 })]
end
