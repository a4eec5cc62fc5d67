# Times Jacinth and its peers, one after another, and prints Markdown tables. bench/run starts it.
#
# A ratio is the faster peer's figure over Jacinth's, so above 1 Jacinth wins.
require 'optparse'

settings = { seconds: 3.0, 'jruby-seconds': 20.0, only: %w[ruby libraries large java busy processes start interpreter], programs: [] }
OptionParser.new do |parser|
  parser.on('--ruby PATH', 'CRuby 4.0')
  parser.on('--jruby PATH', "JRuby's class path")
  parser.on('--seconds N', Float, 'How long each workload runs')
  parser.on('--jruby-seconds N', Float, 'The same on JRuby, which warms up slowly')
  parser.on('--only LIST', Array, "Some of #{settings[:only].join(',')}")
  parser.on('--programs FOLDERS', Array, "Scripts to time as whole processes; a '# jars:' line names Debian's jars")
end.parse!(into: settings)
SETTINGS = settings.freeze

JAVA = File.join(ENV.fetch('JAVA_HOME') { abort 'Set JAVA_HOME to a JDK 25' }, 'bin/java')
JACINTH = File.expand_path('../target/release/jacinth', __dir__)
COMMANDS = {
  'Jacinth' => [JACINTH], 'Interpreter' => [JACINTH, '--jit=off'], 'CRuby' => [SETTINGS[:ruby]], 'YJIT' => [SETTINGS[:ruby], '--yjit'],
  'JRuby' => [JAVA, '--enable-native-access=ALL-UNNAMED', '--sun-misc-unsafe-memory-access=allow', 'org.jruby.main.Main']
}.freeze

class PeerFailed < StandardError; end

def output(name, *arguments, env: {})
  env = env.merge('CLASSPATH' => [SETTINGS[:jruby], *env['CLASSPATH']].join(':')) if name == 'JRuby'
  text = IO.popen(env, [*COMMANDS.fetch(name), '-W0', '-I', __dir__, *arguments], &:read)
  Process.last_status.success? ? text : raise(name == 'JRuby' ? PeerFailed : RuntimeError, "#{name} failed on #{arguments.join(' ')}")
end

# For each workload, and each implementation, the figures that the harness prints.
def measure(folders, names, seconds: SETTINGS[:seconds], busy: nil)
  folders.flat_map { |folder| Dir.glob("#{folder}/*.rb", base: __dir__).sort }.to_h do |workload|
    figures = names.to_h do |name|
      env = { 'BENCH_SECONDS' => (name == 'JRuby' ? SETTINGS[:'jruby-seconds'] : seconds).to_s, 'BENCH_BUSY' => busy }
      [name, output(name, File.join(__dir__, workload), env:).scan(/(\w+)=([\d.]+)/).to_h { |key, figure| [key, figure.to_f] }]
    end
    ["`#{workload.delete_suffix('.rb')}`", figures]
  end
end

def milliseconds(name, *arguments, env: {})
  runs = Array.new(name == 'JRuby' ? 1 : 7) do
    started = Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond)
    output(name, *arguments, env:)
    Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond) - started
  end
  runs.sort[runs.size / 2]
end

def row(*cells) = puts("| #{cells.map { |cell| cell.is_a?(Float) ? format('%.2f', cell) : cell }.join(' | ')} |")
def mean(ratios) = Math.exp(ratios.sum { |ratio| Math.log(ratio) } / ratios.size)
def ratio(times) = times.drop(1).min / times.first

# `rows` maps labels to times, Jacinth's first. `extras` maps further headings to one ratio for each row.
def table(title, names, rows, extras = {})
  puts
  row title, *names.map { |name| "#{name}, ms" }, 'Ratio', *extras.keys
  row '---', *['--:'] * (names.size + 1 + extras.size)
  rows.each_with_index { |(label, times), index| row label, *times, ratio(times), *extras.values.map { |column| column[index] } }
  means = [rows.values.map { |times| ratio(times) }, *extras.values].map { |column| format('**%.2f**', mean(column)) }
  row 'Geometric mean', *[''] * names.size, *means
  $stdout.flush
end

def workloads(title, folders, names, **options)
  results = measure(folders, names, **options)
  column = ->(key) { results.transform_values { |figures| figures.values.map { |own| own[key] } } }
  memory = column['peak_mb'].values.map { |ours, theirs| ours / theirs }
  # Where threads take turns, the median iteration may never have waited for the other.
  table title, names, column[options[:busy] ? 'mean_ms' : 'steady_ms'],
        'First run' => column['first_ms'].values.map { |times| ratio(times) }, "Memory over #{names[1]}'s" => memory
end

def processes(title, names, scripts)
  rows = scripts.transform_values do |arguments, env|
    names.map { |name| milliseconds(name, *arguments, env: env || {}) }
  rescue PeerFailed => e
    warn "left out: #{e.message}"
  end
  table title, names, rows.compact
end

def with_jars(script)
  jars = File.read(script)[/^# jars:(.*)/, 1].to_s.split.map { |name| "/usr/share/java/#{name}.jar" }
  [[script], { 'CLASSPATH' => jars.join(':'), 'LC_ALL' => 'C.UTF-8' }]
end

SETTINGS[:only].each do |part|
  case part
  when 'ruby' then workloads 'Ruby programs', %w[ruby programs], %w[Jacinth YJIT JRuby]
  when 'libraries' then workloads 'Libraries', %w[libraries], %w[Jacinth YJIT JRuby], seconds: SETTINGS[:seconds] * 3
  when 'large' then workloads 'Large heaps', %w[large], %w[Jacinth YJIT JRuby], seconds: SETTINGS[:seconds] * 2
  when 'busy' then workloads 'Beside a busy thread', %w[jobs], %w[Jacinth JRuby], busy: '1'
  when 'java' then %w[calls jobs].each { |folder| workloads "Java #{folder}", [folder], %w[Jacinth JRuby] }
  when 'interpreter' then workloads 'Without a JIT', %w[ruby], %w[Interpreter CRuby], seconds: 0.5
  when 'processes'
    scripts = SETTINGS[:programs].flat_map { |folder| Dir["#{folder}/*.rb"].sort }
    processes 'Whole process', %w[Jacinth JRuby], scripts.to_h { |path| ["`#{File.basename(path, '.rb')}`", with_jars(path)] } if scripts.any?
  when 'start'
    processes 'Start-up', %w[Jacinth CRuby], { '`-e 1`' => [%w[-e 1]], 'Loading Asciidoctor' => [%w[-rgems -rasciidoctor -e 1]] }
    processes 'Start-up with Java', %w[Jacinth JRuby], { 'A one-liner' => [['-e', 'java.util.ArrayList.new.add(1)']] }
  else abort "unknown part: #{part}"
  end
end
