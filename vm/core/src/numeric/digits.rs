//! Numbers as text.

use jacinth_runtime::{CodeRange, Encoding, Integer, Str, Vm};

/// A US-ASCII String of text that is known to be ASCII.
#[inline]
pub(crate) fn ascii(vm: &Vm, text: &str) -> Str {
    let string = Str::from_bytes(vm, text.as_bytes(), Encoding::US_ASCII);
    string.set_code_range(CodeRange::Ascii);
    string
}

/// Lends the digits of `number` in `radix`, after any sign.
#[inline]
pub(crate) fn with_integer_text<T>(number: Integer, radix: u32, user: impl FnOnce(&[u8]) -> T) -> T {
    match number {
        Integer::Small(number) if radix == 10 => user(itoa::Buffer::new().format(number).as_bytes()),
        Integer::Small(number) => {
            let (mut buffer, mut start, mut rest) = ([b'-'; 65], 65, number.unsigned_abs());
            while rest > 0 || start == buffer.len() {
                start -= 1;
                buffer[start] = b"0123456789abcdefghijklmnopqrstuvwxyz"[(rest % u64::from(radix)) as usize];
                rest /= u64::from(radix);
            }
            user(&buffer[start - usize::from(number < 0)..])
        }
        Integer::Big(number) => user(number.to_str_radix(radix).as_bytes()),
    }
}

/// Lends what `Float#to_s` gives.
pub(crate) fn with_float_text<T>(number: f64, user: impl FnOnce(&str) -> T) -> T {
    if number == 0.0 || (1e-4..1e15).contains(&number.abs()) {
        return user(zmij::Buffer::new().format_finite(number));
    }
    match number {
        f64::INFINITY => user("Infinity"),
        f64::NEG_INFINITY => user("-Infinity"),
        _ if number.is_nan() => user("NaN"),
        _ if number.abs() > 1.0 && number.fract() != 0.0 => user(&format!("{number:?}")),
        _ => {
            let (digits, exponent) = scientific(number, None);
            user(&format!("{digits}{}e{exponent:+03}", if digits.contains('.') { "" } else { ".0" }))
        }
    }
}

/// The mantissa and exponent of a finite number: the shortest that identify it, or with so many decimals.
pub(crate) fn scientific(number: f64, decimals: Option<usize>) -> (String, i32) {
    let mut text = decimals.map_or_else(|| format!("{number:e}"), |decimals| format!("{number:.decimals$e}"));
    let exponent = text.split_off(text.find('e').unwrap_or(text.len()));
    (text, exponent.trim_start_matches('e').parse().unwrap_or(0))
}
