require_relative '../helper'
require 'stringio'
require 'tmpdir'

test 'text survives a trip through other encodings' do
  { 'IBM437' => 'Ç½', 'macRoman' => 'é™', 'ISO-2022-JP' => 'a日本', 'UTF-16' => 'é😀', 'Shift_JIS' => '〜表' }.each do |name, text|
    assert_equal text, text.encode(name).encode('UTF-8')
  end
  assert_equal "\e$BF|\e(B".b, '日'.encode('ISO-2022-JP').b
end

test 'a conversion error says where it failed' do
  error = assert_raises(Encoding::InvalidByteSequenceError, '"\xA4" followed by "z" on EUC-JP') { "\xa4z".encode('UTF-8', 'EUC-JP') }
  assert_equal ["\xa4".b, 'z', Encoding::EUC_JP], [error.error_bytes, error.readagain_bytes, error.source_encoding]
  assert_equal 'é', assert_raises(Encoding::UndefinedConversionError) { 'é'.encode('US-ASCII') }.error_char
end

test 'options mend and decorate' do
  assert_equal '"&lt;&#xE9;"', '<é'.encode('US-ASCII', xml: :attr)
  assert_equal "e\r\n", "é\n".encode('US-ASCII', fallback: { 'é' => 'e' }, newline: :crlf)
end

test 'a converter keeps half a character for its next call' do
  converter = Encoding::Converter.new('UTF-8', 'UTF-16BE')
  assert_equal ['', "\0\xe9".b], ["\xc3", "\xa9"].map { converter.convert(it).b }
end

test 'a file converts on writing and on reading' do
  Dir.mktmpdir do |folder|
    File.write("#{folder}/a", "\uFEFFé\r\nz", encoding: 'UTF-16LE')
    assert_equal 10, File.size("#{folder}/a")
    assert_equal ["é\n", 'z'], File.readlines("#{folder}/a", mode: 'rt:bom|utf-8:utf-8')
    assert_raises(ArgumentError, 'ASCII incompatible encoding needs binmode') { File.new("#{folder}/a", 'r:utf-16le') }
  end
end

test 'an ASCII StringIO takes on the encoding of what is appended' do
  io = StringIO.new(''.encode('US-ASCII')) << 'é'
  assert_equal 'é', io.string
end

test 'UTF-16 converts in bulk up to a fault' do
  text = 'aé日😀z' * 40
  %w[UTF-16LE UTF-16BE].each { |name| assert_equal text, text.encode(name).encode('UTF-8') }
  assert_equal "a\uFFFDb".encode('UTF-16BE'), "a\xffb".encode('UTF-16BE', invalid: :replace)
end
