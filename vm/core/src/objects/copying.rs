//! `dup` and `clone`.

use jacinth_runtime::{
    Args, Builtin, Hash, Home, Keywords, Kind, Method, MethodBody, MethodData, Module, Result, Scope, Shape, Value, Vm,
    ruby_class,
};

/// The body of `method` as a method of `owner`, so that `super` goes on from there.
pub(super) fn rehomed(vm: &Vm, method: Method, owner: Module) -> MethodBody {
    method.moved(vm, |home| Home { owner, ..home }, |scope| scope)
}

/// Gives `to` the mixins, methods, constants and variables of `from`.
pub(super) fn copy_definitions(vm: &Vm, from: Module, to: Module) -> Result<()> {
    let chain = from.chain();
    let origin = chain.iter().position(|&module| module == from).unwrap_or(0);
    chain[origin + 1..].iter().rev().for_each(|&mixin| to.include(vm, mixin));
    chain[..origin].iter().rev().for_each(|&mixin| to.prepend(vm, mixin));
    // The copies of the methods see the copies of the constants and class variables.
    let inside_copy =
        |scope: Scope| if scope.target == from.value() { Scope::open(vm, scope.kind, to, scope.parent) } else { scope };
    for method in from.own_methods() {
        let body = method.moved(vm, |home| Home { owner: to, ..home }, inside_copy);
        to.insert_method(vm, MethodData { owner: to, body, ..(*method).clone() });
    }
    for name in from.constant_names() {
        to.put_constant(vm, name, from.own_constant(name));
    }
    vm.copy_ivars(from.into(), to.into());
    vm.ivar(to, "%origins").as_hash().inspect(|origins| vm.init_ivar(to, "%origins", origins.dup(vm)));
    from.class_variable_names()
        .into_iter()
        .try_for_each(|name| from.class_variable(vm, name).and_then(|value| to.set_class_variable(vm, name, value)))
}

fn copy_singleton(vm: &Vm, from: Value, to: Value) -> Result<()> {
    match vm.class_of(from) {
        singleton if singleton.attached() == Some(from) => copy_definitions(vm, singleton, vm.singleton_class(to)?),
        _ => Ok(()),
    }
}

fn copy_module(vm: &Vm, module: Module) -> Result<Value> {
    let copy = match module.superclass() {
        _ if module.attached().is_some() => return Err(vm.type_error("can't copy singleton class")),
        _ if !module.is_class() => Module::new_module_of(vm, vm.real_class_of(module)),
        None => return Err(vm.type_error("can't copy the root class")),
        Some(superclass) => Module::new_class(vm, superclass),
    };
    copy.set_allocator(module.allocator());
    copy_definitions(vm, module, copy)?;
    copy_singleton(vm, module.into(), copy.into()).map(|()| copy.into())
}

/// A new object with the class and the variables of `original`; `None` where there can be no second one.
fn blank_copy(vm: &Vm, original: Value) -> Result<Option<Value>> {
    let class = vm.real_class_of(original);
    let copy = match (original.as_module(), original.as_proc()) {
        _ if !original.is_heap() || matches!(original.kind(), Kind::Bignum | Kind::Float) => return Ok(None),
        (Some(module), _) => return copy_module(vm, module).map(Some),
        (_, Some(block)) => block.copy(vm, class, block.is_lambda()).into(),
        _ if class == vm.class(Builtin::Binding) => super::eval::copy_binding(vm, original)?,
        _ => super::method_object::copy(vm, original).map_or_else(|| class.allocate(vm), Ok)?,
    };
    vm.copy_ivars(original, copy);
    super::finalizers::copy(vm, original, copy);
    Ok(Some(copy))
}

fn freeze_option(vm: &Vm, keywords: Keywords) -> Result<Option<bool>> {
    match keywords.only(vm, ["freeze"])? {
        [None | Some(Value::NIL)] => Ok(None),
        [Some(choice @ (Value::TRUE | Value::FALSE))] => Ok(Some(choice.is_truthy())),
        [Some(other)] => Err(vm.argument_error(format!("unexpected value for freeze: {}", vm.class_name_of(other)))),
    }
}

#[ruby_class("Kernel")]
impl Copying {
    #[method]
    fn dup(vm: &Vm, this: Value) -> Result<Value> {
        let is_builtin = |name| vm.find_method(vm.class_of(this), name).is_some_and(|method| method.is_builtin());
        let is_bare = this.header().is_some_and(|header| header.shape() == Shape::EMPTY_ASIDE);
        if let Some(array) = this.as_array().filter(|_| is_bare && this.is_exactly(Builtin::Array))
            && is_builtin("initialize_dup")
            && is_builtin("initialize_copy")
        {
            return Ok(array.dup(vm).into());
        }
        let Some(copy) = blank_copy(vm, this)? else { return Ok(this) };
        vm.call(copy, "initialize_dup", &[this]).map(|_| copy)
    }

    #[method("clone")]
    fn clone_object(vm: &Vm, this: Value, keywords: Keywords) -> Result<Value> {
        let freeze = freeze_option(vm, keywords)?;
        let Some(copy) = blank_copy(vm, this)? else {
            let refusal = || vm.argument_error(format!("can't unfreeze {}", vm.class_name_of(this)));
            return if freeze == Some(false) { Err(refusal()) } else { Ok(this) };
        };
        if this.as_module().is_none() {
            copy_singleton(vm, this, copy)?;
        }
        match freeze {
            Some(freeze) => {
                let options = Hash::from_pairs(vm, &[vm.symbol("freeze").into(), freeze.into()])?;
                vm.send(copy, vm.symbol("initialize_clone"), &Args::new(&[this, options.into()]).with_keywords(true))?
            }
            None => vm.call(copy, "initialize_clone", &[this])?,
        };
        Ok(if freeze.unwrap_or(this.is_frozen()) { copy.freeze() } else { copy })
    }

    #[method(private)]
    fn initialize_dup(vm: &Vm, this: Value, original: Value) -> Result<Value> {
        vm.call(this, "initialize_copy", &[original]).map(|_| this)
    }

    #[method(private)]
    fn initialize_clone(vm: &Vm, this: Value, original: Value, keywords: Keywords) -> Result<Value> {
        freeze_option(vm, keywords)?;
        Copying::initialize_dup(vm, this, original)
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: Value, original: Value) -> Result<Value> {
        if this != original {
            vm.check_frozen(this)?;
            if vm.real_class_of(this) != vm.real_class_of(original) {
                return Err(vm.type_error("initialize_copy should take same class object"));
            }
        }
        Ok(this)
    }
}
