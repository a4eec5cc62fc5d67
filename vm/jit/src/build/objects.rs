//! Memory: virtual objects and their allocation, loads and stores, and calls out of compiled code.

use super::Builder;
use super::guards::STATE;
use super::state::{Fact, Known, Object, Slot};
use crate::exit::Template;
use crate::helpers::helper;
use crate::ir::{Arith, Op, Rep, Val, Width};
use jacinth_heap::{MAX_SMALL, SizeClass, Space};
use jacinth_runtime::bytecode::ENV;
use jacinth_runtime::{Array, ArrayCell, ClassKey, Frame, Header, Kind, Method, Place, Shape, Value};
use std::mem::offset_of;

pub(super) const START: i32 = offset_of!(ArrayCell, start) as i32;
pub(super) const LEN: i32 = offset_of!(ArrayCell, len) as i32;
pub(super) const CAPACITY: i32 = offset_of!(ArrayCell, capacity) as i32;

/// The most fields that a virtual object has.
pub(super) const MAX_FIELDS: usize = 64;

pub(super) fn fact_of_header(word: u64) -> Fact {
    // SAFETY: the word was made by `Header::word`.
    let header = unsafe { std::mem::transmute::<u64, Header>(word) };
    Fact { shape: Some(header.shape()), is_writable: !header.has(Header::FROZEN), ..Fact::of_key(header.key()) }
}

impl Builder<'_> {
    pub(super) fn new_virtual(&mut self, template: Template, fields: &[Val]) -> Val {
        let val = self.node(Op::Virtual, Rep::Virtual, &[]);
        self.notes[val.index()].origin = self.identity();
        self.state.objects.push((val, Object { template, fields: fields.into() }));
        val
    }

    pub(super) fn new_array(&mut self, items: &[Val]) -> Val {
        self.new_virtual(Template::Array, items)
    }

    /// The fields of a virtual object with this template.
    pub(super) fn contents(&self, val: Val, template: Template) -> Option<Vec<Val>> {
        let object = self.state.object(self.state.resolve(val)).filter(|object| object.template == template)?;
        Some(object.fields.iter().map(|&field| self.state.resolve(field)).collect())
    }

    pub(super) fn allocate(&mut self, size: usize, header: u64) -> Val {
        let object = if size <= MAX_SMALL {
            let class = SizeClass::of(size);
            let run = std::ptr::from_ref(self.vm.heap.run(Space::Objects, class)) as usize;
            self.emit(Op::Allocate { run, size: class.size() as u32, header }, Rep::Tagged, &[])
        } else {
            let args = [self.raw(size), self.raw(header as usize)];
            self.call_leaf(helper!(allocate), &args, Rep::Tagged)
        };
        self.state.set_fact(object, fact_of_header(header));
        object
    }

    /// Allocates a virtual object, and those that it refers to. Anything else stays as it is.
    pub(super) fn materialize(&mut self, val: Val) -> Val {
        let mut cycles = Vec::new();
        let real = self.materialize_tree(val, &mut cycles);
        for (holder, index, template, field) in cycles {
            let (holder, field) = (self.state.resolve(holder), self.state.resolve(field));
            let (base, first) = match template {
                Template::Cell { first, .. } => (holder, first),
                _ => (self.emit(Op::Load(START, Width::Word), Rep::Raw, &[holder]), 0),
            };
            self.emit(Op::Store(first + index * 8, Width::Word), Rep::Nothing, &[base, field]);
            self.emit(Op::Barrier, Rep::Nothing, &[holder]);
        }
        real
    }

    /// Fields that lead back to an object still being allocated start as nil, and are listed in `cycles`. A virtual
    /// Hash is never part of a cycle: it is allocated before anything virtual is stored in it.
    fn materialize_tree(&mut self, val: Val, cycles: &mut Vec<(Val, i32, Template, Val)>) -> Val {
        let val = self.state.resolve(val);
        let Some(position) = self.state.objects.iter().position(|(known, _)| *known == val) else { return val };
        let (_, Object { template, fields }) = self.state.objects.remove(position);
        let fields: Vec<_> = fields.iter().map(|&field| self.materialize_tree(field, cycles)).collect();
        let mut words = Vec::new();
        for (&field, index) in fields.iter().zip(0..) {
            let is_cyclic = self.graph[field].rep == Rep::Virtual;
            cycles.extend(is_cyclic.then_some((val, index, template, field)));
            words.push(if is_cyclic { self.value(Value::NIL) } else { self.tagged(field) });
        }
        let real = match template {
            Template::Cell { header, size, first } => {
                let object = self.allocate(size as usize, header);
                let fixed = match fact_of_header(header).kind {
                    Some(Kind::Proc) => fields.len(),
                    Some(Kind::Env) => 2,
                    _ => 0,
                };
                for (index, (&value, &word)) in fields.iter().zip(&words).enumerate() {
                    let offset = first + index as i32 * 8;
                    self.emit(Op::Store(offset, Width::Word), Rep::Nothing, &[object, word]);
                    self.state.remember(Known { base: object, offset, value, is_fixed: index < fixed });
                }
                object
            }
            Template::Jump(kind) => {
                let is_break = self.raw((kind == jacinth_runtime::JumpKind::Break).into());
                self.call_leaf(helper!(new_jump), &[is_break, words[0], words[1]], Rep::Tagged)
            }
            Template::Array if words.len() <= Array::MAX_INLINE => self.allocate_array(&words),
            Template::Array | Template::Hash => {
                let items = self.argument_list(&words, None);
                let (function, key) = if template == Template::Array {
                    (helper!(new_array), ClassKey::ARRAY)
                } else {
                    (helper!(new_hash), ClassKey::HASH)
                };
                let object = self.call_leaf(function, &[items], Rep::Tagged);
                self.state.set_fact(object, Fact::of_key(key));
                object
            }
        };
        self.state.note_allocation(val, real);
        real
    }

    fn allocate_array(&mut self, words: &[Val]) -> Val {
        let capacity = if words.is_empty() { Array::DEFAULT_CAPACITY } else { words.len().next_multiple_of(2) };
        let array =
            self.allocate(size_of::<ArrayCell>() + capacity * 8, Header::word(ClassKey::ARRAY, Shape::EMPTY_ASIDE, 0));
        let start = self.arith_with(Arith::Add, array, size_of::<ArrayCell>() as u64);
        let head = [start, self.int(words.len() as i64), self.int(capacity as i64)];
        for (&value, offset) in head.iter().chain(words).zip((START..).step_by(8)) {
            self.emit(Op::Store(offset, Width::Word), Rep::Nothing, &[array, value]);
        }
        self.state.remember(Known { base: array, offset: LEN, value: head[1], is_fixed: false });
        array
    }

    fn virtual_field(&mut self, base: Val, offset: i32) -> Option<&mut Val> {
        let object = self.state.object_mut(base)?;
        let Template::Cell { first, .. } = object.template else { return None };
        object.fields.get_mut(((offset - first) / 8) as usize)
    }

    fn load(&mut self, base: Val, offset: i32, rep: Rep, is_fixed: bool) -> Val {
        let base = self.state.resolve(base);
        let known = self.virtual_field(base, offset).copied();
        let known = known.or_else(|| {
            self.state
                .memory
                .iter()
                .rev()
                .find(|known| known.base == base && known.offset == offset)
                .map(|known| known.value)
        });
        if let Some(value) = known {
            return self.state.resolve(value);
        }
        let base = self.tagged(base);
        let value = self.emit(Op::Load(offset, Width::Word), rep, &[base]);
        if rep == Rep::Int {
            self.notes[value.index()].range = (0, 1 << 40);
        }
        self.state.remember(Known { base, offset, value, is_fixed });
        value
    }

    /// A field that may change. An `Int` one is a length.
    pub(super) fn field(&mut self, base: Val, offset: i32, rep: Rep) -> Val {
        self.load(base, offset, rep, false)
    }

    /// A Ruby value in a field that never changes.
    pub(super) fn fixed_field(&mut self, base: Val, offset: usize) -> Val {
        match self.as_value(base).filter(|value| value.is_heap()) {
            // SAFETY: the caller names a field that objects of this kind have.
            Some(object) => self.value(unsafe { *((object.bits() as usize + offset) as *const Value) }),
            None => self.load(base, offset as i32, Rep::Tagged, true),
        }
    }

    /// Notes a store to this offset of some object.
    pub(super) fn wrote(&mut self, offset: i32) {
        self.state.memory.retain(|known| known.is_fixed || known.offset != offset);
        self.state.exit = None;
        self.writes.extend(self.is_live.then_some(Some(offset)));
    }

    /// Stores a word that is not a reference, or whose holder is a root.
    pub(super) fn store_plain(&mut self, base: Val, offset: i32, word: Val, value: Val) {
        self.emit(Op::Store(offset, Width::Word), Rep::Nothing, &[base, word]);
        self.wrote(offset);
        self.state.remember(Known { base, offset, value: self.state.resolve(value), is_fixed: false });
    }

    pub(super) fn set_field(&mut self, base: Val, offset: i32, value: Val) {
        let base = self.state.resolve(base);
        if let Some(field) = self.virtual_field(base, offset) {
            return *field = value;
        }
        let (word, base) = (self.tagged(value), self.tagged(base));
        self.store_plain(base, offset, word, value);
        self.barrier(base, value, word);
    }

    pub(super) fn barrier(&mut self, holder: Val, value: Val, word: Val) {
        let fact = self.fact(value);
        let is_immediate =
            self.graph[value].rep == Rep::Bool || fact.kind.is_some_and(|kind| !kind.is_heap() && kind != Kind::Flonum);
        if !is_immediate {
            self.emit(Op::Barrier, Rep::Nothing, &[holder, word][..if fact.is_heap { 1 } else { 2 }]);
        }
    }

    /// Adds `change` to an object's flags and shape.
    pub(super) fn change_header(&mut self, val: Val, op: Arith, change: Val) {
        let (val, bits) = (self.state.resolve(val), self.bits(change));
        if let (Some(Object { template: Template::Cell { header, .. }, .. }), Some(bits)) =
            (self.state.object_mut(val), bits)
        {
            return *header = if op == Arith::Or { *header | bits << 32 } else { header.wrapping_add(bits << 32) };
        }
        let object = self.tagged(val);
        let state = self.emit(Op::Load(STATE, Width::Half), Rep::Raw, &[object]);
        let state = self.emit(Op::Arith(op), Rep::Raw, &[state, change]);
        self.emit(Op::Store(STATE, Width::Half), Rep::Nothing, &[object, state]);
        self.state.exit = None;
    }

    /// The address of the values in a row, which holds until the next call.
    pub(super) fn spill(&mut self, values: &[Val]) -> Val {
        let words: Vec<_> = values.iter().map(|&value| self.tagged(value)).collect();
        self.emit(Op::Spill(4), Rep::Raw, &words)
    }

    /// The address of an `Args`. `block` is a Proc or nil. Nothing may be allocated between this and its call.
    pub(super) fn argument_list(&mut self, values: &[Val], block: Option<Val>) -> Val {
        let none = self.raw(0);
        let block = block.map_or(none, |block| {
            let (is_nil, block) = (self.passes(block, jacinth_runtime::bytecode::Test::Nil), self.tagged(block));
            self.select(is_nil, none, block, Rep::Raw)
        });
        let (start, len) = (self.spill(values), self.raw(values.len()));
        self.emit(Op::Spill(0), Rep::Raw, &[start, len, block, none])
    }

    /// Calls a helper that runs no Ruby code and changes no object that exists.
    pub(super) fn call_leaf(&mut self, function: usize, args: &[Val], rep: Rep) -> Val {
        let head = [self.raw(function), self.context()];
        self.emit(Op::Call, rep, &[&head, args].concat())
    }

    /// Says where the code is, for backtraces and `$~`. Comes before a call's arguments are spilled.
    pub(super) fn mark(&mut self, native: Option<Method>) {
        let point = self.present_point(native);
        let frame = self.state.frames.iter().rposition(|frame| frame.code.has_own_matches());
        let frame = frame.filter(|&frame| self.state.frames[frame].code.body().flags.reads_match);
        let env = frame.map(|frame| match self.state.get(Slot::Register(frame, ENV.into())) {
            Some(env) => self.tagged(env),
            None => self.value(Value::NIL),
        });
        self.emit(Op::Mark(point), Rep::Nothing, env.as_slice());
    }

    fn present_point(&mut self, native: Option<Method>) -> usize {
        const { assert!(Frame::COMPILED == 1) };
        self.roots.extend(native.map(Value::from));
        let frames = self.state.frames.iter().rev().map(|frame| Place::Ruby(frame.code, frame.pc));
        self.call_point(native.map(Place::Native).into_iter().chain(frames).collect())
    }

    /// Under the profiler, says which inlined method is running even where no call follows.
    pub(super) fn mark_for_profiler(&mut self) {
        if self.vm.on_crossing.get().is_some() {
            let point = self.present_point(None);
            self.emit(Op::Mark(point), Rep::Nothing, &[]);
        }
    }

    /// Notes that any code may have run.
    pub(super) fn expire(&mut self) {
        self.state.expire();
        self.state.exit = None;
        self.writes.extend(self.is_live.then_some(None));
    }

    /// Leaves with `result` as the current instruction's outcome, if that is an error or this code has been withdrawn.
    pub(super) fn check_result(&mut self, result: Val) {
        let exit = self.snapshot(true);
        self.emit(Op::CheckResult(exit), Rep::Nothing, &[result]);
    }

    /// A call that may do anything, and gives the current instruction's outcome. It must have been [marked](Self::mark).
    pub(super) fn call_function(&mut self, function: Val, args: &[Val]) -> Val {
        let head = [function, self.context()];
        let result = self.emit(Op::Call, Rep::Tagged, &[&head, args].concat());
        self.expire();
        self.check_result(result);
        result
    }

    /// Calls a helper on `args`, which are boxed unless raw, and then on an `Args` of `list`.
    pub(super) fn call_helper(
        &mut self,
        function: usize,
        native: Option<Method>,
        args: &[Val],
        list: Option<(&[Val], Option<Val>)>,
    ) -> Val {
        self.mark(native);
        let mut args: Vec<_> = args.iter().map(|&arg| self.tagged(arg)).collect();
        args.extend(list.map(|(values, block)| self.argument_list(values, block)));
        let function = self.raw(function);
        self.call_function(function, &args)
    }
}
