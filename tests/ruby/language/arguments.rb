require_relative '../helper'

def every_form(a, b = a + 1, *rest, c, d:, e: d * 2, **others, &block) = [a, b, rest, c, d, e, others, block&.call]
def positional(*values) = values
def keywords(first: 1, second:) = [first, second]
def forward(...) = every_form(...)
def anonymous(*, **, &) = every_form(*, **, &)
def no_keywords(value, **nil) = value
def nested((a, (b, *c)), d) = [a, b, c, d]

test 'optional, rest and post parameters' do
  assert_equal [1, 2, [], 9, 3, 6, {}, nil], every_form(1, 9, d: 3)
  assert_equal [1, 5, [6, 7], 9, 3, 0, { f: 1 }, :block], every_form(1, 5, 6, 7, 9, d: 3, e: 0, f: 1) { :block }
end

test 'splats at the call' do
  assert_equal [0, 1, 2, 3, 4], positional(0, *[1, 2], *nil, *(3..4))
  assert_equal [], positional(**{})
  assert_equal [{ a: 1, 'b' => 2 }], positional(a: 1, **{ 'b' => 2 })
end

test 'a Hash is not keywords' do
  assert_raises(ArgumentError, 'wrong number of arguments (given 1, expected 0; required keyword: second)') do
    keywords({ second: 2 })
  end
  assert_equal({ a: 1 }, no_keywords({ a: 1 }))
  assert_raises(ArgumentError, 'no keywords accepted') { no_keywords(1, a: 1) }
end

test 'keyword errors' do
  assert_raises(ArgumentError, 'missing keyword: :second') { keywords }
  assert_raises(ArgumentError, 'unknown keywords: :x, :y') { keywords(second: 1, x: 1, y: 2) }
end

test 'forwarding' do
  assert_equal [1, 2, [], 3, 4, 8, {}, 5], forward(1, 3, d: 4) { 5 }
  assert_equal [1, 2, [], 3, 4, 8, {}, 5], anonymous(1, 3, d: 4) { 5 }
end

test 'ruby2_keywords passes keywords through a splat' do
  holder = Class.new { ruby2_keywords def relay(*args) = keywords(*args) }
  assert_equal [1, 7], holder.new.relay(second: 7)
end

test 'destructuring' do
  assert_equal [1, 2, [3, 4], 5], nested([1, [2, 3, 4]], 5)
  first, (second, *middle), last = 1, [2, 3, 4], 5
  assert_equal [1, 2, [3, 4], 5], [first, second, middle, last]
  first, second = second, first
  assert_equal [2, 1], [first, second]
end

test 'implicit super passes the parameters as they are now' do
  parent = Class.new { def greet(name, mark: '.') = "#{name}#{mark}" }
  child = Class.new(parent) do
    def greet(name, mark: '!')
      name = name.upcase
      super
    end
  end
  assert_equal 'ADA!', child.new.greet('ada')
end

test 'arity and parameters' do
  assert_equal(-4, method(:every_form).arity)
  assert_equal [%i[req a], %i[opt b], %i[rest rest], %i[req c], %i[keyreq d], %i[key e], %i[keyrest others], %i[block block]],
               method(:every_form).parameters
end
