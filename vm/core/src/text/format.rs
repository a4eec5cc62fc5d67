//! `format` and its kin.

use super::string::{Builder, char_count};
use super::{encode_char, require_ascii_compatible};
use crate::numeric::digits::{scientific, with_integer_text};
use crate::numeric::float_to_integer;
use crate::numeric::parse::{strict_float, strict_integer};
use jacinth_runtime::{Builtin, Encoding, Integer, Rest, Result, Str, Value, Vm, ruby_class};
use num_bigint::BigInt;
use smallvec::SmallVec;
use std::io::Write;

pub(super) fn define(vm: &Vm) {
    Functions::define(vm);
    Operator::define(vm);
    Printing::define(vm);
}

/// No float has more decimals than this that are not zero.
const MAX_DECIMALS: usize = 1100;

type Digits = SmallVec<u8, 64>;

struct Sink(Digits);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.extend(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Spec {
    left: bool,
    zero: bool,
    alternate: bool,
    /// What stands before a number that is not negative.
    sign: &'static [u8],
    width: usize,
    precision: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    Unnumbered,
    Numbered,
    Named,
}

struct Formatter<'a> {
    vm: &'a Vm,
    out: Builder<'a>,
    template: Str,
    rest: &'a [u8],
    arguments: &'a [Value],
    next: usize,
    addressing: Option<Addressing>,
}

/// `Kernel#format`
pub fn format(vm: &Vm, template: Str, arguments: &[Value]) -> Result<Str> {
    require_ascii_compatible(vm, template)?;
    let out = Builder::new(vm, template, template.len() + 24);
    let mut formatter = Formatter { vm, out, template, rest: template.bytes(), arguments, next: 0, addressing: None };
    while let Some(at) = formatter.rest.iter().position(|&byte| byte == b'%') {
        formatter.out.push(template, &formatter.rest[..at])?;
        formatter.rest = &formatter.rest[at + 1..];
        formatter.directive()?;
    }
    formatter.out.push(template, formatter.rest)?;
    let is_counted = matches!(formatter.addressing, None | Some(Addressing::Unnumbered));
    if is_counted && formatter.next < arguments.len() && !matches!(arguments, [only] if only.as_hash().is_some()) {
        if vm.global("$DEBUG").get(vm)?.is_truthy() {
            return formatter.fail("too many arguments for format string");
        }
        vm.warn_if_verbose("too many arguments for format string")?;
    }
    Ok(formatter.out.finish())
}

impl Formatter<'_> {
    fn fail<T>(&self, message: impl AsRef<str>) -> Result<T> {
        Err(self.vm.argument_error(message))
    }

    #[inline]
    fn address(&mut self, addressing: Addressing) -> Result<()> {
        let name = |addressing| ["unnumbered", "numbered", "named"][addressing as usize];
        match self.addressing.replace(addressing) {
            Some(before) if before != addressing => {
                self.fail(format!("{} mixed with {}", name(addressing), name(before)))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn argument(&mut self, position: Option<usize>) -> Result<Value> {
        self.address(if position.is_some() { Addressing::Numbered } else { Addressing::Unnumbered })?;
        self.next += 1;
        let found = position.unwrap_or(self.next).checked_sub(1).and_then(|index| self.arguments.get(index));
        found.map_or_else(|| self.fail("too few arguments"), |&value| Ok(value))
    }

    fn named(&mut self, marks: [u8; 2]) -> Result<Value> {
        self.address(Addressing::Named)?;
        let Some(len) = memchr::memchr(marks[1], self.rest) else {
            return self.fail("malformed name - unmatched parenthesis");
        };
        let (vm, name) = (self.vm, self.vm.intern_bytes(&self.rest[..len], self.template.encoding()));
        self.rest = &self.rest[len + 1..];
        let table = if let [only] = *self.arguments { vm.try_hash(only)? } else { None };
        let Some(table) = table else { return self.fail("one hash required") };
        let default = || vm.call(table, "[]", &[name.into()]).map(Value::non_nil);
        table.get(vm, name)?.map_or_else(default, |value| Ok(Some(value)))?.ok_or_else(|| {
            let message = format!("key{}{}{} not found", char::from(marks[0]), name.text(vm), char::from(marks[1]));
            vm.error_with(Builtin::KeyError, message, &[("%receiver", table.into()), ("%key", name.into())])
        })
    }

    #[inline]
    fn number(&mut self, role: &str) -> Result<usize> {
        let mut number = 0;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            (number, self.rest) = (number * 10 + usize::from(digit - b'0'), rest);
            if number > i32::MAX as usize {
                return self.fail(format!("{role} too big"));
            }
        }
        Ok(number)
    }

    fn skip(&mut self, mark: u8) -> bool {
        self.rest.strip_prefix(&[mark]).map(|rest| self.rest = rest).is_some()
    }

    /// The argument that `*` or `*2$` stands for.
    fn starred(&mut self, role: &str) -> Result<i32> {
        let before = self.rest;
        let number = self.number(role)?;
        let position = self.skip(b'$').then_some(number);
        if position.is_none() {
            self.rest = before;
        }
        let number: i64 = self.vm.coerce(self.argument(position)?)?;
        i32::try_from(number).or_else(|_| self.fail(format!("{role} too big")))
    }

    #[inline]
    fn directive(&mut self) -> Result<()> {
        let (vm, mut spec, mut value, start) = (self.vm, Spec::default(), None, self.rest.len());
        let letter = loop {
            let before = self.rest;
            let Some(&byte) = self.rest.split_off_first() else {
                let problem = if start == 0 {
                    "incomplete format specifier; use %% (double %) instead"
                } else {
                    "malformed format string"
                };
                return self.fail(problem);
            };
            match byte {
                b' ' | b'+' | b'-' | b'0' | b'#' if spec.precision.is_some() => {
                    return self.fail("flag after precision");
                }
                b' ' | b'+' | b'-' | b'0' | b'#' if spec.width > 0 => return self.fail("flag after width"),
                b' ' if spec.sign.is_empty() => spec.sign = b" ",
                b' ' => {}
                b'+' => spec.sign = b"+",
                b'-' => spec.left = true,
                b'0' => spec.zero = true,
                b'#' => spec.alternate = true,
                b'1'..=b'9' => {
                    self.rest = before;
                    let number = self.number("width")?;
                    match self.skip(b'$') {
                        true if value.is_some() => return self.fail(format!("value given twice - {number}$")),
                        true => value = Some(self.argument(Some(number))?),
                        false if spec.width > 0 => return self.fail("width given twice"),
                        false => spec.width = number,
                    }
                }
                b'*' if spec.width > 0 => return self.fail("width given twice"),
                b'*' => {
                    let width = self.starred("width")?;
                    (spec.left, spec.width) = (spec.left || width < 0, width.unsigned_abs() as usize);
                }
                b'.' if spec.precision.is_some() => return self.fail("precision given twice"),
                b'.' if self.skip(b'*') => spec.precision = usize::try_from(self.starred("precision")?).ok(),
                b'.' => spec.precision = Some(self.number("precision")?),
                b'<' => value = Some(self.named(*b"<>")?),
                b'{' => {
                    value = Some(self.named(*b"{}")?);
                    break b's';
                }
                b'%' if self.rest.len() + 1 == start => return self.out.push_ascii(b"%"),
                b'%' => return self.fail("invalid format character - %"),
                b's' | b'p' | b'c' | b'd' | b'i' | b'u' | b'x' | b'X' | b'o' | b'b' | b'B' => break byte,
                b'f' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => break byte,
                _ if byte.is_ascii_graphic() => {
                    return self.fail(format!("malformed format string - %{}", char::from(byte)));
                }
                _ => return self.fail("malformed format string"),
            }
        };
        let value = value.map_or_else(|| self.argument(None), Ok)?;
        match letter {
            b's' => self.text(spec, vm.to_s(value)?),
            b'p' => self.text(spec, vm.to_s(vm.call(value, "inspect", &[])?)?),
            b'c' => self.character(spec, value),
            b'f' if value.as_float().is_none()
                && (value.as_integer().is_some() || vm.is_a(value, Builtin::Rational)) =>
            {
                self.exact_decimal(spec, value)
            }
            b'f' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => self.float(spec, letter, strict_float(vm, value)?),
            _ => {
                let number = match value.as_float() {
                    Some(number) => float_to_integer(vm, number)?,
                    None if value.as_fixnum().is_some() => value,
                    None => strict_integer(vm, value, None)?,
                };
                self.integer(spec, letter, vm.coerce(number)?)
            }
        }
    }

    #[inline]
    fn text(&mut self, spec: Spec, text: Str) -> Result<()> {
        let len = spec.precision.and_then(|count| text.encoding().offset(text.bytes(), text.code_range(), count));
        let count = if spec.width == 0 { 0 } else { char_count(text).min(spec.precision.unwrap_or(usize::MAX)) };
        let padding = spec.width.saturating_sub(count);
        self.out.fill(b' ', if spec.left { 0 } else { padding })?;
        self.out.push(text, &text.bytes()[..len.unwrap_or(text.len())])?;
        self.out.fill(b' ', if spec.left { padding } else { 0 })
    }

    fn character(&mut self, spec: Spec, value: Value) -> Result<()> {
        let vm = self.vm;
        let text = match vm.try_str(value)? {
            Some(text) => text,
            None => {
                let code = vm.coerce::<i64>(value)?;
                let encoding = match self.template.encoding() {
                    _ if code < 0 => return self.fail("invalid character"),
                    Encoding::US_ASCII if code > 0x7f => Encoding::BINARY,
                    encoding => encoding,
                };
                Str::from_bytes(vm, encode_char(vm, Integer::Small(code), encoding, &mut [0; 4])?, encoding)
            }
        };
        self.text(Spec { precision: Some(1), ..spec }, text)
    }

    /// Lays out a number that has at least `least` digits, with `filler` as its leading zero.
    #[inline]
    fn pad(&mut self, spec: Spec, prefixes: [&[u8]; 2], filler: u8, least: usize, digits: &[u8]) -> Result<()> {
        let room = spec.width.saturating_sub(prefixes[0].len() + prefixes[1].len());
        let len = digits.len().max(if spec.zero && !spec.left { room } else { least });
        self.out.fill(b' ', if spec.left { 0 } else { room.saturating_sub(len) })?;
        prefixes.into_iter().filter(|prefix| !prefix.is_empty()).try_for_each(|prefix| self.out.push_ascii(prefix))?;
        self.out.fill(filler, len - digits.len())?;
        self.out.push_ascii(digits)?;
        self.out.fill(b' ', if spec.left { room.saturating_sub(len) } else { 0 })
    }

    #[inline]
    fn integer(&mut self, spec: Spec, letter: u8, number: Integer) -> Result<()> {
        let (radix, prefix): (u32, &[u8]) = match letter {
            b'x' => (16, b"0x"),
            b'X' => (16, b"0X"),
            b'o' => (8, b"0"),
            b'b' => (2, b"0b"),
            b'B' => (2, b"0B"),
            _ => (10, b""),
        };
        let (spec, least) = (Spec { zero: spec.zero && spec.precision.is_none(), ..spec }, spec.precision.unwrap_or(0));
        with_integer_text(number, radix, |text| {
            let (is_negative, digits) = text.strip_prefix(b"-").map_or((false, text), |digits| (true, digits));
            let is_implied = digits == b"0" || (radix == 8 && least > digits.len());
            let prefix = if spec.alternate && !is_implied { prefix } else { b"" };
            let cased = |digits: &[u8]| -> Digits {
                digits.iter().map(|digit| if letter == b'X' { digit.to_ascii_uppercase() } else { *digit }).collect()
            };
            if is_negative && radix != 10 && spec.sign.is_empty() {
                // Two's complement, where `..` stands for endless copies of the highest digit.
                let complement =
                    (BigInt::from(radix).pow(digits.len() as u32 + 1) + &*number.to_big()).to_str_radix(radix);
                let complement = cased(complement.as_bytes());
                let highest = complement[0];
                let repeats = complement.iter().take_while(|&&digit| digit == highest).count();
                let prefix = if radix == 8 { b"" } else { prefix };
                return self.pad(spec, [prefix, b".."], highest, least.saturating_sub(2), &complement[repeats - 1..]);
            }
            let prefixes = [if is_negative { b"-" } else { spec.sign }, prefix];
            match digits {
                b"0" if spec.precision == Some(0) && !(spec.alternate && radix == 8) => {
                    self.pad(spec, prefixes, b'0', 0, b"")
                }
                _ if letter == b'X' => self.pad(spec, prefixes, b'0', least, &cased(digits)),
                _ => self.pad(spec, prefixes, b'0', least, digits),
            }
        })
    }

    /// `%f` of an Integer or a Rational, which never passes through a float.
    fn exact_decimal(&mut self, spec: Spec, value: Value) -> Result<()> {
        let (vm, decimals) = (self.vm, spec.precision.unwrap_or(6));
        let part = |name| Ok(vm.coerce::<Integer>(vm.call(value, name, &[])?)?.to_big().into_owned());
        let (top, bottom): (BigInt, BigInt) = (part("numerator")?, part("denominator")?);
        let scaled = top.magnitude() * num_bigint::BigUint::from(10u8).pow(decimals as u32);
        let mut digits = ((scaled + (bottom.magnitude() >> 1u8)) / bottom.magnitude()).to_string();
        digits.insert_str(0, &"0".repeat((decimals + 1).saturating_sub(digits.len())));
        if decimals > 0 {
            digits.insert(digits.len() - decimals, '.');
        }
        let sign = if top.sign() == num_bigint::Sign::Minus { b"-" } else { spec.sign };
        self.pad(spec, [sign, b""], b'0', 0, digits.as_bytes())
    }

    fn float(&mut self, spec: Spec, letter: u8, number: f64) -> Result<()> {
        let sign = if number.is_sign_negative() && !number.is_nan() { b"-" } else { spec.sign };
        if !number.is_finite() {
            return self.pad(
                Spec { zero: false, ..spec },
                [sign, b""],
                b'0',
                0,
                if number.is_nan() { b"NaN" } else { b"Inf" },
            );
        }
        let (number, precision, mut prefix) = (number.abs(), spec.precision.unwrap_or(6), &b""[..]);
        let mut digits = match letter.to_ascii_lowercase() {
            b'f' => fixed(settle_near_tie(number, precision), precision, spec.alternate),
            b'e' => exponential(number, precision, spec.alternate, false),
            b'g' => {
                let decimals = precision.max(1) - 1;
                let exponent = i64::from(scientific(number, Some(decimals.min(MAX_DECIMALS))).1);
                if exponent < -4 || exponent > decimals as i64 {
                    exponential(number, decimals, spec.alternate, !spec.alternate)
                } else {
                    let digits = fixed(number, (decimals as i64 - exponent) as usize, spec.alternate);
                    if spec.alternate { digits } else { trim_zeros(digits) }
                }
            }
            _ => {
                prefix = if letter == b'a' { b"0x" } else { b"0X" };
                hexadecimal(number, spec.precision, spec.alternate)
            }
        };
        if letter.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        self.pad(spec, [sign, prefix], b'0', 0, &digits)
    }
}

/// Adds what formatting with at most `MAX_DECIMALS` left out.
fn complete(mut digits: Digits, decimals: usize, needs_point: bool) -> Digits {
    digits.resize(digits.len() + decimals.saturating_sub(MAX_DECIMALS), b'0');
    digits.extend((needs_point && decimals == 0).then_some(b'.'));
    digits
}

fn fixed(number: f64, decimals: usize, needs_point: bool) -> Digits {
    let mut sink = Sink(Digits::new());
    _ = write!(sink, "{number:.*}", decimals.min(MAX_DECIMALS));
    complete(sink.0, decimals, needs_point)
}

fn trim_zeros(mut digits: Digits) -> Digits {
    if digits.contains(&b'.') {
        let len = digits.iter().rposition(|&digit| digit != b'0').unwrap_or(0);
        digits.truncate(len + usize::from(digits[len] != b'.'));
    }
    digits
}

fn exponential(number: f64, decimals: usize, needs_point: bool, trims: bool) -> Digits {
    let (mantissa, exponent) = scientific(number, Some(decimals.min(MAX_DECIMALS)));
    let digits = complete(mantissa.as_bytes().into(), decimals, needs_point);
    let mut digits = if trims { trim_zeros(digits) } else { digits };
    digits.extend(format!("e{exponent:+03}").bytes());
    digits
}

fn hexadecimal(number: f64, precision: Option<usize>, needs_point: bool) -> Digits {
    let (fraction, exponent) = if number == 0.0 { (0.0, 1) } else { libm::frexp(number) };
    let places = precision.unwrap_or(13).min(13);
    let mantissa = libm::scalbn(fraction, 4 * places as i32 + 1).round_ties_even() as u64;
    let carry = mantissa >> (4 * places + 1);
    let (mantissa, exponent) = (mantissa >> carry, exponent + carry as i32);
    let mut digits: Digits = format!("{mantissa:00$x}", places + 1).as_bytes().into();
    digits.insert(1, b'.');
    digits.resize(digits.len().max(precision.unwrap_or(0) + 2), b'0');
    let mut digits = if precision.is_none_or(|precision| precision == 0) { trim_zeros(digits) } else { digits };
    digits.extend((needs_point && digits.len() == 1).then_some(b'.'));
    digits.extend(format!("p{:+}", exponent - 1).bytes());
    digits
}

#[ruby_class("Kernel")]
impl Functions {
    #[method(module_function, alias = "sprintf")]
    fn format(vm: &Vm, template: Str, arguments: Rest<'_>) -> Result<Str> {
        format(vm, template, arguments)
    }

    #[method(module_function)]
    fn printf(vm: &Vm, arguments: Rest<'_>) -> Result<()> {
        match arguments {
            [target, rest @ ..] if target.as_str().is_none() => Printing::printf(vm, *target, rest),
            _ => Printing::printf(vm, vm.global("$stdout").value.get(), arguments),
        }
    }
}

#[ruby_class("IO")]
impl Printing {
    #[method]
    fn printf(vm: &Vm, this: Value, arguments: Rest<'_>) -> Result<()> {
        let Some((&template, arguments)) = arguments.split_first() else { return Ok(()) };
        vm.call(this, "write", &[format(vm, vm.coerce(template)?, arguments)?.into()]).map(drop)
    }
}

#[ruby_class("String")]
impl Operator {
    #[method("%")]
    fn format(vm: &Vm, this: Str, argument: Value) -> Result<Str> {
        let list = if argument.is_heap() { vm.try_array(argument)? } else { None };
        format(vm, this, list.map_or(&[argument], |list| list.as_slice()))
    }
}

/// Up to 14 significant digits, CRuby takes a number within a few rounding errors of a tie for that tie, and rounds it to
/// the even digit: `%.2f` of 5.015 and of 5.025 are both 5.02.
fn settle_near_tie(number: f64, decimals: usize) -> f64 {
    let unit = 10f64.powi(decimals.min(23) as i32);
    let scaled = number * unit;
    let distance = (number.mul_add(unit, -scaled.floor()) - 0.5).abs();
    if decimals > 22 || !(1.0..1e14).contains(&scaled) || distance > 0.1 {
        return number;
    }
    let tolerance = (2.0 * scaled + 7.0 * 10f64.powf(scaled.log10().floor())) * f64::EPSILON;
    if distance <= tolerance { (scaled.floor() + 0.5).round_ties_even() / unit } else { number }
}
