//! Refinements, as method lookup sees them.
//!
//! A refinement is a module whose `%target` is what it refines. A scope's `%refinements` is an Array of those that
//! `using` has activated there, the latest last, each followed by the line from which it applies.

use crate::bytecode::BodyKind;
use crate::{Array, Code, Method, MethodBody, Module, Scope, Symbol, Value, Vm};

impl Scope {
    pub fn activate(self, vm: &Vm, refinement: Module, line: i32) {
        let active = vm.ivar(self, "%refinements").as_array().unwrap_or_else(|| Array::new(vm));
        active.extend(vm, &[refinement.into(), line.into()]);
        vm.init_ivar(self, "%refinements", active);
        vm.has_refinements.set(true);
        let target = vm.ivar(refinement, "%target").as_module().unwrap_or(refinement);
        refinement.own_methods().into_iter().for_each(|method| vm.method_changed(target, method.name));
    }

    /// The refinements in force at `line`, the strongest first.
    pub fn refinements(self, vm: &Vm, line: i32) -> Vec<Module> {
        let scopes = std::iter::successors(Some(self), |scope| scope.parent);
        let entries = scopes.filter_map(|scope| vm.ivar(scope, "%refinements").as_array());
        let applies = |entry: &&[Value]| entry[1].as_fixnum() <= Some(line.into());
        entries
            .flat_map(|all| all.as_slice().rchunks(2))
            .filter(applies)
            .filter_map(|entry| entry[0].as_module())
            .collect()
    }
}

impl Vm {
    /// The method that a call written in `code` finds on instances of `class`.
    pub fn find_method_from(&self, code: Code, class: Module, name: Symbol) -> Option<Method> {
        if !self.has_refinements.get() || code.program.is_core {
            return self.find_method(class, name);
        }
        let is_deferred = matches!(code.body().kind, BodyKind::Method | BodyKind::Block);
        let active = code.scope.refinements(self, if is_deferred { code.body().line } else { i32::MAX });
        let definition = |&module: &Module| {
            let refinements = active.iter().filter(|&&refinement| self.ivar(refinement, "%target") == module.into());
            refinements.chain([&module]).find_map(|holder| holder.own_method(name))
        };
        class.ancestors(self).iter().find_map(definition).filter(|method| !matches!(method.body, MethodBody::Undefined))
    }
}
