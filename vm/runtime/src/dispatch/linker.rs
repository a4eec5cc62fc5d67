//! Methods whose target depends on their arguments, such as overloaded Java methods.
//!
//! Such a method supplies a [`Linker`]. A call site asks it once for each kind of arguments, and keeps the answer under
//! the same receiver guard and the same assumption as any other target, with [`Guard`]s on the arguments added.

use crate::{Args, ClassKey, Counter, Data, Result, Trace, Tracer, Value, Vm};
use std::any::Any;
use std::cell::RefCell;

pub trait Linker: Any {
    /// Chooses a target for these arguments, or raises.
    fn link(&self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Linkage>;

    fn arity(&self) -> i64;

    /// Marks the values that it was created with.
    fn trace(&self, _: &mut Tracer<'_>) {}
}

/// What an argument must be for a [`Linkage`] to apply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guard {
    Any,
    /// The target's `trace` keeps the class alive.
    Class(ClassKey),
    /// A fixnum within these bounds, inclusive.
    Integer(i64, i64),
    Float,
    Boolean,
    /// A Proc of this arity.
    Proc(i64),
}

impl Guard {
    #[inline]
    pub fn admits(self, value: Value) -> bool {
        match self {
            Guard::Any => true,
            Guard::Class(key) => value.class_key() == key,
            Guard::Integer(low, high) => value.as_fixnum().is_some_and(|number| (low..=high).contains(&number)),
            Guard::Float => value.as_float().is_some(),
            Guard::Boolean => value == Value::TRUE || value == Value::FALSE,
            Guard::Proc(arity) => value.as_proc().is_some_and(|block| block.arity() == arity),
        }
    }
}

pub struct Linkage {
    /// One for each argument.
    pub guards: Vec<Guard>,
    /// `None` where the call has no block.
    pub block: Option<Guard>,
    pub target: Box<dyn ForeignTarget>,
}

impl Linkage {
    #[inline]
    pub fn admits(&self, args: &Args<'_>) -> bool {
        self.guards.len() == args.len
            && self.guards.iter().zip(args.values()).all(|(guard, &value)| guard.admits(value))
            && self
                .block
                .map_or(args.block.is_none(), |guard| args.block.is_some_and(|block| guard.admits(block.into())))
    }
}

impl Trace for Linkage {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        self.target.trace(tracer);
    }
}

pub trait ForeignTarget {
    /// Makes the whole call. The guards have passed.
    fn call(&self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Value>;

    /// How compiled code can make the call by itself. This runs no Ruby code and does not cross.
    fn direct(&self, _: &Vm) -> Option<Direct> {
        None
    }

    /// Fills the port's words, for a [`Crossing`] without `arguments`.
    fn prepare(&self, vm: &Vm, _receiver: Value, _: &Args<'_>) -> Result<()> {
        Err(vm.not_implemented("this target makes no direct crossing"))
    }

    /// Completes a [`Crossing`] from its first reply: serves callbacks, and converts the result or the exception.
    fn finish(&self, vm: &Vm, _reply: u64) -> Result<Value> {
        Err(vm.not_implemented("this target makes no direct crossing"))
    }

    /// Marks the values that it was created with.
    fn trace(&self, _: &mut Tracer<'_>) {}
}

pub enum Direct {
    Crossing(Crossing),
    /// The call always gives this.
    Constant(Value),
    /// The call gives the receiver's [`Foreign::extra`](crate::Foreign::extra), as an Integer.
    Extra,
    /// The call is a pure function of its arguments, which need not cross at all. An argument or result of
    /// [`Word::Float`] is passed as its bits.
    Pure {
        function: extern "C" fn(u64, u64) -> u64,
        arguments: Vec<Word>,
        result: Word,
    },
}

/// A call that compiled code sends through the [`Port`](crate::Port) whenever [`Vm::may_cross`] is set.
pub struct Crossing {
    pub message: u64,
    /// The arguments' words, stored after the receiver's handle if `passes_receiver`. The guards must imply each form.
    /// With `None`, [`ForeignTarget::prepare`] stores them all.
    pub arguments: Option<Vec<Word>>,
    pub passes_receiver: bool,
    /// What the first word holds after the reply [`Port::DONE`](crate::Port::DONE). With `None`, and after any other
    /// reply, [`ForeignTarget::finish`] gives the result.
    pub result: Option<Word>,
}

/// A value's form in one of the port's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// Zero, for nil.
    Nil,
    /// Zero or one.
    Boolean,
    /// An `i64`.
    Integer,
    /// The bits of an `f64`.
    Float,
    /// A proxy's [`Foreign::handle`](crate::Foreign::handle). Not for results.
    Handle,
}

/// The body of a linked method, with the answers that its linker has given: the shared table behind its call sites.
pub struct Linked {
    pub linker: Box<dyn Linker>,
    answers: RefCell<Vec<(crate::Module, Data<Linkage>)>>,
}

impl Trace for Linked {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        self.linker.trace(tracer);
        tracer
            .peek(&self.answers)
            .iter()
            .for_each(|&(class, linkage)| tracer.mark_all(&[class.value(), linkage.value()]));
    }
}

impl Linked {
    const MAX_ANSWERS: usize = 64;

    pub fn new(vm: &Vm, linker: impl Linker) -> Data<Linked> {
        Data::internal(vm, Linked { linker: Box::new(linker), answers: RefCell::default() })
    }
}

impl Data<Linked> {
    pub fn linkage(self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Data<Linkage>> {
        let class = vm.class_of(receiver);
        if let Some(&(_, known)) =
            self.answers.borrow().iter().find(|(known, linkage)| *known == class && linkage.admits(args))
        {
            return Ok(known);
        }
        vm.stats.count(Counter::Resolutions);
        let linkage = Data::internal(vm, self.linker.link(vm, receiver, args)?);
        let mut answers = self.answers.borrow_mut();
        if answers.len() == Linked::MAX_ANSWERS {
            answers.remove(0);
        }
        answers.push((class, linkage));
        self.barrier(vm);
        Ok(linkage)
    }
}
