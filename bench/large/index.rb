# An inverted index of 100,000 documents: a large Hash with String keys, whose Arrays keep growing.
require 'harness'

state = 7
documents = Array.new(100_000) { Array.new(12) { "term#{(state = state * 48_271 % 2_147_483_647) % 200_000}" }.join(' ') }

bench(1_200_000) do
  index = Hash.new { |all, term| all[term] = [] }
  documents.each_with_index { |text, number| text.split.each { |term| index[term] << number } }
  index.keys.sort.sum { |term| index[term].size }
end
