//! Ruby's core classes: the native halves here, and the Ruby halves under `ruby/`.

pub mod collections;
mod date;
mod marshal;
pub mod numeric;
pub mod objects;
pub mod system;
pub mod text;
mod time;

use jacinth_runtime::{Result, Vm};

/// Defines the core library in a new runtime.
pub fn install(vm: &Vm) -> Result<()> {
    vm.without_collection(|| {
        objects::define(vm);
        numeric::define(vm);
        text::define(vm);
        collections::define(vm);
        system::define(vm);
        time::define(vm);
        date::define(vm);
        marshal::define(vm);
    });
    jacinth_prelude::PROGRAMS.iter().try_for_each(|stored| vm.run_stored(stored).map(drop))?;
    vm.finish_boot();
    Ok(())
}
