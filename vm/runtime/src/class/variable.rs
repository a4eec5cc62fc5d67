//! Class variables.
//!
//! Each is a cell that stays the same while the variable exists, so sites cache it as they do a constant, under the
//! same assumption.

use crate::{Array, Code, ConstantSite, Module, Result, ScopeKind, Symbol, Value, Vm};

/// An Array of the value and of the module that holds it.
#[derive(Clone, Copy, PartialEq)]
pub struct ClassVariable(pub Array);

impl ClassVariable {
    pub fn value(self) -> Value {
        self.0.at(0)
    }

    pub fn holder(self) -> Value {
        self.0.at(1)
    }

    fn assign(self, vm: &Vm, value: Value) -> Result<()> {
        vm.check_frozen(self.holder()).map(|()| self.0.set(vm, 0, value))
    }
}

impl Module {
    /// The variables of this name that the module inherits or has, the nearest first.
    fn class_variables_named(self, vm: &Vm, name: Symbol) -> Vec<ClassVariable> {
        let ancestors = self.attached().and_then(Value::as_module).unwrap_or(self).ancestors(vm);
        let own = |module: &Module| module.class_variables.borrow().get(&name).copied();
        [self].iter().chain(ancestors.iter().filter(|&&ancestor| ancestor != self)).filter_map(own).collect()
    }

    pub fn has_class_variable(self, vm: &Vm, name: Symbol) -> bool {
        !self.class_variables_named(vm, name).is_empty()
    }

    /// The variable, where using it can raise no error and so may be cached.
    pub fn peek_class_variable(self, vm: &Vm, name: Symbol) -> Option<ClassVariable> {
        if let [only] = self.class_variables_named(vm, name)[..] { Some(only) } else { None }
    }

    fn find_class_variable(self, vm: &Vm, name: Symbol) -> Result<Option<ClassVariable>> {
        match self.class_variables_named(vm, name)[..] {
            [nearest, .., farthest] if nearest != farthest => {
                let (own, other) = (vm.inspect(nearest.holder())?, vm.inspect(farthest.holder())?);
                Err(vm.runtime_error(format!("class variable {} of {own} is overtaken by {other}", name.text(vm))))
            }
            ref found => Ok(found.first().copied()),
        }
    }

    pub fn class_variable(self, vm: &Vm, name: Symbol) -> Result<Value> {
        self.find_class_variable(vm, name)?.map(ClassVariable::value).ok_or_else(|| {
            let message = format!("uninitialized class variable {} in {}", name.text(vm), self.display_name(vm));
            vm.name_error(message, name, self)
        })
    }

    pub fn set_class_variable(self, vm: &Vm, name: Symbol, value: Value) -> Result<()> {
        if let Some(variable) = self.find_class_variable(vm, name)? {
            return variable.assign(vm, value);
        }
        vm.check_frozen(self)?;
        let variable = ClassVariable(Array::from_slice(vm, &[value, self.into()]));
        self.class_variables.borrow_mut().insert(name, variable);
        self.barrier(vm);
        name.constant_assumption(vm).changed(vm);
        Ok(())
    }

    pub fn class_variable_names(self) -> Vec<Symbol> {
        self.class_variables.borrow().keys().copied().collect()
    }

    pub fn remove_class_variable(self, vm: &Vm, name: Symbol) -> Option<Value> {
        let removed = self.class_variables.borrow_mut().shift_remove(&name)?;
        name.constant_assumption(vm).changed(vm);
        Some(removed.value())
    }
}

impl Code {
    /// The module whose class variables this code sees; `None` at the top level.
    pub fn class_variable_scope(self) -> Option<Module> {
        let bodies = self.scope.lexical().filter(|scope| scope.kind == ScopeKind::Lexical && scope.parent.is_some());
        bodies.filter_map(|scope| scope.target.as_module()).find(|module| module.attached().is_none())
    }
}

impl ConstantSite {
    /// Reads a class variable, or with `stored` writes it.
    #[inline]
    pub fn access_class_variable(&self, vm: &Vm, code: Code, stored: Option<Value>) -> Result<Value> {
        match (self.value.get().as_array().filter(|_| self.is_current()).map(ClassVariable), stored) {
            (Some(variable), None) => Ok(variable.value()),
            (Some(variable), Some(value)) => variable.assign(vm, value).map(|()| value),
            (None, _) => self.look_up_class_variable(vm, code, stored),
        }
    }

    #[cold]
    fn look_up_class_variable(&self, vm: &Vm, code: Code, stored: Option<Value>) -> Result<Value> {
        let module =
            code.class_variable_scope().ok_or_else(|| vm.runtime_error("class variable access from toplevel"))?;
        if let Some(variable) = module.peek_class_variable(vm, self.name) {
            self.remember(vm, code, variable.0.into());
        }
        match stored {
            Some(value) => module.set_class_variable(vm, self.name, value).map(|()| value),
            None => module.class_variable(vm, self.name),
        }
    }
}
