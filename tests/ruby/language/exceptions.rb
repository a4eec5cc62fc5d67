require_relative '../helper'

test 'rescue, else and ensure run in order' do
  log = []
  [false, true].each do |fails|
    raise 'no' if fails
  rescue TypeError, RuntimeError => e
    log << e.message
  else
    log << :else
  ensure
    log << :ensure
  end
  assert_equal [:else, :ensure, 'no', :ensure], log
end

test 'ensure runs for every way out' do
  log = []
  guarded = ->(&body) { begin; body.call; ensure; log << $!.class; end }
  [1].each { guarded.call { break } }
  catch(:out) { guarded.call { throw :out } }
  assert_raises(IOError) { guarded.call { raise IOError } }
  assert_equal [NilClass, NilClass, IOError], log
end

test 'retry' do
  attempts = 0
  begin
    raise 'again' if (attempts += 1) < 3
  rescue StandardError
    retry
  end
  assert_equal 3, attempts
  assert_equal nil, $!
end

test 'causes' do
  error = assert_raises(TypeError) { Integer('x') rescue raise TypeError }
  assert_equal ArgumentError, error.cause.class
  assert_equal nil, assert_raises(TypeError) { Integer('x') rescue raise TypeError, cause: nil }.cause
end

test 'an exception that is raised again keeps its cause' do
  first = assert_raises(IOError) { raise IOError }
  assert_equal nil, assert_raises(IOError) { Integer('x') rescue raise first }.cause
end

test 'the forms of raise' do
  detailed = Class.new(StandardError) { def initialize(code) = super("code #{code}") }
  assert_raises(detailed, 'code 7') { raise detailed, 7 }
  assert_raises(RuntimeError, '') { raise }
  assert_raises(TypeError, 'exception class/object expected') { raise 5 }
  assert_equal ['here:1'], assert_raises(IOError) { raise IOError, 'x', ['here:1'] }.backtrace
end

class Ledger
  def self.open = new.post
  def post = [1].each { Integer('x') }
end

test 'backtraces name classes, blocks and core methods' do
  labels = assert_raises(ArgumentError) { Ledger.open }.backtrace_locations.first(5).map(&:label)
  assert_equal ['Kernel#Integer', 'block in Ledger#post', 'Array#each', 'Ledger#post', 'Ledger.open'], labels
  assert_equal "#{__FILE__}:#{__LINE__}:in 'block in <main>'", caller(0, 1)[0]
end

test 'full_message' do
  error = RuntimeError.new("first\nsecond")
  error.set_backtrace(%w[a:1 b:2])
  assert_equal "a:1: first (RuntimeError)\nsecond\n\tfrom b:2\n", error.full_message(highlight: false)
end

test 'messages of common errors' do
  assert_raises(NoMethodError, "undefined method 'size' for nil") { nil.size }
  assert_raises(NameError, 'uninitialized constant Nowhere') { Nowhere }
  assert_raises(FrozenError, "can't modify frozen Array: [1]") { [1].freeze << 2 }
  assert_equal :b, assert_raises(KeyError, 'key not found: :b') { { a: 1 }.fetch(:b) }.key
end

test 'endless recursion can be rescued' do
  def descend = descend
  assert_raises(SystemStackError) { descend }
end
