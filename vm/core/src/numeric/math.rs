//! The Math module.

use jacinth_runtime::{Array, Builtin, Integer, Result, Unwind, Value, Vm, ruby_class};
use num_traits::{Signed, ToPrimitive};
use std::f64::consts;

pub(super) fn define(vm: &Vm) {
    let math = vm.define_module("Math");
    vm.define_class("Math::DomainError", Builtin::ArgumentError);
    math.define_constant(vm, "PI", vm.float(consts::PI));
    math.define_constant(vm, "E", vm.float(consts::E));
    Total::define(vm);
    Functions::define(vm);
}

pub(super) fn domain_error(vm: &Vm, name: &str) -> Unwind {
    vm.error_at("Math::DomainError", format!("Numerical argument is out of domain - \"{name}\""))
}

/// `number`, unless it is outside `low..=high`.
#[inline]
fn within(vm: &Vm, name: &str, number: f64, low: f64, high: f64) -> Result<f64> {
    if number < low || number > high { Err(domain_error(vm, name)) } else { Ok(number) }
}

/// Also serves integers that are too large for a float.
fn logarithm(vm: &Vm, name: &str, value: Value, function: fn(f64) -> f64) -> Result<f64> {
    match value.as_integer() {
        Some(Integer::Big(number)) if number.is_positive() && number.bits() > 1000 => {
            let excess = number.bits() - 53;
            Ok(function((number.payload() >> excess).to_f64().unwrap_or(f64::NAN)) + excess as f64 * function(2.0))
        }
        _ => within(vm, name, vm.coerce(value)?, 0.0, f64::INFINITY).map(function),
    }
}

macro_rules! total_functions {
    ($($name:ident => $function:path),*) => {
        #[ruby_class("Math")]
        impl Total {$(
            #[method(module_function)]
            fn $name(number: f64) -> f64 {
                $function(number)
            }
        )*}
    };
}

total_functions!(
    sin => f64::sin, cos => f64::cos, tan => f64::tan, atan => f64::atan, sinh => f64::sinh, cosh => f64::cosh,
    tanh => f64::tanh, asinh => libm::asinh, exp => f64::exp, expm1 => f64::exp_m1, cbrt => libm::cbrt,
    erf => libm::erf, erfc => libm::erfc
);

#[ruby_class("Math")]
impl Functions {
    #[method(module_function, intrinsic = Sqrt)]
    fn sqrt(vm: &Vm, number: f64) -> Result<f64> {
        within(vm, "sqrt", number, 0.0, f64::INFINITY).map(|number| number.sqrt() + 0.0)
    }

    #[method(module_function)]
    fn asin(vm: &Vm, number: f64) -> Result<f64> {
        within(vm, "asin", number, -1.0, 1.0).map(f64::asin)
    }

    #[method(module_function)]
    fn acos(vm: &Vm, number: f64) -> Result<f64> {
        within(vm, "acos", number, -1.0, 1.0).map(f64::acos)
    }

    #[method(module_function)]
    fn acosh(vm: &Vm, number: f64) -> Result<f64> {
        within(vm, "acosh", number, 1.0, f64::INFINITY).map(libm::acosh)
    }

    #[method(module_function)]
    fn atanh(vm: &Vm, number: f64) -> Result<f64> {
        within(vm, "atanh", number, -1.0, 1.0).map(libm::atanh)
    }

    #[method(module_function)]
    fn atan2(y: f64, x: f64) -> f64 {
        y.atan2(x)
    }

    #[method(module_function)]
    fn hypot(x: f64, y: f64) -> f64 {
        x.hypot(y)
    }

    #[method(module_function)]
    fn log(vm: &Vm, number: Value, base: Option<Value>) -> Result<f64> {
        let natural = |value| logarithm(vm, "log", value, f64::ln);
        Ok(natural(number)? / base.map_or(Ok(1.0), natural)?)
    }

    #[method(module_function)]
    fn log2(vm: &Vm, number: Value) -> Result<f64> {
        logarithm(vm, "log2", number, f64::log2)
    }

    #[method(module_function)]
    fn log10(vm: &Vm, number: Value) -> Result<f64> {
        logarithm(vm, "log10", number, f64::log10)
    }

    #[method(module_function)]
    fn log1p(vm: &Vm, number: f64) -> Result<f64> {
        within(vm, "log1p", number, -1.0, f64::INFINITY).map(f64::ln_1p)
    }

    #[method(module_function)]
    fn ldexp(fraction: f64, exponent: i64) -> f64 {
        libm::scalbn(fraction, exponent.clamp(-9999, 9999) as i32)
    }

    #[method(module_function)]
    fn frexp(vm: &Vm, number: f64) -> Array {
        let (fraction, exponent) = libm::frexp(number);
        Array::from_slice(vm, &[vm.float(fraction), exponent.into()])
    }

    #[method(module_function)]
    fn gamma(vm: &Vm, number: f64) -> Result<f64> {
        match number {
            ..0.0 if number == number.floor() => Err(domain_error(vm, "gamma")),
            1.0..=23.0 if number == number.floor() => Ok((1..number as u32).map(f64::from).product()),
            _ => Ok(libm::tgamma(number)),
        }
    }

    #[method(module_function)]
    fn lgamma(vm: &Vm, number: f64) -> Result<Array> {
        let (value, sign) = libm::lgamma_r(within(vm, "lgamma", number, f64::MIN, f64::INFINITY)?);
        Ok(Array::from_slice(vm, &[vm.float(value), sign.into()]))
    }
}
