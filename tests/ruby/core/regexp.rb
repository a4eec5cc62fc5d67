require_relative '../helper'

test 'a match sets the variables of its caller alone' do
  assert_equal 2, 'é 12-34!' =~ /(\d+)-(?:(x)|(\d+))/
  assert_equal ['é ', '12', nil, '34', '!'], [$`, $1, $2, $3, $']
  'other'.match?(/o/)
  assert_equal [2, 7], $~.offset(0)
end

test 'a match keeps the text that it saw' do
  text = +'abc'
  match = /(?<middle>b)/.match(text)
  text.replace('xyz')
  assert_equal({ 'middle' => 'b' }, match.named_captures)
  assert_equal '#<MatchData "b" middle:"b">', match.inspect
  assert_equal %w[a b c d e f g], /(a)(b)(c)(d)(e)(f)(g)/.match('abcdefg').captures
end

test 'shorthand classes are ASCII and named ones are not' do
  assert_equal ['caf', 'café', nil], ['café'[/\w+/], 'café'[/[[:alpha:]]+/], '٣'[/\d/]]
end

test 'a pattern means the same once it is hot' do
  cases = [[/^$/, "a\n"], [/(a|ab)(c|bcd)?/, 'abcd'], [/\bé/, 'aé é'], [/[^a]+/i, 'Aé'], [/\s+/, 'a  b']]
  cold = cases.map { |pattern, text| pattern.match(text)&.then { |match| [match.begin(0), *match] } }
  cases.each { |pattern, _| 10.times { pattern.match?('x' * 4096) } }
  assert_equal cold, cases.map { |pattern, text| pattern.match(text)&.then { |match| [match.begin(0), *match] } }
end

test 'a scan always moves on' do
  assert_equal %w[a b c], 'abc'.scan(/(?<=\K.)/).uniq if RUBY_ENGINE == 'jacinth'
  assert_equal ['', '', ''], 'éb'.scan(//)
end

test 'patterns are built from others' do
  assert_equal '/(?i-mx:a)|b\.c/', Regexp.union(/a/i, 'b.c').inspect
  assert_equal 'Aé', 'xAé'[/#{/a/i}./]
  assert_raises(RegexpError) { Regexp.new('(') }
end

test 'an escaped byte keeps the encoding of the part that it came in' do
  high = Regexp.union(/a/n, /[\xC2-\xDF]/n)
  assert_equal Encoding::BINARY, /#{high}+/.encoding
  assert_equal Encoding::US_ASCII, /#{/a/n}+/.encoding
  assert_equal Encoding::EUC_JP, /#{1}/e.encoding
end

test 'a match through an enumerator belongs to the program' do
  starts = ->(text) { text.to_enum(:scan, /a/).map { $~.begin(0) } }
  20.times do
    assert_equal [1, 3], starts.call('wawa')
    assert_equal 'w10w31', 'wawa'.gsub(/a/).with_index { |_, index| "#{$~.begin(0)}#{index}" }
  end
end
