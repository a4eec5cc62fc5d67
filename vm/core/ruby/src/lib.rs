//! The core methods that are written in Ruby, so that the optimiser sees through them.
//!
//! In these files `Primitive.name` calls a native that users can neither see nor redefine, and `@name` is the hidden
//! variable `%name`. Backtraces leave out their blocks, and methods whose names start with `__`.
#![forbid(unsafe_code)]

/// Stored programs, in the order of their files' names.
pub static PROGRAMS: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// Stored programs that run only when they are needed, under names such as `lazy/set` and `stdlib/timeout`.
pub static LIBRARIES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/libraries.rs"));
