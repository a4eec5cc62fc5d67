#!/usr/bin/env ruby
# Runs ruby/spec on Jacinth, and counts the examples that it passes among those that CRuby passes. Run it with CRuby:
#
#   ruby tests/conformance.rb --spec ../spec --mspec ../mspec core language
#   ruby tests/conformance.rb --spec ../spec --mspec ../mspec --failures --with=--jit=eager core/io/read_spec.rb
#
# Each file runs in a session of its own, so a spec that signals its process group reaches only what it started.

require "digest"
require "fileutils"
require "optparse"
require "rbconfig"
require "tmpdir"

# What became of one spec file. `failures` maps descriptions to messages; `accident` names a crash or a hang.
Outcome = Data.define(:passed, :failures, :accident, :seconds)

# One Ruby implementation, as mspec runs it.
class Implementation
  RECORDER = File.join(__dir__, "conformance_recorder.rb")

  def initialize(executable, flags, settings)
    @executable = executable
    @flags = flags
    @settings = settings
  end

  def run(file)
    Dir.mktmpdir("conformance") do |scratch|
      File.chmod(0o755, scratch)
      started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      status = await(start(file, scratch))
      outcome(scratch, status, Process.clock_gettime(Process::CLOCK_MONOTONIC) - started)
    end
  end

  private

  def start(file, scratch)
    environment = {
      "RUBY_EXE" => @executable, "RUBY_FLAGS" => @flags.join(" "), "LANG" => "C.UTF-8", "LC_ALL" => nil,
      "SPEC_TEMP_DIR" => "#{scratch}/files", "CONFORMANCE_RECORD" => "#{scratch}/record"
    }
    command = [@executable, *@flags, "#{@settings[:mspec]}/bin/mspec-run", "-B", RECORDER, file]
    fork do
      Process.setsid
      # A shell's background job ignores these, and children would inherit that.
      %w[INT QUIT].each { |signal| trap(signal, "SYSTEM_DEFAULT") }
      exec(environment, *command, chdir: @settings[:spec], in: File::NULL, %i[out err] => "#{scratch}/output",
                                  rlimit_data: 8 << 30)
    end
  end

  # The status, or nil after a hang. Whatever the spec left running goes with its group.
  def await(pid)
    Process.detach(pid).join(@settings[:timeout])&.value
  ensure
    begin
      Process.kill(:KILL, -pid)
    rescue Errno::ESRCH
      nil
    end
  end

  def outcome(scratch, status, seconds)
    lines = File.exist?("#{scratch}/record") ? File.binread("#{scratch}/record").lines(chomp: true) : []
    events = lines.map { |line| line.force_encoding("UTF-8").scrub.split("\t", 3) }
    passed = events.filter_map { |kind, description| description if kind == "pass" }
    failures = events.filter_map { |kind, description, message| [description, message] if kind == "fail" }
    unless events.any? { |kind,| kind == "finish" }
      place = events.rfind { |kind,| kind == "start" }&.at(1) || "loading"
      accident = status ? "crashed (#{status.to_s[/pid \d+ (.*)/, 1]}) in: #{place}" : "hung in: #{place}"
      failures << [place, File.binread("#{scratch}/output").force_encoding("UTF-8").scrub.lines.last(4).join(" ")]
    end
    Outcome.new(passed, failures.reverse.to_h, accident, seconds)
  end
end

# The examples that CRuby passes, kept between runs.
class Oracle
  def initialize(settings)
    @settings = settings
    @cruby = Implementation.new(RbConfig.ruby, [], settings.merge(timeout: [settings[:timeout], 120].max))
    FileUtils.mkdir_p(settings[:cache])
  end

  def passed(file)
    key = Digest::SHA256.hexdigest([RUBY_DESCRIPTION, file, File.binread("#{@settings[:spec]}/#{file}")].join("\0"))
    path = "#{@settings[:cache]}/#{key}"
    unless File.exist?(path)
      File.write("#{path}.#{Process.pid}", @cruby.run(file).passed.map { "#{it}\n" }.join)
      File.rename("#{path}.#{Process.pid}", path)
    end
    File.readlines(path, chomp: true, encoding: "UTF-8")
  end
end

Score = Data.define(:file, :expected, :missed, :outcome)

def score(file, oracle, jacinth)
  expected = oracle.passed(file)
  outcome = jacinth.run(file)
  # Several examples may share a description.
  passes = outcome.passed.tally
  missed = expected.reject { |description| (passes[description] = passes.fetch(description, 0) - 1) >= 0 }
  Score.new(file, expected.size, missed, outcome)
end

def print_failures(score, width)
  failures = score.outcome.failures
  puts "#{score.file}: #{score.missed.size} of #{score.expected}"
  explained, unreached = score.missed.uniq.partition { |description| failures.key?(description) }
  explained.each { |description| puts "  #{description}", "    #{failures[description][0, width]}" }
  return if unreached.empty?

  cause = failures.find { |description, _| description.start_with?("outside") }&.last
  puts "  #{unreached.size} not run, from: #{unreached.first}", *("    #{cause[0, width]}" if cause)
end

def print_table(scores, depth)
  puts "| Specs | Examples that CRuby passes | Jacinth passes | Share |", "|---|--:|--:|--:|"
  groups = scores.group_by { |score| "`#{File.dirname(score.file).split("/").first(depth).join("/")}`" }
  groups["All"] = scores if groups.size > 1
  groups.each do |name, members|
    expected = members.sum(&:expected)
    passed = expected - members.sum { |score| score.missed.size }
    puts format("| %s | %d | %d | %.1f%% |", name, expected, passed, 100.0 * passed / expected) if expected > 0
  end
  accidents = scores.select { |score| score.outcome.accident }
  puts "", accidents.empty? ? "No file crashed or hung." : accidents.map { "- `#{it.file}` #{it.outcome.accident}" }
end

settings = {
  spec: ENV["RUBY_SPEC"], mspec: ENV["MSPEC"], jacinth: File.expand_path("../target/release/jacinth", __dir__),
  cache: File.join(Dir.tmpdir, "jacinth-conformance"), timeout: 30, jobs: 2, depth: 1, width: 240
}
flags = []
parser = OptionParser.new("Usage: ruby tests/conformance.rb [options] FOLDER_OR_FILE...") do |options|
  options.on("--spec PATH", "The ruby/spec checkout (RUBY_SPEC), which the operands are relative to")
  options.on("--mspec PATH", "The ruby/mspec checkout (MSPEC)")
  options.on("--jacinth PATH", "The executable (target/release/jacinth)")
  options.on("--with OPTION", "An option for Jacinth, such as --with=--jit=eager; may be repeated") { flags << it }
  options.on("--failures", "List the examples that fail, with their messages")
  options.on("--width N", Integer, "Characters shown of each message (240)")
  options.on("--depth N", Integer, "Folder levels in a row of the table (1)")
  options.on("--timeout SECONDS", Integer, "When a file counts as hung (30)")
  options.on("--jobs N", Integer, "Files run at once (2)")
  options.on("--cache PATH", "Where CRuby's results are kept")
end
operands = parser.parse(ARGV, into: settings)
abort parser.help if operands.empty? || !settings[:spec] || !settings[:mspec]
%i[spec mspec jacinth].each { |key| settings[key] = File.realpath(settings[key]) }

# These reach for hosts and addresses other than loopback.
OUTSIDE = %w[
  ipsocket/getaddress socket/bind socket/connect socket/getaddrinfo socket/tcp tcpserver/new tcpsocket/initialize
  tcpsocket/new tcpsocket/open
].map { "library/socket/#{it}_spec.rb" }

files = operands.flat_map do |operand|
  found = Dir.glob([operand, "#{operand}/**/*"], base: settings[:spec]).grep(/_spec\.rb\z/)
  found.empty? ? abort("No specs at #{operand}") : found
end
oracle = Oracle.new(settings)
jacinth = Implementation.new(settings[:jacinth], flags, settings)
queue = Queue.new(files.uniq - OUTSIDE).tap(&:close)
workers = Array.new(settings[:jobs]) do
  Thread.new { Enumerator.produce { queue.pop }.lazy.take_while(&:itself).map { score(it, oracle, jacinth) }.to_a }
end
scores = workers.flat_map(&:value).sort_by(&:file)

scores.each { |score| print_failures(score, settings[:width]) if score.missed.any? } if settings[:failures]
print_table(scores, settings[:depth])
exit scores.none? { |score| score.outcome.accident }
