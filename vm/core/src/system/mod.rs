//! IO, files, processes, signals, the environment and the clock.

mod env;
mod errno;
mod files;
mod io;
mod path;
mod print;
mod process;
mod reading;
mod signal;
mod stream;
mod strftime;
mod string_io;
mod time;

pub use env::variable as environment_variable;
pub use errno::os_error;
use jacinth_runtime::Vm;
pub use signal::handle_signals;
pub(crate) use signal::has_traps;
pub use stream::flush_output;
pub use time::{time_from_nanoseconds, time_to_nanoseconds};

pub(crate) fn define(vm: &Vm) {
    errno::define(vm);
    io::define(vm);
    reading::Reading::define(vm);
    print::define(vm);
    files::define(vm);
    path::Paths::define(vm);
    env::define(vm);
    process::define(vm);
    signal::define(vm);
    time::define(vm);
    crate::objects::provide_feature(vm, "stringio", string_io::define);
}
