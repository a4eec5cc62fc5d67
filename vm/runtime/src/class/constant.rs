//! Constants.

use crate::{Builtin, Module, Name, Result, Scope, Symbol, Value, Vm};

#[derive(Clone, Copy)]
pub struct Constant {
    /// Undefined while it waits to be autoloaded.
    pub value: Value,
    /// The path to require, a Proc that takes the name and defines the constant, or nil. While that
    /// runs, an Array of it and the thread that runs it.
    pub autoload: Value,
    pub private: bool,
    pub deprecated: bool,
}

impl Constant {
    /// The path that is being autoloaded, and the thread that does it.
    pub fn loading(&self) -> Option<(Value, Value)> {
        self.autoload.as_array().map(|state| (state.at(0), state.at(1)))
    }
}

/// Where a constant is looked for.
#[derive(Clone, Copy, PartialEq)]
pub enum ConstantScope {
    /// `Name`
    Lexical(Scope),
    /// `Module::Name`
    Qualified(Module),
    /// `const_get`: the ancestors, and Object's too.
    Inherited(Module),
    Own(Module),
}

impl Module {
    pub fn own_constant(self, name: Symbol) -> Option<Constant> {
        self.constants.borrow().get(&name).copied()
    }

    pub fn constant_names(self) -> Vec<Symbol> {
        self.constants.borrow().keys().copied().collect()
    }

    /// Stores or removes an entry, with no check or hook.
    pub fn put_constant(self, vm: &Vm, name: Symbol, constant: Option<Constant>) -> Option<Constant> {
        let former = match constant {
            Some(constant) => self.constants.borrow_mut().insert(name, constant),
            None => self.constants.borrow_mut().shift_remove(&name),
        };
        self.barrier(vm);
        name.constant_assumption(vm).changed(vm);
        former
    }

    /// Stores a value, and names it if it is an anonymous module. No check or hook.
    pub fn define_constant(self, vm: &Vm, name: impl Name, value: impl Into<Value>) {
        let (name, value) = (name.symbol(vm), value.into());
        let former = self.own_constant(name);
        let private = former.is_some_and(|former| former.private);
        let autoload = former.filter(|former| former.loading().is_some()).map(|former| former.autoload).into();
        self.put_constant(vm, name, Some(Constant { value, autoload, private, deprecated: false }));
        self.lend_name(vm, name, value);
    }

    fn lend_name(self, vm: &Vm, name: Symbol, value: Value) {
        let is_permanent = self.permanent_name().is_some();
        let takes_name =
            |module: &Module| module.name().is_none() || (is_permanent && module.permanent_name().is_none());
        if let Some(module) = value.as_module().filter(takes_name) {
            module.set_name(&self.qualify(vm, name));
            for (&name, constant) in module.constants.borrow().iter().filter(|_| is_permanent) {
                module.lend_name(vm, name, constant.value);
            }
        }
    }

    /// `Module::Name`, or `Name` in Object.
    pub fn qualify(self, vm: &Vm, name: Symbol) -> String {
        if self == vm.class(Builtin::Object) {
            name.text(vm).into()
        } else {
            format!("{}::{}", self.display_name(vm), name.text(vm))
        }
    }

    pub fn refuse_private_constant(self, vm: &Vm, name: Symbol) -> crate::Unwind {
        vm.name_error(format!("private constant {}::{} referenced", self.display_name(vm), name.text(vm)), name, self)
    }

    fn check_autoloaded(self, vm: &Vm, name: Symbol, source: Value) -> Result<()> {
        match source.as_str().filter(|_| self.own_constant(name).is_some_and(|now| now.value.defined().is_none())) {
            Some(path) => vm.warn_if_verbose(format!(
                "Expected {} to define {} but it didn't",
                path.text(),
                self.qualify(vm, name)
            )),
            None => Ok(()),
        }
    }

    /// `Name = value`
    pub fn set_constant(self, vm: &Vm, name: Symbol, value: Value) -> Result<()> {
        vm.check_frozen(self)?;
        if self.own_constant(name).is_some_and(|former| former.value.defined().is_some()) {
            let note = self.previous_definition(vm, name, "warning: ")?;
            vm.warn(format!("already initialized constant {}{note}", self.qualify(vm, name)))?;
        }
        self.define_constant(vm, name, value);
        self.note_origin(vm, name)?;
        if vm.is_booted() { vm.call(self, "const_added", &[name.into()]).map(drop) } else { Ok(()) }
    }

    /// A further line for a message, that says where the constant was defined; empty if that is not known.
    pub(crate) fn previous_definition(self, vm: &Vm, name: Symbol, label: &str) -> Result<String> {
        let Some(origin) = self.origin(vm, name)? else { return Ok(String::new()) };
        let (path, line) = (vm.to_s(origin.at(0))?.text(), origin.at(1).as_fixnum().unwrap_or(0));
        Ok(format!("\n{path}:{line}: {label}previous definition of {} was here", name.text(vm)))
    }

    /// The path and line of a constant's definition, where a program made it.
    pub fn origin(self, vm: &Vm, name: Symbol) -> Result<Option<crate::Array>> {
        let origin = vm.ivar(self, "%origins").as_hash().map_or(Ok(None), |origins| origins.get(vm, name))?;
        Ok(origin.and_then(Value::as_array))
    }

    /// Records the caller's position as that of a constant's definition, in the Hash `%origins`.
    pub fn note_origin(self, vm: &Vm, name: Symbol) -> Result<()> {
        let innermost = vm.places().find(|place| matches!(place, crate::Place::Ruby(..)));
        let Some((path, line)) = innermost.and_then(crate::Place::position) else { return Ok(()) };
        let origins = vm.ivar(self, "%origins").as_hash().unwrap_or_else(|| crate::Hash::new(vm));
        vm.init_ivar(self, "%origins", origins);
        origins.insert(vm, name, crate::Array::from_slice(vm, &[vm.value(path).freeze(), line.into()]))
    }
}

impl ConstantScope {
    fn module(self) -> Module {
        match self {
            ConstantScope::Lexical(scope) => scope.lexical_module(),
            ConstantScope::Qualified(module) | ConstantScope::Inherited(module) | ConstantScope::Own(module) => module,
        }
    }

    /// The entry and its holder. Runs no Ruby code.
    pub fn find(self, vm: &Vm, name: Symbol) -> Option<(Module, Constant)> {
        let (object, module) = (vm.class(Builtin::Object), self.module());
        let own = |module: Module| Some((module, module.own_constant(name)?));
        let inherited = |module: Module| own(module).or_else(|| module.ancestors(vm).iter().copied().find_map(own));
        let from_object = || if module.is_class() { None } else { inherited(object) };
        match self {
            ConstantScope::Own(_) => own(module),
            ConstantScope::Qualified(_) => {
                inherited(module).filter(|&(holder, _)| holder != object || module == object)
            }
            ConstantScope::Inherited(_) => inherited(module).or_else(from_object),
            ConstantScope::Lexical(scope) => {
                let from_attached = || module.attached()?.as_module().and_then(inherited);
                scope.nesting().find_map(own).or_else(from_attached).or_else(|| inherited(module)).or_else(from_object)
            }
        }
    }

    /// The value, where reading it has no effect and so may be cached.
    pub fn peek(self, vm: &Vm, name: Symbol) -> Option<Value> {
        let (_, constant) = self.find(vm, name)?;
        constant.value.defined().filter(|_| !constant.deprecated && constant.autoload.is_nil() && !self.hides(constant))
    }

    pub fn hides(self, constant: Constant) -> bool {
        constant.private && matches!(self, ConstantScope::Qualified(_))
    }

    /// Like [`ConstantScope::find`], after autoloading.
    pub fn load(self, vm: &Vm, name: Symbol) -> Result<Option<(Module, Constant)>> {
        let found = self.find(vm, name);
        let Some((holder, constant)) = found.filter(|(_, constant)| !constant.autoload.is_nil()) else {
            return Ok(found);
        };
        let require = |source: Value| match source.as_proc() {
            Some(loader) => vm.call_block(loader, &[name.into()]),
            None => vm.call(vm.main(), "require", &[source]),
        };
        let current = vm.current_thread().into();
        // The file may have been required by its name, and be on its way to defining the constant.
        let is_required = constant.autoload.as_str().is_some()
            && vm.is_required.get().is_some_and(|is_required| is_required(vm, constant.autoload));
        let Some((path, thread)) = constant.loading().or(is_required.then_some((constant.autoload, current))) else {
            let autoload = crate::Array::from_slice(vm, &[constant.autoload, current]).into();
            holder.put_constant(vm, name, Some(Constant { autoload, ..constant }));
            let outcome = require(constant.autoload).and_then(|_| holder.check_autoloaded(vm, name, constant.autoload));
            let settle = |now: Constant| match now.value.defined() {
                Some(_) => Some(Constant { autoload: Value::NIL, ..now }),
                None => outcome.is_err().then_some(constant),
            };
            holder.put_constant(vm, name, holder.own_constant(name).and_then(settle));
            return outcome.and_then(|()| self.load(vm, name));
        };
        if thread != current {
            // This waits for the file to end, so that a half-made class is never seen.
            require(path)?;
        }
        match holder.own_constant(name) {
            Some(now) if now.value.defined().is_some() => Ok(Some((holder, now))),
            _ => {
                let pending = holder.put_constant(vm, name, None);
                let farther = self.load(vm, name);
                holder.put_constant(vm, name, holder.own_constant(name).or(pending));
                farther
            }
        }
    }

    /// Reads the constant, with autoloading and `const_missing`.
    pub fn get(self, vm: &Vm, name: Symbol) -> Result<Value> {
        match self.load(vm, name)? {
            Some((holder, constant)) if self.hides(constant) => {
                match vm.find_method(vm.class_of(self.module()), "const_missing").filter(|hook| !hook.is_builtin()) {
                    Some(hook) => vm.invoke(hook, self.module().into(), &crate::Args::new(&[name.into()])),
                    None => Err(holder.refuse_private_constant(vm, name)),
                }
            }
            Some((holder, constant)) => {
                if constant.deprecated {
                    vm.warn_in("deprecated", format!("constant {} is deprecated", holder.qualify(vm, name)))?;
                }
                Ok(constant.value)
            }
            None => vm.call(self.module(), "const_missing", &[name.into()]),
        }
    }
}
