//! Calls to linked methods: the linkage's guards, and then the crossing itself, inline.

use super::Builder;
use super::calls::{Call, Generic, Site};
use crate::helpers::helper;
use crate::ir::{Arith, Cond, Op, Rep, Val, Width};
use jacinth_runtime::bytecode::Test;
use jacinth_runtime::{
    ClassKey, CodeData, Crossing, Data, Direct, ForeignCell, Guard, Kind, Linkage, Method, Port, ProcCell, STRICT,
    Target, Value, Vm, Word,
};
use std::mem::offset_of;

const WORDS: i32 = offset_of!(Vm, port.words) as i32;

impl<'a> Builder<'a> {
    pub(super) fn call_foreign(
        &mut self,
        site: Site<'a>,
        call: &Call,
        method: Method,
        generic: Generic<'_, 'a>,
    ) -> Val {
        let mut links = site.cache.links();
        links.retain(|link| Some(link.key) == self.fact(call.receiver).key && link.method == Some(method));
        links.sort_by_key(|link| std::cmp::Reverse(link.hits));
        let linkages = links
            .iter()
            .filter_map(|link| if let Target::Foreign(linkage) = link.target { Some(linkage) } else { None });
        let linkages: Vec<_> = linkages.filter(|linkage| linkage.guards.len() == call.args.len()).collect();
        self.try_linkages(call, method, &linkages, generic)
    }

    fn try_linkages(
        &mut self,
        call: &Call,
        method: Method,
        linkages: &[Data<Linkage>],
        generic: Generic<'_, 'a>,
    ) -> Val {
        let Some((&linkage, others)) = linkages.split_first() else { return generic(self) };
        let fast = |this: &mut Self| {
            linkage.guards.iter().zip(&call.args).for_each(|(&guard, &arg)| this.check_guard(arg, guard));
            let block = call.block.unwrap_or_else(|| this.value(Value::NIL));
            let matches = this.passes(block, if linkage.block.is_some() { Test::NotNil } else { Test::Nil });
            this.check(matches, "argument");
            linkage.block.into_iter().for_each(|guard| this.check_guard(block, guard));
            this.is_live.then(|| this.call_linkage(call, method, linkage))
        };
        self.attempt(!others.is_empty() || self.failures() > 1, fast, |this| {
            this.try_linkages(call, method, others, generic)
        })
    }

    fn check_guard(&mut self, val: Val, guard: Guard) {
        let admitted = match guard {
            Guard::Any => return,
            Guard::Class(key) => return self.check_key(val, super::Fact::of_key(key).key.unwrap_or(key)),
            Guard::Float => return self.check_key(val, ClassKey::FLONUM),
            Guard::Boolean if self.graph[val].rep == Rep::Bool => return,
            Guard::Boolean => {
                let [yes, no] = [ClassKey::TRUE, ClassKey::FALSE].map(|key| self.has_key(val, key));
                self.logic(Arith::Or, yes, no)
            }
            Guard::Integer(low, high) => {
                let number = self.unboxed(val, ClassKey::FIXNUM);
                let (above, below) =
                    (self.compare_with(Cond::Ge, number, low as u64), self.compare_with(Cond::Le, number, high as u64));
                self.logic(Arith::And, above, below)
            }
            Guard::Proc(arity) => {
                self.check_kind(val, Kind::Proc);
                let body = self.fixed_field(val, offset_of!(ProcCell, body));
                match self.virtual_header(val).zip(self.as_value(body).and_then(Value::as_data::<CodeData>)) {
                    Some((header, code)) => {
                        self.boolean(code.body().params.arity((header >> 32) as u8 & STRICT != 0) == arity)
                    }
                    None => {
                        let block = self.tagged(val);
                        let actual = self.call_leaf(helper!(proc_arity), &[block], Rep::Raw);
                        self.compare_with(Cond::Eq, actual, arity as u64)
                    }
                }
            }
        };
        self.check(admitted, "argument");
    }

    fn call_linkage(&mut self, call: &Call, method: Method, linkage: Data<Linkage>) -> Val {
        let target = self.value(linkage);
        let slow = |this: &mut Self| {
            this.call_helper(
                helper!(call_foreign),
                Some(method),
                &[target, call.receiver],
                Some((&call.args, call.block)),
            )
        };
        match linkage.target.direct(self.vm) {
            None => slow(self),
            Some(Direct::Constant(value)) => self.value(value),
            Some(Direct::Extra) => {
                self.emit(Op::Load(offset_of!(ForeignCell, extra) as i32, Width::Word), Rep::Int, &[call.receiver])
            }
            Some(Direct::Pure { function, arguments, result }) => {
                let mut inputs = vec![self.raw(function as usize)];
                inputs.extend(call.args.iter().zip(arguments).map(|(&arg, form)| self.word_for(arg, form)));
                inputs.resize(3, inputs[0]);
                let word = self.emit(Op::Call, Rep::Raw, &inputs);
                self.read_word(word, result)
            }
            Some(Direct::Crossing(crossing)) => {
                let context = self.context();
                let flag = self.emit(Op::Load(offset_of!(Vm, may_cross) as i32, Width::Byte), Rep::Raw, &[context]);
                let may_cross = self.compare_with(Cond::Ne, flag, 0);
                let fast = |this: &mut Self| {
                    this.check(may_cross, "fiber");
                    Some(this.cross(call, method, target, &crossing))
                };
                self.attempt(self.failures() > 0, fast, slow)
            }
        }
    }

    fn word_for(&mut self, val: Val, form: Word) -> Val {
        let rep = match form {
            Word::Nil => return self.raw(0),
            Word::Handle => return self.field(val, offset_of!(ForeignCell, handle) as i32, Rep::Raw),
            Word::Integer => Rep::Int,
            Word::Boolean => Rep::Bool,
            Word::Float if self.fact(val).kind == Some(Kind::Fixnum) => {
                let number = self.as_float(val, ClassKey::FIXNUM, false);
                return self.cast(number, Rep::Raw);
            }
            Word::Float => Rep::Float,
        };
        let unboxed = self.represent(val, rep);
        self.cast(unboxed, Rep::Raw)
    }

    fn read_word(&mut self, word: Val, form: Word) -> Val {
        match form {
            Word::Nil | Word::Handle => self.value(Value::NIL),
            Word::Boolean => self.compare_with(Cond::Ne, word, 0),
            Word::Float => self.cast(word, Rep::Float),
            Word::Integer => {
                let shifted = self.arith_with(Arith::Add, word, 1 << 62);
                let fits = self.compare_with(Cond::Ge, shifted, 0);
                self.either(
                    fits,
                    |this| this.cast(word, Rep::Int),
                    |this| {
                        let function = this.raw(helper!(box_integer));
                        this.emit(Op::RareCall, Rep::Tagged, &[function, word, word])
                    },
                )
            }
        }
    }

    fn cross(&mut self, call: &Call, method: Method, target: Val, crossing: &Crossing) -> Val {
        let context = self.context();
        self.mark(Some(method));
        // The receiver and the arguments must outlive the call: this keeps them on the stack.
        let held: Vec<_> = call.args.iter().copied().chain([call.receiver]).chain(call.block).collect();
        match &crossing.arguments {
            Some(forms) => {
                let receiver = crossing.passes_receiver.then_some((call.receiver, Word::Handle));
                let passed: Vec<_> =
                    receiver.into_iter().chain(call.args.iter().copied().zip(forms.iter().copied())).collect();
                for (&(val, form), index) in passed.iter().zip(0..) {
                    let word = self.word_for(val, form);
                    self.emit(Op::Store(WORDS + index * 8, Width::Word), Rep::Nothing, &[context, word]);
                }
                self.keep(
                    &passed
                        .into_iter()
                        .filter(|(_, form)| *form == Word::Handle)
                        .map(|(val, _)| val)
                        .collect::<Vec<_>>(),
                );
            }
            None => {
                let (receiver, args) = (self.tagged(call.receiver), self.argument_list(&call.args, call.block));
                let outcome = self.call_leaf(helper!(prepare_crossing), &[target, receiver, args], Rep::Tagged);
                let is_prepared = self.compare_with(Cond::Ne, outcome, 0);
                if let Some(mut edge) = self.fork(is_prepared, true) {
                    self.on_edge(&mut edge, |this| (this.check_result(outcome), this.end(crate::ir::End::Unreachable)));
                }
                self.keep(&held);
            }
        }
        let message = self.constant(crossing.message, Rep::Raw);
        let reply = self.emit(Op::Cross, Rep::Raw, &[message]);
        self.expire();
        let finish = |this: &mut Self| {
            let function = this.raw(helper!(finish_crossing));
            this.call_function(function, &[target, reply])
        };
        let Some(form) = crossing.result else { return finish(self) };
        let is_done = self.compare_with(Cond::Eq, reply, Port::DONE);
        let read = |this: &mut Self| {
            let word = this.emit(Op::Load(WORDS, Width::Word), Rep::Raw, &[context]);
            this.read_word(word, form)
        };
        // Another thread may have run meanwhile, and withdrawn this code; `finish` then leaves with the result.
        let is_valid = self.emit(Op::IsValid, Rep::Bool, &[]);
        let is_plain = self.logic(Arith::And, is_done, is_valid);
        self.either(is_plain, read, finish)
    }

    /// Keeps values alive until the next call.
    fn keep(&mut self, values: &[Val]) {
        let address = self.spill(values);
        self.emit(Op::Keep, Rep::Nothing, &[address]);
    }
}
