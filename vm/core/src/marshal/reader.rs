//! `Marshal.load`. No size in the data is trusted: memory grows only with what has really been read.

use super::{EXCEPTION_STATE, STATUS_STATE, VERSION, is_of_class, take_long};
use crate::collections::record_entries;
use crate::numeric::rational;
use crate::text::regexp::Regexp;
use crate::text::{find_encoding, intern};
use jacinth_runtime::{
    Array, Builtin, ConstantScope, Encoding, FastMap, Hash, Kind, Module, Result, Str, Symbol, Unwind, Value, Vm,
};
use num_bigint::{BigInt, Sign};

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Text(&'a [u8]),
    /// An object with `getbyte` and `read`.
    Stream(Value),
}

struct Reader<'a> {
    vm: &'a Vm,
    source: Source<'a>,
    symbols: Vec<Option<Symbol>>,
    objects: Array,
    /// For each object, whether its parts are still being read.
    is_partial: Vec<bool>,
    classes: FastMap<Symbol, Module>,
    /// Keeps the classes from being collected.
    alive: Array,
    visitor: Option<Value>,
    freezes: bool,
}

/// What the marks in front of an object have said of it.
#[derive(Clone, Copy, Default)]
struct Prefix {
    has_extras: bool,
    class: Option<Module>,
    is_by_identity: bool,
    mixins: Option<Array>,
}

pub(super) fn load(vm: &Vm, source: Source<'_>, visitor: Option<Value>, freezes: bool) -> Result<Value> {
    let ((symbols, is_partial, classes), objects, alive) = (Default::default(), Array::new(vm), Array::new(vm));
    let mut reader = Reader { vm, source, symbols, objects, is_partial, classes, alive, visitor, freezes };
    match [reader.byte()?, reader.byte()?] {
        [major, minor] if major == VERSION[0] && minor <= VERSION[1] => reader.value(),
        [major, minor] => Err(vm.type_error(format!(
            "incompatible marshal file format (can't be read)\n\tformat version 4.8 required; {major}.{minor} given"
        ))),
    }
}

pub(super) fn module_named(vm: &Vm, path: &[u8]) -> Result<Module> {
    let (path, mut module, mut end) = (String::from_utf8_lossy(path), vm.class(Builtin::Object), 0);
    for part in path.split("::") {
        end = (end + part.len() + 2).min(path.len());
        let name = vm.intern(part);
        let found = ConstantScope::Own(module).load(vm, name)?;
        // The constants of Java's packages come on demand.
        let provided = || {
            vm.find_method(vm.class_of(module), "__provide_constant")
                .map(|_| vm.call(module, "__provide_constant", &[name.into()]))
        };
        let found = found.map(|found| Ok(found.1.value)).or_else(provided).transpose()?.and_then(Value::non_nil);
        let found = found.ok_or_else(|| vm.argument_error(format!("undefined class/module {}", &path[..end])))?;
        module = found.as_module().ok_or_else(|| vm.type_error(format!("{path} does not refer to class/module")))?;
    }
    Ok(module)
}

impl Reader<'_> {
    #[cold]
    fn too_short(&self) -> Unwind {
        self.vm.argument_error("marshal data too short")
    }

    #[cold]
    fn malformed(&self, detail: &str) -> Unwind {
        self.vm.argument_error(format!("dump format error{detail}"))
    }

    #[inline]
    fn byte(&mut self) -> Result<u8> {
        match &mut self.source {
            Source::Text(rest) => rest.split_off_first().copied().ok_or_else(|| self.too_short()),
            &mut Source::Stream(stream) => match self.vm.call(stream, "getbyte", &[])?.non_nil() {
                Some(byte) => Ok(self.vm.coerce::<i64>(byte)? as u8),
                None => Err(self.vm.error(Builtin::EOFError, "end of file reached")),
            },
        }
    }

    #[inline]
    fn long(&mut self) -> Result<i64> {
        take_long(|| self.byte())
    }

    #[inline]
    fn len(&mut self) -> Result<usize> {
        usize::try_from(self.long()?).map_err(|_| self.vm.argument_error("negative string size (or size too big)"))
    }

    /// Room to set aside for `len` things, each of which takes at least a byte.
    fn room(&self, len: usize) -> usize {
        len.min(if let Source::Text(rest) = self.source { rest.len().min(1 << 16) } else { 256 })
    }

    #[inline]
    fn raw<'b>(&mut self, len: usize) -> Result<&'b [u8]>
    where
        Self: 'b,
    {
        let bytes = match &mut self.source {
            Source::Text(rest) => rest.split_off(..len),
            &mut Source::Stream(stream) => {
                let text = self.vm.call(stream, "read", &[self.vm.value(len)])?;
                self.vm.coerce::<jacinth_runtime::Nilable<Str>>(text)?.0.map(|text| text.dup(self.vm).bytes())
            }
        };
        bytes.filter(|bytes| bytes.len() == len).ok_or_else(|| self.too_short())
    }

    #[inline]
    fn string(&mut self) -> Result<Str> {
        let len = self.len()?;
        Ok(Str::from_bytes(self.vm, self.raw(len)?, Encoding::BINARY))
    }

    fn linked_symbol(&mut self) -> Result<Symbol> {
        let index = self.long()? as usize;
        self.symbols.get(index).copied().flatten().ok_or_else(|| self.vm.argument_error("bad symbol"))
    }

    fn new_symbol(&mut self, has_extras: bool) -> Result<Symbol> {
        self.vm.check_stack()?;
        let (index, name) = (self.symbols.len(), self.string()?);
        self.symbols.push(None);
        if has_extras {
            self.extras(name.into())?;
        }
        self.symbols[index] = Some(intern(self.vm, name)?);
        self.symbols[index].ok_or_else(|| self.too_short())
    }

    #[inline]
    fn symbol(&mut self) -> Result<Symbol> {
        match self.byte()? {
            b';' => self.linked_symbol(),
            b':' => self.new_symbol(false),
            b'I' if self.byte()? == b':' => self.new_symbol(true),
            b'I' => Err(self.malformed(" (symlink with encoding)")),
            other => Err(self.malformed(&format!(" for symbol({other:#x})"))),
        }
    }

    fn require_kind(&self, module: Module, is_class: bool) -> Result<Module> {
        if module.is_class() == is_class {
            return Ok(module);
        }
        let noun = if is_class { "class" } else { "module" };
        Err(self.vm.argument_error(format!("{} does not refer to {noun}", module.display_name(self.vm))))
    }

    fn module(&mut self, is_class: bool) -> Result<Module> {
        let name = self.symbol()?;
        if !self.classes.contains_key(&name) {
            let module = module_named(self.vm, name.bytes(self.vm))?;
            self.alive.push(self.vm, module);
            self.classes.insert(name, module);
        }
        self.require_kind(self.classes[&name], is_class)
    }

    /// Reads names with their values, and hands each pair to `each`.
    #[inline]
    fn fields(&mut self, mut each: impl FnMut(Symbol, Value) -> Result<()>) -> Result<()> {
        (0..self.long()?).try_for_each(|_| {
            let name = self.symbol()?;
            each(name, self.value()?)
        })
    }

    /// The encoding and the variables of a core object.
    fn extras(&mut self, object: Value) -> Result<()> {
        let vm = self.vm;
        self.fields(|name, value| {
            let encoding = match (name.bytes(vm), object.as_hash()) {
                (b"E", _) => Ok(if value.is_truthy() { Encoding::UTF_8 } else { Encoding::US_ASCII }),
                (b"encoding", _) => find_encoding(vm, value)?,
                (b"K", Some(hash)) => {
                    hash.mark_as_keywords();
                    return Ok(());
                }
                (b"K", None) => {
                    return Err(vm.argument_error("ruby2_keywords flag is given but the object is not a Hash"));
                }
                _ => return set_variable(vm, object, name, value),
            };
            let encoding = encoding
                .map_err(|name| vm.argument_error(format!("encoding \"{}\" is not registered", name.text())))?;
            let refusal = || vm.argument_error(format!("{} is not enc_capable", vm.class_name_of(object)));
            object.as_str().map(|text| text.set_encoding(encoding)).ok_or_else(refusal)
        })
    }

    #[inline]
    fn remember(&mut self, object: impl Into<Value>) -> usize {
        self.objects.push(self.vm, object);
        self.is_partial.push(true);
        self.objects.len() - 1
    }

    #[inline]
    fn visit(&self, object: Value) -> Result<Value> {
        self.visitor.map_or(Ok(object), |visitor| self.vm.call(visitor, "call", &[object]))
    }

    #[inline]
    fn value(&mut self) -> Result<Value> {
        let object = match self.byte()? {
            b'0' => Value::NIL,
            b'T' => Value::TRUE,
            b'F' => Value::FALSE,
            b'i' => self.long().map(|number| self.vm.integer(number))?,
            b';' => return self.linked_symbol().map(Value::from),
            b'@' => {
                let index = self.long()? as usize;
                let object = self.objects.get(index).ok_or_else(|| self.malformed(" (unlinked)"))?;
                return if self.is_partial[index] { Ok(object) } else { self.visit(object) };
            }
            tag => self.complete(tag)?,
        };
        self.visit(object)
    }

    fn complete(&mut self, mut tag: u8) -> Result<Value> {
        let (vm, mut prefix) = (self.vm, Prefix::default());
        vm.check_stack()?;
        loop {
            match tag {
                b'I' => prefix.has_extras = true,
                b'e' => prefix.mixins.get_or_insert_with(|| Array::new(vm)).push(vm, self.module(false)?),
                b'C' => match self.module(true)? {
                    class if class == vm.class(Builtin::Hash) => prefix.is_by_identity = true,
                    class => prefix.class = Some(class),
                },
                b':' => return self.new_symbol(prefix.has_extras).map(Value::from),
                _ => break,
            }
            tag = self.byte()?;
        }
        let index = self.read(tag, &mut prefix)?;
        let mut object = self.objects.at(index as i64);
        if prefix.has_extras {
            self.extras(object)?;
        }
        extend(vm, object, &mut prefix)?;
        if record_entries(vm, object).is_some() && !vm.is_a(object, Builtin::Struct) {
            object.freeze();
        }
        if self.freezes && object.as_module().is_none() {
            let bare =
                object.as_str().filter(|_| object.is_exactly(Builtin::String) && vm.ivar_names(object).is_empty());
            object = bare.map_or(object, |text| vm.interned_string(text).into()).freeze();
            self.objects.set(vm, index, object);
        }
        self.is_partial[index] = false;
        Ok(object)
    }

    /// An instance of the prefix's class, which must be a `base`.
    fn blank(&self, prefix: &Prefix, base: Builtin) -> Result<Option<Value>> {
        match prefix.class {
            Some(class) if class.inherits(self.vm, self.vm.class(base)) => class.allocate(self.vm).map(Some),
            None if !prefix.is_by_identity || base == Builtin::Hash => Ok(None),
            _ => Err(self.malformed(" (user class)")),
        }
    }

    /// Reads an object, and gives its number.
    fn read(&mut self, tag: u8, prefix: &mut Prefix) -> Result<usize> {
        let vm = self.vm;
        if !matches!(tag, b'"' | b'[' | b'{' | b'}' | b'/') && (prefix.class.is_some() || prefix.is_by_identity) {
            return Err(self.malformed(" (user class)"));
        }
        let object = match tag {
            b'"' => {
                let (blank, text) = (self.blank(prefix, Builtin::String)?.and_then(Value::as_str), self.string()?);
                blank.inspect(|blank| blank.replace(vm, text)).unwrap_or(text).into()
            }
            b'f' => vm.float(match self.string()?.bytes() {
                b"nan" => f64::NAN,
                b"inf" => f64::INFINITY,
                b"-inf" => f64::NEG_INFINITY,
                text => crate::numeric::parse::float_prefix(text, false).map_or(0.0, |(number, _)| number),
            }),
            b'l' => {
                let (sign, len) = (if self.byte()? == b'-' { Sign::Minus } else { Sign::Plus }, self.len()?);
                vm.big_integer(BigInt::from_bytes_le(sign, self.raw(len * 2)?))
            }
            b'c' | b'm' | b'M' => {
                let name = self.string()?;
                if std::mem::take(&mut prefix.has_extras) {
                    self.extras(name.into())?;
                }
                if !vm.ivar_names(name.into()).is_empty() {
                    let noun = if tag == b'c' { "class" } else { "module" };
                    return Err(vm.argument_error(format!("instance variable to {noun} \"{}\"", name.text())));
                }
                let module = module_named(vm, name.bytes())?;
                if tag == b'M' { module } else { self.require_kind(module, tag == b'c')? }.into()
            }
            b'u' => {
                let (class, text) = (self.module(true)?, self.string()?);
                if std::mem::take(&mut prefix.has_extras) {
                    self.extras(text.into())?;
                }
                let refusal =
                    || vm.type_error(format!("class {} needs to have method '_load'", class.display_name(vm)));
                vm.try_call(class.into(), "_load", &[text.into()])?.ok_or_else(refusal)?
            }
            b'[' => return self.array(prefix),
            b'{' | b'}' => return self.table(prefix, tag == b'}'),
            b'/' => return self.regexp(prefix),
            b'S' => return self.record(),
            b'U' | b'd' => return self.marshalled(prefix, if tag == b'U' { "marshal_load" } else { "_load_data" }),
            b'o' => return self.instance(),
            _ => return Err(self.malformed(&format!("({tag:#x})"))),
        };
        Ok(self.remember(object))
    }

    fn array(&mut self, prefix: &Prefix) -> Result<usize> {
        let (blank, len) = (self.blank(prefix, Builtin::Array)?.and_then(Value::as_array), self.len()?);
        let array = blank.unwrap_or_else(|| Array::with_capacity(self.vm, self.room(len)));
        let index = self.remember(array);
        (0..len).try_for_each(|_| self.value().map(|item| array.push(self.vm, item))).map(|()| index)
    }

    fn table(&mut self, prefix: &Prefix, has_default: bool) -> Result<usize> {
        let (vm, blank, len) = (self.vm, self.blank(prefix, Builtin::Hash)?.and_then(Value::as_hash), self.len()?);
        let hash = blank.unwrap_or_else(|| Hash::with_capacity(vm, self.room(len)));
        let index = self.remember(hash);
        if prefix.is_by_identity {
            hash.compare_by_identity(vm)?;
        }
        for _ in 0..len {
            let key = self.value()?;
            hash.insert(vm, key, self.value()?)?;
        }
        if has_default {
            hash.set_default(vm, self.value()?, false);
        }
        Ok(index)
    }

    fn regexp(&mut self, prefix: &mut Prefix) -> Result<usize> {
        let vm = self.vm;
        let object = self.blank(prefix, Builtin::Regexp)?.map_or_else(|| vm.class(Builtin::Regexp).allocate(vm), Ok)?;
        let (index, source, options) = (self.remember(object), self.string()?, self.byte()?);
        if std::mem::take(&mut prefix.has_extras) {
            self.extras(source.into())?;
        }
        Regexp::fill(vm, object, source, options.into())?;
        vm.ivar_names(source.into()).into_iter().for_each(|name| vm.init_ivar(object, name, vm.ivar(source, name)));
        Ok(index)
    }

    fn record(&mut self) -> Result<usize> {
        let (vm, class) = (self.vm, self.module(true)?);
        let (object, name) = (class.allocate(vm)?, || class.display_name(vm));
        let members =
            record_entries(vm, object).ok_or_else(|| vm.type_error(format!("class {} not a struct", name())))?;
        let index = self.remember(object);
        if self.long()? != members.len() as i64 {
            return Err(vm.type_error(format!("struct {} not compatible (struct size differs)", name())));
        }
        for (member, field) in members {
            let given = self.symbol()?;
            if given != member {
                let detail = format!(":{} for :{}", given.text(vm), member.text(vm));
                return Err(vm.type_error(format!("struct {} not compatible ({detail})", name())));
            }
            field.set(vm, object, self.value()?)?;
        }
        Ok(index)
    }

    fn marshalled(&mut self, prefix: &mut Prefix, method: &'static str) -> Result<usize> {
        let (vm, class) = (self.vm, self.module(true)?);
        if [Builtin::Rational, Builtin::Complex].into_iter().any(|number| class == vm.class(number)) {
            let (index, parts) = (self.remember(Value::NIL), self.value()?);
            let parts = parts.as_array().ok_or_else(|| vm.wrong_type(parts, "Array"))?;
            let number = match *parts.as_slice() {
                [real, imaginary] if class == vm.class(Builtin::Complex) => {
                    vm.call(class, "rectangular", &[real, imaginary])?
                }
                [top, bottom] => rational::reduce(vm, vm.to_integer(top)?, vm.to_integer(bottom)?)?,
                _ => {
                    let name = class.display_name(vm).to_lowercase();
                    return Err(vm.argument_error(format!(
                        "marshaled {name} must have an array whose length is 2 but {}",
                        parts.len()
                    )));
                }
            };
            self.objects.set(vm, index, number);
            return Ok(index);
        }
        let object = class.allocate(vm)?;
        extend(vm, object, prefix)?;
        if method == "_load_data" && object.kind() != Kind::Data {
            return Err(self.malformed(""));
        } else if !vm.responds_to(object, method, true)? {
            let (name, verb) = (class.display_name(vm), if method == "_load_data" { "class" } else { "instance of" });
            return Err(vm.type_error(format!("{verb} {name} needs to have method '{method}'")));
        }
        let index = self.remember(object);
        vm.call(object, method, &[self.value()?]).map(|_| index)
    }

    fn instance(&mut self) -> Result<usize> {
        let (vm, object) = (self.vm, self.module(true)?.allocate(self.vm)?);
        if object.kind() != Kind::Object || record_entries(vm, object).is_some() {
            return Err(self.malformed(""));
        }
        let (index, mut others) = (self.remember(object), None);
        self.fields(|name, value| match name.bytes(vm) {
            b"@hash" if is_of_class(vm, object, "Set") => {
                vm.call(object, "__adopt", &[vm.coerce::<Hash>(value)?.into()]).map(drop)
            }
            b"@path" if vm.is_a(object, Builtin::LoadError) || is_of_class(vm, object, "Pathname") => {
                vm.set_ivar(object, "%path", value)
            }
            [b'@', ..] => vm.set_ivar(object, name, value),
            _ => others.get_or_insert_with(|| Hash::new(vm)).insert(vm, name, value),
        })?;
        let given = |name| jacinth_runtime::Keywords(others).get(vm, name);
        let restore = |table: &'static [(&str, &str)]| {
            table.iter().for_each(|&(name, hidden)| {
                given(name).into_iter().for_each(|value| vm.init_ivar(object, hidden, value))
            });
        };
        if let Some(range) = object.as_range(vm) {
            range.initialize(
                vm,
                given("begin").into(),
                given("end").into(),
                given("excl").is_some_and(Value::is_truthy),
            )?;
            if object.is_exactly(Builtin::Range) {
                object.freeze();
            }
        } else if vm.is_a(object, Builtin::Exception) {
            vm.init_ivar(object, "%message", given("mesg"));
            restore(&EXCEPTION_STATE);
            vm.call(object, "set_backtrace", &[given("bt").into()])?;
        } else if others.is_some() && is_of_class(vm, object, "Process::Status") {
            restore(&STATUS_STATE);
        }
        Ok(index)
    }
}

/// Names that start with `%` would reach the state that core classes rely on.
fn set_variable(vm: &Vm, object: Value, name: Symbol, value: Value) -> Result<()> {
    if name.bytes(vm).starts_with(b"%") { Ok(()) } else { vm.set_ivar(object, name, value) }
}

fn extend(vm: &Vm, object: Value, prefix: &mut Prefix) -> Result<()> {
    let Some(mixins) = prefix.mixins.take() else { return Ok(()) };
    let singleton = vm.singleton_class(object)?;
    std::iter::from_fn(|| mixins.pop()?.as_module()).for_each(|mixin| singleton.include(vm, mixin));
    Ok(())
}
