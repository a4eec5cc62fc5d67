//! Conversion of a stream of text from one encoding to another, by way of Unicode.
//!
//! A converter keeps no input: an incomplete character stays with the caller, who offers it again with what follows.

use crate::codec::Codec;
use crate::{Broken, Encoding};
use unicode_normalization::char::{compose, decompose_canonical};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Newline {
    /// `\r\n` and `\r` become `\n`, on reading.
    Universal,
    /// The same, on writing.
    Lf,
    Crlf,
    Cr,
}

/// Changes to the text that go along with a conversion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decorators {
    pub newline: Option<Newline>,
    pub escapes_text: bool,
    pub escapes_attribute: bool,
    pub quotes: bool,
}

impl Decorators {
    pub fn is_empty(self) -> bool {
        self == Decorators::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Invalid,
    Incomplete,
    Undefined,
}

/// Input that could not be converted, and has been skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The step of the [path](conversion_path) that failed.
    pub step: (Encoding, Encoding),
    /// In the step's source encoding.
    pub bytes: Vec<u8>,
    /// The bytes behind, which were looked at but not skipped.
    pub lookahead: Vec<u8>,
    /// The character that the target lacks.
    pub character: Option<char>,
}

/// The character sets that ISO-2022-JP shifts between.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shift {
    Ascii,
    Kanji,
    Kana,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    None,
    /// UTF-16 or UTF-32, before the mark that gives the byte order.
    Unmarked,
    Shifted(Shift),
    /// UTF8-MAC, with the character that a combining mark may yet change.
    Decomposed(Option<char>),
}

#[derive(Clone, Copy)]
struct Side {
    codec: Codec,
    state: State,
}

/// The encodings between `encoding` and UTF-8, from the far end.
fn approach(encoding: Encoding) -> Vec<Encoding> {
    let between: &[&str] = match encoding.name() {
        "UTF-8" => return Vec::new(),
        "ISO-2022-JP" => &["stateless-ISO-2022-JP", "EUC-JP"],
        "CP50220" | "CP50221" => &["CP51932"],
        _ => &[],
    };
    std::iter::once(encoding).chain(between.iter().filter_map(|name| Encoding::find(name))).collect()
}

/// The encodings that Ruby says a conversion passes through, both ends included.
pub fn conversion_path(from: Encoding, to: Encoding) -> Vec<Encoding> {
    let (mut there, mut back, mut hub) = (approach(from), approach(to), Encoding::UTF_8);
    while let Some(shared) = there.pop_if(|last| back.last() == Some(last)) {
        back.pop();
        hub = shared;
    }
    there.into_iter().chain([hub]).chain(back.into_iter().rev()).collect()
}

impl Side {
    fn new(encoding: Encoding) -> Option<Side> {
        let (inner, state) = match encoding.name() {
            "UTF-16" => (Encoding::UTF_16BE, State::Unmarked),
            "UTF-32" => (Encoding::UTF_32BE, State::Unmarked),
            "UTF8-MAC" => (encoding, State::Decomposed(None)),
            "ISO-2022-JP" | "CP50220" | "CP50221" => (*approach(encoding).last()?, State::Shifted(Shift::Ascii)),
            _ => (encoding, State::None),
        };
        Some(Side { codec: Codec::new(inner)?, state })
    }

    fn keeps_ascii(self) -> bool {
        self.state == State::None && self.codec.encoding.is_ascii_compatible()
    }
}

/// What the first bytes of some input are.
enum Read {
    Character(char, usize),
    /// A mark or an escape sequence.
    Nothing(usize),
    Undefined(usize),
    Broken(Broken),
}

#[derive(Clone)]
pub struct Converter {
    pub from: Encoding,
    pub to: Encoding,
    pub decorators: Decorators,
    /// `None` where bytes are only decorated.
    sides: Option<(Side, Side)>,
    is_after_return: bool,
    is_quote_open: bool,
}

impl Converter {
    /// `None` where there is no such conversion. From an encoding to itself, only decorators apply.
    pub fn new(from: Encoding, to: Encoding, decorators: Decorators) -> Option<Converter> {
        let sides =
            if from == to && from.is_ascii_compatible() { None } else { Some((Side::new(from)?, Side::new(to)?)) };
        Some(Converter { from, to, decorators, sides, is_after_return: false, is_quote_open: false })
    }

    /// Converts until `input` is used up or ends in part of a character, or `out` is at least `limit` long. Where
    /// `is_last`, part of a character is a fault.
    pub fn run(&mut self, input: &mut &[u8], out: &mut Vec<u8>, is_last: bool, limit: usize) -> Result<(), Fault> {
        let keeps_ascii = self.sides.is_none_or(|(source, target)| source.keeps_ascii() && target.keeps_ascii());
        let copies_ascii = keeps_ascii && self.decorators.is_empty();
        if self.decorators.is_empty() && limit.saturating_sub(out.len()) / 2 > input.len() {
            convert_in_bulk((self.from, self.to), input, out);
        }
        while !input.is_empty() && out.len() < limit {
            if copies_ascii && input[0].is_ascii() {
                let len = encoding_rs::Encoding::ascii_valid_up_to(&input[..input.len().min(limit - out.len())]);
                out.extend(input.split_off(..len).unwrap_or_default());
                continue;
            }
            let (kind, len, lookahead) = match self.read(input) {
                Read::Character(character, len) => {
                    *input = &input[len..];
                    self.compose(character).map_or(Ok(()), |character| self.decorate(character, out))?;
                    continue;
                }
                Read::Nothing(len) => {
                    *input = &input[len..];
                    continue;
                }
                Read::Broken(broken) if broken.is_incomplete && !is_last => break,
                Read::Broken(broken) if broken.is_incomplete => (FaultKind::Incomplete, broken.len, 0),
                Read::Broken(broken) => (FaultKind::Invalid, broken.len, broken.lookahead),
                Read::Undefined(len) => (FaultKind::Undefined, len, 0),
            };
            self.release(out)?;
            let (bytes, path) =
                (input.split_off(..len).unwrap_or_default().into(), conversion_path(self.from, self.to));
            let step = (self.from, path.get(1).copied().unwrap_or(Encoding::UTF_8));
            return Err(Fault { kind, step, bytes, lookahead: input[..lookahead].into(), character: None });
        }
        Ok(())
    }

    /// Writes what must end the output.
    pub fn finish(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        self.release(out)?;
        if self.decorators.quotes {
            self.insert("\"", out);
            self.decorators.quotes = false;
        }
        if let Some((_, target @ Side { state: State::Shifted(_), .. })) = &mut self.sides {
            shift(target, Shift::Ascii, out);
        }
        Ok(())
    }

    /// Writes `text` without decorating it, and says whether the target has all of its characters.
    pub fn insert(&mut self, text: &str, out: &mut Vec<u8>) -> bool {
        if self.decorators.quotes && !std::mem::replace(&mut self.is_quote_open, true) {
            self.write('"', out);
        }
        text.chars().all(|character| self.write(character, out))
    }

    /// The encoding whose characters the output has, which differs from `to` where that is stateful.
    pub fn inner_target(&self) -> Encoding {
        self.sides.map_or(self.to, |(_, target)| target.codec.encoding)
    }

    #[inline]
    fn read(&mut self, input: &[u8]) -> Read {
        let Some((source, _)) = &mut self.sides else { return Read::Character(input[0].into(), 1) };
        let encoding = source.codec.encoding;
        match source.state {
            State::Unmarked => read_mark(source, input),
            State::Shifted(current) => read_shifted(source, current, input),
            _ => match encoding.decode(input) {
                Some((code, len)) => {
                    source.codec.decode(code, &input[..len]).map_or(Read::Undefined(len), |c| Read::Character(c, len))
                }
                None => Read::Broken(encoding.broken(input)),
            },
        }
    }

    /// The character that is settled now that `next` has been read.
    #[inline]
    fn compose(&mut self, next: char) -> Option<char> {
        let Some((Side { state: State::Decomposed(held), .. }, _)) = &mut self.sides else { return Some(next) };
        let composed = held.and_then(|held| compose(held, next));
        held.replace(composed.unwrap_or(next)).filter(|_| composed.is_none())
    }

    fn release(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        let Some((Side { state: State::Decomposed(held), .. }, _)) = &mut self.sides else { return Ok(()) };
        held.take().map_or(Ok(()), |character| self.decorate(character, out))
    }

    #[inline]
    fn decorate(&mut self, character: char, out: &mut Vec<u8>) -> Result<(), Fault> {
        if !self.decorators.is_empty() {
            let Decorators { newline, escapes_text, escapes_attribute, .. } = self.decorators;
            let is_after_return = std::mem::replace(&mut self.is_after_return, character == '\r');
            let (unifies, escapes) =
                (matches!(newline, Some(Newline::Universal | Newline::Lf)), escapes_text || escapes_attribute);
            let substitute = match character {
                '\r' if unifies => Some("\n"),
                '\n' if unifies && is_after_return => Some(""),
                '\n' if newline == Some(Newline::Crlf) => Some("\r\n"),
                '\n' if newline == Some(Newline::Cr) => Some("\r"),
                '&' if escapes => Some("&amp;"),
                '<' if escapes => Some("&lt;"),
                '>' if escapes => Some("&gt;"),
                '"' if escapes_attribute => Some("&quot;"),
                '\'' if escapes_attribute => Some("&apos;"),
                _ => None,
            };
            if self.insert(substitute.unwrap_or(""), out) && substitute.is_some() {
                return Ok(());
            }
        }
        if self.write(character, out) { Ok(()) } else { Err(self.undefined(character)) }
    }

    #[cold]
    fn undefined(&self, character: char) -> Fault {
        let step = (Encoding::UTF_8, approach(self.to).last().copied().unwrap_or(self.to));
        let bytes = character.to_string().into_bytes();
        Fault { kind: FaultKind::Undefined, step, bytes, lookahead: Vec::new(), character: Some(character) }
    }

    #[inline]
    fn write(&mut self, character: char, out: &mut Vec<u8>) -> bool {
        let Some((_, target)) = &mut self.sides else {
            out.push(character as u8);
            return true;
        };
        let mut buffer = [0; 8];
        let Some(bytes) = target.codec.encode(character, &mut buffer) else { return false };
        match (target.state, bytes) {
            (State::Unmarked, _) => {
                target.state = State::None;
                out.extend([target.codec.encode('\u{feff}', &mut [0; 8]).unwrap_or_default(), bytes].concat());
            }
            // The file system of macOS leaves these ranges alone.
            (State::Decomposed(_), _) if !matches!(character, '\u{2000}'..'\u{3000}' | '\u{f900}'..) => {
                decompose_canonical(character, |part| out.extend(part.encode_utf8(&mut [0; 4]).bytes()));
            }
            (State::Shifted(_), _) => {
                let (set, bytes) = match bytes {
                    [_] => (Shift::Ascii, bytes),
                    [0x8e, kana @ ..] if self.to.name() != "ISO-2022-JP" => (Shift::Kana, kana),
                    [0xa1..=0xfe, _] => (Shift::Kanji, bytes),
                    _ => return false,
                };
                shift(target, set, out);
                out.extend(bytes.iter().map(|byte| byte & 0x7f));
            }
            _ => bytes.iter().for_each(|&byte| out.push(byte)),
        }
        true
    }
}

/// Converts the valid start of `input` between UTF-8 and UTF-16, which are common enough for loops of their own.
fn convert_in_bulk(ends: (Encoding, Encoding), input: &mut &[u8], out: &mut Vec<u8>) {
    let order =
        |unit: u16| if ends.0 == Encoding::UTF_16BE || ends.1 == Encoding::UTF_16BE { unit.swap_bytes() } else { unit };
    match ends {
        (Encoding::UTF_8, Encoding::UTF_16LE | Encoding::UTF_16BE) => {
            let valid = input.split_off(..encoding_rs::Encoding::utf8_valid_up_to(input)).unwrap_or_default();
            let mut units = vec![0; valid.len() + 1];
            let len = encoding_rs::mem::convert_utf8_to_utf16(valid, &mut units);
            out.extend(units[..len].iter().flat_map(|&unit| order(unit).to_le_bytes()));
        }
        (Encoding::UTF_16LE | Encoding::UTF_16BE, Encoding::UTF_8) => {
            let is_plain = |&unit: &u16| !(0xd800..0xe000).contains(&unit);
            let units: Vec<_> =
                input.as_chunks().0.iter().map(|&pair| order(u16::from_le_bytes(pair))).take_while(is_plain).collect();
            let start = out.len();
            out.resize(start + 3 * units.len(), 0);
            let len = encoding_rs::mem::convert_utf16_to_utf8(&units, &mut out[start..]);
            out.truncate(start + len);
            *input = &input[2 * units.len()..];
        }
        _ => {}
    }
}

fn shift(target: &mut Side, set: Shift, out: &mut Vec<u8>) {
    if std::mem::replace(&mut target.state, State::Shifted(set)) != State::Shifted(set) {
        out.extend([b"\x1b(B", b"\x1b$B", b"\x1b(I"][set as usize]);
    }
}

fn stray(len: usize, is_incomplete: bool) -> Read {
    Read::Broken(Broken { len, lookahead: 0, is_incomplete })
}

fn read_mark(source: &mut Side, input: &[u8]) -> Read {
    let (big, len) = (source.codec.encoding, source.codec.encoding.unit_len());
    let little = if len == 2 { Encoding::UTF_16LE } else { Encoding::UTF_32LE };
    let marked = [big, little].into_iter().find(|order| order.decode(input) == Some((0xfeff, len)));
    let Some(side) = marked.and_then(Side::new) else { return stray(len.min(input.len()), input.len() < len) };
    *source = side;
    Read::Nothing(len)
}

fn read_shifted(source: &mut Side, current: Shift, input: &[u8]) -> Read {
    let (wide, len) = match (current, input) {
        (_, [0x1b] | [0x1b, b'(' | b'$']) | (Shift::Kanji, [0x21..0x7f]) => return stray(input.len(), true),
        (_, [0x1b, escape @ ..]) => {
            source.state = State::Shifted(match escape {
                [b'(', b'B' | b'J', ..] => Shift::Ascii,
                [b'$', b'B' | b'@', ..] => Shift::Kanji,
                [b'(', b'I', ..] => Shift::Kana,
                _ => return stray(1, false),
            });
            return Read::Nothing(3);
        }
        (Shift::Ascii, &[byte @ ..0x80, ..]) => return Read::Character(byte.into(), 1),
        (Shift::Kanji, &[first @ 0x21..0x7f, second @ 0x21..0x7f, ..]) => ([first | 0x80, second | 0x80], 2),
        (Shift::Kana, &[byte @ 0x21..0x60, ..]) => ([0x8e, byte | 0x80], 1),
        _ => return stray(1, false),
    };
    let character = source.codec.decode(u16::from_be_bytes(wide).into(), &wide);
    character.map_or(Read::Undefined(len), |character| Read::Character(character, len))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Offers the input a byte at a time.
    fn trickle(from: &str, to: &str, input: &[u8]) -> Result<Vec<u8>, Fault> {
        let [from, to] = [from, to].map(|name| Encoding::find(name).unwrap());
        let (mut converter, mut out, mut start) = (Converter::new(from, to, <_>::default()).unwrap(), Vec::new(), 0);
        for end in 1..=input.len() {
            let mut rest = &input[start..end];
            converter.run(&mut rest, &mut out, end == input.len(), usize::MAX)?;
            start = end - rest.len();
        }
        converter.finish(&mut out).map(|()| out)
    }

    #[test]
    fn text_survives_a_round_trip_in_pieces() {
        for name in ["UTF-16", "UTF-32LE", "ISO-2022-JP", "Shift_JIS", "EUC-JP", "GB18030", "UTF8-MAC", "CESU-8"] {
            let there = trickle("UTF-8", name, "aが日本z".as_bytes()).unwrap();
            assert_eq!(trickle(name, "UTF-8", &there).unwrap(), "aが日本z".as_bytes(), "{name}");
        }
    }

    #[test]
    fn a_fault_names_its_bytes() {
        let fault = trickle("EUC-JP", "UTF-8", b"a\xa4z").unwrap_err();
        assert_eq!((fault.kind, &*fault.bytes, &*fault.lookahead), (FaultKind::Invalid, &b"\xa4"[..], &b"z"[..]));
        assert_eq!(trickle("EUC-JP", "UTF-8", b"a\xa4").unwrap_err().kind, FaultKind::Incomplete);
    }
}
