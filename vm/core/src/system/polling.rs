//! Waiting for descriptors in a way that interrupts can end.

use super::os_error;
use jacinth_runtime::{Builtin, Result, Value, Vm};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A byte written to the second ends a wait that includes the first.
type Alarm = Arc<(UnixStream, UnixStream)>;

thread_local! {
    static ALARM: RefCell<Option<Alarm>> = const { RefCell::new(None) };
}

fn alarm() -> io::Result<Alarm> {
    ALARM.with_borrow_mut(|known| {
        if let Some(alarm) = known {
            return Ok(alarm.clone());
        }
        let pair = UnixStream::pair()?;
        pair.0.set_nonblocking(true).and_then(|()| pair.1.set_nonblocking(true))?;
        Ok(known.insert(Arc::new(pair)).clone())
    })
}

/// A forked process must not share its alarm with its parent.
pub(super) fn forget_alarm() {
    ALARM.take();
}

/// The outcome of a C call that gives a negative number on failure.
pub(super) fn check<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

pub(super) fn watch(fd: RawFd, events: i16) -> libc::pollfd {
    libc::pollfd { fd, events, revents: 0 }
}

pub(super) fn poll(watched: &mut [libc::pollfd], milliseconds: i32) -> bool {
    // SAFETY: the call writes only within the slice.
    unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, milliseconds) > 0 }
}

/// A number of seconds as a time limit; nil and infinity are none.
pub(super) fn interval(vm: &Vm, seconds: Value) -> Result<Option<Duration>> {
    if seconds.is_nil() {
        return Ok(None);
    } else if !vm.is_a(seconds, Builtin::Numeric) {
        return Err(vm.type_error(format!("can't convert {} into time interval", vm.class_name_of(seconds))));
    }
    match vm.coerce::<f64>(seconds)? {
        seconds if seconds.is_nan() => Err(vm.range_error("NaN out of Time range")),
        ..0.0 => Err(vm.argument_error("time interval must not be negative")),
        seconds => Ok(Duration::try_from_secs_f64(seconds).ok()),
    }
}

/// Waits until any of `watched` is ready, which it reports, or `timeout` is over. Interrupts end the wait, and so does
/// an error from `recheck`.
pub(super) fn wait(
    vm: &Vm,
    watched: &mut [libc::pollfd],
    timeout: Option<Duration>,
    recheck: impl Fn() -> Result<()>,
) -> Result<bool> {
    let (thread, deadline) = (vm.current_thread(), timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some_and(|left| left.is_zero()) {
            return Ok(poll(watched, 0));
        }
        let alarm = alarm().map_err(|error| os_error(vm, error, ""))?;
        let mut all = SmallVec::<_, 4>::from(&*watched);
        all.push(watch(alarm.0.as_raw_fd(), libc::POLLIN));
        let trigger = alarm.clone();
        let former = thread.doorbell.set_unblocker(Some(Arc::new(move || _ = (&trigger.1).write(b"!"))));
        let outcome = vm.deliver_interrupts(true).map(|()| {
            let milliseconds = left.map_or(-1, |left| left.as_micros().div_ceil(1000).min(1 << 30) as i32);
            thread.is_sleeping.set(true);
            vm.blocking(|| poll(&mut all, milliseconds));
            thread.is_sleeping.set(false);
        });
        thread.doorbell.set_unblocker(former);
        if all.pop().is_some_and(|entry| entry.revents != 0) {
            _ = (&alarm.0).read(&mut [0; 64]);
        }
        outcome.and_then(|()| vm.deliver_interrupts(true)).and_then(|()| recheck())?;
        // Another thread may have used up what there was before this one had the lock again.
        if all.iter().any(|entry| entry.revents != 0) && poll(watched, 0) {
            return Ok(true);
        }
    }
}
