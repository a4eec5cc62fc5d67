//! `Marshal.dump`

use super::{EXCEPTION_STATE, STATUS_STATE, VERSION, is_of_class, put_long};
use crate::collections::record_entries;
use crate::numeric::digits::scientific;
use crate::text::regexp::Regexp;
use jacinth_runtime::{Array, Builtin, Encoding, FastMap, Hash, Kind, Module, Result, Str, Symbol, Value, Vm};
use num_bigint::{BigInt, Sign};
use smallvec::SmallVec;

/// Names with values that their object, or the list of those written, keeps alive.
type Fields = SmallVec<(Symbol, Value), 4>;

struct Writer<'a> {
    vm: &'a Vm,
    out: Vec<u8>,
    symbols: FastMap<Symbol, i64>,
    objects: FastMap<Value, i64>,
    /// How many objects a reader will have numbered.
    count: i64,
    /// Keeps what `objects` refers to from being collected.
    alive: Array,
    class_names: FastMap<Value, Symbol>,
    encoding_names: FastMap<Encoding, Str>,
}

pub(super) fn dump(vm: &Vm, object: Value, depth: i64) -> Result<Vec<u8>> {
    let (symbols, objects, class_names, encoding_names) = Default::default();
    let mut writer = Writer {
        vm,
        out: VERSION.into(),
        symbols,
        objects,
        count: 0,
        alive: Array::new(vm),
        class_names,
        encoding_names,
    };
    writer.value(object, depth).map(|()| writer.out)
}

fn float_text(number: f64) -> String {
    if !number.is_finite() {
        return if number.is_nan() {
            "nan"
        } else if number < 0.0 {
            "-inf"
        } else {
            "inf"
        }
        .into();
    }
    let (sign, (mantissa, exponent)) =
        (if number.is_sign_negative() { "-" } else { "" }, scientific(number.abs(), None));
    let digits = mantissa.replace('.', "");
    let (digits, point) = (digits.trim_end_matches('0'), exponent + 1);
    let with_point =
        |at| if digits.len() == at { digits.into() } else { format!("{}.{}", &digits[..at], &digits[at..]) };
    match point {
        _ if digits.is_empty() => format!("{sign}0"),
        -3..=0 => format!("{sign}0.{}{digits}", "0".repeat(-point as usize)),
        1.. if point as usize <= digits.len() => format!("{sign}{}", with_point(point as usize)),
        _ => format!("{sign}{}e{exponent}", with_point(1)),
    }
}

impl Writer<'_> {
    #[inline]
    fn counted(&mut self, tag: u8, number: i64) {
        self.out.push(tag);
        put_long(&mut self.out, number);
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        put_long(&mut self.out, bytes.len() as i64);
        self.out.extend_from_slice(bytes);
    }

    #[inline]
    fn remember(&mut self, object: Value) {
        self.objects.insert(object, self.count);
        self.alive.push(self.vm, object);
        self.count += 1;
    }

    fn symbol(&mut self, name: Symbol) -> Result<()> {
        if let Some(&index) = self.symbols.get(&name) {
            self.counted(b';', index);
            return Ok(());
        }
        self.symbols.insert(name, self.symbols.len() as i64);
        self.name(b':', name.bytes(self.vm), name.encoding(self.vm))
    }

    /// A symbol's or a module's name, which says its encoding only where that matters.
    fn name(&mut self, tag: u8, bytes: &[u8], encoding: Encoding) -> Result<()> {
        let is_plain = bytes.is_ascii() && encoding.is_ascii_compatible();
        let extras = self.encoding(if is_plain { Encoding::BINARY } else { encoding }).into_iter().collect();
        self.wrapped(&extras, -1, |writer| {
            writer.out.push(tag);
            writer.bytes(bytes);
            Ok(())
        })
    }

    #[inline]
    fn encoding(&mut self, encoding: Encoding) -> Option<(Symbol, Value)> {
        let vm = self.vm;
        match encoding {
            Encoding::BINARY => None,
            Encoding::UTF_8 | Encoding::US_ASCII => Some((vm.symbol("E"), (encoding == Encoding::UTF_8).into())),
            _ => {
                let create = || Str::from_bytes(vm, encoding.name().as_bytes(), Encoding::BINARY);
                let name = *self.encoding_names.entry(encoding).or_insert_with(create);
                self.alive.push(vm, name);
                Some((vm.symbol("encoding"), name.into()))
            }
        }
    }

    /// `first`, then the object's variables.
    #[inline]
    fn variables(&mut self, object: Value, first: impl IntoIterator<Item = (Symbol, Value)>) -> Fields {
        let (vm, mut fields) = (self.vm, Fields::from_iter(first));
        for name in vm.ivar_names(object).into_iter().filter(|name| !name.bytes(vm).starts_with(b"%")) {
            fields.push((name, vm.ivar(object, name)));
        }
        if fields.spilled() {
            // A `marshal_dump` further on may replace them.
            self.alive.push(vm, Array::collect(vm, fields.iter().map(|field| field.1)));
        }
        fields
    }

    fn fields(&mut self, fields: &[(Symbol, Value)], depth: i64) -> Result<()> {
        put_long(&mut self.out, fields.len() as i64);
        fields.iter().try_for_each(|&(name, value)| self.symbol(name).and_then(|()| self.value(value, depth)))
    }

    #[inline]
    fn wrapped(&mut self, extras: &Fields, depth: i64, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if extras.is_empty() {
            return body(self);
        }
        self.out.push(b'I');
        body(self)?;
        // Saying the encoding does not count as nesting.
        self.fields(extras, if depth == 0 && !extras[0].0.bytes(self.vm).starts_with(b"@") { 1 } else { depth })
    }

    fn module_name(&mut self, module: Module, noun: &str) -> Result<Symbol> {
        if let Some(&name) = self.class_names.get(&module.value()) {
            return Ok(name);
        }
        let vm = self.vm;
        let anonymous = || vm.type_error(format!("can't dump anonymous {noun} {}", module.display_name(vm)));
        let name = module.permanent_name().ok_or_else(anonymous)?;
        if super::reader::module_named(vm, name.as_bytes())? != module {
            return Err(vm.type_error(format!("{name} can't be referred to")));
        }
        self.class_names.insert(module.value(), vm.intern(&name));
        self.alive.push(vm, module);
        Ok(vm.intern(&name))
    }

    fn typed(&mut self, tag: u8, module: Module) -> Result<()> {
        self.out.push(tag);
        self.module_name(module, "class").and_then(|name| self.symbol(name))
    }

    /// The modules that extend the object, and its class if that is a subclass of `base`.
    #[inline]
    fn lineage(&mut self, object: Value, base: Option<Builtin>, is_strict: bool) -> Result<()> {
        let (vm, class) = (self.vm, self.vm.class_of(object));
        if class.attached().is_some() {
            let has_variables = || vm.ivar_names(class.into()).iter().any(|name| name.bytes(vm).starts_with(b"@"));
            if is_strict && (!class.own_methods().is_empty() || has_variables()) {
                return Err(vm.type_error("singleton can't be dumped"));
            }
            class
                .chain()
                .into_iter()
                .filter(|module| !module.is_class())
                .try_for_each(|mixin| self.typed(b'e', mixin))?;
        }
        if base.is_some_and(|base| class.real() != vm.class(base)) { self.typed(b'C', class.real()) } else { Ok(()) }
    }

    fn big(&mut self, number: &BigInt) {
        let (sign, mut bytes) = number.to_bytes_le();
        bytes.resize(bytes.len().next_multiple_of(2), 0);
        self.out.push(b'l');
        self.counted(if sign == Sign::Minus { b'-' } else { b'+' }, bytes.len() as i64 / 2);
        self.out.extend(bytes);
    }

    #[inline]
    fn value(&mut self, object: Value, depth: i64) -> Result<()> {
        match (object, object.as_fixnum()) {
            _ if depth == 0 => return Err(self.vm.argument_error("exceed depth limit")),
            (Value::NIL, _) => self.out.push(b'0'),
            (Value::TRUE, _) => self.out.push(b'T'),
            (Value::FALSE, _) => self.out.push(b'F'),
            (_, Some(number @ -0x4000_0000..0x4000_0000)) => self.counted(b'i', number),
            (_, Some(number)) => {
                self.count += 1;
                self.big(&number.into());
            }
            _ => match (object.as_symbol(), self.objects.get(&object)) {
                (Some(name), _) => return self.symbol(name),
                (_, Some(&index)) => self.counted(b'@', index),
                _ => return self.first_mention(object, depth - 1),
            },
        }
        Ok(())
    }

    fn first_mention(&mut self, object: Value, depth: i64) -> Result<()> {
        let vm = self.vm;
        vm.check_stack()?;
        if let Some(number) = object.as_float() {
            self.remember(object);
            self.out.push(b'f');
            self.bytes(float_text(number).as_bytes());
            return Ok(());
        }
        let is_common =
            [Builtin::String, Builtin::Array, Builtin::Hash].into_iter().any(|class| object.is_exactly(class));
        let has = |name| {
            if is_common {
                Ok(vm.find_method(vm.class_of(object), name).is_some())
            } else {
                vm.responds_to(object, name, true)
            }
        };
        if has("marshal_dump")? {
            self.remember(object);
            let state = vm.call(object, "marshal_dump", &[])?;
            self.lineage(object, None, false)?;
            self.typed(b'U', vm.real_class_of(object))?;
            return self.value(state, depth);
        } else if has("_dump")? {
            let text = vm.call(object, "_dump", &[vm.integer(depth.max(-1))])?;
            let text = text.as_str().ok_or_else(|| vm.type_error("_dump() must return string"))?;
            let encoding = self.encoding(text.encoding());
            let extras = self.variables(text.into(), encoding);
            self.wrapped(&extras, depth, |writer| {
                writer.lineage(object, None, false)?;
                writer.typed(b'u', vm.real_class_of(object)).map(|()| writer.bytes(text.bytes()))
            })?;
            self.remember(object);
            return Ok(());
        }
        self.remember(object);
        self.contents(object, depth)
    }

    fn contents(&mut self, object: Value, depth: i64) -> Result<()> {
        let vm = self.vm;
        if let Some(text) = object.as_str() {
            self.text(object, (b'"', Builtin::String), text.bytes(), text.encoding(), None, depth)
        } else if let Some(array) = object.as_array() {
            let (extras, len) = (self.variables(object, None), array.len());
            self.wrapped(&extras, depth, |writer| {
                writer.lineage(object, Some(Builtin::Array), true)?;
                writer.counted(b'[', len as i64);
                array.iter().take(len).try_for_each(|item| writer.value(item, depth))?;
                if array.len() == len { Ok(()) } else { Err(vm.runtime_error("array modified during dump")) }
            })
        } else if let Some(hash) = object.as_hash() {
            self.table(hash, depth)
        } else if let Some(number) = object.as_integer() {
            self.big(&number.to_big());
            Ok(())
        } else if let Some(module) = object.as_module() {
            if module.attached().is_some() {
                return Err(vm.type_error("singleton class can't be dumped"));
            }
            let name = self.module_name(module, module.noun())?;
            self.name(if module.is_class() { b'c' } else { b'm' }, name.bytes(vm), Encoding::UTF_8)
        } else if let Some(compiled) = Regexp::of(object).map(Regexp::compiled) {
            self.text(
                object,
                (b'/', Builtin::Regexp),
                &compiled.source,
                compiled.encoding,
                Some(compiled.options as u8),
                depth,
            )
        } else if let Some(members) = record_entries(vm, object) {
            let extras = self.variables(object, None);
            self.wrapped(&extras, depth, |writer| {
                writer.lineage(object, None, true)?;
                writer.typed(b'S', vm.real_class_of(object))?;
                writer.fields(&members.map(|(name, field)| (name, field.get(vm, object))).collect::<Fields>(), depth)
            })
        } else {
            self.instance(object, depth)
        }
    }

    #[inline]
    fn text(
        &mut self,
        object: Value,
        (tag, base): (u8, Builtin),
        bytes: &[u8],
        encoding: Encoding,
        last: Option<u8>,
        depth: i64,
    ) -> Result<()> {
        let encoding = self.encoding(encoding);
        let extras = self.variables(object, encoding);
        self.wrapped(&extras, depth, |writer| {
            writer.lineage(object, Some(base), true)?;
            writer.out.push(tag);
            writer.bytes(bytes);
            writer.out.extend(last);
            Ok(())
        })
    }

    fn table(&mut self, hash: Hash, depth: i64) -> Result<()> {
        let vm = self.vm;
        if hash.default_is_proc() {
            return Err(vm.type_error("can't dump hash with default proc"));
        }
        let extras = self.variables(hash.into(), hash.is_keywords().then(|| (vm.symbol("K"), Value::TRUE)));
        self.wrapped(&extras, depth, |writer| {
            writer.lineage(hash.into(), Some(Builtin::Hash), true)?;
            if hash.is_by_identity() {
                writer.typed(b'C', vm.class(Builtin::Hash))?;
            }
            let (default, len, mut written) = (hash.default().non_nil(), hash.len(), 0);
            writer.counted(if default.is_some() { b'}' } else { b'{' }, len as i64);
            for (key, value) in hash.iter().take(len) {
                writer.value(key, depth)?;
                writer.value(value, depth)?;
                written += 1;
            }
            if written != len {
                return Err(vm.runtime_error("hash modified during dump"));
            }
            default.map_or(Ok(()), |default| writer.value(default, depth))
        })
    }

    /// What a core class keeps out of sight.
    fn hidden_state(&self, object: Value) -> Result<Vec<(&'static str, Value)>> {
        let vm = self.vm;
        let present = |table: &'static [(&str, &str)]| {
            table.iter().filter_map(|&(name, hidden)| Some((name, vm.ivar_if_set(object, hidden)?.non_nil()?)))
        };
        Ok(if let Some(range) = object.as_range(vm) {
            vec![("excl", range.is_exclusive().into()), ("begin", range.first()), ("end", range.last())]
        } else if vm.is_a(object, Builtin::Exception) {
            // The object that lacked a method is seldom one that can be stored.
            let is_kept = |field: &(&str, Value)| field.0 != "receiver" || !vm.is_a(object, Builtin::NameError);
            let always = [("mesg", vm.ivar(object, "%message")), ("bt", vm.call(object, "backtrace", &[])?)];
            always.into_iter().chain(present(&EXCEPTION_STATE).filter(is_kept)).collect()
        } else if !vm.ivar_names(object).iter().any(|name| name.bytes(vm).starts_with(b"%")) {
            Vec::new()
        } else if is_of_class(vm, object, "Set") {
            let table = vm.coerce::<Hash>(vm.call(object, "__table", &[])?)?.dup(vm);
            table.set_default(vm, Value::FALSE, false);
            vec![("@hash", table.into())]
        } else if is_of_class(vm, object, "Process::Status") {
            present(&STATUS_STATE).collect()
        } else if is_of_class(vm, object, "Pathname") {
            vec![("@path", vm.ivar(object, "%path"))]
        } else if ["Enumerator", "Dir", "File::Stat", "Monitor", "IO::Buffer"]
            .iter()
            .any(|name| is_of_class(vm, object, name))
        {
            return Err(self.refusal(object));
        } else {
            Vec::new()
        })
    }

    fn refusal(&self, object: Value) -> jacinth_runtime::Unwind {
        let (vm, name) = (self.vm, self.vm.class_name_of(object));
        vm.type_error(match () {
            () if vm.is_a(object, Builtin::IO) => "instance of IO needed".into(),
            () if ["MatchData", "Thread::Queue", "Thread::ConditionVariable"]
                .iter()
                .any(|class| is_of_class(vm, object, class)) =>
            {
                format!("can't dump {name}")
            }
            () => format!("no _dump_data is defined for class {name}"),
        })
    }

    fn instance(&mut self, object: Value, depth: i64) -> Result<()> {
        let vm = self.vm;
        if object.kind() != Kind::Object {
            let state = vm.try_call(object, "_dump_data", &[])?.ok_or_else(|| self.refusal(object))?;
            self.lineage(object, None, true)?;
            return self.typed(b'd', vm.real_class_of(object)).and_then(|()| self.value(state, depth));
        }
        let hidden = vm.without_collection(|| {
            self.hidden_state(object).inspect(|state| state.iter().for_each(|field| self.alive.push(vm, field.1)))
        })?;
        let fields = self.variables(object, hidden.into_iter().map(|(name, value)| (vm.symbol(name), value)));
        self.lineage(object, None, true)?;
        self.typed(b'o', vm.real_class_of(object))?;
        self.fields(&fields, depth)
    }
}
