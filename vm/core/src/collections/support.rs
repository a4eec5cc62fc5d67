//! Conversions and checks that core Ruby cannot spell.

use jacinth_runtime::{Array, Builtin, Hash, MatchHolder, Proc, Range, Result, Str, Unfrozen, Value, Vm, ruby_class};

/// `dig`, after its first step has found `value`.
pub(super) fn dig_on(vm: &Vm, value: Value, keys: &[Value]) -> Result<Value> {
    if keys.is_empty() || value.is_nil() {
        return Ok(value);
    }
    let refusal = || vm.type_error(format!("{} does not have #dig method", vm.class_name_of(value)));
    vm.try_call(value, "dig", keys)?.ok_or_else(refusal)
}

#[ruby_class("Primitive")]
impl Support {
    /// The sum of a plain Array of small Integers; nil for any other, or an empty one, or where `+` is redefined.
    #[method]
    fn integer_sum(vm: &Vm, array: Array) -> Option<Value> {
        if array.is_empty()
            || !vm.operators_are_intact()
            || !Value::from(array).is_exactly(jacinth_runtime::Builtin::Array)
        {
            return None;
        }
        let sum = array.as_slice().iter().try_fold(0, |sum, value| Some(sum + i128::from(value.as_fixnum()?)));
        sum.map(|sum| vm.wide_integer(sum))
    }

    #[method]
    fn check_frozen(_object: Unfrozen<Value>) {}

    #[method]
    fn to_index(index: i64) -> i64 {
        index
    }

    #[method]
    fn expect_boolean(vm: &Vm, value: Value, name: jacinth_runtime::Symbol) -> Result<bool> {
        crate::system::expect_boolean(vm, value, &name.text(vm))
    }

    #[method]
    fn require_ascii_compatible(vm: &Vm, text: Str) -> Result<()> {
        crate::text::require_ascii_compatible(vm, text)
    }

    #[method]
    fn to_array(array: Array) -> Array {
        array
    }

    #[method]
    fn to_hash(hash: Hash) -> Hash {
        hash
    }

    #[method]
    fn try_array(vm: &Vm, value: Value) -> Result<Option<Array>> {
        vm.try_array(value)
    }

    /// What a block that `to_h` calls must give.
    #[method]
    fn to_pair(vm: &Vm, value: Value, index: Option<i64>) -> Result<Array> {
        let place = index.map(|index| format!(" at {index}")).unwrap_or_default();
        match vm.try_array(value)? {
            Some(pair) if pair.len() == 2 => Ok(pair),
            Some(other) if index.is_some() => {
                Err(vm.argument_error(format!("wrong array length{place} (expected 2, was {})", other.len())))
            }
            Some(other) => {
                Err(vm.argument_error(format!("element has wrong array length (expected 2, was {})", other.len())))
            }
            None => {
                Err(vm.type_error(format!("wrong element type {}{place} (expected array)", vm.class_name_of(value))))
            }
        }
    }

    /// `pattern === value`, which leaves a Regexp's match where `block` will look for it.
    #[method]
    fn match_for(vm: &Vm, block: Proc, pattern: Value, value: Value) -> Result<Value> {
        let is_text = value.as_str().is_some() || value.as_symbol().is_some();
        match MatchHolder::of_block(block).filter(|_| is_text && vm.is_a(pattern, Builtin::Regexp)) {
            Some(holder) => vm.call(pattern, "match", &[value]).inspect(|&data| holder.set(vm, data)),
            None => vm.call(pattern, "===", &[value]),
        }
    }

    /// The block's value, or nil if this fiber is already inside it for the same two objects.
    #[method]
    fn unless_recursive(vm: &Vm, object: Value, other: Value, block: jacinth_runtime::Block) -> Result<Option<Value>> {
        let block = crate::objects::needed(vm, block)?;
        vm.guard_recursion("core", object, other, || vm.call_block(block, &[]))
    }

    /// `left <=> right`, or nil if that leads back to the same comparison.
    #[method]
    fn compare_for_equality(vm: &Vm, left: Value, right: Value) -> Result<Option<Value>> {
        vm.guard_recursion("<=>", left, right, || vm.call(left, "<=>", &[right]))
    }

    #[method]
    fn initialize_range(vm: &Vm, range: Unfrozen<Range>, first: Value, last: Value, exclusive: bool) -> Result<()> {
        if !vm.ivar(range.0, "%exclusive").is_nil() {
            return Err(vm.name_error("'initialize' called twice", vm.symbol("initialize"), range.0));
        }
        range.initialize(vm, first, last, exclusive)
    }

    /// Gives a warning only where `$VERBOSE` is true.
    #[method]
    fn advise(vm: &Vm, message: Str) -> Result<()> {
        crate::objects::warn_if_verbose(vm, message.text())
    }

    #[method]
    fn warn(vm: &Vm, message: Str) -> Result<()> {
        vm.warn(message.text())
    }
}
