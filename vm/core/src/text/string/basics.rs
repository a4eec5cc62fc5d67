//! Making, comparing, joining and converting strings.

use super::{char_count, compare};
use crate::numeric::integer::radix;
use crate::numeric::parse::{float_prefix, integer_prefix};
use crate::text::{encode_char, encoding_object, escape, require_ascii_compatible, symbol, to_encoding};
use jacinth_runtime::{
    Builtin, CodeRange, Encoding, Integer, Keywords, Rest, Result, Str, Symbol, Unfrozen, Value, Vm, ruby_class,
};

fn append_code(vm: &Vm, this: Str, code: Integer) -> Result<()> {
    if this.encoding() == Encoding::US_ASCII && matches!(code, Integer::Small(0x80..0x100)) {
        this.set_encoding(Encoding::BINARY);
    }
    Str::check_len(vm, this.len() + 4)?;
    let before = this.known_code_range();
    this.append_bytes(vm, encode_char(vm, code, this.encoding(), &mut [0; 6])?);
    match (before, code) {
        (CodeRange::Ascii, Integer::Small(..0x80)) => this.set_code_range(before),
        (CodeRange::Ascii | CodeRange::Valid, _) => this.set_code_range(CodeRange::Valid),
        _ => {}
    }
    Ok(())
}

/// The integer that `text` starts with, or zero.
#[inline]
fn leading_integer(vm: &Vm, text: Str, radix: u32, guess: bool) -> Result<Value> {
    require_ascii_compatible(vm, text)?;
    Ok(integer_prefix(vm, text.bytes(), radix, guess).map_or(0.into(), |(number, _)| number))
}

#[ruby_class("String")]
impl Basics {
    #[method(private)]
    fn initialize(vm: &Vm, this: Str, source: Option<Str>, keywords: Keywords) -> Result<Str> {
        let [encoding, capacity] = keywords.only(vm, ["encoding", "capacity"])?;
        if let Some(source) = source {
            vm.check_frozen(this)?;
            this.replace(vm, source);
        }
        if let Some(capacity) = capacity.and_then(Value::non_nil) {
            this.reserve(vm, vm.coerce::<i64>(capacity)?.clamp(0, 1 << 30) as usize);
        }
        if let Some(encoding) = encoding.and_then(Value::non_nil) {
            this.set_encoding(to_encoding(vm, encoding)?);
        }
        Ok(this)
    }

    #[method(singleton)]
    fn try_convert(vm: &Vm, value: Value) -> Result<Option<Str>> {
        vm.try_str(value)
    }

    #[method]
    fn replace(vm: &Vm, this: Unfrozen<Str>, other: Str) -> Str {
        this.replace(vm, other);
        *this
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: Unfrozen<Str>, other: Str) -> Str {
        Self::replace(vm, this, other)
    }

    #[method]
    fn dup(vm: &Vm, this: Str) -> Result<Value> {
        let inherited = || vm.find_method(vm.class(Builtin::Object), "dup");
        let is_plain = this.value().is_exactly(Builtin::String) && vm.ivar_names(this.into()).is_empty();
        match if is_plain { None } else { inherited() } {
            Some(method) => vm.invoke(method, this.into(), &jacinth_runtime::Args::new(&[])),
            None => Ok(this.dup(vm).into()),
        }
    }

    #[method]
    fn clear(this: Unfrozen<Str>) -> Str {
        this.keep(0..0);
        *this
    }

    #[method("+@")]
    fn unfrozen(vm: &Vm, this: Str) -> Str {
        if this.value().is_frozen() { this.dup(vm) } else { this }
    }

    #[method("-@", alias = "dedup")]
    fn deduplicate(vm: &Vm, this: Str) -> Result<Value> {
        if !this.value().is_exactly(Builtin::String) || !vm.ivar_names(this.into()).is_empty() {
            return Ok(if this.value().is_frozen() { this.into() } else { Self::dup(vm, this)?.freeze() });
        }
        Ok(vm.interned_string(this).into())
    }

    #[method(alias = "to_str")]
    fn to_s(vm: &Vm, this: Str) -> Str {
        let is_plain = this.value().is_exactly(Builtin::String) || vm.real_class_of(this) == vm.class(Builtin::String);
        if is_plain { this } else { this.dup(vm) }
    }

    #[method(alias = "intern")]
    fn to_sym(vm: &Vm, this: Str) -> Result<Symbol> {
        symbol::intern(vm, this)
    }

    #[method]
    fn to_i(vm: &Vm, this: Str, base: Option<i64>) -> Result<Value> {
        match base {
            None => leading_integer(vm, this, 10, false),
            Some(0) => leading_integer(vm, this, 10, true),
            Some(base) => leading_integer(vm, this, radix(vm, base)?, false),
        }
    }

    #[method]
    fn hex(vm: &Vm, this: Str) -> Result<Value> {
        leading_integer(vm, this, 16, false)
    }

    #[method]
    fn oct(vm: &Vm, this: Str) -> Result<Value> {
        leading_integer(vm, this, 8, true)
    }

    #[method]
    fn to_f(vm: &Vm, this: Str) -> Result<f64> {
        require_ascii_compatible(vm, this)?;
        Ok(float_prefix(this.bytes(), false).map_or(0.0, |(number, _)| number))
    }

    #[method]
    fn inspect(vm: &Vm, this: Str) -> Str {
        escape::inspect(vm, this)
    }

    #[method]
    fn dump(vm: &Vm, this: Str) -> Str {
        escape::dump(vm, this)
    }

    #[method]
    fn undump(vm: &Vm, this: Str) -> Result<Str> {
        escape::undump(vm, this)
    }

    #[method("==", alias = "===", intrinsic = StringEqual)]
    fn equal(vm: &Vm, this: Str, other: Value) -> Result<bool> {
        match other.as_str() {
            Some(other) => Ok(this.equals(other)),
            None => Ok(vm.responds_to(other, "to_str", false)? && vm.equal(other, this.into())?),
        }
    }

    #[method("eql?")]
    fn is_eql(this: Str, other: Value) -> bool {
        other.as_str().is_some_and(|other| this.equals(other))
    }

    #[method]
    fn hash(vm: &Vm, this: Value) -> Value {
        vm.builtin_hash(this)
    }

    #[method("<=>")]
    fn compare(vm: &Vm, this: Str, other: Value) -> Result<Value> {
        if let Some(other) = other.as_str().map_or_else(|| vm.try_str(other), |other| Ok(Some(other)))? {
            return Ok(vm.value(compare(this, other)));
        }
        let reversed = vm.guard_recursion("<=>", this.into(), other, || vm.try_call(other, "<=>", &[this.into()]))?;
        reversed
            .flatten()
            .and_then(Value::non_nil)
            .map_or(Ok(Value::NIL), |order| vm.call(Value::from(0), "<=>", &[order]))
    }

    #[method(alias = "length", intrinsic = StringSize)]
    fn size(this: Str) -> usize {
        char_count(this)
    }

    #[method(intrinsic = StringBytesize)]
    fn bytesize(this: Str) -> usize {
        this.len()
    }

    #[method("empty?", intrinsic = StringEmpty)]
    fn is_empty(this: Str) -> bool {
        this.is_empty()
    }

    #[method("+")]
    fn add(vm: &Vm, this: Str, other: Str) -> Result<Str> {
        Str::check_len(vm, this.len() + other.len())?;
        let sum = Str::with_capacity(vm, this.len() + other.len(), this.encoding());
        sum.append_bytes(vm, this.bytes());
        sum.set_code_range(this.known_code_range());
        sum.append(vm, other).map(|()| sum)
    }

    #[method("*")]
    fn repeat(vm: &Vm, this: Str, count: i64) -> Result<Str> {
        let count = usize::try_from(count).map_err(|_| vm.argument_error("negative argument"))?;
        let len = this.len().checked_mul(count).ok_or_else(|| vm.argument_error("argument too big"))?;
        Str::check_len(vm, len)?;
        let result = Str::with_capacity(vm, len, this.encoding());
        result.append_bytes(vm, &this.bytes()[..len.min(this.len())]);
        while result.len() < len {
            result.append_bytes(vm, &result.bytes()[..result.len().min(len - result.len())]);
        }
        if this.is_ascii() {
            result.set_code_range(CodeRange::Ascii);
        }
        Ok(result)
    }

    #[method("<<", intrinsic = StringAppend)]
    fn append(vm: &Vm, this: Unfrozen<Str>, other: Value) -> Result<Str> {
        match other.as_integer() {
            Some(code) => append_code(vm, *this, code)?,
            None => this.append(vm, vm.coerce(other)?)?,
        }
        Ok(*this)
    }

    #[method]
    fn concat(vm: &Vm, this: Unfrozen<Str>, others: Rest<'_>) -> Result<Str> {
        let before = if others.len() > 1 && others.contains(&this.value()) { this.dup(vm) } else { *this };
        for &other in others {
            Self::append(vm, this, if other == this.value() { before.into() } else { other })?;
        }
        Ok(*this)
    }

    #[method]
    fn append_as_bytes(vm: &Vm, this: Unfrozen<Str>, others: Rest<'_>) -> Result<Str> {
        let own = this.bytes();
        for &other in others {
            Str::check_len(vm, this.len() + other.as_str().map_or(1, Str::len))?;
            match (other.as_str(), other.as_integer()) {
                (Some(other), _) => this.append_bytes(vm, if other == *this { own } else { other.bytes() }),
                (_, Some(number)) => this.append_bytes(vm, &[crate::numeric::integer::low_word(number) as u8]),
                _ => return Err(vm.wrong_type(other, "String or Integer")),
            }
        }
        Ok(*this)
    }

    #[method]
    fn sum(vm: &Vm, this: Str, bits: Option<i64>) -> Value {
        let add = |chunk: &[u8]| u64::from(chunk.iter().map(|&byte| u16::from(byte)).sum::<u16>());
        let sum: u64 = this.bytes().chunks(256).map(add).sum();
        vm.value(if let bits @ 1..64 = bits.unwrap_or(16) { sum & ((1 << bits) - 1) } else { sum })
    }

    #[method]
    fn encoding(vm: &Vm, this: Str) -> Value {
        encoding_object(vm, this.encoding())
    }

    #[method]
    fn force_encoding(vm: &Vm, this: Unfrozen<Str>, encoding: Value) -> Result<Str> {
        this.set_encoding(to_encoding(vm, encoding)?);
        Ok(*this)
    }

    #[method]
    fn b(vm: &Vm, this: Str) -> Str {
        let copy = this.dup(vm);
        copy.set_encoding(Encoding::BINARY);
        copy
    }

    #[method("ascii_only?")]
    fn is_ascii_only(this: Str) -> bool {
        this.is_ascii()
    }

    #[method("valid_encoding?")]
    fn is_valid(this: Str) -> bool {
        this.code_range() != CodeRange::Broken
    }
}
