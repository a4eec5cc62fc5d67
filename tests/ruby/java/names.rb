require_relative '../helper'

test 'a class has one mirror under all its names' do
  assert java.util.ArrayList.equal?(Java::JavaUtil::ArrayList)
  assert_equal ['Java::JavaUtil::Map::Entry', 'java.util.Map$Entry'], [java.util.Map::Entry.name, java.util.Map::Entry.java_class.name]
  assert_equal java.util.List, java.util.List.java_class.ruby_class
  assert_equal [Class, Module], [java.util.ArrayList.class, java.util.List.class]
  assert java.util.ArrayList < java.util.Collection
  assert_equal %w[java.lang.module java.util.hash], [java.lang.module, java.util.hash].map(&:package_name)
end

module Imports
  java_import 'java.util.TreeMap', java.util.TreeSet
  java_import('java.util.Set') { |_package, name| "J#{name}" }
  include_package 'java.time'
end

test 'imports stay in their module' do
  assert_equal [java.util.TreeMap, java.util.TreeSet, java.util.Set], [Imports::TreeMap, Imports::TreeSet, Imports::JSet]
  assert_equal java.time.Year, Imports::Year
  assert !Object.const_defined?(:TreeMap)
  assert_raises(NameError) { Imports::Absent }
  assert_raises(ArgumentError) { java_import String }
end

test 'an unknown class suggests near names' do
  assert_raises(NameError, /did you mean java\.util\.ArrayList/) { java.util.ArrayLsit }
  assert_raises(NameError, /java\.util\.concurrent\.ConcurrentHashMap/) { java.util.ConcurrentHashMap }
end

test 'methods have Java and Ruby spellings' do
  thread = java.lang.Thread.new
  thread.name = 'worker'
  assert_equal ['worker'] * 3, [thread.getName, thread.get_name, thread.name]
  assert_equal [false] * 3, [thread.isAlive, thread.alive?, thread.is_alive?]
  assert_equal [0, -1], [thread.method(:name).arity, java.lang.StringBuilder.instance_method(:append).arity]
end

test 'fields, constants and enums' do
  assert_equal 2**31 - 1, java.lang.Integer::MAX_VALUE
  position = java.awt.Point.new(1, 2)
  position.x = 5
  assert_equal [5, 5.0], [position.x, position.get_x]
  assert_equal %w[MONDAY TUESDAY], java.time.DayOfWeek.values.first(2).map(&:inspect)
  java.util.Vector.class_eval { field_reader elementCount: :filled }
  assert_equal 2, java.util.Vector.new([1, 2]).filled
end

class Java::JavaUtil::BitSet
  def lowest = next_set_bit(0)
end

test 'a class can be reopened before its first use' do
  assert_equal 3, java.util.BitSet.new.tap { |bits| bits.set(3) }.lowest
end

test 'one overload can be named' do
  list = java.util.ArrayList.new([5, 0, 1])
  list.java_send(:remove, [java.lang.Object], 1)
  assert_equal [5, 0], list.to_a
  assert_equal 5, list.java_method(:remove, [Java::int]).call(0)
  assert_raises(NameError) { list.java_send(:remove, [Java::double], 1.0) }
end

test 'a refused call lists the arguments and the candidates' do
  error = assert_raises(NameError) { java.lang.Math.max('a', nil) }
  assert error.message.include?('java.lang.Math.max for (String, nil)')
  assert error.message.include?('max(long, long): argument 1 does not convert to long')
  assert_raises(ArgumentError, /given 1, expected 2/) { java.lang.Math.max(1) }
  assert_raises(TypeError, /cannot convert String to int, for argument 1 of/) { java.lang.Integer.to_hex_string('a') }
  assert java.lang.Math.java_explain(:max, 2.5, 1).include?('max(double, double): chosen')
  assert_raises(TypeError, /abstract/) { java.util.AbstractList.new }
end

test 'a package keeps working after its name is read' do
  assert_equal ['Java::JavaUtilZip', java.util.zip.CRC32], [Java::JavaUtilZip.name, Java::JavaUtilZip::CRC32]
end

test 'Ruby files in a jar can be required' do
  jar = java.nio.file.Files.create_temp_file('scripts', '.jar')
  java.util.jar.JarOutputStream.new(java.nio.file.Files.new_output_stream(jar)).use do |out|
    { 'packed/first.rb' => "require_relative 'second'", 'packed/second.rb' => 'PACKED = __FILE__' }.each do |name, source|
      out.put_next_entry(java.util.zip.ZipEntry.new(name))
      out.write(source.to_java_bytes)
    end
  end
  require jar.to_s
  assert_equal [true, false, 'uri:classloader:/packed/second.rb'], [require('packed/first'), require('packed/second'), PACKED]
  assert_raises(LoadError) { require 'packed/third' }
  require_relative '../helper'
ensure
  java.nio.file.Files.delete(jar)
end
