//! `Date._strptime`, which finds the fields that a template names.

use crate::numeric::rational;
use crate::text::is_space;
use crate::time::calendar::{MONTHS, WEEK_DAYS};
use jacinth_runtime::{Hash, Result, Str, Value, Vm, ruby_class};
use num_bigint::BigInt;
use std::ops::RangeInclusive;

struct Scanner<'a> {
    vm: &'a Vm,
    text: Str,
    rest: &'a [u8],
    found: Hash,
    century: Option<i64>,
    /// The century to assume for a year of two digits.
    likely_century: Option<i64>,
    half_day: Option<i64>,
}

/// Whether a template goes on with something that starts with a digit.
fn expects_digit(template: &[u8]) -> bool {
    match template {
        [b'%', b'E' | b'O', letter, ..] | [b'%', letter, ..] => b"CDdeFGgHIjkLlMmNQRrSsTUuVvWwXxYy".contains(letter),
        _ => template.first().is_some_and(u8::is_ascii_digit),
    }
}

impl<'a> Scanner<'a> {
    fn set(&self, name: &'static str, value: Value) -> Option<()> {
        self.found.insert(self.vm, self.vm.symbol(name), value).map_err(|unwind| self.vm.take_thrown(unwind)).ok()
    }

    fn take_while(&mut self, most: usize, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let len = self.rest.iter().take(most).take_while(|&&byte| test(byte)).count();
        self.rest.split_off(..len).unwrap_or_default()
    }

    fn digits(&mut self, most: usize) -> Option<&'a [u8]> {
        Some(self.take_while(most, |byte| byte.is_ascii_digit())).filter(|digits| !digits.is_empty())
    }

    fn small(&mut self, most: usize) -> Option<i64> {
        Some(self.digits(most)?.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0')))
    }

    fn signed(&mut self, most: usize) -> Option<BigInt> {
        let is_negative = self.take_while(1, |byte| matches!(byte, b'+' | b'-')) == b"-";
        BigInt::parse_bytes(self.digits(most)?, 10).map(|number| if is_negative { -number } else { number })
    }

    /// A blank may stand for the first digit where `is_padded`.
    fn field(&mut self, name: &'static str, width: usize, range: RangeInclusive<i64>, is_padded: bool) -> Option<i64> {
        let blanks = self.take_while(is_padded.into(), |byte| byte == b' ').len();
        let number = self.small(width - blanks).filter(|number| range.contains(number))?;
        self.set(name, self.vm.integer(number)).map(|()| number)
    }

    fn skip_word(&mut self, word: &str) -> bool {
        let is_there = self.rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        is_there && self.rest.split_off(..word.len()).is_some()
    }

    /// The index of one of `names`, in full or in three letters.
    fn name(&mut self, names: &[&str]) -> Option<usize> {
        names.iter().position(|name| self.skip_word(name) || self.skip_word(&name[..3]))
    }

    fn zone(&mut self) -> Option<()> {
        let (vm, start) = (self.vm, self.rest);
        _ = ["gmt", "utc", "ut"]
            .iter()
            .any(|name| matches!(start.get(name.len()), Some(b'+' | b'-')) && self.skip_word(name));
        if self.take_while(1, |byte| matches!(byte, b'+' | b'-')).is_empty() {
            let letters =
                self.take_while(usize::MAX, |byte| byte.is_ascii_alphabetic() || byte == b'.' || is_space(byte));
            let lower = String::from_utf8_lossy(letters).to_ascii_lowercase();
            let ending = ["standard time", "daylight time"].iter().find_map(|end| Some(lower.find(end)? + end.len()));
            let word = letters.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
            let len = ending.unwrap_or(if lower[word..].starts_with(" dst") { word + 4 } else { word });
            self.rest = start.get(Some(len).filter(|&len| len > 0)?..)?;
        } else {
            self.digits(usize::MAX)?;
            for marks in [&b":.,"[..], b":"] {
                if matches!(self.rest, [mark, b'0'..=b'9', ..] if marks.contains(mark)) {
                    self.rest = &self.rest[1..];
                    self.digits(usize::MAX);
                }
            }
        }
        self.set("zone", Str::from_bytes(vm, &start[..start.len() - self.rest.len()], self.text.encoding()).into())
    }

    fn scan(&mut self, mut template: &[u8]) -> Option<()> {
        while let Some(&byte) = template.split_off_first() {
            match (byte, template) {
                _ if is_space(byte) => _ = self.take_while(usize::MAX, is_space),
                (b'%', [_, ..]) => {
                    let flags = template
                        .iter()
                        .take_while(|byte| matches!(byte, b'-' | b'0' | b'^' | b'#' | b'_' | b':'))
                        .count();
                    let modifier = usize::from(matches!(template[flags..], [b'E' | b'O', _, ..]));
                    let (&letter, rest) = template[flags + modifier..].split_first()?;
                    template = rest;
                    self.directive(letter, expects_digit(rest))?;
                }
                _ => _ = self.rest.split_off_first().filter(|&&next| next == byte)?,
            }
        }
        Some(())
    }

    /// Where `is_tight`, another number follows at once, so this one has only its usual width.
    fn directive(&mut self, letter: u8, is_tight: bool) -> Option<()> {
        let (vm, width) = (self.vm, |usual| if is_tight { usual } else { usize::MAX });
        match letter {
            b'A' | b'a' => self.name(&WEEK_DAYS).and_then(|day| self.set("wday", vm.value(day)))?,
            b'B' | b'b' | b'h' => self.name(&MONTHS).and_then(|month| self.set("mon", vm.value(month + 1)))?,
            b'C' => self.century = Some(self.signed(width(2).min(15))?.try_into().ok()?),
            b'Y' | b'G' => {
                self.signed(width(4))
                    .and_then(|year| self.set(if letter == b'Y' { "year" } else { "cwyear" }, vm.big_integer(year)))?;
                (self.century, self.likely_century) = (None, None);
            }
            b'y' | b'g' => {
                let year = self.field(if letter == b'y' { "year" } else { "cwyear" }, 2, 0..=99, false)?;
                self.likely_century.get_or_insert(if year >= 69 { 19 } else { 20 });
            }
            b'm' => _ = self.field("mon", 2, 1..=12, false)?,
            b'd' | b'e' => _ = self.field("mday", 2, 1..=31, true)?,
            b'j' => _ = self.field("yday", 3, 1..=366, false)?,
            b'H' | b'k' => _ = self.field("hour", 2, 0..=24, true)?,
            b'I' | b'l' => _ = self.field("hour", 2, 1..=12, true)?,
            b'M' => _ = self.field("min", 2, 0..=59, false)?,
            b'S' => _ = self.field("sec", 2, 0..=60, false)?,
            b'U' => _ = self.field("wnum0", 2, 0..=53, true)?,
            b'W' => _ = self.field("wnum1", 2, 0..=53, true)?,
            b'V' => _ = self.field("cweek", 2, 1..=53, false)?,
            b'u' => _ = self.field("cwday", 1, 1..=7, false)?,
            b'w' => _ = self.field("wday", 1, 0..=6, false)?,
            b'L' | b'N' => {
                let digits = self.digits(width(if letter == b'L' { 3 } else { 9 }))?;
                let (top, unit) =
                    (vm.big_integer(BigInt::parse_bytes(digits, 10)?), BigInt::from(10).pow(digits.len() as u32));
                self.set("sec_fraction", rational::reduce(vm, top, vm.big_integer(unit)).ok()?)?;
            }
            b's' => self.signed(usize::MAX).and_then(|seconds| self.set("seconds", vm.big_integer(seconds)))?,
            b'Q' => {
                let milliseconds = vm.big_integer(self.signed(usize::MAX)?);
                self.set("seconds", rational::reduce(vm, milliseconds, 1000.into()).ok()?)?;
            }
            b'P' | b'p' => {
                let index = ["am", "pm", "a.m.", "p.m."].iter().position(|word| self.skip_word(word))?;
                self.half_day = Some(index as i64 % 2 * 12);
            }
            b'Z' | b'z' => self.zone()?,
            b'c' => self.scan(b"%a %b %e %H:%M:%S %Y")?,
            b'+' => self.scan(b"%a %b %e %H:%M:%S %Z %Y")?,
            b'D' | b'x' => self.scan(b"%m/%d/%y")?,
            b'F' => self.scan(b"%Y-%m-%d")?,
            b'R' => self.scan(b"%H:%M")?,
            b'r' => self.scan(b"%I:%M:%S %p")?,
            b'T' | b'X' => self.scan(b"%H:%M:%S")?,
            b'v' => self.scan(b"%e-%b-%Y")?,
            b'n' | b't' => self.scan(b" ")?,
            b'%' => self.scan(b"%")?,
            _ => self.rest = self.rest.strip_prefix(&[b'%', letter])?,
        }
        Some(())
    }

    fn adjust(&self, name: &'static str, change: impl Fn(i64) -> i64) -> Result<()> {
        let number = self.found.get(self.vm, self.vm.symbol(name))?.and_then(Value::as_fixnum);
        number
            .map_or(Ok(()), |number| self.found.insert(self.vm, self.vm.symbol(name), self.vm.integer(change(number))))
    }
}

#[ruby_class("Primitive")]
impl Primitives {
    #[method(hidden)]
    fn date_scan(vm: &Vm, text: Str, template: Str) -> Result<Option<Hash>> {
        for (given, role) in [(text, "string"), (template, "format")] {
            if !given.encoding().is_ascii_compatible() {
                return Err(vm.argument_error(format!("invalid {role} (not ASCII compatible)")));
            }
        }
        let (century, likely_century, half_day) = Default::default();
        let mut scanner =
            Scanner { vm, text, rest: text.bytes(), found: Hash::new(vm), century, likely_century, half_day };
        if scanner.scan(template.bytes()).is_none() {
            return Ok(None);
        }
        if !scanner.rest.is_empty() {
            scanner.set("leftover", Str::from_bytes(vm, scanner.rest, text.encoding()).into());
        }
        if let Some(century) = scanner.century.or(scanner.likely_century) {
            ["year", "cwyear"].into_iter().try_for_each(|name| scanner.adjust(name, |year| year + century * 100))?;
        }
        if let Some(half_day) = scanner.half_day {
            scanner.adjust("hour", |hour| hour % 12 + half_day)?;
        }
        Ok(Some(scanner.found))
    }
}
