//! Rational, always in lowest terms and with a positive denominator. Parsing and `rationalize` are core Ruby.

use super::coerce::{self, binary};
use super::digits::with_integer_text;
use super::float::Rounding;
use super::integer::{big_gcd, divide_rounding, is_negative, ratio, small_gcd};
use jacinth_runtime::Integer::Small;
use jacinth_runtime::{
    Array, Builtin, Data, Encoding, FromValue, Integer, Keywords, Result, Str, Trace, Tracer, Value, Vm, ruby_class,
};
use num_bigint::BigInt;
use num_traits::{One, Signed};
use std::cmp::Ordering;

/// Both are Integers.
#[derive(Clone, Copy)]
pub(crate) struct Rational {
    pub top: Value,
    pub bottom: Value,
}

impl Trace for Rational {
    const NAME: &'static str = "Rational";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.top, self.bottom]);
    }
}

impl FromValue for Rational {
    #[inline]
    fn from_value(vm: &Vm, value: Value) -> Result<Rational> {
        vm.coerce::<Data<Rational>>(value).map(|data| *data)
    }
}

pub(super) fn define(vm: &Vm) {
    Methods::define(vm);
    Primitives::define(vm);
}

/// The terms are in lowest form already.
#[inline]
pub(crate) fn create(vm: &Vm, top: Value, bottom: Value) -> Value {
    Data::new(vm, vm.class(Builtin::Rational), Rational { top, bottom }).value().freeze()
}

/// As [`create`].
#[inline]
pub(crate) fn from_wide(vm: &Vm, top: i128, bottom: i128) -> Value {
    let integer =
        |number: i128| i64::try_from(number).map_or_else(|_| vm.wide_integer(number), |number| vm.integer(number));
    create(vm, integer(top), integer(bottom))
}

fn from_big(vm: &Vm, top: BigInt, bottom: BigInt) -> Value {
    let top = vm.big_integer(top);
    create(vm, top, vm.big_integer(bottom))
}

/// `top / bottom`, for any two Integers.
pub(crate) fn reduce(vm: &Vm, top: Value, bottom: Value) -> Result<Value> {
    Ok(Rational::whole(top).multiply(vm, Rational::whole(bottom).inverse(vm)?))
}

impl Rational {
    #[inline]
    pub fn of(value: Value) -> Option<Rational> {
        value.as_data::<Rational>().map(|data| *data)
    }

    #[inline]
    fn whole(top: Value) -> Rational {
        Rational { top, bottom: 1.into() }
    }

    /// A Rational or an Integer.
    #[inline]
    fn exact(value: Value) -> Option<Rational> {
        Rational::of(value).or_else(|| value.as_integer().map(|_| Rational::whole(value)))
    }

    #[inline]
    fn terms(self) -> (Integer, Integer) {
        (self.top.as_integer().unwrap_or(Small(0)), self.bottom.as_integer().unwrap_or(Small(1)))
    }

    #[inline]
    fn small(self) -> Option<(i64, i64)> {
        self.top.as_fixnum().zip(self.bottom.as_fixnum())
    }

    pub fn is_zero(self) -> bool {
        self.top == 0.into()
    }

    fn to_f64(self) -> f64 {
        ratio(self.terms().0, self.terms().1)
    }

    fn negated(self, vm: &Vm) -> Rational {
        Rational { top: super::integer::negate(vm, self.terms().0), ..self }
    }

    fn inverse(self, vm: &Vm) -> Result<Rational> {
        let (top, bottom) = self.terms();
        match top {
            Small(0) => Err(vm.zero_division()),
            _ if is_negative(top) => {
                Ok(Rational { top: super::integer::negate(vm, bottom), bottom: self.negated(vm).top })
            }
            _ => Ok(Rational { top: self.bottom, bottom: self.top }),
        }
    }

    /// Only a common factor of the denominators can divide the sum's terms, which keeps each gcd small.
    #[inline]
    fn add(self, vm: &Vm, other: Rational) -> Value {
        if let (Some((a, b)), Some((c, d))) = (self.small(), other.small()) {
            let common = small_gcd(b, d);
            let top = i128::from(a) * i128::from(d / common) + i128::from(c) * i128::from(b / common);
            return match i64::try_from(top) {
                _ if common == 1 => from_wide(vm, top, i128::from(b) * i128::from(d)),
                narrow => {
                    let left = small_gcd(narrow.unwrap_or_else(|_| (top % i128::from(common)) as i64), common);
                    let top = narrow.map_or_else(|_| top / i128::from(left), |top| (top / left).into());
                    from_wide(vm, top, i128::from(b / common) * i128::from(d / left))
                }
            };
        }
        let [a, b, c, d] = [self.terms().0, self.terms().1, other.terms().0, other.terms().1].map(Integer::to_big);
        let common = big_gcd(&b, &d);
        if common.is_one() {
            return from_big(vm, &*a * &*d + &*c * &*b, &*b * &*d);
        }
        let part = &*b / &common;
        let top = &*a * (&*d / &common) + &*c * &part;
        let left = big_gcd(&top, &common);
        from_big(vm, top / &left, part * (&*d / &left))
    }

    #[inline]
    fn multiply(self, vm: &Vm, other: Rational) -> Value {
        if let (Some((a, b)), Some((c, d))) = (self.small(), other.small()) {
            let (first, second) = (small_gcd(a, d), small_gcd(c, b));
            return from_wide(
                vm,
                i128::from(a / first) * i128::from(c / second),
                i128::from(b / second) * i128::from(d / first),
            );
        }
        let [a, b, c, d] = [self.terms().0, self.terms().1, other.terms().0, other.terms().1].map(Integer::to_big);
        let (first, second) = (big_gcd(&a, &d), big_gcd(&c, &b));
        from_big(vm, (&*a / &first) * (&*c / &second), (&*b / &second) * (&*d / &first))
    }

    #[inline]
    pub fn compare(self, other: Rational) -> Ordering {
        if let (Some((a, b)), Some((c, d))) = (self.small(), other.small()) {
            return (i128::from(a) * i128::from(d)).cmp(&(i128::from(c) * i128::from(b)));
        }
        (&*self.terms().0.to_big() * &*other.terms().1.to_big())
            .cmp(&(&*other.terms().0.to_big() * &*self.terms().1.to_big()))
    }

    fn round(self, vm: &Vm, digits: Option<Value>, mode: Rounding) -> Result<Value> {
        let Some(digits) = digits else {
            return Ok(match (self.small(), mode) {
                (Some((top, bottom)), Rounding::Floor) => vm.integer(top.div_euclid(bottom)),
                (Some((top, bottom)), Rounding::Ceil) => vm.integer(-(-top).div_euclid(bottom)),
                (Some((top, bottom)), Rounding::Truncate) => vm.integer(top / bottom),
                (Some((top, bottom)), Rounding::HalfUp) => {
                    vm.integer(top.signum() * ((top.abs() + bottom / 2) / bottom))
                }
                _ => vm.big_integer(divide_rounding(&self.terms().0.to_big(), &self.terms().1.to_big(), mode)),
            });
        };
        let places = digits.as_integer().ok_or_else(|| vm.type_error("not an integer"))?;
        let unit: Rational = vm.coerce(Methods::raise(vm, create(vm, 10.into(), 1.into()), digits)?)?;
        let scaled: Rational = vm.coerce(self.multiply(vm, unit))?;
        let result = Rational::whole(scaled.round(vm, None, mode)?).multiply(vm, unit.inverse(vm)?);
        if places.to_big().is_positive() { Ok(result) } else { vm.coerce::<Rational>(result).map(|whole| whole.top) }
    }
}

/// An operator whose other operand may be exact, a Float, or anything that coerces.
#[inline(always)]
fn mixed(
    vm: &Vm,
    (left, name, right): (Value, &'static str, Value),
    exact: impl FnOnce(Rational, Rational) -> Result<Value>,
    floats: impl FnOnce(f64, f64) -> f64,
) -> Result<Value> {
    let this: Rational = vm.coerce(left)?;
    match (Rational::exact(right), right.as_float()) {
        (Some(right), _) => exact(this, right),
        (_, Some(right)) => Ok(vm.float(floats(this.to_f64(), right))),
        _ => binary(vm, left, name, right),
    }
}

#[ruby_class("Rational")]
impl Methods {
    #[method]
    fn numerator(this: Rational) -> Value {
        this.top
    }

    #[method]
    fn denominator(this: Rational) -> Value {
        this.bottom
    }

    #[method("+")]
    fn add(vm: &Vm, this: Value, other: Value) -> Result<Value> {
        mixed(vm, (this, "+", other), |left, right| Ok(left.add(vm, right)), |left, right| left + right)
    }

    #[method("-")]
    fn subtract(vm: &Vm, this: Value, other: Value) -> Result<Value> {
        mixed(vm, (this, "-", other), |left, right| Ok(left.add(vm, right.negated(vm))), |left, right| left - right)
    }

    #[method("*")]
    fn multiply(vm: &Vm, this: Value, other: Value) -> Result<Value> {
        mixed(vm, (this, "*", other), |left, right| Ok(left.multiply(vm, right)), |left, right| left * right)
    }

    #[method("/", alias = "quo")]
    fn divide(vm: &Vm, this: Value, other: Value) -> Result<Value> {
        mixed(
            vm,
            (this, "/", other),
            |left, right| Ok(left.multiply(vm, right.inverse(vm)?)),
            |left, right| left / right,
        )
    }

    #[method("**")]
    fn raise(vm: &Vm, this: Value, other: Value) -> Result<Value> {
        let base: Rational = vm.coerce(this)?;
        let Some(exponent) = Rational::exact(other) else {
            return other
                .as_float()
                .map_or_else(|| binary(vm, this, "**", other), |other| super::float::power(vm, base.to_f64(), other));
        };
        let (base, exponent) =
            if is_negative(exponent.terms().0) { (base.inverse(vm)?, exponent.negated(vm)) } else { (base, exponent) };
        if exponent.bottom != 1.into() && !matches!(base.small(), Some((0 | 1, 1))) {
            return super::float::power(
                vm,
                vm.coerce::<Rational>(this)?.to_f64(),
                vm.coerce::<Rational>(other)?.to_f64(),
            );
        }
        let power = |term| super::integer::power(vm, (term, exponent.terms().0));
        Ok(create(vm, power(base.terms().0)?, power(base.terms().1)?))
    }

    #[method("-@")]
    fn negate(vm: &Vm, this: Rational) -> Value {
        create(vm, this.negated(vm).top, this.bottom)
    }

    #[method(alias = "magnitude")]
    fn abs(vm: &Vm, this: Data<Rational>) -> Value {
        if Self::is_negative(*this) { Self::negate(vm, *this) } else { this.into() }
    }

    #[method("negative?")]
    fn is_negative(this: Rational) -> bool {
        is_negative(this.terms().0)
    }

    #[method("positive?")]
    fn is_positive(this: Rational) -> bool {
        !this.is_zero() && !Self::is_negative(this)
    }

    #[method("<=>")]
    fn compare(vm: &Vm, this: Data<Rational>, other: Value) -> Result<Value> {
        match (Rational::exact(other), other.as_float()) {
            (Some(other), _) => Ok(vm.value(this.compare(other))),
            (_, Some(other)) => Ok(vm.value(this.to_f64().partial_cmp(&other))),
            _ => coerce::comparison(vm, this.into(), other),
        }
    }

    #[method("==")]
    fn equal(vm: &Vm, this: Data<Rational>, other: Value) -> Result<bool> {
        match (Rational::exact(other), other.as_float()) {
            (Some(other), _) => {
                Ok(coerce::equal(vm, this.top, other.top)? && coerce::equal(vm, this.bottom, other.bottom)?)
            }
            (_, Some(other)) => Ok(this.to_f64() == other),
            _ => Ok(vm.call(other, "==", &[this.into()])?.is_truthy()),
        }
    }

    #[method]
    fn hash(vm: &Vm, this: Rational) -> Result<u64> {
        Ok(vm.hash_word(vm.hash_of(this.top)?.rotate_left(17) ^ vm.hash_of(this.bottom)?) >> 2)
    }

    #[method]
    fn coerce(vm: &Vm, this: Data<Rational>, other: Value) -> Result<Value> {
        match (Rational::exact(other), other.as_float()) {
            (Some(other), _) => Ok(Array::from_slice(vm, &[create(vm, other.top, other.bottom), this.into()]).into()),
            (_, Some(_)) => Ok(Array::from_slice(vm, &[other, vm.float(this.to_f64())]).into()),
            _ if vm.is_a(other, Builtin::Complex) => vm.call(this, "__coerce_complex", &[other]),
            _ => Err(vm.type_error(format!("{} can't be coerced into Rational", vm.class_name_of(other)))),
        }
    }

    #[method]
    fn floor(vm: &Vm, this: Rational, digits: Option<Value>) -> Result<Value> {
        this.round(vm, digits, Rounding::Floor)
    }

    #[method]
    fn ceil(vm: &Vm, this: Rational, digits: Option<Value>) -> Result<Value> {
        this.round(vm, digits, Rounding::Ceil)
    }

    #[method]
    fn truncate(vm: &Vm, this: Rational, digits: Option<Value>) -> Result<Value> {
        this.round(vm, digits, Rounding::Truncate)
    }

    #[method]
    fn round(vm: &Vm, this: Rational, digits: Option<Value>, keywords: Keywords) -> Result<Value> {
        this.round(vm, digits, Rounding::half(vm, keywords)?)
    }

    #[method]
    fn to_i(vm: &Vm, this: Rational) -> Result<Value> {
        this.round(vm, None, Rounding::Truncate)
    }

    #[method]
    fn to_f(this: Rational) -> f64 {
        this.to_f64()
    }

    #[method(intrinsic = Itself)]
    fn to_r(this: Value) -> Value {
        this
    }

    #[method]
    fn to_s(vm: &Vm, this: Rational) -> Str {
        let out = with_integer_text(this.terms().0, 10, |digits| Str::from_bytes(vm, digits, Encoding::US_ASCII));
        out.append_bytes(vm, b"/");
        with_integer_text(this.terms().1, 10, |digits| out.append_bytes(vm, digits));
        out
    }
}

#[ruby_class("Primitive")]
impl Primitives {
    #[method(hidden)]
    fn rational(vm: &Vm, top: Integer, bottom: Integer) -> Result<Value> {
        reduce(vm, vm.value(top), vm.value(bottom))
    }

    /// What `Rational()` makes of an object that is not a String.
    #[method(hidden)]
    fn to_rational(vm: &Vm, object: Value) -> Result<Value> {
        let cast = |value| Rational::of(value).map(|_| value);
        if vm.responds_to(object, "to_r", true)? || !vm.responds_to(object, "to_int", true)? {
            return vm.convert(object, "Rational", "to_r", cast);
        }
        reduce(vm, vm.to_integer(object)?, 1.into())
    }
}
