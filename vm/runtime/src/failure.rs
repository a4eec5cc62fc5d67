//! Internal errors: what happens when Jacinth itself panics.
//!
//! A panic may not unwind through compiled code or Java, so it stops at the nearest native method or interpreted frame.
//! There it becomes a `Jacinth::InternalError`, and the runtime counts as failed. The executable ends the process before
//! that, from its panic hook.

use crate::{Builtin, Frame, Result, Unwind, Value, Vm};
use std::any::Any;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Where the Ruby code of this OS thread is, for a panic hook.
pub fn ruby_backtrace_for_panic() -> Vec<String> {
    // SAFETY: this only reads frames and names, and the process is about to end.
    let Some(vm) = (unsafe { Vm::of_this_thread() }) else { return Vec::new() };
    crate::locations_of(vm, &vm.places().filter(|place| place.is_shown()).take(40).collect::<Vec<_>>())
        .iter()
        .map(ToString::to_string)
        .collect()
}

impl Vm {
    #[inline(always)]
    pub fn contain_panic(&self, action: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let frame = self.frame.get();
        catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|panic| Err(self.fail(frame, panic)))
    }

    #[cold]
    #[inline(never)]
    fn fail(&self, frame: *const Frame, panic: Box<dyn Any + Send>) -> Unwind {
        self.frame.set(frame);
        self.abandon_collection();
        self.has_failed.set(true);
        let reason = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let class = self.module_at("Jacinth").own_constant(self.symbol("InternalError"));
        let class = class.and_then(|class| class.value.as_module()).unwrap_or(self.class(Builtin::Exception));
        self.error(class, format!("{}; this is a fault in Jacinth, please report it", reason.unwrap_or("panic")))
    }
}
