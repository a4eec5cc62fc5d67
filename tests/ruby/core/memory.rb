require_relative '../helper'

test 'a weak map forgets what has died, and keeps the rest' do
  map = ObjectSpace::WeakMap.new
  kept = Object.new
  map[kept] = :kept
  200.times { map[Object.new] = Object.new }
  GC.start
  assert map.size < 100
  assert_equal :kept, map[kept]
end

test 'a weak key map finds equal keys' do
  map = ObjectSpace::WeakKeyMap.new
  map[key = +'key'] = 1
  GC.start
  assert_equal [1, true, 1, nil], [map['key'], map.getkey('key').equal?(key), map.delete('key'), map['key']]
end

test 'finalizers run' do
  finalized = []
  note = finalized.method(:push)
  100.times { ObjectSpace.define_finalizer(Object.new, note) }
  GC.start
  assert finalized.size > 50
end

test 'object ids are stable, and never given twice' do
  kept = Object.new
  id = kept.object_id
  ids = Array.new(2) { GC.start; Array.new(50) { Object.new.object_id } }.flatten
  assert_equal [id, 100], [kept.object_id, ids.uniq.size]
end

test 'each_object' do
  kind = Class.new
  kept = [kind.new, kind.new]
  assert_equal kept.size, ObjectSpace.each_object(kind).count
end
