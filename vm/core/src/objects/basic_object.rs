//! What every object can do.

use jacinth_runtime::{Args, Missing, Rest, Result, Symbol, Value, Vm, ruby_class};

/// The method's name that `send` and its kin take first.
pub(super) fn sent_name(vm: &Vm, args: &Args<'_>) -> Result<Symbol> {
    vm.coerce(*args.values().first().ok_or_else(|| vm.argument_error("no method name given"))?)
}

#[inline]
pub(super) fn send(vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Value> {
    let (name, args) = (sent_name(vm, args)?, args.skip(1));
    match vm.find_method_for_caller(vm.class_of(receiver), name) {
        Some(method) => vm.invoke(method, receiver, &args),
        None => vm.call_missing(receiver, name, &args, Missing::Method),
    }
}

#[ruby_class("BasicObject")]
impl BasicObject {
    #[method(private, hidden, intrinsic = Nothing)]
    fn initialize() {}

    #[method("==", alias = "equal?", intrinsic = Identical)]
    fn is_identical(this: Value, other: Value) -> bool {
        this == other
    }

    #[method("!", intrinsic = Not)]
    fn not(this: bool) -> bool {
        !this
    }

    #[method("__id__")]
    fn id(vm: &Vm, this: Value) -> Value {
        super::kernel::object_id(vm, this)
    }

    #[method("__send__", hidden, intrinsic = Send)]
    fn send(vm: &Vm, this: Value, args: &Args<'_>) -> Result<Value> {
        send(vm, this, args)
    }

    #[method(private, hidden)]
    fn method_missing(vm: &Vm, this: Value, args: Rest<'_>) -> Result<Value> {
        Err(match args.first().and_then(|name| name.as_symbol()) {
            Some(name) => vm.no_method_error(this, name, &args[1..]),
            None => vm.argument_error("no method name given"),
        })
    }

    #[method(private, alias = "singleton_method_removed", alias = "singleton_method_undefined")]
    fn singleton_method_added(_name: Value) {}
}
