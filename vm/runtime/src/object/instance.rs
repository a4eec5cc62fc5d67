//! Plain objects, ranges, and proxies for objects of another runtime.

use crate::{Builtin, ClassKey, Header, Kind, Module, Result, Shape, Tracer, Value, Vm};
use std::cell::Cell;

/// Inline instance variables follow; an unset one is zero.
#[repr(C)]
pub struct ObjectCell {
    header: Header,
    pub spill: Cell<Option<Value>>,
}

impl ObjectCell {
    /// # Safety
    /// `object` is of [`Kind::Object`], with more than `index` inline slots.
    #[inline(always)]
    pub(crate) unsafe fn slot<'a>(object: Value, index: usize) -> &'a Cell<Option<Value>> {
        // SAFETY: the caller's promise.
        unsafe { &*(object.bits() as *const ObjectCell).add(1).cast::<Cell<Option<Value>>>().add(index) }
    }

    /// # Safety
    /// `object`'s kind [has a spill slot](Kind::has_spill).
    #[inline(always)]
    pub(crate) unsafe fn spill<'a>(object: Value) -> &'a Cell<Option<Value>> {
        // SAFETY: the caller's promise.
        unsafe { &(*(object.bits() as *const ObjectCell)).spill }
    }

    pub(crate) fn trace(object: Value, slots: usize, tracer: &mut Tracer<'_>) {
        assert!(object.has_kind(Kind::Object));
        // SAFETY: the collector takes `slots` from the object's shape.
        (0..slots).for_each(|index| tracer.mark(unsafe { ObjectCell::slot(object, index) }.get()));
    }
}

/// How the plain instances of a class start out.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub key: ClassKey,
    pub shape: Shape,
    pub inline_slots: usize,
    /// How many of those hold the class's [fields](Module::set_fields), which start as nil.
    pub fields: usize,
}

impl Layout {
    #[inline]
    pub fn allocate(self, vm: &Vm) -> Value {
        let size = size_of::<ObjectCell>() + self.inline_slots * size_of::<Value>();
        let object = vm.allocate(size, Header::word(self.key, self.shape, 0));
        // SAFETY: the fields are among the inline slots.
        (0..self.fields).for_each(|index| unsafe { ObjectCell::slot(object, index) }.set(Some(Value::NIL)));
        object
    }
}

/// An instance of Range: a plain object whose fields are `%begin`, `%end` and `%exclusive`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range(Value);

impl Range {
    pub(crate) const FIELDS: [&str; 3] = ["%begin", "%end", "%exclusive"];

    /// `first..last`, whose ends must be comparable.
    pub fn new(vm: &Vm, first: Value, last: Value, exclusive: bool) -> Result<Range> {
        let range = Range(vm.class(Builtin::Range).layout(vm).allocate(vm));
        range.initialize(vm, first, last, exclusive)?;
        Ok(Range(range.0.freeze()))
    }

    pub fn initialize(self, vm: &Vm, first: Value, last: Value, exclusive: bool) -> Result<()> {
        let plain = first.is_nil() || last.is_nil() || (first.as_fixnum().is_some() && last.as_fixnum().is_some());
        if !plain && vm.try_call(first, "<=>", &[last])?.is_none_or(Value::is_nil) {
            return Err(vm.argument_error("bad value for range"));
        }
        [first, last, exclusive.into()]
            .into_iter()
            .enumerate()
            .for_each(|(index, value)| self.field(index).set(Some(value)));
        vm.barrier(self.0);
        Ok(())
    }

    #[inline]
    fn field<'a>(self, index: usize) -> &'a Cell<Option<Value>> {
        // SAFETY: Range and its subclasses lay their instances out with the three fields inline.
        unsafe { ObjectCell::slot(self.0, index) }
    }

    #[inline]
    pub fn first(self) -> Value {
        self.field(0).get().into()
    }

    #[inline]
    pub fn last(self) -> Value {
        self.field(1).get().into()
    }

    #[inline]
    pub fn is_exclusive(self) -> bool {
        self.field(2).get() == Some(Value::TRUE)
    }

    pub fn value(self) -> Value {
        self.0
    }
}

impl From<Range> for Value {
    fn from(range: Range) -> Value {
        range.0
    }
}

impl Value {
    #[inline]
    pub fn as_range(self, vm: &Vm) -> Option<Range> {
        let is_range =
            self.class_key() == ClassKey::RANGE || (self.has_kind(Kind::Object) && vm.is_a(self, Builtin::Range));
        is_range.then_some(Range(self))
    }
}

#[repr(C)]
pub struct ForeignCell {
    header: Header,
    spill: Cell<Option<Value>>,
    /// What a crossing passes for this object.
    pub handle: Cell<u64>,
    /// Whatever its bridge wants to keep here; never traced.
    pub extra: Cell<u64>,
}

handle!(
    /// Stands for an object of another runtime. It has no destructor: its bridge learns of its death in
    /// [`Extension::sweep`](crate::Extension::sweep).
    Foreign,
    ForeignCell,
    Foreign,
    as_foreign
);

impl Vm {
    pub(crate) fn note_foreign_state(&self, object: Value) {
        if let (Some(proxy), Some(hook)) = (object.as_foreign(), self.on_foreign_state.get()) {
            hook(self, proxy);
        }
    }
}

impl Foreign {
    #[inline]
    pub fn new(vm: &Vm, class: Module, handle: u64) -> Foreign {
        let object =
            Foreign(vm.allocate(size_of::<ForeignCell>(), Header::word(class.key(Kind::Foreign), Shape::EMPTY, 0)));
        object.cell().handle.set(handle);
        object
    }

    #[inline]
    pub fn handle<'a>(self) -> &'a Cell<u64> {
        &self.cell().handle
    }

    #[inline]
    pub fn extra<'a>(self) -> &'a Cell<u64> {
        &self.cell().extra
    }
}
