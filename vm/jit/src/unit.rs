//! One piece of machine code, with all that it refers to. The collector frees it once no frame runs it.

use crate::backend::{Job, Machine};
use crate::exit::Exit;
use crate::ir::Graph;
use jacinth_runtime::bytecode::Pc;
use jacinth_runtime::{CallPoint, Code, Data, Place, Trace, Tracer, Validity, Value, Vm, locations_of};
use std::cell::Cell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

/// Something that compiled code takes for granted, and checks.
pub struct Guess {
    pub code: Code,
    pub pc: Pc,
    pub reason: &'static str,
    pub failures: Cell<u32>,
}

impl Guess {
    /// The reason of an exit that is nobody's fault.
    pub const INTERRUPT: &'static str = "interrupt";
    /// The reason of a draft's exit when it has been used enough.
    pub const OUTGROWN: &'static str = "outgrown";
    /// The reason of an exit at code that had never run.
    pub const UNREACHED: &'static str = "unreached";
}

pub struct Unit {
    pub validity: Rc<Validity>,
    /// The loop at which it is entered.
    pub at: Option<Pc>,
    pub roots: Vec<Value>,
    pub exits: Vec<Exit>,
    pub guesses: Vec<Guess>,
    /// Shared only so that their addresses stay put. The first is the frame's before any call.
    pub points: Vec<Rc<CallPoint>>,
    /// How often a guess may fail before the code is withdrawn.
    pub tolerance: Cell<u32>,
    pub machine: Arc<OnceLock<Result<Machine, String>>>,
}

impl Trace for Unit {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&self.roots);
    }

    fn outside_bytes(&self) -> usize {
        4096 + self.exits.len() * 512
    }
}

impl Unit {
    pub fn job(vm: &Vm, unit: Data<Unit>, graph: Graph) -> Job {
        let name = || locations_of(vm, &[Place::Ruby(unit.validity.code, unit.at.unwrap_or(0))])[0].to_string();
        Job {
            name: crate::backend::has_perf_map().then(name),
            graph,
            unit: unit.value().bits(),
            validity: unit.validity.mask.as_ptr() as usize,
            first_point: Rc::as_ptr(&unit.points[0]) as usize,
            is_loop: unit.at.is_some(),
            is_profiled: vm.on_crossing.get().is_some(),
            result: Arc::downgrade(&unit.machine),
        }
    }
}
