# MD5 and the SHA family.

module Digest
  def self.hexencode(bytes) = ('' + bytes).unpack1('H*')

  class Base
    class << self
      def digest(text, *options) = new(*options).update(text).digest
      def hexdigest(...) = Digest.hexencode(digest(...))
      def base64digest(...) = [digest(...)].pack('m0')
      def file(path, *options) = new(*options).file(path)
    end

    def initialize = reset
    def initialize_copy(_other) = @state = Primitive.digest_copy(@state)
    def new = dup.reset

    def reset
      @state = Primitive.digest_start(__algorithm)
      self
    end

    def update(text)
      Primitive.digest_update(@state, text)
      self
    end
    alias << update

    def file(path)
      File.open(path, 'rb') { |io| update(io.read(65_536)) until io.eof? }
      self
    end

    def digest(text = nil) = text ? reset.update(text).digest! : Primitive.digest_value(@state)
    def hexdigest(text = nil) = Digest.hexencode(digest(text))
    def base64digest(text = nil) = [digest(text)].pack('m0')
    def digest! = digest.tap { reset }
    def hexdigest! = hexdigest.tap { reset }
    def base64digest! = base64digest.tap { reset }
    def digest_length = digest.bytesize
    alias length digest_length
    alias size digest_length
    def block_length = digest_length > 32 ? 128 : 64
    def ==(other) = hexdigest == (Base === other ? other.hexdigest : String.try_convert(other))
    def to_s = hexdigest
    def inspect = "#<#{self.class}: #{hexdigest}>"
  end

  %w[MD5 SHA1 SHA256 SHA384 SHA512].each do |name|
    const_set(name, Class.new(Base) { private define_method(:__algorithm) { name } })
  end

  class SHA2 < Base
    def initialize(bits = 256)
      @bits = bits
      super()
    end

    private def __algorithm = "SHA#{@bits}"
  end
end
