//! Character encodings: their names, and how each divides bytes into characters.
//!
//! As in Ruby, a byte that starts no valid character counts as a character of its own.

use crate::Family;
use crate::table::TABLE;

/// An encoding's number, which a String stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Encoding(u8);

/// What is known of a string's bytes under its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum CodeRange {
    Unknown,
    /// Only ASCII, in an encoding that is compatible with it.
    Ascii,
    Valid,
    Broken,
}

/// How characters are laid out. Many encodings share one scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Ascii,
    SingleByte,
    Utf8,
    Utf16 {
        big_endian: bool,
    },
    Utf32 {
        big_endian: bool,
    },
    /// UTF-16's units, each written as UTF-8 would write it.
    Cesu8,
    Multibyte(Family),
    /// Stateful or marked by a BOM, so that only conversion can read it.
    Dummy,
}

use Scheme::*;

/// Bytes that are no character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Broken {
    pub len: usize,
    /// How many of the following bytes had to be read to know that.
    pub lookahead: usize,
    /// Whether the text ends where more bytes could have completed the character.
    pub is_incomplete: bool,
}

static ASCII_COMPATIBLE: [bool; 256] = {
    let (mut compatible, mut index) = ([false; 256], 0);
    while index < TABLE.len() {
        compatible[index] = !matches!(TABLE[index].0, Utf16 { .. } | Utf32 { .. } | Dummy);
        index += 1;
    }
    compatible
};

/// The unit that three bytes of CESU-8 stand for.
fn cesu_surrogate(bytes: &[u8]) -> Option<u16> {
    let &[0xed, middle @ 0xa0..=0xbf, last @ 0x80..=0xbf, ..] = bytes else { return None };
    Some(0xd000 | u16::from(middle & 0x3f) << 6 | u16::from(last & 0x3f))
}

#[inline]
fn decode_utf8(bytes: &[u8]) -> Option<(u32, usize)> {
    let low = |byte: u8| u32::from(byte & 0x3f);
    let (code, len, least) = match *bytes {
        [a @ 0xc2..=0xdf, b @ 0x80..=0xbf, ..] => return Some(((low(a) & 0x1f) << 6 | low(b), 2)),
        [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => {
            ((low(a) & 0xf) << 12 | low(b) << 6 | low(c), 3, 0x800)
        }
        [a @ 0xf0..=0xf4, b @ 0x80..=0xbf, c @ 0x80..=0xbf, d @ 0x80..=0xbf, ..] => {
            ((low(a) & 7) << 18 | low(b) << 12 | low(c) << 6 | low(d), 4, 0x10000)
        }
        _ => return None,
    };
    (code >= least && char::from_u32(code).is_some()).then_some((code, len))
}

/// Whether a byte of UTF-8 starts a character.
#[inline(always)]
fn is_lead(byte: u8) -> bool {
    byte as i8 >= -0x40
}

fn count_leads(bytes: &[u8]) -> usize {
    bytes.chunks(240).map(|chunk| usize::from(chunk.iter().map(|&byte| u8::from(is_lead(byte))).sum::<u8>())).sum()
}

fn unit(bytes: &[u8], big_endian: bool) -> u32 {
    let add = |unit: u32, &byte: &u8| unit << 8 | u32::from(byte);
    if big_endian { bytes.iter().fold(0, add) } else { bytes.iter().rev().fold(0, add) }
}

impl Encoding {
    pub const BINARY: Encoding = Encoding(0);
    pub const UTF_8: Encoding = Encoding(1);
    pub const US_ASCII: Encoding = Encoding(2);
    pub const UTF_16BE: Encoding = Encoding(3);
    pub const UTF_16LE: Encoding = Encoding(4);
    pub const UTF_32BE: Encoding = Encoding(5);
    pub const UTF_32LE: Encoding = Encoding(6);
    pub const UTF_16: Encoding = Encoding(7);
    pub const UTF_32: Encoding = Encoding(8);
    pub const EUC_JP: Encoding = Encoding(10);
    pub const WINDOWS_31J: Encoding = Encoding(11);
    pub const ISO_8859_1: Encoding = Encoding(22);

    pub fn all() -> impl Iterator<Item = Encoding> {
        (0..TABLE.len() as u8).map(Encoding)
    }

    pub fn find(name: &str) -> Option<Encoding> {
        Encoding::all().find(|encoding| encoding.names().iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    pub fn index(self) -> u8 {
        self.0
    }

    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// The name, then the aliases.
    pub fn names(self) -> &'static [&'static str] {
        TABLE[usize::from(self.0)].1
    }

    /// The name as messages show it.
    pub fn label(self) -> &'static str {
        if self == Encoding::BINARY { "BINARY (ASCII-8BIT)" } else { self.name() }
    }

    #[inline]
    pub fn scheme(self) -> Scheme {
        TABLE[usize::from(self.0)].0
    }

    #[inline]
    pub fn is_ascii_compatible(self) -> bool {
        ASCII_COMPATIBLE[usize::from(self.0)]
    }

    #[inline]
    pub fn is_single_byte(self) -> bool {
        matches!(self.scheme(), Ascii | SingleByte | Dummy)
    }

    /// Whether its code points are Unicode's.
    pub fn is_unicode(self) -> bool {
        matches!(self.scheme(), Utf8 | Cesu8 | Utf16 { .. } | Utf32 { .. })
    }

    /// Classifies `bytes`; never gives [`CodeRange::Unknown`].
    #[inline]
    pub fn scan(self, bytes: &[u8]) -> CodeRange {
        if self.is_ascii_compatible() && bytes.is_ascii() { CodeRange::Ascii } else { self.validate(bytes) }
    }

    fn validate(self, bytes: &[u8]) -> CodeRange {
        let is_valid = match self.scheme() {
            SingleByte | Dummy => true,
            Utf8 => std::str::from_utf8(bytes).is_ok(),
            _ => self.chars(bytes).all(|character| self.decode(character).is_some()),
        };
        if is_valid { CodeRange::Valid } else { CodeRange::Broken }
    }

    /// The code point and length of the first character, if that is valid.
    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Option<(u32, usize)> {
        match *bytes.first()? {
            byte @ 0..0x80 if self.is_ascii_compatible() => Some((byte.into(), 1)),
            _ if self == Encoding::UTF_8 => decode_utf8(bytes),
            _ => self.decode_wide(bytes),
        }
    }

    fn decode_wide(self, bytes: &[u8]) -> Option<(u32, usize)> {
        let len = match self.scheme() {
            Ascii => return None,
            SingleByte | Dummy => 1,
            Multibyte(family) => family.measure(bytes).ok()?,
            Utf8 => return decode_utf8(bytes),
            Cesu8 => {
                let Some(high) = cesu_surrogate(bytes) else { return decode_utf8(bytes).filter(|&(_, len)| len < 4) };
                return Some((char::decode_utf16([high, cesu_surrogate(&bytes[3..])?]).next()?.ok()?.into(), 6));
            }
            Utf16 { big_endian } => {
                let units = bytes.as_chunks::<2>().0.iter().map(|pair| unit(pair, big_endian) as u16);
                let character = char::decode_utf16(units).next()?.ok()?;
                return Some((character.into(), character.len_utf16() * 2));
            }
            Utf32 { big_endian } => return Some((char::from_u32(unit(bytes.get(..4)?, big_endian))?.into(), 4)),
        };
        Some((unit(&bytes[..len], true), len))
    }

    /// What is wrong at the start of `bytes`, which are not empty and do not [`decode`](Encoding::decode).
    pub fn broken(self, bytes: &[u8]) -> Broken {
        let stray = |len| Broken { len, lookahead: 0, is_incomplete: false };
        let incomplete = Broken { len: bytes.len(), lookahead: 0, is_incomplete: true };
        let prefix = match self.scheme() {
            Utf8 | Cesu8 if (0xc2..0xf5).contains(&bytes[0]) => {
                bytes[..bytes.len().min(4)].utf8_chunks().next().map_or(0, |chunk| chunk.invalid().len())
            }
            Multibyte(family) => family.measure(bytes).err().unwrap_or(0),
            Utf16 { .. } | Utf32 { .. } if bytes.len() < self.unit_len() => return incomplete,
            Utf16 { big_endian } if unit(&bytes[..2], big_endian) < 0xdc00 => {
                let lookahead = if big_endian { 1 } else { 2 };
                return if bytes.len() < 4 { incomplete } else { Broken { lookahead, ..stray(2) } };
            }
            _ => 0,
        };
        match prefix {
            0 => stray(self.unit_len()),
            _ if prefix == bytes.len() => incomplete,
            _ => Broken { lookahead: 1, ..stray(prefix) },
        }
    }

    /// The bytes of a code point, if the encoding has it and they fit. Only CESU-8 needs more than four.
    pub fn encode(self, code: u32, buffer: &mut [u8]) -> Option<&[u8]> {
        let order = |unit: &mut [u8], big_endian: bool| {
            if big_endian {
                unit.reverse()
            }
        };
        let len = match self.scheme() {
            Cesu8 if code > 0xffff => {
                let places = buffer.get_mut(..6)?.as_chunks_mut::<3>().0;
                for (&mut unit, place) in char::from_u32(code)?.encode_utf16(&mut [0; 2]).iter_mut().zip(places) {
                    *place = [0xed, 0x80 | (unit >> 6) as u8 & 0x3f, 0x80 | unit as u8 & 0x3f];
                }
                6
            }
            Utf8 | Cesu8 => char::from_u32(code)?.encode_utf8(buffer).len(),
            Utf16 { big_endian } => {
                let character = char::from_u32(code)?;
                for (unit, pair) in character.encode_utf16(&mut [0; 2]).iter().zip(buffer.as_chunks_mut::<2>().0) {
                    *pair = unit.to_le_bytes();
                    order(pair, big_endian);
                }
                character.len_utf16() * 2
            }
            Utf32 { big_endian } => {
                buffer[..4].copy_from_slice(&u32::from(char::from_u32(code)?).to_le_bytes());
                order(&mut buffer[..4], big_endian);
                4
            }
            _ => {
                let padding = (code.leading_zeros() / 8).min(3);
                buffer[..4].copy_from_slice(&(code << (8 * padding)).to_be_bytes());
                let len = 4 - padding as usize;
                self.decode(&buffer[..len]).filter(|&(_, decoded)| decoded == len)?.1
            }
        };
        Some(&buffer[..len])
    }

    /// The length of the first character, valid or not; zero only at the end.
    #[inline]
    pub fn char_len(self, bytes: &[u8]) -> usize {
        self.decode(bytes).map_or_else(|| self.unit_len().min(bytes.len()), |(_, len)| len)
    }

    /// The length of the shortest character.
    pub fn unit_len(self) -> usize {
        match self.scheme() {
            Utf16 { .. } => 2,
            Utf32 { .. } => 4,
            _ => 1,
        }
    }

    /// Each character's bytes.
    #[inline]
    pub fn chars(self, mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
        std::iter::from_fn(move || bytes.split_off(..self.char_len(bytes)).filter(|character| !character.is_empty()))
    }

    /// The number of characters. `range` may be that of a longer text, of which `bytes` are whole characters.
    #[inline]
    pub fn count(self, bytes: &[u8], range: CodeRange) -> usize {
        match range {
            CodeRange::Ascii => bytes.len(),
            CodeRange::Valid if self == Encoding::UTF_8 => count_leads(bytes),
            _ if self.is_single_byte() => bytes.len(),
            _ => self.chars(bytes).count(),
        }
    }

    /// The offset behind the first `count` characters, if there are so many.
    #[inline]
    pub fn offset(self, bytes: &[u8], range: CodeRange, count: usize) -> Option<usize> {
        match range {
            _ if count > bytes.len() => None,
            CodeRange::Ascii => Some(count),
            _ => self.walk(bytes, range, count),
        }
    }

    fn walk(self, bytes: &[u8], range: CodeRange, mut count: usize) -> Option<usize> {
        if self.is_single_byte() {
            return Some(count);
        }
        let mut offset = 0;
        if range == CodeRange::Valid && self == Encoding::UTF_8 {
            // No character is shorter than a byte, so a stride of `count` bytes never overshoots.
            while count > 0 {
                let stride = bytes.get(offset..offset + count)?;
                offset += count;
                count -= count_leads(stride);
            }
            return Some(offset + bytes[offset..].iter().take_while(|&&byte| !is_lead(byte)).count());
        }
        for _ in 0..count {
            offset += Some(self.char_len(&bytes[offset..])).filter(|&len| len > 0)?;
        }
        Some(offset)
    }

    /// The start of the character that holds the byte at `offset`; the end is its own start.
    pub fn char_start(self, bytes: &[u8], offset: usize) -> usize {
        let from = match self.scheme() {
            _ if offset >= bytes.len() => return bytes.len(),
            Ascii | SingleByte | Dummy => return offset,
            Utf8 => (offset.saturating_sub(3)..=offset).rfind(|&at| is_lead(bytes[at])).unwrap_or(offset),
            Utf16 { .. } => (offset & !1).saturating_sub(2),
            Utf32 { .. } => offset & !3,
            // Bytes this low are never part of a longer character.
            _ => bytes[..offset].iter().rposition(|&byte| byte < 0x30).unwrap_or(0),
        };
        let starts = std::iter::successors(Some(from), |&at| Some(at + self.char_len(&bytes[at..])));
        starts.take_while(|&at| at <= offset).last().unwrap_or(from)
    }

    #[inline]
    pub fn is_boundary(self, bytes: &[u8], offset: usize) -> bool {
        (self == Encoding::UTF_8 && bytes.get(offset).is_none_or(|&byte| is_lead(byte)))
            || self.char_start(bytes, offset) == offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "aé日😀z";

    #[test]
    fn unicode_encodings_agree_on_characters() {
        for encoding in Encoding::all().filter(|encoding| encoding.is_unicode()) {
            let encode = |character: char| encoding.encode(character.into(), &mut [0; 6]).unwrap().to_vec();
            let bytes: Vec<u8> = SAMPLE.chars().flat_map(encode).collect();
            assert_eq!(encoding.scan(&bytes), CodeRange::Valid);
            assert_eq!(encoding.count(&bytes, CodeRange::Valid), 5);
            for (index, character) in SAMPLE.chars().enumerate() {
                let start = encoding.offset(&bytes, CodeRange::Valid, index).unwrap();
                let (code, len) = encoding.decode(&bytes[start..]).unwrap();
                assert_eq!(code, u32::from(character));
                assert_eq!(encoding.char_start(&bytes, start + len - 1), start);
            }
            assert_eq!(encoding.offset(&bytes, CodeRange::Valid, 5), Some(bytes.len()));
            assert_eq!(encoding.offset(&bytes, CodeRange::Valid, 6), None);
        }
    }

    #[test]
    fn constants_have_their_names() {
        let constants = [Encoding::UTF_32LE, Encoding::UTF_32, Encoding::WINDOWS_31J, Encoding::ISO_8859_1];
        assert_eq!(constants.map(Encoding::name), ["UTF-32LE", "UTF-32", "Windows-31J", "ISO-8859-1"]);
    }

    #[test]
    fn each_stray_byte_is_a_character() {
        let bytes = b"\xe6\x97a\xff\xc3\xa9";
        assert_eq!(Encoding::UTF_8.scan(bytes), CodeRange::Broken);
        assert_eq!(Encoding::UTF_8.chars(bytes).map(<[u8]>::len).collect::<Vec<_>>(), [1, 1, 1, 1, 2]);
        assert!(Encoding::UTF_8.is_boundary(bytes, 1));
    }

    #[test]
    fn a_trail_byte_may_look_like_ascii() {
        let encoding = Encoding::find("sjis").unwrap();
        assert_eq!(encoding.decode(b"\x95\\"), Some((0x955c, 2)));
        assert!(!encoding.is_boundary(b"\x95\\", 1));
        assert_eq!(encoding.encode(0x80ff, &mut [0; 4]), None);
    }
}
