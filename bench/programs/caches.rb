# Stresses hand-made containers: a least-recently-used cache, a binary heap, a trie and a merge sort.
require 'harness'

class Cache
  def initialize(limit) = (@limit = limit; @entries = {})

  def fetch(key)
    value = @entries.delete(key) { yield key }
    @entries.shift if @entries.size >= @limit
    @entries[key] = value
  end
end

class Heap
  def initialize(&order) = (@items = []; @order = order)
  def empty? = @items.empty?
  def before?(i, j) = @order.call(@items[i], @items[j]).negative?
  def swap(i, j) = (@items[i], @items[j] = @items[j], @items[i])

  def <<(item)
    at = (@items << item).size - 1
    (swap(at, (at - 1) / 2); at = (at - 1) / 2) while at > 0 && before?(at, (at - 1) / 2)
    self
  end

  def pop
    swap(0, -1)
    top = @items.pop
    at = 0
    while (child = at * 2 + 1) < @items.size
      child += 1 if child + 1 < @items.size && before?(child + 1, child)
      break unless before?(child, at)

      swap(at, child)
      at = child
    end
    top
  end
end

def merge_sort(items)
  return items if items.size <= 1

  left, right = items.each_slice((items.size + 1) / 2).map { merge_sort(it) }
  merged = []
  merged << (left.first <= right.first ? left.shift : right.shift) until left.empty? || right.empty?
  merged.concat(left, right)
end

NUMBERS = Array.new(8000) { |n| n * 7919 % 10_007 }.freeze

bench(33724) do
  cache, heap, trie = Cache.new(500), Heap.new { |a, b| a <=> b }, {}
  NUMBERS.each do |number|
    heap << cache.fetch("key#{number % 700}", &:size) * number
    number.digits.inject(trie) { |node, digit| node[digit] ||= {} }[:end] = true
  end
  Array.new(4000) { heap.pop }.last + merge_sort(NUMBERS)[4000] + trie.dig(3, 4).size
end
