# The value of a socket's option.

class Socket
  class Option
    class << self
      def int(family, level, name, number) = new(family, level, name, [Primitive.library_integer(number)].pack('i'))
      def byte(family, level, name, number) = new(family, level, name, [Primitive.library_integer(number)].pack('C'))
      def bool(family, level, name, on) = int(family, level, name, on ? 1 : 0)
      def ipv4_multicast_loop(number) = int(:INET, :IP, :MULTICAST_LOOP, number)
      def ipv4_multicast_ttl(number) = int(:INET, :IP, :MULTICAST_TTL, number)

      def linger(on, seconds)
        on = { true => 1, false => 0, nil => 0 }.fetch(on, on)
        new(:UNSPEC, :SOCKET, :LINGER, [on, seconds].map { |number| Primitive.library_integer(number) }.pack('ii'))
      end
    end

    def initialize(family, level, name, data)
      @family = Socket.__family(family)
      @level = Socket.__level(@family, level)
      @optname = Socket.__option(@family, @level, name)
      @data = Primitive.library_string(data)
    end

    def family = @family
    def level = @level
    def optname = @optname
    def data = @data
    alias to_s data
    def unpack(template) = @data.unpack(template)

    def int = __fields('i', 4, 'int').first
    def byte = __fields('C', 1, 'char').first
    def bool = (@data.bytesize == 1 ? byte : int) != 0
    def ipv4_multicast_loop = __expect(IPPROTO_IP, IP_MULTICAST_LOOP, 'ipv4_multicast_loop') && int
    def ipv4_multicast_ttl = __expect(IPPROTO_IP, IP_MULTICAST_TTL, 'ipv4_multicast_ttl') && int

    def linger
      __expect(SOL_SOCKET, SO_LINGER, 'linger')
      on, seconds = __fields('ii', 8, 'struct linger')
      [{ 0 => false, 1 => true }.fetch(on, on), seconds]
    end

    def inspect
      names = Socket.__describe(@family, @level, @optname, 'SO_')
      "#<#{self.class}: #{names.join(' ')} #{__inspect_data(names.last)}>"
    end

    private

    def __expect(level, name, noun)
      (@level == level && @optname == name) || raise(TypeError, "#{noun} socket option expected")
    end

    def __fields(template, size, type)
      return unpack(template) if @data.bytesize == size

      raise TypeError, "size differ.  expected as sizeof(#{type})=#{size} but #{@data.bytesize}"
    end

    def __inspect_data(name)
      case [name, @data.bytesize]
      in ['LINGER', 8] then "#{{ false => 'off', true => 'on' }.fetch(linger[0]) { |on| "on(#{on})" }} #{linger[1]}sec"
      in ['RCVTIMEO' | 'SNDTIMEO', 16] then format('%d.%06dsec', *unpack('qq'))
      in ['TYPE', 4] then "SOCK_#{Socket.__name('SOCK_', int)}"
      in [/\A[A-Z]/, 4] then int
      else @data.dump
      end
    end
  end
end
