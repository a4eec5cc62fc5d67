# Times the standard library's parsers and a call into C, on small and large inputs. Prints microseconds for each run.
# Run it with Jacinth and with `ruby --yjit`; an argument picks the cases whose names contain it.
require 'csv'
require 'erb'
require 'json'
require 'strscan'
require 'yaml'

def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def measure(name, &block)
  return unless name.include?(ARGV.first.to_s)

  count = 1
  round = -> { now.then { |start| count.times(&block) && now - start } }
  count *= 2 while round.call < 0.05
  printf("%-22s %12.3f\n", name, Array.new(6) { round.call }.min / count * 1e6)
end

random = Random.new(1)
words = %w[alpha beta gamma délta "quoted" a,b <tag>]
template = ERB.new('<% rows.each do |row| %><li id="<%= row["id"] %>"><%= ERB::Util.h(row["text"]) %></li><% end %>')
page = template.def_class(Object, 'render(rows)').new

{ small: 2, large: 5000 }.each do |size, count|
  rows = Array.new(count) do |id|
    { 'id' => id, 'name' => "user#{id}", 'score' => random.rand(1000.0).round(2), 'active' => id.even?,
      'tags' => words.sample(3, random:), 'text' => Array.new(12) { words.sample(random:) }.join(' ') }
  end
  json = JSON.generate(rows)
  yaml = YAML.dump(JSON.parse(json))
  table = rows.map { |row| row.values.flatten }
  csv = CSV.generate { |out| table.each { |row| out << row } }.force_encoding('UTF-8')
  measure("JSON.parse #{size}") { JSON.parse(json) }
  measure("JSON.generate #{size}") { JSON.generate(rows) }
  measure("YAML.load #{size}") { YAML.load(yaml) }
  measure("YAML.dump #{size}") { YAML.dump(rows) }
  measure("CSV.parse #{size}") { CSV.parse(csv) }
  measure("CSV.generate #{size}") { CSV.generate { |out| table.each { |row| out << row } } }
  measure("ERB #{size}") { page.render(rows) }
  measure("StringScanner #{size}") do
    scanner = StringScanner.new(json)
    scanner.skip(/[\[\]{},:]/) || scanner.scan(/"(?:[^"\\]|\\.)*"/) || scanner.scan(/[\w.]+/) until scanner.eos?
  end
end

begin
  require 'ffi'
rescue LoadError
  exit
end

module LibC
  extend FFI::Library
  ffi_lib FFI::Library::LIBC
  attach_function :abs, [:int], :int
  attach_function :strlen, [:string], :size_t
end

measure('FFI abs') { |number| LibC.abs(-number) }
measure('FFI strlen') { LibC.strlen('some text') }
