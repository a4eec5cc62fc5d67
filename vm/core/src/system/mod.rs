//! IO, files, processes, the environment and the clock.

mod env;
mod errno;
mod io;
mod print;
mod process;
mod stream;

pub use errno::os_error;
use jacinth_runtime::Vm;
pub use stream::flush_output;

pub(crate) fn define(vm: &Vm) {
    errno::define(vm);
    io::define(vm);
    print::define(vm);
    env::define(vm);
    process::define(vm);
}
