//! Integer.

use super::coerce::{self, binary, relate};
use super::digits::{ascii, with_integer_text};
use super::float::{self, Rounding};
use jacinth_runtime::Integer::{Big, Small};
use jacinth_runtime::{
    Array, Builtin, CodeRange, Encoding, Integer, Keywords, Result, Str, Value, Vm, floor_div, floor_mod, ruby_class,
};
use num_bigint::{BigInt, Sign};
use num_integer::Integer as _;
use num_traits::{One, Signed, ToPrimitive, Zero};
use std::cmp::Ordering;

/// No shift may be wider than this.
const MAX_BITS: u64 = 1 << 32;
/// A power with more bits than this would take hours, and could not be interrupted.
const MAX_POWER_BITS: u64 = 1 << 28;

pub(super) fn define(vm: &Vm) {
    Methods::define(vm);
    vm.class(Builtin::Integer).singleton(vm).add_method(
        vm,
        "new",
        jacinth_runtime::Visibility::Public,
        jacinth_runtime::MethodBody::Undefined,
    );
}

pub(super) fn is_negative(number: Integer) -> bool {
    match number {
        Small(number) => number < 0,
        Big(number) => number.is_negative(),
    }
}

/// The lowest 64 bits, in two's complement.
pub(crate) fn low_word(number: Integer) -> i64 {
    match number {
        Small(number) => number,
        Big(number) => {
            let low = number.iter_u64_digits().next().unwrap_or(0) as i64;
            if number.is_negative() { low.wrapping_neg() } else { low }
        }
    }
}

fn is_odd(number: Integer) -> bool {
    low_word(number) & 1 == 1
}

/// Numbers of a word or two, as hash functions make, need none of a big integer's general arithmetic.
#[inline(always)]
fn wide(number: Integer) -> Option<i128> {
    match number {
        Small(number) => Some(number.into()),
        Big(number) => number.to_i128(),
    }
}

#[inline(always)]
fn from_wide(vm: &Vm, number: i128) -> Value {
    i64::try_from(number).ok().and_then(Value::fixnum).unwrap_or_else(|| vm.wide_integer(number))
}

/// Applies `small` where it has an answer, and otherwise `big`.
#[inline(always)]
fn exact(
    vm: &Vm,
    (left, right): (Integer, Integer),
    small: impl FnOnce(i64, i64) -> Option<i64>,
    big: impl FnOnce(&BigInt, &BigInt) -> BigInt,
) -> Value {
    let result = if let (Small(left), Small(right)) = (left, right) { small(left, right) } else { None };
    result.map_or_else(|| vm.big_integer(big(&left.to_big(), &right.to_big())), |result| vm.integer(result))
}

/// As [`exact`], for an operation that is as cheap on two words as on one.
#[inline(always)]
fn widely(
    vm: &Vm,
    (left, right): (Integer, Integer),
    small: impl FnOnce(i128, i128) -> Option<i128>,
    big: impl FnOnce(&BigInt, &BigInt) -> BigInt,
) -> Value {
    let result = wide(left).zip(wide(right)).and_then(|(left, right)| small(left, right));
    result.map_or_else(|| vm.big_integer(big(&left.to_big(), &right.to_big())), |result| from_wide(vm, result))
}

/// An operator whose other operand may be an Integer, a Float or anything that coerces.
#[inline(always)]
fn mixed(
    vm: &Vm,
    (left, name, right): (Integer, &'static str, Value),
    integers: impl FnOnce((Integer, Integer)) -> Result<Value>,
    floats: impl FnOnce(f64, f64) -> Result<Value>,
) -> Result<Value> {
    match (right.as_integer(), right.as_float()) {
        (Some(right), _) => integers((left, right)),
        (_, Some(right)) => floats(left.to_f64(), right),
        _ => binary(vm, vm.value(left), name, right),
    }
}

fn bitwise(
    vm: &Vm,
    (left, name, right): (Integer, &'static str, Value),
    small: impl FnOnce(i128, i128) -> i128,
    big: fn(&BigInt, &BigInt) -> BigInt,
) -> Result<Value> {
    match right.as_integer() {
        Some(right) => Ok(widely(vm, (left, right), |left, right| Some(small(left, right)), big)),
        None if right.as_float().is_some() => {
            Err(vm.type_error(format!("{} can't be coerced into Integer", vm.inspect(right)?)))
        }
        None => binary(vm, vm.value(left), name, right),
    }
}

fn divisible(vm: &Vm, pair: (Integer, Integer)) -> Result<(Integer, Integer)> {
    if matches!(pair.1, Small(0)) { Err(vm.zero_division()) } else { Ok(pair) }
}

fn quotient(vm: &Vm, pair: (Integer, Integer)) -> Result<Value> {
    Ok(exact(vm, divisible(vm, pair)?, floor_div, BigInt::div_floor))
}

fn modulus(vm: &Vm, pair: (Integer, Integer)) -> Result<Value> {
    if let (Big(number), Small(divisor @ 1..)) = pair {
        let step = |rest: u64, word: u64| ((u128::from(rest) << 64 | u128::from(word)) % divisor as u128) as u64;
        let rest = number.iter_u64_digits().rev().fold(0, step) as i64;
        return Ok(vm.integer(if number.is_negative() && rest > 0 { divisor - rest } else { rest }));
    }
    Ok(exact(vm, divisible(vm, pair)?, floor_mod, BigInt::mod_floor))
}

/// Shifts left by `count` bits, or right where that is negative.
fn shift(vm: &Vm, number: Integer, count: i128) -> Result<Value> {
    Ok(match (number, count) {
        (Small(0), _) => 0.into(),
        (Small(number), ..=0) => vm.integer(number >> (-count).min(63)),
        (_, -127..=0) if let Some(number) = wide(number) => from_wide(vm, number >> -count),
        (_, 1..127) if let Some(number) = wide(number).filter(|number| number << count >> count == *number) => {
            from_wide(vm, number << count)
        }
        (_, ..=0) => vm.big_integer(&*number.to_big() >> (-count) as u64),
        _ if count >= MAX_BITS.into() => return Err(vm.range_error("shift width too big")),
        _ => vm.big_integer(&*number.to_big() << count as u64),
    })
}

fn saturate(number: Integer) -> i128 {
    number.to_i64().unwrap_or(if is_negative(number) { i64::MIN } else { i64::MAX }).into()
}

pub(super) fn power(vm: &Vm, (base, exponent): (Integer, Integer)) -> Result<Value> {
    match base {
        Small(1) => return Ok(1.into()),
        Small(-1) => return Ok(if is_odd(exponent) { -1 } else { 1 }.into()),
        _ if is_negative(exponent) => {
            return vm.call(vm.call(vm.value(base), "to_r", &[])?, "**", &[vm.value(exponent)]);
        }
        Small(0) => return Ok(i32::from(matches!(exponent, Small(0))).into()),
        _ => {}
    }
    let too_large = || vm.argument_error("exponent is too large");
    let exponent = u32::try_from(saturate(exponent)).map_err(|_| too_large())?;
    if let Some(result) = base.to_i64().and_then(|base| base.checked_pow(exponent)) {
        return Ok(vm.integer(result));
    }
    let base = base.to_big();
    if base.bits().saturating_mul(exponent.into()) > MAX_POWER_BITS {
        return Err(too_large());
    }
    Ok(vm.big_integer(base.pow(exponent)))
}

/// The float nearest to a quotient, even where neither operand fits a float.
pub(super) fn ratio(top: Integer, bottom: Integer) -> f64 {
    let is_exact = |number: Integer| number.to_i64().is_some_and(|number| number.unsigned_abs() <= 1 << 53);
    if (is_exact(top) && is_exact(bottom)) || matches!((top, bottom), (Small(0), _) | (_, Small(0))) {
        return top.to_f64() / bottom.to_f64();
    }
    let (top, bottom) = (top.to_big(), bottom.to_big());
    let scale = 66 + bottom.bits() as i64 - top.bits() as i64;
    let (whole, rest) = (top.magnitude() << scale.max(0)).div_rem(&(bottom.magnitude() << (-scale).max(0)));
    // The lowest bit records that something was lost, so that the conversion rounds ties rightly.
    let whole = whole.to_u128().unwrap_or(u128::MAX) | u128::from(!rest.is_zero());
    let magnitude = libm::scalbn(whole as f64, (-scale).clamp(-9999, 9999) as i32);
    if top.sign() == bottom.sign() { magnitude } else { -magnitude }
}

/// The whole number that `top / bottom` rounds to; `bottom` is positive.
pub(super) fn divide_rounding(top: &BigInt, bottom: &BigInt, mode: Rounding) -> BigInt {
    let (floor, rest) = top.div_mod_floor(bottom);
    let is_up = !rest.is_zero()
        && match (mode, (rest << 1u8).cmp(bottom)) {
            (Rounding::Floor, _) => false,
            (Rounding::Ceil, _) => true,
            (Rounding::Truncate, _) | (Rounding::HalfDown, Ordering::Equal) => top.is_negative(),
            (Rounding::HalfUp, Ordering::Equal) => top.is_positive(),
            (Rounding::HalfEven, Ordering::Equal) => floor.is_odd(),
            (_, order) => order.is_gt(),
        };
    floor + u8::from(is_up)
}

pub(super) fn round_to(vm: &Vm, number: Integer, digits: Option<i64>, mode: Rounding) -> Result<Value> {
    let places = -i64::from(float::digit_count(vm, digits)?);
    let is_directed = matches!(mode, Rounding::Floor | Rounding::Ceil);
    if places <= 0 {
        return Ok(vm.value(number));
    } else if !is_directed && places as u64 > number.to_big().bits() {
        return Ok(0.into());
    }
    let unit = vm.coerce::<Integer>(power(vm, (Small(10), Small(places)))?)?.to_big();
    Ok(vm.big_integer(divide_rounding(&number.to_big(), &unit, mode) * &*unit))
}

pub(crate) fn radix(vm: &Vm, radix: i64) -> Result<u32> {
    if (2..=36).contains(&radix) { Ok(radix as u32) } else { Err(vm.argument_error(format!("invalid radix {radix}"))) }
}

#[inline]
pub(super) fn negate(vm: &Vm, number: Integer) -> Value {
    exact(vm, (Small(0), number), i64::checked_sub, |_, number| -number)
}

/// The binary algorithm, after one division in case the sizes differ much.
#[inline]
pub(super) fn small_gcd(left: i64, right: i64) -> i64 {
    let (mut small, mut large) =
        (left.unsigned_abs().min(right.unsigned_abs()), left.unsigned_abs().max(right.unsigned_abs()));
    if small <= 1 {
        return if small == 0 { large as i64 } else { 1 };
    }
    large %= small;
    let twos = (small | large).trailing_zeros();
    small >>= small.trailing_zeros();
    while large != 0 {
        large >>= large.trailing_zeros();
        (small, large) = (small.min(large), small.abs_diff(large));
    }
    (small << twos) as i64
}

/// Lehmer's algorithm, which does Euclid's steps on the leading bits for as long as those decide them.
pub(super) fn big_gcd(left: &BigInt, right: &BigInt) -> BigInt {
    let (large, small) = if left.magnitude() >= right.magnitude() { (left, right) } else { (right, left) };
    if small.is_zero() {
        return large.abs();
    }
    let (mut large, mut small) = (small.abs(), (large % small).abs());
    while small.bits() > 62 {
        let lead = |number: &BigInt| (number >> (large.bits() - 62)).to_i64().unwrap_or(0);
        let (mut x, mut y, [mut a, mut b, mut c, mut d]) = (lead(&large), lead(&small), [1i64, 0, 0, 1]);
        while y + c > 0 && y + d > 0 && (x + a) / (y + c) == (x + b) / (y + d) {
            let quotient = (x + a) / (y + c);
            (a, b, c, d, x, y) = (c, d, a - quotient * c, b - quotient * d, y, x - quotient * y);
        }
        (large, small) =
            if b == 0 { (small.clone(), large % small) } else { (&large * a + &small * b, large * c + small * d) };
    }
    match small.to_i64() {
        Some(small @ 1..) => small_gcd((large % small).to_i64().unwrap_or(0), small).into(),
        _ => large,
    }
}

fn only_integer(vm: &Vm, value: Value) -> Result<Integer> {
    value.as_integer().ok_or_else(|| vm.type_error("not an integer"))
}

#[ruby_class("Integer")]
impl Methods {
    #[method("+", intrinsic = Arithmetic)]
    fn add(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        let integers = |pair| Ok(widely(vm, pair, i128::checked_add, |left, right| left + right));
        mixed(vm, (this, "+", other), integers, |left, right| Ok(vm.float(left + right)))
    }

    #[method("-", intrinsic = Arithmetic)]
    fn subtract(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        let integers = |pair| Ok(widely(vm, pair, i128::checked_sub, |left, right| left - right));
        mixed(vm, (this, "-", other), integers, |left, right| Ok(vm.float(left - right)))
    }

    #[method("*", intrinsic = Arithmetic)]
    fn multiply(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        let integers = |pair| Ok(widely(vm, pair, i128::checked_mul, |left, right| left * right));
        mixed(vm, (this, "*", other), integers, |left, right| Ok(vm.float(left * right)))
    }

    #[method("/", intrinsic = Arithmetic)]
    fn divide(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        mixed(vm, (this, "/", other), |pair| quotient(vm, pair), |left, right| Ok(vm.float(left / right)))
    }

    #[method("%", alias = "modulo", intrinsic = Arithmetic)]
    fn modulo(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        let floats = |left, right| float::divide_whole(vm, left, right).map(|(_, rest)| vm.float(rest));
        mixed(vm, (this, "%", other), |pair| modulus(vm, pair), floats)
    }

    #[method]
    fn div(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        let floats = |left: f64, right| {
            if right == 0.0 { Err(vm.zero_division()) } else { float::float_to_integer(vm, f64::floor(left / right)) }
        };
        mixed(vm, (this, "div", other), |pair| quotient(vm, pair), floats)
    }

    #[method(intrinsic = DivMod)]
    fn divmod(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        let integers = |pair| Ok(Array::from_slice(vm, &[quotient(vm, pair)?, modulus(vm, pair)?]).into());
        mixed(vm, (this, "divmod", other), integers, |left, right| float::divmod(vm, left, right))
    }

    #[method]
    fn fdiv(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        let integers = |(top, bottom)| Ok(vm.float(ratio(top, bottom)));
        mixed(vm, (this, "fdiv", other), integers, |left, right| Ok(vm.float(left / right)))
    }

    #[method]
    fn remainder(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        let integers = |pair| Ok(exact(vm, divisible(vm, pair)?, i64::checked_rem, |left, right| left % right));
        let floats = |left: f64, right| if right == 0.0 { Err(vm.zero_division()) } else { Ok(vm.float(left % right)) };
        mixed(vm, (this, "remainder", other), integers, floats)
    }

    #[method("**", intrinsic = Power)]
    fn raise(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        mixed(vm, (this, "**", other), |pair| power(vm, pair), |left, right| float::power(vm, left, right))
    }

    #[method]
    fn pow(vm: &Vm, this: Integer, exponent: Value, modulus: Option<Value>) -> Result<Value> {
        let Some(modulus) = modulus else { return Self::raise(vm, this, exponent) };
        let (Some(exponent), Some(modulus)) = (exponent.as_integer(), modulus.as_integer()) else {
            return Err(vm.type_error("Integer#pow() 2nd argument not allowed unless all arguments are integers"));
        };
        if is_negative(exponent) {
            return Err(vm.range_error("Integer#pow() 2nd argument cannot be negative"));
        }
        match (divisible(vm, (this, modulus))?, exponent) {
            ((Small(base), Small(modulus @ 1..)), Small(exponent)) => {
                let times = |left: u64, right: u64| (u128::from(left) * u128::from(right) % modulus as u128) as u64;
                let base = base.rem_euclid(modulus) as u64;
                let step =
                    |result, bit: u32| times(times(result, result), if exponent >> bit & 1 == 1 { base } else { 1 });
                Ok(vm.value((0..=exponent.max(1).ilog2()).rev().fold(1, step)))
            }
            _ => Ok(vm.big_integer(this.to_big().modpow(&exponent.to_big(), &modulus.to_big()))),
        }
    }

    #[method("&", intrinsic = Arithmetic)]
    fn and(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        if let Some(mask @ 0..) = other.as_fixnum() {
            return Ok(vm.integer(low_word(this) & mask));
        } else if let Some(mask) = other.as_integer().and_then(wide).and_then(|mask| u64::try_from(mask).ok()) {
            return Ok(from_wide(vm, (low_word(this) as u64 & mask).into()));
        }
        bitwise(vm, (this, "&", other), |left, right| left & right, |left, right| left & right)
    }

    #[method("|", intrinsic = Arithmetic)]
    fn or(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        bitwise(vm, (this, "|", other), |left, right| left | right, |left, right| left | right)
    }

    #[method("^", intrinsic = Arithmetic)]
    fn xor(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        bitwise(vm, (this, "^", other), |left, right| left ^ right, |left, right| left ^ right)
    }

    #[method("<<", intrinsic = Arithmetic)]
    fn shift_left(vm: &Vm, this: Integer, count: Integer) -> Result<Value> {
        shift(vm, this, saturate(count))
    }

    #[method(">>", intrinsic = Arithmetic)]
    fn shift_right(vm: &Vm, this: Integer, count: Integer) -> Result<Value> {
        shift(vm, this, -saturate(count))
    }

    #[method("[]")]
    fn bit(vm: &Vm, this: Integer, index: Value, width: Option<Value>) -> Result<Value> {
        if width.is_some() || index.as_range(vm).is_some() {
            return vm.call(vm.value(this), "__bit_field", &[index, width.into()]);
        }
        let is_set = match (this, saturate(vm.coerce(index)?)) {
            (_, ..0) => false,
            (Small(number), index) => number >> index.min(63) & 1 == 1,
            (Big(number), index) => number.bit(index as u64),
        };
        Ok(i32::from(is_set).into())
    }

    #[method("==", alias = "===", intrinsic = Arithmetic)]
    fn equal(vm: &Vm, this: Value, other: Value) -> Result<bool> {
        coerce::equal(vm, this, other)
    }

    #[method("eql?")]
    fn is_eql(this: Value, other: Value) -> bool {
        other.as_integer().is_some() && coerce::order(this, other) == Some(Some(Ordering::Equal))
    }

    #[method("<=>", intrinsic = Arithmetic)]
    fn compare(vm: &Vm, this: Value, other: Value) -> Result<Value> {
        coerce::order(this, other).map_or_else(|| coerce::comparison(vm, this, other), |order| Ok(vm.value(order)))
    }

    #[method("<", intrinsic = Arithmetic)]
    fn less(vm: &Vm, this: Value, other: Value) -> Result<Value> {
        relate(vm, this, "<", other, Ordering::is_lt)
    }

    #[method("<=", intrinsic = Arithmetic)]
    fn at_most(vm: &Vm, this: Value, other: Value) -> Result<Value> {
        relate(vm, this, "<=", other, Ordering::is_le)
    }

    #[method(">", intrinsic = Arithmetic)]
    fn greater(vm: &Vm, this: Value, other: Value) -> Result<Value> {
        relate(vm, this, ">", other, Ordering::is_gt)
    }

    #[method(">=", intrinsic = Arithmetic)]
    fn at_least(vm: &Vm, this: Value, other: Value) -> Result<Value> {
        relate(vm, this, ">=", other, Ordering::is_ge)
    }

    #[method]
    fn hash(vm: &Vm, this: Value) -> Value {
        vm.builtin_hash(this)
    }

    #[method("-@", intrinsic = Unary)]
    fn negate(vm: &Vm, this: Integer) -> Value {
        negate(vm, this)
    }

    #[method("~", intrinsic = Unary)]
    fn invert(vm: &Vm, this: Integer) -> Value {
        exact(vm, (Small(-1), this), i64::checked_sub, |_, number| !number)
    }

    #[method(alias = "magnitude", intrinsic = Unary)]
    fn abs(vm: &Vm, this: Integer) -> Value {
        if is_negative(this) { Self::negate(vm, this) } else { vm.value(this) }
    }

    #[method(alias = "next", intrinsic = Unary)]
    fn succ(vm: &Vm, this: Integer) -> Result<Value> {
        Self::add(vm, this, 1.into())
    }

    #[method(intrinsic = Unary)]
    fn pred(vm: &Vm, this: Integer) -> Result<Value> {
        Self::subtract(vm, this, 1.into())
    }

    #[method("even?", intrinsic = Unary)]
    fn is_even(this: Integer) -> bool {
        !is_odd(this)
    }

    #[method("odd?", intrinsic = Unary)]
    fn is_odd(this: Integer) -> bool {
        is_odd(this)
    }

    #[method("zero?", intrinsic = Unary)]
    fn is_zero(this: Integer) -> bool {
        matches!(this, Small(0))
    }

    #[method(alias = "to_int", alias = "ord", alias = "numerator", intrinsic = Itself)]
    fn to_i(this: Value) -> Value {
        this
    }

    #[method(intrinsic = Unary)]
    fn to_f(this: Integer) -> f64 {
        this.to_f64()
    }

    #[method(intrinsic = Unary)]
    fn floor(vm: &Vm, this: Integer, digits: Option<i64>) -> Result<Value> {
        round_to(vm, this, digits, Rounding::Floor)
    }

    #[method(intrinsic = Unary)]
    fn ceil(vm: &Vm, this: Integer, digits: Option<i64>) -> Result<Value> {
        round_to(vm, this, digits, Rounding::Ceil)
    }

    #[method]
    fn truncate(vm: &Vm, this: Integer, digits: Option<i64>) -> Result<Value> {
        round_to(vm, this, digits, Rounding::Truncate)
    }

    #[method]
    fn round(vm: &Vm, this: Integer, digits: Option<i64>, keywords: Keywords) -> Result<Value> {
        round_to(vm, this, digits, Rounding::half(vm, keywords)?)
    }

    #[method(alias = "inspect")]
    fn to_s(vm: &Vm, this: Integer, base: Option<i64>) -> Result<Str> {
        let base = base.map_or(Ok(10), |base| radix(vm, base))?;
        let text = with_integer_text(this, base, |digits| Str::from_bytes(vm, digits, Encoding::US_ASCII));
        text.set_code_range(CodeRange::Ascii);
        Ok(text)
    }

    #[method]
    fn chr(vm: &Vm, this: Integer, encoding: Option<Value>) -> Result<Str> {
        let encoding = match (encoding, this) {
            (Some(name), _) => crate::text::to_encoding(vm, name)?,
            (_, Small(code @ 0..128)) => return Ok(ascii(vm, char::from(code as u8).encode_utf8(&mut [0; 4]))),
            (_, Small(256..)) => crate::text::default_internal(vm).unwrap_or(Encoding::BINARY),
            _ => Encoding::BINARY,
        };
        Ok(Str::from_bytes(vm, crate::text::encode_char(vm, this, encoding, &mut [0; 6])?, encoding))
    }

    #[method]
    fn bit_length(this: Integer) -> u64 {
        match this {
            Small(number) => (64 - (number ^ number >> 63).leading_zeros()).into(),
            Big(number) if number.is_negative() => (!number.payload()).bits(),
            Big(number) => number.bits(),
        }
    }

    #[method]
    fn size(this: Integer) -> u64 {
        if let Big(number) = this { number.bits().div_ceil(8) } else { 8 }
    }

    #[method]
    fn digits(vm: &Vm, this: Integer, base: Option<Integer>) -> Result<Array> {
        match (this, base.unwrap_or(Small(10))) {
            (_, base) if is_negative(base) => Err(vm.argument_error("negative radix")),
            (_, Small(base @ 0..2)) => Err(vm.argument_error(format!("invalid radix {base}"))),
            _ if is_negative(this) => Err(vm.error_at("Math::DomainError", "out of domain")),
            (Small(number), Small(base)) => {
                let rests = std::iter::successors(Some(number), |rest| Some(rest / base).filter(|&rest| rest > 0));
                Ok(Array::collect(vm, rests.map(|rest| vm.integer(rest % base))))
            }
            (Big(number), Small(base @ ..=256)) => {
                Ok(Array::collect(vm, number.to_radix_le(base as u32).1.into_iter().map(i32::from)))
            }
            (_, base) => {
                let (digits, base, mut rest) = (Array::new(vm), base.to_big().into_owned(), this.to_big().into_owned());
                while digits.is_empty() || !rest.is_zero() {
                    let (next, digit) = rest.div_rem(&base);
                    digits.push(vm, vm.big_integer(digit));
                    rest = next;
                }
                Ok(digits)
            }
        }
    }

    #[method]
    fn gcd(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        Ok(exact(vm, (this, only_integer(vm, other)?), |left, right| Some(small_gcd(left, right)), big_gcd))
    }

    #[method]
    fn lcm(vm: &Vm, this: Integer, other: Value) -> Result<Value> {
        let small = |left: i64, right: i64| left.checked_div(left.gcd(&right))?.abs().checked_mul(right.abs());
        Ok(exact(vm, (this, only_integer(vm, other)?), small, |left, right| {
            if left.is_zero() { BigInt::ZERO } else { (left / big_gcd(left, right) * right).abs() }
        }))
    }

    #[method(singleton)]
    fn sqrt(vm: &Vm, number: Integer) -> Result<Value> {
        match number {
            _ if is_negative(number) => Err(super::math::domain_error(vm, "isqrt")),
            Small(number) => Ok(vm.integer(number.isqrt())),
            Big(number) => Ok(vm.big_integer(number.sqrt())),
        }
    }

    #[method(singleton)]
    fn try_convert(vm: &Vm, value: Value) -> Result<Option<Integer>> {
        vm.try_convert(value, "Integer", "to_int", Value::as_integer)
    }
}

/// A finite float as a numerator and a denominator in lowest terms.
pub(super) fn fraction(number: f64) -> (BigInt, BigInt) {
    let (mantissa, exponent, sign) = num_traits::Float::integer_decode(number);
    let exponent = if mantissa == 0 { 0 } else { i32::from(exponent) + mantissa.trailing_zeros() as i32 };
    let odd = mantissa.checked_shr(mantissa.trailing_zeros()).unwrap_or(0);
    let top = BigInt::from_biguint(if sign < 0 { Sign::Minus } else { Sign::Plus }, odd.into());
    (top << exponent.max(0), BigInt::one() << (-exponent).max(0))
}
