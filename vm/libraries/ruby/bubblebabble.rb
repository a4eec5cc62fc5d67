# The Bubble Babble encoding of digests.
require 'digest'

module Digest
  def self.bubblebabble(text)
    vowels = 'aeiouy'
    consonants = 'bcdfghklmnprstvzx'
    bytes = Primitive.library_string(text).bytes
    seed = 1
    words = bytes.each_slice(2).map do |first, second|
      word = vowels[((first >> 6) + seed) % 6] + consonants[first >> 2 & 15] + vowels[((first & 3) + seed / 6) % 6]
      next word unless second

      seed = (seed * 5 + first * 7 + second) % 36
      "#{word}#{consonants[second >> 4]}-#{consonants[second & 15]}"
    end
    words << "#{vowels[seed % 6]}x#{vowels[seed / 6]}" if bytes.size.even?
    "x#{words.join}x".b
  end

  class Class
    def self.bubblebabble(...) = Digest.bubblebabble(digest(...))
  end

  module Instance
    def bubblebabble = Digest.bubblebabble(digest)
  end
end
