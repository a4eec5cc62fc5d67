//! The object model: Kernel, Module, Proc, Exception, threads and fibers.

mod backtrace;
mod basic_object;
mod closure;
mod constants;
mod control;
mod copying;
mod eval;
mod exception;
mod fiber;
mod finalizers;
mod globals;
mod kernel;
mod line_editing;
mod loading;
mod memory;
mod method_object;
mod method_table;
mod module;
mod names;
mod program;
mod refinement;
mod reflection;
mod report;
mod special_objects;
mod suggestions;
mod sync;
mod thread;
mod waiting;

pub use backtrace::set_backtrace_limit;
pub use control::make_exception;
pub use line_editing::define_line_editing;
pub use loading::{
    Library, add_load_path, add_require_extension, provide_constant, provide_feature, provide_library, require,
    set_load_fallback,
};
pub(crate) use names::{affixed, is_constant, is_identifier};
pub use program::{COPYRIGHT, Ending, VERSION, define_data, description, end_process, finish, set_script};
pub use report::report_error;

use jacinth_runtime::{Array, Block, Builtin, Encoding, MethodBody, Proc, Result, Str, Value, Visibility, Vm};

pub(crate) fn define(vm: &Vm) {
    basic_object::BasicObject::define(vm);
    kernel::define(vm);
    globals::define(vm);
    copying::Copying::define(vm);
    reflection::define(vm);
    special_objects::define(vm);
    module::define(vm);
    method_table::define(vm);
    constants::define(vm);
    closure::define(vm);
    method_object::define(vm);
    eval::define(vm);
    backtrace::define(vm);
    exception::define(vm);
    control::Control::define(vm);
    control::Support::define(vm);
    fiber::define(vm);
    thread::define(vm);
    sync::define(vm);
    memory::define(vm);
    refinement::define(vm);
    loading::define(vm);
    program::define(vm);

    use Builtin::*;
    for class in [NilClass, TrueClass, FalseClass, Method, UnboundMethod, Binding] {
        vm.class(class).singleton(vm).add_method(vm, "new", Visibility::Public, MethodBody::Undefined);
    }
}

/// The block of a method that cannot do without one.
pub(crate) fn needed(vm: &Vm, block: Block) -> Result<Proc> {
    block.ok_or_else(|| vm.no_block_given())
}

/// The Array in one of `holder`'s hidden variables, made on first use.
fn hidden_list(vm: &Vm, holder: Value, name: &'static str) -> Array {
    vm.ivar(holder, name).as_array().unwrap_or_else(|| {
        let list = Array::new(vm);
        vm.init_ivar(holder, name, list);
        list
    })
}

/// A String that is US-ASCII if it can be, as names and descriptions are.
pub(crate) fn plain_str(vm: &Vm, text: &str) -> Str {
    Str::from_bytes(vm, text.as_bytes(), if text.is_ascii() { Encoding::US_ASCII } else { Encoding::UTF_8 })
}

/// The text of a Proc or Thread, which is binary unless it needs an encoding.
fn description_str(vm: &Vm, text: String) -> Str {
    Str::from_bytes(vm, text.as_bytes(), if text.is_ascii() { Encoding::BINARY } else { Encoding::UTF_8 })
}

/// Gives a warning only where `$VERBOSE` is true.
pub(crate) fn warn_if_verbose(vm: &Vm, message: impl AsRef<str>) -> Result<()> {
    vm.warn_if_verbose(message)
}
