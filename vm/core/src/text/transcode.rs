//! Converting between encodings, and mending or normalising text.

use super::encoding::find_encoding;
use super::{default_internal, inspect};
use jacinth_runtime::{
    Block, CodeRange, Encoding, Keywords, Nilable, Result, Str, Symbol, Unfrozen, Unwind, Value, Vm, ruby_class,
};
use jacinth_text::Scheme;
use unicode_normalization::UnicodeNormalization;

/// How one encoding's characters relate to Unicode's.
#[derive(Clone, Copy)]
enum Mapping {
    /// Its code points below this one are Unicode's, and it has no others that convert.
    Prefix(u32),
    Table(&'static encoding_rs::Encoding),
}

#[derive(Clone, Copy)]
struct Codec(Encoding, Mapping);

impl Codec {
    fn new(encoding: Encoding) -> Option<Codec> {
        let label = match encoding.name() {
            "macRoman" => "macintosh",
            "macCyrillic" => "x-mac-cyrillic",
            "CP949" => "euc-kr",
            name => name,
        };
        let mapping = match encoding {
            Encoding::BINARY | Encoding::US_ASCII => Mapping::Prefix(0x80),
            Encoding::ISO_8859_1 => Mapping::Prefix(0x100),
            _ if encoding.is_unicode() => Mapping::Prefix(u32::MAX),
            _ if encoding.scheme() == Scheme::Dummy => return None,
            _ => Mapping::Table(encoding_rs::Encoding::for_label(label.as_bytes())?),
        };
        Some(Codec(encoding, mapping))
    }

    /// The tables fill the gaps of Windows's code pages with control characters, which Ruby leaves undefined.
    fn is_filler(self, character: char) -> bool {
        ('\u{80}'..'\u{a0}').contains(&character) && self.0.name().starts_with("Windows")
    }

    fn decode(self, code: u32, bytes: &[u8]) -> Option<char> {
        match self.1 {
            Mapping::Prefix(limit) => char::from_u32(code).filter(|_| code < limit),
            Mapping::Table(table) => table
                .decode_without_bom_handling_and_without_replacement(bytes)?
                .chars()
                .next()
                .filter(|&c| !self.is_filler(c)),
        }
    }

    /// Says whether the encoding has the character.
    fn put(self, vm: &Vm, out: Str, character: char) -> bool {
        let mut buffer = [0; 4];
        match self.1 {
            Mapping::Prefix(limit) => {
                let bytes = self.0.encode(character.into(), &mut buffer).filter(|_| u32::from(character) < limit);
                bytes.map(|bytes| out.append_bytes(vm, bytes)).is_some()
            }
            Mapping::Table(table) => {
                let (bytes, _, is_missing) = table.encode(character.encode_utf8(&mut buffer));
                (!is_missing && !self.is_filler(character)).then(|| out.append_bytes(vm, &bytes)).is_some()
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Options {
    replaces_invalid: bool,
    replaces_undefined: bool,
    replacement: Option<Str>,
    fallback: Option<Value>,
    /// Whether XML is escaped, and if so, whether as an attribute.
    xml: Option<bool>,
    /// What `\n` becomes.
    newline: Option<&'static str>,
    universal_newline: bool,
}

impl Options {
    fn new(vm: &Vm, keywords: Keywords) -> Result<Options> {
        let given = |name| keywords.get(vm, name).filter(|value| value.is_truthy());
        let word = |name, known: &[&'static str]| {
            let find = |value: Value| known.iter().copied().find(|&word| value == vm.symbol(word).into());
            given(name)
                .map(|value| find(value).ok_or_else(|| vm.argument_error(format!("unknown value for {name} option"))))
                .transpose()
        };
        let newline = word("newline", &["universal", "crlf", "cr", "lf"])?;
        let wants = |option, word| given(option).is_some() || newline == Some(word);
        Ok(Options {
            replaces_invalid: word("invalid", &["replace"])?.is_some(),
            replaces_undefined: word("undef", &["replace"])?.is_some(),
            replacement: given("replace").map(|text| vm.coerce(text)).transpose()?,
            fallback: given("fallback").filter(|_| given("undef").is_none()),
            xml: word("xml", &["text", "attr"])?.map(|kind| kind == "attr"),
            newline: wants("crlf_newline", "crlf").then_some("\r\n").or(wants("cr_newline", "cr").then_some("\r")),
            universal_newline: wants("universal_newline", "universal") || wants("lf_newline", "lf"),
        })
    }
}

/// The length of the broken sequence that `bytes` start with.
fn invalid_len(encoding: Encoding, bytes: &[u8]) -> usize {
    let chunk = bytes[..bytes.len().min(4)].utf8_chunks().next().filter(|_| encoding.scheme() == Scheme::Utf8);
    chunk.map_or_else(|| encoding.char_len(bytes), |chunk| chunk.invalid().len())
}

fn dump(vm: &Vm, bytes: &[u8]) -> String {
    inspect(vm, Str::from_bytes(vm, bytes, Encoding::BINARY)).text().into_owned()
}

fn invalid_sequence(vm: &Vm, encoding: Encoding, bytes: &[u8]) -> Unwind {
    let (broken, rest) = bytes.split_at(invalid_len(encoding, bytes));
    let shown = match rest.first() {
        _ if encoding.scheme() != Scheme::Utf8 || !(0xc2..0xf5).contains(&broken[0]) => dump(vm, broken),
        Some(&next) => format!("{} followed by {}", dump(vm, broken), dump(vm, &[next])),
        None => format!("incomplete {}", dump(vm, broken)),
    };
    vm.error_at("Encoding::InvalidByteSequenceError", format!("{shown} on {}", encoding.name()))
}

fn convert(vm: &Vm, text: Str, from: Encoding, to: Encoding, options: Options) -> Result<Str> {
    let is_decorated = options.xml.is_some() || options.newline.is_some() || options.universal_newline;
    let is_ascii = from.is_ascii_compatible() && to.is_ascii_compatible() && text.bytes().is_ascii();
    if !is_decorated && (is_ascii || (from == to && !options.replaces_invalid)) {
        let copy = text.dup(vm);
        copy.set_encoding(to);
        return Ok(copy);
    }
    // UTF-16 and UTF-32 without a byte order carry a mark that gives it.
    let ordered =
        |encoding: Encoding, order| Encoding::find(&format!("{}{order}", encoding.name())).unwrap_or(encoding);
    let mut rest = text.bytes();
    let reading = ordered(from, if rest.starts_with(b"\xff\xfe") { "LE" } else { "BE" });
    let (Some(source), Some(target)) = (Codec::new(reading), Codec::new(ordered(to, "BE"))) else {
        return Err(no_converter(vm, from.name(), to.name()));
    };
    if let Some((0xfeff, len)) = reading.decode(rest).filter(|_| reading != from) {
        rest = &rest[len..];
    }
    let out = Str::with_capacity(vm, text.len(), to);
    let put_all = |text: &str| text.chars().all(|character| target.put(vm, out, character));
    let put_text = |text: Str| transcode(vm, text, target.0).map(|text| out.append_bytes(vm, text.bytes()));
    let replace = || {
        put_text(
            options.replacement.unwrap_or_else(|| Str::new(vm, if target.0.is_unicode() { "\u{fffd}" } else { "?" })),
        )
    };
    let quote = if options.xml == Some(true) { "\"" } else { "" };
    put_all(if target.0 == to || rest.is_empty() { "" } else { "\u{feff}" });
    put_all(quote);
    while !rest.is_empty() {
        Str::check_len(vm, out.len() + (64 << 10))?;
        let Some((code, len)) = reading.decode(rest) else {
            if options.replaces_invalid {
                replace()?
            } else {
                return Err(invalid_sequence(vm, reading, rest));
            }
            rest = &rest[invalid_len(reading, rest)..];
            continue;
        };
        let bytes = rest.split_off(..len).unwrap_or_default();
        let character = source.decode(code, bytes);
        let is_done = match (character, options.xml) {
            (Some('\r'), _) if options.universal_newline => {
                matches!(reading.decode(rest), Some((0x0a, _))) || put_all("\n")
            }
            (Some('\n'), _) => put_all(options.newline.unwrap_or("\n")),
            (Some('&'), Some(_)) => put_all("&amp;"),
            (Some('<'), Some(_)) => put_all("&lt;"),
            (Some('>'), Some(_)) => put_all("&gt;"),
            (Some('"'), Some(true)) => put_all("&quot;"),
            (Some('\''), Some(true)) => put_all("&apos;"),
            (Some(character), xml) => {
                target.put(vm, out, character) || (xml.is_some() && put_all(&format!("&#x{:X};", u32::from(character))))
            }
            (None, _) => (from == to).then(|| out.append_bytes(vm, bytes)).is_some(),
        };
        if is_done {
            continue;
        }
        let ask = |fallback| vm.call(fallback, "[]", &[Str::from_bytes(vm, bytes, reading).into()]);
        match options.fallback.map(ask).transpose()?.and_then(Value::non_nil) {
            Some(substitute) => put_text(vm.coerce(substitute)?)?,
            None if options.replaces_undefined => replace()?,
            None => {
                let shown =
                    character.map_or_else(|| dump(vm, bytes), |character| format!("U+{:04X}", u32::from(character)));
                let (from, step) = (from.label(), if character.is_some() { to.label() } else { "UTF-8" });
                let message = match from == "UTF-8" || to == Encoding::UTF_8 {
                    true => format!("{shown} from {from} to {}", to.label()),
                    false => format!("{shown} to {step} in conversion from {from} to UTF-8 to {}", to.label()),
                };
                return Err(vm.error_at("Encoding::UndefinedConversionError", message));
            }
        }
    }
    put_all(quote);
    Ok(out)
}

fn no_converter(vm: &Vm, from: &str, to: &str) -> Unwind {
    vm.error_at("Encoding::ConverterNotFoundError", format!("code converter not found ({from} to {to})"))
}

/// `String#encode` without options, except that `text` itself comes back if it has that encoding.
#[inline]
pub fn transcode(vm: &Vm, text: Str, to: Encoding) -> Result<Str> {
    if text.encoding() == to { Ok(text) } else { convert(vm, text, text.encoding(), to, Options::default()) }
}

#[ruby_class("String")]
impl Transcoding {
    #[method]
    fn encode(vm: &Vm, this: Str, to: Option<Value>, from: Option<Value>, keywords: Keywords) -> Result<Str> {
        let mut options = Options::new(vm, keywords)?;
        let Some(to) = to else {
            let internal = default_internal(vm);
            options.replaces_invalid |= internal.is_some();
            options.replaces_undefined |= internal.is_some();
            return convert(vm, this, this.encoding(), internal.unwrap_or(this.encoding()), options);
        };
        match (from.map_or(Ok(Some(this.encoding())), |from| find_encoding(vm, from))?, find_encoding(vm, to)?) {
            (Some(from), Some(to)) => convert(vm, this, from, to, options),
            _ => {
                let from = from.map_or(Ok(this.encoding().name().into()), |from| vm.to_s(from).map(Str::text))?;
                Err(no_converter(vm, &from, &vm.to_s(to)?.text()))
            }
        }
    }

    #[method("encode!")]
    fn encode_in_place(
        vm: &Vm,
        this: Unfrozen<Str>,
        to: Option<Value>,
        from: Option<Value>,
        keywords: Keywords,
    ) -> Result<Str> {
        this.replace(vm, Self::encode(vm, *this, to, from, keywords)?);
        Ok(*this)
    }

    #[method]
    fn scrub(vm: &Vm, this: Str, replacement: Option<Nilable<Str>>, block: Block) -> Result<Str> {
        let (text, encoding) = (this.dup(vm), this.encoding());
        if text.code_range() != CodeRange::Broken {
            return Ok(text);
        }
        let (mut out, mut rest) = (super::string::Builder::new(vm, text, text.len()), text.bytes());
        while !rest.is_empty() {
            let valid = encoding.decode(rest).map(|(_, len)| len);
            let bytes = rest.split_off(..valid.unwrap_or_else(|| invalid_len(encoding, rest))).unwrap_or_default();
            let substitute = match (replacement.and_then(|given| given.0), block) {
                _ if valid.is_some() => {
                    out.push(text, bytes)?;
                    continue;
                }
                (Some(given), _) => given,
                (None, Some(block)) => {
                    vm.coerce(vm.call_block(block, &[Str::from_bytes(vm, bytes, encoding).into()])?)?
                }
                (None, None) => {
                    transcode(vm, Str::new(vm, if encoding.is_unicode() { "\u{fffd}" } else { "?" }), encoding)?
                }
            };
            if substitute.code_range() == CodeRange::Broken {
                return Err(
                    vm.argument_error(format!("replacement must be valid byte sequence '{}'", substitute.text()))
                );
            }
            out.push_str(substitute)?;
        }
        Ok(out.finish())
    }

    #[method("scrub!")]
    fn scrub_in_place(vm: &Vm, this: Str, replacement: Option<Nilable<Str>>, block: Block) -> Result<Str> {
        if this.code_range() == CodeRange::Broken {
            vm.check_frozen(this)?;
            this.replace(vm, Self::scrub(vm, this, replacement, block)?);
        }
        Ok(this)
    }

    #[method]
    fn unicode_normalize(vm: &Vm, this: Str, form: Option<Symbol>) -> Result<Str> {
        let encoding = this.encoding();
        if !encoding.is_unicode() && encoding != Encoding::US_ASCII {
            let message = format!("Unicode Normalization not appropriate for {}", encoding.name());
            return Err(vm.error_at("Encoding::CompatibilityError", message));
        }
        let text = std::str::from_utf8(transcode(vm, this, Encoding::UTF_8)?.bytes())
            .map_err(|_| super::string::invalid_bytes(vm, this))?;
        let normal: String = match form.map_or("nfc".into(), |form| form.text(vm)).as_ref() {
            "nfc" => text.nfc().collect(),
            "nfd" => text.nfd().collect(),
            "nfkc" => text.nfkc().collect(),
            "nfkd" => text.nfkd().collect(),
            other => return Err(vm.argument_error(format!("Invalid normalization form {other}."))),
        };
        Str::check_len(vm, normal.len())?;
        transcode(vm, Str::new(vm, &normal), encoding)
    }
}
