//! The native core of IO: descriptors, writing and seeking. Modes and conveniences are core Ruby.

use super::os_error;
use super::path::Pathname;
use super::stream::{self, Stream, Streams, borrow_file, check};
use crate::text::{encoding_object, to_encoding, transcode};
use jacinth_runtime::{
    Allocator, Array, Builtin, Data, Encoding, Module, Nilable, Rest, Result, Str, Symbol, Trace, Tracer, Value, Vm,
    ruby_class,
};
use std::cell::Cell;
use std::io::{IsTerminal, Seek, SeekFrom};
use std::os::fd::{IntoRawFd, RawFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::rc::Rc;
use std::time::Duration;

pub(super) struct IoData {
    pub stream: Rc<Stream>,
    readable: Cell<bool>,
    writable: Cell<bool>,
    pub external: Cell<Option<Encoding>>,
    pub internal: Cell<Option<Encoding>>,
    /// Whether text passes through core Ruby, for options such as `newline:` and `invalid:`.
    pub converts: Cell<bool>,
    pub line_number: Cell<i64>,
}

pub(super) type Io = Data<IoData>;

impl Trace for IoData {
    const NAME: &'static str = "IO";
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

impl IoData {
    fn allocate(vm: &Vm, class: Module) -> Io {
        let (readable, writable, external, internal, converts, line_number) = Default::default();
        Data::new(
            vm,
            class,
            IoData { stream: Stream::new(vm), readable, writable, external, internal, converts, line_number },
        )
    }

    fn attach(&self, fd: RawFd, flags: i32) {
        self.stream.fd.set(fd);
        self.stream.autoclose.set(true);
        self.readable.set(flags & libc::O_ACCMODE != libc::O_WRONLY);
        self.writable.set(flags & libc::O_ACCMODE != libc::O_RDONLY);
    }

    #[inline]
    pub fn for_reading(&self, vm: &Vm) -> Result<RawFd> {
        let fd = self.stream.descriptor(vm)?;
        if self.readable.get() { Ok(fd) } else { Err(vm.io_error("not opened for reading")) }
    }

    #[inline]
    fn for_writing(&self, vm: &Vm) -> Result<RawFd> {
        let fd = self.stream.descriptor(vm)?;
        if self.writable.get() { Ok(fd) } else { Err(vm.io_error("not opened for writing")) }
    }

    /// Runs a system call on the descriptor, once the buffers agree with it.
    fn settled<T>(&self, vm: &Vm, call: impl FnOnce(RawFd) -> std::io::Result<T>) -> Result<T> {
        self.stream.flush(vm)?;
        self.stream.give_back_input();
        call(self.stream.descriptor(vm)?).map_err(|error| os_error(vm, error, ""))
    }
}

fn writable_only(vm: &Vm, name: Symbol, value: Value) -> Result<Value> {
    if vm.responds_to(value, "write", false)? {
        return Ok(value);
    }
    Err(vm.type_error(format!("{} must have write method, {} given", name.text(vm), vm.class_name_of(value))))
}

pub(super) fn define(vm: &Vm) {
    let class = vm.class(Builtin::IO);
    class.set_allocator(Allocator::Native(|vm, class| Ok(IoData::allocate(vm, class).into())));
    for (fd, constant, global) in [(0, "STDIN", "$stdin"), (1, "STDOUT", "$stdout"), (2, "STDERR", "$stderr")] {
        let io = IoData::allocate(vm, class);
        io.attach(fd, if fd == 0 { libc::O_RDONLY } else { libc::O_WRONLY });
        io.stream.sync.set(fd == 2 || (fd == 1 && std::io::stdout().is_terminal()));
        vm.init_ivar(io, "%path", Str::new(vm, &format!("<{constant}>")));
        vm.class(Builtin::Object).define_constant(vm, constant, io);
        vm.global(global).store(vm, io);
        if fd == 1 {
            vm.extension::<Streams>().stdout.get_or_init(|| io.stream.clone());
        }
        if fd > 0 {
            vm.global(global).setter.set(Some(writable_only));
        }
    }
    vm.alias_global("$>", "$stdout");
    for (name, whence) in [("SEEK_SET", libc::SEEK_SET), ("SEEK_CUR", libc::SEEK_CUR), ("SEEK_END", libc::SEEK_END)] {
        class.define_constant(vm, name, whence);
    }
    Methods::define(vm);
    Primitives::define(vm);
}

/// `SEEK_SET`, `SEEK_CUR` or `SEEK_END`, from its number or Symbol.
pub(super) fn whence(vm: &Vm, given: Option<Value>) -> Result<i32> {
    Ok(match given.and_then(Value::as_symbol).map(|name| name.bytes(vm)) {
        Some(b"SET") => libc::SEEK_SET,
        Some(b"CUR") => libc::SEEK_CUR,
        Some(b"END") => libc::SEEK_END,
        _ => given.map_or(Ok(0), |number| vm.coerce::<i64>(number))? as i32,
    })
}

fn duration(vm: &Vm, seconds: Option<f64>) -> Result<Option<Duration>> {
    match seconds {
        Some(seconds) if seconds.is_nan() => Err(vm.error(Builtin::FloatDomainError, "NaN")),
        Some(..0.0) => Err(vm.argument_error("time interval must not be negative")),
        _ => Ok(seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())),
    }
}

#[ruby_class("IO")]
impl Methods {
    #[method]
    fn write(vm: &Vm, this: Io, objects: Rest<'_>) -> Result<usize> {
        let mut total = 0;
        for &object in objects {
            let mut text = vm.to_s(object)?;
            if this.converts.get() {
                text = vm.coerce(vm.call(this, "__convert_output", &[text.into()])?)?;
            } else if let Some(external) = this.external.get().filter(|&external| external != Encoding::BINARY) {
                text = transcode(vm, text, external)?;
            }
            this.for_writing(vm)?;
            this.stream.give_back_input();
            this.stream.put(text.bytes());
            total += text.len();
        }
        this.stream.finish_write(vm).map(|()| total)
    }

    #[method]
    fn flush(vm: &Vm, this: Io) -> Result<Io> {
        this.stream.flush(vm).map(|()| this)
    }

    #[method(alias = "fdatasync")]
    fn fsync(vm: &Vm, this: Io) -> Result<i32> {
        this.settled(vm, |fd| vm.blocking(|| borrow_file(fd).sync_all())).map(|()| 0)
    }

    #[method]
    fn sync(vm: &Vm, this: Io) -> Result<bool> {
        this.stream.descriptor(vm).map(|_| this.stream.sync.get())
    }

    #[method("sync=")]
    fn set_sync(vm: &Vm, this: Io, sync: bool) -> Result<bool> {
        this.stream.sync.set(sync);
        this.stream.flush(vm).map(|()| sync)
    }

    #[method("autoclose?")]
    fn autocloses(this: Io) -> bool {
        this.stream.autoclose.get()
    }

    #[method("autoclose=")]
    fn set_autoclose(this: Io, autoclose: bool) {
        this.stream.autoclose.set(autoclose);
    }

    #[method(alias = "to_i")]
    fn fileno(vm: &Vm, this: Io) -> Result<i32> {
        this.stream.descriptor(vm)
    }

    #[method("tty?", alias = "isatty")]
    fn is_terminal(vm: &Vm, this: Io) -> Result<bool> {
        Ok(borrow_file(this.stream.descriptor(vm)?).is_terminal())
    }

    #[method("closed?")]
    fn is_closed(this: Io) -> bool {
        this.stream.fd.get() < 0
    }

    #[method]
    fn seek(vm: &Vm, this: Io, offset: i64, from: Option<Value>) -> Result<i32> {
        let from = whence(vm, from)?;
        let target = match from {
            libc::SEEK_CUR => SeekFrom::Current(offset),
            libc::SEEK_END => SeekFrom::End(offset),
            _ => SeekFrom::Start(offset as u64),
        };
        this.settled(vm, |fd| borrow_file(fd).seek(target))?;
        this.stream.discard_input();
        Ok(0)
    }

    #[method(alias = "tell")]
    fn pos(vm: &Vm, this: Io) -> Result<i64> {
        this.stream.flush(vm)?;
        let position =
            borrow_file(this.stream.descriptor(vm)?).stream_position().map_err(|error| os_error(vm, error, ""))?;
        Ok(position as i64 - this.stream.with_input(<[u8]>::len) as i64)
    }

    #[method]
    fn pwrite(vm: &Vm, this: Io, object: Value, offset: i64) -> Result<usize> {
        let text = vm.to_s(object)?;
        this.for_writing(vm)?;
        this.settled(vm, |fd| borrow_file(fd).write_at(text.bytes(), offset as u64))
    }

    #[method]
    fn wait_readable(vm: &Vm, this: Io, timeout: Option<Nilable<f64>>) -> Result<Option<Io>> {
        let timeout = duration(vm, timeout.and_then(|given| given.0))?;
        this.for_reading(vm)?;
        Ok((this.stream.with_input(<[u8]>::len) > 0 || this.stream.wait(vm, libc::POLLIN, timeout)?).then_some(this))
    }

    #[method]
    fn wait_writable(vm: &Vm, this: Io, timeout: Option<Nilable<f64>>) -> Result<Option<Io>> {
        let timeout = duration(vm, timeout.and_then(|given| given.0))?;
        this.for_writing(vm)?;
        Ok(this.stream.wait(vm, libc::POLLOUT, timeout)?.then_some(this))
    }

    #[method(singleton)]
    fn select(
        vm: &Vm,
        reads: Nilable<Array>,
        writes: Option<Nilable<Array>>,
        errors: Option<Nilable<Array>>,
        timeout: Option<Nilable<f64>>,
    ) -> Result<Option<Array>> {
        let lists = [Some(reads), writes, errors]
            .map(|list| list.and_then(|list| list.0).map_or_else(|| Array::new(vm), |list| list.dup(vm)));
        let (mut watched, mut buffered) = (Vec::new(), Vec::new());
        for (list, events) in lists.into_iter().zip([libc::POLLIN, libc::POLLOUT, libc::POLLPRI]) {
            for object in list.iter() {
                let io = vm.convert(object, "IO", "to_io", Value::as_data::<IoData>)?;
                watched.push(stream::watch(io.stream.descriptor(vm)?, events));
                buffered.push(events == libc::POLLIN && io.stream.with_input(<[u8]>::len) > 0);
            }
        }
        let has_input = buffered.contains(&true);
        let timeout = if has_input { Some(Duration::ZERO) } else { duration(vm, timeout.and_then(|given| given.0))? };
        let is_any_ready = stream::wait(vm, &mut watched, timeout, || Ok(()))? || has_input;
        let is_ready =
            |entry: &libc::pollfd| entry.revents & if entry.events == libc::POLLPRI { entry.events } else { !0 } != 0;
        let mut ready = watched.iter().zip(buffered).map(|(entry, buffered)| buffered || is_ready(entry));
        let pick = |list: Array| Array::collect(vm, list.iter().filter(|_| ready.next() == Some(true)));
        Ok(is_any_ready.then(|| Array::collect(vm, lists.map(pick))))
    }
}

#[ruby_class("Primitive")]
impl Primitives {
    #[method(hidden)]
    fn io_open(vm: &Vm, path: Pathname, flags: i64, permissions: i64) -> Result<i32> {
        let (flags, mut options) = (flags as i32, std::fs::OpenOptions::new());
        options.read(flags & libc::O_ACCMODE != libc::O_WRONLY).write(flags & libc::O_ACCMODE != libc::O_RDONLY);
        options.custom_flags(flags).mode(permissions as u32);
        let open = || vm.blocking(|| options.open(&path.0));
        let file = open().or_else(|error| {
            if error.raw_os_error() != Some(libc::EMFILE) {
                return Err(error);
            }
            // Files that were never closed give their descriptors back when they are collected.
            vm.collect(true);
            open()
        });
        file.map(IntoRawFd::into_raw_fd).map_err(|error| path.error(vm, error, "rb_sysopen"))
    }

    /// Without `flags`, the descriptor's own apply.
    #[method(hidden)]
    fn io_attach(vm: &Vm, io: Io, fd: i64, flags: Nilable<i64>) -> Result<()> {
        // SAFETY: the call touches no memory.
        let own = check(unsafe { libc::fcntl(fd as RawFd, libc::F_GETFL) }).map_err(|error| os_error(vm, error, ""))?;
        io.attach(fd as RawFd, flags.0.map_or(own, |flags| flags as i32));
        io.stream.is_pipe.set(fd > 2 && !borrow_file(fd as RawFd).metadata().is_ok_and(|metadata| metadata.is_file()));
        Ok(())
    }

    /// Gives `io` a copy of the descriptor of `source`, under its own number if it has one.
    #[method(hidden)]
    fn io_duplicate(vm: &Vm, io: Io, source: Io) -> Result<()> {
        let own = if io.stream.fd.get() < 0 { None } else { Some(io.settled(vm, Ok)?) };
        let fd = source.settled(vm, |fd| {
            // SAFETY: neither call touches memory, and a descriptor that is replaced belongs to `io`.
            check(unsafe { own.map_or_else(|| libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3), |own| libc::dup2(fd, own)) })
        })?;
        io.attach(fd, libc::O_RDWR);
        io.stream.discard_input();
        io.readable.set(source.readable.get());
        io.writable.set(source.writable.get());
        io.external.set(source.external.get());
        io.internal.set(source.internal.get());
        io.stream.is_pipe.set(source.stream.is_pipe.get());
        io.stream.sync.set(source.stream.sync.get() || fd == libc::STDERR_FILENO);
        Ok(())
    }

    #[method(hidden)]
    fn io_pipe(vm: &Vm) -> Result<Array> {
        let (reader, writer) = std::io::pipe().map_err(|error| os_error(vm, error, ""))?;
        Ok(Array::collect(vm, [reader.into_raw_fd(), writer.into_raw_fd()]))
    }

    #[method(hidden)]
    fn io_close(vm: &Vm, io: Io) -> Result<()> {
        if io.stream.fd.get() < 0 { Ok(()) } else { io.stream.close(vm) }
    }

    /// Writes bytes as they are. Unless it `waits`, that is only as many as a pipe takes at once, or nil for none.
    #[method(hidden)]
    fn io_write_raw(vm: &Vm, io: Io, text: Str, waits: bool) -> Result<Option<usize>> {
        io.for_writing(vm)?;
        io.settled(vm, Ok)?;
        if !waits && !io.stream.wait(vm, libc::POLLOUT, Some(Duration::ZERO))? {
            return Ok(None);
        }
        let len = if waits || !io.stream.is_pipe.get() { text.len() } else { text.len().min(libc::PIPE_BUF) };
        io.stream.put(&text.bytes()[..len]);
        io.stream.flush(vm).map(|()| Some(len))
    }

    #[method(hidden)]
    fn io_allows(io: Io, writing: bool) -> bool {
        if writing { io.writable.get() } else { io.readable.get() }
    }

    #[method(hidden)]
    fn io_encoding(vm: &Vm, io: Io, internal: bool) -> Option<Value> {
        if internal { io.internal.get() } else { io.external.get() }.map(|encoding| encoding_object(vm, encoding))
    }

    #[method(hidden)]
    fn io_set_encodings(vm: &Vm, io: Io, external: Value, internal: Value, converts: bool) -> Result<()> {
        io.converts.set(converts);
        let find = |name: Value| name.non_nil().map(|name| to_encoding(vm, name)).transpose();
        io.external.set(find(external)?);
        io.internal.set(find(internal)?.filter(|&internal| Some(internal) != io.external.get()));
        Ok(())
    }

    #[method(hidden)]
    fn io_truncate(vm: &Vm, io: Io, len: i64) -> Result<i32> {
        io.for_writing(vm)?;
        io.settled(vm, |fd| borrow_file(fd).set_len(len as u64)).map(|()| 0)
    }

    #[method(hidden)]
    fn io_chmod(vm: &Vm, io: Io, mode: i64) -> Result<i32> {
        io.settled(vm, |fd| borrow_file(fd).set_permissions(std::fs::Permissions::from_mode(mode as u32))).map(|()| 0)
    }

    #[method(hidden)]
    fn io_stat(vm: &Vm, io: Io) -> Result<Array> {
        io.settled(vm, |fd| borrow_file(fd).metadata()).map(|metadata| super::files::stat_fields(vm, &metadata))
    }

    /// `flock` or `fcntl`, neither of which may block.
    #[method(hidden)]
    fn io_control(vm: &Vm, io: Io, command: Nilable<i64>, argument: i64) -> Result<i32> {
        let known = [libc::F_GETFD, libc::F_SETFD, libc::F_GETFL, libc::F_SETFL, libc::F_DUPFD];
        io.settled(vm, |fd| match command.0.map(|command| command as i32) {
            // SAFETY: the call touches no memory.
            None => check(unsafe { libc::flock(fd, argument as i32 | libc::LOCK_NB) }),
            // SAFETY: these commands take an integer, and touch no memory.
            Some(command) if known.contains(&command) => check(unsafe { libc::fcntl(fd, command, argument as i32) }),
            Some(_) => Err(std::io::ErrorKind::InvalidInput.into()),
        })
    }
}
