//! The native half of Psych: libyaml's parser and emitter, and the few helpers that its Ruby half expects.

mod emitter;
mod parser;

use jacinth_runtime::{Module, Result, Value, Vm, ruby_class};

/// How deep collections may nest in a document that is read.
const DEEPEST: usize = 1000;

pub(crate) fn define(vm: &Vm) -> Result<()> {
    Support::define(vm);
    run_ruby!(vm, "psych")?;
    parser::Parsing::define(vm);
    emitter::define(vm);
    Ok(())
}

#[ruby_class("Primitive")]
impl Support {
    #[method(hidden)]
    fn exception_with_message(vm: &Vm, class: Module, message: Value) -> Result<Value> {
        class.allocate(vm).inspect(|&exception| vm.init_ivar(exception, "%message", message))
    }
}
