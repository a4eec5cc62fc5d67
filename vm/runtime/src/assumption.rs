//! Facts that caches and compiled code rely on without checking them.
//!
//! Invariant: once a fact turns false, no code that assumed it runs past its next call or poll. Hence:
//!
//! - Whoever changes a method table, constant or global calls [`Assumption::changed`] before Ruby code runs again.
//! - The optimiser registers its facts while it reads them, under the runtime's lock. A change made while the machine
//!   code is being generated therefore withdraws that code before it is installed.
//!
//! An assumption covers a *name*. The interpreter's caches just look the name up again. Compiled code registers the
//! exact fact, which is tested again, so defining `to_s` in one class leaves code alone that calls it on another.
//!
//! Withdrawn code may still be on a stack, so it is freed by the collector, never here.

use crate::{Code, Counter, Symbol, Vm};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

/// Whether one piece of compiled code may go on running.
#[repr(C)]
pub struct Validity {
    /// All ones while valid, else zero. Compiled code ands each call's result with it, so that one branch catches both
    /// an error and an invalidation.
    pub mask: Cell<u64>,
    /// A draft counts its calls and iterations down here.
    pub uses_left: Cell<i64>,
    /// Whoever holds the `Validity` keeps this alive.
    pub code: Code,
}

impl Validity {
    pub fn new(code: Code) -> Rc<Validity> {
        Rc::new(Validity { mask: Cell::new(u64::MAX), uses_left: Cell::new(0), code })
    }

    pub fn holds(&self) -> bool {
        self.mask.get() != 0
    }

    pub fn withdraw(&self, vm: &Vm) {
        self.mask.set(0);
        self.code.forget_invalid(vm);
    }
}

struct Dependent {
    validity: Weak<Validity>,
    fact: Box<dyn Fn(&Vm) -> bool>,
}

#[derive(Default)]
pub struct Assumption {
    version: Cell<u32>,
    dependents: RefCell<Vec<Dependent>>,
}

impl Assumption {
    /// A cache is good for as long as this stays the same.
    #[inline(always)]
    pub fn version(&self) -> u32 {
        self.version.get()
    }

    /// Makes `validity` depend on `fact`, which is true now, runs no Ruby code, and captures only values that the
    /// owner of `validity` keeps alive.
    pub fn depend(&self, validity: &Rc<Validity>, fact: impl Fn(&Vm) -> bool + 'static) {
        let mut dependents = self.dependents.borrow_mut();
        if dependents.len() == dependents.capacity() {
            dependents.retain(|dependent| dependent.validity.upgrade().is_some_and(|validity| validity.holds()));
        }
        dependents.push(Dependent { validity: Rc::downgrade(validity), fact: Box::new(fact) });
    }

    pub(crate) fn expire_caches(&self) {
        self.version.update(|version| version.wrapping_add(1));
    }

    pub fn changed(&self, vm: &Vm) {
        self.expire_caches();
        self.dependents.borrow_mut().retain(|dependent| {
            let Some(validity) = dependent.validity.upgrade().filter(|validity| validity.holds()) else { return false };
            if !(dependent.fact)(vm) {
                vm.stats.count(Counter::Invalidations);
                validity.withdraw(vm);
            }
            validity.holds()
        });
    }
}

impl Symbol {
    /// Covers what looking this name up as a method gives, from any class.
    #[inline]
    pub fn method_assumption(self, vm: &Vm) -> &Assumption {
        &vm.symbols.entry(self).method
    }

    /// Covers what looking this name up as a constant gives, from any scope.
    pub fn constant_assumption(self, vm: &Vm) -> &Assumption {
        vm.symbols.entry(self).constant.get_or_init(Box::default)
    }
}
