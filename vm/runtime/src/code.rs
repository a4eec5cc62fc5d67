//! Bytecode as one runtime runs it: a body, the place where it was defined, and its caches.
//!
//! Each run of a `def` or class body makes a new [`Code`]. Its lexical scope and its method are therefore constants,
//! and neither constant lookup nor `super` needs anything from the frame.

use crate::bytecode::{Body, BodyKind, Index, Pc, ProgramRef};
use crate::{
    Assumption, CallSite, Data, Encoding, Global, IvarCache, Module, Result, Symbol, Trace, Tracer, Validity, Value,
    Visibility, Vm,
};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

/// One level of `class`, `module`, `class_eval` or `instance_eval`.
pub struct ScopeData {
    /// Where `def` goes: a module, or for `instance_eval` the object whose singleton class it is.
    pub target: Value,
    pub kind: ScopeKind,
    pub parent: Option<Scope>,
    /// What `private` with no argument sets.
    pub visibility: Cell<Visibility>,
    pub module_function: Cell<bool>,
}

pub type Scope = Data<ScopeData>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScopeKind {
    /// Constants and class variables are looked up here too.
    Lexical,
    /// Only constants are: the class of an object that evaluates a string.
    Receiver,
    ClassEval,
    InstanceEval,
}

impl Trace for ScopeData {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.target);
        tracer.mark(self.parent);
    }
}

impl Scope {
    pub fn open(vm: &Vm, kind: ScopeKind, target: impl Into<Value>, parent: Option<Scope>) -> Scope {
        let visibility = Cell::new(if parent.is_none() { Visibility::Private } else { Visibility::Public });
        Data::internal(
            vm,
            ScopeData { target: target.into(), kind, parent, visibility, module_function: Cell::new(false) },
        )
    }

    /// The scope of a file.
    pub fn top(vm: &Vm) -> Scope {
        Scope::open(vm, ScopeKind::Lexical, vm.class(crate::Builtin::Object), None)
    }

    pub(crate) fn lexical(self) -> impl Iterator<Item = Scope> {
        std::iter::successors(Some(self), |scope| scope.parent)
            .filter(|scope| matches!(scope.kind, ScopeKind::Lexical | ScopeKind::Receiver))
    }

    /// `Module.nesting`
    pub fn nesting(self) -> impl Iterator<Item = Module> {
        self.lexical().filter(|scope| scope.parent.is_some()).filter_map(|scope| scope.target.as_module())
    }

    pub fn lexical_module(self) -> Module {
        self.lexical().find_map(|scope| scope.target.as_module()).expect("the outermost scope is Object's")
    }

    /// The module that `def` adds to.
    pub fn definee(self, vm: &Vm) -> Result<Module> {
        if self.kind == ScopeKind::InstanceEval { vm.singleton_class(self.target) } else { vm.coerce(self.target) }
    }
}

/// The method that some code is, or is written in.
#[derive(Clone, Copy)]
pub struct Home {
    pub owner: Module,
    pub name: Symbol,
    /// Differs from `name` in an alias that asks for `__callee__`.
    pub called: Symbol,
    /// The method was made from a block.
    pub from_block: bool,
    /// For a module that is among the ancestors more than once: how many of its places `super` has passed.
    pub repeat: usize,
}

/// Runs code on `self`, its bound parameters, and what goes in the `BLOCK` register.
pub type Entry = unsafe extern "C" fn(&Vm, Code, Value, *const Value, Value) -> Result<Value>;

/// The cache of a constant, or of a class variable's cell.
pub struct ConstantSite {
    pub name: Symbol,
    pub(crate) assumption: *const Assumption,
    pub(crate) version: Cell<u32>,
    /// The module on the left of `::`; nil for a lexical lookup, undefined before the first.
    pub scope: Cell<Value>,
    pub(crate) value: Cell<Value>,
    /// More than one module was on the left.
    pub polymorphic: Cell<bool>,
}

pub struct Caches {
    pub calls: Box<[CallSite]>,
    pub ivars: Box<[IvarCache]>,
    pub globals: Box<[(Symbol, Rc<Global>)]>,
    pub constants: Box<[ConstantSite]>,
    pub(crate) literals: Box<[Cell<Option<Value>>]>,
    children: Box<[Cell<Option<Code>>]>,
    /// The Symbols of the keyword parameters.
    pub(crate) keywords: Box<[Value]>,
    /// The one length that each splat has met, or `None` where it has met several, or something but an Array.
    splats: RefCell<Vec<(Pc, Option<usize>)>>,
}

impl Caches {
    #[inline(never)]
    pub(crate) fn note_splat(&self, pc: Pc, splatted: Value) {
        let (mut splats, len) = (self.splats.borrow_mut(), splatted.as_array().map(crate::Array::len));
        match splats.iter_mut().find(|(known, _)| *known == pc) {
            Some((_, seen)) => *seen = seen.filter(|_| *seen == len),
            None => splats.push((pc, len)),
        }
    }

    pub fn splat_len(&self, pc: Pc) -> Option<usize> {
        self.splats.borrow().iter().find(|(known, _)| *known == pc)?.1
    }
}

/// Machine code for a [`Code`].
#[derive(Clone)]
pub struct Compiled {
    /// The loop at which it is entered; `None` for the method's start.
    pub at: Option<Pc>,
    /// `None` until the background thread is done.
    pub entry: Option<Entry>,
    pub validity: Rc<Validity>,
    /// Owns the machine code, and all that it refers to.
    pub unit: Value,
}

#[repr(C)]
pub struct CodeData {
    /// The interpreter, or machine code.
    pub entry: Cell<Entry>,
    /// So many arguments need no binding. Matches no count before the first call.
    pub(crate) plain_count: Cell<usize>,
    /// Calls and iterations left until the optimiser is asked.
    pub calls_left: Cell<u32>,
    pub loops_left: Cell<u32>,
    body: Cell<*const Body>,
    caches: OnceCell<Caches>,
    pub program: ProgramRef,
    pub index: Index,
    pub scope: Scope,
    pub home: Option<Home>,
    /// The code that a block or `eval` is written in.
    pub parent: Option<Code>,
    /// How many call sites have taken a copy on the way here; see [`Code::split`].
    splits: u8,
    pub ruby2_keywords: Cell<bool>,
    pub compiled: RefCell<Vec<Compiled>>,
    /// Where compiled code has guessed wrong, once for each time.
    pub failures: RefCell<Vec<Pc>>,
    pub compilations: Cell<u32>,
    /// The code is hot enough to be compiled in full.
    pub outgrew_draft: Cell<bool>,
}

pub type Code = Data<CodeData>;

impl Trace for CodeData {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.scope);
        tracer.mark(self.home.map(|home| home.owner));
        tracer.mark(self.parent);
        tracer.peek(&self.compiled).iter().for_each(|compiled| tracer.mark(compiled.unit));
        if let Some(caches) = self.caches.get() {
            caches.calls.iter().for_each(|site| site.trace(tracer));
            caches.constants.iter().for_each(|site| tracer.mark_all(&[site.scope.get(), site.value.get()]));
            caches.literals.iter().for_each(|literal| tracer.mark(literal.get()));
            caches.children.iter().for_each(|child| tracer.mark(child.get()));
        }
    }
}

impl Code {
    const MAX_SPLITS: u8 = 5;

    pub fn instantiate(
        vm: &Vm,
        program: &ProgramRef,
        index: Index,
        scope: Scope,
        home: Option<Home>,
        parent: Option<Code>,
    ) -> Code {
        Code::build(vm, program, index, scope, home, parent, parent.map_or(0, |parent| parent.splits))
    }

    fn build(
        vm: &Vm,
        program: &ProgramRef,
        index: Index,
        scope: Scope,
        home: Option<Home>,
        parent: Option<Code>,
        splits: u8,
    ) -> Code {
        let (calls, loops) = vm.thresholds.get();
        let code = CodeData {
            entry: Cell::new(crate::interpreter::enter),
            plain_count: Cell::new(usize::MAX),
            calls_left: Cell::new(calls),
            loops_left: Cell::new(loops),
            body: Cell::new(std::ptr::null()),
            caches: OnceCell::new(),
            program: program.clone(),
            index,
            scope,
            home,
            parent,
            splits,
            ruby2_keywords: Cell::new(false),
            compiled: RefCell::default(),
            failures: RefCell::default(),
            compilations: Cell::new(0),
            outgrew_draft: Cell::new(false),
        };
        Data::internal(vm, code)
    }

    /// The same body as another method, with caches of its own.
    pub fn with_home(self, vm: &Vm, home: Home) -> Code {
        Code::instantiate(vm, &self.program, self.index, self.scope, Some(home), self.parent)
    }

    /// What a call site in `caller` should run. A core method serves every program, so its own caches would say nothing
    /// about any one caller: each site gets a copy.
    pub(crate) fn split(self, vm: &Vm, caller: Code) -> Code {
        let depth = if caller.program.is_core { caller.splits + 1 } else { 1 };
        if !self.program.is_core
            || depth > Code::MAX_SPLITS
            || self.ruby2_keywords.get()
            || self.body().calls.is_empty()
        {
            return self;
        }
        Code::build(vm, &self.program, self.index, self.scope, self.home, None, depth)
    }

    #[inline(always)]
    pub fn body<'a>(self) -> &'a Body {
        if self.body.get().is_null() {
            self.body.set(self.program.body(self.index));
        }
        // SAFETY: the program owns the body, and this code, which is on the stack of whoever runs it, owns the program.
        unsafe { &*self.body.get() }
    }

    #[inline(always)]
    pub fn caches<'a>(self, vm: &Vm) -> &'a Caches {
        self.payload().caches.get_or_init(|| self.create_caches(vm))
    }

    #[cold]
    fn create_caches(self, vm: &Vm) -> Caches {
        let (body, encoding) = (self.body(), self.encoding());
        let intern = |name: &[u8]| vm.intern_bytes(name, encoding);
        if body.params.is_plain() && !(body.params.spreads && body.params.required == 1) {
            self.plain_count.set(body.params.slots());
        }
        let constant = |name: Symbol| ConstantSite {
            name,
            assumption: name.constant_assumption(vm),
            version: Cell::new(0),
            scope: Cell::new(Value::UNDEFINED),
            value: Cell::new(Value::NIL),
            polymorphic: Cell::new(false),
        };
        Caches {
            calls: body.calls.iter().map(|shape| CallSite::new(vm, intern(&shape.name), shape)).collect(),
            ivars: body.ivars.iter().map(|name| IvarCache::new(intern(name))).collect(),
            globals: body.globals.iter().map(|name| (intern(name), vm.global(intern(name)))).collect(),
            constants: body.constants.iter().map(|name| constant(intern(name))).collect(),
            literals: vec![Cell::new(None); body.literals.len()].into(),
            children: vec![Cell::new(None); body.children.len()].into(),
            keywords: self.keyword_names().iter().map(|name| intern(name).into()).collect(),
            splats: RefCell::default(),
        }
    }

    pub fn has_run(self) -> bool {
        self.caches.get().is_some()
    }

    pub fn encoding(self) -> Encoding {
        if &*self.program.encoding == "UTF-8" {
            Encoding::UTF_8
        } else {
            Encoding::find(&self.program.encoding).unwrap_or(Encoding::BINARY)
        }
    }

    /// The names of the keyword parameters.
    pub fn keyword_names<'a>(self) -> &'a [Box<[u8]>] {
        let params = &self.body().params;
        &params.names[params.positional_slots()..][..params.keywords.len()]
    }

    /// The code of one of the body's blocks.
    #[inline]
    pub fn child(self, vm: &Vm, child: Index) -> Code {
        let slot = &self.caches(vm).children[child as usize];
        slot.get().unwrap_or_else(|| {
            let code = Code::instantiate(
                vm,
                &self.program,
                self.body().children[child as usize],
                self.scope,
                self.home,
                Some(self),
            );
            slot.set(Some(code));
            self.barrier(vm);
            code
        })
    }

    /// The method, class body or file that this code is, or is written in.
    pub fn outermost(self) -> Code {
        self.parent.map_or(self, Code::outermost)
    }

    pub fn is_in_method(self) -> bool {
        self.outermost().body().kind == BodyKind::Method
    }

    /// Whether definitions made here, with `scope` in force, heed its default visibility. A method's do not.
    pub fn sets_visibility(self, scope: Scope) -> bool {
        let mut enclosing = std::iter::successors(Some(self), |code| code.parent).map(|code| code.body().kind);
        scope != self.scope || enclosing.find(|&kind| kind != BodyKind::Block) != Some(BodyKind::Method)
    }

    /// Whether the body, or a block in it, calls `name`.
    pub fn mentions(self, name: &[u8]) -> bool {
        let mut bodies = vec![self.body()];
        std::iter::from_fn(|| {
            let body = bodies.pop()?;
            bodies.extend(body.children.iter().map(|&child| self.payload().program.body(child)));
            Some(body)
        })
        .any(|body| body.calls.iter().any(|call| *call.name == *name))
    }

    pub fn path<'a>(self) -> std::borrow::Cow<'a, str> {
        String::from_utf8_lossy(&self.payload().program.path)
    }

    /// Drops the machine code that has been withdrawn, and starts counting again.
    pub(crate) fn forget_invalid(self, vm: &Vm) {
        let mut compiled = self.compiled.borrow_mut();
        compiled.retain(|compiled| compiled.validity.holds());
        let entry = compiled.iter().filter(|compiled| compiled.at.is_none()).find_map(|compiled| compiled.entry);
        self.entry.set(entry.unwrap_or(crate::interpreter::enter));
        let (calls, loops) = vm.thresholds.get();
        self.calls_left.set(calls);
        self.loops_left.set(loops);
    }
}
