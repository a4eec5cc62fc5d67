//! The chain of running frames, which serves backtraces and the methods that look at their caller.
//!
//! Each record lives on the native stack. Compiled code pushes one for all that it has inlined, and points it at a
//! [`CallPoint`] before each call.

use crate::bytecode::{BLOCK, ENV, Instr, Pc, SELF};
use crate::{Code, Data, Env, Method, Proc, Scope, Tracer, Value, Vm};
use std::cell::Cell;

#[repr(C)]
pub struct Frame {
    pub previous: *const Frame,
    /// An instruction's address, or a tagged [`CallPoint`] or [`Method`].
    pub place: Cell<usize>,
}

impl Frame {
    pub const COMPILED: usize = 1;
    pub(crate) const NATIVE: usize = 2;
}

#[repr(C)]
pub struct InterpretedFrame {
    pub(crate) frame: Frame,
    pub(crate) code: Code,
    pub(crate) registers: *mut Value,
    /// Set by compiled code that was entered at a loop, and has handed the frame back.
    pub(crate) handed_back: Cell<Option<crate::Resumption>>,
    /// The count of iterations has run out in this very frame.
    pub(crate) has_looped: Cell<bool>,
}

impl InterpretedFrame {
    /// A frame on top of `vm`'s, at the start of `code`. The caller links it in.
    #[inline(always)]
    pub(crate) fn new(vm: &Vm, code: Code, registers: *mut Value) -> InterpretedFrame {
        let frame = Frame { previous: vm.frame.get(), place: Cell::new(code.body().code.as_ptr() as usize) };
        InterpretedFrame { frame, code, registers, handed_back: Cell::new(None), has_looped: Cell::new(false) }
    }

    pub(crate) fn pc(&self) -> Pc {
        ((self.frame.place.get() - self.code.body().code.as_ptr() as usize) / size_of::<Instr>()) as Pc
    }

    fn register(&self, register: u16) -> Value {
        // SAFETY: the fixed registers always hold values.
        unsafe { *self.registers.add(register.into()) }
    }
}

#[repr(C)]
pub struct CompiledFrame {
    pub frame: Frame,
    /// The `ENV` of the innermost inlined frame that [has its own matches](Code::has_own_matches), if it reads them.
    pub env: Cell<Value>,
}

/// One level of a backtrace.
#[derive(Clone, Copy)]
pub enum Place {
    Ruby(Code, Pc),
    Native(Method),
}

/// A call in compiled code.
pub struct CallPoint {
    /// Innermost first.
    pub places: Box<[Place]>,
    /// Owns the machine code.
    pub unit: Cell<Value>,
}

enum Record<'a> {
    Interpreted(&'a InterpretedFrame),
    Compiled(&'a CompiledFrame, &'a CallPoint),
    Native(Method),
}

/// # Safety
/// `top` is null, or the innermost frame of a stack that outlives the iterator.
unsafe fn records<'a>(top: *const Frame) -> impl Iterator<Item = Record<'a>> {
    // SAFETY: each frame outlives those that it calls, and its tag says what it is part of.
    unsafe {
        let frames = std::iter::successors((!top.is_null()).then_some(top), |&frame| {
            Some((*frame).previous).filter(|frame| !frame.is_null())
        });
        frames.map(|frame| match ((*frame).place.get() & 3, (*frame).place.get() & !3) {
            (Frame::COMPILED, point) => Record::Compiled(&*frame.cast(), &*(point as *const CallPoint)),
            (Frame::NATIVE, method) => Record::Native(Data::cast(Value::from_bits(method as u64))),
            _ => Record::Interpreted(&*frame.cast()),
        })
    }
}

/// # Safety
/// As for `records`.
pub(crate) unsafe fn places(top: *const Frame) -> impl Iterator<Item = Place> {
    // SAFETY: the caller's promise.
    unsafe { records(top) }.flat_map(|record| {
        let (single, inlined) = match record {
            Record::Interpreted(frame) => (Some(Place::Ruby(frame.code, frame.pc())), &[][..]),
            Record::Native(method) => (Some(Place::Native(method)), &[][..]),
            Record::Compiled(_, point) => (None, &*point.places),
        };
        single.into_iter().chain(inlined.iter().copied())
    })
}

/// Keeps the machine code that a stack is running.
///
/// # Safety
/// As for `records`.
pub(crate) unsafe fn trace_frames(top: *const Frame, tracer: &mut Tracer<'_>) {
    // SAFETY: the caller's promise.
    for record in unsafe { records(top) } {
        if let Record::Compiled(_, point) = record {
            tracer.mark(point.unit.get());
        }
    }
}

/// The Ruby frame that called the running native method.
#[derive(Clone, Copy)]
pub struct Caller {
    pub code: Code,
    pub pc: Pc,
    /// `None` in compiled code, which is never code that [needs its frame](crate::bytecode::Flags::needs_frame).
    pub this: Option<Value>,
    pub env: Option<Env>,
    pub scope: Scope,
}

impl Caller {
    /// The scope whose default visibility applies to definitions made here.
    pub fn visibility_scope(&self) -> Option<Scope> {
        self.code.sets_visibility(self.scope).then_some(self.scope)
    }
}

impl Code {
    /// Core Ruby has no `$~` unless it reads one.
    #[inline]
    pub fn has_own_matches(self) -> bool {
        self.body().flags.reads_match || !self.program.is_core
    }
}

/// The scope in force in a frame, given its `BLOCK` register.
pub(crate) fn scope_of(code: Code, block: Value) -> Scope {
    block.as_proc().filter(|_| code.body().is_closure()).and_then(Proc::scope).unwrap_or(code.scope)
}

impl Vm {
    /// Makes `frame` the innermost, only once it is written: the profiler's signal handler may read it at any time.
    #[inline(always)]
    pub(crate) fn link_frame<T>(&self, frame: &T) {
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
        self.frame.set(std::ptr::from_ref(frame).cast());
    }

    /// Runs `action` under a frame for `method`.
    #[inline(always)]
    pub fn in_native_frame<T>(&self, method: Method, action: impl FnOnce() -> T) -> T {
        let frame =
            Frame { previous: self.frame.get(), place: Cell::new(method.value().bits() as usize | Frame::NATIVE) };
        self.link_frame(&frame);
        let result = action();
        self.frame.set(frame.previous);
        result
    }

    /// The running frames, innermost first.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        // SAFETY: the frames are this stack's callers.
        unsafe { places(self.frame.get()) }
    }

    /// The innermost Ruby frame, core Ruby included.
    #[inline]
    pub fn caller(&self) -> Option<Caller> {
        self.callers().next()
    }

    /// The environment of the frame on whose behalf the running native method matches, if that frame reads `$~`.
    #[inline]
    pub(crate) fn match_reader(&self) -> Option<Env> {
        let mut is_forwarded = false;
        let mut settles = |code: Code| {
            is_forwarded |= code.body().flags.forwards_call;
            (code.has_own_matches() || !is_forwarded).then_some(code.body().flags.reads_match)
        };
        // SAFETY: the frames are this stack's callers.
        let found = unsafe { records(self.frame.get()) }.find_map(|record| match record {
            Record::Native(_) => None,
            Record::Interpreted(frame) => settles(frame.code).map(|reads| reads.then(|| frame.register(ENV))),
            Record::Compiled(frame, point) => point.places.iter().find_map(|place| {
                let Place::Ruby(code, _) = *place else { return None };
                settles(code).map(|reads| reads.then(|| frame.env.get()))
            }),
        });
        found??.as_env()
    }

    /// The Ruby frames, innermost first; of compiled code, only the innermost that it has inlined.
    #[inline]
    pub fn callers(&self) -> impl Iterator<Item = Caller> {
        // SAFETY: the frames are this stack's callers.
        unsafe { records(self.frame.get()) }.filter_map(|record| match record {
            Record::Native(_) => None,
            Record::Interpreted(frame) => Some(Caller {
                code: frame.code,
                pc: frame.pc(),
                this: Some(frame.register(SELF)),
                env: frame.register(ENV).as_env(),
                scope: scope_of(frame.code, frame.register(BLOCK)),
            }),
            Record::Compiled(frame, point) => point.places.iter().find_map(|place| {
                let Place::Ruby(code, pc) = *place else { return None };
                let env = if code.body().flags.reads_match { frame.env.get().as_env() } else { None };
                Some(Caller { code, pc, this: None, env, scope: code.scope })
            }),
        })
    }
}
