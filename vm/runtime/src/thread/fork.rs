//! `fork`, after which only the calling thread is left.

use crate::Vm;

impl Vm {
    /// Gives the child's process id, or zero in the child.
    pub fn fork(&self) -> std::io::Result<libc::pid_t> {
        self.optimizer.get().inspect(|optimizer| optimizer.rest());
        // Holding both mutexes means that no thread which the child lacks holds either.
        let (mut queue, bell) = (self.lock.queue(), self.port.doorbell.bell());
        // SAFETY: this thread holds the runtime's lock, so no other is in the middle of changing Ruby's state.
        let child = unsafe { libc::fork() };
        let error = std::io::Error::last_os_error();
        if child == 0 {
            queue.waiters.clear();
        }
        drop((queue, bell));
        if child == 0 {
            let current = self.current_thread();
            self.threads.replace(vec![current]).into_iter().for_each(|thread| thread.is_alive.set(thread == current));
            self.contexts.replace(vec![self]);
        }
        if child < 0 { Err(error) } else { Ok(child) }
    }
}
