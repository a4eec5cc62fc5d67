# Puts Debian's pure-Ruby gems on the load path, the same for every implementation, and makes prose for them to work on.
$LOAD_PATH.concat(Dir['/usr/share/rubygems-integration/all/gems/*/lib'].grep_v(/rake-/)) << '/usr/lib/ruby/vendor_ruby'

WORDS = %w[harbour ledger orchard signal timber meadow copper lantern river archive granite window thistle engine].freeze

def words(seed, count) = Array.new(count) { |n| WORDS[(seed * 7 + n * n * 3 + n) % WORDS.size] }.join(' ')
