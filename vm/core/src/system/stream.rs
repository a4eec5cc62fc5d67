//! A file descriptor with its buffers.
//!
//! Standard output is buffered, yet stays in program order with everything else that writes there: it is flushed
//! before each crossing into Java, each blocking operation, and each write to another stream.
//!
//! No buffer is borrowed across a blocking operation, since other threads run meanwhile.

use super::os_error;
use jacinth_runtime::{Doorbell, Extension, Result, Vm};
use std::cell::{Cell, OnceCell, RefCell};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};

const BUFFER: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Streams {
    pub stdout: OnceCell<Rc<Stream>>,
    /// Those that may hold output at exit.
    all: RefCell<Vec<Weak<Stream>>>,
}

impl Extension for Streams {}

#[derive(Default)]
pub(super) struct Stream {
    /// Negative once closed.
    pub fd: Cell<RawFd>,
    pub sync: Cell<bool>,
    pub autoclose: Cell<bool>,
    /// Whether a write may have to wait for another thread of ours, and so must give up the lock.
    pub is_pipe: Cell<bool>,
    output: RefCell<Vec<u8>>,
    input: RefCell<Vec<u8>>,
    /// How much of `input` has been handed out.
    consumed: Cell<usize>,
    waiters: RefCell<Vec<Arc<Doorbell>>>,
}

/// The descriptor as a file that does not close it.
pub(super) fn borrow_file(fd: RawFd) -> ManuallyDrop<File> {
    // SAFETY: the file is never dropped, and calls on a descriptor that is no longer open merely fail.
    ManuallyDrop::new(unsafe { File::from_raw_fd(fd) })
}

/// The outcome of a C call that gives a negative number on failure.
pub(super) fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Writes all buffered output. Call it before the process ends.
pub fn flush_output(vm: &Vm) {
    vm.extension::<Streams>().all.borrow().iter().filter_map(Weak::upgrade).for_each(|stream| _ = stream.drain());
}

fn flush_stdout(vm: &Vm) {
    vm.extension::<Streams>().stdout.get().inspect(|stream| _ = stream.drain());
}

pub(super) fn watch(fd: RawFd, events: i16) -> libc::pollfd {
    libc::pollfd { fd, events, revents: 0 }
}

fn poll(watched: &mut [libc::pollfd], milliseconds: i32) -> bool {
    // SAFETY: the call writes only within the slice.
    unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, milliseconds) > 0 }
}

/// Waits until any of `watched` is ready, which it reports, or `timeout` is over. Interrupts end the wait, and so does
/// an error from `recheck`.
pub(super) fn wait(
    vm: &Vm,
    watched: &mut Vec<libc::pollfd>,
    timeout: Option<Duration>,
    recheck: impl Fn() -> Result<()>,
) -> Result<bool> {
    let (thread, deadline) = (vm.current_thread(), timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
    while !poll(watched, 0) {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some_and(|left| left.is_zero()) {
            return Ok(false);
        }
        let (alarm, trigger) = UnixStream::pair().map_err(|error| os_error(vm, error, ""))?;
        let former =
            thread.doorbell.set_unblocker(Some(Arc::new(move || _ = trigger.shutdown(std::net::Shutdown::Both))));
        let outcome = vm.deliver_interrupts(true).map(|()| {
            let milliseconds = left.map_or(-1, |left| left.as_micros().div_ceil(1000).min(1 << 30) as i32);
            watched.push(watch(alarm.as_raw_fd(), libc::POLLIN));
            thread.is_sleeping.set(true);
            vm.blocking(|| poll(watched, milliseconds));
            thread.is_sleeping.set(false);
            watched.pop();
        });
        thread.doorbell.set_unblocker(former);
        outcome.and_then(|()| vm.deliver_interrupts(true)).and_then(|()| recheck())?;
    }
    Ok(true)
}

/// Writes `pending`, and leaves in it whatever could not be written.
fn write_fully(fd: RawFd, pending: &mut Vec<u8>) -> io::Result<()> {
    let mut written = 0;
    let outcome = loop {
        if written == pending.len() {
            break Ok(());
        }
        match borrow_file(fd).write(&pending[written..]) {
            Ok(len) => written += len,
            Err(error) if error.kind() == ErrorKind::WouldBlock => _ = poll(&mut [watch(fd, libc::POLLOUT)], -1),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => break Err(error),
        }
    };
    pending.drain(..written);
    outcome
}

impl Stream {
    pub fn new(vm: &Vm) -> Rc<Stream> {
        let stream = Rc::new(Stream::default());
        stream.fd.set(-1);
        let mut all = vm.extension::<Streams>().all.borrow_mut();
        if all.len() == all.capacity() {
            all.retain(|other| other.strong_count() > 0);
            let len = all.len();
            all.reserve(len);
        }
        all.push(Rc::downgrade(&stream));
        stream
    }

    #[inline]
    pub fn descriptor(&self, vm: &Vm) -> Result<RawFd> {
        Some(self.fd.get()).filter(|&fd| fd >= 0).ok_or_else(|| vm.io_error("closed stream"))
    }

    /// What cannot be written stays, so that where the error is ignored, the next flush reports it.
    fn drain(&self) -> io::Result<()> {
        if self.fd.get() < 0 { Ok(()) } else { write_fully(self.fd.get(), &mut self.output.borrow_mut()) }
    }

    /// Adds to the buffer; [`Stream::finish_write`] must follow.
    #[inline]
    pub fn put(&self, bytes: &[u8]) {
        self.output.borrow_mut().extend_from_slice(bytes);
    }

    #[inline]
    pub fn finish_write(&self, vm: &Vm) -> Result<()> {
        if self.sync.get() || self.output.borrow().len() >= BUFFER {
            return self.flush(vm);
        }
        if self.fd.get() == libc::STDOUT_FILENO {
            vm.before_crossing.set(Some(flush_stdout));
        }
        Ok(())
    }

    pub fn flush(&self, vm: &Vm) -> Result<()> {
        let fd = self.descriptor(vm)?;
        if self.output.borrow().is_empty() {
            return Ok(());
        }
        if self.is_pipe.get() {
            // A pipe that is ready takes this much without blocking, which keeps the wait interruptible.
            return self.output.take().chunks(libc::PIPE_BUF).try_for_each(|chunk| {
                self.wait(vm, libc::POLLOUT, None)?;
                vm.blocking(|| write_fully(fd, &mut chunk.to_vec())).map_err(|error| os_error(vm, error, ""))
            });
        }
        if fd != libc::STDOUT_FILENO {
            flush_stdout(vm);
        }
        let outcome = self.drain();
        self.output.borrow_mut().clear();
        self.output.borrow_mut().shrink_to(4 * BUFFER);
        outcome.map_err(|error| {
            let is_unwanted = fd == libc::STDOUT_FILENO && error.kind() == ErrorKind::BrokenPipe;
            let exception = vm.take_thrown(os_error(vm, error, ""));
            if is_unwanted {
                // Left unrescued, it ends the program quietly, as in `jacinth script.rb | head`.
                vm.init_ivar(exception, "%signo", libc::SIGPIPE);
            }
            vm.rethrow(exception)
        })
    }

    pub fn wait(&self, vm: &Vm, events: i16, timeout: Option<Duration>) -> Result<bool> {
        let (mut watched, doorbell) = (vec![watch(self.descriptor(vm)?, events)], vm.current_thread().doorbell.clone());
        self.waiters.borrow_mut().push(doorbell.clone());
        let still_open =
            || if self.fd.get() < 0 { Err(vm.io_error("stream closed in another thread")) } else { Ok(()) };
        let ready = wait(vm, &mut watched, timeout, still_open);
        self.waiters.borrow_mut().retain(|waiter| !Arc::ptr_eq(waiter, &doorbell));
        ready
    }

    /// Lends what has been read ahead.
    #[inline]
    pub fn with_input<T>(&self, user: impl FnOnce(&[u8]) -> T) -> T {
        user(&self.input.borrow()[self.consumed.get()..])
    }

    #[inline]
    pub fn consume(&self, len: usize) {
        self.consumed.update(|consumed| consumed + len);
    }

    pub fn unread(&self, bytes: &[u8]) {
        self.input.borrow_mut().splice(..self.consumed.take(), bytes.iter().copied());
    }

    /// Reads further ahead; says whether there was more.
    pub fn fill(&self, vm: &Vm) -> Result<bool> {
        self.flush(vm)?;
        let mut chunk = vec![0; self.with_input(<[u8]>::len).clamp(BUFFER, 4 << 20)];
        loop {
            self.wait(vm, libc::POLLIN, None)?;
            let fd = self.descriptor(vm)?;
            match vm.blocking(|| borrow_file(fd).read(&mut chunk)) {
                Ok(len) => {
                    self.unread(b"");
                    self.input.borrow_mut().extend_from_slice(&chunk[..len]);
                    return Ok(len > 0);
                }
                Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
                Err(error) => return Err(os_error(vm, error, "")),
            }
        }
    }

    /// Makes the descriptor's position the one that Ruby sees, where it has a position.
    #[inline]
    pub fn give_back_input(&self) {
        let ahead = self.with_input(<[u8]>::len) as i64;
        if ahead > 0 && borrow_file(self.fd.get()).seek(SeekFrom::Current(-ahead)).is_ok() {
            self.discard_input();
        }
    }

    pub fn discard_input(&self) {
        self.input.take();
        self.consumed.set(0);
    }

    pub fn close(&self, vm: &Vm) -> Result<()> {
        vm.ensure(self.flush(vm), || {
            let fd = self.fd.replace(-1);
            self.discard_input();
            self.output.take();
            self.waiters.take().iter().for_each(|waiter| waiter.ring());
            // The standard descriptors stay open, or the next file to be opened would take their place.
            // SAFETY: the descriptor was this stream's, which has forgotten it.
            let closed = if fd > 2 && self.autoclose.get() { check(unsafe { libc::close(fd) }) } else { Ok(0) };
            closed.map(drop).map_err(|error| os_error(vm, error, ""))
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        _ = self.drain();
        if self.autoclose.get() && self.fd.get() > 2 {
            // SAFETY: the descriptor is this stream's, and nothing uses it afterwards.
            unsafe { libc::close(self.fd.get()) };
        }
    }
}
