require_relative '../helper'

class Meter
  STEP = 1

  def step = 1
  def read = STEP
end

def collect(count)
  results = []
  index = 0
  while index < count
    results << yield(index)
    index += 1
  end
  results
end

test 'a running loop sees a method that is redefined under it' do
  meter = Meter.new
  results = collect(40) do |index|
    Meter.class_eval { remove_method(:step) && define_method(:step) { 2 } } if index == 30
    meter.step
  end
  assert_equal [1] * 30 + [2] * 10, results
end

test 'a running loop sees a singleton method' do
  meter = Meter.new
  results = collect(40) do |index|
    meter.define_singleton_method(:read) { :own } if index == 30
    meter.read
  end
  assert_equal [1] * 30 + [:own] * 10, results
end

test 'a running loop sees a changed constant' do
  meter = Meter.new
  results = collect(40) do |index|
    Meter.send(:remove_const, :STEP) && Meter.const_set(:STEP, 7) if index == 30
    meter.read
  end
  assert_equal [1] * 30 + [7] * 10, results
end

$level = 0

test 'a running loop sees a changed global' do
  results = collect(40) do |index|
    $level = 1 if index == 30
    $level
  end
  assert_equal [0] * 30 + [1] * 10, results
end

test 'a cached absence ends when a module supplies the method' do
  meter = Meter.new
  extra = Module.new { def calibrate = nil }
  results = collect(40) do |index|
    Meter.include(extra) if index == 30
    [meter.respond_to?(:calibrate), meter.is_a?(extra)]
  end
  assert_equal [[false, false]] * 30 + [[true, true]] * 10, results
end

test 'freezing stops compiled stores' do
  box = Struct.new(:content).new
  results = collect(40) do |index|
    box.freeze if index == 30
    box.content = index
  rescue FrozenError
    nil
  end
  assert_equal 29, results.compact.last
end

test 'a thread that spins sees a definition made by another' do
  gate = Class.new { def open? = false }.new
  spinner = Thread.new { nil until gate.open? }
  sleep 0.02
  gate.class.send(:remove_method, :open?) if gate.singleton_class.send(:define_method, :open?) { true }
  assert spinner.join(10)
end

test 'a site that has met many classes follows each of their changes' do
  base = Class.new { def kind = :base }
  kinds = Array.new(12) { Class.new(base) }
  things = kinds.map(&:new)
  ask = -> { things.map { |thing| thing.respond_to?(:kind) ? thing.kind : :hidden } }
  20.times { ask.call }
  kinds[8].class_eval { def kind = :own }
  kinds[9].include(Module.new { def kind = :mixed })
  kinds[10].class_eval { private :kind }
  things[11].extend(Module.new { def kind = :extended })
  assert_equal [:base] * 8 + %i[own mixed hidden extended], ask.call
end

test 'a test of kinship follows a mixin into a class without subclasses' do
  trait = Object.const_set(:Trait, Module.new)
  thing = Class.new.new
  ask = -> { thing.is_a?(Trait) }
  30.times { ask.call }
  thing.class.include(trait)
  assert ask.call
end
