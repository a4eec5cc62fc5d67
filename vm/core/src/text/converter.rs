//! `Encoding::Converter`.

use super::encoding::find_encoding;
use super::encoding_object;
use super::transcode::{Options, Transcoder, Undefined, insert, transcode_if_possible};
use jacinth_runtime::{
    Allocator, Args, Array, Builtin, Data, Encoding, FromValue, Keywords, Nilable, Result, Str, Trace, Tracer,
    Unfrozen, Value, Vm, ruby_class,
};
use jacinth_text::{Fault, FaultKind, Newline, Scheme, conversion_path};
use std::cell::{RefCell, RefMut};

const INVALID_MASK: i32 = 0xf;
const INVALID_REPLACE: i32 = 0x2;
const UNDEF_MASK: i32 = 0xf0;
const UNDEF_REPLACE: i32 = 0x20;
const UNDEF_HEX_CHARREF: i32 = 0x30;
const XML_TEXT: i32 = 0x8000;
const XML_ATTR_CONTENT: i32 = 0x1_0000;
const XML_ATTR_QUOTE: i32 = 0x10_0000;
const PARTIAL_INPUT: i32 = 0x2_0000;
const AFTER_OUTPUT: i32 = 0x4_0000;
const NEWLINES: [(&str, i32, Newline); 4] = [
    ("UNIVERSAL_NEWLINE_DECORATOR", 0x100, Newline::Universal),
    ("CRLF_NEWLINE_DECORATOR", 0x1000, Newline::Crlf),
    ("CR_NEWLINE_DECORATOR", 0x2000, Newline::Cr),
    ("LF_NEWLINE_DECORATOR", 0x4000, Newline::Lf),
];

struct Session {
    transcoder: Transcoder,
    /// Input that has left the caller's string but is not converted yet.
    held: Vec<u8>,
    /// How much of `held` may be put back.
    lookahead: usize,
    /// Output that found no room.
    overflow: Vec<u8>,
    status: &'static str,
    fault: Option<Fault>,
}

#[derive(Default)]
struct ConverterData(RefCell<Option<Session>>);

impl Trace for ConverterData {
    const NAME: &'static str = "Encoding::Converter";
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

/// A converter that has been initialized.
#[derive(Clone, Copy)]
struct This(Data<ConverterData>);

impl FromValue for This {
    fn from_value(vm: &Vm, value: Value) -> Result<This> {
        let data: Data<ConverterData> = vm.coerce(value)?;
        let is_ready = data.payload().0.borrow().is_some();
        if is_ready { Ok(This(data)) } else { Err(vm.type_error("uninitialized encoding converter")) }
    }
}

impl This {
    /// No Ruby code may run while this is held.
    fn session<'a>(self) -> RefMut<'a, Session> {
        RefMut::map(self.0.payload().0.borrow_mut(), |session| session.as_mut().expect("it has been initialized"))
    }

    /// The source and the target, unless it only decorates.
    fn ends(self) -> Option<(Encoding, Encoding)> {
        let converter = &self.session().transcoder.converter;
        (converter.from != converter.to).then_some((converter.from, converter.to))
    }
}

pub(super) fn define(vm: &Vm) {
    let class = vm.define_class("Encoding::Converter", Builtin::Object);
    class.set_allocator(Allocator::Native(|vm, class| Ok(Data::new(vm, class, ConverterData::default()).into())));
    let flags = [
        ("INVALID_MASK", INVALID_MASK),
        ("INVALID_REPLACE", INVALID_REPLACE),
        ("UNDEF_MASK", UNDEF_MASK),
        ("UNDEF_REPLACE", UNDEF_REPLACE),
        ("UNDEF_HEX_CHARREF", UNDEF_HEX_CHARREF),
        ("PARTIAL_INPUT", PARTIAL_INPUT),
        ("AFTER_OUTPUT", AFTER_OUTPUT),
        ("XML_TEXT_DECORATOR", XML_TEXT),
        ("XML_ATTR_CONTENT_DECORATOR", XML_ATTR_CONTENT),
        ("XML_ATTR_QUOTE_DECORATOR", XML_ATTR_QUOTE),
    ];
    for (name, flag) in flags.into_iter().chain(NEWLINES.map(|(name, flag, _)| (name, flag))) {
        class.define_constant(vm, name, flag);
    }
    Methods::define(vm);
}

fn options_from_flags(flags: i32) -> Options {
    let mut options = Options { replaces_invalid: flags & INVALID_MASK == INVALID_REPLACE, ..Options::default() };
    options.undefined = match flags & UNDEF_MASK {
        UNDEF_REPLACE => Undefined::Replace,
        UNDEF_HEX_CHARREF => Undefined::Reference,
        _ => Undefined::Raise,
    };
    let mut newlines = NEWLINES.iter().filter(|known| flags & known.1 != 0);
    options.decorators.newline = newlines.next().map(|known| known.2);
    options.is_contradictory = newlines.next().is_some();
    options.decorators.escapes_text = flags & XML_TEXT != 0;
    options.decorators.escapes_attribute = flags & XML_ATTR_CONTENT != 0;
    options.decorators.quotes = flags & XML_ATTR_QUOTE != 0;
    options
}

/// The ends and the decorators of what `convpath` gives.
fn read_path(vm: &Vm, path: Array) -> Result<(Value, Value, Options)> {
    let (mut ends, mut flags) = (None::<(Value, Value)>, 0);
    for step in path.iter() {
        if let Some(pair) = vm.try_array(step)? {
            if pair.len() != 2 {
                return Err(vm.argument_error("not a 2-element array"));
            }
            ends = Some((ends.map_or(pair.at(0), |ends| ends.0), pair.at(1)));
            continue;
        }
        let name = vm.coerce::<Str>(step)?.text();
        let mut known = NEWLINES.map(|known| known.1).into_iter().chain([XML_TEXT, XML_ATTR_CONTENT, XML_ATTR_QUOTE]);
        let flag = known.find(|&flag| options_from_flags(flag).decorator_names().any(|known| known == name));
        flags |= flag.ok_or_else(|| vm.argument_error(format!("decoration failed: {name}")))?;
    }
    let (from, to) = ends.unwrap_or_else(|| (vm.value(""), vm.value("")));
    Ok((from, to, options_from_flags(flags)))
}

fn open(vm: &Vm, arguments: &Args<'_>) -> Result<Transcoder> {
    let (values, keywords) = arguments.split_keywords();
    let path = if let [only] = *values { vm.try_array(only)? } else { None };
    let (from, to, options) = match (path, values) {
        (Some(path), _) => read_path(vm, path)?,
        (_, &[from, to] | &[from, to, Value::NIL]) => (from, to, Options::new(vm, keywords)?),
        (_, &[from, to, last]) => match last.as_hash() {
            Some(options) => (from, to, Options::new(vm, Keywords(Some(options)))?),
            None => (from, to, options_from_flags(vm.coerce::<i64>(last)? as i32)),
        },
        _ => return Err(vm.check_arity(values.len(), 2, 3).expect_err("two or three have been dealt with")),
    };
    match (find_encoding(vm, from)?, find_encoding(vm, to)?) {
        (Ok(from), Ok(to)) if from != to => Transcoder::new(vm, from, to, options),
        (Err(from), Err(to)) if from.is_empty() && to.is_empty() => {
            Transcoder::new(vm, Encoding::BINARY, Encoding::BINARY, options)
        }
        (from, to) => {
            let [from, to] = [from, to].map(|end| end.map_or_else(Str::text, |known| known.name().into()));
            Err(options.no_converter(vm, &from, &to))
        }
    }
}

fn describe_path(vm: &Vm, transcoder: &Transcoder) -> Array {
    let (from, to, steps) = (transcoder.converter.from, transcoder.converter.to, Array::new(vm));
    for pair in conversion_path(from, to).windows(2) {
        steps.push(vm, Array::collect(vm, pair.iter().map(|&encoding| encoding_object(vm, encoding))));
    }
    // Decorators work on ASCII, so they come before a step that leaves it.
    let last = if to.is_ascii_compatible() { None } else { steps.pop() };
    transcoder.options.decorator_names().for_each(|name| steps.push(vm, vm.value(name)));
    steps.extend(vm, last.as_slice());
    steps
}

impl Session {
    /// Takes what it can from `source`, and gives up to `room` bytes.
    fn step(&mut self, source: &mut &[u8], room: usize, flags: i32) -> Vec<u8> {
        let (mut out, held, is_last) =
            (std::mem::take(&mut self.overflow), self.held.len(), flags & PARTIAL_INPUT == 0);
        let joined = if held > 0 { [&std::mem::take(&mut self.held), *source].concat() } else { Vec::new() };
        let mut rest = if held > 0 { &joined[..] } else { *source };
        let limit = if flags & AFTER_OUTPUT != 0 { 1 } else { room.saturating_add(4096).min(Str::MAX_LEN) };
        let mut outcome = self.transcoder.run(&mut rest, &mut out, is_last, limit);
        let is_cut_short = outcome.is_ok() && !rest.is_empty() && out.len() >= limit;
        if outcome.is_ok() && is_last && !is_cut_short {
            outcome = self.transcoder.converter.finish(&mut out);
        }
        self.fault = outcome.err();
        self.lookahead = self.fault.as_ref().map_or(0, |fault| fault.lookahead.len());
        let kept = if self.fault.is_some() || is_cut_short { self.lookahead } else { rest.len() };
        self.held = rest.split_off(..kept.max(rest.len().saturating_sub(source.len()))).unwrap_or_default().into();
        *source = &source[source.len() - rest.len()..];
        self.overflow = out.split_off(room.min(out.len()));
        self.status = match self.fault.as_ref().map(|fault| fault.kind) {
            Some(FaultKind::Invalid) => "invalid_byte_sequence",
            Some(FaultKind::Incomplete) => "incomplete_input",
            Some(FaultKind::Undefined) => "undefined_conversion",
            None if !self.overflow.is_empty() => "destination_buffer_full",
            None if is_cut_short && flags & AFTER_OUTPUT != 0 => "after_output",
            None if is_cut_short => "destination_buffer_full",
            None if is_last => "finished",
            None => "source_buffer_empty",
        };
        out
    }
}

fn convert_or_raise(vm: &Vm, this: This, mut source: &[u8], flags: i32) -> Result<Str> {
    let out = this.session().step(&mut source, usize::MAX, flags);
    Str::check_len(vm, out.len())?;
    match Methods::last_error(vm, this) {
        Some(exception) => Err(vm.raise(exception)),
        None => Ok(Str::from_bytes(vm, &out, this.ends().map_or(Encoding::BINARY, |ends| ends.1))),
    }
}

#[ruby_class("Encoding::Converter")]
impl Methods {
    #[method(private)]
    fn initialize(vm: &Vm, this: Data<ConverterData>, arguments: &Args<'_>) -> Result<()> {
        let (transcoder, (held, lookahead, overflow, fault)) = (open(vm, arguments)?, Default::default());
        let session = Session { transcoder, held, lookahead, overflow, status: "source_buffer_empty", fault };
        this.payload().0.replace(Some(session));
        Ok(())
    }

    #[method(singleton)]
    fn search_convpath(vm: &Vm, arguments: &Args<'_>) -> Result<Array> {
        Ok(describe_path(vm, &open(vm, arguments)?))
    }

    #[method(singleton)]
    fn asciicompat_encoding(vm: &Vm, encoding: Value) -> Result<Option<Value>> {
        let encoding = find_encoding(vm, encoding)?.ok().filter(|encoding| !encoding.is_ascii_compatible());
        let is_convertible = |&encoding: &Encoding| {
            encoding.scheme() != Scheme::Dummy
                || jacinth_text::Converter::new(encoding, Encoding::UTF_8, Default::default()).is_some()
        };
        Ok(encoding.filter(is_convertible).map(|from| encoding_object(vm, conversion_path(from, Encoding::UTF_8)[1])))
    }

    #[method]
    fn convpath(vm: &Vm, this: This) -> Array {
        describe_path(vm, &this.session().transcoder)
    }

    #[method]
    fn source_encoding(vm: &Vm, this: This) -> Option<Value> {
        this.ends().map(|ends| encoding_object(vm, ends.0))
    }

    #[method]
    fn destination_encoding(vm: &Vm, this: This) -> Option<Value> {
        this.ends().map(|ends| encoding_object(vm, ends.1))
    }

    #[method]
    fn inspect(vm: &Vm, this: This) -> String {
        let (from, to) = this.ends().map_or(("", ""), |ends| (ends.0.name(), ends.1.name()));
        format!("#<{}: {from} to {to}>", vm.class_name_of(this.0.into()))
    }

    #[method("==")]
    fn equal(this: This, other: Value) -> bool {
        let key = |data: Data<ConverterData>| {
            let transcoder = data.payload().0.borrow().as_ref()?.transcoder.clone();
            Some((transcoder.converter.from, transcoder.converter.to, transcoder.options))
        };
        other.as_data().is_some_and(|other| key(other) == key(this.0))
    }

    #[method]
    fn replacement(vm: &Vm, this: This) -> Result<Str> {
        let transcoder = this.session().transcoder.clone();
        let ((bytes, encoding), target) = (transcoder.replacement(), transcoder.converter.to);
        let is_converted = transcoder.options.replacement.is_some() && target.is_ascii_compatible();
        transcode_if_possible(vm, Str::from_bytes(vm, bytes, encoding), is_converted.then_some(target))
    }

    #[method("replacement=")]
    fn set_replacement(vm: &Vm, this: This, text: Str) -> Result<Str> {
        let mut changed = this.session().transcoder.clone();
        changed.options.set_replacement(vm, text)?;
        if !changed.has_replacement() {
            return Err(vm.error_at("Encoding::UndefinedConversionError", "replacement character setup failed"));
        }
        this.session().transcoder = changed;
        Ok(text)
    }

    #[method]
    fn convert(vm: &Vm, this: This, source: Str) -> Result<Str> {
        if this.session().status == "finished" {
            return Err(vm.argument_error("converter already finished"));
        }
        convert_or_raise(vm, this, source.bytes(), PARTIAL_INPUT)
    }

    #[method]
    fn finish(vm: &Vm, this: This) -> Result<Str> {
        convert_or_raise(vm, this, b"", 0)
    }

    #[method]
    #[expect(clippy::too_many_arguments, reason = "they are the Ruby method's")]
    fn primitive_convert(
        vm: &Vm,
        this: This,
        source: Nilable<Str>,
        target: Unfrozen<Str>,
        offset: Option<Nilable<i64>>,
        room: Option<Nilable<i64>>,
        flags: Option<Value>,
        keywords: Keywords,
    ) -> Result<Value> {
        let keywords = Keywords(keywords.0.or(flags.and_then(Value::as_hash)));
        let flag = |name, flag| if keywords.get(vm, name).is_some_and(Value::is_truthy) { flag } else { 0 };
        let flags = match flags.and_then(Value::non_nil).filter(|flags| flags.as_hash().is_none()) {
            Some(flags) => vm.coerce::<i64>(flags)? as i32,
            None => flag("partial_input", PARTIAL_INPUT) | flag("after_output", AFTER_OUTPUT),
        };
        let size = |given: Option<Nilable<i64>>, default, name| {
            let size = given.and_then(|given| given.0).map_or(Ok(default), usize::try_from);
            size.map_err(|_| vm.argument_error(format!("negative output_{name}")))
        };
        let (offset, room) = (size(offset, target.len(), "byteoffset")?, size(room, usize::MAX, "bytesize")?);
        if offset > target.len() {
            return Err(vm.argument_error("output_byteoffset too big"));
        }
        source.0.filter(|source| !source.is_empty()).map_or(Ok(()), |source| vm.check_frozen(source))?;
        let mut rest = source.0.map_or(&[][..], Str::bytes);
        let out = this.session().step(&mut rest, room, flags);
        source.0.inspect(|source| source.keep(source.len() - rest.len()..source.len()));
        Str::check_len(vm, offset + out.len())?;
        target.resize(vm, offset);
        target.append_bytes(vm, &out);
        this.ends().inspect(|ends| target.set_encoding(ends.1));
        Ok(vm.symbol(this.session().status).into())
    }

    #[method]
    fn primitive_errinfo(vm: &Vm, this: This) -> Array {
        let (session, binary) = (this.session(), |bytes: &[u8]| Str::from_bytes(vm, bytes, Encoding::BINARY).into());
        let details = session.fault.as_ref().map_or([Value::NIL; 4], |fault| {
            [
                vm.value(fault.step.0.name()),
                vm.value(fault.step.1.name()),
                binary(&fault.bytes),
                binary(&fault.lookahead),
            ]
        });
        Array::collect(vm, [vm.symbol(session.status).into()].into_iter().chain(details))
    }

    #[method]
    fn last_error(vm: &Vm, this: This) -> Option<Value> {
        let session = this.session();
        session.fault.as_ref().map(|fault| session.transcoder.exception(vm, fault))
    }

    #[method]
    fn putback(vm: &Vm, this: This, most: Option<Nilable<i64>>) -> Str {
        let mut session = this.session();
        let len = most.and_then(|given| given.0).map_or(usize::MAX, |most| most.max(0) as usize).min(session.lookahead);
        session.lookahead -= len;
        let start = session.held.len() - len;
        let bytes = session.held.split_off(start);
        Str::from_bytes(vm, &bytes, session.transcoder.converter.from)
    }

    #[method]
    fn insert_output(vm: &Vm, this: This, text: Str) -> Result<()> {
        let session = &mut *this.session();
        let fits = insert(&mut session.transcoder.converter, text.bytes(), text.encoding(), &mut session.overflow);
        if fits { Ok(()) } else { Err(vm.argument_error("too big string")) }
    }
}
