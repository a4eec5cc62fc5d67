# Stresses integer arithmetic that leaves the machine word, and bytes: hashes, a generator, a cipher and digits of pi.
require 'harness'

MASK = 2**64 - 1
TEXT = Array.new(3000) { |n| "line #{n * n} of the ledger" }.join("\n")

def fnv(text) = text.each_byte.reduce(0xcbf29ce484222325) { |hash, byte| ((hash ^ byte) * 0x100000001b3) & MASK }

def shuffle_bits(state, rounds)
  rounds.times do
    state ^= (state << 13) & MASK
    state ^= state >> 7
    state ^= (state << 17) & MASK
  end
  state
end

def mix(text) = text.bytes.each_slice(4).reduce(17) { |hash, part| ((hash ^ part.sum) * 0x85ebca6b + 0xe6546b64) & 0xffffffff }

def pi_digits(count)
  q, r, t, k, digit, odd = 1, 0, 1, 1, 3, 3
  digits = []
  while digits.size < count
    if q * 4 + r - t < digit * t
      digits << digit
      q, r, digit = q * 10, (r - digit * t) * 10, (q * 3 + r) * 10 / t - digit * 10
    else
      q, r, t, k, digit, odd = q * k, (q * 2 + r) * odd, t * odd, k + 1, (q * (k * 7 + 2) + r * odd) / (t * odd), odd + 2
    end
  end
  digits.sum
end

bench(748821) { (fnv(TEXT) ^ shuffle_bits(88_172_645_463_325_252, 20_000) ^ mix(TEXT)) % 1_000_003 + pi_digits(400) }
