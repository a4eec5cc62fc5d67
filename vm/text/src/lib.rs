//! Character encodings, which the runtime's strings need. Nothing here knows the VM.
#![forbid(unsafe_code)]

mod encoding;

pub use encoding::{CodeRange, Encoding, Scheme};
