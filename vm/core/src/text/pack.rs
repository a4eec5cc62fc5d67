//! `Array#pack` and `String#unpack`.

use super::is_space;
use crate::numeric::integer::low_word;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jacinth_runtime::{Array, Block, Encoding, Integer, Keywords, Nilable, Result, Str, Value, Vm, ruby_class};
use num_bigint::{BigInt, Sign};

pub(super) fn define(vm: &Vm) {
    Packing::define(vm);
    Unpacking::define(vm);
}

#[derive(Clone, Copy)]
struct Directive {
    letter: u8,
    /// The size and byte order of a number.
    size: usize,
    big_endian: bool,
    count: Option<usize>,
    is_starred: bool,
}

impl Directive {
    /// The count, which is `all` for a star and otherwise defaults to one.
    fn count_or(self, all: usize) -> usize {
        if self.is_starred { all } else { self.count.unwrap_or(1) }
    }

    fn is_float(self) -> bool {
        b"DdEGFfeg".contains(&self.letter)
    }
}

fn next_directive(vm: &Vm, rest: &mut &[u8], template: Str, verb: &str) -> Result<Option<Directive>> {
    let letter = loop {
        match rest.split_off_first() {
            None => return Ok(None),
            Some(b'#') => *rest = &rest[memchr::memchr(b'\n', rest).unwrap_or(rest.len())..],
            Some(&byte) if is_space(byte) => {}
            Some(&letter) => break letter,
        }
    };
    let mut take = |accepts: fn(&u8) -> bool| {
        rest.split_off(..rest.iter().take_while(|byte| accepts(byte)).count()).unwrap_or_default()
    };
    let (modifiers, digits) = (take(|byte| b"_!<>".contains(byte)), take(u8::is_ascii_digit));
    if let Some(&modifier) = modifiers.first().filter(|_| !b"sSiIlLqQjJ".contains(&letter)) {
        return Err(vm.argument_error(format!("'{}' allowed only after types sSiIlLqQjJ", char::from(modifier))));
    }
    let size = match letter {
        b'l' | b'L' if modifiers.iter().any(|byte| b"_!".contains(byte)) => 8,
        b'c' | b'C' => 1,
        b's' | b'S' | b'n' | b'v' => 2,
        b'i' | b'I' | b'l' | b'L' | b'N' | b'V' | b'F' | b'f' | b'e' | b'g' => 4,
        b'q' | b'Q' | b'j' | b'J' | b'D' | b'd' | b'E' | b'G' => 8,
        _ if b"aAZbBhHUwmMuxX@".contains(&letter) => 0,
        _ => {
            return Err(vm.argument_error(format!(
                "unknown {verb} directive '{}' in '{}'",
                letter.escape_ascii(),
                template.text()
            )));
        }
    };
    let count =
        (!digits.is_empty()).then(|| String::from_utf8_lossy(digits).parse::<u32>().map(|count| count as usize));
    let count = count.transpose().map_err(|_| vm.range_error("pack length too big"))?;
    let is_starred = count.is_none() && rest.strip_prefix(b"*").map(|after| *rest = after).is_some();
    Ok(Some(Directive {
        letter,
        size,
        big_endian: b"nNgG".contains(&letter) || modifiers.contains(&b'>'),
        count,
        is_starred,
    }))
}

/// How many bits a digit of `b`, `B`, `h` or `H` has, and the shift of the digit at `index` within its byte.
fn digit_place(letter: u8, index: usize) -> (usize, usize) {
    let bits = if letter.eq_ignore_ascii_case(&b'b') { 1 } else { 4 };
    let shift = index * bits % 8;
    (bits, if letter.is_ascii_uppercase() { 8 - bits - shift } else { shift })
}

fn pack_text(out: &mut Vec<u8>, directive: Directive, bytes: &[u8]) {
    let (start, letter) = (out.len(), directive.letter);
    let line = directive.count.filter(|&count| count > 2).map_or(45, |count| count / 3 * 3);
    match letter {
        b'a' | b'A' | b'Z' => {
            out.extend(bytes);
            out.resize(
                start + directive.count_or(bytes.len() + usize::from(letter == b'Z')),
                if letter == b'A' { b' ' } else { 0 },
            );
        }
        b'm' if directive.count == Some(0) => out.extend(STANDARD.encode(bytes).bytes()),
        b'm' => bytes.chunks(line).for_each(|chunk| out.extend(STANDARD.encode(chunk).bytes().chain(*b"\n"))),
        b'u' => {
            for chunk in bytes.chunks(line.min(63)) {
                let bit = |index: usize| chunk.get(index / 8).map_or(0, |byte| byte >> (7 - index % 8) & 1);
                let sextets = (0..chunk.len().div_ceil(3) * 4)
                    .map(|index| (0..6).fold(0, |sum, offset| sum << 1 | bit(index * 6 + offset)));
                out.extend(
                    [chunk.len() as u8]
                        .into_iter()
                        .chain(sextets)
                        .map(|sextet| if sextet == 0 { b'`' } else { b' ' + sextet }),
                );
                out.push(b'\n');
            }
        }
        b'M' => {
            let (limit, mut line_start) = (directive.count.filter(|&count| count > 1).unwrap_or(72), start);
            for &byte in bytes {
                match byte {
                    b'\n' if out.len() > line_start && matches!(out.last(), Some(b' ' | b'\t')) => out.extend(b"=\n\n"),
                    b'\n' | b'\t' | b' '..=b'<' | b'>'..=b'~' => out.push(byte),
                    _ => out.extend(format!("={byte:02X}").bytes()),
                }
                if byte != b'\n' && out.len() - line_start > limit {
                    out.extend(b"=\n");
                }
                line_start = if out.last() == Some(&b'\n') { out.len() } else { line_start };
            }
            out.extend(if out.len() > line_start { &b"=\n"[..] } else { b"" });
        }
        _ => {
            let count = directive.count_or(bytes.len());
            out.resize(start + (count * digit_place(letter, 0).0).div_ceil(8), 0);
            for (index, &digit) in bytes.iter().take(count).enumerate() {
                let (bits, shift) = digit_place(letter, index);
                let value = if bits == 4 && digit.is_ascii_alphabetic() { (digit & 15) + 9 } else { digit };
                out[start + index * bits / 8] |= (value & ((1 << bits) - 1)) << shift;
            }
        }
    }
}

fn pack_number(vm: &Vm, out: &mut Vec<u8>, directive: Directive, item: Value) -> Result<()> {
    let word = match directive.letter {
        b'U' => {
            let code = u32::try_from(vm.coerce::<i64>(item)?).ok().filter(|code| code >> 31 == 0);
            let code = code.ok_or_else(|| vm.range_error("pack(U): value out of range"))?;
            let tail =
                [0x80, 0x800, 0x1_0000, 0x20_0000, 0x400_0000].iter().filter(|&&limit| code >= limit).count() as u32;
            out.push(if tail == 0 { 0 } else { 0xff << (7 - tail) } | (code >> (6 * tail)) as u8);
            out.extend((0..tail).rev().map(|index| 0x80 | (code >> (6 * index)) as u8 & 0x3f));
            return Ok(());
        }
        b'w' => {
            let (sign, digits) = vm.coerce::<Integer>(item)?.to_big().to_radix_be(128);
            out.extend(digits.iter().enumerate().map(|(index, digit)| digit | u8::from(index + 1 < digits.len()) << 7));
            return if sign == Sign::Minus {
                Err(vm.argument_error("can't compress negative numbers"))
            } else {
                Ok(())
            };
        }
        _ if !directive.is_float() => low_word(vm.coerce(item)?) as u64,
        _ if directive.size == 4 => (vm.coerce::<f64>(item)? as f32).to_bits().into(),
        _ => vm.coerce::<f64>(item)?.to_bits(),
    };
    let size = directive.size;
    if directive.big_endian {
        out.extend(&word.to_be_bytes()[8 - size..])
    } else {
        out.extend(&word.to_le_bytes()[..size])
    }
    Ok(())
}

#[ruby_class("Array")]
impl Packing {
    #[method]
    fn pack(vm: &Vm, this: Array, template: Str, keywords: Keywords) -> Result<Str> {
        let buffer = vm.coerce::<Nilable<Str>>(keywords.only(vm, ["buffer"])?[0])?.0;
        let (mut out, mut rest, mut used) =
            (buffer.map_or(Vec::new(), |buffer| buffer.bytes().into()), template.bytes(), 0);
        let mut encoding = Encoding::US_ASCII;
        while let Some(directive) = next_directive(vm, &mut rest, template, "pack")? {
            encoding = match (directive.letter, encoding) {
                (b'U', Encoding::US_ASCII) | (_, Encoding::UTF_8) => Encoding::UTF_8,
                (b'm' | b'M' | b'u', _) => encoding,
                _ => Encoding::BINARY,
            };
            let left = this.len().saturating_sub(used);
            let mut next =
                || this.get(used).inspect(|_| used += 1).ok_or_else(|| vm.argument_error("too few arguments"));
            match directive.letter {
                b'x' => out.resize(out.len() + directive.count_or(0), 0),
                b'X' => out.truncate(
                    out.len()
                        .checked_sub(directive.count_or(0))
                        .ok_or_else(|| vm.argument_error("X outside of string"))?,
                ),
                b'@' => out.resize(directive.count_or(0), 0),
                b'M' => pack_text(&mut out, directive, vm.to_s(next()?)?.bytes()),
                b'm' | b'u' => pack_text(&mut out, directive, vm.coerce::<Str>(next()?)?.bytes()),
                b'a' | b'A' | b'Z' | b'b' | b'B' | b'h' | b'H' => {
                    pack_text(&mut out, directive, vm.coerce::<Nilable<Str>>(next()?)?.0.map_or(b"", Str::bytes));
                }
                _ => (0..directive.count_or(left)).try_for_each(|_| pack_number(vm, &mut out, directive, next()?))?,
            }
            Str::check_len(vm, out.len())?;
        }
        let packed = Str::from_bytes(vm, &out, buffer.map_or(encoding, Str::encoding));
        buffer
            .map_or(Ok(packed), |buffer| vm.check_frozen(buffer).map(|()| buffer.replace(vm, packed)).map(|()| buffer))
    }
}

/// Packs 6-bit digits into bytes.
fn from_sextets(sextets: impl Iterator<Item = u8>) -> impl Iterator<Item = u8> {
    let step = |(bits, len): &mut (u32, u32), sextet| {
        (*bits, *len) = (*bits << 6 | u32::from(sextet & 63), *len % 8 + 6);
        Some((*len >= 8).then(|| (*bits >> (*len - 8)) as u8))
    };
    sextets.scan((0, 0), step).flatten()
}

/// The String that a directive makes of the start of `rest`, and how many bytes it takes.
fn unpack_text(vm: &Vm, directive: Directive, rest: &[u8]) -> Result<(Str, usize)> {
    let binary = |bytes: &[u8]| Str::from_bytes(vm, bytes, Encoding::BINARY);
    let field = &rest[..directive.count_or(rest.len()).min(rest.len())];
    let decoded = match directive.letter {
        b'a' => return Ok((binary(field), field.len())),
        b'A' => {
            return Ok((
                binary(&field[..field.iter().rposition(|byte| !matches!(byte, b' ' | 0)).map_or(0, |last| last + 1)]),
                field.len(),
            ));
        }
        b'Z' => {
            let len = memchr::memchr(0, field).unwrap_or(field.len());
            return Ok((
                binary(&field[..len]),
                if directive.is_starred { field.len().min(len + 1) } else { field.len() },
            ));
        }
        b'm' if directive.count == Some(0) => STANDARD.decode(rest).map_err(|_| vm.argument_error("invalid base64"))?,
        b'm' => {
            let alphabet = base64::alphabet::STANDARD.as_str().as_bytes();
            let digits =
                rest.iter().take_while(|&&byte| byte != b'=').filter_map(|&byte| memchr::memchr(byte, alphabet));
            from_sextets(digits.map(|digit| digit as u8)).collect()
        }
        b'u' => {
            let lines = rest.split(|&byte| byte == b'\n').filter_map(<[u8]>::split_first);
            let digit = |byte: &u8| byte.wrapping_sub(b' ') & 63;
            lines.flat_map(|(len, line)| from_sextets(line.iter().map(digit)).take(digit(len).into())).collect()
        }
        b'M' => {
            let (mut out, mut rest) = (Vec::new(), rest);
            while let Some(&byte) = rest.split_off_first() {
                let digit = |index| char::from(*rest.get(index)?).to_digit(16);
                match (byte, rest, digit(0).zip(digit(1))) {
                    (b'=', [b'\n', after @ ..] | [b'\r', b'\n', after @ ..], _) => rest = after,
                    (b'=', [_, _, after @ ..], Some((high, low))) => {
                        out.push((high << 4 | low) as u8);
                        rest = after;
                    }
                    _ => out.push(byte),
                }
            }
            out
        }
        letter => {
            let bits = digit_place(letter, 0).0;
            let count = directive.count_or(usize::MAX).min(rest.len() * 8 / bits);
            Str::check_len(vm, count)?;
            let digit = |index: usize| {
                b"0123456789abcdef"
                    [usize::from(rest[index * bits / 8] >> digit_place(letter, index).1) & ((1 << bits) - 1)]
            };
            return Ok((
                Str::from_bytes(vm, &(0..count).map(digit).collect::<Vec<_>>(), Encoding::US_ASCII),
                (count * bits).div_ceil(8),
            ));
        }
    };
    Ok((binary(&decoded), rest.len()))
}

/// The number at the start of `rest` and its length, if one is there.
fn unpack_number(vm: &Vm, directive: Directive, rest: &[u8]) -> Result<Option<(Value, usize)>> {
    let len = match (directive.letter, rest.first()) {
        (_, None) => return Ok(None),
        (b'U', Some(lead)) => lead.leading_ones().max(1) as usize,
        (b'w', _) => rest.iter().take_while(|&&byte| byte >= 0x80).count() + 1,
        _ => directive.size,
    };
    let malformed = || Err(vm.argument_error("malformed UTF-8 character"));
    let Some(bytes) = rest.get(..len) else { return if directive.letter == b'U' { malformed() } else { Ok(None) } };
    let add = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
    let word = if directive.big_endian { bytes.iter().fold(0, add) } else { bytes.iter().rev().fold(0, add) };
    let number = match (directive.letter, bytes) {
        (b'U', [..0x80]) => vm.value(word),
        (b'U', [lead @ 0xc2..0xfe, tail @ ..]) if tail.iter().all(|byte| byte >> 6 == 2) => {
            vm.value(tail.iter().fold(u32::from(lead & 0x7f >> len), |code, byte| code << 6 | u32::from(byte & 0x3f)))
        }
        (b'U', _) => return malformed(),
        (b'w', _) => {
            vm.value(BigInt::from_radix_be(Sign::Plus, &bytes.iter().map(|byte| byte & 0x7f).collect::<Vec<_>>(), 128))
        }
        _ if directive.is_float() => {
            vm.float(if len == 4 { f32::from_bits(word as u32).into() } else { f64::from_bits(word) })
        }
        (b'c' | b's' | b'i' | b'l' | b'q' | b'j', _) => vm.integer((word << (64 - 8 * len)) as i64 >> (64 - 8 * len)),
        _ => vm.value(word),
    };
    Ok(Some((number, len)))
}

/// Stops once it has `limit` items.
fn unpack(vm: &Vm, text: Str, template: Str, keywords: Keywords, limit: usize) -> Result<Array> {
    let offset = keywords.only(vm, ["offset"])?[0].map_or(Ok(0), |offset| vm.coerce::<i64>(offset))?;
    let mut at = usize::try_from(offset).map_err(|_| vm.argument_error("offset can't be negative"))?;
    let (items, bytes, mut directives) = (Array::new(vm), text.bytes(), template.bytes());
    bytes.get(at..).ok_or_else(|| vm.argument_error("offset outside of string"))?;
    while items.len() < limit
        && let Some(directive) = next_directive(vm, &mut directives, template, "unpack")?
    {
        let left = bytes.len() - at;
        match directive.letter {
            b'x' | b'X' | b'@' => {
                let target = match directive.letter {
                    b'x' => Some(at + directive.count_or(left)),
                    b'X' => at.checked_sub(directive.count_or(left)),
                    _ => Some(if directive.is_starred { left } else { directive.count.unwrap_or(0) }),
                };
                let outside = || vm.argument_error(format!("{} outside of string", char::from(directive.letter)));
                at = target.filter(|&target| target <= bytes.len()).ok_or_else(outside)?;
            }
            b'a' | b'A' | b'Z' | b'b' | b'B' | b'h' | b'H' | b'm' | b'M' | b'u' => {
                let (item, len) = unpack_text(vm, directive, &bytes[at..])?;
                items.push(vm, item);
                at += len;
            }
            _ => {
                let wanted = items.len().saturating_add(directive.count_or(usize::MAX)).min(limit);
                while items.len() < wanted
                    && let Some((item, len)) = unpack_number(vm, directive, &bytes[at..])?
                {
                    items.push(vm, item);
                    at += len;
                }
                if !directive.is_starred && directive.size > 0 {
                    Array::check_len(vm, wanted)?;
                    items.resize(vm, wanted, Value::NIL);
                }
            }
        }
    }
    Ok(items)
}

#[ruby_class("String")]
impl Unpacking {
    #[method]
    fn unpack(vm: &Vm, this: Str, template: Str, keywords: Keywords, block: Block) -> Result<Option<Array>> {
        let items = unpack(vm, this, template, keywords, usize::MAX)?;
        block.map_or(Ok(Some(items)), |block| {
            items.iter().try_for_each(|item| vm.call_block(block, &[item]).map(drop)).map(|()| None)
        })
    }

    #[method]
    fn unpack1(vm: &Vm, this: Str, template: Str, keywords: Keywords) -> Result<Value> {
        Ok(unpack(vm, this, template, keywords, 1)?.at(0))
    }
}
