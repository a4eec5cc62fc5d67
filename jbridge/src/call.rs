//! The target of a linked call: how each argument crosses, and how the result comes back.

use crate::channel::Java;
use crate::link::Overloads;
use crate::overload::{Choice, Kind};
use crate::protocol::*;
use crate::types::{Primitive, Signature, Sort, Type};
use jacinth_runtime::{
    Args, Builtin, Crossing, Direct, ForeignTarget, Guard, Linkage, Linker, Module, Result, Str, Tracer, Unwind, Value,
    Vm, Word,
};
use smallvec::SmallVec;
use std::rc::Rc;

/// What the receiver of a Ruby call is to the Java member.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    Own,
    /// The first argument of a helper that indexes it.
    Array,
    /// An instance of a Ruby subclass, which its constructor is told of.
    Unborn,
}

enum Pass {
    /// The guard has checked all there is to check.
    Plain(Word),
    /// Converted into a word.
    Primitive(Primitive),
    Record(Rc<Type>, u32),
    /// All the remaining arguments, as an array of this type.
    Packed(Rc<Type>),
    Unborn,
}

pub struct Call {
    message: u64,
    receiver: Option<Pass>,
    arguments: Vec<Pass>,
    takes_block: bool,
    /// `None` for a record.
    result: Option<Word>,
    indexes: bool,
    signature: Signature,
    /// Those that the guards name.
    classes: Vec<Module>,
}

/// How an argument of this kind, under this guard, reaches a parameter: the letter of its form, and the way there.
fn plan(kind: &Kind, guard: Guard, is_mirrored: bool, target: &Rc<Type>, element: u32) -> (u8, Pass) {
    let is_numeric = target.sort.is_general() || target.sort == Sort::Number;
    let holds = |primitive: Primitive, low, high| {
        primitive.range().is_some_and(|range| range.contains(&low) && range.contains(&high))
    };
    match (guard, target.sort.primitive()) {
        (Guard::Integer(low, high), Some(primitive)) if holds(primitive, low, high) => {
            (primitive as u8, Pass::Plain(Word::Integer))
        }
        (Guard::Integer(..), None) if is_numeric => (b'J', Pass::Plain(Word::Integer)),
        (Guard::Float, primitive) if primitive == Some(Primitive::Double) || is_numeric => {
            (b'D', Pass::Plain(Word::Float))
        }
        (Guard::Boolean, primitive) if primitive == Some(Primitive::Boolean) || target.sort.is_general() => {
            (b'Z', Pass::Plain(Word::Boolean))
        }
        (_, Some(primitive)) if !target.is_reference() => (primitive as u8, Pass::Primitive(primitive)),
        _ => match kind {
            Kind::Nil => (b'L', Pass::Plain(Word::Nil)),
            Kind::Proxy(class) if is_mirrored && class.is_subtype_of(target) && !class.is_throwable() => {
                (b'L', Pass::Plain(Word::Handle))
            }
            _ => (b'V', Pass::Record(target.clone(), element)),
        },
    }
}

#[inline(always)]
fn to_word(value: Value, form: Word) -> u64 {
    match form {
        Word::Nil => 0,
        Word::Boolean => value.is_truthy().into(),
        Word::Integer => value.as_fixnum().unwrap_or(0) as u64,
        Word::Float => value.as_float().unwrap_or(0.0).to_bits(),
        Word::Handle => value.as_foreign().map_or(0, |proxy| proxy.handle().get()),
    }
}

pub fn out_of_bounds(vm: &Vm, detail: impl std::fmt::Display) -> Unwind {
    vm.index_error(format!("index out of bounds for a Java array: {detail}"))
}

impl Call {
    pub fn new(
        java: Java<'_>,
        overloads: &Overloads,
        choice: Choice,
        receiver: Value,
        args: &Args<'_>,
        kinds: &[Kind],
        guards: &[Guard],
    ) -> Result<Call> {
        let (vm, signature) = (java.vm, &overloads.signatures[choice.index]);
        // An instance of a Ruby subclass may not have its handle yet, so it is never passed unchecked.
        let is_mirrored = |value: &Value| java.bridge().mirrors.type_of(vm.real_class_of(*value)).is_some();
        let own = overloads.receiver.map(|role| match role {
            Receiver::Unborn => (b'V', Pass::Unborn),
            _ if is_mirrored(&receiver) => (b'L', Pass::Plain(Word::Handle)),
            _ => (b'V', Pass::Record(signature.owner.clone(), 0)),
        });
        let mut passes = Vec::new();
        for (position, parameter) in signature.parameters.iter().enumerate() {
            passes.push(if choice.is_packed && position + 1 == signature.parameters.len() {
                (b'V', Pass::Packed(signature.type_at(position, true).clone()))
            } else {
                let guard = guards.get(position).copied().unwrap_or(Guard::Any);
                plan(
                    &kinds[position],
                    guard,
                    args.values().get(position).is_some_and(is_mirrored),
                    &parameter.kind,
                    parameter.element,
                )
            });
        }
        let forms = own.iter().chain(&passes).map(|&(form, _)| char::from(form)).collect();
        Ok(Call {
            message: java.message_for(signature.member, overloads.kind, forms)?,
            receiver: own.map(|(_, pass)| pass),
            arguments: passes.into_iter().map(|(_, pass)| pass).collect(),
            takes_block: kinds.len() > args.len,
            result: match signature.result.sort {
                Sort::Void => Some(Word::Nil),
                Sort::Primitive(Primitive::Boolean) => Some(Word::Boolean),
                Sort::Primitive(Primitive::Float | Primitive::Double) => Some(Word::Float),
                Sort::Primitive(_) => Some(Word::Integer),
                _ => None,
            },
            indexes: overloads.receiver == Some(Receiver::Array),
            signature: signature.clone(),
            classes: args.values().iter().map(|&value| vm.class_of(value)).collect(),
        })
    }

    #[inline]
    fn passes(&self) -> impl Iterator<Item = &Pass> {
        self.receiver.iter().chain(&self.arguments)
    }

    #[inline]
    fn store(&self, java: Java<'_>, receiver: Value, args: &Args<'_>) -> Result<()> {
        let first = usize::from(self.receiver.is_some());
        match self.receiver {
            Some(Pass::Plain(form)) => java.word(0).set(to_word(receiver, form)),
            Some(_) => return self.convert_and_store(java, receiver, args),
            None => {}
        }
        for (index, pass) in self.arguments.iter().enumerate() {
            let Pass::Plain(form) = *pass else { return self.convert_and_store(java, receiver, args) };
            java.word(first + index).set(to_word(args.values()[index], form));
        }
        Ok(())
    }

    fn convert_and_store(&self, java: Java<'_>, receiver: Value, args: &Args<'_>) -> Result<()> {
        let (mut request, mut words) = (java.request(), SmallVec::<u64, 8>::new());
        let block = args.block.filter(|_| self.takes_block).map(Value::from);
        let mut values = self.receiver.iter().map(|_| receiver).chain(args.values().iter().copied()).chain(block);
        for (index, pass) in self.passes().enumerate() {
            let position = request.position();
            let word = match pass {
                Pass::Packed(component) => {
                    let count = args.len + usize::from(self.takes_block) + 1 - self.arguments.len();
                    java.write_array(&mut request, component, count, &mut values).map(|()| position)
                }
                Pass::Plain(form) => Ok(to_word(values.next().into(), *form)),
                Pass::Primitive(primitive) => java.to_primitive(values.next().into(), *primitive),
                Pass::Record(target, element) => {
                    java.write(&mut request, values.next().into(), target, *element).map(|()| position)
                }
                Pass::Unborn => {
                    java.bridge().peers.write(&mut request, values.next().into(), AS_OBJECT, 0);
                    Ok(position)
                }
            };
            words.push(word.map_err(|unwind| self.locate(java.vm, unwind, index))?);
        }
        java.commit(request)?;
        words.iter().enumerate().for_each(|(index, &word)| java.word(index).set(word));
        Ok(())
    }

    /// Adds to a conversion's error which argument it was about.
    #[cold]
    fn locate(&self, vm: &Vm, unwind: Unwind, index: usize) -> Unwind {
        let error = vm.take_thrown(unwind);
        let is_conversion = error.is_exactly(Builtin::TypeError) || error.is_exactly(Builtin::RangeError);
        if let Some(message) = vm.ivar(error, "%message").as_str().filter(|_| is_conversion && !self.indexes) {
            let position = index + usize::from(self.receiver.is_none());
            let (owner, member) = (self.signature.owner.display(), self.signature.display());
            let message = format!("{}, for argument {position} of {owner}.{member}", message.text());
            vm.init_ivar(error, "%message", Str::new(vm, &message));
        }
        vm.rethrow(error)
    }

    #[inline(always)]
    fn conclude(&self, java: Java<'_>, reply: u64) -> Result<Value> {
        java.complete(reply)
            .map_err(|unwind| if self.indexes { translate_index_error(java.vm, unwind) } else { unwind })?;
        let word = java.word(0).get();
        let value = match self.result {
            None => java.read(&mut java.result_reader())?,
            Some(Word::Integer) => java.vm.integer(word as i64),
            Some(Word::Float) => java.vm.float(f64::from_bits(word)),
            Some(Word::Boolean) => (word != 0).into(),
            Some(_) => Value::NIL,
        };
        java.tidy().map(|()| value)
    }
}

#[cold]
fn translate_index_error(vm: &Vm, unwind: Unwind) -> Unwind {
    let thrown = vm.take_thrown(unwind);
    if !vm.class_name_of(thrown).ends_with("ArrayIndexOutOfBoundsException") {
        return vm.rethrow(thrown);
    }
    vm.to_s(thrown).map_or_else(std::convert::identity, |message| out_of_bounds(vm, message.text()))
}

impl ForeignTarget for Call {
    fn call(&self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Value> {
        let java = Java::of(vm)?;
        self.store(java, receiver, args)?;
        self.conclude(java, java.send(self.message))
    }

    fn direct(&self, _: &Vm) -> Option<Direct> {
        let arguments: Option<Vec<_>> =
            self.passes().map(|pass| if let Pass::Plain(form) = pass { Some(*form) } else { None }).collect();
        if let (Some(arguments), Some(result), Some(function)) =
            (&arguments, self.result, crate::pure::find(&self.signature))
        {
            return Some(Direct::Pure { function, arguments: arguments.clone(), result });
        }
        let passes_receiver = self.receiver.is_some();
        let arguments = arguments.map(|words| words[usize::from(passes_receiver)..].to_vec());
        Some(Direct::Crossing(Crossing { message: self.message, arguments, passes_receiver, result: self.result }))
    }

    fn prepare(&self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<()> {
        self.convert_and_store(Java::of(vm)?, receiver, args)
    }

    fn finish(&self, vm: &Vm, reply: u64) -> Result<Value> {
        self.conclude(Java::of(vm)?, reply)
    }

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&self.classes);
    }
}

type Action = dyn Fn(&Vm, Value, &Args<'_>) -> Result<Value>;

/// A target that has more to decide on each call.
pub struct Dynamic {
    action: Box<Action>,
    classes: Vec<Module>,
}

impl Dynamic {
    pub fn new(action: impl Fn(&Vm, Value, &Args<'_>) -> Result<Value> + 'static) -> Dynamic {
        Dynamic { action: Box::new(action), classes: Vec::new() }
    }

    /// For use under guards that name the classes of these arguments.
    pub fn keeping_classes_of(self, vm: &Vm, args: &Args<'_>) -> Dynamic {
        Dynamic { classes: args.values().iter().map(|&value| vm.class_of(value)).collect(), ..self }
    }
}

impl ForeignTarget for Dynamic {
    fn call(&self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Value> {
        (self.action)(vm, receiver, args)
    }

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&self.classes);
    }
}

/// A method that always gives the same, such as a package's member. Compiled code folds it.
#[derive(Clone, Copy)]
pub struct Constant(pub Value);

impl Linker for Constant {
    fn link(&self, vm: &Vm, _: Value, args: &Args<'_>) -> Result<Linkage> {
        vm.check_arity(args.len, 0, 0).map(|()| crate::link::unguarded(args, *self))
    }

    fn arity(&self) -> i64 {
        0
    }

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.0);
    }
}

impl ForeignTarget for Constant {
    fn call(&self, _: &Vm, _: Value, _: &Args<'_>) -> Result<Value> {
        Ok(self.0)
    }

    fn direct(&self, _: &Vm) -> Option<Direct> {
        Some(Direct::Constant(self.0))
    }

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.0);
    }
}
