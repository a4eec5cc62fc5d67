//! StringIO, which shares its reading and printing methods with IO.

use super::mode::{Mode, byte_order_mark, is_readable, is_writable};
use super::reading::{Reading, StrictReading};
use super::{errno, io::whence, print::Printing};
use crate::text::{default_external, encoding_object, to_encoding, transcode, transcode_if_possible};
use jacinth_runtime::{
    Allocator, Args, Builtin, Data, Encoding, Keywords, Module, Nilable, Rest, Result, Str, Trace, Tracer, Value, Vm,
    ruby_class,
};
use std::cell::Cell;

#[derive(Default)]
pub(super) struct StringIoData {
    /// Without one, it reads nothing and swallows what is written.
    text: Cell<Option<Str>>,
    /// It may lie beyond the end.
    pub position: Cell<usize>,
    pub line_number: Cell<i64>,
    encoding: Cell<Option<Encoding>>,
    readable: Cell<bool>,
    writable: Cell<bool>,
    appends: Cell<bool>,
    /// Whether it was opened for reading, and for writing.
    access: Cell<(bool, bool)>,
}

pub(super) type StringIo = Data<StringIoData>;

impl Trace for StringIoData {
    const NAME: &'static str = "StringIO";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.text.get());
    }
}

pub(super) fn define(vm: &Vm) -> Result<()> {
    let class = vm.define_class("StringIO", Builtin::Object);
    class.include(vm, vm.class(Builtin::Enumerable));
    class.set_allocator(Allocator::Native(|vm, class| Ok(Data::new(vm, class, StringIoData::default()).into())));
    Methods::define(vm);
    class.define_natives(vm, Reading::METHODS);
    // Libraries such as `io/console` add to these modules.
    let (readable, writable) = (vm.define_module("IO::generic_readable"), vm.define_module("IO::generic_writable"));
    [StrictReading::METHODS, GenericReading::METHODS]
        .into_iter()
        .for_each(|natives| readable.define_natives(vm, natives));
    for natives in [Printing::METHODS, crate::text::FormattedPrinting::METHODS, GenericWriting::METHODS] {
        writable.define_natives(vm, natives);
    }
    [readable, writable].into_iter().for_each(|module| class.include(vm, module));
    ["SEEK_SET", "SEEK_CUR", "SEEK_END"]
        .into_iter()
        .zip(0..)
        .for_each(|(name, whence): (_, i32)| class.define_constant(vm, name, whence));
    class.define_constant(vm, "VERSION", vm.value("3.2.0").freeze());
    class.define_constant(vm, "MAX_LENGTH", vm.value(Str::MAX_LEN));
    Ok(())
}

impl StringIoData {
    #[inline]
    pub fn for_reading(&self, vm: &Vm) -> Result<()> {
        if self.readable.get() { Ok(()) } else { Err(vm.io_error("not opened for reading")) }
    }

    #[inline]
    fn modifiable(&self, vm: &Vm) -> Result<Option<Str>> {
        match self.text.get() {
            Some(text) if text.value().is_frozen() => Err(vm.io_error("not modifiable string")),
            text => Ok(text),
        }
    }

    #[inline]
    fn for_writing(&self, vm: &Vm) -> Result<Option<Str>> {
        if self.writable.get() { self.modifiable(vm) } else { Err(vm.io_error("not opened for writing")) }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.text.get().map_or(&[], Str::bytes)
    }

    #[inline]
    pub fn rest(&self) -> &[u8] {
        self.bytes().get(self.position.get()..).unwrap_or_default()
    }

    #[inline]
    pub fn encoding(&self, vm: &Vm) -> Encoding {
        self.encoding.get().or(self.text.get().map(Str::encoding)).unwrap_or_else(|| default_external(vm))
    }

    /// `part` as it is to be stored.
    #[inline]
    pub fn adapt(&self, vm: &Vm, part: Str) -> Result<Str> {
        let own = self.encoding(vm);
        match (part.encoding(), own) {
            (Encoding::BINARY, _) | (_, Encoding::BINARY | Encoding::US_ASCII) => Ok(part),
            (theirs, _) if theirs == own || (part.is_ascii() && own.is_ascii_compatible()) => Ok(part),
            (Encoding::US_ASCII, _) => transcode_if_possible(vm, part, Some(own)),
            _ => transcode(vm, part, own),
        }
    }

    /// Pads the text with zeroes up to the position, and gives that.
    #[inline]
    fn reach(&self, vm: &Vm, text: Str, room: usize) -> Result<usize> {
        let position = self.position.get();
        Str::check_len(vm, position.max(text.len()).saturating_add(room))?;
        if position > text.len() {
            text.resize(vm, position);
        }
        Ok(position)
    }

    pub fn unread(&self, vm: &Vm, bytes: &[u8]) -> Result<()> {
        if let Some(text) = self.modifiable(vm)?.filter(|_| !bytes.is_empty()) {
            let end = self.reach(vm, text, bytes.len())?;
            self.position.set(end.saturating_sub(bytes.len()));
            text.splice(vm, self.position.get()..end, bytes);
        }
        Ok(())
    }

    /// Skips a byte order mark, and takes on its encoding.
    fn read_mark(&self) -> Option<Encoding> {
        let (encoding, len) = byte_order_mark(self.rest())?;
        self.position.update(|position| position + len);
        self.encoding.set(Some(encoding));
        Some(encoding)
    }
}

fn to_string_io(vm: &Vm, object: Value) -> Result<StringIo> {
    vm.convert(object, "StringIO", "to_strio", Value::as_data)
}

#[ruby_class("StringIO")]
impl GenericReading {
    #[method(alias = "readpartial")]
    fn sysread(vm: &Vm, this: Value, arguments: Rest<'_>) -> Result<Value> {
        vm.call(this, "read", arguments)?.non_nil().ok_or_else(|| vm.error(Builtin::EOFError, "end of file reached"))
    }

    #[method]
    fn read_nonblock(vm: &Vm, this: Value, len: Value, buffer: Option<Value>, keywords: Keywords) -> Result<Value> {
        match super::io::raises(vm, keywords)? {
            true => Self::sysread(vm, this, &[len, buffer.into()]),
            false => vm.call(this, "read", &[len, buffer.into()]),
        }
    }
}

#[ruby_class("StringIO")]
impl GenericWriting {
    #[method]
    fn syswrite(vm: &Vm, this: Value, object: Value) -> Result<Value> {
        vm.call(this, "write", &[object])
    }

    #[method]
    fn write_nonblock(vm: &Vm, this: Value, object: Value, _options: Keywords) -> Result<Value> {
        Self::syswrite(vm, this, object)
    }
}

#[ruby_class("StringIO")]
impl Methods {
    #[method("new", singleton)]
    fn create(vm: &Vm, this: Module, arguments: &Args<'_>) -> Result<Value> {
        super::opening::new_without_block(vm, this, arguments)
    }

    #[method(private)]
    fn initialize(
        vm: &Vm,
        this: StringIo,
        text: Option<Nilable<Str>>,
        mode: Option<Value>,
        keywords: Keywords,
    ) -> Result<StringIo> {
        let text = text.map_or_else(|| Some(Str::with_capacity(vm, 0, default_external(vm))), |given| given.0);
        Self::set_string(vm, this, Nilable(text));
        this.encoding.set(None);
        if mode.is_none() && keywords.0.is_none() {
            return Ok(this);
        }
        let mode = Mode::new(vm, mode, keywords)?;
        if let Some(flags) = mode.flags {
            if is_writable(flags) && !this.writable.get() {
                return Err(errno(vm, libc::EACCES));
            }
            this.readable.set(is_readable(flags));
            this.writable.set(is_writable(flags));
            this.access.set((is_readable(flags), is_writable(flags)));
            this.appends.set(flags & libc::O_APPEND != 0);
            if let Some(text) = text.filter(|_| flags & libc::O_TRUNC != 0) {
                vm.check_frozen(text)?;
                text.keep(0..0);
            }
        }
        this.encoding.set(mode.text.external.filter(|_| mode.names_encodings || mode.text.is_binary));
        if mode.text.reads_mark {
            this.read_mark();
        }
        Ok(this)
    }

    #[method]
    fn reopen(
        vm: &Vm,
        this: StringIo,
        target: Option<Value>,
        mode: Option<Value>,
        keywords: Keywords,
    ) -> Result<StringIo> {
        vm.check_frozen(this)?;
        match target {
            None => this.readable.set(true),
            Some(other) if mode.is_none() && other.as_str().is_none() => _ = Self::initialize_copy(vm, this, other)?,
            Some(text) => _ = Self::initialize(vm, this, Some(vm.coerce(text)?), mode, keywords)?,
        }
        this.writable.update(|writable| writable || target.is_none());
        Self::rewind(this);
        Ok(this)
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: StringIo, other: Value) -> Result<StringIo> {
        let other = to_string_io(vm, other)?;
        this.text.set(other.text.get());
        this.barrier(vm);
        this.position.set(other.position.get());
        this.line_number.set(other.line_number.get());
        this.encoding.set(other.encoding.get());
        this.access.set(other.access.get());
        for (own, theirs) in
            [(&this.readable, &other.readable), (&this.writable, &other.writable), (&this.appends, &other.appends)]
        {
            own.set(theirs.get());
        }
        Ok(this)
    }

    #[method(singleton)]
    fn open(vm: &Vm, this: Module, arguments: &Args<'_>) -> Result<Value> {
        let io = vm.instantiate(this, &arguments.with_block(None))?;
        let Some(block) = arguments.block else { return Ok(io) };
        vm.ensure(vm.call_block(block, &[io]), || {
            vm.coerce::<StringIo>(io).inspect(|io| io.text.set(None)).map(Self::close)
        })
    }

    #[method]
    fn string(this: StringIo) -> Option<Str> {
        this.text.get()
    }

    #[method("string=")]
    fn set_string(vm: &Vm, this: StringIo, text: Nilable<Str>) -> Option<Str> {
        this.text.set(text.0);
        this.barrier(vm);
        this.readable.set(true);
        this.writable.set(text.0.is_none_or(|text| !text.value().is_frozen()));
        this.access.set((true, this.writable.get()));
        this.appends.set(false);
        Self::rewind(this);
        text.0
    }

    #[method]
    fn write(vm: &Vm, this: StringIo, objects: Rest<'_>) -> Result<usize> {
        objects.iter().try_fold(0, |total, &object| {
            let part = this.adapt(vm, vm.to_s(object)?)?;
            let Some(text) = this.for_writing(vm)?.filter(|_| !part.is_empty()) else { return Ok(total) };
            if this.appends.get() {
                this.position.set(text.len());
            }
            let (start, len) = (this.reach(vm, text, part.len())?, part.len());
            if start == text.len() && text.encoding() == Encoding::US_ASCII && part.encoding() != Encoding::BINARY {
                text.append(vm, part)?;
            } else if start == text.len() {
                text.append_bytes(vm, part.bytes());
            } else {
                text.splice(vm, start..text.len().min(start + len), part.dup(vm).bytes());
            }
            this.position.set(start + len);
            Ok(total + len)
        })
    }

    #[method]
    fn truncate(vm: &Vm, this: StringIo, len: i64) -> Result<i32> {
        let (text, len) = (this.for_writing(vm)?, usize::try_from(len).map_err(|_| errno(vm, libc::EINVAL))?);
        Str::check_len(vm, len)?;
        text.inspect(|text| text.resize(vm, len));
        Ok(0)
    }

    #[method(alias = "length")]
    fn size(this: StringIo) -> usize {
        this.bytes().len()
    }

    #[method]
    fn lineno(this: StringIo) -> i64 {
        this.line_number.get()
    }

    #[method("lineno=")]
    fn set_lineno(this: StringIo, number: i64) -> i64 {
        this.line_number.set(number);
        number
    }

    #[method]
    fn fcntl(vm: &Vm, _arguments: Rest<'_>) -> Result<()> {
        Err(vm.not_implemented("fcntl() function is unimplemented on this machine"))
    }

    #[method]
    fn set_encoding_by_bom(vm: &Vm, this: StringIo) -> Result<Option<Value>> {
        vm.check_frozen(this)?;
        Ok(this.readable.get().then(|| this.read_mark()).flatten().map(|encoding| encoding_object(vm, encoding)))
    }

    #[method(alias = "tell")]
    fn pos(this: StringIo) -> usize {
        this.position.get()
    }

    #[method("pos=")]
    fn set_pos(vm: &Vm, this: StringIo, position: i64) -> Result<i64> {
        this.position.set(usize::try_from(position).map_err(|_| errno(vm, libc::EINVAL))?);
        Ok(position)
    }

    #[method]
    fn seek(vm: &Vm, this: StringIo, offset: i64, from: Option<Value>) -> Result<i32> {
        if Self::is_closed(this) {
            return Err(vm.io_error("closed stream"));
        }
        let base = [0, this.position.get(), Self::size(this)].get(whence(vm, from)? as usize).copied();
        Self::set_pos(vm, this, base.map_or(-1, |base| offset.saturating_add(base as i64))).map(|_| 0)
    }

    #[method]
    fn rewind(this: StringIo) -> i32 {
        this.position.set(0);
        this.line_number.set(0);
        0
    }

    #[method]
    fn close(this: StringIo) {
        this.readable.set(false);
        this.writable.set(false);
    }

    #[method]
    fn close_read(vm: &Vm, this: StringIo) -> Result<()> {
        this.readable.set(false);
        if this.access.get().0 { Ok(()) } else { Err(vm.io_error("closing non-duplex IO for reading")) }
    }

    #[method]
    fn close_write(vm: &Vm, this: StringIo) -> Result<()> {
        this.writable.set(false);
        if this.access.get().1 { Ok(()) } else { Err(vm.io_error("closing non-duplex IO for writing")) }
    }

    #[method("closed?")]
    fn is_closed(this: StringIo) -> bool {
        !this.readable.get() && !this.writable.get()
    }

    #[method("closed_read?")]
    fn is_closed_for_reading(this: StringIo) -> bool {
        !this.readable.get()
    }

    #[method("closed_write?")]
    fn is_closed_for_writing(this: StringIo) -> bool {
        !this.writable.get()
    }

    #[method]
    fn external_encoding(vm: &Vm, this: StringIo) -> Value {
        encoding_object(vm, this.encoding(vm))
    }

    #[method]
    fn set_encoding(vm: &Vm, this: StringIo, name: Value, _others: Rest<'_>) -> Result<StringIo> {
        let external = |names: Str| vm.value(names.text().split(':').next());
        let name = name.as_str().map_or(name, external);
        let encoding = name.non_nil().map_or(Ok(default_external(vm)), |name| to_encoding(vm, name))?;
        this.encoding.set(Some(encoding));
        let text = this.text.get().filter(|text| this.writable.get() && !text.value().is_frozen());
        text.inspect(|text| text.set_encoding(encoding));
        Ok(this)
    }

    #[method]
    fn binmode(vm: &Vm, this: StringIo) -> Result<StringIo> {
        Self::set_encoding(vm, this, encoding_object(vm, Encoding::BINARY), &[])
    }

    #[method(intrinsic = Itself)]
    fn flush(this: Value) -> Value {
        this
    }

    #[method]
    fn fsync() -> i32 {
        0
    }

    #[method]
    fn sync() -> bool {
        true
    }

    #[method("sync=")]
    fn set_sync(sync: Value) -> Value {
        sync
    }

    #[method("tty?", alias = "isatty")]
    fn is_terminal() -> bool {
        false
    }

    #[method(alias = "pid", alias = "internal_encoding")]
    fn fileno() {}

    #[method]
    fn inspect(vm: &Vm, this: Value) -> String {
        vm.default_to_s(this)
    }
}
