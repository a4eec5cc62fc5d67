# Stresses value objects as keys: Conway's game on a Set of points, and a flood fill over a Hash of pairs.
require 'harness'

Point = Data.define(:x, :y) do
  def neighbours = [-1, 0, 1].product([-1, 0, 1]).filter_map { |dx, dy| with(x: x + dx, y: y + dy) unless dx == 0 && dy == 0 }
end

def step(cells) = cells.flat_map(&:neighbours).tally.select { |cell, count| count == 3 || (count == 2 && cells.include?(cell)) }.keys.to_set

def flood(size)
  distances = { [0, 0] => 0 }
  frontier = [[0, 0]]
  while (x, y = frontier.shift)
    [[x + 1, y], [x, y + 1], [x - 1, y], [x, y - 1]].each do |cell|
      next if distances.key?(cell) || !cell.all? { it.between?(0, size) } || (cell[0] * cell[1]) % 7 == 3

      distances[cell] = distances[[x, y]] + 1
      frontier << cell
    end
  end
  distances.values.sum
end

START = [[1, 0], [2, 0], [0, 1], [1, 1], [1, 2]].to_set { |x, y| Point.new(x:, y:) }

bench(310949) { (1..60).reduce(START) { |cells, _| step(cells) }.size + flood(70) }
