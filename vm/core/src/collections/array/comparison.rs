//! Comparing arrays, searching them, and putting them in order.

use crate::collections::order::{Comparer, interpret_order, sort_with};
use crate::collections::{all, descend, hash_sequence, is_leaf};
use jacinth_runtime::{Array, Block, ClassKey, Nilable, Result, Unfrozen, Value, Vm, ruby_class};
use std::cmp::Ordering;

fn is_flat(array: Array) -> bool {
    array.as_slice().iter().all(|&item| is_leaf(item))
}

/// `item == wanted`, for many items.
pub(super) fn equal_to(vm: &Vm, wanted: Value) -> impl Fn(Value) -> Result<bool> {
    let text = wanted.as_str().filter(|_| {
        vm.find_method(vm.class(jacinth_runtime::Builtin::String), "==").is_some_and(|method| method.is_builtin())
    });
    move |item| match text.zip(item.as_str()) {
        Some((text, own)) if item.class_key() == ClassKey::STRING => Ok(own.equals(text)),
        _ => vm.equal(item, wanted),
    }
}

fn index_of(vm: &Vm, array: Array, wanted: Value) -> Result<Option<usize>> {
    let matches = equal_to(vm, wanted);
    array
        .iter()
        .enumerate()
        .find_map(|(index, item)| matches(item).map(|found| found.then_some(index)).transpose())
        .transpose()
}

fn agree(
    vm: &Vm,
    operation: &'static str,
    left: Array,
    right: Array,
    test: fn(&Vm, Value, Value) -> Result<bool>,
) -> Result<bool> {
    if left == right || left.len() != right.len() {
        return Ok(left == right);
    }
    let compare = || all(left.iter().zip(right.iter()), |(left, right)| test(vm, left, right));
    Ok(descend(vm, operation, (left.into(), right.into()), is_flat(left), compare)?.unwrap_or(true))
}

/// The first element of the association lists in `array` whose item at `index` is `wanted`.
fn associated(vm: &Vm, array: Array, index: usize, wanted: Value) -> Result<Option<Array>> {
    for item in array.iter() {
        if let Some(list) = vm.try_array(item)?
            && list.get(index).map_or(Ok(false), |key| vm.equal(key, wanted))?
        {
            return Ok(Some(list));
        }
    }
    Ok(None)
}

fn sorted(vm: &Vm, array: Array, block: Block) -> Result<Array> {
    let copy = array.dup(vm);
    let Some(block) = block else { return Comparer::new(vm).sort(vm, copy) };
    sort_with(vm, copy, copy, |left, right| interpret_order(vm, vm.call_block(block, &[left, right])?, left, right))
}

/// `min` or `max`: the element, or so many elements, to which all others stand in the order `better` or are equal.
fn extreme(vm: &Vm, array: Array, wanted: Option<Nilable<i64>>, block: Block, better: Ordering) -> Result<Value> {
    if let Some(wanted) = wanted.and_then(|wanted| wanted.0) {
        let wanted = usize::try_from(wanted).map_err(|_| vm.argument_error(format!("negative size ({wanted})")))?;
        // Reversing on both sides of the sort keeps equal elements in their order.
        let turn = |array: Array| {
            if better.is_gt() {
                array.modify(vm).reverse();
            }
            array
        };
        let all = turn(sorted(vm, turn(array.dup(vm)), block)?);
        return Ok(Array::from_slice(vm, &all.as_slice()[..wanted.min(all.len())]).into());
    }
    let comparer = Comparer::new(vm);
    if let Some(best) = comparer.extreme_fixnum(array.as_slice(), better).filter(|_| block.is_none()) {
        return Ok(best);
    }
    array.iter().skip(1).try_fold(array.at(0), |best, item| {
        let order = match block {
            Some(block) => interpret_order(vm, vm.call_block(block, &[item, best])?, item, best)?,
            None => comparer.compare(vm, item, best)?,
        };
        Ok(if order == better { item } else { best })
    })
}

#[ruby_class("Array")]
impl Comparison {
    #[method("==")]
    fn equals(vm: &Vm, this: Array, other: Value) -> Result<bool> {
        match other.as_array() {
            Some(other) => agree(vm, "==", this, other, Vm::equal),
            None => Ok(vm.responds_to(other, "to_ary", false)? && vm.equal(other, this.into())?),
        }
    }

    #[method("eql?")]
    fn is_eql(vm: &Vm, this: Array, other: Value) -> Result<bool> {
        other.as_array().map_or(Ok(false), |other| agree(vm, "eql?", this, other, Vm::eql))
    }

    #[method]
    fn hash(vm: &Vm, this: Array) -> Result<i64> {
        let hash = || hash_sequence(vm, this.len() as u64, this.iter());
        Ok(descend(vm, "hash", (this.into(), Value::NIL), is_flat(this), hash)?.unwrap_or(0))
    }

    #[method("<=>")]
    fn compare(vm: &Vm, this: Array, other: Value) -> Result<Value> {
        let Some(other) = vm.try_array(other)?.filter(|&other| other != this) else {
            return Ok((other == this.into()).then_some(0).into());
        };
        let orders = this.iter().zip(other.iter()).map(|(left, right)| vm.call(left, "<=>", &[right]));
        let first_difference = || orders.into_iter().find(|order| *order != Ok(0.into())).transpose();
        let difference = descend(vm, "<=>", (this.into(), other.into()), is_flat(this), first_difference)?;
        Ok(difference.flatten().unwrap_or_else(|| vm.value(this.len().cmp(&other.len()))))
    }

    #[method("include?")]
    fn includes(vm: &Vm, this: Array, wanted: Value) -> Result<bool> {
        Ok(index_of(vm, this, wanted)?.is_some())
    }

    #[method]
    fn assoc(vm: &Vm, this: Array, key: Value) -> Result<Option<Array>> {
        associated(vm, this, 0, key)
    }

    #[method]
    fn rassoc(vm: &Vm, this: Array, value: Value) -> Result<Option<Array>> {
        associated(vm, this, 1, value)
    }

    #[method]
    fn delete(vm: &Vm, this: Array, unwanted: Value, block: Block) -> Result<Value> {
        let (matches, mut kept, mut found) = (equal_to(vm, unwanted), 0, None);
        for item in this.iter() {
            if matches(item)? {
                vm.check_frozen(this)?;
                found = Some(item);
                continue;
            } else if found.is_some() {
                this.set(vm, kept, item);
            }
            kept += 1;
        }
        found.inspect(|_| this.truncate(kept));
        found.map_or_else(|| block.map_or(Ok(Value::NIL), |block| vm.call_block(block, &[unwanted])), Ok)
    }

    #[method]
    fn sort(vm: &Vm, this: Array, block: Block) -> Result<Array> {
        sorted(vm, this, block)
    }

    #[method("sort!")]
    fn sort_in_place(vm: &Vm, this: Unfrozen<Array>, block: Block) -> Result<Array> {
        let result = sorted(vm, *this, block)?;
        vm.check_frozen(*this)?;
        this.splice(vm, 0..this.len(), result.as_slice());
        Ok(*this)
    }

    #[method("__min")]
    fn min(vm: &Vm, this: Array, wanted: Option<Nilable<i64>>, block: Block) -> Result<Value> {
        extreme(vm, this, wanted, block, Ordering::Less)
    }

    #[method("__max")]
    fn max(vm: &Vm, this: Array, wanted: Option<Nilable<i64>>, block: Block) -> Result<Value> {
        extreme(vm, this, wanted, block, Ordering::Greater)
    }
}

#[ruby_class("Primitive")]
impl Support {
    #[method]
    fn array_index(vm: &Vm, array: Array, wanted: Value) -> Result<Option<usize>> {
        index_of(vm, array, wanted)
    }
}
