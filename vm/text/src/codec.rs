//! How one encoding's characters relate to Unicode's.

use crate::code_pages::CODE_PAGES;
use crate::table::TABLE;
use crate::{Encoding, Scheme};
use encoding_rs::{DecoderResult, EncoderResult};
use std::sync::OnceLock;

/// What JIS X 0208 means, and what Microsoft and so `encoding_rs` give in its place.
const JIS_VARIANTS: [(char, char); 7] = [
    ('\u{2014}', '\u{2015}'),
    ('\u{301c}', '\u{ff5e}'),
    ('\u{2016}', '\u{2225}'),
    ('\u{2212}', '\u{ff0d}'),
    ('\u{a2}', '\u{ffe0}'),
    ('\u{a3}', '\u{ffe1}'),
    ('\u{ac}', '\u{ffe2}'),
];

/// The upper half of a single-byte encoding.
pub(crate) struct CodePage {
    characters: Vec<Option<char>>,
    /// Sorted.
    bytes: Vec<(char, u8)>,
}

impl CodePage {
    fn build(encoding: Encoding) -> Option<CodePage> {
        let name = match encoding.name() {
            "CP852" => "IBM852",
            "CP855" => "IBM855",
            // It needs combining characters.
            "Windows-1258" => return None,
            name => name,
        };
        let characters: Vec<_> = match CODE_PAGES.iter().find(|known| known.0 == name) {
            Some((_, half)) => half.chars().map(|character| (character != '?').then_some(character)).collect(),
            None => {
                let table = encoding_rs::Encoding::for_label(name.as_bytes())?;
                // Browsers fill the gaps of Windows's code pages with control characters.
                let is_real = |character: &char| *character >= '\u{a0}' || !name.starts_with("Windows");
                (0x80..=0xff).map(|byte| decode_with(table, &[byte]).filter(is_real)).collect()
            }
        };
        let mut bytes: Vec<_> =
            characters.iter().zip(0x80..=0xff).filter_map(|(character, byte)| Some(((*character)?, byte))).collect();
        bytes.sort_unstable();
        Some(CodePage { characters, bytes })
    }
}

fn decode_with(table: &'static encoding_rs::Encoding, bytes: &[u8]) -> Option<char> {
    let mut units = [0; 8];
    let (result, _, len) =
        table.new_decoder_without_bom_handling().decode_to_utf16_without_replacement(bytes, &mut units, true);
    char::decode_utf16(units[..len].iter().copied()).next()?.ok().filter(|_| result == DecoderResult::InputEmpty)
}

#[derive(Clone, Copy)]
enum Mapping {
    /// Its code points below this one are Unicode's, and it has no others that convert.
    Prefix(u32),
    Page(&'static CodePage),
    Table {
        table: &'static encoding_rs::Encoding,
        is_jis: bool,
    },
}

/// Converts single characters of a stateless encoding.
#[derive(Clone, Copy)]
pub(crate) struct Codec {
    pub encoding: Encoding,
    mapping: Mapping,
}

impl Codec {
    pub fn new(encoding: Encoding) -> Option<Codec> {
        static PAGES: [OnceLock<Option<CodePage>>; TABLE.len()] = [const { OnceLock::new() }; TABLE.len()];
        let table = |table, is_jis| Mapping::Table { table, is_jis };
        let mapping = match encoding.name() {
            "ASCII-8BIT" | "US-ASCII" => Mapping::Prefix(0x80),
            "ISO-8859-1" => Mapping::Prefix(0x100),
            "EUC-JP" => table(encoding_rs::EUC_JP, true),
            "eucJP-ms" | "CP51932" => table(encoding_rs::EUC_JP, false),
            "Shift_JIS" => table(encoding_rs::SHIFT_JIS, true),
            "Windows-31J" => table(encoding_rs::SHIFT_JIS, false),
            "Big5" | "Big5-HKSCS" | "CP950" | "CP951" => table(encoding_rs::BIG5, false),
            "EUC-KR" | "CP949" => table(encoding_rs::EUC_KR, false),
            "GBK" | "GB2312" => table(encoding_rs::GBK, false),
            "GB18030" => table(encoding_rs::GB18030, false),
            // These put emoji among the private code points.
            "UTF8-DoCoMo" | "UTF8-KDDI" | "UTF8-SoftBank" => return None,
            _ if encoding.is_unicode() => Mapping::Prefix(u32::MAX),
            _ if encoding.scheme() != Scheme::SingleByte => return None,
            _ => {
                Mapping::Page(PAGES[usize::from(encoding.index())].get_or_init(|| CodePage::build(encoding)).as_ref()?)
            }
        };
        Some(Codec { encoding, mapping })
    }

    /// The meaning of a valid character, given its code point and its bytes.
    #[inline]
    pub fn decode(self, code: u32, bytes: &[u8]) -> Option<char> {
        match self.mapping {
            _ if code < 0x80 => char::from_u32(code),
            Mapping::Prefix(limit) => char::from_u32(code).filter(|_| code < limit),
            Mapping::Page(page) => page.characters[code as usize - 0x80],
            Mapping::Table { table, is_jis } => {
                let character = decode_with(table, bytes)?;
                let variant = JIS_VARIANTS.iter().find(|variant| is_jis && bytes.len() == 2 && variant.1 == character);
                Some(variant.map_or(character, |variant| variant.0))
            }
        }
    }

    #[inline]
    pub fn encode(self, character: char, buffer: &mut [u8; 8]) -> Option<&[u8]> {
        match self.mapping {
            Mapping::Prefix(limit) => {
                self.encoding.encode(Some(character.into()).filter(|&code| code < limit)?, buffer)
            }
            _ if character.is_ascii() => Some(character.encode_utf8(buffer).as_bytes()),
            Mapping::Page(page) => {
                buffer[0] = page.bytes[page.bytes.binary_search_by_key(&character, |entry| entry.0).ok()?].1;
                Some(&buffer[..1])
            }
            Mapping::Table { table, is_jis } => {
                let variant = JIS_VARIANTS.iter().find(|variant| is_jis && variant.0 == character);
                let mut text = [0; 4];
                let text = variant.map_or(character, |variant| variant.1).encode_utf8(&mut text);
                let (result, _, len) = table.new_encoder().encode_from_utf8_without_replacement(text, buffer, true);
                // The table may be that of a larger encoding.
                let is_whole = self.encoding.decode(&buffer[..len]).is_some_and(|(_, decoded)| decoded == len);
                (result == EncoderResult::InputEmpty && is_whole).then_some(&buffer[..len])
            }
        }
    }
}
