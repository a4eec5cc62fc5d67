require_relative '../helper'
require 'csv'
require 'erb'
require 'json'
require 'ripper'
require 'stringio'
require 'strscan'
require 'tmpdir'
require 'yaml'
require 'zlib'

test "JSON's options" do
  assert_equal [{ a: 0.5r }], JSON.parse('[{"a": 0.5},] // note', symbolize_names: true, allow_trailing_comma: true, decimal_class: Rational)
  assert JSON.parse('{"a":["b"]}', freeze: true)['a'][0].frozen?
  assert_raises(JSON::ParserError, /duplicate key "a"/) { JSON.parse('{"a":1,"a":2}', allow_duplicate_key: false) }
  assert_equal [2, 2], assert_raises(JSON::ParserError) { JSON.parse("[\n x]") }.then { |error| [error.line, error.column] }
  assert_equal '["\u00e9\/\ud83d\ude00"]', JSON.generate(['é/😀'], ascii_only: true, script_safe: true)
  assert_equal '[[1,2],{"a":1}]', JSON::Coder.new { |range| range.to_a }.dump([1..2, JSON::Fragment.new('{"a":1}')])
  assert_raises(JSON::GeneratorError) { JSON.generate([Object.new], strict: true) }
  assert_raises(JSON::NestingError) { JSON.generate([].tap { |list| list << list }) }
end

test 'JSON and YAML give back what was written' do
  random = Random.new(1)
  scalar = -> { [nil, true, random.rand(10**25), -random.rand(99), random.rand * 10**random.rand(-20..20), "\"\\\n é\1 no".chars.sample(4, random:).join].sample(random:) }
  30.times do
    value = Array.new(4) { |index| { "key #{index}" => [scalar.call, [], {}], 'other' => scalar.call } }
    assert_equal [value] * 3, [JSON.parse(JSON.generate(value)), JSON.parse(JSON.pretty_generate(value)), YAML.load(YAML.dump(value))]
  end
end

test 'YAML' do
  assert_equal({ 'a' => [1, 'b'], 'c' => [1, 'b'], 'd' => "x y\n" }, YAML.load("a: &list [1, b]\nc: *list\nd: >\n  x\n  y\n", aliases: true))
  assert_equal "---\n:a:\n- '1'\n- |\n  two\n  lines\n", { a: ['1', "two\nlines\n"] }.to_yaml
  assert_raises(Psych::DisallowedClass) { YAML.load('!ruby/object:Object {}') }
  assert_raises(Psych::SyntaxError, /while parsing a flow sequence at line 2 column 4/) { YAML.load("a: 1\nb: [1\n") }
end

test 'nesting past the limits is refused' do
  assert_raises(JSON::NestingError) { JSON.parse('[' * 100_000, max_nesting: false) }
  assert_raises(Psych::SyntaxError, /nest more than 1000 deep/) { YAML.load('[' * 100_000) }
end

test 'files with a byte order mark and CRLF read as clean ones do' do
  Dir.mktmpdir do |folder|
    File.write(path = "#{folder}/saved", "\uFEFF{\r\n\"a\": 1\r\n}\r\n")
    assert_equal [{ 'a' => 1 }] * 2, [JSON.load_file(path), YAML.load_file(path)]
    File.write(path, "\uFEFFa,b\r\n1,\"x\r\ny\"\r\n")
    assert_equal [%w[a b], ['1', "x\r\ny"]], CSV.read(path, encoding: 'bom|utf-8')
  end
end

test 'StringScanner' do
  scanner = StringScanner.new('é=-12 rest')
  assert_equal ['é=', 'é', 2, -12], [scanner.scan(/(?<name>.)=/), scanner[:name], scanner.charpos, scanner.scan_integer]
  assert_equal [' re', 'é=-12 ', 'st'], [scanner.scan_until('re'), scanner.pre_match, scanner.rest]
  assert_equal [0, nil], [false, true].map { |fixed_anchor| StringScanner.new('ab', fixed_anchor:).tap(&:getch).match?(/\A/) }
end

test 'zlib streams' do
  text = (1..20_000).map { |number| "line #{number}\n" }.join
  deflater = Zlib::Deflate.new
  packed = text.scan(/.{1,50000}/m).map { |part| deflater.deflate(part) }.join + deflater.finish
  inflater = Zlib::Inflate.new
  assert_equal text, packed.scan(/.{1,9999}/mn).map { |part| inflater.inflate(part) }.join
  assert_equal ["line 1\n", "line 2\n"], Zlib::GzipReader.new(StringIO.new(Zlib.gzip(text))).first(2)
  assert_raises(Zlib::BufError) { Zlib.inflate(packed[0, 100]) }
  assert_raises(Zlib::GzipFile::CRCError) { Zlib.gunzip(Zlib.gzip('text').tap { |bytes| bytes.setbyte(-5, 0) }) }
end

test 'escapes' do
  assert_equal ['&lt;é&amp;&#39;&quot;', 'a%20%C3%A9', 'a+%26'], [ERB::Util.h(%(<é&'")), ERB::Util.u('a é'), CGI.escape('a &')]
end

test 'Ripper' do
  assert_equal [:program, [[:assign, [:var_field, [:@ident, 'a', [1, 0]]], [:binary, [:@int, '1', [1, 4]], :+, [:vcall, [:@ident, 'b', [1, 8]]]]]]],
               Ripper.sexp('a = 1 + b')
  assert_equal ['p', ' ', '<<~A', ' ', "# note\n", '  ', "text\n", "A\n"], Ripper.tokenize("p <<~A # note\n  text\nA\n")
  assert_equal nil, Ripper.sexp('def')
end

test 'Ripper closes a construct after its last token' do
  events = []
  listener = Class.new(Ripper) { %i[rbracket aref kw def].each { |name| define_method(:"on_#{name}") { |*| events << name } } }
  listener.parse('def f; a[1]; end')
  assert_equal %i[kw rbracket aref kw def], events
end

test 'JSON objects with the same keys, or nearly, stay separate and searchable' do
  wide = ('aa'..'az').to_a
  rows = [%w[id name], %w[id name], %w[name id], %w[id], [], [], wide, wide].map.with_index { |keys, n| keys.to_h { [it, n] } }
  parsed = JSON.parse(JSON.generate(rows))
  assert_equal rows.map(&:to_a), parsed.map(&:to_a)
  parsed[1]['more'] = 9
  assert_equal [2, 1, 9, 7], [parsed[0].size, parsed[1]['name'], parsed[1]['more'], parsed[7]['az']]
  assert_equal [{ id: 1 }, { id: 2 }], JSON.parse('[{"id":1},{"id":2}]', symbolize_names: true)
end
