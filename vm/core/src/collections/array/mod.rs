//! Array's methods that take no block.

mod access;
mod comparison;
mod sets;
mod text;
mod transform;

use jacinth_runtime::{Result, Vm};

pub(super) fn define(vm: &Vm) {
    access::Access::define(vm);
    access::Support::define(vm);
    comparison::Comparison::define(vm);
    comparison::Support::define(vm);
    sets::Sets::define(vm);
    text::Text::define(vm);
    transform::Transform::define(vm);
}

/// A number of elements that a program asked for.
fn count(vm: &Vm, count: i64) -> Result<usize> {
    usize::try_from(count).map_err(|_| vm.argument_error("negative array size"))
}
