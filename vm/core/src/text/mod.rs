//! String, Symbol, Regexp, Encoding and formatting.

mod converter;
mod encoding;
mod escape;
mod format;
mod match_data;
mod pack;
pub mod regexp;
pub(crate) mod string;
mod symbol;
mod transcode;

pub use encoding::{default_external, default_internal, encoding_object, to_encoding};
pub(crate) use encoding::{encode_char, find_encoding, is_encoding, locale_encoding, require_ascii_compatible};
pub use escape::inspect;
pub(crate) use format::Printing as FormattedPrinting;
pub use format::format;
use jacinth_runtime::{CoreHooks, Nilable, Str, Vm};
pub use string::compare;
pub use symbol::{inspect_symbol, intern, is_plain_key};
pub use transcode::transcode;
pub(crate) use transcode::{Options as ConversionOptions, Transcoder, transcode_if_possible};

pub(crate) fn define(vm: &Vm) {
    encoding::define(vm);
    string::define(vm);
    symbol::define(vm);
    regexp::define(vm);
    match_data::Methods::define(vm);
    format::define(vm);
    pack::define(vm);
    transcode::define(vm);
    converter::define(vm);
    vm.core_hooks.get_or_init(|| CoreHooks {
        regexp: regexp::literal,
        match_part: match_data::part,
        encoding: encoding_object,
    });
}

/// `$/`, where a program has changed it; the inner `None` is nil.
#[inline]
pub(crate) fn changed_line_separator(vm: &Vm) -> Option<Nilable<Str>> {
    let separator = vm.global("$/").value.get().as_str();
    separator.is_none_or(|text| text.bytes() != b"\n").then_some(Nilable(separator))
}

/// Ruby's white space, which unlike Rust's includes the vertical tab.
#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}
