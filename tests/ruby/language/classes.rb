require_relative '../helper'

module Loud
  def speak = super.upcase
end

module Polite
  def speak = "please #{super}"
end

class Animal
  @@count = 0
  SOUND = 'hum'

  def self.count = @@count
  def initialize = @@count += 1
  def speak = self.class::SOUND
  def outweighs?(other) = weight > other.weight

  protected

  def weight = 1

  private

  attr_accessor :secret
end

class Dog < Animal
  SOUND = 'woof'
  include Polite
  prepend Loud
end

test 'ancestors and super' do
  assert_equal [Loud, Dog, Polite, Animal], Dog.ancestors.first(4)
  assert_equal 'PLEASE WOOF', Dog.new.speak
  assert_equal [true, false, nil], [Dog < Animal, Animal < Dog, Dog < String]
  assert_equal [Dog], Animal.subclasses
  assert Animal.count > 0
end

test 'visibility' do
  assert_equal false, Dog.new.outweighs?(Animal.new)
  assert_raises(NoMethodError, "protected method 'weight' called for an instance of Dog") { Dog.new.weight }
  assert_raises(NoMethodError, "private method 'secret' called for an instance of Dog") { Dog.new.public_send(:secret) }
  assert_equal %i[outweighs? speak weight], Animal.instance_methods(false).sort
end

test 'redefinition reaches a warm call' do
  counter = Class.new { def step = 1 }
  object = counter.new
  total = 0
  200.times do |index|
    counter.class_eval { remove_method :step; def step = 2 } if index == 150
    total += object.step
  end
  assert_equal 250, total
end

test 'hooks' do
  log = []
  parent = Class.new do
    define_singleton_method(:inherited) { |_| log << :inherited }
    define_singleton_method(:method_added) { |name| log << name }
  end
  mixin = Module.new { define_singleton_method(:included) { |_| log << :included } }
  Class.new(parent) { include mixin; attr_reader :size }
  assert_equal %i[inherited included size], log
end

test 'method_missing and respond_to_missing?' do
  ghost = Class.new do
    def method_missing(name, *args) = name.start_with?('get_') ? [name, args] : super
    def respond_to_missing?(name, _) = name.start_with?('get_')
  end.new
  assert_equal [:get_a, [1]], ghost.method(:get_a).call(1)
  assert_raises(NoMethodError) { ghost.other }
end

test 'define_method, aliases and Method objects' do
  child = Class.new(Animal) do
    define_method(:speak) { |times = 2| super() * times }
    alias_method :talk, :speak
  end
  assert_equal 'humhum', child.new.talk
  assert_equal 'hum', child.new.method(:speak).super_method.call
  assert_equal 'woof', Animal.instance_method(:speak).bind(Dog.new).call
  assert_raises(TypeError) { Animal.instance_method(:speak).bind(1) }
end

test 'constants by name' do
  assert_equal 'woof', Object.const_get('Dog::SOUND')
  assert_equal [true, false], [Dog.const_defined?(:String), Dog.const_defined?(:String, false)]
  assert_equal [__FILE__, 13], Dog.superclass.const_source_location(:SOUND)
  holder = Module.new { const_set(:HIDDEN, 1); private_constant :HIDDEN }
  assert_raises(NameError) { holder::HIDDEN }
end

test 'dup and clone' do
  original = Object.new
  original.instance_variable_set(:@list, [1])
  def original.extra = 1
  original.freeze
  assert_equal [true, true], [original.clone.frozen?, original.clone.respond_to?(:extra)]
  assert_equal [false, false], [original.dup.frozen?, original.dup.respond_to?(:extra)]
  assert original.dup.instance_variable_get(:@list).equal?(original.instance_variable_get(:@list))
  assert_equal 'PLEASE WOOF', Dog.dup.new.speak
end

test 'Comparable' do
  version = Struct.new(:number) { include Comparable; def <=>(other) = number <=> other.number }
  low, high = version.new(1), version.new(5)
  assert low < high
  assert_equal high, version.new(9).clamp(low..high)
end

test 'a singleton class inherits class methods' do
  assert_equal Dog.new.singleton_class.count, Animal.count
end

test 'an alias reaches code that already mentions the global' do
  $original = 1
  alias $second_name $original
  $second_name += 1
  assert_equal 2, $original
end

test 'core methods raise even where the receiver has a raise of its own' do
  assert_raises(KeyError) { Thread.current.fetch(:absent) }
  assert_raises(IndexError) { Class.new(Array) { def raise(*) = :swallowed }.new.fetch(0) }
end

test 'a method made private in a subclass follows the superclass' do
  parent = Class.new { def value = 1 }
  child = Class.new(parent) { private :value }
  assert_equal 1, child.new.send(:value)
  parent.class_eval { def value = 2 }
  assert_equal 2, child.new.send(:value)
  assert_raises(NoMethodError) { child.new.value }
  parent.remove_method(:value)
  assert_raises(NoMethodError) { child.new.send(:value) }
end

module Toolbox
  class Hammer; end
end
include Toolbox
class Hammer; end

test 'a class at the top level does not reopen one from an included module' do
  assert !Hammer.equal?(Toolbox::Hammer)
end

class Tally
  @@count = 0
  def bump = @@count += 1
end

test 'a class variable is found again after it is replaced or overtaken' do
  tally = Tally.new
  50.times { tally.bump }
  assert_equal 50, Tally.remove_class_variable(:@@count)
  assert_raises(NameError) { tally.bump }
  Tally.class_variable_set(:@@count, 7)
  50.times { tally.bump }
  Tally.include(Module.new { class_variable_set(:@@count, 0) })
  assert_raises(RuntimeError, /overtaken/) { tally.bump }
end

test 'a bare super passes the parameters, whatever they are called' do
  parent = Class.new { def pass(*all) = all }
  assert_equal [1, 2, [3, 4]], Class.new(parent) { def pass(_, _, (a, b)) = super }.new.pass(1, 2, [3, 4])
  assert_equal [1], Class.new(parent) { def pass(a) = [9].map { |a| super }.first }.new.pass(1)
  assert_equal [1], Class.new(parent) { def pass(a) = eval('super') }.new.pass(1)
end

test 'an alias knows the name that it was called by' do
  names = Class.new { def first = [__method__, __callee__]; alias second first }.new
  assert_equal [%i[first first], %i[first second]], [names.first, names.second]
end

test 'super passes through each place of a module that is prepended twice' do
  trace = Module.new { def steps = [:trace, *super] }
  parent = Class.new { def steps = [:parent] }
  child = Class.new(parent) { def steps = [:child, *super] }
  [child, parent].each { it.prepend(trace) }
  200.times { assert_equal %i[trace child trace parent], child.new.steps }
  assert_equal %i[trace parent], parent.new.steps
end

class Original
  LIMIT = 1
  def limit = LIMIT
end

test 'the methods of a copied class see its own constants' do
  copy = Original.dup
  copy.send(:remove_const, :LIMIT)
  copy.const_set(:LIMIT, 2)
  assert_equal [1, 2], [Original.new.limit, copy.new.limit]
end

test 'redefining a method warns under -w, unless it has an alias' do
  warnings = []
  Warning.define_singleton_method(:warn) { |message, **| warnings << message[/warning: (.*)/, 1] }
  verbose, $VERBOSE = $VERBOSE, true
  Class.new { def twice = 1; def twice = 2; def meant = 1; alias meant meant; def meant = 2 }
  assert_equal ['method redefined; discarding old twice', 'previous definition of twice was here'], warnings
ensure
  $VERBOSE = verbose
  Warning.singleton_class.remove_method(:warn)
end
