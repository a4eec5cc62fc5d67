//! The register interpreter. It also gathers the profile that the optimiser works from.
//!
//! Each Ruby frame is one native frame, with its registers on the native stack unless they are many, so interpreted, compiled and native
//! methods call each other alike. Registers start out unwritten: the compiler never reads one before writing it.

mod definition;
mod literal;
mod operations;
mod operator;
mod service;

pub use operator::{floor_div, floor_mod};

use crate::bytecode::{BLOCK, BodyKind, ENV, FIRST_PARAM, HandlerKind, Instr, Pc, Reg, SELF, Span, Test};
use crate::{
    Array, CallSite, Code, Env, Hash, InterpretedFrame, Jump, JumpKind, Lookup, ORPHAN, Proc, Range, Result, Unwind,
    Value, Vm,
};

use std::mem::MaybeUninit;

/// Where a frame that compiled code hands back goes on.
#[derive(Clone, Copy, PartialEq)]
pub enum Resumption {
    /// The instruction has yet to run.
    Before,
    /// The instruction has run, and its outcome is at hand.
    After,
}

/// The [`Entry`](crate::Entry) of code that is not compiled.
pub(crate) unsafe extern "C" fn enter(
    vm: &Vm,
    code: Code,
    this: Value,
    params: *const Value,
    block: Value,
) -> Result<Value> {
    vm.contain_panic(|| {
        code.calls_left.update(|left| left.saturating_sub(1));
        if code.calls_left.get() == 0
            && let Some(entry) = ask_optimizer(vm, code, None)
        {
            // SAFETY: the machine code takes the same arguments.
            return unsafe { entry(vm, code, this, params, block) };
        }
        // SAFETY: the caller's promise.
        unsafe { vm.interpret(code, this, params, block) }
    })
}

impl Vm {
    /// Runs `code` in the interpreter, whether or not it has been compiled.
    ///
    /// # Safety
    /// `params` points to one value for each parameter.
    #[inline(always)]
    pub unsafe fn interpret(&self, code: Code, this: Value, params: *const Value, block: Value) -> Result<Value> {
        let body = code.body();
        with_frame(self, code, |frame| {
            let env = block.as_proc().filter(|_| body.is_closure()).map_or(Value::NIL, Proc::env);
            // SAFETY: the frame has the fixed registers and one for each parameter, and the caller passes as many values.
            unsafe {
                frame.registers.cast::<[Value; 3]>().write([this, block, env]);
                (0..body.params.slots()).for_each(|index| {
                    frame.registers.add(usize::from(FIRST_PARAM) + index).write_volatile(*params.add(index))
                });
            }
            self.poll()?;
            run(self, frame, 0)
        })
    }
}

#[cold]
fn ask_optimizer(vm: &Vm, code: Code, at: Option<Pc>) -> Option<crate::Entry> {
    let Some(optimizer) = vm.optimizer.get() else {
        code.calls_left.set(u32::MAX);
        code.loops_left.set(u32::MAX);
        return None;
    };
    optimizer.hot(vm, code, at)
}

#[inline(always)]
fn with_frame(vm: &Vm, code: Code, action: impl FnOnce(&InterpretedFrame) -> Result<Value>) -> Result<Value> {
    let enter = |registers: *mut Value| {
        let frame = InterpretedFrame::new(vm, code, registers);
        vm.link_frame(&frame);
        let result = action(&frame);
        vm.frame.set(frame.frame.previous);
        result
    };
    let mut few = MaybeUninit::<[Value; 24]>::uninit();
    let registers = match usize::from(code.body().registers) {
        0..=24 => few.as_mut_ptr().cast(),
        count => vm.allocate_storage(jacinth_heap::Space::Values, count * size_of::<Value>()) as *mut Value,
    };
    enter(registers)
}

impl InterpretedFrame {
    fn restore(&self, pc: Pc, registers: &[Option<Value>]) {
        assert!(registers.len() <= self.code.body().registers.into());
        // SAFETY: as just checked.
        unsafe { std::ptr::copy_nonoverlapping(registers.as_ptr(), self.registers.cast(), registers.len()) };
        self.frame.place.set(&raw const self.code.body().code[pc as usize] as usize);
    }

    /// Gives this frame, which compiled code took over at a loop, back to the interpreter. Like [`Vm::resume`], but the
    /// result must be returned to the interpreter.
    pub fn hand_back(
        &self,
        vm: &Vm,
        pc: Pc,
        registers: &[Option<Value>],
        running: Option<&mut dyn FnMut() -> Result<Value>>,
    ) -> Result<Value> {
        self.restore(pc, registers);
        self.handed_back.set(Some(if running.is_some() { Resumption::After } else { Resumption::Before }));
        vm.frame.set(std::ptr::from_ref(self).cast());
        running.map_or(Ok(Value::NIL), |running| running())
    }
}

impl Vm {
    /// Interprets the rest of a frame that compiled code has given up. With `running`, the instruction at `pc` is under
    /// way, and that gives its outcome.
    pub fn resume(
        &self,
        code: Code,
        pc: Pc,
        registers: &[Option<Value>],
        running: Option<&mut dyn FnMut() -> Result<Value>>,
    ) -> Result<Value> {
        with_frame(self, code, |frame| {
            frame.restore(pc, registers);
            let next = running.map_or(Ok(pc), |running| complete(self, frame, running()))?;
            run(self, frame, next)
        })
    }
}

/// Applies the outcome of the frame's current instruction, and gives the next.
fn complete(vm: &Vm, frame: &InterpretedFrame, outcome: Result<Value>) -> Result<Pc> {
    let pc = frame.pc();
    let value = match outcome {
        Ok(value) => value,
        Err(unwind) => return catch(vm, frame, unwind),
    };
    frame.code.body().code[pc as usize].operands(|operand| {
        if let crate::bytecode::Operand::Write(dst) = operand {
            Registers(frame.registers).set(dst, value);
        }
    });
    Ok(pc + 1)
}

/// Finds the handler for what is thrown at the frame's current instruction.
#[inline(never)]
fn catch(vm: &Vm, frame: &InterpretedFrame, unwind: Unwind) -> Result<Pc> {
    let (registers, thrown) = (Registers(frame.registers), vm.thrown.get());
    let jump = thrown.as_data::<Jump>();
    let aimed_here =
        |kind| jump.filter(|jump| jump.kind == kind && jump.tag == registers.get(ENV)).map(|jump| jump.value);
    for handler in frame.code.body().handlers_at(frame.pc()) {
        let caught = match handler.kind {
            HandlerKind::Rescue => jump.is_none().then_some(thrown),
            HandlerKind::Ensure => Some(thrown),
            HandlerKind::Break => aimed_here(JumpKind::Break),
            HandlerKind::Return => aimed_here(JumpKind::Return).or_else(|| {
                registers.get(ENV).header()?.set(ORPHAN, true);
                None
            }),
        };
        if let Some(caught) = caught {
            vm.take_thrown(unwind);
            registers.set(handler.dst, caught);
            return Ok(handler.target);
        }
    }
    Err(unwind)
}

#[derive(Clone, Copy)]
struct Registers(*mut Value);

impl Registers {
    #[inline(always)]
    fn get(self, reg: Reg) -> Value {
        // SAFETY: the compiler names only registers that the frame has, and has written.
        unsafe { *self.0.add(reg.into()) }
    }

    #[inline(always)]
    fn set(self, reg: Reg, value: impl Into<Value>) {
        // SAFETY: the compiler names only registers that the frame has.
        unsafe { self.0.add(reg.into()).write(value.into()) }
    }

    #[inline(always)]
    fn span<'a>(self, span: Span) -> &'a [Value] {
        // SAFETY: as for `get`. The slice is used only during one instruction, before its result is written.
        unsafe { std::slice::from_raw_parts(self.0.add(span.start.into()), span.len.into()) }
    }
}

enum AtLoop {
    Continue(Pc),
    Return(Value),
}

/// Goes on in machine code from a hot loop, if there is any.
#[cold]
fn enter_loop(vm: &Vm, frame: &InterpretedFrame) -> Result<AtLoop> {
    let (code, pc, registers) = (frame.code, frame.pc(), Registers(frame.registers));
    let known = code.compiled.borrow().iter().find(|compiled| compiled.at == Some(pc)).map(|compiled| compiled.entry);
    // Short loops that add up only make their method hot. Code for the loop itself is for one that goes on and on.
    code.calls_left.update(|left| left.min(2));
    if known.is_none() && !frame.has_looped.replace(true) {
        code.loops_left.set(vm.thresholds.get().1);
        return Ok(AtLoop::Continue(pc + 1));
    }
    let Some(entry) = known.flatten().or_else(|| ask_optimizer(vm, code, Some(pc))) else {
        return Ok(AtLoop::Continue(pc + 1));
    };
    vm.frame.set(frame.frame.previous);
    // SAFETY: code that is entered at a loop takes the frame's registers, and the frame itself in place of a block.
    let outcome = unsafe {
        entry(vm, code, registers.get(SELF), frame.registers, Value::from_bits(std::ptr::from_ref(frame) as u64 | 1))
    };
    vm.frame.set(std::ptr::from_ref(frame).cast());
    match frame.handed_back.take() {
        None => outcome.map(AtLoop::Return),
        Some(Resumption::Before) => {
            // The loop's own head must not send the frame straight back.
            code.loops_left.update(|left| left.max(2));
            Ok(AtLoop::Continue(frame.pc()))
        }
        Some(Resumption::After) => complete(vm, frame, outcome).map(AtLoop::Continue),
    }
}

#[inline(never)]
fn run(vm: &Vm, frame: &InterpretedFrame, start: Pc) -> Result<Value> {
    let (code, r) = (frame.code, Registers(frame.registers));
    let (caches, first) = (code.caches(vm), code.body().code.as_ptr());
    let at = |pc: Pc| first.wrapping_add(pc as usize);
    // SAFETY: the compiler names only sites that the body has.
    let site = |index: u32| -> &CallSite { unsafe { caches.calls.get_unchecked(index as usize) } };
    // SAFETY: every body ends in an instruction that does not fall through, and jumps stay inside it.
    let fetch = |instr: *const Instr| unsafe { &*instr };
    let mut next = at(start);
    loop {
        macro_rules! attempt {
            ($outcome:expr) => {
                match $outcome {
                    Ok(value) => value,
                    Err(unwind) => {
                        next = at(catch(vm, frame, unwind)?);
                        continue;
                    }
                }
            };
        }
        macro_rules! call {
            ($dst:expr, $site:expr, $lookup:expr, $receiver:expr) => {{
                let (site, shape) = (site($site), site($site).shape());
                let block = shape.block.and_then(|block| r.get(block).as_proc());
                r.set($dst, attempt!(site.call(vm, (code, r.get(SELF), $lookup), $receiver, r.span(shape.args), block)))
            }};
        }
        // An operator is often followed by a branch on its result, and so saves that a dispatch.
        macro_rules! operator {
            ($op:expr, $dst:expr, $lhs:expr, $rhs:expr, $site:expr) => {{
                let (site, lhs, rhs) = (site($site), $lhs, $rhs);
                let value = match operator::answer(vm, site, $op, lhs, rhs) {
                    Some(value) => value,
                    None => attempt!(site.call_operator(vm, code, r.get(SELF), lhs, rhs)),
                };
                r.set($dst, value);
                if let Instr::Branch { test: Test::Falsy, src, target } = *fetch(next)
                    && src == $dst
                {
                    next = if value.is_truthy() { next.wrapping_add(1) } else { at(target) };
                }
            }};
        }

        frame.frame.place.set(next as usize);
        let instr = fetch(next);
        next = next.wrapping_add(1);
        match *instr {
            Instr::Move { dst, src } => r.set(dst, r.get(src)),
            Instr::Load { dst, value } => r.set(dst, vm.special(value)),
            Instr::LoadInt { dst, value } => {
                r.set(dst, value);
                if let Instr::Operator { op, dst: result, lhs, rhs, site: index } = *fetch(next)
                    && rhs == dst
                {
                    frame.frame.place.set(next as usize);
                    next = next.wrapping_add(1);
                    operator!(op, result, r.get(lhs), Value::from(value), index);
                }
            }
            Instr::LoadLiteral { dst, literal } => r.set(dst, attempt!(code.literal(vm, literal))),
            Instr::CopyLiteral { dst, literal } => r.set(dst, vm.copy_literal(attempt!(code.literal(vm, literal)))),
            Instr::NewEnv {} => {
                let strict = match code.body().kind {
                    BodyKind::Method | BodyKind::File => true,
                    BodyKind::Class => false,
                    BodyKind::Block | BodyKind::Eval => r.get(BLOCK).as_proc().is_some_and(Proc::is_lambda),
                };
                r.set(ENV, Env::new(vm, code, r.get(ENV), strict));
            }
            // SAFETY: the compiler worked the position out for this frame.
            Instr::GetVar { dst, depth, slot } => r.set(dst, unsafe { Env::reach(r.get(ENV), depth, slot) }.1.get()),
            Instr::SetVar { src, depth, slot } => {
                // SAFETY: as above.
                let (env, slot) = unsafe { Env::reach(r.get(ENV), depth, slot) };
                slot.set(r.get(src));
                vm.barrier_for(env, r.get(src));
            }
            Instr::GetIvar { dst, site } => r.set(dst, caches.ivars[site as usize].get(vm, r.get(SELF))),
            Instr::HasIvar { dst, site } => r.set(dst, caches.ivars[site as usize].is_set(vm, r.get(SELF))),
            Instr::SetIvar { src, site } => attempt!(caches.ivars[site as usize].set(vm, r.get(SELF), r.get(src))),
            Instr::GetGlobal { quiet, dst, site } => {
                let (name, global) = &caches.globals[site as usize];
                if !quiet && !global.is_defined() {
                    attempt!(vm.warn_of_unset_global(*name));
                }
                r.set(dst, attempt!(global.get(vm)));
            }
            Instr::SetGlobal { src, site } => {
                let (name, global) = &caches.globals[site as usize];
                attempt!(global.assign(vm, *name, r.get(src)));
            }
            Instr::GetConstant { dst, site } => {
                r.set(dst, attempt!(caches.constants[site as usize].get(vm, code, None)))
            }
            Instr::GetConstantIn { dst, scope, site } => {
                r.set(dst, attempt!(caches.constants[site as usize].get(vm, code, Some(r.get(scope)))));
            }
            Instr::GetClassVariable { dst, site } => {
                r.set(dst, attempt!(caches.constants[site as usize].access_class_variable(vm, code, None)))
            }
            Instr::SetClassVariable { src, site } => {
                attempt!(caches.constants[site as usize].access_class_variable(vm, code, Some(r.get(src))));
            }
            Instr::Call { dst, receiver, site: index } => call!(dst, index, Lookup::Ordinary, r.get(receiver)),
            Instr::Super { dst, site: index } => call!(dst, index, Lookup::Super, r.get(SELF)),
            Instr::Operator { op, dst, lhs, rhs, site: index } => operator!(op, dst, r.get(lhs), r.get(rhs), index),
            Instr::Yield { dst, block, site: index } => {
                r.set(dst, attempt!(site(index).call_block(vm, code, r.get(block), r.span(site(index).shape().args))));
            }
            Instr::ToString { dst, src, site: index } => {
                r.set(dst, attempt!(site(index).stringify(vm, code, r.get(src))))
            }
            Instr::ToProc { dst, src } => r.set(dst, attempt!(vm.to_block(code, r.get(src)))),
            Instr::NewBlock { lambda, dst, child } => {
                let scope = r.get(BLOCK).as_proc().filter(|_| code.body().is_closure()).and_then(Proc::scope);
                r.set(dst, Proc::new(vm, code.child(vm, child), r.get(SELF), r.get(ENV), scope, lambda));
            }
            Instr::Orphan { block } => r.get(block).header().into_iter().for_each(|header| header.set(ORPHAN, true)),
            Instr::NewArray { dst, items } => {
                r.set(dst, if items.len == 0 { Array::new(vm) } else { Array::from_slice(vm, r.span(items)) })
            }
            Instr::NewHash { dst, items } => r.set(dst, attempt!(Hash::from_pairs(vm, r.span(items)))),
            Instr::NewRange { exclusive, dst, first, last } => {
                r.set(dst, attempt!(Range::new(vm, r.get(first), r.get(last), exclusive)))
            }
            Instr::Concat { dst, parts } => r.set(dst, attempt!(vm.concat(code, r.span(parts)))),
            Instr::Destructure { dst, src } => r.set(dst, attempt!(vm.destructure(r.get(src)))),
            Instr::Element { dst, array, index } => {
                r.set(dst, r.get(array).as_array().and_then(|array| array.get(index.into())))
            }
            Instr::Service { service, dst, args } => {
                if service == crate::bytecode::Service::ArraySplat {
                    caches.note_splat(frame.pc(), r.span(args)[1]);
                }
                r.set(dst, attempt!(vm.serve(service, code, r.get(SELF), r.get(BLOCK), r.span(args))))
            }
            Instr::DefineMethod { dst, target, child } => {
                r.set(dst, attempt!(vm.define_from_code(code, r.get(BLOCK), r.get(target), child)))
            }
            Instr::RunBody { dst, module, child } => {
                r.set(dst, attempt!(vm.run_class_body(code, r.get(BLOCK), r.get(module), child)))
            }
            Instr::Jump { target } => next = at(target),
            Instr::Branch { test, src, target } => {
                if r.get(src).passes(test) {
                    next = at(target);
                }
            }
            Instr::Loop {} => {
                attempt!(vm.poll());
                code.loops_left.update(|left| left.saturating_sub(1));
                if code.loops_left.get() == 0 {
                    match enter_loop(vm, frame)? {
                        AtLoop::Continue(pc) => next = at(pc),
                        AtLoop::Return(value) => return Ok(value),
                    }
                }
            }
            Instr::Return { src } => return Ok(r.get(src)),
            Instr::BlockReturn { src } => next = at(catch(vm, frame, vm.return_from_block(r.get(ENV), r.get(src)))?),
            Instr::Break { src } => next = at(catch(vm, frame, vm.break_from_block(r.get(BLOCK), r.get(src)))?),
            Instr::Rethrow { src } => next = at(catch(vm, frame, vm.rethrow(r.get(src)))?),
        }
    }
}

impl Value {
    #[inline(always)]
    pub fn passes(self, test: Test) -> bool {
        match test {
            Test::Truthy => self.is_truthy(),
            Test::Falsy => !self.is_truthy(),
            Test::Nil => self.is_nil(),
            Test::NotNil => !self.is_nil(),
            Test::Defined => self != Value::UNDEFINED,
            Test::Lambda => self.as_proc().is_some_and(Proc::is_lambda),
        }
    }
}
