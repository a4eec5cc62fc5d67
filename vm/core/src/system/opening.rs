//! The lifetime of an IO: opening, duplicating, reopening and closing.

use super::io::{Io, IoData, to_io, try_io, writer};
use super::mode::{Mode, TextMode, is_readable, is_writable};
use super::path::{PathText, Pathname};
use super::polling::check;
use super::stream::{control, set_nonblocking};
use super::{errno, os_error, to_int};
use jacinth_runtime::{Args, Array, Builtin, Keywords, Module, Nilable, Result, Str, Value, Vm, ruby_class};
use std::os::fd::{IntoRawFd, RawFd};

pub(super) fn define(vm: &Vm) {
    Methods::define(vm);
    Files::define(vm);
    Primitives::define(vm);
}

/// Tries again after a collection, since files that were never closed give their descriptors back then.
pub(super) fn with_descriptors<T>(vm: &Vm, open: impl Fn() -> std::io::Result<T>) -> std::io::Result<T> {
    open().or_else(|error| {
        if !matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) {
            return Err(error);
        }
        vm.collect(true);
        open()
    })
}

fn open_path(vm: &Vm, path: &Pathname, flags: i32, permissions: Option<Value>) -> Result<RawFd> {
    let permissions = permissions.and_then(Value::non_nil).map_or(Ok(0o666), |given| to_int(vm, given))?;
    let name = path.to_c();
    // SAFETY: the path is a C string that outlives the call.
    let open = || vm.blocking(|| check(unsafe { libc::open(name.as_ptr(), flags | libc::O_CLOEXEC, permissions) }));
    with_descriptors(vm, open).map_err(|error| path.error(vm, error, "rb_sysopen"))
}

/// Gives `io` a descriptor that it may close.
fn attach(vm: &Vm, io: Io, fd: RawFd, flags: i32, mut text: TextMode) -> Result<()> {
    io.stream.attach(fd);
    io.stream.autoclose.set(true);
    io.flags.set(flags);
    if text.reads_mark && is_readable(flags) {
        text.external = io.read_mark(vm)?.or(text.external);
    }
    io.set_text_mode(text);
    Ok(())
}

/// Makes the descriptor of `io` a copy of `source`, under the same number.
fn redirect(vm: &Vm, io: Io, source: RawFd) -> Result<()> {
    io.settled(vm, |fd| {
        // SAFETY: the call touches no memory, and the descriptor that is replaced belongs to `io`.
        check(unsafe { libc::dup2(source, fd) })?;
        io.stream.attach(fd);
        control(fd, libc::F_SETFD, if fd > 2 { libc::FD_CLOEXEC } else { 0 }).map(drop)
    })
}

fn access_name(flags: i32) -> &'static str {
    ["r", "w", "r+", "r+"][(flags & libc::O_ACCMODE) as usize]
}

/// The standard streams must go on doing what they did.
fn check_reopening(vm: &Vm, io: Io, flags: i32) -> Result<()> {
    let former = io.flags.get();
    if !matches!((io.stream.fd.get(), is_readable(flags), is_writable(flags)), (0, false, _) | (1 | 2, _, false)) {
        return Ok(());
    }
    let (name, from, to) = (vm.to_s(vm.ivar(io, "%path"))?, access_name(former), access_name(flags));
    Err(vm.argument_error(format!("{} can't change access mode from \"{from}\" to \"{to}\"", name.text())))
}

fn copy_state(vm: &Vm, io: Io, source: Io) {
    io.flags.set(source.flags.get());
    io.line_number.set(source.line_number.get());
    io.set_text_mode(source.text_mode());
    io.stream.sync.set(source.stream.sync.get() || io.stream.fd.get() == libc::STDERR_FILENO);
    io.stream.timeout.set(source.stream.timeout.get());
    ["%pid", "%timeout"].into_iter().for_each(|name| vm.init_ivar(io, name, vm.ivar(source, name)));
    if !vm.ivar(source, "%path").is_nil() || io.stream.fd.get() > 2 {
        vm.init_ivar(io, "%path", vm.ivar(source, "%path"));
    }
}

/// `new`, for a class whose `open` is the one that takes a block.
pub(super) fn new_without_block(vm: &Vm, class: Module, arguments: &Args<'_>) -> Result<Value> {
    if arguments.block.is_some() {
        vm.warn(format!("{0}::new() does not take block; use {0}::open() instead", class.display_name(vm)))?;
    }
    vm.instantiate(class, &arguments.with_block(None))
}

fn is_duplex(vm: &Vm, io: Io) -> bool {
    vm.ivar(io, "%duplex").is_truthy()
}

#[ruby_class("IO")]
impl Methods {
    #[method("new", singleton)]
    fn create(vm: &Vm, this: Module, arguments: &Args<'_>) -> Result<Value> {
        new_without_block(vm, this, arguments)
    }

    #[method(singleton)]
    fn for_fd(vm: &Vm, this: Module, fd: Value, mode: Option<Value>, keywords: Keywords) -> Result<Io> {
        let io = vm.coerce(this.allocate(vm)?)?;
        Self::initialize(vm, io, fd, mode, keywords).map(|()| io)
    }

    #[method(singleton)]
    fn sysopen(vm: &Vm, path: Pathname, mode: Option<Value>, permissions: Option<Value>) -> Result<i32> {
        open_path(vm, &path, Mode::new(vm, mode, Keywords(None))?.flags.unwrap_or(0), permissions)
    }

    #[method(singleton)]
    fn try_convert(vm: &Vm, object: Value) -> Result<Option<Io>> {
        try_io(vm, object)
    }

    #[method(private)]
    fn initialize(vm: &Vm, this: Io, fd: Value, mode: Option<Value>, keywords: Keywords) -> Result<()> {
        let (fd, mode) = (to_int(vm, fd)?, Mode::new(vm, mode, keywords)?);
        let own = control(fd, libc::F_GETFL, 0).map_err(|error| os_error(vm, error, ""))?;
        let flags = mode.flags.unwrap_or(own);
        if (is_readable(flags) && !is_readable(own)) || (is_writable(flags) && !is_writable(own)) {
            return Err(errno(vm, libc::EINVAL));
        }
        let path = vm.coerce::<Nilable<Str>>(keywords.get(vm, "path"))?.0;
        vm.init_ivar(this, "%path", path.map(|path| path.dup(vm)));
        attach(vm, this, fd, flags, mode.text)?;
        this.stream.autoclose.set(keywords.get(vm, "autoclose").is_none_or(Value::is_truthy));
        this.stream.sync.set(fd == libc::STDERR_FILENO);
        Ok(())
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: Io, other: Value) -> Result<Io> {
        let source = to_io(vm, other)?;
        if source != this {
            let fd = source.settled(vm, |fd| with_descriptors(vm, || control(fd, libc::F_DUPFD_CLOEXEC, 3)))?;
            attach(vm, this, fd, 0, TextMode::default())?;
            copy_state(vm, this, source);
            this.writer.set(source.writer.get().map(|writer| vm.coerce(vm.call(writer, "dup", &[])?)).transpose()?);
            this.barrier(vm);
        }
        Ok(this)
    }

    #[method]
    fn reopen(vm: &Vm, this: Io, target: Value, mode: Option<Value>, keywords: Keywords) -> Result<Io> {
        vm.check_frozen(this)?;
        if let Some(source) = if mode.is_none() { try_io(vm, target)? } else { None } {
            this.stream.descriptor(vm)?;
            check_reopening(vm, this, source.flags.get())?;
            redirect(vm, this, source.settled(vm, Ok)?)?;
            copy_state(vm, this, source);
            if vm.real_class_of(this) != vm.real_class_of(source) {
                vm.set_class(this.into(), vm.real_class_of(source));
            }
            return Ok(this);
        }
        let (name, former) = (vm.coerce::<PathText>(target)?.0, this.flags.get());
        let is_mode_given = mode.and_then(Value::non_nil).is_some() || keywords.0.is_some();
        let mode = if is_mode_given {
            Mode::new(vm, mode, keywords)?
        } else {
            Mode { text: this.text_mode(), ..Mode::default() }
        };
        let flags = mode.flags.unwrap_or(match former & (libc::O_ACCMODE | libc::O_APPEND) {
            libc::O_WRONLY => libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC,
            access => access | former & (libc::O_CREAT | libc::O_TRUNC),
        });
        check_reopening(vm, this, flags)?;
        if this.stream.fd.get() >= 0 {
            this.stream.flush(vm)?;
        }
        let opened = IoData::allocate(vm, vm.class(Builtin::IO));
        let io = if this.stream.fd.get() < 0 { this } else { opened };
        attach(vm, io, open_path(vm, &Pathname::new(vm, name), flags, None)?, flags, mode.text)?;
        if io != this {
            vm.ensure(opened.settled(vm, Ok).and_then(|fd| redirect(vm, this, fd)), || opened.close(vm))?;
            this.flags.set(flags);
            this.set_text_mode(opened.text_mode());
        }
        vm.init_ivar(this, "%path", name.dup(vm));
        Ok(this)
    }

    #[method]
    fn close(vm: &Vm, this: Io) -> Result<()> {
        let was_open = this.stream.fd.get() >= 0;
        let outcome = vm.ensure(writer(this).close(vm), || this.close(vm));
        match vm.ivar(this, "%pid").non_nil().filter(|_| was_open) {
            Some(pid) => vm.ensure(outcome, || vm.call(vm.module_at("Process"), "__reap", &[pid]).map(drop)),
            None => outcome,
        }
    }

    #[method]
    fn close_write(vm: &Vm, this: Io) -> Result<()> {
        if let Some(writer) = this.writer.take() {
            this.flags.set(libc::O_RDONLY);
            return writer.close(vm);
        }
        match this.stream.fd.get() >= 0 && is_readable(this.flags.get()) {
            true if is_duplex(vm, this) => Ok(()),
            true => Err(vm.io_error("closing non-duplex IO for writing")),
            false => Self::close(vm, this),
        }
    }

    #[method]
    fn close_read(vm: &Vm, this: Io) -> Result<()> {
        if let Some(writer) = this.writer.take().filter(|writer| writer.stream.fd.get() >= 0) {
            this.close(vm)?;
            writer.stream.flush(vm)?;
            this.stream.sync.set(writer.stream.sync.get());
            return attach(vm, this, writer.stream.fd.replace(-1), libc::O_WRONLY, writer.text_mode());
        }
        match this.stream.fd.get() >= 0 && is_writable(this.flags.get()) {
            true if is_duplex(vm, this) => Ok(()),
            true => Err(vm.io_error("closing non-duplex IO for reading")),
            false => Self::close(vm, this),
        }
    }

    #[method("closed?")]
    fn is_closed(this: Io) -> bool {
        this.stream.fd.get() < 0
    }

    #[method("autoclose?")]
    fn autocloses(vm: &Vm, this: Io) -> Result<bool> {
        this.stream.descriptor(vm).map(|_| this.stream.autoclose.get())
    }

    #[method("autoclose=")]
    fn set_autoclose(vm: &Vm, this: Io, autoclose: bool) -> Result<()> {
        this.stream.descriptor(vm).map(|_| this.stream.autoclose.set(autoclose))
    }
}

#[ruby_class("File")]
impl Files {
    #[method(private)]
    fn initialize(
        vm: &Vm,
        this: Io,
        path: Value,
        mode: Option<Value>,
        permissions: Option<Value>,
        keywords: Keywords,
    ) -> Result<()> {
        if this.stream.fd.get() >= 0 {
            return Err(vm.runtime_error("reinitializing File"));
        }
        if path.as_str().is_none() && permissions.is_none() && vm.responds_to(path, "to_int", true)? {
            return Methods::initialize(vm, this, path, mode, keywords);
        }
        let (name, mode) = (vm.coerce::<PathText>(path)?.0, Mode::new(vm, mode, keywords)?);
        let permissions =
            match (permissions.and_then(Value::non_nil), keywords.get(vm, "perm").and_then(Value::non_nil)) {
                (Some(_), Some(_)) => return Err(vm.argument_error("perm specified twice")),
                (given, named) => given.or(named),
            };
        let flags = mode.flags.unwrap_or(0);
        let fd = open_path(vm, &Pathname::new(vm, name), flags, permissions)?;
        // Only a nameless temporary file is opened as a directory that can be written.
        let is_nameless = flags & libc::O_DIRECTORY != 0 && is_writable(flags);
        vm.init_ivar(this, "%path", (!is_nameless).then(|| name.dup(vm)));
        if flags & (libc::O_APPEND | libc::O_ACCMODE) == libc::O_APPEND | libc::O_WRONLY {
            // SAFETY: the call touches no memory.
            unsafe { libc::lseek(fd, 0, libc::SEEK_END) };
        }
        attach(vm, this, fd, flags, mode.text)
    }
}

#[ruby_class("Primitive")]
impl Primitives {
    /// The descriptors of a new pipe. Ruby's ends do not block, so that a thread can always be interrupted.
    #[method(hidden)]
    fn io_pipe(vm: &Vm) -> Result<Array> {
        let (reader, writer) = with_descriptors(vm, std::io::pipe).map_err(|error| os_error(vm, error, ""))?;
        let ends = [reader.into_raw_fd(), writer.into_raw_fd()];
        ends.iter().try_for_each(|&fd| set_nonblocking(fd, true)).map_err(|error| os_error(vm, error, ""))?;
        Ok(Array::collect(vm, ends))
    }

    #[method("io_buffered?", hidden)]
    fn io_is_buffered(io: Io) -> bool {
        io.stream.input.len() + io.decoded.len() > 0
    }

    /// Changes where `io` leads, and nothing else about it.
    #[method(hidden)]
    fn io_redirect(vm: &Vm, io: Io, source: Io) -> Result<()> {
        redirect(vm, io, source.stream.descriptor(vm)?)
    }

    #[method(hidden)]
    fn io_write_bytes(vm: &Vm, io: Io, bytes: Str) -> Result<()> {
        writer(io).for_writing(vm)?;
        writer(io).stream.put(vm, bytes.bytes())?;
        writer(io).stream.flush(vm)
    }

    #[method(hidden)]
    fn forget_last_line(vm: &Vm) {
        vm.set_last_line(Value::NIL);
    }

    /// Gives `io` the text mode that `mode` and the options spell.
    #[method(hidden)]
    fn io_configure(vm: &Vm, io: Io, mode: Value, keywords: Keywords) -> Result<()> {
        let text = Mode::new(vm, Some(mode), keywords)?.text;
        [io, writer(io)].iter().for_each(|io| io.set_text_mode(text.clone()));
        Ok(())
    }

    /// The flags of `open(2)` for a mode and options.
    #[method(hidden)]
    fn io_flags(vm: &Vm, mode: Value, keywords: Keywords) -> Result<i32> {
        Ok(Mode::new(vm, Some(mode), keywords)?.flags.unwrap_or(0))
    }

    /// Lets a socket that is half closed only read, or only write.
    #[method(hidden)]
    fn io_restrict(io: Io, access: i64) {
        io.flags.set(access as i32);
    }

    /// Makes `io` an end of a pipe to the child `pid`, which may also be written to through `writer`.
    #[method(hidden)]
    fn io_adopt(vm: &Vm, io: Io, pid: Value, writer: Nilable<Io>) {
        io.writer.set(writer.0);
        io.barrier(vm);
        io.flags.update(|flags| if writer.0.is_some() { libc::O_RDWR } else { flags });
        vm.init_ivar(io, "%pid", pid);
        vm.init_ivar(io, "%duplex", writer.0.is_some());
    }
}
