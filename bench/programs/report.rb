# Stresses everyday data wrangling: splitting lines, hashes as records, grouping, sorting and joining.
require 'harness'

TOWNS = %w[Leeds York Hull Ripon Selby Whitby].freeze
text = Array.new(6000) { |n| "#{n},#{TOWNS[n * 7 % 6]},item-#{n * 31 % 97},#{n * 13 % 50},#{n * 37 % 1000 / 8.0}" }.join("\n")

bench(15118) do
  sales = text.lines(chomp: true).map do |line|
    id, town, item, count, price = line.split(',')
    { id: id.to_i, town: town.downcase.to_sym, item: item, total: count.to_i * price.to_f }
  end
  lines = sales.select { |sale| sale[:total] > 10 }.group_by { |sale| sale[:town] }.map do |town, own|
    best = own.sort_by { |sale| [-sale[:total], sale[:id]] }.first(3).map { |sale| sale.merge(item: sale[:item].upcase) }
    "#{town.to_s.capitalize}: #{own.sum { |sale| sale[:total] }.round(2)} #{best.map { |sale| sale[:item] }.join(' ')}"
  end
  lines.sort.join("\n").sum + sales.map { |sale| sale[:item] }.tally.values.max
end
