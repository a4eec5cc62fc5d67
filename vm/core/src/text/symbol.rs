//! Symbol. The methods that only ask its name as a String are core Ruby.

use super::{encoding_object, inspect};
use jacinth_runtime::{
    Array, Builtin, CodeRange, Encoding, Extension, FastMap, MethodBody, Proc, Result, Str, Symbol, Tracer, Value,
    Visibility, Vm, ruby_class,
};
use std::cell::RefCell;
use std::cmp::Ordering;

pub(super) fn define(vm: &Vm) {
    Methods::define(vm);
    vm.class(Builtin::Symbol).singleton(vm).add_method(vm, "new", Visibility::Public, MethodBody::Undefined);
}

/// What `Symbol#name` has given.
#[derive(Default)]
struct Names(RefCell<FastMap<Symbol, Str>>);

impl Extension for Names {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.peek(&self.0).values().for_each(|&name| tracer.mark(name));
    }
}

const OPERATORS: [&str; 28] = [
    "+", "-", "*", "/", "%", "**", "&", "|", "^", "<<", ">>", "<", "<=", ">", ">=", "<=>", "==", "===", "=~", "!",
    "!=", "!~", "~", "+@", "-@", "[]", "[]=", "`",
];

fn is_identifier(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80)
}

fn is_legible(name: &[u8], encoding: Encoding) -> bool {
    let is_printable = |text: &str| text.chars().all(|c| c.is_ascii() || super::escape::is_printable(c));
    encoding == Encoding::US_ASCII || (encoding == Encoding::UTF_8 && std::str::from_utf8(name).is_ok_and(is_printable))
}

/// Whether `name: value` needs no quotes.
pub fn is_plain_key(vm: &Vm, symbol: Symbol) -> bool {
    let name = symbol.bytes(vm);
    let (([stem @ .., b'?' | b'!'], _) | (_, stem)) = (name, name);
    is_identifier(stem) && is_legible(name, symbol.encoding(vm))
}

/// `Symbol#inspect`
pub fn inspect_symbol(vm: &Vm, symbol: Symbol) -> Str {
    let name = symbol.bytes(vm);
    let is_plain = match name {
        _ if OPERATORS.iter().any(|operator| operator.as_bytes() == name) => true,
        [b'$', b'-', option] => option.is_ascii_alphanumeric() || *option == b'_',
        [b'$', mark] if b"~*$?!@/\\;,.=:<>\"&`'+0".contains(mark) => true,
        [b'$', b'1'..=b'9', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        [b'@', b'@', stem @ ..] | [b'@' | b'$', stem @ ..] | [stem @ .., b'?' | b'!' | b'='] | stem => {
            is_identifier(stem)
        }
    };
    let is_plain = is_plain && is_legible(name, symbol.encoding(vm));
    let text = if is_plain { symbol.to_str(vm) } else { inspect(vm, symbol.to_str(vm)) };
    text.splice(vm, 0..0, b":");
    text
}

/// `String#to_sym`
#[inline]
pub fn intern(vm: &Vm, name: Str) -> Result<Symbol> {
    if name.code_range() != CodeRange::Broken {
        return Ok(name.to_symbol(vm));
    }
    let message = format!("invalid symbol in encoding {} :{}", name.encoding().name(), inspect(vm, name).text());
    Err(vm.error(Builtin::EncodingError, message))
}

#[ruby_class("Symbol")]
impl Methods {
    #[method("==", alias = "===", intrinsic = Identical)]
    fn equal(this: Value, other: Value) -> bool {
        this == other
    }

    #[method("<=>")]
    fn compare(vm: &Vm, this: Symbol, other: Value) -> Option<Ordering> {
        other.as_symbol().map(|other| this.bytes(vm).cmp(other.bytes(vm)))
    }

    #[method(alias = "id2name")]
    fn to_s(vm: &Vm, this: Symbol) -> Str {
        let name = this.to_str(vm);
        if name.encoding() == Encoding::US_ASCII {
            name.set_code_range(CodeRange::Ascii);
        }
        name
    }

    #[method]
    fn name(vm: &Vm, this: Symbol) -> Value {
        let names = &vm.extension::<Names>().0;
        let known = names.borrow().get(&this).copied();
        let name = known.unwrap_or_else(|| this.to_str(vm));
        if known.is_none() {
            names.borrow_mut().insert(this, name);
        }
        name.value().freeze()
    }

    #[method(alias = "intern", intrinsic = Itself)]
    fn to_sym(this: Value) -> Value {
        this
    }

    #[method]
    fn to_proc(vm: &Vm, this: Symbol) -> Proc {
        Proc::from_symbol(vm, this)
    }

    #[method]
    fn inspect(vm: &Vm, this: Symbol) -> Str {
        inspect_symbol(vm, this)
    }

    #[method(alias = "length")]
    fn size(vm: &Vm, this: Symbol) -> usize {
        this.encoding(vm).count(this.bytes(vm), CodeRange::Valid)
    }

    #[method]
    fn encoding(vm: &Vm, this: Symbol) -> Value {
        encoding_object(vm, this.encoding(vm))
    }

    #[method(singleton)]
    fn all_symbols(vm: &Vm) -> Array {
        Array::collect(vm, vm.all_symbols())
    }
}
