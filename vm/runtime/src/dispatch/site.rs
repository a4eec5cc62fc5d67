//! Call sites: a guard, an assumption and a target, for each kind of receiver.
//!
//! The guard is the receiver's class key, and the assumption is that of the method's name. A site keeps a few links,
//! and beyond those goes to the shared table on each call. The links are also the optimiser's type profile.

use super::bind::STACK_PARAMS;
use crate::bytecode::{CallShape, Name};
use crate::{
    Args, Array, Assumption, Block, ClassKey, Code, Counter, Data, Hash, Intrinsic, IvarCache, Linkage, Method,
    MethodBody, Missing, NativeFn, Plan, Proc, ProcBody, Result, Symbol, Tracer, Value, Visibility, Vm,
};
use std::cell::{Cell, OnceCell, RefCell};

/// With a narrower tag, each copy would be made in odd pieces, and stall.
#[derive(Clone, Copy)]
#[repr(usize)]
pub enum Target {
    /// Ruby code that takes the arguments as they are.
    Plain(Code),
    Planned(Code, Data<Plan>),
    /// Ruby code whose arguments are bound on each call.
    Unplanned(Code),
    Native(NativeFn),
    /// An attribute's reader.
    Reader(*const IvarCache),
    ProcCall,
    Foreign(Data<Linkage>),
    /// Whatever the method is.
    Method,
    /// A protected method: the caller's `self` is checked on each call.
    Protected,
    Missing(Missing),
}

impl Target {
    pub fn code(self) -> Option<Code> {
        if let Target::Plain(code) | Target::Planned(code, _) | Target::Unplanned(code) = self {
            Some(code)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy)]
pub struct Link {
    pub key: ClassKey,
    pub hits: u32,
    pub method: Option<Method>,
    pub target: Target,
}

const UNLINKED: Link = Link { key: ClassKey::NONE, hits: 0, method: None, target: Target::Method };

/// How a site finds its method.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    Ordinary,
    Super,
    /// A Symbol as a block: the site yields, and only public methods are in reach.
    Public,
}

pub struct CallSite {
    name: Cell<Symbol>,
    shape: *const CallShape,
    assumption: Cell<*const Assumption>,
    version: Cell<u32>,
    first: Cell<Link>,
    others: RefCell<Vec<Link>>,
    /// Bits such as [`CallSite::INTEGERS`].
    pub seen: Cell<u8>,
    /// The site has neither splats nor keywords.
    is_simple: bool,
    keywords: OnceCell<Box<[Value]>>,
    /// The body of the blocks that were called here: nil for none, true for several, else a `Code` or a Symbol.
    pub block_body: Cell<Value>,
}

impl CallSite {
    /// An operator met two fixnums, and gave a fixnum or a boolean.
    pub const INTEGERS: u8 = 1;
    /// An operator met a float on the left or the right, and a fixnum or float on the other side.
    pub const FLOAT_LEFT: u8 = 2;
    pub const FLOAT_RIGHT: u8 = 4;
    pub const INTEGER_LEFT: u8 = 8;
    pub const INTEGER_RIGHT: u8 = 16;
    /// `[]` met an Array and a fixnum.
    pub const ARRAY_INDEX: u8 = 32;
    /// `ToString` met a String.
    pub const STRING: u8 = 64;
    /// There were more kinds of receiver than links.
    pub const MEGAMORPHIC: u8 = 128;
    const MAX_LINKS: usize = 6;

    pub(crate) fn new(vm: &Vm, name: Symbol, shape: &CallShape) -> CallSite {
        let assumption = name.method_assumption(vm);
        CallSite {
            name: Cell::new(name),
            shape,
            assumption: Cell::new(assumption),
            version: Cell::new(assumption.version()),
            first: Cell::new(UNLINKED),
            others: RefCell::default(),
            seen: Cell::new(0),
            is_simple: !shape.is_spread() && shape.keywords.is_empty(),
            keywords: OnceCell::new(),
            block_body: Cell::default(),
        }
    }

    pub fn name(&self) -> Symbol {
        self.name.get()
    }

    #[inline(always)]
    pub fn shape(&self) -> &CallShape {
        // SAFETY: the site belongs to a `Code`, which owns the body that the shape is part of.
        unsafe { &*self.shape }
    }

    /// The Symbols of the keywords that the site spells out.
    pub fn keywords(&self, vm: &Vm, code: Code) -> &[Value] {
        let intern = |name: &Name| vm.intern_bytes(name, code.encoding()).into();
        self.keywords.get_or_init(|| self.shape().keywords.iter().map(intern).collect())
    }

    /// The links, stale ones too. The site keeps what they refer to alive.
    pub fn links(&self) -> Vec<Link> {
        [self.first.get()]
            .iter()
            .chain(&*self.others.borrow())
            .copied()
            .filter(|link| link.key != ClassKey::NONE)
            .collect()
    }

    #[inline(always)]
    pub(crate) fn note(&self, seen: u8) {
        self.seen.set(self.seen.get() | seen);
    }

    pub(crate) fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.block_body.get());
        for link in [self.first.get()].iter().chain(tracer.peek(&self.others)) {
            tracer.mark(link.method);
            tracer.mark(link.target.code());
            match link.target {
                Target::Planned(_, plan) => tracer.mark(plan),
                Target::Foreign(linkage) => tracer.mark(linkage),
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn is_current(&self) -> bool {
        // SAFETY: assumptions live as long as the runtime.
        self.version.get() == unsafe { &*self.assumption.get() }.version()
    }

    fn rename(&self, vm: &Vm, name: Symbol) {
        self.name.set(name);
        self.assumption.set(name.method_assumption(vm));
        self.version.set(name.method_assumption(vm).version());
        self.first.set(UNLINKED);
        self.others.borrow_mut().clear();
    }

    /// Makes the call of this site of `code`, whose frame has `this` as its `self`. `values` are the site's registers.
    #[inline(always)]
    pub fn call(
        &self,
        vm: &Vm,
        (code, this, lookup): (Code, Value, Lookup),
        receiver: Value,
        values: &[Value],
        block: Block,
    ) -> Result<Value> {
        let first = self.first.get();
        if first.key == receiver.class_key() && self.is_current() {
            self.first.set(Link { hits: first.hits.wrapping_add(1), ..first });
            match (first.target, first.method) {
                (Target::Plain(callee), _) => {
                    // SAFETY: linking found one argument for each parameter.
                    return unsafe { callee.entry.get()(vm, callee, receiver, values.as_ptr(), block.into()) };
                }
                (Target::Native(function), Some(method)) => {
                    return vm.in_native_frame(method, || function(vm, receiver, &Args::new(values).with_block(block)));
                }
                (Target::Reader(cache), _) => {
                    // SAFETY: the link's method owns the cache.
                    return Ok(unsafe { &*cache }.get(vm, receiver));
                }
                _ => {}
            }
        }
        let raw = &Args::new(values).with_block(block);
        if self.seen.get() & CallSite::MEGAMORPHIC != 0 && self.is_simple() && lookup == Lookup::Ordinary {
            return self.call_widely(vm, code, this, receiver, raw);
        }
        self.dispatch(vm, (code, this, lookup), receiver, raw)
    }

    /// What the shared table has for the site's name, whatever its visibility, and refinements aside.
    #[inline(always)]
    pub fn look_up(&self, vm: &Vm, key: ClassKey) -> Option<Method> {
        // SAFETY: assumptions live as long as the runtime.
        vm.find_method_at(key.id(), self.name(), unsafe { &*self.assumption.get() }.version())
    }

    /// For a site that has met too many classes. The commonest kinds of method need nothing from a link.
    #[inline(never)]
    fn call_widely(&self, vm: &Vm, code: Code, this: Value, receiver: Value, args: &Args<'_>) -> Result<Value> {
        if let Some(method) = self.look_up(vm, receiver.class_key())
            && (method.visibility == Visibility::Public || self.shape().implicit_receiver)
            && !vm.is_refined(self.name())
        {
            match method.payload().body {
                MethodBody::Ruby(callee) if callee.plain_count.get() == args.len && !callee.program.is_core => {
                    // SAFETY: there is one argument for each parameter.
                    return unsafe { callee.entry.get()(vm, callee, receiver, args.start, args.block.into()) };
                }
                MethodBody::Native(native) if native.intrinsic != Intrinsic::ProcCall => {
                    return vm.in_native_frame(method, || (native.function)(vm, receiver, args));
                }
                MethodBody::Reader(ref cache) if args.len == 0 => return Ok(cache.get(vm, receiver)),
                _ => {}
            }
        }
        self.dispatch(vm, (code, this, Lookup::Ordinary), receiver, args)
    }

    /// `raw` holds the site's registers as they are, with keywords and splats not yet made into arguments.
    #[inline(never)]
    fn dispatch(
        &self,
        vm: &Vm,
        (code, this, lookup): (Code, Value, Lookup),
        receiver: Value,
        raw: &Args<'_>,
    ) -> Result<Value> {
        let key = receiver.class_key();
        let known = match self.seen.get() & CallSite::MEGAMORPHIC {
            0 => self.find(|link| link.key == key),
            _ => self.share_link(vm, lookup, key).or_else(|| self.find(|link| link.key == key)),
        };
        let link = known.map_or_else(|| self.link(vm, code, lookup, receiver, raw), Ok)?;
        match (link.target, link.method) {
            // SAFETY: linking found one argument for each parameter.
            (Target::Plain(callee), _) => unsafe {
                callee.entry.get()(vm, callee, receiver, raw.start, raw.block.into())
            },
            (Target::Planned(callee, plan), _) => {
                let mut params = [Value::NIL; STACK_PARAMS];
                for (param, source) in params.iter_mut().zip(&plan.0) {
                    *param = source.fetch(vm, raw.values(), raw.block)?;
                }
                // SAFETY: the plan has one source for each parameter.
                unsafe { callee.entry.get()(vm, callee, receiver, params.as_ptr(), raw.block.into()) }
            }
            (Target::Native(function), Some(method)) => vm.in_native_frame(method, || function(vm, receiver, raw)),
            (Target::Missing(reason), _) => {
                vm.call_missing(receiver, self.name(), &self.arguments(vm, code, raw)?, reason)
            }
            (target, Some(method)) => {
                let args = &self.arguments(vm, code, raw)?;
                match (target, &method.body, receiver.as_proc()) {
                    (Target::Unplanned(callee), ..) => vm.run_code(callee, receiver, args, None),
                    (Target::ProcCall, _, Some(block)) => {
                        self.note_block(vm, code, block.code().map_or(Value::TRUE, Value::from));
                        vm.invoke_block(block, args)
                    }
                    (Target::Protected, ..) if !vm.is_a(this, method.owner) => {
                        vm.call_missing(receiver, self.name(), args, Missing::Protected)
                    }
                    (_, MethodBody::Linked(linked), _) => vm.in_native_frame(method, || {
                        let applies = |link: &Link| {
                            link.key == key && matches!(link.target, Target::Foreign(linkage) if linkage.admits(args))
                        };
                        let linkage = match self.find(applies).map(|link| link.target) {
                            Some(Target::Foreign(linkage)) => linkage,
                            _ => self.add_linkage(vm, code, link, linked.linkage(vm, receiver, args)?),
                        };
                        linkage.target.call(vm, receiver, args)
                    }),
                    _ => vm.invoke(method, receiver, args),
                }
            }
            (_, None) => unreachable!("only a missing target has no method"),
        }
    }

    #[inline(always)]
    fn find(&self, applies: impl Fn(&Link) -> bool) -> Option<Link> {
        if !self.is_current() {
            return None;
        }
        Some(self.first.get()).filter(&applies).or_else(|| {
            let mut others = self.others.borrow_mut();
            let link = others.iter_mut().find(|link| applies(link))?;
            link.hits = link.hits.wrapping_add(1);
            Some(*link)
        })
    }

    /// For a site that has met too many classes: the shared table finds the method, and many classes share one. A link
    /// to that method has its binding worked out already.
    #[inline(always)]
    fn share_link(&self, vm: &Vm, lookup: Lookup, key: ClassKey) -> Option<Link> {
        (lookup != Lookup::Super && self.is_current() && !vm.is_refined(self.name())).then_some(())?;
        let method = self.look_up(vm, key)?;
        let is_open =
            method.visibility == Visibility::Public || (self.shape().implicit_receiver && lookup == Lookup::Ordinary);
        (is_open && !matches!(method.body, MethodBody::Linked(_))).then_some(())?;
        let shared = self.find(|link| link.method == Some(method));
        Some(shared.unwrap_or(Link { key, hits: 0, method: Some(method), target: Target::Method }))
    }

    /// Turns the site's registers into arguments.
    #[inline(always)]
    pub fn arguments<'a>(&self, vm: &Vm, code: Code, raw: &Args<'a>) -> Result<Args<'a>> {
        if self.is_simple() { Ok(*raw) } else { self.gather(vm, code, raw) }
    }

    #[inline(always)]
    fn is_simple(&self) -> bool {
        self.is_simple
    }

    fn gather<'a>(&self, vm: &Vm, code: Code, raw: &Args<'a>) -> Result<Args<'a>> {
        let shape = self.shape();
        let (positional, named) =
            raw.values().split_at(raw.len - shape.keywords.len() - usize::from(shape.keyword_splat));
        let all = match positional.last().and_then(|last| last.as_array()).filter(|_| shape.splat) {
            Some(splatted) => splatted,
            None => Array::from_slice(vm, positional),
        };
        let mut keywords = named.first().and_then(|first| first.as_hash()).filter(|_| shape.keyword_splat);
        if !shape.keywords.is_empty() {
            let hash = *keywords.insert(Hash::with_capacity(vm, named.len()));
            self.keywords(vm, code).iter().zip(named).try_for_each(|(&name, &value)| hash.insert(vm, name, value))?;
        } else if keywords.is_none() && all.at(-1).as_hash().is_some_and(Hash::is_keywords) {
            keywords = all.pop().and_then(Value::as_hash).map(|hash| hash.dup(vm));
        }
        keywords.into_iter().for_each(|hash| all.push(vm, hash));
        Ok(Args::new(all.as_slice()).with_block(raw.block).with_keywords(keywords.is_some()))
    }

    /// The method that this site of `code` reaches on instances of `class`, but for the check on a protected one.
    pub fn resolve(
        &self,
        vm: &Vm,
        code: Code,
        lookup: Lookup,
        class: crate::Module,
    ) -> std::result::Result<Method, Missing> {
        let shape = self.shape();
        match lookup {
            Lookup::Super => vm.find_super_method_from(code, class).ok_or(Missing::Super),
            _ => match vm.find_method_from(code, class, self.name()) {
                None => Err(if shape.bare_name { Missing::BareName } else { Missing::Method }),
                Some(method) if method.visibility == Visibility::Private && !shape.implicit_receiver => {
                    Err(Missing::Private)
                }
                Some(method) if method.visibility == Visibility::Protected && lookup == Lookup::Public => {
                    Err(Missing::Protected)
                }
                Some(method) => Ok(method),
            },
        }
    }

    #[cold]
    fn link(&self, vm: &Vm, code: Code, lookup: Lookup, receiver: Value, raw: &Args<'_>) -> Result<Link> {
        let (key, class) = (receiver.class_key(), vm.class_of(receiver));
        if lookup == Lookup::Super {
            let home = code.home.ok_or_else(|| vm.runtime_error("super called outside of method"))?;
            if home.from_block && self.shape().implicit_arguments {
                let advice = "is not supported. Specify all arguments explicitly.";
                return Err(vm.runtime_error(format!(
                    "implicit argument passing of super from method defined by define_method() {advice}"
                )));
            }
            if self.name() != home.name {
                self.rename(vm, home.name);
            }
        }
        if !self.is_current() {
            vm.stats.count(Counter::Relinks);
            self.revalidate(vm, code, lookup);
            if let Some(link) = self.find(|link| link.key == key) {
                return Ok(link);
            }
        }
        let is_full = self.others.borrow().len() + 1 >= CallSite::MAX_LINKS;
        let (method, target) = match self.resolve(vm, code, lookup, class) {
            Err(reason) => (None, Target::Missing(reason)),
            Ok(method) if method.visibility == Visibility::Protected && !self.shape().implicit_receiver => {
                (Some(method), Target::Protected)
            }
            Ok(method) if is_full => (Some(method), Target::Method),
            Ok(method) => (Some(method), self.target(vm, code, method, raw.len)),
        };
        let link = Link { key, hits: 1, method, target };
        self.add(vm, code, link);
        if raw.block.is_some()
            && lookup == Lookup::Ordinary
            && !code.program.is_core
            && self.others.borrow().is_empty()
            && let Some((method, callee)) = method.zip(target.code())
        {
            vm.warn_if_block_is_ignored(method, callee)?;
        }
        Ok(link)
    }

    /// Keeps the links whose lookup still gives the same method, and with them the profile.
    fn revalidate(&self, vm: &Vm, code: Code, lookup: Lookup) {
        let mut links = self.links();
        links.retain(|link| {
            let found = vm.class_with_id(link.key.id()).and_then(|class| self.resolve(vm, code, lookup, class).ok());
            found.is_some() && found == link.method
        });
        self.rename(vm, self.name());
        if let Some((&first, others)) = links.split_first() {
            self.first.set(first);
            self.others.borrow_mut().extend(others);
        }
    }

    fn add(&self, vm: &Vm, code: Code, link: Link) {
        let mut others = self.others.borrow_mut();
        if others.len() + 1 >= CallSite::MAX_LINKS {
            return self.note(CallSite::MEGAMORPHIC);
        }
        vm.stats.count(Counter::SiteMisses);
        if self.first.get().key == ClassKey::NONE {
            self.first.set(link)
        } else {
            others.push(link)
        }
        code.barrier(vm);
    }

    #[cold]
    fn add_linkage(&self, vm: &Vm, code: Code, link: Link, linkage: Data<Linkage>) -> Data<Linkage> {
        // Linking may have run Ruby code, and so have made the link stale.
        if self.find(|known| known.key == link.key && known.method == link.method).is_some() {
            let is_placeholder = |known: &Link| known.key == link.key && matches!(known.target, Target::Method);
            let link = Link { hits: 1, target: Target::Foreign(linkage), ..link };
            self.others.borrow_mut().retain(|known| !is_placeholder(known));
            self.first.update(|first| if is_placeholder(&first) { UNLINKED } else { first });
            self.add(vm, code, link);
        }
        linkage
    }

    fn target(&self, vm: &Vm, code: Code, method: Method, count: usize) -> Target {
        match method.body {
            MethodBody::Native(native) if native.intrinsic == Intrinsic::ProcCall => Target::ProcCall,
            MethodBody::Native(native) if self.is_simple() => Target::Native(native.function),
            MethodBody::Reader(ref cache) if count == 0 => Target::Reader(&raw const **cache),
            MethodBody::Ruby(callee) => {
                let (callee, keywords) = (callee.split(vm, code), self.keywords(vm, code));
                let params = &callee.body().params;
                if self.is_simple() && params.is_plain() && params.slots() == count {
                    return Target::Plain(callee);
                }
                let is_plannable = !self.shape().is_spread() && params.slots() <= STACK_PARAMS;
                let plan =
                    is_plannable.then(|| Plan::new(vm, callee, count - keywords.len(), keywords, true)).flatten();
                plan.map_or(Target::Unplanned(callee), |plan| Target::Planned(callee, Data::internal(vm, plan)))
            }
            _ => Target::Method,
        }
    }

    #[inline(always)]
    fn note_block(&self, vm: &Vm, code: Code, body: Value) {
        let known = self.block_body.get();
        if known != body && known != Value::TRUE {
            self.block_body.set(if known.is_nil() { body } else { Value::TRUE });
            code.barrier(vm);
        }
    }

    /// Makes the `yield` of this site of `code`.
    #[inline(always)]
    pub fn call_block(&self, vm: &Vm, code: Code, block: Value, values: &[Value]) -> Result<Value> {
        let Some(block) = block.as_proc() else { return Err(vm.no_block_given()) };
        match block.code() {
            Some(callee) if self.is_simple() => {
                self.note_block(vm, code, callee.into());
                vm.run_code(callee, block.this(), &Args::new(values), Some(block))
            }
            _ => self.call_other_block(vm, code, block, values),
        }
    }

    #[inline(never)]
    fn call_other_block(&self, vm: &Vm, code: Code, block: Proc, values: &[Value]) -> Result<Value> {
        match (block.body(), values.split_first()) {
            (ProcBody::Symbol(name), Some((&receiver, rest))) if self.is_simple() => {
                self.note_block(vm, code, name.into());
                if self.block_body.get() != name.into() {
                    return vm.public_send(receiver, name, &Args::new(rest));
                }
                if self.name() != name {
                    self.rename(vm, name);
                }
                self.call(vm, (code, Value::NIL, Lookup::Public), receiver, rest, None)
            }
            _ => {
                self.note_block(vm, code, block.code().map_or(Value::TRUE, Value::from));
                vm.invoke_block(block, &self.arguments(vm, code, &Args::new(values))?)
            }
        }
    }
}
