//! Ruby threads: starting and ending, sleeping, and interrupts.

use super::fiber::new_stack;
use crate::{Backtrace, Builtin, Data, Fiber, Module, Port, Result, Runtime, Trace, Tracer, Value, Vm};
use jacinth_heap::Mapping;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

const RUBY_STACK: usize = 8 << 20;
/// The stack of an OS thread that Jacinth starts. Java runs on it.
pub const HOST_STACK: usize = 8 << 20;

/// Runs on the target thread at its next safepoint.
pub type Task = Box<dyn FnOnce(&Vm) -> Result<()> + Send>;
/// Ends a wait that is not [`Vm::sleep`]. It may be called from any thread, more than once.
pub type Unblocker = Arc<dyn Fn() + Send + Sync>;

#[derive(Default)]
pub(super) struct Bell {
    /// The address of the thread's stack limit while it runs.
    limit: usize,
    woken: bool,
    tasks: VecDeque<Task>,
    unblocker: Option<Unblocker>,
}

/// The part of a thread that may be used without the runtime's lock.
#[derive(Default)]
pub struct Doorbell {
    bell: Mutex<Bell>,
    sleeper: Condvar,
    should_yield: AtomicBool,
    pub(super) loan: super::lock::Loan,
}

impl Doorbell {
    pub(super) fn bell(&self) -> MutexGuard<'_, Bell> {
        self.bell.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn trip_poll(&self) {
        let bell = self.bell();
        // SAFETY: the address is null, or that of a context which clears it, under this mutex, before it is freed.
        unsafe { (bell.limit as *const AtomicUsize).as_ref() }
            .inspect(|limit| limit.store(usize::MAX, Ordering::SeqCst));
    }

    pub(crate) fn request_yield(&self) {
        self.should_yield.store(true, Ordering::SeqCst);
        self.trip_poll();
    }

    /// Ends the thread's present or next [`Vm::sleep`].
    pub fn wake(&self) {
        self.bell().woken = true;
        self.sleeper.notify_one();
    }

    /// Makes the thread look at its interrupts soon, whatever it is doing.
    pub fn ring(&self) {
        self.trip_poll();
        self.wake();
        let unblocker = self.bell().unblocker.clone();
        unblocker.inspect(|unblock| unblock());
    }

    pub fn post(&self, task: Task) {
        self.bell().tasks.push_back(task);
        self.ring();
    }

    /// Whether the thread is running, and has not reached a safepoint since it was last asked to.
    pub fn is_unanswered(&self) -> bool {
        let bell = self.bell();
        // SAFETY: as in `trip_poll`.
        unsafe { (bell.limit as *const AtomicUsize).as_ref() }
            .is_some_and(|limit| limit.load(Ordering::SeqCst) == usize::MAX)
    }

    /// For another thread to run, while this one cannot.
    pub fn take_tasks(&self) -> VecDeque<Task> {
        std::mem::take(&mut self.bell().tasks)
    }

    /// Gives the one that was set before.
    pub fn set_unblocker(&self, unblocker: Option<Unblocker>) -> Option<Unblocker> {
        std::mem::replace(&mut self.bell().unblocker, unblocker)
    }
}

type Condition = fn(&Vm) -> Result<bool>;
pub type InterruptMask = fn(&Vm, Thread, Value, bool) -> bool;

/// The payload of a Thread. What only the core library needs, it keeps in hidden variables.
pub struct ThreadData {
    pub doorbell: Arc<Doorbell>,
    /// Exceptions and [`Jump`](crate::Jump)s that other threads have sent.
    pub interrupts: RefCell<VecDeque<Value>>,
    /// Says whether an interrupt must wait, given whether the thread is at a blocking operation.
    pub defers: Cell<Option<InterruptMask>>,
    /// `Kernel#sleep` asks this now and then, and returns early once it says so.
    pub ends_sleep: Cell<Option<Condition>>,
    /// The fiber that it started on.
    pub(crate) root: Cell<Option<Fiber>>,
    pub is_alive: Cell<bool>,
    pub is_sleeping: Cell<bool>,
    /// Woken when the thread ends.
    pub joiners: RefCell<Vec<Arc<Doorbell>>>,
}

pub type Thread = Data<ThreadData>;

impl Trace for ThreadData {
    const NAME: &'static str = "thread";

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.root.get());
        tracer.peek(&self.interrupts).iter().for_each(|&thrown| tracer.mark(thrown));
    }
}

impl Thread {
    /// A thread that has not started.
    pub fn allocate(vm: &Vm, class: Module) -> Thread {
        Thread::with_doorbell(vm, class, Arc::default())
    }

    fn with_doorbell(vm: &Vm, class: Module, doorbell: Arc<Doorbell>) -> Thread {
        let (is_alive, is_sleeping) = (Cell::new(false), Cell::new(false));
        Data::new(
            vm,
            class,
            ThreadData {
                doorbell,
                interrupts: <_>::default(),
                defers: Cell::new(None),
                ends_sleep: Cell::new(None),
                root: Cell::new(None),
                is_alive,
                is_sleeping,
                joiners: <_>::default(),
            },
        )
    }

    /// Runs `body` on a new OS thread. It finds its inputs on [`Vm::current_thread`].
    pub fn start(self, vm: &Vm, body: impl FnOnce(&Vm) + Send + 'static) -> std::io::Result<()> {
        let host = Host::build(&vm.runtime, Some(self), Box::new(body))?;
        std::thread::Builder::new().stack_size(HOST_STACK).spawn(move || host.run())?;
        self.is_alive.set(true);
        vm.threads.borrow_mut().push(self);
        Ok(())
    }

    /// Has the thread raise an exception, or make a jump, at its next safepoint.
    pub fn interrupt(self, thrown: Value) {
        self.interrupts.borrow_mut().push_back(thrown);
        self.doorbell.ring();
    }

    /// The position of the first interrupt that need not wait.
    pub fn due_interrupt(self, vm: &Vm, blocking: bool) -> Option<usize> {
        let is_due = |&thrown: &Value| self.defers.get().is_none_or(|defers| !defers(vm, self, thrown, blocking));
        self.interrupts.borrow().iter().position(is_due)
    }

    /// `None` unless the thread is running.
    pub fn backtrace(self, vm: &Vm, skip: usize, limit: usize) -> Option<Data<Backtrace>> {
        // SAFETY: a listed context is alive, and its frames stand still while this thread holds the lock.
        unsafe {
            let context = vm
                .contexts
                .borrow()
                .iter()
                .map(|&context| &*context)
                .find(|context| context.thread.get() == Some(self))?;
            Some(Backtrace::capture(vm, crate::frame::places(context.frame.get()), skip, limit))
        }
    }
}

thread_local! {
    static CURRENT: Cell<*const Vm> = const { Cell::new(std::ptr::null()) };
}

type ThreadBody = Box<dyn FnOnce(&Vm) + Send>;

/// A Ruby thread, as the OS thread that serves it sees it.
pub struct Host {
    vm: Vm,
    stack: Mapping,
    body: Cell<Option<ThreadBody>>,
}

// SAFETY: nothing in a host is tied to an OS thread, and its Ruby side runs only under the runtime's lock.
unsafe impl Send for Host {}

impl Host {
    /// A new Ruby thread for an OS thread that exists already. `body` starts at the first [`Port::serve`].
    pub fn new(runtime: &Arc<Runtime>, body: impl FnOnce(&Vm) + Send + 'static) -> std::io::Result<Box<Host>> {
        Host::build(runtime, None, Box::new(body))
    }

    fn build(runtime: &Arc<Runtime>, thread: Option<Thread>, body: ThreadBody) -> std::io::Result<Box<Host>> {
        let vm = Vm {
            stack_limit: AtomicUsize::new(usize::MAX),
            frame: Cell::new(std::ptr::null()),
            thrown: Cell::default(),
            error_info: Cell::default(),
            missing_reason: Cell::default(),
            may_cross: Cell::new(false),
            runtime: runtime.clone(),
            fiber: Cell::new(None),
            thread: Cell::new(thread),
            port: Port::new(thread.map(|thread| thread.doorbell.clone()).unwrap_or_default()),
        };
        let host = Box::new(Host { vm, stack: new_stack(RUBY_STACK)?, body: Cell::new(Some(body)) });
        // SAFETY: the stack is unused.
        unsafe { host.vm.port.ruby.prepare(host.stack.end(), run_thread, &raw const *host as usize) };
        Ok(host)
    }

    /// For [`Port::serve`]. Drop the host only after that has given [`Port::FINISHED`].
    pub fn vm(&self) -> &Vm {
        &self.vm
    }

    /// Serves the thread until it ends.
    pub fn run(self: Box<Host>) {
        CURRENT.set(&self.vm);
        // SAFETY: this is the host, and the Ruby side has not started.
        let message = unsafe { Port::serve(&self.vm, Port::DONE) };
        CURRENT.set(std::ptr::null());
        assert_eq!(message, Port::FINISHED, "a bridge sent a message without starting its serve loop");
    }
}

unsafe extern "C" fn run_thread(host: usize) -> ! {
    // SAFETY: `Host::build` passed the host, which outlives its Ruby side.
    let Host { vm, stack, body } = unsafe { &*(host as *const Host) };
    let doorbell = &vm.port.doorbell;
    let thread = vm.without_collection(|| {
        if vm.class_with_id(0).is_none() {
            vm.create_world();
        }
        let thread = vm.thread.get().unwrap_or_else(|| {
            let thread = Thread::with_doorbell(vm, vm.class(Builtin::Thread), doorbell.clone());
            thread.is_alive.set(true);
            vm.threads.borrow_mut().push(thread);
            thread
        });
        vm.thread.set(Some(thread));
        vm.fiber.set(Some(Fiber::root(vm, stack)));
        thread.root.set(vm.fiber.get());
        vm.contexts.borrow_mut().push(vm);
        thread
    });
    doorbell.bell().limit = &raw const vm.stack_limit as usize;
    body.take().into_iter().for_each(|body| body(vm));
    doorbell.bell().limit = 0;
    thread.is_alive.set(false);
    thread.joiners.take().into_iter().for_each(|joiner| joiner.wake());
    vm.current_fiber().end_root();
    vm.threads.borrow_mut().retain(|&other| other != thread);
    vm.contexts.borrow_mut().retain(|&context| !std::ptr::eq(context, vm));
    vm.cross(Port::FINISHED);
    unreachable!("a finished thread is never continued")
}

impl Vm {
    /// The context that this OS thread was started to serve, for a signal handler or a panic hook.
    ///
    /// # Safety
    /// The lock may not be held, so the caller only reads the thread's frames, and keeps the reference no longer.
    pub unsafe fn of_this_thread<'a>() -> Option<&'a Vm> {
        // SAFETY: a context is listed only while its thread runs.
        unsafe { CURRENT.get().as_ref() }
    }

    pub fn current_thread(&self) -> Thread {
        self.thread.get().expect("Ruby code runs on a thread")
    }

    /// The slow half of [`Vm::poll`].
    #[cold]
    pub fn attend(&self) -> Result<()> {
        self.check_depth()?;
        self.stack_limit.store(self.current_fiber().limit(), Ordering::SeqCst);
        if self.port.doorbell.should_yield.swap(false, Ordering::SeqCst) {
            self.blocking(|| ());
        }
        self.deliver_interrupts(false)
    }

    /// Runs posted tasks, and throws the first interrupt that need not wait. Call it around blocking operations.
    pub fn deliver_interrupts(&self, blocking: bool) -> Result<()> {
        let (thread, doorbell) = (self.current_thread(), &self.port.doorbell);
        let next_task = || doorbell.bell().tasks.pop_front();
        std::iter::from_fn(next_task).try_for_each(|task| task(self)).inspect_err(|_| doorbell.trip_poll())?;
        let due = thread.due_interrupt(self, blocking);
        let Some(thrown) = due.and_then(|index| thread.interrupts.borrow_mut().remove(index)) else { return Ok(()) };
        doorbell.trip_poll();
        Err(if thrown.as_data::<crate::Jump>().is_some() { self.rethrow(thrown) } else { self.raise(thrown) })
    }

    /// Waits without the lock until [woken](Doorbell::wake) or interrupted, or for `timeout`; says whether it was
    /// woken. A wake-up meant for an earlier wait may end it, so wait in a loop around a condition.
    pub fn sleep(&self, timeout: Option<Duration>) -> Result<bool> {
        self.deliver_interrupts(true)?;
        let (thread, doorbell) = (self.current_thread(), &*self.port.doorbell);
        thread.is_sleeping.set(true);
        let woken = self.blocking(|| {
            let waited =
                doorbell
                    .sleeper
                    .wait_timeout_while(doorbell.bell(), timeout.unwrap_or(Duration::MAX), |bell| !bell.woken);
            std::mem::take(&mut waited.unwrap_or_else(std::sync::PoisonError::into_inner).0.woken)
        });
        thread.is_sleeping.set(false);
        self.deliver_interrupts(true).map(|()| woken)
    }

    pub(crate) fn trace_threads(&self, stack_pointer: usize, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&self.threads.borrow());
        for &context in self.contexts.borrow().iter() {
            // SAFETY: a listed context is alive, and its fields stand still while this thread holds the lock.
            let vm = unsafe { &*context };
            tracer.mark_all(&[vm.thrown.get(), vm.error_info.get(), vm.fiber.get().into()]);
            let top = if std::ptr::eq(vm, self) { stack_pointer } else { vm.port.ruby.stack_pointer.get() };
            vm.current_fiber().trace_stack(top, vm.frame.get(), tracer);
        }
    }
}
