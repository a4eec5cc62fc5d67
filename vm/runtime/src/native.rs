//! Methods written in Rust, as `#[ruby_class]` declares them.

use crate::{Args, FromValue, Result, Value, Vm};

pub type NativeFn = extern "C" fn(&Vm, Value, &Args<'_>) -> Result<Value>;

pub struct NativeMethod {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub placement: Placement,
    pub intrinsic: Intrinsic,
    /// The body of a method that only takes a float and gives one, which compiled code calls without boxing either.
    pub real: Option<fn(f64) -> f64>,
    /// Left out of backtraces.
    pub hidden: bool,
    pub minimum: usize,
    /// `usize::MAX` where there is no limit.
    pub maximum: usize,
    pub function: NativeFn,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Public,
    Private,
    Singleton,
    ModuleFunction,
}

/// Core methods whose common cases compiled code carries out itself. The method must do exactly what Ruby's method
/// of that name does: it still serves the interpreter, and every other case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    None,

    /// `+ - * / % & | ^ << >> < <= > >= == === <=>` of Integer or Float; the method's name tells which.
    Arithmetic,
    /// `-@ ~ abs succ pred even? odd? zero? to_i to_f floor ceil` of Integer or Float; the name tells which.
    Unary,
    /// `Math.sqrt`
    Sqrt,
    /// `Integer#divmod`
    DivMod,
    /// `**` of Integer or Float.
    Power,

    /// `equal?`, and any `==`, `===` or `eql?` that compares identity alone.
    Identical,
    /// `Kernel#===`
    CaseEqual,
    /// `BasicObject#!`
    Not,
    /// `nil?`
    IsNil,
    /// `itself`, and any other method that only returns its receiver, such as `Proc#to_proc`.
    Itself,
    /// `BasicObject#initialize`
    Nothing,
    /// `Kernel#class`
    Class,
    /// `is_a?`
    IsA,
    /// `Module#===`
    ModuleCaseEqual,
    /// `Kernel#frozen?`
    IsFrozen,
    RespondTo,
    /// `Kernel#respond_to_missing?`
    RespondToMissing,
    /// `send` and `__send__`
    Send,
    PublicSend,
    /// `Class#new`
    New,
    /// `Proc#call`
    ProcCall,
    /// `Proc#lambda?`
    IsLambda,

    /// `Array#size`
    ArraySize,
    ArrayEmpty,
    /// `Array#[]` and `at`
    ArrayAt,
    /// `Array#[]=`
    ArrayStore,
    /// `Array#<<` and `push`
    ArrayPush,
    ArrayPop,
    ArrayFirst,
    ArrayLast,

    /// `Hash#[]`
    HashAt,
    /// `Hash#[]=`
    HashStore,
    /// `Hash#key?`
    HashHasKey,
    HashSize,
    HashEmpty,

    StringBytesize,
    /// `String#size`
    StringSize,
    StringEmpty,
    StringGetByte,
    /// `String#==` and `===`
    StringEqual,
    /// `String#<<`
    StringAppend,
}

#[doc(hidden)]
#[inline]
pub fn optional_argument<T: FromValue>(vm: &Vm, values: &[Value], index: usize) -> Result<Option<T>> {
    values.get(index).map(|&value| T::from_value(vm, value)).transpose()
}
