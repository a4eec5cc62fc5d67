//! Reading bytes, characters and lines, which IO and StringIO do alike.

use super::io::Io;
use super::string_io::StringIo;
use crate::text::{changed_line_separator, default_external, default_internal, encode_char, transcode};
use jacinth_runtime::{
    Args, Array, Block, Builtin, Encoding, FromValue, Nilable, Result, Str, Unwind, Value, Vm, ruby_class,
};
use memchr::memmem;
use std::cell::Cell;

#[derive(Clone, Copy)]
pub(super) enum Reader {
    Io(Io),
    String(StringIo),
}

impl FromValue for Reader {
    #[inline]
    fn from_value(vm: &Vm, value: Value) -> Result<Reader> {
        match value.as_data() {
            Some::<Io>(io) => io.for_reading(vm).map(|_| Reader::Io(io)),
            None => vm.coerce::<StringIo>(value).and_then(|io| io.for_reading(vm).map(|()| Reader::String(io))),
        }
    }
}

struct LineOptions {
    /// Empty for paragraphs, and `None` for everything.
    separator: Option<&'static [u8]>,
    limit: usize,
    chomp: bool,
}

impl LineOptions {
    #[inline]
    fn new(vm: &Vm, arguments: &Args<'_>) -> Result<LineOptions> {
        let (values, keywords) = arguments.split_keywords();
        vm.check_arity(values.len(), 0, 2)?;
        let default = || changed_line_separator(vm).map_or(Some(&b"\n"[..]), |given| given.0.map(Str::bytes));
        let (separator, limit) = match *values {
            [] => (default(), Value::NIL),
            [only] if !only.is_nil() => {
                vm.try_str(only)?.map_or_else(|| (default(), only), |text| (Some(text.bytes()), Value::NIL))
            }
            [separator, ..] => (vm.coerce::<Nilable<Str>>(separator)?.0.map(Str::bytes), values.get(1).copied().into()),
        };
        let limit =
            vm.coerce::<Nilable<i64>>(limit)?.0.and_then(|limit| usize::try_from(limit).ok()).unwrap_or(usize::MAX);
        Ok(LineOptions {
            separator,
            limit,
            chomp: keywords.0.is_some() && keywords.get(vm, "chomp").is_some_and(Value::is_truthy),
        })
    }
}

impl Reader {
    fn value(self) -> Value {
        match self {
            Reader::Io(io) => io.into(),
            Reader::String(io) => io.into(),
        }
    }

    #[inline]
    fn ahead<T>(self, user: impl FnOnce(&[u8]) -> T) -> T {
        match self {
            Reader::Io(io) => io.stream.with_input(user),
            Reader::String(io) => user(io.rest()),
        }
    }

    #[inline]
    fn skip(self, len: usize) {
        match self {
            Reader::Io(io) => io.stream.consume(len),
            Reader::String(io) => io.position.update(|position| position + len),
        }
    }

    fn fill(self, vm: &Vm) -> Result<bool> {
        if let Reader::Io(io) = self { io.stream.fill(vm) } else { Ok(false) }
    }

    /// Reads ahead until there are `len` bytes, or no more; gives how many of them there are.
    #[inline]
    fn require(self, vm: &Vm, len: usize) -> Result<usize> {
        while self.ahead(<[u8]>::len) < len && self.fill(vm)? {
            Str::check_len(vm, self.ahead(<[u8]>::len))?;
        }
        Ok(self.ahead(<[u8]>::len).min(len))
    }

    fn encoding(self, vm: &Vm) -> Encoding {
        match self {
            Reader::Io(io) => io.external.get().unwrap_or_else(|| default_external(vm)),
            Reader::String(io) => io.encoding(),
        }
    }

    fn line_number<'a>(self) -> &'a Cell<i64> {
        match self {
            Reader::Io(io) => &io.payload().line_number,
            Reader::String(io) => &io.payload().line_number,
        }
    }

    #[inline]
    fn take(self, vm: &Vm, len: usize, encoding: Encoding) -> Str {
        let text = self.ahead(|bytes| Str::from_bytes(vm, &bytes[..len], encoding));
        self.skip(len);
        text
    }

    /// Takes text in the encoding that the program wants to see.
    #[inline]
    fn take_text(self, vm: &Vm, len: usize) -> Result<Str> {
        let text = self.take(vm, len, self.encoding(vm));
        let Reader::Io(io) = self else { return Ok(text) };
        if io.converts.get() {
            return vm.coerce(vm.call(io, "__convert_input", &[text.into()])?);
        }
        let internal =
            io.internal.get().or_else(|| default_internal(vm)).filter(|_| text.encoding() != Encoding::BINARY);
        internal.map_or(Ok(text), |internal| transcode(vm, text, internal))
    }

    fn skip_newlines(self, vm: &Vm) -> Result<()> {
        while self.require(vm, 1)? == 1 && self.ahead(|bytes| bytes[0] == b'\n') {
            self.skip(1);
        }
        Ok(())
    }

    fn line(self, vm: &Vm, options: &LineOptions) -> Result<Option<Str>> {
        let (is_paragraph, encoding) = (options.separator.is_some_and(<[u8]>::is_empty), self.encoding(vm));
        if is_paragraph {
            self.skip_newlines(vm)?;
        }
        let mut buffer = [0; 4];
        let newline = encoding.encode(b'\n'.into(), &mut buffer).unwrap_or(b"\n");
        let separator = options.separator.map(|given| {
            if is_paragraph {
                b"\n\n"
            } else if given == b"\n" {
                newline
            } else {
                given
            }
        });
        let mut searched = 0;
        let (found, mut len) = loop {
            let (found, len) = self.ahead(|bytes| {
                let (from, bytes) = (searched.min(bytes.len()), &bytes[..bytes.len().min(options.limit)]);
                let found = match separator {
                    Some(&[byte]) => memchr::memchr(byte, &bytes[from..]),
                    Some(text) => {
                        memmem::find_iter(&bytes[from..], text).find(|at| (from + at) % encoding.unit_len() == 0)
                    }
                    None => None,
                };
                (found.map(|at| from + at), bytes.len())
            });
            Str::check_len(vm, len)?;
            searched = len.saturating_sub(separator.map_or(0, <[u8]>::len));
            if found.is_some() || len == options.limit || !self.fill(vm)? {
                break (found, len.min(self.ahead(<[u8]>::len)));
            }
        };
        let mut dropped = 0;
        if let Some((at, separator)) = found.zip(separator) {
            let has_return = separator == b"\n" && self.ahead(|bytes| bytes[..at].ends_with(b"\r"));
            dropped = if options.chomp { separator.len() + usize::from(has_return) } else { 0 };
            len = at + separator.len();
        } else if len == 0 {
            return Ok((options.limit == 0).then(|| self.take(vm, 0, encoding)));
        } else if len == options.limit {
            len = self.ahead(|bytes| {
                let start = encoding.char_start(bytes, len - 1);
                start + encoding.char_len(&bytes[start..])
            });
        }
        let line = self.take_text(vm, len - dropped)?;
        self.skip(dropped);
        if is_paragraph {
            self.skip_newlines(vm)?;
        }
        self.line_number().update(|number| number + 1);
        Ok(Some(line))
    }

    fn each_line(self, vm: &Vm, arguments: &Args<'_>, mut each: impl FnMut(Str) -> Result<()>) -> Result<()> {
        let (options, number) = (LineOptions::new(vm, arguments)?, vm.global("$."));
        if options.limit == 0 {
            return Err(vm.argument_error("invalid limit: 0 for each_line"));
        }
        while let Some(line) = self.line(vm, &options)? {
            number.store(vm, vm.integer(self.line_number().get()));
            each(line)?;
        }
        Ok(())
    }

    fn unread(self, vm: &Vm, bytes: &[u8]) -> Result<()> {
        match self {
            Reader::Io(io) => io.stream.unread(bytes),
            Reader::String(io) => io.unread(vm, bytes)?,
        }
        Ok(())
    }
}

fn end_of_file(vm: &Vm) -> Unwind {
    vm.error(Builtin::EOFError, "end of file reached")
}

fn length(vm: &Vm, len: i64) -> Result<usize> {
    usize::try_from(len).map_err(|_| vm.argument_error(format!("negative length {len} given")))
}

/// Puts `text` in the caller's buffer, if there is one.
fn deliver(vm: &Vm, text: Str, buffer: Option<Nilable<Str>>) -> Result<Str> {
    let Some(buffer) = buffer.and_then(|given| given.0) else { return Ok(text) };
    vm.check_frozen(buffer)?;
    let encoding = if text.encoding() == Encoding::BINARY { buffer } else { text }.encoding();
    buffer.replace(vm, text);
    buffer.set_encoding(encoding);
    Ok(buffer)
}

#[ruby_class("IO")]
impl Reading {
    #[method]
    fn read(vm: &Vm, this: Reader, len: Option<Nilable<i64>>, buffer: Option<Nilable<Str>>) -> Result<Option<Str>> {
        let Some(len) = len.and_then(|given| given.0) else {
            return deliver(vm, this.take_text(vm, this.require(vm, usize::MAX)?)?, buffer).map(Some);
        };
        let text = deliver(vm, this.take(vm, this.require(vm, length(vm, len)?)?, Encoding::BINARY), buffer)?;
        Ok((len == 0 || !text.is_empty()).then_some(text))
    }

    #[method(alias = "sysread")]
    fn readpartial(vm: &Vm, this: Reader, len: i64, buffer: Option<Nilable<Str>>) -> Result<Str> {
        let len = length(vm, len)?;
        this.require(vm, len.min(1))?;
        let text = deliver(vm, this.take(vm, this.ahead(<[u8]>::len).min(len), Encoding::BINARY), buffer)?;
        if len > 0 && text.is_empty() { Err(end_of_file(vm)) } else { Ok(text) }
    }

    #[method]
    fn gets(vm: &Vm, this: Reader, arguments: &Args<'_>) -> Result<Option<Str>> {
        let line = this.line(vm, &LineOptions::new(vm, arguments)?)?;
        vm.set_last_line(line.into());
        vm.global("$.").store(vm, vm.integer(this.line_number().get()));
        Ok(line)
    }

    #[method]
    fn readline(vm: &Vm, this: Reader, arguments: &Args<'_>) -> Result<Str> {
        Self::gets(vm, this, arguments)?.ok_or_else(|| end_of_file(vm))
    }

    #[method]
    fn readlines(vm: &Vm, this: Reader, arguments: &Args<'_>) -> Result<Array> {
        let lines = Array::new(vm);
        this.each_line(vm, arguments, |line| {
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
        vm.coerce::<Reader>(this)?
            .each_line(vm, arguments, |line| vm.call_block(block, &[line.into()]).map(drop))
            .map(|()| this)
    }

    #[method]
    fn getbyte(vm: &Vm, this: Reader) -> Result<Option<u8>> {
        this.require(vm, 1)?;
        Ok(this.ahead(|bytes| bytes.first().copied()).inspect(|_| this.skip(1)))
    }

    #[method]
    fn readbyte(vm: &Vm, this: Reader) -> Result<u8> {
        Self::getbyte(vm, this)?.ok_or_else(|| end_of_file(vm))
    }

    #[method]
    fn getc(vm: &Vm, this: Reader) -> Result<Option<Str>> {
        let (encoding, mut len) = (this.encoding(vm), 1);
        while this.require(vm, len)? == len && len < 4 && this.ahead(|bytes| encoding.decode(bytes).is_none()) {
            len += 1;
        }
        Some(this.ahead(|bytes| encoding.char_len(bytes)))
            .filter(|&len| len > 0)
            .map(|len| this.take_text(vm, len))
            .transpose()
    }

    #[method]
    fn readchar(vm: &Vm, this: Reader) -> Result<Str> {
        Self::getc(vm, this)?.ok_or_else(|| end_of_file(vm))
    }

    #[method]
    fn each_byte(vm: &Vm, this: Reader, block: Block) -> Result<Value> {
        each(vm, this, "each_byte", block, || Ok(vm.value(Self::getbyte(vm, this)?)))
    }

    #[method]
    fn each_char(vm: &Vm, this: Reader, block: Block) -> Result<Value> {
        each(vm, this, "each_char", block, || Self::getc(vm, this).map(Value::from))
    }

    #[method]
    fn each_codepoint(vm: &Vm, this: Reader, block: Block) -> Result<Value> {
        each(vm, this, "each_codepoint", block, || {
            Self::getc(vm, this)?.map_or(Ok(Value::NIL), |text| vm.call(text, "ord", &[]))
        })
    }

    #[method]
    fn ungetbyte(vm: &Vm, this: Reader, bytes: Value) -> Result<()> {
        match bytes.as_integer() {
            Some(byte) => this.unread(vm, &[crate::numeric::integer::low_word(byte) as u8]),
            None => vm.coerce::<Nilable<Str>>(bytes)?.0.map_or(Ok(()), |text| this.unread(vm, text.dup(vm).bytes())),
        }
    }

    #[method]
    fn ungetc(vm: &Vm, this: Reader, text: Value) -> Result<()> {
        match text.as_integer() {
            Some(code) => this.unread(vm, encode_char(vm, code, this.encoding(vm), &mut [0; 4])?),
            None => Self::ungetbyte(vm, this, text),
        }
    }

    #[method("eof?", alias = "eof")]
    fn is_at_end(vm: &Vm, this: Reader) -> Result<bool> {
        Ok(this.require(vm, 1)? == 0)
    }

    #[method]
    fn lineno(this: Reader) -> i64 {
        this.line_number().get()
    }

    #[method("lineno=")]
    fn set_lineno(this: Reader, number: i64) -> i64 {
        this.line_number().set(number);
        number
    }
}

fn each(vm: &Vm, this: Reader, name: &'static str, block: Block, next: impl Fn() -> Result<Value>) -> Result<Value> {
    let Some(block) = block else { return vm.call(this.value(), "to_enum", &[vm.symbol(name).into()]) };
    while let Some(item) = next()?.non_nil() {
        vm.call_block(block, &[item])?;
    }
    Ok(this.value())
}
