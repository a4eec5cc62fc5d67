//! A file descriptor with its buffers.
//!
//! Standard output is buffered, yet stays in program order with everything else that writes there: it is flushed
//! before each crossing into Java, each blocking operation, and each write to another stream.
//!
//! No buffer is borrowed across a blocking operation, since other threads run meanwhile.

use super::os_error;
use super::polling::{self, check, poll, watch};
use jacinth_runtime::{Doorbell, Extension, Result, Vm};
use std::cell::{Cell, OnceCell, RefCell};
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Seek, SeekFrom, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

const BUFFER: usize = 32 << 10;
const UNINITIALIZED: RawFd = -2;

#[derive(Default)]
pub(super) struct Streams {
    pub stdout: OnceCell<Rc<Stream>>,
    /// Those that may hold output at exit.
    all: RefCell<Vec<Weak<Stream>>>,
    /// Room to read into, kept between reads.
    spare: RefCell<Vec<u8>>,
}

impl Extension for Streams {}

/// Bytes that wait to be handed on.
#[derive(Default)]
pub(super) struct Queue {
    bytes: RefCell<Vec<u8>>,
    consumed: Cell<usize>,
}

impl Queue {
    #[inline]
    pub fn with<T>(&self, user: impl FnOnce(&[u8]) -> T) -> T {
        user(&self.bytes.borrow()[self.consumed.get()..])
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.with(<[u8]>::len)
    }

    #[inline]
    pub fn consume(&self, len: usize) {
        self.consumed.update(|consumed| consumed + len);
    }

    /// Lends the waiting bytes, to add to.
    #[inline]
    pub fn append<T>(&self, adder: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let mut bytes = self.bytes.borrow_mut();
        if self.consumed.get() > 0 {
            bytes.drain(..self.consumed.take());
        }
        adder(&mut bytes)
    }

    pub fn unread(&self, front: &[u8]) {
        let (mut bytes, end) = (self.bytes.borrow_mut(), self.consumed.get());
        self.consumed.set(end.saturating_sub(front.len()));
        bytes.splice(self.consumed.get()..end, front.iter().copied());
    }

    pub fn clear(&self) {
        self.consumed.set(0);
        let mut bytes = self.bytes.borrow_mut();
        bytes.clear();
        bytes.shrink_to(4 * BUFFER);
    }
}

#[derive(Default)]
pub(super) struct Stream {
    /// Negative unless open.
    pub fd: Cell<RawFd>,
    pub sync: Cell<bool>,
    pub autoclose: Cell<bool>,
    /// Whether a write may have to wait for another thread of ours, and so must not block.
    pub is_pipe: Cell<bool>,
    /// A terminal gets each write at once, whatever `sync` says.
    pub is_terminal: Cell<bool>,
    /// Whether a read never has to wait.
    pub is_regular: Cell<bool>,
    /// The limit of each wait within a read or write.
    pub timeout: Cell<Option<Duration>>,
    pub input: Queue,
    pub output: Queue,
    waiters: RefCell<Vec<Arc<Doorbell>>>,
}

/// The descriptor as a file that does not close it.
pub(super) fn borrow_file(fd: RawFd) -> ManuallyDrop<File> {
    // SAFETY: the file is never dropped, and calls on a descriptor that is no longer open merely fail.
    ManuallyDrop::new(unsafe { File::from_raw_fd(fd) })
}

/// `fcntl` with one of the commands that take an integer or nothing.
pub(super) fn control(fd: RawFd, command: i32, argument: i32) -> io::Result<i32> {
    // SAFETY: such a command touches no memory.
    check(unsafe { libc::fcntl(fd, command, argument) })
}

pub(super) fn set_nonblocking(fd: RawFd, is_wanted: bool) -> io::Result<()> {
    let former = control(fd, libc::F_GETFL, 0)?;
    let flags = if is_wanted { former | libc::O_NONBLOCK } else { former & !libc::O_NONBLOCK };
    if flags == former { Ok(()) } else { control(fd, libc::F_SETFL, flags).map(drop) }
}

/// Adds up to `len` bytes from the descriptor to `bytes`.
pub(super) fn read_onto(fd: RawFd, bytes: &mut Vec<u8>, len: usize) -> io::Result<usize> {
    bytes.try_reserve(len)?;
    // SAFETY: the call writes at most `len` bytes, for which there is room, and says how many.
    unsafe {
        let count = libc::read(fd, bytes.spare_capacity_mut().as_mut_ptr().cast(), len);
        let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
        bytes.set_len(bytes.len() + count);
        Ok(count)
    }
}

/// Writes all buffered output. Call it before the process ends.
pub fn flush_output(vm: &Vm) {
    vm.extension::<Streams>().all.borrow().iter().filter_map(Weak::upgrade).for_each(|stream| _ = stream.drain());
}

fn flush_stdout(vm: &Vm) {
    vm.extension::<Streams>().stdout.get().inspect(|stream| _ = stream.drain());
}

/// Blocks until `pending` is written, and leaves in it whatever could not be.
fn write_fully(fd: RawFd, pending: &mut &[u8]) -> io::Result<()> {
    while !pending.is_empty() {
        match borrow_file(fd).write(pending) {
            Ok(len) => *pending = &pending[len..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => _ = poll(&mut [watch(fd, libc::POLLOUT)], -1),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn must_wait(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock)
}

impl Stream {
    pub fn new(vm: &Vm) -> Rc<Stream> {
        let stream = Rc::new(Stream::default());
        stream.fd.set(UNINITIALIZED);
        let mut all = vm.extension::<Streams>().all.borrow_mut();
        if all.len() == all.capacity() {
            all.retain(|other| other.strong_count() > 0);
            let len = all.len();
            all.reserve(len);
        }
        all.push(Rc::downgrade(&stream));
        stream
    }

    /// Takes on a descriptor, or a new meaning of the present one.
    pub fn attach(&self, fd: RawFd) {
        self.fd.set(fd);
        self.input.clear();
        self.is_regular.set(borrow_file(fd).metadata().is_ok_and(|metadata| metadata.is_file()));
        self.is_pipe.set(!self.is_regular.get());
        self.is_terminal.set(self.is_pipe.get() && borrow_file(fd).is_terminal());
    }

    #[inline]
    pub fn descriptor(&self, vm: &Vm) -> Result<RawFd> {
        match self.fd.get() {
            fd @ 0.. => Ok(fd),
            UNINITIALIZED => Err(vm.io_error("uninitialized stream")),
            _ => Err(vm.io_error("closed stream")),
        }
    }

    /// What cannot be written stays, so that where the error is ignored, the next flush reports it.
    fn drain(&self) -> io::Result<()> {
        let (outcome, written) = self.output.with(|all| {
            let mut rest = all;
            (if self.fd.get() < 0 { Ok(()) } else { write_fully(self.fd.get(), &mut rest) }, all.len() - rest.len())
        });
        self.output.consume(written);
        outcome
    }

    /// Writes, or adds to the buffer; [`Stream::finish_write`] must follow.
    #[inline]
    pub fn put(&self, vm: &Vm, mut bytes: &[u8]) -> Result<()> {
        if bytes.len() < BUFFER || self.is_pipe.get() {
            self.output.append(|output| output.extend_from_slice(bytes));
            return Ok(());
        }
        self.flush(vm)?;
        flush_stdout(vm);
        write_fully(self.fd.get(), &mut bytes).map_err(|error| self.write_error(vm, error))
    }

    #[inline]
    pub fn finish_write(&self, vm: &Vm) -> Result<()> {
        if self.sync.get() || self.is_terminal.get() || self.output.len() >= BUFFER {
            return self.flush(vm);
        }
        if self.fd.get() == libc::STDOUT_FILENO {
            vm.before_crossing.set(Some(flush_stdout));
        }
        Ok(())
    }

    pub fn flush(&self, vm: &Vm) -> Result<()> {
        let fd = self.descriptor(vm)?;
        if self.output.len() == 0 {
            return Ok(());
        }
        if fd != libc::STDOUT_FILENO {
            flush_stdout(vm);
        }
        let outcome = if self.is_pipe.get() {
            self.flush_pipe(vm, fd)
        } else {
            self.drain().map_err(|error| self.write_error(vm, error))
        };
        // What a buffered pipe has refused stays, so that closing it reports the loss too.
        if outcome.is_ok() || self.sync.get() || !self.is_pipe.get() {
            self.output.clear();
        }
        outcome
    }

    /// Each write holds the lock and cannot block, so the output of several threads stays in order.
    fn flush_pipe(&self, vm: &Vm, fd: RawFd) -> Result<()> {
        let blocks = control(fd, libc::F_GETFL, 0).is_ok_and(|flags| flags & libc::O_NONBLOCK == 0);
        // A pipe that is ready takes this much without blocking.
        let (most, mut is_ready) = (if blocks { libc::PIPE_BUF } else { usize::MAX }, !blocks);
        while self.output.len() > 0 {
            if !is_ready {
                self.await_ready(vm, libc::POLLOUT)?;
            }
            match self.output.with(|bytes| borrow_file(fd).write(&bytes[..bytes.len().min(most)])) {
                Ok(len) => self.output.consume(len),
                Err(error) if must_wait(&error) => {}
                Err(error) => return Err(self.write_error(vm, error)),
            }
            is_ready = false;
        }
        Ok(())
    }

    #[cold]
    fn write_error(&self, vm: &Vm, error: io::Error) -> jacinth_runtime::Unwind {
        let is_unwanted = self.fd.get() == libc::STDOUT_FILENO && error.kind() == ErrorKind::BrokenPipe;
        let exception = vm.take_thrown(os_error(vm, error, ""));
        if is_unwanted {
            // Left unrescued, it ends the program quietly, as in `jacinth script.rb | head`.
            vm.init_ivar(exception, "%signo", libc::SIGPIPE);
        }
        vm.rethrow(exception)
    }

    /// The events that have come about, which are none after `timeout`. Closing the stream ends the wait.
    pub fn wait(&self, vm: &Vm, events: i16, timeout: Option<Duration>) -> Result<i16> {
        let mut watched = [watch(self.descriptor(vm)?, events)];
        if !poll(&mut watched, 0) && timeout != Some(Duration::ZERO) {
            let doorbell = vm.current_thread().doorbell.clone();
            self.waiters.borrow_mut().push(doorbell.clone());
            let still_open =
                || if self.fd.get() < 0 { Err(vm.io_error("stream closed in another thread")) } else { Ok(()) };
            let outcome = polling::wait(vm, &mut watched, timeout, still_open);
            self.waiters.borrow_mut().retain(|waiter| !Arc::ptr_eq(waiter, &doorbell));
            outcome?;
        }
        Ok(watched[0].revents)
    }

    /// Waits as a read or write does.
    pub fn await_ready(&self, vm: &Vm, events: i16) -> Result<()> {
        if self.is_regular.get() || self.wait(vm, events, self.timeout.get())? != 0 {
            return Ok(());
        }
        Err(vm.error_at("IO::TimeoutError", "Blocking operation timed out!"))
    }

    /// Reads up to `len` bytes past the buffer, and lends them. Unless it `waits`, there may be none yet.
    pub fn read_once<T>(&self, vm: &Vm, len: usize, waits: bool, user: impl Fn(&[u8]) -> T) -> Result<Option<T>> {
        self.flush(vm)?;
        let spare = &vm.extension::<Streams>().spare;
        // A read that cannot block is tried first: a listening socket refuses it, yet never becomes ready.
        // SAFETY: the call touches no memory.
        let mut tries_first =
            self.is_pipe.get() && unsafe { libc::fcntl(self.fd.get(), libc::F_GETFL) } & libc::O_NONBLOCK != 0;
        loop {
            if !std::mem::take(&mut tries_first) && waits {
                self.await_ready(vm, libc::POLLIN)?;
            }
            let (fd, mut chunk) = (self.descriptor(vm)?, spare.take());
            let outcome = vm.blocking(|| read_onto(fd, &mut chunk, len)).map(|_| user(&chunk));
            chunk.clear();
            chunk.shrink_to(4 * BUFFER);
            spare.replace(chunk);
            match outcome {
                Ok(result) => return Ok(Some(result)),
                Err(error) if !must_wait(&error) => return Err(os_error(vm, error, "")),
                Err(_) if !waits => return Ok(None),
                Err(_) => {}
            }
        }
    }

    /// Reads further ahead; says whether there was more.
    pub fn fill(&self, vm: &Vm) -> Result<bool> {
        let keep = |bytes: &[u8]| {
            self.input.append(|input| input.extend_from_slice(bytes));
            !bytes.is_empty()
        };
        Ok(self.read_once(vm, self.input.len().clamp(BUFFER, 4 << 20), true, keep)? == Some(true))
    }

    /// Makes the descriptor's position the one that Ruby sees, where it has a position.
    #[inline]
    pub fn give_back_input(&self) {
        let ahead = self.input.len() as i64;
        if ahead > 0 && borrow_file(self.fd.get()).seek(SeekFrom::Current(-ahead)).is_ok() {
            self.input.clear();
        }
    }

    pub fn close(&self, vm: &Vm) -> Result<()> {
        vm.ensure(self.flush(vm), || {
            let fd = self.fd.replace(-1);
            self.input.bytes.take();
            self.output.bytes.take();
            [&self.input, &self.output].into_iter().for_each(Queue::clear);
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
