# Half a million records as Hashes, which are grouped, sorted, summed and printed.
require 'harness'

bench(50_000) do
  entries = Array.new(500_000) { |n| { id: n, account: "account-#{n * 7919 % 50_000}", cents: n * 31 % 10_007, tags: [:posted, n % 7] } }
  totals = entries.sort_by { |entry| entry[:cents] }.group_by { |entry| entry[:account] }
  totals.map { |account, own| format('%-16s %10.2f', account, own.sum { |entry| entry[:cents] } / 100.0) }.join("\n").lines.size
end
