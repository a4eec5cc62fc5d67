//! Constants and class variables by name, and `autoload`.

use super::{loading, names};
use jacinth_runtime::{
    Array, Builtin, Constant, ConstantScope, Module, OrderedMap, Rest, Result, Scope, Str, Symbol, Value, Vm,
    ruby_class,
};

/// Parts of CRuby that programs test for with `defined?`, and that must therefore stay undefined.
const LEFT_OUT: [&str; 4] = ["Continuation", "Ractor", "RubyVM", "TracePoint"];

pub(super) fn define(vm: &Vm) {
    vm.is_required.set(Some(loading::is_loading_or_loaded));
    Constants::define(vm);
    Autoload::define(vm);
    ClassVariables::define(vm);
}

/// Follows a name or a path such as `A::B`, taking each step with `step`, which may end the walk with `None`.
fn walk(
    vm: &Vm,
    start: Module,
    path: Value,
    inherited: bool,
    step: impl Fn(ConstantScope, Symbol, bool) -> Result<Option<Value>>,
) -> Result<Option<Value>> {
    let whole: Symbol = vm.coerce(path)?;
    let scope = |module, first| match (inherited, first) {
        (false, _) => ConstantScope::Own(module),
        (true, true) => ConstantScope::Inherited(module),
        (true, false) => ConstantScope::Qualified(module),
    };
    let text = whole.text(vm);
    if path.as_symbol().is_some() || !text.contains("::") {
        return step(scope(start, true), names::constant(vm, whole, start)?, true);
    }
    let (mut found, parts): (Value, Vec<_>) = match text.strip_prefix("::") {
        Some(rest) => (vm.class(Builtin::Object).into(), rest.split("::").collect()),
        None => (start.into(), text.split("::").collect()),
    };
    if !parts.iter().all(|part| names::is_constant(part.as_bytes())) {
        names::constant(vm, whole, start)?;
    }
    for (index, part) in parts.iter().enumerate() {
        let Some(module) = found.as_module() else {
            return Err(vm.type_error(format!("{} does not refer to class/module", vm.inspect(found)?)));
        };
        match step(scope(module, index == 0), vm.intern(part), index + 1 == parts.len())? {
            Some(next) => found = next,
            None => return Ok(None),
        }
    }
    Ok(Some(found))
}

fn not_defined(vm: &Vm, module: Module, name: Symbol) -> jacinth_runtime::Unwind {
    vm.name_error(format!("constant {}::{} not defined", module.display_name(vm), name.text(vm)), name, module)
}

fn mark(vm: &Vm, module: Module, names: &[Value], change: fn(&mut Constant)) -> Result<()> {
    vm.check_frozen(module)?;
    for &name in names {
        let name = vm.coerce(name)?;
        let mut constant = module.own_constant(name).ok_or_else(|| not_defined(vm, module, name))?;
        change(&mut constant);
        module.put_constant(vm, name, Some(constant));
    }
    Ok(())
}

fn list(vm: &Vm, modules: impl Iterator<Item = Module>) -> Array {
    let mut found = OrderedMap::default();
    for module in modules {
        for name in module.constant_names() {
            found.entry(name).or_insert_with(|| module.own_constant(name).is_some_and(|constant| !constant.private));
        }
    }
    Array::collect(vm, found.into_iter().filter_map(|(name, listed)| listed.then_some(name)))
}

/// Has `path` required when the constant is first read.
pub(super) fn register_autoload(vm: &Vm, module: Module, name: Symbol, path: Str) {
    let autoload = path.dup(vm).value().freeze();
    let constant = Constant { value: Value::UNDEFINED, autoload, private: false, deprecated: false };
    module.put_constant(vm, name, Some(constant));
}

#[ruby_class("Module")]
impl Constants {
    #[method("constants", singleton)]
    fn visible_constants(vm: &Vm, this: Module, inherited: Option<bool>) -> Array {
        match vm.caller().filter(|_| inherited.is_none() && this == vm.class(Builtin::Module)) {
            Some(caller) => {
                let ancestors = [caller.scope.lexical_module(), vm.class(Builtin::Object)].map(|own| own.ancestors(vm));
                list(vm, caller.scope.nesting().chain(ancestors.iter().flat_map(|all| all.iter().copied())))
            }
            None => Constants::constants(vm, this, inherited),
        }
    }

    #[method]
    fn constants(vm: &Vm, this: Module, inherited: Option<bool>) -> Array {
        let (object, ancestors) = (vm.class(Builtin::Object), this.ancestors(vm));
        let others = ancestors.iter().copied().take_while(|&module| module != object || this == object);
        list(vm, std::iter::once(this).chain(others.filter(|_| inherited != Some(false))))
    }

    #[method]
    fn const_get(vm: &Vm, this: Module, path: Value, inherited: Option<bool>) -> Result<Option<Value>> {
        walk(vm, this, path, inherited != Some(false), |scope, name, _| scope.get(vm, name).map(Some))
    }

    #[method("const_defined?")]
    fn has_constant(vm: &Vm, this: Module, path: Value, inherited: Option<bool>) -> Result<bool> {
        let found = walk(vm, this, path, inherited != Some(false), |scope, name, is_last| {
            let entry = if is_last { scope.find(vm, name) } else { scope.load(vm, name)? };
            let is_real = |constant: &Constant| {
                constant.value.defined().is_some() || !loading::is_loading_or_loaded(vm, constant.autoload)
            };
            Ok(entry.map(|(_, constant)| constant).filter(is_real).map(|constant| constant.value))
        });
        Ok(found?.is_some())
    }

    #[method]
    fn const_source_location(vm: &Vm, this: Module, path: Value, inherited: Option<bool>) -> Result<Option<Value>> {
        walk(vm, this, path, inherited != Some(false), |scope, name, is_last| {
            if !is_last {
                return Ok(scope.load(vm, name)?.map(|(_, constant)| constant.value));
            }
            let Some((holder, _)) = scope.find(vm, name) else { return Ok(None) };
            Ok(Some(holder.origin(vm, name)?.map_or_else(|| Array::new(vm), |origin| origin.dup(vm)).into()))
        })
    }

    #[method]
    fn const_set(vm: &Vm, this: Module, name: Symbol, value: Value) -> Result<Value> {
        this.set_constant(vm, names::constant(vm, name, this)?, value).map(|()| value)
    }

    #[method(hidden)]
    fn const_missing(vm: &Vm, this: Module, name: Symbol) -> Result<()> {
        let (holder, text) = (this != vm.class(Builtin::Object), name.text(vm));
        let holder = if holder { vm.name_for_message(this) + "::" } else { String::new() };
        let note = if LEFT_OUT.contains(&&*text) { format!(" (Jacinth has no {text})") } else { String::new() };
        Err(vm.name_error(format!("uninitialized constant {holder}{text}{note}"), name, this))
    }

    #[method(private)]
    fn remove_const(vm: &Vm, this: Module, name: Symbol) -> Result<Option<Value>> {
        if !names::is_constant(name.bytes(vm)) {
            return Err(vm.name_error(format!("'{}' is not allowed as a constant name", name.text(vm)), name, this));
        }
        vm.check_frozen(this)?;
        if this.own_constant(name).is_some_and(|constant| constant.deprecated) {
            vm.warn_in("deprecated", format!("constant {} is deprecated", this.qualify(vm, name)))?;
        }
        Ok(this.put_constant(vm, name, None).ok_or_else(|| not_defined(vm, this, name))?.value.defined())
    }

    #[method]
    fn private_constant(vm: &Vm, this: Module, names: Rest<'_>) -> Result<()> {
        mark(vm, this, names, |constant| constant.private = true)
    }

    #[method]
    fn public_constant(vm: &Vm, this: Module, names: Rest<'_>) -> Result<()> {
        mark(vm, this, names, |constant| constant.private = false)
    }

    #[method]
    fn deprecate_constant(vm: &Vm, this: Module, names: Rest<'_>) -> Result<Module> {
        mark(vm, this, names, |constant| constant.deprecated = true).map(|()| this)
    }

    #[method]
    fn autoload(vm: &Vm, this: Module, name: Symbol, path: Value) -> Result<()> {
        let path = loading::path_argument(vm, path)?;
        if !names::is_constant(name.bytes(vm)) {
            return Err(vm.name_error(format!("autoload must be constant name: {}", name.text(vm)), name, this));
        } else if path.is_empty() {
            return Err(vm.argument_error("empty file name"));
        }
        vm.check_frozen(this)?;
        if this.own_constant(name).is_none_or(|former| former.value.defined().is_none() && former.loading().is_none()) {
            register_autoload(vm, this, name, path);
            this.note_origin(vm, name)?;
            vm.call(this, "const_added", &[name.into()])?;
        }
        Ok(())
    }

    #[method("autoload?")]
    fn autoload_path(vm: &Vm, this: Module, name: Symbol, inherited: Option<bool>) -> Option<Value> {
        let scope = if inherited == Some(false) { ConstantScope::Own(this) } else { ConstantScope::Inherited(this) };
        let constant = scope.find(vm, name)?.1;
        let pending = constant.autoload.non_nil().filter(|&state| !loading::is_loading_or_loaded(vm, state))?;
        Some(constant.loading().map_or(pending, |(path, _)| path)).filter(|path| path.as_str().is_some())
    }
}

fn caller_module(vm: &Vm) -> Module {
    let module = |scope: Scope| scope.target.as_module().unwrap_or_else(|| scope.lexical_module());
    vm.caller().map_or(vm.class(Builtin::Object), |caller| module(caller.scope).real())
}

#[ruby_class("Kernel")]
impl Autoload {
    #[method(module_function)]
    fn autoload(vm: &Vm, name: Symbol, path: Value) -> Result<()> {
        Constants::autoload(vm, caller_module(vm), name, path)
    }

    #[method("autoload?", module_function)]
    fn autoload_path(vm: &Vm, name: Symbol, inherited: Option<bool>) -> Option<Value> {
        Constants::autoload_path(vm, caller_module(vm), name, inherited)
    }
}

#[ruby_class("Module")]
impl ClassVariables {
    #[method]
    fn class_variables(vm: &Vm, this: Module, inherited: Option<bool>) -> Array {
        let ancestors = this.attached().and_then(Value::as_module).unwrap_or(this).ancestors(vm);
        let modules = [this].into_iter().chain(ancestors.iter().copied().filter(|_| inherited != Some(false)));
        let names: OrderedMap<_, _> = modules.flat_map(Module::class_variable_names).map(|name| (name, ())).collect();
        Array::collect(vm, names.into_keys())
    }

    #[method]
    fn class_variable_get(vm: &Vm, this: Module, name: Symbol) -> Result<Value> {
        this.class_variable(vm, names::class_variable(vm, name, this)?)
    }

    #[method]
    fn class_variable_set(vm: &Vm, this: Module, name: Symbol, value: Value) -> Result<Value> {
        this.set_class_variable(vm, names::class_variable(vm, name, this)?, value).map(|()| value)
    }

    #[method("class_variable_defined?")]
    fn has_class_variable(vm: &Vm, this: Module, name: Symbol) -> Result<bool> {
        Ok(this.has_class_variable(vm, names::class_variable(vm, name, this)?))
    }

    #[method]
    fn remove_class_variable(vm: &Vm, this: Module, name: Symbol) -> Result<Value> {
        names::class_variable(vm, name, this)?;
        vm.check_frozen(this)?;
        this.remove_class_variable(vm, name).ok_or_else(|| {
            let message = format!("class variable {} not defined for {}", name.text(vm), this.display_name(vm));
            vm.name_error(message, name, this)
        })
    }
}
