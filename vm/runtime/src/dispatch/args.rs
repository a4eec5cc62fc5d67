//! The arguments of one call.

use crate::{Block, Hash, Name, Result, Value, Vm};
use std::marker::PhantomData;

/// The arguments after those that a core method names.
pub type Rest<'a> = &'a [Value];

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Args<'a> {
    pub start: *const Value,
    pub len: usize,
    pub block: Block,
    /// The last value is a Hash of keywords. It is not empty, and nobody else refers to it.
    pub keywords: bool,
    values: PhantomData<&'a [Value]>,
}

impl<'a> Args<'a> {
    #[inline(always)]
    pub fn new(values: &'a [Value]) -> Args<'a> {
        Args { start: values.as_ptr(), len: values.len(), block: None, keywords: false, values: PhantomData }
    }

    #[inline(always)]
    pub fn with_block(self, block: Block) -> Args<'a> {
        Args { block, ..self }
    }

    /// Says whether the last value, if it is a Hash, is keywords. An empty one is dropped.
    #[inline]
    pub fn with_keywords(self, keywords: bool) -> Args<'a> {
        match self.values().last().filter(|_| keywords).and_then(|last| last.as_hash()) {
            Some(hash) if hash.is_empty() => Args { len: self.len - 1, keywords: false, ..self },
            hash => Args { keywords: hash.is_some(), ..self },
        }
    }

    /// All of them, any Hash of keywords included.
    #[inline(always)]
    pub fn values(&self) -> &'a [Value] {
        // SAFETY: the fields came from a slice of this lifetime.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    #[inline]
    pub fn split_keywords(&self) -> (&'a [Value], Keywords) {
        match self.values().split_last() {
            Some((last, positional)) if self.keywords => (positional, Keywords(last.as_hash())),
            _ => (self.values(), Keywords(None)),
        }
    }

    #[inline]
    pub fn skip(&self, count: usize) -> Args<'a> {
        let values = self.values().get(count..).unwrap_or_default();
        Args { block: self.block, keywords: self.keywords && !values.is_empty(), ..Args::new(values) }
    }

    /// Calls `action` with `first` put before these arguments.
    pub fn prepend<T>(&self, vm: &Vm, first: Value, action: impl FnOnce(&Args<'_>) -> T) -> T {
        let all = crate::Array::with_capacity(vm, self.len + 1);
        all.push(vm, first);
        all.extend(vm, self.values());
        action(&Args { block: self.block, keywords: self.keywords, ..Args::new(all.as_slice()) })
    }
}

/// A core method's keyword arguments.
#[derive(Clone, Copy)]
pub struct Keywords(pub Option<Hash>);

impl Keywords {
    /// Ignores the others.
    pub fn get(self, vm: &Vm, name: impl Name) -> Option<Value> {
        let name = Value::from(name.symbol(vm));
        self.0?.iter().find_map(|(key, value)| (key == name).then_some(value))
    }

    /// The values of `names`; any other keyword is an error.
    #[inline]
    pub fn only<const N: usize>(self, vm: &Vm, names: [&'static str; N]) -> Result<[Option<Value>; N]> {
        let Some(hash) = self.0 else { return Ok([None; N]) };
        let is_known = |key: &Value| names.iter().any(|&name| *key == vm.symbol(name).into());
        let unknown: Vec<_> = hash.iter().map(|(key, _)| key).filter(|key| !is_known(key)).collect();
        vm.refuse_keywords("unknown", &unknown).map(|()| names.map(|name| self.get(vm, name)))
    }
}

impl Vm {
    /// Raises "`problem` keyword: ..." unless `keys` is empty.
    pub fn refuse_keywords(&self, problem: &str, keys: &[Value]) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let shown = keys.iter().map(|&key| self.inspect(key)).collect::<Result<Vec<_>>>()?;
        Err(self.argument_error(format!(
            "{problem} keyword{}: {}",
            if keys.len() > 1 { "s" } else { "" },
            shown.join(", ")
        )))
    }
}
