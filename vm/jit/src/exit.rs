//! Deoptimisation: from compiled code back to the interpreter.
//!
//! An exit lists the frames that the compiled code stood for, and where each of their live registers is: in the words
//! that the code hands over, in a constant, or in an object that was never allocated and is made now. The interpreter
//! then finishes those frames, innermost first, and the compiled code returns what the outermost gives.

use crate::ir::Rep;
use crate::unit::{Guess, Unit};
use jacinth_runtime::bytecode::Pc;
use jacinth_runtime::{
    Array, Code, Counter, Data, Hash, InterpretedFrame, Jump, JumpKind, Optimizer, Result, Unwind, Value, Vm,
};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Constant(Value),
    Word(u32, Rep),
    Object(u32),
}

/// How an object that has not been allocated would be laid out.
#[derive(Clone, Copy, PartialEq)]
pub enum Template {
    /// Its fields are consecutive words, from the offset `first` on.
    Cell {
        header: u64,
        size: u32,
        first: i32,
    },
    Array,
    /// Symbol keys and values alternate.
    Hash,
    /// A `break` or `return` that an `ensure` has caught: its target and its value. Only registers refer to one.
    Jump(JumpKind),
}

#[derive(PartialEq)]
pub struct ExitFrame {
    pub code: Code,
    pub pc: Pc,
    pub registers: Vec<Option<Source>>,
    /// The value of the instruction under way, in place of its callee's: the object that `new` is initialising.
    pub result: Option<Source>,
}

pub struct Exit {
    /// Outermost first. All but the last are in the middle of a call, and so mostly shared with the exit before.
    pub frames: Vec<Rc<ExitFrame>>,
    pub objects: Vec<(Template, Vec<Source>)>,
    /// The last frame's instruction has run too, and the code hands over its outcome.
    pub after_call: bool,
}

/// How often a draft is used between two looks at its successor.
const DRAFT_PATIENCE: i64 = 4000;

struct Restorer<'a> {
    vm: &'a Vm,
    exit: &'a Exit,
    words: *const u64,
    objects: Array,
}

impl Restorer<'_> {
    fn value(&self, source: Source) -> Value {
        let (word, rep) = match source {
            Source::Constant(value) => return value,
            Source::Object(index) => return self.objects.at(index.into()),
            // SAFETY: the compiled code has stored each word that its exit names.
            Source::Word(index, rep) => (unsafe { *self.words.add(index as usize) }, rep),
        };
        match rep {
            Rep::Int => self.vm.integer(word as i64),
            Rep::Float => self.vm.float(f64::from_bits(word)),
            Rep::Bool => (word as u8 != 0).into(),
            // SAFETY: the word is a value, and the stack that it lies on has kept it alive.
            _ => unsafe { Value::from_bits(word) },
        }
    }

    /// Objects may refer to each other, so all are allocated before any is filled. Nothing may be collected meanwhile.
    fn create_objects(&self) -> Result<()> {
        let vm = self.vm;
        for (template, fields) in &self.exit.objects {
            self.objects.push(
                vm,
                match *template {
                    Template::Cell { header, size, .. } => vm.allocate(size as usize, header),
                    Template::Jump(_) => Value::NIL,
                    Template::Array => Array::with_capacity(vm, fields.len()).into(),
                    Template::Hash => Hash::with_capacity(vm, fields.len() / 2).into(),
                },
            );
        }
        for (index, ((template, fields), object)) in self.exit.objects.iter().zip(self.objects.iter()).enumerate() {
            let values: Vec<_> = fields.iter().map(|&field| self.value(field)).collect();
            match (*template, object.as_array(), object.as_hash()) {
                (Template::Cell { first, .. }, ..) => {
                    let start = (object.bits() as usize + first as usize) as *mut Value;
                    // SAFETY: the template's size covers its fields.
                    unsafe { std::ptr::copy_nonoverlapping(values.as_ptr(), start, values.len()) };
                }
                (Template::Jump(kind), ..) => {
                    self.objects.set(vm, index, Data::internal(vm, Jump { kind, tag: values[0], value: values[1] }))
                }
                (_, Some(array), _) => array.extend(vm, &values),
                (.., hash) => hash
                    .iter()
                    .try_for_each(|hash| values.chunks(2).try_for_each(|pair| hash.insert(vm, pair[0], pair[1])))?,
            }
        }
        Ok(())
    }

    /// Finishes `frames`. `outcome` is that of the last one's instruction, if it has run.
    fn finish(
        &self,
        frames: &[Rc<ExitFrame>],
        outcome: Option<Result<Value>>,
        interpreted: Option<&InterpretedFrame>,
    ) -> Result<Value> {
        let Some((frame, inner)) = frames.split_first() else {
            return outcome.expect("only a frame with an outcome is waited for");
        };
        let restore = || frame.registers.iter().map(|source| source.map(|source| self.value(source))).collect();
        let registers: Vec<_> = self.vm.without_collection(restore);
        let mut callee =
            || self.finish(inner, outcome, None).map(|value| frame.result.map_or(value, |result| self.value(result)));
        let running =
            (!inner.is_empty() || outcome.is_some()).then_some(&mut callee as &mut dyn FnMut() -> Result<Value>);
        match interpreted {
            Some(interpreted) => interpreted.hand_back(self.vm, frame.pc, &registers, running),
            None => self.vm.resume(frame.code, frame.pc, &registers, running),
        }
    }
}

fn blame(vm: &Vm, unit: Data<Unit>, guess: &Guess) {
    if guess.reason == Guess::OUTGROWN {
        let ask = |optimizer: &dyn Optimizer| optimizer.outgrown(vm, unit.validity.code, unit.at, unit.into());
        let asks_again = vm.optimizer.get().is_some_and(|optimizer| ask(&**optimizer));
        return unit.validity.uses_left.set(if asks_again { DRAFT_PATIENCE } else { i64::MAX });
    }
    vm.stats.count(Counter::Deoptimisations);
    vm.stats.count_reason("deoptimisations", guess.reason);
    guess.failures.update(|failures| failures.saturating_add(1));
    if guess.reason != Guess::INTERRUPT && guess.failures.get() >= unit.tolerance.get() && unit.validity.holds() {
        if guess.reason != Guess::UNREACHED {
            guess.code.failures.borrow_mut().push(guess.pc);
        }
        unit.validity.withdraw(vm);
    }
}

/// `detail` is the call's outcome, or else the number of the guess. For code that was entered at a loop, `block` is
/// what the interpreter passed.
///
/// # Safety
/// Only compiled code calls this, once it has popped its frame.
pub unsafe extern "C" fn leave(
    vm: &Vm,
    unit: Data<Unit>,
    exit: usize,
    words: *const u64,
    detail: u64,
    block: usize,
) -> Result<Value> {
    let exit = &unit.payload().exits[exit];
    // SAFETY: a call's outcome is zero or a value.
    let result = || if detail == 0 { Err(Unwind) } else { Ok(unsafe { Value::from_bits(detail) }) };
    let outcome = exit.after_call.then(result);
    match outcome {
        Some(Err(unwind))
            if exit.frames.iter().all(|frame| frame.code.body().handlers_at(frame.pc).next().is_none()) =>
        {
            return Err(unwind);
        }
        Some(outcome) => {
            vm.stats.count(Counter::Deoptimisations);
            vm.stats.count_reason("deoptimisations", if outcome.is_ok() { "invalidated" } else { "handler" });
        }
        None => blame(vm, unit, &unit.guesses[detail as usize]),
    }
    let restorer = Restorer { vm, exit, words, objects: Array::new(vm) };
    vm.without_collection(|| restorer.create_objects())?;
    // SAFETY: the interpreter passes its frame, tagged as a fixnum, and waits for the compiled code to return.
    let interpreted = unit.at.is_some().then(|| unsafe { &*((block & !1) as *const InterpretedFrame) });
    let result = restorer.finish(&exit.frames, outcome, interpreted);
    // The machine code that called this must outlive it.
    std::hint::black_box(unit);
    result
}
