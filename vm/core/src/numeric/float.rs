//! Float.

use super::coerce::{self, binary, relate};
use super::digits::{ascii, scientific, with_float_text};
use super::integer;
use jacinth_runtime::{Array, Builtin, Integer, Keywords, MethodBody, Result, Str, Value, Visibility, Vm, ruby_class};
use num_bigint::BigInt;
use num_traits::FromPrimitive;
use std::cmp::Ordering;

pub(super) fn define(vm: &Vm) {
    Methods::define(vm);
    Primitives::define(vm);
    let class = vm.class(Builtin::Float);
    class.singleton(vm).add_method(vm, "new", Visibility::Public, MethodBody::Undefined);
    let floats = [
        ("INFINITY", f64::INFINITY),
        ("NAN", f64::NAN),
        ("EPSILON", f64::EPSILON),
        ("MAX", f64::MAX),
        ("MIN", f64::MIN_POSITIVE),
    ];
    floats.into_iter().for_each(|(name, number)| class.define_constant(vm, name, vm.float(number)));
    let integers = [
        ("DIG", f64::DIGITS as i32),
        ("MANT_DIG", f64::MANTISSA_DIGITS as i32),
        ("RADIX", f64::RADIX as i32),
        ("MAX_EXP", f64::MAX_EXP),
        ("MIN_EXP", f64::MIN_EXP),
        ("MAX_10_EXP", f64::MAX_10_EXP),
        ("MIN_10_EXP", f64::MIN_10_EXP),
    ];
    integers.into_iter().for_each(|(name, number)| class.define_constant(vm, name, number));
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    Floor,
    Ceil,
    Truncate,
    HalfUp,
    HalfDown,
    HalfEven,
}

impl Rounding {
    /// The mode that the keyword `half:` names.
    #[inline]
    pub(super) fn half(vm: &Vm, keywords: Keywords) -> Result<Rounding> {
        let given = if keywords.0.is_some() { keywords.only(vm, ["half"])?[0] } else { None };
        let Some(mode) = given.and_then(Value::non_nil) else { return Ok(Rounding::HalfUp) };
        match vm.to_s(mode)?.text().to_ascii_lowercase().as_str() {
            "up" => Ok(Rounding::HalfUp),
            "down" => Ok(Rounding::HalfDown),
            "even" => Ok(Rounding::HalfEven),
            _ => Err(vm.argument_error(format!("invalid rounding mode: {}", vm.to_s(mode)?.text()))),
        }
    }

    #[inline]
    fn apply(self, number: f64) -> f64 {
        match self {
            Rounding::Floor => number.floor(),
            Rounding::Ceil => number.ceil(),
            Rounding::Truncate => number.trunc(),
            Rounding::HalfDown if number.fract().abs() == 0.5 => number.trunc(),
            Rounding::HalfUp | Rounding::HalfDown => number.round(),
            Rounding::HalfEven => number.round_ties_even(),
        }
    }
}

fn finite(vm: &Vm, number: f64) -> Result<f64> {
    if number.is_finite() {
        Ok(number)
    } else {
        Err(with_float_text(number, |text| vm.error(Builtin::FloatDomainError, text)))
    }
}

/// `Float#to_i`
#[inline]
pub fn float_to_integer(vm: &Vm, number: f64) -> Result<Value> {
    match i64::from_f64(number) {
        Some(number) => Ok(vm.integer(number)),
        None => Ok(vm.big_integer(BigInt::from_f64(finite(vm, number)?).unwrap_or_default())),
    }
}

pub(super) fn digit_count(vm: &Vm, digits: Option<i64>) -> Result<i32> {
    let digits = digits.unwrap_or(0);
    let size = if digits < 0 { "small" } else { "big" };
    i32::try_from(digits).map_err(|_| vm.range_error(format!("integer {digits} too {size} to convert to 'int'")))
}

/// Where scaling is too coarse, this rounds the decimal number that `number` prints as.
#[inline]
fn round_to(vm: &Vm, number: f64, digits: Option<i64>, mode: Rounding) -> Result<Value> {
    match digit_count(vm, digits)? {
        0 => float_to_integer(vm, mode.apply(number)),
        ..0 => {
            let whole = if matches!(mode, Rounding::Floor | Rounding::Ceil) { mode.apply(number) } else { number };
            integer::round_to(vm, vm.coerce(float_to_integer(vm, whole)?)?, digits, mode)
        }
        _ if !number.is_finite() => Ok(vm.float(number)),
        digits => Ok(vm.float(round_decimals(number, digits, mode))),
    }
}

fn round_decimals(number: f64, digits: i32, mode: Rounding) -> f64 {
    if mode == Rounding::Truncate {
        return round_decimals(number, digits, if number < 0.0 { Rounding::Ceil } else { Rounding::Floor });
    }
    let unit = 10f64.powi(digits.min(22));
    let scaled = number * unit;
    // CRuby takes the scaled number as it comes out, so that 2458.3.ceil(2) is 2458.31.
    if digits <= 14 && scaled.abs() < 1e14 && matches!(mode, Rounding::Floor | Rounding::Ceil) {
        let above = (scaled.floor() + 1.0) / unit;
        return if mode == Rounding::Floor && above <= number { above } else { mode.apply(scaled) / unit };
    }
    if digits <= 14 && scaled.abs() < 1e14 && mode == Rounding::HalfUp {
        let whole = scaled.abs().round();
        return ((whole + f64::from((whole + 0.5) / unit <= number.abs())) / unit).copysign(number);
    }
    // Away from whole numbers and halves, the error of scaling cannot change the result.
    if digits <= 22 && scaled.abs() < 1e12 && ((scaled * 2.0).fract().abs() - 0.5).abs() < 0.499 {
        return mode.apply(scaled) / unit;
    }
    let (mantissa, exponent) = scientific(number, None);
    let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len()) as i32 - exponent;
    let (Ok(whole), true) = (mantissa.replace('.', "").parse::<BigInt>(), decimals > digits) else { return number };
    let rounded = integer::divide_rounding(&whole, &BigInt::from(10).pow((decimals - digits) as u32), mode);
    format!("{rounded}e-{digits}").parse().map_or(number, |rounded: f64| rounded.copysign(number))
}

fn modulo(left: f64, right: f64) -> f64 {
    let rest = left % right;
    if rest != 0.0 && (rest < 0.0) != (right < 0.0) { rest + right } else { rest }
}

/// The floored quotient, and the modulus.
pub(super) fn divide_whole(vm: &Vm, left: f64, right: f64) -> Result<(f64, f64)> {
    if right == 0.0 {
        return Err(vm.zero_division());
    }
    let (rest, modulus) = (left % right, modulo(left, right));
    let whole = if left.is_infinite() && right.is_finite() { left } else { ((left - rest) / right).round() };
    Ok((if rest == modulus { whole } else { whole - 1.0 }, modulus))
}

pub(super) fn divmod(vm: &Vm, left: f64, right: f64) -> Result<Value> {
    let (whole, rest) = divide_whole(vm, left, right)?;
    Ok(Array::from_slice(vm, &[float_to_integer(vm, whole)?, vm.float(rest)]).into())
}

pub(super) fn power(vm: &Vm, base: f64, exponent: f64) -> Result<Value> {
    if base < 0.0 && exponent.is_finite() && exponent.fract() != 0.0 {
        let polar = [vm.float((-base).powf(exponent)), vm.float(exponent * std::f64::consts::PI)];
        return vm.call(vm.class(Builtin::Complex), "polar", &polar);
    }
    Ok(vm.float(if exponent == 2.0 { base * base } else { base.powf(exponent) }))
}

#[inline(always)]
fn operate(
    vm: &Vm,
    (left, name, right): (f64, &'static str, Value),
    action: impl FnOnce(f64) -> Result<Value>,
) -> Result<Value> {
    right
        .as_float()
        .or_else(|| right.as_integer().map(Integer::to_f64))
        .map_or_else(|| binary(vm, vm.float(left), name, right), action)
}

#[ruby_class("Float")]
impl Methods {
    #[method("+", intrinsic = Arithmetic)]
    fn add(vm: &Vm, this: f64, other: Value) -> Result<Value> {
        operate(vm, (this, "+", other), |other| Ok(vm.float(this + other)))
    }

    #[method("-", intrinsic = Arithmetic)]
    fn subtract(vm: &Vm, this: f64, other: Value) -> Result<Value> {
        operate(vm, (this, "-", other), |other| Ok(vm.float(this - other)))
    }

    #[method("*", intrinsic = Arithmetic)]
    fn multiply(vm: &Vm, this: f64, other: Value) -> Result<Value> {
        operate(vm, (this, "*", other), |other| Ok(vm.float(this * other)))
    }

    #[method("/", alias = "quo", alias = "fdiv", intrinsic = Arithmetic)]
    fn divide(vm: &Vm, this: f64, other: Value) -> Result<Value> {
        operate(vm, (this, "/", other), |other| Ok(vm.float(this / other)))
    }

    #[method("%", alias = "modulo", intrinsic = Arithmetic)]
    fn modulo(vm: &Vm, this: f64, other: Value) -> Result<Value> {
        operate(vm, (this, "%", other), |other| divide_whole(vm, this, other).map(|(_, rest)| vm.float(rest)))
    }

    #[method]
    fn divmod(vm: &Vm, this: f64, other: Value) -> Result<Value> {
        operate(vm, (this, "divmod", other), |other| divmod(vm, this, other))
    }

    #[method("**", intrinsic = Power)]
    fn raise(vm: &Vm, this: f64, other: Value) -> Result<Value> {
        operate(vm, (this, "**", other), |other| power(vm, this, other))
    }

    #[method("==", alias = "===", intrinsic = Arithmetic)]
    fn equal(vm: &Vm, this: Value, other: Value) -> Result<bool> {
        coerce::equal(vm, this, other)
    }

    #[method("eql?")]
    fn is_eql(this: f64, other: Value) -> bool {
        other.as_float() == Some(this)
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
    fn negate(this: f64) -> f64 {
        -this
    }

    #[method(alias = "magnitude", intrinsic = Unary)]
    fn abs(this: f64) -> f64 {
        this.abs()
    }

    #[method("zero?", intrinsic = Unary)]
    fn is_zero(this: f64) -> bool {
        this == 0.0
    }

    #[method("nan?")]
    fn is_nan(this: f64) -> bool {
        this.is_nan()
    }

    #[method("finite?")]
    fn is_finite(this: f64) -> bool {
        this.is_finite()
    }

    #[method("infinite?")]
    fn is_infinite(this: f64) -> Option<i32> {
        this.is_infinite().then_some(this.signum() as i32)
    }

    #[method]
    fn next_float(this: f64) -> f64 {
        this.next_up()
    }

    #[method]
    fn prev_float(this: f64) -> f64 {
        this.next_down()
    }

    #[method(intrinsic = Itself)]
    fn to_f(this: Value) -> Value {
        this
    }

    #[method(alias = "to_int", intrinsic = Unary)]
    fn to_i(vm: &Vm, this: f64) -> Result<Value> {
        float_to_integer(vm, this)
    }

    #[method]
    fn to_r(vm: &Vm, this: f64) -> Result<Value> {
        let (top, bottom) = integer::fraction(finite(vm, this)?);
        Ok(super::rational::create(vm, vm.big_integer(top), vm.big_integer(bottom)))
    }

    #[method(intrinsic = Unary)]
    fn floor(vm: &Vm, this: f64, digits: Option<i64>) -> Result<Value> {
        round_to(vm, this, digits, Rounding::Floor)
    }

    #[method(intrinsic = Unary)]
    fn ceil(vm: &Vm, this: f64, digits: Option<i64>) -> Result<Value> {
        round_to(vm, this, digits, Rounding::Ceil)
    }

    #[method]
    fn truncate(vm: &Vm, this: f64, digits: Option<i64>) -> Result<Value> {
        round_to(vm, this, digits, Rounding::Truncate)
    }

    #[method]
    fn round(vm: &Vm, this: f64, digits: Option<i64>, keywords: Keywords) -> Result<Value> {
        round_to(vm, this, digits, Rounding::half(vm, keywords)?)
    }

    #[method(alias = "inspect")]
    fn to_s(vm: &Vm, this: f64) -> Str {
        with_float_text(this, |text| ascii(vm, text))
    }
}

#[ruby_class("Primitive")]
impl Primitives {
    /// How many values a walk from `first` to `last` by `step` has, allowing for rounding errors. It may be infinite.
    #[method(hidden)]
    fn float_step_count(first: f64, last: f64, step: f64) -> f64 {
        if step.is_infinite() {
            return f64::from(if step > 0.0 { first <= last } else { first >= last });
        }
        let slack = ((first.abs() + last.abs() + (last - first).abs()) / step.abs() * f64::EPSILON).min(0.5);
        let steps = (last - first) / step;
        if steps >= 0.0 { (steps + slack).floor() + 1.0 } else { 0.0 }
    }
}
