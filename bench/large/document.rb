# A JSON document of 12 MB, which is parsed, changed and written again.
require 'harness'
require 'json'

text = JSON.generate(Array.new(100_000) { |n| { id: n, name: "Customer #{n}", scores: [n % 97, n * 0.25], address: { city: "City #{n % 311}", zip: n.to_s } } })

bench(100_000) do
  customers = JSON.parse(text).each { |customer| customer['label'] = "#{customer['name']}, #{customer.dig('address', 'city')}" }
  JSON.generate(customers).scan('"label"').size
end
