//! Text algorithms that know no VM.

mod encoding;

pub use encoding::{CodeRange, Encoding};
