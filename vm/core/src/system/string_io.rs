//! StringIO, which shares its reading and printing methods with IO.

use super::{io::whence, os_error, print::Printing, reading::Reading};
use crate::text::{default_external, encoding_object, to_encoding, transcode};
use jacinth_runtime::{
    Allocator, Args, Block, Builtin, Data, Encoding, Keywords, Nilable, Rest, Result, Str, Trace, Tracer, Unwind,
    Value, Vm, ruby_class,
};
use std::cell::Cell;

pub(super) struct StringIoData {
    text: Cell<Str>,
    /// It may lie beyond the end.
    pub position: Cell<usize>,
    pub line_number: Cell<i64>,
    encoding: Cell<Option<Encoding>>,
    readable: Cell<bool>,
    writable: Cell<bool>,
    appends: Cell<bool>,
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
    class.set_allocator(Allocator::Native(|vm, class| {
        let text = Cell::new(Str::with_capacity(vm, 0, default_external(vm)));
        let (position, line_number, encoding, readable, writable, appends) = Default::default();
        Ok(Data::new(vm, class, StringIoData { text, position, line_number, encoding, readable, writable, appends })
            .into())
    }));
    Methods::define(vm);
    for natives in [Reading::METHODS, Printing::METHODS, crate::text::FormattedPrinting::METHODS] {
        class.define_natives(vm, natives);
    }
    ["SEEK_SET", "SEEK_CUR", "SEEK_END"]
        .into_iter()
        .zip(0..)
        .for_each(|(name, whence): (_, i32)| class.define_constant(vm, name, whence));
    Ok(())
}

fn errno(vm: &Vm, code: i32) -> Unwind {
    os_error(vm, std::io::Error::from_raw_os_error(code), "")
}

impl StringIoData {
    pub fn for_reading(&self, vm: &Vm) -> Result<()> {
        if self.readable.get() { Ok(()) } else { Err(vm.io_error("not opened for reading")) }
    }

    fn modifiable(&self, vm: &Vm) -> Result<Str> {
        Some(self.text.get())
            .filter(|text| !text.value().is_frozen())
            .ok_or_else(|| vm.io_error("not modifiable string"))
    }

    fn for_writing(&self, vm: &Vm) -> Result<Str> {
        if self.writable.get() { self.modifiable(vm) } else { Err(vm.io_error("not opened for writing")) }
    }

    pub fn rest(&self) -> &[u8] {
        self.text.get().bytes().get(self.position.get()..).unwrap_or_default()
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding.get().unwrap_or(self.text.get().encoding())
    }

    /// Pads the text with zeroes up to the position, and gives that.
    fn reach(&self, vm: &Vm, room: usize) -> Result<usize> {
        let (text, position) = (self.text.get(), self.position.get());
        Str::check_len(vm, position.max(text.len()).saturating_add(room))?;
        if position > text.len() {
            text.resize(vm, position);
        }
        Ok(position)
    }

    pub fn unread(&self, vm: &Vm, bytes: &[u8]) -> Result<()> {
        let (text, end) = (self.modifiable(vm)?, self.reach(vm, bytes.len())?);
        self.position.set(end.saturating_sub(bytes.len()));
        text.splice(vm, self.position.get()..end, bytes);
        Ok(())
    }
}

#[ruby_class("StringIO")]
impl Methods {
    #[method(private)]
    fn initialize(
        vm: &Vm,
        this: StringIo,
        text: Option<Str>,
        mode: Option<Value>,
        keywords: Keywords,
    ) -> Result<StringIo> {
        Self::set_string(vm, this, text.unwrap_or_else(|| Str::with_capacity(vm, 0, default_external(vm))));
        let Some(mode) = mode.or(keywords.get(vm, "mode")).and_then(Value::non_nil) else { return Ok(this) };
        let flags = vm.coerce::<i64>(vm.call(vm.class(Builtin::IO), "__flags", &[mode])?)? as i32;
        if flags & libc::O_ACCMODE != libc::O_RDONLY && !this.writable.get() {
            return Err(errno(vm, libc::EACCES));
        }
        this.readable.set(flags & libc::O_ACCMODE != libc::O_WRONLY);
        this.writable.set(flags & libc::O_ACCMODE != libc::O_RDONLY);
        this.appends.set(flags & libc::O_APPEND != 0);
        if flags & libc::O_TRUNC != 0 {
            this.modifiable(vm)?.keep(0..0);
        }
        Ok(this)
    }

    #[method]
    fn reopen(vm: &Vm, this: StringIo, text: Option<Str>, mode: Option<Value>) -> Result<StringIo> {
        Self::initialize(vm, this, text.or(Some(this.text.get())), mode, Keywords(None))
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: StringIo, other: StringIo) {
        Self::set_string(vm, this, other.text.get());
        this.position.set(other.position.get());
        this.readable.set(other.readable.get());
        this.writable.set(other.writable.get());
    }

    #[method(singleton)]
    fn open(vm: &Vm, this: Value, arguments: &Args<'_>) -> Result<Value> {
        let (io, block): (_, Block) = (vm.send(this, vm.symbol("new"), &arguments.with_block(None))?, arguments.block);
        block.map_or(Ok(io), |block| vm.ensure(vm.call_block(block, &[io]), || vm.call(io, "close", &[]).map(drop)))
    }

    #[method]
    fn string(this: StringIo) -> Str {
        this.text.get()
    }

    #[method("string=")]
    fn set_string(vm: &Vm, this: StringIo, text: Str) -> Str {
        this.text.set(text);
        this.barrier(vm);
        this.readable.set(true);
        this.writable.set(!text.value().is_frozen());
        Self::rewind(this);
        text
    }

    #[method(alias = "syswrite")]
    fn write(vm: &Vm, this: StringIo, objects: Rest<'_>) -> Result<usize> {
        objects.iter().try_fold(0, |total, &object| {
            let (mut part, text) = (vm.to_s(object)?, this.for_writing(vm)?);
            if ![part.encoding(), this.encoding()]
                .iter()
                .any(|&encoding| matches!(encoding, Encoding::BINARY | Encoding::US_ASCII))
            {
                part = transcode(vm, part, this.encoding())?;
            }
            if this.appends.get() {
                this.position.set(text.len());
            }
            let (start, len) = (this.reach(vm, part.len())?, part.len());
            if start == text.len() {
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
        Str::check_len(vm, len).map(|()| text.resize(vm, len)).map(|()| 0)
    }

    #[method(alias = "length")]
    fn size(this: StringIo) -> usize {
        this.text.get().len()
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
        Self::close_read(this);
        Self::close_write(this);
    }

    #[method]
    fn close_read(this: StringIo) {
        this.readable.set(false);
    }

    #[method]
    fn close_write(this: StringIo) {
        this.writable.set(false);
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
        encoding_object(vm, this.encoding())
    }

    #[method]
    fn set_encoding(vm: &Vm, this: StringIo, name: Value, _internal: Option<Nilable<Value>>) -> Result<StringIo> {
        let encoding = name.non_nil().map_or(Ok(default_external(vm)), |name| to_encoding(vm, name))?;
        this.encoding.set(Some(encoding));
        if this.writable.get() && !this.text.get().value().is_frozen() {
            this.text.get().set_encoding(encoding);
        }
        Ok(this)
    }

    #[method]
    fn binmode(vm: &Vm, this: StringIo) -> Result<StringIo> {
        Self::set_encoding(vm, this, encoding_object(vm, Encoding::BINARY), None)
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
