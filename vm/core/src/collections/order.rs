//! Comparing values by `<=>`, and sorting them.

use jacinth_runtime::{Array, Builtin, ClassKey, Extension, Kind, Result, Unwind, Value, Vm, ruby_class};
use std::cell::Cell;
use std::cmp::Ordering;

#[cold]
fn comparison_failed(vm: &Vm, left: Value, right: Value) -> Unwind {
    let is_plain = !right.is_heap() || right.kind() == Kind::Float;
    let shown = if is_plain { vm.inspect(right) } else { Ok(vm.class_name_of(right)) };
    shown.map_or_else(std::convert::identity, |shown| {
        vm.argument_error(format!("comparison of {} with {shown} failed", vm.class_name_of(left)))
    })
}

/// What the result of comparing `left` with `right` means.
#[inline]
pub fn interpret_order(vm: &Vm, order: Value, left: Value, right: Value) -> Result<Ordering> {
    match order.as_fixnum() {
        Some(order) => Ok(order.cmp(&0)),
        None if order.is_nil() => Err(comparison_failed(vm, left, right)),
        None if vm.call(order, ">", &[0.into()])?.is_truthy() => Ok(Ordering::Greater),
        None if vm.call(order, "<", &[0.into()])?.is_truthy() => Ok(Ordering::Less),
        None => Ok(Ordering::Equal),
    }
}

/// Whether `<=>` was still Jacinth's own for the classes that [`Comparer`] knows, as of a version of that name.
#[derive(Default)]
struct Verdict(Cell<Option<(u32, bool)>>);

impl Extension for Verdict {}

/// `left <=> right`, which must not be nil.
pub fn compare(vm: &Vm, left: Value, right: Value) -> Result<Ordering> {
    interpret_order(vm, vm.call(left, "<=>", &[right])?, left, right)
}

/// Compares numbers, strings, and flat arrays of them without calling Ruby, where `<=>` is not redefined for them.
#[derive(Clone, Copy)]
pub(super) struct Comparer {
    direct: bool,
}

impl Comparer {
    pub fn new(vm: &Vm) -> Comparer {
        use Builtin::{Array, Float, Integer, String};
        let (name, verdict) = (vm.symbol("<=>"), &vm.extension::<Verdict>().0);
        let version = name.method_assumption(vm).version();
        if verdict.get().is_none_or(|(known, _)| known != version) {
            let is_builtin = |class| vm.find_method(vm.class(class), name).is_some_and(|method| method.is_builtin());
            verdict.set(Some((version, [Integer, Float, String, Array].into_iter().all(is_builtin))));
        }
        Comparer { direct: verdict.get() == Some((version, true)) }
    }

    #[inline(always)]
    fn of_scalars(left: Value, right: Value) -> Option<Ordering> {
        match (left.class_key(), right.class_key()) {
            (ClassKey::FIXNUM, ClassKey::FIXNUM) => Some((left.bits() as i64).cmp(&(right.bits() as i64))),
            (ClassKey::STRING, ClassKey::STRING) => Some(crate::text::compare(left.as_str()?, right.as_str()?)),
            _ => left.as_float()?.partial_cmp(&right.as_float()?),
        }
    }

    /// `None` where `<=>` must be asked.
    #[inline(always)]
    pub fn directly(self, left: Value, right: Value) -> Option<Ordering> {
        if !self.direct {
            return None;
        } else if left.class_key() != ClassKey::ARRAY {
            return Comparer::of_scalars(left, right);
        }
        let (left, right) = (left.as_array()?.as_slice(), right.as_array()?.as_slice());
        let mut orders = left.iter().zip(right).map(|(&left, &right)| Comparer::of_scalars(left, right));
        orders.find(|&order| order != Some(Ordering::Equal)).unwrap_or(Some(left.len().cmp(&right.len())))
    }

    #[inline]
    pub fn compare(self, vm: &Vm, left: Value, right: Value) -> Result<Ordering> {
        self.directly(left, right).map_or_else(|| compare(vm, left, right), Ok)
    }

    /// The least or the greatest of `values`, where they are all fixnums.
    pub fn extreme_fixnum(self, values: &[Value], better: Ordering) -> Option<Value> {
        let (mut tags, mut least, mut greatest) = (u64::from(self.direct), i64::MAX, i64::MIN);
        values.first()?.as_fixnum()?;
        for bits in values.iter().map(|value| value.bits()) {
            (tags, least, greatest) = (tags & bits, least.min(bits as i64), greatest.max(bits as i64));
        }
        Value::fixnum(if better.is_lt() { least } else { greatest } >> 1).filter(|_| tags == 1)
    }

    /// Integers that sort as `values` do, where those are all fixnums, all floats or all strings. Strings are ranked
    /// by their first bytes only.
    fn ranks(self, values: &[Value]) -> Option<Vec<(i64, u32)>> {
        let kind = values.first()?.kind();
        let rank = |value: Value| match kind {
            Kind::Fixnum => value.as_fixnum(),
            Kind::String => {
                let (bytes, mut prefix) =
                    (value.as_str().filter(|_| value.class_key() == ClassKey::STRING)?.bytes(), [0; 8]);
                prefix.iter_mut().zip(bytes).for_each(|(slot, &byte)| *slot = byte);
                Some(i64::from_be_bytes(prefix) ^ i64::MIN)
            }
            _ => {
                let bits = (value.as_float().filter(|number| !number.is_nan())? + 0.0).to_bits() as i64;
                Some(bits ^ ((bits >> 63) as u64 >> 1) as i64)
            }
        };
        self.direct.then(|| values.iter().zip(0..).map(|(&value, index)| Some((rank(value)?, index))).collect())?
    }

    /// `values` in the order of their `keys`. Both are out of the program's reach, and have the same length.
    pub fn sort_by_keys(self, vm: &Vm, values: Array, keys: Array) -> Result<Array> {
        if let Some(mut ranks) = self.ranks(keys.as_slice()) {
            ranks.sort_by_key(|&(rank, _)| rank);
            let order = |left: &(i64, u32), right: &(i64, u32)| {
                Comparer::of_scalars(keys.at(left.1.into()), keys.at(right.1.into())).unwrap_or(Ordering::Equal)
            };
            if keys.at(0).as_str().is_some() {
                ranks.chunk_by_mut(|left, right| left.0 == right.0).for_each(|tied| tied.sort_by(order));
            }
            return Ok(Array::collect(vm, ranks.into_iter().map(|(_, index)| values.at(index.into()))));
        }
        sort_with(vm, values, keys, |left, right| self.compare(vm, left, right))
    }

    /// Sorts an array that is out of the program's reach.
    pub fn sort(self, vm: &Vm, values: Array) -> Result<Array> {
        if !self.direct || !values.as_slice().iter().all(|value| value.as_fixnum().is_some()) {
            return self.sort_by_keys(vm, values, values);
        }
        values.modify(vm).sort_unstable_by_key(|value| value.bits() as i64);
        Ok(values)
    }
}

/// Like [`Comparer::sort_by_keys`], with a comparison that may fail, collect, or contradict itself.
pub(super) fn sort_with(
    vm: &Vm,
    values: Array,
    keys: Array,
    compare: impl Fn(Value, Value) -> Result<Ordering>,
) -> Result<Array> {
    let mut order: Vec<u32> = (0..keys.len() as u32).collect();
    let follows = |left: u32, right: u32| compare(keys.at(left.into()), keys.at(right.into())).map(Ordering::is_gt);
    merge_sort(&mut order, &mut Vec::with_capacity(keys.len() / 2), &follows)?;
    Ok(Array::collect(vm, order.into_iter().map(|index| values.at(index.into()))))
}

fn merge_sort(items: &mut [u32], spare: &mut Vec<u32>, follows: &impl Fn(u32, u32) -> Result<bool>) -> Result<()> {
    let middle = items.len() / 2;
    if middle == 0 {
        return Ok(());
    }
    merge_sort(&mut items[..middle], spare, follows)?;
    merge_sort(&mut items[middle..], spare, follows)?;
    if middle >= 8 && !follows(items[middle - 1], items[middle])? {
        return Ok(());
    }
    spare.clear();
    spare.extend_from_slice(&items[..middle]);
    let (mut left, mut right) = (0, middle);
    while left < middle && right < items.len() {
        let from_right = follows(spare[left], items[right])?;
        items[left + right - middle] = if from_right { items[right] } else { spare[left] };
        right += usize::from(from_right);
        left += usize::from(!from_right);
    }
    items[left + right - middle..right].copy_from_slice(&spare[left..]);
    Ok(())
}

#[ruby_class("Primitive")]
impl Support {
    #[method]
    fn comparison_failed(vm: &Vm, left: Value, right: Value) -> Result<()> {
        Err(comparison_failed(vm, left, right))
    }

    #[method]
    fn sort_by_keys(vm: &Vm, values: Array, keys: Array) -> Result<Array> {
        Comparer::new(vm).sort_by_keys(vm, values, keys)
    }
}
