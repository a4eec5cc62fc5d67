//! The Encoding class, and the default encodings.

use crate::numeric::digits::ascii;
use jacinth_runtime::{
    Array, Builtin, Data, Encoding, Extension, FromValue, Hash, Integer, MethodBody, Result, Str, Trace, Tracer, Value,
    Visibility, Vm, ruby_class,
};
use jacinth_text::Scheme;
use std::cell::{Cell, OnceCell};

struct EncodingData(Encoding);

impl Trace for EncodingData {
    const NAME: &'static str = "Encoding";
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

#[derive(Default)]
struct Encodings {
    objects: OnceCell<Array>,
    external: Cell<Option<Encoding>>,
    internal: Cell<Option<Encoding>>,
}

impl Extension for Encodings {}

pub(super) fn define(vm: &Vm) {
    let class = vm.class(Builtin::Encoding);
    class.singleton(vm).add_method(vm, "new", Visibility::Public, MethodBody::Undefined);
    for name in [
        "Encoding::CompatibilityError",
        "Encoding::UndefinedConversionError",
        "Encoding::InvalidByteSequenceError",
        "Encoding::ConverterNotFoundError",
    ] {
        vm.define_class(name, Builtin::EncodingError);
    }
    let objects = *vm.extension::<Encodings>().objects.get_or_init(|| vm.pin(Array::new(vm)));
    for encoding in Encoding::all() {
        let object = Data::new(vm, class, EncodingData(encoding)).value().freeze();
        objects.push(vm, object);
        for name in encoding.names().iter().filter(|name| name.starts_with(char::is_alphabetic)) {
            let mut constant = name.replace(['-', '.'], "_");
            constant[..1].make_ascii_uppercase();
            class.define_constant(vm, vm.intern(&constant), object);
            if constant.contains(char::is_lowercase) {
                class.define_constant(vm, vm.intern(&constant.to_ascii_uppercase()), object);
            }
        }
    }
    Methods::define(vm);
}

fn objects(vm: &Vm) -> Array {
    *vm.extension::<Encodings>().objects.get().expect("encodings are defined at start-up")
}

pub fn encoding_object(vm: &Vm, encoding: Encoding) -> Value {
    objects(vm).at(encoding.index().into())
}

pub fn default_external(vm: &Vm) -> Encoding {
    vm.extension::<Encodings>().external.get().unwrap_or(Encoding::UTF_8)
}

pub fn default_internal(vm: &Vm) -> Option<Encoding> {
    vm.extension::<Encodings>().internal.get()
}

/// `None` for an unknown name.
pub(super) fn find_encoding(vm: &Vm, value: Value) -> Result<Option<Encoding>> {
    if let Some(data) = value.as_data::<EncodingData>() {
        return Ok(Some(data.payload().0));
    }
    let name = vm.coerce::<Str>(value)?.text();
    Ok(Encoding::find(&name).or_else(|| match name.to_ascii_lowercase().as_str() {
        "external" | "filesystem" | "locale" => Some(default_external(vm)),
        "internal" => default_internal(vm),
        _ => None,
    }))
}

/// The encoding that an Encoding or a name stands for.
pub fn to_encoding(vm: &Vm, value: Value) -> Result<Encoding> {
    find_encoding(vm, value)?
        .map_or_else(|| Err(vm.argument_error(format!("unknown encoding name - {}", vm.to_s(value)?.text()))), Ok)
}

#[inline]
pub(crate) fn require_ascii_compatible(vm: &Vm, text: Str) -> Result<()> {
    if text.encoding().is_ascii_compatible() {
        return Ok(());
    }
    Err(vm.error_at("Encoding::CompatibilityError", format!("ASCII incompatible encoding: {}", text.encoding().name())))
}

/// The bytes of a code point.
pub(crate) fn encode_char<'a>(vm: &Vm, code: Integer, encoding: Encoding, buffer: &'a mut [u8; 4]) -> Result<&'a [u8]> {
    let Integer::Small(code) = code else { return Err(vm.range_error("bignum out of char range")) };
    let out_of_range = || vm.range_error(format!("{code} out of char range"));
    encoding.encode(u32::try_from(code).map_err(|_| out_of_range())?, buffer).ok_or_else(|| {
        if encoding.is_single_byte() {
            out_of_range()
        } else {
            vm.range_error(format!("invalid codepoint 0x{code:X} in {}", encoding.name()))
        }
    })
}

/// The receiver of Encoding's methods.
struct This(Encoding);

impl FromValue for This {
    fn from_value(vm: &Vm, value: Value) -> Result<This> {
        to_encoding(vm, value).map(This)
    }
}

fn frozen_name(vm: &Vm, name: &str) -> Value {
    ascii(vm, name).value().freeze()
}

#[ruby_class("Encoding")]
impl Methods {
    #[method(alias = "to_s")]
    fn name(vm: &Vm, this: This) -> Value {
        frozen_name(vm, this.0.name())
    }

    #[method]
    fn names(vm: &Vm, this: This) -> Array {
        let roles = ["locale", "external", "filesystem"].iter().filter(|_| this.0 == default_external(vm));
        Array::collect(vm, this.0.names().iter().chain(roles).map(|name| frozen_name(vm, name)))
    }

    #[method]
    fn inspect(vm: &Vm, this: This) -> Str {
        let note = if this.0.scheme() == Scheme::Dummy { " (dummy)" } else { "" };
        ascii(vm, &format!("#<Encoding:{}{note}>", this.0.label()))
    }

    #[method("ascii_compatible?")]
    fn is_ascii_compatible(this: This) -> bool {
        this.0.is_ascii_compatible()
    }

    #[method("dummy?")]
    fn is_dummy(this: This) -> bool {
        this.0.scheme() == Scheme::Dummy
    }

    #[method(singleton)]
    fn list(vm: &Vm) -> Array {
        objects(vm).dup(vm)
    }

    #[method(singleton)]
    fn name_list(vm: &Vm) -> Array {
        Array::collect(vm, Encoding::all().flat_map(|encoding| Self::names(vm, This(encoding)).iter()))
    }

    #[method(singleton)]
    fn aliases(vm: &Vm) -> Result<Hash> {
        let aliases = Hash::new(vm);
        for encoding in Encoding::all() {
            let names = Self::names(vm, This(encoding));
            names.iter().skip(1).try_for_each(|alias| aliases.insert(vm, alias, names.at(0)))?;
        }
        Ok(aliases)
    }

    #[method(singleton)]
    fn find(vm: &Vm, name: Value) -> Result<Option<Value>> {
        if name.as_str().is_some_and(|name| name.bytes() == b"internal") {
            return Ok(Self::default_internal(vm));
        }
        Ok(Some(encoding_object(vm, to_encoding(vm, name)?)))
    }

    #[method("compatible?", singleton)]
    fn compatible(vm: &Vm, left: Value, right: Value) -> Result<Option<Value>> {
        // Anything but a string stands for any text in its encoding.
        let sample = |value: Value| -> Result<Option<Str>> {
            let encoding = match (value.as_str(), value.as_data::<EncodingData>()) {
                (Some(text), _) => return Ok(Some(text)),
                (_, Some(data)) => data.payload().0,
                _ if value.as_symbol().is_some() || vm.is_a(value, Builtin::Regexp) => {
                    to_encoding(vm, vm.call(value, "encoding", &[])?)?
                }
                _ => return Ok(None),
            };
            Ok(Some(Str::from_bytes(vm, if encoding == Encoding::US_ASCII { b"a" } else { b"\xff" }, encoding)))
        };
        let (Some(left), Some(right)) = (sample(left)?, sample(right)?) else { return Ok(None) };
        match left.compatible_encoding(vm, right) {
            Ok(encoding) => Ok(Some(encoding_object(vm, encoding))),
            Err(unwind) => vm.rescue(unwind, Builtin::EncodingError).map(|_| None),
        }
    }

    #[method(singleton)]
    fn default_external(vm: &Vm) -> Value {
        encoding_object(vm, default_external(vm))
    }

    #[method("default_external=", singleton)]
    fn set_default_external(vm: &Vm, encoding: Value) -> Result<Value> {
        let given = encoding.non_nil().ok_or_else(|| vm.argument_error("default external can not be nil"))?;
        vm.extension::<Encodings>().external.set(Some(to_encoding(vm, given)?));
        Ok(encoding)
    }

    #[method(singleton)]
    fn default_internal(vm: &Vm) -> Option<Value> {
        default_internal(vm).map(|encoding| encoding_object(vm, encoding))
    }

    #[method("default_internal=", singleton)]
    fn set_default_internal(vm: &Vm, encoding: Value) -> Result<Value> {
        vm.extension::<Encodings>().internal.set(encoding.non_nil().map(|given| to_encoding(vm, given)).transpose()?);
        Ok(encoding)
    }

    #[method(singleton)]
    fn locale_charmap() -> &'static str {
        Encoding::UTF_8.name()
    }
}
