//! The methods that take sets of characters such as `a-z`: `count`, `delete`, `squeeze` and `tr`.

use super::{invalid_bytes, require_valid, update};
use jacinth_runtime::{CodeRange, Encoding, Rest, Result, Str, Unfrozen, Vm, ruby_class};
use smallvec::SmallVec;

/// One argument such as `^a-z_`.
struct Selector {
    is_negated: bool,
    /// The first and last code of each range, in the order written.
    ranges: SmallVec<(u32, u32), 8>,
}

impl Selector {
    #[inline]
    fn new(vm: &Vm, source: Str, may_negate: bool) -> Result<Selector> {
        require_valid(vm, source)?;
        let (encoding, mut rest) = (source.encoding(), source.bytes());
        let take = |rest: &mut &[u8]| encoding.decode(rest).map(|(code, len)| (*rest = &rest[len..], code).1);
        // Steps over `mark` where something follows it that `accepts`.
        let skip = |rest: &mut &[u8], mark: u8, accepts: fn(u32) -> bool| {
            let mut after = *rest;
            let is_there =
                take(&mut after) == Some(mark.into()) && encoding.decode(after).is_some_and(|(code, _)| accepts(code));
            *rest = if is_there { after } else { rest };
            is_there
        };
        let mut selector =
            Selector { is_negated: may_negate && skip(&mut rest, b'^', |_| true), ranges: SmallVec::new() };
        loop {
            skip(&mut rest, b'\\', |code| matches!(code, 0x2d | 0x5c | 0x5e));
            let Some(first) = take(&mut rest) else { return Ok(selector) };
            let last = if skip(&mut rest, b'-', |_| true) { take(&mut rest).unwrap_or(first) } else { first };
            if last < first {
                let [first, last] = [first, last].map(|code| char::from_u32(code).unwrap_or('?'));
                return Err(vm.argument_error(format!("invalid range \"{first}-{last}\" in string transliteration")));
            }
            selector.ranges.push((first, last));
        }
    }

    fn contains(&self, code: u32) -> bool {
        self.ranges.iter().any(|&(first, last)| (first..=last).contains(&code)) != self.is_negated
    }

    /// A bit for each ASCII member.
    #[inline]
    fn ascii(&self) -> u128 {
        let from = |code: u32| u128::MAX.checked_shl(code).unwrap_or(0);
        let bits =
            self.ranges.iter().fold(0, |bits, &(first, last)| bits | (from(first) & !from(last.saturating_add(1))));
        if self.is_negated { !bits } else { bits }
    }

    /// Where `code` last stands in the list that the ranges spell out.
    fn position(&self, code: u32) -> Option<usize> {
        let step = |(before, found): (usize, Option<usize>), &(first, last): &(u32, u32)| {
            let here = (first..=last).contains(&code).then(|| before + (code - first) as usize);
            (before + (last - first) as usize + 1, here.or(found))
        };
        self.ranges.iter().fold((0, None), step).1
    }

    /// The code at `position` in that list, or else its last.
    fn at(&self, mut position: usize) -> Option<u32> {
        for &(first, last) in &self.ranges {
            if position <= (last - first) as usize {
                return Some(first + position as u32);
            }
            position -= (last - first) as usize + 1;
        }
        self.ranges.last().map(|&(_, last)| last)
    }
}

/// The characters that several selectors have in common.
pub(super) struct CharSet {
    ascii: [u64; 2],
    selectors: SmallVec<Selector, 1>,
}

impl CharSet {
    #[inline]
    pub fn new(vm: &Vm, text: Str, sources: Rest<'_>) -> Result<CharSet> {
        let (mut ascii, mut selectors) = (u128::MAX, SmallVec::new());
        for &source in sources {
            let source = vm.coerce(source)?;
            text.compatible_encoding(vm, source)?;
            let selector = Selector::new(vm, source, true)?;
            ascii &= selector.ascii();
            selectors.push(selector);
        }
        Ok(CharSet { ascii: [ascii as u64, (ascii >> 64) as u64], selectors })
    }

    #[inline]
    fn has_ascii(&self, byte: u8) -> bool {
        self.ascii[usize::from(byte >> 6 & 1)] >> (byte & 63) & 1 != 0
    }

    #[inline]
    pub fn contains(&self, code: u32) -> bool {
        if code < 128 {
            self.has_ascii(code as u8)
        } else {
            self.selectors.iter().all(|selector| selector.contains(code))
        }
    }
}

/// A copy with each code replaced by what `map` gives, or dropped.
#[inline]
fn map_codes(
    vm: &Vm,
    text: Str,
    encoding: Encoding,
    stays_ascii: bool,
    mut map: impl FnMut(u32) -> Option<u32>,
) -> Result<Str> {
    if stays_ascii {
        let result = Str::from_bytes(vm, text.bytes(), encoding);
        let (out, mut len) = (result.modify(vm), 0);
        for &byte in text.bytes() {
            let mapped = map((byte & 0x7f).into());
            out[len] = mapped.unwrap_or(0) as u8;
            len += usize::from(mapped.is_some());
        }
        result.keep(0..len);
        result.set_code_range(CodeRange::Ascii);
        return Ok(result);
    }
    let (result, mut rest) = (Str::with_capacity(vm, text.len(), encoding), text.bytes());
    while !rest.is_empty() {
        let (code, len) = text.encoding().decode(rest).ok_or_else(|| invalid_bytes(vm, text))?;
        Str::check_len(vm, result.len() + 4)?;
        map(code).inspect(|&code| result.append_bytes(vm, encoding.encode(code, &mut [0; 4]).unwrap_or_default()));
        rest = &rest[len..];
    }
    Ok(result)
}

fn translate(vm: &Vm, text: Str, from: Str, to: Str, squeezes: bool) -> Result<Str> {
    text.compatible_encoding(vm, from)?;
    let encoding = text.compatible_encoding(vm, to)?;
    let (sources, targets) = (Selector::new(vm, from, true)?, Selector::new(vm, to, false)?);
    let (ascii, mut previous) = (sources.ascii(), None);
    if text.is_ascii() && to.is_ascii() && !to.is_empty() && !squeezes && !sources.is_negated && from.is_ascii() {
        let spell = |&(first, last): &(u32, u32)| first as u8..=last as u8;
        let mut table: [u8; 128] = std::array::from_fn(|code| code as u8);
        let replacements =
            targets.ranges.iter().flat_map(spell).chain(std::iter::repeat(targets.at(usize::MAX).unwrap_or(0) as u8));
        sources
            .ranges
            .iter()
            .flat_map(spell)
            .zip(replacements)
            .for_each(|(source, target)| table[usize::from(source)] = target);
        return map_codes(vm, text, encoding, true, |code| Some(table[code as usize & 0x7f].into()));
    }
    map_codes(vm, text, encoding, text.is_ascii() && to.is_ascii(), |code| {
        if if code < 128 { ascii >> code & 1 == 0 } else { !sources.contains(code) } {
            previous = None;
            return Some(code);
        }
        let target = targets.at(sources.position(code).unwrap_or(usize::MAX));
        target.filter(|_| std::mem::replace(&mut previous, target) != target || !squeezes)
    })
}

#[ruby_class("String")]
impl Translation {
    #[method]
    fn count(vm: &Vm, this: Str, selectors: Rest<'_>) -> Result<usize> {
        vm.check_arity(selectors.len(), 1, usize::MAX)?;
        let (set, encoding) = (CharSet::new(vm, this, selectors)?, this.encoding());
        let is_bytewise = this.is_ascii() || encoding == Encoding::UTF_8 || encoding.is_single_byte();
        match selectors[0].as_str().map(Str::bytes) {
            Some(&[byte @ ..0x80]) if selectors.len() == 1 && is_bytewise => {
                Ok(memchr::memchr_iter(byte, this.bytes()).count())
            }
            _ if this.is_ascii() => Ok(this.bytes().iter().filter(|&&byte| set.has_ascii(byte)).count()),
            _ => {
                require_valid(vm, this)?;
                let codes = encoding.chars(this.bytes()).filter_map(|character| encoding.decode(character));
                Ok(codes.filter(|&(code, _)| set.contains(code)).count())
            }
        }
    }

    #[method]
    fn delete(vm: &Vm, this: Str, selectors: Rest<'_>) -> Result<Str> {
        vm.check_arity(selectors.len(), 1, usize::MAX)?;
        let set = CharSet::new(vm, this, selectors)?;
        map_codes(vm, this, this.encoding(), this.is_ascii(), |code| (!set.contains(code)).then_some(code))
    }

    #[method("delete!")]
    fn delete_in_place(vm: &Vm, this: Unfrozen<Str>, selectors: Rest<'_>) -> Result<Option<Str>> {
        Ok(update(vm, this, Self::delete(vm, *this, selectors)?))
    }

    #[method]
    fn squeeze(vm: &Vm, this: Str, selectors: Rest<'_>) -> Result<Str> {
        let (set, mut previous) = (CharSet::new(vm, this, selectors)?, None);
        map_codes(vm, this, this.encoding(), this.is_ascii(), |code| {
            (previous.replace(code) != Some(code) || !set.contains(code)).then_some(code)
        })
    }

    #[method("squeeze!")]
    fn squeeze_in_place(vm: &Vm, this: Unfrozen<Str>, selectors: Rest<'_>) -> Result<Option<Str>> {
        Ok(update(vm, this, Self::squeeze(vm, *this, selectors)?))
    }

    #[method]
    fn tr(vm: &Vm, this: Str, from: Str, to: Str) -> Result<Str> {
        translate(vm, this, from, to, false)
    }

    #[method("tr!")]
    fn tr_in_place(vm: &Vm, this: Unfrozen<Str>, from: Str, to: Str) -> Result<Option<Str>> {
        Ok(update(vm, this, translate(vm, *this, from, to, false)?))
    }

    #[method]
    fn tr_s(vm: &Vm, this: Str, from: Str, to: Str) -> Result<Str> {
        translate(vm, this, from, to, true)
    }

    #[method("tr_s!")]
    fn tr_s_in_place(vm: &Vm, this: Unfrozen<Str>, from: Str, to: Str) -> Result<Option<Str>> {
        Ok(update(vm, this, translate(vm, *this, from, to, true)?))
    }
}
