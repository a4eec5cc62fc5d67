# Stresses Hash, Set, Struct keys and queues in a breadth-first search and a game of life.
require 'harness'

Cell = Struct.new(:x, :y) do
  def neighbours = [[1, 0], [0, 1], [-1, 0], [0, -1]].map { |dx, dy| Cell.new(x + dx, y + dy) }
end

def farthest(size)
  steps = { Cell.new(0, 0) => 0 }
  queue = steps.keys
  while (cell = queue.shift)
    cell.neighbours.each do |other|
      next if steps.key?(other) || !other.x.between?(0, size) || !other.y.between?(0, size) || (other.x * 7 + other.y * 3) % 11 == 5

      steps[other] = steps[cell] + 1
      queue << other
    end
  end
  steps.values.max
end

def generation(alive)
  counts = Hash.new(0)
  alive.each { |x, y| (-1..1).each { |dx| (-1..1).each { |dy| counts[[x + dx, y + dy]] += 1 unless dx.zero? && dy.zero? } } }
  counts.filter_map { |cell, count| cell if count == 3 || (count == 2 && alive.include?(cell)) }.to_set
end

bench(227) do
  farthest(80) + 80.times.inject(Set[[0, 1], [1, 0], [1, 1], [1, 2], [2, 0]]) { |alive, _| generation(alive) }.size
end
