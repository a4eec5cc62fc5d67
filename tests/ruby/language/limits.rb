require_relative '../helper'

test 'deeply nested source compiles on a fiber' do
  assert_equal [], Fiber.new { eval('[' * 2000 + ']' * 2000) }.resume.flatten
end

test 'source nested beyond the limit is refused' do
  assert_raises(SyntaxError) { eval('[' * 100_000 + ']' * 100_000) }
  assert_raises(SyntaxError) { eval('1' + '+1' * 100_000) }
  assert_raises(SyntaxError) { eval('a' + '||a' * 20_000) }
end

test 'return from a thread is an error inside that thread' do
  def return_from_thread = Thread.new { begin; return 1; rescue LocalJumpError => e; e.reason; end }.value
  assert_equal :return, return_from_thread
end
