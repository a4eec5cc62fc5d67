# Random numbers from anything that has `bytes`. The library 'random/formatter' adds the other forms.

module Random::Formatter
  def random_number(limit = 0)
    first, span = Range === limit ? [limit.begin, limit.end - limit.begin] : [0, limit || 0]
    span += 1 if Range === limit && Integer === span && !limit.exclude_end?
    return first + __below(span) if Integer === span && span > 0

    fraction = __below(2**53).fdiv(2**53)
    span > 0 ? first + fraction * span : fraction
  end
  alias rand random_number

  private def __below(limit)
    bits = (limit - 1).bit_length
    number = bytes(bits / 8 + 1).unpack1('H*').hex & (1 << bits) - 1 until number && number < limit
    number
  end
end

Random.include(Random::Formatter)
Random.extend(Random::Formatter)
