//! Fibers: Ruby's stacks. Each thread starts on a root fiber.

use super::switch::{Context, stack_pointer, switch};
use crate::{
    Args, Backtrace, Builtin, Data, Env, FastMap, Frame, Jump, JumpKind, Module, Proc, Result, Symbol, Thread, Trace,
    Tracer, Value, Vm,
};
use jacinth_heap::Mapping;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering;

const FIBER_STACK: usize = 1 << 20;
const GUARD: usize = 64 << 10;
/// Kept free below the limit, for raising the error and for code that does not check, such as C libraries.
const HEADROOM: usize = 192 << 10;

/// Stacks that fibers have finished with.
#[derive(Default)]
pub(crate) struct Stacks(RefCell<Vec<Mapping>>);

impl Stacks {
    fn give(&self, stack: Mapping) {
        if stack.end() - stack.start() == FIBER_STACK && self.0.borrow().len() < 512 {
            self.0.borrow_mut().push(stack);
        }
    }
}

pub(crate) fn new_stack(size: usize) -> std::io::Result<Mapping> {
    Mapping::guarded(size, GUARD)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FiberState {
    Created,
    Running,
    /// Waits for a fiber that it resumed.
    Resuming,
    Suspended,
    /// Waits for a fiber to transfer to it.
    Transferring,
    Finished,
}

pub struct FiberData {
    context: Context,
    stack: RefCell<Option<Mapping>>,
    pool: Rc<Stacks>,
    /// The lowest and highest address that Ruby may use.
    bounds: Cell<(usize, usize)>,
    state: Cell<FiberState>,
    /// Nil for a root fiber.
    body: Cell<Value>,
    resumer: Cell<Option<Fiber>>,
    /// The fiber that it waits for while it is resuming.
    resumed: Cell<Option<Fiber>>,
    thread: Cell<Option<Thread>>,
    frame: Cell<*const Frame>,
    error_info: Cell<Value>,
    may_cross: Cell<bool>,
    /// For a bridge's own use.
    pub bridge: Cell<usize>,
    pub(crate) visiting: RefCell<FastMap<(Symbol, u64, u64), ()>>,
    /// What the fiber's block closes over.
    pub(crate) surroundings: Cell<Option<Env>>,
    /// Its own `$~` and `$_`, in place of those of its surroundings.
    pub(crate) specials: Cell<Option<Env>>,
}

pub type Fiber = Data<FiberData>;

impl Trace for FiberData {
    const NAME: &'static str = "fiber";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.body.get(), self.resumer.get().into(), self.thread.get().into(), self.error_info.get()]);
        tracer.mark(self.resumed.get());
        tracer.mark_all(&[self.surroundings.get(), self.specials.get()]);
        if self.is_waiting() {
            self.trace_stack(self.context.stack_pointer.get(), self.frame.get(), tracer);
        }
    }

    fn outside_bytes(&self) -> usize {
        if self.state.get() == FiberState::Suspended { 16 << 10 } else { 0 }
    }
}

impl Drop for FiberData {
    fn drop(&mut self) {
        self.stack.take().into_iter().for_each(|stack| self.pool.give(stack));
    }
}

impl FiberData {
    pub(crate) fn trace_stack(&self, stack_pointer: usize, frame: *const Frame, tracer: &mut Tracer<'_>) {
        // SAFETY: the stack is mapped from its pointer up, holds the frames, and does not run during a collection.
        unsafe {
            tracer.scan(stack_pointer, self.bounds.get().1, true);
            crate::trace_frames(frame, tracer);
        }
    }

    pub fn state(&self) -> FiberState {
        self.state.get()
    }

    fn is_waiting(&self) -> bool {
        matches!(self.state.get(), FiberState::Suspended | FiberState::Resuming | FiberState::Transferring)
    }

    pub fn is_root(&self) -> bool {
        self.body.get().is_nil() && self.state.get() != FiberState::Created
    }

    /// Whether `env` is around the fiber's block, so that its frame is on another stack.
    pub(crate) fn is_written_in(&self, env: Env) -> bool {
        self.surroundings.get().is_some_and(|surroundings| surroundings.chain().any(|outer| outer == env))
    }

    pub(crate) fn limit(&self) -> usize {
        self.bounds.get().0
    }

    fn set_stack(&self, stack: &Mapping) {
        self.bounds.set((stack.start() + GUARD + HEADROOM, stack.end()));
    }
}

impl Fiber {
    /// A fiber with no body yet.
    pub fn allocate(vm: &Vm, class: Module) -> Fiber {
        let fiber = FiberData {
            context: Context::default(),
            stack: RefCell::new(None),
            pool: vm.stacks.clone(),
            bounds: Cell::new((0, 0)),
            state: Cell::new(FiberState::Created),
            body: Cell::default(),
            resumer: Cell::new(None),
            resumed: Cell::new(None),
            thread: vm.thread.clone(),
            frame: Cell::new(std::ptr::null()),
            error_info: Cell::default(),
            may_cross: Cell::new(false),
            bridge: Cell::new(0),
            visiting: RefCell::default(),
            surroundings: Cell::new(None),
            specials: Cell::new(None),
        };
        Data::new(vm, class, fiber)
    }

    pub(crate) fn root(vm: &Vm, stack: &Mapping) -> Fiber {
        let fiber = Fiber::allocate(vm, vm.class(Builtin::Fiber));
        fiber.set_stack(stack);
        fiber.state.set(FiberState::Running);
        fiber
    }

    pub(crate) fn end_root(self) {
        self.state.set(FiberState::Finished);
    }

    /// The body gets the first resumption's value as its one argument.
    pub fn set_body(self, vm: &Vm, body: Proc) {
        self.body.set(body.into());
        self.barrier(vm);
    }

    /// Runs the fiber until it yields or ends. It receives `message` as the result of its [`Fiber::suspend`].
    pub fn resume(self, vm: &Vm, message: Result<Value>) -> Result<Value> {
        let refusal = match self.state.get() {
            _ if self.thread.get() != vm.thread.get() => "fiber called across threads",
            FiberState::Created if self.body.get().is_nil() => "uninitialized Fiber",
            FiberState::Finished => "attempt to resume a terminated fiber",
            FiberState::Running => "attempt to resume the current fiber",
            FiberState::Resuming if self.resumer.get().is_some() => "attempt to resume a resumed fiber (double resume)",
            FiberState::Resuming => "attempt to resume a resuming fiber",
            FiberState::Transferring => "attempt to resume a transferring fiber",
            FiberState::Created | FiberState::Suspended => "",
        };
        if !refusal.is_empty() {
            return Err(vm.error(Builtin::FiberError, refusal));
        }
        if self.state.get() == FiberState::Created {
            self.start(vm)?;
        }
        self.resumer.set(vm.fiber.get());
        let current = vm.current_fiber();
        current.resumed.set(Some(self));
        let result = self.enter(vm, FiberState::Resuming, message);
        current.resumed.set(None);
        if self.state.get() == FiberState::Finished {
            self.stack.take().into_iter().for_each(|stack| vm.stacks.give(stack));
        }
        result
    }

    /// The fiber that this one is waiting for in `resume`.
    pub fn resumed(self) -> Option<Fiber> {
        self.resumed.get()
    }

    /// Continues the fiber without waiting for it.
    pub fn transfer(self, vm: &Vm, message: Result<Value>) -> Result<Value> {
        let refusal = match self.state.get() {
            _ if self.thread.get() != vm.thread.get() => "fiber called across threads",
            FiberState::Created if self.body.get().is_nil() => "uninitialized Fiber",
            FiberState::Running => return message,
            FiberState::Finished => "dead fiber called",
            FiberState::Resuming => "attempt to transfer to a resuming fiber",
            FiberState::Suspended => "attempt to transfer to a yielding fiber",
            FiberState::Created => self.start(vm).map(|()| "")?,
            FiberState::Transferring => "",
        };
        if refusal.is_empty() {
            self.enter(vm, FiberState::Transferring, message)
        } else {
            Err(vm.error(Builtin::FiberError, refusal))
        }
    }

    /// `Fiber.yield`
    pub fn suspend(vm: &Vm, value: Value) -> Result<Value> {
        match vm.current_fiber().resumer.take() {
            Some(resumer) => resumer.enter(vm, FiberState::Suspended, Ok(value)),
            None if vm.current_fiber().is_root() => Err(vm.error(Builtin::FiberError, "can't yield from root fiber")),
            None => Err(vm.error(Builtin::FiberError, "attempt to yield on a not resumed fiber")),
        }
    }

    /// `None` unless the fiber is waiting.
    pub fn backtrace(self, vm: &Vm, skip: usize, limit: usize) -> Option<Data<Backtrace>> {
        // SAFETY: a waiting fiber's frames are on its stack, which it keeps.
        self.is_waiting()
            .then(|| Backtrace::capture(vm, unsafe { crate::frame::places(self.frame.get()) }, skip, limit))
    }

    fn start(self, vm: &Vm) -> Result<()> {
        let pooled = vm.stacks.0.borrow_mut().pop();
        let fresh = || {
            vm.heap.add_pressure(16 << 10);
            new_stack(FIBER_STACK)
        };
        let stack = pooled.map_or_else(fresh, Ok);
        let stack = stack
            .map_err(|error| vm.error(Builtin::FiberError, format!("can't allocate a stack for the fiber: {error}")))?;
        self.set_stack(&stack);
        // SAFETY: the stack is unused.
        unsafe { self.context.prepare(stack.end(), run_fiber, std::ptr::from_ref(vm) as usize) };
        self.stack.replace(Some(stack));
        Ok(())
    }

    /// Leaves the running fiber in `state`, and continues this one.
    #[inline(always)]
    fn enter(self, vm: &Vm, state: FiberState, message: Result<Value>) -> Result<Value> {
        let current = vm.current_fiber();
        current.state.set(state);
        current.frame.set(vm.frame.replace(self.frame.get()));
        current.error_info.set(vm.error_info.replace(self.error_info.get()));
        current.may_cross.set(vm.may_cross.replace(self.may_cross.get()));
        current.barrier(vm);
        self.state.set(FiberState::Running);
        self.barrier(vm);
        vm.fiber.set(Some(self));
        // A raised limit is a request for attention, which stands.
        if vm.stack_limit.load(Ordering::Relaxed) != usize::MAX {
            vm.stack_limit.store(self.limit(), Ordering::Relaxed);
        }
        vm.put_message(message);
        // SAFETY: this fiber was created or waiting, and belongs to this thread.
        unsafe { switch(&current.context, &self.context, 0) };
        vm.take_message()
    }
}

unsafe extern "C" fn run_fiber(vm: usize) -> ! {
    // SAFETY: `Fiber::start` passed the context of the only thread that runs this fiber.
    let vm = unsafe { &*(vm as *const Vm) };
    let fiber = vm.current_fiber();
    let run = |first| vm.invoke_block(vm.coerce(fiber.body.get())?, &Args::new(&[first]));
    let result = vm.contain_jumps(vm.take_message().and_then(run));
    // A fiber that nobody resumed hands over to the thread's first one, or to whichever that is waiting for.
    let heir = || std::iter::successors(vm.current_thread().root.get(), |fiber| fiber.resumed.get()).last();
    let next = fiber.resumer.take().or_else(heir).expect("a running thread has a root fiber");
    let _ = next.enter(vm, FiberState::Finished, result);
    unreachable!("a finished fiber is never continued")
}

impl Vm {
    #[inline]
    pub fn current_fiber(&self) -> Fiber {
        self.fiber.get().expect("Ruby code runs on a fiber")
    }

    /// Runs the block that the current thread or fiber was made with.
    pub fn run_fiber_block(&self, block: Proc, args: &Args<'_>) -> Result<Value> {
        self.current_fiber().surroundings.set(block.env().as_env());
        self.current_fiber().barrier(self);
        self.invoke_block(block, args)
    }

    fn put_message(&self, message: Result<Value>) {
        self.port.words[0].set(message.map_or(0, Value::bits));
    }

    fn take_message(&self) -> Result<Value> {
        match self.port.words[0].get() {
            0 => Err(self.rethrow(self.thrown.get())),
            // SAFETY: `put_message` has just stored a value.
            bits => Ok(unsafe { Value::from_bits(bits) }),
        }
    }

    /// Turns a `break` or `return` that has reached the bottom of its stack into an error.
    pub fn contain_jumps(&self, result: Result<Value>) -> Result<Value> {
        result.map_err(|unwind| match self.thrown.get().as_data::<Jump>().map(|jump| (jump.kind, jump.value)) {
            Some((JumpKind::Break, value)) => self.local_jump_error("break from proc-closure", "break", value),
            Some((JumpKind::Return, value)) => self.local_jump_error("unexpected return", "return", value),
            _ => unwind,
        })
    }

    /// Raises SystemStackError before the stack runs out. Recursive Rust calls this; it never runs Ruby code.
    #[inline(always)]
    pub fn check_stack(&self) -> Result<()> {
        if stack_pointer() < self.stack_limit.load(Ordering::Relaxed) { self.check_depth() } else { Ok(()) }
    }

    #[cold]
    pub(crate) fn check_depth(&self) -> Result<()> {
        if stack_pointer() < self.current_fiber().limit() {
            Err(self.error(Builtin::SystemStackError, "stack level too deep"))
        } else {
            Ok(())
        }
    }

    /// How many bytes of stack are left.
    pub fn stack_room(&self) -> usize {
        stack_pointer().saturating_sub(self.current_fiber().limit())
    }

    /// A safepoint: checks the stack, lets other threads run, and delivers interrupts.
    #[inline(always)]
    pub fn poll(&self) -> Result<()> {
        if stack_pointer() < self.stack_limit.load(Ordering::Relaxed) { self.attend() } else { Ok(()) }
    }
}
