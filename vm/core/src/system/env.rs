//! The environment, on which core Ruby builds ENV.
//!
//! Changes stay in this runtime and reach the children that it starts. The process's own environment is never written,
//! since Java's threads may read it at any time.

use crate::text::{default_internal, locale_encoding, transcode_if_possible};
use jacinth_runtime::{Array, Builtin, Encoding, Extension, Nilable, OrderedMap, Result, Str, Value, Vm, ruby_class};
use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

pub(super) struct Environment(pub RefCell<OrderedMap<OsString, OsString>>);

impl Default for Environment {
    fn default() -> Environment {
        Environment(RefCell::new(std::env::vars_os().collect()))
    }
}

impl Extension for Environment {}

pub(super) fn define(vm: &Vm) {
    let object = vm.class(Builtin::Object);
    object.define_constant(vm, "ENV", object.layout(vm).allocate(vm));
    Primitives::define(vm);
}

/// A variable as Ruby's ENV has it.
pub fn variable(vm: &Vm, name: impl AsRef<OsStr>) -> Option<OsString> {
    vm.extension::<Environment>().0.borrow().get(name.as_ref()).cloned()
}

fn checked<'a>(vm: &Vm, text: Str, role: &str) -> Result<&'a OsStr> {
    if !text.encoding().is_ascii_compatible() {
        let name = text.encoding().name();
        return Err(vm.argument_error(format!("bad environment variable {role}: ASCII incompatible encoding: {name}")));
    } else if text.bytes().contains(&0) {
        return Err(vm.argument_error(format!("bad environment variable {role}: contains null byte")));
    }
    Ok(OsStr::from_bytes(text.bytes()))
}

fn frozen(vm: &Vm, text: &OsStr) -> Result<Value> {
    let encoding = Some(locale_encoding(vm)).filter(|&locale| locale != Encoding::US_ASCII || text.is_ascii());
    let text = Str::from_bytes(vm, text.as_bytes(), encoding.unwrap_or(Encoding::BINARY));
    Ok(transcode_if_possible(vm, text, default_internal(vm))?.value().freeze())
}

#[ruby_class("Primitive")]
impl Primitives {
    #[method(hidden)]
    fn env_get(vm: &Vm, name: Str) -> Result<Option<Value>> {
        variable(vm, checked(vm, name, "name")?).map(|value| frozen(vm, &value)).transpose()
    }

    #[method(hidden)]
    fn env_set(vm: &Vm, name: Str, value: Nilable<Str>) -> Result<()> {
        let (key, variables) = (checked(vm, name, "name")?, &vm.extension::<Environment>().0);
        if key == "TZ" {
            crate::time::forget_local_zone(vm);
        }
        match value.0.map(|value| checked(vm, value, "value")).transpose()? {
            None => drop(variables.borrow_mut().shift_remove(key)),
            Some(_) if name.is_empty() || name.bytes().contains(&b'=') => {
                return Err(super::os_error(
                    vm,
                    std::io::ErrorKind::InvalidInput.into(),
                    &format!(" - setenv({})", name.text()),
                ));
            }
            Some(value) => drop(variables.borrow_mut().insert(key.into(), value.into())),
        }
        Ok(())
    }

    #[method(hidden)]
    fn env_names(vm: &Vm) -> Result<Array> {
        let names: Vec<_> = vm.extension::<Environment>().0.borrow().keys().cloned().collect();
        Array::try_collect(vm, names.iter().map(|name| frozen(vm, name)))
    }
}
