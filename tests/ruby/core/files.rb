require_relative '../helper'
require 'stringio'
require 'tmpdir'

test 'reading and writing share one position' do
  Dir.mktmpdir do |directory|
    path = File.join(directory, 'notes.txt')
    File.write(path, "one\r\ntwo\nthree")
    assert_equal %w[one two three], File.readlines(path, chomp: true)
    File.open(path, 'r+') do |file|
      file.gets
      file.write('TWO')
      assert_equal [8, "\nthree", true], [file.pos, file.read, file.eof?]
    end
    assert_equal "one\r\nTWO\nthree", File.read(path)
    assert_raises(Errno::EEXIST) { File.open(path, 'wx') }
    assert_raises(IOError, 'not opened for writing') { File.open(path) { |file| file.write('x') } }
    assert_raises(Errno::ENOENT, "No such file or directory @ rb_sysopen - #{path}x") { File.read("#{path}x") }
  end
end

test 'a file is read in the encoding that its mark names' do
  Dir.mktmpdir do |directory|
    path = File.join(directory, 'marked.txt')
    File.binwrite(path, "\uFEFFé\nb".encode('UTF-16LE'))
    assert_equal ["é\n", 'b'], File.open(path, 'rb:bom|utf-8:utf-8', &:readlines)
  end
end

test 'options convert newlines and characters' do
  Dir.mktmpdir do |directory|
    path = File.join(directory, 'converted.txt')
    File.write(path, "é€\n", encoding: 'ISO-8859-1', undef: :replace, newline: :crlf)
    assert_equal ["\xE9?\r\n".b, "é?\n"], [File.binread(path), File.read(path, mode: 'rt:ISO-8859-1:UTF-8')]
  end
end

test 'paths and patterns' do
  assert_equal ['a.tar', '.gz', '/x', '/b', 'a/b'], [File.basename('/x/a.tar.gz', '.*'), File.extname('a.tar.gz'),
               File.dirname('/x/y/'), File.expand_path('../b', '/a'), File.join('a/', '/b')]
  Dir.mktmpdir do |directory|
    Dir.mkdir("#{directory}/d")
    %w[a.rb .b.rb d/c.rb d/e.txt].each { |name| File.write("#{directory}/#{name}", '') }
    assert_equal %w[a.rb d/c.rb], Dir.glob('**/*.rb', base: directory)
    assert_equal %w[d/e.txt d/c.rb], Dir.glob('d/*.{txt,rb}', base: directory)
  end
end

test 'a thread that waits on a pipe lets others run, and can be interrupted' do
  IO.pipe do |reader, writer|
    thread = Thread.new { reader.read(200_000).size }
    writer.write('x' * 200_000)
    assert_equal 200_000, thread.value
    waiting = Thread.new { reader.gets }
    Thread.pass until waiting.stop?
    assert_equal false, waiting.kill.join.status
  end
end

test 'children' do
  ENV['GREETING'] = 'hi'
  assert_equal ["hi\n", 3], [`echo $GREETING; exit 3`, $?.exitstatus]
  assert_equal [true, false, nil], [system('true'), system('false'), system('no-such-program-here')]
  assert_equal "$HOME;x\n", IO.popen(['echo', '$HOME;x'], &:read)
end

test 'signals' do
  seen = Queue.new
  former = trap('USR1') { |number| seen << Signal.signame(number) }
  system("kill -USR1 #{Process.pid}")
  assert_equal 'USR1', seen.pop
  trap('USR1', former)
  trap('INT', 'DEFAULT')
  assert_raises(Interrupt) { Process.kill('INT', Process.pid) && sleep(5) }
end

test 'StringIO' do
  io = StringIO.new
  io.puts 'a', [1, [2]]
  io.printf('%02d', 3)
  io.rewind
  assert_equal ["a\n", '1', "\n2\n03", nil], [io.gets, io.getc, io.read, io.gets]
end

test 'popen takes its options as a Hash too' do
  assert_equal "low\n", IO.popen('echo low >&2', { err: %i[child out] }, &:read)
end

test 'the separator variables take only Strings' do
  assert_raises(TypeError, 'value of $/ must be String') { $/ = 1 }
end
