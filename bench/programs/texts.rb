# Stresses strings: edit distance, run-length coding, word wrapping, slugs and anagram keys.
require 'harness'

WORDS = Array.new(1500) { |n| (n * 7919 + 46_656).to_s(36).tr('0-9', 'aeioustnrl') + %w[ing ed s é][n % 4] }.freeze

def distance(left, right)
  row = (0..right.size).to_a
  left.each_char.with_index(1) do |letter, i|
    corner, row[0] = row[0], i
    right.each_char.with_index(1) do |other, j|
      corner, row[j] = row[j], [row[j] + 1, row[j - 1] + 1, corner + (letter == other ? 0 : 1)].min
    end
  end
  row.last
end

def runs(text) = text.chars.chunk_while { |a, b| a == b }.map { |run| run.size > 1 ? "#{run.size}#{run[0]}" : run[0] }.join
def slug(title) = title.downcase.gsub(/[^a-z]+/, '-').squeeze('-').delete_suffix('-')

def wrap(words, width)
  words.each_with_object([+'']) do |word, lines|
    lines << +'' if lines.last.size + word.size >= width
    lines.last << word << ' '
  end.map { |line| line.strip.ljust(width, '.') }
end

bench(31877) do
  lines = wrap(WORDS, 60)
  WORDS.each_cons(2).sum { |left, right| distance(left, right) } + runs(lines.join).size +
    lines.sum { |line| slug(line.capitalize).size } + WORDS.group_by { |word| word.chars.sort.join }.size
end
