//! The objects that literals stand for, each made on first use.

use crate::bytecode::{Index, Literal, Special, Text, TextEncoding};
use crate::{Array, Builtin, Code, Encoding, Hash, Range, Result, Str, Value, Vm};
use num_bigint::{BigInt, Sign};

impl Code {
    /// The shared, frozen object.
    #[inline]
    pub fn literal(self, vm: &Vm, index: Index) -> Result<Value> {
        self.known_literal(vm, index).map_or_else(
            || {
                self.materialize(vm, &self.body().literals[index as usize])
                    .map(|value| self.keep_literal(vm, index, value))
            },
            Ok,
        )
    }

    /// `None` before the first use.
    #[inline]
    pub fn known_literal(self, vm: &Vm, index: Index) -> Option<Value> {
        self.caches(vm).literals[index as usize].get()
    }

    pub(super) fn keep_literal(self, vm: &Vm, index: Index, value: Value) -> Value {
        self.caches(vm).literals[index as usize].set(Some(value));
        self.barrier(vm);
        value
    }

    fn string(self, vm: &Vm, text: &Text) -> Str {
        let encoding = match text.encoding {
            TextEncoding::Source => Some(self.encoding()),
            TextEncoding::Utf8 => Some(Encoding::UTF_8),
            TextEncoding::Binary => None,
            TextEncoding::Ascii => Some(Encoding::US_ASCII),
            TextEncoding::EucJp => Encoding::find("EUC-JP"),
            TextEncoding::Windows31J => Encoding::find("Windows-31J"),
        };
        let string = Str::from_bytes(vm, &text.bytes, encoding.unwrap_or(Encoding::BINARY));
        string.code_range();
        string
    }

    #[cold]
    fn materialize(self, vm: &Vm, literal: &Literal) -> Result<Value> {
        let all = |items: &[Literal]| Array::try_collect(vm, items.iter().map(|item| self.materialize(vm, item)));
        let kernel = vm.class(Builtin::Kernel);
        let value = match literal {
            Literal::Nil => Value::NIL,
            Literal::Boolean(truth) => (*truth).into(),
            Literal::Integer(number) => vm.integer(*number),
            Literal::BigInteger { negative, digits } => {
                vm.big_integer(BigInt::from_slice(if *negative { Sign::Minus } else { Sign::Plus }, digits))
            }
            Literal::Float(number) => vm.float(*number),
            Literal::Rational(top, bottom) => {
                vm.call(kernel, "Rational", &[self.materialize(vm, top)?, self.materialize(vm, bottom)?])?
            }
            Literal::Imaginary(number) => vm.call(kernel, "Complex", &[0.into(), self.materialize(vm, number)?])?,
            Literal::String(text) => {
                let string = self.string(vm, text);
                string.value().freeze();
                if self.program.is_core { string.into() } else { vm.interned_string(string).into() }
            }
            Literal::Symbol(text) => self.string(vm, text).to_symbol(vm).into(),
            Literal::Regexp { source, options } => (vm.hooks().regexp)(vm, self.string(vm, source), *options, &[])
                .or_else(|unwind| {
                    let error = vm.rescue(unwind, Builtin::RegexpError)?;
                    Err(vm.error(Builtin::SyntaxError, format!("{}: {}", self.path(), vm.to_s(error)?.text())))
                })?,
            Literal::Range { first, last, exclusive } => {
                Range::new(vm, self.materialize(vm, first)?, self.materialize(vm, last)?, *exclusive)?.into()
            }
            Literal::Array(items) => all(items)?.into(),
            Literal::Hash(items) => Hash::from_pairs(vm, all(items)?.as_slice())?.into(),
            Literal::SourceEncoding => (vm.hooks().encoding)(vm, self.encoding()),
        };
        Ok(value.freeze())
    }
}

impl Vm {
    #[inline]
    pub fn special(&self, value: Special) -> Value {
        match value {
            Special::Nil => Value::NIL,
            Special::True => Value::TRUE,
            Special::False => Value::FALSE,
            Special::Undefined => Value::UNDEFINED,
            Special::Object => self.class(Builtin::Object).into(),
            Special::Primitive => self.class(Builtin::Primitive).into(),
        }
    }

    /// A mutable copy of a string, array or hash literal.
    pub fn copy_literal(&self, literal: Value) -> Value {
        match (literal.as_str(), literal.as_array()) {
            (Some(string), _) => string.dup(self).into(),
            (_, Some(array)) => array.subsequence(self, 0..array.len()).into(),
            _ => literal.as_hash().map(|hash| hash.dup(self)).into(),
        }
    }
}
