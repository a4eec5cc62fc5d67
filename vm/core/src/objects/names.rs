//! The checks on names that reflective methods are given.

use jacinth_runtime::{Result, Symbol, Value, Vm};

pub(crate) fn is_identifier(name: &[u8]) -> bool {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().all(is_word)
}

pub(crate) fn is_constant(name: &[u8]) -> bool {
    is_identifier(name) && String::from_utf8_lossy(name).starts_with(char::is_uppercase)
}

pub(super) fn is_local(name: &[u8]) -> bool {
    is_identifier(name) && !is_constant(name)
}

pub(super) fn instance_variable(vm: &Vm, name: Symbol, receiver: Value) -> Result<Symbol> {
    if name.bytes(vm).strip_prefix(b"@").is_some_and(is_identifier) {
        return Ok(name);
    }
    Err(vm.name_error(format!("'{}' is not allowed as an instance variable name", name.text(vm)), name, receiver))
}

pub(super) fn class_variable(vm: &Vm, name: Symbol, receiver: impl Into<Value>) -> Result<Symbol> {
    if name.bytes(vm).strip_prefix(b"@@").is_some_and(is_identifier) {
        return Ok(name);
    }
    Err(vm.name_error(format!("'{}' is not allowed as a class variable name", name.text(vm)), name, receiver))
}

pub(super) fn constant(vm: &Vm, name: Symbol, receiver: impl Into<Value>) -> Result<Symbol> {
    if is_constant(name.bytes(vm)) {
        return Ok(name);
    }
    Err(vm.name_error(format!("wrong constant name {}", name.text(vm)), name, receiver))
}

/// `name` between two pieces of ASCII.
pub(crate) fn affixed(vm: &Vm, prefix: &str, name: Symbol, suffix: &str) -> Symbol {
    vm.intern_bytes(&[prefix.as_bytes(), name.bytes(vm), suffix.as_bytes()].concat(), name.encoding(vm))
}
