//! Checks, and the exits that they leave by.

use super::Builder;
use super::state::Fact;
use crate::exit::{Exit, ExitFrame, Source};
use crate::helpers::helper;
use crate::ir::{Arith, Bailout, Cond, End, ExitId, Op, Rep, Val, Width};
use crate::unit::Guess;
use jacinth_runtime::bytecode::{Operand, Reg};
use jacinth_runtime::{ClassKey, Header, Kind, Shape, Value};

/// The offset of a header's flags, above which lies its shape.
pub(super) const STATE: i32 = 4;

/// Read in place of an immediate's header.
static NO_HEADER: u64 = 0;

/// An exit that is being put together.
#[derive(Default)]
struct Snapshot {
    words: Vec<Val>,
    objects: Vec<Val>,
}

impl Builder<'_> {
    /// How often compiled code has been withdrawn for a wrong guess at the current instruction.
    pub(super) fn failures(&self) -> usize {
        self.code().failures.borrow().iter().filter(|&&pc| pc == self.frame().pc).count()
    }

    /// Clears the innermost frame's registers that are dead once its instruction is under way.
    pub(super) fn prune_for_call(&mut self) {
        let (code, pc) = (self.code(), self.frame().pc);
        let (liveness, mut written) = (self.liveness(code), None);
        code.body().code[pc as usize]
            .operands(|operand| written = if let Operand::Write(reg) = operand { Some(reg) } else { written });
        let is_live = |reg: Reg| {
            reg < jacinth_runtime::bytecode::FIRST_PARAM
                || (liveness.before(pc + 1).contains(reg) && written != Some(reg))
                || code
                    .body()
                    .handlers_at(pc)
                    .any(|handler| handler.dst != reg && liveness.before(handler.target).contains(reg))
        };
        self.frame_mut()
            .registers
            .iter_mut()
            .zip(0..)
            .filter(|(_, reg)| !is_live(*reg))
            .for_each(|(val, _)| *val = None);
    }

    fn source(&self, val: Val, snapshot: &mut Snapshot) -> Source {
        let index_in = |list: &mut Vec<Val>, val| {
            list.iter().position(|&known| known == val).unwrap_or_else(|| {
                list.push(val);
                list.len() - 1
            }) as u32
        };
        let val = self.state.resolve(val);
        match (self.as_value(val), self.graph[val].rep) {
            (Some(value), _) => Source::Constant(value),
            (_, Rep::Virtual) => Source::Object(index_in(&mut snapshot.objects, val)),
            (_, rep) => Source::Word(index_in(&mut snapshot.words, val), rep),
        }
    }

    /// An exit to the current instruction, or to just after it.
    pub(super) fn snapshot(&mut self, after_call: bool) -> ExitId {
        let registers = self.frame().registers.clone();
        if after_call {
            self.prune_for_call();
        } else {
            let (pc, mut state) = (self.frame().pc, std::mem::take(&mut self.state));
            self.prune(&mut state, pc);
            self.state = state;
        }
        let (mut snapshot, mut frames, mut objects) = (Snapshot::default(), Vec::new(), Vec::new());
        for frame in self.state.frames.iter().filter(|_| self.is_live) {
            let mut source = |val: &Option<Val>| val.map(|val| self.source(val, &mut snapshot));
            let frame = ExitFrame {
                code: frame.code,
                pc: frame.pc,
                result: source(&frame.result),
                registers: frame.registers.iter().map(source).collect(),
            };
            let before = self.exits.last().and_then(|exit| exit.frames.get(frames.len()));
            frames.push(before.filter(|before| ***before == frame).cloned().unwrap_or_else(|| frame.into()));
        }
        while let Some(&val) = snapshot.objects.get(objects.len()) {
            let object = self.state.object(val).expect("a virtual object in reach has its fields");
            objects.push((
                object.template,
                object.fields.iter().map(|&field| self.source(field, &mut snapshot)).collect(),
            ));
        }
        self.frame_mut().registers = registers;
        self.exits.push(Exit { frames, objects, after_call });
        self.graph.exits.push(snapshot.words);
        ExitId(self.exits.len() as u32 - 1)
    }

    pub(super) fn bailout(&mut self, reason: &'static str) -> Bailout {
        let exit = self.state.exit.unwrap_or_else(|| self.snapshot(false));
        self.state.exit = Some(exit);
        self.guesses.push(Guess { code: self.code(), pc: self.frame().pc, reason, failures: 0.into() });
        Bailout { exit, guess: self.guesses.len() as u32 - 1 }
    }

    /// Leaves the rest to the interpreter, from this very instruction, which then gathers its profile.
    pub(super) fn give_up(&mut self, reason: &'static str) -> Val {
        self.state.exit = None;
        let bailout = self.bailout(reason);
        self.end(End::Leave(bailout));
        self.value(Value::NIL)
    }

    /// A draft's count of its calls and iterations.
    pub(super) fn count_use(&mut self) {
        if self.request.is_draft {
            let bailout = self.bailout(Guess::OUTGROWN);
            self.emit(Op::Count(bailout), Rep::Nothing, &[]);
        }
    }

    pub(super) fn leave_at_random(&mut self) {
        let stays = self.call_leaf(helper!(nearly_always), &[], Rep::Raw);
        let stays = self.compare_with(Cond::Ne, stays, 0);
        // Some of these exits go back to an earlier instruction, as those of guards do.
        self.state.exit.take_if(|_| self.guesses.len().is_multiple_of(2));
        self.check(stays, Guess::INTERRUPT);
    }

    /// Goes on only where `condition` holds.
    pub(super) fn check(&mut self, condition: Val, reason: &'static str) {
        if !self.is_live || self.bits(condition).is_some_and(|bits| bits != 0) {
            return;
        }
        if self.fallback.is_some() {
            let edge = self.fork(condition, true);
            return self.fallback.iter_mut().zip([edge]).for_each(|(fallback, edge)| fallback.extend(edge));
        }
        let bailout = self.bailout(reason);
        match self.bits(condition) {
            Some(_) => self.end(End::Leave(bailout)),
            None => _ = self.emit(Op::Guard(bailout), Rep::Nothing, &[condition]),
        }
    }

    /// Tries `fast`, whose checks come before its effects. If `cautious`, a failed check goes on with `slow`; otherwise
    /// it goes where checks went before. `slow` also runs if `fast` declines, which it does before any effect.
    pub(super) fn attempt(
        &mut self,
        cautious: bool,
        fast: impl FnOnce(&mut Self) -> Option<Val>,
        slow: impl FnOnce(&mut Self) -> Val,
    ) -> Val {
        if !cautious {
            return fast(self).unwrap_or_else(|| slow(self));
        }
        let outer = self.fallback.replace(Vec::new());
        let result = fast(self);
        let mut failed = std::mem::replace(&mut self.fallback, outer).unwrap_or_default();
        let done = result.and_then(|result| self.deliver(result));
        failed.extend(self.detach());
        self.merge(failed);
        let second = self.is_live.then(|| slow(self)).and_then(|result| self.deliver(result));
        self.join(done.into_iter().chain(second))
    }

    pub(super) fn is_heap(&mut self, val: Val) -> Val {
        match self.fact(val) {
            Fact { is_heap: true, .. } => self.boolean(true),
            Fact { kind: Some(kind), .. } if kind != Kind::Flonum => self.boolean(false),
            _ => {
                let tagged = self.tagged(val);
                self.masked_is(tagged, 7, 0)
            }
        }
    }

    /// Part of a value's header, or zero for an immediate.
    pub(super) fn header_or_zero(&mut self, val: Val, width: Width) -> Val {
        let (is_heap, tagged, blank) = (self.is_heap(val), self.tagged(val), self.raw(&raw const NO_HEADER as usize));
        let address = self.select(is_heap, tagged, blank, Rep::Raw);
        self.emit(Op::Load(0, width), Rep::Raw, &[address])
    }

    /// Any float matches the key of a flonum.
    pub(super) fn has_key(&mut self, val: Val, key: ClassKey) -> Val {
        let fact = self.fact(val);
        if fact.key.is_some()
            || fact.kind.is_some_and(|kind| kind != key.kind())
            || (fact.is_heap && !key.kind().is_heap() && key != ClassKey::FLONUM)
        {
            return self.boolean(fact.key == Some(key));
        }
        let tagged = self.tagged(val);
        let on_heap = |this: &mut Self, key: ClassKey| {
            let actual = this.header_or_zero(val, Width::Half);
            this.compare_with(Cond::Eq, actual, key.bits().into())
        };
        match key.kind() {
            Kind::Fixnum => {
                let bit = self.arith_with(Arith::And, tagged, 1);
                self.compare_with(Cond::Ne, bit, 0)
            }
            Kind::Symbol => self.masked_is(tagged, 0xff, Value::SYMBOL_TAG),
            Kind::Nil => self.compare_with(Cond::Eq, tagged, Value::NIL.bits()),
            Kind::True => self.compare_with(Cond::Eq, tagged, Value::TRUE.bits()),
            Kind::False => self.compare_with(Cond::Eq, tagged, Value::FALSE.bits()),
            Kind::Flonum => {
                let (immediate, boxed) = (self.masked_is(tagged, 3, 2), on_heap(self, ClassKey::HEAP_FLOAT));
                self.logic(Arith::Or, immediate, boxed)
            }
            _ => on_heap(self, key),
        }
    }

    fn check_heap(&mut self, val: Val) {
        let is_heap = self.is_heap(val);
        self.check(is_heap, "class");
        self.learn(val, |fact| fact.is_heap = true);
    }

    pub(super) fn check_key(&mut self, val: Val, key: ClassKey) {
        if self.fact(val).key == Some(key) {
            return;
        }
        if key == ClassKey::FLONUM
            && self.fallback.is_none()
            && self.fact(val).kind.is_none()
            && self.graph[val].rep == Rep::Tagged
        {
            let bailout = self.bailout("class");
            let number = self.emit(Op::UnboxFloat(Some(bailout)), Rep::Float, &[val]);
            self.notes[number.index()].boxed = Some(val);
            return self.learn(val, |fact| *fact = Fact { unboxed: Some(number), ..Fact::of_key(key) });
        }
        if key.kind().is_heap() {
            self.check_heap(val);
        }
        let matches = self.has_key(val, key);
        self.check(matches, "class");
        self.roots.extend(self.vm.class_with_id(key.id()).map(Value::from));
        self.learn(val, |fact| {
            *fact =
                Fact { shape: fact.shape, is_writable: fact.is_writable, unboxed: fact.unboxed, ..Fact::of_key(key) }
        });
    }

    /// Checks the layout of a heap object, whatever its class.
    pub(super) fn check_kind(&mut self, val: Val, kind: Kind) {
        if self.fact(val).kind != Some(kind) {
            self.check_heap(val);
            let actual = self.header_or_zero(val, Width::Byte);
            let matches = self.compare_with(Cond::Eq, actual, kind as u64);
            self.check(matches, "class");
            self.learn(val, |fact| fact.kind = Some(kind));
        }
    }

    pub(super) fn check_shape(&mut self, val: Val, shape: Shape, for_writing: bool) {
        let fact = self.fact(val);
        if fact.shape == Some(shape) && (fact.is_writable || !for_writing) {
            return;
        }
        self.check_heap(val);
        let object = self.tagged(val);
        let state = self.emit(Op::Load(STATE, Width::Half), Rep::Raw, &[object]);
        let matches = self.masked_is(
            state,
            !0xff | if for_writing { Header::FROZEN.into() } else { 0 },
            u64::from(shape.number()) << 8,
        );
        self.check(matches, "shape");
        self.learn(val, |fact| {
            *fact = Fact { shape: Some(shape), is_writable: fact.is_writable || for_writing, ..*fact }
        });
    }

    /// Whether none of `flags` is set on a heap object.
    pub(super) fn lacks_flags(&mut self, val: Val, flags: u8) -> Val {
        if let Some(header) = self.virtual_header(val) {
            return self.boolean((header >> 32) as u8 & flags == 0);
        }
        let object = self.tagged(val);
        let actual = self.emit(Op::Load(STATE, Width::Byte), Rep::Raw, &[object]);
        self.masked_is(actual, flags.into(), 0)
    }
}
