//! The methods that Kernel gives all ordinary objects: identity, class, description and dispatch.

use super::basic_object::sent_name;
use jacinth_runtime::{
    Args, Array, Extension, FastMap, Hash, Module, Rest, Result, Str, Survivors, Symbol, Value, Vm, ruby_class,
};
use std::cell::{Cell, RefCell};

pub(super) fn define(vm: &Vm) {
    Objects::define(vm);
    Conversions::define(vm);
}

/// The numbers that `object_id` has given out. None is given twice.
#[derive(Default)]
struct ObjectIds {
    ids: RefCell<FastMap<Value, i64>>,
    /// The keys added since the last collection, which are all that a minor one can find dead.
    young: RefCell<Vec<Value>>,
    last: Cell<i64>,
}

impl Extension for ObjectIds {
    fn sweep(&self, _: &Vm, survivors: &Survivors<'_>) {
        let mut ids = self.ids.borrow_mut();
        for object in self.young.take().into_iter().filter(|&object| !survivors.contains(object)) {
            ids.remove(&object);
        }
        if survivors.major {
            ids.retain(|&object, _| survivors.contains(object));
        }
    }
}

pub(super) fn object_id(vm: &Vm, object: Value) -> Value {
    let id = match object {
        Value::NIL => 8,
        Value::FALSE => 0,
        _ if !object.is_heap() => object.bits() as i64,
        _ => {
            let table = vm.extension::<ObjectIds>();
            *table.ids.borrow_mut().entry(object).or_insert_with(|| {
                table.young.borrow_mut().push(object);
                table.last.update(|last| last + 8);
                table.last.get() + 8
            })
        }
    };
    vm.integer(id)
}

fn class_or_module(vm: &Vm, value: Value) -> Result<Module> {
    value.as_module().ok_or_else(|| vm.type_error("class or module required"))
}

#[ruby_class("Kernel")]
impl Objects {
    #[method(intrinsic = Class)]
    fn class(vm: &Vm, this: Value) -> Module {
        vm.real_class_of(this)
    }

    #[method]
    fn singleton_class(vm: &Vm, this: Value) -> Result<Module> {
        vm.exposed_singleton_class(this)
    }

    #[method("is_a?", alias = "kind_of?", intrinsic = IsA)]
    fn is_a(vm: &Vm, this: Value, module: Value) -> Result<bool> {
        Ok(vm.is_a(this, class_or_module(vm, module)?))
    }

    #[method("instance_of?")]
    fn is_instance_of(vm: &Vm, this: Value, module: Value) -> Result<bool> {
        Ok(vm.real_class_of(this) == class_or_module(vm, module)?)
    }

    #[method("nil?", intrinsic = IsNil)]
    fn is_nil(this: Value) -> bool {
        this.is_nil()
    }

    #[method(intrinsic = Itself)]
    fn itself(this: Value) -> Value {
        this
    }

    #[method("===", intrinsic = CaseEqual)]
    fn case_equal(vm: &Vm, this: Value, other: Value) -> Result<bool> {
        vm.equal(this, other)
    }

    #[method("eql?", intrinsic = Identical)]
    fn is_eql(this: Value, other: Value) -> bool {
        this == other
    }

    #[method("<=>")]
    fn compare(vm: &Vm, this: Value, other: Value) -> Result<Option<i32>> {
        Ok(vm.equal(this, other)?.then_some(0))
    }

    #[method]
    fn hash(vm: &Vm, this: Value) -> Value {
        vm.builtin_hash(this)
    }

    #[method]
    fn object_id(vm: &Vm, this: Value) -> Value {
        object_id(vm, this)
    }

    #[method]
    fn freeze(this: Value) -> Value {
        this.freeze()
    }

    #[method("frozen?", intrinsic = IsFrozen)]
    fn is_frozen(this: Value) -> bool {
        this.is_frozen() || this.as_module().and_then(Module::attached).is_some_and(Value::is_frozen)
    }

    #[method]
    fn to_s(vm: &Vm, this: Value) -> String {
        vm.default_to_s(this)
    }

    #[method]
    fn inspect(vm: &Vm, this: Value) -> Result<String> {
        let mut names = super::reflection::instance_variables(vm, this);
        if let Some(chosen) = vm.try_call(this, "instance_variables_to_inspect", &[])?.and_then(Value::non_nil) {
            let chosen = chosen.as_array().ok_or_else(|| {
                let class = vm.class_name_of(chosen);
                vm.type_error(format!(
                    "Expected #instance_variables_to_inspect to return an Array or nil, but it returned {class}"
                ))
            })?;
            names.retain(|&name| chosen.as_slice().contains(&name.into()));
        }
        let plain = vm.default_to_s(this);
        if names.is_empty() {
            return Ok(plain);
        }
        let show = |&name: &Symbol| Ok(format!("{}={}", name.text(vm), vm.inspect(vm.ivar(this, name))?));
        let shown = vm.guard_recursion("inspect", this, Value::NIL, || names.iter().map(show).collect())?;
        Ok(format!("{} {}>", &plain[..plain.len() - 1], shown.map_or("...".into(), |all: Vec<_>| all.join(", "))))
    }

    #[method(private)]
    fn instance_variables_to_inspect() {}

    #[method(hidden, intrinsic = Send)]
    fn send(vm: &Vm, this: Value, args: &Args<'_>) -> Result<Value> {
        super::basic_object::send(vm, this, args)
    }

    #[method(intrinsic = PublicSend)]
    fn public_send(vm: &Vm, this: Value, args: &Args<'_>) -> Result<Value> {
        let name = sent_name(vm, args)?;
        vm.invoke_if_public(vm.find_method_for_caller(vm.class_of(this), name), this, name, &args.skip(1))
    }

    #[method("respond_to?", intrinsic = RespondTo)]
    fn responds_to(vm: &Vm, this: Value, name: Symbol, include_private: Option<bool>) -> Result<bool> {
        vm.counts_as_method(
            vm.find_method_for_caller(vm.class_of(this), name),
            this,
            name,
            include_private == Some(true),
        )
    }

    #[method("respond_to_missing?", private, intrinsic = RespondToMissing)]
    fn responds_to_missing(_name: Value, _include_private: Value) -> bool {
        false
    }

    #[method]
    fn extend(vm: &Vm, this: Value, modules: Rest<'_>) -> Result<Value> {
        super::module::mix_in(vm, this, modules, "extend object with", ["extend_object", "extended"])
    }
}

#[ruby_class("Kernel")]
impl Conversions {
    #[method("Array", module_function)]
    fn array(vm: &Vm, value: Value) -> Result<Array> {
        vm.try_array(value)?.map_or_else(|| vm.splat(value), Ok)
    }

    #[method("String", module_function)]
    fn string(vm: &Vm, value: Value) -> Result<Str> {
        vm.try_str(value)?.map_or_else(|| vm.convert(value, "String", "to_s", Value::as_str), Ok)
    }

    #[method("Hash", module_function)]
    fn hash(vm: &Vm, value: Value) -> Result<Hash> {
        if value.is_nil() || value.as_array().is_some_and(Array::is_empty) {
            return Ok(Hash::new(vm));
        }
        vm.try_hash(value)?.ok_or_else(|| vm.type_error(format!("can't convert {} into Hash", vm.class_name_of(value))))
    }

    #[method("__method__", module_function)]
    fn method_name(vm: &Vm) -> Option<Symbol> {
        Some(vm.caller()?.code.home?.name)
    }

    #[method("__callee__", module_function)]
    fn called_name(vm: &Vm) -> Option<Symbol> {
        Some(vm.caller()?.code.home?.called)
    }
}
