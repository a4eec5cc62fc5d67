//! The meaning of each instruction.

use super::Builder;
use super::calls::{Call, Site};
use super::objects::{LEN, MAX_FIELDS};
use super::variables::FIRST_IVAR;
use crate::exit::Template;
use crate::helpers::helper;
use crate::ir::{Arith, Cond, Op, Rep, Val, Width};
use crate::unit::Guess;
use jacinth_runtime::bytecode::{BLOCK, ENV, Instr, Pc, SELF, Service, Span, Test};
use jacinth_runtime::{
    Builtin, ClassKey, Header, JumpKind, Kind, Lookup, ORPHAN, ObjectCell, Proc, ProcCell, STRICT, Shape, StrCell,
    Value,
};
use std::mem::offset_of;

impl<'a> Builder<'a> {
    pub(super) fn span(&mut self, span: Span) -> Vec<Val> {
        span.regs().map(|reg| self.get(reg)).collect()
    }

    /// Whether an instruction without a profile may be taken never to run.
    pub(super) fn may_skip_unreached(&self) -> bool {
        self.failures() == 0 && self.state.frames[0].code.compilations.get() <= 16
    }

    pub(super) fn instruction(&mut self, pc: Pc) {
        let (vm, code) = (self.vm, self.code());
        let (caches, this) = (code.caches(vm), self.get(SELF));
        let site = |index: u32, lookup| Site { cache: &caches.calls[index as usize], lookup };
        let (dst, result) = match code.body().code[pc as usize] {
            Instr::Move { dst, src } => (dst, self.get(src)),
            Instr::Load { dst, value } => (dst, self.value(vm.special(value))),
            Instr::LoadInt { dst, value } => (dst, self.int(value.into())),
            Instr::LoadLiteral { dst, literal } => (dst, self.literal(literal, Self::value)),
            Instr::CopyLiteral { dst, literal } => (dst, self.literal(literal, Self::copy_literal)),
            Instr::NewEnv {} => (ENV, self.new_env()),
            Instr::GetVar { dst, depth, slot } => {
                let (env, offset) = self.variable(depth, slot);
                (dst, self.field(env, offset, Rep::Tagged))
            }
            Instr::SetVar { src, depth, slot } => {
                let ((env, offset), value) = (self.variable(depth, slot), self.get(src));
                return self.set_field(env, offset, value);
            }
            Instr::GetIvar { dst, site } => (dst, self.access_ivar(this, &caches.ivars[site as usize], None)),
            Instr::HasIvar { dst, site } => (dst, self.has_ivar(this, &caches.ivars[site as usize])),
            Instr::SetIvar { src, site } => {
                let value = self.get(src);
                self.access_ivar(this, &caches.ivars[site as usize], Some(value));
                return;
            }
            Instr::GetGlobal { dst, site, .. } => (dst, self.get_global(&caches.globals[site as usize].1)),
            Instr::SetGlobal { src, site } => {
                let ((name, global), value) = (&caches.globals[site as usize], self.get(src));
                return self.set_global(*name, global, value);
            }
            Instr::GetConstant { dst, site } => (dst, self.get_constant(&caches.constants[site as usize], None)),
            Instr::GetConstantIn { dst, scope, site } => {
                let scope = self.get(scope);
                (dst, self.get_constant(&caches.constants[site as usize], Some(scope)))
            }
            Instr::GetClassVariable { dst, site } => (dst, self.class_variable(&caches.constants[site as usize], None)),
            Instr::SetClassVariable { src, site } => {
                let value = self.get(src);
                self.class_variable(&caches.constants[site as usize], Some(value));
                return;
            }
            Instr::Call { dst, receiver, site: index } | Instr::Operator { dst, lhs: receiver, site: index, .. } => {
                let receiver = self.get(receiver);
                (dst, self.call_at(site(index, Lookup::Ordinary), receiver))
            }
            Instr::Super { dst, site: index } => (dst, self.call_at(site(index, Lookup::Super), this)),
            Instr::Yield { dst, block, site: index } => {
                let block = self.get(block);
                (dst, self.yield_at(site(index, Lookup::Public), block))
            }
            Instr::ToString { dst, src, site: index } => {
                let value = self.get(src);
                (dst, self.stringify(site(index, Lookup::Ordinary), value))
            }
            Instr::ToProc { dst, src } => {
                let value = self.get(src);
                (dst, self.block_argument(value))
            }
            Instr::NewBlock { lambda, dst, child } => {
                let closure = self.get(BLOCK);
                let scope = if code.body().is_closure() {
                    self.fixed_field(closure, offset_of!(ProcCell, scope))
                } else {
                    self.value(Value::NIL)
                };
                let fields = [self.value(code.child(vm, child)), this, self.get(ENV), scope];
                let header = Header::word(ClassKey::PROC, Shape::EMPTY_ASIDE, if lambda { STRICT } else { 0 });
                (
                    dst,
                    self.new_virtual(
                        Template::Cell {
                            header,
                            size: size_of::<ProcCell>() as u32,
                            first: offset_of!(ProcCell, body) as i32,
                        },
                        &fields,
                    ),
                )
            }
            Instr::Orphan { block } => {
                let (object, flag) = (self.get(block), self.raw(ORPHAN.into()));
                return self.change_header(object, Arith::Or, flag);
            }
            Instr::NewArray { dst, items } => {
                let items = self.span(items);
                (dst, self.new_array(&items))
            }
            Instr::NewHash { dst, items } => {
                let items = self.span(items);
                (dst, self.new_hash(&items))
            }
            Instr::NewRange { exclusive, dst, first, last } => {
                let fields = [self.get(first), self.get(last), self.boolean(exclusive)];
                (dst, self.new_range(fields))
            }
            Instr::Concat { dst, parts } => {
                let (parts, code) = (self.span(parts), self.value(code));
                let string = self.call_helper(helper!(concat), None, &[code], Some((&parts, None)));
                (dst, self.having_kind(string, Kind::String, Some(ClassKey::STRING)))
            }
            Instr::Destructure { dst, src } => {
                let value = self.get(src);
                let fast = |this: &mut Self| Some(value).inspect(|&value| this.check_kind(value, Kind::Array));
                (
                    dst,
                    self.attempt(self.failures() > 0, fast, |this| {
                        this.call_helper(helper!(destructure), None, &[value], None)
                    }),
                )
            }
            Instr::Element { dst, array, index } => {
                let (array, index) = (self.get(array), self.int(index.into()));
                (dst, self.element_or_nil(array, index))
            }
            Instr::Service { dst, args, .. } => {
                let args = self.span(args);
                (dst, self.service(pc, &args))
            }
            Instr::Rethrow { src } => {
                let caught = self.get(src);
                if self
                    .virtual_jump(caught)
                    .and_then(|(kind, target, value)| self.unwind(kind, target, value))
                    .is_none()
                {
                    self.give_up(Guess::INTERRUPT);
                }
                return;
            }
            Instr::DefineMethod { .. } | Instr::RunBody { .. } => {
                self.give_up(Guess::INTERRUPT);
                return;
            }
            Instr::Jump { target } => return self.jump(target),
            Instr::Branch { test, src, target } => return self.branch(test, src, target),
            Instr::Loop {} => return self.open_loop(pc),
            Instr::Return { src } => {
                self.state.result = Some(self.get(src));
                let edge = self.detach().map(|mut edge| (edge.state.frames.pop(), edge).1);
                return self.activation().returns.extend(edge);
            }
            Instr::BlockReturn { src } => return self.leave_block(JumpKind::Return, src),
            Instr::Break { src } => return self.leave_block(JumpKind::Break, src),
        };
        if self.is_live {
            self.set(dst, result);
        }
    }

    fn jump(&mut self, target: Pc) {
        if target <= self.frame().pc { self.close_loop(target) } else { self.go_to(target) }
    }

    fn branch(&mut self, test: Test, src: u16, target: Pc) {
        let val = self.get(src);
        let is_taken = self.passes(val, test);
        let is_skipped = self.not(is_taken);
        if let Some(mut edge) = self.fork(is_skipped, false) {
            self.on_edge(&mut edge, |this| this.jump(target));
        }
    }

    fn literal(&mut self, index: u32, with: impl FnOnce(&mut Self, Value) -> Val) -> Val {
        match self.code().known_literal(self.vm, index) {
            Some(value) => with(self, value),
            None => self.give_up(Guess::UNREACHED),
        }
    }

    fn copy_literal(&mut self, literal: Value) -> Val {
        let source = self.value(literal);
        if let Some(text) = literal.as_str() {
            // The copy shares the frozen literal's bytes.
            let string =
                self.allocate(size_of::<StrCell>(), Header::word(ClassKey::STRING, Shape::EMPTY_ASIDE, Header::SHARED));
            let tail = text.len() | usize::from(text.encoding().index()) << 32 | (text.code_range() as usize) << 40;
            const { assert!(offset_of!(StrCell, encoding) == 28 && offset_of!(StrCell, code_range) == 29) };
            for (word, offset) in [text.bytes().as_ptr() as usize, text.len(), tail].into_iter().zip([8, 16, 24]) {
                let word = self.raw(word);
                self.emit(Op::Store(offset, Width::Word), Rep::Nothing, &[string, word]);
            }
            return string;
        }
        if let Some(items) = literal.as_array().filter(|items| items.len() <= 12) {
            let items: Vec<_> = items.iter().map(|item| self.value(item)).collect();
            return self.new_array(&items);
        }
        let copy = self.call_leaf(helper!(copy_literal), &[source], Rep::Tagged);
        self.having_kind(copy, literal.kind(), Some(literal.class_key()))
    }

    /// Whether these can be the contents of a virtual Hash: distinct Symbol keys, and values that cannot lead back to it.
    fn suits_virtual_hash(&mut self, items: &[Val]) -> bool {
        let keys: Vec<_> = items.iter().step_by(2).map(|&key| self.as_value(key).and_then(Value::as_symbol)).collect();
        let suits = items.len() <= 16
            && keys.iter().enumerate().all(|(index, key)| key.is_some() && !keys[..index].contains(key));
        items.iter().filter(|_| suits).for_each(|&item| _ = self.materialize(item));
        suits
    }

    pub(super) fn new_hash(&mut self, items: &[Val]) -> Val {
        if self.suits_virtual_hash(items) {
            return self.new_virtual(Template::Hash, items);
        }
        let hash = self.call_helper(helper!(new_hash), None, &[], Some((items, None)));
        self.having_kind(hash, Kind::Hash, Some(ClassKey::HASH))
    }

    fn new_range(&mut self, fields: [Val; 3]) -> Val {
        let fast = |this: &mut Self| {
            let is_open = |this: &Self, end| this.as_value(end) == Some(Value::NIL);
            if !is_open(this, fields[0]) && !is_open(this, fields[1]) {
                fields[..2].iter().for_each(|&end| this.check_key(end, ClassKey::FIXNUM));
            }
            let layout = this.vm.class(Builtin::Range).layout(this.vm);
            let size = (size_of::<ObjectCell>() + layout.inline_slots * 8) as u32;
            Some(this.new_virtual(
                Template::Cell {
                    header: Header::word(layout.key, layout.shape, Header::FROZEN),
                    size,
                    first: FIRST_IVAR,
                },
                &fields,
            ))
        };
        self.attempt(self.failures() > 0, fast, |this| this.call_helper(helper!(new_range), None, &fields, None))
    }

    fn block_argument(&mut self, value: Val) -> Val {
        let code = self.code();
        if let Some(name) =
            self.as_value(value).and_then(Value::as_symbol).filter(|_| code.refinements(self.vm).is_empty())
        {
            return self.value(Proc::from_symbol(self.vm, name));
        }
        let fast = |this: &mut Self| {
            if !matches!(this.fact(value).kind, Some(Kind::Proc | Kind::Nil)) {
                let (is_nil, is_proc) = (this.passes(value, Test::Nil), this.has_key(value, ClassKey::PROC));
                let suits = this.logic(Arith::Or, is_nil, is_proc);
                this.check(suits, "class");
            }
            Some(value)
        };
        self.attempt(self.failures() > 0, fast, |this| {
            let code = this.value(code);
            this.call_helper(helper!(to_block), None, &[code, value], None)
        })
    }

    /// `index` is not negative.
    pub(super) fn element_or_nil(&mut self, array: Val, index: Val) -> Val {
        if let Some((items, index)) = self.contents(array, Template::Array).zip(self.bits(index)) {
            return items.get(index as usize).copied().unwrap_or_else(|| self.value(Value::NIL));
        }
        let array = self.tagged(array);
        let len = self.field(array, LEN, Rep::Int);
        let is_inside = self.compare(Cond::Below, index, len);
        self.either(is_inside, |this| this.element(array, index), |this| this.value(Value::NIL))
    }

    /// The elements of a real Array, at a splat that has only met one short length.
    fn splatted(&mut self, pc: Pc, array: Val) -> Option<Vec<Val>> {
        let count = self.code().caches(self.vm).splat_len(pc).filter(|&count| count <= 8 && self.failures() == 0)?;
        self.check_kind(array, Kind::Array);
        Some(self.elements(array, Cond::Eq, count as i64))
    }

    fn service(&mut self, pc: Pc, args: &[Val]) -> Val {
        let Instr::Service { service, .. } = &self.code().body().code[pc as usize] else {
            unreachable!("the instruction is a service")
        };
        let error_info = offset_of!(jacinth_runtime::Vm, error_info) as i32;
        if *service == Service::LeaveHandler
            || (*service == Service::EnterHandler && self.virtual_jump(args[0]).is_some())
        {
            let context = self.context();
            let former = self.emit(Op::Load(error_info, Width::Word), Rep::Tagged, &[context]);
            if *service == Service::LeaveHandler {
                let restored = self.tagged(args[0]);
                self.emit(Op::Store(error_info, Width::Word), Rep::Nothing, &[context, restored]);
                self.state.exit = None;
            }
            return former;
        }
        let (template, added) = match service {
            Service::ArrayPush => (Template::Array, Some(args[1..].to_vec())),
            Service::ArraySplat => {
                (Template::Array, self.contents(args[1], Template::Array).or_else(|| self.splatted(pc, args[1])))
            }
            Service::HashStore => (Template::Hash, Some(args[1..].to_vec())),
            Service::HashSplat => (Template::Hash, self.contents(args[1], Template::Hash)),
            _ => (Template::Array, None),
        };
        if let Some(all) = added.and_then(|added| Some([self.contents(args[0], template)?, added].concat()))
            && (all.len() <= MAX_FIELDS && (template == Template::Array || self.suits_virtual_hash(&all)))
            && let Some(object) = self.state.object_mut(args[0])
        {
            object.fields = all.into();
            return args[0];
        }
        let needs_frame = matches!(service, Service::Alias | Service::Undef | Service::HasMethod | Service::HasSuper);
        let [this, block] = [SELF, BLOCK].map(|reg| if needs_frame { self.get(reg) } else { self.value(Value::NIL) });
        let head = [self.address(service), self.value(self.code()), this, block];
        self.call_helper(helper!(serve), None, &head, Some((args, None)))
    }

    fn stringify(&mut self, site: Site<'a>, value: Val) -> Val {
        let call = Call::plain(value, Vec::new());
        if site.cache.seen.get() & jacinth_runtime::CallSite::STRING == 0 && self.fact(value).kind != Some(Kind::String)
        {
            return self.dispatch(site, &call, &|this| this.call_generic(helper!(stringify), site, value));
        }
        let fast = |this: &mut Self| Some(value).inspect(|&value| this.check_kind(value, Kind::String));
        let cautious = self.failures() > 0 || !site.cache.links().is_empty();
        self.attempt(cautious, fast, |this| {
            this.dispatch(site, &call, &|this| this.call_generic(helper!(stringify), site, value))
        })
    }
}
