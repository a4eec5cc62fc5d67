//! From our graph to Cranelift's.

use super::{Job, signature};
use crate::helpers::helper;
use crate::ir::{Arith, Bailout, Cond, End, ExitId, Node, Op, Rep, Unary, Val, Width};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I8, I64};
use cranelift_codegen::ir::{
    self as clif, Block, BlockArg, InstBuilder, MemFlagsData, StackSlot, StackSlotData, StackSlotKind, Type,
};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::FunctionBuilder;
use jacinth_runtime::{ClassKey, CompiledFrame, FloatCell, Frame, Header, Validity, Value, Vm};
use std::mem::offset_of;

const FLAGS: MemFlagsData = MemFlagsData::trusted();
const PLACE: i32 = offset_of!(Frame, place) as i32;
const TOP_FRAME: i32 = offset_of!(Vm, frame) as i32;

struct Lowering<'a, 'f> {
    b: &'a mut FunctionBuilder<'f>,
    job: &'a Job,
    convention: CallConv,
    trampoline: usize,
    arguments: Vec<clif::Value>,
    values: Vec<Option<clif::Value>>,
    exits: Vec<Option<Block>>,
    /// Where all exits meet, with the exit's number and its detail.
    departure: Block,
    frame: Option<StackSlot>,
    scratch: StackSlot,
    rare: StackSlot,
}

fn machine_type(rep: Rep) -> Type {
    match rep {
        Rep::Float => F64,
        Rep::Bool => I8,
        _ => I64,
    }
}

pub fn lower(b: &mut FunctionBuilder<'_>, job: &Job, convention: CallConv, trampoline: usize) {
    let (graph, order) = (&job.graph, job.graph.order());
    let spilled = graph
        .operations()
        .filter_map(|node| if let Op::Spill(at) = node.op { Some(at as usize + node.inputs.len()) } else { None });
    let words = spilled.chain(graph.exits.iter().map(Vec::len)).max().unwrap_or(0);
    let mut slot =
        |bytes: usize| b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 3));
    // The frame keeps the code alive, so anything that may collect needs it too.
    let may_collect =
        |node: &Node| matches!(node.op, Op::Mark(_) | Op::Call | Op::RareCall | Op::Allocate { .. } | Op::BoxFloat);
    let frame = graph.operations().any(may_collect).then(|| slot(size_of::<CompiledFrame>()));
    let (scratch, rare) = (slot(words * 8 + 8), slot(32));
    let (start, departure) = (b.create_block(), b.create_block());
    b.append_block_params_for_function_params(start);
    b.switch_to_block(start);
    let (arguments, values, exits) =
        (b.block_params(start).to_vec(), vec![None; graph.nodes.len()], vec![None; graph.exits.len()]);
    let mut lowering =
        Lowering { b, job, convention, trampoline, arguments, values, exits, departure, frame, scratch, rare };

    let blocks: Vec<_> = graph.blocks.iter().map(|_| lowering.b.create_block()).collect();
    lowering.prologue();
    lowering.b.ins().jump(blocks[0], &[]);
    for id in &order {
        for &param in &graph.blocks[id.index()].params {
            lowering.values[param.index()] =
                Some(lowering.b.append_block_param(blocks[id.index()], machine_type(graph[param].rep)));
        }
    }
    for id in order {
        let block = &graph.blocks[id.index()];
        lowering.b.switch_to_block(blocks[id.index()]);
        if block.is_cold {
            lowering.b.set_cold_block(blocks[id.index()]);
        }
        block.nodes.iter().for_each(|&val| lowering.values[val.index()] = lowering.operation(&graph[val]));
        lowering.end(&block.end, &blocks);
    }
    lowering.write_exits();
}

impl Lowering<'_, '_> {
    fn vm(&self) -> clif::Value {
        self.arguments[0]
    }

    fn word(&mut self, bits: u64) -> clif::Value {
        self.b.ins().iconst(I64, bits as i64)
    }

    fn get(&mut self, val: Val) -> clif::Value {
        match (self.job.graph[val].op, self.job.graph[val].rep) {
            (Op::Const(bits), Rep::Float) => self.b.ins().f64const(f64::from_bits(bits)),
            (Op::Const(bits), rep) => self.b.ins().iconst(machine_type(rep), bits as i64),
            (Op::Argument(index), _) => self.arguments[usize::from(index)],
            _ => self.values[val.index()].expect("a value is defined before it is used"),
        }
    }

    fn call(&mut self, function: clif::Value, args: &[clif::Value]) -> clif::Value {
        let signature = self.b.import_signature(signature(args.len(), self.convention));
        let call = self.b.ins().call_indirect(signature, function, args);
        self.b.inst_results(call)[0]
    }

    fn rare_call(&mut self, function: clif::Value, first: clif::Value, second: clif::Value) -> clif::Value {
        for (value, offset) in [function, self.vm(), first, second].into_iter().zip([0, 8, 16, 24]) {
            self.b.ins().stack_store(I64, value, self.rare, offset);
        }
        let (area, trampoline) = (self.b.ins().stack_addr(I64, self.rare, 0), self.word(self.trampoline as u64));
        let signature = self.b.import_signature(signature(1, CallConv::PreserveAll));
        self.b.ins().call_indirect(signature, trampoline, &[area]);
        self.b.ins().stack_load(I64, I64, self.rare, 0)
    }

    fn cold_block(&mut self) -> Block {
        let block = self.b.create_block();
        self.b.set_cold_block(block);
        block
    }

    /// `usual` where `condition` holds, else `unusual`.
    fn choose(
        &mut self,
        condition: clif::Value,
        kind: Type,
        usual: impl FnOnce(&mut Self) -> clif::Value,
        unusual: impl FnOnce(&mut Self) -> clif::Value,
    ) -> clif::Value {
        let (fast, slow, join) = (self.b.create_block(), self.cold_block(), self.b.create_block());
        self.b.ins().brif(condition, fast, &[], slow, &[]);
        self.b.switch_to_block(fast);
        let value = usual(self);
        self.b.ins().jump(join, &[value.into()]);
        self.b.switch_to_block(slow);
        let value = unusual(self);
        self.b.ins().jump(join, &[value.into()]);
        self.b.switch_to_block(join);
        self.b.append_block_param(join, kind)
    }

    /// Goes on in a block that is as cold as this one.
    fn continuation(&mut self) -> Block {
        let is_cold = self.b.current_block().is_some_and(|block| self.b.func.layout.is_cold(block));
        if is_cold { self.cold_block() } else { self.b.create_block() }
    }

    fn exit_block(&mut self, exit: ExitId) -> Block {
        self.exits[exit.index()].unwrap_or_else(|| {
            let block = self.cold_block();
            self.b.append_block_param(block, I64);
            *self.exits[exit.index()].insert(block)
        })
    }

    fn leave(&mut self, exit: ExitId, detail: clif::Value) {
        let exit = self.exit_block(exit);
        self.b.ins().jump(exit, &[detail.into()]);
    }

    fn leave_unless(&mut self, condition: clif::Value, exit: ExitId, detail: impl FnOnce(&mut Self) -> clif::Value) {
        let (next, failed) = (self.continuation(), self.cold_block());
        self.b.ins().brif(condition, next, &[], failed, &[]);
        self.b.switch_to_block(failed);
        let detail = detail(self);
        self.leave(exit, detail);
        self.b.switch_to_block(next);
    }

    fn guard(&mut self, condition: clif::Value, bailout: Bailout) {
        self.leave_unless(condition, bailout.exit, |this| this.word(bailout.guess.into()));
    }

    fn has_stack(&mut self) -> clif::Value {
        const { assert!(offset_of!(Vm, stack_limit) == 0) };
        let vm = self.vm();
        let (pointer, limit) = (self.b.ins().get_stack_pointer(I64), self.b.ins().atomic_load(I64, FLAGS, vm));
        self.b.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, pointer, limit)
    }

    fn mark(&mut self, point: usize) {
        let place = self.word((point | Frame::COMPILED) as u64);
        self.frame.into_iter().for_each(|frame| _ = self.b.ins().stack_store(I64, place, frame, PLACE));
    }

    fn prologue(&mut self) {
        let Some(frame) = self.frame else { return };
        if !self.job.is_loop {
            let (has_stack, next, slow) = (self.has_stack(), self.b.create_block(), self.cold_block());
            self.b.ins().brif(has_stack, next, &[], slow, &[]);
            self.b.switch_to_block(slow);
            let function = self.word(helper!(attend_and_enter) as u64);
            // The helper may withdraw this code and collect it, so a frame must keep it meanwhile.
            self.push_frame(frame);
            let result = self.call(function, &self.arguments.clone());
            self.finish(result);
            self.b.switch_to_block(next);
        }
        self.push_frame(frame);
    }

    fn push_frame(&mut self, frame: StackSlot) {
        let vm = self.vm();
        let (previous, address) =
            (self.b.ins().load(I64, FLAGS, vm, TOP_FRAME), self.b.ins().stack_addr(I64, frame, 0));
        self.b.ins().stack_store(I64, previous, frame, 0);
        self.mark(self.job.first_point);
        self.b.ins().store(FLAGS, address, vm, TOP_FRAME);
    }

    fn pop_frame(&mut self) {
        if let Some(frame) = self.frame {
            let (previous, vm) = (self.b.ins().stack_load(I64, I64, frame, 0), self.vm());
            self.b.ins().store(FLAGS, previous, vm, TOP_FRAME);
        }
    }

    fn finish(&mut self, result: clif::Value) {
        self.pop_frame();
        self.b.ins().return_(&[result]);
    }

    fn write_exits(&mut self) {
        for (index, block) in
            self.exits.clone().into_iter().enumerate().filter_map(|(index, block)| Some((index, block?)))
        {
            self.b.switch_to_block(block);
            self.spill(&self.job.graph.exits[index], 0);
            let args = [self.word(index as u64), self.b.block_params(block)[0]].map(BlockArg::from);
            self.b.ins().jump(self.departure, &args);
        }
        self.b.set_cold_block(self.departure);
        self.b.switch_to_block(self.departure);
        let [exit, detail] = [(); 2].map(|()| self.b.append_block_param(self.departure, I64));
        self.pop_frame();
        let (function, unit) = (self.word(crate::exit::leave as *const () as u64), self.word(self.job.unit));
        let (words, block) =
            (self.b.ins().stack_addr(I64, self.scratch, 0), if self.job.is_loop { self.arguments[4] } else { exit });
        let result = self.call(function, &[self.vm(), unit, exit, words, detail, block]);
        self.b.ins().return_(&[result]);
    }

    fn spill(&mut self, values: &[Val], at: u32) {
        for (&val, index) in values.iter().zip(at as i32..) {
            let value = self.get(val);
            self.b.ins().stack_store(I64, value, self.scratch, index * 8);
        }
    }

    fn end(&mut self, end: &End, blocks: &[Block]) {
        match end {
            End::Unreachable => _ = self.b.ins().trap(clif::TrapCode::unwrap_user(1)),
            End::Jump(target, args) => {
                let args: Vec<BlockArg> = args.iter().map(|&arg| self.get(arg).into()).collect();
                self.b.ins().jump(blocks[target.index()], &args);
            }
            End::Branch(condition, then, otherwise) => {
                let condition = self.get(*condition);
                self.b.ins().brif(condition, blocks[then.index()], &[], blocks[otherwise.index()], &[]);
            }
            End::Return(val) => {
                let result = self.get(*val);
                self.finish(result);
            }
            End::Leave(bailout) => {
                let guess = self.word(bailout.guess.into());
                self.leave(bailout.exit, guess);
            }
        }
    }

    fn operation(&mut self, node: &Node) -> Option<clif::Value> {
        if let Op::Spill(at) = node.op {
            self.spill(&node.inputs, at);
            return Some(self.b.ins().stack_addr(I64, self.scratch, at as i32 * 8));
        }
        let v: Vec<_> = node.inputs.iter().map(|&input| self.get(input)).collect();
        let is_float = node.inputs.first().is_some_and(|&first| self.job.graph[first].rep == Rep::Float);
        Some(match node.op {
            Op::Arith(op) => self.arithmetic(op, is_float, v[0], v[1]),
            Op::Compare(cond) => {
                let (integer, float) = match cond {
                    Cond::Eq => (IntCC::Equal, FloatCC::Equal),
                    Cond::Ne => (IntCC::NotEqual, FloatCC::NotEqual),
                    Cond::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
                    Cond::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
                    Cond::Gt => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
                    Cond::Ge => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
                    Cond::Below => (IntCC::UnsignedLessThan, FloatCC::LessThan),
                };
                if is_float { self.b.ins().fcmp(float, v[0], v[1]) } else { self.b.ins().icmp(integer, v[0], v[1]) }
            }
            Op::MulOverflows => self.b.ins().smul_overflow(v[0], v[1]).1,
            Op::Unary(op) => self.unary(op, v[0], machine_type(node.rep)),
            Op::Select => self.b.ins().select(v[0], v[1], v[2]),
            Op::BoxFloat => self.box_float(v[0]),
            Op::UnboxFloat(bailout) => self.unbox_float(v[0], bailout),
            Op::Load(offset, Width::Byte) => self.b.ins().uload8(I64, FLAGS, v[0], offset),
            Op::Load(offset, Width::Half) => self.b.ins().uload32(FLAGS, v[0], offset),
            Op::Load(offset, Width::Word) => self.b.ins().load(machine_type(node.rep), FLAGS, v[0], offset),
            Op::Allocate { run, size, header } => self.allocate(run, size, header),
            Op::Call => self.call(v[0], &v[1..]),
            Op::RareCall => self.rare_call(v[0], v[1], v[2]),
            Op::Cross => self.cross(v[0]),
            Op::IsValid => {
                let address = self.word(self.job.validity as u64);
                self.b.ins().load(I8, FLAGS, address, 0)
            }
            op => {
                self.effect(op, &v);
                return None;
            }
        })
    }

    fn effect(&mut self, op: Op, v: &[clif::Value]) {
        match op {
            Op::Store(offset, Width::Byte) => _ = self.b.ins().istore8(FLAGS, v[1], v[0], offset),
            Op::Store(offset, Width::Half) => _ = self.b.ins().istore32(FLAGS, v[1], v[0], offset),
            Op::Store(offset, Width::Word) => _ = self.b.ins().store(FLAGS, v[1], v[0], offset),
            Op::Barrier => self.barrier(v[0], v.get(1).copied()),
            Op::Mark(point) => {
                self.mark(point);
                let env = offset_of!(CompiledFrame, env) as i32;
                v.first()
                    .zip(self.frame)
                    .into_iter()
                    .for_each(|(&value, frame)| _ = self.b.ins().stack_store(I64, value, frame, env));
            }
            Op::Keep => {}
            Op::Guard(bailout) => self.guard(v[0], bailout),
            Op::Poll(bailout) => {
                let has_stack = self.has_stack();
                self.guard(has_stack, bailout);
            }
            Op::Count(bailout) => {
                let (address, offset) = (self.word(self.job.validity as u64), offset_of!(Validity, uses_left) as i32);
                let before = self.b.ins().load(I64, FLAGS, address, offset);
                let left = self.b.ins().iadd_imm_s(before, -1);
                self.b.ins().store(FLAGS, left, address, offset);
                let has_more = self.b.ins().icmp_imm_s(IntCC::SignedGreaterThan, left, 0);
                self.guard(has_more, bailout);
            }
            Op::CheckResult(exit) => {
                let address = self.word(self.job.validity as u64);
                let mask = self.b.ins().load(I64, FLAGS, address, 0);
                let is_fine = self.b.ins().band(v[0], mask);
                self.leave_unless(is_fine, exit, |_| v[0]);
            }
            _ => unreachable!("{op:?} belongs to no block"),
        }
    }

    fn arithmetic(&mut self, op: Arith, is_float: bool, left: clif::Value, right: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match (op, is_float) {
            (Arith::Add, true) => ins.fadd(left, right),
            (Arith::Sub, true) => ins.fsub(left, right),
            (Arith::Mul, true) => ins.fmul(left, right),
            (Arith::Div, true) => ins.fdiv(left, right),
            (Arith::Add, _) => ins.iadd(left, right),
            (Arith::Sub, _) => ins.isub(left, right),
            (Arith::Mul, _) => ins.imul(left, right),
            (Arith::Div, _) => ins.sdiv(left, right),
            (Arith::Rem, _) => ins.srem(left, right),
            (Arith::And, _) => ins.band(left, right),
            (Arith::Or, _) => ins.bor(left, right),
            (Arith::Xor, _) => ins.bxor(left, right),
            (Arith::Shl, _) => ins.ishl(left, right),
            (Arith::Shr, _) => ins.sshr(left, right),
        }
    }

    fn unary(&mut self, op: Unary, value: clif::Value, to: Type) -> clif::Value {
        let from = self.b.func.dfg.value_type(value);
        let ins = self.b.ins();
        match op {
            Unary::Negate => ins.fneg(value),
            Unary::Abs => ins.fabs(value),
            Unary::Sqrt => ins.sqrt(value),
            Unary::Floor => ins.floor(value),
            Unary::Ceil => ins.ceil(value),
            Unary::IntToFloat => ins.fcvt_from_sint(F64, value),
            Unary::FloatToInt => ins.fcvt_to_sint_sat(I64, value),
            Unary::Cast if from == to => value,
            Unary::Cast if from == I8 => ins.uextend(to, value),
            Unary::Cast => ins.bitcast(to, MemFlagsData::new(), value),
        }
    }

    fn masked_is(&mut self, value: clif::Value, mask: i64, expected: i64) -> clif::Value {
        let bits = self.b.ins().band_imm_s(value, mask);
        self.b.ins().icmp_imm_s(IntCC::Equal, bits, expected)
    }

    /// Mirrors `Value::flonum`.
    fn box_float(&mut self, number: clif::Value) -> clif::Value {
        let bits = self.unary(Unary::Cast, number, I64);
        // Without its sign, a flonum lies strictly between these two, or is the negative of the lower one.
        let magnitude = self.b.ins().ishl_imm_s(bits, 1);
        let distance = self.b.ins().iadd_imm_s(magnitude, -(3 << 61) - 1);
        let fits = self.b.ins().icmp_imm_s(IntCC::UnsignedLessThan, distance, (2 << 61) - 1);
        let rotate = |this: &mut Self| {
            let rotated = this.b.ins().rotl_imm_s(bits, 3);
            let cleared = this.b.ins().band_imm_s(rotated, !3);
            this.b.ins().bor_imm_s(cleared, 2)
        };
        let allocate = |this: &mut Self| {
            let function = this.word(helper!(box_float) as u64);
            this.rare_call(function, bits, bits)
        };
        self.choose(fits, I64, rotate, |this| this.choose(bits, I64, allocate, |this| this.word(Value::FLONUM_ZERO)))
    }

    /// Mirrors `Value::as_float`.
    fn unbox_float(&mut self, value: clif::Value, bailout: Option<Bailout>) -> clif::Value {
        let is_flonum = self.masked_is(value, 3, 2);
        let rotate = |this: &mut Self| {
            let high = this.b.ins().ushr_imm_s(value, 63);
            let restored = this.b.ins().isub(value, high);
            this.b.ins().rotr_imm_s(restored, 3)
        };
        let immediate = |this: &mut Self| {
            let is_nonzero = this.b.ins().icmp_imm_s(IntCC::NotEqual, value, Value::FLONUM_ZERO as i64);
            this.choose(is_nonzero, I64, rotate, |this| this.word(0))
        };
        let bits = self.choose(is_flonum, I64, immediate, |this| {
            if let Some(bailout) = bailout {
                let is_heap = this.masked_is(value, 7, 0);
                this.guard(is_heap, bailout);
                let key = this.b.ins().uload32(FLAGS, value, 0);
                let is_float = this.b.ins().icmp_imm_s(IntCC::Equal, key, i64::from(ClassKey::HEAP_FLOAT.bits()));
                this.guard(is_float, bailout);
            }
            this.b.ins().load(I64, FLAGS, value, offset_of!(FloatCell, number) as i32)
        });
        self.unary(Unary::Cast, bits, F64)
    }

    /// Mirrors `Heap::bump`.
    fn allocate(&mut self, run: usize, size: u32, header: u64) -> clif::Value {
        let run = self.word(run as u64);
        let [cursor, limit] = [0, 8].map(|offset| self.b.ins().load(I64, FLAGS, run, offset));
        let has_room = self.b.ins().icmp(IntCC::UnsignedLessThan, cursor, limit);
        let bump = |this: &mut Self| {
            let (next, header) = (this.b.ins().iadd_imm_s(cursor, i64::from(size)), this.word(header));
            this.b.ins().store(FLAGS, next, run, 0);
            this.b.ins().store(FLAGS, header, cursor, 0);
            cursor
        };
        self.choose(has_room, I64, bump, |this| {
            let [function, size, header] = [helper!(allocate) as u64, size.into(), header].map(|bits| this.word(bits));
            this.rare_call(function, size, header)
        })
    }

    fn barrier(&mut self, holder: clif::Value, stored: Option<clif::Value>) {
        let (check, slow, next) = (self.continuation(), self.cold_block(), self.continuation());
        match stored.map(|stored| self.masked_is(stored, 7, 0)) {
            Some(is_heap) => self.b.ins().brif(is_heap, check, &[], next, &[]),
            None => self.b.ins().jump(check, &[]),
        };
        self.b.switch_to_block(check);
        let flags = self.b.ins().uload8(I64, FLAGS, holder, 4);
        let is_old = self.b.ins().band_imm_s(flags, i64::from(Header::OLD));
        self.b.ins().brif(is_old, slow, &[], next, &[]);
        self.b.switch_to_block(slow);
        let function = self.word(helper!(barrier) as u64);
        self.rare_call(function, holder, holder);
        self.b.ins().jump(next, &[]);
        self.b.switch_to_block(next);
    }

    /// The switch is inline, so that the host's returns stay paired with its calls.
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    fn cross(&mut self, message: clif::Value) -> clif::Value {
        let vm = self.vm();
        let [ruby, host] = [offset_of!(Vm, port.ruby), offset_of!(Vm, port.host)]
            .map(|offset| self.b.ins().iadd_imm_s(vm, offset as i64));
        self.b.ins().stack_switch(ruby, host, message)
    }

    #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
    fn cross(&mut self, message: clif::Value) -> clif::Value {
        let function = self.word(helper!(cross) as u64);
        self.call(function, &[self.vm(), message])
    }
}
