//! Loops. The state at a loop's head must cover the state at each jump back to it.
//!
//! The first pass assumes that the loop changes next to nothing. Each jump back compares, and widens the loop's hints
//! where that was wrong. Hints only ever widen, so the passes end.

use super::Builder;
use super::state::{Edge, Slot, State};
use crate::ir::{BlockId, End, Op, Rep, Val};
use crate::unit::Guess;
use jacinth_runtime::bytecode::{Instr, Operand, Pc};
use jacinth_runtime::{ClassKey, FastMap, Shape, Value};

/// What a value that changes in a loop is.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Natural,
    Int,
    Float,
    Any,
}

impl Class {
    fn join(self, other: Class) -> Class {
        match (self, other) {
            _ if self == other => self,
            (Class::Natural, Class::Int) | (Class::Int, Class::Natural) => Class::Int,
            _ => Class::Any,
        }
    }

    fn rep(self) -> Rep {
        match self {
            Class::Natural | Class::Int => Rep::Int,
            Class::Float => Rep::Float,
            Class::Any => Rep::Tagged,
        }
    }
}

/// A slot, under a name that holds in every pass.
type Place = (u64, Slot);

#[derive(Clone, Default)]
struct LoopHints {
    changing: FastMap<Place, Class>,
    /// Checks that every iteration makes on a value that does not change, and that can be made before the loop.
    invariant: FastMap<Place, (Option<ClassKey>, Option<Shape>)>,
    /// The origins of virtual objects that must be allocated before the loop.
    escaping: Vec<u64>,
    /// The offsets that the loop stores to, with `None` for a call.
    writes: Vec<Option<i32>>,
}

#[derive(Default)]
pub(super) struct Hints {
    loops: FastMap<u64, LoopHints>,
    pub changed: bool,
}

#[derive(Clone)]
pub(super) struct Header {
    identity: u64,
    block: BlockId,
    state: State,
    phis: Vec<(Slot, Class)>,
    first_write: usize,
}

impl Builder<'_> {
    fn place(&self, slot: Slot) -> Place {
        match slot {
            Slot::Field(object, index) => (self.notes[object.index()].origin, Slot::Field(Val(0), index)),
            _ => (0, slot),
        }
    }

    fn class_of(&self, val: Val) -> Class {
        match self.natural_rep(val) {
            Rep::Int if self.range_of(val).0 >= 0 => Class::Natural,
            Rep::Int => Class::Int,
            Rep::Float => Class::Float,
            _ => Class::Any,
        }
    }

    /// The registers that the loop at `head` writes.
    fn written_in_loop(&self, head: Pc) -> Vec<Slot> {
        let (code, depth, mut written) = (&self.code().body().code, self.state.frames.len() - 1, Vec::new());
        let code = &code[head as usize..];
        for instr in &code[..code.iter().rposition(|instr| *instr == Instr::Jump { target: head }).unwrap_or(0)] {
            instr.operands(|operand| {
                if let Operand::Write(reg) = operand {
                    written.push(Slot::Register(depth, reg.into()));
                }
            });
        }
        written
    }

    pub(super) fn open_loop(&mut self, pc: Pc) {
        let mut state = std::mem::take(&mut self.state);
        self.prune(&mut state, pc);
        self.state = State { exit: None, ..state };
        self.state.sweep();
        let (identity, may_guess, written) = (self.identity(), self.failures() == 0, self.written_in_loop(pc));
        let hints = self.hints.loops.get(&identity).cloned().unwrap_or_default();
        let changes = |this: &Self, slot: Slot| hints.changing.get(&this.place(slot)).copied();
        let must_exist = |this: &Self, slot: Slot| {
            let val = this.state.get(slot).filter(|&val| this.state.object(val).is_some())?;
            (changes(this, slot).is_some() || hints.escaping.contains(&this.notes[val.index()].origin)).then_some(val)
        };
        while let Some(val) = self.state.slots().into_iter().find_map(|slot| must_exist(self, slot)) {
            self.materialize(val);
        }

        let (mut phis, mut args) = (Vec::new(), Vec::new());
        for (slot, val) in
            self.state.slots().into_iter().filter_map(|slot| Some((slot, self.state.get(slot)?))).collect::<Vec<_>>()
        {
            let is_unknown = may_guess && self.graph[val].rep == Rep::Tagged && self.fact(val).kind.is_none();
            let class = match changes(self, slot) {
                Some(Class::Natural | Class::Int) if is_unknown => Class::Int,
                Some(class) if is_unknown => class,
                Some(class) => class.join(self.class_of(val)),
                None if written.contains(&slot) && self.class_of(val) != Class::Any => self.class_of(val),
                None => {
                    let (key, shape) =
                        hints.invariant.get(&self.place(slot)).copied().filter(|_| may_guess).unwrap_or_default();
                    let has_calls = hints.writes.contains(&None);
                    key.filter(|key| is_unknown && !(has_calls && key.kind().is_heap()))
                        .into_iter()
                        .for_each(|key| self.check_key(val, key));
                    shape.filter(|_| !has_calls).into_iter().for_each(|shape| self.check_shape(val, shape, false));
                    continue;
                }
            };
            args.push(self.represent(val, class.rep()));
            phis.push((slot, class));
        }
        if !self.is_live {
            return;
        }

        let block = self.new_block(false);
        self.end(End::Jump(block, args));
        (self.block, self.is_live, self.state.exit) = (block, true, None);
        for &(slot, class) in &phis {
            let phi = self.node(Op::Param, class.rep(), &[]);
            if class == Class::Natural {
                self.notes[phi.index()].range = (0, Value::FIXNUM_MAX);
            }
            self.graph.blocks[block.index()].params.push(phi);
            self.state.set(slot, Some(phi));
        }
        if hints.writes.contains(&None) {
            self.state.expire();
        }
        self.state.memory.retain(|known| known.is_fixed || !hints.writes.contains(&Some(known.offset)));
        let header = Header { identity, block, state: self.state.clone(), phis, first_write: self.writes.len() };
        self.activation().headers.insert(pc, header);
        let bailout = self.bailout(Guess::INTERRUPT);
        self.emit(Op::Poll(bailout), Rep::Nothing, &[]);
        self.count_use();
    }

    /// Ends the current block with a jump back to `pc`.
    pub(super) fn close_loop(&mut self, pc: Pc) {
        let Some(header) = self.activation().headers.get(&pc).cloned() else {
            let edge: Option<Edge> = self.detach();
            return self.activation().postponed.entry(pc).or_default().extend(edge);
        };
        let mut hints = self.hints.loops.remove(&header.identity).unwrap_or_default();
        let (mut changed, mut args) = (false, Vec::new());
        let slots = header.state.slots();
        for &slot in &slots {
            let (Some(before), Some(now)) = (header.state.get(slot), self.state.get(slot)) else { continue };
            let assumed = header.phis.iter().find(|(known, _)| *known == slot).map(|&(_, class)| class);
            if assumed.is_none() && now == self.state.resolve(before) {
                let (was, is) = (header.state.fact(now).unwrap_or_default(), self.state.fact(now).unwrap_or_default());
                let is_gain = (is.key.is_some() && was.kind.is_none()) || (is.shape.is_some() && was.shape.is_none());
                if is_gain && now == before && !self.writes[header.first_write..].contains(&None) {
                    changed |= !hints.invariant.contains_key(&self.place(slot));
                    hints.invariant.entry(self.place(slot)).or_insert((is.key, is.shape));
                }
                continue;
            }
            let class = assumed.map_or(self.class_of(now), |assumed| assumed.join(self.class_of(now)));
            if assumed == Some(class) {
                args.push(self.represent(now, class.rep()));
            } else {
                hints.changing.entry(self.place(slot)).and_modify(|known| *known = known.join(class)).or_insert(class);
                changed = true;
            }
        }
        for val in slots.into_iter().filter_map(|slot| header.state.get(slot)) {
            let layout = |state: &State| state.object(val).map(|object| (object.template, object.fields.len()));
            if layout(&header.state) != layout(&self.state) {
                hints.escaping.push(self.notes[val.index()].origin);
                changed = true;
            }
        }
        for &write in &self.writes[header.first_write..] {
            if !hints.writes.contains(&write) {
                hints.writes.push(write);
                changed |= write.is_none_or(|offset| {
                    header.state.memory.iter().any(|known| known.offset == offset && !known.is_fixed)
                });
            }
        }
        self.hints.loops.insert(header.identity, hints);
        self.hints.changed |= changed;
        self.end(End::Jump(header.block, args));
    }
}
