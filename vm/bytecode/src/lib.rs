//! Jacinth's instruction set, as plain data.
//!
//! The compiler produces a [`Program`]; the interpreter and the optimising compiler read it. Nothing here refers to a
//! heap or to a runtime, so one program can serve any number of runtimes, each with caches of its own.
#![forbid(unsafe_code)]

mod body;
mod instr;
mod liveness;
mod program;

pub use body::*;
pub use instr::*;
pub use liveness::{Liveness, RegSet};
pub use program::{Program, ProgramRef};
