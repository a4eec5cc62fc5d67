//! What `ruby/lazy/marshal.rb` needs to know of an object, whatever methods that has or overrides.

use super::names::affixed;
use super::reflection::instance_variables;
use jacinth_runtime::{Array, Builtin, Hash, Kind, Module, Result, Symbol, Value, Vm, ruby_class};

#[ruby_class("Primitive")]
impl Support {
    #[method]
    fn class_of(vm: &Vm, object: Value) -> Module {
        vm.real_class_of(object)
    }

    #[method]
    fn permanent_name(module: Module) -> Option<String> {
        module.permanent_name().map(|name| name.to_string())
    }

    #[method]
    fn allocate(vm: &Vm, class: Module) -> Result<Value> {
        class.allocate(vm)
    }

    /// Whether the object has no state but its variables.
    #[method("plain?")]
    fn is_plain(vm: &Vm, object: Value) -> bool {
        object.kind() == Kind::Object && !vm.is_a(object, Builtin::Enumerator)
    }

    /// The modules that extend an object whose singleton class is otherwise empty.
    #[method]
    fn extensions_of(vm: &Vm, object: Value) -> Result<Array> {
        let singleton = Some(vm.class_of(object)).filter(|class| class.attached().is_some());
        if singleton
            .is_some_and(|class| !class.own_methods().is_empty() || !instance_variables(vm, class.into()).is_empty())
        {
            return Err(vm.type_error("singleton can't be dumped"));
        }
        Ok(Array::collect(vm, singleton.into_iter().flat_map(Module::chain).filter(|module| !module.is_class())))
    }

    #[method]
    fn variables_of(vm: &Vm, object: Value) -> Result<Hash> {
        let all = Hash::new(vm);
        instance_variables(vm, object).into_iter().try_for_each(|name| all.insert(vm, name, vm.ivar(object, name)))?;
        Ok(all)
    }

    #[method]
    fn variable_set(vm: &Vm, object: Value, name: Symbol, value: Value) {
        vm.init_ivar(object, name, value);
    }

    #[method]
    fn hidden_get(vm: &Vm, object: Value, name: Symbol) -> Value {
        vm.ivar(object, affixed(vm, "%", name, ""))
    }

    #[method]
    fn hidden_set(vm: &Vm, object: Value, name: Symbol, value: Value) {
        vm.init_ivar(object, affixed(vm, "%", name, ""), value);
    }

    #[method]
    fn mark_as_keywords(hash: Hash) {
        hash.mark_as_keywords();
    }
}
