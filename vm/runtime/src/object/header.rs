//! The word that starts every heap object.

use crate::{Builtin, Shape};
use std::cell::Cell;

/// How a value is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    /// A zeroed cell.
    Free,
    Object,
    /// Stands for something in another runtime.
    Foreign,
    /// Holds a Rust value.
    Data,
    Module,
    Bignum,
    String,
    Array,
    Hash,
    Proc,
    Env,
    /// A float that does not fit in a word.
    Float,
    Fixnum,
    Flonum,
    Symbol,
    Nil,
    True,
    False,
}

impl Kind {
    pub fn is_heap(self) -> bool {
        (self as u8) < Kind::Fixnum as u8
    }

    /// Whether the header is followed by a slot for instance variables that are not stored inline.
    pub const fn has_spill(self) -> bool {
        matches!(self, Kind::Object | Kind::Foreign | Kind::Data | Kind::Module | Kind::Bignum)
    }
}

/// A class's number and a layout in one word, so that one comparison guards both dispatch and access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ClassKey(u32);

impl ClassKey {
    /// Matches no value.
    pub const NONE: ClassKey = ClassKey(0);
    pub const FIXNUM: ClassKey = ClassKey::builtin(Builtin::Integer, Kind::Fixnum);
    pub const FLONUM: ClassKey = ClassKey::builtin(Builtin::Float, Kind::Flonum);
    pub const HEAP_FLOAT: ClassKey = ClassKey::builtin(Builtin::Float, Kind::Float);
    pub const SYMBOL: ClassKey = ClassKey::builtin(Builtin::Symbol, Kind::Symbol);
    pub const NIL: ClassKey = ClassKey::builtin(Builtin::NilClass, Kind::Nil);
    pub const TRUE: ClassKey = ClassKey::builtin(Builtin::TrueClass, Kind::True);
    pub const FALSE: ClassKey = ClassKey::builtin(Builtin::FalseClass, Kind::False);
    pub const STRING: ClassKey = ClassKey::builtin(Builtin::String, Kind::String);
    pub const ARRAY: ClassKey = ClassKey::builtin(Builtin::Array, Kind::Array);
    pub const HASH: ClassKey = ClassKey::builtin(Builtin::Hash, Kind::Hash);
    pub const RANGE: ClassKey = ClassKey::builtin(Builtin::Range, Kind::Object);
    pub const PROC: ClassKey = ClassKey::builtin(Builtin::Proc, Kind::Proc);
    pub const ENV: ClassKey = ClassKey::builtin(Builtin::Internal, Kind::Env);

    #[inline(always)]
    pub const fn new(id: u32, kind: Kind) -> ClassKey {
        ClassKey(id << 8 | kind as u32)
    }

    #[inline(always)]
    pub const fn builtin(class: Builtin, kind: Kind) -> ClassKey {
        ClassKey::new(class as u32, kind)
    }

    #[inline(always)]
    pub const fn id(self) -> u32 {
        self.0 >> 8
    }

    #[inline(always)]
    pub const fn kind(self) -> Kind {
        // SAFETY: the low byte was made from a `Kind`.
        unsafe { std::mem::transmute(self.0 as u8) }
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.0
    }
}

#[repr(C)]
pub struct Header {
    key: Cell<ClassKey>,
    /// Flags in the low byte, the shape above them.
    state: Cell<u32>,
}

impl Header {
    pub const FROZEN: u8 = 1;
    /// The object is old and not in the remembered set: storing a reference in it needs the barrier.
    pub const OLD: u8 = 2;
    /// A String's or Array's storage is shared, and is copied before it is changed.
    pub const SHARED: u8 = 4;
    /// The bits from here up mean what the object's kind says.
    pub const FIRST_OWN_FLAG: u8 = 8;

    /// The header of a new object, as one little-endian word.
    #[inline(always)]
    pub const fn word(key: ClassKey, shape: Shape, flags: u8) -> u64 {
        key.0 as u64 | ((shape.0 << 8 | flags as u32) as u64) << 32
    }

    #[inline(always)]
    pub fn key(&self) -> ClassKey {
        self.key.get()
    }

    pub(crate) fn set_key(&self, key: ClassKey) {
        self.key.set(key);
    }

    #[inline(always)]
    pub fn shape(&self) -> Shape {
        Shape(self.state.get() >> 8)
    }

    #[inline(always)]
    pub(crate) fn set_shape(&self, shape: Shape) {
        self.state.set(shape.0 << 8 | self.state.get() & 0xff);
    }

    /// Whether any of `flags` is set.
    #[inline(always)]
    pub fn has(&self, flags: u8) -> bool {
        self.state.get() & u32::from(flags) != 0
    }

    #[inline(always)]
    pub fn set(&self, flags: u8, on: bool) {
        let (state, flags) = (self.state.get(), u32::from(flags));
        self.state.set(if on { state | flags } else { state & !flags });
    }
}
