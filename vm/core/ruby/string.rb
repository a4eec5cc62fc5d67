# String's iterators, and other methods that are best said in Ruby.

class String
  def each_char
    return __sized_enumerator(:each_char, :size) unless block_given?

    text = frozen? ? self : byteslice(0, bytesize)
    offset = 0
    while (char = text.__char_at(offset))
      offset += char.bytesize
      yield char
    end
    self
  end

  def each_byte
    return __sized_enumerator(:each_byte, :bytesize) unless block_given?

    offset = 0
    while offset < bytesize
      yield getbyte(offset)
      offset += 1
    end
    self
  end

  def each_codepoint(&) = block_given? ? codepoints(&) : __sized_enumerator(:each_codepoint, :size)

  def each_grapheme_cluster(&)
    block_given? ? grapheme_clusters(&) : to_enum(:each_grapheme_cluster) { grapheme_clusters.size }
  end

  def upto(last, exclusive = false)
    return to_enum(:upto, last, exclusive) unless block_given?

    last = '' + last
    if bytesize == 1 && last.bytesize == 1 && ascii_only? && last.ascii_only?
      ord.upto(last.ord - (exclusive ? 1 : 0)) { |code| yield code.chr(encoding) }
    elsif __plain_number? && last.__plain_number?
      to_i.upto(last.to_i - (exclusive ? 1 : 0)) { |number| yield number.to_s.force_encoding(encoding) }
    elsif exclusive ? self < last : self <= last
      current = String.new(self)
      beyond = last.succ
      until current == beyond
        following = (current.succ if exclusive || current != last)
        yield current
        break unless following

        current = following
        break if (exclusive && current == last) || current.bytesize > last.bytesize || current.empty?
      end
    end
    self
  end

  def unicode_normalize!(form = :nfc) = replace(unicode_normalize(form))
  def unicode_normalized?(form = :nfc) = self == unicode_normalize(form)

  def __plain_number? = ascii_only? && match?(/\A(?:0|[1-9]\d*)\z/)

  private

  def __sized_enumerator(name, measure) = to_enum(name) { __send__(measure) }
end
