//! The optimising compiler.
//!
//! [`build`] reads bytecode and its profile, under the runtime's lock, and makes an SSA [graph](ir) in which calls and
//! blocks are inlined, constants folded, numbers unboxed and short-lived objects never allocated. [`backend`] turns
//! that into machine code on a thread of its own. Where a guess proves wrong, [`exit`] rebuilds interpreter frames.
//!
//! Inlining a call saves nanoseconds and costs a millisecond to compile, which most code never repays. So hot code is
//! first compiled as a *draft*, which inlines only accessors and iterators and counts its own calls and iterations. It
//! is compiled in full once that count runs out.

mod backend;
mod build;
mod exit;
mod helpers;
mod ir;
#[cfg(test)]
mod tests;
mod unit;

pub use backend::release_scratch_with;

use backend::Backend;
use build::Request;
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

/// When things happen.
struct Pace {
    /// The calls, and the iterations, that make code hot.
    hot: (u32, u32),
    /// How many calls and iterations a draft serves.
    draft: i64,
    /// How often a guess may fail before its code is withdrawn.
    tolerance: u32,
}

impl Mode {
    fn pace(self) -> Pace {
        match self {
            Mode::On => Pace { hot: (300, 1000), draft: 20_000, tolerance: 12 },
            Mode::Eager | Mode::Deopt => Pace { hot: (3, 4), draft: 5, tolerance: 2 },
        }
    }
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
    let (calls, iterations) = mode.pace().hot;
    vm.set_optimizer(Box::new(Jit { mode, backend: Backend::default() }), calls, iterations);
}

/// Has each piece of machine code listed, by the name of its Ruby method, where `perf` looks for such names.
pub fn write_perf_map() -> std::io::Result<()> {
    backend::open_perf_map()
}

/// The latest unit for the start of `code`, or for its loop `at`.
fn latest(code: Code, at: Option<Pc>) -> Option<Compiled> {
    code.compiled.borrow().iter().rfind(|compiled| compiled.at == at).cloned()
}

impl Jit {
    /// Says whether it is worth asking again.
    fn start(&self, vm: &Vm, code: Code, at: Option<Pc>) -> bool {
        // Building a graph recurses, and must not be what overflows the stack.
        if vm.stack_room() <= build::STACK_NEEDED {
            return true;
        }
        code.compilations.update(|count| count + 1);
        if code.compilations.get() > MAX_COMPILATIONS {
            return false;
        }
        let request = Request { code, at, is_draft: !code.outgrew_draft.get(), is_fickle: self.mode == Mode::Deopt };
        let built = vm.without_collection(|| build::build(vm, request));
        let Ok((graph, unit)) = built.inspect_err(|reason| vm.stats.count_reason("not_compiled", reason)) else {
            return false;
        };
        unit.tolerance.set(self.mode.pace().tolerance);
        unit.validity.uses_left.set(self.mode.pace().draft);
        code.compiled.borrow_mut().push(Compiled {
            at,
            entry: None,
            validity: unit.validity.clone(),
            unit: unit.into(),
        });
        code.barrier(vm);
        self.backend.compile(Unit::job(vm, unit, graph), self.mode != Mode::On);
        true
    }

    /// Puts the latest unit to use, in place of any draft, if its machine code is ready. The error is a failure to
    /// make that.
    fn adopt(&self, vm: &Vm, code: Code, at: Option<Pc>) -> Result<Option<Entry>, ()> {
        let Some(compiled) = latest(code, at) else { return Ok(None) };
        let Some(machine) = compiled.unit.as_data::<Unit>().and_then(|unit| unit.payload().machine.get()) else {
            return Ok(None);
        };
        let entry = Some(machine.as_ref().map_err(|_| vm.stats.count_reason("not_compiled", "backend"))?.entry);
        if compiled.entry.is_none() {
            vm.stats.count(Counter::Compilations);
            let mut all = code.compiled.borrow_mut();
            all.retain(|other| other.at != at);
            all.push(Compiled { entry, ..compiled });
        }
        match at {
            None => entry.into_iter().for_each(|entry| code.entry.set(entry)),
            Some(_) => code.loops_left.set(1),
        }
        Ok(entry)
    }
}

impl Optimizer for Jit {
    fn hot(&self, vm: &Vm, code: Code, at: Option<Pc>) -> Option<Entry> {
        let counter = if at.is_some() { &code.loops_left } else { &code.calls_left };
        counter.set(PATIENCE);
        let has_hope = latest(code, at).is_some() || self.start(vm, code, at);
        let adopted = self.adopt(vm, code, at);
        if !has_hope || adopted.is_err() {
            counter.set(u32::MAX);
        }
        adopted.unwrap_or(None)
    }

    fn outgrown(&self, vm: &Vm, code: Code, at: Option<Pc>, draft: Value) -> bool {
        code.outgrew_draft.set(true);
        let is_latest = latest(code, at).is_some_and(|compiled| compiled.unit == draft);
        (!is_latest || self.start(vm, code, at)) && self.adopt(vm, code, at).is_ok()
    }

    fn rest(&self) {
        self.backend.rest();
    }
}
