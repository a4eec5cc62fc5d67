//! C's scalar types, and their values as the low bits of a word.

use super::memory::{self, Memory};
use jacinth_runtime::{Data, Encoding, FromValue, Integer, Result, Str, Value, Vm};
use libffi::middle::Type;
use std::ffi::CStr;

/// Core Ruby names one by its place here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    Bool,
    Pointer,
    Text,
    Void,
}

use Scalar::*;

impl FromValue for Scalar {
    #[inline]
    fn from_value(vm: &Vm, value: Value) -> Result<Scalar> {
        const ALL: [Scalar; 14] = [I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, Bool, Pointer, Text, Void];
        let known = value.as_fixnum().and_then(|code| ALL.get(code as usize));
        known.copied().ok_or_else(|| vm.not_implemented("long double and varargs are not values that Jacinth can pass"))
    }
}

impl Scalar {
    #[inline]
    pub fn size(self) -> usize {
        match self {
            I8 | U8 | Bool | Void => 1,
            I16 | U16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 | Pointer | Text => 8,
        }
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, F32 | F64)
    }

    pub fn description(self) -> Type {
        match self {
            I8 => Type::i8(),
            U8 | Bool => Type::u8(),
            I16 => Type::i16(),
            U16 => Type::u16(),
            I32 => Type::i32(),
            U32 => Type::u32(),
            I64 => Type::i64(),
            U64 => Type::u64(),
            F32 => Type::f32(),
            F64 => Type::f64(),
            Pointer | Text => Type::pointer(),
            Void => Type::void(),
        }
    }

    /// The low bits of a word, extended as the type's sign asks.
    #[inline(always)]
    fn extend(self, word: u64) -> u64 {
        match self {
            I8 => word as i8 as u64,
            U8 | Bool => (word as u8).into(),
            I16 => word as i16 as u64,
            U16 => (word as u16).into(),
            I32 => word as i32 as u64,
            U32 => (word as u32).into(),
            _ => word,
        }
    }

    #[inline(always)]
    pub fn encode(self, vm: &Vm, value: Value) -> Result<u64> {
        Ok(match self {
            F32 => (vm.coerce::<f64>(value)? as f32).to_bits().into(),
            F64 => vm.coerce::<f64>(value)?.to_bits(),
            Bool if value == Value::TRUE || value == Value::FALSE => value.is_truthy().into(),
            Bool => return Err(vm.type_error("wrong argument type  (expected a boolean parameter)")),
            Void => 0,
            Pointer => address_of(vm, value)?,
            Text if value.is_nil() => 0,
            Text => text_address(vm, value)?,
            _ => match value.as_fixnum() {
                Some(number) if self.size() == 8 || (i32::MIN.into()..=u32::MAX.into()).contains(&number) => {
                    self.extend(number as u64)
                }
                _ => self.encode_rare_integer(vm, value)?,
            },
        })
    }

    #[cold]
    fn encode_rare_integer(self, vm: &Vm, value: Value) -> Result<u64> {
        let number = vm.coerce::<Integer>(value)?.to_big();
        let bits = if self.size() == 8 { 64 } else { 32 };
        match i128::try_from(&*number).ok().filter(|number| (-1 << (bits - 1)..1 << bits).contains(number)) {
            Some(number) => Ok(self.extend(number as u64)),
            None => Err(vm.range_error(format!("integer {number} too big to convert to a C integer of {bits} bits"))),
        }
    }

    #[inline(always)]
    pub fn decode(self, vm: &Vm, word: u64) -> Value {
        match self {
            U64 => vm.value(word),
            F32 => vm.float(f32::from_bits(word as u32).into()),
            F64 => vm.float(f64::from_bits(word)),
            Bool => (word as u8 != 0).into(),
            Pointer => memory::pointer(vm, word as usize).into(),
            Text if word != 0 => {
                // SAFETY: the program has said that this is a C string.
                let text = unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance(word as usize)) };
                Str::from_bytes(vm, text.to_bytes(), Encoding::BINARY).into()
            }
            Text | Void => Value::NIL,
            _ => vm.integer(self.extend(word) as i64),
        }
    }
}

/// The address of a String's own bytes, behind which there is now a zero. C may write to them.
fn terminated(vm: &Vm, text: Str) -> u64 {
    let len = text.len();
    text.modify(vm);
    text.append_bytes(vm, &[0]);
    text.keep(0..len);
    text.modify(vm).as_mut_ptr().expose_provenance() as u64
}

fn text_address(vm: &Vm, value: Value) -> Result<u64> {
    let text: Str = vm.coerce(value)?;
    match memchr::memchr(0, text.bytes()) {
        Some(_) => Err(vm.argument_error("string contains null byte")),
        None => Ok(terminated(vm, text)),
    }
}

fn address_of(vm: &Vm, value: Value) -> Result<u64> {
    let address = |memory: Data<Memory>| memory.address.get() as u64;
    if let Some(memory) = value.as_data() {
        Ok(address(memory))
    } else if let Some(text) = value.as_str() {
        Ok(terminated(vm, text))
    } else if value.is_nil() {
        Ok(0)
    } else {
        let converted = vm.try_call(value, "to_ptr", &[])?.and_then(Value::as_data);
        converted.map(address).ok_or_else(|| vm.argument_error(":pointer argument is not a valid pointer"))
    }
}
