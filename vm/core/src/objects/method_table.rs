//! Changing a module's methods: visibility, attributes, `define_method`, aliases and removal.

use super::copying::rehomed;
use super::{method_object, names};
use jacinth_runtime::{
    Array, Block, Home, IvarCache, Method, MethodBody, MethodData, Module, Proc, Rest, Result, Scope, Symbol, Value,
    Visibility, Vm, ruby_class,
};
use std::rc::Rc;

pub(super) fn define(vm: &Vm) {
    Definitions::define(vm);
    SingletonDefinitions::define(vm);
}

fn caller_scope(vm: &Vm) -> Option<Scope> {
    vm.caller()?.visibility_scope()
}

/// The caller's scope, where it is that of `module`'s own body.
fn body_scope(vm: &Vm, module: Module) -> Option<Scope> {
    caller_scope(vm).filter(|scope| scope.target == module.into() && scope.parent.is_some())
}

fn default_visibility(vm: &Vm, module: Module) -> Visibility {
    body_scope(vm, module).map_or(Visibility::Public, |scope| scope.visibility.get())
}

fn own_or_inherited(vm: &Vm, module: Module, name: Symbol) -> Result<Method> {
    let own = module.own_method(name).filter(|method| !matches!(method.body, MethodBody::Undefined));
    own.map_or_else(|| module.existing_method(vm, name), Ok)
}

fn change_visibility(vm: &Vm, module: Module, names: &[Value], visibility: Visibility) -> Result<()> {
    module.check_modifiable(vm)?;
    let listed = if let [only] = names { only.as_array() } else { None };
    for &name in listed.map_or(names, Array::as_slice) {
        let method = own_or_inherited(vm, module, vm.coerce(name)?)?;
        if method.visibility != visibility {
            let above = vm.find_super_method(module, module, 0, method.name).filter(|_| module.is_class());
            let inherited = above.filter(|&above| method.inherited.is_some() || Value::from(above) == method.into());
            module.insert_method(vm, MethodData { owner: module, visibility, inherited, ..(*method).clone() });
            if method.owner != module {
                module.run_method_hook(vm, "method_added", "singleton_method_added", method.name)?;
            }
        }
    }
    Ok(())
}

/// What `private` and its kin return.
fn echo(vm: &Vm, names: &[Value]) -> Value {
    if names.len() > 1 { Array::from_slice(vm, names).into() } else { names.first().copied().into() }
}

pub(super) fn set_visibility(vm: &Vm, module: Module, names: &[Value], visibility: Visibility) -> Result<Value> {
    if !names.is_empty() {
        change_visibility(vm, module, names, visibility)?;
    } else if let Some(scope) = caller_scope(vm) {
        scope.visibility.set(visibility);
        scope.module_function.set(false);
    }
    Ok(echo(vm, names))
}

fn define_attributes(vm: &Vm, module: Module, attributes: &[Value], reader: bool, writer: bool) -> Result<Array> {
    let (visibility, defined) = (default_visibility(vm, module), Array::new(vm));
    for &name in attributes {
        let name: Symbol = vm.coerce(name)?;
        if !names::is_identifier(name.bytes(vm)) {
            return Err(vm.name_error(format!("invalid attribute name '{}'", name.text(vm)), name, module));
        }
        let cache = || Rc::new(IvarCache::new(names::affixed(vm, "@", name, "")));
        if reader {
            defined.push(vm, module.define_method(vm, name, visibility, MethodBody::Reader(cache()))?.name);
        }
        if writer {
            let name = names::affixed(vm, "", name, "=");
            defined.push(vm, module.define_method(vm, name, visibility, MethodBody::Writer(cache()))?.name);
        }
    }
    Ok(defined)
}

fn body_of_block(vm: &Vm, block: Proc, owner: Module, name: Symbol) -> MethodBody {
    MethodBody::Proc(block.code().map_or(block, |code| {
        let copy = code.with_home(vm, Home { owner, name, called: name, from_block: true, repeat: 0 });
        copy.ruby2_keywords.set(code.ruby2_keywords.get());
        Proc::new(vm, copy, block.this(), block.env(), block.scope(), true)
    }))
}

/// `define_method`
pub(super) fn define_from(
    vm: &Vm,
    module: Module,
    name: Symbol,
    visibility: Visibility,
    body: Option<Value>,
    block: Block,
) -> Result<Symbol> {
    let source = body.or(block.map(Value::from));
    let source = source.ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))?;
    let body = match (source.as_proc(), method_object::definition(source)) {
        (Some(block), _) => body_of_block(vm, block, module, name),
        (_, Some(method)) if method.owner.is_class() && !module.inherits(vm, method.owner) => {
            return Err(vm.type_error(match method.owner.attached() {
                Some(_) => "can't bind singleton method to a different class".into(),
                None => format!("bind argument must be a subclass of {}", method.owner.display_name(vm)),
            }));
        }
        (_, Some(method)) => rehomed(vm, method, module),
        _ => {
            let class = vm.class_name_of(source);
            return Err(vm.type_error(format!("wrong argument type {class} (expected Proc/Method/UnboundMethod)")));
        }
    };
    let defined = module.define_method(vm, name, visibility, body)?;
    if let Some(source) = method_object::definition(source).filter(|_| module.own_method(name) == Some(defined)) {
        let original_name = if method_object::is_own_alias(vm, source) { source.name } else { source.original_name };
        module.insert_method(vm, MethodData { original_name, ..(*defined).clone() });
    }
    Ok(name)
}

fn warn_of_loss(vm: &Vm, verb: &str, name: Symbol) -> Result<()> {
    if ["object_id", "__id__", "__send__", "initialize"].contains(&&*name.text(vm)) {
        return vm.warn(format!("{verb} '{}' may cause serious problems", name.text(vm)));
    }
    Ok(())
}

#[ruby_class("Module")]
impl Definitions {
    #[method(private)]
    fn public(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Value> {
        set_visibility(vm, this, names, Visibility::Public)
    }

    #[method(private)]
    fn protected(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Value> {
        set_visibility(vm, this, names, Visibility::Protected)
    }

    #[method(private)]
    fn private(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Value> {
        set_visibility(vm, this, names, Visibility::Private)
    }

    #[method]
    fn public_class_method(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Module> {
        change_visibility(vm, this.singleton(vm), names, Visibility::Public).map(|()| this)
    }

    #[method]
    fn private_class_method(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Module> {
        change_visibility(vm, this.singleton(vm), names, Visibility::Private).map(|()| this)
    }

    #[method(private)]
    fn module_function(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Value> {
        if this.is_class() {
            return Err(vm.type_error("module_function must be called for modules"));
        }
        if let Some(scope) = caller_scope(vm).filter(|_| names.is_empty()) {
            scope.visibility.set(Visibility::Private);
            scope.module_function.set(true);
        }
        for &name in names {
            let (method, singleton) = (own_or_inherited(vm, this, vm.coerce(name)?)?, this.singleton(vm));
            change_visibility(vm, this, &[method.name.into()], Visibility::Private)?;
            singleton.define_method(vm, method.name, Visibility::Public, rehomed(vm, method, singleton))?;
        }
        Ok(echo(vm, names))
    }

    #[method]
    fn attr(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Array> {
        match *names {
            [name, writable @ (Value::TRUE | Value::FALSE)] => {
                vm.warn_in("deprecated", "optional boolean argument is obsoleted")?;
                define_attributes(vm, this, &[name], true, writable.is_truthy())
            }
            _ => define_attributes(vm, this, names, true, false),
        }
    }

    #[method]
    fn attr_reader(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Array> {
        define_attributes(vm, this, names, true, false)
    }

    #[method]
    fn attr_writer(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Array> {
        define_attributes(vm, this, names, false, true)
    }

    #[method]
    fn attr_accessor(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Array> {
        define_attributes(vm, this, names, true, true)
    }

    #[method]
    fn define_method(vm: &Vm, this: Module, name: Symbol, body: Option<Value>, block: Block) -> Result<Symbol> {
        define_from(vm, this, name, default_visibility(vm, this), body, block)?;
        if body_scope(vm, this).is_some_and(|scope| scope.module_function.get()) {
            define_from(vm, this.singleton(vm), name, Visibility::Public, body, block)?;
        }
        Ok(name)
    }

    #[method]
    fn alias_method(vm: &Vm, this: Module, name: Symbol, original: Symbol) -> Result<Symbol> {
        this.alias_method(vm, name, original).map(|()| name)
    }

    #[method]
    fn remove_method(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Module> {
        for &name in names {
            let name: Symbol = vm.coerce(name)?;
            this.check_modifiable(vm)?;
            warn_of_loss(vm, "removing", name)?;
            if this.own_method(name).is_none_or(|method| matches!(method.body, MethodBody::Undefined)) {
                let message = format!("method '{}' not defined in {}", name.text(vm), this.display_name(vm));
                return Err(vm.name_error(message, name, this));
            }
            this.remove_method(vm, name);
            this.run_method_hook(vm, "method_removed", "singleton_method_removed", name)?;
        }
        Ok(this)
    }

    #[method]
    fn undef_method(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Module> {
        for &name in names {
            let name = vm.coerce(name)?;
            warn_of_loss(vm, "undefining", name)?;
            this.undef_method(vm, name)?;
        }
        Ok(this)
    }

    #[method(private)]
    pub(super) fn ruby2_keywords(vm: &Vm, this: Module, names: Rest<'_>) -> Result<()> {
        names.iter().try_for_each(|&name| {
            let method = own_or_inherited(vm, this, vm.coerce(name)?)?;
            let refusal = match method.code() {
                _ if method.owner != this => "can only set in method defining module",
                None => "method not defined in Ruby",
                Some(code) if super::closure::forward_keywords(code) => return Ok(()),
                Some(_) => "method accepts keywords or post arguments or method does not accept argument splat",
            };
            vm.warn(format!("Skipping set of ruby2_keywords flag for {} ({refusal})", method.name.text(vm)))
        })
    }
}

#[ruby_class("Kernel")]
impl SingletonDefinitions {
    #[method]
    fn define_singleton_method(
        vm: &Vm,
        this: Value,
        name: Symbol,
        body: Option<Value>,
        block: Block,
    ) -> Result<Symbol> {
        define_from(vm, vm.singleton_class(this)?, name, Visibility::Public, body, block)
    }
}
