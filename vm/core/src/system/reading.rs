//! Reading bytes, characters and lines, which IO and StringIO do alike.

use super::io::{Io, raises, would_block};
use super::stream::{borrow_file, set_nonblocking};
use super::string_io::StringIo;
use super::{errno, os_error, to_int};
use crate::text::{changed_line_separator, encode_char, transcode};
use jacinth_runtime::{
    Args, Array, Block, Builtin, Encoding, FromValue, Keywords, Nilable, Result, Str, Unwind, Value, Vm, ruby_class,
};
use memchr::memmem;
use std::cell::Cell;
use std::io::{Read, Seek};
use std::os::unix::fs::FileExt;

#[derive(Clone, Copy)]
pub(super) enum Reader {
    Io(Io),
    /// The text of an IO that converts it.
    Decoded(Io),
    String(StringIo),
}

/// A reader of text.
impl FromValue for Reader {
    #[inline]
    fn from_value(vm: &Vm, value: Value) -> Result<Reader> {
        match value.as_data() {
            Some::<Io>(io) => {
                io.for_reading(vm).map(|_| if io.decodes.get() { Reader::Decoded(io) } else { Reader::Io(io) })
            }
            None => vm.coerce::<StringIo>(value).and_then(|io| io.for_reading(vm).map(|()| Reader::String(io))),
        }
    }
}

struct LineOptions {
    /// `None` for everything.
    separator: Option<&'static [u8]>,
    /// Whether the separator is a newline, which takes a carriage return with it.
    is_newline: bool,
    is_paragraph: bool,
    limit: usize,
    chomp: bool,
}

impl LineOptions {
    #[inline]
    fn new(vm: &Vm, reader: Reader, arguments: &Args<'_>) -> Result<LineOptions> {
        let (values, keywords) = arguments.split_keywords();
        vm.check_arity(values.len(), 0, 2)?;
        let (given, limit) = match *values {
            [] => (changed_line_separator(vm), Value::NIL),
            [only] if !only.is_nil() => match vm.try_str(only)? {
                Some(text) => (Some(Nilable(Some(text))), Value::NIL),
                None => (changed_line_separator(vm), only),
            },
            [separator, ..] => (Some(vm.coerce(separator)?), values.get(1).copied().into()),
        };
        let limit = vm.coerce::<Nilable<i64>>(limit)?.0.and_then(|limit| usize::try_from(limit).ok());
        let mut separator = given.map_or(Some(&b"\n"[..]), |given| given.0.map(|text| text.dup(vm).bytes()));
        let (is_newline, is_paragraph) = (matches!(separator, Some(b"\n")), matches!(separator, Some(b"")));
        if is_paragraph {
            separator = Some(b"\n\n");
        }
        let encoding = reader.encoding(vm);
        if (is_newline || is_paragraph) && encoding.unit_len() > 1 {
            separator = Some(transcode(vm, Str::new(vm, if is_newline { "\n" } else { "\n\n" }), encoding)?.bytes());
        } else if let Some(text) = given.and_then(|given| given.0).filter(|text| text.encoding() != encoding)
            && !text.is_empty()
            && !(text.is_ascii() && encoding.is_ascii_compatible())
            && !matches!(reader, Reader::String(_))
        {
            let (ours, theirs) = (encoding.label(), text.encoding().label());
            return Err(vm.argument_error(format!("encoding mismatch: {ours} IO with {theirs} RS")));
        }
        let chomp = keywords.0.is_some() && keywords.get(vm, "chomp").is_some_and(Value::is_truthy);
        Ok(LineOptions { separator, is_newline, is_paragraph, limit: limit.unwrap_or(usize::MAX), chomp })
    }
}

impl Reader {
    /// The same source, for bytes as they are.
    #[inline]
    fn raw(self, vm: &Vm) -> Result<Reader> {
        if let Reader::Decoded(io) = self { io.for_reading_bytes(vm).map(|_| Reader::Io(io)) } else { Ok(self) }
    }

    #[inline]
    fn ahead<T>(self, user: impl FnOnce(&[u8]) -> T) -> T {
        match self {
            Reader::Io(io) => io.stream.input.with(user),
            Reader::Decoded(io) => io.decoded.with(user),
            Reader::String(io) => user(io.rest()),
        }
    }

    #[inline]
    fn skip(self, len: usize) {
        match self {
            Reader::Io(io) => io.stream.input.consume(len),
            Reader::Decoded(io) => io.decoded.consume(len),
            Reader::String(io) => io.position.update(|position| position + len),
        }
    }

    /// Reads further ahead; says whether there was more.
    fn fill(self, vm: &Vm, is_one_wanted: bool) -> Result<bool> {
        match self {
            Reader::Io(io) => io.stream.fill(vm).inspect(|_| io.hides_input.set(false)),
            Reader::Decoded(io) => io.decode(vm, is_one_wanted),
            Reader::String(_) => Ok(false),
        }
    }

    /// Reads ahead until there are `len` bytes, or no more; gives how many of them there are.
    #[inline]
    fn require(self, vm: &Vm, len: usize) -> Result<usize> {
        while self.ahead(<[u8]>::len) < len && self.fill(vm, len < usize::MAX)? {
            Str::check_len(vm, self.ahead(<[u8]>::len))?;
        }
        Ok(self.ahead(<[u8]>::len).min(len))
    }

    #[inline]
    fn encoding(self, vm: &Vm) -> Encoding {
        match self {
            Reader::Io(io) | Reader::Decoded(io) => io.read_encoding(vm),
            Reader::String(io) => io.encoding(vm),
        }
    }

    fn line_number<'a>(self) -> &'a Cell<i64> {
        match self {
            Reader::Io(io) | Reader::Decoded(io) => &io.payload().line_number,
            Reader::String(io) => &io.payload().line_number,
        }
    }

    /// Sets `$.`, which only an IO does.
    #[inline]
    fn announce_line(self, vm: &Vm) {
        if !matches!(self, Reader::String(_)) {
            vm.global("$.").store(vm, vm.integer(self.line_number().get()));
        }
    }

    #[inline]
    fn take(self, vm: &Vm, len: usize, encoding: Encoding) -> Str {
        let text = self.ahead(|bytes| Str::from_bytes(vm, &bytes[..len], encoding));
        self.skip(len);
        text
    }

    fn take_all(self, vm: &Vm) -> Result<Str> {
        let whole = if let Reader::Io(io) = self { read_file(vm, io)? } else { None };
        let rest = self.take(vm, self.require(vm, usize::MAX)?, self.encoding(vm));
        whole.map_or(Ok(rest), |whole| whole.append(vm, rest).map(|()| whole))
    }

    /// Skips the newlines that come next.
    fn skip_newlines(self, vm: &Vm, options: &LineOptions) -> Result<()> {
        let newline = options.separator.map_or(&[][..], |pair| &pair[..pair.len() / 2]);
        while self.require(vm, newline.len())? > 0 && self.ahead(|bytes| bytes.starts_with(newline)) {
            self.skip(newline.len());
        }
        Ok(())
    }

    /// The length of a line that is cut at `limit`, with the rest of its last character.
    fn complete_character(self, vm: &Vm, limit: usize) -> Result<usize> {
        let (encoding, mut len) = (self.encoding(vm), limit);
        let is_cut = |bytes: &[u8]| {
            let mut starts =
                (bytes.len().saturating_sub(3)..bytes.len()).map(|at| &bytes[encoding.char_start(bytes, at)..]);
            starts.any(|tail| encoding.decode(tail).is_none() && encoding.broken(tail).is_incomplete)
        };
        while len < limit + 16 && self.ahead(|bytes| is_cut(&bytes[..len])) && self.require(vm, len + 1)? > len {
            len += 1;
        }
        Ok(len)
    }

    #[inline]
    fn line(self, vm: &Vm, options: &LineOptions) -> Result<Option<Str>> {
        let encoding = self.encoding(vm);
        if options.limit == 0 {
            return Ok(Some(self.take(vm, 0, encoding)));
        } else if options.is_paragraph {
            self.skip_newlines(vm, options)?;
        }
        let mut searched = 0;
        let (found, mut len) = loop {
            let (found, len) = self.ahead(|bytes| {
                let bytes = &bytes[..bytes.len().min(options.limit)];
                let from = searched.min(bytes.len());
                let found = match options.separator {
                    Some(&[byte]) if byte < 0x30 => memchr::memchr(byte, &bytes[from..]),
                    Some(text) => {
                        memmem::find_iter(&bytes[from..], text).find(|at| encoding.is_boundary(bytes, from + at))
                    }
                    None => None,
                };
                (found.map(|at| from + at), bytes.len())
            });
            Str::check_len(vm, len)?;
            searched = len.saturating_sub(options.separator.map_or(0, <[u8]>::len));
            if found.is_some() || len == options.limit || !self.fill(vm, options.limit < usize::MAX)? {
                break (found, len.min(self.ahead(<[u8]>::len)));
            }
        };
        let mut dropped = 0;
        if let Some((at, separator)) = found.zip(options.separator) {
            len = at + separator.len();
            if options.chomp {
                let start = at.saturating_sub(separator.len());
                let has_return = options.is_newline
                    && self.ahead(|bytes| encoding.decode(&bytes[start..at])) == Some((13, at - start));
                dropped = len - if has_return { start } else { at };
            }
            if options.is_paragraph && matches!(self, Reader::String(_)) {
                // Unlike an IO, a StringIO gives all of a paragraph's newlines.
                let extra = self.ahead(|bytes| {
                    bytes[len..].iter().take(options.limit - len).take_while(|&&byte| byte == b'\n').count()
                });
                (len, dropped) = (len + extra, if options.chomp { dropped + extra } else { 0 });
            }
        } else if len == 0 {
            return Ok(None);
        } else if len == options.limit {
            len = self.complete_character(vm, len)?;
        }
        let line = self.take(vm, len - dropped, encoding);
        self.skip(dropped);
        if options.is_paragraph && found.is_some() {
            self.skip_newlines(vm, options)?;
        }
        if found.is_some() || len < options.limit || matches!(self, Reader::String(_)) {
            self.line_number().update(|number| number + 1);
        }
        Ok(Some(line))
    }

    fn unread(self, vm: &Vm, bytes: &[u8]) -> Result<()> {
        match self {
            Reader::Io(io) => io.stream.input.unread(bytes),
            Reader::Decoded(io) => io.decoded.unread(bytes),
            Reader::String(io) => io.unread(vm, bytes)?,
        }
        Ok(())
    }
}

/// What a large regular file holds from here on, read straight into a String. It may have grown meanwhile.
fn read_file(vm: &Vm, io: Io) -> Result<Option<Str>> {
    if !io.stream.is_regular.get() {
        return Ok(None);
    }
    let measure = |fd| {
        std::io::Result::Ok((fd, borrow_file(fd).metadata()?.len().saturating_sub(borrow_file(fd).stream_position()?)))
    };
    let (fd, len) = io.settled(vm, |fd| Ok(measure(fd).unwrap_or((fd, 0))))?;
    if len < 64 << 10 || io.stream.input.len() > 0 {
        return Ok(None);
    }
    Str::check_len(vm, len as usize)?;
    let text = Str::with_capacity(vm, len as usize, io.read_encoding(vm));
    text.resize(vm, len as usize);
    let place = text.modify(vm);
    text.keep(0..vm.blocking(|| borrow_file(fd).read(place)).map_err(|error| os_error(vm, error, ""))?);
    Ok(Some(text))
}

fn each_line(
    vm: &Vm,
    this: Value,
    name: &str,
    arguments: &Args<'_>,
    mut each: impl FnMut(Str) -> Result<()>,
) -> Result<()> {
    let options = LineOptions::new(vm, vm.coerce(this)?, arguments)?;
    if options.limit == 0 {
        return Err(vm.argument_error(format!("invalid limit: 0 for {name}")));
    }
    loop {
        // The block may close the stream, or change its encodings.
        let reader: Reader = vm.coerce(this)?;
        let Some(line) = reader.line(vm, &options)? else { return Ok(()) };
        reader.announce_line(vm);
        each(line)?;
    }
}

fn end_of_file(vm: &Vm) -> Unwind {
    vm.error(Builtin::EOFError, "end of file reached")
}

fn length(vm: &Vm, len: i64) -> Result<usize> {
    usize::try_from(len).map_err(|_| vm.argument_error(format!("negative length {len} given")))
}

fn writable(vm: &Vm, buffer: Option<Nilable<Str>>) -> Result<Option<Str>> {
    buffer.and_then(|given| given.0).map(|buffer| vm.check_frozen(buffer).map(|()| buffer)).transpose()
}

/// `bytes` as a binary String, or in the caller's buffer, which keeps its encoding and its room.
#[inline]
fn deliver(vm: &Vm, bytes: &[u8], buffer: Option<Str>) -> Str {
    let Some(buffer) = buffer else { return Str::from_bytes(vm, bytes, Encoding::BINARY) };
    buffer.keep(0..0);
    buffer.append_bytes(vm, bytes);
    buffer
}

impl Reader {
    #[inline]
    fn take_bytes(self, vm: &Vm, len: usize, buffer: Option<Str>) -> Str {
        let text = match self {
            // The buffer may be the very string that is being read.
            Reader::String(_) if buffer.is_some() => {
                return deliver(vm, self.take(vm, len, Encoding::BINARY).bytes(), buffer);
            }
            _ => self.ahead(|bytes| deliver(vm, &bytes[..len], buffer)),
        };
        self.skip(len);
        text
    }

    /// What there is, up to `len` bytes. That is nothing at the end, and `None` where it would have to wait.
    fn take_some(self, vm: &Vm, len: usize, buffer: Option<Str>, waits: bool) -> Result<Option<Str>> {
        match (self.raw(vm)?, len) {
            (Reader::Io(io), 1..) if io.stream.input.len() == 0 => {
                if !waits {
                    io.settled(vm, |fd| set_nonblocking(fd, true))?;
                }
                io.stream.read_once(vm, len.min(1 << 30), waits, |bytes| deliver(vm, bytes, buffer))
            }
            (reader, _) => Ok(Some(reader.take_bytes(vm, reader.ahead(<[u8]>::len).min(len), buffer))),
        }
    }
}

/// The methods that the others are built on.
#[ruby_class("IO")]
impl Reading {
    #[method]
    fn read(vm: &Vm, this: Value, len: Option<Nilable<i64>>, buffer: Option<Nilable<Str>>) -> Result<Option<Str>> {
        let (len, buffer) =
            (len.and_then(|given| given.0).map(|len| length(vm, len)).transpose()?, writable(vm, buffer)?);
        let this: Reader = vm.coerce(this)?;
        let Some(len) = len else {
            let text = this.take_all(vm)?;
            return Ok(buffer.inspect(|buffer| buffer.replace(vm, text)).or(Some(text)));
        };
        let this = this.raw(vm)?;
        let was_enough = this.ahead(<[u8]>::len) >= len;
        let text = this.take_bytes(vm, this.require(vm, len)?, buffer);
        if let (Reader::Io(io), false) = (this, was_enough) {
            io.hides_input.set(true);
        }
        Ok((len == 0 || !text.is_empty()).then_some(text))
    }

    #[method]
    fn pread(vm: &Vm, this: Value, len: i64, offset: i64, buffer: Option<Value>) -> Result<Value> {
        let len = usize::try_from(len).map_err(|_| vm.argument_error("negative string size (or size too big)"))?;
        let buffer = writable(vm, Some(vm.coerce(buffer)?))?;
        if len == 0 {
            return Ok(buffer.unwrap_or_else(|| deliver(vm, b"", None)).into());
        }
        let offset = usize::try_from(offset).map_err(|_| errno(vm, libc::EINVAL))?;
        let bytes = match vm.coerce(this)? {
            Reader::String(io) => io.bytes().iter().skip(offset).take(len).copied().collect(),
            Reader::Io(io) | Reader::Decoded(io) => {
                let mut bytes = vec![0; len.min(1 << 30)];
                let len = io.settled(vm, |fd| vm.blocking(|| borrow_file(fd).read_at(&mut bytes, offset as u64)))?;
                bytes.truncate(len);
                bytes
            }
        };
        if bytes.is_empty() { Err(end_of_file(vm)) } else { Ok(deliver(vm, &bytes, buffer).into()) }
    }

    #[method]
    fn gets(vm: &Vm, this: Reader, arguments: &Args<'_>) -> Result<Option<Str>> {
        let line = this.line(vm, &LineOptions::new(vm, this, arguments)?)?;
        vm.set_last_line(line.into());
        Ok(line.inspect(|_| this.announce_line(vm)))
    }

    #[method]
    fn readlines(vm: &Vm, this: Value, arguments: &Args<'_>) -> Result<Array> {
        let lines = Array::new(vm);
        each_line(vm, this, "readlines", arguments, |line| {
            lines.push(vm, line);
            Ok(())
        })?;
        Ok(lines)
    }

    #[method(alias = "each")]
    fn each_line(vm: &Vm, this: Value, arguments: &Args<'_>) -> Result<Value> {
        let Some(block) = arguments.block else {
            return arguments
                .prepend(vm, vm.symbol("each_line").into(), |all| vm.send(this, vm.symbol("to_enum"), all));
        };
        each_line(vm, this, "each_line", arguments, |line| vm.call_block(block, &[line.into()]).map(drop))
            .map(|()| this)
    }

    #[method]
    fn getbyte(vm: &Vm, this: Reader) -> Result<Option<u8>> {
        let this = this.raw(vm)?;
        this.require(vm, 1)?;
        Ok(this.ahead(|bytes| bytes.first().copied()).inspect(|_| this.skip(1)))
    }

    #[method]
    fn getc(vm: &Vm, this: Reader) -> Result<Option<Str>> {
        let (encoding, mut len) = (this.encoding(vm), 1);
        let is_cut = |bytes: &[u8]| encoding.decode(bytes).is_none() && encoding.broken(bytes).is_incomplete;
        while this.require(vm, len)? == len && this.ahead(is_cut) {
            len += 1;
        }
        Ok(Some(this.ahead(|bytes| encoding.char_len(bytes)))
            .filter(|&len| len > 0)
            .map(|len| this.take(vm, len, encoding)))
    }

    #[method]
    fn each_byte(vm: &Vm, this: Value, block: Block) -> Result<Value> {
        each(vm, this, "each_byte", block, |reader| Ok(vm.value(Self::getbyte(vm, reader)?)))
    }

    #[method]
    fn each_char(vm: &Vm, this: Value, block: Block) -> Result<Value> {
        each(vm, this, "each_char", block, |reader| Self::getc(vm, reader).map(Value::from))
    }

    #[method]
    fn each_codepoint(vm: &Vm, this: Value, block: Block) -> Result<Value> {
        each(vm, this, "each_codepoint", block, |reader| {
            Self::getc(vm, reader)?.map_or(Ok(Value::NIL), |text| vm.call(text, "ord", &[]))
        })
    }

    #[method]
    fn ungetbyte(vm: &Vm, this: Reader, bytes: Value) -> Result<()> {
        let this = this.raw(vm)?;
        match bytes.as_integer() {
            Some(byte) => this.unread(vm, &[crate::numeric::integer::low_word(byte) as u8]),
            None => vm.coerce::<Nilable<Str>>(bytes)?.0.map_or(Ok(()), |text| this.unread(vm, text.dup(vm).bytes())),
        }
    }

    #[method]
    fn ungetc(vm: &Vm, this: Reader, text: Value) -> Result<()> {
        match (text.as_integer(), this) {
            (Some(code), _) => this.unread(vm, encode_char(vm, code, this.encoding(vm), &mut [0; 6])?),
            (_, Reader::String(_)) if text.is_nil() => Ok(()),
            (_, Reader::String(io)) => this.unread(vm, io.adapt(vm, vm.coerce::<Str>(text)?.dup(vm))?.bytes()),
            _ => this.unread(vm, vm.coerce::<Str>(text)?.bytes()),
        }
    }

    #[method("eof?", alias = "eof")]
    fn is_at_end(vm: &Vm, this: Reader) -> Result<bool> {
        Ok(this.ahead(<[u8]>::is_empty) && this.raw(vm)?.require(vm, 1)? == 0)
    }
}

/// The methods that raise at the end, or read only what is there.
#[ruby_class("IO")]
impl StrictReading {
    #[method]
    fn readpartial(vm: &Vm, this: Reader, len: i64, buffer: Option<Nilable<Str>>) -> Result<Option<Str>> {
        let text = this.take_some(vm, length(vm, len)?, writable(vm, buffer)?, true)?;
        if len > 0 && text.is_some_and(Str::is_empty) { Err(end_of_file(vm)) } else { Ok(text) }
    }

    #[method]
    fn read_nonblock(
        vm: &Vm,
        this: Reader,
        len: i64,
        buffer: Option<Nilable<Str>>,
        keywords: Keywords,
    ) -> Result<Value> {
        let raises = raises(vm, keywords)?;
        match this.take_some(vm, length(vm, len)?, writable(vm, buffer)?, false)? {
            None => would_block(vm, raises, true),
            Some(text) if len == 0 || !text.is_empty() => Ok(text.into()),
            Some(_) if raises => Err(end_of_file(vm)),
            Some(_) => Ok(Value::NIL),
        }
    }

    #[method]
    fn readline(vm: &Vm, this: Reader, arguments: &Args<'_>) -> Result<Str> {
        Reading::gets(vm, this, arguments)?.ok_or_else(|| end_of_file(vm))
    }

    #[method]
    fn readbyte(vm: &Vm, this: Reader) -> Result<u8> {
        Reading::getbyte(vm, this)?.ok_or_else(|| end_of_file(vm))
    }

    #[method]
    fn readchar(vm: &Vm, this: Reader) -> Result<Str> {
        Reading::getc(vm, this)?.ok_or_else(|| end_of_file(vm))
    }
}

#[ruby_class("IO")]
impl DescriptorReading {
    #[method]
    fn sysread(vm: &Vm, this: Value, len: i64, buffer: Option<Nilable<Str>>) -> Result<Option<Str>> {
        if len < 0 {
            return Err(vm.argument_error("negative length"));
        } else if len == 0 {
            return Ok(buffer.and_then(|given| given.0).or_else(|| Some(deliver(vm, b"", None))));
        }
        let this = vm.coerce::<Reader>(this)?.raw(vm)?;
        if matches!(this, Reader::Io(io) if io.has_visible_input()) {
            return Err(vm.io_error("sysread for buffered IO"));
        }
        StrictReading::readpartial(vm, this, len, buffer)
    }

    #[method]
    fn lineno(this: Reader) -> i64 {
        this.line_number().get()
    }

    #[method("lineno=")]
    fn set_lineno(vm: &Vm, this: Reader, number: Value) -> Result<Value> {
        this.line_number().set(to_int(vm, number)?.into());
        Ok(number)
    }
}

fn each(
    vm: &Vm,
    this: Value,
    name: &'static str,
    block: Block,
    next: impl Fn(Reader) -> Result<Value>,
) -> Result<Value> {
    let Some(block) = block else { return vm.call(this, "to_enum", &[vm.symbol(name).into()]) };
    while let Some(item) = next(vm.coerce(this)?)?.non_nil() {
        vm.call_block(block, &[item])?;
    }
    Ok(this)
}
