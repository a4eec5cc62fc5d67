# Stresses nested arrays of floats, a sieve, and dynamic programming over strings.
require 'harness'

def multiply(left, right)
  columns = right.transpose
  left.map { |row| columns.map { |column| row.each_index.sum { |index| row[index] * column[index] } } }
end

def primes(limit)
  composite = Array.new(limit + 1, false)
  2.upto(Integer.sqrt(limit)) { |factor| (factor * factor).step(limit, factor) { |n| composite[n] = true } unless composite[factor] }
  composite.count(false) - 2
end

def distance(from, to)
  costs = (0..to.size).to_a
  from.each_char.with_index(1) do |letter, row|
    diagonal, costs[0] = costs[0], row
    1.upto(to.size) do |column|
      diagonal, costs[column] = costs[column], [costs[column] + 1, costs[column - 1] + 1, diagonal + (letter == to[column - 1] ? 0 : 1)].min
    end
  end
  costs.last
end

grid = Array.new(60) { |row| Array.new(60) { |column| (row * column % 7) / 4.0 } }

bench(127559) do
  multiply(grid, grid).sum(&:sum).to_i + primes(300_000) + distance('kitten sitting ' * 20, 'sitting mitten ' * 20)
end
