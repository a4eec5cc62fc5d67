# ActiveSupport's extensions of the core classes, and its own.
require 'logger'
require 'active_support'
require 'active_support/all'

Time.zone = 'Europe/Paris'
moment = Time.zone.parse('2024-03-30 12:00')
puts (moment + 1.day).iso8601, moment.end_of_month.to_date.inspect, (Date.new(2024, 1, 31) + 1.month), 90.minutes.inspect
puts 'sales_person'.camelize.pluralize, 'Crème brûlée!'.parameterize, 'a long sentence'.truncate(9), %w[a b c].to_sentence
p({ a: { b: 1 } }.deep_merge(a: { c: 2 }).with_indifferent_access['a'], (1..5).to_a.in_groups_of(2), ''.presence)
puts({ at: moment, price: BigDecimal('1.50'), tag: '<b>' }.to_json, { a: [1] }.to_query, { n: 1 }.to_xml)
puts ActiveSupport::NumberHelper.number_to_currency(1_234_567.891), ActiveSupport::NumberHelper.number_to_human_size(12_345)

cache = ActiveSupport::Cache::MemoryStore.new
p Array.new(2) { |index| cache.fetch(:key) { [index] * 3 } }
ActiveSupport::Notifications.subscribed(->(name, *, payload) { p [name, payload] }, 'work') do
  ActiveSupport::Notifications.instrument('work', size: 1)
end

key = ActiveSupport::KeyGenerator.new('secret', iterations: 10).generate_key('salt', 32)
box = ActiveSupport::MessageEncryptor.new(key, cipher: 'aes-256-gcm')
p box.decrypt_and_verify(box.encrypt_and_sign([1, 'two'])), ActiveSupport::MessageVerifier.new(key).generate(1)
p ActiveSupport::Gzip.decompress(ActiveSupport::Gzip.compress('text'))
