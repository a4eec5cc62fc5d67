//! Counters of what the VM did, for `--stats` and for tests.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident = $text:literal,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Counter { $($(#[$doc])* $name,)* }

        const NAMES: &[&str] = &[$($text),*];
    };
}

counters! {
    /// A call site met a receiver or arguments for which it had no target.
    SiteMisses = "site_misses",
    /// A call site dropped its targets, because a method of its name changed.
    Relinks = "relinks",
    /// A foreign method's linker was asked to choose a target.
    Resolutions = "overload_resolutions",
    /// Compiled code was withdrawn, because one of its assumptions broke.
    Invalidations = "invalidations",
    Compilations = "compilations",
    Deoptimisations = "deoptimisations",
    Crossings = "crossings",
    MinorCollections = "minor_collections",
    MajorCollections = "major_collections",
}

#[derive(Default)]
pub struct Stats {
    counts: [Cell<u64>; NAMES.len()],
    details: RefCell<BTreeMap<(&'static str, &'static str), u64>>,
}

impl Stats {
    #[inline]
    pub fn count(&self, counter: Counter) {
        self.counts[counter as usize].update(|count| count + 1);
    }

    /// Counts under the name `group.reason`.
    pub fn count_reason(&self, group: &'static str, reason: &'static str) {
        *self.details.borrow_mut().entry((group, reason)).or_default() += 1;
    }

    pub fn get(&self, counter: Counter) -> u64 {
        self.counts[counter as usize].get()
    }

    pub fn all(&self) -> Vec<(String, u64)> {
        let mut all: Vec<_> =
            NAMES.iter().zip(&self.counts).map(|(name, count)| (name.to_string(), count.get())).collect();
        all.extend(self.details.borrow().iter().map(|((group, reason), &count)| (format!("{group}.{reason}"), count)));
        all
    }
}
