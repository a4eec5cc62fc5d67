//! Array, Hash, Struct and their kin. The methods that take blocks, and Range and Enumerator, are in core Ruby.

mod array;
mod hash;
mod order;
mod record;
mod span;
mod support;

pub use order::{compare, interpret_order};
pub(crate) use record::entries as record_entries;
pub use span::span_of_range;

use jacinth_runtime::{Encoding, Kind, Result, Str, Value, Vm};

pub(crate) fn define(vm: &Vm) {
    support::Support::define(vm);
    order::Support::define(vm);
    array::define(vm);
    hash::define(vm);
    record::define(vm);
}

/// Whether `value` cannot lead back to a collection that holds it.
#[inline]
fn is_leaf(value: Value) -> bool {
    !value.is_heap() || matches!(value.kind(), Kind::String | Kind::Float | Kind::Bignum)
}

/// Runs `action` on a collection that may contain itself; `None` where it does. A `flat` one needs no guard.
#[inline]
fn descend<T>(
    vm: &Vm,
    operation: &'static str,
    (this, other): (Value, Value),
    flat: bool,
    action: impl FnOnce() -> Result<T>,
) -> Result<Option<T>> {
    if flat { action().map(Some) } else { vm.guard_recursion(operation, this, other, action) }
}

/// Whether `test` holds for every item.
#[inline]
fn all<T>(items: impl Iterator<Item = T>, mut test: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    for item in items {
        if !test(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The hash of a sequence, as a `hash` method gives it.
fn hash_sequence(vm: &Vm, seed: u64, mut items: impl Iterator<Item = Value>) -> Result<i64> {
    items
        .try_fold(seed, |hash, item| Ok(vm.hash_word(hash.rotate_left(5) ^ vm.hash_of(item)?)))
        .map(|hash| hash as i64 >> 1)
}

/// Builds the result of an `inspect`.
struct Description<'a>(&'a Vm, Str);

impl<'a> Description<'a> {
    fn new(vm: &'a Vm, start: &str) -> Description<'a> {
        Description(vm, Str::new(vm, start))
    }

    fn text(&self, text: &str) {
        self.1.append_bytes(self.0, text.as_bytes());
    }

    fn value(&self, value: Value) -> Result<()> {
        let shown = self.0.to_s(self.0.call(value, "inspect", &[])?)?;
        let is_foreign = shown.encoding() != Encoding::UTF_8 && !shown.is_ascii();
        Str::check_len(self.0, self.1.len() + shown.len())?;
        if !is_foreign {
            self.1.append_bytes(self.0, shown.bytes());
            return Ok(());
        } else if shown.encoding() == crate::text::default_external(self.0) && shown.encoding().is_ascii_compatible() {
            return self.1.append(self.0, shown);
        }
        // Only what is not ASCII needs escaping, since the text is a description already.
        let escaped = crate::text::inspect(self.0, shown).text().replace(r"\\", r"\").replace(r#"\""#, r#"""#);
        self.text(escaped.get(1..escaped.len() - 1).unwrap_or_default());
        Ok(())
    }

    /// Describes each item, with commas between.
    fn list<T>(&self, items: impl Iterator<Item = T>, describe: impl Fn(T) -> Result<()>) -> Result<()> {
        items.enumerate().try_for_each(|(index, item)| {
            self.text(if index > 0 { ", " } else { "" });
            describe(item)
        })
    }

    fn end(self, text: &str) -> Str {
        self.text(text);
        self.1
    }
}
