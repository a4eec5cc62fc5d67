# Stresses the allocation of small arrays, and destructuring.
require 'harness'

def grow(depth) = depth.zero? ? [nil, nil] : [grow(depth - 1), grow(depth - 1)]

def count(tree)
  left, right = tree
  left ? 1 + count(left) + count(right) : 1
end

bench(454523) do
  lasting = grow(15)
  4.step(14, 5).sum { |depth| (1..2**(16 - depth)).sum { count(grow(depth)) } } + count(lasting)
end
