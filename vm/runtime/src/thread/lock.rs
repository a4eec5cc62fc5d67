//! The runtime's lock. Waiters are served in order.
//!
//! A thread that calls Java only *lends* the lock: it stores a token, and takes the lock back with one
//! compare-and-swap. A waiter that sees the same token twice takes the lock, so a short call pays for no release and a
//! call that blocks holds nobody up.

use crate::Doorbell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

const FREE: u64 = 0;
const HELD: u64 = 1;
/// How long a lent lock is left to its lender.
const PATIENCE: Duration = Duration::from_micros(50);
/// How long a running thread keeps the lock while others wait.
const TIME_SLICE: Duration = Duration::from_millis(10);

fn is_up_for_grabs(state: u64) -> bool {
    state == FREE || (state != HELD && state & 1 != 0)
}

#[derive(Default)]
struct Queue {
    holder: Option<Arc<Doorbell>>,
    waiters: VecDeque<std::thread::Thread>,
}

#[derive(Default)]
pub(crate) struct Lock {
    state: AtomicU64,
    has_waiters: AtomicBool,
    queue: Mutex<Queue>,
}

impl Lock {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    #[inline(always)]
    fn take_from(&self, state: u64) -> bool {
        self.state.compare_exchange(state, HELD, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    #[cold]
    pub fn acquire(&self, doorbell: &Arc<Doorbell>) {
        let mut queue = self.queue();
        let state = self.state.load(Ordering::Relaxed);
        if queue.waiters.is_empty() && is_up_for_grabs(state) && self.take_from(state) {
            queue.holder = Some(doorbell.clone());
            return;
        }
        let me = std::thread::current();
        queue.waiters.push_back(me.clone());
        self.has_waiters.store(true, Ordering::Relaxed);
        while queue.waiters[0].id() != me.id() {
            drop(queue);
            std::thread::park();
            queue = self.queue();
        }
        let (mut since, mut seen, mut pause) = (Instant::now(), FREE, PATIENCE);
        loop {
            let state = self.state.load(Ordering::Relaxed);
            if state != HELD && (is_up_for_grabs(state) || state == seen) && self.take_from(state) {
                break;
            }
            if since.elapsed() >= TIME_SLICE {
                queue.holder.iter().for_each(|holder| holder.request_yield());
                since = Instant::now();
            }
            seen = state;
            pause = if state == HELD { (pause * 2).min(PATIENCE * 8) } else { PATIENCE };
            drop(queue);
            std::thread::park_timeout(pause);
            queue = self.queue();
        }
        queue.holder = Some(doorbell.clone());
        queue.waiters.pop_front();
        self.has_waiters.store(!queue.waiters.is_empty(), Ordering::Relaxed);
        queue.waiters.front().inspect(|next| next.unpark());
    }

    /// Gives the lock up for a long absence. With nobody waiting, that is a loan which anybody may take at once. Gives
    /// the token to reclaim it by.
    #[inline]
    pub fn leave(&self, token: u64) -> u64 {
        if self.has_waiters.load(Ordering::Relaxed) {
            self.release()
        } else {
            self.lend(token | 1)
        }
        token | 1
    }

    fn release(&self) {
        let queue = self.queue();
        self.state.store(FREE, Ordering::Release);
        queue.waiters.front().inspect(|next| next.unpark());
    }

    /// `token` is above one, and no other loan has used it. A short loan's is even.
    #[inline(always)]
    pub fn lend(&self, token: u64) {
        self.state.store(token, Ordering::Release);
    }

    /// Whether the loan `token` was still open.
    #[inline(always)]
    pub fn reclaim(&self, token: u64) -> bool {
        self.take_from(token)
    }
}
