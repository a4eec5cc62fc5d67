//! Listing methods, and reaching instance variables by name.

use super::names;
use jacinth_runtime::{
    Array, Method, MethodBody, Module, OrderedMap, Result, Symbol, Value, Visibility, Vm, ruby_class,
};

pub(super) fn define(vm: &Vm) {
    OfObjects::define(vm);
    OfModules::define(vm);
}

/// Without the hidden ones.
pub(super) fn instance_variables(vm: &Vm, object: Value) -> Vec<Symbol> {
    let mut names = vm.ivar_names(object);
    names.retain(|name| name.bytes(vm).starts_with(b"@"));
    names
}

/// Whether this is one of the `__helpers` that core Ruby keeps to itself.
fn is_helper(vm: &Vm, method: Method) -> bool {
    let name = method.name.bytes(vm);
    name.starts_with(b"__") && !name.ends_with(b"__") && method.is_builtin()
}

fn is_defined(method: Method) -> bool {
    !matches!(method.body, MethodBody::Undefined)
}

/// The names whose first entry in `modules` has one of the `wanted` visibilities.
fn list(vm: &Vm, modules: &[Module], wanted: &[Visibility]) -> Array {
    let mut found = OrderedMap::default();
    for method in modules.iter().flat_map(|module| module.own_methods()) {
        found
            .entry(method.name)
            .or_insert_with(|| is_defined(method) && wanted.contains(&method.visibility) && !is_helper(vm, method));
    }
    Array::collect(vm, found.into_iter().filter_map(|(name, listed)| listed.then_some(name)))
}

const CALLABLE: &[Visibility] = &[Visibility::Public, Visibility::Protected];

fn list_instance_methods(vm: &Vm, module: Module, inherited: Option<bool>, wanted: &[Visibility]) -> Array {
    match (inherited, module.refined(vm)) {
        (Some(false), _) => list(vm, &[module], wanted),
        (_, Some(target)) => list(vm, &[&[module], &*target.ancestors(vm)].concat(), wanted),
        (_, None) => list(vm, &module.ancestors(vm), wanted),
    }
}

/// Without `inherited`, the search ends at the object's class.
fn list_methods(vm: &Vm, object: Value, inherited: Option<bool>, wanted: &[Visibility]) -> Array {
    let (ancestors, class) = (vm.class_of(object).ancestors(vm), vm.real_class_of(object));
    let last = ancestors.iter().position(|&module| module == class).filter(|_| inherited == Some(false));
    list(vm, &ancestors[..last.map_or(ancestors.len(), |last| last + 1)], wanted)
}

fn has_instance_method(vm: &Vm, module: Module, name: Symbol, inherited: Option<bool>, wanted: &[Visibility]) -> bool {
    let method = if inherited == Some(false) { module.own_method(name) } else { vm.find_method(module, name) };
    method.is_some_and(|method| is_defined(method) && wanted.contains(&method.visibility))
}

#[ruby_class("Kernel")]
impl OfObjects {
    #[method]
    fn instance_variables(vm: &Vm, this: Value) -> Array {
        Array::collect(vm, instance_variables(vm, this))
    }

    #[method]
    fn instance_variable_get(vm: &Vm, this: Value, name: Symbol) -> Result<Value> {
        Ok(vm.ivar(this, names::instance_variable(vm, name, this)?))
    }

    #[method]
    fn instance_variable_set(vm: &Vm, this: Value, name: Symbol, value: Value) -> Result<Value> {
        vm.set_ivar(this, names::instance_variable(vm, name, this)?, value).map(|()| value)
    }

    #[method("instance_variable_defined?")]
    fn has_instance_variable(vm: &Vm, this: Value, name: Symbol) -> Result<bool> {
        Ok(vm.ivar_if_set(this, names::instance_variable(vm, name, this)?).is_some())
    }

    #[method]
    fn remove_instance_variable(vm: &Vm, this: Value, name: Symbol) -> Result<Value> {
        names::instance_variable(vm, name, this)?;
        vm.check_frozen(this)?;
        vm.remove_ivar(this, name).ok_or_else(|| {
            let message = format!("instance variable {} not defined for {}", name.text(vm), vm.default_to_s(this));
            vm.name_error(message, name, this)
        })
    }

    #[method]
    fn methods(vm: &Vm, this: Value, regular: Option<bool>) -> Array {
        match regular {
            Some(false) => OfObjects::singleton_methods(vm, this, regular),
            _ => list_methods(vm, this, None, CALLABLE),
        }
    }

    #[method]
    fn public_methods(vm: &Vm, this: Value, inherited: Option<bool>) -> Array {
        list_methods(vm, this, inherited, &[Visibility::Public])
    }

    #[method]
    fn protected_methods(vm: &Vm, this: Value, inherited: Option<bool>) -> Array {
        list_methods(vm, this, inherited, &[Visibility::Protected])
    }

    #[method]
    fn private_methods(vm: &Vm, this: Value, inherited: Option<bool>) -> Array {
        list_methods(vm, this, inherited, &[Visibility::Private])
    }

    #[method]
    fn singleton_methods(vm: &Vm, this: Value, inherited: Option<bool>) -> Array {
        let singletons = vm.class_of(this).lineage().take_while(|class| class.attached().is_some());
        let modules: Vec<_> = match inherited {
            Some(false) => singletons.filter(|class| class.attached() == Some(this)).collect(),
            _ => singletons.flat_map(Module::chain).collect(),
        };
        list(vm, &modules, CALLABLE)
    }
}

#[ruby_class("Module")]
impl OfModules {
    #[method]
    fn instance_methods(vm: &Vm, this: Module, inherited: Option<bool>) -> Array {
        list_instance_methods(vm, this, inherited, CALLABLE)
    }

    #[method]
    fn public_instance_methods(vm: &Vm, this: Module, inherited: Option<bool>) -> Array {
        list_instance_methods(vm, this, inherited, &[Visibility::Public])
    }

    #[method]
    fn protected_instance_methods(vm: &Vm, this: Module, inherited: Option<bool>) -> Array {
        list_instance_methods(vm, this, inherited, &[Visibility::Protected])
    }

    #[method]
    fn private_instance_methods(vm: &Vm, this: Module, inherited: Option<bool>) -> Array {
        list_instance_methods(vm, this, inherited, &[Visibility::Private])
    }

    #[method]
    fn undefined_instance_methods(vm: &Vm, this: Module) -> Array {
        Array::collect(vm, this.own_methods().into_iter().filter(|&entry| !is_defined(entry)).map(|entry| entry.name))
    }

    #[method("method_defined?")]
    fn has_method(vm: &Vm, this: Module, name: Symbol, inherited: Option<bool>) -> bool {
        has_instance_method(vm, this, name, inherited, CALLABLE)
    }

    #[method("public_method_defined?")]
    fn has_public_method(vm: &Vm, this: Module, name: Symbol, inherited: Option<bool>) -> bool {
        has_instance_method(vm, this, name, inherited, &[Visibility::Public])
    }

    #[method("protected_method_defined?")]
    fn has_protected_method(vm: &Vm, this: Module, name: Symbol, inherited: Option<bool>) -> bool {
        has_instance_method(vm, this, name, inherited, &[Visibility::Protected])
    }

    #[method("private_method_defined?")]
    fn has_private_method(vm: &Vm, this: Module, name: Symbol, inherited: Option<bool>) -> bool {
        has_instance_method(vm, this, name, inherited, &[Visibility::Private])
    }
}
