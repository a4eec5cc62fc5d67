//! What the builder knows at one point of the code.

use crate::exit::Template;
use crate::ir::{BlockId, ExitId, Val};
use jacinth_runtime::bytecode::Pc;
use jacinth_runtime::{ClassKey, Code, Kind, Shape};
use smallvec::SmallVec;

/// One interpreter frame, real or inlined.
#[derive(Clone)]
pub struct Frame {
    pub code: Code,
    pub pc: Pc,
    /// `None` where dead.
    pub registers: Vec<Option<Val>>,
    /// See [`ExitFrame::result`](crate::exit::ExitFrame::result).
    pub result: Option<Val>,
}

/// An object that exists only in the builder's mind.
#[derive(Clone)]
pub struct Object {
    pub template: Template,
    pub fields: SmallVec<Val, 6>,
}

/// What checks have shown about a tagged value.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Fact {
    pub is_heap: bool,
    /// Any float counts as `Flonum`.
    pub kind: Option<Kind>,
    pub unboxed: Option<Val>,
    // A call may change these.
    pub key: Option<ClassKey>,
    pub shape: Option<Shape>,
    pub is_writable: bool,
}

impl Fact {
    pub fn of_key(key: ClassKey) -> Fact {
        let key = if key == ClassKey::HEAP_FLOAT { ClassKey::FLONUM } else { key };
        Fact { is_heap: key.kind().is_heap(), kind: Some(key.kind()), key: Some(key), ..Fact::default() }
    }

    pub fn common(self, other: Fact) -> Fact {
        fn same<T: PartialEq>(left: Option<T>, right: Option<T>) -> Option<T> {
            left.filter(|left| Some(left) == right.as_ref())
        }
        Fact {
            is_heap: self.is_heap && other.is_heap,
            kind: same(self.kind, other.kind),
            unboxed: same(self.unboxed, other.unboxed),
            key: same(self.key, other.key),
            shape: same(self.shape, other.shape),
            is_writable: self.is_writable && other.is_writable,
        }
    }
}

/// A word of memory whose value is known.
#[derive(Clone, Copy, PartialEq)]
pub struct Known {
    pub base: Val,
    pub offset: i32,
    pub value: Val,
    pub is_fixed: bool,
}

#[derive(Clone, Default)]
pub struct State {
    pub frames: Vec<Frame>,
    /// The value that an instruction's branches are about to deliver.
    pub result: Option<Val>,
    /// In the order of their values.
    pub objects: Vec<(Val, Object)>,
    /// Virtual objects that have been allocated after all, in the same order.
    pub allocated: Vec<(Val, Val)>,
    pub facts: Vec<(Val, Fact)>,
    pub memory: Vec<Known>,
    /// An exit to an earlier instruction, since which nothing has happened that the interpreter could not do again.
    /// Guards share it.
    pub exit: Option<ExitId>,
}

/// A place in a [`State`] that holds a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot {
    Register(usize, usize),
    FrameResult(usize),
    Result,
    Field(Val, usize),
}

/// Control flow that has yet to be given its destination. Its block is still open.
pub struct Edge {
    pub block: BlockId,
    pub state: State,
}

/// Older knowledge is dropped beyond this, which keeps states cheap to copy.
const MAX_KNOWN: usize = 80;

fn position<T>(sorted: &[(Val, T)], val: Val) -> Result<usize, usize> {
    sorted.binary_search_by_key(&val, |&(known, _)| known)
}

impl State {
    pub fn resolve(&self, val: Val) -> Val {
        position(&self.allocated, val).map_or(val, |index| self.allocated[index].1)
    }

    pub fn note_allocation(&mut self, object: Val, real: Val) {
        self.allocated.insert(position(&self.allocated, object).unwrap_or_else(|index| index), (object, real));
    }

    pub fn object(&self, val: Val) -> Option<&Object> {
        position(&self.objects, val).ok().map(|index| &self.objects[index].1)
    }

    pub fn object_mut(&mut self, val: Val) -> Option<&mut Object> {
        position(&self.objects, val).ok().map(|index| &mut self.objects[index].1)
    }

    pub fn fact(&self, val: Val) -> Option<Fact> {
        self.facts.iter().rev().find(|(known, _)| *known == val).map(|&(_, fact)| fact)
    }

    pub fn set_fact(&mut self, val: Val, fact: Fact) {
        self.facts.retain(|(known, _)| *known != val);
        self.facts.drain(..self.facts.len().saturating_sub(MAX_KNOWN));
        self.facts.push((val, fact));
    }

    pub fn remember(&mut self, known: Known) {
        self.memory.drain(..self.memory.len().saturating_sub(MAX_KNOWN));
        self.memory.push(known);
    }

    /// Forgets all that other code could change.
    pub fn expire(&mut self) {
        self.memory.retain(|known| known.is_fixed);
        for (_, fact) in self.facts.iter_mut().filter(|(_, fact)| fact.is_heap) {
            *fact = Fact { key: None, shape: None, is_writable: false, ..*fact };
        }
    }

    pub fn get(&self, slot: Slot) -> Option<Val> {
        let val = match slot {
            Slot::Register(frame, reg) => self.frames[frame].registers[reg],
            Slot::FrameResult(frame) => self.frames[frame].result,
            Slot::Result => self.result,
            Slot::Field(object, index) => self.object(object)?.fields.get(index).copied(),
        };
        val.map(|val| self.resolve(val))
    }

    pub fn set(&mut self, slot: Slot, val: Option<Val>) {
        match slot {
            Slot::Register(frame, reg) => self.frames[frame].registers[reg] = val,
            Slot::FrameResult(frame) => self.frames[frame].result = val,
            Slot::Result => self.result = val,
            Slot::Field(object, index) => {
                self.object_mut(object).zip(val).into_iter().for_each(|(object, val)| object.fields[index] = val)
            }
        }
    }

    /// The slots that hold values, with the fields of the virtual objects in reach.
    pub fn slots(&self) -> Vec<Slot> {
        let of_frame = |(index, frame): (usize, &Frame)| {
            (0..frame.registers.len()).map(move |reg| Slot::Register(index, reg)).chain([Slot::FrameResult(index)])
        };
        let roots = self.frames.iter().enumerate().flat_map(of_frame).chain([Slot::Result]);
        let (mut slots, mut seen, mut next) =
            (roots.filter(|&slot| self.get(slot).is_some()).collect::<Vec<_>>(), Vec::new(), 0);
        while let Some(val) = slots.get(next).and_then(|&slot| self.get(slot)) {
            if let Some(object) = self.object(val).filter(|_| !seen.contains(&val)) {
                seen.push(val);
                slots.extend((0..object.fields.len()).map(|index| Slot::Field(val, index)));
            }
            next += 1;
        }
        slots
    }

    /// Drops the virtual objects that nothing refers to.
    pub fn sweep(&mut self) {
        if self.objects.is_empty() {
            return;
        }
        let reached: Vec<_> = self.slots().into_iter().filter_map(|slot| self.get(slot)).collect();
        self.objects.retain(|(val, _)| reached.contains(val));
    }
}
