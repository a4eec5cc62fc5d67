//! Modules and classes: making, naming, comparing and mixing them.

use super::{names, plain_str};
use jacinth_runtime::{
    Args, Array, Block, Builtin, MethodBody, Module, Nilable, Rest, Result, ScopeKind, Str, Value, Visibility, Vm,
    ruby_class,
};
use std::cmp::Ordering;

pub(super) fn define(vm: &Vm) {
    Modules::define(vm);
    Classes::define(vm);
    for name in ["module_function", "append_features", "prepend_features", "extend_object"] {
        vm.class(Builtin::Class).add_method(vm, name, Visibility::Private, MethodBody::Undefined);
    }
}

fn expect_mixin(vm: &Vm, value: Value) -> Result<Module> {
    value.as_module().filter(|module| !module.is_class()).ok_or_else(|| vm.wrong_type(value, "module"))
}

/// `include`, `prepend` or `extend`: has each module, the last one first, do its `action` and run its `hook`.
pub(super) fn mix_in(
    vm: &Vm,
    target: Value,
    modules: &[Value],
    verb: &str,
    [action, hook]: [&'static str; 2],
) -> Result<Value> {
    vm.check_arity(modules.len(), 1, usize::MAX)?;
    for &module in modules {
        if expect_mixin(vm, module)?.refined(vm).is_some() {
            return Err(vm.type_error(format!("Cannot {verb} refinement")));
        }
    }
    for &module in modules.iter().rev() {
        vm.call(module, action, &[target])?;
        vm.call(module, hook, &[target])?;
    }
    Ok(target)
}

fn check_mixable(vm: &Vm, mixin: Module, target: Module, verb: &str) -> Result<()> {
    expect_mixin(vm, mixin.into())?;
    target.check_modifiable(vm)?;
    if mixin.inherits(vm, target) { Err(vm.argument_error(format!("cyclic {verb} detected"))) } else { Ok(()) }
}

/// A descendant is less than its ancestor.
fn relation(vm: &Vm, left: Module, right: Module) -> Option<Ordering> {
    match (left.inherits(vm, right), right.inherits(vm, left)) {
        (false, false) => None,
        (descends, ascends) => Some(ascends.cmp(&descends)),
    }
}

fn related(vm: &Vm, left: Module, right: Value, test: fn(Ordering) -> bool) -> Result<Option<bool>> {
    let right = right.as_module().ok_or_else(|| vm.type_error("compared with non class/module"))?;
    Ok(relation(vm, left, right).map(test))
}

fn run_body(vm: &Vm, module: Module, block: Block) -> Result<()> {
    let run = |block| vm.exec_block(block, module.into(), ScopeKind::ClassEval, &Args::new(&[module.into()]));
    block.map(run).transpose().map(drop)
}

#[ruby_class("Module")]
impl Modules {
    #[method(private)]
    fn initialize(vm: &Vm, this: Module, block: Block) -> Result<()> {
        run_body(vm, this, block)
    }

    #[method(singleton)]
    fn nesting(vm: &Vm) -> Array {
        Array::collect(vm, vm.caller().into_iter().flat_map(|caller| caller.scope.nesting()))
    }

    #[method]
    fn name(vm: &Vm, this: Module) -> Option<Value> {
        let name = this.name()?;
        let known = vm.ivar(this, "%name").as_str().filter(|known| known.bytes() == name.as_bytes());
        Some(known.map(Value::from).unwrap_or_else(|| {
            let text = plain_str(vm, &name).value().freeze();
            vm.init_ivar(this, "%name", text);
            text
        }))
    }

    #[method]
    fn set_temporary_name(vm: &Vm, this: Module, name: Nilable<Str>) -> Result<Module> {
        if this.permanent_name().is_some() {
            return Err(vm.runtime_error("can't change permanent name"));
        }
        let text = name.0.map(Str::text);
        let is_path = |text: &str| {
            text.strip_prefix("::").unwrap_or(text).split("::").all(|part| names::is_constant(part.as_bytes()))
        };
        match text.as_deref() {
            Some("") => Err(vm.argument_error("empty class/module name")),
            Some(text) if is_path(text) => {
                Err(vm.argument_error("the temporary name must not be a constant path to avoid confusion"))
            }
            text => {
                this.set_temporary_name(vm, text);
                Ok(this)
            }
        }
    }

    #[method(alias = "inspect")]
    fn to_s(vm: &Vm, this: Module) -> Result<Str> {
        Ok(match this.attached().filter(|object| object.as_module().is_some()) {
            Some(module) => Str::new(vm, &format!("#<Class:{}>", vm.inspect(module)?)),
            None => plain_str(vm, &this.display_name(vm)),
        })
    }

    #[method("===", intrinsic = ModuleCaseEqual)]
    fn case_equal(vm: &Vm, this: Module, object: Value) -> bool {
        vm.is_a(object, this)
    }

    #[method("==", intrinsic = Identical)]
    fn is_identical(this: Value, other: Value) -> bool {
        this == other
    }

    #[method("<=>")]
    fn compare(vm: &Vm, this: Module, other: Value) -> Option<Ordering> {
        relation(vm, this, other.as_module()?)
    }

    #[method("<")]
    fn less(vm: &Vm, this: Module, other: Value) -> Result<Option<bool>> {
        related(vm, this, other, Ordering::is_lt)
    }

    #[method("<=")]
    fn less_or_equal(vm: &Vm, this: Module, other: Value) -> Result<Option<bool>> {
        related(vm, this, other, Ordering::is_le)
    }

    #[method(">")]
    fn greater(vm: &Vm, this: Module, other: Value) -> Result<Option<bool>> {
        related(vm, this, other, Ordering::is_gt)
    }

    #[method(">=")]
    fn greater_or_equal(vm: &Vm, this: Module, other: Value) -> Result<Option<bool>> {
        related(vm, this, other, Ordering::is_ge)
    }

    #[method("singleton_class?")]
    fn is_singleton_class(this: Module) -> bool {
        this.attached().is_some()
    }

    #[method]
    fn ancestors(vm: &Vm, this: Module) -> Array {
        Array::collect(vm, this.ancestors(vm).iter().copied())
    }

    #[method]
    fn included_modules(vm: &Vm, this: Module) -> Array {
        Array::collect(vm, this.ancestors(vm).iter().copied().filter(|&module| !module.is_class() && module != this))
    }

    #[method("include?")]
    fn includes(vm: &Vm, this: Module, mixin: Value) -> Result<bool> {
        expect_mixin(vm, mixin).map(|mixin| mixin != this && this.inherits(vm, mixin))
    }

    #[method]
    fn include(vm: &Vm, this: Value, modules: Rest<'_>) -> Result<Value> {
        mix_in(vm, this, modules, "include", ["append_features", "included"])
    }

    #[method]
    fn prepend(vm: &Vm, this: Value, modules: Rest<'_>) -> Result<Value> {
        mix_in(vm, this, modules, "prepend", ["prepend_features", "prepended"])
    }

    #[method(private)]
    fn append_features(vm: &Vm, this: Module, target: Module) -> Result<Module> {
        check_mixable(vm, this, target, "include")?;
        target.include(vm, this);
        Ok(this)
    }

    #[method(private)]
    fn prepend_features(vm: &Vm, this: Module, target: Module) -> Result<Module> {
        check_mixable(vm, this, target, "prepend")?;
        target.prepend(vm, this);
        Ok(this)
    }

    #[method(private)]
    fn extend_object(vm: &Vm, this: Module, object: Value) -> Result<Value> {
        let singleton = vm.singleton_class(object)?;
        if object.is_heap() {
            vm.check_frozen(object)?;
        }
        singleton.include(vm, expect_mixin(vm, this.into())?);
        Ok(object)
    }

    #[method(private, alias = "extended", alias = "prepended", alias = "const_added")]
    fn included(_subject: Value) {}

    #[method(private, alias = "method_removed", alias = "method_undefined")]
    fn method_added(_name: Value) {}
}

#[ruby_class("Class")]
impl Classes {
    #[method("new", singleton)]
    fn new_class(vm: &Vm, superclass: Option<Value>, block: Block) -> Result<Module> {
        let superclass = superclass.map_or(Ok(vm.class(Builtin::Object)), |given| vm.expect_superclass(given))?;
        let class = Module::new_class(vm, superclass);
        vm.call(superclass, "inherited", &[class.into()])?;
        run_body(vm, class, block).map(|()| class)
    }

    #[method("new", alias = "__construct", hidden, intrinsic = New)]
    fn instantiate(vm: &Vm, this: Module, args: &Args<'_>) -> Result<Value> {
        vm.instantiate(this, args)
    }

    #[method]
    fn allocate(vm: &Vm, this: Module) -> Result<Value> {
        this.allocate(vm)
    }

    #[method(private)]
    fn initialize(vm: &Vm, _arguments: Rest<'_>) -> Result<()> {
        Err(vm.type_error("already initialized class"))
    }

    #[method]
    fn superclass(this: Module) -> Option<Module> {
        this.superclass()
    }

    #[method]
    fn subclasses(vm: &Vm, this: Module) -> Array {
        let is_child = |class: &Module| {
            class.superclass() == Some(this) && class.attached().is_none() && *class != vm.class(Builtin::Internal)
        };
        let children = Array::collect(vm, vm.all_modules().filter(is_child));
        children.modify(vm).reverse();
        children
    }

    #[method]
    fn attached_object(vm: &Vm, this: Module) -> Result<Value> {
        this.attached().ok_or_else(|| vm.type_error(format!("'{}' is not a singleton class", this.display_name(vm))))
    }

    #[method(private)]
    fn inherited(_subclass: Value) {}
}
