//! An index of `$LOADED_FEATURES`, which programs may change at will.

use super::{LoadPath, as_path, bytes, expand, is_explicit, list, path_to_str};
use jacinth_runtime::{Array, Extension, FastMap, Result, Tracer, Value, Vm};
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

type Entry = Box<[u8]>;

#[derive(Default)]
pub(super) struct Features {
    /// The entries that the index was made from.
    seen: Cell<Option<Array>>,
    by_file_name: RefCell<FastMap<Entry, Vec<Entry>>>,
    /// For each file that was required, where it really is, and the entry that it got.
    by_real_path: RefCell<FastMap<PathBuf, PathBuf>>,
}

impl Extension for Features {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        self.seen.get().into_iter().for_each(|seen| tracer.mark(seen));
    }
}

fn file_name(path: &[u8]) -> &[u8] {
    &path[memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)..]
}

impl Features {
    /// The index, brought up to date.
    pub fn current(vm: &Vm) -> &Features {
        let (features, entries) = (vm.extension::<Features>(), list(vm, "$LOADED_FEATURES"));
        let seen = features.seen.get().unwrap_or_else(|| Array::new(vm));
        features.seen.set(Some(seen));
        let mut index = features.by_file_name.borrow_mut();
        if !entries.as_slice().starts_with(seen.as_slice()) {
            seen.truncate(0);
            index.clear();
        }
        let added = &entries.as_slice()[seen.len()..];
        for entry in added.iter().copied().filter_map(Value::as_str) {
            index.entry(file_name(entry.bytes()).into()).or_default().push(entry.bytes().into());
        }
        seen.extend(vm, added);
        features
    }

    fn any_entry(&self, like: &Path, test: impl Fn(&[u8]) -> bool) -> bool {
        let index = self.by_file_name.borrow();
        index.get(file_name(bytes(like))).is_some_and(|entries| entries.iter().any(|entry| test(entry)))
    }

    fn has_entry(&self, path: &Path) -> bool {
        self.any_entry(path, |entry| entry == bytes(path))
    }

    /// Whether an entry is `name`, or is what `name` would be in a folder of the load path.
    pub fn provides(&self, vm: &Vm, name: &Path, load_path: &LoadPath) -> bool {
        if is_explicit(name) {
            return self.has_entry(name) || self.has_entry(&expand(vm, name));
        }
        self.any_entry(name, |entry| match entry.strip_suffix(bytes(name)) {
            Some([]) => true,
            Some([folder @ .., b'/']) => load_path.contains(as_path(folder)),
            _ => false,
        })
    }

    /// Whether the file has been required, by any path.
    pub fn has_file(&self, path: &Path) -> bool {
        let is_known = |real: PathBuf| self.by_real_path.borrow().get(&real).is_some_and(|entry| self.has_entry(entry));
        self.has_entry(path) || path.canonicalize().is_ok_and(is_known)
    }

    pub fn add(&self, vm: &Vm, path: &Path) -> Result<()> {
        let entries = list(vm, "$LOADED_FEATURES");
        vm.check_frozen(entries)?;
        entries.push(vm, path_to_str(vm, path).value().freeze());
        if path.is_absolute()
            && let Ok(real) = path.canonicalize()
        {
            self.by_real_path.borrow_mut().insert(real, path.into());
        }
        Ok(())
    }
}
