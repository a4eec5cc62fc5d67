//! Address space that becomes memory only when it is touched.

use std::io;

pub struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    pub fn new(len: usize) -> io::Result<Mapping> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping overlaps nothing.
        match unsafe { libc::mmap(std::ptr::null_mut(), len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Mapping { start: start as usize, len }),
        }
    }

    /// A mapping whose lowest `guard` bytes fault when touched.
    pub fn guarded(len: usize, guard: usize) -> io::Result<Mapping> {
        let mapping = Mapping::new(len)?;
        // SAFETY: nothing refers to the new mapping yet.
        match unsafe { libc::mprotect(mapping.start as *mut _, guard.min(len), libc::PROT_NONE) } {
            0 => Ok(mapping),
            _ => Err(io::Error::last_os_error()),
        }
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.start + self.len
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn prefer_huge_pages_from(&self, offset: usize) {
        assert!(offset <= self.len);
        // SAFETY: the range is inside the mapping, and the advice changes no contents.
        unsafe { libc::madvise((self.start + offset) as *mut _, self.len - offset, libc::MADV_HUGEPAGE) };
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn prefer_huge_pages_from(&self, _: usize) {}

    /// Gives the memory of an unused range back to the system.
    pub(crate) fn discard(&self, offset: usize, len: usize) {
        assert!(offset + len <= self.len);
        // SAFETY: the range is inside the mapping, and its contents are dead.
        unsafe { libc::madvise((self.start + offset) as *mut _, len, libc::MADV_DONTNEED) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and whatever pointed into it borrowed from its owner.
        unsafe { libc::munmap(self.start as *mut _, self.len) };
    }
}

/// The bytes of memory that the machine has.
pub(crate) fn physical_memory() -> usize {
    // SAFETY: neither query touches memory.
    let (pages, size) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    usize::try_from(pages.saturating_mul(size)).unwrap_or(usize::MAX)
}
