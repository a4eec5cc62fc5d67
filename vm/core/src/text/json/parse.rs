//! Reading JSON.

use super::{check_depth, error};
use crate::numeric::parse::{float_prefix, integer_prefix};
use crate::text::transcode;
use jacinth_runtime::{Array, Encoding, Hash, Keywords, Result, Str, Value, Vm, ruby_class};

struct Parser<'a> {
    vm: &'a Vm,
    source: &'a [u8],
    rest: &'a [u8],
    /// Keys that were read lately, by a hash of their bytes, since most documents repeat a few.
    recent_keys: [Option<Str>; 64],
    max_nesting: usize,
    symbolize_names: bool,
    allow_nan: bool,
    allow_trailing_comma: bool,
    freeze: bool,
    object_class: Option<Value>,
    array_class: Option<Value>,
    decimal_class: Option<Value>,
}

impl Parser<'_> {
    #[cold]
    fn fail<T>(&self, problem: &str) -> Result<T> {
        let before = &self.source[..self.source.len() - self.rest.len()];
        let (line, column) = (
            memchr::memchr_iter(b'\n', before).count() + 1,
            before.iter().rev().take_while(|&&byte| byte != b'\n').count() + 1,
        );
        Err(error(self.vm, "ParserError", &format!("{problem} at line {line} column {column}")))
    }

    /// Fails, showing what comes next.
    #[cold]
    fn unexpected<T>(&self, problem: &str) -> Result<T> {
        let token = self.rest.iter().take(32).take_while(|byte| !byte.is_ascii_whitespace()).count();
        let shown = if self.rest.is_empty() {
            "EOF".into()
        } else {
            format!("'{}'", String::from_utf8_lossy(&self.rest[..token]))
        };
        self.fail(&format!("{problem} {shown}"))
    }

    /// The next byte behind any white space and comments.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            self.rest = match self.rest {
                [b' ' | b'\n' | b'\t' | b'\r', rest @ ..] => rest,
                [b'/', b'/', rest @ ..] => &rest[memchr::memchr(b'\n', rest).unwrap_or(rest.len())..],
                [b'/', b'*', rest @ ..] => &rest[memchr::memmem::find(rest, b"*/")? + 2..],
                rest => return rest.first().copied(),
            };
        }
    }

    #[inline]
    fn skip(&mut self, word: &[u8]) -> bool {
        self.peek();
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        let value = match self.peek() {
            Some(b'"') => self.string()?.into(),
            Some(b'[') => self.array(depth + 1)?,
            Some(b'{') => self.object(depth + 1)?,
            Some(b'-') if self.allow_nan && self.skip(b"-Infinity") => self.vm.float(f64::NEG_INFINITY),
            Some(b'-' | b'0'..=b'9') => self.number()?,
            None => return self.fail("unexpected end of input"),
            _ if self.skip(b"null") => Value::NIL,
            _ if self.skip(b"true") => Value::TRUE,
            _ if self.skip(b"false") => Value::FALSE,
            _ if self.allow_nan && self.skip(b"NaN") => self.vm.float(f64::NAN),
            _ if self.allow_nan && self.skip(b"Infinity") => self.vm.float(f64::INFINITY),
            Some(b'n' | b't' | b'f' | b'N' | b'I') => return self.unexpected("unexpected token"),
            _ => return self.unexpected("unexpected character:"),
        };
        Ok(if self.freeze { value.freeze() } else { value })
    }

    /// Reads items between the mark that comes next and `closer`.
    #[inline]
    fn items(
        &mut self,
        depth: usize,
        closer: u8,
        problem: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        check_depth(self.vm, depth, self.max_nesting)?;
        self.rest = &self.rest[1..];
        let mut may_close = true;
        while !(may_close && self.skip(&[closer])) {
            item(self)?;
            let has_comma = self.skip(b",");
            if !has_comma && self.peek() != Some(closer) {
                return self.unexpected(problem);
            }
            may_close = !has_comma || self.allow_trailing_comma;
        }
        Ok(())
    }

    fn array(&mut self, depth: usize) -> Result<Value> {
        let (vm, array) = (self.vm, Array::new(self.vm));
        self.items(depth, b']', "expected ',' or ']' after array value, got:", |parser| {
            parser.value(depth).map(|item| array.push(vm, item))
        })?;
        let Some(class) = self.array_class else { return Ok(array.into()) };
        let own = vm.call(class, "new", &[])?;
        array.iter().try_for_each(|item| vm.call(own, "<<", &[item]).map(drop)).map(|()| own)
    }

    fn object(&mut self, depth: usize) -> Result<Value> {
        let (vm, table) = (self.vm, Hash::new(self.vm));
        self.items(depth, b'}', "expected ',' or '}' after object value, got:", |parser| {
            let key = parser.key()?;
            if !parser.skip(b":") {
                return parser.fail("expected ':' after object key");
            }
            table.insert(vm, key, parser.value(depth)?)
        })?;
        let Some(class) = self.object_class else { return Ok(table.into()) };
        let own = vm.call(class, "new", &[])?;
        table.iter().try_for_each(|(key, value)| vm.call(own, "[]=", &[key, value]).map(drop)).map(|()| own)
    }

    fn key(&mut self) -> Result<Value> {
        if self.peek() != Some(b'"') {
            return self.unexpected("expected object key, got");
        }
        let plain = &self.rest[1..1 + self.plain_len(1)];
        let slot = self.vm.hash_bytes(plain) as usize % self.recent_keys.len();
        let key = match self.recent_keys[slot]
            .filter(|key| key.bytes() == plain && self.rest.get(plain.len() + 1) == Some(&b'"'))
        {
            Some(key) => {
                self.rest = &self.rest[plain.len() + 2..];
                key
            }
            None => self.string()?,
        };
        self.recent_keys[slot] = Some(key);
        Ok(if self.symbolize_names { crate::text::symbol::intern(self.vm, key)?.into() } else { key.value().freeze() })
    }

    /// How many bytes from `start` stand for themselves in a string.
    #[inline]
    fn plain_len(&self, start: usize) -> usize {
        self.rest[start..].iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
    }

    fn string(&mut self) -> Result<Str> {
        let (vm, len) = (self.vm, self.plain_len(1));
        let out = Str::from_bytes(vm, &self.rest[1..=len], Encoding::UTF_8);
        self.rest = &self.rest[len + 1..];
        loop {
            let len = match *self.rest {
                [b'"', ..] => {
                    self.rest = &self.rest[1..];
                    return Ok(out);
                }
                [b'\\', b'u', ..] => {
                    let unit = |at: usize| {
                        let digits = self.rest.get(at..at + 6)?.strip_prefix(b"\\u")?;
                        digits
                            .iter()
                            .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
                    };
                    let Some(Ok(character)) = char::decode_utf16([0, 6].into_iter().map_while(unit)).next() else {
                        return self.unexpected("incomplete unicode character escape sequence at");
                    };
                    out.append_bytes(vm, character.encode_utf8(&mut [0; 4]).as_bytes());
                    6 * character.len_utf16()
                }
                [b'\\', letter @ b' '..=0xff, ..] => {
                    out.append_bytes(
                        vm,
                        &[b"bfnrt"
                            .iter()
                            .position(|&known| known == letter)
                            .map_or(letter, |index| b"\x08\x0c\n\r\t"[index])],
                    );
                    2
                }
                [] | [b'\\'] => return self.fail("unexpected end of input, expected closing \""),
                [0..b' ' | b'\\', ..] => return self.fail("invalid ASCII control character in string"),
                _ => {
                    let len = self.plain_len(0);
                    out.append_bytes(vm, &self.rest[..len]);
                    len
                }
            };
            self.rest = &self.rest[len..];
        }
    }

    fn number(&mut self) -> Result<Value> {
        let (vm, text) = (self.vm, self.rest);
        let digits_end = |start: usize| {
            Some(start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count())
                .filter(|&end| end > start)
        };
        let start = usize::from(text[0] == b'-');
        let whole = digits_end(start).filter(|&end| text[start] != b'0' || end == start + 1);
        let end = whole.and_then(|end| if text.get(end) == Some(&b'.') { digits_end(end + 1) } else { Some(end) });
        let end = end.and_then(|end| match text[end..] {
            [b'e' | b'E', b'+' | b'-', ..] => digits_end(end + 2),
            [b'e' | b'E', ..] => digits_end(end + 1),
            _ => Some(end),
        });
        let Some(len) = end else { return self.unexpected("invalid number:") };
        self.rest = &text[len..];
        match self.decimal_class {
            _ if end == whole => Ok(integer_prefix(vm, &text[..len], 10, false).map(|(number, _)| number).into()),
            Some(convert) => vm.call(convert, "call", &[Str::from_bytes(vm, &text[..len], Encoding::UTF_8).into()]),
            None => Ok(vm.value(float_prefix(&text[..len], false).map(|(number, _)| number))),
        }
    }
}

#[ruby_class("Primitive")]
impl Parsing {
    /// `decimal_class` is something to call with a number's text.
    #[method(hidden)]
    fn json_parse(vm: &Vm, text: Str, options: Hash) -> Result<Value> {
        let text =
            if text.encoding() == Encoding::BINARY { text } else { transcode(vm, text, Encoding::UTF_8)? }.dup(vm);
        let options = Keywords(Some(options));
        let given = |name| options.get(vm, name).filter(|value| value.is_truthy());
        let source = text.bytes().strip_prefix("\u{feff}".as_bytes()).unwrap_or(text.bytes());
        let mut parser = Parser {
            vm,
            source,
            rest: source,
            recent_keys: [None; _],
            max_nesting: options.get(vm, "max_nesting").map_or(100, |limit| limit.as_fixnum().unwrap_or(0) as usize),
            symbolize_names: given("symbolize_names").is_some(),
            allow_nan: given("allow_nan").is_some(),
            allow_trailing_comma: given("allow_trailing_comma").is_some(),
            freeze: given("freeze").is_some(),
            object_class: given("object_class"),
            array_class: given("array_class"),
            decimal_class: given("decimal_class"),
        };
        let value = parser.value(0)?;
        parser.peek();
        if parser.rest.is_empty() { Ok(value) } else { parser.unexpected("unexpected token at end of stream") }
    }
}
