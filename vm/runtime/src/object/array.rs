//! The storage of an Array.
//!
//! Elements sit inline behind the cell, or in a cell of their own. Invariant: `capacity >= len`, and an array writes
//! past `len` only into its own `capacity`. A slice that shares storage has no spare capacity, so the array that it
//! came from can go on appending without a copy. Nothing here checks for frozen arrays.

use crate::{ClassKey, Header, Kind, Module, Result, Shape, Tracer, Value, Vm};
use jacinth_heap::{Heap, Space};
use std::cell::Cell;
use std::ops::Range;

#[repr(C)]
pub struct ArrayCell {
    header: Header,
    pub start: Cell<*mut Value>,
    pub len: Cell<usize>,
    pub capacity: Cell<usize>,
}

handle!(Array, ArrayCell, Array, as_array);

const SLOT: usize = size_of::<Value>();

impl Array {
    /// The most elements that sit inline.
    pub const MAX_INLINE: usize = 12;
    /// The inline capacity of an array that starts empty.
    pub const DEFAULT_CAPACITY: usize = 4;
    pub const MAX_LEN: usize = 1 << 31;

    #[inline]
    pub fn new(vm: &Vm) -> Array {
        Array::with_capacity(vm, Array::DEFAULT_CAPACITY)
    }

    /// For a size that a program chose, call [`Array::check_len`] first.
    #[inline]
    pub fn with_capacity(vm: &Vm, capacity: usize) -> Array {
        Array::allocate(vm, ClassKey::ARRAY, capacity)
    }

    pub fn with_class(vm: &Vm, class: Module) -> Array {
        Array::allocate(vm, class.key(Kind::Array), Array::DEFAULT_CAPACITY)
    }

    #[inline]
    fn allocate(vm: &Vm, key: ClassKey, capacity: usize) -> Array {
        let inline = if capacity <= Array::MAX_INLINE { capacity.next_multiple_of(2) } else { 0 };
        let array =
            Array(vm.allocate(size_of::<ArrayCell>() + inline * SLOT, Header::word(key, Shape::EMPTY_ASIDE, 0)));
        array.cell().start.set((array.0.bits() as usize + size_of::<ArrayCell>()) as *mut Value);
        array.cell().capacity.set(inline);
        if capacity > inline {
            array.move_storage(vm, 0, capacity);
        }
        array
    }

    #[inline]
    pub fn from_slice(vm: &Vm, items: &[Value]) -> Array {
        let array = Array::with_capacity(vm, items.len());
        array.extend(vm, items);
        array
    }

    /// Gathers values that may each be newly allocated.
    pub fn collect<T: Into<Value>>(vm: &Vm, items: impl IntoIterator<Item = T>) -> Array {
        let items = items.into_iter();
        let array = Array::with_capacity(vm, items.size_hint().0);
        items.for_each(|item| array.push(vm, item));
        array
    }

    pub fn try_collect<T: Into<Value>>(vm: &Vm, items: impl IntoIterator<Item = Result<T>>) -> Result<Array> {
        let array = Array::new(vm);
        items.into_iter().try_for_each(|item| item.map(|item| array.push(vm, item))).map(|()| array)
    }

    pub fn check_len(vm: &Vm, len: usize) -> Result<()> {
        if len > Array::MAX_LEN { Err(vm.argument_error("array size too big")) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.cell().len.get()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The elements as they are now. After a call into Ruby the slice is stale, though never dangling.
    #[inline(always)]
    pub fn as_slice<'a>(self) -> &'a [Value] {
        // SAFETY: the first `len` slots hold values, and a pointer on the stack keeps them and their storage alive.
        unsafe { std::slice::from_raw_parts(self.cell().start.get(), self.len()) }
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> Option<Value> {
        self.as_slice().get(index).copied()
    }

    /// `array[index]`, where a negative index counts from the end.
    #[inline(always)]
    pub fn at(self, index: i64) -> Value {
        let index = if index < 0 { index + self.len() as i64 } else { index };
        self.get(index as usize).unwrap_or(Value::NIL)
    }

    /// Goes by index, so the array may change meanwhile.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Value> {
        (0..).map_while(move |index| self.get(index))
    }

    /// The elements, for changing in place. Do not allocate between getting the slice and the last store into it.
    #[inline]
    pub fn modify<'a>(self, vm: &Vm) -> &'a mut [Value] {
        self.unshare(vm);
        vm.barrier(self.0);
        // SAFETY: as for `as_slice`, and no other array refers to the storage.
        unsafe { std::slice::from_raw_parts_mut(self.cell().start.get(), self.len()) }
    }

    #[inline]
    fn unshare(self, vm: &Vm) {
        if self.cell().header.has(Header::SHARED) {
            self.move_storage(vm, 0, self.len());
        }
    }

    /// Stores at `index`, padding with nil.
    #[inline]
    pub fn set(self, vm: &Vm, index: usize, value: impl Into<Value>) {
        if index >= self.len() {
            self.resize(vm, index + 1, Value::NIL);
        }
        self.unshare(vm);
        self.write(vm, index, value.into());
    }

    #[inline(always)]
    fn write(self, vm: &Vm, index: usize, value: Value) {
        debug_assert!(index < self.cell().capacity.get());
        // SAFETY: every caller has made sure of the capacity.
        unsafe { self.cell().start.get().add(index).write(value) };
        vm.barrier_for(self.0, value);
    }

    #[inline]
    pub fn push(self, vm: &Vm, value: impl Into<Value>) {
        self.reserve(vm, 1);
        self.write(vm, self.len(), value.into());
        self.cell().len.set(self.len() + 1);
    }

    #[inline]
    pub fn extend(self, vm: &Vm, items: &[Value]) {
        self.reserve(vm, items.len());
        // SAFETY: there is room behind the elements, and `items` cannot lie in that room.
        unsafe { std::ptr::copy(items.as_ptr(), self.cell().start.get().add(self.len()), items.len()) };
        self.cell().len.set(self.len() + items.len());
        vm.barrier(self.0);
    }

    pub fn resize(self, vm: &Vm, len: usize, filler: Value) {
        self.truncate(len);
        self.reserve(vm, len - self.len());
        (self.len()..len).for_each(|index| self.write(vm, index, filler));
        self.cell().len.set(len);
    }

    #[inline]
    pub fn truncate(self, len: usize) {
        if len < self.len() {
            self.cell().len.set(len);
            if self.cell().header.has(Header::SHARED) {
                self.cell().capacity.set(len);
            }
        }
    }

    #[inline]
    pub fn pop(self) -> Option<Value> {
        let last = self.as_slice().last().copied()?;
        self.truncate(self.len() - 1);
        Some(last)
    }

    /// Removes up to `count` elements from the front, in constant time.
    #[inline]
    pub fn drop_front(self, count: usize) {
        let (cell, count) = (self.cell(), count.min(self.len()));
        cell.start.set(cell.start.get().wrapping_add(count));
        cell.len.set(cell.len.get() - count);
        cell.capacity.set(cell.capacity.get() - count);
    }

    /// Inserts at the front, in amortised constant time for each item.
    pub fn prepend(self, vm: &Vm, items: &[Value]) {
        let cell = self.cell();
        let storage = vm.heap.enclosing(cell.start.get() as usize).filter(|(storage, _)| {
            storage.space == Space::Values && cell.capacity.get() > 0 && !cell.header.has(Header::SHARED)
        });
        if storage.map_or(0, |(storage, _)| (cell.start.get() as usize - storage.address) / SLOT) < items.len() {
            self.move_storage(vm, items.len() + self.len() / 2, self.len() + self.len() / 2 + 1);
        }
        cell.start.set(cell.start.get().wrapping_sub(items.len()));
        cell.len.set(cell.len.get() + items.len());
        cell.capacity.set(cell.capacity.get() + items.len());
        items.iter().enumerate().for_each(|(index, &item)| self.write(vm, index, item));
    }

    /// Replaces `range`, which is within the array, by `items`, which are not its own.
    pub fn splice(self, vm: &Vm, range: Range<usize>, items: &[Value]) {
        let (old_len, new_len) = (self.len(), self.len() - range.len() + items.len());
        self.resize(vm, old_len.max(new_len), Value::NIL);
        let slots = self.modify(vm);
        if range.len() != items.len() {
            slots.copy_within(range.end..old_len, range.start + items.len());
        }
        slots[range.start..][..items.len()].copy_from_slice(items);
        self.truncate(new_len);
    }

    /// A new Array of the elements in `range`; a good part of the array shares its storage.
    pub fn subsequence(self, vm: &Vm, range: Range<usize>) -> Array {
        let items = &self.as_slice()[range];
        // Sharing makes the next store into this array copy all of it, which a small part is not worth.
        if items.len() <= 2 * Array::MAX_INLINE || items.len() < self.len() / 4 {
            return Array::from_slice(vm, items);
        }
        let part = Array::with_capacity(vm, 0);
        part.cell().start.set(items.as_ptr().cast_mut());
        part.cell().len.set(items.len());
        part.cell().capacity.set(items.len());
        [self, part].iter().for_each(|array| array.cell().header.set(Header::SHARED, true));
        part
    }

    pub fn dup(self, vm: &Vm) -> Array {
        Array::from_slice(vm, self.as_slice())
    }

    #[inline(always)]
    pub fn reserve(self, vm: &Vm, additional: usize) {
        if additional > self.cell().capacity.get() - self.len() {
            self.move_storage(vm, 0, (self.len() + additional).max(self.len() * 2).max(8));
        }
    }

    #[inline(never)]
    fn move_storage(self, vm: &Vm, room_in_front: usize, capacity: usize) {
        let size = Heap::cell_size((room_in_front + capacity.max(1)) * SLOT);
        let start = (vm.allocate_storage(Space::Values, size) as *mut Value).wrapping_add(room_in_front);
        let cell = self.cell();
        // SAFETY: the new storage has room for `capacity >= len` elements.
        unsafe { std::ptr::copy_nonoverlapping(cell.start.get(), start, self.len()) };
        cell.start.set(start);
        cell.capacity.set(size / SLOT - room_in_front);
        cell.header.set(Header::SHARED, false);
        vm.barrier(self.0);
    }

    pub(crate) fn trace(self, tracer: &mut Tracer<'_>) {
        if self.cell().capacity.get() > 0 {
            tracer.mark_storage(self.0, self.cell().start.get() as usize);
            tracer.mark_all(self.as_slice());
        }
    }
}
