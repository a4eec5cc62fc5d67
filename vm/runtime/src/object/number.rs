//! Numbers that do not fit in a word.

use crate::{Builtin, ClassKey, Data, Header, Kind, Shape, Trace, Tracer, Value, Vm};
use num_bigint::BigInt;
use num_traits::ToPrimitive;
use std::borrow::Cow;

#[repr(C)]
pub struct FloatCell {
    header: Header,
    pub number: f64,
}

impl Trace for BigInt {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}

    fn outside_bytes(&self) -> usize {
        self.bits() as usize / 8
    }
}

/// A Ruby Integer. `Big` is never in the range of a fixnum.
#[derive(Clone, Copy, Debug)]
pub enum Integer {
    Small(i64),
    Big(Data<BigInt>),
}

impl Integer {
    pub fn to_big<'a>(self) -> Cow<'a, BigInt> {
        match self {
            Integer::Small(number) => Cow::Owned(number.into()),
            Integer::Big(number) => Cow::Borrowed(number.payload()),
        }
    }

    pub fn to_i64(self) -> Option<i64> {
        match self {
            Integer::Small(number) => Some(number),
            Integer::Big(number) => number.to_i64(),
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Integer::Small(number) => number as f64,
            Integer::Big(number) => number.to_f64().expect("a big integer rounds to a float or an infinity"),
        }
    }
}

impl Value {
    #[inline]
    pub fn as_integer(self) -> Option<Integer> {
        match self.as_fixnum() {
            Some(number) => Some(Integer::Small(number)),
            // SAFETY: only `Vm::big_integer` makes this kind.
            None => self.has_kind(Kind::Bignum).then(|| Integer::Big(unsafe { Data::cast(self) })),
        }
    }

    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        // SAFETY: only `Vm::heap_float` makes this kind.
        let boxed = || unsafe { (*(self.bits() as *const FloatCell)).number };
        self.as_flonum().or_else(|| self.has_kind(Kind::Float).then(boxed))
    }
}

impl Vm {
    #[inline]
    pub fn integer(&self, number: i64) -> Value {
        Value::fixnum(number).unwrap_or_else(|| self.wide_integer(number.into()))
    }

    #[cold]
    pub fn wide_integer(&self, number: i128) -> Value {
        self.big_integer(number.into())
    }

    /// Gives a fixnum where the number fits one.
    pub fn big_integer(&self, number: BigInt) -> Value {
        let key = ClassKey::builtin(Builtin::Integer, Kind::Bignum);
        number.to_i64().and_then(Value::fixnum).unwrap_or_else(|| Data::with_key(self, key, number).value().freeze())
    }

    #[inline(always)]
    pub fn float(&self, number: f64) -> Value {
        Value::flonum(number).unwrap_or_else(|| self.heap_float(number))
    }

    #[cold]
    fn heap_float(&self, number: f64) -> Value {
        let header = Header::word(ClassKey::HEAP_FLOAT, Shape::EMPTY_ASIDE, Header::FROZEN);
        let object = self.allocate(size_of::<FloatCell>(), header);
        // SAFETY: the cell is new, and large enough.
        unsafe { (*(object.bits() as *mut FloatCell)).number = number };
        object
    }
}
