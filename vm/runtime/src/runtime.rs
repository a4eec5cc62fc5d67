//! The state that a runtime's threads share, and the context through which each of them reaches it.

use crate::bytecode::{Operator, Pc};
use crate::{
    Assumption, Builtin, Classes, Code, Collector, Encoding, Entry, Fiber, Frame, Globals, Lock, Lookups, Missing,
    Port, Result, Shapes, Stacks, Stats, Str, Survivors, Symbols, Thread, Tracer, Value,
};
use jacinth_heap::Heap;
use std::any::{Any, TypeId};
use std::cell::{Cell, OnceCell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

const RECENT_EXTENSIONS: usize = 128;

/// State that another crate keeps for each runtime; see [`Vm::extension`].
pub trait Extension: Any {
    /// Marks roots.
    fn trace(&self, _: &mut Tracer<'_>) {}

    /// Marks what is alive only if something else is. Called until it marks nothing new.
    fn trace_conditionally(&self, _: &mut Tracer<'_>) {}

    /// Drops weak references. Dead objects can still be read; nothing may be allocated.
    fn sweep(&self, _: &Vm, _: &Survivors<'_>) {}
}

/// The optimising compiler, as the interpreter sees it.
pub trait Optimizer {
    /// Says that `code` has been called often, or has often passed the loop `at`. Gives machine code to go on in, once
    /// there is some. Resets the counter that ran out.
    fn hot(&self, vm: &Vm, code: Code, at: Option<Pc>) -> Option<Entry>;

    /// Says that the unit `draft`, which is that of `code` from `at`, has run for long enough to deserve a better one.
    /// The answer is whether to say so again later.
    fn outgrown(&self, vm: &Vm, code: Code, at: Option<Pc>, draft: Value) -> bool;

    /// Finishes what is under way, and ends any thread of its own until there is more to do.
    fn rest(&self);
}

/// What the language needs from classes that the core library implements.
pub struct CoreHooks {
    /// Takes the source and Ruby's option bits. The result is frozen.
    pub regexp: fn(&Vm, Str, u32, &[Value]) -> Result<Value>,
    /// Takes a MatchData, and a group's number or the Symbol of its name, or of `` ` ``, `'` or `+`.
    pub match_part: fn(&Vm, Value, Value) -> Result<Value>,
    pub encoding: fn(&Vm, Encoding) -> Value,
}

type RequiredTest = fn(&Vm, Value) -> bool;
type ForeignHook = fn(&Vm, crate::Foreign);

/// One Ruby world. Only the thread that holds its lock may touch anything but the lock.
pub struct Runtime {
    pub(crate) collector: Collector,
    pub heap: Heap,
    pub(crate) lock: Lock,
    pub(crate) symbols: Symbols,
    pub(crate) shapes: Shapes,
    pub(crate) classes: Classes,
    pub(crate) lookups: Lookups,
    pub(crate) globals: Globals,
    /// Covers which modules are whose ancestors. A fact about one module must depend on its `ancestry` too.
    pub hierarchy: Assumption,
    /// Counts the changes to ancestors that others may have inherited.
    pub(crate) shared_ancestry: Cell<u32>,
    /// A bit for each operator that the interpreter may no longer answer on the spot.
    pub(crate) redefined_operators: Cell<u32>,
    pub(crate) warnings: crate::warning::Categories,
    /// `using` has been called, so that where a call is written may matter.
    pub(crate) has_refinements: Cell<bool>,
    pub(crate) hasher: foldhash::fast::RandomState,
    pub(crate) hash_seed: u64,
    main: Cell<Value>,
    booted: Cell<bool>,
    extensions: RefCell<Vec<Rc<dyn Extension>>>,
    recent_extensions: [Cell<Option<(TypeId, *const ())>>; RECENT_EXTENSIONS],
    /// The modules that Rust code has asked for by path.
    pub(crate) paths: RefCell<crate::FastMap<Box<str>, crate::Module>>,
    pub core_hooks: OnceCell<CoreHooks>,
    pub optimizer: OnceCell<Box<dyn Optimizer>>,
    /// How many calls, and how many iterations, make code hot.
    pub thresholds: Cell<(u32, u32)>,
    /// Each belongs to a thread that has started and not ended.
    pub(crate) contexts: RefCell<Vec<*const Vm>>,
    /// The threads that are alive, the first one first.
    pub threads: RefCell<Vec<Thread>>,
    pub(crate) stacks: Rc<Stacks>,
    /// Runs once before the next crossing or blocking operation, on the host's stack, and must not touch the heap.
    /// Buffered output sets it, so that output stays in program order.
    pub before_crossing: Cell<Option<fn(&Vm)>>,
    /// The profiler's: runs before each crossing, like the above. While it is set, compiled code says where it is.
    pub on_crossing: Cell<Option<fn(&Vm)>>,
    /// Hears of each proxy that gains a variable or a singleton class. It must not allocate, cross or run Ruby code.
    pub on_foreign_state: Cell<Option<ForeignHook>>,
    /// Whether an autoload's path has been required, or is being required by this thread.
    pub is_required: Cell<Option<RequiredTest>>,
    /// An internal error has left the runtime in a state that cannot be trusted.
    pub has_failed: Cell<bool>,
    pub stats: Stats,
}

// SAFETY: all but the lock is touched only by the thread that holds the lock, and none of it is tied to a thread.
unsafe impl Send for Runtime {}
// SAFETY: as above.
unsafe impl Sync for Runtime {}

impl Runtime {
    /// The first thread to run in it creates the built-in classes.
    pub fn new() -> std::io::Result<Arc<Runtime>> {
        let hasher = foldhash::fast::RandomState::default();
        Ok(Arc::new(Runtime {
            collector: Collector::default(),
            heap: Heap::new()?,
            lock: Lock::default(),
            symbols: Symbols::new(),
            shapes: Shapes::new(),
            classes: Classes::default(),
            lookups: Lookups::new(),
            globals: Globals::default(),
            hierarchy: Assumption::default(),
            shared_ancestry: Cell::new(0),
            redefined_operators: Cell::new(0),
            warnings: <_>::default(),
            has_refinements: Cell::new(false),
            hash_seed: hasher.hash_one(0),
            hasher,
            main: Cell::default(),
            booted: Cell::new(false),
            extensions: RefCell::default(),
            recent_extensions: [const { Cell::new(None) }; _],
            paths: RefCell::default(),
            core_hooks: OnceCell::new(),
            optimizer: OnceCell::new(),
            thresholds: Cell::new((u32::MAX, u32::MAX)),
            contexts: RefCell::default(),
            threads: RefCell::default(),
            stacks: Rc::default(),
            before_crossing: Cell::new(None),
            on_crossing: Cell::new(None),
            on_foreign_state: Cell::new(None),
            is_required: Cell::new(None),
            has_failed: Cell::new(false),
            stats: Stats::default(),
        }))
    }
}

/// One Ruby thread's context. Holding a `&Vm` on a Ruby stack means holding the runtime's lock.
#[repr(C)]
pub struct Vm {
    /// The stack may not grow below this. Other threads raise it out of reach to get this one's attention, so one
    /// comparison serves as both the depth check and the poll.
    pub stack_limit: AtomicUsize,
    pub frame: Cell<*const Frame>,
    pub(crate) thrown: Cell<Value>,
    /// `$!`
    pub error_info: Cell<Value>,
    pub missing_reason: Cell<Missing>,
    /// The running fiber may send messages through `port` with no more ado. Its bridge sets this.
    pub may_cross: Cell<bool>,
    pub runtime: Arc<Runtime>,
    pub(crate) fiber: Cell<Option<Fiber>>,
    pub(crate) thread: Cell<Option<Thread>>,
    pub port: Port,
}

impl std::ops::Deref for Vm {
    type Target = Runtime;

    #[inline(always)]
    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

impl Vm {
    pub(crate) fn create_world(&self) {
        self.without_collection(|| self.create_builtins());
        self.main.set(self.pin(self.class(Builtin::Object).layout(self).allocate(self)));
        self.global("$!").getter.set(Some(|vm| Ok(vm.error_info.get())));
        self.global("$!").setter.set(Some(crate::Global::read_only));
        self.global("$VERBOSE").store(self, false);
        self.define_specials();
    }

    /// The top-level `self`.
    pub fn main(&self) -> Value {
        self.main.get()
    }

    /// Says that the core library is in place. Before this, definitions run no hooks.
    pub fn finish_boot(&self) {
        self.booted.set(true);
    }

    /// Whether Java has been called, so that there are threads which Ruby has not met.
    pub fn has_crossed(&self) -> bool {
        self.stats.get(crate::Counter::Crossings) > 0
    }

    pub fn is_booted(&self) -> bool {
        self.booted.get()
    }

    #[inline(always)]
    pub fn is_intact(&self, operator: Operator) -> bool {
        self.redefined_operators.get() & 1 << operator as u32 == 0
    }

    /// Whether numbers still have all their built-in operators, and Array its `[]`.
    pub fn operators_are_intact(&self) -> bool {
        self.redefined_operators.get() == 0
    }

    /// Call this before any code is loaded.
    pub fn set_optimizer(&self, optimizer: Box<dyn Optimizer>, calls: u32, iterations: u32) {
        self.optimizer.get_or_init(|| optimizer);
        self.thresholds.set((calls, iterations));
    }

    /// This runtime's one `T`, made on first use.
    #[inline]
    pub fn extension<T: Extension + Default>(&self) -> &T {
        let id = TypeId::of::<T>();
        let recent =
            &self.recent_extensions[foldhash::fast::FixedState::default().hash_one(id) as usize % RECENT_EXTENSIONS];
        if recent.get().is_none_or(|(known, _)| known != id) {
            recent.set(Some((id, self.find_extension::<T>().cast())));
        }
        // SAFETY: the slot now holds a `T`, and extensions live as long as the runtime.
        unsafe { &*recent.get().unwrap_unchecked().1.cast() }
    }

    #[cold]
    fn find_extension<T: Extension + Default>(&self) -> *const T {
        let find =
            |extension: &Rc<dyn Extension>| (&**extension as &dyn Any).downcast_ref::<T>().map(std::ptr::from_ref);
        let known = self.extensions.borrow().iter().find_map(find);
        known.unwrap_or_else(|| {
            let extension = Rc::new(T::default());
            self.extensions.borrow_mut().push(extension.clone());
            Rc::as_ptr(&extension)
        })
    }

    pub(crate) fn extensions(&self) -> Vec<Rc<dyn Extension>> {
        self.extensions.borrow().clone()
    }

    pub(crate) fn hooks(&self) -> &CoreHooks {
        self.core_hooks.get().expect("the core library is installed before code runs")
    }
}
