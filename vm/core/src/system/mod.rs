//! IO, files, processes, signals and the environment.

mod children;
mod descriptor;
mod directory;
mod env;
mod errno;
mod files;
mod glob;
mod io;
mod mode;
mod opening;
mod path;
mod polling;
mod print;
mod process;
mod reading;
mod signal;
mod stream;
mod string_io;

pub use crate::time::{time_from_nanoseconds, time_to_nanoseconds};
pub use directory::{current_directory, isolate_working_directory, resolve_path};
pub use env::variable as environment_variable;
use errno::errno;
pub use errno::os_error;
use jacinth_runtime::{Result, Value, Vm};
pub use signal::handle_signals;
pub(crate) use signal::{exit_trap, has_traps};
pub use stream::flush_output;

pub(crate) fn define(vm: &Vm) {
    errno::define(vm);
    io::define(vm);
    files::define(vm);
    opening::define(vm);
    descriptor::define(vm);
    reading::Reading::define(vm);
    reading::StrictReading::define(vm);
    reading::DescriptorReading::define(vm);
    print::define(vm);
    path::Paths::define(vm);
    directory::Primitives::define(vm);
    glob::Matching::define(vm);
    glob::Primitives::define(vm);
    env::define(vm);
    process::define(vm);
    children::define(vm);
    signal::define(vm);
    crate::objects::provide_feature(vm, "stringio", string_io::define);
}

/// An argument that C takes as an `int`.
pub(crate) fn to_int(vm: &Vm, value: Value) -> Result<i32> {
    let number: i64 = vm.coerce(value)?;
    i32::try_from(number).map_err(|_| {
        vm.range_error(format!("integer {number} too {} to convert to 'int'", if number < 0 { "small" } else { "big" }))
    })
}

/// An option that must be `true` or `false`.
pub(crate) fn expect_boolean(vm: &Vm, value: Value, name: &str) -> Result<bool> {
    match value {
        Value::TRUE | Value::FALSE => Ok(value.is_truthy()),
        _ => Err(vm.argument_error(format!("expected true or false as {name}: {}", vm.inspect(value)?))),
    }
}
