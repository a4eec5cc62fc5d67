//! Character encodings: their names, and how each divides bytes into characters.
//!
//! As in Ruby, a byte that starts no valid character counts as a character of its own.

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
    EucJp,
    ShiftJis,
    /// A high byte and one more, as in GBK, Big5 and EUC-KR.
    DoubleByte,
    Gb18030,
    /// Stateful or marked by a BOM, so that only conversion can read it.
    Dummy,
}

use Scheme::*;

/// Those that are compatible with ASCII come first.
const TABLE: &[(Scheme, &[&str])] = &[
    (SingleByte, &["ASCII-8BIT", "BINARY"]),
    (Utf8, &["UTF-8", "CP65001"]),
    (Ascii, &["US-ASCII", "ASCII", "ANSI_X3.4-1968", "646"]),
    (SingleByte, &["ISO-8859-1", "ISO8859-1"]),
    (SingleByte, &["ISO-8859-2", "ISO8859-2"]),
    (SingleByte, &["ISO-8859-3", "ISO8859-3"]),
    (SingleByte, &["ISO-8859-4", "ISO8859-4"]),
    (SingleByte, &["ISO-8859-5", "ISO8859-5"]),
    (SingleByte, &["ISO-8859-6", "ISO8859-6"]),
    (SingleByte, &["ISO-8859-7", "ISO8859-7"]),
    (SingleByte, &["ISO-8859-8", "ISO8859-8"]),
    (SingleByte, &["ISO-8859-9", "ISO8859-9"]),
    (SingleByte, &["ISO-8859-10", "ISO8859-10"]),
    (SingleByte, &["ISO-8859-11", "ISO8859-11"]),
    (SingleByte, &["ISO-8859-13", "ISO8859-13"]),
    (SingleByte, &["ISO-8859-14", "ISO8859-14"]),
    (SingleByte, &["ISO-8859-15", "ISO8859-15"]),
    (SingleByte, &["ISO-8859-16", "ISO8859-16"]),
    (SingleByte, &["Windows-874", "CP874"]),
    (SingleByte, &["Windows-1250", "CP1250"]),
    (SingleByte, &["Windows-1251", "CP1251"]),
    (SingleByte, &["Windows-1252", "CP1252"]),
    (SingleByte, &["Windows-1253", "CP1253"]),
    (SingleByte, &["Windows-1254", "CP1254"]),
    (SingleByte, &["Windows-1255", "CP1255"]),
    (SingleByte, &["Windows-1256", "CP1256"]),
    (SingleByte, &["Windows-1257", "CP1257"]),
    (SingleByte, &["Windows-1258", "CP1258"]),
    (SingleByte, &["KOI8-R", "CP878"]),
    (SingleByte, &["KOI8-U"]),
    (SingleByte, &["IBM437", "CP437"]),
    (SingleByte, &["CP850", "IBM850"]),
    (SingleByte, &["IBM866", "CP866"]),
    (SingleByte, &["TIS-620"]),
    (SingleByte, &["macRoman"]),
    (SingleByte, &["macCyrillic"]),
    (Utf8, &["UTF8-MAC", "UTF-8-MAC"]),
    (EucJp, &["EUC-JP", "eucJP"]),
    (ShiftJis, &["Shift_JIS"]),
    (ShiftJis, &["Windows-31J", "CP932", "csWindows31J", "SJIS", "PCK"]),
    (DoubleByte, &["EUC-KR", "eucKR"]),
    (DoubleByte, &["CP949"]),
    (DoubleByte, &["GBK", "CP936"]),
    (DoubleByte, &["GB2312", "EUC-CN", "eucCN"]),
    (DoubleByte, &["Big5"]),
    (Gb18030, &["GB18030"]),
    (Utf16 { big_endian: true }, &["UTF-16BE", "UCS-2BE"]),
    (Utf16 { big_endian: false }, &["UTF-16LE"]),
    (Utf32 { big_endian: true }, &["UTF-32BE", "UCS-4BE"]),
    (Utf32 { big_endian: false }, &["UTF-32LE", "UCS-4LE"]),
    (Dummy, &["UTF-16"]),
    (Dummy, &["UTF-32"]),
    (Dummy, &["UTF-7", "CP65000"]),
    (Dummy, &["ISO-2022-JP", "ISO2022-JP"]),
];

const ASCII_COMPATIBLE: u8 = {
    let mut count = 0;
    while !matches!(TABLE[count].0, Utf16 { .. }) {
        count += 1;
    }
    count as u8
};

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
    pub const ISO_8859_1: Encoding = Encoding(3);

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
        self.0 < ASCII_COMPATIBLE
    }

    #[inline]
    pub fn is_single_byte(self) -> bool {
        matches!(self.scheme(), Ascii | SingleByte | Dummy)
    }

    /// Whether its code points are Unicode's.
    pub fn is_unicode(self) -> bool {
        matches!(self.scheme(), Utf8 | Utf16 { .. } | Utf32 { .. })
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
            lead => self.decode_wide(lead, bytes),
        }
    }

    fn decode_wide(self, lead: u8, bytes: &[u8]) -> Option<(u32, usize)> {
        let len = match (self.scheme(), bytes) {
            (SingleByte | Dummy, _) => 1,
            (Utf8, _) => {
                let character = std::str::from_utf8(bytes.get(..lead.leading_ones() as usize)?).ok()?.chars().next()?;
                return Some((character.into(), character.len_utf8()));
            }
            (Utf16 { big_endian }, _) => {
                let units = bytes.as_chunks::<2>().0.iter().map(|pair| unit(pair, big_endian) as u16);
                let character = char::decode_utf16(units).next()?.ok()?;
                return Some((character.into(), character.len_utf16() * 2));
            }
            (Utf32 { big_endian }, _) => return Some((char::from_u32(unit(bytes.get(..4)?, big_endian))?.into(), 4)),
            (EucJp, [0x8e | 0xa1..=0xfe, 0xa1..=0xfe, ..]) => 2,
            (EucJp, [0x8f, 0xa1..=0xfe, 0xa1..=0xfe, ..]) => 3,
            (ShiftJis, [0xa1..=0xdf, ..]) => 1,
            (ShiftJis, [0x81..=0x9f | 0xe0..=0xfc, 0x40..=0x7e | 0x80..=0xfc, ..]) => 2,
            (DoubleByte | Gb18030, [0x81..=0xfe, 0x40..=0x7e | 0x80..=0xfe, ..]) => 2,
            (Gb18030, [0x81..=0xfe, 0x30..=0x39, 0x81..=0xfe, 0x30..=0x39, ..]) => 4,
            _ => return None,
        };
        Some((unit(&bytes[..len], true), len))
    }

    /// The bytes of a code point, if the encoding has it.
    pub fn encode(self, code: u32, buffer: &mut [u8; 4]) -> Option<&[u8]> {
        let order = |unit: &mut [u8], big_endian: bool| {
            if big_endian {
                unit.reverse()
            }
        };
        let len = match self.scheme() {
            Utf8 => char::from_u32(code)?.encode_utf8(buffer).len(),
            Utf16 { big_endian } => {
                let character = char::from_u32(code)?;
                for (unit, pair) in character.encode_utf16(&mut [0; 2]).iter().zip(buffer.as_chunks_mut::<2>().0) {
                    *pair = unit.to_le_bytes();
                    order(pair, big_endian);
                }
                character.len_utf16() * 2
            }
            Utf32 { big_endian } => {
                *buffer = u32::from(char::from_u32(code)?).to_le_bytes();
                order(buffer, big_endian);
                4
            }
            _ => {
                let padding = (code.leading_zeros() / 8).min(3);
                *buffer = (code << (8 * padding)).to_be_bytes();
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
            let encode = |character: char| encoding.encode(character.into(), &mut [0; 4]).unwrap().to_vec();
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
