//! `join` and `inspect`.

use crate::collections::{Description, descend, is_leaf};
use jacinth_runtime::{Array, Encoding, Nilable, Result, Str, Value, Vm, ruby_class};

struct Joiner {
    result: Str,
    separator: Option<Str>,
    /// The first piece decides the encoding.
    is_first: bool,
}

impl Joiner {
    fn text(&mut self, vm: &Vm, text: Str) -> Result<()> {
        if std::mem::take(&mut self.is_first) {
            self.result.set_encoding(text.encoding());
        }
        self.result.append(vm, text)
    }

    fn item(&mut self, vm: &Vm, item: Value) -> Result<()> {
        if let Some(text) = item.as_str() {
            self.text(vm, text)
        } else if let Some(array) = item.as_array() {
            self.nested(vm, item, array)
        } else if !item.is_heap() {
            self.text(vm, vm.to_s(item)?)
        } else if let Some(text) = vm.try_str(item)? {
            self.text(vm, text)
        } else if let Some(array) = vm.try_array(item)? {
            self.nested(vm, item, array)
        } else {
            self.text(vm, vm.to_s(item)?)
        }
    }

    fn nested(&mut self, vm: &Vm, source: Value, array: Array) -> Result<()> {
        let joined = vm.guard_recursion("join", source, Value::NIL, || self.items(vm, array))?;
        joined.ok_or_else(|| vm.argument_error("recursive array join"))
    }

    fn items(&mut self, vm: &Vm, array: Array) -> Result<()> {
        for (index, item) in array.iter().enumerate() {
            if let Some(separator) = self.separator.filter(|_| index > 0) {
                self.result.append(vm, separator)?;
            }
            self.item(vm, item)?;
        }
        Ok(())
    }
}

#[ruby_class("Array")]
impl Text {
    #[method]
    pub(super) fn join(vm: &Vm, this: Array, separator: Option<Value>) -> Result<Str> {
        if this.is_empty() {
            return Ok(Str::with_capacity(vm, 0, Encoding::US_ASCII));
        }
        let separator = separator.and_then(Value::non_nil).map_or_else(|| vm.global("$,").get(vm), Ok)?;
        let separator = vm.coerce::<Nilable<Str>>(separator)?.0;
        let piece = |item: Value| item.as_str().map_or(4, Str::len) + separator.map_or(0, Str::len);
        let size = this.iter().map(piece).sum();
        Str::check_len(vm, size)?;
        let mut joiner = Joiner { result: Str::with_capacity(vm, size, Encoding::US_ASCII), separator, is_first: true };
        joiner.items(vm, this).map(|()| joiner.result)
    }

    #[method(alias = "to_s")]
    fn inspect(vm: &Vm, this: Array) -> Result<Str> {
        if this.is_empty() {
            return Ok(crate::numeric::digits::ascii(vm, "[]"));
        }
        let out = Description::new(vm, "[");
        let items = || out.list(this.iter(), |item| out.value(item));
        let shown = descend(vm, "inspect", (this.into(), Value::NIL), this.iter().all(is_leaf), items)?;
        Ok(out.end(if shown.is_some() { "]" } else { "...]" }))
    }
}
