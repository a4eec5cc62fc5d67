//! Reading JSON.

use super::{check_depth, plain_len};
use jacinth_core::text::{intern, transcode};
use jacinth_runtime::{
    Allocator, Array, Builtin, Data, Encoding, Hash, Module, Result, Str, Trace, Tracer, Value, Vm, ruby_class,
};
use std::cell::Cell;

pub(crate) fn define(vm: &Vm) -> Result<()> {
    let class = vm.define_class("JSON::Ext::ParserConfig", Builtin::Object);
    class.set_allocator(Allocator::Native(|vm, class| Ok(Data::new(vm, class, Config(Options::NONE.into())).into())));
    Configuration::define(vm);
    Parsing::define(vm);
    Ok(())
}

#[derive(Clone, Copy)]
struct Options {
    max_nesting: usize,
    symbolize_names: bool,
    allow_nan: bool,
    allow_trailing_comma: bool,
    allow_control_characters: bool,
    allow_invalid_escape: bool,
    allow_comments: bool,
    allow_duplicate_key: bool,
    freeze: bool,
    on_load: Option<Value>,
    decimal_class: Option<Value>,
}

impl Options {
    const NONE: Options = Options {
        max_nesting: 100,
        symbolize_names: false,
        allow_nan: false,
        allow_trailing_comma: false,
        allow_control_characters: false,
        allow_invalid_escape: false,
        allow_comments: true,
        allow_duplicate_key: true,
        freeze: false,
        on_load: None,
        decimal_class: None,
    };

    fn read(vm: &Vm, given: Value) -> Result<Options> {
        let mut options = Options::NONE;
        let Some(given) = given.non_nil() else { return Ok(options) };
        for (name, value) in given.as_hash().ok_or_else(|| vm.wrong_type(given, "Hash"))?.iter() {
            let is_on = value.is_truthy();
            match name.as_symbol().map_or(&b""[..], |name| name.bytes(vm)) {
                b"max_nesting" => options.max_nesting = super::state::count(vm, value)?,
                b"symbolize_names" => options.symbolize_names = is_on,
                b"allow_nan" => options.allow_nan = is_on,
                b"allow_trailing_comma" => options.allow_trailing_comma = is_on,
                b"allow_control_characters" => options.allow_control_characters = is_on,
                b"allow_invalid_escape" => options.allow_invalid_escape = is_on,
                b"allow_comments" => options.allow_comments = value != Value::FALSE,
                b"allow_duplicate_key" => options.allow_duplicate_key = value != Value::FALSE,
                b"freeze" => options.freeze = is_on,
                b"on_load" => options.on_load = is_on.then_some(value),
                b"decimal_class" => options.decimal_class = is_on.then_some(value),
                _ => {}
            }
        }
        Ok(options)
    }
}

struct Config(Cell<Options>);

impl Trace for Config {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.0.get().on_load, self.0.get().decimal_class]);
    }
}

struct Parser<'a> {
    vm: &'a Vm,
    source: &'a [u8],
    rest: &'a [u8],
    options: &'a Options,
    /// The items of the arrays and objects that are open, so that each is made at its final size.
    stack: Array,
    /// Keys that were read lately, with their text, since most documents repeat a few.
    recent_keys: [Option<(Value, &'a [u8])>; 64],
    /// By depth: the next object there is likely to have the same keys. A hook could change them, so then there are none.
    recent_objects: [Option<Hash>; 8],
}

impl<'a> Parser<'a> {
    #[cold]
    fn fail<T>(&self, problem: &str) -> Result<T> {
        let before = &self.source[..self.source.len() - self.rest.len()];
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |end| end + 1) + 1;
        let message = format!("{problem} at line {line} column {column}");
        let place = [("@line", self.vm.value(line)), ("@column", self.vm.value(column))];
        Err(self.vm.error_with(self.vm.module_at("JSON::ParserError"), message, &place))
    }

    /// Fails, showing what comes next.
    #[cold]
    fn unexpected<T>(&self, problem: &str) -> Result<T> {
        let token = self.rest.iter().take(32).take_while(|byte| !byte.is_ascii_whitespace()).count();
        match self.rest {
            [] => self.fail(&format!("{problem} EOF")),
            _ => self.fail(&format!("{problem} '{}'", String::from_utf8_lossy(&self.rest[..token]))),
        }
    }

    /// The next byte behind any white space and comments.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        match self.rest.first() {
            Some(&next) if next > b' ' && next != b'/' => Some(next),
            _ => self.skip_space(),
        }
    }

    fn skip_space(&mut self) -> Option<u8> {
        let mut rest = self.rest;
        loop {
            rest = match rest {
                [b' ', b' ', b' ', b' ', rest @ ..] | [b' ' | b'\n' | b'\t' | b'\r', rest @ ..] => rest,
                [b'/', b'/', rest @ ..] if self.options.allow_comments => {
                    &rest[memchr::memchr(b'\n', rest).unwrap_or(rest.len())..]
                }
                [b'/', b'*', inside @ ..] if self.options.allow_comments => match memchr::memmem::find(inside, b"*/") {
                    Some(end) => &inside[end + 2..],
                    None => break,
                },
                _ => break,
            };
        }
        self.rest = rest;
        rest.first().copied()
    }

    #[inline(always)]
    fn skip(&mut self, mark: u8) -> bool {
        let is_there = self.peek() == Some(mark);
        if is_there {
            self.rest = &self.rest[1..];
        }
        is_there
    }

    #[inline(always)]
    fn skip_word(&mut self, word: &[u8]) -> bool {
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    #[inline(always)]
    fn finish(&self, value: Value) -> Result<Value> {
        let value = self.options.on_load.map_or(Ok(value), |hook| self.vm.call(hook, "call", &[value]))?;
        Ok(if self.options.freeze { value.freeze() } else { value })
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        let value = match self.peek() {
            Some(b'"') => self.string()?.into(),
            Some(b'[') => self.array(depth + 1)?,
            Some(b'{') => self.object(depth + 1)?,
            Some(b'-' | b'0'..=b'9') if !self.rest.starts_with(b"-I") => self.number()?,
            Some(b'n') if self.skip_word(b"null") => Value::NIL,
            Some(b't') if self.skip_word(b"true") => Value::TRUE,
            Some(b'f') if self.skip_word(b"false") => Value::FALSE,
            _ => self.rare_value()?,
        };
        self.finish(value)
    }

    #[cold]
    fn rare_value(&mut self) -> Result<Value> {
        for (word, number) in [("NaN", f64::NAN), ("Infinity", f64::INFINITY), ("-Infinity", f64::NEG_INFINITY)] {
            if self.options.allow_nan && self.skip_word(word.as_bytes()) {
                return Ok(self.vm.float(number));
            }
        }
        match self.rest {
            [] => self.fail("unexpected end of input"),
            [b'/', b'*', ..] if self.options.allow_comments => self.fail("unterminated comment, expected closing '*/'"),
            [b'n' | b't' | b'f' | b'N' | b'I' | b'-' | b'/', ..] => self.unexpected("unexpected token"),
            _ => self.unexpected("unexpected character:"),
        }
    }

    /// Passes the opening mark, and says where on the stack the items start.
    #[inline(always)]
    fn open(&mut self, depth: usize) -> Result<usize> {
        check_depth(self.vm, depth, self.options.max_nesting, || format!("nesting of {depth} is too deep"))?;
        self.rest = &self.rest[1..];
        Ok(self.stack.len())
    }

    fn array(&mut self, depth: usize) -> Result<Value> {
        let (start, mut may_close) = (self.open(depth)?, true);
        while !(may_close && self.skip(b']')) {
            let item = self.value(depth)?;
            self.stack.push(self.vm, item);
            may_close = self.options.allow_trailing_comma;
            if self.skip(b']') {
                break;
            } else if !self.skip(b',') {
                return self.fail("expected ',' or ']' after array value");
            }
        }
        let array = Array::from_slice(self.vm, &self.stack.as_slice()[start..]);
        self.stack.truncate(start);
        Ok(array.into())
    }

    fn object(&mut self, depth: usize) -> Result<Value> {
        let (vm, text) = (self.vm, self.rest);
        let (start, mut may_close) = (self.open(depth)?, true);
        while !(may_close && self.skip(b'}')) {
            if self.peek() != Some(b'"') {
                return self.unexpected(if may_close {
                    "expected object key, got"
                } else {
                    "expected object key, got:"
                });
            }
            let key = self.key()?;
            self.stack.push(vm, self.finish(key)?);
            if !self.skip(b':') {
                return self.fail("expected ':' after object key");
            }
            let item = self.value(depth)?;
            self.stack.push(vm, item);
            may_close = self.options.allow_trailing_comma;
            if self.skip(b'}') {
                break;
            } else if !self.skip(b',') {
                return self.unexpected("expected ',' or '}' after object value, got:");
            }
        }
        let (pairs, _) = self.stack.as_slice()[start..].as_chunks();
        let slot = depth % self.recent_objects.len();
        if let Some(table) = self.recent_objects[slot].and_then(|recent| recent.with_same_keys(vm, pairs)) {
            self.stack.truncate(start);
            return Ok(table.into());
        }
        let table = Hash::with_capacity(vm, pairs.len());
        for (index, &[key, item]) in pairs.iter().enumerate() {
            table.insert(vm, key, item)?;
            if !self.options.allow_duplicate_key && table.len() <= index {
                self.rest = text;
                return self.fail(&format!("duplicate key {}", vm.inspect(vm.to_s(key)?.into())?));
            }
        }
        self.stack.truncate(start);
        self.recent_objects[slot] = self.options.on_load.is_none().then_some(table);
        Ok(table.into())
    }

    #[inline(always)]
    fn key(&mut self) -> Result<Value> {
        let (plain, after) = self.rest[1..].split_at(plain_len(&self.rest[1..]));
        let ([b'"', after @ ..], [first, .., last]) = (after, plain) else { return self.new_key() };
        let mix = [*first, plain[plain.len() / 2], *last, plain.len() as u8];
        let slot = (u32::from_le_bytes(mix).wrapping_mul(0x9e37_79b1) >> 26) as usize;
        let known = |slot: usize| self.recent_keys[slot].filter(|&(_, text)| text == plain);
        if let Some((key, _)) = known(slot).or_else(|| known(slot ^ 1)) {
            self.rest = after;
            return Ok(key);
        }
        let key = self.new_key()?;
        // Two keys that meet in one slot would otherwise drive each other out in every object.
        self.recent_keys[slot ^ 1] = self.recent_keys[slot].replace((key, plain)).or(self.recent_keys[slot ^ 1]);
        Ok(key)
    }

    fn new_key(&mut self) -> Result<Value> {
        let key = self.string()?;
        Ok(if self.options.symbolize_names { intern(self.vm, key)?.into() } else { key.value().freeze() })
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Str> {
        let (plain, after) = self.rest[1..].split_at(plain_len(&self.rest[1..]));
        let out = Str::from_bytes(self.vm, plain, Encoding::UTF_8);
        self.rest = after;
        if self.skip_word(b"\"") { Ok(out) } else { self.escapes(out) }
    }

    /// Reads the rest of a string, from its first special byte.
    fn escapes(&mut self, out: Str) -> Result<Str> {
        while !self.skip_word(b"\"") {
            let mut buffer = [0; 4];
            let (len, bytes): (usize, &[u8]) = match *self.rest {
                [b'\\', b'u', ..] => {
                    let character = self.unicode_escape()?;
                    (6 * character.len_utf16(), character.encode_utf8(&mut buffer).as_bytes())
                }
                [b'\\', b'n', ..] => (2, b"\n"),
                [b'\\', b't', ..] => (2, b"\t"),
                [b'\\', b'r', ..] => (2, b"\r"),
                [b'\\', b'b', ..] => (2, b"\x08"),
                [b'\\', b'f', ..] => (2, b"\x0c"),
                [b'\\', b'"' | b'\\' | b'/', ..] => (2, &self.rest[1..2]),
                [b'\\', _, ..] if self.options.allow_invalid_escape => (2, &self.rest[1..2]),
                [b'\\', _, ..] => return self.unexpected("invalid escape character in string:"),
                [] | [b'\\'] => return self.fail("unexpected end of input, expected closing \""),
                _ if self.options.allow_control_characters => (1, &self.rest[..1]),
                _ => return self.unexpected("invalid ASCII control character in string:"),
            };
            out.append_bytes(self.vm, bytes);
            let (plain, after) = self.rest[len..].split_at(plain_len(&self.rest[len..]));
            out.append_bytes(self.vm, plain);
            self.rest = after;
        }
        Ok(out)
    }

    fn unicode_escape(&self) -> Result<char> {
        let unit = |at: usize| {
            let digits = self.rest.get(at..at + 6)?.strip_prefix(b"\\u")?;
            digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
        };
        match char::decode_utf16([0, 6].into_iter().map_while(unit)).next() {
            Some(Ok(character)) => Ok(character),
            Some(Err(_)) if unit(6).is_some() => self.unexpected("invalid surrogate pair at"),
            Some(Err(_)) => self.unexpected("incomplete surrogate pair at"),
            None => self.unexpected("incomplete unicode character escape sequence at"),
        }
    }

    #[inline(always)]
    fn number(&mut self) -> Result<Value> {
        let (vm, text) = (self.vm, self.rest);
        let start = usize::from(text[0] == b'-');
        let (mut whole, mut magnitude) = (start, 0i64);
        while let Some(digit @ b'0'..=b'9') = text.get(whole) {
            magnitude = magnitude.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
            whole += 1;
        }
        let digits_end = |start: usize| {
            Some(start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count())
                .filter(|&end| end > start)
        };
        let end = Some(whole).filter(|&end| end == start + 1 || (end > start && text[start] != b'0'));
        let end = end.and_then(|end| if text.get(end) == Some(&b'.') { digits_end(end + 1) } else { Some(end) });
        let end = end.and_then(|end| match text[end..] {
            [b'e' | b'E', b'+' | b'-', ..] => digits_end(end + 2),
            [b'e' | b'E', ..] => digits_end(end + 1),
            _ => Some(end),
        });
        let Some(len) = end else { return self.unexpected("invalid number:") };
        self.rest = &text[len..];
        // SAFETY: the bytes were all seen to be ASCII.
        let digits = unsafe { std::str::from_utf8_unchecked(&text[..len]) };
        match self.options.decimal_class {
            _ if len == whole && len <= 18 => Ok(vm.integer(if start == 1 { -magnitude } else { magnitude })),
            _ if len == whole => vm.call(Str::new(vm, digits), "to_i", &[]),
            Some(class) => decimal(vm, class, digits),
            None => Ok(vm.value(digits.parse::<f64>().ok())),
        }
    }
}

fn decimal(vm: &Vm, class: Value, digits: &str) -> Result<Value> {
    for maker in ["try_convert", "new"] {
        if vm.responds_to(class, maker, false)? {
            return vm.call(class, maker, &[vm.value(digits)]);
        }
    }
    // Classes such as BigDecimal and Float are made by a function of their name.
    let name = vm.intern(&vm.coerce::<Module>(class)?.display_name(vm));
    vm.call(vm.main(), name, &[vm.value(digits)])
}

fn parse(vm: &Vm, text: Str, options: &Options) -> Result<Value> {
    let is_utf8 = [Encoding::UTF_8, Encoding::BINARY, Encoding::US_ASCII].contains(&text.encoding());
    let text = if is_utf8 { text } else { transcode(vm, text, Encoding::UTF_8)? };
    let runs_ruby = options.on_load.or(options.decimal_class).is_some();
    let bytes = if runs_ruby { text.dup(vm) } else { text }.bytes();
    let source = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let stack = Array::with_capacity(vm, 24);
    let mut parser =
        Parser { vm, source, rest: source, options, stack, recent_keys: [None; _], recent_objects: [None; _] };
    let value = parser.value(0)?;
    if parser.peek().is_none() { Ok(value) } else { parser.unexpected("unexpected token at end of stream") }
}

/// Reads a document that is known to be sound, with Symbols for its keys.
pub(crate) fn read(vm: &Vm, text: Str) -> Result<Value> {
    parse(vm, text, &Options { max_nesting: 0, symbolize_names: true, ..Options::NONE })
}

#[ruby_class("JSON::Ext::ParserConfig")]
impl Configuration {
    #[method(private)]
    fn initialize(vm: &Vm, this: Data<Config>, options: Value) -> Result<()> {
        Options::read(vm, options).map(|options| this.payload().0.set(options))
    }

    #[method]
    fn parse(vm: &Vm, this: Data<Config>, text: Str) -> Result<Value> {
        parse(vm, text, &this.payload().0.get())
    }
}

#[ruby_class("JSON::Ext::Parser")]
impl Parsing {
    #[method(singleton)]
    fn parse(vm: &Vm, text: Str, options: Option<Value>) -> Result<Value> {
        parse(vm, text, &Options::read(vm, options.into())?)
    }
}
