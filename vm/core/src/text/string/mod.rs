//! String's methods, a file for each family, and the helpers that they share.
//!
//! Positions are byte offsets unless they are called indices. ASCII strings take a fast path everywhere.

mod basics;

use jacinth_runtime::{Str, Vm};
use std::cmp::Ordering;

pub(super) fn define(vm: &Vm) {
    basics::Basics::define(vm);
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
    text.encoding().count(text.bytes(), text.code_range())
}
