//! Array, Hash, Range, Struct and their kin.

mod order;
mod span;

pub use order::{compare, interpret_order};
pub use span::span_of_range;

use jacinth_runtime::Vm;

pub(crate) fn define(vm: &Vm) {
    order::Support::define(vm);
}
