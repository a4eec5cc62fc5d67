//! The Ruby VM without its core library: values, classes, call sites, the interpreter, fibers and threads.
//!
//! All state hangs off a [`Runtime`]; each Ruby thread reaches it through its own [`Vm`], while it holds the runtime's
//! lock. Three rules bind all code that handles [`Value`]s:
//!
//! - **Any allocation may collect.** Native stacks are scanned, so locals need no rooting, but malloc'd memory is not:
//!   gather values in an [`Array`], never in a `Vec` or `Box`, unless something else keeps them alive.
//! - **Any call into Ruby may change anything.** Storage is never freed while a slice of it is on the stack, but such a
//!   slice goes stale: iterate by index, and take slices again after a call.
//! - **Errors are values.** `Err(Unwind)` says that an exception or jump is pending in the [`Vm`].

extern crate self as jacinth_runtime;

mod assumption;
mod backtrace;
mod class;
mod code;
mod convert;
mod dispatch;
mod error;
mod eval;
mod failure;
mod frame;
mod gc;
mod global;
mod interpreter;
mod native;
mod object;
mod runtime;
mod specials;
mod stats;
mod symbol;
mod thread;
mod value;
mod warning;

pub use assumption::*;
pub use backtrace::*;
pub use class::*;
pub use code::*;
pub use convert::*;
pub use dispatch::*;
pub use error::*;
pub use eval::*;
pub use failure::ruby_backtrace_for_panic;
pub use frame::*;
pub use gc::*;
pub use global::*;
pub use interpreter::*;
pub use jacinth_bytecode as bytecode;
pub use jacinth_compiler::{MAIN_BLOCK, Options as CompileOptions, Switches};
pub use jacinth_macros::ruby_class;
pub use jacinth_text::{CodeRange, Encoding};
pub use native::*;
pub use object::*;
pub use runtime::*;
pub use specials::*;
pub use stats::*;
pub use symbol::*;
pub use thread::*;
pub use value::*;
pub use warning::*;

pub type FastMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;
/// A map that keeps its keys in the order of insertion.
pub type OrderedMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
