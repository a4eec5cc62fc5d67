//! Instance variables, globals, constants, and the variables in environments.

use super::Builder;
use super::objects::{MAX_FIELDS, START};
use super::state::Fact;
use crate::exit::Template;
use crate::helpers::helper;
use crate::ir::{Arith, Op, Rep, Val, Width};
use crate::unit::Guess;
use jacinth_runtime::bytecode::{BLOCK, BodyKind, ENV, HandlerKind, Test};
use jacinth_runtime::{
    Access, ClassKey, ConstantScope, ConstantSite, EnvCell, Global, Header, IvarCache, Kind, ObjectCell, STRICT, Shape,
    Slot, Symbol, Value, Vm,
};
use std::mem::offset_of;
use std::rc::Rc;

pub(super) const FIRST_IVAR: i32 = size_of::<ObjectCell>() as i32;

impl<'a> Builder<'a> {
    pub(super) fn new_env(&mut self) -> Val {
        let (body, closure) = (self.code().body(), self.get(BLOCK));
        // Only a `return` in an inner block asks whether an environment is a lambda's.
        let is_asked = body.handlers.iter().any(|handler| handler.kind == HandlerKind::Return);
        let is_strict = if body.is_closure() && is_asked {
            self.passes(closure, Test::Lambda)
        } else {
            self.boolean(matches!(body.kind, BodyKind::Method | BodyKind::File))
        };
        let mut fields = vec![self.get(ENV), self.value(self.code())];
        fields.resize(2 + body.locals.len(), self.value(Value::NIL));
        let (header, size) = (Header::word(ClassKey::ENV, Shape::EMPTY_ASIDE, 0), 8 + fields.len() as u32 * 8);
        let env = self.new_virtual(Template::Cell { header, size, first: offset_of!(EnvCell, parent) as i32 }, &fields);
        let [strict, plain] = [STRICT.into(), 0].map(|flag| self.raw(flag));
        let flag = self.select(is_strict, strict, plain, Rep::Raw);
        self.change_header(env, Arith::Or, flag);
        if fields.len() > MAX_FIELDS { self.materialize(env) } else { env }
    }

    /// The environment that holds a variable, and its offset there.
    pub(super) fn variable(&mut self, depth: u16, slot: u16) -> (Val, i32) {
        let env = (0..depth).fold(self.get(ENV), |env, _| self.fixed_field(env, offset_of!(EnvCell, parent)));
        (env, size_of::<EnvCell>() as i32 + i32::from(slot) * 8)
    }

    /// Reads an instance variable, or with `stored` writes it.
    pub(super) fn access_ivar(&mut self, object: Val, cache: &IvarCache, stored: Option<Val>) -> Val {
        let present = self.as_value(object).and_then(Value::header).map(Header::shape).filter(|_| self.failures() == 0);
        let (accesses, is_complete) = match (self.fact(object).shape.or(present), cache.shapes()) {
            (Some(shape), _) => (vec![self.vm.ivar_access(shape, cache.name, stored.is_some())], true),
            (_, Some(seen)) if seen.is_empty() && self.failures() == 0 => return self.give_up(Guess::UNREACHED),
            (_, seen) => (seen.clone().unwrap_or_default(), seen.is_some()),
        };
        self.try_shapes(object, cache, stored, &accesses, !is_complete || self.failures() > 1)
    }

    /// `defined?(@name)`
    pub(super) fn has_ivar(&mut self, object: Val, cache: &IvarCache) -> Val {
        let seen = || cache.shapes().unwrap_or_default().into_iter().map(|access| access.shape);
        let shapes: Vec<_> = self.fact(object).shape.map_or_else(|| seen().collect(), |shape| vec![shape]);
        self.has_ivar_in(object, cache, &shapes)
    }

    fn has_ivar_in(&mut self, object: Val, cache: &IvarCache, shapes: &[Shape]) -> Val {
        let Some((&shape, others)) = shapes.split_first() else {
            let args = [self.address(cache), self.tagged(object)];
            return self.call_leaf(helper!(has_ivar), &args, Rep::Tagged);
        };
        let fast = |this: &mut Self| {
            this.check_shape(object, shape, false);
            Some(this.boolean(this.vm.ivar_access(shape, cache.name, false).slot != Slot::Absent))
        };
        self.attempt(true, fast, |this| this.has_ivar_in(object, cache, others))
    }

    fn try_shapes(
        &mut self,
        object: Val,
        cache: &IvarCache,
        stored: Option<Val>,
        accesses: &[Access],
        cautious: bool,
    ) -> Val {
        let Some((&access, others)) = accesses.split_first() else {
            let cache = self.address(cache);
            return match stored {
                Some(value) => self.call_helper(helper!(set_ivar), None, &[cache, object, value], None),
                None => {
                    let object = self.tagged(object);
                    self.call_leaf(helper!(get_ivar), &[cache, object], Rep::Tagged)
                }
            };
        };
        let fast = |this: &mut Self| this.access_slot(object, access, stored);
        self.attempt(cautious || !others.is_empty(), fast, |this| {
            this.try_shapes(object, cache, stored, others, cautious)
        })
    }

    fn access_slot(&mut self, object: Val, access: Access, stored: Option<Val>) -> Option<Val> {
        let is_new = access.next != access.shape;
        if access.shape == Shape::EMPTY_ASIDE
            || matches!((access.slot, is_new), (Slot::Aside(_), _) | (Slot::Spilled(_), true))
        {
            return None;
        }
        self.check_shape(object, access.shape, stored.is_some());
        Some(match (access.slot, stored) {
            (Slot::Inline(index), None) => self.field(object, FIRST_IVAR + index as i32 * 8, Rep::Tagged),
            (Slot::Inline(index), Some(value)) => {
                let object = self.state.resolve(object);
                self.state
                    .object_mut(object)
                    .filter(|_| is_new)
                    .into_iter()
                    .for_each(|object| object.fields.push(value));
                self.set_field(object, FIRST_IVAR + index as i32 * 8, value);
                if is_new {
                    self.change_shape(object, access);
                }
                value
            }
            (Slot::Spilled(index), _) => {
                let (word, object) = (stored.map(|value| self.tagged(value)), self.tagged(object));
                let spill =
                    self.emit(Op::Load(offset_of!(ObjectCell, spill) as i32, Width::Word), Rep::Tagged, &[object]);
                let start = self.emit(Op::Load(START, Width::Word), Rep::Raw, &[spill]);
                let Some((value, word)) = stored.zip(word) else {
                    return Some(self.emit(Op::Load(index as i32 * 8, Width::Word), Rep::Tagged, &[start]));
                };
                self.emit(Op::Store(index as i32 * 8, Width::Word), Rep::Nothing, &[start, word]);
                self.barrier(spill, value, word);
                self.state.exit = None;
                value
            }
            _ => self.value(Value::NIL),
        })
    }

    fn change_shape(&mut self, object: Val, access: Access) {
        let change = self.raw(((access.next.number() - access.shape.number()) as usize) << 8);
        self.change_header(object, Arith::Add, change);
        if self.virtual_header(object).is_none() {
            // Any other value of the old shape may be this very object.
            self.state.facts.iter_mut().for_each(|(_, fact)| _ = fact.shape.take_if(|shape| *shape == access.shape));
            self.learn(object, |fact| fact.shape = Some(access.next));
            self.writes.push(None);
        }
    }

    pub(super) fn get_global(&mut self, global: &'a Rc<Global>) -> Val {
        let (address, value) = (self.address(&global.value), global.value.get());
        if global.getter.get().is_some() {
            let global = self.address(&**global);
            self.call_helper(helper!(get_global), None, &[global], None)
        } else if global.is_stable() {
            let watched = Rc::downgrade(global);
            self.depend(&global.assumption, move |_| {
                watched.upgrade().is_some_and(|global| global.is_stable() && global.value.get() == value)
            });
            self.value(value)
        } else {
            self.field(address, 0, Rep::Tagged)
        }
    }

    pub(super) fn set_global(&mut self, name: Symbol, global: &'a Rc<Global>, value: Val) {
        if global.is_stable() || global.has_hooks() {
            let args = [self.address(&**global), self.raw(Value::from(name).bits() as usize >> 8), value];
            self.call_helper(helper!(set_global), None, &args, None);
        } else {
            let watched = Rc::downgrade(global);
            self.depend(&global.assumption, move |_| watched.upgrade().is_some_and(|global| !global.has_hooks()));
            let (address, word) = (self.address(&global.value), self.tagged(value));
            self.store_plain(address, 0, word, value);
        }
    }

    /// `left::Name`, or a lexical constant.
    pub(super) fn get_constant(&mut self, site: &ConstantSite, left: Option<Val>) -> Val {
        let (vm, name) = (self.vm, site.name);
        let seen = site.scope.get().defined().filter(|_| !site.polymorphic.get() && self.failures() == 0);
        let scope = match left {
            None => Some(ConstantScope::Lexical(self.code().scope)),
            Some(left) => self.as_value(left).or(seen).and_then(Value::as_module).map(ConstantScope::Qualified),
        };
        let Some((scope, value)) = scope.and_then(|scope| Some((scope, scope.peek(vm, name)?))) else {
            if site.scope.get().defined().is_none() && self.may_skip_unreached() {
                return self.give_up("constant");
            }
            let args = [self.address(site), self.value(self.code()), left.unwrap_or_else(|| self.raw(0))];
            return self.call_helper(helper!(get_constant), None, &args, None);
        };
        if let (Some(left), ConstantScope::Qualified(module)) = (left, scope) {
            let expected = self.value(module);
            let is_expected = self.identical(left, expected);
            self.check(is_expected, "constant");
        }
        self.depend(name.constant_assumption(vm), move |vm| scope.peek(vm, name) == Some(value));
        self.value(value)
    }

    /// Reads a class variable, or with `stored` writes it.
    pub(super) fn class_variable(&mut self, site: &ConstantSite, stored: Option<Val>) -> Val {
        let (vm, name, code) = (self.vm, site.name, self.code());
        let find = move |vm: &Vm| code.class_variable_scope()?.peek_class_variable(vm, name);
        let Some(variable) = find(vm).filter(|_| self.failures() == 0) else {
            let args = [self.address(site), self.value(code), stored.unwrap_or_else(|| self.raw(0))];
            return self.call_helper(helper!(class_variable), None, &args, None);
        };
        self.depend(name.constant_assumption(vm), move |vm| find(vm) == Some(variable));
        let (cell, first) = (self.value(variable.0), self.int(0));
        let Some(value) = stored else { return self.element(cell, first) };
        let (word, holder) = (self.tagged(value), self.value(variable.holder()));
        let is_thawed = self.lacks_flags(holder, Header::FROZEN);
        self.check(is_thawed, "frozen");
        self.store_element(cell, first, value, word);
        value
    }

    /// Notes that a helper's result is a fresh object of this kind.
    pub(super) fn having_kind(&mut self, val: Val, kind: Kind, key: Option<ClassKey>) -> Val {
        self.learn(val, |fact| *fact = Fact { is_heap: true, kind: Some(kind), key, ..*fact });
        val
    }
}
