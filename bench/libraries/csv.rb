# Reads a table with headers, quoted fields and converters, and writes part of it back.
require 'harness'
require 'gems'
require 'csv'

text = "id,name,note,price\n" + Array.new(2000) { |n| %(#{n},#{words(n, 2)},"#{words(n, 3)}, ""#{n % 9}""",#{n % 977 / 4.0}\n) }.join

bench(53005) do
  table = CSV.parse(text, headers: true, converters: :numeric)
  CSV.generate { |out| table.each { |row| out << row.fields('name', 'note', 'price') if row['id'].even? } }.size
end
