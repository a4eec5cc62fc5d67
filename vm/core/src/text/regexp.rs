//! Regexp, and searching a String with one.

use super::match_data::{self, MatchData};
use super::string::{byte_offset, char_index};
use super::{encoding_object, is_space};
use jacinth_regexp::{Direction, EXTENDED, Error, IGNORE_CASE, MULTILINE, Search, Spans, Subject, Want};
use jacinth_runtime::{
    Allocator, Array, Block, Builtin, CodeRange, Data, Encoding, Extension, FastMap, FromValue, Hash, Keywords,
    MatchHolder, Nilable, Rest, Result, Str, Trace, Tracer, Unwind, Value, Vm, ruby_class,
};
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

const FIXED_ENCODING: u32 = 16;
const NO_ENCODING: u32 = 32;
const LETTERS: [(u32, u8); 3] = [(MULTILINE, b'm'), (IGNORE_CASE, b'i'), (EXTENDED, b'x')];

pub struct Compiled {
    pub engine: jacinth_regexp::Regexp,
    pub source: Box<[u8]>,
    pub options: u32,
    pub encoding: Encoding,
}

#[derive(Default)]
pub(crate) struct RegexpData(OnceCell<Rc<Compiled>>);

impl Trace for RegexpData {
    const NAME: &'static str = "Regexp";
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

/// Recent patterns by the hash of their source, so that one that is built again and again is compiled once.
#[derive(Default)]
struct Recent(RefCell<FastMap<(u64, u32, Encoding), Rc<Compiled>>>);

impl Extension for Recent {}

/// A Regexp that has been initialized.
#[derive(Clone, Copy)]
pub struct Regexp(Data<RegexpData>);

impl FromValue for Regexp {
    #[inline]
    fn from_value(vm: &Vm, value: Value) -> Result<Regexp> {
        let data: Data<RegexpData> = vm.coerce(value)?;
        data.payload().0.get().map(|_| Regexp(data)).ok_or_else(|| vm.type_error("uninitialized Regexp"))
    }
}

pub(super) fn define(vm: &Vm) {
    let class = vm.class(Builtin::Regexp);
    class.set_allocator(Allocator::Native(|vm, class| Ok(Data::new(vm, class, RegexpData::default()).into())));
    let options = [
        ("IGNORECASE", IGNORE_CASE),
        ("EXTENDED", EXTENDED),
        ("MULTILINE", MULTILINE),
        ("FIXEDENCODING", FIXED_ENCODING),
        ("NOENCODING", NO_ENCODING),
    ];
    options.into_iter().for_each(|(name, bit)| class.define_constant(vm, name, bit as i32));
    vm.define_class("Regexp::TimeoutError", Builtin::RegexpError);
    Methods::define(vm);
}

/// The encoding that a pattern's own characters and escapes tie it to.
fn fixed_encoding(source: Str, options: u32) -> Option<Encoding> {
    let mut fixed = (!source.is_ascii() || options & FIXED_ENCODING != 0).then_some(source.encoding());
    let mut rest = source.bytes();
    while let Some(at) = memchr::memchr(b'\\', rest).filter(|_| fixed.is_none()) {
        let is_binary = options & NO_ENCODING != 0 || source.encoding() == Encoding::US_ASCII;
        let is_wide =
            |digits: &[u8]| u32::from_str_radix(&String::from_utf8_lossy(digits), 16).is_ok_and(|code| code > 0x7f);
        fixed = match &rest[at + 1..] {
            [b'u', b'{', list @ ..] => {
                let list = list.split(|&byte| byte == b'}').next().unwrap_or_default();
                list.split(|&byte| is_space(byte)).any(is_wide).then_some(Encoding::UTF_8)
            }
            [b'u', digits @ ..] => digits.get(..4).is_some_and(is_wide).then_some(Encoding::UTF_8),
            [b'x', b'8'..=b'9' | b'a'..=b'f' | b'A'..=b'F', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..]
            | [b'2'..=b'3', b'0'..=b'7', b'0'..=b'7', ..] => {
                Some(if is_binary { Encoding::BINARY } else { source.encoding() })
            }
            [b'p' | b'P', b'{', ..] if !is_binary => Some(source.encoding()),
            _ => None,
        };
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    fixed
}

/// The value of a literal. If its `source` was joined from `parts`, an escaped byte keeps the encoding of its part.
pub(super) fn literal(vm: &Vm, source: Str, options: u32, parts: &[Value]) -> Result<Value> {
    let foreign = parts.iter().filter_map(|part| part.as_str()).filter(|part| part.encoding() != source.encoding());
    if let Some(encoding) = foreign.filter(|_| source.is_ascii()).find_map(|part| fixed_encoding(part, 0)) {
        source.set_encoding(encoding);
    }
    Ok(Regexp::new(vm, source, options)?.value().freeze())
}

fn compile(vm: &Vm, source: Str, options: u32) -> Result<Rc<Compiled>> {
    let (recent, key) = (&vm.extension::<Recent>().0, (vm.hash_bytes(source.bytes()), options, source.encoding()));
    if let Some(known) = recent.borrow().get(&key).filter(|known| *known.source == *source.bytes()) {
        return Ok(known.clone());
    }
    let invalid = |problem: &str| {
        vm.error(
            Builtin::RegexpError,
            format!("{problem}: {}", show(vm, source.bytes(), source.encoding(), options).text()),
        )
    };
    if source.code_range() == CodeRange::Broken {
        return Err(invalid("invalid multibyte character"));
    }
    let fixed = fixed_encoding(source, options);
    let (encoding, options) = (fixed.unwrap_or(Encoding::US_ASCII), options | fixed.map_or(0, |_| FIXED_ENCODING));
    let engine = jacinth_regexp::Regexp::new(source.bytes(), options, encoding).map_err(|error| match error {
        Error::Invalid(problem) => invalid(&problem),
        Error::Stalled => invalid("too complex"),
    })?;
    let compiled = Rc::new(Compiled { engine, source: source.bytes().into(), options, encoding });
    if recent.borrow().len() >= 256 {
        recent.borrow_mut().clear();
    }
    recent.borrow_mut().insert(key, compiled.clone());
    Ok(compiled)
}

impl Regexp {
    pub fn new(vm: &Vm, source: Str, options: u32) -> Result<Regexp> {
        Ok(Regexp(Data::new(vm, vm.class(Builtin::Regexp), RegexpData(compile(vm, source, options)?.into()))))
    }

    /// Initializes a Regexp that has only been allocated.
    pub fn fill(vm: &Vm, object: Value, source: Str, options: u32) -> Result<()> {
        let compiled = compile(vm, source, options & 0x37)?;
        vm.coerce::<Data<RegexpData>>(object)?
            .payload()
            .0
            .set(compiled)
            .map_err(|_| vm.type_error("already initialized regexp"))
    }

    #[inline]
    pub fn of(value: Value) -> Option<Regexp> {
        value.as_data::<RegexpData>().filter(|data| data.payload().0.get().is_some()).map(Regexp)
    }

    /// Takes a String as a pattern's source.
    pub fn from_pattern(vm: &Vm, value: Value) -> Result<Regexp> {
        match Regexp::of(value) {
            Some(regexp) => Ok(regexp),
            None => Regexp::new(vm, vm.try_str(value)?.ok_or_else(|| vm.wrong_type(value, "Regexp"))?, 0),
        }
    }

    pub fn value(self) -> Value {
        self.0.value()
    }

    #[inline]
    pub fn compiled<'a>(self) -> &'a Compiled {
        self.0.payload().0.get().expect("a handle is made only for an initialized Regexp")
    }

    #[cold]
    fn check_subject(self, vm: &Vm, text: Str) -> Result<()> {
        let (compiled, encoding) = (self.compiled(), text.encoding());
        if text.code_range() == CodeRange::Broken {
            return Err(super::string::invalid_bytes(vm, text));
        }
        if encoding == compiled.encoding || (encoding.is_ascii_compatible() && compiled.options & FIXED_ENCODING == 0) {
            return Ok(());
        }
        let (ours, theirs) = (compiled.encoding.label(), encoding.label());
        let message = format!("incompatible encoding regexp match ({ours} regexp with {theirs} string)");
        Err(vm.error_at("Encoding::CompatibilityError", message))
    }

    #[inline]
    pub fn search(
        self,
        vm: &Vm,
        text: Str,
        from: usize,
        direction: Direction,
        want: Want,
        spans: &mut Spans,
    ) -> Result<bool> {
        let subject = Subject { bytes: text.bytes(), encoding: text.encoding(), is_ascii: text.is_ascii() };
        if !subject.is_ascii {
            self.check_subject(vm, text)?;
        }
        let search = Search { from, direction, want, attempt: 0 };
        self.compiled()
            .engine
            .search(subject, search, spans)
            .or_else(|error| self.persist(vm, text, search, error, spans))
    }

    /// Searches the text from `skip` on as though that were all of it.
    pub fn search_tail(self, vm: &Vm, text: Str, skip: usize, direction: Direction, spans: &mut Spans) -> Result<bool> {
        let subject = Subject { bytes: &text.bytes()[skip..], encoding: text.encoding(), is_ascii: text.is_ascii() };
        if !subject.is_ascii {
            self.check_subject(vm, text)?;
            if !subject.encoding.is_boundary(text.bytes(), skip) {
                return Err(super::string::invalid_bytes(vm, text));
            }
        }
        let search = Search { from: 0, direction, want: Want::Groups, attempt: 0 };
        let outcome = self.compiled().engine.search(subject, search, spans);
        outcome.or_else(|error| self.persist(vm, text.substring(vm, skip..text.len()), search, error, spans))
    }

    /// Goes on with a search that has stalled, looking at interrupts between attempts.
    #[cold]
    fn persist(self, vm: &Vm, text: Str, mut search: Search, mut error: Error, spans: &mut Spans) -> Result<bool> {
        let (copy, started) = (text.dup(vm), std::time::Instant::now());
        let limit = [self.value(), vm.class(Builtin::Regexp).value()]
            .into_iter()
            .find_map(|holder| vm.ivar(holder, "%timeout").as_float());
        loop {
            if let Error::Invalid(problem) = error {
                return Err(vm.error(Builtin::RegexpError, problem));
            }
            if limit.is_some_and(|seconds| started.elapsed().as_secs_f64() >= seconds) {
                return Err(vm.error_at("Regexp::TimeoutError", "regexp match timeout"));
            }
            vm.attend()?;
            if text.bytes() != copy.bytes() {
                return Err(modified(vm));
            }
            search.attempt += 1;
            let subject = Subject { bytes: copy.bytes(), encoding: copy.encoding(), is_ascii: copy.is_ascii() };
            match self.compiled().engine.search(subject, search, spans) {
                Ok(found) => return Ok(found),
                Err(next) => error = next,
            }
        }
    }

    /// Searches, and sets the caller's `$~`.
    #[inline]
    pub fn find(
        self,
        vm: &Vm,
        text: Str,
        from: usize,
        direction: Direction,
        want: Want,
        spans: &mut Spans,
    ) -> Result<bool> {
        let holder = vm.match_holder();
        let found =
            self.search(vm, text, from, direction, if holder.is_some() { Want::Groups } else { want }, spans)?;
        if let Some(holder) = holder {
            holder.set(vm, found.then(|| MatchData::create(vm, self.value(), text, spans)));
        }
        Ok(found)
    }

    /// The number of the last group called `name` that took part in a match.
    pub fn group_named(self, name: &[u8], is_set: impl Fn(usize) -> bool) -> Option<usize> {
        let (_, groups) = self.compiled().engine.names().iter().find(|(known, _)| **known == *name)?;
        groups.iter().copied().rfind(|&group| is_set(group)).or(groups.last().copied())
    }

    pub fn names(self, vm: &Vm) -> impl Iterator<Item = (Str, &[usize])> {
        let compiled: &Compiled = self.compiled();
        let encoding = if compiled.encoding == Encoding::US_ASCII { Encoding::UTF_8 } else { compiled.encoding };
        compiled.engine.names().iter().map(move |(name, groups)| (Str::from_bytes(vm, name, encoding), &**groups))
    }
}

#[cold]
pub(super) fn modified(vm: &Vm) -> Unwind {
    vm.runtime_error("string modified")
}

pub(super) fn clear_last_match(vm: &Vm) {
    vm.match_holder().inspect(|holder| holder.set(vm, Value::NIL));
}

/// A source as it must be written between slashes.
fn escape_source(vm: &Vm, out: Str, source: &[u8]) {
    let mut is_escaped = false;
    for character in out.encoding().chars(source) {
        match *character {
            [b'/'] if !is_escaped => out.append_bytes(vm, b"\\/"),
            [byte] if !is_escaped && !byte.is_ascii_graphic() && !is_space(byte) => {
                out.append_bytes(vm, format!("\\x{byte:02X}").as_bytes());
            }
            _ => out.append_bytes(vm, character),
        }
        is_escaped = !is_escaped && character == b"\\";
    }
}

fn letters(options: u32) -> Vec<u8> {
    LETTERS.iter().filter(|(bit, _)| options & bit != 0).map(|&(_, letter)| letter).collect()
}

fn show(vm: &Vm, source: &[u8], encoding: Encoding, options: u32) -> Str {
    let out = Str::from_bytes(vm, b"/", encoding);
    escape_source(vm, out, source);
    out.append_bytes(vm, &[&b"/"[..], &letters(options), if options & NO_ENCODING != 0 { b"n" } else { b"" }].concat());
    out
}

/// The inside and the options of a source that is one group such as `(?i-mx:...)`.
fn unwrap_group(compiled: &Compiled) -> Option<(&[u8], u32)> {
    let group = compiled.source.strip_prefix(b"(?")?.strip_suffix(b")")?;
    let (flags, inner) = group.split_at(memchr::memchr(b':', group)?);
    let (mut options, mut is_on) = (compiled.options, true);
    for &flag in flags {
        let bit = if flag == b'-' { 0 } else { LETTERS.iter().find(|known| known.1 == flag)?.0 };
        is_on &= flag != b'-';
        options = if is_on { options | bit } else { options & !bit };
    }
    jacinth_regexp::Regexp::new(&inner[1..], options, compiled.encoding).ok().filter(|_| is_balanced(&inner[1..]))?;
    Some((&inner[1..], options))
}

/// Whether no parenthesis closes before it opens.
fn is_balanced(source: &[u8]) -> bool {
    let step = |(depth, is_escaped): (usize, bool), &byte| match byte {
        b'(' if !is_escaped => Some((depth + 1, false)),
        b')' if !is_escaped => Some((depth.checked_sub(1)?, false)),
        _ => Some((depth, !is_escaped && byte == b'\\')),
    };
    source.iter().try_fold((0, false), step).is_some()
}

/// `Regexp.escape`
pub(super) fn escape(vm: &Vm, text: Str) -> Str {
    let out =
        Str::with_capacity(vm, text.len() + 4, if text.is_ascii() { Encoding::US_ASCII } else { text.encoding() });
    for character in text.encoding().chars(text.bytes()) {
        match *character {
            [byte @ b'\t'..=b'\r'] => out.append_bytes(vm, &[b'\\', b"tnvfr"[usize::from(byte - b'\t')]]),
            [byte] if b"[]{}()|-*.\\?+^$# ".contains(&byte) => out.append_bytes(vm, &[b'\\', byte]),
            _ => out.append_bytes(vm, character),
        }
    }
    out
}

/// A String or a Symbol to search.
#[inline]
fn operand(vm: &Vm, value: Value) -> Result<Str> {
    value.as_symbol().map_or_else(|| vm.coerce(value), |symbol| Ok(symbol.to_str(vm)))
}

fn start_offset(text: Str, index: Option<i64>) -> Option<usize> {
    index.map_or(Some(0), |index| byte_offset(text, index).or((index > 0).then_some(text.len())))
}

#[ruby_class("Regexp")]
impl Methods {
    #[method(private)]
    fn initialize(
        vm: &Vm,
        this: Data<RegexpData>,
        source: Value,
        options: Option<Value>,
        keywords: Keywords,
    ) -> Result<()> {
        let compiled = match source.as_data::<RegexpData>().and_then(|other| other.payload().0.get()) {
            Some(compiled) if Value::from(options).is_nil() => compiled.clone(),
            Some(compiled) => vm.warn("flags ignored").map(|()| compiled.clone())?,
            None => {
                let options = options.unwrap_or_default();
                let bits = match (options.as_fixnum(), options.as_str()) {
                    (Some(bits), _) => bits as u32 & 0x37,
                    (_, Some(flags)) => {
                        let bit = |flag| LETTERS.iter().find(|known| known.1 == flag).map(|known| known.0);
                        let bits = flags.bytes().iter().try_fold(0, |bits, &flag| Some(bits | bit(flag)?));
                        bits.ok_or_else(|| vm.argument_error(format!("unknown regexp option: {}", flags.text())))?
                    }
                    _ if options.is_truthy() && options != Value::TRUE => {
                        vm.warn_if_verbose(format!("expected true or false as ignorecase: {}", vm.inspect(options)?))?;
                        IGNORE_CASE
                    }
                    _ => u32::from(options.is_truthy()) * IGNORE_CASE,
                };
                compile(vm, vm.coerce(source)?, bits)?
            }
        };
        vm.check_frozen(this)?;
        if let [Some(seconds)] = keywords.only(vm, ["timeout"])? {
            Self::set_timeout(vm, this.into(), vm.coerce(seconds)?)?;
        }
        this.payload().0.set(compiled).map_err(|_| vm.type_error("already initialized regexp"))
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: Data<RegexpData>, other: Regexp) -> Result<()> {
        Self::initialize(vm, this, other.value(), None, Keywords(None))
    }

    #[method(singleton)]
    fn compile(vm: &Vm, this: Value, arguments: &jacinth_runtime::Args<'_>) -> Result<Value> {
        vm.send(this, vm.symbol("new"), arguments)
    }

    #[method(singleton, alias = "quote")]
    fn escape(vm: &Vm, text: Value) -> Result<Str> {
        Ok(escape(vm, operand(vm, text)?))
    }

    #[method(singleton)]
    fn try_convert(vm: &Vm, value: Value) -> Result<Option<Value>> {
        Ok(vm.try_convert(value, "Regexp", "to_regexp", Regexp::of)?.map(Regexp::value))
    }

    #[method(singleton)]
    fn union(vm: &Vm, patterns: Rest<'_>) -> Result<Value> {
        let list = if let [only] = *patterns { vm.try_array(only)? } else { None };
        let list = list.unwrap_or_else(|| Array::from_slice(vm, patterns));
        let source = Str::new(vm, if list.is_empty() { "(?!)" } else { "" });
        let mut fixed = None;
        for (index, pattern) in list.iter().enumerate() {
            let part = match vm.try_convert(pattern, "Regexp", "to_regexp", Regexp::of)? {
                Some(regexp) if list.len() == 1 => return Ok(regexp.value()),
                Some(regexp) => Self::to_s(vm, regexp),
                None => Self::escape(vm, pattern)?,
            };
            if !part.is_ascii() || Regexp::of(pattern).is_some_and(Self::has_fixed_encoding) {
                if let Some(other) = fixed.replace(part.encoding()).filter(|&other| other != part.encoding()) {
                    return Err(vm.argument_error(format!(
                        "incompatible encodings: {} and {}",
                        other.label(),
                        part.encoding().label()
                    )));
                }
                source.set_encoding(part.encoding());
            }
            Str::check_len(vm, source.len() + part.len() + 1)?;
            source.append_bytes(vm, if index > 0 { b"|" } else { b"" });
            source.append_bytes(vm, part.bytes());
        }
        match fixed.filter(|encoding| !encoding.is_ascii_compatible()) {
            Some(encoding) => Err(vm.argument_error(format!("ASCII incompatible encoding: {}", encoding.name()))),
            None => Regexp::new(vm, source, if source.is_ascii() { 0 } else { FIXED_ENCODING }).map(Regexp::value),
        }
    }

    #[method(singleton)]
    fn last_match(vm: &Vm, group: Option<Value>) -> Result<Value> {
        let last = vm.match_holder().map_or(Value::NIL, MatchHolder::get);
        match (last.as_data::<MatchData>(), group) {
            (Some(data), Some(group)) => data.lookup(vm, group).map(Value::from),
            _ => Ok(last),
        }
    }

    #[method("linear_time?", singleton)]
    fn is_linear(vm: &Vm, pattern: Value, options: Option<Value>, _keywords: Keywords) -> Result<bool> {
        if Regexp::of(pattern).is_some() && !Value::from(options).is_nil() {
            vm.warn("flags ignored")?;
        }
        Ok(Regexp::from_pattern(vm, pattern)?.compiled().engine.is_linear())
    }

    #[method]
    fn timeout(vm: &Vm, this: Value) -> Value {
        vm.ivar(this, "%timeout")
    }

    #[method("timeout", singleton)]
    fn default_timeout(vm: &Vm) -> Value {
        Self::timeout(vm, vm.class(Builtin::Regexp).value())
    }

    /// The limit is checked between the attempts of a search that has stalled.
    #[method("timeout=", singleton)]
    fn set_timeout(vm: &Vm, this: Value, seconds: Nilable<f64>) -> Result<()> {
        if let Some(seconds @ ..=0.0) = seconds.0 {
            return Err(vm.argument_error(format!("invalid timeout: {seconds}")));
        }
        vm.set_ivar(this, "%timeout", vm.value(seconds.0))
    }

    #[method("=~")]
    pub(super) fn position(vm: &Vm, this: Regexp, text: Value) -> Result<Option<usize>> {
        if text.is_nil() {
            clear_last_match(vm);
            return Ok(None);
        }
        let (text, mut spans) = (operand(vm, text)?, Spans::new());
        let found = this.find(vm, text, 0, Direction::Forward, Want::Whole, &mut spans)?;
        Ok(found.then(|| char_index(text, match_data::whole(&spans).start)))
    }

    #[method("~")]
    fn match_last_line(vm: &Vm, this: Regexp) -> Result<Option<usize>> {
        Self::position(vm, this, vm.last_line().as_str().into())
    }

    #[method("===")]
    fn case_equal(vm: &Vm, this: Regexp, value: Value) -> Result<bool> {
        let text = match value.as_symbol() {
            Some(symbol) => Some(symbol.to_str(vm)),
            None => vm.try_str(value)?,
        };
        let Some(text) = text else {
            clear_last_match(vm);
            return Ok(false);
        };
        this.find(vm, text, 0, Direction::Forward, Want::Nothing, &mut Spans::new())
    }

    #[method]
    pub(super) fn r#match(vm: &Vm, this: Regexp, text: Value, index: Option<i64>, block: Block) -> Result<Value> {
        let (text, mut spans) = (text.non_nil().map(|text| operand(vm, text)).transpose()?, Spans::new());
        let data = match text.and_then(|text| Some((text, start_offset(text, index)?))) {
            Some((text, from)) if this.search(vm, text, from, Direction::Forward, Want::Groups, &mut spans)? => {
                MatchData::create(vm, this.value(), text, &spans).value()
            }
            _ => Value::NIL,
        };
        vm.match_holder().inspect(|holder| holder.set(vm, data));
        block.filter(|_| !data.is_nil()).map_or(Ok(data), |block| vm.call_block(block, &[data]))
    }

    #[method("match?")]
    pub(super) fn matches(vm: &Vm, this: Regexp, text: Value, index: Option<i64>) -> Result<bool> {
        let Some(text) = text.non_nil().map(|text| operand(vm, text)).transpose()? else { return Ok(false) };
        let Some(from) = index.map_or(Some(0), |index| byte_offset(text, index)) else { return Ok(false) };
        this.search(vm, text, from, Direction::Forward, Want::Nothing, &mut Spans::new())
    }

    #[method]
    fn source(vm: &Vm, this: Regexp) -> Value {
        Str::from_bytes(vm, &this.compiled().source, this.compiled().encoding).value().freeze()
    }

    #[method]
    fn options(this: Regexp) -> u32 {
        this.compiled().options
    }

    #[method("casefold?")]
    fn ignores_case(this: Regexp) -> bool {
        this.compiled().options & IGNORE_CASE != 0
    }

    #[method("fixed_encoding?")]
    fn has_fixed_encoding(this: Regexp) -> bool {
        this.compiled().options & FIXED_ENCODING != 0
    }

    #[method]
    fn encoding(vm: &Vm, this: Regexp) -> Value {
        encoding_object(vm, this.compiled().encoding)
    }

    #[method]
    fn names(vm: &Vm, this: Regexp) -> Array {
        Array::collect(vm, this.names(vm).map(|(name, _)| name))
    }

    #[method]
    fn named_captures(vm: &Vm, this: Regexp) -> Result<Hash> {
        let (table, numbers) =
            (Hash::new(vm), |groups: &[usize]| Array::collect(vm, groups.iter().map(|&group| group as i32)));
        this.names(vm).try_for_each(|(name, groups)| table.insert(vm, name, numbers(groups))).map(|()| table)
    }

    #[method("==", alias = "eql?")]
    fn equal(this: Regexp, other: Value) -> bool {
        let key = |regexp: Regexp| {
            let compiled: &Compiled = regexp.compiled();
            (&compiled.source, compiled.options & !NO_ENCODING, compiled.encoding)
        };
        Regexp::of(other).is_some_and(|other| key(other) == key(this))
    }

    #[method]
    fn hash(vm: &Vm, this: Regexp) -> u64 {
        (vm.hash_bytes(&this.compiled().source) >> 2) ^ u64::from(this.compiled().options & 7)
    }

    #[method]
    fn inspect(vm: &Vm, this: Regexp) -> Str {
        show(vm, &this.compiled().source, this.compiled().encoding, this.compiled().options)
    }

    #[method]
    fn to_s(vm: &Vm, this: Regexp) -> Str {
        let compiled = this.compiled();
        let (source, options) = unwrap_group(compiled).unwrap_or((&compiled.source, compiled.options));
        let (on, off) = (letters(options), letters(!options));
        let opening = [&b"(?"[..], &on, if off.is_empty() { b"" } else { b"-" }, &off, b":"].concat();
        let out = Str::from_bytes(vm, &opening, compiled.encoding);
        escape_source(vm, out, source);
        let ends_in_comment = options & EXTENDED != 0
            && source.rsplit(|&byte| byte == b'\n').next().is_some_and(|line| line.contains(&b'#'));
        out.append_bytes(vm, if ends_in_comment { b"\n)" } else { b")" });
        out
    }
}
