# Symmetric ciphers. One that authenticates gives all its output from `final`, so nothing forged is ever handed out.

module OpenSSL
  class Cipher
    class CipherError < OpenSSLError; end
    class AuthTagError < CipherError; end

    BLOCK = 16
    NAMES = [
      *[128, 192, 256].product(%w[cbc cfb ctr ecb]).map { |bits, mode| "aes-#{bits}-#{mode}" },
      'aes-128-gcm', 'aes-256-gcm', 'chacha20-poly1305'
    ].freeze
    private_constant :BLOCK, :NAMES

    def self.ciphers = NAMES + %w[aes128 aes192 aes256]

    def initialize(name)
      @name = Primitive.library_string(name).downcase.sub(/\Aaes(\d+)\z/, 'aes-\1-cbc')
      raise CipherError, "unsupported cipher algorithm (#{name})" unless NAMES.include?(@name)

      @mode = @name[/\w+\z/]
      @pads = true
      @iv = "\0".b * iv_len unless authenticated?
      reset
    end

    def name = @mode == 'gcm' ? "id-aes#{key_len * 8}-GCM" : @mode == 'poly1305' ? 'ChaCha20-Poly1305' : @name.upcase
    def authenticated? = @mode == 'gcm' || @mode == 'poly1305'
    def key_len = (@name[/\Aaes-(\d+)/, 1] || 256).to_i / 8
    def iv_len = authenticated? ? 12 : @mode == 'ecb' ? 0 : BLOCK
    def block_size = @mode == 'cbc' || @mode == 'ecb' ? BLOCK : 1
    def random_key = self.key = Random.random_bytes(key_len)
    def random_iv = self.iv = Random.random_bytes(iv_len)

    def encrypt
      @encrypts = true
      reset
    end

    def decrypt
      @encrypts = false
      reset
    end

    def reset
      @running = nil
      @pending = ''.b
      self
    end

    def key=(key)
      @key = __sized(key, key_len, 'key')
      reset
    end

    def iv=(iv)
      @iv = __sized(iv, iv_len, 'iv')
      reset
    end

    def key_len=(length)
      raise CipherError, "invalid key length for #{name}" unless length == key_len
    end

    def iv_len=(length)
      raise CipherError, "Jacinth's #{name} takes only an IV of #{iv_len} bytes" unless length == iv_len
    end

    def padding=(padding)
      @pads = Primitive.library_integer(padding) != 0
    end

    def auth_data=(text)
      @associated = __authenticating && Primitive.library_string(text).b
    end

    def auth_tag=(tag)
      @tag = __authenticating && Primitive.library_string(tag).b
    end

    def auth_tag(length = BLOCK)
      if __authenticating && @encrypts && @tag
        @tag.byteslice(0, length)
      else
        raise(CipherError, 'retrieving the authentication tag failed')
      end
    end

    # OpenSSL's `EVP_BytesToKey`, for data that old programs wrote.
    def pkcs5_keyivgen(password, salt = nil, iterations = 2048, digest = 'MD5')
      raise CipherError, 'salt must be an 8-octet string' if salt && salt.bytesize != 8
      raise ArgumentError, 'iterations must be a positive integer' if iterations <= 0

      material = block = ''.b
      until material.bytesize >= key_len + iv_len
        block = iterations.times.inject(block + password.b + salt.to_s.b) { |text, _| Digest.digest(digest, text) }
        material += block
      end
      self.key, self.iv = material.unpack("a#{key_len}a#{iv_len}")
      nil
    end

    def update(text, buffer = nil)
      __keyed
      @pending << Primitive.library_string(text).b
      # The last block may be padding, which only `final` can tell.
      held = @pads && !@encrypts && block_size > 1 ? 1 : 0
      output = authenticated? ? ''.b : __step([@pending.bytesize - held, 0].max / block_size * block_size)
      buffer ? buffer.replace(output) : output
    end

    def final
      __keyed
      return __authenticate if authenticated?

      if @pads && @encrypts && block_size > 1
        count = BLOCK - @pending.bytesize
        @pending << count.chr * count
      end
      raise CipherError, 'wrong final block length' unless @pending.bytesize % block_size == 0

      output = __step(@pending.bytesize)
      @pads && !@encrypts && block_size > 1 ? __unpad(output) : output
    end

    { AES: nil, AES128: 128, AES192: 192, AES256: 256 }.each do |name, bits|
      const_set(name, Class.new(self)).define_method(:initialize) do |*parts|
        super(['aes', *bits, *(bits && parts.empty? ? 'cbc' : parts)].join('-'))
      end
    end

    private

    def __keyed = @key || raise(CipherError, 'key not set')
    def __authenticating = authenticated? || raise(CipherError, 'AEAD not supported by this cipher')

    def __sized(text, size, noun)
      Primitive.library_string(text).bytesize == size ? text.b : raise(ArgumentError, "#{noun} must be #{size} bytes")
    end

    def __step(length)
      @running ||= Primitive.aes_start(@mode, @key, @iv, @encrypts)
      Primitive.aes_step(@running, @pending.slice!(0, length))
    end

    def __unpad(block)
      count = block.getbyte(-1) or raise CipherError, 'wrong final block length'
      unless count.between?(1, BLOCK) && Primitive.secure_compare(block[-count..], count.chr * count)
        raise CipherError, 'bad decrypt'
      end

      block[0...-count]
    end

    def __authenticate
      raise CipherError, 'iv not set' unless @iv
      unless @encrypts || @tag&.bytesize == BLOCK
        raise AuthTagError, "AEAD authentication needs a tag of #{BLOCK} bytes"
      end

      input = @encrypts ? @pending : @pending + @tag
      output = Primitive.aead(@mode == 'gcm', @key, @iv, @associated || '', input, @encrypts)
      reset
      @associated = nil
      raise AuthTagError, 'AEAD authentication tag verification failed' unless output

      @tag = output.slice!(-BLOCK..) if @encrypts
      output
    end

    def initialize_copy(_original)
      raise CipherError, 'cannot copy a cipher that has been used' if @running

      @pending = @pending.dup
    end
  end
end
