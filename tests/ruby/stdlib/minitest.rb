require_relative '../helper'
require 'open3'

test 'minitest/autorun runs a file of tests' do
  output, status = Open3.capture2(RbConfig.ruby, stdin_data: <<~RUBY)
    require 'minitest/autorun'
    class SumTest < Minitest::Test
      def test_right = assert_equal(2, 1 + 1)
      def test_wrong = assert_equal(3, 1 + 1)
    end
    describe(Array) { it('starts empty') { _([]).must_be_empty } }
  RUBY
  assert output.include?('3 runs, 4 assertions, 1 failures, 0 errors'), output
  assert_equal 1, status.exitstatus
end
