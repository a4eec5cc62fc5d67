//! A file descriptor with its buffers.
//!
//! Standard output is buffered, yet stays in program order with everything else that writes there: it is flushed
//! before each crossing into Java and each blocking operation, and any write to another stream is such an operation.
//!
//! No buffer is borrowed across a blocking operation, since other threads run meanwhile.

use jacinth_runtime::{Extension, Result, Vm};
use std::cell::{Cell, OnceCell, RefCell};
use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::rc::{Rc, Weak};

const BUFFER: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Streams {
    pub stdout: OnceCell<Rc<Stream>>,
    /// Those that may hold output at exit.
    writers: RefCell<Vec<Weak<Stream>>>,
}

impl Extension for Streams {}

pub(super) struct Stream {
    /// Negative once closed.
    pub fd: Cell<RawFd>,
    pub sync: Cell<bool>,
    pub autoclose: Cell<bool>,
    output: RefCell<Vec<u8>>,
}

/// The descriptor as a file that does not close it.
pub(super) fn borrow_file(fd: RawFd) -> ManuallyDrop<File> {
    // SAFETY: the file is never dropped, and calls on a descriptor that is no longer open merely fail.
    ManuallyDrop::new(unsafe { File::from_raw_fd(fd) })
}

/// Writes all buffered output. Call it before the process ends.
pub fn flush_output(vm: &Vm) {
    vm.extension::<Streams>()
        .writers
        .borrow()
        .iter()
        .filter_map(Weak::upgrade)
        .for_each(|stream| stream.flush_quietly());
}

impl Stream {
    pub fn new(vm: &Vm, fd: RawFd) -> Rc<Stream> {
        let stream = Rc::new(Stream {
            fd: fd.into(),
            sync: false.into(),
            autoclose: (fd > 2).into(),
            output: RefCell::default(),
        });
        let mut writers = vm.extension::<Streams>().writers.borrow_mut();
        if writers.len() == writers.capacity() {
            writers.retain(|writer| writer.upgrade().is_some_and(|writer| writer.fd.get() >= 0));
        }
        writers.push(Rc::downgrade(&stream));
        stream
    }

    pub fn descriptor(&self, vm: &Vm) -> Result<RawFd> {
        Some(self.fd.get()).filter(|&fd| fd >= 0).ok_or_else(|| vm.io_error("closed stream"))
    }

    /// For when no error can be raised. What cannot be written stays, so that the next write reports why.
    fn flush_quietly(&self) {
        let mut output = self.output.borrow_mut();
        if !output.is_empty() && self.fd.get() >= 0 && borrow_file(self.fd.get()).write_all(&output).is_ok() {
            output.clear();
        }
    }

    /// Adds to the buffer; [`Stream::finish_write`] must follow.
    pub fn put(&self, bytes: &[u8]) {
        self.output.borrow_mut().extend_from_slice(bytes);
    }

    pub fn finish_write(&self, vm: &Vm) -> Result<()> {
        if self.sync.get() || self.output.borrow().len() >= BUFFER {
            return self.flush(vm);
        }
        if self.fd.get() == libc::STDOUT_FILENO {
            vm.before_crossing
                .set(Some(|vm| vm.extension::<Streams>().stdout.get().into_iter().for_each(|out| out.flush_quietly())));
        }
        Ok(())
    }

    pub fn flush(&self, vm: &Vm) -> Result<()> {
        let fd = self.descriptor(vm)?;
        if self.output.borrow().is_empty() {
            return Ok(());
        }
        let mut pending = self.output.take();
        let written: io::Result<()> = vm.blocking(|| borrow_file(fd).write_all(&pending));
        pending.clear();
        if self.output.borrow().is_empty() && pending.capacity() <= 4 * BUFFER {
            self.output.replace(pending);
        }
        written.map_err(|error| super::os_error(vm, error, ""))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.flush_quietly();
        if self.autoclose.get() && self.fd.get() >= 0 {
            drop(ManuallyDrop::into_inner(borrow_file(self.fd.get())));
        }
    }
}
