require_relative '../helper'
require 'openssl'

def hex(bytes) = bytes.unpack1('H*')

def cipher(name, direction)
  OpenSSL::Cipher.new(name).send(direction).tap do |cipher|
    cipher.key = 'k' * cipher.key_len
    cipher.iv = 'i' * cipher.iv_len
  end
end

TEXT = 'A text that is longer than two blocks.'

test 'digests and keys are those of OpenSSL' do
  values = [
    OpenSSL::Digest::SHA224.digest('a'), OpenSSL::Digest.digest('sha3-256', 'a'), OpenSSL::HMAC.digest('SHA256', 'key', 'a'),
    (OpenSSL::HMAC.new('key', OpenSSL::Digest.new('SHA1')) << 'a' << 'b').digest,
    OpenSSL::KDF.pbkdf2_hmac('word', salt: 'salt', iterations: 3, length: 8, hash: 'sha512'),
    OpenSSL::KDF.hkdf('word', salt: 'salt', info: 'info', length: 8, hash: 'sha256'),
    OpenSSL::KDF.scrypt('word', salt: 'salt', N: 16, r: 1, p: 1, length: 8)
  ]
  assert_equal %w[abd37534c7d9 80084bf2fba0 780c3db4ce3d d659c8a62785 86f8d49fda58 d50c74a46d01 a5c596677bf0], values.map { |value| hex(value)[0, 12] }
  assert_equal [true, false], [OpenSSL.secure_compare('a', 'a'), OpenSSL.secure_compare('a', 'ab')]
end

test 'ciphers give what those of OpenSSL do, however the text is cut' do
  sealed = %w[aes-128-cbc aes-192-cfb aes-256-ctr aes-128-ecb aes-256-gcm chacha20-poly1305].map do |name|
    sealer = cipher(name, :encrypt)
    secret = TEXT.scan(/.{1,7}/).map { |part| sealer.update(part) }.join + sealer.final
    opener = cipher(name, :decrypt)
    opener.auth_tag = sealer.auth_tag if opener.authenticated?
    assert_equal TEXT, opener.update(secret[0, 16]) + opener.update(secret[16..]) + opener.final
    hex(secret[-6..])
  end
  assert_equal %w[1272c9dcbcc6 17c6c85c20fc c4cd93045662 f76050384ccd 6bddf1c7529e 5b7d21196b9b], sealed
end

test 'forgeries and wrong padding are refused' do
  opener = cipher('aes-256-gcm', :decrypt)
  opener.auth_tag = 't' * 16
  assert_raises(OpenSSL::Cipher::CipherError) { opener.update('forged') + opener.final }
  opener = cipher('aes-256-cbc', :decrypt)
  assert_raises(OpenSSL::Cipher::CipherError, /bad decrypt/) { opener.update('x' * 16) + opener.final }
end
