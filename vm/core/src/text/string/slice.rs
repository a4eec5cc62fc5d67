//! Reading and replacing parts of a string by position.

use super::search::find_text;
use super::{byte_offset, char_count, invalid_bytes, is_boundary};
use crate::numeric::integer::low_word;
use crate::text::match_data::group_number;
use crate::text::regexp::Regexp;
use jacinth_regexp::{Direction, Spans, Want};
use jacinth_runtime::{CodeRange, Integer, Rest, Result, Str, Unfrozen, Unwind, Value, Vm, ruby_class};
use std::ops::Range;

/// The first index and the count that a Range picks from `len()` items. The count may reach past the end.
#[inline]
fn range_extent(vm: &Vm, range: jacinth_runtime::Range, len: impl Fn() -> usize) -> Result<Option<(i64, i64)>> {
    let end = |value: Value| value.non_nil().map(|value| vm.coerce::<i64>(value)).transpose();
    let (first, last) = (end(range.first())?.unwrap_or(0), end(range.last())?);
    let absolute = |index: i64| if index < 0 { index + len() as i64 } else { index };
    let end = last.map_or(i64::MAX, |last| absolute(last).saturating_add((!range.is_exclusive()).into()));
    Ok(Some(absolute(first)).filter(|&first| first >= 0).map(|first| (first, end.saturating_sub(first).max(0))))
}

#[inline]
fn clip(len: usize, first: i64, count: i64) -> Option<Range<usize>> {
    let start =
        usize::try_from(if first < 0 { first + len as i64 } else { first }).ok().filter(|&start| start <= len)?;
    Some(start..start + usize::try_from(count).ok()?.min(len - start))
}

/// The bytes of up to `count` characters from the index `first`.
#[inline]
fn char_range(text: Str, first: i64, count: i64) -> Option<Range<usize>> {
    if text.is_ascii() {
        return clip(text.len(), first, count);
    }
    let (start, count) = (byte_offset(text, first)?, usize::try_from(count).ok()?);
    Some(
        start
            ..text
                .encoding()
                .offset(&text.bytes()[start..], text.code_range(), count)
                .map_or(text.len(), |len| start + len),
    )
}

/// The bytes that the arguments of `[]` stand for.
#[inline]
fn locate(vm: &Vm, text: Str, position: Value, second: Option<Value>) -> Result<Option<Range<usize>>> {
    if position.is_heap() {
        if let Some(range) = position.as_range(vm).filter(|_| second.is_none()) {
            return Ok(
                range_extent(vm, range, || char_count(text))?.and_then(|(first, count)| char_range(text, first, count))
            );
        } else if let Some(regexp) = Regexp::of(position) {
            return locate_match(vm, text, regexp, second);
        } else if let Some(part) = position.as_str().filter(|_| second.is_none()) {
            return Ok(find_text(vm, text, part, 0)?.map(|start| start..start + part.len()));
        }
    }
    let first = vm.coerce(position)?;
    Ok(match second {
        Some(count) => {
            let count = vm.coerce(count)?;
            char_range(text, first, count)
        }
        None => char_range(text, first, 1).filter(|range| !range.is_empty()),
    })
}

fn locate_match(vm: &Vm, text: Str, regexp: Regexp, group: Option<Value>) -> Result<Option<Range<usize>>> {
    let (mut spans, want) = (Spans::new(), if group.is_some() { Want::Groups } else { Want::Whole });
    if !regexp.find(vm, text, 0, Direction::Forward, want, &mut spans)? {
        return Ok(None);
    }
    let is_set = |group: usize| spans[group].range().is_some();
    let number = group.map_or(Ok(Some(0)), |group| group_number(vm, regexp.value(), group, spans.len(), is_set))?;
    let number = number.filter(|&number| number > 0 || group.and_then(Value::as_fixnum).is_none_or(|index| index == 0));
    Ok(number.and_then(|number| spans[number].range()).filter(|range| range.end <= text.len()))
}

fn out_of_string(vm: &Vm, index: i64) -> Unwind {
    vm.index_error(format!("index {index} out of string"))
}

fn out_of_range(vm: &Vm, range: Value) -> Unwind {
    vm.inspect(range).map_or_else(std::convert::identity, |range| vm.range_error(format!("{range} out of range")))
}

fn replace_part(vm: &Vm, text: Str, range: Range<usize>, part: Str) -> Result<()> {
    let encoding = text.compatible_encoding(vm, part)?;
    Str::check_len(vm, text.len() + part.len())?;
    let stays_ascii = text.known_code_range() == CodeRange::Ascii && part.is_ascii();
    text.splice(vm, range, if part == text { part.dup(vm) } else { part }.bytes());
    text.set_encoding(encoding);
    if stays_ascii {
        text.set_code_range(CodeRange::Ascii);
    }
    Ok(())
}

/// The bytes that a Range, or an offset and a length, stand for.
fn locate_bytes(vm: &Vm, text: Str, position: Value, len: Option<i64>) -> Result<Option<Range<usize>>> {
    let extent = match (len, position.as_range(vm)) {
        (None, Some(range)) => range_extent(vm, range, || text.len())?,
        _ => Some((vm.coerce(position)?, len.unwrap_or(1))),
    };
    Ok(extent.and_then(|(first, count)| clip(text.len(), first, count)))
}

pub(super) fn require_boundary(vm: &Vm, text: Str, offset: usize) -> Result<()> {
    if is_boundary(text, offset) {
        Ok(())
    } else {
        Err(vm.index_error(format!("offset {offset} does not land on character boundary")))
    }
}

fn splice_range(vm: &Vm, text: Str, position: &[Value]) -> Result<Range<usize>> {
    let len = position.get(1).map(|&len| vm.coerce::<i64>(len)).transpose()?;
    if len.is_none() {
        vm.coerce::<jacinth_runtime::Range>(position[0])?;
    }
    let range = match (locate_bytes(vm, text, position[0], len)?, len) {
        (Some(range), _) => range,
        (_, Some(len @ ..0)) => return Err(vm.index_error(format!("negative length {len}"))),
        (_, Some(_)) => return Err(out_of_string(vm, vm.coerce(position[0])?)),
        _ => return Err(out_of_range(vm, position[0])),
    };
    require_boundary(vm, text, range.start)?;
    require_boundary(vm, text, range.end).map(|()| range)
}

#[ruby_class("String")]
impl Slicing {
    #[method("[]", alias = "slice")]
    pub(super) fn at(vm: &Vm, this: Str, position: Value, second: Option<Value>) -> Result<Option<Str>> {
        Ok(locate(vm, this, position, second)?.map(|range| this.substring(vm, range)))
    }

    #[method("slice!")]
    fn cut(vm: &Vm, this: Unfrozen<Str>, position: Value, second: Option<Value>) -> Result<Option<Str>> {
        Ok(locate(vm, *this, position, second)?.map(|range| {
            let part = this.substring(vm, range.clone());
            match range.start {
                0 => this.keep(range.end..this.len()),
                _ if range.end == this.len() => this.keep(0..range.start),
                _ => this.splice(vm, range, b""),
            }
            part
        }))
    }

    #[method("[]=")]
    fn store(vm: &Vm, this: Unfrozen<Str>, position: Value, second: Value, third: Option<Value>) -> Result<Value> {
        let (second, given) = third.map_or((None, second), |third| (Some(second), third));
        let part: Str = vm.coerce(given)?;
        let is_index = position.as_range(vm).is_none() && position.as_str().is_none() && Regexp::of(position).is_none();
        let range = match locate(vm, *this, position, second.or(is_index.then_some(1.into())))? {
            Some(range) => range,
            None if is_index => {
                return Err(match second.and_then(Value::as_fixnum) {
                    Some(len @ ..0) => vm.index_error(format!("negative length {len}")),
                    _ => out_of_string(vm, vm.coerce(position)?),
                });
            }
            None if position.as_str().is_some() => return Err(vm.index_error("string not matched")),
            None if position.as_range(vm).is_some() => return Err(out_of_range(vm, position)),
            None => return Err(vm.index_error("regexp not matched")),
        };
        replace_part(vm, *this, range, part).map(|()| given)
    }

    #[method]
    fn insert(vm: &Vm, this: Unfrozen<Str>, index: i64, part: Str) -> Result<Str> {
        let index = if index < 0 { index + 1 } else { index }.wrapping_add(if index == -1 {
            char_count(*this) as i64
        } else {
            0
        });
        let offset = byte_offset(*this, index).ok_or_else(|| out_of_string(vm, index))?;
        replace_part(vm, *this, offset..offset, part).map(|()| *this)
    }

    #[method]
    fn prepend(vm: &Vm, this: Unfrozen<Str>, parts: Rest<'_>) -> Result<Str> {
        let front = Str::with_capacity(vm, 0, this.encoding());
        parts.iter().try_for_each(|&part| front.append(vm, vm.coerce(part)?))?;
        replace_part(vm, *this, 0..0, front).map(|()| *this)
    }

    #[method]
    fn byteslice(vm: &Vm, this: Str, position: Value, len: Option<i64>) -> Result<Option<Str>> {
        let may_be_empty = len.is_some() || position.as_range(vm).is_some();
        let range = locate_bytes(vm, this, position, len)?.filter(|range| may_be_empty || !range.is_empty());
        Ok(range.map(|range| this.substring(vm, range)))
    }

    #[method]
    fn bytesplice(vm: &Vm, this: Unfrozen<Str>, arguments: Rest<'_>) -> Result<Str> {
        let split = match arguments {
            [_, _] => 1,
            [first, _, _] => 1 + usize::from(first.as_integer().is_some()),
            [_, _, _, _, _] => 2,
            _ => {
                return Err(vm.argument_error(format!(
                    "wrong number of arguments (given {}, expected 2, 3, or 5)",
                    arguments.len()
                )));
            }
        };
        let mut part: Str = vm.coerce(arguments[split])?;
        if arguments.len() > split + 1 {
            part = part.substring(vm, splice_range(vm, part, &arguments[split + 1..])?);
        }
        replace_part(vm, *this, splice_range(vm, *this, &arguments[..split])?, part).map(|()| *this)
    }

    #[method(intrinsic = StringGetByte)]
    fn getbyte(this: Str, offset: i64) -> Option<u8> {
        this.bytes().get(clip(this.len(), offset, 0)?.start).copied()
    }

    #[method]
    fn setbyte(vm: &Vm, this: Unfrozen<Str>, offset: i64, byte: Integer) -> Result<Integer> {
        let range =
            clip(this.len(), offset, 1).filter(|range| !range.is_empty()).ok_or_else(|| out_of_string(vm, offset))?;
        let stays_ascii = this.known_code_range() == CodeRange::Ascii && (low_word(byte) as u8).is_ascii();
        this.modify(vm)[range.start] = low_word(byte) as u8;
        if stays_ascii {
            this.set_code_range(CodeRange::Ascii);
        }
        Ok(byte)
    }

    #[method]
    fn chr(vm: &Vm, this: Str) -> Str {
        this.substring(vm, 0..this.encoding().char_len(this.bytes()))
    }

    #[method]
    fn ord(vm: &Vm, this: Str) -> Result<u32> {
        match this.encoding().decode(this.bytes()) {
            Some((code, _)) => Ok(code),
            None if this.is_empty() => Err(vm.argument_error("empty string")),
            None => Err(invalid_bytes(vm, this)),
        }
    }

    #[method]
    fn reverse(vm: &Vm, this: Str) -> Str {
        let result = Str::from_bytes(vm, this.bytes(), this.encoding());
        let mut rest = result.modify(vm);
        if this.is_ascii() {
            rest.reverse();
            result.set_code_range(CodeRange::Ascii);
            return result;
        }
        for character in this.encoding().chars(this.bytes()) {
            rest.split_off_mut(rest.len() - character.len()..)
                .into_iter()
                .for_each(|place| place.copy_from_slice(character));
        }
        result
    }

    #[method("reverse!")]
    fn reverse_in_place(vm: &Vm, this: Unfrozen<Str>) -> Str {
        this.replace(vm, Self::reverse(vm, *this));
        *this
    }
}
