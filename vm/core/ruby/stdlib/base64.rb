# Base64 in its three common dialects.

module Base64
  module_function

  def encode64(bytes) = [bytes].pack('m')
  def decode64(text) = text.unpack1('m')
  def strict_encode64(bytes) = [bytes].pack('m0')
  def strict_decode64(text) = text.unpack1('m0')
  def urlsafe_encode64(bytes, padding: true) = strict_encode64(bytes).tr('+/', '-_').delete(padding ? '' : '=')

  def urlsafe_decode64(text)
    strict_decode64(text.tr('-_', '+/').ljust(text.end_with?('=') ? 0 : text.size.ceildiv(4) * 4, '='))
  end
end
