//! String's methods, a file for each family, and the helpers that they share.
//!
//! Offsets count bytes and indices count characters. ASCII strings take a fast path everywhere.

mod basics;
mod case;
mod crypt;
mod mend;
mod search;
mod slice;
mod split;
mod substitute;
mod successor;
mod translate;
mod trim;

use jacinth_runtime::{CodeRange, Result, Str, Unfrozen, Unwind, Vm};
pub(super) use mend::scrub;
use std::cmp::Ordering;

pub(super) fn define(vm: &Vm) {
    basics::Basics::define(vm);
    case::Case::define(vm);
    crypt::Crypt::define(vm);
    mend::Mending::define(vm);
    search::Searching::define(vm);
    search::SymbolSearching::define(vm);
    slice::Slicing::define(vm);
    split::Splitting::define(vm);
    substitute::Substitution::define(vm);
    successor::Successor::define(vm);
    translate::Translation::define(vm);
    trim::Trimming::define(vm);
}

/// `String#<=>`
#[inline]
pub fn compare(left: Str, right: Str) -> Ordering {
    left.bytes().cmp(right.bytes()).then_with(|| {
        if left.equals(right) { Ordering::Equal } else { left.encoding().index().cmp(&right.encoding().index()) }
    })
}

/// The number of characters.
#[inline]
pub(crate) fn char_count(text: Str) -> usize {
    char_index(text, text.len())
}

/// The index of the character at `offset`.
#[inline]
pub(crate) fn char_index(text: Str, offset: usize) -> usize {
    text.encoding().count(&text.bytes()[..offset], text.code_range())
}

/// The offset of the character at `index`, which counts from the end where it is negative, or that of the end itself.
#[inline]
pub(crate) fn byte_offset(text: Str, index: i64) -> Option<usize> {
    let index = usize::try_from(if index < 0 { index + char_count(text) as i64 } else { index }).ok()?;
    text.encoding().offset(text.bytes(), text.code_range(), index)
}

#[inline]
fn is_boundary(text: Str, offset: usize) -> bool {
    text.known_code_range() == CodeRange::Ascii || text.encoding().is_boundary(text.bytes(), offset)
}

#[cold]
pub(super) fn invalid_bytes(vm: &Vm, text: Str) -> Unwind {
    vm.argument_error(format!("invalid byte sequence in {}", text.encoding().name()))
}

#[inline]
fn require_valid(vm: &Vm, text: Str) -> Result<()> {
    if text.code_range() == CodeRange::Broken { Err(invalid_bytes(vm, text)) } else { Ok(()) }
}

/// Finishes a method such as `strip!`, which gives nil where it changes nothing.
#[inline]
fn update(vm: &Vm, this: Unfrozen<Str>, result: Str) -> Option<Str> {
    (result.bytes() != this.bytes()).then(|| {
        this.replace(vm, result);
        *this
    })
}

/// Builds a String from parts of others, keeping track of its encoding and of whether it is ASCII.
pub(crate) struct Builder<'a> {
    vm: &'a Vm,
    out: Str,
    is_ascii: bool,
}

impl<'a> Builder<'a> {
    /// The result starts with the encoding of `model`.
    #[inline]
    pub fn new(vm: &'a Vm, model: Str, capacity: usize) -> Builder<'a> {
        let out = Str::with_capacity(vm, capacity.min(Str::MAX_LEN), model.encoding());
        Builder { vm, out, is_ascii: model.encoding().is_ascii_compatible() }
    }

    /// Adds `part`, which is whole characters of `source`.
    #[inline]
    pub fn push(&mut self, source: Str, part: &[u8]) -> Result<()> {
        let is_ascii = source.is_ascii() || (source.encoding().is_ascii_compatible() && part.is_ascii());
        if !is_ascii {
            self.is_ascii = false;
            if source.encoding() != self.out.encoding() {
                return self.out.append(self.vm, Str::from_bytes(self.vm, part, source.encoding()));
            }
        }
        self.push_ascii(part)
    }

    #[inline]
    pub fn push_str(&mut self, text: Str) -> Result<()> {
        self.push(text, text.bytes())
    }

    #[inline]
    pub fn push_ascii(&mut self, part: &[u8]) -> Result<()> {
        Str::check_len(self.vm, self.out.len() + part.len()).map(|()| self.out.append_bytes(self.vm, part))
    }

    /// Adds an ASCII character `count` times.
    #[inline]
    pub fn fill(&mut self, byte: u8, count: usize) -> Result<()> {
        let len = self.out.len();
        if count > 0 {
            Str::check_len(self.vm, len.saturating_add(count))?;
            self.out.resize(self.vm, len + count);
            self.out.modify(self.vm)[len..].fill(byte);
        }
        Ok(())
    }

    #[inline]
    pub fn finish(self) -> Str {
        if self.is_ascii {
            self.out.set_code_range(CodeRange::Ascii);
        }
        self.out
    }
}
