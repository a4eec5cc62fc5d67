# The sizes and limits of C's types, on the 64-bit systems that Jacinth runs on.
require 'rbconfig'

module RbConfig
  SIZEOF = {
    1 => %w[char int8_t uint8_t _Bool],
    2 => %w[short int16_t uint16_t],
    4 => %w[int float int32_t uint32_t wchar_t],
    8 => ['long long', *%w[long double void* size_t ssize_t ptrdiff_t off_t time_t clock_t dev_t rlim_t],
          *%w[int64_t uint64_t intptr_t uintptr_t intmax_t]],
    16 => ['long double', '__int128']
  }.flat_map { |size, names| names.product([size]) }.to_h.freeze

  widths = { 'CHAR' => 8, 'SHRT' => 16, 'INT' => 32, 'LONG' => 64, 'LLONG' => 64, 'INTMAX' => 64, 'INTPTR' => 64 }
  [8, 16, 32, 64].each { |bits| widths["INT#{bits}"] = bits }
  limits = widths.flat_map do |name, bits|
    [["#{name}_MIN", -2**(bits - 1)], ["#{name}_MAX", 2**(bits - 1) - 1], ["U#{name}_MAX", 2**bits - 1]]
  end
  LIMITS = limits.to_h.merge(
    'FIXNUM_MIN' => -2**62, 'FIXNUM_MAX' => 2**62 - 1, 'SCHAR_MIN' => -128, 'SCHAR_MAX' => 127,
    'SIZE_MAX' => 2**64 - 1, 'SSIZE_MAX' => 2**63 - 1, 'PTRDIFF_MIN' => -2**63, 'PTRDIFF_MAX' => 2**63 - 1
  ).freeze
end
