//! Ruby objects that hold a Rust value.

use crate::{Builtin, ClassKey, Header, Kind, Module, Shape, Tracer, Value, Vm};
use std::any::TypeId;
use std::cell::Cell;
use std::marker::PhantomData;

/// A Rust value that lives in the collected heap. Its `Drop` runs during a collection, and may not touch that heap.
pub trait Trace: 'static {
    /// The class to name when an argument is not of this type.
    const NAME: &'static str = "internal object";

    /// Whether references are stored in the value after its creation without a call to [`Data::barrier`]. Every
    /// collection then traces it again. Set this to `false` for types that are numerous.
    const MUTABLE: bool = true;

    /// Marks every [`Value`] that this holds. A `RefCell` may be borrowed meanwhile: read it with [`Tracer::peek`].
    fn trace(&self, tracer: &mut Tracer<'_>);

    /// The malloc'd memory that this keeps alive, where that may be much.
    fn outside_bytes(&self) -> usize {
        0
    }
}

pub(crate) struct DataType {
    id: TypeId,
    pub mutable: bool,
    pub trace: unsafe fn(usize, &mut Tracer<'_>),
    pub drop: unsafe fn(usize),
}

#[repr(C)]
pub struct DataCell<T> {
    header: Header,
    spill: Cell<Value>,
    data_type: &'static DataType,
    pub payload: T,
}

/// A reference to a `T` in the collected heap, where it never moves. A `&T` on the stack keeps it alive too.
#[repr(transparent)]
pub struct Data<T>(Value, PhantomData<T>);

impl<T: Trace> Data<T> {
    const TYPE: &'static DataType = &DataType {
        id: TypeId::of::<T>(),
        mutable: T::MUTABLE,
        trace: |cell, tracer| {
            // SAFETY: the collector passes a live cell that was made with this type.
            let payload = unsafe { &(*(cell as *const DataCell<T>)).payload };
            tracer.count_outside(payload.outside_bytes());
            payload.trace(tracer);
        },
        // SAFETY: the collector passes a dead cell that was made with this type, once.
        drop: |cell| unsafe { std::ptr::drop_in_place(&raw mut (*(cell as *mut DataCell<T>)).payload) },
    };

    /// Nothing is collected until `payload` is in place, so it may hold the only references to its values.
    pub fn new(vm: &Vm, class: Module, payload: T) -> Data<T> {
        Data::with_key(vm, class.key(Kind::Data), payload)
    }

    /// An object that Ruby code never sees.
    pub fn internal(vm: &Vm, payload: T) -> Data<T> {
        Data::with_key(vm, ClassKey::builtin(Builtin::Internal, Kind::Data), payload)
    }

    pub(crate) fn with_key(vm: &Vm, key: ClassKey, payload: T) -> Data<T> {
        const { assert!(align_of::<T>() <= 16) };
        vm.heap.add_pressure(payload.outside_bytes());
        let object = vm.allocate_now(size_of::<DataCell<T>>(), Header::word(key, Shape::EMPTY, 0));
        let cell = object.bits() as *mut DataCell<T>;
        // SAFETY: the cell is new, and large enough.
        unsafe {
            (&raw mut (*cell).spill).write(Cell::new(Value::NIL));
            (&raw mut (*cell).data_type).write(Self::TYPE);
            (&raw mut (*cell).payload).write(payload);
        }
        if std::mem::needs_drop::<T>() {
            vm.drop_when_dead(object);
        }
        vm.collect_if_due();
        Data(object, PhantomData)
    }
}

impl<T> Data<T> {
    #[inline(always)]
    pub fn value(self) -> Value {
        self.0
    }

    /// The payload, for as long as this handle or the reference is on the stack.
    #[inline(always)]
    pub fn payload<'a>(self) -> &'a T {
        // SAFETY: the handle was made from a live cell of this type.
        unsafe { &(*(self.0.bits() as *const DataCell<T>)).payload }
    }

    /// Call this after storing a reference in a payload that is not [`Trace::MUTABLE`], before allocating again.
    #[inline]
    pub fn barrier(self, vm: &Vm) {
        vm.barrier(self.0);
    }

    /// # Safety
    /// `value` holds a `T`.
    #[inline(always)]
    pub(crate) unsafe fn cast(value: Value) -> Data<T> {
        Data(value, PhantomData)
    }
}

impl Value {
    #[inline]
    pub fn as_data<T: Trace>(self) -> Option<Data<T>> {
        (self.data_type()?.id == TypeId::of::<T>()).then_some(Data(self, PhantomData))
    }

    #[inline]
    pub(crate) fn data_type(self) -> Option<&'static DataType> {
        let is_data = matches!(self.header()?.key().kind(), Kind::Data | Kind::Module | Kind::Bignum);
        // SAFETY: those kinds are data cells, whose fields before the payload do not depend on its type.
        is_data.then(|| unsafe { (*(self.bits() as *const DataCell<()>)).data_type })
    }
}

impl<T> std::ops::Deref for Data<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.payload()
    }
}

impl<T> From<Data<T>> for Value {
    #[inline(always)]
    fn from(data: Data<T>) -> Value {
        data.0
    }
}

impl<T> Clone for Data<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Data<T> {}

impl<T> PartialEq for Data<T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Data<T> {}

impl<T> std::hash::Hash for Data<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> std::fmt::Debug for Data<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(std::any::type_name::<T>().rsplit(':').next().unwrap_or_default())
    }
}
