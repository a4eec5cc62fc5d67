//! Reading, storing, adding and removing elements by position.

use super::count;
use crate::collections::span::{clip, request_of_range, span_of_range};
use crate::collections::support::dig_on;
use jacinth_runtime::{Array, Builtin, Kind, Module, Nilable, Range, Rest, Result, Unfrozen, Value, Vm, ruby_class};

/// Where `index` points, if that is not before the start.
#[inline]
fn position(array: Array, index: i64) -> Option<usize> {
    usize::try_from(if index < 0 { index + array.len() as i64 } else { index }).ok()
}

/// Where `index` points, for a store.
#[inline]
fn store_position(vm: &Vm, array: Array, index: i64) -> Result<usize> {
    match position(array, index) {
        Some(position) if position < Array::MAX_LEN => Ok(position),
        Some(_) => Err(vm.index_error(format!("index {index} too big"))),
        None => Err(vm.index_error(format!("index {index} too small for array; minimum: -{}", array.len()))),
    }
}

/// What a range asks for, where starting before the first element is an error.
fn strict_request(vm: &Vm, array: Array, range: Range) -> Result<(usize, usize)> {
    match request_of_range(vm, range, array.len())? {
        Some(request) => Ok(request),
        None => Err(vm.range_error(format!("{} out of range", vm.inspect(range.into())?))),
    }
}

enum Selection {
    One(i64),
    Span(Option<std::ops::Range<usize>>),
}

#[inline]
fn select(vm: &Vm, array: Array, index: Value, length: Option<Value>) -> Result<Selection> {
    match (length, index.as_range(vm)) {
        (None, Some(range)) => {
            let span = span_of_range(vm, range, array.len())?;
            Ok(Selection::Span(span.and_then(|span| clip(span.start, span.len(), array.len()))))
        }
        (None, None) => vm.coerce(index).map(Selection::One),
        (Some(length), _) => {
            let (start, length) = (vm.coerce(index)?, usize::try_from(vm.coerce::<i64>(length)?).ok());
            let request = position(array, start).zip(length);
            Ok(Selection::Span(request.and_then(|(start, length)| clip(start, length, array.len()))))
        }
    }
}

/// Replaces up to `length` elements from `start`, padding with nil if that is past the end.
fn splice(vm: &Vm, array: Array, start: usize, length: usize, items: &[Value]) -> Result<()> {
    if start.saturating_add(items.len()) > Array::MAX_LEN {
        return Err(vm.index_error(format!("index {start} too big")));
    } else if start > array.len() {
        array.resize(vm, start, Value::NIL);
    }
    array.splice(vm, start..start + length.min(array.len() - start), items);
    Ok(())
}

fn remove(vm: &Vm, array: Array, span: std::ops::Range<usize>) {
    if span.start == 0 { array.drop_front(span.len()) } else { array.splice(vm, span, &[]) }
}

#[ruby_class("Array")]
impl Access {
    #[method("[]", singleton)]
    fn of(vm: &Vm, this: Module, items: Rest<'_>) -> Array {
        let array = Array::with_class(vm, this);
        array.extend(vm, items);
        array
    }

    #[method(singleton)]
    fn try_convert(vm: &Vm, value: Value) -> Result<Option<Array>> {
        vm.try_array(value)
    }

    #[method(alias = "size", alias = "__size", intrinsic = ArraySize)]
    fn length(this: Array) -> usize {
        this.len()
    }

    #[method("empty?", intrinsic = ArrayEmpty)]
    fn is_empty(this: Array) -> bool {
        this.is_empty()
    }

    #[method(alias = "__at", intrinsic = ArrayAt)]
    fn at(this: Array, index: i64) -> Value {
        this.at(index)
    }

    #[method("[]", alias = "slice", intrinsic = ArrayAt)]
    fn slice(vm: &Vm, this: Array, index: Value, length: Option<Value>) -> Result<Value> {
        if length.is_none()
            && index.kind() == Kind::Object
            && vm.is_a(index, Builtin::Enumerator)
            && let Some(picked) = vm.try_call(index, "__pick", &[this.into()])?
        {
            return Ok(picked);
        }
        Ok(match select(vm, this, index, length)? {
            Selection::One(index) => this.at(index),
            Selection::Span(span) => span.map(|span| this.subsequence(vm, span)).into(),
        })
    }

    #[method("[]=", alias = "__store", intrinsic = ArrayStore)]
    fn store(vm: &Vm, this: Unfrozen<Array>, index: Value, second: Value, third: Option<Value>) -> Result<Value> {
        let (start, length) = match (third, index.as_range(vm)) {
            (None, None) => {
                this.set(vm, store_position(vm, *this, vm.coerce(index)?)?, second);
                return Ok(second);
            }
            (None, Some(range)) => strict_request(vm, *this, range)?,
            (Some(_), _) => {
                let (start, length): (i64, i64) = (vm.coerce(index)?, vm.coerce(second)?);
                let length =
                    usize::try_from(length).map_err(|_| vm.index_error(format!("negative length ({length})")))?;
                (store_position(vm, *this, start)?, length)
            }
        };
        let value = third.unwrap_or(second);
        match vm.try_array(value)? {
            Some(items) if items == *this => splice(vm, *this, start, length, items.dup(vm).as_slice())?,
            Some(items) => splice(vm, *this, start, length, items.as_slice())?,
            None => splice(vm, *this, start, length, &[value])?,
        }
        Ok(value)
    }

    #[method]
    fn dig(vm: &Vm, this: Array, index: i64, keys: Rest<'_>) -> Result<Value> {
        dig_on(vm, this.at(index), keys)
    }

    #[method]
    fn values_at(vm: &Vm, this: Array, selectors: Rest<'_>) -> Result<Array> {
        let values = Array::new(vm);
        for &selector in selectors {
            match selector.as_range(vm) {
                Some(range) => {
                    let (start, length) = strict_request(vm, this, range)?;
                    Array::check_len(vm, values.len().saturating_add(length))?;
                    (start..start + length).for_each(|index| values.push(vm, this.get(index)));
                }
                None => values.push(vm, this.at(vm.coerce(selector)?)),
            }
        }
        Ok(values)
    }

    #[method(intrinsic = ArrayFirst)]
    fn first(vm: &Vm, this: Array, wanted: Option<i64>) -> Result<Value> {
        let Some(wanted) = wanted else { return Ok(this.at(0)) };
        Ok(this.subsequence(vm, 0..count(vm, wanted)?.min(this.len())).into())
    }

    #[method(intrinsic = ArrayLast)]
    fn last(vm: &Vm, this: Array, wanted: Option<i64>) -> Result<Value> {
        let Some(wanted) = wanted else { return Ok(this.at(-1)) };
        Ok(this.subsequence(vm, this.len().saturating_sub(count(vm, wanted)?)..this.len()).into())
    }

    #[method]
    fn take(vm: &Vm, this: Array, wanted: i64) -> Result<Array> {
        let wanted = usize::try_from(wanted).map_err(|_| vm.argument_error("attempt to take negative size"))?;
        Ok(this.subsequence(vm, 0..wanted.min(this.len())))
    }

    #[method]
    fn drop(vm: &Vm, this: Array, unwanted: i64) -> Result<Array> {
        let unwanted = usize::try_from(unwanted).map_err(|_| vm.argument_error("attempt to drop negative size"))?;
        Ok(this.subsequence(vm, unwanted.min(this.len())..this.len()))
    }

    #[method("<<", alias = "__push", intrinsic = ArrayPush)]
    fn push_one(vm: &Vm, this: Unfrozen<Array>, item: Value) -> Array {
        this.push(vm, item);
        *this
    }

    #[method(alias = "append", intrinsic = ArrayPush)]
    fn push(vm: &Vm, this: Unfrozen<Array>, items: Rest<'_>) -> Array {
        this.extend(vm, items);
        *this
    }

    #[method(alias = "prepend")]
    fn unshift(vm: &Vm, this: Unfrozen<Array>, items: Rest<'_>) -> Array {
        this.prepend(vm, items);
        *this
    }

    #[method(intrinsic = ArrayPop)]
    fn pop(vm: &Vm, this: Unfrozen<Array>, wanted: Option<i64>) -> Result<Value> {
        let Some(wanted) = wanted else { return Ok(this.pop().into()) };
        let kept = this.len().saturating_sub(count(vm, wanted)?);
        let removed = Array::from_slice(vm, &this.as_slice()[kept..]);
        this.truncate(kept);
        Ok(removed.into())
    }

    #[method]
    fn shift(vm: &Vm, this: Unfrozen<Array>, wanted: Option<i64>) -> Result<Value> {
        let removed = Access::first(vm, *this, wanted)?;
        this.drop_front(wanted.unwrap_or(1) as usize);
        Ok(removed)
    }

    #[method]
    fn insert(vm: &Vm, this: Unfrozen<Array>, index: i64, items: Rest<'_>) -> Result<Array> {
        if !items.is_empty() {
            let slots = this.len() as i64 + 1;
            let start = usize::try_from(if index < 0 { index + slots } else { index })
                .map_err(|_| vm.index_error(format!("index {index} too small for array; minimum: -{slots}")))?;
            splice(vm, *this, start, 0, items)?;
        }
        Ok(*this)
    }

    #[method]
    fn concat(vm: &Vm, this: Unfrozen<Array>, others: Rest<'_>) -> Result<Array> {
        let own_len = this.len();
        for &other in others {
            let other: Array = vm.coerce(other)?;
            Array::check_len(vm, this.len() + other.len())?;
            this.extend(vm, &other.as_slice()[..if other == *this { own_len.min(other.len()) } else { other.len() }]);
        }
        Ok(*this)
    }

    #[method]
    fn delete_at(vm: &Vm, this: Unfrozen<Array>, index: i64) -> Option<Value> {
        let position = position(*this, index)?;
        this.get(position).inspect(|_| remove(vm, *this, position..position + 1))
    }

    #[method("slice!")]
    fn cut(vm: &Vm, this: Unfrozen<Array>, index: Value, length: Option<Value>) -> Result<Option<Value>> {
        Ok(match select(vm, *this, index, length)? {
            Selection::One(index) => Access::delete_at(vm, this, index),
            Selection::Span(span) => span.map(|span| {
                let removed = Array::from_slice(vm, &this.as_slice()[span.clone()]);
                remove(vm, *this, span);
                removed.into()
            }),
        })
    }

    #[method]
    fn clear(this: Unfrozen<Array>) -> Array {
        this.truncate(0);
        *this
    }

    #[method(alias = "__replace")]
    fn replace(vm: &Vm, this: Unfrozen<Array>, other: Array) -> Array {
        if *this != other {
            this.truncate(0);
            this.extend(vm, other.as_slice());
        }
        *this
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: Unfrozen<Array>, other: Array) -> Array {
        Access::replace(vm, this, other)
    }

    #[method]
    fn to_a(vm: &Vm, this: Array) -> Array {
        if vm.real_class_of(this) == vm.class(Builtin::Array) { this } else { this.dup(vm) }
    }

    #[method(alias = "deconstruct", intrinsic = Itself)]
    fn to_ary(this: Value) -> Value {
        this
    }
}

#[ruby_class("Primitive")]
impl Support {
    /// An empty Array with room for as many elements as `model` has.
    #[method]
    fn array_like(vm: &Vm, model: Array) -> Array {
        Array::with_capacity(vm, model.len())
    }

    /// Empties `array` and makes room for `size` elements, or fills it with so many copies of `filler`.
    #[method]
    fn array_reset(vm: &Vm, array: Unfrozen<Array>, size: i64, filler: Option<Value>) -> Result<usize> {
        let size = count(vm, size)?;
        Array::check_len(vm, size)?;
        array.truncate(0);
        array.reserve(vm, size);
        filler.inspect(|&filler| array.resize(vm, size, filler));
        Ok(size)
    }

    /// Stores `filler` in the elements that `fill` takes `start` and `length` for. Without one, gives their range.
    #[method]
    fn array_fill(
        vm: &Vm,
        array: Unfrozen<Array>,
        start: Value,
        length: Nilable<i64>,
        filler: Option<Value>,
    ) -> Result<Option<Range>> {
        let (start, length) = match start.as_range(vm).filter(|_| length.0.is_none()) {
            Some(range) => strict_request(vm, *array, range)?,
            None => {
                let start = position(*array, vm.coerce::<Nilable<i64>>(start)?.0.unwrap_or(0)).unwrap_or(0);
                (start, length.0.map_or(array.len().saturating_sub(start), |length| length.max(0) as usize))
            }
        };
        let end = start.saturating_add(length);
        if length > 0 && end > Array::MAX_LEN {
            return Err(vm.argument_error("argument too big"));
        } else if length > 0 {
            array.resize(vm, end.max(array.len()), Value::NIL);
            filler.inspect(|&filler| array.modify(vm)[start..end].fill(filler));
        }
        filler.is_none().then(|| Range::new(vm, vm.value(start), vm.value(end), true)).transpose()
    }
}
