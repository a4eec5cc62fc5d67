//! Getting a thread's attention while it is in Java.
//!
//! Java's waits know nothing of Ruby's interrupts. When a thread does not answer its doorbell, a watcher runs its
//! signal handlers for it, and ends its wait if an exception is then due. The thread raises that exception in place of
//! Java's.

use crate::channel::Java;
use jacinth_core::objects::{self, Ending};
use jacinth_runtime::{Builtin, Doorbell, HOST_STACK, Host, Result, Runtime, Thread, Value, Vm};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_millis(2);
/// How long a signal that should end the program waits for a Java call that cannot be interrupted.
const LAST_PATIENCE: Duration = Duration::from_secs(1);

struct Watch {
    runtime: Weak<Runtime>,
    doorbell: Weak<Doorbell>,
    /// The address of the thread's context, by which Java knows it.
    context: i64,
    is_watched: AtomicBool,
    attempts: AtomicI64,
    /// The thread has a task waiting that settles the latest attempt.
    is_armed: AtomicBool,
}

/// Has the running thread watched whenever its doorbell rings.
pub fn watch(vm: &Vm) {
    let doorbell = &vm.current_thread().payload().doorbell;
    let watch = Arc::new(Watch {
        runtime: Arc::downgrade(&vm.runtime),
        doorbell: Arc::downgrade(doorbell),
        context: std::ptr::from_ref(vm) as i64,
        is_watched: AtomicBool::new(false),
        attempts: AtomicI64::new(0),
        is_armed: AtomicBool::new(false),
    });
    doorbell.set_unblocker(Some(Arc::new(move || {
        if !watch.is_watched.swap(true, SeqCst) {
            let watcher = watch.clone();
            let started = std::thread::Builder::new().stack_size(HOST_STACK).spawn(move || watcher.run());
            watch.is_watched.fetch_and(started.is_ok(), SeqCst);
        }
    })));
}

/// Whether Java has interrupted the running thread in a way that ends a `sleep`.
pub fn ends_sleep(vm: &Vm) -> Result<bool> {
    call(vm, "endsSleep", &[]).map(Value::is_truthy)
}

fn call(vm: &Vm, name: &'static str, numbers: &[i64]) -> Result<Value> {
    let java = Java::of(vm)?;
    let class = java.mirror(&java.known_type("dev.jacinth.bridge.Interrupts")?)?;
    vm.call(class, name, &numbers.iter().map(|&number| vm.integer(number)).collect::<Vec<_>>())
}

impl Watch {
    fn is_unanswered(&self) -> bool {
        self.doorbell.upgrade().is_some_and(|doorbell| doorbell.is_unanswered())
    }

    fn run(self: Arc<Watch>) {
        std::thread::sleep(PATIENCE);
        if let Some(runtime) = self.runtime.upgrade().filter(|_| self.is_unanswered()) {
            let watch = self.clone();
            let body = move |vm: &Vm| watch.attend(vm).unwrap_or_else(|unwind| _ = vm.take_thrown(unwind));
            Host::new(&runtime, body).into_iter().for_each(Host::run);
        }
        self.is_watched.store(false, SeqCst);
    }

    fn attend(self: &Arc<Watch>, vm: &Vm) -> Result<()> {
        let is_target = |thread: &Thread| std::ptr::eq(Arc::as_ptr(&thread.doorbell), self.doorbell.as_ptr());
        let Some(thread) = vm.threads.borrow().iter().copied().find(is_target) else { return Ok(()) };
        let (mut fatal, mut pause): (Option<(Value, Instant)>, _) = (None, PATIENCE);
        while thread.is_alive.get() && self.is_unanswered() {
            for task in thread.doorbell.take_tasks() {
                if let Err(unwind) = task(vm).and_then(|()| vm.deliver_interrupts(true)) {
                    let thrown = vm.take_thrown(unwind);
                    let ends_program =
                        vm.is_a(thrown, Builtin::SignalException) || vm.is_a(thrown, Builtin::SystemExit);
                    fatal = fatal.or(ends_program.then(|| (thrown, Instant::now())));
                    thread.interrupt(thrown);
                }
            }
            if thread.due_interrupt(vm, true).is_some() {
                self.nudge(vm, thread)?;
                if let Some((thrown, _)) = fatal.filter(|(_, since)| since.elapsed() > LAST_PATIENCE) {
                    end_program(vm, thrown);
                }
            }
            vm.sleep(Some(pause))?;
            pause = (pause * 2).min(PATIENCE * 16);
        }
        Ok(())
    }

    fn nudge(self: &Arc<Watch>, vm: &Vm, thread: Thread) -> Result<()> {
        let attempt = self.attempts.fetch_add(1, SeqCst) + 1;
        if !self.is_armed.swap(true, SeqCst) {
            let watch = self.clone();
            thread.doorbell.post(Box::new(move |vm| {
                watch.is_armed.store(false, SeqCst);
                if std::ptr::from_ref(vm) as i64 != watch.context {
                    return Ok(());
                }
                call(vm, "settle", &[watch.attempts.load(SeqCst)]).and_then(|_| vm.deliver_interrupts(true))
            }));
        }
        call(vm, "nudge", &[self.context, attempt]).map(drop)
    }
}

/// Ends the program on behalf of a main thread that cannot.
fn end_program(vm: &Vm, thrown: Value) -> ! {
    let status = match objects::finish(vm, Err(vm.rethrow(thrown))) {
        Ending::Status(status) => status,
        Ending::Signal(signal) => 128 + signal,
    };
    crate::shutdown(vm, status);
    objects::end_process(vm, Ending::Status(status))
}
