//! Calling blocks, and leaving them by `break` and `return`.

use super::Builder;
use super::calls::{Call, Site};
use crate::exit::Template;
use crate::helpers::helper;
use crate::ir::{Arith, Cond, End, Val};
use jacinth_runtime::bytecode::{BLOCK, ENV, HandlerKind, Reg, Test};
use jacinth_runtime::{CodeData, EnvCell, JumpKind, Kind, ORPHAN, ProcCell, STRICT, Value};
use std::mem::offset_of;

impl<'a> Builder<'a> {
    pub(super) fn yield_at(&mut self, site: Site<'a>, block: Val) -> Val {
        let generic = |this: &mut Self| this.call_generic(helper!(call_block), site, block);
        if site.cache.block_body.get().is_nil() && self.may_skip_unreached() {
            return self.give_up("unprofiled");
        }
        let Some(call) = self.arguments(site, block) else { return generic(self) };
        let fast = |this: &mut Self| {
            let is_given = this.passes(block, Test::NotNil);
            this.check(is_given, "block");
            this.learn(block, |fact| (fact.is_heap, fact.kind) = (true, Some(Kind::Proc)));
            let body = this.block_body(site, block)?;
            match body.as_symbol() {
                Some(name)
                    if site.cache.name() == name && !site.cache.shape().is_spread() && call.keywords.is_empty() =>
                {
                    let (&receiver, args) = call.args.split_first()?;
                    Some(this.dispatch(site, &Call::plain(receiver, args.to_vec()), &generic))
                }
                _ => this.call_proc(&call, body),
            }
        };
        self.attempt(self.failures() > 0, fast, generic)
    }

    /// The Code or Symbol that a Proc runs, where that is known or can be checked against the profile.
    pub(super) fn block_body(&mut self, site: Site<'a>, block: Val) -> Option<Value> {
        let body = self.fixed_field(block, offset_of!(ProcCell, body));
        self.as_value(body).or_else(|| {
            let seen = site.cache.block_body.get().non_nil().filter(|&seen| seen != Value::TRUE)?;
            self.value(seen);
            let is_expected = self.compare_with(Cond::Eq, body, seen.bits());
            self.check(is_expected, "block");
            Some(seen)
        })
    }

    /// Calls the Proc that is the call's receiver, whose body is `body`.
    pub(super) fn call_proc(&mut self, call: &Call, body: Value) -> Option<Val> {
        let (code, closure) = (body.as_data::<CodeData>()?, call.receiver);
        let (params, count) = (&code.body().params, call.positional().len());
        let mut call =
            Call { receiver: self.fixed_field(closure, offset_of!(ProcCell, this)), link: None, ..call.clone() };
        let spreads = count == 1 && params.spreads;
        let fits = (params.minimum()..=params.maximum().unwrap_or(usize::MAX)).contains(&count) && !spreads;
        if !fits {
            let is_proc = self.lacks_flags(closure, STRICT);
            self.check(is_proc, "block");
        }
        if spreads {
            call.keywords.is_empty().then_some(())?;
            let array = call.args[0];
            call.args = match self.contents(array, Template::Array) {
                Some(items) => items,
                None if params.is_plain() => {
                    self.check_kind(array, Kind::Array);
                    self.elements(array, Cond::Ge, params.required.into())
                }
                None => return None,
            };
        }
        self.call_code(code, &call, Some(closure), fits)
    }

    /// The first `count` elements of an Array, whose length is checked to compare with that as `cond` says.
    pub(super) fn elements(&mut self, array: Val, cond: Cond, count: i64) -> Vec<Val> {
        let array = self.tagged(array);
        let len = self.field(array, super::objects::LEN, crate::ir::Rep::Int);
        let has_all = self.compare_with(cond, len, count as u64);
        self.check(has_all, "bounds");
        (0..count)
            .map(|index| self.int(index))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|index| self.element(array, index))
            .collect()
    }

    /// The environment that a `break` or `return` aims at, where the graph made it or is running in it.
    fn jump_target(&mut self, kind: JumpKind) -> Option<Val> {
        let is_clear =
            |this: &mut Self, val, flag| this.virtual_header(val).map(|header| (header >> 32) as u8 & flag == 0);
        if kind == JumpKind::Break {
            let closure = self.get(BLOCK);
            return is_clear(self, closure, ORPHAN)?.then(|| self.fixed_field(closure, offset_of!(ProcCell, env)));
        }
        let mut env = self.get(ENV);
        loop {
            let owner = self
                .state
                .frames
                .iter()
                .find(|frame| frame.registers[usize::from(ENV)].map(|own| self.state.resolve(own)) == Some(env))?;
            if !owner.code.body().is_closure() || !is_clear(self, env, STRICT)? {
                return Some(env);
            }
            env = self.fixed_field(env, offset_of!(EnvCell, parent));
        }
    }

    /// A `break` or `return` in a block.
    pub(super) fn leave_block(&mut self, kind: JumpKind, src: Reg) {
        let value = self.get(src);
        if self.jump_target(kind).and_then(|target| self.unwind(kind, target, value)).is_some() {
            return;
        }
        let (function, reg) = if kind == JumpKind::Break {
            (helper!(break_from_block), BLOCK)
        } else {
            (helper!(return_from_block), ENV)
        };
        let args = [self.get(reg), value];
        self.call_helper(function, None, &args, None);
        self.end(End::Unreachable);
    }

    /// The kind, target and value of a jump that is still virtual.
    pub(super) fn virtual_jump(&self, val: Val) -> Option<(JumpKind, Val, Val)> {
        [JumpKind::Break, JumpKind::Return]
            .into_iter()
            .find_map(|kind| self.contents(val, Template::Jump(kind)).map(|fields| (kind, fields[0], fields[1])))
    }

    /// Goes straight to the first handler on a jump's way. `None`, with no effect, unless its target is inlined here.
    pub(super) fn unwind(&mut self, kind: JumpKind, target: Val, value: Val) -> Option<()> {
        let mut way = Vec::new();
        for (depth, frame) in self.state.frames.iter().enumerate().rev() {
            let env = frame.registers[usize::from(ENV)].map(|env| self.state.resolve(env));
            way.extend(frame.code.body().handlers_at(frame.pc).map(|handler| (depth, env, *handler)));
        }
        let wanted = if kind == JumpKind::Break { HandlerKind::Break } else { HandlerKind::Return };
        let last = way.iter().position(|&(_, env, handler)| handler.kind == wanted && env == Some(target))?;
        let next = way[..last].iter().position(|(.., handler)| handler.kind == HandlerKind::Ensure).unwrap_or(last);
        let orphan = self.raw(ORPHAN.into());
        for env in way[..next]
            .iter()
            .filter(|(.., handler)| handler.kind == HandlerKind::Return)
            .filter_map(|&(_, env, _)| env)
        {
            self.change_header(env, Arith::Or, orphan);
        }
        let (depth, _, handler) = way[next];
        let caught = if next == last { value } else { self.new_virtual(Template::Jump(kind), &[target, value]) };
        if let Some(mut edge) = self.detach() {
            edge.state.frames.truncate(depth + 1);
            edge.state.frames[depth].result = None;
            edge.state.frames[depth].registers[usize::from(handler.dst)] = Some(caught);
            self.activations[depth].pending.entry(handler.target).or_default().push(edge);
        }
        Some(())
    }
}
