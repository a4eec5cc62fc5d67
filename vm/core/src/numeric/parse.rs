//! Reading numbers from text, for `Integer()`, `Float()`, `to_i` and `to_f`.

use super::float_to_integer;
use crate::text::{is_space, require_ascii_compatible};
use jacinth_runtime::{Builtin, Keywords, Result, Str, Unwind, Value, Vm, ruby_class};
use num_bigint::BigInt;
use smallvec::SmallVec;

fn skip_space(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| is_space(byte)).count()..]
}

/// Whether there was a minus, and what follows any sign.
fn sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// Splits off the leading digits, with the single underscores between them.
#[inline]
fn digit_run(text: &[u8], radix: u32) -> (&[u8], &[u8]) {
    let is_digit = |index: usize| text.get(index).is_some_and(|&byte| char::from(byte).is_digit(radix));
    let mut len = 0;
    while is_digit(len) || (len > 0 && text.get(len) == Some(&b'_') && is_digit(len + 1)) {
        len += 1;
    }
    text.split_at(len)
}

/// The integer that `text` starts with, and the rest. A prefix such as `0x` may repeat `radix`, or overrule it where
/// `guess` is set.
#[inline]
pub(crate) fn integer_prefix<'a>(vm: &Vm, text: &'a [u8], radix: u32, guess: bool) -> Option<(Value, &'a [u8])> {
    let (negative, text) = sign(skip_space(text));
    let named = match text {
        [b'0', b'x' | b'X', rest @ ..] => (16, rest),
        [b'0', b'b' | b'B', rest @ ..] => (2, rest),
        [b'0', b'o' | b'O', rest @ ..] => (8, rest),
        [b'0', b'd' | b'D', rest @ ..] => (10, rest),
        [b'0', _, ..] => (8, text),
        _ => (radix, text),
    };
    let (radix, text) = if guess || named.0 == radix { named } else { (radix, text) };
    let (run, rest) = Some(digit_run(text, radix)).filter(|(run, _)| !run.is_empty())?;
    let digits = || run.iter().filter_map(|&byte| char::from(byte).to_digit(radix));
    let number = match digits().try_fold(0i64, |sum, digit| sum.checked_mul(radix.into())?.checked_add(digit.into())) {
        Some(number) => vm.integer(if negative { -number } else { number }),
        None => {
            let sign = if negative { num_bigint::Sign::Minus } else { num_bigint::Sign::Plus };
            vm.big_integer(BigInt::from_radix_be(sign, &digits().map(|digit| digit as u8).collect::<Vec<_>>(), radix)?)
        }
    };
    Some((number, rest))
}

/// The float that `text` starts with, and the rest.
pub(crate) fn float_prefix(text: &[u8], allow_hex: bool) -> Option<(f64, &[u8])> {
    let (negative, text) = sign(skip_space(text));
    let (radix, marker, text) = match text {
        [b'0', b'x' | b'X', rest @ ..] if allow_hex => (16, b'p', rest),
        _ => (10, b'e', text),
    };
    let (whole, rest) = digit_run(text, radix);
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), |rest| digit_run(rest, radix));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let after_marker = rest.split_first().filter(|(byte, _)| byte.to_ascii_lowercase() == marker);
    let exponent = after_marker.map(|(_, rest)| digit_run(sign(rest).1, 10)).filter(|(run, _)| !run.is_empty());
    let end = exponent.map_or(rest, |(_, end)| end);
    let clean = |text: &[u8]| text.iter().copied().filter(|&byte| byte != b'_').collect::<SmallVec<u8, 32>>();
    let number = if radix == 10 {
        std::str::from_utf8(&clean(&text[..text.len() - end.len()])).ok()?.parse().ok()?
    } else {
        let digits = whole.iter().chain(fraction).filter_map(|&byte| char::from(byte).to_digit(16));
        let power = clean(rest.get(1..rest.len() - end.len()).unwrap_or(b"0"));
        let power: f64 = std::str::from_utf8(&power).ok()?.parse().ok()?;
        let mantissa = digits.fold(0.0, |sum, digit| sum * 16.0 + f64::from(digit));
        libm::scalbn(mantissa, (power - 4.0 * clean(fraction).len() as f64) as i32)
    };
    Some((if negative { -number } else { number }, end))
}

fn invalid(vm: &Vm, function: &str, text: Str) -> Unwind {
    if text.bytes().contains(&0) {
        return vm.argument_error(if function == "Float" {
            "string for Float contains null byte"
        } else {
            "string contains null byte"
        });
    }
    let shown = crate::text::inspect(vm, text);
    vm.argument_error(format!("invalid value for {function}(): {}", shown.text()))
}

/// `Kernel#Integer`
pub(crate) fn strict_integer(vm: &Vm, value: Value, base: Option<i64>) -> Result<Value> {
    let from_text = |text: Str| {
        require_ascii_compatible(vm, text)?;
        let radix = base
            .filter(|base| !matches!(base, -1 | 0))
            .map_or(Ok(10), |base| super::integer::radix(vm, base.saturating_abs()))?;
        let parsed = integer_prefix(vm, text.bytes(), radix, base.is_none_or(|base| base <= 0));
        parsed
            .filter(|(_, rest)| skip_space(rest).is_empty())
            .map(|(number, _)| number)
            .ok_or_else(|| invalid(vm, "Integer", text))
    };
    match (value.as_str(), value.as_float()) {
        _ if base.is_some() => {
            from_text(vm.try_str(value)?.ok_or_else(|| vm.argument_error("base specified for non string value"))?)
        }
        (Some(text), _) => from_text(text),
        (_, Some(number)) => float_to_integer(vm, number),
        _ if value.as_integer().is_some() => Ok(value),
        _ if value.is_nil() => Err(vm.type_error("can't convert nil into Integer")),
        _ => match vm.try_call(value, "to_int", &[])?.filter(|number| number.as_integer().is_some()) {
            Some(number) => Ok(number),
            None => match vm.try_str(value)? {
                Some(text) => from_text(text),
                None => vm.convert(value, "Integer", "to_i", Value::as_integer).map(|number| vm.value(number)),
            },
        },
    }
}

/// `Kernel#Float`
pub(crate) fn strict_float(vm: &Vm, value: Value) -> Result<f64> {
    if let Some(number) = value.as_float().or_else(|| Some(value.as_integer()?.to_f64())) {
        return Ok(number);
    }
    match vm.try_str(value)? {
        Some(text) => {
            require_ascii_compatible(vm, text)?;
            let parsed = float_prefix(text.bytes(), true).filter(|(_, rest)| skip_space(rest).is_empty());
            parsed.map(|(number, _)| number).ok_or_else(|| invalid(vm, "Float", text))
        }
        None if value.is_nil() => Err(vm.type_error("can't convert nil into Float")),
        None => vm.convert(value, "Float", "to_f", Value::as_float),
    }
}

/// Gives nil for an error under `exception: false`.
fn leniently(vm: &Vm, keywords: Keywords, action: impl FnOnce() -> Result<Value>) -> Result<Value> {
    match keywords.0.map_or(Ok([None]), |_| keywords.only(vm, ["exception"]))? {
        [None | Some(Value::TRUE)] => action(),
        [Some(Value::FALSE)] => {
            action().or_else(|unwind| vm.rescue(unwind, Builtin::StandardError).map(|_| Value::NIL))
        }
        [Some(other)] => Err(vm.argument_error(format!("expected true or false as exception: {}", vm.inspect(other)?))),
    }
}

#[ruby_class("Kernel")]
impl Conversions {
    #[method("Integer", module_function)]
    fn integer(vm: &Vm, value: Value, base: Option<Value>, keywords: Keywords) -> Result<Value> {
        let base = base.and_then(Value::non_nil).map(|base| vm.coerce(base)).transpose()?;
        leniently(vm, keywords, || strict_integer(vm, value, base))
    }

    #[method("Float", module_function)]
    fn float(vm: &Vm, value: Value, keywords: Keywords) -> Result<Value> {
        leniently(vm, keywords, || strict_float(vm, value).map(|number| vm.float(number)))
    }
}
