# Stresses recursion with small arrays and bit sets: counts the ways to place queens, and solves a sudoku.
require 'harness'

def queens(size, row = 0, columns = [], found = [0])
  return found[0] += 1 if row == size

  size.times do |column|
    next if columns.each_with_index.any? { |taken, at| taken == column || (taken - column).abs == row - at }

    queens(size, row + 1, columns + [column], found)
  end
  found[0]
end

class Sudoku
  def initialize(text) = @cells = text.chars.map(&:to_i)

  def candidates(index)
    row, column = index.divmod(9)
    corner = row / 3 * 27 + column / 3 * 3
    (1..9).to_a - (0...9).flat_map { |n| [@cells[row * 9 + n], @cells[n * 9 + column], @cells[corner + n / 3 * 9 + n % 3]] }
  end

  def solve
    index = @cells.each_index.select { |at| @cells[at].zero? }.min_by { |at| candidates(at).size } or return @cells
    candidates(index).each do |digit|
      @cells[index] = digit
      return @cells if solve
    end
    @cells[index] = 0
    nil
  end
end

PUZZLE = '000260701680070090190004500820100040004602900050003028009300074040050036703018000'

bench(435269873) { queens(8) + Sudoku.new(PUZZLE).solve.first(9).join.to_i }
