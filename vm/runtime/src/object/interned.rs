//! The weak table through which equal frozen strings become one object.

use crate::{Encoding, Extension, FastMap, Str, Survivors, Vm};
use std::cell::RefCell;

type Key = (u64, Encoding);

#[derive(Default)]
struct Pool {
    strings: RefCell<FastMap<Key, Str>>,
    /// The keys added since the last collection, which are all that a minor one can find dead.
    young: RefCell<Vec<Key>>,
}

impl Extension for Pool {
    fn sweep(&self, _: &Vm, survivors: &Survivors<'_>) {
        let mut strings = self.strings.borrow_mut();
        for key in self.young.take() {
            if strings.get(&key).is_some_and(|&string| !survivors.contains(string)) {
                strings.remove(&key);
            }
        }
        if survivors.major {
            strings.retain(|_, &mut string| survivors.contains(string));
        }
    }
}

impl Vm {
    /// The one frozen String with the contents of `text`, which is a plain String with no variables.
    pub fn interned_string(&self, text: Str) -> Str {
        let (pool, key) = (self.extension::<Pool>(), (self.hash_bytes(text.bytes()), text.encoding()));
        let known = pool.strings.borrow().get(&key).copied().filter(|known| known.bytes() == text.bytes());
        known.unwrap_or_else(|| {
            let interned = if text.value().is_frozen() { text } else { text.dup(self) };
            interned.value().freeze();
            pool.strings.borrow_mut().insert(key, interned);
            pool.young.borrow_mut().push(key);
            interned
        })
    }
}
