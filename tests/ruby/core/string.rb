require_relative '../helper'

test 'indices count characters' do
  text = 'añb日c'
  assert_equal ['日', 'ñb', 'b日c', '', nil], [text[3], text[1, 2], text[-3..], text[5, 1], text[6, 1]]
  assert_equal [3, 4, 'c日bña'], [text.index('日'), text.byteindex('日'), text.reverse]
  assert_equal 'a--c', text.dup.tap { |copy| copy[1..3] = '--' }
  assert_equal ['añb日c!', '!añb日c'], [text.dup.insert(-1, '!'), text.dup.insert(0, '!')]
end

test 'a slice does not follow later changes' do
  text = 'x' * 200
  part = text[10..]
  text.setbyte(20, 65)
  part << 'y'
  assert_equal ['x' * 190 + 'y', 200], [part, text.size]
end

test 'splitting' do
  assert_equal [%w[a b], ['a', 'b  '], ["a\0b"]], [" a\tb\n".split, ' a b  '.split(' ', 2), "a\0b".split]
  assert_equal [['a', '', 'b'], ['a', '', 'b', '']], ['a,,b,'.split(','), 'a,,b,'.split(',', -1)]
  assert_equal [%w[a 1 b], %w[é b]], ['a1b'.split(/(\d)/), 'éb'.split('')]
  assert_equal ['a', 'b', ''], "a\r\nb\n\n".lines(chomp: true)
  assert_equal ['a.b', '..', 'c'], 'a.b..c'.rpartition('..')
  assert_equal %w[a1 23 b], 'a123b'.rpartition(/\d\d/)
end

test 'substituting' do
  assert_equal ['b-a', '-a-b-', 'x\\'], ['a-b'.sub(/(\w)-(\w)/, '\2-\1'), 'ab'.gsub('', '-'), 'x/'.sub('/') { '\\' }]
  assert_equal '1 &lt; é', '1 < é'.gsub(/[<>]/, '<' => '&lt;')
  assert_equal 'A1 B2', 'a1 b2'.gsub(/(?<letter>[a-z])/) { $~[:letter].upcase }
  assert_equal [%w[a 1], %w[b 2]], 'a1 b2'.scan(/(\w)(\d)/)
  assert_equal nil, (+'a').gsub!('b', 'c')
end

test 'case, sets and padding' do
  assert_equal %w[STRASSE Élan éA], ['straße'.upcase, 'éLAN'.capitalize, 'Éa'.swapcase]
  assert_equal ['hippo', '*e**o', 'he', 'helo', 3], ['hello'.tr('el', 'ip'), 'hello'.tr('^aeiou', '*'),
               'hello'.delete('l-o'), 'hello'.squeeze, 'hello'.count('lo')]
  assert_equal ['-=é-=-', '007', 'a'], ['é'.center(6, '-='), '7'.rjust(3, '0'), "\t a\0".strip]
  assert_equal %w[ba AAa 2.0 100], %w[az Zz 1.9 99].map(&:succ)
end

test 'inspecting' do
  assert_equal '"é\n\u0000\xFF\#{"', "é\n\0\xFF\#{".inspect
  assert_equal "é\u{1F600}\n", "é\u{1F600}\n".dump.undump
  assert_equal [':a?', ':"a b"', ':[]=', ':"9"', ':@a'], [:a?, :'a b', :[]=, :'9', :@a].map(&:inspect)
end

test 'formatting' do
  assert_equal '  é|é  |-0042|+7|0xff|..f01|101', format('%3s|%-3s|%05d|%+d|%#x|%x|%b', 'é', 'é', -42, 7, 255, -255, 5)
  assert_equal '2.50|1.235e+03|1e-05|100|0.333|0x1.8p+0', format('%.2f|%.3e|%g|%g|%.3f|%a', 2.5, 1234.56, 1e-5, 100,
               1 / 3r, 1.5)
  assert_equal '-2', format('%d', -2.7)
  assert_equal ['1 x', 'b a'], [format('%<a>d %{b}', a: 1, b: :x), '%2$s %1$s' % %w[a b]]
  assert_raises(ArgumentError, 'too few arguments') { format('%d') }
  assert_raises(KeyError, 'key<a> not found') { format('%<a>d', {}) }
end

test 'packing' do
  assert_equal "\x00\x01\xFE\xFFab \x40\x00\x00\x00".b, [1, -2, 'ab', 2.0].pack('ns<A3g')
  assert_equal [1, -2, 'ab', nil], "\x00\x01\xFE\xFFab ".unpack('ns<A3C')
  assert_equal ['é', "aGk=\n", 'hi', '6869'], [[233].pack('U'), ['hi'].pack('m'), 'aGk='.unpack1('m'),
               'hi'.unpack1('H*')]
end

test 'encodings' do
  assert_equal [[0xe9], [0x80], [0xe9, 0]], ['é'.encode('ISO-8859-1'), '€'.encode('CP1252'),
               'é'.encode('UTF-16LE')].map(&:bytes)
  assert_equal ['?', "a\uFFFDb"], ['é'.encode('US-ASCII', undef: :replace), "a\xE6\x97b".scrub]
  assert_raises(Encoding::UndefinedConversionError, 'U+00E9 from UTF-8 to US-ASCII') { 'é'.encode('US-ASCII') }
  assert_raises(Encoding::CompatibilityError) { 'é' + "\xFF".b }
  assert_raises(ArgumentError, 'invalid byte sequence in UTF-8') { "\xFF".split(',') }
end
