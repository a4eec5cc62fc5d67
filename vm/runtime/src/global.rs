//! Global variables. Compiled code folds one that has seldom changed, and reads any other from its cell.

use crate::{Assumption, Name, OrderedMap, Result, Symbol, Tracer, Value, Vm};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

pub type Getter = fn(&Vm) -> Result<Value>;
/// Checks or acts on an assignment, and gives the value to store.
pub type Setter = fn(&Vm, Symbol, Value) -> Result<Value>;

#[derive(Default)]
pub struct Global {
    pub value: Cell<Value>,
    pub getter: Cell<Option<Getter>>,
    pub setter: Cell<Option<Setter>>,
    /// Set where an alias has taken this cell's name, for the code that refers to the cell still.
    successor: OnceCell<Rc<Global>>,
    /// Runs after each assignment, for `trace_var`.
    pub observer: Cell<Option<Setter>>,
    writes: Cell<u8>,
    pub assumption: Assumption,
}

impl Global {
    const MAX_STABLE_WRITES: u8 = 4;

    #[inline]
    pub fn get(&self, vm: &Vm) -> Result<Value> {
        match self.getter.get() {
            None => Ok(self.value.get()),
            Some(getter) => self.successor.get().map_or_else(|| getter(vm), |successor| successor.get(vm)),
        }
    }

    /// An assignment by Ruby code to the variable called `name`.
    pub fn assign(&self, vm: &Vm, name: Symbol, value: Value) -> Result<()> {
        if let Some(successor) = self.successor.get() {
            return successor.assign(vm, name, value);
        }
        self.store(vm, self.setter.get().map_or(Ok(value), |setter| setter(vm, name, value))?);
        self.observer.get().map_or(Ok(value), |observer| observer(vm, name, value)).map(drop)
    }

    /// Whether an assignment does more than store.
    pub fn has_hooks(&self) -> bool {
        self.setter.get().is_some() || self.observer.get().is_some()
    }

    /// Stores without asking the setter.
    pub fn store(&self, vm: &Vm, value: impl Into<Value>) {
        self.value.set(value.into());
        if self.is_stable() {
            self.writes.update(|writes| writes + 1);
            self.assumption.changed(vm);
        }
    }

    pub fn is_stable(&self) -> bool {
        self.writes.get() <= Global::MAX_STABLE_WRITES
    }

    pub fn is_defined(&self) -> bool {
        self.writes.get() > 0 || self.getter.get().is_some()
    }

    /// A [`Setter`].
    pub fn read_only(vm: &Vm, name: Symbol, _: Value) -> Result<Value> {
        Err(vm.name_error(format!("{} is a read-only variable", name.text(vm)), name, Value::NIL))
    }
}

#[derive(Default)]
pub(crate) struct Globals {
    by_name: RefCell<OrderedMap<Symbol, Rc<Global>>>,
    /// Cells that an alias has displaced; code may still refer to them.
    displaced: RefCell<Vec<Rc<Global>>>,
}

impl Globals {
    pub fn trace(&self, tracer: &mut Tracer<'_>) {
        self.by_name
            .borrow()
            .values()
            .chain(&*self.displaced.borrow())
            .for_each(|global| tracer.mark(global.value.get()));
    }
}

impl Vm {
    /// The cell for a name such as `$stdout`, made if need be. It lives as long as the runtime.
    pub fn global(&self, name: impl Name) -> Rc<Global> {
        self.globals.by_name.borrow_mut().entry(name.symbol(self)).or_default().clone()
    }

    pub fn alias_global(&self, name: impl Name, original: impl Name) {
        let global = self.global(original);
        let former = self.globals.by_name.borrow_mut().insert(name.symbol(self), global.clone());
        let is_orphan =
            |former: &Rc<Global>| !self.globals.by_name.borrow().values().any(|named| Rc::ptr_eq(named, former));
        if let Some(former) = former.filter(is_orphan) {
            former.successor.get_or_init(|| global);
            // Hooks make compiled code call `get` and `assign`.
            former.getter.set(Some(|_| Ok(Value::NIL)));
            former.setter.set(Some(Global::read_only));
            former.writes.set(u8::MAX);
            former.assumption.changed(self);
            self.globals.displaced.borrow_mut().push(former);
        }
    }

    #[cold]
    pub(crate) fn warn_of_unset_global(&self, name: Symbol) -> Result<()> {
        let is_special = !name.bytes(self).get(1).is_some_and(u8::is_ascii_alphabetic);
        if is_special || !self.verbosity().is_truthy() {
            return Ok(());
        }
        self.warn(format!("global variable '{}' not initialized", name.text(self)))
    }

    pub fn global_names(&self) -> Vec<Symbol> {
        self.globals.by_name.borrow().keys().copied().filter(|name| name.bytes(self).starts_with(b"$")).collect()
    }
}
