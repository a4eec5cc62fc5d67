//! The crossing between a thread's Ruby stack and its host stack.
//!
//! Ruby writes arguments to [`Port::words`] and [sends a message](Vm::cross). On the host, [`Port::serve`] then returns
//! that message to its caller, who acts on it and calls `serve` again with a reply. When that caller is Java's serve
//! loop, a Java call is two jumps and a return. The runtime gives no meaning to messages below [`Port::RELEASE`], nor to
//! replies other than [`Port::DONE`] and [`Port::JOB_DONE`].

use super::switch::{Context, switch};
use crate::{Counter, Doorbell, Vm};
use std::cell::Cell;
use std::sync::Arc;

#[repr(C)]
pub struct Port {
    pub host: Context,
    pub ruby: Context,
    /// Arguments and results.
    pub words: [Cell<u64>; Port::WORDS],
    /// For the bridge's own use.
    pub bridge: Cell<usize>,
    /// The last token under which this thread lent the lock.
    loan: Cell<u64>,
    job: Cell<Option<*mut (dyn FnMut() + 'static)>>,
    finished: Cell<bool>,
    pub(crate) doorbell: Arc<Doorbell>,
    /// Unless zero, `serve` leaves each job to its caller, and gives this message; see [`Port::run_job`].
    pub delegation: Cell<u64>,
}

impl Port {
    pub const WORDS: usize = 264;
    /// In a message: the host will be away for long, so release the lock outright. `serve` clears this bit.
    pub const RELEASE: u64 = 1 << 62;
    /// The message that says that the Ruby thread has ended. `serve` gives it again whenever it is called.
    pub const FINISHED: u64 = u64::MAX;
    const JOB: u64 = u64::MAX - 1;
    /// The reply that says that a call has returned, with any plain result in the first word.
    pub const DONE: u64 = 0;
    /// The reply that ends a [job](Vm::blocking). A job that starts a serve loop gives it as that loop's first reply.
    pub const JOB_DONE: u64 = u64::MAX;

    pub(crate) fn new(doorbell: Arc<Doorbell>) -> Port {
        Port {
            host: Context::default(),
            ruby: Context::default(),
            words: [const { Cell::new(0) }; _],
            bridge: Cell::new(0),
            loan: Cell::new(0),
            job: Cell::new(None),
            finished: Cell::new(false),
            doorbell,
            delegation: Cell::new(0),
        }
    }

    /// Where the host's stack stands while Ruby runs.
    #[inline]
    pub fn host_stack_pointer(&self) -> usize {
        self.host.stack_pointer.get()
    }

    /// Runs the job that `serve` has left, on any thread. The next reply is [`Port::JOB_DONE`].
    ///
    /// # Safety
    /// The host of `vm` waits meanwhile.
    pub unsafe fn run_job(vm: &Vm) {
        if let Some(job) = vm.port.job.take() {
            // SAFETY: as in `serve`.
            unsafe { (*job)() }
        }
    }

    /// Takes the lock and continues Ruby with `reply`, running its jobs, until it sends a message.
    ///
    /// # Safety
    /// The caller is the host of `vm`, whose Ruby side is waiting for a reply. `vm` has not moved since it was made.
    #[inline(always)]
    pub unsafe fn serve(vm: &Vm, mut reply: u64) -> u64 {
        let port = &vm.port;
        while !port.finished.get() {
            vm.lock.reclaim(&port.doorbell);
            // SAFETY: the caller's promise.
            let message = unsafe { switch(&port.host, &port.ruby, reply) };
            if let Some(prepare) = vm.before_crossing.take() {
                prepare(vm);
            }
            port.loan.update(|loan| loan + 2);
            if message < Port::RELEASE {
                vm.stats.count(Counter::Crossings);
                vm.on_crossing.get().inspect(|count| count(vm));

                vm.lock.lend(&port.doorbell, port.loan.get());
                return message;
            }
            vm.lock.leave(&port.doorbell, port.loan.get());
            match (message, port.job.take()) {
                (Port::FINISHED, _) => port.finished.set(true),
                (Port::JOB, job) if port.delegation.get() != 0 => {
                    port.job.set(job);
                    return port.delegation.get();
                }
                // SAFETY: the job's owner is suspended in `Vm::blocking`, and stays so until the job has replied.
                (Port::JOB, Some(job)) => unsafe { (*job)() },
                _ => return message & !Port::RELEASE,
            }
            reply = Port::JOB_DONE;
        }
        Port::FINISHED
    }
}

impl Vm {
    /// Sends a message to the host, and gives its reply. Other threads may run meanwhile.
    #[inline(always)]
    pub fn cross(&self, message: u64) -> u64 {
        // SAFETY: Ruby code runs only while its host is suspended in `Port::serve`.
        unsafe { switch(&self.port.ruby, &self.port.host, message) }
    }

    /// Runs `job` on the thread's own stack, without the lock. It must not touch any Ruby object.
    pub fn blocking<T>(&self, job: impl FnOnce() -> T + Send) -> T {
        let (mut job, mut result) = (Some(job), None);
        self.start_job(&mut || result = job.take().map(|job| job()));
        result.expect("the host ran the job")
    }

    /// Starts a serve loop on the host. `host` calls [`Port::serve`], first with [`Port::JOB_DONE`], and returns only
    /// after [`Port::FINISHED`]; or it gives up and returns without having called it.
    pub fn start_serving(&self, host: impl FnOnce() + Send + 'static) {
        let mut host = Some(host);
        self.start_job(&mut || host.take().map_or((), |host| host()));
    }

    fn start_job(&self, job: &mut dyn FnMut()) {
        // SAFETY: only the lifetime changes; the host takes the pointer at once, and is done with it when it replies.
        self.port.job.set(Some(unsafe { std::mem::transmute::<&mut dyn FnMut(), *mut (dyn FnMut() + 'static)>(job) }));
        let reply = self.cross(Port::JOB);
        debug_assert_eq!(reply, Port::JOB_DONE);
    }
}
