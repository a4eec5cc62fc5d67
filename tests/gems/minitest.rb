# Minitest's assertions, specs and reports, failures included.
require 'minitest'
require 'minitest/spec'
require 'stringio'

class SumTest < Minitest::Test
  i_suck_and_my_tests_are_order_dependent!

  def test_adds = assert_in_delta(0.3, 0.1 + 0.2)
  def test_fails = assert_equal(4, [1, 2].sum)
  def test_prints = assert_output("1\n") { puts 1 }
  def test_skips = skip('later')
end

describe(String) { it('reverses') { _('ab'.reverse).must_equal 'ba' } }

$stdout = report = StringIO.new
passed = Minitest.run(%w[--seed 1])
STDOUT.puts report.string.lines.grep(/SumTest|Expected|Actual| runs, /), passed
