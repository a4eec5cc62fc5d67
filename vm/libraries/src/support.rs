//! What the libraries that call C share.

use jacinth_runtime::{Encoding, Module, Result, Str, Value, Vm, ruby_class};
use std::ffi::{CStr, CString, c_char};
use std::io;

/// The C library's constants of these names, less any prefix. Only Linux has those after a semicolon.
macro_rules! constants {
    ($prefix:literal: $($name:ident)* $(; $($linux:ident)*)?) => {
        [
            $((stringify!($name), libc::$name as i64),)*
            $($(#[cfg(target_os = "linux")] (stringify!($linux), libc::$linux as i64),)*)?
        ]
        .map(|(name, number)| (&name[$prefix.len()..], number))
    };
    ($($name:ident)* $(; $($linux:ident)*)?) => { constants!("": $($name)* $(; $($linux)*)?) };
}
pub(crate) use constants;

pub(crate) fn define_constants(vm: &Vm, module: Module, constants: impl IntoIterator<Item = (&'static str, i64)>) {
    constants.into_iter().for_each(|(name, number)| module.define_constant(vm, name, vm.integer(number)));
}

pub(crate) fn c_string(vm: &Vm, text: Str) -> Result<CString> {
    CString::new(text.bytes()).map_err(|_| vm.argument_error("string contains null byte"))
}

/// A UTF-8 String, or nil.
///
/// # Safety
/// `text` is null or a C string.
pub(crate) unsafe fn c_text(vm: &Vm, text: *const c_char) -> Value {
    // SAFETY: the caller's promise.
    let bytes = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes());
    bytes.map(|bytes| Str::from_bytes(vm, bytes, Encoding::UTF_8)).into()
}

pub(crate) fn binary(vm: &Vm, bytes: &[u8]) -> Str {
    Str::from_bytes(vm, bytes, Encoding::BINARY)
}

/// The outcome of a C call that gives a negative number on failure.
pub(crate) fn check<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// The conversions of a native method's arguments, for core Ruby.
#[ruby_class("Primitive")]
impl Conversions {
    #[method(hidden)]
    fn library_string(text: Str) -> Str {
        text
    }

    #[method(hidden)]
    fn library_integer(number: i64) -> i64 {
        number
    }
}
