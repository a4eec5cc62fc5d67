//! `sub`, `gsub` and `scan`.

use super::Builder;
use super::search::find_text;
use crate::text::match_data::{MatchData, group_number, snapshot, whole};
use crate::text::regexp::{Regexp, modified};
use jacinth_regexp::{Direction, Span, Spans, Want};
use jacinth_runtime::{Array, Block, Hash, MatchHolder, Proc, Result, Str, Unfrozen, Value, Vm, ruby_class};
use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) enum Pattern {
    Text(Str),
    Regexp(Regexp),
}

impl Pattern {
    #[inline]
    pub fn new(vm: &Vm, value: Value) -> Result<Pattern> {
        match Regexp::of(value) {
            Some(regexp) => Ok(Pattern::Regexp(regexp)),
            None => vm.try_str(value)?.map(Pattern::Text).ok_or_else(|| vm.wrong_type(value, "Regexp")),
        }
    }

    fn value(self) -> Value {
        match self {
            Pattern::Text(text) => text.into(),
            Pattern::Regexp(regexp) => regexp.value(),
        }
    }
}

/// The successive matches in a text that does not change meanwhile.
pub(super) struct Matches {
    text: Str,
    pattern: Pattern,
    want: Want,
    from: usize,
    pub spans: Spans,
}

impl Matches {
    #[inline]
    pub fn new(text: Str, pattern: Pattern, wants_groups: bool) -> Matches {
        Matches {
            text,
            pattern,
            want: if wants_groups { Want::Groups } else { Want::Whole },
            from: 0,
            spans: Spans::new(),
        }
    }

    #[inline]
    pub fn next(&mut self, vm: &Vm) -> Result<Option<Range<usize>>> {
        let found = match self.pattern {
            _ if self.from > self.text.len() => false,
            Pattern::Regexp(regexp) => {
                regexp.search(vm, self.text, self.from, Direction::Forward, self.want, &mut self.spans)?
            }
            Pattern::Text(part) => {
                self.spans.clear();
                self.spans.extend(find_text(vm, self.text, part, self.from)?.map(|at| Span::new(at..at + part.len())));
                !self.spans.is_empty()
            }
        };
        Ok(found.then(|| whole(&self.spans)).inspect(|range| {
            // `\K` in a look-behind can give a match that lies wholly before the place where the search began.
            let step = if range.is_empty() || range.end == self.from {
                self.text.encoding().char_len(&self.text.bytes()[range.end..]).max(1)
            } else {
                0
            };
            self.from = range.end + step;
        }))
    }

    pub fn group(&self, vm: &Vm, group: usize) -> Option<Str> {
        self.spans[group].range().map(|range| self.text.substring(vm, range))
    }
}

/// Keeps the caller's `$~` up to date, making a MatchData only where Ruby code could see it.
struct LastMatch {
    holder: Option<MatchHolder>,
    spans: Spans,
    data: Value,
}

impl LastMatch {
    #[inline]
    fn new(vm: &Vm) -> LastMatch {
        LastMatch { holder: vm.match_holder(), spans: Spans::new(), data: Value::NIL }
    }

    #[inline]
    fn note(&mut self, matches: &Matches) {
        if self.holder.is_some() {
            self.spans.clear();
            self.spans.extend(&matches.spans);
        }
    }

    #[inline]
    fn publish(&mut self, vm: &Vm, matches: &Matches) {
        let Some(holder) = self.holder else { return };
        if !self.spans.is_empty() {
            self.data = MatchData::create(vm, matches.pattern.value(), matches.text, &self.spans).into();
            self.spans.clear();
        }
        holder.set(vm, self.data);
    }
}

#[derive(Clone, Copy)]
enum Replacement {
    Plain(Str),
    /// With backslashes.
    Template(Str),
    Table(Hash),
    Block(Proc),
}

impl Replacement {
    #[inline]
    fn new(vm: &Vm, value: Option<Value>, block: Block) -> Result<Replacement> {
        let Some(value) = value else {
            return block
                .map(Replacement::Block)
                .ok_or_else(|| vm.argument_error("wrong number of arguments (given 1, expected 2)"));
        };
        if let Some(table) = if value.as_str().is_some() { None } else { vm.try_hash(value)? } {
            return Ok(Replacement::Table(table));
        }
        let text: Str = vm.coerce(value)?;
        Ok(if text.bytes().contains(&b'\\') { Replacement::Template(text) } else { Replacement::Plain(text) })
    }
}

fn expand(vm: &Vm, out: &mut Builder<'_>, template: Str, matches: &Matches) -> Result<()> {
    let (mut rest, text, spans) = (template.bytes(), matches.text, &matches.spans);
    let has_names = matches!(matches.pattern, Pattern::Regexp(regexp) if !regexp.compiled().engine.names().is_empty());
    while let Some(at) = rest.iter().position(|&byte| byte == b'\\') {
        out.push(template, &rest[..at])?;
        let (range, len) = match rest[at + 1..] {
            [b'0' | b'&', ..] => (spans[0].range(), 2),
            [digit @ b'1'..=b'9', ..] => {
                (spans.get(usize::from(digit - b'0')).filter(|_| !has_names).and_then(|span| span.range()), 2)
            }
            [b'`', ..] => (Some(0..whole(spans).start), 2),
            [b'\'', ..] => (Some(whole(spans).end..text.len()), 2),
            [b'+', ..] => (spans[1..].iter().rev().find_map(|span| span.range()), 2),
            [b'k', b'<', ref name @ ..] => {
                let len = memchr::memchr(b'>', name)
                    .ok_or_else(|| vm.runtime_error("invalid group name reference format"))?;
                let name = Str::from_bytes(vm, &name[..len], template.encoding()).into();
                let group = group_number(vm, matches.pattern.value(), name, spans.len(), |group| {
                    spans[group].range().is_some()
                })?;
                (group.and_then(|group| spans[group].range()), len + 4)
            }
            ref after => {
                out.push_ascii(b"\\")?;
                (None, 1 + usize::from(after.first() == Some(&b'\\')))
            }
        };
        out.push(text, &text.bytes()[range.unwrap_or_default()])?;
        rest = &rest[at + len..];
    }
    out.push(template, rest)
}

/// `None` where nothing matches.
#[inline]
fn substitute(vm: &Vm, this: Str, pattern: Value, replacement: Replacement, is_global: bool) -> Result<Option<Str>> {
    let (pattern, mut last) = (Pattern::new(vm, pattern)?, LastMatch::new(vm));
    let mut matches =
        Matches::new(this, pattern, last.holder.is_some() || matches!(replacement, Replacement::Template(_)));
    let Some(mut range) = matches.next(vm)? else {
        last.publish(vm, &matches);
        return Ok(None);
    };
    if matches!(replacement, Replacement::Table(_) | Replacement::Block(_)) {
        matches.text = snapshot(vm, this);
    }
    let text = matches.text;
    let (mut out, mut done) = (Builder::new(vm, text, text.len() + 15), 0);
    loop {
        last.note(&matches);
        out.push(text, &text.bytes()[done.min(range.start)..range.start])?;
        done = range.end;
        match replacement {
            Replacement::Plain(part) => out.push_str(part)?,
            Replacement::Template(template) => expand(vm, &mut out, template, &matches)?,
            Replacement::Table(table) => {
                let key = text.substring(vm, range).value();
                out.push_str(vm.to_s(table.get(vm, key)?.map_or_else(|| vm.call(table, "[]", &[key]), Ok)?)?)?;
            }
            Replacement::Block(block) => {
                last.publish(vm, &matches);
                out.push_str(vm.to_s(vm.call_block(block, &[text.substring(vm, range).into()])?)?)?;
            }
        }
        if this.len() != text.len() {
            return Err(modified(vm));
        }
        let Some(next) = (if is_global { matches.next(vm)? } else { None }) else { break };
        range = next;
    }
    last.publish(vm, &matches);
    out.push(text, &text.bytes()[done..])?;
    Ok(Some(out.finish()))
}

fn store(vm: &Vm, this: Unfrozen<Str>, result: Option<Str>) -> Result<Value> {
    vm.check_frozen(*this)?;
    Ok(result.map(|result| this.replace(vm, result)).map(|()| *this).into())
}

#[ruby_class("String")]
impl Substitution {
    #[method]
    fn sub(vm: &Vm, this: Str, pattern: Value, replacement: Option<Value>, block: Block) -> Result<Str> {
        Ok(substitute(vm, this, pattern, Replacement::new(vm, replacement, block)?, false)?
            .unwrap_or_else(|| this.dup(vm)))
    }

    #[method("sub!")]
    fn sub_in_place(
        vm: &Vm,
        this: Unfrozen<Str>,
        pattern: Value,
        replacement: Option<Value>,
        block: Block,
    ) -> Result<Value> {
        store(vm, this, substitute(vm, *this, pattern, Replacement::new(vm, replacement, block)?, false)?)
    }

    #[method]
    fn gsub(vm: &Vm, this: Str, pattern: Value, replacement: Option<Value>, block: Block) -> Result<Value> {
        if replacement.is_none() && block.is_none() {
            return vm.call(this, "to_enum", &[vm.symbol("gsub").into(), pattern]);
        }
        Ok(substitute(vm, this, pattern, Replacement::new(vm, replacement, block)?, true)?
            .unwrap_or_else(|| this.dup(vm))
            .into())
    }

    #[method("gsub!")]
    fn gsub_in_place(
        vm: &Vm,
        this: Unfrozen<Str>,
        pattern: Value,
        replacement: Option<Value>,
        block: Block,
    ) -> Result<Value> {
        if replacement.is_none() && block.is_none() {
            return vm.call(*this, "to_enum", &[vm.symbol("gsub!").into(), pattern]);
        }
        store(vm, this, substitute(vm, *this, pattern, Replacement::new(vm, replacement, block)?, true)?)
    }

    #[method]
    fn scan(vm: &Vm, this: Str, pattern: Value, block: Block) -> Result<Value> {
        let (pattern, mut last) = (Pattern::new(vm, pattern)?, LastMatch::new(vm));
        let mut matches = Matches::new(if block.is_some() { snapshot(vm, this) } else { this }, pattern, true);
        let found = block.is_none().then(|| Array::new(vm));
        while matches.next(vm)?.is_some() {
            last.note(&matches);
            let item = match matches.spans.len() {
                1 => Value::from(matches.group(vm, 0)),
                len => Array::collect(vm, (1..len).map(|group| matches.group(vm, group))).into(),
            };
            found.inspect(|found| found.push(vm, item));
            if let Some(block) = block {
                last.publish(vm, &matches);
                vm.call_block(block, &[item])?;
            }
        }
        last.publish(vm, &matches);
        Ok(found.map_or(this.into(), Value::from))
    }
}
