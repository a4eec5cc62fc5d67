//! `refine` and `using`. A module keeps its refinements in `%refinements`.

use super::hidden_list;
use jacinth_runtime::{
    Array, Block, Builtin, Code, Home, Method, MethodBody, MethodData, Module, Proc, Rest, Result, Scope, ScopeKind,
    Value, Visibility, Vm, ruby_class,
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
    let Some(caller) = vm.caller().filter(|caller| caller.code.sets_visibility(caller.scope)) else {
        return Err(vm.runtime_error(format!("{owner}using is not permitted in methods")));
    };
    let line = caller.code.body().lines[caller.pc as usize];
    for &holder in module.ancestors(vm).iter().rev() {
        for refinement in refinements_of(vm, holder) {
            caller.scope.activate(vm, refinement, line);
            if caller.scope != caller.code.scope {
                caller.code.activate(vm, refinement, line);
            }
        }
    }
    Ok(())
}

/// Copies `method` into `refinement`, where it sees the refinements that its new neighbours see.
fn import(vm: &Vm, method: Method, refinement: Module) -> Result<()> {
    let (MethodBody::Ruby(code), false) = (&method.body, method.is_builtin()) else {
        let (owner, name) = (method.owner.display_name(vm), method.name.text(vm));
        return Err(
            vm.argument_error(format!("Can't import method which is not defined with Ruby code: {owner}#{name}"))
        );
    };
    let scope = Scope::open(vm, ScopeKind::ClassEval, refinement, Some(code.scope));
    in_force(vm).into_iter().rev().for_each(|active| scope.activate(vm, active, i32::MIN));
    let home = code.home.map(|home| Home { owner: refinement, ..home });
    let body = MethodBody::Ruby(Code::instantiate(vm, &code.program, code.index, scope, home, None));
    refinement.insert_method(vm, MethodData { owner: refinement, body, ..(*method).clone() });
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
        let body = Code::instantiate(vm, &code.program, code.index, scope, code.home, code.parent);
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
        let expect = |&value: &Value| {
            value.as_module().filter(|module| !module.is_class()).ok_or_else(|| vm.wrong_type(value, "Module"))
        };
        for module in modules.iter().map(expect).collect::<Result<Vec<_>>>()? {
            if module.chain().len() > 1 {
                let name = module.display_name(vm);
                vm.warn(format!("{name} has ancestors, but Refinement#import_methods doesn't import their methods"))?;
            }
            module.own_methods().into_iter().try_for_each(|method| import(vm, method, this))?;
        }
        Ok(this)
    }

    #[method]
    fn include(vm: &Vm, _modules: Rest<'_>) -> Result<()> {
        Err(vm.type_error("Refinement#include has been removed"))
    }

    #[method]
    fn prepend(vm: &Vm, _modules: Rest<'_>) -> Result<()> {
        Err(vm.type_error("Refinement#prepend has been removed"))
    }
}
