//! Objects that one heap keeps alive for the other.
//!
//! A proxy holds a handle in Java's table, which is released in batches once the proxy has died. A peer is a Ruby
//! object that Java may hold: it is a root until Java reports its stand-in dead. Each of Java's collections asks for
//! one of Ruby's, since a small proxy may be all that keeps a large object.

use crate::channel::{Java, Request};
use crate::protocol::*;
use jacinth_runtime::{Builtin, FastMap, Foreign, Result, Survivors, Tracer, Value};
use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;

#[derive(Default)]
pub struct Proxies {
    young: RefCell<Vec<Foreign>>,
    old: RefCell<Vec<Foreign>>,
    dead: RefCell<Vec<u32>>,
    /// A collection has left something for [`Java::tidy`] to do.
    pub has_news: Cell<bool>,
}

impl Proxies {
    /// Takes on the handle of a proxy.
    #[inline]
    pub fn add(&self, proxy: Foreign) {
        self.young.borrow_mut().push(proxy);
    }

    /// Some may be unreachable, and stay valid only until the next collection.
    pub fn all(&self) -> Vec<Foreign> {
        self.old.borrow().iter().chain(&*self.young.borrow()).copied().collect()
    }

    pub fn sweep(&self, survivors: &Survivors<'_>) {
        let (mut young, mut old, mut dead) = (self.young.borrow_mut(), self.old.borrow_mut(), self.dead.borrow_mut());
        if survivors.major {
            young.append(&mut old);
        }
        for proxy in young.drain(..) {
            if survivors.contains(proxy) { old.push(proxy) } else { dead.push(proxy.handle().get() as u32) }
        }
        self.has_news.set(!dead.is_empty());
    }
}

#[derive(Clone, Copy)]
struct Peer {
    object: Value,
    /// That of its latest mention to Java.
    stamp: u64,
}

/// The numbers of peers, by their addresses. Objects that are made one after another lie side by side, and so do their
/// numbers, which spares each a cache miss in a large table.
#[derive(Default)]
struct Numbers(FastMap<u64, Box<Stretch>>);

struct Stretch {
    count: u32,
    /// Each is zero, or a number plus one.
    slots: [u32; Stretch::SLOTS],
}

impl Stretch {
    const SLOTS: usize = 256;

    /// The stretch and the position in it. No object is smaller than 16 bytes; Symbols have stretches of their own.
    fn place(object: Value) -> (u64, usize) {
        let (granule, slots) = (object.bits() >> 4, Stretch::SLOTS as u64);
        ((granule / slots) << 1 | u64::from(object.is_heap()), (granule % slots) as usize)
    }
}

impl Numbers {
    fn get(&self, object: Value) -> Option<u32> {
        let (key, index) = Stretch::place(object);
        self.0.get(&key)?.slots[index].checked_sub(1)
    }

    fn get_or_add(&mut self, object: Value, number: impl FnOnce() -> u32) -> u32 {
        let (key, index) = Stretch::place(object);
        let stretch = self.0.entry(key).or_insert_with(|| Box::new(Stretch { count: 0, slots: [0; _] }));
        if stretch.slots[index] == 0 {
            stretch.count += 1;
            stretch.slots[index] = number() + 1;
        }
        stretch.slots[index] - 1
    }

    fn remove(&mut self, object: Value) {
        let (key, index) = Stretch::place(object);
        let Entry::Occupied(mut entry) = self.0.entry(key) else { return };
        let stretch = entry.get_mut();
        stretch.count -= u32::from(std::mem::take(&mut stretch.slots[index]) != 0);
        if stretch.count == 0 {
            entry.remove();
        }
    }
}

#[derive(Default)]
pub struct Peers {
    table: RefCell<Vec<Peer>>,
    numbers: RefCell<Numbers>,
    free: RefCell<Vec<u32>>,
    /// Those that no collection has seen yet.
    young: RefCell<Vec<Value>>,
    clock: Cell<u64>,
}

impl Peers {
    #[inline]
    pub fn get(&self, number: u64) -> Value {
        self.table.borrow()[number as usize].object
    }

    /// Writes a record for Java to see `object` in one of its forms.
    pub fn write(&self, request: &mut Request, object: Value, form: u64, element: u32) {
        let (mut table, stamp) = (self.table.borrow_mut(), self.clock.get() + 1);
        let number = self.numbers.borrow_mut().get_or_add(object, || {
            self.young.borrow_mut().push(object);
            self.free.borrow_mut().pop().unwrap_or_else(|| {
                table.push(Peer { object, stamp });
                table.len() as u32 - 1
            })
        });
        table[number as usize] = Peer { object, stamp };
        self.clock.set(stamp);
        request.words.extend([u64::from(number) << 32 | PEER, stamp, form, element.into()]);
    }

    pub fn objects(&self) -> Vec<Value> {
        self.table.borrow().iter().filter_map(|peer| peer.object.non_nil()).collect()
    }

    pub fn number_of(&self, object: Value) -> Option<u32> {
        self.numbers.borrow().get(object)
    }

    fn release(&self, number: u64, stamp: u64) {
        let peer = &mut self.table.borrow_mut()[number as usize];
        if peer.stamp == stamp {
            self.numbers.borrow_mut().remove(peer.object);
            *peer = Peer { object: Value::NIL, stamp: 0 };
            self.free.borrow_mut().push(number as u32);
        }
    }

    /// For a major collection that does not [`trace`](Peers::trace) them. It may free those that have been released.
    pub fn forget_young(&self) {
        self.young.take();
    }

    pub fn trace(&self, tracer: &mut Tracer<'_>) {
        let young = self.young.take();
        if tracer.survivors().major {
            self.table.borrow().iter().for_each(|peer| tracer.mark(peer.object));
        } else {
            tracer.mark_all(&young);
        }
    }
}

impl Java<'_> {
    /// Passes on what either collector has found. Call it where the words and the buffer are free.
    #[inline]
    pub fn tidy(self) -> Result<()> {
        if self.word(PRESSURE_WORD).get() != 0 || self.bridge().proxies.has_news.get() {
            self.tidy_now()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn tidy_now(self) -> Result<()> {
        if self.is_tidying().replace(true) {
            return Ok(());
        }
        let outcome = self.collect_and_exchange();
        self.is_tidying().set(false);
        // Java fails here only for want of memory or stack. That is no fault of the call at hand, which has succeeded.
        outcome.or_else(|unwind| {
            let thrown = self.vm.take_thrown(unwind);
            self.word(PRESSURE_WORD).set(0);
            if thrown.as_foreign().is_some() || thrown.is_exactly(Builtin::NoMemoryError) {
                Ok(())
            } else {
                Err(self.vm.rethrow(thrown))
            }
        })
    }

    fn collect_and_exchange(self) -> Result<()> {
        let own = if self.bridge().cycles.has_outgrown() { MAJOR } else { 0 };
        let pressure = self.word(PRESSURE_WORD).take().max(own);
        if pressure >= MINOR {
            self.exchange_the_dead(true)?;
            if pressure == MAJOR { self.collect_both_heaps()? } else { self.vm.collect(false) }
        }
        self.exchange_the_dead(false)?;
        self.trim()
    }

    /// Releases the handles of dead proxies, and perhaps the peers whose stand-ins have died.
    pub fn exchange_the_dead(self, wants_peers: bool) -> Result<()> {
        let bridge = self.bridge();
        bridge.proxies.has_news.set(false);
        let mut in_flight: Vec<_> =
            bridge.channels.borrow().iter().flat_map(|other| other.words_in_flight(self.vm)).collect();
        in_flight.sort_unstable();
        in_flight.dedup();
        let mut dead = bridge.proxies.dead.take();
        bridge
            .proxies
            .dead
            .replace(dead.extract_if(.., |&mut handle| in_flight.binary_search(&handle.into()).is_ok()).collect());
        // Each batch fits the buffer as it is, so that Java needs no memory to take it.
        const BATCH: usize = 8192;
        for (batch, reports) in
            dead.chunks(BATCH).map(|batch| (batch, false)).chain(wants_peers.then_some((&[][..], true)))
        {
            let mut request = self.request();
            request.words.extend([reports.into(), batch.len() as u64]);
            request.integers(batch);
            let mut report = self.exchange(TIDY, request)?;
            while !report.is_empty() {
                bridge.peers.release(report.word(), report.word());
            }
        }
        Ok(())
    }
}
