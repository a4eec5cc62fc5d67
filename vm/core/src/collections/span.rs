//! The parts of a sequence that indices, lengths and ranges stand for.

use jacinth_runtime::{Range, Result, Vm};

/// The start and length that `range` asks for in a sequence of `len` elements, which it may run past. `None` where it
/// starts before the first.
pub(super) fn request_of_range(vm: &Vm, range: Range, len: usize) -> Result<Option<(usize, usize)>> {
    let position = |end: jacinth_runtime::Value| {
        let index = end.non_nil().map(|end| vm.coerce::<i64>(end)).transpose()?;
        Ok(index.map(|index| if index < 0 { index + len as i64 } else { index }))
    };
    let (start, last) = (position(range.first())?.unwrap_or(0), position(range.last())?);
    let end = last.map_or(len as i64, |last| last.saturating_add(i64::from(!range.is_exclusive())));
    Ok(usize::try_from(start).ok().map(|first| (first, end.saturating_sub(start).max(0) as usize)))
}

/// The elements that `range` picks from a sequence of `len`.
pub fn span_of_range(vm: &Vm, range: Range, len: usize) -> Result<Option<std::ops::Range<usize>>> {
    Ok(request_of_range(vm, range, len)?.and_then(|(start, count)| clip(start, count, len)))
}

pub(super) fn clip(start: usize, count: usize, len: usize) -> Option<std::ops::Range<usize>> {
    (start <= len).then(|| start..start + count.min(len - start))
}
