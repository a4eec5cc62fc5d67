//! The storage of a String: bytes, an encoding, and a cached code range.
//!
//! Storage is shared as an Array's is, under the same invariant. Nothing here checks for frozen strings.

use crate::{ClassKey, CodeRange, Encoding, Header, Kind, Module, Result, Shape, Symbol, Tracer, Value, Vm};
use jacinth_heap::{Heap, Space};
use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

#[repr(C)]
pub struct StrCell {
    header: Header,
    pub start: Cell<*mut u8>,
    pub len: Cell<usize>,
    pub capacity: Cell<u32>,
    pub encoding: Cell<Encoding>,
    pub code_range: Cell<CodeRange>,
}

handle!(
    /// A Ruby String.
    Str,
    StrCell,
    String,
    as_str
);

impl Str {
    pub const MAX_LEN: usize = u32::MAX as usize - (64 << 10);
    const MAX_INLINE: usize = 224;
    /// A substring up to this long is copied.
    const MAX_COPIED: usize = 48;

    /// A UTF-8 string.
    pub fn new(vm: &Vm, text: &str) -> Str {
        Str::from_bytes(vm, text.as_bytes(), Encoding::UTF_8)
    }

    #[inline]
    pub fn from_bytes(vm: &Vm, bytes: &[u8], encoding: Encoding) -> Str {
        let string = Str::with_capacity(vm, bytes.len(), encoding);
        string.append_bytes(vm, bytes);
        string
    }

    /// For a size that a program chose, call [`Str::check_len`] first.
    #[inline]
    pub fn with_capacity(vm: &Vm, capacity: usize, encoding: Encoding) -> Str {
        Str::allocate(vm, ClassKey::STRING, capacity, encoding)
    }

    pub fn with_class(vm: &Vm, class: Module) -> Str {
        Str::allocate(vm, class.key(Kind::String), 16, Encoding::BINARY)
    }

    #[inline]
    fn allocate(vm: &Vm, key: ClassKey, capacity: usize, encoding: Encoding) -> Str {
        let inline = if capacity <= Str::MAX_INLINE { capacity.next_multiple_of(16) } else { 0 };
        let string = Str(vm.allocate(size_of::<StrCell>() + inline, Header::word(key, Shape::EMPTY_ASIDE, 0)));
        let cell = string.cell();
        cell.start.set((string.0.bits() as usize + size_of::<StrCell>()) as *mut u8);
        cell.capacity.set(inline as u32);
        cell.encoding.set(encoding);
        if capacity > inline {
            string.move_storage(vm, capacity);
        }
        string
    }

    #[inline]
    pub fn check_len(vm: &Vm, len: usize) -> Result<()> {
        if len > Str::MAX_LEN { Err(vm.argument_error("string size too big")) } else { Ok(()) }
    }

    /// The length in bytes.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.cell().len.get()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The bytes as they are now. After a call into Ruby the slice is stale, though never dangling.
    #[inline(always)]
    pub fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the first `len` bytes are written, and a pointer on the stack keeps their storage alive.
        unsafe { std::slice::from_raw_parts(self.cell().start.get(), self.len()) }
    }

    /// The bytes read as UTF-8, for a message.
    pub fn text<'a>(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes())
    }

    #[inline(always)]
    pub fn encoding(self) -> Encoding {
        self.cell().encoding.get()
    }

    pub fn set_encoding(self, encoding: Encoding) {
        self.cell().encoding.set(encoding);
        self.set_code_range(CodeRange::Unknown);
    }

    /// Scans the bytes unless the answer is cached.
    #[inline]
    pub fn code_range(self) -> CodeRange {
        if self.known_code_range() == CodeRange::Unknown {
            self.set_code_range(self.encoding().scan(self.bytes()));
        }
        self.known_code_range()
    }

    #[inline(always)]
    pub fn known_code_range(self) -> CodeRange {
        self.cell().code_range.get()
    }

    #[inline(always)]
    pub fn set_code_range(self, code_range: CodeRange) {
        self.cell().code_range.set(code_range);
    }

    #[inline]
    pub fn is_ascii(self) -> bool {
        self.code_range() == CodeRange::Ascii
    }

    pub fn to_symbol(self, vm: &Vm) -> Symbol {
        vm.intern_bytes(self.bytes(), self.encoding())
    }

    /// `String#==`
    #[inline]
    pub fn equals(self, other: Str) -> bool {
        same_bytes(self.bytes(), other.bytes())
            && (self.encoding() == other.encoding() || self.is_empty() || self.both_ascii(other))
    }

    fn both_ascii(self, other: Str) -> bool {
        self.is_ascii() && other.is_ascii()
    }

    /// The encoding that a mix of both strings has, if they can be mixed.
    #[inline]
    pub fn common_encoding(self, other: Str) -> Option<Encoding> {
        let (ours, theirs) = (self.encoding(), other.encoding());
        if ours == theirs || other.is_empty() {
            return Some(ours);
        }
        let ascii_based = ours.is_ascii_compatible() && theirs.is_ascii_compatible();
        if ascii_based && other.is_ascii() {
            Some(ours)
        } else {
            (self.is_empty() || (ascii_based && self.is_ascii())).then_some(theirs)
        }
    }

    #[inline]
    pub fn compatible_encoding(self, vm: &Vm, other: Str) -> Result<Encoding> {
        self.common_encoding(other).ok_or_else(|| self.incompatible(vm, other))
    }

    #[cold]
    fn incompatible(self, vm: &Vm, other: Str) -> crate::Unwind {
        let (ours, theirs) = (self.encoding().label(), other.encoding().label());
        vm.error_at("Encoding::CompatibilityError", format!("incompatible character encodings: {ours} and {theirs}"))
    }

    /// `String#<<`
    #[inline]
    pub fn append(self, vm: &Vm, other: Str) -> Result<()> {
        let encoding = self.compatible_encoding(vm, other)?;
        Str::check_len(vm, self.len() + other.len())?;
        let code_range = match (self.known_code_range(), other.known_code_range()) {
            (_, theirs) if self.is_empty() && encoding == other.encoding() => theirs,
            (ours, CodeRange::Ascii) if ours != CodeRange::Broken => ours,
            (CodeRange::Ascii | CodeRange::Valid, _) => match (self.known_code_range(), other.code_range()) {
                (ours, CodeRange::Ascii) => ours,
                (ours, _) if other.is_empty() => ours,
                (_, theirs) => theirs,
            },
            _ => CodeRange::Unknown,
        };
        self.append_bytes(vm, other.bytes());
        self.cell().encoding.set(encoding);
        self.set_code_range(code_range);
        Ok(())
    }

    /// Appends whatever the encoding, and forgets the code range.
    #[inline]
    pub fn append_bytes(self, vm: &Vm, bytes: &[u8]) {
        self.reserve(vm, bytes.len());
        // SAFETY: there is room behind the bytes, and `bytes` cannot lie in that room.
        unsafe { copy_bytes(bytes, self.cell().start.get().add(self.len())) };
        self.cell().len.set(self.len() + bytes.len());
        self.set_code_range(CodeRange::Unknown);
    }

    /// The bytes, for changing in place. Forgets the code range.
    #[inline]
    pub fn modify<'a>(self, vm: &Vm) -> &'a mut [u8] {
        if self.cell().header.has(Header::SHARED) {
            self.move_storage(vm, self.len());
        }
        self.set_code_range(CodeRange::Unknown);
        // SAFETY: as for `bytes`, and no other string refers to the storage.
        unsafe { std::slice::from_raw_parts_mut(self.cell().start.get(), self.len()) }
    }

    /// Keeps only the bytes in `range`, in constant time.
    pub fn keep(self, range: Range<usize>) {
        let (cell, kept) = (self.cell(), &self.bytes()[range.clone()]);
        let shortened = cell.header.has(Header::SHARED) && range.end < self.len();
        cell.capacity.set(if shortened { kept.len() as u32 } else { cell.capacity.get() - range.start as u32 });
        cell.start.set(kept.as_ptr().cast_mut());
        cell.len.set(kept.len());
        self.set_code_range(self.code_range_of_part());
    }

    /// Truncates, or pads with zeroes.
    pub fn resize(self, vm: &Vm, len: usize) {
        let Some(additional) = len.checked_sub(self.len()) else { return self.keep(0..len) };
        self.reserve(vm, additional);
        // SAFETY: there is room behind the bytes.
        unsafe { self.cell().start.get().add(self.len()).write_bytes(0, additional) };
        self.cell().len.set(len);
        self.set_code_range(CodeRange::Unknown);
    }

    /// Replaces the bytes in `range` by `bytes`, which are not this string's own.
    pub fn splice(self, vm: &Vm, range: Range<usize>, bytes: &[u8]) {
        let (old_len, new_len) = (self.len(), self.len() - range.len() + bytes.len());
        self.resize(vm, old_len.max(new_len));
        let all = self.modify(vm);
        if range.len() != bytes.len() {
            all.copy_within(range.end..old_len, range.start + bytes.len());
        }
        all[range.start..][..bytes.len()].copy_from_slice(bytes);
        self.keep(0..new_len);
    }

    #[inline]
    fn code_range_of_part(self) -> CodeRange {
        if self.known_code_range() == CodeRange::Ascii { CodeRange::Ascii } else { CodeRange::Unknown }
    }

    /// A new String of the bytes in `range`. It shares their storage where they are a good part of it.
    #[inline]
    pub fn substring(self, vm: &Vm, range: Range<usize>) -> Str {
        let bytes = &self.bytes()[range];
        let part = if bytes.len() <= Str::MAX_COPIED || bytes.len() < self.len() / 4 {
            Str::from_bytes(vm, bytes, self.encoding())
        } else {
            let part = Str::with_capacity(vm, 0, self.encoding());
            part.share(vm, self, bytes);
            part
        };
        part.set_code_range(self.code_range_of_part());
        part
    }

    /// An unfrozen copy, of class String.
    #[inline]
    pub fn dup(self, vm: &Vm) -> Str {
        let copy = self.substring(vm, 0..self.len());
        copy.set_code_range(self.known_code_range());
        copy
    }

    /// Takes on the bytes and the encoding of `other`.
    pub fn replace(self, vm: &Vm, other: Str) {
        if self != other {
            self.share(vm, other, other.bytes());
            self.cell().encoding.set(other.encoding());
            self.set_code_range(other.known_code_range());
        }
    }

    #[inline]
    fn share(self, vm: &Vm, owner: Str, bytes: &[u8]) {
        self.cell().start.set(bytes.as_ptr().cast_mut());
        self.cell().len.set(bytes.len());
        self.cell().capacity.set(bytes.len() as u32);
        [self, owner].iter().for_each(|string| string.cell().header.set(Header::SHARED, true));
        vm.barrier(self.0);
    }

    #[inline(always)]
    pub fn reserve(self, vm: &Vm, additional: usize) {
        if additional > self.cell().capacity.get() as usize - self.len() {
            self.move_storage(vm, (self.len() + additional).max((self.len() * 2).clamp(48, Str::MAX_LEN)));
        }
    }

    #[inline(never)]
    fn move_storage(self, vm: &Vm, capacity: usize) {
        let size = Heap::cell_size(capacity.max(1));
        let capacity = u32::try_from(size).expect("callers check sizes with `check_len`");
        let start = vm.allocate_storage(Space::Bytes, size) as *mut u8;
        // SAFETY: the new storage has room for `capacity >= len` bytes.
        unsafe { copy_bytes(self.bytes(), start) };
        self.cell().start.set(start);
        self.cell().capacity.set(capacity);
        self.cell().header.set(Header::SHARED, false);
        vm.barrier(self.0);
    }

    pub(crate) fn trace(self, tracer: &mut Tracer<'_>) {
        if self.cell().capacity.get() > 0 {
            tracer.mark_storage(self.0, self.cell().start.get() as usize);
        }
    }
}

/// As with [`copy_bytes`], two overlapping reads beat a call to `memcmp`.
#[inline(always)]
fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    fn ends_agree<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }
    match left.len() {
        len if len != right.len() => false,
        0..2 => left.first() == right.first(),
        2..4 => ends_agree::<2>(left, right),
        4..8 => ends_agree::<4>(left, right),
        8..=16 => ends_agree::<8>(left, right),
        _ => left == right,
    }
}

/// Most strings are short, and two overlapping moves beat a call to `memcpy`.
///
/// # Safety
/// `to` has room for `from`, and does not overlap it.
#[inline(always)]
unsafe fn copy_bytes(from: &[u8], to: *mut u8) {
    let (len, from) = (from.len(), from.as_ptr());
    // SAFETY: each part lies within the first `len` bytes.
    let part =
        |offset: usize, size: usize| unsafe { std::ptr::copy_nonoverlapping(from.add(offset), to.add(offset), size) };
    match len {
        0 => {}
        1..4 => [0, len / 2, len - 1].into_iter().for_each(|offset| part(offset, 1)),
        4..8 => [0, len - 4].into_iter().for_each(|offset| part(offset, 4)),
        8..=16 => [0, len - 8].into_iter().for_each(|offset| part(offset, 8)),
        _ => part(0, len),
    }
}
