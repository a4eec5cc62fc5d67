require_relative '../helper'
require 'date'
require 'digest'
require 'digest/sha2'
require 'fileutils'
require 'json'
require 'open3'
require 'securerandom'
require 'stringio'
require 'strscan'
require 'tempfile'
require 'time'
require 'zlib'

test 'JSON is read' do
  assert_equal({ 'a' => [1, -2500.0, nil, true, 2**70], 'é' => "😀\n" }, JSON.parse('{"a": [1, -2.5e3, null, true, 1180591620717411303424], "\u00e9": "\ud83d\ude00\n"}'))
  assert_equal [{ a: 1 }, { a: 2 }], JSON.parse('[{"a":1},{"a":2}]', symbolize_names: true)
  ['', '[1,]', '{"a" 1}', '01', '"a', '[] x', 'NaN'].each do |text|
    assert_raises(JSON::ParserError) { JSON.parse(text) }
  end
  assert_raises(JSON::NestingError) { JSON.parse('[' * 200) }
end

test 'JSON is written' do
  custom = Class.new { def to_json(*options) = { n: [1] }.to_json(*options) }.new
  assert_equal '{"a":"\"é\u0001","1":[null,1.5,"b"]}', JSON.generate(a: "\"é\1", 1 => [nil, 1.5, :b])
  assert_equal %([\n  {},\n  {\n    "n": [\n      1\n    ]\n  }\n]), JSON.pretty_generate([{}, custom])
  assert_equal '[1e+20,0.00001,1.5e-10,2.0]', [1e20, 1e-5, 1.5e-10, 2.0].to_json
  assert_raises(JSON::GeneratorError) { JSON.generate([Float::NAN]) }
end

test 'digests' do
  assert_equal '900150983cd24fb0d6963f7d28e17f72', Digest::MD5.hexdigest('abc')
  assert_equal 'a9993e364706816aba3e25717850c26c9cd0d89d', (Digest::SHA1.new << 'a' << 'bc').hexdigest
  assert_equal 'ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=', Digest::SHA256.base64digest('abc')
end

test 'secure random values' do
  assert SecureRandom.uuid.match?(/\A\h{8}-\h{4}-4\h{3}-[89ab]\h{3}-\h{12}\z/)
  assert_equal [1, 2, 3], Array.new(200) { SecureRandom.random_number(1..3) }.uniq.sort
end

test 'StringScanner' do
  scanner = StringScanner.new('é = 12; rest')
  assert_equal ['é', 3, nil, '12'], [scanner.scan(/\A\p{L}/), scanner.skip(/\s*=\s*/), scanner.scan(/x/), scanner.scan(/(?<n>\d)\d/)]
  assert_equal ['1', '; r', 'est', 10], [scanner[:n], scanner.scan_until('r'), scanner.rest, scanner.pos]
end

test 'dates' do
  date = Date.new(2024, 1, 31)
  assert_equal ['2024-02-29', 5, 30r], [(date >> 1).to_s, date.cweek, Date.parse('1 March 2024') - date]
  assert_equal [date, date], [Date.strptime('31/01/24', '%d/%m/%y'), Date.parse('Jan 31st, 2024')]
  assert_raises(Date::Error) { Date.new(2023, 2, 29) }
end

test 'times from text' do
  time = Time.utc(2024, 3, 5, 14, 30, 15)
  ['2024-03-05T14:30:15Z', '2024-03-05 16:30:15 +0200', 'Tue, 05 Mar 2024 09:30:15 EST', 'March 5, 2024 2:30:15 pm UTC'].each do |text|
    assert_equal time, Time.parse(text)
  end
  assert_equal time, Time.strptime('05/Mar/2024:14:30:15 +0000', '%d/%b/%Y:%T %z')
  assert_equal 'Tue, 05 Mar 2024 14:30:15 GMT', time.httpdate
  assert_raises(ArgumentError) { Time.iso8601('yesterday') }
end

test 'a Pathname descends through its own spelling' do
  assert_equal [%w[/ /é /é//b /é//b/c/], %w[. ./a], [''], %w[//]], ['/é//b/c/', './a', '', '//'].map { Pathname(it).descend.map(&:to_s) }
end

test 'a StringIO stands in for a terminal' do
  require 'io/console'
  assert_equal %w[y secret], StringIO.new(+"ysecret\n").then { [it.getch, it.getpass] }
end

test 'Pathname, FileUtils and Tempfile' do
  assert_equal %w[/a/c ../b/c a/c], [Pathname('/a/b') + '../c', Pathname('/a/b/c').relative_path_from('/a/d'),
               Pathname('a/./b/../c').cleanpath].map(&:to_s)
  Dir.mktmpdir do |directory|
    root = Pathname(directory)
    FileUtils.mkdir_p(root / 'a/b')
    (root / 'a/b/f').write('x')
    FileUtils.cp_r(root / 'a', root / 'c')
    assert_raises(ArgumentError) { FileUtils.cp(root / 'c/b/f', root / 'c/b') }
    FileUtils.rm_rf(root / 'a')
    assert_equal [['c'], 'x'], [Dir.children(root), (root / 'c/b/f').read]
    file = Tempfile.new(['t', '.txt'], directory)
    file.write('y')
    file.close
    assert_equal ['y', 0o600], [file.open.read, File.stat(file.path).mode & 0o777]
    file.close!
    assert_equal ['c'], Dir.children(root)
  end
end

test 'Zlib' do
  assert_equal [0xcbf43926, 0x11e60398], [Zlib.crc32('6789', Zlib.crc32('12345')), Zlib.adler32('Wikipedia')]
  assert_equal 'abc', Zlib.inflate(['789c4b4c4a0600024d0127'].pack('H*'))
  packed = Zlib.deflate('ab' * 50_000)
  assert_equal 'ab' * 50_000, Zlib.inflate(packed)
  assert_raises(Zlib::BufError) { Zlib.inflate(packed[0..-9]) }
  io = StringIO.new(''.b)
  Zlib::GzipWriter.wrap(io) { |gzip| gzip.puts 'é', 'b' }
  assert_equal ["é\n", "b\n"], Zlib::GzipReader.new(StringIO.new(io.string)).readlines
end

test 'Open3' do
  out, err, status = Open3.capture3('sh', '-c', 'cat; echo no >&2; exit 2', stdin_data: 'in')
  assert_equal ['in', "no\n", 2], [out, err, status.exitstatus]
end
