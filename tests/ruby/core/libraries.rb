require_relative '../helper'
require 'digest'
require 'json'
require 'securerandom'

test 'JSON is read' do
  assert_equal({ 'a' => [1, -2500.0, nil, true, 2**70], 'é' => "😀\n" }, JSON.parse('{"a": [1, -2.5e3, null, true, 1180591620717411303424], "\u00e9": "\ud83d\ude00\n"}'))
  assert_equal [{ a: 1 }, { a: 2 }], JSON.parse('[{"a":1},{"a":2}]', symbolize_names: true)
  ['', '[1,]', '{"a" 1}', '01', '"a', '[] x', 'NaN'].each { |text| assert_raises(JSON::ParserError) { JSON.parse(text) } }
  assert_raises(JSON::NestingError) { JSON.parse('[' * 200) }
end

test 'JSON is written' do
  custom = Class.new { def to_json(*options) = { n: [1] }.to_json(*options) }.new
  assert_equal '{"a":"\"é\u0001","1":[null,1.5,"b"]}', JSON.generate(a: "\"é\1", 1 => [nil, 1.5, :b])
  assert_equal %([\n  {},\n  {\n    "n": [\n      1\n    ]\n  }\n]), JSON.pretty_generate([{}, custom])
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
