//! Writing JSON.

use super::{check_depth, error};
use crate::numeric::digits::{with_float_text, with_integer_text};
use crate::text::transcode;
use jacinth_runtime::{Builtin, CodeRange, Encoding, Hash, Keywords, Kind, Result, Str, Value, Vm, ruby_class};

struct Generator<'a> {
    vm: &'a Vm,
    out: Str,
    /// A `JSON::State`, for other objects' `to_json`.
    state: Value,
    indent: &'a [u8],
    space: &'a [u8],
    space_before: &'a [u8],
    object_newline: &'a [u8],
    array_newline: &'a [u8],
    max_nesting: usize,
    allow_nan: bool,
    ascii_only: bool,
    script_safe: bool,
}

impl Generator<'_> {
    #[inline]
    fn put(&self, bytes: &[u8]) -> Result<()> {
        Str::check_len(self.vm, self.out.len() + bytes.len()).map(|()| self.out.append_bytes(self.vm, bytes))
    }

    /// An instance of a subclass may have a `to_json` of its own.
    fn value(&self, value: Value, depth: usize) -> Result<()> {
        let is_plain = [Builtin::String, Builtin::Hash, Builtin::Array, Builtin::Integer, Builtin::Float]
            .iter()
            .any(|&class| value.is_exactly(class));
        if is_plain || !value.is_heap() {
            return self.builtin(value, depth);
        }
        let text = self.vm.call(self.state, "__delegate", &[value, self.vm.value(depth)])?;
        self.put(self.vm.coerce::<Str>(text)?.bytes())
    }

    fn builtin(&self, value: Value, depth: usize) -> Result<()> {
        if let Some(number) = value.as_integer() {
            with_integer_text(number, 10, |digits| self.put(digits))
        } else if let Some(number) = value.as_float() {
            self.float(number)
        } else if let Some(array) = value.as_array() {
            self.nest(*b"[]", self.array_newline, depth, array.iter(), |item| self.value(item, depth + 1))
        } else if let Some(table) = value.as_hash() {
            self.nest(*b"{}", self.object_newline, depth, table.iter(), |(key, item)| {
                self.string(key)?;
                [self.space_before, b":", self.space].into_iter().try_for_each(|part| self.put(part))?;
                self.value(item, depth + 1)
            })
        } else {
            match value.kind() {
                Kind::Nil => self.put(b"null"),
                Kind::True => self.put(b"true"),
                Kind::False => self.put(b"false"),
                _ => self.string(value),
            }
        }
    }

    /// Plain decimals reach further down than in `Float#to_s`, and a mantissa needs no point.
    fn float(&self, number: f64) -> Result<()> {
        with_float_text(number, |text| match number.abs() {
            _ if !number.is_finite() && !self.allow_nan => {
                Err(error(self.vm, "GeneratorError", &format!("{text} not allowed in JSON")))
            }
            1e-9..1e-4 => self.put(number.to_string().as_bytes()),
            _ if text.contains('e') => self.put(text.replace(".0e", "e").as_bytes()),
            _ => self.put(text.as_bytes()),
        })
    }

    #[inline]
    fn nest<T>(
        &self,
        marks: [u8; 2],
        newline: &[u8],
        depth: usize,
        items: impl Iterator<Item = T>,
        each: impl Fn(T) -> Result<()>,
    ) -> Result<()> {
        check_depth(self.vm, depth + 1, self.max_nesting)?;
        let start_line = |depth| {
            self.put(newline).and_then(|()| {
                (0..if self.indent.is_empty() { 0 } else { depth }).try_for_each(|_| self.put(self.indent))
            })
        };
        let mut is_empty = true;
        self.put(&marks[..1])?;
        for item in items {
            self.put(if std::mem::take(&mut is_empty) { b"" } else { b"," })?;
            start_line(depth + 1)?;
            each(item)?;
        }
        if !is_empty {
            start_line(depth)?;
        }
        self.put(&marks[1..])
    }

    fn string(&self, value: Value) -> Result<()> {
        let vm = self.vm;
        let mut text = value.as_symbol().map_or_else(|| vm.to_s(value), |name| Ok(name.to_str(vm)))?;
        if !text.is_ascii() {
            text = if text.encoding() == Encoding::BINARY {
                Str::from_bytes(vm, text.bytes(), Encoding::UTF_8)
            } else {
                transcode(vm, text, Encoding::UTF_8)?
            };
        }
        if text.code_range() == CodeRange::Broken {
            return Err(error(vm, "GeneratorError", "source sequence is illegal/malformed utf-8"));
        }
        let is_special = |&byte: &u8| {
            byte < b' '
                || byte == b'"'
                || byte == b'\\'
                || (self.ascii_only && byte >= 0x80)
                || (self.script_safe && matches!(byte, b'/' | 0xe2))
        };
        let mut rest = text.bytes();
        self.put(b"\"")?;
        while let Some(at) = rest.iter().position(is_special) {
            let (code, len) = Encoding::UTF_8.decode(&rest[at..]).unwrap_or((0xfffd, 1));
            self.put(&rest[..at])?;
            match b"\"\\/\x08\x0c\n\r\t".iter().position(|&byte| u32::from(byte) == code) {
                Some(index) => self.put(&[b'\\', b"\"\\/bfnrt"[index]])?,
                None if code > 0x7f && !self.ascii_only && !matches!(code, 0x2028 | 0x2029) => {
                    self.put(&rest[at..at + len])?
                }
                None => {
                    let escape = |unit: &u16| self.put(format!("\\u{unit:04x}").as_bytes());
                    char::from_u32(code).unwrap_or_default().encode_utf16(&mut [0; 2]).iter().try_for_each(escape)?;
                }
            }
            rest = &rest[at + len..];
        }
        self.put(rest)?;
        self.put(b"\"")
    }
}

#[ruby_class("Primitive")]
impl Generating {
    /// With `is_own`, this is the `to_json` of `value`, which must not be called again.
    #[method(hidden)]
    fn json_generate(vm: &Vm, value: Value, state: Value, options: Hash, is_own: bool) -> Result<Str> {
        let given = |name| Keywords(Some(options)).get(vm, name).filter(|value| value.is_truthy());
        let text = |name| given(name).and_then(Value::as_str).map_or(&b""[..], Str::bytes);
        let number = |name| given(name).and_then(Value::as_fixnum).map_or(0, |number| number.max(0) as usize);
        let generator = Generator {
            vm,
            out: Str::with_capacity(vm, 96, Encoding::UTF_8),
            state,
            indent: text("indent"),
            space: text("space"),
            space_before: text("space_before"),
            object_newline: text("object_nl"),
            array_newline: text("array_nl"),
            max_nesting: number("max_nesting"),
            allow_nan: given("allow_nan").is_some(),
            ascii_only: given("ascii_only").is_some(),
            script_safe: given("script_safe").is_some(),
        };
        let write = if is_own { Generator::builtin } else { Generator::value };
        write(&generator, value, number("depth")).map(|()| generator.out)
    }
}
