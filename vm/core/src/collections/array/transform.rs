//! New arrays from old ones, and the same changes made in place.

use super::text::Text;
use crate::collections::is_leaf;
use jacinth_runtime::{Array, Nilable, Result, Unfrozen, Value, Vm, ruby_class};

/// Copies the elements of `array` to `result`, and those of nested arrays down to `depth`. Says whether any was nested.
fn flatten_into(vm: &Vm, result: Array, array: Array, depth: Option<usize>) -> Result<bool> {
    /// Only beyond so many levels is it worth looking for a cycle.
    const SHALLOW: usize = 32;
    let (open, mut positions, mut nested) = (Array::from_slice(vm, &[array.into()]), vec![0], false);
    while let (Some(current), Some(position)) = (open.at(-1).as_array(), positions.last_mut()) {
        let Some(item) = current.get(*position) else {
            open.pop();
            positions.pop();
            continue;
        };
        *position += 1;
        let may_open = !is_leaf(item) && depth.is_none_or(|depth| open.len() <= depth);
        match if may_open { vm.try_array(item)? } else { None } {
            Some(inner) => {
                let is_due = depth.is_none() && open.len() >= SHALLOW && open.len().is_power_of_two();
                if is_due && open.as_slice().contains(&inner.into()) {
                    return Err(vm.argument_error("tried to flatten recursive array"));
                }
                open.push(vm, inner);
                positions.push(0);
                nested = true;
            }
            None => result.push(vm, item),
        }
    }
    Ok(nested)
}

fn depth_of(levels: Option<Nilable<i64>>) -> Option<usize> {
    usize::try_from(levels?.0?).ok()
}

fn rotate(vm: &Vm, array: Array, steps: Option<i64>) -> Array {
    let steps = steps.unwrap_or(1).checked_rem_euclid(array.len() as i64).unwrap_or(0);
    array.modify(vm).rotate_left(steps as usize);
    array
}

/// Takes the nils out, and says whether there were any.
fn compact(vm: &Vm, array: Array) -> bool {
    let (slots, mut kept) = (array.modify(vm), 0);
    for index in 0..slots.len() {
        slots[kept] = slots[index];
        kept += usize::from(!slots[index].is_nil());
    }
    let had_nils = kept < array.len();
    array.truncate(kept);
    had_nils
}

#[ruby_class("Array")]
impl Transform {
    #[method("+")]
    fn plus(vm: &Vm, this: Array, other: Array) -> Result<Array> {
        Array::check_len(vm, this.len() + other.len())?;
        let sum = Array::with_capacity(vm, this.len() + other.len());
        [this, other].iter().for_each(|part| sum.extend(vm, part.as_slice()));
        Ok(sum)
    }

    #[method("*")]
    fn times(vm: &Vm, this: Array, times: Value) -> Result<Value> {
        if let Some(separator) = if times.is_heap() { vm.try_str(times)? } else { None } {
            return Text::join(vm, this, Some(separator.into())).map(Value::from);
        }
        let times = usize::try_from(vm.coerce::<i64>(times)?).map_err(|_| vm.argument_error("negative argument"))?;
        let len = this.len().checked_mul(times).filter(|&len| len <= Array::MAX_LEN);
        let len = len.ok_or_else(|| vm.argument_error("argument too big"))?;
        let product = Array::with_capacity(vm, len);
        product.extend(vm, &this.as_slice()[..len.min(this.len())]);
        while product.len() < len {
            product.extend(vm, &product.as_slice()[..product.len().min(len - product.len())]);
        }
        Ok(product.into())
    }

    #[method]
    fn reverse(vm: &Vm, this: Array) -> Array {
        Transform::reverse_in_place(vm, Unfrozen(this.dup(vm)))
    }

    #[method("reverse!")]
    fn reverse_in_place(vm: &Vm, this: Unfrozen<Array>) -> Array {
        this.modify(vm).reverse();
        *this
    }

    #[method]
    fn rotate(vm: &Vm, this: Array, steps: Option<i64>) -> Array {
        rotate(vm, this.dup(vm), steps)
    }

    #[method("rotate!")]
    fn rotate_in_place(vm: &Vm, this: Unfrozen<Array>, steps: Option<i64>) -> Array {
        rotate(vm, *this, steps)
    }

    #[method]
    fn compact(vm: &Vm, this: Array) -> Array {
        let copy = this.dup(vm);
        compact(vm, copy);
        copy
    }

    #[method("compact!")]
    fn compact_in_place(vm: &Vm, this: Unfrozen<Array>) -> Option<Array> {
        compact(vm, *this).then_some(*this)
    }

    #[method]
    fn flatten(vm: &Vm, this: Array, levels: Option<Nilable<i64>>) -> Result<Array> {
        let result = Array::with_capacity(vm, this.len());
        flatten_into(vm, result, this, depth_of(levels)).map(|_| result)
    }

    #[method("flatten!")]
    fn flatten_in_place(vm: &Vm, this: Unfrozen<Array>, levels: Option<Nilable<i64>>) -> Result<Option<Array>> {
        let result = Array::with_capacity(vm, this.len());
        Ok(flatten_into(vm, result, *this, depth_of(levels))?.then(|| {
            this.splice(vm, 0..this.len(), result.as_slice());
            *this
        }))
    }

    #[method]
    fn transpose(vm: &Vm, this: Array) -> Result<Array> {
        let columns = Array::new(vm);
        for (index, row) in this.iter().enumerate() {
            let row: Array = vm.coerce(row)?;
            if index == 0 {
                row.iter().for_each(|_| columns.push(vm, Array::with_capacity(vm, this.len())));
            } else if row.len() != columns.len() {
                return Err(vm.index_error(format!(
                    "element size differs ({} should be {})",
                    row.len(),
                    columns.len()
                )));
            }
            columns.iter().filter_map(Value::as_array).zip(row.iter()).for_each(|(column, item)| column.push(vm, item));
        }
        Ok(columns)
    }
}
