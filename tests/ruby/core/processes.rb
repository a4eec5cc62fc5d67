require_relative '../helper'
require 'timeout'
require 'tmpdir'

test 'a pipe that is full or empty does not block' do
  IO.pipe do |reader, writer|
    assert_equal :wait_readable, reader.read_nonblock(1, exception: false)
    reader.timeout = 0.01
    assert_raises(IO::TimeoutError) { reader.gets }
    assert writer.write_nonblock('x' * 5_000_000) < 5_000_000
    assert_raises(IO::WaitWritable) { writer.write_nonblock('x' * 5000) }
    assert_raises(Timeout::Error) { Timeout.timeout(0.02) { writer.write('x' * 5000) } }
  end
end

test 'a child is read from and written to' do
  answer = IO.popen(%w[tr a b], 'r+') do |child|
    child << 'banana'
    child.close_write
    child.read
  end
  assert_equal ['bbnbnb', true], [answer, $?.success?]
end

test 'spawn sets up the child' do
  Dir.mktmpdir do |folder|
    system({ 'WORD' => 'hi' }, 'echo $WORD; umask; ulimit -n', chdir: folder, out: "#{folder}/out", umask: 0o27, rlimit_nofile: 99)
    assert_equal "hi\n0027\n99\n", File.read("#{folder}/out")
  end
  assert_equal [nil, 127], [system('/no/such/program'), $?.exitstatus]
end

test 'a fork has its own output, signals and status' do
  IO.pipe do |reader, writer|
    child = fork do
      trap('TERM') { exit!(3) }
      writer.puts 'ready'
      sleep
    end
    assert_equal "ready\n", reader.gets
    Process.kill('TERM', child)
    assert_equal 3, Process.wait2(child).last.exitstatus
  end
end

test 'glob walks in order and skips hidden names' do
  Dir.mktmpdir do |folder|
    %w[a a/.git b].each { |name| Dir.mkdir("#{folder}/#{name}") }
    %w[a/x.rb a/.git/y.rb b/w.c z.rb].each { |name| File.write("#{folder}/#{name}", '') }
    assert_equal %w[a/x.rb b/w.c z.rb], Dir.glob('**/*.{rb,c}', base: folder)
    assert_equal %w[a/.git/y.rb a/x.rb z.rb], Dir.glob('**/*.rb', File::FNM_DOTMATCH, base: folder)
  end
end

test 'a buffer holds typed values, and its slices die with it' do
  buffer = IO::Buffer.new(8)
  buffer.set_value(:U16, 2, 0x4142)
  slice = buffer.slice(2, 2)
  assert_equal 'AB', slice.get_string
  buffer.free
  assert_raises(IO::Buffer::InvalidatedError) { slice.get_string }
end
