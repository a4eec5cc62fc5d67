//! Conversions between Ruby values and the Rust types in core methods' signatures, with Ruby's implicit coercions.

use crate::{
    Array, Builtin, Data, Env, Foreign, Hash, Integer, Kind, Module, Proc, Range, Result, Str, Symbol, Trace, Unwind,
    Value, Vm,
};
use num_bigint::BigInt;
use num_traits::FromPrimitive;

/// A parameter's type. `Str`, `Array`, `Hash`, `i64`, `Integer` and `f64` coerce as CRuby's C methods do; `Symbol` takes
/// a String too; `bool` is truthiness.
pub trait FromValue: Sized {
    fn from_value(vm: &Vm, value: Value) -> Result<Self>;
}

/// A receiver or argument that the method is about to change.
#[derive(Clone, Copy)]
pub struct Unfrozen<T>(pub T);

impl<T> std::ops::Deref for Unfrozen<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: FromValue> FromValue for Unfrozen<T> {
    #[inline]
    fn from_value(vm: &Vm, value: Value) -> Result<Self> {
        vm.check_frozen(value)?;
        T::from_value(vm, value).map(Unfrozen)
    }
}

/// A parameter for which nil means nothing.
#[derive(Clone, Copy)]
pub struct Nilable<T>(pub Option<T>);

impl<T: FromValue> FromValue for Nilable<T> {
    fn from_value(vm: &Vm, value: Value) -> Result<Self> {
        value.non_nil().map(|value| T::from_value(vm, value)).transpose().map(Nilable)
    }
}

macro_rules! from_value {
    ($($kind:ty => |$vm:ident, $value:ident| $body:expr,)*) => {$(
        impl FromValue for $kind {
            #[inline]
            fn from_value($vm: &Vm, $value: Value) -> Result<Self> {
                $body
            }
        }
    )*};
}

from_value! {
    Value => |_vm, value| Ok(value),
    bool => |_vm, value| Ok(value.is_truthy()),
    i64 => |vm, value| value.as_fixnum().map_or_else(|| vm.to_long(value), Ok),
    f64 => |vm, value| value.as_float().map_or_else(|| vm.to_double(value), Ok),
    Integer => |vm, value| value.as_integer().map_or_else(|| vm.convert(value, "Integer", "to_int", Value::as_integer), Ok),
    Str => |vm, value| value.as_str().map_or_else(|| vm.convert(value, "String", "to_str", Value::as_str), Ok),
    Array => |vm, value| value.as_array().map_or_else(|| vm.convert(value, "Array", "to_ary", Value::as_array), Ok),
    Hash => |vm, value| value.as_hash().map_or_else(|| vm.convert(value, "Hash", "to_hash", Value::as_hash), Ok),
    Symbol => |vm, value| value.as_symbol().map_or_else(|| vm.to_symbol(value), Ok),
    Module => |vm, value| value.as_module().ok_or_else(|| vm.wrong_type(value, "Module")),
    Proc => |vm, value| value.as_proc().ok_or_else(|| vm.wrong_type(value, "Proc")),
    Range => |vm, value| value.as_range(vm).ok_or_else(|| vm.wrong_type(value, "Range")),
    Foreign => |vm, value| value.as_foreign().ok_or_else(|| vm.wrong_type(value, "foreign object")),
}

impl<T: Trace> FromValue for Data<T> {
    #[inline]
    fn from_value(vm: &Vm, value: Value) -> Result<Self> {
        value.as_data().ok_or_else(|| vm.wrong_type(value, T::NAME))
    }
}

/// A result's type. Rust strings become UTF-8 Strings; `()` and `None` become nil.
pub trait IntoValue {
    fn into_value(self, vm: &Vm) -> Value;
}

macro_rules! into_value {
    ($($($kind:ty),* => |$vm:ident, $this:ident| $body:expr;)*) => {$($(
        impl IntoValue for $kind {
            #[inline]
            fn into_value(self, $vm: &Vm) -> Value {
                let $this = self;
                $body
            }
        }
    )*)*};
}

into_value! {
    Value => |_vm, this| this;
    bool, i32, Symbol, Str, Array, Hash, Module, Proc, Range, Foreign, Env => |_vm, this| this.into();
    () => |_vm, _this| Value::NIL;
    i64 => |vm, this| vm.integer(this);
    u8, u16, u32 => |vm, this| vm.integer(this.into());
    u64, usize => |vm, this| i64::try_from(this).map_or_else(|_| vm.wide_integer(this as i128), |this| vm.integer(this));
    f64 => |vm, this| vm.float(this);
    BigInt => |vm, this| vm.big_integer(this);
    Integer => |vm, this| match this { Integer::Small(number) => vm.integer(number), Integer::Big(number) => number.into() };
    &str => |vm, this| Str::new(vm, this).into();
    String => |vm, this| Str::new(vm, &this).into();
    std::cmp::Ordering => |_vm, this| (this as i32).into();
}

impl IntoValue for ! {
    fn into_value(self, _: &Vm) -> Value {
        self
    }
}

impl<T> IntoValue for Data<T> {
    #[inline]
    fn into_value(self, _: &Vm) -> Value {
        self.into()
    }
}

impl<T: IntoValue> IntoValue for Option<T> {
    #[inline]
    fn into_value(self, vm: &Vm) -> Value {
        self.map_or(Value::NIL, |value| value.into_value(vm))
    }
}

impl<T: IntoValue> IntoValue for Unfrozen<T> {
    #[inline]
    fn into_value(self, vm: &Vm) -> Value {
        self.0.into_value(vm)
    }
}

#[doc(hidden)]
pub trait IntoResult {
    fn into_result(self, vm: &Vm) -> Result<Value>;
}

impl<T: IntoValue> IntoResult for T {
    #[inline]
    fn into_result(self, vm: &Vm) -> Result<Value> {
        Ok(self.into_value(vm))
    }
}

impl<T: IntoValue> IntoResult for Result<T> {
    #[inline]
    fn into_result(self, vm: &Vm) -> Result<Value> {
        self.map(|value| value.into_value(vm))
    }
}

impl Vm {
    /// Converts `value` as a parameter of type `T` would be.
    #[inline]
    pub fn coerce<T: FromValue>(&self, value: impl Into<Value>) -> Result<T> {
        T::from_value(self, value.into())
    }

    #[inline]
    pub fn value(&self, value: impl IntoValue) -> Value {
        value.into_value(self)
    }

    /// `None` where `value` has no such conversion method, or it gives nil.
    pub fn try_convert<T>(
        &self,
        value: Value,
        target: &str,
        method: &'static str,
        cast: fn(Value) -> Option<T>,
    ) -> Result<Option<T>> {
        if let Some(converted) = cast(value) {
            return Ok(Some(converted));
        }
        let converted = self.try_call(value, method, &[])?.and_then(Value::non_nil);
        converted
            .map(|converted| cast(converted).ok_or_else(|| self.bad_conversion(value, target, method, converted)))
            .transpose()
    }

    pub fn convert<T>(
        &self,
        value: Value,
        target: &str,
        method: &'static str,
        cast: fn(Value) -> Option<T>,
    ) -> Result<T> {
        if let Some(converted) = cast(value) {
            return Ok(converted);
        }
        let Some(converted) = self.try_call(value, method, &[])? else {
            let is_implicit = ["to_int", "to_str", "to_ary", "to_hash", "to_sym", "to_proc", "to_io"].contains(&method);
            let verb = if is_implicit { "no implicit conversion of" } else { "can't convert" };
            return Err(self.type_error(format!("{verb} {} into {target}", self.describe_type(value))));
        };
        cast(converted).ok_or_else(|| self.bad_conversion(value, target, method, converted))
    }

    fn bad_conversion(&self, value: Value, target: &str, method: &str, converted: Value) -> Unwind {
        let (class, given) = (self.class_name_of(value), self.class_name_of(converted));
        self.type_error(format!("can't convert {class} to {target} ({class}#{method} gives {given})"))
    }

    #[inline]
    pub fn try_array(&self, value: Value) -> Result<Option<Array>> {
        value
            .as_array()
            .map_or_else(|| self.try_convert(value, "Array", "to_ary", Value::as_array), |array| Ok(Some(array)))
    }

    pub fn try_str(&self, value: Value) -> Result<Option<Str>> {
        self.try_convert(value, "String", "to_str", Value::as_str)
    }

    pub fn try_hash(&self, value: Value) -> Result<Option<Hash>> {
        self.try_convert(value, "Hash", "to_hash", Value::as_hash)
    }

    /// An Integer, by way of `to_int`.
    pub fn to_integer(&self, value: Value) -> Result<Value> {
        self.coerce::<Integer>(value).map(|integer| self.value(integer))
    }

    fn to_long(&self, value: Value) -> Result<i64> {
        if value.is_nil() {
            return Err(self.type_error("no implicit conversion from nil to integer"));
        }
        if let Some(number) = value.as_float() {
            let text = || self.inspect(value).map(|text| text.replace(".0e", "e").replace("Infinity", "Inf"));
            let Some(number) = i64::from_f64(number) else {
                return Err(self.range_error(format!("float {} out of range of integer", text()?)));
            };
            return Ok(number);
        }
        self.coerce::<Integer>(value)?.to_i64().ok_or_else(|| self.range_error("bignum too big to convert into 'long'"))
    }

    fn to_double(&self, value: Value) -> Result<f64> {
        match value.as_integer() {
            Some(integer) => Ok(integer.to_f64()),
            None if self.is_a(value, Builtin::Numeric) => self.convert(value, "Float", "to_f", Value::as_float),
            None => Err(self.type_error(format!("can't convert {} into Float", self.describe_type(value)))),
        }
    }

    fn to_symbol(&self, value: Value) -> Result<Symbol> {
        match self.try_str(value)? {
            Some(name) => Ok(name.to_symbol(self)),
            None => Err(self.type_error(format!("{} is not a symbol nor a string", self.inspect(value)?))),
        }
    }

    /// What interpolation makes of `value`.
    #[inline]
    pub fn to_s(&self, value: Value) -> Result<Str> {
        let converted = if value.as_str().is_some() { value } else { self.call(value, "to_s", &[])? };
        Ok(converted.as_str().unwrap_or_else(|| Str::new(self, &self.default_to_s(value))))
    }

    /// `#<Class:0x...>`
    pub fn default_to_s(&self, value: Value) -> String {
        format!("#<{}:{:#018x}>", self.class_name_of(value), value.bits())
    }

    /// The result of `inspect`, for a message.
    pub fn inspect(&self, value: Value) -> Result<String> {
        Ok(self.to_s(self.call(value, "inspect", &[])?)?.text().into_owned())
    }

    pub fn class_name_of(&self, value: Value) -> String {
        self.real_class_of(value).display_name(self)
    }

    /// The class's name, or `nil`, `true` or `false`.
    pub fn describe_type(&self, value: Value) -> String {
        match value.kind() {
            Kind::Nil => "nil".into(),
            Kind::True => "true".into(),
            Kind::False => "false".into(),
            _ => self.class_name_of(value),
        }
    }

    /// Identity, or `==`.
    #[inline]
    pub fn equal(&self, left: Value, right: Value) -> Result<bool> {
        let is_plain = |value: Value| matches!(value.kind(), Kind::Fixnum | Kind::Symbol | Kind::Nil);
        if left == right || (is_plain(left) && is_plain(right) && self.is_intact(crate::bytecode::Operator::Eq)) {
            return Ok(left == right);
        }
        Ok(self.call(left, "==", &[right])?.is_truthy())
    }

    /// Identity, or `eql?`.
    #[inline]
    pub fn eql(&self, left: Value, right: Value) -> Result<bool> {
        Ok(left == right || (left.is_heap() && self.call(left, "eql?", &[right])?.is_truthy()))
    }
}
