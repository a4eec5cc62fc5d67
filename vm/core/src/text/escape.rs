//! Strings as source text: `inspect`, `dump` and `undump`.

use super::{default_external, default_internal};
use jacinth_runtime::{Encoding, Result, Str, Vm};

const NAMED: [(u8, u8); 10] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'\n', b'n'),
    (b'\r', b'r'),
    (b'\t', b't'),
    (0x0c, b'f'),
    (0x0b, b'v'),
    (0x08, b'b'),
    (0x07, b'a'),
    (0x1b, b'e'),
];

/// Whether a character beyond ASCII is shown as it is.
pub(super) fn is_printable(character: char) -> bool {
    // Behind another character, Rust escapes only separators, controls, formats, private and unassigned code points.
    let escaped = || String::from_iter(['a', character]).escape_debug().nth(1) == Some('\\');
    match character {
        '\u{85}' | '\u{a0}'..='\u{377}' | '\u{4e00}'..='\u{9fff}' => true,
        '\u{2028}' | '\u{2029}' | '\u{2065}' => false,
        '\u{600}'..='\u{605}' | '\u{61c}' | '\u{1680}' | '\u{180e}' | '\u{2000}'..='\u{206f}' | '\u{3000}' => true,
        '\u{e000}'..='\u{f8ff}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{e0020}'..='\u{e007f}' => true,
        '\u{f0000}'..='\u{ffffd}' | '\u{100000}'..='\u{10fffd}' => true,
        _ => !escaped(),
    }
}

/// Quotes `text`. Only in the encoding `shown` do characters beyond ASCII stay as they are; `None` is for `dump`.
fn quote(vm: &Vm, text: Str, reading: Encoding, shown: Option<Encoding>) -> Str {
    let out = Str::with_capacity(vm, text.len() + 2, shown.unwrap_or(text.encoding()));
    let put = |bytes: &[u8]| out.append_bytes(vm, bytes);
    let mut rest = text.bytes();
    put(b"\"");
    loop {
        let is_plain = |byte: &&u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\' | b'#');
        let plain = if reading.is_ascii_compatible() { rest.iter().take_while(is_plain).count() } else { 0 };
        put(rest.split_off(..plain).unwrap_or_default());
        let code = reading.decode(rest).map(|(code, _)| code);
        let Some(bytes @ [_, ..]) = rest.split_off(..reading.char_len(rest)) else { break };
        let named = NAMED.iter().find(|&&(byte, _)| code == Some(byte.into()));
        let is_unicode = reading.is_unicode();
        match (named, code) {
            (Some(&(_, letter)), _) => put(&[b'\\', letter]),
            (_, Some(0x23)) if matches!(reading.decode(rest), Some((0x7b | 0x24 | 0x40, _))) => put(b"\\#"),
            (_, Some(code @ 0x20..=0x7e)) => put(&[code as u8]),

            (_, Some(code @ 0x80..))
                if shown == Some(reading)
                    && reading != Encoding::BINARY
                    && (!is_unicode || char::from_u32(code).is_some_and(is_printable)) =>
            {
                put(bytes)
            }
            (_, Some(code @ 0x10000..)) if is_unicode => put(format!("\\u{{{code:X}}}").as_bytes()),
            (_, Some(code)) if is_unicode && (shown.is_some() || code >= 0x80) => {
                put(format!("\\u{code:04X}").as_bytes())
            }
            (_, Some(code @ 0x100..)) => put(format!("\\x{{{code:X}}}").as_bytes()),
            _ => bytes.iter().for_each(|byte| put(format!("\\x{byte:02X}").as_bytes())),
        }
    }
    put(b"\"");
    out
}

/// `String#inspect`
pub fn inspect(vm: &Vm, text: Str) -> Str {
    let shown = Some(default_internal(vm).unwrap_or_else(|| default_external(vm)));
    quote(vm, text, text.encoding(), shown.filter(|shown| shown.is_ascii_compatible()).or(Some(Encoding::US_ASCII)))
}

pub(super) fn dump(vm: &Vm, text: Str) -> Str {
    let encoding = text.encoding();
    let out = quote(vm, text, if encoding == Encoding::UTF_8 { encoding } else { Encoding::BINARY }, None);
    if !encoding.is_ascii_compatible() {
        out.append_bytes(vm, format!(".dup.force_encoding(\"{}\")", encoding.name()).as_bytes());
        out.set_encoding(Encoding::BINARY);
    }
    out
}

pub(super) fn undump(vm: &Vm, text: Str) -> Result<Str> {
    let malformed =
        || vm.runtime_error("invalid dumped string; not wrapped with '\"' nor '\"...\".force_encoding(\"...\")' form");
    super::require_ascii_compatible(vm, text)?;
    if text.bytes().contains(&0) {
        return Err(vm.runtime_error("string contains null byte"));
    } else if !text.is_ascii() {
        return Err(vm.runtime_error("non-ASCII character detected"));
    }
    let out = Str::with_capacity(vm, text.len(), text.encoding());
    let source = text.text();
    let mut rest = source.strip_prefix('"').ok_or_else(malformed)?;
    let hex = |digits: Option<&str>| u32::from_str_radix(digits?, 16).ok();
    loop {
        let plain = rest.find(['"', '\\']).ok_or_else(|| vm.runtime_error("unterminated dumped string"))?;
        out.append_bytes(vm, &rest.as_bytes()[..plain]);
        rest = &rest[plain..];
        let len = match *rest.as_bytes() {
            [b'"', ..] => break,
            [_, b'x', ..] => {
                out.append_bytes(
                    vm,
                    &[hex(rest.get(2..4)).ok_or_else(|| vm.runtime_error("invalid hex escape"))? as u8],
                );
                4
            }
            [_, b'u', ..] => {
                let braced = rest[2..].strip_prefix('{').and_then(|inner| Some(inner.split_once('}')?.0));
                for digits in braced.or(rest.get(2..6)).unwrap_or("?").split_whitespace() {
                    let character = hex(Some(digits)).and_then(char::from_u32);
                    let character = character.ok_or_else(|| vm.runtime_error("invalid Unicode escape"))?;
                    out.append_bytes(vm, character.encode_utf8(&mut [0; 4]).as_bytes());
                }
                out.set_encoding(Encoding::UTF_8);
                braced.map_or(6, |inner| inner.len() + 4)
            }
            [_, letter, ..] => {
                out.append_bytes(vm, &[NAMED.iter().find(|named| named.1 == letter).map_or(letter, |named| named.0)]);
                2
            }
            _ => return Err(vm.runtime_error("invalid escape")),
        };
        rest = &rest[len..];
    }
    if rest.len() > 1 {
        let name = rest[1..]
            .trim_start_matches(".dup")
            .strip_prefix(".force_encoding(\"")
            .and_then(|name| name.strip_suffix("\")"));
        let encoding = Encoding::find(name.ok_or_else(malformed)?);
        out.set_encoding(encoding.ok_or_else(|| vm.runtime_error("dumped string has unknown encoding name"))?);
    }
    Ok(out)
}
