# Times workloads on Jacinth and its peers, one after another, and prints a Markdown table.
#
#   ruby bench/compare.rb YJIT='ruby --yjit' JRuby=jruby bench/ruby
#
# A ratio is the faster peer's time over Jacinth's, so above 1 Jacinth wins. BENCH_SECONDS sets the length of a run.
peers, folders = ARGV.partition { |argument| argument.include?('=') }
abort "usage: #{$PROGRAM_NAME} NAME=COMMAND... FOLDER..." if peers.empty? || folders.empty?

commands = { 'Jacinth' => File.expand_path('../target/release/jacinth', __dir__) }
commands.merge!(peers.to_h { |peer| peer.split('=', 2) })

def steady_milliseconds(command, workload)
  output = IO.popen([*command.split, '-I', __dir__, workload], &:read)
  output[/steady_ms=([\d.]+)/, 1]&.to_f or abort "#{command} failed on #{workload}"
end

def row(cells) = puts("| #{cells.join(' | ')} |")

row ['Workload', *commands.keys.map { |name| "#{name}, ms" }, 'Ratio']
row ['---', *['--:'] * (commands.size + 1)]
ratios = folders.flat_map { |folder| Dir.glob('*.rb', base: folder).sort.map { |name| File.join(folder, name) } }.map do |workload|
  ours, *theirs = commands.values.map { |command| steady_milliseconds(command, workload) }
  row [File.basename(workload, '.rb'), *[ours, *theirs, theirs.min / ours].map { |figure| format('%.2f', figure) }]
  theirs.min / ours
end
row ['Geometric mean', *[''] * commands.size, format('**%.2f**', Math.exp(ratios.sum { |ratio| Math.log(ratio) } / ratios.size))]
