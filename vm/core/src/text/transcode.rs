//! Converting text between encodings with Ruby's options and errors, for `String#encode`, IO and `Encoding::Converter`.

use super::encoding::find_encoding;
use super::{default_internal, encoding_object, escape};
use jacinth_runtime::{
    Array, Builtin, CodeRange, Encoding, Keywords, Result, Str, Unfrozen, Unwind, Value, Vm, ruby_class,
};
use jacinth_text::{Converter, Decorators, Fault, FaultKind, Newline, conversion_path};

pub(super) fn define(vm: &Vm) {
    Transcoding::define(vm);
    InvalidSequences::define(vm);
    UndefinedConversions::define(vm);
    for class in ["Encoding::InvalidByteSequenceError", "Encoding::UndefinedConversionError"] {
        vm.module_at(class).define_natives(vm, Steps::METHODS);
    }
}

/// What becomes of a character that the target lacks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Undefined {
    #[default]
    Raise,
    Replace,
    Reference,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Options {
    pub replaces_invalid: bool,
    pub undefined: Undefined,
    pub replacement: Option<(Vec<u8>, Encoding)>,
    pub decorators: Decorators,
    /// Whether more than one kind of newline was asked for, which no converter can give.
    pub is_contradictory: bool,
}

const NEWLINES: [(&str, &str, Newline); 4] = [
    ("universal", "universal_newline", Newline::Universal),
    ("crlf", "crlf_newline", Newline::Crlf),
    ("cr", "cr_newline", Newline::Cr),
    ("lf", "lf_newline", Newline::Lf),
];

impl Options {
    pub fn new(vm: &Vm, keywords: Keywords) -> Result<Options> {
        let mut options = Options::default();
        if keywords.0.is_none() {
            return Ok(options);
        }
        let given = |name| keywords.get(vm, name).and_then(Value::non_nil);
        let is_word = |value: Value, word| value == vm.symbol(word).into();
        let replaces = |name, subject| match given(name) {
            Some(value) if !is_word(value, "replace") => {
                Err(vm.argument_error(format!("unknown value for {subject} character option")))
            }
            value => Ok(value.is_some()),
        };
        let unexpected = |name, value: Value| {
            let shown = value.as_symbol().map(|word| format!(": {}", word.text(vm))).unwrap_or_default();
            vm.argument_error(format!("unexpected value for {name} option{shown}"))
        };
        options.replaces_invalid = replaces("invalid", "invalid")?;
        if replaces("undef", "undefined")? || (given("replace").is_some() && !options.replaces_invalid) {
            options.undefined = Undefined::Replace;
        }
        match given("xml") {
            Some(kind) if is_word(kind, "text") => options.decorators.escapes_text = true,
            Some(kind) if is_word(kind, "attr") => {
                (options.decorators.escapes_attribute, options.decorators.quotes) = (true, true);
            }
            Some(kind) => return Err(unexpected("xml", kind)),
            None => {}
        }
        if !options.decorators.is_empty() {
            options.undefined = Undefined::Reference;
        }
        if let Some(word) = given("newline") {
            let known = NEWLINES.iter().find(|known| is_word(word, known.0));
            options.decorators.newline = Some(known.ok_or_else(|| unexpected("newline", word))?.2);
        } else {
            let mut wanted = NEWLINES.iter().filter(|known| given(known.1).is_some_and(Value::is_truthy));
            options.decorators.newline = wanted.next().map(|known| known.2);
            options.is_contradictory = wanted.next().is_some();
        }
        if let Some(text) = given("replace") {
            options.set_replacement(vm, vm.coerce(text)?)?;
        }
        Ok(options)
    }

    pub fn set_replacement(&mut self, vm: &Vm, text: Str) -> Result<()> {
        if text.code_range() == CodeRange::Broken {
            let (shown, name) = (escape::dump(vm, text), text.encoding().name());
            return Err(vm.argument_error(format!("replacement string is broken: {} as {name}", shown.text())));
        }
        self.replacement = Some((text.bytes().into(), text.encoding()));
        Ok(())
    }

    /// The names that Ruby gives the decorators, in the order in which they apply.
    pub fn decorator_names(&self) -> impl Iterator<Item = &'static str> {
        let Decorators { newline, escapes_text, escapes_attribute, quotes } = self.decorators;
        let xml = [
            (escapes_text, "xml_text_escape"),
            (escapes_attribute, "xml_attr_content_escape"),
            (quotes, "xml_attr_quote"),
        ];
        let newlines = NEWLINES.map(|known| (newline == Some(known.2), known.1));
        xml.into_iter().chain(newlines).filter_map(|(is_wanted, name)| is_wanted.then_some(name))
    }

    #[cold]
    pub fn no_converter(&self, vm: &Vm, from: &str, to: &str) -> Unwind {
        let ends = (!from.is_empty() || !to.is_empty()).then(|| format!("{from} to {to}"));
        let decorators = Some(self.decorator_names().collect::<Vec<_>>().join(",")).filter(|names| !names.is_empty());
        let description = ends.into_iter().chain(decorators).collect::<Vec<_>>().join(" with ");
        vm.error_at("Encoding::ConverterNotFoundError", format!("code converter not found ({description})"))
    }
}

/// A converter that mends what its options allow.
#[derive(Clone)]
pub(crate) struct Transcoder {
    pub converter: Converter,
    pub options: Options,
}

impl Transcoder {
    pub fn new(vm: &Vm, from: Encoding, to: Encoding, options: Options) -> Result<Transcoder> {
        let converter = Converter::new(from, to, options.decorators).filter(|_| !options.is_contradictory);
        let transcoder = converter.map(|converter| Transcoder { converter, options: options.clone() });
        transcoder.filter(Transcoder::has_replacement).ok_or_else(|| options.no_converter(vm, from.name(), to.name()))
    }

    pub fn replacement(&self) -> (&[u8], Encoding) {
        match &self.options.replacement {
            Some((bytes, encoding)) => (bytes, *encoding),
            None if self.converter.inner_target().is_unicode() => ("\u{fffd}".as_bytes(), Encoding::UTF_8),
            None => (b"?", Encoding::US_ASCII),
        }
    }

    /// Whether the target can spell the replacement.
    pub fn has_replacement(&self) -> bool {
        let can_spell =
            |(bytes, encoding): &(Vec<u8>, _)| insert(&mut self.converter.clone(), bytes, *encoding, &mut Vec::new());
        self.options.replacement.as_ref().is_none_or(can_spell)
    }

    /// As [`Converter::run`].
    pub fn run(
        &mut self,
        input: &mut &[u8],
        out: &mut Vec<u8>,
        is_last: bool,
        limit: usize,
    ) -> std::result::Result<(), Fault> {
        while let Err(fault) = self.converter.run(input, out, is_last, limit) {
            match (fault.kind, self.options.undefined, fault.character) {
                (FaultKind::Undefined, Undefined::Raise, _) => return Err(fault),
                (FaultKind::Undefined, Undefined::Reference, Some(character)) => {
                    self.converter.insert(&format!("&#x{:X};", u32::from(character)), out);
                }
                (FaultKind::Invalid | FaultKind::Incomplete, ..) if !self.options.replaces_invalid => {
                    return Err(fault);
                }
                _ => {
                    let (bytes, encoding) = self.replacement();
                    let bytes = bytes.to_vec();
                    insert(&mut self.converter, &bytes, encoding, out);
                }
            }
        }
        Ok(())
    }

    /// The exception for a fault, not yet raised.
    #[cold]
    pub fn exception(&self, vm: &Vm, fault: &Fault) -> Value {
        let binary = |bytes: &[u8]| Str::from_bytes(vm, bytes, Encoding::BINARY);
        let dump = |bytes: &[u8]| escape::dump(vm, binary(bytes)).text().into_owned();
        let (shown, source) = (dump(&fault.bytes), fault.step.0.name());
        let message = match fault.kind {
            FaultKind::Incomplete => format!("incomplete {shown} on {source}"),
            FaultKind::Invalid if fault.lookahead.is_empty() => format!("{shown} on {source}"),
            FaultKind::Invalid => format!("{shown} followed by {} on {source}", dump(&fault.lookahead)),
            FaultKind::Undefined => {
                let shown = fault.character.map_or(shown, |character| format!("U+{:04X}", u32::from(character)));
                self.describe_gap(&shown, fault.step)
            }
        };
        let is_undefined = fault.kind == FaultKind::Undefined;
        let class =
            if is_undefined { "Encoding::UndefinedConversionError" } else { "Encoding::InvalidByteSequenceError" };
        let exception = vm.exception(vm.module_at(class), &message);
        let ends = [fault.step.0, fault.step.1].map(|encoding| encoding_object(vm, encoding));
        vm.init_ivar(exception, "%step", Array::from_slice(vm, &ends));
        let encoding = if is_undefined { fault.step.0 } else { Encoding::BINARY };
        vm.init_ivar(exception, "%bytes", Str::from_bytes(vm, &fault.bytes, encoding));
        vm.init_ivar(exception, "%lookahead", (!fault.lookahead.is_empty()).then(|| binary(&fault.lookahead)));
        vm.init_ivar(exception, "%incomplete", fault.kind == FaultKind::Incomplete);
        exception
    }

    fn describe_gap(&self, shown: &str, step: (Encoding, Encoding)) -> String {
        // CRuby's converters for these code pages go by names in capitals, which shows in its messages.
        let is_page = |encoding: Encoding| encoding.is_single_byte() && encoding.name().starts_with("Windows");
        let spell = |encoding: Encoding| match encoding.name() {
            name if is_page(encoding) => name.to_ascii_uppercase(),
            name => name.into(),
        };
        let (from, to) = (self.converter.from, self.converter.to);
        if step == (from, to) && !is_page(from) && !is_page(to) {
            return format!("{shown} from {} to {}", from.name(), to.name());
        }
        let path: String = conversion_path(from, to)[1..].iter().map(|&next| format!(" to {}", spell(next))).collect();
        format!("{shown} to {} in conversion from {}{path}", spell(step.1), from.name())
    }

    /// Appends all of `text`. A `fallback` is asked for the characters that the target lacks.
    pub fn convert(&mut self, vm: &Vm, text: Str, out: &mut Vec<u8>, fallback: Option<Value>) -> Result<()> {
        let mut rest = if fallback.is_some() { text.dup(vm) } else { text }.bytes();
        while let Err(fault) = self.run(&mut rest, out, true, Str::MAX_LEN + 1) {
            let ask = |fallback| vm.try_call(fallback, "[]", &[Str::from_bytes(vm, &fault.bytes, fault.step.0).into()]);
            let answer = fallback.filter(|_| fault.kind == FaultKind::Undefined).map(ask).transpose()?;
            let Some(substitute) = answer.flatten().and_then(Value::non_nil) else {
                return Err(vm.raise(self.exception(vm, &fault)));
            };
            let substitute: Str = vm.coerce(substitute)?;
            if !insert(&mut self.converter, substitute.bytes(), substitute.encoding(), out) {
                return Err(vm.argument_error("too big fallback string"));
            }
        }
        Str::check_len(vm, out.len())
    }
}

/// Writes text that does not come from the input; says whether the target has its characters.
pub(super) fn insert(converter: &mut Converter, mut bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> bool {
    if encoding == converter.to {
        out.extend(bytes);
        return true;
    }
    let mut text = Vec::new();
    let source = if encoding.is_ascii_compatible() && bytes.is_ascii() { Encoding::UTF_8 } else { encoding };
    let is_decoded = Converter::new(source, Encoding::UTF_8, Decorators::default()).is_some_and(|mut decoder| {
        decoder.run(&mut bytes, &mut text, true, usize::MAX).and_then(|()| decoder.finish(&mut text)).is_ok()
    });
    is_decoded && std::str::from_utf8(&text).is_ok_and(|text| converter.insert(text, out))
}

fn convert(
    vm: &Vm,
    text: Str,
    (from, to): (Encoding, Encoding),
    options: Options,
    fallback: Option<Value>,
) -> Result<Str> {
    let mut text = text.dup(vm);
    if from != text.encoding() {
        text.set_encoding(from);
    }
    if from == to && options.replaces_invalid {
        let given = options.replacement.as_ref().map(|(bytes, encoding)| Str::from_bytes(vm, bytes, *encoding));
        text = super::string::scrub(vm, text, |_| Ok(given))?;
    }
    if options.decorators.is_empty() && (from == to || (to.is_ascii_compatible() && text.is_ascii())) {
        let known = text.known_code_range();
        text.set_encoding(to);
        text.set_code_range(known);
        return Ok(text);
    }
    let (mut transcoder, mut out) = (Transcoder::new(vm, from, to, options)?, Vec::with_capacity(text.len() + 16));
    transcoder.convert(vm, text, &mut out, fallback)?;
    transcoder.converter.finish(&mut out).map_err(|fault| vm.raise(transcoder.exception(vm, &fault)))?;
    Ok(Str::from_bytes(vm, &out, to))
}

/// `String#encode` without options, except that `text` itself comes back if it has that encoding.
#[inline]
pub fn transcode(vm: &Vm, text: Str, to: Encoding) -> Result<Str> {
    if text.encoding() == to { Ok(text) } else { convert(vm, text, (text.encoding(), to), Options::default(), None) }
}

/// `text` in the encoding `to` if it can be converted, and otherwise as it is.
pub(crate) fn transcode_if_possible(vm: &Vm, text: Str, to: Option<Encoding>) -> Result<Str> {
    let converted = to.map_or(Ok(text), |to| transcode(vm, text, to));
    converted.or_else(|unwind| vm.rescue(unwind, Builtin::EncodingError).map(|_| text))
}

#[ruby_class("String")]
impl Transcoding {
    #[method]
    fn encode(vm: &Vm, this: Str, to: Option<Value>, from: Option<Value>, keywords: Keywords) -> Result<Str> {
        let (mut options, fallback) =
            (Options::new(vm, keywords)?, keywords.get(vm, "fallback").and_then(Value::non_nil));
        if fallback.is_some() && keywords.get(vm, "undef").is_none() && options.undefined == Undefined::Replace {
            options.undefined = Undefined::Raise;
        }
        let Some(to) = to else {
            let internal = default_internal(vm);
            if internal.is_some() {
                options.replaces_invalid = true;
                options.undefined =
                    if options.undefined == Undefined::Raise { Undefined::Replace } else { options.undefined };
            }
            return convert(vm, this, (this.encoding(), internal.unwrap_or(this.encoding())), options, fallback);
        };
        match (from.map_or(Ok(Ok(this.encoding())), |from| find_encoding(vm, from))?, find_encoding(vm, to)?) {
            (Ok(from), Ok(to)) => convert(vm, this, (from, to), options, fallback),
            (from, to) => {
                let [from, to] = [from, to].map(|end| end.map_or_else(Str::text, |known| known.name().into()));
                Err(options.no_converter(vm, &from, &to))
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
}

fn end_of_step(vm: &Vm, exception: Value, index: usize) -> Option<Value> {
    vm.ivar(exception, "%step").as_array()?.get(index)
}

#[ruby_class("EncodingError")]
impl Steps {
    #[method]
    fn source_encoding(vm: &Vm, this: Value) -> Option<Value> {
        end_of_step(vm, this, 0)
    }

    #[method]
    fn destination_encoding(vm: &Vm, this: Value) -> Option<Value> {
        end_of_step(vm, this, 1)
    }

    #[method]
    fn source_encoding_name(vm: &Vm, this: Value) -> Result<Option<Str>> {
        end_of_step(vm, this, 0).map(|encoding| vm.to_s(encoding)).transpose()
    }

    #[method]
    fn destination_encoding_name(vm: &Vm, this: Value) -> Result<Option<Str>> {
        end_of_step(vm, this, 1).map(|encoding| vm.to_s(encoding)).transpose()
    }
}

#[ruby_class("Encoding::InvalidByteSequenceError")]
impl InvalidSequences {
    #[method]
    fn error_bytes(vm: &Vm, this: Value) -> Value {
        vm.ivar(this, "%bytes")
    }

    #[method]
    fn readagain_bytes(vm: &Vm, this: Value) -> Value {
        vm.ivar(this, "%lookahead")
    }

    #[method("incomplete_input?")]
    fn is_incomplete(vm: &Vm, this: Value) -> Value {
        vm.ivar(this, "%incomplete")
    }
}

#[ruby_class("Encoding::UndefinedConversionError")]
impl UndefinedConversions {
    #[method]
    fn error_char(vm: &Vm, this: Value) -> Value {
        vm.ivar(this, "%bytes")
    }
}
