//! `refine` and `using`. A module keeps its refinements in `%refinements`.

use super::copying::rehomed;
use super::hidden_list;
use jacinth_runtime::{
    Array, Block, Builtin, MethodBody, MethodData, Module, Proc, Rest, Result, Scope, ScopeKind, Value, Visibility, Vm,
    ruby_class,
};

pub(super) fn define(vm: &Vm) {
    let class = vm.define_class("Refinement", Builtin::Module);
    for name in ["append_features", "prepend_features", "extend_object"] {
        class.add_method(vm, name, Visibility::Private, MethodBody::Undefined);
    }
    Refining::define(vm);
    Refinements::define(vm);
}

fn refinements_of(vm: &Vm, module: Module) -> impl Iterator<Item = Module> {
    vm.ivar(module, "%refinements").as_array().into_iter().flat_map(Array::iter).filter_map(Value::as_module)
}

fn in_force(vm: &Vm) -> Vec<Module> {
    vm.caller().map(|caller| caller.scope.refinements(vm, i32::MAX)).unwrap_or_default()
}

/// Activates `module`'s refinements for the rest of the caller's file or class body.
pub(super) fn using(vm: &Vm, module: Value, owner: &str) -> Result<()> {
    let module =
        module.as_module().filter(|module| !module.is_class()).ok_or_else(|| vm.wrong_type(module, "Module"))?;
    let Some(caller) = vm.caller().filter(|caller| !caller.code.is_in_method()) else {
        return Err(vm.runtime_error(format!("{owner}using is not permitted in methods")));
    };
    let line = caller.code.body().lines[caller.pc as usize];
    for &holder in module.ancestors(vm).iter().rev() {
        refinements_of(vm, holder).for_each(|refinement| caller.scope.activate(vm, refinement, line));
    }
    Ok(())
}

#[ruby_class("Module")]
impl Refining {
    #[method(private)]
    fn refine(vm: &Vm, this: Module, target: Value, block: Block) -> Result<Module> {
        let block = block.ok_or_else(|| vm.argument_error("no block given"))?;
        let code = block.code().ok_or_else(|| vm.argument_error("can't pass a Proc as a block to Module#refine"))?;
        target.as_module().ok_or_else(|| vm.wrong_type(target, "Class or Module"))?;
        let known = refinements_of(vm, this).find(|&refinement| vm.ivar(refinement, "%target") == target);
        let refinement = known.unwrap_or_else(|| {
            let refinement = Module::new_module_of(vm, vm.module_at("Refinement"));
            vm.init_ivar(refinement, "%target", target);
            vm.init_ivar(refinement, "%holder", this);
            hidden_list(vm, this.into(), "%refinements").push(vm, refinement);
            refinement
        });
        // Each of a module's refinements is in force in the bodies of all of them.
        let scope = Scope::open(vm, ScopeKind::ClassEval, refinement, Some(block.scope().unwrap_or(code.scope)));
        refinements_of(vm, this).for_each(|sibling| scope.activate(vm, sibling, i32::MIN));
        let bodies = hidden_list(vm, this.into(), "%refine_bodies");
        bodies.iter().filter_map(Value::as_data).for_each(|body: Scope| body.activate(vm, refinement, i32::MIN));
        bodies.push(vm, scope);
        let body = jacinth_runtime::Code::instantiate(vm, &code.program, code.index, scope, code.home, code.parent);
        vm.call_block(Proc::new(vm, body, refinement.into(), block.env(), Some(scope), false), &[]).map(|_| refinement)
    }

    #[method(private)]
    fn using(vm: &Vm, this: Value, module: Value) -> Result<Value> {
        using(vm, module, "Module#").map(|()| this)
    }

    #[method]
    fn refinements(vm: &Vm, this: Module) -> Array {
        Array::collect(vm, refinements_of(vm, this))
    }

    #[method(singleton)]
    fn used_refinements(vm: &Vm) -> Array {
        Array::collect(vm, in_force(vm))
    }

    #[method(singleton)]
    fn used_modules(vm: &Vm) -> Result<Value> {
        vm.call(
            Array::collect(vm, in_force(vm).into_iter().map(|refinement| vm.ivar(refinement, "%holder"))),
            "uniq",
            &[],
        )
    }
}

#[ruby_class("Refinement")]
impl Refinements {
    #[method]
    fn target(vm: &Vm, this: Value) -> Value {
        vm.ivar(this, "%target")
    }

    #[method(alias = "inspect")]
    fn to_s(vm: &Vm, this: Value) -> Result<String> {
        Ok(format!("#<refinement:{}@{}>", vm.inspect(vm.ivar(this, "%target"))?, vm.inspect(vm.ivar(this, "%holder"))?))
    }

    #[method(private)]
    fn import_methods(vm: &Vm, this: Module, modules: Rest<'_>) -> Result<Module> {
        for &module in modules {
            for method in vm.coerce::<Module>(module)?.own_methods() {
                this.insert_method(
                    vm,
                    MethodData { owner: this, body: rehomed(vm, method, this), ..(*method).clone() },
                );
            }
        }
        Ok(this)
    }
}
