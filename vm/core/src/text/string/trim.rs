//! Trimming and padding the ends of a string.

use super::search::{has_suffix, shorten};
use super::translate::CharSet;
use super::{Builder, char_count};
use crate::text::{changed_line_separator, is_space};
use jacinth_runtime::{CodeRange, Nilable, Rest, Result, Str, Unfrozen, Vm, ruby_class};
use std::ops::Range;

/// The code of the character that ends at `end`, if that is valid, and its start.
#[inline]
fn char_before(text: Str, end: usize) -> Option<(Option<u32>, usize)> {
    let last = end.checked_sub(1)?;
    let start = if text.is_ascii() { last } else { text.encoding().char_start(text.bytes(), last) };
    Some((text.encoding().decode(&text.bytes()[start..]).map(|(code, _)| code), start))
}

/// Where the text before `end` ends without a last `byte`.
#[inline]
fn without(text: Str, end: usize, byte: u8) -> usize {
    char_before(text, end).filter(|(code, _)| *code == Some(byte.into())).map_or(end, |(_, start)| start)
}

#[inline]
fn stripped(vm: &Vm, text: Str, selectors: Rest<'_>, left: bool, right: bool) -> Result<Range<usize>> {
    let is_blank = |byte: u8| is_space(byte) || byte == 0;
    if selectors.is_empty() && text.is_ascii() {
        let bytes = text.bytes();
        let start = bytes.iter().take_while(|&&byte| left && is_blank(byte)).count();
        return Ok(
            start..bytes.len() - bytes[start..].iter().rev().take_while(|&&byte| right && is_blank(byte)).count()
        );
    }
    let set = (!selectors.is_empty()).then(|| CharSet::new(vm, text, selectors)).transpose()?;
    let goes =
        |code: u32| set.as_ref().map_or_else(|| u8::try_from(code).is_ok_and(is_blank), |set| set.contains(code));
    if right && text.code_range() == CodeRange::Broken {
        return Err(
            vm.error_at("Encoding::CompatibilityError", format!("invalid byte sequence in {}", text.encoding().name()))
        );
    }
    let (mut start, mut end) = (0, text.len());
    while left && let Some((_, len)) = text.encoding().decode(&text.bytes()[start..]).filter(|&(code, _)| goes(code)) {
        start += len;
    }
    while right
        && end > start
        && let Some((_, before)) = char_before(text, end).filter(|(code, _)| code.is_some_and(goes))
    {
        end = before;
    }
    Ok(start..end)
}

#[inline]
fn chomped(vm: &Vm, text: Str, separator: Option<Nilable<Str>>) -> Result<Range<usize>> {
    let mut end = text.len();
    match separator.or_else(|| changed_line_separator(vm)).map(|given| given.0) {
        Some(None) => {}
        Some(Some(separator)) if separator.is_empty() => {
            while without(text, end, b'\n') < end {
                end = without(text, without(text, end, b'\n'), b'\r');
            }
        }
        Some(Some(separator)) if separator.bytes() != b"\n" => {
            end -= if has_suffix(vm, text, separator)? { separator.len() } else { 0 }
        }
        _ => end = without(text, without(text, end, b'\n'), b'\r'),
    }
    Ok(0..end)
}

fn chopped(text: Str) -> Range<usize> {
    match char_before(text, text.len()) {
        Some((Some(0x0a), start)) => 0..without(text, start, b'\r'),
        last => 0..last.map_or(0, |(_, start)| start),
    }
}

/// Pads to `width`, with `share` of the padding's length before the text.
#[inline]
fn justify(vm: &Vm, text: Str, width: i64, padding: Option<Str>, share: fn(usize) -> usize) -> Result<Str> {
    if let Some(padding) = padding {
        text.compatible_encoding(vm, padding)?;
    }
    let missing = usize::try_from(width).unwrap_or(0).saturating_sub(char_count(text));
    if text.len().saturating_add(missing) > Str::MAX_LEN {
        return Err(vm.argument_error("argument too big"));
    }
    let mut out = Builder::new(vm, text, text.len() + missing);
    let pad = |out: &mut Builder<'_>, count: usize| match padding {
        Some(padding) if padding.is_empty() => Err(vm.argument_error("zero width padding")),
        Some(padding) if padding.len() > 1 || !padding.is_ascii() => padding
            .encoding()
            .chars(padding.bytes())
            .cycle()
            .take(count)
            .try_for_each(|character| out.push(padding, character)),
        None if !text.encoding().is_ascii_compatible() => (0..count)
            .try_for_each(|_| out.push(text, text.encoding().encode(b' '.into(), &mut [0; 4]).unwrap_or(b" "))),
        _ => out.fill(padding.map_or(b' ', |padding| padding.bytes()[0]), count),
    };
    pad(&mut out, share(missing))?;
    out.push_str(text)?;
    pad(&mut out, missing - share(missing))?;
    Ok(out.finish())
}

#[ruby_class("String")]
impl Trimming {
    #[method]
    fn strip(vm: &Vm, this: Str, selectors: Rest<'_>) -> Result<Str> {
        Ok(this.substring(vm, stripped(vm, this, selectors, true, true)?))
    }

    #[method]
    fn lstrip(vm: &Vm, this: Str, selectors: Rest<'_>) -> Result<Str> {
        Ok(this.substring(vm, stripped(vm, this, selectors, true, false)?))
    }

    #[method]
    fn rstrip(vm: &Vm, this: Str, selectors: Rest<'_>) -> Result<Str> {
        Ok(this.substring(vm, stripped(vm, this, selectors, false, true)?))
    }

    #[method("strip!")]
    fn strip_in_place(vm: &Vm, this: Unfrozen<Str>, selectors: Rest<'_>) -> Result<Option<Str>> {
        Ok(shorten(this, stripped(vm, *this, selectors, true, true)?))
    }

    #[method("lstrip!")]
    fn lstrip_in_place(vm: &Vm, this: Unfrozen<Str>, selectors: Rest<'_>) -> Result<Option<Str>> {
        Ok(shorten(this, stripped(vm, *this, selectors, true, false)?))
    }

    #[method("rstrip!")]
    fn rstrip_in_place(vm: &Vm, this: Unfrozen<Str>, selectors: Rest<'_>) -> Result<Option<Str>> {
        Ok(shorten(this, stripped(vm, *this, selectors, false, true)?))
    }

    #[method]
    fn chomp(vm: &Vm, this: Str, separator: Option<Nilable<Str>>) -> Result<Str> {
        Ok(this.substring(vm, chomped(vm, this, separator)?))
    }

    #[method("chomp!")]
    fn chomp_in_place(vm: &Vm, this: Unfrozen<Str>, separator: Option<Nilable<Str>>) -> Result<Option<Str>> {
        Ok(shorten(this, chomped(vm, *this, separator)?))
    }

    #[method]
    fn chop(vm: &Vm, this: Str) -> Str {
        this.substring(vm, chopped(this))
    }

    #[method("chop!")]
    fn chop_in_place(this: Unfrozen<Str>) -> Option<Str> {
        shorten(this, chopped(*this))
    }

    #[method]
    fn ljust(vm: &Vm, this: Str, width: i64, padding: Option<Str>) -> Result<Str> {
        justify(vm, this, width, padding, |_| 0)
    }

    #[method]
    fn rjust(vm: &Vm, this: Str, width: i64, padding: Option<Str>) -> Result<Str> {
        justify(vm, this, width, padding, |missing| missing)
    }

    #[method]
    fn center(vm: &Vm, this: Str, width: i64, padding: Option<Str>) -> Result<Str> {
        justify(vm, this, width, padding, |missing| missing / 2)
    }
}
