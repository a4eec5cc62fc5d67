//! Writing JSON.

use super::state::{CLASS, Format, State};
use super::{check_depth, plain_len};
use jacinth_core::text::transcode;
use jacinth_runtime::{Array, Builtin, CodeRange, Data, Encoding, Hash, Kind, Result, Str, Unwind, Value, Vm};
use std::io::Write;

struct Generator<'a> {
    vm: &'a Vm,
    out: Vec<u8>,
    format: &'a Format,
    /// For other objects' `to_json`, made when there is one.
    state: Option<Data<State>>,
}

/// With `is_own`, this is the `to_json` of `object`.
pub(super) fn generate(vm: &Vm, object: Value, format: &Format, io: Value, is_own: bool) -> Result<Value> {
    let mut generator = Generator { vm, out: Vec::with_capacity(512), format, state: None };
    if is_own { generator.builtin(object, format.depth) } else { generator.value(object, format.depth) }?;
    Str::check_len(vm, generator.out.len())?;
    let text = Str::from_bytes(vm, &generator.out, Encoding::UTF_8).into();
    if io.is_truthy() { vm.call(io, "write", &[text]).map(|_| io) } else { Ok(text) }
}

/// An instance of a subclass may have a `to_json` of its own.
#[inline(always)]
fn is_plain(value: Value) -> bool {
    const PLAIN: [Builtin; 5] = [Builtin::String, Builtin::Hash, Builtin::Array, Builtin::Integer, Builtin::Float];
    if value.is_heap() { PLAIN.iter().any(|&class| value.is_exactly(class)) } else { value.as_symbol().is_none() }
}

impl Generator<'_> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn put_setting(&mut self, text: Option<Str>) {
        text.into_iter().for_each(|text| self.put(text.bytes()));
    }

    #[cold]
    fn refuse(&self, object: Value, message: String) -> Unwind {
        self.vm.error_with(self.vm.module_at("JSON::GeneratorError"), message, &[("@invalid_object", object)])
    }

    #[inline(always)]
    fn value(&mut self, value: Value, depth: usize) -> Result<()> {
        if is_plain(value) { self.builtin(value, depth) } else { self.other(value, depth, self.format.as_json) }
    }

    fn other(&mut self, value: Value, depth: usize, as_json: Option<Value>) -> Result<()> {
        let vm = self.vm;
        if let Some(name) = value.as_symbol() {
            let own = vm.find_method(vm.class(Builtin::Symbol), "to_json");
            if self.format.strict || own == vm.find_method(vm.class(Builtin::Object), "to_json") {
                return self.string(name.to_str(vm));
            }
        }
        if !self.format.strict {
            let state = *self
                .state
                .get_or_insert_with(|| Data::new(vm, vm.module_at(CLASS), State { format: (*self.format).into() }));
            state.format.set(Format { depth, ..*self.format });
            return match vm.try_call(value, "to_json", &[state.into()])? {
                Some(text) => vm.coerce::<Str>(text).map(|text| self.put(text.bytes())),
                None => self.string(vm.to_s(value)?),
            };
        }
        if vm.is_a(value, vm.module_at("JSON::Fragment")) {
            return vm.coerce::<Str>(vm.call(value, "json", &[])?).map(|text| self.put(text.bytes()));
        }
        let Some(as_json) = as_json else {
            return Err(self.refuse(value, format!("{} not allowed in JSON", vm.class_name_of(value))));
        };
        let converted = vm.call(as_json, "call", &[value, Value::FALSE])?;
        if is_plain(converted) { self.builtin(converted, depth) } else { self.other(converted, depth, None) }
    }

    fn builtin(&mut self, value: Value, depth: usize) -> Result<()> {
        if let Some(text) = value.as_str() {
            return self.string(text);
        } else if let Some(number) = value.as_fixnum() {
            self.put(itoa::Buffer::new().format(number).as_bytes());
        } else if let Some(table) = value.as_hash() {
            return self.object(table, depth + 1);
        } else if let Some(array) = value.as_array() {
            return self.array(array, depth + 1);
        } else if let Some(number) = value.as_float() {
            return self.float(value, number, depth);
        } else {
            match value.kind() {
                Kind::Nil => self.put(b"null"),
                Kind::True => self.put(b"true"),
                Kind::False => self.put(b"false"),
                Kind::Bignum => self.put(self.vm.to_s(value)?.bytes()),
                _ => return self.string(self.vm.to_s(value)?),
            }
        }
        Ok(())
    }

    /// Plain decimals reach further down than in `Float#to_s`, and a mantissa needs no point.
    fn float(&mut self, value: Value, number: f64, depth: usize) -> Result<()> {
        match number.abs() {
            0.0 | 1e-4..1e15 => self.put(zmij::Buffer::new().format_finite(number).as_bytes()),
            1e-9..1e-4 => _ = write!(self.out, "{number}"),
            _ if number.is_finite() || self.format.allow_nan => {
                self.put(self.vm.to_s(value)?.text().replace(".0e", "e").as_bytes());
            }
            _ => {
                let as_json = self.format.as_json.filter(|_| self.format.strict);
                let converted = as_json.map(|hook| self.vm.call(hook, "call", &[value, Value::FALSE])).transpose()?;
                return match converted.filter(|other| other.as_float().is_none_or(f64::is_finite)) {
                    Some(converted) => self.value(converted, depth),
                    None => Err(self.refuse(value, format!("{} not allowed in JSON", self.vm.to_s(value)?.text()))),
                };
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn open(&mut self, mark: u8, depth: usize) -> Result<()> {
        check_depth(self.vm, depth, self.format.max_nesting, || {
            format!("nesting of {depth} is too deep. Did you try to serialize objects with circular references?")
        })?;
        self.out.push(mark);
        Str::check_len(self.vm, self.out.len())
    }

    #[inline(always)]
    fn start_line(&mut self, newline: Option<Str>, depth: usize) {
        self.put_setting(newline);
        if let Some(indent) = self.format.indent {
            (0..depth).for_each(|_| self.put(indent.bytes()));
        }
    }

    /// Each item has left a comma behind it.
    #[inline(always)]
    fn close(&mut self, mark: u8, has_items: bool, newline: Option<Str>, depth: usize) {
        if has_items {
            self.out.pop();
            self.start_line(newline, if newline.is_some() { depth - 1 } else { 0 });
        }
        self.out.push(mark);
    }

    fn array(&mut self, array: Array, depth: usize) -> Result<()> {
        self.open(b'[', depth)?;
        let has_items = !array.is_empty();
        for item in array.iter() {
            self.start_line(self.format.array_nl, depth);
            self.value(item, depth)?;
            self.out.push(b',');
        }
        self.close(b']', has_items, self.format.array_nl, depth);
        Ok(())
    }

    fn object(&mut self, table: Hash, depth: usize) -> Result<()> {
        let vm = self.vm;
        let table =
            self.format.sort_keys.map_or(Ok(table), |sort| vm.coerce(vm.call(sort, "call", &[table.into()])?))?;
        if self.format.allow_duplicate_key == Some(false) {
            vm.call(vm.module_at("JSON"), "on_mixed_keys_hash", &[table.into(), Value::TRUE])?;
        }
        self.open(b'{', depth)?;
        let has_items = !table.is_empty();
        for (key, item) in table.iter() {
            self.start_line(self.format.object_nl, depth);
            self.key(key, self.format.as_json)?;
            self.put_setting(self.format.space_before);
            self.out.push(b':');
            self.put_setting(self.format.space);
            self.value(item, depth)?;
            self.out.push(b',');
        }
        self.close(b'}', has_items, self.format.object_nl, depth);
        Ok(())
    }

    fn key(&mut self, key: Value, as_json: Option<Value>) -> Result<()> {
        let vm = self.vm;
        match (key.as_symbol(), key.as_str(), as_json) {
            (Some(name), ..) if name.encoding(vm) == Encoding::US_ASCII => self.quote(name.bytes(vm)),
            (Some(name), ..) => self.string(name.to_str(vm))?,
            (_, Some(text), _) => self.string(text)?,
            _ if !self.format.strict => self.string(vm.to_s(key)?)?,
            (.., Some(as_json)) => self.key(vm.call(as_json, "call", &[key, Value::TRUE])?, None)?,
            _ => return Err(self.refuse(key, format!("{} not allowed as object key in JSON", vm.class_name_of(key)))),
        }
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, text: Str) -> Result<()> {
        let is_utf8 = match text.code_range() {
            CodeRange::Ascii => true,
            range => range == CodeRange::Valid && text.encoding() == Encoding::UTF_8,
        };
        self.quote(if is_utf8 { text } else { self.convert(text)? }.bytes());
        Ok(())
    }

    #[cold]
    fn convert(&self, text: Str) -> Result<Str> {
        let vm = self.vm;
        if text.encoding() == Encoding::BINARY && std::str::from_utf8(text.bytes()).is_ok() {
            return Ok(text);
        } else if text.code_range() == CodeRange::Broken {
            return Err(self.refuse(text.into(), "source sequence is illegal/malformed utf-8".into()));
        }
        transcode(vm, text, Encoding::UTF_8).or_else(|unwind| {
            let message = vm.call(vm.rescue(unwind, Builtin::StandardError)?, "message", &[])?;
            Err(self.refuse(text.into(), vm.to_s(message)?.text().into()))
        })
    }

    /// `text` is valid UTF-8.
    fn quote(&mut self, mut text: &[u8]) {
        self.out.push(b'"');
        loop {
            let (plain, special) = text.split_at(plain_len(text));
            if self.format.ascii_only || self.format.script_safe {
                self.put_cautiously(&String::from_utf8_lossy(plain));
            } else {
                self.put(plain);
            }
            let [byte, rest @ ..] = special else { break };
            match b"\"\\\n\r\t\x08\x0c".iter().position(|known| known == byte) {
                Some(index) => self.put(&[b'\\', b"\"\\nrtbf"[index]]),
                None => _ = write!(self.out, "\\u{byte:04x}"),
            }
            text = rest;
        }
        self.out.push(b'"');
    }

    fn put_cautiously(&mut self, text: &str) {
        let Format { ascii_only, script_safe, .. } = *self.format;
        for character in text.chars() {
            if script_safe && character == '/' {
                self.put(b"\\/");
            } else if (ascii_only && !character.is_ascii()) || matches!(character, '\u{2028}' | '\u{2029}') {
                character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(self.out, "\\u{unit:04x}"));
            } else {
                self.put(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
    }
}
