# The test scripts' vocabulary. A script that has a failing test reports it, and exits with status 1.

class AssertionFailed < Exception; end

$failed_tests = 0

def test(name)
  yield
rescue Exception => e
  $failed_tests += 1
  $stderr.puts "FAILED: #{name}", "  #{e.message} (#{e.class})"
  $stderr.puts((e.backtrace || []).first(6).map { |line| "    #{line}" })
end

def assert(condition, message = nil)
  raise AssertionFailed, message || "expected a true value, got #{condition.inspect}" unless condition
end

def assert_equal(expected, actual)
  raise AssertionFailed, "expected #{expected.inspect}, got #{actual.inspect}" unless expected == actual
end

# `message` is a String or a Regexp. Gives the exception.
def assert_raises(kind, message = nil)
  result = yield
rescue kind => e
  raise AssertionFailed, "expected #{message.inspect}, got #{e.message.inspect}" if message && !(message === e.message)

  e
else
  raise AssertionFailed, "expected #{kind}, got #{result.inspect}"
end

at_exit { exit 1 if $failed_tests > 0 }
