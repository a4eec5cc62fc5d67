//! StringScanner. Unless its anchor is fixed, patterns see only the text from the position on.

use jacinth_core::text::regexp::Regexp;
use jacinth_regexp::{Direction, Span, Spans, Want};
use jacinth_runtime::{
    Allocator, Array, Builtin, Data, Encoding, Hash, Keywords, Rest, Result, Str, Trace, Tracer, Value, Vm, ruby_class,
};
use std::cell::{Cell, RefCell};
use std::ops::Range;

pub(crate) fn define(vm: &Vm) -> Result<()> {
    let class = vm.define_class("StringScanner", Builtin::Object);
    class.set_allocator(Allocator::Native(|vm, class| Ok(Data::new(vm, class, Scanner::default()).into())));
    let error = vm.define_class("StringScanner::Error", Builtin::StandardError);
    vm.class(Builtin::Object).define_constant(vm, "ScanError", error);
    class.define_constant(vm, "Version", vm.value("3.1.8").freeze());
    class.define_constant(vm, "Id", vm.value("$Id$").freeze());
    Moving::define(vm);
    Matching::define(vm);
    Results::define(vm);
    jacinth_core::objects::require(vm, "strscan/strscan".as_ref()).map(drop)
}

#[derive(Default)]
struct Scanner {
    text: Cell<Option<Str>>,
    position: Cell<usize>,
    has_fixed_anchor: Cell<bool>,
    is_matched: Cell<bool>,
    /// The position before the last match.
    previous: Cell<usize>,
    /// Where the spans count from.
    origin: Cell<usize>,
    /// The last match's Regexp, if it had one.
    pattern: Cell<Value>,
    spans: RefCell<Spans>,
}

impl Trace for Scanner {
    const NAME: &'static str = "StringScanner";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.text.get().into(), self.pattern.get()]);
    }
}

type Handle = Data<Scanner>;

impl Scanner {
    #[inline(always)]
    fn text(&self, vm: &Vm) -> Result<Str> {
        self.text.get().ok_or_else(|| vm.argument_error("uninitialized StringScanner object"))
    }

    #[inline(always)]
    fn rest<'a>(&self, vm: &Vm) -> Result<&'a [u8]> {
        Ok(self.text(vm)?.bytes().get(self.position.get()..).unwrap_or_default())
    }

    /// The text may have shrunk since the range was found.
    #[inline(always)]
    fn part(&self, vm: &Vm, range: Range<usize>) -> Option<Str> {
        let text = self.text.get().filter(|text| range.start <= text.len())?;
        Some(text.substring(vm, range.start..range.end.min(text.len())))
    }

    fn move_to(&self, position: usize) {
        self.position.set(position);
        self.is_matched.set(false);
    }

    /// Records a match of no Regexp, at this range of the rest.
    #[inline(always)]
    fn note(&self, range: Range<usize>) {
        let mut spans = self.spans.borrow_mut();
        spans.clear();
        spans.push(Span::new(range));
        self.origin.set(self.position.get());
        self.previous.set(self.position.get());
        self.pattern.set(Value::NIL);
        self.is_matched.set(true);
    }

    /// Matches and passes `len` bytes, if that is any.
    #[inline(always)]
    fn take(&self, len: usize) -> Option<Range<usize>> {
        self.is_matched.set(false);
        let start = (len > 0).then_some(self.position.get())?;
        self.note(0..len);
        self.position.set(start + len);
        Some(start..start + len)
    }

    #[inline(always)]
    fn span(&self, group: usize) -> Option<Range<usize>> {
        let range = self.spans.borrow().get(group).filter(|_| self.is_matched.get())?.range()?;
        Some(self.origin.get() + range.start..self.origin.get() + range.end)
    }

    fn group(&self, vm: &Vm, group: usize) -> Option<Str> {
        self.part(vm, self.span(group)?)
    }

    fn group_named(&self, name: &[u8]) -> Option<usize> {
        Regexp::of(self.pattern.get())?.group_named(name, |group| self.span(group).is_some())
    }
}

/// Gives the range from the position to the match's end.
#[inline(always)]
fn attempt(
    vm: &Vm,
    this: Handle,
    pattern: Value,
    direction: Direction,
    advances: bool,
) -> Result<Option<Range<usize>>> {
    this.is_matched.set(false);
    let Some(regexp) = Regexp::of(pattern) else { return attempt_text(vm, this, pattern, direction, advances) };
    let (text, position) = (this.text(vm)?, this.position.get());
    if position > text.len() {
        return Ok(None);
    }
    // A slow search lets other threads run, so the scanner's own spans are not lent to it.
    let mut spans = Spans::new();
    let (found, origin) = match this.has_fixed_anchor.get() {
        true => (regexp.search(vm, text, position, direction, Want::Groups, &mut spans)?, 0),
        false => (regexp.search_tail(vm, text, position, direction, &mut spans)?, position),
    };
    if !found {
        return Ok(None);
    }
    let end = origin + spans[0].range().unwrap_or_default().end;
    this.spans.replace(spans);
    this.origin.set(origin);
    this.previous.set(position);
    this.is_matched.set(true);
    if this.pattern.replace(pattern) != pattern {
        vm.barrier_for(this.into(), pattern);
    }
    this.position.set(if advances { end } else { position });
    Ok(Some(position..end))
}

fn attempt_text(
    vm: &Vm,
    this: Handle,
    pattern: Value,
    direction: Direction,
    advances: bool,
) -> Result<Option<Range<usize>>> {
    let part: Str = vm.coerce(pattern)?;
    let (text, position) = (this.text(vm)?, this.position.get());
    text.compatible_encoding(vm, part)?;
    let Some(rest) = text.bytes().get(position..) else { return Ok(None) };
    let start = match direction {
        Direction::Anchored => rest.starts_with(part.bytes()).then_some(0),
        _ => memchr::memmem::find_iter(rest, part.bytes()).find(|&at| text.encoding().is_boundary(rest, at)),
    };
    let Some(end) = start.map(|start| start + part.len()) else { return Ok(None) };
    this.note(end - part.len()..end);
    this.position.set(position + if advances { end } else { 0 });
    Ok(Some(position..position + end))
}

#[inline(always)]
fn scan(vm: &Vm, this: Handle, pattern: Value, direction: Direction, advances: bool, as_text: bool) -> Result<Value> {
    let Some(range) = attempt(vm, this, pattern, direction, advances)? else { return Ok(Value::NIL) };
    Ok(if as_text { this.part(vm, range).into() } else { vm.value(range.len()) })
}

fn scan_integer(vm: &Vm, this: Handle, radix: u32) -> Result<Value> {
    let (encoding, rest) = (this.text(vm)?.encoding(), this.rest(vm)?);
    if !encoding.is_ascii_compatible() {
        let message = format!("ASCII incompatible encoding: {}", encoding.name());
        return Err(vm.error_at("Encoding::CompatibilityError", message));
    }
    let is_digit = |byte: &&u8| char::from(**byte).is_digit(radix);
    let mut start = usize::from(matches!(rest, [b'-' | b'+', ..]));
    if radix == 16 && matches!(&rest[start..], [b'0', b'x', digit, ..] if is_digit(&digit)) {
        start += 2;
    }
    let digits = rest[start..].iter().take_while(is_digit).count();
    let Some(range) = this.take(if digits == 0 { 0 } else { start + digits }) else { return Ok(Value::NIL) };
    let text = String::from_utf8_lossy(&rest[..range.len()]);
    match i64::from_str_radix(&text, radix) {
        Ok(number) => Ok(vm.integer(number)),
        Err(_) => vm.call(Str::new(vm, &text), "to_i", &[vm.value(radix)]),
    }
}

#[ruby_class("StringScanner")]
impl Moving {
    #[method(private)]
    fn initialize(vm: &Vm, this: Handle, text: Str, options: Option<Value>) {
        let fixed_anchor = Keywords(options.and_then(Value::as_hash)).get(vm, "fixed_anchor");
        this.has_fixed_anchor.set(fixed_anchor.is_some_and(Value::is_truthy));
        Moving::set_string(vm, this, text);
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: Handle, original: Handle) {
        this.text.set(original.text.get());
        this.position.set(original.position.get());
        this.has_fixed_anchor.set(original.has_fixed_anchor.get());
        this.is_matched.set(original.is_matched.get());
        this.previous.set(original.previous.get());
        this.origin.set(original.origin.get());
        this.pattern.set(original.pattern.get());
        let spans = original.spans.borrow().clone();
        this.spans.replace(spans);
        this.barrier(vm);
    }

    #[method("must_C_version", singleton)]
    fn must_be_native(this: Value) -> Value {
        this
    }

    #[method]
    fn string(vm: &Vm, this: Handle) -> Result<Str> {
        this.text(vm)
    }

    #[method("string=")]
    fn set_string(vm: &Vm, this: Handle, text: Str) -> Str {
        this.text.set(Some(text));
        this.barrier(vm);
        this.move_to(0);
        text
    }

    #[method(alias = "<<")]
    fn concat(vm: &Vm, this: Handle, more: Str) -> Result<Handle> {
        vm.check_frozen(this.text(vm)?)?;
        this.text(vm)?.append(vm, more).map(|()| this)
    }

    #[method("fixed_anchor?")]
    fn has_fixed_anchor(this: Handle) -> bool {
        this.has_fixed_anchor.get()
    }

    #[method(alias = "pointer")]
    fn pos(this: Handle) -> usize {
        this.position.get()
    }

    #[method("pos=", alias = "pointer=")]
    fn set_pos(vm: &Vm, this: Handle, position: i64) -> Result<i64> {
        let len = this.text(vm)?.len() as i64;
        let position = if position < 0 { position + len } else { position };
        if !(0..=len).contains(&position) {
            return Err(vm.range_error("index out of range"));
        }
        this.position.set(position as usize);
        Ok(position)
    }

    #[method]
    fn charpos(vm: &Vm, this: Handle) -> Result<usize> {
        let text = this.text(vm)?;
        Ok(text.encoding().count(&text.bytes()[..this.position.get().min(text.len())], text.code_range()))
    }

    #[method]
    fn reset(this: Handle) -> Handle {
        this.move_to(0);
        this
    }

    #[method]
    fn terminate(vm: &Vm, this: Handle) -> Result<Handle> {
        this.move_to(this.text(vm)?.len());
        Ok(this)
    }

    #[method]
    fn unscan(vm: &Vm, this: Handle) -> Result<Handle> {
        if !this.is_matched.get() {
            return Err(
                vm.error_at("StringScanner::Error", "unscan error: can't unscan: previous match record not exist")
            );
        }
        this.move_to(this.previous.get());
        Ok(this)
    }

    #[method("eos?")]
    fn is_at_end(vm: &Vm, this: Handle) -> Result<bool> {
        Ok(this.rest(vm)?.is_empty())
    }

    #[method("rest?")]
    fn has_rest(vm: &Vm, this: Handle) -> Result<bool> {
        Ok(!this.rest(vm)?.is_empty())
    }

    #[method("beginning_of_line?", alias = "bol?")]
    fn is_at_line_start(vm: &Vm, this: Handle) -> Result<Option<bool>> {
        Ok(this.text(vm)?.bytes().get(..this.position.get()).map(|before| matches!(before, [] | [.., b'\n'])))
    }

    #[method]
    fn rest(vm: &Vm, this: Handle) -> Result<Option<Str>> {
        Moving::peek(vm, this, i64::MAX)
    }

    #[method]
    fn rest_size(vm: &Vm, this: Handle) -> Result<usize> {
        Ok(this.rest(vm)?.len())
    }

    #[method]
    fn peek(vm: &Vm, this: Handle, len: i64) -> Result<Option<Str>> {
        let len = usize::try_from(len).map_err(|_| vm.argument_error("negative string size (or size too big)"))?;
        let start = this.position.get().min(this.text(vm)?.len());
        Ok(this.part(vm, start..start + len))
    }

    #[method]
    fn peek_byte(vm: &Vm, this: Handle) -> Result<Option<u8>> {
        Ok(this.rest(vm)?.first().copied())
    }

    #[method]
    fn inspect(vm: &Vm, this: Handle) -> Result<String> {
        let class = vm.class_name_of(this.into());
        let Some(text) = this.text.get() else { return Ok(format!("#<{class} >")) };
        let (position, rest) = (this.position.get(), this.rest(vm)?);
        if rest.is_empty() {
            return Ok(format!("#<{class} fin>"));
        }
        let show = |parts: [&[u8]; 2]| vm.inspect(Str::from_bytes(vm, &parts.concat(), Encoding::BINARY).into());
        let dots = |len: usize| if len > 5 { &b"..."[..] } else { b"" };
        let before = match position {
            0 => String::new(),
            _ => show([dots(position), &text.bytes()[position.saturating_sub(5)..position]])? + " ",
        };
        let after = show([&rest[..rest.len().min(5)], dots(rest.len())])?;
        Ok(format!("#<{class} {position}/{} {before}@ {after}>", text.len()))
    }
}

#[ruby_class("StringScanner")]
impl Matching {
    #[method]
    fn scan(vm: &Vm, this: Handle, pattern: Value) -> Result<Value> {
        scan(vm, this, pattern, Direction::Anchored, true, true)
    }

    #[method]
    fn skip(vm: &Vm, this: Handle, pattern: Value) -> Result<Value> {
        scan(vm, this, pattern, Direction::Anchored, true, false)
    }

    #[method]
    fn check(vm: &Vm, this: Handle, pattern: Value) -> Result<Value> {
        scan(vm, this, pattern, Direction::Anchored, false, true)
    }

    #[method("match?")]
    fn matches(vm: &Vm, this: Handle, pattern: Value) -> Result<Value> {
        scan(vm, this, pattern, Direction::Anchored, false, false)
    }

    #[method]
    fn scan_until(vm: &Vm, this: Handle, pattern: Value) -> Result<Value> {
        scan(vm, this, pattern, Direction::Forward, true, true)
    }

    #[method]
    fn skip_until(vm: &Vm, this: Handle, pattern: Value) -> Result<Value> {
        scan(vm, this, pattern, Direction::Forward, true, false)
    }

    #[method]
    fn check_until(vm: &Vm, this: Handle, pattern: Value) -> Result<Value> {
        scan(vm, this, pattern, Direction::Forward, false, true)
    }

    #[method("exist?")]
    fn exists(vm: &Vm, this: Handle, pattern: Value) -> Result<Value> {
        scan(vm, this, pattern, Direction::Forward, false, false)
    }

    #[method]
    fn scan_full(vm: &Vm, this: Handle, pattern: Value, advances: bool, as_text: bool) -> Result<Value> {
        scan(vm, this, pattern, Direction::Anchored, advances, as_text)
    }

    #[method]
    fn search_full(vm: &Vm, this: Handle, pattern: Value, advances: bool, as_text: bool) -> Result<Value> {
        scan(vm, this, pattern, Direction::Forward, advances, as_text)
    }

    #[method]
    fn getch(vm: &Vm, this: Handle) -> Result<Option<Str>> {
        let rest = this.rest(vm)?;
        let len = if rest.is_empty() { 0 } else { this.text(vm)?.encoding().char_len(rest) };
        Ok(this.take(len).and_then(|range| this.part(vm, range)))
    }

    #[method]
    fn get_byte(vm: &Vm, this: Handle) -> Result<Option<Str>> {
        Ok(this.take(this.rest(vm)?.len().min(1)).and_then(|range| this.part(vm, range)))
    }

    #[method]
    fn scan_byte(vm: &Vm, this: Handle) -> Result<Option<u8>> {
        let rest = this.rest(vm)?;
        Ok(this.take(rest.len().min(1)).map(|_| rest[0]))
    }

    #[method(private)]
    fn scan_base10_integer(vm: &Vm, this: Handle) -> Result<Value> {
        scan_integer(vm, this, 10)
    }

    #[method(private)]
    fn scan_base16_integer(vm: &Vm, this: Handle) -> Result<Value> {
        scan_integer(vm, this, 16)
    }
}

#[ruby_class("StringScanner")]
impl Results {
    #[method("matched?")]
    fn is_matched(this: Handle) -> bool {
        this.is_matched.get()
    }

    #[method]
    fn matched(vm: &Vm, this: Handle) -> Option<Str> {
        this.group(vm, 0)
    }

    #[method]
    fn matched_size(this: Handle) -> Option<usize> {
        this.span(0).map(|range| range.len())
    }

    #[method]
    fn pre_match(vm: &Vm, this: Handle) -> Option<Str> {
        this.part(vm, 0..this.span(0)?.start)
    }

    #[method]
    fn post_match(vm: &Vm, this: Handle) -> Option<Str> {
        this.part(vm, this.span(0)?.end..usize::MAX)
    }

    #[method]
    fn size(this: Handle) -> Option<usize> {
        this.is_matched.get().then(|| this.spans.borrow().len())
    }

    #[method("[]")]
    fn at(vm: &Vm, this: Handle, group: Value) -> Result<Option<Str>> {
        let Some(size) = Results::size(this) else { return Ok(None) };
        let number = match group.as_symbol().map(|name| name.bytes(vm)).or(group.as_str().map(Str::bytes)) {
            Some(name) => Some(this.group_named(name).ok_or_else(|| {
                vm.index_error(format!("undefined group name reference: {}", String::from_utf8_lossy(name)))
            })?),
            None => {
                let index: i64 = vm.coerce(group)?;
                usize::try_from(if index < 0 { index + size as i64 } else { index }).ok()
            }
        };
        Ok(number.and_then(|number| this.group(vm, number)))
    }

    #[method]
    fn values_at(vm: &Vm, this: Handle, groups: Rest<'_>) -> Result<Option<Array>> {
        let values = || Array::try_collect(vm, groups.iter().map(|&group| Results::at(vm, this, group)));
        this.is_matched.get().then(values).transpose()
    }

    #[method]
    fn captures(vm: &Vm, this: Handle) -> Option<Array> {
        Results::size(this).map(|size| Array::collect(vm, (1..size).map(|group| this.group(vm, group))))
    }

    #[method]
    fn named_captures(vm: &Vm, this: Handle) -> Result<Hash> {
        let captures = Hash::new(vm);
        for (name, _) in Regexp::of(this.pattern.get()).into_iter().flat_map(|regexp| regexp.names(vm)) {
            captures.insert(vm, name, this.group_named(name.bytes()).and_then(|group| this.group(vm, group)))?;
        }
        Ok(captures)
    }
}
