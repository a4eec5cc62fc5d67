# Runs a test script for ScriptsTest, and writes a line for each of its tests to a file.
#
#   report.rb REPORT SCRIPT
require_relative '../ruby/helper'

REPORT = File.open(ARGV.shift, 'w').tap { |file| file.sync = true }

def test(name)
  yield
  REPORT.puts "#{name}\t"
rescue Exception => e
  REPORT.puts "#{name}\t#{[e.message, e.class, *e.backtrace&.first(6)].join(' | ').scrub.tr("\r\n", ' ')}"
end

load ARGV.shift
