//! The optimising compiler.
//!
//! [`build`] reads bytecode and its profile, under the runtime's lock, and makes an SSA [graph](ir) in which calls and
//! blocks are inlined, constants folded, numbers unboxed and short-lived objects never allocated. [`backend`] turns
//! that into machine code on a thread of its own. Where a guess proves wrong, [`exit`] rebuilds interpreter frames.

mod backend;
mod build;
mod exit;
mod helpers;
mod ir;
#[cfg(test)]
mod tests;
mod unit;

use backend::Backend;
use jacinth_runtime::bytecode::Pc;
use jacinth_runtime::{Code, Compiled, Counter, Entry, Optimizer, Value, Vm};
use unit::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    On,
    /// Compiles nearly at once, and waits for the result. For tests.
    Eager,
    /// Like `Eager`, and compiled code keeps leaving for the interpreter at arbitrary instructions. For tests.
    Deopt,
}

/// Code that has been compiled this often stays in the interpreter.
const MAX_COMPILATIONS: u32 = 40;
/// How many calls or iterations pass between two looks at a compilation that is under way.
const PATIENCE: u32 = 50;

struct Jit {
    mode: Mode,
    backend: Backend,
}

/// Turns the optimiser on for all code that `vm`'s runtime loads from now on.
pub fn install(vm: &Vm, mode: Mode) {
    let (calls, iterations) = if mode == Mode::On { (400, 1500) } else { (3, 4) };
    vm.set_optimizer(Box::new(Jit { mode, backend: Backend::default() }), calls, iterations);
}

impl Jit {
    fn start(&self, vm: &Vm, code: Code, at: Option<Pc>, registers: &[Option<Value>]) -> Option<()> {
        code.compilations.update(|count| count + 1);
        (code.compilations.get() <= MAX_COMPILATIONS).then_some(())?;
        let built = vm.without_collection(|| build::build(vm, code, at, registers, self.mode == Mode::Deopt));
        let (graph, unit) = built.inspect_err(|reason| vm.stats.count_reason("not_compiled", reason)).ok()?;
        unit.tolerance.set(if self.mode == Mode::On { 12 } else { 2 });
        code.compiled.borrow_mut().push(Compiled {
            at,
            entry: None,
            validity: unit.validity.clone(),
            unit: unit.into(),
        });
        code.barrier(vm);
        self.backend.compile(Unit::job(unit, graph), self.mode != Mode::On);
        Some(())
    }
}

impl Optimizer for Jit {
    fn rest(&self) {
        self.backend.rest();
    }

    fn hot(&self, vm: &Vm, code: Code, at: Option<Pc>, registers: &[Option<Value>]) -> Option<Entry> {
        let counter = if at.is_some() { &code.loops_left } else { &code.calls_left };
        let position = || code.compiled.borrow().iter().position(|compiled| compiled.at == at);
        // Building a graph recurses, and must not be what overflows the stack.
        counter.set(PATIENCE);
        if position().is_none()
            && vm.stack_room() > build::STACK_NEEDED
            && self.start(vm, code, at, registers).is_none()
        {
            counter.set(u32::MAX);
        }
        let position = position()?;
        let compiled = &mut code.compiled.borrow_mut()[position];
        let Ok(machine) = compiled.unit.as_data::<Unit>()?.payload().machine.get()? else {
            vm.stats.count_reason("not_compiled", "backend");
            counter.set(u32::MAX);
            return None;
        };
        vm.stats.count(Counter::Compilations);
        compiled.entry = Some(machine.entry);
        match at {
            None => code.entry.set(machine.entry),
            Some(_) => {
                code.loops_left.set(1);
                code.calls_left.update(|left| left.min(2));
            }
        }
        compiled.entry
    }
}
