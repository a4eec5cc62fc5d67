//! The parser and generator behind `require 'json'`.

mod generate;
mod parse;

use jacinth_runtime::{Builtin, Module, Result, Unwind, Vm};

pub(super) fn define(vm: &Vm) {
    generate::Generating::define(vm);
    parse::Parsing::define(vm);
}

/// Raises one of the errors that the library's Ruby half defines.
#[cold]
fn error(vm: &Vm, class: &str, message: &str) -> Unwind {
    let class = vm.call(vm.class(Builtin::Object), "const_get", &[vm.value(format!("JSON::{class}"))]);
    class
        .and_then(|class| vm.coerce::<Module>(class))
        .map_or_else(std::convert::identity, |class| vm.error(class, message))
}

/// A `limit` of zero is none.
#[inline]
fn check_depth(vm: &Vm, depth: usize, limit: usize) -> Result<()> {
    if limit > 0 && depth > limit {
        return Err(error(vm, "NestingError", &format!("nesting of {depth} is too deep")));
    }
    vm.check_stack()
}
