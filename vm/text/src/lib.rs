//! Character encodings, and conversion between them. Nothing here knows the VM.
#![forbid(unsafe_code)]

mod code_pages;
mod codec;
mod convert;
mod encoding;
mod multibyte;
mod table;

pub use convert::{Converter, Decorators, Fault, FaultKind, Newline, conversion_path};
pub use encoding::{Broken, CodeRange, Encoding, Scheme};
pub use multibyte::Family;
