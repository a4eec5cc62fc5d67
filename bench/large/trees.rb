# A long-lived tree of two million nodes, whose branches are replaced while short-lived trees come and go.
require 'harness'

class Node
  attr_accessor :left, :right

  def initialize(left, right)
    @left = left
    @right = right
  end

  def self.grow(depth) = depth.zero? ? new(nil, nil) : new(grow(depth - 1), grow(depth - 1))
  def size = left ? 1 + left.size + right.size : 1
end

bench(2_097_151 + 200 * 8191) do
  kept = Node.grow(20)
  passing = 200.times.sum do |round|
    parent = 7.times.reduce(kept) { |node, level| round[level].zero? ? node.left : node.right }
    parent.left = Node.grow(12)
    Node.grow(12).size
  end
  kept.size + passing
end
