//! Operations between a built-in number and any other object, by way of `coerce`.

use jacinth_runtime::{Integer, Result, Symbol, Unwind, Value, Vm, ruby_class};
use num_bigint::BigInt;
use num_traits::FromPrimitive;
use std::cmp::Ordering;

/// An operand as messages show it.
fn describe(vm: &Vm, value: Value) -> Result<String> {
    if value.is_heap() && value.as_float().is_none() { Ok(vm.class_name_of(value)) } else { vm.inspect(value) }
}

/// `None` where `right` declines.
fn coerced(vm: &Vm, left: Value, operator: Symbol, right: Value) -> Result<Option<Value>> {
    let Some(pair) = vm.try_call(right, "coerce", &[left])?.and_then(Value::non_nil) else { return Ok(None) };
    match pair.as_array().map(|pair| pair.as_slice()) {
        Some(&[left, right]) => vm.call(left, operator, &[right]).map(Some),
        _ => Err(vm.type_error("coerce must return [x, y]")),
    }
}

#[cold]
pub(super) fn binary(vm: &Vm, left: Value, operator: &'static str, right: Value) -> Result<Value> {
    Coercion::coerce_binary(vm, left, vm.symbol(operator), right)
}

#[cold]
pub(super) fn relation(vm: &Vm, left: Value, operator: &'static str, right: Value) -> Result<Value> {
    Coercion::coerce_relation(vm, left, vm.symbol(operator), right)
}

#[cold]
pub(super) fn comparison(vm: &Vm, left: Value, right: Value) -> Result<Value> {
    coerced(vm, left, vm.symbol("<=>"), right).map(Value::from)
}

fn comparison_error(vm: &Vm, left: Value, right: Value) -> Unwind {
    describe(vm, right).map_or_else(std::convert::identity, |right| {
        vm.argument_error(format!("comparison of {} with {right} failed", vm.class_name_of(left)))
    })
}

/// Exact, however large the integer.
fn compare_mixed(left: Integer, right: f64) -> Option<Ordering> {
    match left.to_f64().partial_cmp(&right)? {
        Ordering::Equal if right.is_infinite() => 0.0.partial_cmp(&right),
        Ordering::Equal if right.abs() >= (1u64 << 53) as f64 => Some((*left.to_big()).cmp(&BigInt::from_f64(right)?)),
        order => Some(order),
    }
}

/// The order of two Integers or Floats, which is `Some(None)` with NaN.
#[inline]
pub(super) fn order(left: Value, right: Value) -> Option<Option<Ordering>> {
    Some(match (left.as_integer(), right.as_integer()) {
        (Some(Integer::Small(left)), Some(Integer::Small(right))) => Some(left.cmp(&right)),
        (Some(left), Some(right)) => Some(left.to_big().cmp(&right.to_big())),
        (Some(left), None) => compare_mixed(left, right.as_float()?),
        (None, Some(right)) => compare_mixed(right, left.as_float()?).map(Ordering::reverse),
        (None, None) => left.as_float()?.partial_cmp(&right.as_float()?),
    })
}

#[inline]
pub(super) fn relate(
    vm: &Vm,
    left: Value,
    name: &'static str,
    right: Value,
    test: fn(Ordering) -> bool,
) -> Result<Value> {
    order(left, right).map_or_else(|| relation(vm, left, name, right), |order| Ok(order.is_some_and(test).into()))
}

#[inline]
pub(super) fn equal(vm: &Vm, left: Value, right: Value) -> Result<bool> {
    match order(left, right) {
        Some(order) => Ok(order == Some(Ordering::Equal)),
        None => Ok(vm.call(right, "==", &[left])?.is_truthy()),
    }
}

#[ruby_class("Primitive")]
impl Coercion {
    #[method(hidden)]
    fn coerce_binary(vm: &Vm, left: Value, operator: Symbol, right: Value) -> Result<Value> {
        coerced(vm, left, operator, right)?.map_or_else(
            || Err(vm.type_error(format!("{} can't be coerced into {}", describe(vm, right)?, vm.class_name_of(left)))),
            Ok,
        )
    }

    #[method(hidden)]
    fn coerced_pair(vm: &Vm, left: Value, right: Value) -> Result<Value> {
        let refusal =
            || Err(vm.type_error(format!("{} can't be coerced into {}", describe(vm, right)?, vm.class_name_of(left))));
        vm.try_call(right, "coerce", &[left])?.map_or_else(refusal, Ok)
    }

    #[method(hidden)]
    fn coerce_relation(vm: &Vm, left: Value, operator: Symbol, right: Value) -> Result<Value> {
        coerced(vm, left, operator, right)?.and_then(Value::non_nil).ok_or_else(|| comparison_error(vm, left, right))
    }

    #[method(hidden)]
    fn coerce_comparison(vm: &Vm, left: Value, right: Value) -> Result<Value> {
        comparison(vm, left, right)
    }

    /// The implicit conversion by `to_int`.
    #[method(hidden)]
    fn implicit_integer(number: Integer) -> Integer {
        number
    }
}
