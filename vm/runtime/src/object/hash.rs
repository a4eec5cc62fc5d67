//! The storage of a Hash: entries in the order of insertion, and an open-addressed index once there are more than a few.
//!
//! A key's `hash` and `eql?` may change the table, so a search keeps no pointer across them, and starts again if the
//! entries have moved. A deleted entry stays in place until the table next grows, which keeps positions stable for
//! iteration. Nothing here checks for frozen hashes.

use crate::{Builtin, ClassKey, Header, Integer, Kind, Module, Result, Shape, Str, Tracer, Value, Vm};
use jacinth_heap::Space;
use std::cell::Cell;
use std::hash::{BuildHasher, Hasher};

#[derive(Clone, Copy)]
#[repr(C)]
struct Entry {
    /// Odd, so that it never looks like a pointer.
    hash: u64,
    /// Undefined once deleted.
    key: Value,
    value: Value,
}

#[repr(C)]
pub struct HashCell {
    header: Header,
    entries: Cell<*mut Entry>,
    /// Twice `capacity` slots, each zero or an entry's position plus one. Null for a small table.
    index: Cell<*mut u32>,
    /// The default value or proc; zero stands for nil.
    default: Cell<Option<Value>>,
    pub len: Cell<u32>,
    /// Entries before this position are all deleted.
    first: Cell<u32>,
    used: Cell<u32>,
    capacity: Cell<u32>,
}

handle!(Hash, HashCell, Hash, as_hash);

/// The most entries that are searched without an index.
const SMALL: usize = 8;

impl Hash {
    const BY_IDENTITY: u8 = Header::FIRST_OWN_FLAG;
    const DEFAULT_IS_PROC: u8 = Header::FIRST_OWN_FLAG << 1;
    /// A `ruby2_keywords` method gathered this from keywords; splatted as a last argument, it is keywords again.
    const KEYWORDS: u8 = Header::FIRST_OWN_FLAG << 2;
    const ITERATING: u8 = Header::FIRST_OWN_FLAG << 3;

    #[inline]
    pub fn new(vm: &Vm) -> Hash {
        Hash::with_capacity(vm, 0)
    }

    pub fn with_class(vm: &Vm, class: Module) -> Hash {
        Hash(vm.allocate(size_of::<HashCell>(), Header::word(class.key(Kind::Hash), Shape::EMPTY_ASIDE, 0)))
    }

    #[inline]
    pub fn with_capacity(vm: &Vm, capacity: usize) -> Hash {
        let inline = if capacity <= SMALL { capacity } else { 0 };
        let size = size_of::<HashCell>() + inline * size_of::<Entry>();
        let hash = Hash(vm.allocate(size, Header::word(ClassKey::HASH, Shape::EMPTY_ASIDE, 0)));
        hash.cell().entries.set((hash.0.bits() as usize + size_of::<HashCell>()) as *mut Entry);
        hash.cell().capacity.set(inline as u32);
        if capacity > inline {
            hash.rebuild(vm, hash, capacity);
        }
        hash
    }

    /// A Hash of alternating keys and values.
    pub fn from_pairs(vm: &Vm, items: &[Value]) -> Result<Hash> {
        let hash = Hash::with_capacity(vm, items.len() / 2);
        items.as_chunks().0.iter().try_for_each(|&[key, value]| hash.insert(vm, key, value)).map(|()| hash)
    }

    /// A Hash of `pairs` if their keys are the very ones of this Hash, in order, which spares hashing them again.
    /// The keys cannot have changed since they were added here.
    pub fn with_same_keys(self, vm: &Vm, pairs: &[[Value; 2]]) -> Option<Hash> {
        let keys = self.entries().iter().map(|entry| entry.get().key);
        (!self.is_by_identity() && keys.eq(pairs.iter().map(|&[key, _]| key))).then(|| {
            let copy = Hash::with_capacity(vm, pairs.len());
            self.entries()
                .iter()
                .zip(pairs)
                .for_each(|(entry, &[_, value])| copy.append(Entry { value, ..entry.get() }));
            vm.barrier(copy.0);
            copy
        })
    }

    #[inline]
    pub fn len(self) -> usize {
        self.cell().len.get() as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    fn flag(self, flag: u8) -> bool {
        self.cell().header.has(flag)
    }

    pub fn is_by_identity(self) -> bool {
        self.flag(Hash::BY_IDENTITY)
    }

    pub fn compare_by_identity(self, vm: &Vm) -> Result<()> {
        self.cell().header.set(Hash::BY_IDENTITY, true);
        self.rehash(vm)
    }

    pub fn is_keywords(self) -> bool {
        self.flag(Hash::KEYWORDS)
    }

    pub fn mark_as_keywords(self) {
        self.cell().header.set(Hash::KEYWORDS, true);
    }

    pub fn is_iterating(self) -> bool {
        self.flag(Hash::ITERATING)
    }

    /// While set, adding a key raises. Gives the former state, which the iteration puts back when it ends.
    pub fn set_iterating(self, iterating: bool) -> bool {
        let former = self.is_iterating();
        self.cell().header.set(Hash::ITERATING, iterating);
        former
    }

    /// The default value, or the default proc where [`Hash::default_is_proc`].
    #[inline]
    pub fn default(self) -> Value {
        self.cell().default.get().into()
    }

    #[inline]
    pub fn default_is_proc(self) -> bool {
        self.flag(Hash::DEFAULT_IS_PROC)
    }

    pub fn set_default(self, vm: &Vm, default: Value, is_proc: bool) {
        self.cell().default.set(Some(default));
        self.cell().header.set(Hash::DEFAULT_IS_PROC, is_proc);
        vm.barrier_for(self.0, default);
    }

    #[inline(always)]
    fn entries<'a>(self) -> &'a [Cell<Entry>] {
        match self.cell().used.get() {
            0 => &[],
            // SAFETY: the first `used` entries are written, and a pointer on the stack keeps their storage alive.
            used => unsafe { std::slice::from_raw_parts(self.cell().entries.get().cast(), used as usize) },
        }
    }

    #[inline(always)]
    fn index<'a>(self) -> Option<&'a [Cell<u32>]> {
        let (index, capacity) = (self.cell().index.get(), self.cell().capacity.get() as usize);
        // SAFETY: `rebuild` made the index with this many slots.
        (!index.is_null()).then(|| unsafe { std::slice::from_raw_parts(index.cast(), capacity * 2) })
    }

    #[inline(always)]
    fn hash_of(self, vm: &Vm, key: Value) -> Result<u64> {
        Ok(1 | if !key.is_heap() || self.is_by_identity() { vm.hash_word(key.bits()) } else { vm.hash_of(key)? })
    }

    /// The position of the first entry with this hash whose key `matches`.
    #[inline(always)]
    fn probe(self, hash: u64, mut matches: impl FnMut(usize, Value) -> bool) -> Option<usize> {
        let entries = self.entries();
        let mut test = |position: usize| {
            entries.get(position).map(Cell::get).is_some_and(|entry| entry.hash == hash && matches(position, entry.key))
        };
        let Some(index) = self.index() else { return (0..entries.len()).find(|&position| test(position)) };
        let mut slot = (hash >> 32) as usize;
        loop {
            let position = index[slot & (index.len() - 1)].get().checked_sub(1)? as usize;
            if test(position) {
                return Some(position);
            }
            slot += 1;
        }
    }

    #[inline(always)]
    fn find(self, vm: &Vm, key: Value, hash: u64) -> Result<Option<usize>> {
        if !key.is_heap() || self.is_by_identity() {
            Ok(self.probe(hash, |_, other| other == key))
        } else if key.class_key() == ClassKey::STRING
            && let Some(text) = key.as_str()
        {
            Ok(self.probe(hash, |_, other| other == key || other.as_str().is_some_and(|other| text.equals(other))))
        } else {
            self.find_by_eql(vm, key, hash)
        }
    }

    #[inline(never)]
    fn find_by_eql(self, vm: &Vm, key: Value, hash: u64) -> Result<Option<usize>> {
        loop {
            let (storage, mut outcome) = (self.cell().entries.get(), Ok(Some(false)));
            let found = self.probe(hash, |position, other| {
                outcome = vm.eql(key, other).map(|same| {
                    let in_place = self.entries().get(position).is_some_and(|entry| entry.get().key == other);
                    (in_place && self.cell().entries.get() == storage).then_some(same)
                });
                outcome != Ok(Some(false))
            });
            if outcome?.is_some() {
                return Ok(found);
            }
        }
    }

    /// The stored key and value; ignores the default.
    #[inline]
    pub fn get_entry(self, vm: &Vm, key: Value) -> Result<Option<(Value, Value)>> {
        Ok(self.position_of(vm, key)?.and_then(|position| self.entry_at(position)))
    }

    /// Where the key's entry is.
    #[inline]
    pub fn position_of(self, vm: &Vm, key: Value) -> Result<Option<usize>> {
        if self.is_empty() {
            return Ok(None);
        }
        let key = self.canonical(vm, key)?;
        self.find(vm, key, self.hash_of(vm, key)?)
    }

    /// Two proxies of one Java object are one key by identity.
    #[inline(always)]
    fn canonical(self, vm: &Vm, key: Value) -> Result<Value> {
        if self.is_by_identity() && key.as_foreign().is_some() { vm.call(key, "__identity", &[]) } else { Ok(key) }
    }

    /// Ignores the default.
    #[inline]
    pub fn get(self, vm: &Vm, key: impl Into<Value>) -> Result<Option<Value>> {
        Ok(self.get_entry(vm, key.into())?.map(|(_, value)| value))
    }

    /// `Hash#[]=`: an unfrozen String key is copied.
    #[inline]
    pub fn insert(self, vm: &Vm, key: impl Into<Value>, value: impl Into<Value>) -> Result<()> {
        self.store(vm, key.into(), value.into(), true)
    }

    /// Like [`Hash::insert`], but never copies the key. For tables that do not outlive a change to it.
    pub fn insert_as_is(self, vm: &Vm, key: Value, value: Value) -> Result<()> {
        self.store(vm, key, value, false)
    }

    fn store(self, vm: &Vm, mut key: Value, value: Value, copies_strings: bool) -> Result<()> {
        key = self.canonical(vm, key)?;
        let hash = self.hash_of(vm, key)?;
        if let Some(position) = self.find(vm, key, hash)? {
            let entry = &self.entries()[position];
            entry.set(Entry { value, ..entry.get() });
            vm.barrier_for(self.0, value);
            return Ok(());
        }
        if self.is_iterating() {
            return Err(vm.runtime_error("can't add a new key into hash during iteration"));
        }
        if let Some(text) = key.as_str()
            && copies_strings
            && !key.is_frozen()
            && !self.is_by_identity()
            && vm.real_class_of(key) == vm.class(Builtin::String)
        {
            key = text.dup(vm).value().freeze();
        }
        if self.cell().used.get() == self.cell().capacity.get() {
            self.rebuild(vm, self, (self.len() + self.len() / 2 + 1).max(4));
        }
        self.append(Entry { hash, key, value });
        vm.barrier_for(self.0, key);
        vm.barrier_for(self.0, value);
        Ok(())
    }

    #[inline]
    fn append(self, entry: Entry) {
        let (cell, position) = (self.cell(), self.cell().used.get());
        assert!(position < cell.capacity.get());
        // SAFETY: the position is within the storage, as just checked.
        unsafe { cell.entries.get().add(position as usize).write(entry) };
        cell.used.set(position + 1);
        cell.len.set(cell.len.get() + 1);
        if let Some(index) = self.index() {
            let is_free =
                |slot: &&Cell<u32>| slot.get() == 0 || self.entries()[slot.get() as usize - 1].get().hash == 0;
            let mut slots = ((entry.hash >> 32) as usize..).map(|slot| &index[slot & (index.len() - 1)]);
            slots.find(is_free).expect("the index is at most half full").set(position + 1);
        }
    }

    /// Moves to new storage with room for `capacity` entries, and fills it with those of `source`.
    #[inline(never)]
    fn rebuild(self, vm: &Vm, source: Hash, capacity: usize) {
        let capacity = capacity.next_power_of_two();
        let storage = vm.allocate_storage(Space::Values, capacity * size_of::<Entry>());
        let mut index = std::ptr::null_mut::<u32>();
        if capacity > SMALL {
            index = vm.allocate_storage(Space::Bytes, capacity * 2 * size_of::<u32>()) as *mut u32;
            // SAFETY: the cell was just allocated with this many slots.
            unsafe { index.write_bytes(0, capacity * 2) };
        }
        let (cell, entries) = (self.cell(), source.entries());
        self.clear();
        cell.entries.set(storage as *mut Entry);
        cell.index.set(index);
        cell.capacity.set(u32::try_from(capacity).expect("the heap cannot hold so many entries"));
        entries.iter().map(Cell::get).filter(|entry| entry.hash != 0).for_each(|entry| self.append(entry));
        vm.barrier(self.0);
    }

    pub fn remove(self, vm: &Vm, key: impl Into<Value>) -> Result<Option<Value>> {
        Ok(self.position_of(vm, key.into())?.and_then(|position| self.remove_at(position)))
    }

    /// Deletes the entry at a position from [`Hash::next_position`], and gives its value.
    pub fn remove_at(self, position: usize) -> Option<Value> {
        let (cell, (_, value)) = (self.cell(), self.entry_at(position)?);
        self.entries()[position].set(Entry { hash: 0, key: Value::UNDEFINED, value: Value::NIL });
        cell.len.set(cell.len.get() - 1);
        cell.first.set(self.next_position(0).unwrap_or(self.entries().len()) as u32);
        Some(value)
    }

    /// The position of the first entry at or after `from`.
    #[inline]
    pub fn next_position(self, from: usize) -> Option<usize> {
        let entries = self.entries();
        (from.max(self.cell().first.get() as usize)..entries.len()).find(|&position| entries[position].get().hash != 0)
    }

    #[inline]
    pub fn entry_at(self, position: usize) -> Option<(Value, Value)> {
        let entry = self.entries().get(position)?.get();
        (entry.hash != 0).then_some((entry.key, entry.value))
    }

    /// Replaces the value of the entry at `position`, if it is still there.
    pub fn set_value_at(self, vm: &Vm, position: usize, value: Value) {
        if let Some(entry) = self.entries().get(position).filter(|entry| entry.get().hash != 0) {
            entry.set(Entry { value, ..entry.get() });
            vm.barrier_for(self.0, value);
        }
    }

    /// Keys and values. Goes by position, so the table may change meanwhile.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (Value, Value)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            next = self.next_position(next)? + 1;
            self.entry_at(next - 1)
        })
    }

    pub fn clear(self) {
        let cell = self.cell();
        cell.entries.set(std::ptr::null_mut());
        cell.index.set(std::ptr::null_mut());
        [&cell.len, &cell.first, &cell.used, &cell.capacity].into_iter().for_each(|field| field.set(0));
    }

    /// Takes on the entries of `other`, and its way of comparing keys, without hashing again.
    pub fn replace_entries(self, vm: &Vm, other: Hash) {
        self.cell().header.set(Hash::BY_IDENTITY, other.is_by_identity());
        if other.is_empty() { self.clear() } else { self.rebuild(vm, other, other.len()) }
    }

    /// A Hash with the same entries and no default.
    pub fn dup(self, vm: &Vm) -> Hash {
        let copy = Hash::with_capacity(vm, self.len());
        copy.cell().header.set(Hash::BY_IDENTITY, self.is_by_identity());
        self.entries().iter().map(Cell::get).filter(|entry| entry.hash != 0).for_each(|entry| copy.append(entry));
        vm.barrier(copy.0);
        copy
    }

    pub fn rehash(self, vm: &Vm) -> Result<()> {
        let former = self.dup(vm);
        self.clear();
        former.iter().try_for_each(|(key, value)| self.insert(vm, key, value))
    }

    pub(crate) fn trace(self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.default());
        if self.cell().capacity.get() > 0 {
            tracer.mark_storage(self.0, self.cell().entries.get() as usize);
            tracer.mark_storage(self.0, self.cell().index.get() as usize);
            self.entries().iter().map(Cell::get).for_each(|entry| tracer.mark_all(&[entry.key, entry.value]));
        }
    }
}

impl Vm {
    /// Mixes a word with this runtime's seed.
    #[inline(always)]
    pub fn hash_word(&self, word: u64) -> u64 {
        let mix = |left: u64, right: u64| {
            let product = u128::from(left) * u128::from(right);
            product as u64 ^ (product >> 64) as u64
        };
        mix(mix(word ^ self.hash_seed, 0x9e37_79b9_7f4a_7c15), 0xd6e8_feb8_6659_fd93)
    }

    #[inline]
    pub fn hash_bytes(&self, bytes: &[u8]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(bytes);
        hasher.finish()
    }

    /// The result of a built-in `hash` method, as a fixnum: what [`Vm::hash_of`] mixes for `value`'s own kind.
    #[inline]
    pub fn builtin_hash(&self, value: Value) -> Value {
        let hash = match (value.as_str().map(Str::bytes), value.as_float(), value.as_integer()) {
            (Some(bytes), ..) => self.hash_bytes(bytes),
            (_, Some(number), _) => self.hash_word((number + 0.0).to_bits()),
            (.., Some(Integer::Big(number))) => self.hasher.hash_one(number.payload()),
            _ => self.hash_word(value.bits()),
        };
        self.integer(hash as i64 >> 1)
    }

    /// The hash of a key, which may run its `hash` method.
    #[inline]
    pub fn hash_of(&self, key: Value) -> Result<u64> {
        if !key.is_heap() {
            return Ok(self.hash_word(key.bits()));
        }
        if let Some(text) = key.as_str().filter(|_| key.class_key() == ClassKey::STRING) {
            // These are the bits of the fixnum that `builtin_hash` gives.
            return Ok(self.hash_word(self.hash_bytes(text.bytes()) | 1));
        }
        let is_builtin = matches!(key.kind(), Kind::Float | Kind::Bignum);
        // A Java getter may have taken the name `hash`.
        let method = if key.as_foreign().is_some() { "__hash" } else { "hash" };
        let hash = if is_builtin { self.builtin_hash(key) } else { self.to_integer(self.call(key, method, &[])?)? };
        Ok(self.hash_word(if hash.is_heap() { self.builtin_hash(hash) } else { hash }.bits()))
    }
}
