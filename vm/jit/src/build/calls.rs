//! Method calls: choosing targets from the profile, binding arguments, and inlining.

use super::Builder;
use super::state::Fact;
use crate::exit::Template;
use crate::helpers::helper;
use crate::ir::{Cond, Op, Rep, Val, Width};
use jacinth_runtime::bytecode::{Instr, SELF};
use jacinth_runtime::{
    CallSite, ClassKey, Code, CodeData, Intrinsic, Kind, Link, Lookup, Method, MethodBody, Missing, Module, Plan,
    Source, Symbol, Value, Visibility, Vm,
};
use std::mem::offset_of;

/// The most bytecode that is inlined at one call: of any method, of a hot one, and of one that is given a known block.
const TINY: usize = 16;
const SMALL: usize = 110;
const WITH_BLOCK: usize = 500;
/// The most bytecode that one unit inlines; blocks may go on to twice that.
const BUDGET: usize = 700;
const DRAFT_BUDGET: usize = 160;
const MAX_DEPTH: usize = 14;
const MAX_TARGETS: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub cache: &'a CallSite,
    pub lookup: Lookup,
}

/// A call whose arguments are known one by one.
#[derive(Clone)]
pub(super) struct Call {
    pub receiver: Val,
    /// Positional arguments, then the keywords' values.
    pub args: Vec<Val>,
    pub keywords: Vec<Value>,
    /// A Proc or nil.
    pub block: Option<Val>,
    /// The site's link for this receiver.
    pub link: Option<Link>,
}

impl Call {
    pub fn plain(receiver: Val, args: Vec<Val>) -> Call {
        Call { receiver, args, keywords: Vec::new(), block: None, link: None }
    }

    pub fn positional(&self) -> &[Val] {
        &self.args[..self.args.len() - self.keywords.len()]
    }
}

/// Makes the current instruction's call as the interpreter would.
pub(super) type Generic<'g, 'a> = &'g dyn Fn(&mut Builder<'a>) -> Val;

impl<'a> Builder<'a> {
    /// The site's registers, with the splats of virtual objects spelt out. `None` where their number is unknown.
    pub(super) fn arguments(&mut self, site: Site<'a>, receiver: Val) -> Option<Call> {
        let shape = site.cache.shape();
        let (mut args, mut keywords) = (self.span(shape.args), site.cache.keywords(self.vm, self.code()).to_vec());
        if shape.keyword_splat {
            let items = self.contents(args.pop()?, Template::Hash)?;
            keywords = items.iter().step_by(2).map(|&key| self.as_value(key)).collect::<Option<_>>()?;
            args.extend(items.iter().skip(1).step_by(2));
        }
        if shape.splat {
            let items = self.contents(args[0], Template::Array)?;
            if let Some(&last) = items.last().filter(|_| shape.keywords.is_empty() && !shape.keyword_splat) {
                // A last Hash may be marked as keywords.
                (self.failures() == 0 && self.fact(last).kind != Some(Kind::Hash)).then_some(())?;
                let is_hash = self.has_key(last, ClassKey::HASH);
                let is_other = self.not(is_hash);
                self.check(is_other, "splat");
            }
            args.splice(..1, items);
        }
        let block = shape.block.map(|block| self.get(block)).filter(|&block| self.as_value(block) != Some(Value::NIL));
        Some(Call { receiver, args, keywords, block, link: None })
    }

    pub(super) fn call_generic(&mut self, function: usize, site: Site<'a>, receiver: Val) -> Val {
        let shape = site.cache.shape();
        let (values, block) = (self.span(shape.args), shape.block.map(|block| self.get(block)));
        // The caller's `self` only matters to a protected method, and need not be allocated for any other.
        let this = if shape.implicit_receiver { receiver } else { self.get(SELF) };
        let head = [self.address(site.cache), self.value(self.code()), this, receiver];
        self.call_helper(function, None, &head, Some((&values, block)))
    }

    pub(super) fn call_at(&mut self, site: Site<'a>, receiver: Val) -> Val {
        let function = if site.lookup == Lookup::Super { helper!(call_super) } else { helper!(call) };
        let generic = |this: &mut Self| this.call_generic(function, site, receiver);
        match self.arguments(site, receiver) {
            Some(call) => self.dispatch(site, &call, &generic),
            None => generic(self),
        }
    }

    /// The classes of receiver that the site has met, commonest first.
    fn profile(&self, site: Site<'a>) -> Vec<ClassKey> {
        let (seen, mut links) = (site.cache.seen.get(), site.cache.links());
        links.sort_by_key(|link| std::cmp::Reverse(link.hits));
        let answered = [
            (CallSite::INTEGERS | CallSite::INTEGER_LEFT, ClassKey::FIXNUM),
            (CallSite::FLOAT_LEFT, ClassKey::FLONUM),
            (CallSite::ARRAY_INDEX, ClassKey::ARRAY),
        ];
        let mut keys = Vec::new();
        for key in answered
            .into_iter()
            .filter(|(bits, _)| seen & bits != 0)
            .map(|(_, key)| key)
            .chain(links.iter().map(|link| link.key))
        {
            keys.extend(
                Fact::of_key(key).key.filter(|key| !keys.contains(key) && self.vm.class_with_id(key.id()).is_some()),
            );
        }
        keys
    }

    pub(super) fn dispatch(&mut self, site: Site<'a>, call: &Call, generic: Generic<'_, 'a>) -> Val {
        let (mut keys, fact) = (self.profile(site), self.fact(call.receiver));
        if keys.is_empty() && self.may_skip_unreached() {
            return self.give_up("unprofiled");
        }
        if let Some(key) =
            fact.key.or(self.as_value(call.receiver).map(Value::class_key).filter(|_| self.failures() == 0))
        {
            return self.try_classes(site, call, generic, &[key], false);
        }
        keys.retain(|key| fact.kind.is_none_or(|kind| kind == key.kind()));
        let is_open =
            site.cache.seen.get() & CallSite::MEGAMORPHIC != 0 || keys.len() > MAX_TARGETS || self.failures() > 1;
        keys.truncate(MAX_TARGETS);
        if let Some((method, sharers)) = self.shared_method(site).filter(|_| is_open) {
            keys.retain(|key| !sharers.contains(key));
            return self.try_classes(site, call, &|this| this.try_method(site, call, method, generic), &keys, true);
        }
        self.try_classes(site, call, generic, &keys, is_open)
    }

    /// A method that most of the site's classes have in common, and those classes, if calling it needs no class.
    fn shared_method(&self, site: Site<'a>) -> Option<(Method, Vec<ClassKey>)> {
        (site.lookup == Lookup::Ordinary && !self.vm.is_refined(site.cache.name())).then_some(())?;
        let links = site.cache.links();
        let sharers = |method| links.iter().filter(move |link| link.method == Some(method)).map(|link| link.key);
        let method = links
            .iter()
            .filter_map(|link| link.method)
            .find(|&method| sharers(method).count() * 2 >= links.len().max(3))?;
        let needs_no_class = match method.body {
            MethodBody::Native(native) => {
                matches!(native.intrinsic, Intrinsic::Not | Intrinsic::IsNil | Intrinsic::Identical | Intrinsic::IsA)
            }
            MethodBody::Ruby(_) | MethodBody::Reader(_) | MethodBody::Writer(_) | MethodBody::Proc(_) => true,
            _ => false,
        };
        let is_open = method.visibility == Visibility::Public || site.cache.shape().implicit_receiver;
        (needs_no_class && is_open).then(|| (method, sharers(method).collect()))
    }

    /// Guards on the method that the shared table finds, and not on the receiver's class.
    fn try_method(&mut self, site: Site<'a>, call: &Call, method: Method, generic: Generic<'_, 'a>) -> Val {
        let (vm, name) = (self.vm, site.cache.name());
        self.depend(name.method_assumption(vm), move |vm| !vm.is_refined(name));
        self.roots.push(method.value());
        let fast = |this: &mut Self| {
            let args = [this.address(site.cache), this.tagged(call.receiver)];
            let found = this.call_leaf(helper!(find_method), &args, Rep::Raw);
            let is_expected = this.compare_with(Cond::Eq, found, method.value().bits());
            this.check(is_expected, "method");
            let link = site.cache.links().into_iter().find(|link| link.method == Some(method));
            let outer = this.fallback.take();
            let result = this.call_directly(site, &Call { link, ..call.clone() }, method.owner, method);
            this.fallback = outer;
            result
        };
        self.attempt(true, fast, generic)
    }

    /// Unless `is_open`, any other receiver leaves for the interpreter.
    fn try_classes(
        &mut self,
        site: Site<'a>,
        call: &Call,
        generic: Generic<'_, 'a>,
        keys: &[ClassKey],
        is_open: bool,
    ) -> Val {
        let (outer, mut results) = (self.fallback.take(), Vec::new());
        for (index, &key) in keys.iter().enumerate() {
            self.fallback = (is_open || index + 1 < keys.len()).then(Vec::new);
            self.check_key(call.receiver, key);
            let others = self.fallback.take().unwrap_or_default();
            others
                .iter()
                .filter(|_| index + 1 < keys.len())
                .for_each(|edge| self.graph.blocks[edge.block.index()].is_cold = false);
            if self.is_live {
                let link = site.cache.links().into_iter().find(|link| Fact::of_key(link.key).key == Some(key));
                let result = self.call_on_class(site, &Call { link, ..call.clone() }, key, generic);
                results.extend(self.deliver(result));
            }
            self.merge(others);
        }
        if self.is_live {
            let result = generic(self);
            results.extend(self.deliver(result));
        }
        self.fallback = outer;
        self.join(results)
    }

    /// The method that `name` is on `class`, for as long as the code is valid.
    pub(super) fn find_method(&mut self, class: Module, name: Symbol) -> Option<Method> {
        let found = self.vm.find_method(class, name);
        self.roots.extend([class.value(), found.into()]);
        self.depend(name.method_assumption(self.vm), move |vm| vm.find_method(class, name) == found);
        found
    }

    /// Like [`Self::find_method`], with the refinements that are in force in the current frame.
    pub(super) fn find_visible_method(&mut self, class: Module, name: Symbol) -> Option<Method> {
        let code = self.code();
        let found = self.vm.find_method_from(code, class, name);
        self.roots.extend([class.value(), found.into()]);
        self.depend(name.method_assumption(self.vm), move |vm| vm.find_method_from(code, class, name) == found);
        found
    }

    fn call_on_class(&mut self, site: Site<'a>, call: &Call, key: ClassKey, generic: Generic<'_, 'a>) -> Val {
        let (vm, code, name) = (self.vm, self.code(), site.cache.name());
        let Some(class) = vm.class_with_id(key.id()) else { return generic(self) };
        let found = site.cache.resolve(vm, code, site.lookup, class);
        match (site.lookup, code.home, found) {
            (Lookup::Super, Some(home), Ok(method)) if home.name == name && !home.from_block => {
                self.roots.extend([class.value(), method.value()]);
                self.depend(name.method_assumption(vm), move |vm| {
                    vm.find_super_method_from(code, class) == Some(method)
                });
            }
            (Lookup::Super, ..) => return generic(self),
            _ => _ = self.find_visible_method(class, name),
        }
        let method = match found {
            Ok(method) => method,
            Err(reason) => return self.call_missing(site, call, class, name, reason).unwrap_or_else(|| generic(self)),
        };
        let needs_kinship = method.visibility == Visibility::Protected && !site.cache.shape().implicit_receiver;
        let fast = |this: &mut Self| {
            if needs_kinship {
                let caller = this.get(SELF);
                this.check_key(caller, key);
            }
            let outer = this.fallback.take();
            let result = this.call_method(site, call, class, method, generic);
            this.fallback = outer;
            result
        };
        self.attempt(needs_kinship && self.failures() > 0, fast, generic)
    }

    pub(super) fn call_missing(
        &mut self,
        site: Site<'a>,
        call: &Call,
        class: Module,
        name: Symbol,
        reason: Missing,
    ) -> Option<Val> {
        let method = self.find_method(class, self.vm.symbol("method_missing")).filter(|method| !method.is_builtin())?;
        let (context, reason) = (self.context(), self.raw(reason as usize));
        self.emit(Op::Store(offset_of!(Vm, missing_reason) as i32, Width::Byte), Rep::Nothing, &[context, reason]);
        let args = [&[self.value(name)], &call.args[..]].concat();
        self.call_directly(site, &Call { args, link: None, ..call.clone() }, class, method)
    }

    /// `None` where only the generic call will do.
    fn call_method(
        &mut self,
        site: Site<'a>,
        call: &Call,
        class: Module,
        method: Method,
        generic: Generic<'_, 'a>,
    ) -> Option<Val> {
        match method.body {
            MethodBody::Linked(_) if call.keywords.is_empty() => Some(self.call_foreign(site, call, method, generic)),
            MethodBody::Native(_) if !call.keywords.is_empty() => self.redirect(site, call, class, method),
            _ => self.call_directly(site, call, class, method),
        }
    }

    /// A call that needs no help from its site. `None`, before any effect, where that cannot be done.
    pub(super) fn call_directly(&mut self, site: Site<'a>, call: &Call, class: Module, method: Method) -> Option<Val> {
        let is_plain = call.keywords.is_empty();
        match (&method.payload().body, &call.args[..]) {
            (MethodBody::Reader(cache), []) => Some(self.access_ivar(call.receiver, cache, None)),
            (MethodBody::Writer(cache), &[value]) if is_plain => {
                Some(self.access_ivar(call.receiver, cache, Some(value)))
            }
            (MethodBody::Native(native), _) if is_plain => self.redirect(site, call, class, method).or_else(|| {
                let slow = |this: &mut Self| {
                    this.call_helper(
                        native.function as usize,
                        Some(method),
                        &[call.receiver],
                        Some((&call.args, call.block)),
                    )
                };
                Some(self.intrinsic(site, call, class, method, &slow))
            }),
            (&MethodBody::Ruby(code), _) => self.inequality(site, call, class, method).or_else(|| {
                let split = call.link.filter(|link| link.method == Some(method)).and_then(|link| link.target.code());
                self.call_code(split.unwrap_or(code), call, None, true)
            }),
            (&MethodBody::Proc(closure), _) => {
                let (code, closure) = (closure.code()?, self.value(closure));
                self.call_code(code, call, Some(closure), true)
            }
            _ => None,
        }
    }

    /// Runs a method's code, or that of `closure`, with the call's receiver as `self`.
    pub(super) fn call_code(&mut self, code: Code, call: &Call, closure: Option<Val>, strict: bool) -> Option<Val> {
        let plan = Plan::new(self.vm, code, call.positional().len(), &call.keywords, strict)?;
        let block = call.block.unwrap_or_else(|| self.value(Value::NIL));
        let bind = |source: &Source| match source {
            Source::Argument(index) => call.args[*index],
            Source::Absent => self.value(Value::UNDEFINED),
            Source::Nil => self.value(Value::NIL),
            Source::True => self.boolean(true),
            Source::Block => block,
            Source::Rest(range) => self.new_array(&call.args[range.clone()]),
            Source::Keywords(pairs) => {
                let items: Vec<_> = pairs
                    .iter()
                    .flat_map(|&(key, index)| [self.value(key), self.materialize(call.args[index])])
                    .collect();
                self.new_virtual(Template::Hash, &items)
            }
        };
        let params: Vec<_> = plan.0.iter().map(bind).collect();
        let block = closure.unwrap_or(block);
        if self.should_inline(code, call, block) {
            self.inlined += code.body().code.len();
            let frame = self.new_frame(code, call.receiver, block, &params);
            self.prune_for_call();
            let caller = self.state.clone();
            let returns = self.translate(frame);
            if returns.is_empty() {
                self.state = caller;
            }
            return Some(self.join(returns));
        }
        self.mark(None);
        let [callee, this, block] = [self.value(code), call.receiver, block].map(|val| self.tagged(val));
        let (params, entry) = (self.spill(&params), self.address::<CodeData>(code.payload()));
        let entry = self.emit(Op::Load(offset_of!(CodeData, entry) as i32, Width::Word), Rep::Raw, &[entry]);
        Some(self.call_function(entry, &[callee, this, params, block]))
    }

    fn should_inline(&mut self, code: Code, call: &Call, block: Val) -> bool {
        let body = code.body();
        let has_known_block = self.fact(block).kind == Some(Kind::Proc)
            && (self.virtual_header(block).is_some() || self.as_value(block).is_some());
        let recursion = self.state.frames.iter().filter(|frame| frame.code == code).count();
        let is_cold = self.graph.blocks[self.block.index()].is_cold
            || call.link.is_some_and(|link| link.hits < self.vm.thresholds.get().0 / 16);
        let has_loop = || body.code.contains(&Instr::Loop {});
        let (limit, budget) = match recursion {
            0 if has_known_block => (WITH_BLOCK, BUDGET * 2),
            _ if has_known_block && code.program.is_core => (SMALL, BUDGET),
            0 if is_cold || has_loop() => (TINY, BUDGET),
            0 if body.code.len() <= TINY => (TINY, BUDGET * 2),
            0 => (SMALL, BUDGET),
            1 | 2 => (TINY * 2, BUDGET / 6),
            _ => (0, 0),
        };
        let is_worth_it = code.has_run()
            && super::is_compilable(body)
            && !body.code.iter().any(|instr| matches!(instr, Instr::DefineMethod { .. } | Instr::RunBody { .. }))
            && body.code.len() <= limit
            && self.inlined + body.code.len() <= budget
            && self.state.frames.len() < MAX_DEPTH;
        let is_iteration = has_known_block && (code.program.is_core || body.is_closure());
        let suits_draft = body.code.len() <= if is_iteration { SMALL } else { TINY } && self.inlined < DRAFT_BUDGET;
        let is_put_off = is_worth_it && self.request.is_draft && !suits_draft;
        self.graph.is_draft |= is_put_off;
        is_worth_it && !is_put_off
    }
}
