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
  assert_equal [0, -2], [thread.method(:name).arity, java.lang.StringBuilder.instance_method(:append).arity]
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

test 'interop is always on, under its own name' do
  %w[java jruby jruby/core_ext jruby/synchronized].each { |feature| require feature }
  assert_equal ['jacinth', nil], [RUBY_ENGINE, defined?(JRUBY_VERSION)]
end

test 'packages are blank modules' do
  assert_equal [java.util.zip, 'java.lang', 'Java::JavaLang'], [java.util.const_get(:zip), java.lang.to_s, java.lang.inspect]
  assert_equal ['Java::Java', 'Java::JavaUtil'], [Java::Java.name, Java::java::util.name]
  assert_equal %w[int[] org.w3c.dom.Node], [Java::int[].java_class.to_s, Java::OrgW3cDom::Node.java_class.name]
  assert_raises(ArgumentError, /does not have a method 'sound' with 1 argument/) { javax.sound(1) }
end

test 'a nested class that is not public resolves, but is not listed' do
  assert_equal 'java.util.HashMap$Node', java.util.HashMap::Node.java_class.name
  assert !java.util.HashMap.constants.include?(:Node)
  assert_equal java.util.AbstractMap::SimpleEntry, Class.new(java.util.HashMap)::SimpleEntry
end

test 'import takes classes and packages' do
  scope = Module.new do
    import 'java.util.zip'
    import java.util.UUID
    @imported = java_import(['java.util.Map$Entry', java.util.Locale])
  end
  assert_equal [java.util.zip.CRC32, java.util.UUID], [scope::CRC32, scope::UUID]
  assert_equal [scope::Entry, scope::Locale], scope.instance_variable_get(:@imported)
  ['Java::JavaUtil::List', java.util].each { |wrong| assert_raises(ArgumentError) { java_import wrong } }
end

test 'ENV_JAVA is live' do
  ENV_JAVA['jacinth.test'] = 'on'
  assert_equal 'on', java.lang.System.get_property('jacinth.test')
  assert_raises(TypeError) { ENV_JAVA['jacinth.test'] = 1 }
  ENV_JAVA['jacinth.test'] = nil
  assert !ENV_JAVA.key?('jacinth.test')
end

test 'acronyms have both spellings' do
  url = java.net.URI.new('file:/a')
  assert_equal %w[file:/a file:/a], [url.to_ascii_string, url.to_url.to_s]
  assert java.util.Locale.instance_methods.include?(:get_iso3_language)
  assert_equal [true, true], %i[get_sql_state sql_state].map { |name| java.sql.SQLException.method_defined?(name) }
end

test 'statics belong to the class, and reserved names stay with Ruby' do
  assert !1.to_java.respond_to?(:parse_long)
  assert_equal [java.util.Random, java.util.Random.java_class], java.util.Random.new.then { |random| [random.class, random.get_class] }
  assert_equal 'GET', java.net.http.HttpRequest.new_builder(java.net.URI.new('http://localhost/')).build.method
end

test 'hidden classes are used through their public supertypes' do
  list = java.util.List.of(1)
  assert_equal ['java.util.ImmutableCollections$List12', 1], [list.java_class.name, list.size]
  assert_equal 'ab', java.lang.StringBuilder.new('abc').tap { |text| text.set_length(2) }.to_s
  assert !java.util.ArrayList.new.respond_to?(:grow, true)
  assert_raises(NoMethodError) { java.util.ArrayList.new([1]).remove_range(0, 1) }
  assert_raises(TypeError, /no public constructor/) { java.lang.Math.new }
end

test 'fields can be exposed, unless they are unknown or final' do
  assert_raises(NameError) { java.util.Vector.field_reader :absent }
  assert_raises(SecurityError) { java.lang.Integer.field_writer :value }
  assert_equal 0, Class.new(java.util.AbstractList) { field_reader :modCount }.new.modCount
  assert_equal 0, java.io.InterruptedIOException.new.bytes_transferred
end

test 'enums are comparable constants, and no Symbol is one' do
  days = java.time.DayOfWeek
  assert days::MONDAY < days.value_of('FRIDAY')
  assert_raises(TypeError) { java.time.temporal.TemporalAdjusters.next(:MONDAY) }
end

test 'java_alias and java_method name one overload' do
  java.lang.StringBuffer.java_alias :append_char, :append, [Java::char]
  assert_equal 'A', java.lang.StringBuffer.new.append_char(65).to_s
  assert_equal UnboundMethod, java.lang.StringBuffer.java_method(:length).class
  assert_equal 'ff', 1.to_java.java_method(:toHexString, [Java::long]).call(255)
  assert_raises(ArgumentError) { java.lang.Math.java_send(:abs, [Java::int], 1, 2) }
end

test 'reflection tells the truth' do
  arity = ->(type, name) { type.instance_method(name).arity }
  assert_equal [-2, -1, 1], [arity[java.lang.String, :index_of], arity[java.util.ArrayList, :to_array], arity[java.lang.String, :char_at]]
  assert_equal(-2, java.lang.String.method(:format).arity)
  assert_equal [], %i[isEmpty is_empty empty? ensure_capacity] - java.util.ArrayList.new.methods
  assert_equal [true, false], %i[trim_to_size trim_to_fit].map { |name| java.util.ArrayList.new.respond_to?(name) }
  assert java.lang.Math.java_explain(:max, 2.5, 1).include?('chosen, Float as double, Integer as double')
end

test "Java's reflection takes Ruby's values" do
  point = java.awt.Point.java_class.constructor(:int, :int).new_instance(1, 2)
  java.awt.Point.java_class.field(:x).set_value(point, 7)
  java.awt.Point.java_class.declared_method(:translate, :int, :int).invoke(point, 1, 1)
  assert_equal [8, 3], [point.x, java.awt.Point.java_class.field(:y).value(point)]
  assert_equal '[1]', java.util.Arrays.java_class.declared_method(:toString, Java::int[]).invoke_static([1])
end
