//! The runtime's lock. Waiters are served in order.
//!
//! A thread that calls Java only *lends* the lock: it stores a token in its [`Loan`], and takes the lock back by
//! clearing that and finding no claim. A waiter that sees the same token twice claims the lock, so a short call pays
//! for no release and a call that blocks holds nobody up.
//!
//! Each side writes its own word and then reads the other's, which needs a fence between the two. Where the kernel
//! allows, the waiter pays for both with `membarrier`, and the lender's path has no atomic instruction at all.

use crate::Doorbell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, compiler_fence, fence};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// How long a lent lock is left to its lender.
const PATIENCE: Duration = Duration::from_micros(50);
/// How long a running thread keeps the lock while others wait.
const TIME_SLICE: Duration = Duration::from_millis(10);
/// How many long absences release the lock outright once another thread has wanted it.
const SHARED_SPELL: u32 = 1000;

/// One thread's side of lending. It starts out claimed, as if the lock had been taken.
pub(crate) struct Loan {
    /// Zero while the thread runs. An odd token may be claimed at once.
    token: AtomicU64,
    /// Outside the queue's mutex, set means that the thread does not hold the lock, or soon may not.
    claimed: AtomicBool,
}

impl Default for Loan {
    fn default() -> Loan {
        Loan { token: AtomicU64::new(0), claimed: AtomicBool::new(true) }
    }
}

#[derive(Default)]
pub(super) struct Queue {
    holder: Option<Arc<Doorbell>>,
    pub waiters: VecDeque<std::thread::Thread>,
}

pub(crate) struct Lock {
    has_membarrier: bool,
    /// Not zero while other threads want the lock, and for a while after.
    demand: AtomicU32,
    queue: Mutex<Queue>,
}

#[cfg(target_os = "linux")]
fn membarrier(register: bool) -> bool {
    let command =
        if register { libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED } else { libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED };
    // SAFETY: the call takes no pointer.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

#[cfg(not(target_os = "linux"))]
fn membarrier(_register: bool) -> bool {
    false
}

impl Default for Lock {
    fn default() -> Lock {
        Lock { has_membarrier: membarrier(true), demand: AtomicU32::new(0), queue: Mutex::default() }
    }
}

impl Lock {
    pub(super) fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Takes the lock if it is free, or lent under an odd token or under `seen`, which it updates.
    fn try_take(&self, queue: &mut Queue, me: &Arc<Doorbell>, seen: &mut u64) -> bool {
        if let Some(Doorbell { loan, .. }) = queue.holder.as_deref() {
            self.demand.store(SHARED_SPELL, Relaxed);
            let token = loan.token.load(Relaxed);
            if std::mem::replace(seen, token) != token && token & 1 == 0 || token == 0 {
                return false;
            }
            loan.claimed.store(true, Relaxed);
            fence(SeqCst);
            if (self.has_membarrier && !membarrier(false)) || loan.token.load(Acquire) != token {
                loan.claimed.store(false, Relaxed);
                return false;
            }
        }
        me.loan.claimed.store(false, Relaxed);
        queue.holder = Some(me.clone());
        true
    }

    #[cold]
    fn acquire(&self, doorbell: &Arc<Doorbell>) {
        let (mut queue, mut seen) = (self.queue(), 0);
        if !doorbell.loan.claimed.load(Relaxed)
            || (queue.waiters.is_empty() && self.try_take(&mut queue, doorbell, &mut seen))
        {
            return;
        }
        let me = std::thread::current();
        queue.waiters.push_back(me.clone());
        while queue.waiters[0].id() != me.id() {
            drop(queue);
            std::thread::park();
            queue = self.queue();
        }
        let (mut since, mut pause) = (Instant::now(), PATIENCE);
        seen = 0;
        while !self.try_take(&mut queue, doorbell, &mut seen) {
            if since.elapsed() >= TIME_SLICE {
                queue.holder.iter().for_each(|holder| holder.request_yield());
                since = Instant::now();
            }
            pause = if seen == 0 { (pause * 2).min(PATIENCE * 8) } else { PATIENCE };
            drop(queue);
            std::thread::park_timeout(pause);
            queue = self.queue();
        }
        queue.waiters.pop_front();
        queue.waiters.front().inspect(|next| next.unpark());
    }

    /// Gives the lock up for a long absence. `token` is as for [`Lock::lend`].
    #[inline]
    pub fn leave(&self, doorbell: &Doorbell, token: u64) {
        match self.demand.load(Relaxed) {
            0 => self.lend(doorbell, token | 1),
            _ => self.release(doorbell),
        }
    }

    fn release(&self, doorbell: &Doorbell) {
        let mut queue = self.queue();
        doorbell.loan.claimed.store(true, Relaxed);
        queue.holder = None;
        match queue.waiters.front() {
            Some(next) => next.unpark(),
            None => self.demand.store(self.demand.load(Relaxed).saturating_sub(1), Relaxed),
        }
    }

    /// `token` is even, not zero, and new for this thread.
    #[inline(always)]
    pub fn lend(&self, doorbell: &Doorbell, token: u64) {
        doorbell.loan.token.store(token, Release);
    }

    /// Takes the lock, whether this thread lent it, released it, or never had it.
    #[inline(always)]
    pub fn reclaim(&self, doorbell: &Arc<Doorbell>) {
        doorbell.loan.token.store(0, Relaxed);
        if self.has_membarrier {
            compiler_fence(SeqCst)
        } else {
            fence(SeqCst)
        }
        if doorbell.loan.claimed.load(Acquire) {
            self.acquire(doorbell);
        }
    }
}
