# Random values from the operating system's generator.

module SecureRandom
  ALPHANUMERIC = [*'A'..'Z', *'a'..'z', *'0'..'9'].freeze
  private_constant :ALPHANUMERIC

  class << self
    def bytes(count) = Random.urandom(count)
    def random_bytes(count = nil) = bytes(count || 16)
    def hex(count = nil) = random_bytes(count).unpack1('H*')
    def base64(count = nil) = [random_bytes(count)].pack('m0')
    def urlsafe_base64(count = nil, padding = false) = base64(count).tr('+/', '-_').delete(padding ? '' : '=')
    def alphanumeric(count = nil, chars: ALPHANUMERIC) = Array.new(count || 16) { chars[__below(chars.size)] }.join
    def uuid = __uuid(bytes(16), 4)
    alias uuid_v4 uuid
    def uuid_v7 = __uuid([(Time.now.to_r * 1000).to_i << 16].pack('Q>')[0, 6] + bytes(10), 7)

    def random_number(limit = 0)
      first, span = Range === limit ? [limit.begin, limit.end - limit.begin] : [0, limit || 0]
      span += 1 if Range === limit && Integer === span && !limit.exclude_end?
      return first + __below(span) if Integer === span && span > 0

      fraction = __below(2**53).fdiv(2**53)
      span > 0 ? first + fraction * span : fraction
    end
    alias rand random_number

    private

    def __below(limit)
      bits = (limit - 1).bit_length
      number = hex(bits / 8 + 1).hex & (1 << bits) - 1 until number && number < limit
      number
    end

    def __uuid(octets, version)
      octets.setbyte(6, octets.getbyte(6) & 0x0f | version << 4)
      octets.setbyte(8, octets.getbyte(8) & 0x3f | 0x80)
      octets.unpack('H8H4H4H4H12').join('-')
    end
  end
end
