//! Memory for a non-moving, generational collector.
//!
//! This crate hands out cells and keeps their mark bits. It does not know what a cell holds: the runtime finds the
//! roots and follows the references, between [`Heap::forget_marks`] and [`Heap::finish_collection`].
//!
//! Marks are *sticky*: a marked cell is old, and a minor collection stops at it. There is no sweep either. The
//! allocator reads the gaps between marks as runs of free cells, and bumps a pointer through each.
//!
//! Invariant: a cell of [`Space::Objects`] holds an object or zeroes if it is marked, or lies before its block's
//! frontier. Any other cell may hold a dead object whose references dangle, so [`Heap::locate`] never reports one.

mod blocks;
mod mapping;
mod size_class;

pub use mapping::Mapping;
pub use size_class::{MAX_SMALL, SizeClass};

use blocks::{BLOCK_SIZE, Block, Blocks, Usage};
use size_class::{CLASSES, GRANULE};
use std::cell::{Cell, UnsafeCell};

/// The least that is allocated between two collections.
const MIN_NURSERY: usize = 1536 << 10;
/// The most that the nursery grows to give young objects time to die.
const PATIENT_NURSERY: usize = 8 << 20;
/// The least that the old generation grows between two major collections.
const MIN_OLD_GROWTH: usize = 1 << 20;
/// A block with no more than this alive is always allocated from.
const SPARSE: usize = BLOCK_SIZE / 16;
/// Beyond this, huge pages waste little in proportion, and save most page faults and TLB misses.
const SMALL_HEAP: usize = 8 << 20;
/// The address space that a heap reserves, which is also the most that it can hold.
const RESERVATION: usize = 64 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Cells that start with a header. They are zeroed when handed out.
    Objects,
    /// Words that may be references. Their owner knows which are.
    Values,
    /// No references.
    Bytes,
}

/// Free cells of one size. Compiled code bumps `cursor` itself.
#[derive(Default)]
#[repr(C)]
pub struct Run {
    pub cursor: Cell<usize>,
    pub limit: Cell<usize>,
}

/// The cell that an address points into.
#[derive(Clone, Copy, Debug)]
pub struct Located {
    pub address: usize,
    pub size: usize,
    pub space: Space,
}

/// The blocks from which one size class of one space is served.
#[derive(Default)]
struct Supply {
    current: Option<u32>,
    partly_free: Vec<u32>,
}

struct State {
    blocks: Blocks,
    supplies: [[Supply; CLASSES]; 3],
    /// Blocks that were allocated from since the last collection.
    touched: Vec<u32>,
}

pub struct Heap {
    runs: [[Run; CLASSES]; 3],
    memory: Mapping,
    /// One bit for each granule; only the first of a cell is used.
    marks: Mapping,
    /// The marks as they were when the running major collection began.
    former_marks: Mapping,
    in_major: Cell<bool>,
    state: UnsafeCell<State>,
    young_bytes: Cell<usize>,
    nursery: Cell<usize>,
    old_bytes: Cell<usize>,
    /// The free bytes of blocks that a few survivors have taken out of use since the last major collection.
    stranded_bytes: Cell<usize>,
    old_limit: Cell<usize>,
    /// The most that may stay alive.
    limit: Cell<usize>,
    /// The cells of [`Space::Objects`] that have been put in runs.
    objects: Cell<usize>,
}

impl Heap {
    pub fn new() -> std::io::Result<Heap> {
        let mut size = RESERVATION;
        let memory = loop {
            match Mapping::new(size) {
                Err(_) if size > 256 << 20 => size /= 2,
                result => break result?,
            }
        };
        memory.prefer_huge_pages_from(SMALL_HEAP);
        Ok(Heap {
            runs: std::array::from_fn(|_| std::array::from_fn(|_| Run::default())),
            marks: Mapping::new(size / GRANULE / 8)?,
            former_marks: Mapping::new(size / GRANULE / 8)?,
            in_major: Cell::new(false),
            state: UnsafeCell::new(State {
                blocks: Blocks::new(size / BLOCK_SIZE),
                supplies: std::array::from_fn(|_| std::array::from_fn(|_| Supply::default())),
                touched: Vec::new(),
            }),
            memory,
            young_bytes: Cell::new(0),
            nursery: Cell::new(MIN_NURSERY),
            old_bytes: Cell::new(0),
            stranded_bytes: Cell::new(0),
            old_limit: Cell::new(MIN_OLD_GROWTH),
            limit: Cell::new(mapping::physical_memory().min(size / 2)),
            objects: Cell::new(0),
        })
    }

    #[inline]
    fn with_state<T>(&self, action: impl FnOnce(&mut State) -> T) -> T {
        // SAFETY: the heap is not `Sync`, and no action calls back into a function that borrows the state.
        action(unsafe { &mut *self.state.get() })
    }

    #[inline]
    pub fn run(&self, space: Space, class: SizeClass) -> &Run {
        &self.runs[space as usize][class.index()]
    }

    /// The fast path of allocation.
    #[inline]
    pub fn bump(&self, space: Space, class: SizeClass) -> Option<usize> {
        let run = self.run(space, class);
        let cell = run.cursor.get();
        (cell < run.limit.get()).then(|| {
            run.cursor.set(cell + class.size());
            cell
        })
    }

    /// The size of the cell that a request for `size` bytes gets.
    #[inline]
    pub fn cell_size(size: usize) -> usize {
        if size <= MAX_SMALL { SizeClass::of(size).size() } else { size.next_multiple_of(BLOCK_SIZE) }
    }

    /// Allocates without collecting. With `single`, no run is left behind, so that the next request comes here too.
    pub fn allocate(&self, space: Space, size: usize, single: bool) -> Option<usize> {
        if size > MAX_SMALL {
            return self.allocate_large(space, size);
        }
        let class = SizeClass::of(size);
        self.bump(space, class).or_else(|| {
            self.refill(space, class, single)?;
            self.bump(space, class)
        })
    }

    fn allocate_large(&self, space: Space, size: usize) -> Option<usize> {
        let count = size.div_ceil(BLOCK_SIZE);
        let index = self.with_state(|state| {
            let index = state.blocks.take(count, Usage::Large { space, count: u32::try_from(count).ok()? })?;
            state.touched.push(index);
            Some(index)
        })?;
        self.hand_out(space, self.block_start(index), size, 1, false);
        Some(self.block_start(index))
    }

    /// Memory that was never used is zeroes already, and costs nothing until it is touched.
    fn hand_out(&self, space: Space, start: usize, size: usize, cells: usize, is_unused: bool) {
        self.young_bytes.set(self.young_bytes.get() + size);
        if space == Space::Objects {
            self.objects.update(|objects| objects + cells);
            if !is_unused {
                // SAFETY: the range is free memory inside the mapping.
                unsafe { std::ptr::write_bytes(start as *mut u8, 0, size) };
            }
        }
    }

    fn refill(&self, space: Space, class: SizeClass, single: bool) -> Option<()> {
        let size = class.size();
        self.with_state(|State { blocks, supplies, touched }| {
            let (supply, first_unused) = (&mut supplies[space as usize][class.index()], blocks.len());
            loop {
                let index = match supply.current {
                    Some(index) => index,
                    None => {
                        let index =
                            supply.partly_free.pop().or_else(|| blocks.take(1, Usage::Small { space, class }))?;
                        touched.push(index);
                        *supply.current.insert(index)
                    }
                };
                let (block, base) = (blocks.get_mut(index), self.block_start(index));
                let end = base + BLOCK_SIZE / size * size;
                let mut start = base + block.frontier as usize;
                while start < end && self.is_marked(start) {
                    start += size;
                }
                let limit = if single { end.min(start + size) } else { self.next_mark(start, end) };
                block.frontier = (limit - base) as u32;
                if start < limit {
                    self.hand_out(space, start, limit - start, (limit - start) / size, index >= first_unused);
                    let run = self.run(space, class);
                    run.cursor.set(start);
                    run.limit.set(limit);
                    return Some(());
                }
                supply.current = None;
            }
        })
    }

    fn block_start(&self, index: u32) -> usize {
        self.memory.start() + index as usize * BLOCK_SIZE
    }

    #[inline]
    fn mark_word(&self, address: usize) -> (&Cell<u64>, u32) {
        let granule = (address - self.memory.start()) / GRANULE;
        assert!(granule / 8 < self.marks.len());
        // SAFETY: the word is inside the mark mapping, as just checked.
        (unsafe { &*(self.marks.start() as *const Cell<u64>).add(granule / 64) }, granule as u32 % 64)
    }

    fn mark_words(&self, index: u32) -> impl Iterator<Item = &Cell<u64>> {
        (0..BLOCK_SIZE).step_by(GRANULE * 64).map(move |offset| self.mark_word(self.block_start(index) + offset).0)
    }

    fn next_mark(&self, mut address: usize, end: usize) -> usize {
        while address < end {
            let (word, bit) = self.mark_word(address);
            match word.get() >> bit {
                0 => address += (64 - bit as usize) * GRANULE,
                bits => return end.min(address + bits.trailing_zeros() as usize * GRANULE),
            }
        }
        end
    }

    #[inline]
    pub fn is_marked(&self, cell: usize) -> bool {
        let (word, bit) = self.mark_word(cell);
        word.get() >> bit & 1 != 0
    }

    /// Marks a cell, and says whether it was unmarked.
    #[inline]
    pub fn mark(&self, cell: usize) -> bool {
        let (word, bit) = self.mark_word(cell);
        word.replace(word.get() | 1 << bit) >> bit & 1 == 0
    }

    pub fn unmark(&self, cell: usize) {
        let (word, bit) = self.mark_word(cell);
        word.set(word.get() & !(1 << bit));
    }

    /// The cell around any address in the heap, in use or not, and whether it was handed out since the last collection.
    #[inline]
    pub fn enclosing(&self, address: usize) -> Option<(Located, bool)> {
        let offset = address.wrapping_sub(self.memory.start());
        self.with_state(|state| {
            let (index, block) = state.blocks.head(offset / BLOCK_SIZE)?;
            let base = self.block_start(index);
            match block.usage {
                Usage::Small { space, class } => {
                    let start = class.cell_start(address - base);
                    let cell = Located { address: base + start, size: class.size(), space };
                    (start + cell.size <= BLOCK_SIZE).then_some((cell, start < block.frontier as usize))
                }
                Usage::Large { space, count } => {
                    Some((Located { address: base, size: count as usize * BLOCK_SIZE, space }, true))
                }
                Usage::Free | Usage::Tail { .. } => None,
            }
        })
    }

    /// The cell in use that an arbitrary word points into.
    #[inline]
    pub fn locate(&self, word: usize) -> Option<Located> {
        let (cell, fresh) = self.enclosing(word)?;
        let (marks, bit) = self.mark_word(cell.address);
        let marks = if self.in_major.get() { self.former(marks) } else { marks };
        (fresh || marks.get() >> bit & 1 != 0).then_some(cell)
    }

    fn former(&self, marks: &Cell<u64>) -> &Cell<u64> {
        let offset = std::ptr::from_ref(marks) as usize - self.marks.start();
        // SAFETY: `marks` came from `mark_word`, and both mappings have one size.
        unsafe { &*((self.former_marks.start() + offset) as *const Cell<u64>) }
    }

    /// Visits every cell of [`Space::Objects`] that the last collection found alive.
    pub fn each_marked_object(&self, mut visit: impl FnMut(usize)) {
        for index in 0..self.with_state(|state| state.blocks.len()) {
            if self.with_state(|state| state.blocks.get_mut(index).usage.space()) == Some(Space::Objects) {
                let end = self.block_start(index) + BLOCK_SIZE;
                let mut cell = self.next_mark(self.block_start(index), end);
                while cell < end {
                    visit(cell);
                    cell = self.next_mark(cell + GRANULE, end);
                }
            }
        }
    }

    /// Counts memory outside the heap that a young cell keeps alive.
    pub fn add_pressure(&self, bytes: usize) {
        self.young_bytes.set(self.young_bytes.get().saturating_add(bytes));
    }

    pub fn wants_collection(&self) -> bool {
        self.young_bytes.get() >= self.nursery.get()
    }

    pub fn wants_major_collection(&self) -> bool {
        self.old_bytes.get() + self.stranded_bytes.get() / 2 >= self.old_limit.get()
    }

    /// The bytes that survived the last collection, and those allocated since.
    pub fn usage(&self) -> (usize, usize) {
        (self.old_bytes.get(), self.young_bytes.get())
    }

    /// Lowers the most that may stay alive, which is at first the machine's memory.
    pub fn set_limit(&self, bytes: usize) {
        self.limit.update(|limit| limit.min(bytes));
    }

    /// Whether what survived the last collection, with `more`, is too much.
    #[inline]
    pub fn is_over_limit(&self, more: usize) -> bool {
        self.old_bytes.get().saturating_add(more) > self.limit.get()
    }

    /// How many objects can be allocated from the present runs.
    pub fn free_objects(&self) -> usize {
        let left = |(run, class): (&Run, SizeClass)| (run.limit.get() - run.cursor.get()) / class.size();
        self.runs[Space::Objects as usize].iter().zip(SizeClass::all()).map(left).sum()
    }

    /// How many objects there have ever been.
    pub fn objects_allocated(&self) -> usize {
        self.objects.get() - self.free_objects()
    }

    /// Starts a major collection.
    pub fn forget_marks(&self) {
        for index in 0..self.with_state(|state| state.blocks.len()) {
            self.mark_words(index).for_each(|word| self.former(word).set(word.take()));
        }
        self.in_major.set(true);
    }

    /// Frees whatever is unmarked.
    ///
    /// `rescanned` is how many bytes of old memory (stacks, changed arrays) had to be read. The nursery grows in step,
    /// which keeps the cost of collection proportional to allocation however large those are. `kept_outside` is the
    /// memory outside the heap that the newly marked cells keep alive.
    pub fn finish_collection(&self, rescanned: usize, kept_outside: usize) {
        let major = self.in_major.take();
        self.objects.set(self.objects_allocated());
        for run in self.runs.iter().flatten() {
            run.cursor.set(0);
            run.limit.set(0);
        }
        let mut old_bytes = kept_outside + if major { 0 } else { self.old_bytes.get() };
        self.with_state(|State { blocks, supplies, touched }| {
            for supply in supplies.iter_mut().flatten() {
                supply.current = None;
                if major {
                    supply.partly_free.clear();
                }
            }
            if major {
                *touched = (0..blocks.len()).collect();
            }
            for index in touched.drain(..).rev() {
                let Block { usage, live_bytes: before, .. } = *blocks.get_mut(index);
                let marked = self.mark_words(index).map(|word| word.get().count_ones() as usize).sum::<usize>();
                let (live, count) = match usage {
                    Usage::Small { class, .. } => (marked * class.size(), 1),
                    Usage::Large { count, .. } => (marked * count as usize * BLOCK_SIZE, count as usize),
                    Usage::Free | Usage::Tail { .. } => continue,
                };
                old_bytes += live - if major { 0 } else { before };
                *blocks.get_mut(index) = Block { usage, frontier: 0, live_bytes: live };
                if live == 0 {
                    blocks.release(index, count);
                    if count * BLOCK_SIZE >= MIN_NURSERY {
                        self.memory.discard(index as usize * BLOCK_SIZE, count * BLOCK_SIZE);
                    }
                } else if let Usage::Small { space, class } = usage {
                    if is_worth_reusing(if major { 0 } else { before }, live) {
                        supplies[space as usize][class.index()].partly_free.push(index);
                    } else if before <= SPARSE {
                        self.stranded_bytes.update(|bytes| bytes + BLOCK_SIZE - live);
                    }
                }
            }
        });
        let promoted = old_bytes.saturating_sub(self.old_bytes.replace(old_bytes));
        // What survives has mostly not had the time to die. The nursery shrinks slowly, as such phases recur.
        let patience = (promoted * 4).max(self.nursery.get() / 8 * 7).min(PATIENT_NURSERY);
        if major {
            self.stranded_bytes.set(0);
            self.old_limit.set(old_bytes + (old_bytes / 2).max(patience).max(MIN_OLD_GROWTH));
        }
        self.young_bytes.set(0);
        self.nursery.set(MIN_NURSERY.max(patience).max(rescanned * 2).max(old_bytes / 8));
    }
}

/// The gaps of a well-filled block make short runs, which are slow to allocate from. They are offered after a major
/// collection, and again only while they fill up.
fn is_worth_reusing(live_before: usize, live: usize) -> bool {
    live <= SPARSE || (live <= BLOCK_SIZE * 3 / 4 && live - live_before >= BLOCK_SIZE / 32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dead_cell_is_not_located_and_is_reused() {
        let heap = Heap::new().unwrap();
        let cells: Vec<_> = (0..3).map(|_| heap.allocate(Space::Objects, 48, false).unwrap()).collect();
        assert_eq!(heap.locate(cells[1] + 47).unwrap().address, cells[1]);
        heap.mark(cells[0]);
        heap.mark(cells[2]);
        heap.finish_collection(0, 0);
        assert!(heap.locate(cells[1]).is_none());
        assert_eq!(heap.usage(), (96, 0));
        assert_eq!(heap.allocate(Space::Objects, 48, false), Some(cells[1]));
        assert_eq!(heap.allocate(Space::Objects, 48, false), Some(cells[2] + 48));
    }

    #[test]
    fn the_nursery_grows_while_much_survives_and_shrinks_again() {
        let heap = Heap::new().unwrap();
        heap.mark(heap.allocate(Space::Bytes, 1 << 20, false).unwrap());
        heap.finish_collection(0, 0);
        assert_eq!(heap.nursery.get(), 4 << 20);
        (0..20).for_each(|_| heap.finish_collection(0, 0));
        assert_eq!(heap.nursery.get(), MIN_NURSERY);
    }

    #[test]
    fn a_large_cell_is_found_from_inside_until_a_major_collection_frees_it() {
        let heap = Heap::new().unwrap();
        let cell = heap.allocate(Space::Bytes, 100_000, false).unwrap();
        heap.mark(cell);
        heap.finish_collection(0, 0);
        assert_eq!(heap.locate(cell + 99_999).unwrap().address, cell);
        heap.forget_marks();
        heap.finish_collection(0, 0);
        assert!(heap.locate(cell).is_none());
    }
}
