//! The methods of IO and File that ask or wait for the descriptor itself.

use super::io::{Io, to_io, writer};
use super::polling::{self, check, interval, watch};
use super::stream::{borrow_file, control};
use super::{errno, to_int};
use jacinth_runtime::{Array, Builtin, Nilable, Rest, Result, Str, Value, Vm, ruby_class};
use std::io::IsTerminal;
use std::os::fd::RawFd;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

const READABLE: i16 = libc::POLLIN;
const WRITABLE: i16 = libc::POLLOUT;
const PRIORITY: i16 = libc::POLLPRI;

pub(super) fn define(vm: &Vm) {
    for (name, event) in [("READABLE", READABLE), ("WRITABLE", WRITABLE), ("PRIORITY", PRIORITY)] {
        vm.class(Builtin::IO).define_constant(vm, name, i32::from(event));
    }
    Methods::define(vm);
    Files::define(vm);
}

fn has_input(io: Io) -> bool {
    io.stream.input.len() + io.decoded.len() > 0
}

/// Those of `events` that have come about within `timeout`, which is the stream's own where it is nil.
fn wait_for(vm: &Vm, io: Io, events: i16, timeout: Option<Value>) -> Result<i16> {
    let timeout = interval(vm, timeout.into())?.or(io.stream.timeout.get().filter(|_| Value::from(timeout).is_nil()));
    io.stream.descriptor(vm)?;
    if events & READABLE != 0 && has_input(io) {
        return Ok(READABLE);
    }
    let found = io.stream.wait(vm, events, timeout)?;
    Ok(if found & (libc::POLLHUP | libc::POLLERR | libc::POLLNVAL) != 0 { events & !PRIORITY } else { found & events })
}

/// Calls `fcntl` or `ioctl` with a number, or with a String that the system may read and write.
fn with_argument(vm: &Vm, io: Io, argument: Option<Value>, call: impl Fn(RawFd, usize) -> i32 + Sync) -> Result<i32> {
    let argument = argument.unwrap_or_default();
    let is_number = argument.as_integer().is_some();
    if is_number || matches!(argument, Value::NIL | Value::FALSE | Value::TRUE) {
        let number = if is_number { vm.coerce::<i64>(argument)? as usize } else { argument.is_truthy().into() };
        return io.settled(vm, |fd| vm.blocking(|| check(call(fd, number))));
    }
    let text: Str = vm.coerce(argument)?;
    vm.check_frozen(text)?;
    // The size of a request's structure is written in 14 bits at most.
    let (shown, mut bytes) = (text.len().max(256), text.bytes().to_vec());
    bytes.resize(shown.max(1 << 14), 0);
    let address = bytes.as_mut_ptr() as usize;
    let result = io.settled(vm, |fd| vm.blocking(|| check(call(fd, address))))?;
    text.splice(vm, 0..text.len(), &bytes[..shown]);
    Ok(result)
}

#[ruby_class("IO")]
impl Methods {
    #[method(alias = "to_i")]
    fn fileno(vm: &Vm, this: Io) -> Result<i32> {
        this.stream.descriptor(vm)
    }

    #[method("tty?", alias = "isatty")]
    fn is_terminal(vm: &Vm, this: Io) -> Result<bool> {
        Ok(borrow_file(this.stream.descriptor(vm)?).is_terminal())
    }

    #[method]
    fn fcntl(vm: &Vm, this: Io, command: Value, argument: Option<Value>) -> Result<i32> {
        let command = to_int(vm, command)?;
        // SAFETY: the argument is a buffer larger than any structure, or a number that the program answers for.
        with_argument(vm, this, argument, |fd, argument| unsafe { libc::fcntl(fd, command, argument) })
    }

    #[method]
    fn ioctl(vm: &Vm, this: Io, request: i64, argument: Option<Value>) -> Result<i32> {
        // SAFETY: as for `fcntl`.
        with_argument(vm, this, argument, |fd, argument| unsafe { libc::ioctl(fd, request as _, argument) })
    }

    #[method("close_on_exec?")]
    fn closes_on_exec(vm: &Vm, this: Io) -> Result<bool> {
        Ok(this.settled(vm, |fd| control(fd, libc::F_GETFD, 0))? & libc::FD_CLOEXEC != 0)
    }

    #[method("close_on_exec=")]
    fn set_close_on_exec(vm: &Vm, this: Io, is_wanted: bool) -> Result<()> {
        let flags = if is_wanted { libc::FD_CLOEXEC } else { 0 };
        [this, writer(this)].iter().try_for_each(|io| io.settled(vm, |fd| control(fd, libc::F_SETFD, flags).map(drop)))
    }

    /// Advice is free to be ignored, so it is only checked.
    #[method]
    fn advise(
        vm: &Vm,
        this: Io,
        advice: Value,
        _offset: Option<Nilable<i64>>,
        _len: Option<Nilable<i64>>,
    ) -> Result<()> {
        let name = advice.as_symbol().ok_or_else(|| vm.wrong_type(advice, "Symbol"))?.text(vm);
        if !["normal", "sequential", "random", "willneed", "dontneed", "noreuse"].contains(&&*name) {
            return Err(vm.not_implemented(format!("Unsupported advice: {}", vm.inspect(advice)?)));
        }
        this.stream.descriptor(vm).map(drop)
    }

    #[method]
    fn timeout(vm: &Vm, this: Io) -> Value {
        vm.ivar(this, "%timeout")
    }

    #[method("timeout=")]
    fn set_timeout(vm: &Vm, this: Io, seconds: Value) -> Result<Io> {
        let timeout = interval(vm, seconds)?;
        [this, writer(this)].iter().for_each(|io| io.stream.timeout.set(timeout));
        vm.init_ivar(this, "%timeout", seconds);
        Ok(this)
    }

    #[method]
    fn wait_readable(vm: &Vm, this: Io, timeout: Option<Value>) -> Result<Option<Io>> {
        this.for_reading(vm)?;
        Ok((wait_for(vm, this, READABLE, timeout)? != 0).then_some(this))
    }

    #[method]
    fn wait_writable(vm: &Vm, this: Io, timeout: Option<Value>) -> Result<Option<Io>> {
        writer(this).for_writing(vm)?;
        Ok((wait_for(vm, writer(this), WRITABLE, timeout)? != 0).then_some(this))
    }

    #[method]
    fn wait_priority(vm: &Vm, this: Io, timeout: Option<Value>) -> Result<Option<Io>> {
        this.for_reading(vm)?;
        Ok((wait_for(vm, this, PRIORITY, timeout)? != 0).then_some(this))
    }

    /// `wait(events, timeout) -> events or nil`, `wait(timeout, *modes) -> self or nil`
    #[method]
    fn wait(vm: &Vm, this: Io, arguments: Rest<'_>) -> Result<Option<Value>> {
        if let &[events, timeout] = arguments
            && arguments.iter().all(|argument| argument.as_symbol().is_none())
        {
            let events = Some(to_int(vm, events)?).filter(|&events| events > 0);
            let events = events.ok_or_else(|| vm.argument_error("Events must be positive integer!"))? as i16;
            return Ok(Some(wait_for(vm, this, events, Some(timeout))?)
                .filter(|&found| found != 0)
                .map(|found| i32::from(found).into()));
        }
        let (mut events, mut timeout) = (0, None);
        for &argument in arguments {
            events |= match argument.as_symbol().map(|mode| mode.text(vm)).as_deref() {
                Some("r" | "read" | "readable") => READABLE,
                Some("w" | "write" | "writable") => WRITABLE,
                Some("rw" | "read_write" | "readable_writable") => READABLE | WRITABLE,
                Some(other) => return Err(vm.argument_error(format!("unsupported mode: {other}"))),
                None if timeout.replace(argument).is_some() => {
                    return Err(vm.argument_error("timeout given more than once"));
                }
                None => 0,
            };
        }
        Ok((wait_for(vm, this, if events == 0 { READABLE } else { events }, timeout)? != 0).then_some(this.into()))
    }

    #[method(singleton)]
    fn select(
        vm: &Vm,
        reads: Value,
        writes: Option<Value>,
        errors: Option<Value>,
        timeout: Option<Value>,
    ) -> Result<Option<Array>> {
        let timeout = interval(vm, timeout.into())?;
        let (lists, streams, mut watched) = (Array::new(vm), Array::new(vm), Vec::new());
        for (list, events) in [reads, writes.into(), errors.into()].into_iter().zip([READABLE, WRITABLE, PRIORITY]) {
            let list = list.non_nil().map(|list| list.as_array().ok_or_else(|| vm.wrong_type(list, "Array")));
            let list = list.transpose()?.map_or_else(|| Array::new(vm), |list| list.dup(vm));
            lists.push(vm, list);
            for object in list.iter() {
                let io = to_io(vm, object)?;
                let io = if events == WRITABLE { writer(io) } else { io };
                watched.push(watch(io.stream.descriptor(vm)?, events));
                streams.push(vm, io);
            }
        }
        let all = || streams.iter().filter_map(Value::as_data);
        let buffered: Vec<_> =
            all().zip(&watched).map(|(io, entry)| entry.events == READABLE && has_input(io)).collect();
        let still_open = || all().try_for_each(|io: Io| io.stream.descriptor(vm).map(drop));
        let is_any_ready = polling::poll(&mut watched, 0)
            || buffered.contains(&true)
            || polling::wait(vm, &mut watched, timeout, still_open)?;
        if watched.iter().any(|entry| entry.revents & libc::POLLNVAL != 0) {
            return Err(errno(vm, libc::EBADF));
        }
        let is_ready = |entry: &libc::pollfd| entry.revents & if entry.events == PRIORITY { PRIORITY } else { !0 } != 0;
        let mut ready = watched.iter().zip(buffered).map(|(entry, buffered)| buffered || is_ready(entry));
        let pick = |list: Array| Array::collect(vm, list.iter().filter(|_| ready.next() == Some(true)));
        Ok(is_any_ready.then(|| Array::collect(vm, lists.iter().filter_map(Value::as_array).map(pick))))
    }
}

#[ruby_class("File")]
impl Files {
    #[method]
    fn truncate(vm: &Vm, this: Io, len: i64) -> Result<i32> {
        this.for_writing(vm)?;
        // SAFETY: the call touches no memory.
        this.settled(vm, |fd| check(unsafe { libc::ftruncate(fd, len) }))
    }

    #[method]
    fn chmod(vm: &Vm, this: Io, mode: Value) -> Result<i32> {
        let permissions = std::fs::Permissions::from_mode(to_int(vm, mode)? as u32);
        this.settled(vm, |fd| borrow_file(fd).set_permissions(permissions)).map(|()| 0)
    }

    #[method]
    fn chown(vm: &Vm, this: Io, owner: Nilable<i64>, group: Nilable<i64>) -> Result<i32> {
        let [owner, group] = [owner, group].map(super::files::identity);
        this.settled(vm, |fd| std::os::unix::fs::fchown(&*borrow_file(fd), owner, group)).map(|()| 0)
    }

    /// Trying again and again, rather than blocking, lets interrupts end the wait.
    #[method]
    fn flock(vm: &Vm, this: Io, operation: Value) -> Result<Value> {
        let operation = to_int(vm, operation)?;
        loop {
            // SAFETY: the call touches no memory.
            let is_taken =
                this.settled(vm, |fd| match check(unsafe { libc::flock(fd, operation | libc::LOCK_NB) }) {
                    Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => Ok(false),
                    outcome => outcome.map(|_| true),
                })?;
            if is_taken || operation & libc::LOCK_NB != 0 {
                return Ok(if is_taken { 0.into() } else { Value::FALSE });
            }
            vm.sleep(Some(Duration::from_millis(5)))?;
        }
    }
}
