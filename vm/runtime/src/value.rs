//! One machine word for any Ruby object.
//!
//! | Low bits | Meaning |
//! |---|---|
//! | `1` | A 63-bit integer |
//! | `10` | A float whose exponent is near zero, rotated left by three bits |
//! | `100` | nil, false, true, undefined, or a symbol |
//! | `000` | A pointer to a [`Header`] |
//!
//! Zero is no value, so `Option<Value>` and `Result<Value>` are one word too, and compiled code tests for zero.

use crate::{Builtin, ClassKey, Header, Kind, Symbol};
use std::marker::PhantomData;
use std::num::NonZeroU64;

/// `==` compares identity.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(NonZeroU64, PhantomData<*const ()>);

impl Value {
    pub const NIL: Value = Value::immediate(0x04);
    pub const FALSE: Value = Value::immediate(0x0c);
    pub const TRUE: Value = Value::immediate(0x14);
    /// Marks an absent argument or a deleted entry; Ruby code never sees it.
    pub const UNDEFINED: Value = Value::immediate(0x1c);
    pub const SYMBOL_TAG: u64 = 0x24;
    pub const FLONUM_ZERO: u64 = 0x8000_0000_0000_0002;
    pub const FIXNUM_MIN: i64 = i64::MIN >> 1;
    pub const FIXNUM_MAX: i64 = i64::MAX >> 1;

    #[inline(always)]
    const fn immediate(bits: u64) -> Value {
        // SAFETY: every caller passes a word with a tag bit set.
        unsafe { Value::from_bits(bits) }
    }

    /// # Safety
    /// `bits` is a valid immediate, or the address of a live object.
    #[inline(always)]
    pub const unsafe fn from_bits(bits: u64) -> Value {
        // SAFETY: no value is zero.
        Value(unsafe { NonZeroU64::new_unchecked(bits) }, PhantomData)
    }

    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.0.get()
    }

    /// `None` where the integer needs a heap object; [`Vm::integer`](crate::Vm::integer) takes any.
    #[inline(always)]
    pub const fn fixnum(number: i64) -> Option<Value> {
        if number << 1 >> 1 == number { Some(Value::immediate((number << 1 | 1) as u64)) } else { None }
    }

    #[inline(always)]
    pub const fn as_fixnum(self) -> Option<i64> {
        if self.bits() & 1 != 0 { Some(self.bits() as i64 >> 1) } else { None }
    }

    #[inline(always)]
    pub fn flonum(number: f64) -> Option<Value> {
        let bits = number.to_bits();
        if (bits >> 60 & 7).wrapping_sub(3) < 2 && bits != 3 << 60 {
            Some(Value::immediate(bits.rotate_left(3) & !3 | 2))
        } else {
            (bits == 0).then_some(Value::immediate(Value::FLONUM_ZERO))
        }
    }

    #[inline(always)]
    pub fn as_flonum(self) -> Option<f64> {
        match self.bits() {
            bits if bits & 3 != 2 => None,
            Value::FLONUM_ZERO => Some(0.0),
            bits => Some(f64::from_bits((bits - (bits >> 63)).rotate_right(3))),
        }
    }

    #[inline(always)]
    pub fn as_symbol(self) -> Option<Symbol> {
        (self.bits() & 0xff == Value::SYMBOL_TAG).then_some(Symbol((self.bits() >> 8) as u32))
    }

    #[inline(always)]
    pub fn is_truthy(self) -> bool {
        self.bits() | 8 != Value::FALSE.bits()
    }

    #[inline(always)]
    pub fn is_nil(self) -> bool {
        self == Value::NIL
    }

    /// `None` for nil.
    #[inline(always)]
    pub fn non_nil(self) -> Option<Value> {
        (!self.is_nil()).then_some(self)
    }

    /// `None` for [`Value::UNDEFINED`].
    #[inline(always)]
    pub fn defined(self) -> Option<Value> {
        (self != Value::UNDEFINED).then_some(self)
    }

    #[inline(always)]
    pub fn is_heap(self) -> bool {
        self.bits() & 7 == 0
    }

    #[inline(always)]
    pub fn header<'a>(self) -> Option<&'a Header> {
        // SAFETY: a pointer value refers to a live object, which stays alive and in place while it is on the stack.
        self.is_heap().then(|| unsafe { &*(self.bits() as *const Header) })
    }

    /// What a call site guards on.
    #[inline(always)]
    pub fn class_key(self) -> ClassKey {
        match self.header() {
            Some(header) => header.key(),
            None if self.bits() & 1 != 0 => ClassKey::FIXNUM,
            None if self.bits() & 2 != 0 => ClassKey::FLONUM,
            None => match self {
                Value::NIL | Value::UNDEFINED => ClassKey::NIL,
                Value::TRUE => ClassKey::TRUE,
                Value::FALSE => ClassKey::FALSE,
                _ => ClassKey::SYMBOL,
            },
        }
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        self.class_key().kind()
    }

    #[inline(always)]
    pub(crate) fn has_kind(self, kind: Kind) -> bool {
        self.header().is_some_and(|header| header.key().kind() == kind)
    }

    /// Whether this is a direct instance of `class`, without a singleton class.
    #[inline(always)]
    pub fn is_exactly(self, class: Builtin) -> bool {
        self.class_key().id() == class as u32
    }

    #[inline]
    pub fn is_frozen(self) -> bool {
        self.header().is_none_or(|header| header.has(Header::FROZEN))
    }

    #[inline]
    pub fn freeze(self) -> Value {
        self.header().inspect(|header| header.set(Header::FROZEN, true));
        self
    }
}

impl From<bool> for Value {
    #[inline(always)]
    fn from(truth: bool) -> Value {
        if truth { Value::TRUE } else { Value::FALSE }
    }
}

impl From<i32> for Value {
    #[inline(always)]
    fn from(number: i32) -> Value {
        Value::immediate((i64::from(number) << 1 | 1) as u64)
    }
}

impl From<Symbol> for Value {
    #[inline(always)]
    fn from(symbol: Symbol) -> Value {
        Value::immediate(u64::from(symbol.0) << 8 | Value::SYMBOL_TAG)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline(always)]
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::NIL, Into::into)
    }
}

impl Default for Value {
    fn default() -> Value {
        Value::NIL
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.as_fixnum(), self.as_flonum(), *self) {
            (Some(number), ..) => write!(out, "{number}"),
            (_, Some(number), _) => write!(out, "{number:?}"),
            (.., Value::UNDEFINED) => out.write_str("undefined"),
            _ => write!(out, "{:?}", self.kind()),
        }
    }
}

#[test]
fn floats_survive_the_word() {
    for number in [0.0, 1.0, -1.5, 1e-70, 1e70, f64::from_bits(0xb000_0000_0000_0000), 2.0, -2.0] {
        assert_eq!(Value::flonum(number).and_then(Value::as_flonum).map(f64::to_bits), Some(number.to_bits()));
    }
    for number in [-0.0, 1e300, 1e-300, f64::NAN, f64::INFINITY, f64::from_bits(3 << 60)] {
        assert_eq!(Value::flonum(number), None);
    }
}
