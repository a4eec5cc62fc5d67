//! From bytecode to an optimised graph, in one abstract run.
//!
//! The builder follows the bytecode as the interpreter would, on symbolic values. It steps into the calls that it can
//! predict, folds what is constant, keeps numbers unboxed, and allocates an object only on a path where it escapes. At a
//! loop it assumes the best; where the loop's end proves that wrong, it notes a hint and runs again.
//!
//! No Ruby code runs, and nothing is collected, while a graph is built.

mod blocks;
mod calls;
mod foreign;
mod guards;
mod instructions;
mod intrinsics;
mod loops;
mod merge;
mod numbers;
mod objects;
mod state;
mod values;
mod variables;

use crate::exit::Exit;
use crate::ir::{Block, BlockId, End, Graph, Node, Op, Rep, Val, Width};
use crate::unit::{Guess, Unit};
use jacinth_runtime::bytecode::{BLOCK, Body, ENV, FIRST_PARAM, Instr, Liveness, Operand, Pc, Reg, SELF};
use jacinth_runtime::{Assumption, CallPoint, Code, Data, FastMap, Kind, Place, ProcCell, Validity, Value, Vm};
use loops::{Header, Hints};
use state::{Edge, Fact, Frame, State};
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::rc::Rc;

/// More than building a graph takes of the native stack.
pub const STACK_NEEDED: usize = 400 << 10;
const MAX_BYTECODE: usize = 4000;
const MAX_PASSES: usize = 60;

type Dependency<'a> = (&'a Assumption, Box<dyn Fn(&Vm) -> bool>);

/// What the builder keeps about a frame while it is inside it.
#[derive(Default)]
struct Activation {
    /// Stands for the chain of calls that leads here, in every pass.
    path: u64,
    pending: BTreeMap<Pc, Vec<Edge>>,
    /// Jumps back to a loop that was entered in its middle.
    postponed: BTreeMap<Pc, Vec<Edge>>,
    headers: FastMap<Pc, Header>,
    returns: Vec<Edge>,
}

/// What holds for a value wherever it is defined.
#[derive(Clone, Copy)]
struct Note {
    range: (i64, i64),
    /// The tagged value that this was unboxed from.
    boxed: Option<Val>,
    /// For a virtual object: names it in every pass.
    origin: u64,
}

struct Builder<'a> {
    vm: &'a Vm,
    graph: Graph,
    notes: Vec<Note>,
    constants: FastMap<(u64, Rep), Val>,
    block: BlockId,
    /// Whether control can reach the current block.
    is_live: bool,
    state: State,
    activations: Vec<Activation>,
    /// While set, failed checks go here and not to the interpreter.
    fallback: Option<Vec<Edge>>,
    /// The offsets that have been stored to, with `None` for a call.
    writes: Vec<Option<i32>>,
    /// Bytecode inlined so far.
    inlined: usize,
    /// Counts what the current instruction has inlined or created, to tell those apart.
    serial: u32,
    request: Request,
    hints: &'a mut Hints,
    liveness: &'a mut FastMap<*const Body, Rc<Liveness>>,
    roots: Vec<Value>,
    exits: Vec<Exit>,
    guesses: Vec<Guess>,
    points: Vec<Rc<CallPoint>>,
    dependencies: Vec<Dependency<'a>>,
}

fn is_compilable(body: &Body) -> bool {
    !body.flags.needs_frame && body.code.len() <= MAX_BYTECODE && body.registers <= 500
}

#[derive(Clone, Copy)]
pub struct Request {
    pub code: Code,
    /// The loop to enter at; `None` for the code's start.
    pub at: Option<Pc>,
    pub is_draft: bool,
    /// The code may leave for the interpreter before any instruction.
    pub is_fickle: bool,
}

/// The error is the reason for giving up.
pub fn build(vm: &Vm, request: Request) -> Result<(Graph, Data<Unit>), &'static str> {
    let Request { code, at, .. } = request;
    let defines =
        || code.body().code.iter().any(|instr| matches!(instr, Instr::DefineMethod { .. } | Instr::RunBody { .. }));
    if !is_compilable(code.body()) || (at.is_none() && defines()) {
        return Err("unsuitable");
    }
    let (mut hints, mut liveness) = (Hints::default(), FastMap::default());
    for _ in 0..MAX_PASSES {
        let mut builder = Builder::new(vm, request, &mut hints, &mut liveness);
        builder.root(code, at);
        if !std::mem::take(&mut builder.hints.changed) {
            return Ok(builder.finish());
        }
    }
    Err("unstable_loops")
}

impl<'a> Builder<'a> {
    fn new(
        vm: &'a Vm,
        request: Request,
        hints: &'a mut Hints,
        liveness: &'a mut FastMap<*const Body, Rc<Liveness>>,
    ) -> Self {
        Builder {
            vm,
            graph: Graph { blocks: vec![Block::default()], ..Graph::default() },
            notes: Vec::new(),
            constants: FastMap::default(),
            block: BlockId(0),
            is_live: true,
            state: State::default(),
            activations: Vec::new(),
            fallback: None,
            writes: Vec::new(),
            inlined: 0,
            serial: 0,
            request,
            hints,
            liveness,
            roots: Vec::new(),
            exits: Vec::new(),
            guesses: Vec::new(),
            points: Vec::new(),
            dependencies: Vec::new(),
        }
    }

    fn root(&mut self, code: Code, at: Option<Pc>) {
        self.call_point(Vec::new());
        let [this, params, block] = [(2, Rep::Tagged), (3, Rep::Raw), (4, Rep::Tagged)]
            .map(|(index, rep)| self.node(Op::Argument(index), rep, &[]));
        let load =
            |this: &mut Self, index: usize| this.emit(Op::Load(index as i32 * 8, Width::Word), Rep::Tagged, &[params]);
        let frame = match at {
            None => {
                let params: Vec<_> = (0..code.body().params.slots()).map(|index| load(self, index)).collect();
                self.new_frame(code, this, block, &params)
            }
            Some(pc) => {
                let liveness = self.liveness(code);
                let live = |reg: Reg| liveness.before(pc).contains(reg).then(|| load(self, reg.into()));
                let registers = (0..code.body().registers).map(live).collect();
                Frame { code, pc, registers, result: None }
            }
        };
        for edge in self.translate(frame) {
            self.enter(edge);
            let result = self.take_result();
            let result = self.tagged(result);
            self.end(End::Return(result));
        }
    }

    fn new_frame(&mut self, code: Code, this: Val, block: Val, params: &[Val]) -> Frame {
        let mut registers = vec![None; code.body().registers.into()];
        let env = if code.body().is_closure() {
            self.learn(block, |fact| *fact = Fact { is_heap: true, kind: Some(Kind::Proc), ..*fact });
            self.fixed_field(block, std::mem::offset_of!(ProcCell, env))
        } else {
            self.value(Value::NIL)
        };
        [(SELF, this), (BLOCK, block), (ENV, env)]
            .into_iter()
            .for_each(|(reg, val)| registers[usize::from(reg)] = Some(val));
        params.iter().enumerate().for_each(|(index, &param)| registers[usize::from(FIRST_PARAM) + index] = Some(param));
        Frame { code, pc: 0, registers, result: None }
    }

    fn finish(mut self) -> (Graph, Data<Unit>) {
        let Request { code, at, .. } = self.request;
        self.graph.remove_dead_code();
        let validity = Validity::new(code);
        self.dependencies.into_iter().for_each(|(assumption, fact)| assumption.depend(&validity, fact));
        let Builder { vm, graph, roots, exits, guesses, points, .. } = self;
        let unit = Data::internal(
            vm,
            Unit { validity, at, roots, exits, guesses, points, tolerance: 0.into(), machine: <_>::default() },
        );
        unit.points.iter().for_each(|point| point.unit.set(unit.into()));
        (graph, unit)
    }

    /// Runs through one frame, and gives the edges on which it returns, each with its result and without the frame.
    fn translate(&mut self, frame: Frame) -> Vec<Edge> {
        let (code, start, path) = (frame.code, frame.pc, self.identity());
        let (body, serial, fallback) = (code.body(), self.serial, self.fallback.take());
        self.roots.push(code.into());
        let mut is_target = vec![false; body.code.len() + 1];
        body.handlers.iter().for_each(|handler| is_target[handler.target as usize] = true);
        for instr in &body.code {
            instr.operands(|operand| {
                if let Operand::Target(target) = operand {
                    is_target[target as usize] = true;
                }
            });
        }
        self.state.frames.push(frame);
        self.activations.push(Activation { path, ..Activation::default() });
        self.go_to(start);
        while let Some((mut pc, mut edges)) = self.next_pending() {
            edges.iter_mut().for_each(|edge| self.prune(&mut edge.state, pc));
            self.merge(edges);
            let mut needs_mark = true;
            while self.is_live {
                self.frame_mut().pc = pc;
                self.serial = 0;
                if pc == 0 && self.state.frames.len() == 1 {
                    self.count_use();
                }
                if self.request.is_fickle {
                    self.leave_at_random();
                }
                if needs_mark {
                    self.mark_for_profiler();
                }
                let points = self.points.len();
                self.instruction(pc);
                needs_mark = points != self.points.len() || body.code[pc as usize] == Instr::Loop {};
                pc += 1;
                if self.is_live && (is_target[pc as usize] || self.activation().pending.contains_key(&pc)) {
                    self.go_to(pc);
                }
            }
        }
        (self.serial, self.fallback) = (serial, fallback);
        self.activations.pop().map(|activation| activation.returns).unwrap_or_default()
    }

    fn next_pending(&mut self) -> Option<(Pc, Vec<Edge>)> {
        let activation = self.activation();
        if activation.pending.is_empty() {
            activation.pending = std::mem::take(&mut activation.postponed);
            activation.headers.clear();
            activation.path = activation.path.wrapping_add(1);
        }
        activation.pending.pop_first()
    }

    fn activation(&mut self) -> &mut Activation {
        self.activations.last_mut().expect("the builder is inside a frame")
    }

    /// Ends the current block with a jump forward, or to the frame's first instruction.
    fn go_to(&mut self, pc: Pc) {
        let edge = self.detach();
        edge.into_iter().for_each(|edge| self.activation().pending.entry(pc).or_default().push(edge));
    }

    /// A number for what the current instruction is about to inline or create, which is the same in every pass.
    fn identity(&mut self) -> u64 {
        self.serial += 1;
        let place = self
            .activations
            .last()
            .zip(self.state.frames.last())
            .map(|(activation, frame)| (activation.path, frame.pc));
        foldhash::quality::FixedState::default().hash_one((place, self.serial))
    }

    fn liveness(&mut self, code: Code) -> Rc<Liveness> {
        self.liveness.entry(code.body()).or_insert_with(|| Rc::new(Liveness::of(code.body()))).clone()
    }

    /// Clears the innermost frame's registers that are dead at `pc`.
    fn prune(&mut self, state: &mut State, pc: Pc) {
        let Some(frame) = state.frames.last_mut() else { return };
        let liveness = self.liveness(frame.code);
        frame
            .registers
            .iter_mut()
            .zip(0..)
            .filter(|(_, reg)| !liveness.before(pc).contains(*reg))
            .for_each(|(val, _)| *val = None);
    }

    fn frame(&self) -> &Frame {
        self.state.frames.last().expect("the builder is inside a frame")
    }

    fn frame_mut(&mut self) -> &mut Frame {
        self.state.frames.last_mut().expect("the builder is inside a frame")
    }

    fn code(&self) -> Code {
        self.frame().code
    }

    fn get(&mut self, reg: Reg) -> Val {
        match self.frame().registers[usize::from(reg)] {
            Some(val) => self.state.resolve(val),
            None => self.value(Value::NIL),
        }
    }

    fn set(&mut self, reg: Reg, val: Val) {
        self.frame_mut().registers[usize::from(reg)] = Some(val);
    }

    fn node(&mut self, op: Op, rep: Rep, inputs: &[Val]) -> Val {
        self.graph.nodes.push(Node { op, rep, inputs: inputs.into() });
        let range = if rep == Rep::Int { (Value::FIXNUM_MIN, Value::FIXNUM_MAX) } else { (i64::MIN, i64::MAX) };
        self.notes.push(Note { range, boxed: None, origin: 0 });
        Val(self.graph.nodes.len() as u32 - 1)
    }

    fn emit(&mut self, op: Op, rep: Rep, inputs: &[Val]) -> Val {
        let val = self.node(op, rep, inputs);
        if self.is_live {
            debug_assert!(
                inputs.iter().all(|&input| self.graph[input].rep != Rep::Virtual),
                "{op:?} takes a virtual object"
            );
            self.graph.blocks[self.block.index()].nodes.push(val);
        }
        val
    }

    fn new_block(&mut self, is_cold: bool) -> BlockId {
        self.graph.blocks.push(Block { is_cold, ..Block::default() });
        BlockId(self.graph.blocks.len() as u32 - 1)
    }

    fn end(&mut self, end: End) {
        if std::mem::take(&mut self.is_live) {
            self.graph.blocks[self.block.index()].end = end;
        }
    }

    /// Sets the current block aside, still open.
    fn detach(&mut self) -> Option<Edge> {
        std::mem::take(&mut self.is_live).then(|| Edge { block: self.block, state: self.state.clone() })
    }

    fn enter(&mut self, edge: Edge) {
        (self.block, self.state, self.is_live) = (edge.block, edge.state, true);
    }

    /// The address of a new call point.
    fn call_point(&mut self, places: Vec<Place>) -> usize {
        let point = Rc::new(CallPoint { places: places.into(), unit: Default::default() });
        self.points.push(point.clone());
        Rc::as_ptr(&point) as usize
    }

    /// The code is withdrawn once `fact` turns false.
    fn depend(&mut self, assumption: &'a Assumption, fact: impl Fn(&Vm) -> bool + 'static) {
        self.dependencies.push((assumption, Box::new(fact)));
    }
}
