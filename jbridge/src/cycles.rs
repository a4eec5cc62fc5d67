//! Collecting what the two heaps keep alive only for each other, and keeping a Java object's Ruby state with it.
//!
//! On request, a major collection surveys the Ruby objects that only Java can still reach. Java copies that graph,
//! holds the handles in it only through the copy, and collects. Until it has finished those objects must not be
//! touched, so any thread that gets one from Java meanwhile waits.
//!
//! A proxy that gains instance variables or a singleton class is kept for as long as its Java object lives, and stands
//! for that object from then on. Only classes with such a proxy pay for the look-up. Proxies that were made before
//! are its *twins*: they forward reflective access to it, and share its singleton class.

use crate::Bridge;
use crate::channel::Java;
use crate::protocol::{ARRAY, COLLECT, IDENTIFY};
use crate::types::Type;
use jacinth_runtime::{Array, FastMap, Foreign, OrderedMap, Result, Survivors, Tracer, Value, Vm};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Cycles {
    /// The proxies with state, by their handles.
    stateful: RefCell<FastMap<u64, Foreign>>,
    /// Those that Java has not been told of.
    unannounced: RefCell<Vec<Foreign>>,
    /// Other proxies of their objects, by the same handles. They are held weakly.
    twins: RefCell<FastMap<u64, Vec<Foreign>>>,
    wants_survey: Cell<bool>,
    /// The size of Ruby's heap when Java last collected for it, and whether it has doubled since.
    settled_size: Cell<usize>,
    has_outgrown: Cell<bool>,
    /// Until then, collecting for that reason would take more than a fifth of the time.
    resting_until: Cell<Option<Instant>>,
    /// The count of nodes, and the graph as `Cycles.collect` takes it.
    survey: Cell<Option<(usize, Vec<u32>)>>,
    /// The address of the context that is having Java collect, or zero.
    collector: Cell<usize>,
}

/// The runtime calls this when a proxy gains a variable or a singleton class.
pub fn note_state(vm: &Vm, proxy: Foreign) {
    let bridge = vm.extension::<Bridge>();
    let is_lasting = |name: &jacinth_runtime::Symbol| !matches!(name.bytes(vm), b"%trace" | b"%cause" | b"%recorded");
    if (vm.class_of(proxy).attached().is_some() || vm.ivar_names(proxy.into()).iter().any(is_lasting))
        && !bridge.cycles.stateful.borrow().contains_key(&proxy.handle().get())
        && bridge.mirrors.expect_state(vm.real_class_of(proxy))
    {
        bridge.cycles.unannounced.borrow_mut().push(proxy);
    }
}

/// The Ruby objects that only Java keeps, each with the positions of those among them that it refers to.
#[derive(Default)]
struct Graph {
    nodes: OrderedMap<Value, Vec<u32>>,
}

impl Graph {
    /// Adds the unmarked objects among `roots`, and those that they lead to.
    fn explore(&mut self, tracer: &mut Tracer<'_>, roots: impl IntoIterator<Item = Value>) {
        let (mut done, survivors) = (self.nodes.len(), tracer.survivors());
        roots.into_iter().filter(|&root| !survivors.contains(root)).for_each(|root| _ = self.add(root));
        while let Some((&node, _)) = self.nodes.get_index(done) {
            self.nodes[done] = tracer.unmarked_children(node).into_iter().map(|child| self.add(child)).collect();
            done += 1;
        }
    }

    fn add(&mut self, node: Value) -> u32 {
        let entry = self.nodes.entry(node);
        let index = entry.index();
        entry.or_default();
        index as u32
    }

    /// For each node, whether the state of one of `owners`, other than itself, leads to it. Java objects cannot be
    /// given references, so such a node counts as alive until its owner has died.
    fn held_by_state(&self, owners: &[usize]) -> Vec<bool> {
        const NONE: usize = usize::MAX;
        const SEVERAL: usize = usize::MAX - 1;
        let mut holders = vec![NONE; self.nodes.len()];
        let mut pending: Vec<_> = owners.iter().map(|&owner| (owner, owner)).collect();
        while let Some((node, holder)) = pending.pop() {
            for child in self.nodes[node].iter().map(|&child| child as usize) {
                let joint = if [NONE, holder].contains(&holders[child]) { holder } else { SEVERAL };
                if std::mem::replace(&mut holders[child], joint) != joint {
                    pending.push((child, joint));
                }
            }
        }
        holders.into_iter().enumerate().map(|(node, holder)| holder != NONE && holder != node).collect()
    }
}

impl Cycles {
    pub fn trace(&self, bridge: &Bridge, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&self.unannounced.borrow());
        if !self.wants_survey.get() {
            self.stateful.borrow().values().for_each(|&proxy| tracer.mark(proxy));
            bridge.peers.trace(tracer);
        } else {
            bridge.peers.forget_young();
        }
    }

    pub fn sweep(&self, survivors: &Survivors<'_>) {
        self.twins.borrow_mut().retain(|_, twins| {
            twins.retain(|&twin| survivors.contains(twin));
            !twins.is_empty()
        });
    }

    /// Java may have no need to collect while its dead stand-ins keep much of Ruby's heap. Says whether to suspect
    /// that.
    pub fn note_size(&self, size: usize) -> bool {
        const LEAST: usize = 64 << 20;
        self.settled_size.update(|settled| settled.min(size));
        let is_rested = || self.resting_until.get().is_none_or(|until| Instant::now() > until);
        // A rest is in proportion to the garbage before it, so without an end each could be longer than the last.
        let limit = LEAST.max(2 * self.settled_size.get());
        self.has_outgrown.set(size > limit && (size > 3 * limit || is_rested()));
        self.has_outgrown.get()
    }

    #[inline(always)]
    pub fn is_collecting(&self) -> bool {
        self.collector.get() != 0
    }

    pub fn has_outgrown(&self) -> bool {
        self.has_outgrown.get()
    }

    /// Call this once all that Ruby can reach has been marked.
    pub fn survey(&self, bridge: &Bridge, tracer: &mut Tracer<'_>) {
        if !self.wants_survey.take() {
            return;
        }
        tracer.drain();
        let mut graph = Graph::default();
        graph.explore(tracer, bridge.peers.objects());
        let held_by_peers = graph.nodes.len();
        let stateful: Vec<Value> = self.stateful.borrow().values().map(|&proxy| proxy.into()).collect();
        graph.explore(tracer, stateful.iter().copied());
        let owners: Vec<_> = stateful.iter().filter_map(|proxy| graph.nodes.get_index_of(proxy)).collect();
        let is_held = graph.held_by_state(&owners);

        let (mut words, mut count, mut has_handles) = (Vec::new(), 0, false);
        for index in (0..held_by_peers).chain(owners.into_iter().filter(|&index| index >= held_by_peers)) {
            let (&node, children) = graph.nodes.get_index(index).expect("the index is a node's");
            let handle = node.as_foreign().filter(|_| !is_held[index]).map_or(0, |proxy| proxy.handle().get());
            let children = if index < held_by_peers { &children[..] } else { &[] };
            words.extend([handle as u32, bridge.peers.number_of(node).unwrap_or(u32::MAX), children.len() as u32]);
            words.extend(children);
            has_handles |= handle != 0;
            count += 1;
        }
        graph.nodes.keys().for_each(|&node| tracer.mark(node));
        let wants_collection = count > 0 && self.has_outgrown.get();
        self.survey.set(has_handles.then_some((count, words)).or(wants_collection.then_some((0, Vec::new()))));
    }
}

impl Java<'_> {
    /// A major collection, after which Java also collects if there may be dead cycles.
    pub fn collect_both_heaps(self) -> Result<()> {
        let (start, outcome) = (Instant::now(), self.survey_and_collect());
        self.bridge().cycles.resting_until.set(Some(start + 5 * start.elapsed()));
        self.bridge().cycles.settled_size.set(self.vm.heap.usage().0);
        self.bridge().cycles.has_outgrown.set(false);
        outcome
    }

    fn survey_and_collect(self) -> Result<()> {
        let (cycles, int) = (&self.bridge().cycles, self.primitive_number("int")?);
        self.announce()?;
        if cycles.collector.get() != 0 {
            return Ok(());
        }
        cycles.wants_survey.set(true);
        self.vm.collect(true);
        cycles.wants_survey.set(false);
        let Some((count, graph)) = cycles.survey.take() else { return Ok(()) };
        let mut request = self.request();
        request.words.extend([count as u64, (graph.len() as u64) << 32 | ARRAY, int]);
        request.integers(&graph);
        cycles.collector.set(std::ptr::from_ref(self.vm) as usize);
        let outcome = self.exchange(COLLECT, request);
        cycles.collector.set(0);
        let mut dead = outcome?;
        while !dead.is_empty() {
            cycles.stateful.borrow_mut().remove(&dead.word());
        }
        self.exchange_the_dead(true).map(|()| self.vm.collect(true))
    }

    /// Call this before using an object that Java has kept for Ruby. It leaves the words and the buffer alone.
    #[inline(always)]
    pub fn await_collection(self) {
        if self.bridge().cycles.is_collecting() {
            self.await_collector();
        }
    }

    #[cold]
    fn await_collector(self) {
        let collector = &self.bridge().cycles.collector;
        while collector.get() != 0 && collector.get() != std::ptr::from_ref(self.vm) as usize {
            self.vm.blocking(|| std::thread::sleep(Duration::from_micros(200)));
        }
    }

    fn announce(self) -> Result<()> {
        let unannounced = &self.bridge().cycles.unannounced;
        let next = || unannounced.borrow().last().copied();
        while let Some(proxy) = next() {
            self.identify(proxy, true)?;
            let mut unannounced = unannounced.borrow_mut();
            if let Some(index) = unannounced.iter().rposition(|&other| other == proxy) {
                unannounced.remove(index);
            }
        }
        Ok(())
    }

    fn identify(self, proxy: Foreign, claims: bool) -> Result<Foreign> {
        let (stateful, own) = (&self.bridge().cycles.stateful, proxy.handle().get());
        if claims {
            stateful.borrow_mut().insert(own, proxy);
        }
        let handle = self.ask(IDENTIFY, &[own, claims.into()], None)?.word();
        self.await_collection();
        let mut stateful = stateful.borrow_mut();
        if handle != own {
            stateful.remove(&own);
        }
        Ok(stateful.get(&handle).copied().unwrap_or(proxy))
    }

    /// From now on, an object of this type has one proxy. Those that it has already become twins.
    pub fn make_stateful(self, class: Rc<Type>) -> Result<()> {
        let (vm, bridge) = (self.vm, self.bridge());
        if bridge.mirrors.is_stateful(&class) {
            return Ok(());
        }
        bridge.mirrors.make_stateful(class.clone());
        vm.collect(true);
        let is_affected = |proxy: &Foreign| {
            bridge.mirrors.type_of(vm.real_class_of(*proxy)).is_some_and(|own| own.is_subtype_of(&class))
        };
        let elders = vm.without_collection(|| Array::collect(vm, bridge.proxies.all().into_iter().filter(is_affected)));
        for elder in elders.iter().filter_map(Value::as_foreign) {
            let canonical = self.canonical(elder, true)?;
            if canonical != elder {
                bridge.cycles.twins.borrow_mut().entry(canonical.handle().get()).or_default().push(elder);
            }
        }
        Ok(())
    }

    /// Has all proxies of an object use the singleton class that one of them has gained.
    pub fn share_singleton(self, proxy: Foreign) -> Result<()> {
        let vm = self.vm;
        let Some(class) = self.bridge().mirrors.type_of(vm.real_class_of(proxy)) else { return Ok(()) };
        self.make_stateful(class)?;
        let canonical = self.canonical(proxy, true)?;
        let twins = self.bridge().cycles.twins.borrow().get(&canonical.handle().get()).cloned().unwrap_or_default();
        let lacking = twins.into_iter().chain([canonical]).filter(|&other| vm.class_of(other).attached().is_none());
        lacking.for_each(|other| vm.set_class(other.into(), vm.class_of(proxy)));
        Ok(())
    }

    /// The proxy that has the state of this one's object. With `claims`, this one becomes it if there is none.
    pub fn canonical(self, proxy: Foreign, claims: bool) -> Result<Foreign> {
        if !self.bridge().mirrors.expect_state(self.vm.real_class_of(proxy)) {
            return Ok(proxy);
        }
        self.announce().and_then(|()| self.identify(proxy, claims))
    }
}
