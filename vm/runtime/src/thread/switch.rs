//! Switching stacks: all of Jacinth's assembly.
//!
//! A switch is a jump, never a call, so it leaves the processor's return predictions paired. It clobbers every
//! register, which makes the compiler save the live ones on the stack that is left.

use std::arch::{asm, naked_asm};
use std::cell::Cell;

/// A suspended stack. The layout, and the word passed in `rdi`, are those of Cranelift's `stack_switch`.
#[derive(Default)]
#[repr(C)]
pub struct Context {
    pub(crate) stack_pointer: Cell<usize>,
    frame_pointer: Cell<usize>,
    resume_at: Cell<usize>,
}

impl Context {
    /// Makes the first switch to this context call `start(argument)`.
    ///
    /// # Safety
    /// `top` is the aligned end of an unused stack.
    pub(crate) unsafe fn prepare(&self, top: usize, start: unsafe extern "C" fn(usize) -> !, argument: usize) {
        // SAFETY: the caller's promise.
        unsafe { ((top - 16) as *mut [usize; 2]).write([argument, start as usize]) };
        self.stack_pointer.set(top - 16);
        self.frame_pointer.set(0);
        self.resume_at.set(trampoline as *const () as usize);
    }
}

#[unsafe(naked)]
unsafe extern "C" fn trampoline() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("mov rdi, [rsp]", "push 0", "jmp [rsp + 16]");
    #[cfg(target_arch = "aarch64")]
    naked_asm!("ldp x0, x1, [sp]", "mov x30, xzr", "br x1");
}

/// Suspends this stack into `from`, and continues `to` with `word`. Gives the word that it is continued with.
///
/// # Safety
/// `to` is suspended or prepared, and nobody else continues it.
#[inline(always)]
pub(crate) unsafe fn switch(from: &Context, to: &Context, mut word: u64) -> u64 {
    // SAFETY: every register is declared clobbered, or is saved and restored here.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        asm!(
            "push rbx", "lea rax, [rip + 2f]", "push rbp", "mov [rsi], rsp", "mov [rsi + 16], rax",
            "mov rsp, [rdx]", "mov rbp, [rdx + 8]", "jmp [rdx + 16]",
            "2:", "pop rbp", "pop rbx",
            inout("rdi") word, in("rsi") from, in("rdx") to,
            lateout("r12") _, lateout("r13") _, lateout("r14") _, lateout("r15") _, clobber_abi("C"),
        );
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        asm!(
            "stp x19, x29, [sp, #-16]!", "mov x3, sp", "adr x4, 2f", "str x3, [x1]", "str x4, [x1, #16]",
            "ldr x3, [x2]", "ldp x29, x4, [x2, #8]", "mov sp, x3", "br x4",
            "2:", "ldp x19, x29, [sp], #16",
            inout("x0") word, in("x1") from, in("x2") to,
            lateout("x20") _, lateout("x21") _, lateout("x22") _, lateout("x23") _, lateout("x24") _, lateout("x25") _,
            lateout("x26") _, lateout("x27") _, lateout("x28") _, clobber_abi("C"),
        );
    }
    word
}

/// Calls `action` with an address below which no caller keeps a value, in memory or in a register.
#[inline(never)]
pub(crate) fn with_saved_registers(action: &mut dyn FnMut(usize)) {
    let mut saved = [0usize; 12];
    // SAFETY: this only stores the callee-saved registers in the array.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        asm!(
            "mov [rax], rbx", "mov [rax + 8], rbp", "mov [rax + 16], r12", "mov [rax + 24], r13", "mov [rax + 32], r14",
            "mov [rax + 40], r15", in("rax") saved.as_mut_ptr(),
        );
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        asm!(
            "stp x19, x20, [x0]", "stp x21, x22, [x0, #16]", "stp x23, x24, [x0, #32]", "stp x25, x26, [x0, #48]",
            "stp x27, x28, [x0, #64]", "str x29, [x0, #80]", in("x0") saved.as_mut_ptr(),
        );
    }
    action(stack_pointer());
    std::hint::black_box(&saved);
}

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: this only reads a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    pointer
}
