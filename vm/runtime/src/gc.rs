//! Allocation, the write barrier, and the tracing half of the collector.
//!
//! The heap is traced precisely and stacks conservatively. A word on a stack that points into Array or Hash storage
//! keeps all that the storage still mentions, so a borrowed slice never dangles.
//!
//! Invariant: an old object that refers to a young one is in the remembered set, or is [`Trace::MUTABLE`](crate::Trace).

use crate::{Builtin, Counter, FiberData, Header, Kind, ObjectCell, Result, Runtime, Value, Vm};
use jacinth_heap::{Heap, MAX_SMALL, SizeClass, Space};
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// How many objects the tracer has on their way into the cache.
const FETCH_AHEAD: usize = 8;

#[derive(Default)]
pub(crate) struct Collector {
    remembered: RefCell<Vec<Value>>,
    /// Old data objects that change without a barrier.
    mutable: RefCell<Vec<Value>>,
    young_droppable: RefCell<Vec<Value>>,
    old_droppable: RefCell<Vec<Value>>,
    /// Kept for the life of the runtime.
    pinned: RefCell<Vec<Value>>,
    paused: Cell<u32>,
    /// Only a request, or a full heap, starts a collection.
    disabled: Cell<bool>,
    stress: Cell<bool>,
    stress_ticks: Cell<u64>,
    verifies: Cell<bool>,
    is_running: Cell<bool>,
    /// A thread is about to be told that the heap is full.
    is_refusing: Cell<bool>,
    time: Cell<Duration>,
}

pub struct Tracer<'a> {
    vm: &'a Vm,
    pending: Vec<Value>,
    words_read: usize,
    outside_bytes: usize,
    /// How many cells of storage were marked.
    storage_marked: usize,
    major: bool,
}

/// What a collection has found out.
pub struct Survivors<'a> {
    heap: &'a Heap,
    /// Whether old objects may have died too.
    pub major: bool,
}

impl Survivors<'_> {
    #[inline]
    pub fn contains(&self, value: impl Into<Value>) -> bool {
        let value = value.into();
        !value.is_heap() || self.heap.is_marked(value.bits() as usize)
    }
}

impl<'a> Tracer<'a> {
    fn new(vm: &'a Vm, major: bool) -> Tracer<'a> {
        Tracer { vm, pending: Vec::new(), words_read: 0, outside_bytes: 0, storage_marked: 0, major }
    }

    #[inline]
    pub fn mark(&mut self, value: impl Into<Value>) {
        let value = value.into();
        self.words_read += 1;
        if value.is_heap() && self.vm.heap.mark(value.bits() as usize) {
            self.pending.push(value);
        }
    }

    #[inline]
    pub fn mark_all<T: Into<Value> + Copy>(&mut self, values: &[T]) {
        values.iter().for_each(|&value| self.mark(value));
    }

    /// Reads a cell that the code which caused the collection may have borrowed.
    pub fn peek<'c, T: ?Sized>(&self, cell: &'c RefCell<T>) -> &'c T {
        // SAFETY: any borrower is stopped inside an allocation, and so is not in the middle of changing the contents.
        unsafe { &*cell.as_ptr() }
    }

    /// What has been marked so far.
    pub fn survivors(&self) -> Survivors<'a> {
        Survivors { heap: &self.vm.heap, major: self.major }
    }

    pub(crate) fn count_outside(&mut self, bytes: usize) {
        self.outside_bytes += bytes;
    }

    /// Keeps the storage that `owner` points into, which may be null, its own cell, or another object's.
    #[inline]
    pub(crate) fn mark_storage(&mut self, owner: Value, address: usize) {
        if let Some((cell, _)) = self.vm.heap.enclosing(address)
            && cell.address != owner.bits() as usize
            && self.vm.heap.mark(cell.address)
        {
            self.storage_marked += 1;
            if cell.space == Space::Objects {
                // SAFETY: storage in that space is inline in an object, which was alive when the pointer was stored.
                self.pending.push(unsafe { Value::from_bits(cell.address as u64) });
            }
        }
    }

    /// Keeps whatever the words in `start..end` may point into.
    ///
    /// # Safety
    /// The range is readable and aligned.
    pub(crate) unsafe fn scan(&mut self, start: usize, end: usize, is_stack: bool) {
        self.words_read += (end - start) / 8;
        for address in (start..end).step_by(8) {
            // SAFETY: the caller's promise. The read is volatile because the word may never have been written.
            let word = unsafe { (address as *const usize).read_volatile() };
            let Some(cell) = self.vm.heap.locate(word) else { continue };
            let holds_values = if cell.space == Space::Objects {
                // SAFETY: a located cell of this space holds an object, or zeroes.
                let object = unsafe { Value::from_bits(cell.address as u64) };
                if object.kind() != Kind::Free {
                    self.mark(object);
                }
                matches!(object.kind(), Kind::Array | Kind::Hash)
            } else {
                self.vm.heap.mark(cell.address);
                cell.space == Space::Values
            };
            if holds_values && is_stack {
                // SAFETY: the range is one cell of the heap.
                unsafe { self.scan(cell.address, cell.address + cell.size, false) };
            }
        }
    }

    /// Follows the references of all that has been marked.
    pub fn drain(&mut self) {
        // Each object waits its turn here, while its memory is on the way.
        let (mut fetching, mut next, mut waiting) = ([None; FETCH_AHEAD], 0, 0);
        while waiting > 0 || !self.pending.is_empty() {
            let coming = self.pending.pop().inspect(|object| prefetch(object.bits() as usize));
            waiting += usize::from(coming.is_some());
            next = (next + 1) % FETCH_AHEAD;
            if let Some(object) = std::mem::replace(&mut fetching[next], coming) {
                waiting -= 1;
                if object.data_type().is_some_and(|data| data.mutable) {
                    self.vm.collector.mutable.borrow_mut().push(object);
                }
                self.visit(object);
            }
        }
    }

    /// What `object` refers to that is not marked, and stays so. The caller has drained, and marks `object` in the end.
    pub fn unmarked_children(&mut self, object: Value) -> Vec<Value> {
        self.visit(object);
        self.pending.iter().for_each(|child| self.vm.heap.unmark(child.bits() as usize));
        std::mem::take(&mut self.pending)
    }

    fn visit(&mut self, object: Value) {
        let Some(header) = object.header() else { return };
        header.set(Header::OLD, true);
        let (kind, shapes) = (header.key().kind(), &self.vm.shapes);
        if header.key().id() >= Builtin::COUNT {
            self.mark(self.vm.classes.get(header.key().id()));
        }
        if kind.has_spill() {
            // SAFETY: as just checked.
            self.mark(unsafe { ObjectCell::spill(object) }.get());
        } else if header.shape() != crate::Shape::EMPTY_ASIDE {
            self.mark(self.peek(&shapes.aside).get(&object).copied());
        }
        match kind {
            Kind::Object => ObjectCell::trace(object, shapes.inline_slots(header.shape()), self),
            Kind::String => object.as_str().into_iter().for_each(|string| string.trace(self)),
            Kind::Array => object.as_array().into_iter().for_each(|array| array.trace(self)),
            Kind::Hash => object.as_hash().into_iter().for_each(|hash| hash.trace(self)),
            Kind::Proc => object.as_proc().into_iter().for_each(|block| block.trace(self)),
            Kind::Env => object.as_env().into_iter().for_each(|env| env.trace(self)),
            Kind::Free => panic!("a live object refers to a free cell"),
            // SAFETY: the object is alive, and has this type.
            _ => object.data_type().into_iter().for_each(|data| unsafe { (data.trace)(object.bits() as usize, self) }),
        }
    }
}

impl Vm {
    /// A zeroed object of `size` bytes with this header.
    #[inline(always)]
    pub fn allocate(&self, size: usize, header: u64) -> Value {
        Vm::stamp(self.allocate_storage(Space::Objects, size), header)
    }

    /// Like [`Vm::allocate`], but never collects.
    pub(crate) fn allocate_now(&self, size: usize, header: u64) -> Value {
        let cell = self.heap.allocate(Space::Objects, size, self.collector.stress.get());
        Vm::stamp(cell.unwrap_or_else(|| out_of_memory()), header)
    }

    #[inline(always)]
    fn stamp(cell: usize, header: u64) -> Value {
        // SAFETY: the cell is new, and becomes an object with its header.
        unsafe {
            (cell as *mut u64).write(header);
            Value::from_bits(cell as u64)
        }
    }

    #[inline(always)]
    pub(crate) fn allocate_storage(&self, space: Space, size: usize) -> usize {
        let bumped = if size <= MAX_SMALL { self.heap.bump(space, SizeClass::of(size)) } else { None };
        bumped.unwrap_or_else(|| self.allocate_slowly(space, size))
    }

    #[cold]
    fn allocate_slowly(&self, space: Space, size: usize) -> usize {
        self.collect_if_due();
        let attempt = || self.heap.allocate(space, size, self.collector.stress.get());
        attempt().unwrap_or_else(|| {
            self.collect(true);
            attempt().unwrap_or_else(|| out_of_memory())
        })
    }

    #[inline]
    pub(crate) fn collect_if_due(&self) {
        if self.collector.stress.get() {
            let ticks = self.collector.stress_ticks.get() + 1;
            self.collector.stress_ticks.set(ticks);
            // Every allocation at first, then ever more thinly, so that long programs end too.
            if ticks.is_multiple_of(1 + ticks / 20_000) {
                self.collect(self.stats.get(Counter::MinorCollections) % 256 == 255 && ticks.is_multiple_of(2));
            }
        } else if self.heap.wants_collection() && !self.collector.disabled.get() {
            self.collect(self.heap.wants_major_collection());
        }
        if self.heap.is_over_limit(0) && self.collector.paused.get() == 0 {
            self.enforce_limit();
        }
    }

    /// Allocation cannot fail, so the error comes at the thread's next safepoint.
    #[cold]
    fn enforce_limit(&self) {
        if !self.collector.is_refusing.replace(true) {
            self.port.doorbell.post(Box::new(|vm| {
                let outcome = vm.check_room(0);
                vm.collector.is_refusing.set(false);
                outcome
            }));
        }
    }

    /// Raises NoMemoryError unless the heap may grow by `bytes`. Call it for a size that a program chose.
    #[inline]
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        if self.heap.is_over_limit(bytes) { self.make_room(bytes) } else { Ok(()) }
    }

    #[cold]
    fn make_room(&self, bytes: usize) -> Result<()> {
        self.collect(true);
        if !self.heap.is_over_limit(bytes) {
            return Ok(());
        }
        Err(self.without_collection(|| self.error(Builtin::NoMemoryError, "failed to allocate memory")))
    }

    /// Has collections check the heap first. Under stress, only some do.
    pub fn set_gc_verification(&self, verifies: bool) {
        self.collector.verifies.set(verifies);
    }

    /// Panics at an old object that has been given a young or dead reference without a barrier.
    fn verify_heap(&self) {
        self.heap.each_marked_object(|cell| {
            // SAFETY: marked cells of that space hold objects.
            let object = unsafe { Value::from_bits(cell as u64) };
            let is_remembered = object.header().is_some_and(|header| !header.has(Header::OLD));
            // A waiting fiber's stack is scanned conservatively, and so may seem to refer to anything.
            let is_exempt =
                object.data_type().is_some_and(|data| data.mutable) || object.as_data::<FiberData>().is_some();
            if !is_remembered && !is_exempt {
                let mut tracer = Tracer::new(self, false);
                tracer.visit(object);
                let (class, child) = (|| self.class_name_of(object), tracer.pending.first());
                assert!(
                    child.is_none(),
                    "an old {} ({object:?}) refers to a young {child:?} without a barrier",
                    class()
                );
                assert!(tracer.storage_marked == 0, "an old {} has young storage without a barrier", class());
            }
        });
    }

    /// The time that all collections have taken.
    pub fn collection_time(&self) -> Duration {
        self.collector.time.get()
    }

    /// After an internal error. One in the middle of a collection leaves live objects free, so nothing may go on.
    pub(crate) fn abandon_collection(&self) {
        if self.collector.is_running.get() {
            std::process::abort();
        }
    }

    /// Call this after storing references in `holder`.
    #[inline(always)]
    pub fn barrier(&self, holder: Value) {
        if holder.header().is_some_and(|header| header.has(Header::OLD)) {
            self.remember(holder);
        }
    }

    /// Call this after storing `stored` in `holder`.
    #[inline(always)]
    pub fn barrier_for(&self, holder: Value, stored: Value) {
        if stored.is_heap() {
            self.barrier(holder);
        }
    }

    #[cold]
    fn remember(&self, holder: Value) {
        holder.header().inspect(|header| header.set(Header::OLD, false));
        self.collector.remembered.borrow_mut().push(holder);
    }

    pub(crate) fn drop_when_dead(&self, object: Value) {
        self.collector.young_droppable.borrow_mut().push(object);
    }

    /// Keeps `value` for the life of the runtime.
    pub fn pin<T: Into<Value> + Copy>(&self, value: T) -> T {
        self.collector.pinned.borrow_mut().push(value.into());
        value
    }

    /// Runs `action`, which must not run Ruby code, with no collection.
    pub fn without_collection<T>(&self, action: impl FnOnce() -> T) -> T {
        self.collector.paused.update(|depth| depth + 1);
        let result = action();
        self.collector.paused.update(|depth| depth - 1);
        result
    }

    /// Under stress, nearly every allocation collects.
    pub fn set_gc_stress(&self, stress: bool) {
        self.collector.stress.set(stress);
        if stress {
            self.collect(false);
        }
    }

    /// `GC.disable` and `GC.enable`. Gives the former state.
    pub fn set_gc_disabled(&self, disabled: bool) -> bool {
        self.collector.disabled.replace(disabled)
    }

    pub fn gc_stress(&self) -> bool {
        self.collector.stress.get()
    }

    /// Collects, then visits every live object, internal ones too. `visit` must not allocate.
    pub fn each_object(&self, mut visit: impl FnMut(Value)) {
        self.collect(true);
        // SAFETY: marked cells of that space hold objects.
        self.heap.each_marked_object(|cell| visit(unsafe { Value::from_bits(cell as u64) }));
    }

    #[inline(never)]
    pub fn collect(&self, major: bool) {
        if self.collector.paused.get() == 0 {
            let (collector, started) = (&self.collector, Instant::now());
            collector.is_running.set(true);
            if collector.verifies.get()
                && self.stats.get(Counter::MinorCollections).is_multiple_of(if collector.stress.get() { 61 } else { 1 })
            {
                self.verify_heap();
            }
            self.without_collection(|| crate::thread::with_saved_registers(&mut |top| self.collect_below(top, major)));
            collector.is_running.set(false);
            collector.time.update(|time| time + started.elapsed());
        }
    }

    fn collect_below(&self, stack_pointer: usize, major: bool) {
        let collector = &self.collector;
        let mut tracer = Tracer::new(self, major);
        let mut changed = collector.remembered.take();
        if major {
            self.heap.forget_marks();
            changed.clear();
            collector.mutable.borrow_mut().clear();
        }
        changed.extend(collector.mutable.borrow().iter());
        changed.into_iter().for_each(|object| tracer.visit(object));
        tracer.outside_bytes = 0;
        tracer.mark_all(&collector.pinned.borrow());
        self.trace_threads(stack_pointer, &mut tracer);
        self.classes.trace(&mut tracer);
        self.globals.trace(&mut tracer);
        let extensions = self.extensions();
        extensions.iter().for_each(|extension| extension.trace(&mut tracer));
        let rescanned = tracer.words_read * 8;
        tracer.drain();
        while {
            extensions.iter().for_each(|extension| extension.trace_conditionally(&mut tracer));
            !tracer.pending.is_empty()
        } {
            tracer.drain();
        }

        let survivors = tracer.survivors();
        self.shapes.aside.borrow_mut().retain(|&object, _| survivors.contains(object));
        extensions.iter().for_each(|extension| extension.sweep(self, &survivors));
        self.sweep_classes(&survivors);
        let mut candidates = collector.young_droppable.take();
        if major {
            candidates.append(&mut collector.old_droppable.borrow_mut());
        }
        for object in candidates {
            if survivors.contains(object) {
                collector.old_droppable.borrow_mut().push(object)
            } else {
                drop_data(object)
            }
        }
        self.heap.finish_collection(rescanned, tracer.outside_bytes);
        self.stats.count(if major { Counter::MajorCollections } else { Counter::MinorCollections });
    }
}

#[inline(always)]
fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes nothing, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8)
    };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
    };
}

fn drop_data(object: Value) {
    // SAFETY: the object is dead or its runtime is ending, and it has just left the only list that names it.
    object.data_type().inspect(|data| unsafe { (data.drop)(object.bits() as usize) });
}

impl Drop for Runtime {
    fn drop(&mut self) {
        [&self.collector.young_droppable, &self.collector.old_droppable]
            .into_iter()
            .flat_map(RefCell::take)
            .for_each(drop_data);
    }
}

fn out_of_memory() -> ! {
    eprintln!("jacinth: failed to allocate memory (NoMemoryError)");
    std::process::exit(1)
}
