//! Calling blocks, and leaving them by `break` and `return`.

use super::Builder;
use super::calls::{Call, Site};
use crate::helpers::helper;
use crate::ir::{Cond, End, Val};
use jacinth_runtime::bytecode::{BLOCK, ENV, HandlerKind, Reg, Test};
use jacinth_runtime::{CodeData, EnvCell, Kind, ORPHAN, ProcCell, STRICT, Value};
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
            call.args = match self.contents(array, crate::exit::Template::Array) {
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
    fn jump_target(&mut self, kind: HandlerKind) -> Option<Val> {
        let is_clear =
            |this: &mut Self, val, flag| this.virtual_header(val).map(|header| (header >> 32) as u8 & flag == 0);
        if kind == HandlerKind::Break {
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

    /// A jump to an inlined frame is a plain one, unless an `ensure` lies on its way.
    pub(super) fn leave_block(&mut self, kind: HandlerKind, src: Reg) {
        let (value, target) = (self.get(src), self.jump_target(kind));
        let frames = self.state.frames.iter().enumerate().rev();
        let mut handlers = frames.flat_map(|(depth, frame)| {
            frame.code.body().handlers_at(frame.pc).map(move |handler| (depth, frame, *handler))
        });
        let first = handlers.find(|(_, _, handler)| {
            handler.kind == kind || matches!(handler.kind, HandlerKind::Ensure | HandlerKind::Return)
        });
        let own_env = |frame: &super::Frame| frame.registers[usize::from(ENV)].map(|env| self.state.resolve(env));
        let caught =
            first.filter(|(_, frame, handler)| handler.kind == kind && target.is_some() && own_env(frame) == target);
        if let Some((depth, handler)) = caught.map(|(depth, _, handler)| (depth, handler)) {
            let Some(mut edge) = self.detach() else { return };
            edge.state.frames.truncate(depth + 1);
            edge.state.frames[depth].result = None;
            edge.state.frames[depth].registers[usize::from(handler.dst)] = Some(value);
            return self.activations[depth].pending.entry(handler.target).or_default().push(edge);
        }
        let (function, reg) = if kind == HandlerKind::Break {
            (helper!(break_from_block), BLOCK)
        } else {
            (helper!(return_from_block), ENV)
        };
        let args = [self.get(reg), value];
        self.call_helper(function, None, &args, None);
        self.end(End::Unreachable);
    }
}
