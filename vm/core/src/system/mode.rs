//! The mode of a stream, as strings such as `r+b:bom|utf-8`, flags and options spell it.

use crate::text::{ConversionOptions, default_external, default_internal, find_encoding, is_encoding, to_encoding};
use jacinth_runtime::{Encoding, Keywords, Result, Str, Value, Vm};
use jacinth_text::Newline;

/// How a stream's bytes become text, and text bytes.
#[derive(Clone, Default)]
pub(super) struct TextMode {
    /// `None` follows the default on reading, and converts nothing on writing.
    pub external: Option<Encoding>,
    /// Never the external one.
    pub internal: Option<Encoding>,
    pub is_binary: bool,
    pub is_text: bool,
    /// Whether a byte order mark overrides the external encoding.
    pub reads_mark: bool,
    pub options: ConversionOptions,
}

/// An internal encoding as it was asked for.
#[derive(Clone, Copy)]
enum Internal {
    Default,
    None,
    Given(Encoding),
}

impl TextMode {
    fn choose(&mut self, vm: &Vm, external: Option<Encoding>, internal: Internal) {
        let effective = external.unwrap_or_else(|| default_external(vm));
        let internal = match internal {
            _ if effective == Encoding::BINARY => None,
            Internal::Default => default_internal(vm),
            Internal::None => None,
            Internal::Given(internal) => Some(internal),
        };
        self.external = external.or(internal.map(|_| effective));
        self.internal = internal.filter(|&internal| internal != effective || self.reads_mark);
    }

    /// Takes `external`, `external:internal` or `bom|external`. A name that is not known is only warned of.
    fn parse_encodings(&mut self, vm: &Vm, text: &str) -> Result<()> {
        let (mut external, internal) = text.rsplit_once(':').map_or((text, None), |(first, last)| (first, Some(last)));
        if let Some((_, rest)) = external.split_at_checked(4).filter(|(mark, _)| mark.eq_ignore_ascii_case("bom|")) {
            external = rest;
            self.reads_mark = rest.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("utf"));
            if !self.reads_mark {
                vm.warn(format!("BOM with non-UTF encoding {rest} is nonsense"))?;
            }
        }
        let find = |name: &str| match find_encoding(vm, vm.value(name))? {
            Ok(encoding) => Ok(Some(encoding)),
            Err(_) => vm.warn(format!("Unsupported encoding {name} ignored")).map(|()| None),
        };
        let external = find(external)?;
        let internal = match internal {
            Some("-") => Internal::None,
            Some(name) => find(name)?.map_or(Internal::Default, Internal::Given),
            None => Internal::Default,
        };
        self.choose(vm, external, internal);
        Ok(())
    }

    /// An Encoding, or what [`TextMode::parse_encodings`] takes.
    fn take_encodings(&mut self, vm: &Vm, given: Value) -> Result<()> {
        if is_encoding(given) {
            self.choose(vm, Some(to_encoding(vm, given)?), Internal::Default);
            return Ok(());
        }
        let text: Str = vm.coerce(given)?;
        if !text.encoding().is_ascii_compatible() {
            return Err(vm.argument_error(format!("ASCII incompatible encoding: {}", text.encoding().name())));
        }
        self.parse_encodings(vm, &text.text())
    }

    /// Takes the three options that name encodings, and says whether there was any.
    fn take_encoding_options(&mut self, vm: &Vm, keywords: Keywords) -> Result<bool> {
        let [both, external] =
            ["encoding", "external_encoding"].map(|name| keywords.get(vm, name).and_then(Value::non_nil));
        let internal = keywords.get(vm, "internal_encoding");
        if external.is_none() && internal.is_none() {
            return both.map(|both| self.take_encodings(vm, both)).transpose().map(|taken| taken.is_some());
        }
        if let Some(both) = both {
            let used = if external.is_some() { "external" } else { "internal" };
            vm.warn(format!("Ignoring encoding parameter '{}': {used}_encoding is used", vm.to_s(both)?.text()))?;
        }
        let external = external.map(|name| to_encoding(vm, name)).transpose()?;
        let internal = internal.map(|name| name.non_nil().map_or(Ok(Internal::None), |name| internal_of(vm, name)));
        self.choose(vm, external, internal.unwrap_or(Ok(Internal::Default))?);
        Ok(true)
    }

    /// The arguments of `IO#set_encoding`.
    pub fn set_encodings(&mut self, vm: &Vm, external: Value, internal: Value, keywords: Keywords) -> Result<()> {
        match (external.non_nil(), internal.non_nil()) {
            (_, Some(internal)) => self.choose(vm, Some(to_encoding(vm, external)?), internal_of(vm, internal)?),
            (Some(external), None) => self.take_encodings(vm, external)?,
            (None, None) => self.choose(vm, None, Internal::Default),
        }
        self.internal = self.internal.filter(|&internal| Some(internal) != self.external);
        let newline = self.options.decorators.newline;
        self.options = ConversionOptions::new(vm, keywords)?;
        self.options.decorators.newline = self.options.decorators.newline.or(newline);
        Ok(())
    }

    pub fn validate(&self, vm: &Vm, is_readable: bool) -> Result<()> {
        let is_wide = !self.external.unwrap_or_else(|| default_external(vm)).is_ascii_compatible();
        if is_readable && is_wide && self.internal.is_none() && !self.is_binary {
            Err(vm.argument_error("ASCII incompatible encoding needs binmode"))
        } else if self.is_binary && self.options.decorators.newline.is_some() {
            Err(vm.argument_error("newline decorator with binary mode"))
        } else {
            Ok(())
        }
    }
}

fn internal_of(vm: &Vm, name: Value) -> Result<Internal> {
    let name = if is_encoding(name) { name } else { vm.coerce::<Str>(name)?.into() };
    if name.as_str().is_some_and(|name| name.bytes() == b"-") {
        return Ok(Internal::None);
    }
    to_encoding(vm, name).map(Internal::Given)
}

#[derive(Default)]
pub(super) struct Mode {
    /// Those of `open(2)`, if a mode was given.
    pub flags: Option<i32>,
    pub names_encodings: bool,
    pub text: TextMode,
}

pub(super) fn is_readable(flags: i32) -> bool {
    flags & libc::O_ACCMODE != libc::O_WRONLY
}

pub(super) fn is_writable(flags: i32) -> bool {
    flags & libc::O_ACCMODE != libc::O_RDONLY
}

impl Mode {
    pub fn new(vm: &Vm, given: Option<Value>, keywords: Keywords) -> Result<Mode> {
        let option = |name| keywords.get(vm, name).and_then(Value::non_nil);
        let given = match (given.and_then(Value::non_nil), option("mode")) {
            (Some(_), Some(_)) => return Err(vm.argument_error("mode specified twice")),
            (given, named) => given.or(named),
        };
        let mut mode = Mode::default();
        let mut has_encodings = given.map_or(Ok(false), |given| mode.take_access(vm, given))?;
        if keywords.0.is_some() {
            mode.take_binary_options(vm, option("textmode"), option("binmode"))?;
            if let Some(flags) = option("flags") {
                mode.flags = Some(mode.flags.unwrap_or(0) | vm.coerce::<i64>(flags)? as i32);
            }
            if mode.text.take_encoding_options(vm, keywords)? && std::mem::replace(&mut has_encodings, true) {
                return Err(vm.argument_error("encoding specified twice"));
            }
            mode.text.options = ConversionOptions::new(vm, keywords)?;
        }
        mode.names_encodings = has_encodings;
        let text = &mut mode.text;
        if !has_encodings {
            text.choose(vm, text.is_binary.then_some(Encoding::BINARY), Internal::Default);
        }
        let is_readable = mode.flags.is_none_or(is_readable);
        if text.is_text && is_readable {
            text.options.decorators.newline.get_or_insert(Newline::Universal);
        }
        text.validate(vm, is_readable).map(|()| mode)
    }

    /// Takes flags or a string, and says whether that named encodings.
    fn take_access(&mut self, vm: &Vm, given: Value) -> Result<bool> {
        let number = if given.as_str().is_some() { None } else { vm.try_call(given, "to_int", &[])? };
        if let Some(flags) = number.filter(|number| number.as_integer().is_some()) {
            self.flags = Some(super::to_int(vm, flags)?);
            return Ok(false);
        }
        let text = vm.coerce::<Str>(given)?.text();
        let (access, encodings) = text.split_once(':').map_or((&*text, None), |(first, rest)| (first, Some(rest)));
        let invalid = || vm.argument_error(format!("invalid access mode {text}"));
        let mut flags = match access.bytes().next() {
            Some(b'r') => libc::O_RDONLY,
            Some(b'w') => libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC,
            Some(b'a') => libc::O_WRONLY | libc::O_CREAT | libc::O_APPEND,
            _ => return Err(invalid()),
        };
        for letter in access.bytes().skip(1) {
            match letter {
                b'+' => flags = flags & !libc::O_ACCMODE | libc::O_RDWR,
                b'b' if !self.text.is_text => self.text.is_binary = true,
                b't' if !self.text.is_binary => self.text.is_text = true,
                b'x' if access.starts_with('w') => flags |= libc::O_EXCL,
                _ => return Err(invalid()),
            }
        }
        self.flags = Some(flags);
        encodings.map(|names| self.text.parse_encodings(vm, names)).transpose().map(|parsed| parsed.is_some())
    }

    fn take_binary_options(&mut self, vm: &Vm, text: Option<Value>, binary: Option<Value>) -> Result<()> {
        let (was_text, was_binary) = (self.text.is_text, self.text.is_binary);
        self.text.is_text |= text.is_some_and(Value::is_truthy);
        self.text.is_binary |= binary.is_some_and(Value::is_truthy);
        let is_mixed = (text.is_some() && was_binary) || (binary.is_some() && was_text);
        Err(vm.argument_error(match () {
            () if text.is_some() && was_text => "textmode specified twice",
            () if text.is_none() && binary.is_some() && was_binary => "binmode specified twice",
            () if is_mixed || (self.text.is_text && self.text.is_binary) => "both textmode and binmode specified",
            () => return Ok(()),
        }))
    }
}

/// The encoding that a byte order mark at the start of `bytes` stands for, and the mark's length.
pub(super) fn byte_order_mark(bytes: &[u8]) -> Option<(Encoding, usize)> {
    let marked = [Encoding::UTF_32LE, Encoding::UTF_32BE, Encoding::UTF_8, Encoding::UTF_16LE, Encoding::UTF_16BE];
    marked
        .into_iter()
        .find_map(|encoding| Some((encoding, encoding.decode(bytes).filter(|first| first.0 == 0xfeff)?.1)))
}
