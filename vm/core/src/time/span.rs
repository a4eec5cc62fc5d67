//! An exact amount of time.

use crate::numeric::rational::{self, Rational};
use jacinth_runtime::{Array, Builtin, Integer, Result, Value, Vm};
use num_traits::{Float, ToPrimitive};
use std::cmp::Ordering;

pub(crate) const BILLION: i64 = 1_000_000_000;
/// No sum of two amounts overflows, and neither does the arithmetic of the calendar.
const MAX_SECONDS: u64 = 1 << 60;

#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub seconds: i64,
    /// Less than a second, and never negative.
    pub nanoseconds: i64,
    /// A Rational between zero and one nanosecond, or nil. Most floats have one.
    pub excess: Value,
}

/// An Integer or a Rational, by the conversions that Time allows.
pub(crate) fn exact(vm: &Vm, number: Value) -> Result<Value> {
    if number.as_integer().is_some() || Rational::of(number).is_some() {
        return Ok(number);
    }
    let is_candidate = !number.is_nil() && number.as_str().is_none() && vm.responds_to(number, "to_int", true)?;
    let converted = if is_candidate { vm.try_call(number, "to_r", &[])? } else { None };
    let converted = if is_candidate && converted.is_none() { vm.try_call(number, "to_int", &[])? } else { converted };
    converted
        .filter(|&converted| converted.as_integer().is_some() || Rational::of(converted).is_some())
        .ok_or_else(|| vm.type_error(format!("can't convert {} into an exact number", vm.class_name_of(number))))
}

impl Span {
    pub fn from_seconds(seconds: i64) -> Span {
        Span { seconds, ..Span::default() }
    }

    #[inline]
    pub fn from_nanoseconds(vm: &Vm, total: i128) -> Result<Span> {
        let (seconds, nanoseconds) = match i64::try_from(total) {
            Ok(total) => (total.div_euclid(BILLION), total.rem_euclid(BILLION)),
            Err(_) => {
                (total.div_euclid(BILLION.into()).to_i64().unwrap_or(i64::MAX), total.rem_euclid(BILLION.into()) as i64)
            }
        };
        Span { seconds, nanoseconds, excess: Value::NIL }.checked(vm)
    }

    #[inline]
    pub fn checked(self, vm: &Vm) -> Result<Span> {
        if self.seconds.unsigned_abs() < MAX_SECONDS { Ok(self) } else { Err(vm.range_error("out of Time range")) }
    }

    /// `number` units of `scale` nanoseconds each.
    #[inline]
    pub fn of(vm: &Vm, number: Value, scale: i64) -> Result<Span> {
        match number.as_fixnum() {
            Some(seconds) if scale == BILLION => Span::from_seconds(seconds).checked(vm),
            Some(count) => Span::from_nanoseconds(vm, i128::from(count) * i128::from(scale)),
            None => Span::of_fraction(vm, number, scale),
        }
    }

    fn of_fraction(vm: &Vm, number: Value, scale: i64) -> Result<Span> {
        if let Some((mantissa, exponent @ -100..=0, sign)) = number.as_float().map(Float::integer_decode) {
            let scaled = i128::from(mantissa) * i128::from(scale) * i128::from(sign);
            let rest = scaled & ((1 << -exponent) - 1);
            let twos = rest.trailing_zeros();
            let excess = (rest != 0).then(|| rational::from_wide(vm, rest >> twos, 1 << -exponent >> twos));
            return Ok(Span { excess: excess.into(), ..Span::from_nanoseconds(vm, scaled >> -exponent)? });
        }
        let scaled = vm.call(exact(vm, number)?, "*", &[vm.integer(scale)])?;
        let parts: Array = vm.coerce(vm.call(scaled, "divmod", &[1.into()])?)?;
        let whole = vm.coerce::<Integer>(parts.at(0))?.to_big().to_i128().unwrap_or(i128::MAX);
        let excess = Rational::of(parts.at(1)).filter(|rest| !rest.is_zero()).map(|_| parts.at(1));
        Ok(Span { excess: excess.into(), ..Span::from_nanoseconds(vm, whole)? })
    }

    pub fn total_nanoseconds(self) -> i128 {
        i128::from(self.seconds) * i128::from(BILLION) + i128::from(self.nanoseconds)
    }

    #[inline]
    pub fn add(self, vm: &Vm, other: Span) -> Result<Span> {
        let (carry, excess) = match (self.excess, other.excess) {
            (Value::NIL, excess) | (excess, Value::NIL) => (0, excess),
            (ours, theirs) => {
                Span::of_fraction(vm, vm.call(ours, "+", &[theirs])?, 1).map(|sum| (sum.nanoseconds, sum.excess))?
            }
        };
        let nanoseconds = self.nanoseconds + other.nanoseconds + carry;
        let carry = i64::from(nanoseconds >= BILLION);
        Span { seconds: self.seconds + other.seconds + carry, nanoseconds: nanoseconds - carry * BILLION, excess }
            .checked(vm)
    }

    #[inline]
    pub fn subtract(self, vm: &Vm, other: Span) -> Result<Span> {
        let excess = other.excess.non_nil().map(|excess| vm.call(Value::from(1), "-", &[excess])).transpose()?;
        let nanoseconds = other.nanoseconds + i64::from(excess.is_some());
        let borrow = i64::from(nanoseconds > 0);
        self.add(
            vm,
            Span {
                seconds: -other.seconds - borrow,
                nanoseconds: borrow * BILLION - nanoseconds,
                excess: excess.into(),
            },
        )
    }

    #[inline]
    pub fn compare(self, other: Span) -> Ordering {
        (self.seconds, self.nanoseconds).cmp(&(other.seconds, other.nanoseconds)).then_with(|| {
            match (Rational::of(self.excess), Rational::of(other.excess)) {
                (Some(ours), Some(theirs)) => ours.compare(theirs),
                (ours, theirs) => ours.is_some().cmp(&theirs.is_some()),
            }
        })
    }

    /// In seconds.
    pub fn to_rational(self, vm: &Vm) -> Result<Value> {
        let total = vm.wide_integer(self.total_nanoseconds());
        let total = self.excess.non_nil().map_or(Ok(total), |excess| vm.call(excess, "+", &[total]))?;
        vm.call(total, "quo", &[vm.integer(BILLION)])
    }

    /// As [`Span::to_rational`], but an Integer where it is whole.
    pub fn to_number(self, vm: &Vm) -> Result<Value> {
        if self.nanoseconds == 0 && self.excess.is_nil() { Ok(vm.integer(self.seconds)) } else { self.to_rational(vm) }
    }

    pub fn to_f64(self, vm: &Vm) -> Result<f64> {
        match (self.total_nanoseconds(), self.excess) {
            (total, Value::NIL) if total.unsigned_abs() < 1 << 53 => Ok(total as i64 as f64 / 1e9),
            // Here the fraction is rounded far more finely than the sum is.
            _ if self.seconds.unsigned_abs() >= 1 << 23 => Ok(self.seconds as f64 + self.nanoseconds as f64 / 1e9),
            _ => vm.coerce(self.to_rational(vm)?),
        }
    }

    pub fn subsecond(self) -> Span {
        Span { seconds: 0, ..self }
    }

    /// The first `count` decimals of the second.
    pub fn decimals(self, vm: &Vm, count: usize) -> Result<Vec<u8>> {
        let mut digits = itoa::Buffer::new().format(BILLION + self.nanoseconds).as_bytes()[1..].to_vec();
        if let Some(excess) = self.excess.non_nil().filter(|_| count > 9) {
            let unit = vm.call(Value::from(10), "**", &[vm.value(count - 9)])?;
            let scaled = vm.call(vm.call(vm.call(excess, "+", &[1.into()])?, "*", &[unit])?, "floor", &[])?;
            digits.extend(vm.to_s(scaled)?.bytes().iter().skip(1));
        }
        digits.resize(count, b'0');
        Ok(digits)
    }
}

/// The ordering that `<=>` gives from the other side, for an object of a foreign class.
pub(crate) fn compare_reversed(vm: &Vm, this: Value, other: Value) -> Result<Option<Ordering>> {
    let answer = vm.guard_recursion("<=>", this, other, || vm.try_call(other, "<=>", &[this]))?;
    let Some(answer) = answer.flatten().and_then(Value::non_nil).filter(|_| !vm.is_a(other, Builtin::NilClass)) else {
        return Ok(None);
    };
    let holds = |operator| vm.call(answer, operator, &[0.into()]).map(Value::is_truthy);
    Ok(Some(if holds(">")? {
        Ordering::Less
    } else if holds("<")? {
        Ordering::Greater
    } else {
        Ordering::Equal
    }))
}
