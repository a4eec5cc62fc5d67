//! Comparing values by `<=>`.

use jacinth_runtime::{Builtin, Kind, Result, Unwind, Value, Vm, ruby_class};
use std::cmp::Ordering;

#[cold]
fn comparison_failed(vm: &Vm, left: Value, right: Value) -> Unwind {
    let is_plain = !right.is_heap() || right.kind() == Kind::Float;
    let shown = if is_plain { vm.inspect(right) } else { Ok(vm.class_name_of(right)) };
    shown.map_or_else(std::convert::identity, |shown| {
        vm.argument_error(format!("comparison of {} with {shown} failed", vm.class_name_of(left)))
    })
}

/// What the result of comparing `left` with `right` means.
#[inline]
pub fn interpret_order(vm: &Vm, order: Value, left: Value, right: Value) -> Result<Ordering> {
    match order.as_fixnum() {
        Some(order) => Ok(order.cmp(&0)),
        None if order.is_nil() => Err(comparison_failed(vm, left, right)),
        None if vm.call(order, ">", &[0.into()])?.is_truthy() => Ok(Ordering::Greater),
        None if vm.call(order, "<", &[0.into()])?.is_truthy() => Ok(Ordering::Less),
        None => Ok(Ordering::Equal),
    }
}

/// Whether `<=>` is still Jacinth's own for instances of `class`.
#[inline]
pub(super) fn has_builtin_order(vm: &Vm, class: Builtin) -> bool {
    vm.find_method(vm.class(class), "<=>").is_some_and(|method| method.is_builtin())
}

/// `left <=> right`, which must not be nil.
#[inline]
pub fn compare(vm: &Vm, left: Value, right: Value) -> Result<Ordering> {
    match (left.as_fixnum(), right.as_fixnum()) {
        (Some(left), Some(right)) if has_builtin_order(vm, Builtin::Integer) => Ok(left.cmp(&right)),
        _ => interpret_order(vm, vm.call(left, "<=>", &[right])?, left, right),
    }
}

#[ruby_class("Primitive")]
impl Support {
    #[method]
    fn comparison_failed(vm: &Vm, left: Value, right: Value) -> Result<()> {
        Err(comparison_failed(vm, left, right))
    }
}
