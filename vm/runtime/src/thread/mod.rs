//! Threads, fibers, and the lock that they share.
//!
//! Ruby code runs only on stacks of ours. Each OS thread's own stack, the *host*, runs whatever must not hold the lock:
//! blocking system calls, and Java. The lock is given up only there, after a switch has saved Ruby's registers, so
//! the collector can always scan a thread that does not hold it.

mod fiber;
mod fork;
mod lock;
mod port;
mod ruby_thread;
mod switch;

pub use fiber::*;
pub(crate) use lock::Lock;
pub use port::*;
pub use ruby_thread::*;
pub use switch::Context;
pub(crate) use switch::with_saved_registers;
