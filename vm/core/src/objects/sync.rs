//! Mutex, ConditionVariable, Queue and SizedQueue. Threads switch only where these methods wait, so each is atomic.

use super::waiting::{self, Deadline};
use jacinth_runtime::{
    Allocator, Array, Builtin, Data, Fiber, Keywords, Module, Result, Thread, Trace, Tracer, Unwind, Value, Vm,
    ruby_class,
};
use std::cell::Cell;
use std::time::Instant;

pub(super) fn define(vm: &Vm) {
    let define = |path: &'static str, superclass: Module, allocate| {
        let class = vm.define_class(path, superclass);
        class.set_allocator(Allocator::Native(allocate));
        vm.class(Builtin::Object).define_constant(vm, &path["Thread::".len()..], class);
        class
    };
    let object = vm.class(Builtin::Object);
    define("Thread::Mutex", object, |vm, class| {
        Ok(Data::new(vm, class, Mutex { holder: Cell::new(None), waiters: Array::with_capacity(vm, 0) }).into())
    });
    define("Thread::ConditionVariable", object, |vm, class| {
        Ok(Data::new(vm, class, Condition { waiters: Array::with_capacity(vm, 0) }).into())
    });
    define("Thread::SizedQueue", define("Thread::Queue", object, Queue::allocate), Queue::allocate);
    vm.define_class("ClosedQueueError", Builtin::StopIteration);
    Mutexes::define(vm);
    Conditions::define(vm);
    Queues::define(vm);
    SizedQueues::define(vm);
}

fn thread_error(vm: &Vm, message: &str) -> Unwind {
    vm.error(Builtin::ThreadError, message)
}

struct Mutex {
    holder: Cell<Option<(Thread, Fiber)>>,
    waiters: Array,
}

impl Trace for Mutex {
    const NAME: &'static str = "mutex";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.waiters);
        self.holder.get().inspect(|&(thread, fiber)| tracer.mark_all(&[thread.value(), fiber.value()]));
    }
}

impl Mutex {
    /// A thread that has ended holds nothing.
    fn holder(&self) -> Option<(Thread, Fiber)> {
        self.holder.get().filter(|(thread, _)| thread.is_alive.get())
    }
}

#[ruby_class("Thread::Mutex")]
impl Mutexes {
    #[method]
    fn try_lock(vm: &Vm, this: Data<Mutex>) -> bool {
        let is_free = this.holder().is_none();
        if is_free {
            this.holder.set(Some((vm.current_thread(), vm.current_fiber())));
            this.barrier(vm);
        }
        is_free
    }

    #[method(alias = "__lock")]
    fn lock(vm: &Vm, this: Data<Mutex>) -> Result<Data<Mutex>> {
        while let Some((thread, fiber)) = this.holder() {
            if fiber == vm.current_fiber() {
                return Err(thread_error(vm, "deadlock; recursive locking"));
            } else if thread == vm.current_thread() {
                let message = "deadlock; lock already owned by another fiber belonging to the same thread";
                return Err(thread_error(vm, message));
            }
            let mourners = waiting::mourners(vm, thread);
            mourners.push(vm, vm.current_thread());
            super::thread::watch(vm, thread);
            let released = waiting::wait_until(vm, this.waiters, None, || this.holder() != Some((thread, fiber)));
            waiting::leave(vm, mourners);
            released?;
        }
        Mutexes::try_lock(vm, this);
        Ok(this)
    }

    #[method(alias = "__unlock")]
    fn unlock(vm: &Vm, this: Data<Mutex>) -> Result<Data<Mutex>> {
        if this.holder().is_none() {
            return Err(thread_error(vm, "Attempt to unlock a mutex which is not locked"));
        } else if !Mutexes::is_owned(vm, this) {
            return Err(thread_error(vm, "Attempt to unlock a mutex which is locked by another thread/fiber"));
        }
        this.holder.set(None);
        waiting::wake_one(vm, this.waiters);
        Ok(this)
    }

    #[method("locked?")]
    fn is_locked(this: Data<Mutex>) -> bool {
        this.holder().is_some()
    }

    #[method("owned?")]
    fn is_owned(vm: &Vm, this: Data<Mutex>) -> bool {
        this.holder().is_some_and(|(_, fiber)| fiber == vm.current_fiber())
    }

    #[method]
    fn sleep(vm: &Vm, this: Data<Mutex>, seconds: Option<Value>) -> Result<Option<i64>> {
        let (started, deadline) = (Instant::now(), waiting::interval(vm, seconds.into())?);
        Mutexes::unlock(vm, this)?;
        let mut woken = waiting::sleep(vm, deadline, true).map_err(|unwind| vm.take_thrown(unwind));
        // The caller goes on as the holder, whatever interrupts the wait for the lock.
        while let Err(unwind) = Mutexes::lock(vm, this) {
            woken = Err(vm.take_thrown(unwind));
            if this
                .holder()
                .is_some_and(|(thread, _)| thread == vm.current_thread() || vm.ivar(thread, "%stuck").is_truthy())
            {
                break;
            }
        }
        Ok(woken.map_err(|thrown| vm.rethrow(thrown))?.then(|| started.elapsed().as_secs_f64().round() as i64))
    }
}

struct Condition {
    waiters: Array,
}

impl Trace for Condition {
    const NAME: &'static str = "condition variable";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.waiters);
    }
}

#[ruby_class("Thread::ConditionVariable")]
impl Conditions {
    #[method]
    fn wait(vm: &Vm, this: Data<Condition>, mutex: Value, seconds: Option<Value>) -> Result<Value> {
        this.waiters.push(vm, vm.current_thread());
        let slept = vm.call(mutex, "sleep", &[seconds.into()]);
        waiting::leave(vm, this.waiters);
        slept
    }

    #[method]
    fn signal(vm: &Vm, this: Data<Condition>) -> Data<Condition> {
        waiting::signal(vm, this.waiters);
        this
    }

    #[method]
    fn broadcast(vm: &Vm, this: Data<Condition>) -> Data<Condition> {
        while waiting::signal(vm, this.waiters) {}
        this
    }
}

struct Queue {
    items: Array,
    takers: Array,
    givers: Array,
    limit: Cell<usize>,
    is_closed: Cell<bool>,
}

impl Trace for Queue {
    const NAME: &'static str = "queue";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.items, self.takers, self.givers]);
    }
}

impl Queue {
    fn allocate(vm: &Vm, class: Module) -> Result<Value> {
        let [items, takers, givers] = [(); 3].map(|()| Array::with_capacity(vm, 0));
        let queue = Queue { items, takers, givers, limit: Cell::new(usize::MAX), is_closed: Cell::new(false) };
        Ok(Data::new(vm, class, queue).into())
    }

    fn has_room(&self) -> bool {
        self.items.len() < self.limit.get()
    }
}

fn deadline_of(vm: &Vm, non_block: Option<bool>, keywords: Keywords) -> Result<Deadline> {
    let [timeout] = keywords.only(vm, ["timeout"])?.map(Value::from);
    if non_block == Some(true) && !timeout.is_nil() {
        return Err(vm.argument_error("can't set a timeout if non_block is enabled"));
    }
    waiting::deadline_in(vm, timeout)
}

#[ruby_class("Thread::Queue")]
impl Queues {
    #[method(private)]
    fn initialize(vm: &Vm, this: Data<Queue>, items: Option<Value>) -> Result<()> {
        let items = items.map(|items| vm.convert(items, "Array", "to_a", Value::as_array)).transpose()?;
        items.inspect(|items| this.items.extend(vm, items.as_slice()));
        Ok(())
    }

    #[method(alias = "<<", alias = "enq")]
    fn push(vm: &Vm, this: Data<Queue>, item: Value) -> Result<Data<Queue>> {
        if this.is_closed.get() {
            return Err(vm.error_at("ClosedQueueError", "queue closed"));
        }
        this.items.push(vm, item);
        waiting::wake_one(vm, this.takers);
        Ok(this)
    }

    #[method(alias = "shift", alias = "deq")]
    fn pop(vm: &Vm, this: Data<Queue>, non_block: Option<bool>, keywords: Keywords) -> Result<Option<Value>> {
        let deadline = deadline_of(vm, non_block, keywords)?;
        if non_block == Some(true) && this.items.is_empty() {
            return Err(thread_error(vm, "queue empty"));
        }
        waiting::wait_until(vm, this.takers, deadline, || !this.items.is_empty() || this.is_closed.get())?;
        Ok(this.items.get(0).inspect(|_| {
            this.items.drop_front(1);
            waiting::wake_one(vm, this.givers);
        }))
    }

    #[method]
    fn close(vm: &Vm, this: Data<Queue>) -> Data<Queue> {
        this.is_closed.set(true);
        [this.takers, this.givers].into_iter().for_each(|waiters| waiting::wake_all(vm, waiters));
        this
    }

    #[method("closed?")]
    fn is_closed(this: Data<Queue>) -> bool {
        this.is_closed.get()
    }

    #[method]
    fn clear(vm: &Vm, this: Data<Queue>) -> Data<Queue> {
        this.items.truncate(0);
        waiting::wake_all(vm, this.givers);
        this
    }

    #[method("empty?")]
    fn is_empty(this: Data<Queue>) -> bool {
        this.items.is_empty()
    }

    #[method(alias = "size")]
    fn length(this: Data<Queue>) -> usize {
        this.items.len()
    }

    #[method]
    fn num_waiting(this: Data<Queue>) -> usize {
        this.takers.len() + this.givers.len()
    }

    #[method]
    fn freeze(vm: &Vm, this: Value) -> Result<()> {
        Err(vm.type_error(format!("cannot freeze {}", vm.inspect(this)?)))
    }
}

#[ruby_class("Thread::SizedQueue")]
impl SizedQueues {
    #[method(private)]
    fn initialize(vm: &Vm, this: Data<Queue>, limit: i64) -> Result<i64> {
        SizedQueues::set_max(vm, this, limit)
    }

    #[method]
    fn max(this: Data<Queue>) -> usize {
        this.limit.get()
    }

    #[method("max=")]
    fn set_max(vm: &Vm, this: Data<Queue>, limit: i64) -> Result<i64> {
        if limit <= 0 {
            return Err(vm.argument_error("queue size must be positive"));
        }
        this.limit.set(limit as usize);
        waiting::wake_all(vm, this.givers);
        Ok(limit)
    }

    #[method(alias = "<<", alias = "enq")]
    fn push(
        vm: &Vm,
        this: Data<Queue>,
        item: Value,
        non_block: Option<bool>,
        keywords: Keywords,
    ) -> Result<Option<Data<Queue>>> {
        let (deadline, is_ready) = (deadline_of(vm, non_block, keywords)?, || this.has_room() || this.is_closed.get());
        if non_block == Some(true) && !is_ready() {
            return Err(thread_error(vm, "queue full"));
        }
        waiting::wait_until(vm, this.givers, deadline, is_ready)?.then(|| Queues::push(vm, this, item)).transpose()
    }
}
