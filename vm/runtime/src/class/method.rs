//! Method tables and method lookup.

use crate::bytecode::{Instr, Operator};
use crate::{
    Args, Builtin, Code, Data, Intrinsic, IvarCache, Linked, Module, Name, NativeMethod, Placement, Proc, Result,
    Symbol, Trace, Tracer, Value, Vm,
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

/// One entry of a method table. It never changes, so identity tells whether a lookup still gives the same.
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

    pub(crate) fn assigned_ivars(&self, vm: &Vm, names: &mut Vec<Box<[u8]>>) {
        if let MethodBody::Writer(cache) = &self.body {
            names.push(cache.name.bytes(vm).into());
        }
        // Decoding every core method of Enumerable for each class that includes it would be a waste.
        let Some(code) = self.code().filter(|code| !code.program.is_core || self.owner.is_class()) else { return };
        let mut bodies = vec![code.body()];
        while let Some(body) = bodies.pop() {
            bodies.extend(body.children.iter().map(|&child| code.program.body(child)));
            for instr in &body.code {
                if let Instr::SetIvar { site, .. } = *instr {
                    names.push(body.ivars[site as usize].clone());
                }
            }
        }
    }
}

impl Module {
    /// Adds an entry to this module's table. Runs no hook.
    pub fn add_method(self, vm: &Vm, name: impl Name, visibility: Visibility, body: MethodBody) -> Method {
        let name = name.symbol(vm);
        self.insert_method(vm, MethodData { name, original_name: name, owner: self, visibility, body, inherited: None })
    }

    pub fn insert_method(self, vm: &Vm, entry: MethodData) -> Method {
        let method = Data::internal(vm, entry);
        self.methods.borrow_mut().insert(method.name, method);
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
        let method = self.add_method(vm, name, self.visibility_for(vm, name, visibility), body);
        self.run_method_hook(vm, "method_added", "singleton_method_added", name).map(|()| method)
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
        let visibility = self.visibility_for(vm, name, method.visibility);
        let body = match (&method.body, method.code().and_then(|code| code.home)) {
            (MethodBody::Ruby(code), Some(home)) if !code.program.is_core && code.mentions(b"__callee__") => {
                MethodBody::Ruby(code.with_home(vm, crate::Home { called: name, ..home }))
            }
            (body, _) => body.clone(),
        };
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

#[derive(Clone, Copy)]
struct Lookup {
    /// The class's number and the name.
    key: u64,
    version: u32,
    /// Not traced: the entry cannot leave its table without a change of version.
    method: Option<Method>,
}

const LOOKUPS: usize = 4096;

/// The shared table behind all call sites. It caches absence too.
pub(crate) struct Lookups(Box<[Cell<Lookup>; LOOKUPS]>);

impl Lookups {
    pub fn new() -> Lookups {
        // SAFETY: zeroes are a valid `Lookup`, whose key matches nothing.
        Lookups(unsafe { Box::new_zeroed().assume_init() })
    }
}

fn first_definition(vm: &Vm, ancestors: &[Module], name: Symbol) -> Option<Method> {
    let (at, method) = ancestors.iter().enumerate().find_map(|(at, module)| Some((at, module.own_method(name)?)))?;
    let Some(copied) = method.inherited else {
        return (!matches!(method.body, MethodBody::Undefined)).then_some(method);
    };
    let current = first_definition(vm, &ancestors[at + 1..], name)?;
    if Value::from(current) == copied.into() {
        return Some(method);
    }
    // What changed the inherited method has changed the name's version too, so nothing remembers the stale copy.
    let (owner, visibility) = (ancestors[at], method.visibility);
    let fresh = Data::internal(vm, MethodData { owner, visibility, inherited: Some(current), ..(*current).clone() });
    owner.methods.borrow_mut().insert(name, fresh);
    owner.barrier(vm);
    Some(fresh)
}

impl Vm {
    /// The method that instances of `class` answer `name` with, whatever its visibility.
    #[inline]
    pub fn find_method(&self, class: Module, name: impl Name) -> Option<Method> {
        let name = name.symbol(self);
        let (key, version) =
            (u64::from(class.id + 1) << 32 | u64::from(name.0), name.method_assumption(self).version());
        let slot = &self.lookups.0[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - LOOKUPS.ilog2())) as usize];
        if slot.get().key != key || slot.get().version != version {
            slot.set(Lookup { key, version, method: first_definition(self, &class.ancestors(self), name) });
        }
        slot.get().method
    }

    /// The method that `super` reaches from `owner`'s, for instances of `class`.
    pub fn find_super_method(&self, class: Module, owner: Module, name: Symbol) -> Option<Method> {
        let ancestors = class.ancestors(self);
        first_definition(
            self,
            &ancestors[ancestors.iter().rposition(|&module| module == owner).map_or(0, |at| at + 1)..],
            name,
        )
    }

    pub(crate) fn method_changed(&self, module: Module, name: Symbol) {
        name.method_assumption(self).changed(self);
        if let Some(operator) = self.is_booted().then(|| Operator::from_name(name.bytes(self))).flatten() {
            self.review_operator(module, name, operator);
        }
    }

    /// Stops the interpreter from answering `operator` on the spot if that would no longer be right.
    fn review_operator(&self, changed: Module, name: Symbol, operator: Operator) {
        use Builtin::{Array, Float, Integer, NilClass};
        let classes: &[Builtin] = match operator {
            Operator::Index => &[Array],
            Operator::Eq | Operator::Ne => &[Integer, Float, Builtin::Symbol, NilClass],
            _ => &[Integer, Float],
        };
        let is_original = |method: Method| {
            let is_own_alias =
                matches!(method.body, MethodBody::Native(native) if native.aliases.contains(&&*name.text(self)));
            method.is_builtin()
                && method.visibility == Visibility::Public
                && (method.original_name == name || is_own_alias)
        };
        let is_intact = |class: Module| match changed.refined(self) {
            Some(target) => !class.inherits(self, target),
            None => !class.inherits(self, changed) || self.find_method(class, name).is_some_and(is_original),
        };
        if !classes.iter().all(|&class| is_intact(self.class(class))) {
            let implied = if operator == Operator::Eq { 1 << Operator::Ne as u32 } else { 0 };
            self.redefined_operators.update(|redefined| redefined | 1 << operator as u32 | implied);
        }
    }
}
