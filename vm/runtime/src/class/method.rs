//! Method tables.

use crate::bytecode::Instr;
use crate::{
    Args, Builtin, Code, Data, Home, Intrinsic, IvarCache, Linked, Module, Name, NativeMethod, Placement, Proc, Result,
    Scope, Symbol, Trace, Tracer, Value, Vm,
};
use std::cell::Cell;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Public,
    Protected,
    Private,
}

/// Takes the method's state, the receiver and the arguments. It must capture no [`Value`].
pub type MethodFn = Rc<dyn Fn(&Vm, Value, Value, &Args<'_>) -> Result<Value>>;

#[derive(Clone)]
pub enum MethodBody {
    Ruby(Code),
    Native(&'static NativeMethod),
    Closure {
        function: MethodFn,
        state: Value,
        arity: i64,
    },
    Reader(Rc<IvarCache>),
    Writer(Rc<IvarCache>),
    /// A lambda that runs with the receiver as its `self`.
    Proc(Proc),
    /// A linker chooses the target from the arguments.
    Linked(Data<Linked>),
    /// Left by `undef`: ends the search.
    Undefined,
}

/// One entry of a method table. What it does never changes, so identity tells whether a lookup still gives the same.
#[derive(Clone)]
pub struct MethodData {
    pub name: Symbol,
    /// Differs from `name` in an alias.
    pub original_name: Symbol,
    pub owner: Module,
    pub visibility: Visibility,
    pub body: MethodBody,
    /// In a class's entry that only changes visibility: the inherited method that it was copied from.
    pub inherited: Option<Method>,
    pub is_aliased: Cell<bool>,
}

pub type Method = Data<MethodData>;

impl Trace for MethodData {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.owner);
        self.inherited.into_iter().for_each(|method| tracer.mark(method));
        match self.body {
            MethodBody::Ruby(code) => tracer.mark(code),
            MethodBody::Closure { state, .. } => tracer.mark(state),
            MethodBody::Proc(block) => tracer.mark(block),
            MethodBody::Linked(linked) => tracer.mark(linked),
            MethodBody::Native(_) | MethodBody::Reader(_) | MethodBody::Writer(_) | MethodBody::Undefined => {}
        }
    }
}

impl MethodData {
    pub fn code(&self) -> Option<Code> {
        match self.body {
            MethodBody::Ruby(code) => Some(code),
            MethodBody::Proc(block) => block.code(),
            _ => None,
        }
    }

    /// The same body with another place in the hierarchy, and in another scope.
    pub fn moved(&self, vm: &Vm, home: impl FnOnce(Home) -> Home, scope: impl FnOnce(Scope) -> Scope) -> MethodBody {
        let Some((code, former)) = self.code().and_then(|code| Some((code, code.home?))) else {
            return self.body.clone();
        };
        let copy = Code::instantiate(vm, &code.program, code.index, scope(code.scope), Some(home(former)), code.parent);
        copy.ruby2_keywords.set(code.ruby2_keywords.get());
        match self.body {
            MethodBody::Proc(block) => {
                MethodBody::Proc(Proc::new(vm, copy, block.this(), block.env(), block.scope(), true))
            }
            _ => MethodBody::Ruby(copy),
        }
    }

    pub fn intrinsic(&self) -> Intrinsic {
        if let MethodBody::Native(native) = self.body { native.intrinsic } else { Intrinsic::None }
    }

    /// Whether Jacinth itself defines the method.
    pub fn is_builtin(&self) -> bool {
        matches!(self.body, MethodBody::Native(_)) || self.code().is_some_and(|code| code.program.is_core)
    }

    pub fn arity(&self) -> i64 {
        match &self.body {
            MethodBody::Ruby(code) => code.body().params.arity(true),
            MethodBody::Native(native) if native.minimum == native.maximum => native.minimum as i64,
            MethodBody::Native(_) | MethodBody::Undefined => -1,
            MethodBody::Closure { arity, .. } => *arity,
            MethodBody::Reader(_) => 0,
            MethodBody::Writer(_) => 1,
            MethodBody::Proc(block) => block.arity(),
            MethodBody::Linked(linked) => linked.linker.arity(),
        }
    }

    pub(crate) fn assigned_ivars(&self, vm: &Vm, names: &mut Vec<Symbol>) {
        if let MethodBody::Writer(cache) = &self.body {
            names.push(cache.name);
        }
        // Decoding every core method of Enumerable for each class that includes it would be a waste.
        let Some(code) = self.code().filter(|code| !code.program.is_core || self.owner.is_class()) else { return };
        let mut bodies = vec![code.body()];
        while let Some(body) = bodies.pop() {
            bodies.extend(body.children.iter().map(|&child| code.program.body(child)));
            for instr in &body.code {
                if let Instr::SetIvar { site, .. } = *instr {
                    names.push(vm.intern_bytes(&body.ivars[site as usize], code.encoding()));
                }
            }
        }
    }
}

impl Module {
    /// Adds an entry to this module's table. Runs no hook.
    pub fn add_method(self, vm: &Vm, name: impl Name, visibility: Visibility, body: MethodBody) -> Method {
        let name = name.symbol(vm);
        self.insert_method(
            vm,
            MethodData {
                name,
                original_name: name,
                owner: self,
                visibility,
                body,
                inherited: None,
                is_aliased: false.into(),
            },
        )
    }

    pub fn insert_method(self, vm: &Vm, entry: MethodData) -> Method {
        let method = Data::internal(vm, entry);
        self.methods.borrow_mut().insert(method.name, method);
        self.assigned_ivars.take();
        self.barrier(vm);
        vm.method_changed(self, method.name);
        method
    }

    /// Takes an entry out of this module's table. Runs no hook.
    pub fn remove_method(self, vm: &Vm, name: Symbol) -> Option<Method> {
        let method = self.methods.borrow_mut().shift_remove(&name)?;
        vm.method_changed(self, name);
        Some(method)
    }

    /// This module's own entry, which may be [`MethodBody::Undefined`].
    pub fn own_method(self, name: Symbol) -> Option<Method> {
        self.methods.borrow().get(&name).copied()
    }

    /// This module's own entries, which it keeps alive.
    pub fn own_methods(self) -> Vec<Method> {
        self.methods.borrow().values().copied().collect()
    }

    /// `def`, `attr_reader` or `define_method`: checks that the module may change, and runs the hook.
    pub fn define_method(self, vm: &Vm, name: Symbol, visibility: Visibility, body: MethodBody) -> Result<Method> {
        self.check_modifiable(vm)?;
        self.warn_of_redefinition(vm, name, &body)?;
        let method = self.add_method(vm, name, self.visibility_for(vm, name, visibility), body);
        self.run_method_hook(vm, "method_added", "singleton_method_added", name).map(|()| method)
    }

    /// Under `-w`, unless an alias keeps the former method: `alias name name` is how libraries say that they mean it.
    fn warn_of_redefinition(self, vm: &Vm, name: Symbol, body: &MethodBody) -> Result<()> {
        let Some(former) = self.own_method(name).filter(|_| vm.verbosity().is_truthy()) else { return Ok(()) };
        let is_same = matches!((&former.body, body), (MethodBody::Ruby(old), MethodBody::Ruby(new)) if std::ptr::eq(old.body(), new.body()));
        if is_same
            || former.is_aliased.get()
            || former.inherited.is_some()
            || matches!(former.body, MethodBody::Undefined)
        {
            return Ok(());
        }
        vm.warn(format!("method redefined; discarding old {}", name.text(vm)))?;
        let Some(code) = former.code().filter(|code| !code.program.is_core) else { return Ok(()) };
        let message = format!("previous definition of {} was here", former.original_name.text(vm));
        vm.warn_at(Some((code.path().to_string(), code.body().line)), &message, None)
    }

    fn visibility_for(self, vm: &Vm, name: Symbol, wanted: Visibility) -> Visibility {
        let always_private =
            ["initialize", "initialize_copy", "initialize_dup", "initialize_clone", "respond_to_missing?"];
        let is_private =
            self.attached().is_none() && always_private.iter().any(|known| known.as_bytes() == name.bytes(vm));
        if is_private { Visibility::Private } else { wanted }
    }

    pub fn run_method_hook(
        self,
        vm: &Vm,
        hook: &'static str,
        singleton_hook: &'static str,
        name: Symbol,
    ) -> Result<()> {
        let (receiver, hook) = self.attached().map_or((self.value(), hook), |object| (object, singleton_hook));
        if vm.is_booted() { vm.call(receiver, hook, &[name.into()]).map(drop) } else { Ok(()) }
    }

    pub fn check_modifiable(self, vm: &Vm) -> Result<()> {
        let subject = self.attached().unwrap_or(self.value());
        if !self.value().is_frozen() && !subject.is_frozen() {
            return Ok(());
        }
        let noun = vm.class_name_of(subject);
        let message = format!("can't modify frozen {noun}: {}", vm.to_s(subject)?.text());
        Err(vm.error_with(Builtin::FrozenError, message, &[("%receiver", subject)]))
    }

    /// The method that `alias`, `undef` or `private` names; a module sees Object's too.
    pub fn existing_method(self, vm: &Vm, name: Symbol) -> Result<Method> {
        let fallback = || self.refined(vm).unwrap_or(vm.class(Builtin::Object));
        let inherited = || vm.find_method(fallback(), name).filter(|_| !self.is_class());
        vm.find_method(self, name).or_else(inherited).ok_or_else(|| {
            let shown = self.attached().and_then(Value::as_module).unwrap_or(self).display_name(vm);
            vm.name_error(format!("undefined method '{}' for {} '{shown}'", name.text(vm), self.noun()), name, self)
        })
    }

    pub fn alias_method(self, vm: &Vm, name: Symbol, original: Symbol) -> Result<()> {
        self.check_modifiable(vm)?;
        let method = self.existing_method(vm, original)?;
        method.is_aliased.set(true);
        let visibility = self.visibility_for(vm, name, method.visibility);
        let body = match (&method.body, method.code().and_then(|code| code.home)) {
            (MethodBody::Ruby(code), Some(home)) if !code.program.is_core && code.mentions(b"__callee__") => {
                MethodBody::Ruby(code.with_home(vm, Home { called: name, ..home }))
            }
            (body, _) => body.clone(),
        };
        self.warn_of_redefinition(vm, name, &body)?;
        self.insert_method(
            vm,
            MethodData { name, owner: self, visibility, body, inherited: None, ..(*method).clone() },
        );
        self.run_method_hook(vm, "method_added", "singleton_method_added", name)
    }

    pub fn undef_method(self, vm: &Vm, name: Symbol) -> Result<()> {
        self.check_modifiable(vm)?;
        self.existing_method(vm, name)?;
        self.add_method(vm, name, Visibility::Public, MethodBody::Undefined);
        self.run_method_hook(vm, "method_undefined", "singleton_method_undefined", name)
    }

    pub fn define_natives(self, vm: &Vm, natives: &'static [NativeMethod]) {
        for native in natives {
            let original_name = vm.intern(native.name);
            for name in std::iter::once(original_name).chain(native.aliases.iter().map(|alias| vm.intern(alias))) {
                let add = |owner: Module, visibility| {
                    owner.insert_method(
                        vm,
                        MethodData {
                            name,
                            original_name,
                            owner,
                            visibility,
                            body: MethodBody::Native(native),
                            inherited: None,
                            is_aliased: (!native.aliases.is_empty()).into(),
                        },
                    );
                };
                match native.placement {
                    _ if self.id == Builtin::Primitive as u32 => add(self.singleton(vm), Visibility::Public),
                    Placement::Public => add(self, Visibility::Public),
                    Placement::Private => add(self, Visibility::Private),
                    Placement::Singleton => add(self.singleton(vm), Visibility::Public),
                    Placement::ModuleFunction => {
                        add(self, Visibility::Private);
                        add(self.singleton(vm), Visibility::Public);
                    }
                }
            }
        }
    }
}
