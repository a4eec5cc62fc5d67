//! Finding text and patterns in a string.

use super::slice::require_boundary;
use super::{byte_offset, char_index, is_boundary};
use crate::text::match_data::whole;
use crate::text::regexp::{self, Regexp, clear_last_match};
use jacinth_regexp::{Direction, Spans, Want};
use jacinth_runtime::{Args, Array, Builtin, CodeRange, Rest, Result, Str, Symbol, Unfrozen, Value, Vm, ruby_class};
use memchr::memmem;
use std::ops::Range;

/// Short needles and haystacks do not repay the set-up of a vector search.
#[inline]
pub(crate) fn find_bytes(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match *needle {
        [] => Some(0),
        [byte] if haystack.len() <= 16 => haystack.iter().position(|&other| other == byte),
        [byte] => memchr::memchr(byte, haystack),
        [first, ..] => {
            let mut from = 0;
            // A first byte that is common in the text is a poor guide, and then the vector search repays itself.
            for _ in 0..16 {
                let at = from + memchr::memchr(first, &haystack[from..])?;
                if haystack[at..].starts_with(needle) {
                    return Some(at);
                }
                from = at + 1;
            }
            Some(from + memmem::find(&haystack[from..], needle)?)
        }
    }
}

/// The offset of `part` at or behind `from`.
#[inline]
pub(super) fn find_text(vm: &Vm, text: Str, part: Str, mut from: usize) -> Result<Option<usize>> {
    text.compatible_encoding(vm, part)?;
    while let Some(at) = text.bytes().get(from..).and_then(|rest| find_bytes(rest, part.bytes())).map(|at| from + at) {
        if is_boundary(text, at) && is_boundary(text, at + part.len()) {
            return Ok(Some(at));
        }
        from = at + 1;
    }
    Ok(None)
}

/// The offset of `part` at or before `from`.
fn find_text_backward(vm: &Vm, text: Str, part: Str, from: usize) -> Result<Option<usize>> {
    text.compatible_encoding(vm, part)?;
    let mut end = text.len().min(from + part.len());
    while let Some(at) = memmem::rfind(&text.bytes()[..end], part.bytes()) {
        if is_boundary(text, at) && is_boundary(text, at + part.len()) {
            return Ok(Some(at));
        }
        end = at + part.len() - 1;
    }
    Ok(None)
}

/// Finds a String or a Regexp from the offset that `from` gives once the pattern is converted.
#[inline]
fn find(
    vm: &Vm,
    text: Str,
    pattern: Value,
    direction: Direction,
    from: impl FnOnce() -> Result<Option<usize>>,
) -> Result<Option<Range<usize>>> {
    if let Some(regexp) = Regexp::of(pattern) {
        let (mut spans, from) = (Spans::new(), from()?);
        let Some(from) = from else {
            clear_last_match(vm);
            return Ok(None);
        };
        return Ok(regexp.find(vm, text, from, direction, Want::Whole, &mut spans)?.then(|| whole(&spans)));
    }
    let part: Str = vm.coerce(pattern)?;
    let found = match (from()?, direction) {
        (None, _) => None,
        (Some(from), Direction::Backward) => find_text_backward(vm, text, part, from)?,
        (Some(from), _) => find_text(vm, text, part, from)?,
    };
    Ok(found.map(|at| at..at + part.len()))
}

fn checked_offset(vm: &Vm, text: Str, offset: i64) -> Result<Option<usize>> {
    let offset = usize::try_from(if offset < 0 { offset + text.len() as i64 } else { offset }).ok();
    offset
        .filter(|&offset| offset <= text.len())
        .map(|offset| require_boundary(vm, text, offset).map(|()| offset))
        .transpose()
}

#[inline]
fn has_prefix(vm: &Vm, text: Str, prefix: Str) -> Result<bool> {
    text.compatible_encoding(vm, prefix)?;
    Ok(text.bytes().starts_with(prefix.bytes()) && is_boundary(text, prefix.len()))
}

#[inline]
pub(super) fn has_suffix(vm: &Vm, text: Str, suffix: Str) -> Result<bool> {
    text.compatible_encoding(vm, suffix)?;
    Ok(text.bytes().ends_with(suffix.bytes()) && is_boundary(text, text.len() - suffix.len()))
}

/// The middle is a copy of `pattern` where that is the String that was found.
fn three_parts(vm: &Vm, text: Str, pattern: Value, middle: Range<usize>) -> Array {
    let found = pattern
        .as_str()
        .filter(|_| !middle.is_empty())
        .map_or_else(|| text.substring(vm, middle.clone()), |part| part.dup(vm));
    Array::collect(vm, [text.substring(vm, 0..middle.start), found, text.substring(vm, middle.end..text.len())])
}

/// Finishes a method that shortens its receiver, and gives nil where it does not.
#[inline]
pub(super) fn shorten(this: Unfrozen<Str>, range: Range<usize>) -> Option<Str> {
    (range.len() < this.len()).then(|| {
        this.keep(range);
        *this
    })
}

fn without_prefix(vm: &Vm, text: Str, prefix: Str) -> Result<Range<usize>> {
    let is_there = prefix.code_range() != CodeRange::Broken && has_prefix(vm, text, prefix)?;
    Ok(if is_there { prefix.len() } else { 0 }..text.len())
}

fn without_suffix(vm: &Vm, text: Str, suffix: Str) -> Result<Range<usize>> {
    Ok(0..text.len() - if has_suffix(vm, text, suffix)? { suffix.len() } else { 0 })
}

#[ruby_class("String")]
impl Searching {
    #[method]
    fn index(vm: &Vm, this: Str, pattern: Value, from: Option<i64>) -> Result<Option<usize>> {
        let found = find(vm, this, pattern, Direction::Forward, || Ok(byte_offset(this, from.unwrap_or(0))))?;
        Ok(found.map(|range| char_index(this, range.start)))
    }

    #[method]
    fn rindex(vm: &Vm, this: Str, pattern: Value, from: Option<i64>) -> Result<Option<usize>> {
        let from = from.unwrap_or(i64::MAX);
        let found = find(vm, this, pattern, Direction::Backward, || {
            Ok(byte_offset(this, from).or((from > 0).then_some(this.len())))
        })?;
        Ok(found.map(|range| char_index(this, range.start)))
    }

    #[method]
    fn byteindex(vm: &Vm, this: Str, pattern: Value, from: Option<i64>) -> Result<Option<usize>> {
        Ok(find(vm, this, pattern, Direction::Forward, || checked_offset(vm, this, from.unwrap_or(0)))?
            .map(|range| range.start))
    }

    #[method]
    fn byterindex(vm: &Vm, this: Str, pattern: Value, from: Option<i64>) -> Result<Option<usize>> {
        let from = || checked_offset(vm, this, from.unwrap_or(i64::MAX).min(this.len() as i64));
        Ok(find(vm, this, pattern, Direction::Backward, from)?.map(|range| range.start))
    }

    #[method("include?")]
    fn includes(vm: &Vm, this: Str, part: Str) -> Result<bool> {
        Ok(find_text(vm, this, part, 0)?.is_some())
    }

    #[method("start_with?")]
    fn starts_with(vm: &Vm, this: Str, prefixes: Rest<'_>) -> Result<bool> {
        for &prefix in prefixes {
            let is_there = match Regexp::of(prefix) {
                Some(regexp) => regexp.find(vm, this, 0, Direction::Anchored, Want::Nothing, &mut Spans::new())?,
                None => has_prefix(vm, this, vm.coerce(prefix)?)?,
            };
            if is_there {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[method("end_with?")]
    fn ends_with(vm: &Vm, this: Str, suffixes: Rest<'_>) -> Result<bool> {
        for &suffix in suffixes {
            if has_suffix(vm, this, vm.coerce(suffix)?)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[method]
    fn delete_prefix(vm: &Vm, this: Str, prefix: Str) -> Result<Str> {
        Ok(this.substring(vm, without_prefix(vm, this, prefix)?))
    }

    #[method("delete_prefix!")]
    fn delete_prefix_in_place(vm: &Vm, this: Unfrozen<Str>, prefix: Str) -> Result<Option<Str>> {
        Ok(shorten(this, without_prefix(vm, *this, prefix)?))
    }

    #[method]
    fn delete_suffix(vm: &Vm, this: Str, suffix: Str) -> Result<Str> {
        Ok(this.substring(vm, without_suffix(vm, this, suffix)?))
    }

    #[method("delete_suffix!")]
    fn delete_suffix_in_place(vm: &Vm, this: Unfrozen<Str>, suffix: Str) -> Result<Option<Str>> {
        Ok(shorten(this, without_suffix(vm, *this, suffix)?))
    }

    #[method]
    fn partition(vm: &Vm, this: Str, pattern: Value) -> Result<Array> {
        let found = find(vm, this, pattern, Direction::Forward, || Ok(Some(0)))?;
        Ok(three_parts(vm, this, pattern, found.unwrap_or(this.len()..this.len())))
    }

    #[method]
    fn rpartition(vm: &Vm, this: Str, pattern: Value) -> Result<Array> {
        Ok(three_parts(
            vm,
            this,
            pattern,
            find(vm, this, pattern, Direction::Backward, || Ok(Some(this.len())))?.unwrap_or(0..0),
        ))
    }

    #[method("=~")]
    fn position(vm: &Vm, this: Value, pattern: Value) -> Result<Value> {
        match Regexp::of(pattern) {
            Some(regexp) => regexp::Methods::position(vm, regexp, this).map(|index| vm.value(index)),
            None if pattern.as_str().is_some() => Err(vm.type_error("wrong argument type String (expected Regexp)")),
            None => vm.call(pattern, "=~", &[this]),
        }
    }

    #[method]
    fn r#match(vm: &Vm, this: Value, pattern: Value, rest: &Args<'_>) -> Result<Value> {
        let regexp = Regexp::from_pattern(vm, pattern)?;
        if rest.len == 0 && regexp.value().is_exactly(Builtin::Regexp) {
            return regexp::Methods::r#match(vm, regexp, this, None, rest.block);
        }
        rest.prepend(vm, this, |arguments| vm.send(regexp.value(), vm.symbol("match"), arguments))
    }

    #[method("match?")]
    fn matches(vm: &Vm, this: Value, pattern: Value, from: Option<i64>) -> Result<bool> {
        regexp::Methods::matches(vm, Regexp::from_pattern(vm, pattern)?, this, from)
    }
}

/// Those that may set their caller's `$~`, which core Ruby cannot.
#[ruby_class("Symbol")]
impl SymbolSearching {
    #[method("=~")]
    fn position(vm: &Vm, this: Symbol, pattern: Value) -> Result<Value> {
        Searching::position(vm, this.to_str(vm).into(), pattern)
    }

    #[method]
    fn r#match(vm: &Vm, this: Symbol, pattern: Value, rest: &Args<'_>) -> Result<Value> {
        Searching::r#match(vm, this.to_str(vm).into(), pattern, rest)
    }

    #[method("start_with?")]
    fn starts_with(vm: &Vm, this: Symbol, prefixes: Rest<'_>) -> Result<bool> {
        Searching::starts_with(vm, this.to_str(vm), prefixes)
    }

    #[method("[]", alias = "slice")]
    fn at(vm: &Vm, this: Symbol, position: Value, second: Option<Value>) -> Result<Option<Str>> {
        super::slice::Slicing::at(vm, this.to_str(vm), position, second)
    }
}
