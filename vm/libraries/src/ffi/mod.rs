//! The native half of the `ffi` gem, on which Fiddle stands too.
//!
//! Calling C is unsafe by nature. The `unsafe` blocks here hold only as far as the program tells the truth about its
//! addresses and signatures; what can be checked (null, and the bounds of memory whose size is known) is.

mod call;
mod callback;
mod memory;
mod scalar;

use crate::support::{c_string, constants, define_constants};
use jacinth_runtime::{Builtin, Data, Nilable, Result, Str, Trace, Tracer, Vm, ruby_class};
use libloading::os::unix::Library;
use std::error::Error;
use std::ffi::{OsStr, c_int, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;

pub(crate) fn define(vm: &Vm) -> Result<()> {
    vm.define_module("FFI");
    let libraries = vm.define_class("FFI::DynamicLibrary", Builtin::Object);
    define_constants(vm, libraries, constants!(RTLD_LAZY RTLD_NOW RTLD_GLOBAL RTLD_LOCAL RTLD_NOLOAD RTLD_NODELETE));
    Loading::define(vm);
    memory::define(vm);
    call::Calling::define(vm);
    callback::Callbacks::define(vm);
    run_ruby!(vm, "ffi/types")?;
    run_ruby!(vm, "ffi/pointers")?;
    run_ruby!(vm, "ffi/functions")?;
    run_ruby!(vm, "ffi/structs")?;
    jacinth_core::objects::require(vm, "ffi/ffi".as_ref()).map(drop)
}

/// Never closed, since C may have handed out addresses inside it.
struct Loaded(ManuallyDrop<Library>);

impl Trace for Loaded {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

#[ruby_class("Primitive")]
impl Loading {
    #[method(hidden)]
    fn ffi_open(vm: &Vm, name: Nilable<Str>, flags: i64) -> Result<Data<Loaded>> {
        // SAFETY: the program has asked for the library's initialisers to run.
        let opened = unsafe { Library::open(name.0.map(|name| OsStr::from_bytes(name.bytes())), flags as c_int) };
        opened.map(|library| Data::internal(vm, Loaded(ManuallyDrop::new(library)))).map_err(|error| {
            let (name, reason) =
                (name.0.map_or("[current process]".into(), Str::text), error.source().unwrap_or(&error));
            vm.error(Builtin::LoadError, format!("Could not open library '{name}': {reason}"))
        })
    }

    #[method(hidden)]
    fn ffi_symbol(vm: &Vm, library: Data<Loaded>, name: Str) -> Result<Option<usize>> {
        // SAFETY: the symbol is only taken for an address.
        let symbol = unsafe { library.payload().0.get::<*mut c_void>(c_string(vm, name)?.as_bytes_with_nul()) };
        Ok(symbol.ok().map(|symbol| symbol.into_raw().expose_provenance()))
    }
}
