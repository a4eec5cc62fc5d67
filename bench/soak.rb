# Keeps four threads busy on both sides of the bridge, and reports whether memory and handles stay flat.
#
#   jacinth -J-Xmx128m bench/soak.rb [SECONDS]
#
# It fails if the last quarter of the run peaks a quarter above the first half in any column.
seconds = Float(ARGV.fetch(0, 600))

class Listener < java.util.TimerTask
  def initialize(round)
    super()
    @owner = java.util.ArrayList.new([self, Java::byte[20_000].new, round])
  end

  def run = @owner.get(2)
end

class Rules
  def rate(amount) = amount
end

POOL = java.util.concurrent.Executors.new_fixed_thread_pool(2)

def check(expected, actual) = expected == actual || abort("expected #{expected.inspect}, got #{actual.inspect}")

WORK = [
  lambda do |round|
    words = java.util.ArrayList.new(Array.new(50) { |index| "word #{index * round % 97}" })
    words.sort { |left, right| left <=> right }
    check 50, words.stream.map(&:upcase).to_a.size
    check round, POOL.submit { round }.get
  end,
  lambda do |round|
    check round, Listener.new(round).run
    task = java.util.concurrent.FutureTask.new { task && round }
    check round, task.tap(&:run).get
  end,
  lambda do |round|
    check round + 1, eval("java.lang.Math.add_exact(#{round}, 1)")
    java.util.Optional.of(round).map { java.lang.Long.parse_long('none') }
  rescue java.lang.NumberFormatException
    check round, Fiber.new { java.util.List.of(round).for_each { |value| Fiber.yield(value) } }.resume if (round % 50).zero?
  end,
  lambda do |round|
    Rules.class_eval("def rate(amount) = amount + #{round}")
    java.util.BitSet.class_eval("def round = #{round}")
    rules = Rules.new
    bits = java.util.BitSet.new
    check 5000 * 2 * round, 5000.times.sum { rules.rate(0) + bits.round + bits.size - 64 }
  end
].freeze

def sample
  status = File.read('/proc/self/status')
  code = File.readlines('/proc/self/maps').grep(/ r-xp 0+ 00:00 0 *$/).sum { |line| line[/\S+/].split('-').map(&:hex).reverse.inject(:-) }
  { resident_mb: status[/VmRSS:\s*(\d+)/, 1].to_i / 1024, code_kb: code / 1024, threads: status[/Threads:\s*(\d+)/, 1].to_i, **Java.handle_counts }
end

rounds = Array.new(WORK.size, 0)
is_done = false
Thread.abort_on_exception = true
threads = WORK.each_with_index.map { |work, index| Thread.new { work.call(rounds[index] += 1) until is_done } }

quarters = Array.new(4) do |quarter|
  samples = Array.new(25) { sleep(seconds / 100) && sample }
  peaks = samples.first.keys.to_h { |name| [name, samples.map { |one| one[name] }.max] }
  puts "quarter #{quarter + 1}: peaks #{peaks}, rounds #{rounds}"
  peaks
end
is_done = true
threads.each(&:join)
POOL.shutdown

grown = quarters[3].select { |name, peak| peak > quarters.first(2).map { |earlier| earlier[name] }.max * 1.25 + 10 }
abort "not flat: #{grown.keys.join(', ')}" unless grown.empty?
puts 'flat'
