//! The state of an IO, and its methods for writing, positions and encodings.

use super::mode::{self, TextMode};
use super::polling::check;
use super::stream::{Queue, Stream, Streams, borrow_file, set_nonblocking};
use super::{expect_boolean, os_error, to_int};
use crate::text::{ConversionOptions, Transcoder, default_external, encoding_object};
use jacinth_runtime::{
    Allocator, Builtin, Data, Encoding, Keywords, Module, Rest, Result, Str, Symbol, Trace, Tracer, Value, Vm,
    ruby_class,
};
use jacinth_text::Newline;
use std::cell::{Cell, RefCell};
use std::io::{ErrorKind, IsTerminal, Write};
use std::os::fd::RawFd;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

/// What only a stream that converts its text needs.
#[derive(Default)]
struct Conversion {
    options: ConversionOptions,
    decoder: Option<Transcoder>,
    /// For the encoding of the text that was last written.
    encoder: Option<Transcoder>,
}

#[derive(Default)]
pub(super) struct IoData {
    pub stream: Rc<Stream>,
    /// Those of `open(2)`.
    pub flags: Cell<i32>,
    /// Where the writes go of a stream that has a pipe in each direction.
    pub writer: Cell<Option<Io>>,
    pub external: Cell<Option<Encoding>>,
    pub internal: Cell<Option<Encoding>>,
    is_binary: Cell<bool>,
    /// Whether text is read by way of `decoded`.
    pub decodes: Cell<bool>,
    pub decoded: Queue,
    /// Whether the input was read ahead only by `read`, which in CRuby takes no more than it gives.
    pub hides_input: Cell<bool>,
    encodes: Cell<bool>,
    conversion: RefCell<Option<Box<Conversion>>>,
    pub line_number: Cell<i64>,
}

pub(super) type Io = Data<IoData>;

impl Trace for IoData {
    const NAME: &'static str = "IO";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.writer.get());
    }
}

/// The stream that writes for `io`.
#[inline]
pub(super) fn writer(io: Io) -> Io {
    io.writer.get().unwrap_or(io)
}

pub(super) fn to_io(vm: &Vm, object: Value) -> Result<Io> {
    vm.convert(object, "IO", "to_io", Value::as_data)
}

pub(super) fn try_io(vm: &Vm, object: Value) -> Result<Option<Io>> {
    if object.as_str().is_some() { Ok(None) } else { vm.try_convert(object, "IO", "to_io", Value::as_data) }
}

impl IoData {
    pub fn allocate(vm: &Vm, class: Module) -> Io {
        Data::new(vm, class, IoData { stream: Stream::new(vm), ..IoData::default() })
    }

    #[inline]
    pub fn for_reading(&self, vm: &Vm) -> Result<RawFd> {
        let fd = self.stream.descriptor(vm)?;
        if mode::is_readable(self.flags.get()) { Ok(fd) } else { Err(vm.io_error("not opened for reading")) }
    }

    /// As [`IoData::for_reading`], where bytes rather than characters are wanted.
    #[inline]
    pub fn for_reading_bytes(&self, vm: &Vm) -> Result<RawFd> {
        let fd = self.for_reading(vm)?;
        if self.decoded.len() == 0 { Ok(fd) } else { Err(vm.io_error("byte oriented read for character buffered IO")) }
    }

    #[inline]
    pub fn for_writing(&self, vm: &Vm) -> Result<RawFd> {
        let fd = self.stream.descriptor(vm)?;
        self.stream.give_back_input();
        if mode::is_writable(self.flags.get()) { Ok(fd) } else { Err(vm.io_error("not opened for writing")) }
    }

    /// Runs a system call on the descriptor, once the buffers agree with it.
    pub fn settled<T>(&self, vm: &Vm, call: impl FnOnce(RawFd) -> std::io::Result<T>) -> Result<T> {
        self.stream.flush(vm)?;
        self.stream.give_back_input();
        call(self.stream.descriptor(vm)?).map_err(|error| os_error(vm, error, ""))
    }

    /// Whether the methods that bypass the buffer would skip something.
    pub fn has_visible_input(&self) -> bool {
        self.decoded.len() > 0 || (self.stream.input.len() > 0 && !self.hides_input.get())
    }

    pub fn text_mode(&self) -> TextMode {
        let options =
            self.conversion.borrow().as_ref().map(|conversion| conversion.options.clone()).unwrap_or_default();
        let (external, internal, is_binary) = (self.external.get(), self.internal.get(), self.is_binary.get());
        TextMode { external, internal, is_binary, options, ..TextMode::default() }
    }

    pub fn set_text_mode(&self, mode: TextMode) {
        let TextMode { external, is_binary, options, .. } = mode;
        let (internal, mut on_writing) = (mode.internal.filter(|&inner| Some(inner) != external), options.decorators);
        let is_universal = on_writing.newline.take_if(|newline| *newline == Newline::Universal).is_some();
        self.external.set(external);
        self.internal.set(internal);
        self.is_binary.set(is_binary);
        self.decodes.set(internal.is_some() || is_universal);
        self.encodes.set(!on_writing.is_empty());
        self.decoded.clear();
        let is_plain = options == ConversionOptions::default();
        self.conversion.replace((!is_plain).then(|| Box::new(Conversion { options, ..Conversion::default() })));
    }

    /// Skips a byte order mark, and gives the encoding that it stands for.
    pub fn read_mark(&self, vm: &Vm) -> Result<Option<Encoding>> {
        let may_go_on = |bytes: &[u8]| matches!(bytes, [] | [0xef | 0xfe | 0xff | 0, ..]) && bytes.len() < 4;
        while self.stream.input.with(may_go_on) && self.stream.fill(vm)? {}
        let found = self.stream.input.with(mode::byte_order_mark);
        Ok(found.inspect(|found| self.stream.input.consume(found.1)).map(|found| found.0))
    }

    /// The encoding of the text that reading gives.
    #[inline]
    pub fn read_encoding(&self, vm: &Vm) -> Encoding {
        self.internal.get().or(self.external.get()).unwrap_or_else(|| default_external(vm))
    }

    /// Lends the decoder or the encoder, which is made anew unless it has these ends. Ruby code may run meanwhile.
    fn with_transcoder<T>(
        &self,
        vm: &Vm,
        is_reading: bool,
        ends: (Encoding, Encoding),
        user: impl FnOnce(&mut Transcoder) -> Result<T>,
    ) -> Result<T> {
        let exchange = |given: Option<Transcoder>| {
            let mut conversion = self.conversion.borrow_mut();
            let conversion = conversion.get_or_insert_default();
            std::mem::replace(if is_reading { &mut conversion.decoder } else { &mut conversion.encoder }, given)
        };
        let mut transcoder = match exchange(None).filter(|known| (known.converter.from, known.converter.to) == ends) {
            Some(known) => known,
            None => {
                let mut options = self.text_mode().options;
                let universal = options.decorators.newline.take_if(|newline| *newline == Newline::Universal);
                if is_reading {
                    options.decorators = jacinth_text::Decorators { newline: universal, ..Default::default() };
                }
                Transcoder::new(vm, ends.0, ends.1, options)?
            }
        };
        let outcome = user(&mut transcoder);
        exchange(Some(transcoder));
        outcome
    }

    /// Adds to `decoded` one character, or else no more than a line, so that the position stays near what has been
    /// read. Says whether there was more.
    pub fn decode(&self, vm: &Vm, is_one_wanted: bool) -> Result<bool> {
        let ends = (self.external.get().unwrap_or_else(|| default_external(vm)), self.read_encoding(vm));
        let (before, mut is_last, mut takes_all) = (self.decoded.len(), false, false);
        let convert = |decoder: &mut Transcoder, all: &[u8], out: &mut Vec<u8>, is_last, takes_all: bool| {
            let line = memchr::memchr(b'\n', &all[..all.len().min(if is_one_wanted { 0 } else { usize::MAX })]);
            let end = line.filter(|_| !takes_all).map_or(all.len(), |at| (at + 1).next_multiple_of(ends.0.unit_len()));
            let offered = &all[..end.min(all.len())];
            let (mut rest, limit) = (offered, if is_one_wanted || takes_all { before + 1 } else { usize::MAX });
            let outcome = decoder.run(&mut rest, out, is_last, limit);
            let outcome =
                outcome.and_then(|()| if is_last && rest.is_empty() { decoder.converter.finish(out) } else { Ok(()) });
            (offered.len() - rest.len(), outcome)
        };
        loop {
            self.with_transcoder(vm, true, ends, |decoder| {
                let input = &self.stream.input;
                let (len, outcome) =
                    input.with(|all| self.decoded.append(|out| convert(decoder, all, out, is_last, takes_all)));
                input.consume(len);
                outcome.map_err(|fault| vm.raise(decoder.exception(vm, &fault)))
            })?;
            if self.decoded.len() > before || is_last {
                return Ok(self.decoded.len() > before);
            } else if std::mem::replace(&mut takes_all, true) {
                is_last = !self.stream.fill(vm)?;
            }
        }
    }

    /// `text` as it must be written, where that is not as it is.
    #[inline]
    fn encode(&self, vm: &Vm, text: Str) -> Result<Option<Vec<u8>>> {
        let target = self.external.get().filter(|&external| external != Encoding::BINARY).unwrap_or(text.encoding());
        if !self.encodes.get() && (target == text.encoding() || (target.is_ascii_compatible() && text.is_ascii())) {
            return Ok(None);
        }
        let (source, mut out) = (if text.is_ascii() { Encoding::UTF_8 } else { text.encoding() }, Vec::new());
        let target = if text.is_ascii() && target.is_ascii_compatible() { source } else { target };
        self.with_transcoder(vm, false, (source, target), |encoder| encoder.convert(vm, text, &mut out, None))?;
        Ok(Some(out))
    }

    /// Writes what must end converted output, and closes the descriptor.
    pub fn close(&self, vm: &Vm) -> Result<()> {
        if self.stream.fd.get() < 0 {
            return Ok(());
        }
        if let Some(mut encoder) = self.conversion.take().and_then(|conversion| conversion.encoder) {
            _ = self.stream.output.append(|out| encoder.converter.finish(out));
        }
        self.decoded.clear();
        self.stream.close(vm)
    }

    fn seek(&self, vm: &Vm, offset: i64, from: i32) -> Result<i64> {
        // SAFETY: the call touches no memory.
        let position = self.settled(vm, |fd| check(unsafe { libc::lseek(fd, offset, from) }))?;
        self.stream.input.clear();
        self.decoded.clear();
        self.conversion.borrow_mut().iter_mut().for_each(|conversion| conversion.decoder = None);
        Ok(position)
    }
}

fn writable_only(vm: &Vm, name: Symbol, value: Value) -> Result<Value> {
    if vm.responds_to(value, "write", false)? {
        return Ok(value);
    }
    Err(vm.type_error(format!("{} must have write method, {} given", name.text(vm), vm.class_name_of(value))))
}

const WHENCES: [(&str, i32); 5] = [
    ("SEEK_SET", libc::SEEK_SET),
    ("SEEK_CUR", libc::SEEK_CUR),
    ("SEEK_END", libc::SEEK_END),
    ("SEEK_DATA", libc::SEEK_DATA),
    ("SEEK_HOLE", libc::SEEK_HOLE),
];

pub(super) fn define(vm: &Vm) {
    let class = vm.class(Builtin::IO);
    class.set_allocator(Allocator::Native(|vm, class| Ok(IoData::allocate(vm, class).into())));
    for (fd, constant, global) in [(0, "STDIN", "$stdin"), (1, "STDOUT", "$stdout"), (2, "STDERR", "$stderr")] {
        let io = IoData::allocate(vm, class);
        io.stream.fd.set(fd);
        io.stream.autoclose.set(true);
        io.flags.set(if fd == 0 { libc::O_RDONLY } else { libc::O_WRONLY });
        io.stream.sync.set(fd == 2);
        io.stream.is_terminal.set(fd == 1 && std::io::stdout().is_terminal());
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
    WHENCES.into_iter().for_each(|(name, whence)| class.define_constant(vm, name, whence));
    vm.define_class("IO::TimeoutError", Builtin::IOError);
    Methods::define(vm);
}

/// `SEEK_SET` or one of its kin, from its number or Symbol.
pub(super) fn whence(vm: &Vm, given: Option<Value>) -> Result<i32> {
    let name = given.and_then(Value::as_symbol).map(|name| name.bytes(vm));
    let known = WHENCES.iter().find(|known| name == Some(&known.0.as_bytes()["SEEK_".len()..]));
    known.map_or_else(|| given.map_or(Ok(libc::SEEK_SET), |number| to_int(vm, number)), |known| Ok(known.1))
}

/// What a method that may not block does in its place: it raises, or gives a Symbol that says what to wait for.
#[cold]
pub(super) fn would_block(vm: &Vm, raises: bool, is_reading: bool) -> Result<Value> {
    if !raises {
        return Ok(vm.symbol(if is_reading { "wait_readable" } else { "wait_writable" }).into());
    }
    let (name, verb) = if is_reading { ("EAGAINWaitReadable", "read") } else { ("EAGAINWaitWritable", "write") };
    let class = vm.call(vm.class(Builtin::IO), "const_get", &[vm.symbol(name).into()])?;
    Err(vm.raise(vm.call(class, "new", &[vm.value(format!("{verb} would block"))])?))
}

/// The option `exception:`.
pub(super) fn raises(vm: &Vm, keywords: Keywords) -> Result<bool> {
    keywords.get(vm, "exception").map_or(Ok(true), |given| expect_boolean(vm, given, "exception"))
}

#[ruby_class("IO")]
impl Methods {
    #[method]
    fn write(vm: &Vm, this: Io, objects: Rest<'_>) -> Result<usize> {
        let (io, mut total) = (writer(this), 0);
        for &object in objects {
            let text = vm.to_s(object)?;
            if text.is_empty() && objects.len() == 1 {
                return Ok(0);
            }
            io.for_writing(vm)?;
            let converted = io.encode(vm, text)?;
            let bytes = converted.as_deref().unwrap_or(text.bytes());
            io.stream.put(vm, bytes)?;
            total += bytes.len();
        }
        io.stream.finish_write(vm).map(|()| total)
    }

    #[method]
    fn syswrite(vm: &Vm, this: Io, object: Value) -> Result<usize> {
        let (io, text) = (writer(this), vm.to_s(object)?);
        io.for_writing(vm)?;
        if io.stream.output.len() > 0 && io.stream.fd.get() != libc::STDOUT_FILENO {
            vm.warn("syswrite for buffered IO")?;
        }
        let bytes = text.bytes().to_vec();
        loop {
            io.stream.await_ready(vm, libc::POLLOUT)?;
            match io.settled(vm, |fd| Ok(vm.blocking(|| borrow_file(fd).write(&bytes))))? {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                outcome => return outcome.map_err(|error| os_error(vm, error, "")),
            }
        }
    }

    #[method]
    fn write_nonblock(vm: &Vm, this: Io, object: Value, keywords: Keywords) -> Result<Value> {
        let (io, text, raises) = (writer(this), vm.to_s(object)?, raises(vm, keywords)?);
        io.for_writing(vm)?;
        match io.settled(vm, |fd| set_nonblocking(fd, true).map(|()| borrow_file(fd).write(text.bytes())))? {
            Ok(len) => Ok(vm.value(len)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => would_block(vm, raises, false),
            Err(error) => Err(os_error(vm, error, "")),
        }
    }

    #[method]
    fn pwrite(vm: &Vm, this: Io, object: Value, offset: i64) -> Result<usize> {
        let (io, text) = (writer(this), vm.to_s(object)?);
        io.for_writing(vm)?;
        io.settled(vm, |fd| borrow_file(fd).write_at(text.bytes(), offset as u64))
    }

    #[method]
    fn flush(vm: &Vm, this: Io) -> Result<Io> {
        writer(this).settled(vm, |_| Ok(this))
    }

    #[method]
    fn fsync(vm: &Vm, this: Io) -> Result<i32> {
        writer(this).settled(vm, |fd| vm.blocking(|| borrow_file(fd).sync_all())).map(|()| 0)
    }

    #[method]
    fn fdatasync(vm: &Vm, this: Io) -> Result<i32> {
        writer(this).settled(vm, |fd| vm.blocking(|| borrow_file(fd).sync_data())).map(|()| 0)
    }

    #[method]
    fn sync(vm: &Vm, this: Io) -> Result<bool> {
        writer(this).stream.descriptor(vm).map(|_| writer(this).stream.sync.get())
    }

    #[method("sync=")]
    fn set_sync(vm: &Vm, this: Io, sync: bool) -> Result<bool> {
        writer(this).stream.sync.set(sync);
        writer(this).stream.flush(vm).map(|()| sync)
    }

    #[method]
    fn seek(vm: &Vm, this: Io, offset: i64, from: Option<Value>) -> Result<i32> {
        this.seek(vm, offset, whence(vm, from)?).map(|_| 0)
    }

    #[method]
    fn sysseek(vm: &Vm, this: Io, offset: i64, from: Option<Value>) -> Result<i64> {
        let from = whence(vm, from)?;
        if this.has_visible_input() {
            return Err(vm.io_error("sysseek for buffered IO"));
        } else if this.stream.output.len() > 0 {
            vm.warn("sysseek for buffered IO")?;
        }
        this.seek(vm, offset, from)
    }

    #[method("pos=")]
    fn set_pos(vm: &Vm, this: Io, offset: i64) -> Result<i64> {
        this.seek(vm, offset, libc::SEEK_SET)
    }

    #[method]
    fn rewind(vm: &Vm, this: Io) -> Result<i64> {
        this.seek(vm, 0, libc::SEEK_SET).inspect(|_| this.line_number.set(0))
    }

    #[method(alias = "tell")]
    fn pos(vm: &Vm, this: Io) -> Result<i64> {
        this.stream.flush(vm)?;
        // SAFETY: the call touches no memory.
        let position = check(unsafe { libc::lseek(this.stream.descriptor(vm)?, 0, libc::SEEK_CUR) });
        Ok(position.map_err(|error| os_error(vm, error, ""))? - this.stream.input.len() as i64)
    }

    #[method]
    fn external_encoding(vm: &Vm, this: Io) -> Option<Value> {
        let default = || (!mode::is_writable(this.flags.get())).then(|| default_external(vm));
        this.external.get().or_else(default).map(|encoding| encoding_object(vm, encoding))
    }

    #[method]
    fn internal_encoding(vm: &Vm, this: Io) -> Option<Value> {
        this.internal.get().map(|encoding| encoding_object(vm, encoding))
    }

    #[method]
    pub(super) fn set_encoding(
        vm: &Vm,
        this: Io,
        external: Value,
        internal: Option<Value>,
        keywords: Keywords,
    ) -> Result<Io> {
        let mut text = this.text_mode();
        text.set_encodings(vm, external, internal.into(), keywords)?;
        text.validate(vm, mode::is_readable(this.flags.get()))?;
        this.stream.descriptor(vm)?;
        this.set_text_mode(text);
        Ok(this)
    }

    #[method]
    fn set_encoding_by_bom(vm: &Vm, this: Io) -> Result<Option<Value>> {
        vm.check_frozen(this)?;
        this.stream.descriptor(vm)?;
        let text = this.text_mode();
        match text.external.filter(|&external| external != Encoding::BINARY) {
            _ if !text.is_binary => return Err(vm.argument_error("ASCII incompatible encoding needs binmode")),
            _ if text.internal.is_some() => return Err(vm.argument_error("encoding conversion is set")),
            Some(known) => return Err(vm.argument_error(format!("encoding is set to {} already", known.name()))),
            None => {}
        }
        let marked = if mode::is_readable(this.flags.get()) { this.read_mark(vm)? } else { None };
        Ok(marked.inspect(|_| this.external.set(marked)).map(|encoding| encoding_object(vm, encoding)))
    }

    #[method]
    fn binmode(vm: &Vm, this: Io) -> Result<Io> {
        this.stream.descriptor(vm)?;
        for io in [this, writer(this)] {
            io.set_text_mode(TextMode { external: Some(Encoding::BINARY), is_binary: true, ..TextMode::default() });
        }
        Ok(this)
    }

    #[method("binmode?")]
    fn is_binary(vm: &Vm, this: Io) -> Result<bool> {
        this.stream.descriptor(vm).map(|_| this.is_binary.get())
    }
}
