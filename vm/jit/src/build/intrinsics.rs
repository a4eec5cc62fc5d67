//! Native methods whose common cases compiled code carries out itself.

use super::Builder;
use super::calls::{Call, Generic, Site};
use super::objects::{CAPACITY, LEN, START};
use super::variables::FIRST_IVAR;
use crate::exit::Template;
use crate::helpers::helper;
use crate::ir::{Arith, Cond, Op, Rep, Val, Width};
use jacinth_runtime::bytecode::{Instr, Operator, Test};
use jacinth_runtime::{
    Allocator, Array, Builtin, ClassKey, CodeRange, HashCell, Header, Intrinsic, Kind, Method, MethodBody, Missing,
    Module, ObjectCell, StrCell, Value, Visibility,
};
use std::mem::offset_of;

impl<'a> Builder<'a> {
    /// Methods that only pass their call on. `None`, before any effect, where the next target is unknown.
    pub(super) fn redirect(&mut self, site: Site<'a>, call: &Call, class: Module, method: Method) -> Option<Val> {
        match method.intrinsic() {
            Intrinsic::New => self.construct(site, call),
            Intrinsic::ProcCall if self.failures() == 0 => {
                let body = self.block_body(site, call.receiver)?;
                self.call_proc(call, body)
            }
            Intrinsic::Send | Intrinsic::PublicSend => {
                let name = self.as_value(*call.positional().first()?)?.as_symbol()?;
                let call = Call { args: call.args[1..].to_vec(), link: None, ..call.clone() };
                match self.find_visible_method(class, name) {
                    Some(target)
                        if method.intrinsic() == Intrinsic::Send || target.visibility == Visibility::Public =>
                    {
                        self.call_directly(site, &call, class, target)
                    }
                    Some(_) => None,
                    None => self.call_missing(site, &call, class, name, Missing::Method),
                }
            }
            _ => None,
        }
    }

    /// `Class#new`: the object starts out virtual.
    fn construct(&mut self, site: Site<'a>, call: &Call) -> Option<Val> {
        let metaclass = self.vm.class_with_id(self.fact(call.receiver).key?.id())?;
        let class = metaclass.attached()?.as_module().filter(|class| class.is_class() && class.attached().is_none())?;
        let initialize = self.find_method(class, self.vm.symbol("initialize"))?;
        (self.frame().result.is_none() && (initialize.code().is_some() || call.keywords.is_empty())).then_some(())?;
        let object = match class.allocator() {
            Allocator::Inherited => {
                let layout = class.layout(self.vm);
                let (header, size) =
                    (Header::word(layout.key, layout.shape, 0), size_of::<ObjectCell>() + layout.inline_slots * 8);
                let fields = vec![self.value(Value::NIL); layout.fields];
                self.new_virtual(Template::Cell { header, size: size as u32, first: FIRST_IVAR }, &fields)
            }
            _ if class == self.vm.class(Builtin::Array) => self.new_array(&[]),
            _ => return None,
        };
        self.frame_mut().result = Some(object);
        let outcome =
            self.call_directly(site, &Call { receiver: object, link: None, ..call.clone() }, class, initialize);
        let object = self.frame_mut().result.take().unwrap_or(object);
        outcome.map(|_| self.state.resolve(object))
    }

    /// Calls a native method, by `slow` unless it is an intrinsic that applies.
    pub(super) fn intrinsic(
        &mut self,
        site: Site<'a>,
        call: &Call,
        class: Module,
        method: Method,
        slow: Generic<'_, 'a>,
    ) -> Val {
        let MethodBody::Native(native) = method.body else { return slow(self) };
        let is_interpolated = matches!(self.code().body().code[self.frame().pc as usize], Instr::ToString { .. });
        match (native.intrinsic, Operator::from_name(native.name.as_bytes())) {
            // `Concat` writes a fixnum's digits itself.
            _ if is_interpolated && native.name == "to_s" && self.fact(call.receiver).kind == Some(Kind::Fixnum) => {
                call.receiver
            }
            (Intrinsic::None, _) => match (&native.real, &call.args[..]) {
                (Some(function), &[number]) => {
                    self.attempt(self.failures() > 0, |this| Some(this.apply_real(function, number)), slow)
                }
                _ => slow(self),
            },
            (Intrinsic::Arithmetic, Some(op)) => self.arithmetic(site, call, op, slow),
            (intrinsic, _) => {
                let is_indexing = matches!(
                    self.code().body().code[self.frame().pc as usize],
                    Instr::Operator { op: Operator::Index, .. }
                );
                let cautious =
                    self.failures() > 0 || (is_indexing && intrinsic == Intrinsic::ArrayAt && call.link.is_some());
                let fast = |this: &mut Self| {
                    match this.fact(call.receiver).kind {
                        _ if intrinsic == Intrinsic::Unary && call.args.is_empty() => {
                            this.unary(native.name, call.receiver)
                        }
                        Some(Kind::Array) => this.array_intrinsic(intrinsic, call),
                        Some(Kind::Hash) => this.hash_intrinsic(intrinsic, call, slow),
                        Some(Kind::String) => this.string_intrinsic(intrinsic, call, method),
                        _ => None,
                    }
                    .or_else(|| this.object_intrinsic(intrinsic, call, class))
                };
                self.attempt(cautious, fast, slow)
            }
        }
    }

    fn object_intrinsic(&mut self, intrinsic: Intrinsic, call: &Call, class: Module) -> Option<Val> {
        let this = call.receiver;
        Some(match (intrinsic, &call.args[..]) {
            (Intrinsic::Identical, &[other]) => self.identical(this, other),
            (Intrinsic::CaseEqual, &[other]) => {
                self.find_method(class, self.vm.symbol("=="))
                    .filter(|equality| equality.intrinsic() == Intrinsic::Identical)?;
                self.identical(this, other)
            }
            (Intrinsic::Not, []) => self.passes(this, Test::Falsy),
            (Intrinsic::IsNil, []) => self.passes(this, Test::Nil),
            (Intrinsic::Itself, []) => this,
            (Intrinsic::Nothing, []) => self.value(Value::NIL),
            (Intrinsic::RespondToMissing, [_, _]) => self.boolean(false),
            (Intrinsic::Class, []) => self.value(class.real()),
            (Intrinsic::IsFrozen, []) if self.fact(this).is_heap => {
                let is_thawed = self.lacks_flags(this, Header::FROZEN);
                self.not(is_thawed)
            }
            (Intrinsic::IsLambda, []) => {
                let is_lenient = self.lacks_flags(this, jacinth_runtime::STRICT);
                self.not(is_lenient)
            }
            (Intrinsic::IsA, &[module]) => self.is_a(this, self.as_value(module)?.as_module()?),
            (Intrinsic::ModuleCaseEqual, &[object]) => self.is_a(object, self.as_value(this)?.as_module()?),
            (Intrinsic::RespondTo, &[name]) => {
                let found = self
                    .find_visible_method(class, self.as_value(name)?.as_symbol()?)
                    .is_some_and(|method| method.visibility == Visibility::Public);
                if !found {
                    self.find_method(class, self.vm.symbol("respond_to_missing?"))
                        .filter(|hook| hook.intrinsic() == Intrinsic::RespondToMissing)?;
                }
                self.boolean(found)
            }
            (Intrinsic::Power, &[exponent]) if self.as_value(exponent) == Some(2.into()) => {
                let key = self.fact(this).key.filter(|&key| key == ClassKey::FIXNUM || key == ClassKey::FLONUM)?;
                self.operate(Operator::Mul, (this, key), (this, key))?
            }
            (Intrinsic::DivMod, &[divisor]) if self.fact(this).kind == Some(Kind::Fixnum) => {
                let [left, right] = [this, divisor].map(|val| self.unboxed(val, ClassKey::FIXNUM));
                let parts = [self.integers(Operator::Div, left, right)?, self.integers(Operator::Mod, left, right)?];
                self.new_array(&parts)
            }
            (Intrinsic::Sqrt, &[number]) => self.square_root(number),
            _ => return None,
        })
    }

    fn is_a(&mut self, object: Val, module: Module) -> Val {
        let vm = self.vm;
        if let Some(class) = self.fact(object).key.and_then(|key| vm.class_with_id(key.id())) {
            let answer = class.inherits(vm, module);
            self.roots.push(class.value());
            for assumption in [&vm.hierarchy, &class.data().ancestry] {
                self.depend(assumption, move |vm| class.inherits(vm, module) == answer);
            }
            return self.boolean(answer);
        }
        let kinds = [
            (Builtin::String, Kind::String),
            (Builtin::Array, Kind::Array),
            (Builtin::Hash, Kind::Hash),
            (Builtin::Proc, Kind::Proc),
        ];
        if let Some((_, kind)) = kinds.into_iter().find(|&(class, _)| class as u32 == module.id) {
            let actual = self.header_or_zero(object, Width::Byte);
            return self.compare_with(Cond::Eq, actual, kind as u64);
        }
        if let Some(key) =
            [ClassKey::SYMBOL, ClassKey::FLONUM, ClassKey::NIL].into_iter().find(|key| key.id() == module.id)
        {
            return self.has_key(object, key);
        }
        if module.id == Builtin::Integer as u32 {
            let [small, big] = [Kind::Fixnum, Kind::Bignum].map(|kind| self.has_key(object, module.key(kind)));
            return self.logic(Arith::Or, small, big);
        }
        let args = [self.tagged(object), self.value(module)];
        let answer = self.call_leaf(helper!(is_a), &args, Rep::Raw);
        self.compare_with(Cond::Ne, answer, 0)
    }

    fn element_address(&mut self, array: Val, index: Val) -> Val {
        let (start, offset) = (self.field(array, START, Rep::Raw), self.arith_with(Arith::Shl, index, 3));
        self.emit(Op::Arith(Arith::Add), Rep::Raw, &[start, offset])
    }

    /// The index is known to be inside the array, which is not virtual.
    pub(super) fn element(&mut self, array: Val, index: Val) -> Val {
        let address = self.element_address(array, index);
        self.emit(Op::Load(0, Width::Word), Rep::Tagged, &[address])
    }

    /// Counts a negative index from the end, and checks that the result is inside.
    fn checked_index(&mut self, index: Val, len: Val) -> Val {
        let is_negative = if self.range_of(index).1 < 0 || self.failures() > 0 {
            self.compare_with(Cond::Lt, index, 0)
        } else {
            self.boolean(false)
        };
        let from_end = self.emit(Op::Arith(Arith::Add), Rep::Raw, &[index, len]);
        let index = self.select(is_negative, from_end, index, Rep::Raw);
        let is_inside = self.compare(Cond::Below, index, len);
        self.check(is_inside, "bounds");
        index
    }

    fn array_at(&mut self, array: Val, index: Val) -> Val {
        let index = self.unboxed(index, ClassKey::FIXNUM);
        if let Some((items, index)) = self.contents(array, Template::Array).zip(self.bits(index)) {
            let index = if (index as i64) < 0 { index.wrapping_add(items.len() as u64) } else { index };
            return items.get(index as usize).copied().unwrap_or_else(|| self.value(Value::NIL));
        }
        let array = self.tagged(array);
        let len = self.field(array, LEN, Rep::Int);
        let index = self.checked_index(index, len);
        self.element(array, index)
    }

    fn array_intrinsic(&mut self, intrinsic: Intrinsic, call: &Call) -> Option<Val> {
        let array = self.state.resolve(call.receiver);
        let known = self.contents(array, Template::Array).map(|items| items.len());
        let len =
            |this: &mut Self| known.map(|len| this.int(len as i64)).unwrap_or_else(|| this.field(array, LEN, Rep::Int));
        Some(match (intrinsic, &call.args[..]) {
            (Intrinsic::ArraySize, []) => len(self),
            (Intrinsic::ArrayEmpty, []) => {
                let len = len(self);
                self.compare_with(Cond::Eq, len, 0)
            }
            (Intrinsic::ArrayAt, &[index]) if self.fact(index).kind.is_none_or(|kind| kind == Kind::Fixnum) => {
                self.array_at(array, index)
            }
            (Intrinsic::ArrayFirst | Intrinsic::ArrayLast, []) => {
                let index = self.int(if intrinsic == Intrinsic::ArrayFirst { 0 } else { -1 });
                self.array_at(array, index)
            }
            (Intrinsic::ArrayStore, &[index, value])
                if self.fact(index).kind.is_none_or(|kind| kind == Kind::Fixnum) =>
            {
                let (index, word, array) =
                    (self.unboxed(index, ClassKey::FIXNUM), self.tagged(value), self.tagged(array));
                let (is_own, len) =
                    (self.lacks_flags(array, Header::FROZEN | Header::SHARED), self.field(array, LEN, Rep::Int));
                self.check(is_own, "frozen");
                let index = self.checked_index(index, len);
                self.store_element(array, index, value, word);
                value
            }
            (Intrinsic::ArrayPop, []) if known.is_none() => {
                let (is_own, len, last) =
                    (self.lacks_flags(array, Header::FROZEN | Header::SHARED), len(self), self.int(-1));
                self.check(is_own, "frozen");
                let index = self.checked_index(last, len);
                let value = self.element(array, index);
                self.emit(Op::Store(LEN, Width::Word), Rep::Nothing, &[array, index]);
                self.wrote(LEN);
                value
            }
            (Intrinsic::ArrayPush, &[value]) => {
                match self.state.object_mut(array).filter(|array| array.fields.len() < Array::MAX_INLINE) {
                    Some(object) => (object.fields.push(value), array).1,
                    None => self.push(array, value),
                }
            }
            _ => return None,
        })
    }

    pub(super) fn store_element(&mut self, array: Val, index: Val, value: Val, word: Val) {
        let address = self.element_address(array, index);
        self.emit(Op::Store(0, Width::Word), Rep::Nothing, &[address, word]);
        self.barrier(array, value, word);
        self.state.exit = None;
    }

    fn push(&mut self, array: Val, value: Val) -> Val {
        let (word, array) = (self.tagged(value), self.tagged(array));
        let is_thawed = self.lacks_flags(array, Header::FROZEN);
        self.check(is_thawed, "frozen");
        let (len, capacity) = (self.field(array, LEN, Rep::Int), self.field(array, CAPACITY, Rep::Int));
        let has_room = self.compare(Cond::Lt, len, capacity);
        let append = |this: &mut Self| {
            this.store_element(array, len, value, word);
            let longer = this.arith_with(Arith::Add, len, 1);
            this.emit(Op::Store(LEN, Width::Word), Rep::Nothing, &[array, longer]);
            array
        };
        self.either(has_room, append, |this| {
            let function = this.raw(helper!(push));
            this.emit(Op::RareCall, Rep::Raw, &[function, array, word]);
            array
        });
        [START, LEN, CAPACITY].into_iter().for_each(|offset| self.wrote(offset));
        array
    }

    /// Calls a helper on a Hash and the call's arguments, if the first is a key that needs no Ruby code to hash or
    /// compare. Gives its answer, and whether that is other than zero.
    fn ask_hash(&mut self, function: usize, call: &Call) -> Option<(Val, Val)> {
        let key = self.fact(call.args[0]);
        (matches!(key.kind, Some(Kind::Fixnum | Kind::Symbol)) || key.key == Some(ClassKey::STRING)).then_some(())?;
        let args: Vec<_> = [&call.receiver].into_iter().chain(&call.args).map(|&arg| self.tagged(arg)).collect();
        let answer = self.call_leaf(function, &args, Rep::Tagged);
        Some((answer, self.compare_with(Cond::Ne, answer, 0)))
    }

    fn hash_intrinsic(&mut self, intrinsic: Intrinsic, call: &Call, slow: Generic<'_, 'a>) -> Option<Val> {
        let contents = self.contents(call.receiver, Template::Hash);
        let len = |this: &mut Self| match &contents {
            Some(items) => this.int(items.len() as i64 / 2),
            None => this.emit(
                Op::Load(offset_of!(HashCell, len) as i32, Width::Half),
                Rep::Int,
                &[this.state.resolve(call.receiver)],
            ),
        };
        Some(match (intrinsic, &call.args[..]) {
            (Intrinsic::HashSize, []) => len(self),
            (Intrinsic::HashEmpty, []) => {
                let len = len(self);
                self.compare_with(Cond::Eq, len, 0)
            }
            (Intrinsic::HashAt, &[key]) => {
                if let Some(pair) = contents.iter().flat_map(|items| items.chunks(2)).find(|pair| pair[0] == key) {
                    return Some(pair[1]);
                }
                let (found, is_found) = self.ask_hash(helper!(hash_get), call)?;
                self.either(is_found, |_| found, slow)
            }
            (Intrinsic::HashHasKey, [_]) => self.ask_hash(helper!(hash_get), call)?.1,
            (Intrinsic::HashStore, &[_, value]) => {
                let (_, is_stored) = self.ask_hash(helper!(hash_store), call)?;
                self.state.exit = None;
                self.either(is_stored, |_| value, slow)
            }
            _ => return None,
        })
    }

    fn string_intrinsic(&mut self, intrinsic: Intrinsic, call: &Call, method: Method) -> Option<Val> {
        const { assert!(offset_of!(StrCell, start) as i32 == START && offset_of!(StrCell, len) as i32 == LEN) };
        let string = call.receiver;
        let len = self.field(string, LEN, Rep::Int);
        Some(match (intrinsic, &call.args[..]) {
            (Intrinsic::StringBytesize, []) => len,
            (Intrinsic::StringEmpty, []) => self.compare_with(Cond::Eq, len, 0),
            (Intrinsic::StringSize, []) => {
                let code_range =
                    self.emit(Op::Load(offset_of!(StrCell, code_range) as i32, Width::Byte), Rep::Raw, &[string]);
                let is_ascii = self.compare_with(Cond::Eq, code_range, CodeRange::Ascii as u64);
                self.check(is_ascii, "encoding");
                len
            }
            (Intrinsic::StringGetByte, &[index]) => {
                let index = self.unboxed(index, ClassKey::FIXNUM);
                let (index, start) = (self.checked_index(index, len), self.field(string, START, Rep::Raw));
                let address = self.emit(Op::Arith(Arith::Add), Rep::Raw, &[start, index]);
                let byte = self.emit(Op::Load(0, Width::Byte), Rep::Raw, &[address]);
                self.narrow(byte, (0, 255))
            }
            (Intrinsic::StringEqual, &[other]) => {
                self.check_kind(other, Kind::String);
                self.strings_equal(string, len, other)
            }
            (Intrinsic::StringAppend, &[other]) => {
                self.check_kind(other, Kind::String);
                self.call_helper(helper!(append), Some(method), &[string, other], None);
                string
            }
            _ => return None,
        })
    }

    /// Most strings that differ do so in their length or their first byte.
    fn strings_equal(&mut self, left: Val, len: Val, right: Val) -> Val {
        let right = self.tagged(right);
        let literal = [(left, right), (right, left)].into_iter().find_map(|(constant, other)| {
            Some((
                self.as_value(constant).filter(|value| value.is_frozen())?.as_str().filter(|text| !text.is_empty())?,
                other,
            ))
        });
        let (len, other) = literal.map_or((len, right), |(text, other)| (self.int(text.len() as i64), other));
        let other_len = self.field(other, LEN, Rep::Int);
        let same_len = self.compare(Cond::Eq, len, other_len);
        let mut unequal: Vec<_> = self.fork(same_len, false).into_iter().collect();
        if let Some((text, other)) = literal {
            let start = self.field(other, START, Rep::Raw);
            let first = self.emit(Op::Load(0, Width::Byte), Rep::Raw, &[start]);
            let same_start = self.compare_with(Cond::Eq, first, text.bytes()[0].into());
            unequal.extend(self.fork(same_start, false));
        }
        let (answer, no) = (self.call_leaf(helper!(strings_equal), &[left, right], Rep::Raw), self.boolean(false));
        let answer = self.compare_with(Cond::Ne, answer, 0);
        unequal.iter_mut().for_each(|edge| edge.state.result = Some(no));
        unequal.extend(self.deliver(answer));
        self.join(unequal)
    }
}
