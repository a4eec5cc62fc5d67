//! Arrays as sets, whose elements are told apart by `hash` and `eql?`.

use crate::collections::all;
use jacinth_runtime::{Array, Hash, Rest, Result, Value, Vm, ruby_class};

/// Up to so many elements are searched one by one.
const FEW: usize = 16;

/// Answers whether an array has an element.
enum Members {
    Few(Array),
    Many(Hash),
}

impl Members {
    fn of(vm: &Vm, array: Array) -> Result<Members> {
        if array.len() <= FEW {
            return Ok(Members::Few(array));
        }
        let table = Hash::with_capacity(vm, array.len());
        array.iter().try_for_each(|item| table.insert_as_is(vm, item, Value::NIL)).map(|()| Members::Many(table))
    }

    fn has(&self, vm: &Vm, item: Value) -> Result<bool> {
        match *self {
            Members::Few(array) => all(array.iter(), |member| Ok(!vm.eql(item, member)?)).map(|none| !none),
            Members::Many(table) => Ok(table.get(vm, item)?.is_some()),
        }
    }
}

fn filter(vm: &Vm, array: Array, mut keep: impl FnMut(Value) -> Result<bool>) -> Result<Array> {
    Array::try_collect(vm, array.iter().filter_map(|item| keep(item).map(|keep| keep.then_some(item)).transpose()))
}

fn distinct(vm: &Vm, array: Array) -> Result<Array> {
    let seen = Hash::new(vm);
    filter(vm, array, |item| {
        let before = seen.len();
        seen.insert_as_is(vm, item, Value::NIL).map(|()| seen.len() > before)
    })
}

#[ruby_class("Array")]
impl Sets {
    #[method("__distinct")]
    fn distinct(vm: &Vm, this: Array) -> Result<Array> {
        distinct(vm, this)
    }

    #[method("-")]
    fn minus(vm: &Vm, this: Array, other: Array) -> Result<Array> {
        let unwanted = Members::of(vm, other)?;
        filter(vm, this, |item| Ok(!unwanted.has(vm, item)?))
    }

    #[method("&")]
    fn and(vm: &Vm, this: Array, other: Array) -> Result<Array> {
        let wanted = Members::of(vm, other)?;
        distinct(vm, filter(vm, this, |item| wanted.has(vm, item))?)
    }

    #[method("|")]
    fn or(vm: &Vm, this: Array, other: Value) -> Result<Array> {
        Sets::union(vm, this, &[other])
    }

    #[method]
    fn difference(vm: &Vm, this: Array, others: Rest<'_>) -> Result<Array> {
        others.iter().try_fold(this.dup(vm), |rest, &other| Sets::minus(vm, rest, vm.coerce(other)?))
    }

    #[method]
    fn intersection(vm: &Vm, this: Array, others: Rest<'_>) -> Result<Array> {
        others.iter().try_fold(this.dup(vm), |common, &other| Sets::and(vm, common, vm.coerce(other)?))
    }

    #[method]
    fn union(vm: &Vm, this: Array, others: Rest<'_>) -> Result<Array> {
        let joined = this.dup(vm);
        others
            .iter()
            .try_for_each(|&other| vm.coerce(other).map(|other: Array| joined.extend(vm, other.as_slice())))?;
        distinct(vm, joined)
    }

    #[method("intersect?")]
    fn intersects(vm: &Vm, this: Array, other: Array) -> Result<bool> {
        let (shorter, longer) = if this.len() < other.len() { (this, other) } else { (other, this) };
        let members = Members::of(vm, shorter)?;
        all(longer.iter(), |item| Ok(!members.has(vm, item)?)).map(|none| !none)
    }
}
