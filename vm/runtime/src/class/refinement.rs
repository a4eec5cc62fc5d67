//! Refinements, as method lookup sees them.
//!
//! A refinement is a module whose `%target` is what it refines. The `%refinements` of a scope or a block is an Array of
//! those that `using` has activated there, the latest last, each followed by the line from which it applies.

use crate::bytecode::BodyKind;
use crate::{Array, Code, Home, Method, MethodBody, Module, Scope, Symbol, Value, Vm};

fn activate(vm: &Vm, place: Value, refinement: Module, line: i32) {
    let active = vm.ivar(place, "%refinements").as_array().unwrap_or_else(|| Array::new(vm));
    active.extend(vm, &[refinement.into(), line.into()]);
    vm.init_ivar(place, "%refinements", active);
    vm.has_refinements.set(true);
    refinement.own_methods().into_iter().for_each(|method| vm.method_changed(refinement, method.name));
}

/// The refinements of `places` that are in force at `line`, the strongest first.
fn in_force(vm: &Vm, places: impl Iterator<Item = Value>, line: i32) -> Vec<Module> {
    let entries = places.filter_map(|place| vm.ivar(place, "%refinements").as_array());
    let applies = |entry: &&[Value]| entry[1].as_fixnum() <= Some(line.into());
    entries.flat_map(|all| all.as_slice().rchunks(2)).filter(applies).filter_map(|entry| entry[0].as_module()).collect()
}

impl Scope {
    pub fn activate(self, vm: &Vm, refinement: Module, line: i32) {
        activate(vm, self.into(), refinement, line);
    }

    /// The refinements in force at `line`, the strongest first.
    pub fn refinements(self, vm: &Vm, line: i32) -> Vec<Module> {
        in_force(vm, std::iter::successors(Some(self), |scope| scope.parent).map(Value::from), line)
    }
}

impl Code {
    /// For a block that runs as a module's body: its calls know nothing of that scope.
    pub fn activate(self, vm: &Vm, refinement: Module, line: i32) {
        activate(vm, self.into(), refinement, line);
    }

    /// The refinements in force for the calls written here, the strongest first.
    pub fn refinements(self, vm: &Vm) -> Vec<Module> {
        if !vm.has_refinements.get() || self.program.is_core {
            return Vec::new();
        }
        let is_deferred = matches!(self.body().kind, BodyKind::Method | BodyKind::Block);
        let line = if is_deferred { self.body().line } else { i32::MAX };
        let enclosing = std::iter::successors(self.parent, |code| code.parent).map(Value::from);
        let own = in_force(vm, [self.into()].into_iter(), i32::MAX);
        [own, in_force(vm, enclosing, line), self.scope.refinements(vm, line)].concat()
    }
}

impl Module {
    /// What this refines, if it is a refinement.
    pub fn refined(self, vm: &Vm) -> Option<Module> {
        vm.ivar(self, "%target").as_module()
    }
}

impl Vm {
    /// The ancestors of `class`, each after the `active` refinements of it. Those of a class come before what it
    /// prepends, too.
    fn refined_ancestors(&self, active: &[Module], class: Module) -> Vec<Module> {
        let refinements = |target| active.iter().copied().filter(move |module| module.refined(self) == Some(target));
        let mut all = Vec::new();
        for level in class.lineage() {
            all.extend(refinements(level));
            for module in level.chain() {
                all.extend(refinements(module).filter(|_| module != level).chain([module]));
            }
        }
        all
    }

    /// Whether any refinement may define `name`.
    #[inline]
    pub fn is_refined(&self, name: Symbol) -> bool {
        self.has_refinements.get() && self.symbols.entry(name).is_refined.get()
    }

    fn first_refined(&self, holders: &[Module], name: Symbol) -> Option<Method> {
        let found = holders.iter().find_map(|holder| holder.own_method(name));
        found.filter(|method| !matches!(method.body, MethodBody::Undefined))
    }

    /// The method that a call written in `code` finds on instances of `class`.
    pub fn find_method_from(&self, code: Code, class: Module, name: Symbol) -> Option<Method> {
        if !self.is_refined(name) {
            return self.find_method(class, name);
        }
        let mut active = code.refinements(self);
        active.retain(|refinement| refinement.own_method(name).is_some());
        if active.is_empty() {
            return self.find_method(class, name);
        }
        class.note_search(name);
        self.first_refined(&self.refined_ancestors(&active, class), name)
    }

    /// For reflective methods such as `send`, which honour the refinements of their caller.
    #[inline]
    pub fn find_method_for_caller(&self, class: Module, name: Symbol) -> Option<Method> {
        match self.is_refined(name).then(|| self.caller()).flatten() {
            Some(caller) => self.find_method_from(caller.code, class, name),
            None => self.find_method(class, name),
        }
    }

    /// The method that a `super` written in `code` finds on instances of `class`.
    pub fn find_super_method_from(&self, code: Code, class: Module) -> Option<Method> {
        let Home { owner, name, repeat, .. } = code.home?;
        if !self.is_refined(name) {
            return self.find_super_method(class, owner, repeat, name);
        }
        let mut active = code.refinements(self);
        active.retain(|&refinement| refinement != owner && refinement.own_method(name).is_some());
        let target = owner.refined(self);
        if active.is_empty() && target.is_none() {
            return self.find_super_method(class, owner, repeat, name);
        }
        class.note_search(name);
        let holders = self.refined_ancestors(&active, class);
        let start = match target {
            Some(target) => {
                let first = if target.is_class() { target.chain()[0] } else { target };
                holders.iter().position(|&holder| holder == first || holder.refined(self) == Some(target))?
            }
            None => holders.iter().rposition(|&holder| holder == owner).map_or(0, |at| at + 1),
        };
        self.first_refined(&holders[start..], name)
    }
}
