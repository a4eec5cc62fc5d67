require_relative '../helper'

Point = Data.define(:x, :y)

def describe(value)
  case value
  in Integer | Float => number if number < 0 then :negative
  in 0..9 then :digit
  in [] then :empty
  in [Symbol => head, *tail] then [head, tail.size]
  in [*, 42, *after] then after
  in Point(x: 0, y:) then "axis #{y}"
  in Point[x, y] then x + y
  in { name: String => name, **nil } then name
  in { name:, **rest } then rest
  in nil then :nothing
  end
end

test 'each kind of pattern' do
  values = [-1.5, 3, [], [:add, 1, 2], [1, 42, 7], Point.new(0, 4), Point.new(1, 2), { name: 'a' }, { name: 'a', b: 1 }, nil]
  assert_equal [:negative, :digit, :empty, [:add, 2], [7], 'axis 4', 3, 'a', { b: 1 }, :nothing], values.map { describe(it) }
end

test 'pins' do
  wanted = 3
  assert(([3, 4] in [^wanted, ^(wanted + 1)]))
  assert !([1, 2] in [same, ^same])
end

test 'no match' do
  assert_raises(NoMatchingPatternError) { describe('text') }
  assert_raises(NoMatchingPatternKeyError, '{a: 1}: key not found: :b') { { a: 1 } => { b: } }
  assert_raises(NoMatchingPatternError, '[1]: String === 1 does not return true') { [1] => [String] }
  assert_raises(NoMatchingPatternError, '[1]: [1] length mismatch (given 1, expected 2+)') { [1] => [_, _, *] }
end
