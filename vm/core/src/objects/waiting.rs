//! Waiting for another thread, and noticing when none is left that could end the wait.
//!
//! A list of waiters is an Array of Threads. A thread that waits without a time limit has `%stuck` set until something
//! wakes it.

use jacinth_runtime::{Array, Builtin, Result, Thread, Value, Vm};
use std::time::{Duration, Instant};

/// When a wait ends at the latest; `None` for never.
pub(super) type Deadline = Option<Instant>;

/// The deadline for a number of seconds, or for nil. A negative number has already passed.
pub(super) fn deadline_in(vm: &Vm, seconds: Value) -> Result<Deadline> {
    let Some(seconds) = seconds.non_nil().map(|seconds| vm.coerce::<f64>(seconds)).transpose()? else {
        return Ok(None);
    };
    Ok(Duration::try_from_secs_f64(seconds.max(0.0)).ok().and_then(|duration| Instant::now().checked_add(duration)))
}

/// Like [`deadline_in`], for `sleep`'s stricter argument.
pub(super) fn interval(vm: &Vm, seconds: Value) -> Result<Deadline> {
    if !seconds.is_nil() && !vm.is_a(seconds, Builtin::Numeric) {
        let parts = vm.try_call(seconds, "divmod", &[1.into()])?.and_then(Value::as_array);
        let refusal = || vm.type_error(format!("can't convert {} into time interval", vm.class_name_of(seconds)));
        let parts = parts.ok_or_else(refusal)?;
        return interval(vm, vm.float(vm.coerce::<f64>(parts.at(0))? + vm.coerce::<f64>(parts.at(1))?));
    } else if !seconds.is_nil() && vm.coerce::<f64>(seconds)? < 0.0 {
        return Err(vm.argument_error("time interval must not be negative"));
    }
    deadline_in(vm, seconds)
}

pub(super) fn main_thread(vm: &Vm) -> Thread {
    vm.threads.borrow()[0]
}

pub(super) fn wake(vm: &Vm, thread: Thread) {
    vm.init_ivar(thread, "%stuck", false);
    thread.is_sleeping.set(false);
    thread.doorbell.wake();
}

/// Has `thread` raise an exception or make a jump.
pub(super) fn interrupt(vm: &Vm, thread: Thread, thrown: Value) {
    thread.interrupt(thrown);
    wake(vm, thread);
}

/// Takes the first of `waiters` off the list.
fn first_waiter(waiters: Array) -> Option<Thread> {
    let first = waiters.get(0)?.as_data();
    waiters.drop_front(1);
    first
}

#[inline]
pub(super) fn wake_one(vm: &Vm, waiters: Array) {
    first_waiter(waiters).into_iter().for_each(|thread| wake(vm, thread));
}

pub(super) fn wake_all(vm: &Vm, waiters: Array) {
    std::iter::from_fn(|| first_waiter(waiters)).for_each(|thread| wake(vm, thread));
}

/// Raises in the main thread if every thread but `leaving` is stuck. Once there is a bridge, a thread that Ruby has not
/// met may yet call in; and a signal's handler may end a wait too.
pub(super) fn check_for_deadlock(vm: &Vm, leaving: Option<Thread>) {
    let is_idle = |&thread: &Thread| Some(thread) == leaving || vm.ivar(thread, "%stuck").is_truthy();
    let is_wanted = !vm.ivar(vm.class(Builtin::Thread), "%ignore_deadlock").is_truthy();
    if is_wanted && !vm.has_crossed() && vm.threads.borrow().iter().all(is_idle) && !crate::system::has_traps(vm) {
        let fatal = vm.ivar(vm.class(Builtin::Thread), "%fatal").as_module().unwrap_or(vm.class(Builtin::ThreadError));
        interrupt(vm, main_thread(vm), vm.exception(fatal, "No live threads left. Deadlock?"));
    }
}

/// Sleeps until woken, or until `deadline`; says whether there was still time to.
pub(super) fn doze(vm: &Vm, deadline: Deadline, can_deadlock: bool) -> Result<bool> {
    let (thread, left) = (vm.current_thread(), deadline.map(|end| end.saturating_duration_since(Instant::now())));
    if left == Some(Duration::ZERO) {
        return vm.deliver_interrupts(true).map(|()| false);
    } else if left.is_none() && can_deadlock {
        vm.deliver_interrupts(true)?;
        vm.init_ivar(thread, "%stuck", true);
        check_for_deadlock(vm, None);
    }
    let outcome = vm.sleep(left);
    vm.init_ivar(thread, "%stuck", false);
    outcome.map(|_| true)
}

/// Waits among `waiters` until `is_ready`, and says whether that came before `deadline`.
#[inline]
pub(super) fn wait_until(vm: &Vm, waiters: Array, deadline: Deadline, is_ready: impl Fn() -> bool) -> Result<bool> {
    while !is_ready() {
        waiters.push(vm, vm.current_thread());
        let outcome = doze(vm, deadline, true);
        leave(vm, waiters);
        if outcome.is_err() && is_ready() {
            wake_one(vm, waiters);
        }
        if !outcome? {
            return Ok(is_ready());
        }
    }
    Ok(true)
}

/// Takes the current thread off a list, if it is still there.
pub(super) fn leave(vm: &Vm, waiters: Array) {
    if let Some(index) = waiters.iter().position(|waiter| waiter == vm.current_thread().into()) {
        waiters.splice(vm, index..index + 1, &[]);
    }
}

/// The threads that wait for `thread` to end.
pub(super) fn mourners(vm: &Vm, thread: Thread) -> Array {
    super::hidden_list(vm, thread.into(), "%mourners")
}

/// Sleeps until `deadline`, or until [`end_sleep`]; says whether it was the latter.
pub(super) fn sleep(vm: &Vm, deadline: Deadline, can_deadlock: bool) -> Result<bool> {
    let thread = vm.current_thread();
    vm.init_ivar(thread, "%woken", false);
    while doze(vm, deadline, can_deadlock)? {
        if vm.ivar(thread, "%woken").is_truthy() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `Kernel#sleep`, which the thread's `ends_sleep` may cut short.
pub(super) fn sleep_attentively(vm: &Vm, deadline: Deadline) -> Result<()> {
    let Some(ends_sleep) = vm.current_thread().ends_sleep.get() else { return sleep(vm, deadline, false).map(drop) };
    let mut pause = Duration::from_millis(10);
    loop {
        let next = Instant::now() + pause;
        if deadline.is_some_and(|deadline| deadline <= next) {
            return sleep(vm, deadline, false).map(drop);
        }
        // A wake-up may come while the question is being asked.
        if sleep(vm, Some(next), false)? || ends_sleep(vm)? || vm.ivar(vm.current_thread(), "%woken").is_truthy() {
            return Ok(());
        }
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

/// `Thread#wakeup`
pub(super) fn end_sleep(vm: &Vm, thread: Thread) {
    vm.init_ivar(thread, "%woken", true);
    wake(vm, thread);
}

/// Ends the sleep of the first of `waiters`, and says whether there was one.
pub(super) fn signal(vm: &Vm, waiters: Array) -> bool {
    first_waiter(waiters).inspect(|&thread| end_sleep(vm, thread)).is_some()
}
