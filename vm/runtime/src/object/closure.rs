//! Procs, and the environments that they close over.
//!
//! A block is a Proc from the start: making one costs a pointer bump, and compiled code that inlines the block makes
//! neither it nor its `Env`.

use crate::{Args, ClassKey, Code, Data, Header, Kind, Module, Result, Scope, Shape, Symbol, Trace, Tracer, Value, Vm};
use std::cell::Cell;

/// The block of a call, if there is one.
pub type Block = Option<Proc>;

/// Slots follow.
#[repr(C)]
pub struct EnvCell {
    header: Header,
    /// An `Env` or nil.
    pub parent: Cell<Value>,
    /// Names the slots.
    pub code: Cell<Code>,
}

handle!(
    /// The local variables of one run of a scope that contains blocks.
    Env,
    EnvCell,
    Env,
    as_env
);

/// On an `Env`: its frame has returned. On a Proc: the call that it was written for has returned.
pub const ORPHAN: u8 = Header::FIRST_OWN_FLAG;
/// On a Proc: it is a lambda. On an `Env`: it is that of a method or lambda, which `return` in a block leaves.
pub const STRICT: u8 = Header::FIRST_OWN_FLAG << 1;

impl Env {
    #[inline]
    pub fn new(vm: &Vm, code: Code, parent: Value, strict: bool) -> Env {
        let slots = code.body().locals.len();
        let header = Header::word(ClassKey::ENV, Shape::EMPTY_ASIDE, if strict { STRICT } else { 0 });
        let env = Env(vm.allocate(size_of::<EnvCell>() + slots * size_of::<Value>(), header));
        env.cell().parent.set(parent);
        env.cell().code.set(code);
        env.slots().iter().for_each(|slot| slot.set(Value::NIL));
        env
    }

    #[inline(always)]
    fn slots<'a>(self) -> &'a [Cell<Value>] {
        // SAFETY: `new` allocated this many slots behind the cell.
        unsafe { std::slice::from_raw_parts(self.first_slot(), self.code().body().locals.len()) }
    }

    #[inline(always)]
    fn first_slot(self) -> *const Cell<Value> {
        (self.0.bits() as usize + size_of::<EnvCell>()) as *const _
    }

    /// Slot `slot` of the `depth`th ancestor of `env`, with that ancestor.
    ///
    /// # Safety
    /// The compiler worked out `depth` and `slot` for the frame that holds `env`.
    #[inline(always)]
    pub(crate) unsafe fn reach<'a>(mut env: Value, depth: u16, slot: u16) -> (Value, &'a Cell<Value>) {
        (0..depth).for_each(|_| env = Env(env).cell().parent.get());
        // SAFETY: the caller's promise.
        (env, unsafe { &*Env(env).first_slot().add(slot.into()) })
    }

    #[inline]
    pub fn code(self) -> Code {
        self.cell().code.get()
    }

    /// This environment and those around it, innermost first.
    pub fn chain(self) -> impl Iterator<Item = Env> {
        std::iter::successors(Some(self), |env| env.cell().parent.get().as_env())
    }

    /// The environment of the enclosing method, class body or file.
    pub fn home(self) -> Env {
        self.chain().last().unwrap_or(self)
    }

    pub fn get(self, slot: usize) -> Value {
        self.slots()[slot].get()
    }

    pub fn set(self, vm: &Vm, slot: usize, value: Value) {
        self.slots()[slot].set(value);
        vm.barrier_for(self.0, value);
    }

    /// The innermost variable of this name.
    pub fn find(self, name: &[u8]) -> Option<(Env, usize)> {
        self.chain().find_map(|env| Some((env, env.code().body().locals.iter().position(|local| **local == *name)?)))
    }

    pub(crate) fn has(self, flag: u8) -> bool {
        self.cell().header.has(flag)
    }

    pub(crate) fn trace(self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.cell().parent.get());
        tracer.mark(self.code());
        self.slots().iter().for_each(|slot| tracer.mark(slot.get()));
    }
}

#[repr(C)]
pub struct ProcCell {
    header: Header,
    /// A [`Code`], a Symbol, or a [`NativeBlock`].
    pub body: Cell<Value>,
    pub this: Cell<Value>,
    /// An `Env` or nil.
    pub env: Cell<Value>,
    /// The [`Scope`] that `instance_eval` or `class_eval` has put in force, or nil.
    pub scope: Cell<Value>,
}

handle!(Proc, ProcCell, Proc, as_proc);

type BlockFunction<'a> = dyn Fn(&Vm, Value, &Args<'_>) -> Result<Value> + 'a;

/// A block written in Rust.
pub struct NativeBlock {
    function: Cell<Option<*const BlockFunction<'static>>>,
    _owned: Option<Box<BlockFunction<'static>>>,
    /// Passed to the function, which may capture no other value.
    pub state: Value,
    pub arity: i64,
}

impl Trace for NativeBlock {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.state);
    }
}

impl NativeBlock {
    pub(crate) fn call(&self, vm: &Vm, args: &Args<'_>) -> Result<Value> {
        match self.function.get() {
            // SAFETY: the function is owned by `self`, or `Proc::scoped` is still running and keeps its stack alive.
            Some(function) => vm.check_stack().and_then(|()| unsafe { (*function)(vm, self.state, args) }),
            None => {
                Err(vm.local_jump_error("the iteration that this block belongs to has ended", "noreason", Value::NIL))
            }
        }
    }
}

#[derive(Clone, Copy)]
pub enum ProcBody {
    Ruby(Code),
    /// `Symbol#to_proc`
    Symbol(Symbol),
    Native(Data<NativeBlock>),
}

impl Proc {
    /// Set where the body is not Ruby code.
    pub const NATIVE: u8 = Header::FIRST_OWN_FLAG << 2;

    #[inline]
    fn build(vm: &Vm, key: ClassKey, flags: u8, [body, this, env, scope]: [Value; 4]) -> Proc {
        let block = Proc(vm.allocate(size_of::<ProcCell>(), Header::word(key, Shape::EMPTY_ASIDE, flags)));
        let cell = block.cell();
        cell.body.set(body);
        cell.this.set(this);
        cell.env.set(env);
        cell.scope.set(scope);
        block
    }

    #[inline]
    pub fn new(vm: &Vm, code: Code, this: Value, env: Value, scope: Option<Scope>, lambda: bool) -> Proc {
        Proc::build(vm, ClassKey::PROC, if lambda { STRICT } else { 0 }, [code.into(), this, env, scope.into()])
    }

    pub fn from_symbol(vm: &Vm, name: Symbol) -> Proc {
        Proc::build(vm, ClassKey::PROC, STRICT | Proc::NATIVE, [name.into(), Value::NIL, Value::NIL, Value::NIL])
    }

    /// A Proc that passes `state` and its arguments to `function`, which must capture no [`Value`].
    pub fn from_fn(
        vm: &Vm,
        state: Value,
        arity: i64,
        lambda: bool,
        function: impl Fn(&Vm, Value, &Args<'_>) -> Result<Value> + 'static,
    ) -> Proc {
        let owned: Box<BlockFunction<'static>> = Box::new(function);
        Proc::native(
            vm,
            NativeBlock { function: Some(&raw const *owned).into(), _owned: Some(owned), state, arity },
            lambda,
        )
    }

    fn native(vm: &Vm, block: NativeBlock, lambda: bool) -> Proc {
        let flags = Proc::NATIVE | if lambda { STRICT } else { 0 };
        Proc::build(vm, ClassKey::PROC, flags, [Data::internal(vm, block).into(), Value::NIL, Value::NIL, Value::NIL])
    }

    /// Lends `function` to `user` as a block. Calling that block later raises.
    pub fn scoped<T>(vm: &Vm, function: impl Fn(&Vm, &Args<'_>) -> Result<Value>, user: impl FnOnce(Proc) -> T) -> T {
        let function: &BlockFunction<'_> = &|vm, _, args| function(vm, args);
        // SAFETY: only the lifetime changes, and the pointer is withdrawn below.
        let function = unsafe { std::mem::transmute::<&BlockFunction<'_>, *const BlockFunction<'static>>(function) };
        let state = vm.current_fiber().into();
        let block =
            Proc::native(vm, NativeBlock { function: Some(function).into(), _owned: None, state, arity: -1 }, false);
        let result = user(block);
        if let ProcBody::Native(native) = block.body() {
            native.function.set(None);
        }
        result
    }

    /// A copy of class `class`.
    pub fn copy(self, vm: &Vm, class: Module, lambda: bool) -> Proc {
        let cell = self.cell();
        let kept = [Proc::NATIVE, ORPHAN].into_iter().filter(|&flag| cell.header.has(flag)).sum::<u8>();
        let fields = [&cell.body, &cell.this, &cell.env, &cell.scope].map(Cell::get);
        Proc::build(vm, class.key(Kind::Proc), kept | if lambda { STRICT } else { 0 }, fields)
    }

    #[inline(always)]
    pub fn code(self) -> Option<Code> {
        // SAFETY: without the flag, the body is a `Code`.
        (!self.cell().header.has(Proc::NATIVE)).then(|| unsafe { Data::cast(self.cell().body.get()) })
    }

    #[inline]
    pub fn body(self) -> ProcBody {
        let body = self.cell().body.get();
        match (self.code(), body.as_symbol()) {
            (Some(code), _) => ProcBody::Ruby(code),
            (_, Some(name)) => ProcBody::Symbol(name),
            // SAFETY: that is the only other body.
            _ => ProcBody::Native(unsafe { Data::cast(body) }),
        }
    }

    #[inline(always)]
    pub fn this(self) -> Value {
        self.cell().this.get()
    }

    /// An `Env` or nil.
    #[inline(always)]
    pub fn env(self) -> Value {
        self.cell().env.get()
    }

    #[inline(always)]
    pub fn scope(self) -> Option<Scope> {
        // SAFETY: the field holds nil or a `Scope`.
        self.cell().scope.get().non_nil().map(|scope| unsafe { Data::cast(scope) })
    }

    #[inline(always)]
    pub fn is_lambda(self) -> bool {
        self.cell().header.has(STRICT)
    }

    pub fn is_orphan(self) -> bool {
        self.cell().header.has(ORPHAN)
    }

    pub fn arity(self) -> i64 {
        match self.body() {
            ProcBody::Ruby(code) => code.body().params.arity(self.is_lambda()),
            ProcBody::Symbol(_) => -2,
            ProcBody::Native(native) => native.arity,
        }
    }

    pub(crate) fn trace(self, tracer: &mut Tracer<'_>) {
        let cell = self.cell();
        tracer.mark_all(&[&cell.body, &cell.this, &cell.env, &cell.scope].map(Cell::get));
    }
}
