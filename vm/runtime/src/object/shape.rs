//! Shapes: which instance variables an object has, in which order, and where.
//!
//! Shapes form a tree. Each root fixes how many variables sit inline; the rest spill into a hidden Array. Kinds whose
//! cells have no slot for that Array (String, Array, Hash, Proc) keep it in a table of the runtime. A name that does not
//! start with `@` is hidden from Ruby code.

use crate::{Array, FastMap, Header, Name, ObjectCell, Result, Symbol, Value, Vm};
use std::cell::{Cell, RefCell};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape(pub(crate) u32);

impl Shape {
    /// The root for kinds whose variables are kept aside.
    pub const EMPTY_ASIDE: Shape = Shape(0);
    /// The root for kinds that spill all their variables.
    pub const EMPTY: Shape = Shape::root(0);
    pub const MAX_INLINE: usize = 62;

    /// The root for objects with `inline` slots, an even number.
    pub const fn root(inline: usize) -> Shape {
        Shape(1 + inline as u32 / 2)
    }

    pub fn number(self) -> u32 {
        self.0
    }
}

/// Where an instance variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Absent,
    Inline(u32),
    Spilled(u32),
    Aside(u32),
}

#[derive(Clone, Copy)]
struct Node {
    last: Option<(Shape, Symbol)>,
    root: Shape,
    count: u32,
}

const RECENT: usize = 1024;

/// With its name, and whether it stores.
type RecentAccess = (Symbol, bool, Access);

pub(crate) struct Shapes {
    nodes: RefCell<Vec<Node>>,
    children: RefCell<FastMap<(Shape, Symbol), Shape>>,
    slots: RefCell<FastMap<(Shape, Symbol), Slot>>,
    /// Recent accesses, for places that meet many shapes.
    recent: Box<[Cell<Option<RecentAccess>>]>,
    /// The variables of objects whose root is [`Shape::EMPTY_ASIDE`]. The keys are weak.
    pub aside: RefCell<FastMap<Value, Array>>,
}

impl Shapes {
    pub fn new() -> Shapes {
        let roots = (0..=Shape::root(Shape::MAX_INLINE).0).map(|root| Node { last: None, root: Shape(root), count: 0 });
        Shapes {
            nodes: RefCell::new(roots.collect()),
            children: <_>::default(),
            slots: <_>::default(),
            recent: vec![Cell::new(None); RECENT].into(),
            aside: <_>::default(),
        }
    }

    fn node(&self, shape: Shape) -> Node {
        self.nodes.borrow()[shape.0 as usize]
    }

    pub fn inline_slots(&self, shape: Shape) -> usize {
        self.node(shape).root.0.saturating_sub(1) as usize * 2
    }

    pub fn child(&self, parent: Shape, name: Symbol) -> Shape {
        *self.children.borrow_mut().entry((parent, name)).or_insert_with(|| {
            let node = self.node(parent);
            let mut nodes = self.nodes.borrow_mut();
            nodes.push(Node { last: Some((parent, name)), count: node.count + 1, ..node });
            assert!(nodes.len() <= 1 << 24, "too many layouts of instance variables");
            Shape(nodes.len() as u32 - 1)
        })
    }

    /// Names and their slots, last first.
    fn walk(&self, mut shape: Shape) -> impl Iterator<Item = (Symbol, Slot)> {
        let inline = self.inline_slots(shape) as u32;
        std::iter::from_fn(move || {
            let Node { last, root, count } = self.node(shape);
            let (parent, name) = last?;
            shape = parent;
            Some(match (count - 1).checked_sub(inline) {
                Some(index) if root == Shape::EMPTY_ASIDE => (name, Slot::Aside(index)),
                Some(index) => (name, Slot::Spilled(index)),
                None => (name, Slot::Inline(count - 1)),
            })
        })
    }

    fn slot(&self, shape: Shape, name: Symbol) -> Slot {
        let search = || self.walk(shape).find(|&(known, _)| known == name).map_or(Slot::Absent, |(_, slot)| slot);
        if self.node(shape).count <= 4 {
            search()
        } else {
            *self.slots.borrow_mut().entry((shape, name)).or_insert_with(search)
        }
    }
}

/// How one variable is reached in objects of one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub shape: Shape,
    pub slot: Slot,
    /// The object's shape after a store.
    pub next: Shape,
}

/// The shapes that an instruction or attribute has met.
pub struct IvarCache {
    pub name: Symbol,
    seen: [Cell<Access>; 4],
    /// The number of shapes met, which may be more than were kept.
    count: Cell<u8>,
    /// How often compiled code guessed wrong here.
    pub failures: Cell<u8>,
}

impl IvarCache {
    pub fn new(name: Symbol) -> IvarCache {
        let unused = Access { shape: Shape(u32::MAX), slot: Slot::Absent, next: Shape(u32::MAX) };
        IvarCache {
            name,
            seen: std::array::from_fn(|_| Cell::new(unused)),
            count: Cell::new(0),
            failures: Cell::new(0),
        }
    }

    /// `None` where there were too many.
    pub fn shapes(&self) -> Option<Vec<Access>> {
        Some(self.seen.get(..self.count.get().into())?.iter().map(Cell::get).collect())
    }

    #[inline(always)]
    fn access(&self, vm: &Vm, shape: Shape, storing: bool) -> Access {
        let first = self.seen[0].get();
        if first.shape == shape { first } else { self.search(vm, shape, storing) }
    }

    #[inline(never)]
    fn search(&self, vm: &Vm, shape: Shape, storing: bool) -> Access {
        if usize::from(self.count.get()) > self.seen.len() {
            return vm.ivar_access(shape, self.name, storing);
        }
        self.seen.iter().map(Cell::get).find(|access| access.shape == shape).unwrap_or_else(|| {
            let access = vm.ivar_access(shape, self.name, storing);
            self.seen[usize::from(self.count.get()).min(self.seen.len() - 1)].set(access);
            self.count.set(self.count.get().saturating_add(1));
            access
        })
    }

    #[inline(always)]
    pub fn get(&self, vm: &Vm, object: Value) -> Value {
        let shape = object.header().map_or(Shape::EMPTY_ASIDE, Header::shape);
        vm.read_slot(object, self.access(vm, shape, false).slot).unwrap_or(Value::NIL)
    }

    pub fn is_set(&self, vm: &Vm, object: Value) -> bool {
        self.access(vm, object.header().map_or(Shape::EMPTY_ASIDE, Header::shape), false).slot != Slot::Absent
    }

    #[inline(always)]
    pub fn set(&self, vm: &Vm, object: Value, value: Value) -> Result<()> {
        match object.header() {
            Some(header) if !header.has(Header::FROZEN) => {
                vm.write_slot(object, self.access(vm, header.shape(), true), value);
                Ok(())
            }
            _ => Err(vm.frozen_error(object)),
        }
    }
}

impl Vm {
    #[inline]
    pub fn ivar_access(&self, shape: Shape, name: Symbol, storing: bool) -> Access {
        let key = u64::from(shape.0) << 33 | u64::from(name.0) << 1 | u64::from(storing);
        let recent = &self.shapes.recent[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT.ilog2())) as usize];
        match recent.get() {
            Some((known, stores, access)) if known == name && stores == storing && access.shape == shape => access,
            _ => {
                let access = self.plan_access(shape, name, storing);
                recent.set(Some((name, storing, access)));
                access
            }
        }
    }

    #[inline(never)]
    fn plan_access(&self, shape: Shape, name: Symbol, storing: bool) -> Access {
        match self.shapes.slot(shape, name) {
            Slot::Absent if storing => {
                let next = self.shapes.child(shape, name);
                Access { shape, slot: self.shapes.slot(next, name), next }
            }
            slot => Access { shape, slot, next: shape },
        }
    }

    #[inline(always)]
    fn read_slot(&self, object: Value, slot: Slot) -> Option<Value> {
        match slot {
            Slot::Absent => None,
            // SAFETY: the slot came from the object's shape.
            Slot::Inline(index) => unsafe { ObjectCell::slot(object, index as usize) }.get(),
            // SAFETY: only kinds with a spill slot have such shapes.
            Slot::Spilled(index) => unsafe { ObjectCell::spill(object) }.get()?.as_array()?.get(index as usize),
            Slot::Aside(index) => self.shapes.aside.borrow().get(&object)?.get(index as usize),
        }
    }

    #[inline(always)]
    fn write_slot(&self, object: Value, access: Access, value: Value) {
        if let Slot::Inline(index) = access.slot {
            // SAFETY: the slot came from the object's shape.
            unsafe { ObjectCell::slot(object, index as usize) }.set(Some(value));
            self.barrier_for(object, value);
        } else {
            self.write_outside(object, access, value);
        }
        object.header().inspect(|header| header.set_shape(access.next));
    }

    #[inline(never)]
    fn write_outside(&self, object: Value, Access { slot, next, .. }: Access, value: Value) {
        let (Slot::Spilled(index) | Slot::Aside(index)) = slot else { unreachable!("a store always has a slot") };
        // SAFETY: only kinds with a spill slot have such shapes.
        let spill = matches!(slot, Slot::Spilled(_)).then(|| unsafe { ObjectCell::spill(object) });
        let known = match spill {
            Some(spill) => spill.get().and_then(Value::as_array),
            None => self.shapes.aside.borrow().get(&object).copied(),
        };
        let values = known.unwrap_or_else(|| {
            let values = Array::new(self);
            match spill {
                Some(spill) => spill.set(Some(values.into())),
                None => drop(self.shapes.aside.borrow_mut().insert(object, values)),
            }
            self.barrier(object);
            values
        });
        values.set(self, index as usize, value);
        if let Some(header) =
            object.header().filter(|header| header.key().kind() == crate::Kind::Foreign && header.shape() != next)
        {
            header.set_shape(next);
            self.note_foreign_state(object);
        }
    }

    /// `None` where the variable is not set.
    pub fn ivar_if_set(&self, object: impl Into<Value>, name: impl Name) -> Option<Value> {
        let object = object.into();
        self.read_slot(object, self.ivar_access(object.header()?.shape(), name.symbol(self), false).slot)
    }

    pub fn ivar(&self, object: impl Into<Value>, name: impl Name) -> Value {
        self.ivar_if_set(object, name).unwrap_or(Value::NIL)
    }

    /// Stores even into a frozen object; does nothing for an immediate.
    pub fn init_ivar(&self, object: impl Into<Value>, name: impl Name, value: impl Into<Value>) {
        let object = object.into();
        if let Some(header) = object.header() {
            self.write_slot(object, self.ivar_access(header.shape(), name.symbol(self), true), value.into());
        }
    }

    pub fn set_ivar(&self, object: impl Into<Value>, name: impl Name, value: impl Into<Value>) -> Result<()> {
        let object = object.into();
        self.check_frozen(object).map(|()| self.init_ivar(object, name, value))
    }

    /// The names of all the variables, hidden ones too, in the order in which they were first set.
    pub fn ivar_names(&self, object: Value) -> Vec<Symbol> {
        let shape = object.header().map_or(Shape::EMPTY_ASIDE, Header::shape);
        let mut names: Vec<_> = self.shapes.walk(shape).map(|(name, _)| name).collect();
        names.reverse();
        names
    }

    pub fn remove_ivar(&self, object: Value, name: Symbol) -> Option<Value> {
        let (header, removed) = (object.header()?, self.ivar_if_set(object, name)?);
        let names: Vec<_> = self.ivar_names(object).into_iter().filter(|&other| other != name).collect();
        let values = Array::collect(self, names.iter().map(|&name| self.ivar(object, name)));
        header.set_shape(self.shapes.node(header.shape()).root);
        names.into_iter().zip(values.iter()).for_each(|(name, value)| self.init_ivar(object, name, value));
        Some(removed)
    }

    /// Copies all the variables, as `dup` does.
    pub fn copy_ivars(&self, from: Value, to: Value) {
        let (Some(source), Some(target)) = (from.header(), to.header()) else { return };
        let (Node { root, count, .. }, inline) =
            (self.shapes.node(source.shape()), self.shapes.inline_slots(source.shape()));
        let blank = self.shapes.node(target.shape());
        if root == blank.root && blank.count == 0 && count as usize <= inline {
            for slot in (0..count).map(Slot::Inline) {
                let access = Access { shape: root, slot, next: source.shape() };
                self.write_slot(to, access, self.read_slot(from, slot).into());
            }
        } else {
            self.ivar_names(from).into_iter().for_each(|name| self.init_ivar(to, name, self.ivar(from, name)));
        }
    }
}
