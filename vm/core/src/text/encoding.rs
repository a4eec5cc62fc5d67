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
    locale: OnceCell<Encoding>,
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
            let mut constant = name.replace(['-', '.', ':'], "_");
            constant[..1].make_ascii_uppercase();
            class.define_constant(vm, vm.intern(&constant), object);
            if constant.contains(char::is_lowercase) {
                class.define_constant(vm, vm.intern(&constant.to_ascii_uppercase()), object);
            }
        }
    }
    let (major, minor, patch) = char::UNICODE_VERSION;
    class.define_constant(vm, "UNICODE_VERSION", frozen_name(vm, &format!("{major}.{minor}.{patch}")));
    Methods::define(vm);
}

fn objects(vm: &Vm) -> Array {
    *vm.extension::<Encodings>().objects.get().expect("encodings are defined at start-up")
}

pub fn encoding_object(vm: &Vm, encoding: Encoding) -> Value {
    objects(vm).at(encoding.index().into())
}

/// The encoding that the locale's variables name. Where none is set, as in many containers, that is UTF-8.
pub(crate) fn locale_encoding(vm: &Vm) -> Encoding {
    *vm.extension::<Encodings>().locale.get_or_init(|| {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        match ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).as_deref() {
            Some("C" | "POSIX") => Encoding::US_ASCII,
            locale => locale
                .and_then(|locale| Encoding::find(locale.split(['.', '@']).nth(1)?))
                .filter(|encoding| encoding.is_ascii_compatible())
                .unwrap_or(Encoding::UTF_8),
        }
    })
}

pub fn default_external(vm: &Vm) -> Encoding {
    vm.extension::<Encodings>().external.get().unwrap_or_else(|| locale_encoding(vm))
}

pub fn default_internal(vm: &Vm) -> Option<Encoding> {
    vm.extension::<Encodings>().internal.get()
}

pub(crate) fn is_encoding(value: Value) -> bool {
    value.as_data::<EncodingData>().is_some()
}

/// The encoding that an Encoding or a name stands for, or else the unknown name.
pub(crate) fn find_encoding(vm: &Vm, value: Value) -> Result<std::result::Result<Encoding, Str>> {
    if let Some(data) = value.as_data::<EncodingData>() {
        return Ok(Ok(data.payload().0));
    }
    let given: Str = vm.coerce(value)?;
    if !given.encoding().is_ascii_compatible() {
        return Err(vm.argument_error("invalid encoding name (non ASCII)"));
    }
    let name = given.text();
    let found = Encoding::find(&name).or_else(|| match name.to_ascii_lowercase().as_str() {
        "external" | "filesystem" => Some(default_external(vm)),
        "locale" => Some(locale_encoding(vm)),
        "internal" => default_internal(vm),
        _ => None,
    });
    Ok(found.ok_or(given))
}

/// The encoding that an Encoding or a name stands for.
pub fn to_encoding(vm: &Vm, value: Value) -> Result<Encoding> {
    find_encoding(vm, value)?.or_else(|name| match name.bytes() {
        b"internal" => Ok(Encoding::BINARY),
        _ => Err(vm.argument_error(format!("unknown encoding name - {}", name.text()))),
    })
}

#[inline]
pub(crate) fn require_ascii_compatible(vm: &Vm, text: Str) -> Result<()> {
    if text.encoding().is_ascii_compatible() {
        return Ok(());
    }
    Err(vm.error_at("Encoding::CompatibilityError", format!("ASCII incompatible encoding: {}", text.encoding().name())))
}

/// The bytes of a code point.
pub(crate) fn encode_char<'a>(vm: &Vm, code: Integer, encoding: Encoding, buffer: &'a mut [u8]) -> Result<&'a [u8]> {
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
        let (locale, external) = (Some(locale_encoding(vm)), Some(default_external(vm)));
        let roles =
            [("locale", locale), ("external", external), ("filesystem", external), ("internal", default_internal(vm))];
        let roles = roles.iter().filter(|role| role.1 == Some(this.0)).map(|role| &role.0);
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

    #[method("_dump")]
    fn dump(vm: &Vm, this: This, _depth: Option<Value>) -> Value {
        frozen_name(vm, this.0.name())
    }

    #[method("_load", singleton)]
    fn load(vm: &Vm, name: This) -> Value {
        encoding_object(vm, name.0)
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
        let unset = default_internal(vm).is_none().then(|| frozen_name(vm, "internal"));
        Array::collect(vm, Encoding::all().flat_map(|encoding| Self::names(vm, This(encoding)).iter()).chain(unset))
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
        let encoding_of = |value: Value| match (value.as_str(), value.as_symbol(), value.as_data::<EncodingData>()) {
            (Some(text), ..) => Some(text.encoding()),
            (_, Some(symbol), _) => Some(symbol.encoding(vm)),
            (.., Some(data)) => Some(data.payload().0),
            _ => super::regexp::Regexp::of(value).map(|regexp| regexp.compiled().encoding),
        };
        let (Some(ours), Some(theirs)) = (encoding_of(left), encoding_of(right)) else { return Ok(None) };
        let found = match (left.as_str(), right.as_str()) {
            (Some(left), Some(right)) => left.common_encoding(right),
            (_, right) if ours == theirs || right.is_some_and(Str::is_empty) => Some(ours),
            _ if !ours.is_ascii_compatible() || !theirs.is_ascii_compatible() => None,
            (_, None) if theirs == Encoding::US_ASCII => Some(ours),
            (None, _) if ours == Encoding::US_ASCII => Some(theirs),
            // Beside anything but a string, a string that is only ASCII gives way, wherever it stands.
            (left, right) => left.or(right).filter(|text| text.is_ascii()).map(|_| theirs),
        };
        Ok(found.map(|encoding| encoding_object(vm, encoding)))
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
    fn locale_charmap(vm: &Vm) -> Str {
        let locale = locale_encoding(vm);
        ascii(vm, if locale == Encoding::US_ASCII { "ANSI_X3.4-1968" } else { locale.name() })
    }
}
