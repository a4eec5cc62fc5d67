//! String, Symbol, Regexp, Encoding and formatting.

mod encoding;
mod escape;
mod string;
mod symbol;

pub use encoding::{default_external, default_internal, encoding_object, to_encoding};
pub(crate) use encoding::{encode_char, require_ascii_compatible};
pub use escape::inspect;
use jacinth_runtime::{CoreHooks, Vm};
pub use string::compare;
pub use symbol::{inspect_symbol, is_plain_key};

pub(crate) fn define(vm: &Vm) {
    encoding::define(vm);
    string::define(vm);
    symbol::define(vm);
    vm.core_hooks.get_or_init(|| CoreHooks {
        regexp: |vm, _, _| Err(vm.not_implemented("regexps are not available")),
        match_part: |_, data, _| Ok(data),
        encoding: encoding_object,
    });
}

/// Ruby's white space, which unlike Rust's includes the vertical tab.
#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}
