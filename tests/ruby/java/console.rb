require_relative '../helper'

GC.stress = false
require 'jacinth/console'

def complete(text, scope = binding) = IRB::RegexpCompletor.new.completion_candidates('', text, '', bind: scope)

test 'irb completes packages and classes' do
  assert_equal ['java.util.concurrent'], complete('java.util.conc')
  assert_equal %w[java.util.Base64 java.util.BitSet], complete('java.util.B')
  assert_equal ['Java::JavaUtilZip::CRC32', 'Java::JavaUtilZip::CRC32C'], complete('Java::JavaUtilZip::CRC')
  assert_equal [], complete('java.util.Absent.x')
end

test 'irb completes constants and methods' do
  assert_equal ['java.lang.Math::PI'], complete('java.lang.Math::P')
  assert_equal ['java.lang.Math.floor_mod'], complete('java.lang.Math.floor_m')
  list = java.util.ArrayList.new
  assert_equal ['list.ensure_capacity'], complete('list.ensure_c', binding)
end

test 'java_signatures lists the overloads of a name' do
  assert_equal ['boolean add(java.lang.Object)', 'void add(int, java.lang.Object)'], java.util.ArrayList.new.java_signatures(:add)
  assert_equal ['static int hashCode(long)', 'int hashCode()'], java.lang.Long.java_signatures(:hash_code)
  assert_equal ['UUID(long, long)'], java.util.UUID.java_signatures(:new)
end
