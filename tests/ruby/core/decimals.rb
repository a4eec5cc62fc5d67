require_relative '../helper'
require 'bigdecimal'
require 'bigdecimal/util'

test 'sums and products are exact' do
  assert_equal '0.3', ('0.1'.to_d + '0.2'.to_d).to_s('F')
  assert_equal '0.59997e2', (BigDecimal('19.999') * 3).to_s
  assert_equal BigDecimal('1.50').hash, BigDecimal('1.5').hash
end

test 'quotients and roots have the digits asked for' do
  assert_equal "0.#{'6' * 31}7e0", (BigDecimal(2) / 3).to_s
  assert_equal '1.414213562', BigDecimal(2).sqrt(10).to_s('F')
  assert_equal '0.1e1000000001', BigDecimal('1e1000000000').add(1, 10).to_s
end

test 'each rounding mode settles a tie in its way' do
  rounded = %i[half_up half_down half_even ceiling floor].map { |mode| BigDecimal('-2.5').round(0, mode).to_i }
  assert_equal [-3, -2, -2, -2, -3], rounded
end

test 'fractions of large numbers stay in lowest terms' do
  assert_equal 3r / 7, Rational(3 * 11**90, 7 * 11**90)
  assert_equal 5**70, (5**70 * 3**200).gcd(5**80 * 7**90)
end

test 'zeros around the point count as precision, and so lengthen a quotient' do
  assert_equal [5, 21, 8], %w[0.00123 1e20 123.00456].map { BigDecimal(it).precision }
  assert_equal [72, 36, 32], %w[2e55 1e-20 2].map { (BigDecimal(it) / 3).n_significant_digits }
  assert_equal BigDecimal('1e1000000000'), BigDecimal('2e1000000000').div(2, 10)
end
