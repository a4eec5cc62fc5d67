# Stresses float arithmetic in nested loops.
require 'harness'

def escapes(real, imaginary)
  x = y = 0.0
  50.times do |step|
    x, y = x * x - y * y + real, 2 * x * y + imaginary
    return step if x * x + y * y > 4
  end
  0
end

bench(157524) do
  (0...200).sum { |row| (0...200).sum { |column| escapes(column / 100.0 - 1.5, row / 100.0 - 1) } }
end
