//! Dividing a string into fields, lines, characters and bytes.

use super::search::find_text;
use super::substitute::{Matches, Pattern};
use super::{invalid_bytes, require_valid};
use crate::text::match_data::snapshot;
use crate::text::{changed_line_separator, is_space, transcode};
use jacinth_runtime::{Array, Block, CodeRange, Encoding, Keywords, Nilable, Result, Str, Value, Vm, ruby_class};
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;

/// Adds the fields between runs of white space, up to `cuts` of them, and gives the offset of the rest.
#[inline]
fn split_words(vm: &Vm, text: Str, cuts: usize, fields: Array) -> usize {
    let (bytes, mut start) = (text.bytes(), 0);
    let is_gap = |byte: &u8| is_space(*byte);
    loop {
        start += bytes[start..].iter().take_while(|byte| is_gap(byte)).count();
        let Some(len) = bytes[start..].iter().position(is_gap).filter(|_| fields.len() < cuts) else { return start };
        fields.push(vm, text.substring(vm, start..start + len));
        start += len;
    }
}

#[inline]
fn split_at_text(vm: &Vm, text: Str, separator: Str, cuts: usize, fields: Array) -> Result<usize> {
    let mut start = 0;
    while fields.len() < cuts
        && let Some(at) = find_text(vm, text, separator, start)?
    {
        fields.push(vm, text.substring(vm, start..at));
        start = at + separator.len();
    }
    Ok(start)
}

fn split_at_matches(vm: &Vm, text: Str, pattern: Pattern, mut cuts: usize, fields: Array) -> Result<usize> {
    let (mut matches, mut start) = (Matches::new(text, pattern, true), 0);
    while cuts > 0
        && start < text.len()
        && let Some(range) = matches.next(vm)?
    {
        if range.end > start {
            fields.push(vm, text.substring(vm, start.min(range.start)..range.start));
            (1..matches.spans.len())
                .filter_map(|group| matches.group(vm, group))
                .for_each(|group| fields.push(vm, group));
            (start, cuts) = (range.end, cuts - 1);
        }
    }
    Ok(start)
}

/// A paragraph ends with an empty line, and any more of those are dropped.
fn paragraphs(vm: &Vm, text: Str, chomp: bool, mut each: impl FnMut(Str) -> Result<()>) -> Result<()> {
    let newline = |at: usize| {
        [&b"\n"[..], b"\r\n"].iter().find(|end| text.bytes()[at..].starts_with(end)).map(|end| at + end.len())
    };
    let mut start = 0;
    while start < text.len() {
        let ending = (start..text.len()).find_map(|at| Some((at, newline(newline(at)?)?)));
        let (at, end) = ending.unwrap_or((text.len(), text.len()));
        each(text.substring(vm, start..if chomp { at } else { end }))?;
        start = std::iter::successors(Some(end), |&at| newline(at)).last().unwrap_or(end);
    }
    Ok(())
}

/// Hands each line to `each`.
fn lines(
    vm: &Vm,
    text: Str,
    separator: Option<Nilable<Str>>,
    keywords: Keywords,
    mut each: impl FnMut(Str) -> Result<()>,
) -> Result<()> {
    let chomp = keywords.0.is_some() && keywords.only(vm, ["chomp"])?[0].is_some_and(Value::is_truthy);
    let text = snapshot(vm, text);
    let newline =
        || Str::from_bytes(vm, text.encoding().encode(b'\n'.into(), &mut [0; 4]).unwrap_or(b"\n"), text.encoding());
    let Some(separator) =
        separator.or_else(|| changed_line_separator(vm)).map_or_else(|| Some(newline()), |given| given.0)
    else {
        return each(text.dup(vm));
    };
    let is_paragraph = separator.is_empty();
    if is_paragraph && text.encoding().is_ascii_compatible() {
        return paragraphs(vm, text, chomp, each);
    }
    let separator =
        if is_paragraph { transcode(vm, Str::new(vm, "\n\n"), text.encoding())? } else { snapshot(vm, separator) };
    let mut start = 0;
    while start < text.len() {
        let Some(at) = find_text(vm, text, separator, start)? else {
            return each(text.substring(vm, start..text.len()));
        };
        let has_return = at > start && separator.bytes() == b"\n" && text.bytes()[at - 1] == b'\r';
        let end = at + separator.len();
        each(text.substring(vm, start..if chomp { at - usize::from(has_return) } else { end }))?;
        start = end;
    }
    Ok(())
}

/// The parts, or else the receiver after the block has been given each.
fn deliver(vm: &Vm, this: Str, parts: Array, block: Block) -> Result<Value> {
    let Some(block) = block else { return Ok(parts.into()) };
    parts.iter().try_for_each(|part| vm.call_block(block, &[part]).map(drop)).map(|()| this.into())
}

fn pieces(vm: &Vm, text: Str, lengths: impl Iterator<Item = usize>) -> Array {
    let ranges = lengths.scan(0, |end, len| Some::<Range<usize>>(std::mem::replace(end, *end + len)..*end));
    let parts = Array::with_capacity(vm, if text.is_ascii() { text.len() } else { 0 });
    ranges.for_each(|range| parts.push(vm, text.substring(vm, range)));
    parts
}

#[ruby_class("String")]
impl Splitting {
    #[method]
    fn split(vm: &Vm, this: Str, pattern: Option<Value>, limit: Option<i64>, block: Block) -> Result<Value> {
        let default = vm.global("$;").value.get().non_nil().filter(|_| Value::from(pattern).is_nil());
        default.map_or(Ok(()), |_| vm.warn_in("deprecated", "$; is set to non-nil value"))?;
        let pattern = default.or(pattern.and_then(Value::non_nil));
        let pattern = pattern.map(|pattern| Pattern::new(vm, pattern)).transpose()?;
        let (limit, fields) = (limit.unwrap_or(0), Array::with_capacity(vm, 6));
        let cuts = if limit > 0 { limit as usize - 1 } else { usize::MAX };
        require_valid(vm, this)?;
        let rest = match pattern {
            _ if cuts == 0 => 0,
            None => split_words(vm, this, cuts, fields),
            Some(Pattern::Text(separator)) if separator.bytes() == b" " => split_words(vm, this, cuts, fields),
            Some(Pattern::Text(separator)) if !separator.is_empty() => {
                require_valid(vm, separator)?;
                split_at_text(vm, this, separator, cuts, fields)?
            }
            Some(pattern) => split_at_matches(vm, this, pattern, cuts, fields)?,
        };
        if rest < this.len() || (limit != 0 && !this.is_empty()) {
            fields.push(vm, this.substring(vm, rest..this.len()));
        }
        while limit == 0 && fields.at(-1).as_str().is_some_and(Str::is_empty) {
            fields.pop();
        }
        deliver(vm, this, fields, block)
    }

    #[method]
    fn lines(vm: &Vm, this: Str, separator: Option<Nilable<Str>>, keywords: Keywords, block: Block) -> Result<Value> {
        let found = Array::new(vm);
        lines(vm, this, separator, keywords, |line| match block {
            Some(block) => vm.call_block(block, &[line.into()]).map(drop),
            None => {
                found.push(vm, line);
                Ok(())
            }
        })?;
        Ok(if block.is_some() { this.into() } else { found.into() })
    }

    #[method]
    fn each_line(vm: &Vm, this: Str, arguments: &jacinth_runtime::Args<'_>) -> Result<Value> {
        if arguments.block.is_none() {
            return arguments
                .prepend(vm, vm.symbol("each_line").into(), |all| vm.send(this.into(), vm.symbol("to_enum"), all));
        }
        let (values, keywords) = arguments.split_keywords();
        vm.check_arity(values.len(), 0, 1)?;
        Self::lines(vm, this, values.first().map(|&value| vm.coerce(value)).transpose()?, keywords, arguments.block)
    }

    #[method]
    fn chars(vm: &Vm, this: Str, block: Block) -> Result<Value> {
        deliver(vm, this, pieces(vm, this, this.encoding().chars(this.bytes()).map(<[u8]>::len)), block)
    }

    #[method]
    fn grapheme_clusters(vm: &Vm, this: Str, block: Block) -> Result<Value> {
        if this.encoding().unit_len() > 1 && this.code_range() == CodeRange::Valid {
            let clusters = Self::grapheme_clusters(vm, transcode(vm, this, Encoding::UTF_8)?, None)?;
            let restore = |cluster| transcode(vm, vm.coerce(cluster)?, this.encoding());
            return deliver(
                vm,
                this,
                Array::try_collect(vm, vm.coerce::<Array>(clusters)?.iter().map(restore))?,
                block,
            );
        } else if this.encoding() != Encoding::UTF_8 && !this.is_ascii() {
            return Self::chars(vm, this, block);
        }
        let chunks = this.bytes().utf8_chunks();
        let lengths = chunks
            .flat_map(|chunk| chunk.valid().graphemes(true).map(str::len).chain(chunk.invalid().iter().map(|_| 1)));
        deliver(vm, this, pieces(vm, this, lengths), block)
    }

    #[method]
    fn bytes(vm: &Vm, this: Str, block: Block) -> Result<Value> {
        Array::check_len(vm, this.len())?;
        deliver(vm, this, Array::collect(vm, this.bytes().iter().map(|&byte| i32::from(byte))), block)
    }

    #[method]
    fn codepoints(vm: &Vm, this: Str, block: Block) -> Result<Value> {
        let encoding = this.encoding();
        if this.code_range() == CodeRange::Ascii || encoding.is_single_byte() {
            return Self::bytes(vm, this, block);
        }
        let code = |character| {
            encoding.decode(character).map(|(code, _)| vm.value(code)).ok_or_else(|| invalid_bytes(vm, this))
        };
        deliver(vm, this, Array::try_collect(vm, encoding.chars(this.bytes()).map(code))?, block)
    }

    /// The character at an offset, for `each_char`; nil at the end.
    #[method("__char_at", hidden)]
    fn char_at(vm: &Vm, this: Str, offset: i64) -> Option<Str> {
        let rest = this.bytes().get(offset as usize..).filter(|rest| !rest.is_empty())?;
        Some(this.substring(vm, offset as usize..offset as usize + this.encoding().char_len(rest)))
    }
}
