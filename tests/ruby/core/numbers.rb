require_relative '../helper'

test 'integers grow past a word and shrink back' do
  big = 2**62
  assert_equal '4611686018427387904', big.to_s
  assert (big - 1).equal?(4_611_686_018_427_387_903)
  assert_equal [1, 2, 5], [(big * big + 1) % big, 2**100 % 7, -2**100 % 7]
  assert_equal(-1, -big >> 100)
  assert_equal 255, -(2**70 + 1) & 255
  assert_equal [[-4, 1], [-4, -1], -1], [-7.divmod(2), 7.divmod(-2), -7.remainder(2)]
  assert_equal 445, 4.pow(13, 497)
  assert_equal 2**70, (2**200).gcd(6**70)
  assert_raises(ZeroDivisionError, 'divided by 0') { big / 0 }
  assert_raises(ArgumentError) { 7**(2**64) }
end

test 'integers and floats compare exactly' do
  assert 2**53 + 1 > (2**53).to_f
  assert 10**400 < Float::INFINITY
  assert_equal nil, 1 <=> Float::NAN
  assert_equal 10.0, (10**400).fdiv(10**399)
  assert_raises(ArgumentError, 'comparison of Integer with String failed') { 1 < '2' }
  assert_raises(TypeError, "nil can't be coerced into Integer") { 1 + nil }
end

test 'rounding' do
  assert_equal [3, 2, 2, -3], [2.5.round, 2.5.round(half: :even), 2.5.round(half: :down), -2.5.round]
  assert_equal [2.68, 0.29, 291.4, 0.1], [2.675.round(2), 0.29.floor(2), 291.4.ceil(4), 0.1.round(20)]
  assert_equal [1300, 1200, -1300], [1250.round(-2), 1250.round(-2, half: :even), -1201.floor(-2)]
  assert_raises(FloatDomainError, 'NaN') { Float::NAN.round }
end

test 'floats print in their shortest form' do
  assert_equal %w[0.1 100.0 1.0e+16 0.0001 1.0e-05 -0.0 1.5e+300], [0.1, 1e2, 1e16, 1e-4, 1e-5, -0.0,
               1.5e300].map(&:to_s)
end

test 'reading numbers' do
  assert_equal [255, -8, 5, 1000], [Integer('0xff'), Integer(' -010 '), Integer('101', 2), Integer('1_000')]
  assert_equal [12, 1, 0, 1500.0, 0.5], ['12abc'.to_i, '1__0'.to_i, ''.to_i, '1.5e3x'.to_f, Float('0x.8')]
  assert_equal nil, Integer('1.5', exception: false)
  assert_raises(ArgumentError, 'invalid value for Float(): "1e"') { Float('1e') }
end

test 'stepping' do
  assert_equal [10, 7, 4, 1], 10.step(1, -3).to_a
  assert_equal [1.0, 1.5, 2.0], [].tap { |seen| 1.step(2, 0.5) { |x| seen << x } }
  assert_equal [3, 0], [3.times.size, 5.upto(1).size]
end

test 'fractions and complex numbers' do
  assert_equal '(5/6)', (1 / 2r + Rational('1/3')).inspect
  assert_equal [1 / 8r, 3 / 10r, 157 / 50r], [2**-3, 0.3.rationalize, (22 / 7r).round(2)]
  assert_equal '(-5+10i)', ((1 + 2i) * (3 + 4i)).inspect
  assert_equal [Complex(-11, -2), Complex(-7, -24)], [(1 + 2i)**3, (1 + 2i)**4]
  assert_equal Complex(1, -2.5), Complex('1-2.5i')
end

test 'a seed gives the sequence that CRuby gives' do
  random = Random.new(42)
  assert_equal [0.3745401188473625, 92, 7], [random.rand, random.rand(100), random.rand(1..8)]
  assert_equal Random.new(2**70).rand(2**100), Random.new(2**70).rand(2**100)
  assert_raises(ArgumentError, 'invalid argument - 0') { random.rand(0) }
end

test 'near ties and scaled bounds round as on CRuby' do
  assert_equal %w[5.02 5.02 21.10 2342.48 893.14 0.13], [5.015, 5.025, 21.105, 2342.475, 893.1450000000001, 0.1251].map { format('%.2f', it) }
  assert_equal [502.04, 2458.31, 339.84], [502.03499999999997.round(2), 2458.3.ceil(2), 339.84000000000003.ceil(2)]
end
