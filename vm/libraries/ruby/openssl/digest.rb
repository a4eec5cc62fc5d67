# Digests, HMAC, the derivation of keys, random bytes and secure comparison.

module OpenSSL
  VERSION = '4.0.2'
  # Programs choose their ways by these. The interface is that of OpenSSL 3.
  OPENSSL_VERSION = OPENSSL_LIBRARY_VERSION = 'OpenSSL 3.0.0 compatible (rustls)'
  OPENSSL_VERSION_NUMBER = 0x3000_0000
  OPENSSL_FIPS = false

  class OpenSSLError < StandardError; end

  def self.fips_mode = false
  def self.errors = []
  def self.fixed_length_secure_compare(left, right) = Primitive.secure_compare(left, right)

  def self.secure_compare(left, right)
    Primitive.secure_compare(Primitive.digest_once('SHA256', left), Primitive.digest_once('SHA256', right)) &&
      left == right
  end

  def self.Digest(name) = Digest.const_get(name)

  module Random
    class RandomError < OpenSSLError; end

    module_function

    def random_bytes(length) = ::Random.urandom(length)
    def pseudo_bytes(length) = ::Random.urandom(length)
    def status? = true
  end

  class Digest < ::Digest::Class
    include ::Digest.const_get(:Native)

    class DigestError < OpenSSLError; end

    ALGORITHMS = %w[MD5 RIPEMD160 SHA1 SHA224 SHA256 SHA384 SHA512 SHA512-256 SHA3-256 SHA3-384 SHA3-512].freeze
    private_constant :ALGORITHMS

    def self.digests = ALGORITHMS.map(&:downcase)
    def self.digest(name, text) = Primitive.digest_once(__algorithm(name), text)

    # The name of an algorithm, given as one of its spellings or as a digest.
    def self.__algorithm(given)
      return given.name if Digest === given

      name = Primitive.library_string(given).upcase.tr('/_', '-').sub(/\ASHA2?-(?=\d)/, 'SHA')
      ALGORITHMS.include?(name) ? name : raise(DigestError, "Unsupported digest algorithm (#{given}).")
    end

    def initialize(name, text = nil)
      @name = Digest.__algorithm(name)
      @state = Primitive.digest_start(@name)
      update(text) if text
    end

    def name = @name.dup

    ALGORITHMS.grep_v(/-/).each do |name|
      kind = const_set(name, Class.new(self))
      kind.define_method(:initialize) { |text = nil| super(name, text) }
      kind.define_singleton_method(:digest) { |text| Digest.digest(name, text) }
    end
  end

  class HMACError < OpenSSLError; end

  class HMAC
    def self.digest(algorithm, key, text) = new(key, algorithm).update(text).digest
    def self.hexdigest(...) = Primitive.digest_hex(digest(...))
    def self.base64digest(...) = [digest(...)].pack('m0')

    def initialize(key, algorithm)
      @fresh = Primitive.hmac_start(Digest.__algorithm(algorithm), key)
      reset
    end

    def reset
      @state = Primitive.hmac_copy(@fresh)
      self
    end

    def update(text)
      Primitive.hmac_update(@state, text)
      self
    end
    alias << update

    def digest = Primitive.hmac_value(@state)
    def hexdigest = Primitive.digest_hex(digest)
    alias to_s hexdigest
    alias inspect hexdigest
    def base64digest = [digest].pack('m0')
    def ==(other) = HMAC === other && OpenSSL.secure_compare(digest, other.digest)

    private

    def initialize_copy(_original)
      @state = Primitive.hmac_copy(@state)
    end
  end

  module KDF
    class KDFError < OpenSSLError; end

    module_function

    def pbkdf2_hmac(password, salt:, iterations:, length:, hash:)
      Primitive.pbkdf2(Digest.__algorithm(hash), password, salt, iterations, length)
    end

    def hkdf(material, salt:, info:, length:, hash:)
      Primitive.hkdf(Digest.__algorithm(hash), material, salt, info, length)
    end

    # `N` cannot be a parameter's name.
    def scrypt(password, **options)
      names = %i[salt N r p length]
      missing = (names - options.keys).map(&:inspect)
      raise ArgumentError, "missing keyword#{'s' if missing.size > 1}: #{missing.join(', ')}" if missing.any?

      Primitive.scrypt(password, *options.values_at(*names))
    end
  end

  module PKCS5
    module_function

    def pbkdf2_hmac(password, salt, iterations, length, hash)
      KDF.pbkdf2_hmac(password, salt:, iterations:, length:, hash:)
    end

    def pbkdf2_hmac_sha1(password, salt, iterations, length) = pbkdf2_hmac(password, salt, iterations, length, 'SHA1')
  end
end
