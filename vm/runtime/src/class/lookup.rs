//! Method lookup, and the shared table behind all call sites.
//!
//! Every cache of a lookup is good until its name's assumption changes. Each class notes, roughly, which names have been
//! looked up through it, so that filling a new class with methods disturbs nobody.

use crate::bytecode::Operator;
use crate::{Builtin, Data, Home, Method, MethodBody, MethodData, Module, Name, Symbol, Value, Visibility, Vm};
use std::cell::Cell;

#[derive(Clone, Copy)]
struct Lookup {
    /// The class's number and the name.
    key: u64,
    version: u32,
    /// Not traced: the entry cannot leave its table without a change of version.
    method: Option<Method>,
}

const LOOKUPS: usize = 8192;

/// It caches absence too.
pub(crate) struct Lookups(Box<[Cell<Lookup>; LOOKUPS]>);

impl Lookups {
    pub fn new() -> Lookups {
        // SAFETY: zeroes are a valid `Lookup`, whose key matches nothing.
        Lookups(unsafe { Box::new_zeroed().assume_init() })
    }

    /// The place for a lookup, and its key.
    #[inline(always)]
    fn slot(&self, class_id: u32, name: Symbol) -> (&Cell<Lookup>, u64) {
        let key = u64::from(class_id + 1) << 32 | u64::from(name.0);
        (&self.0[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - LOOKUPS.ilog2())) as usize], key)
    }
}

/// A set of names that may seem to hold more than it was given.
#[derive(Default)]
pub(crate) struct NameFilter([Cell<u64>; 8]);

impl NameFilter {
    fn place(&self, name: Symbol) -> (&Cell<u64>, u64) {
        (&self.0[name.0 as usize / 64 % self.0.len()], 1 << (name.0 % 64))
    }

    fn insert(&self, name: Symbol) {
        let (word, bit) = self.place(name);
        word.update(|word| word | bit);
    }

    fn may_contain(&self, name: Symbol) -> bool {
        let (word, bit) = self.place(name);
        word.get() & bit != 0
    }
}

impl Module {
    /// For a search that goes past the shared table.
    pub(crate) fn note_search(self, name: Symbol) {
        self.lineage().for_each(|class| class.searched.insert(name));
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
        self.find_method_at(class.id, name, name.method_assumption(self).version())
    }

    /// For a caller that has the name's `version` at hand.
    #[inline(always)]
    pub(crate) fn find_method_at(&self, class_id: u32, name: Symbol, version: u32) -> Option<Method> {
        let (slot, key) = self.lookups.slot(class_id, name);
        if slot.get().key != key || slot.get().version != version {
            slot.set(Lookup { key, version, method: self.search(self.class_with_id(class_id)?, name, version) });
        }
        slot.get().method
    }

    /// A new class mostly has its superclass's answer, which the table is likely to hold.
    #[inline(never)]
    fn search(&self, class: Module, name: Symbol, version: u32) -> Option<Method> {
        class.searched.insert(name);
        if let Some(parent) = class.superclass().filter(|_| !class.chain_defines(name)) {
            let (slot, key) = self.lookups.slot(parent.id, name);
            if slot.get().key != key || slot.get().version != version {
                slot.set(Lookup { key, version, method: self.search_ancestors(parent, name) });
            }
            return slot.get().method;
        }
        self.search_ancestors(class, name)
    }

    fn search_ancestors(&self, class: Module, name: Symbol) -> Option<Method> {
        class.note_search(name);
        first_definition(self, &class.ancestors(self), name)
    }

    /// The method that `super` reaches from `owner`'s, for instances of `class`. See [`Home::repeat`].
    pub fn find_super_method(&self, class: Module, owner: Module, repeat: usize, name: Symbol) -> Option<Method> {
        class.note_search(name);
        let ancestors = class.ancestors(self);
        let places = ancestors.iter().enumerate().filter(|&(_, &module)| module == owner);
        let (passed, rest) = ancestors.split_at(places.take(repeat + 1).last().map_or(0, |(at, _)| at + 1));
        let method = first_definition(self, rest, name)?;
        match passed.iter().filter(|&&module| module == method.owner).count() {
            0 => Some(method),
            repeat => Some(self.repeated(method, repeat)),
        }
    }

    /// The copy of `method` for a later place of its module.
    #[cold]
    fn repeated(&self, method: Method, repeat: usize) -> Method {
        let mut repeats = method.owner.repeats.borrow_mut();
        let copies = repeats.entry(method.name).or_default();
        if copies.first().is_none_or(|original| original.value() != method.value()) {
            *copies = vec![method];
        }
        for repeat in copies.len()..=repeat {
            let body = method.moved(self, |home| Home { repeat, ..home }, |scope| scope);
            copies.push(Data::internal(self, MethodData { body, ..(*method).clone() }));
            method.owner.barrier(self);
        }
        copies[repeat]
    }

    pub(crate) fn method_changed(&self, module: Module, name: Symbol) {
        let is_refinement = self.has_refinements.get() && !module.is_class() && module.refined(self).is_some();
        self.symbols.entry(name).is_refined.update(|is_refined| is_refined || is_refinement);
        if is_refinement || module.is_mixed_in() || module.searched.may_contain(name) {
            name.method_assumption(self).changed(self);
        }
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
