//! Exceptions and non-local jumps, as return values.
//!
//! An exception is an ordinary object with the hidden variables `%message`, `%trace` (a [`Backtrace`](crate::Backtrace))
//! and `%cause`.

use crate::{Array, Builtin, Data, Kind, Module, Str, Symbol, Trace, Tracer, Value, Vm};

/// Says that an exception or jump is pending in the [`Vm`]. Pass it up at once, or [take](Vm::take_thrown) what is
/// pending: running Ruby code meanwhile would overwrite it.
///
/// It has no field, which guarantees that `Result<Value>` is passed as one word; only [`Vm::rethrow`] makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Unwind;

pub type Result<T> = std::result::Result<T, Unwind>;

/// A transfer of control that `rescue` does not see, and `ensure` does.
pub struct Jump {
    pub kind: JumpKind,
    /// The target: an `Env` for `break` and `return`, the tag for `throw`.
    pub tag: Value,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpKind {
    Break,
    Return,
    Throw,
    /// Ends the thread.
    Kill,
}

impl Trace for Jump {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.tag, self.value]);
    }
}

macro_rules! shorthands {
    ($($name:ident => $class:ident),*) => {$(
        #[cold]
        pub fn $name(&self, message: impl AsRef<str>) -> Unwind {
            self.error(Builtin::$class, message)
        }
    )*};
}

impl Vm {
    /// Makes an exception or [`Jump`] pending, as it is.
    pub fn rethrow(&self, thrown: Value) -> Unwind {
        self.thrown.set(thrown);
        Unwind
    }

    /// The pending exception or [`Jump`], which is then no longer pending.
    pub fn take_thrown(&self, _: Unwind) -> Value {
        self.thrown.take()
    }

    pub fn jump(&self, kind: JumpKind, tag: Value, value: Value) -> Unwind {
        self.rethrow(Data::internal(self, Jump { kind, tag, value }).into())
    }

    /// Takes the pending exception if it is a `class`; anything else goes on unwinding.
    pub fn rescue(&self, unwind: Unwind, class: impl crate::IntoModule) -> Result<Value> {
        if self.is_a(self.thrown.get(), class) { Ok(self.take_thrown(unwind)) } else { Err(unwind) }
    }

    /// Runs `cleanup` after `result`, as `ensure` does.
    pub fn ensure<T>(&self, result: Result<T>, cleanup: impl FnOnce() -> Result<()>) -> Result<T> {
        let result = result.map_err(|unwind| self.take_thrown(unwind));
        cleanup()?;
        result.map_err(|thrown| self.rethrow(thrown))
    }

    /// Raises an exception object, giving it a backtrace and a cause unless it has them.
    pub fn raise(&self, exception: Value) -> Unwind {
        match self.ivar(exception, "%trace") {
            Value::NIL => self.init_ivar(exception, "%trace", self.backtrace(0, usize::MAX)),
            // It has been raised before, and got its cause then.
            trace if trace.as_data::<crate::Backtrace>().is_some() => return self.rethrow(exception),
            _ => {}
        }
        let cause = self.error_info.get();
        let mut causes = std::iter::successors(cause.non_nil(), |&error| self.ivar(error, "%cause").non_nil());
        if !cause.is_nil() && self.ivar_if_set(exception, "%cause").is_none() && causes.all(|other| other != exception)
        {
            self.init_ivar(exception, "%cause", cause);
        }
        self.rethrow(exception)
    }

    /// An exception that is not raised yet. Its `initialize` does not run.
    pub fn exception(&self, class: impl crate::IntoModule, message: &str) -> Value {
        let exception = class.module(self).layout(self).allocate(self);
        self.init_ivar(exception, "%message", Str::new(self, message));
        exception
    }

    #[cold]
    pub fn error(&self, class: impl crate::IntoModule, message: impl AsRef<str>) -> Unwind {
        self.raise(self.exception(class, message.as_ref()))
    }

    /// Raises an exception of the built-in class at a path such as `Encoding::CompatibilityError`.
    #[cold]
    pub fn error_at(&self, path: &str, message: impl AsRef<str>) -> Unwind {
        self.error(self.module_at(path), message)
    }

    /// Raises an exception with hidden variables of its own, such as `%key`.
    #[cold]
    pub fn error_with(
        &self,
        class: impl crate::IntoModule,
        message: impl AsRef<str>,
        details: &[(&'static str, Value)],
    ) -> Unwind {
        let exception = self.exception(class, message.as_ref());
        details.iter().for_each(|&(name, value)| self.init_ivar(exception, name, value));
        self.raise(exception)
    }

    shorthands!(
        argument_error => ArgumentError, type_error => TypeError, range_error => RangeError, index_error => IndexError,
        runtime_error => RuntimeError, not_implemented => NotImplementedError, io_error => IOError
    );

    #[cold]
    pub fn zero_division(&self) -> Unwind {
        self.error(Builtin::ZeroDivisionError, "divided by 0")
    }

    #[cold]
    pub fn wrong_type(&self, value: Value, expected: &str) -> Unwind {
        self.type_error(format!("wrong argument type {} (expected {expected})", self.describe_type(value)))
    }

    #[cold]
    pub fn name_error(&self, message: impl AsRef<str>, name: Symbol, receiver: impl Into<Value>) -> Unwind {
        self.error_with(Builtin::NameError, message, &[("%name", name.into()), ("%receiver", receiver.into())])
    }

    #[cold]
    pub fn local_jump_error(&self, message: &str, reason: &'static str, value: Value) -> Unwind {
        self.error_with(
            Builtin::LocalJumpError,
            message,
            &[("%reason", self.symbol(reason).into()), ("%exit_value", value)],
        )
    }

    #[cold]
    pub fn no_block_given(&self) -> Unwind {
        self.local_jump_error("no block given (yield)", "noreason", Value::NIL)
    }

    #[inline]
    pub fn check_frozen(&self, object: impl Into<Value>) -> Result<()> {
        let object = object.into();
        if object.is_frozen() { Err(self.frozen_error(object)) } else { Ok(()) }
    }

    #[cold]
    pub fn frozen_error(&self, object: Value) -> Unwind {
        let shown = self.guard_recursion("frozen_error", object, Value::NIL, || self.inspect(object));
        shown.map_or_else(std::convert::identity, |shown| {
            let class = self.class_of(object).display_name(self);
            let message = format!("can't modify frozen {class}: {}", shown.as_deref().unwrap_or(" ..."));
            self.error_with(Builtin::FrozenError, message, &[("%receiver", object)])
        })
    }

    #[inline(always)]
    pub fn check_arity(&self, given: usize, minimum: usize, maximum: usize) -> Result<()> {
        if (minimum..=maximum).contains(&given) { Ok(()) } else { Err(self.arity_error(given, minimum, maximum, "")) }
    }

    #[cold]
    pub(crate) fn arity_error(&self, given: usize, minimum: usize, maximum: usize, note: &str) -> Unwind {
        let expected = match maximum {
            usize::MAX => format!("{minimum}+"),
            _ if maximum == minimum => minimum.to_string(),
            _ => format!("{minimum}..{maximum}"),
        };
        self.argument_error(format!("wrong number of arguments (given {given}, expected {expected}{note})"))
    }

    /// What `BasicObject#method_missing` raises.
    #[cold]
    pub fn no_method_error(&self, receiver: Value, name: Symbol, args: &[Value]) -> Unwind {
        let reason = self.missing_reason.take();
        let (text, shown) = (name.text(self), self.describe_receiver(receiver));
        let (class, message) = match reason {
            Missing::Method => (Builtin::NoMethodError, format!("undefined method '{text}' for {shown}")),
            Missing::BareName => {
                (Builtin::NameError, format!("undefined local variable or method '{text}' for {shown}"))
            }
            Missing::Private => (Builtin::NoMethodError, format!("private method '{text}' called for {shown}")),
            Missing::Protected => (Builtin::NoMethodError, format!("protected method '{text}' called for {shown}")),
            Missing::Super => (Builtin::NoMethodError, format!("super: no superclass method '{text}' for {shown}")),
        };
        let args = Array::from_slice(self, args).into();
        self.error_with(class, message, &[("%name", name.into()), ("%receiver", receiver), ("%args", args)])
    }

    /// A receiver as NameError's messages show it.
    pub fn describe_receiver(&self, receiver: Value) -> String {
        let describe = |module: Module| format!("{} {}", module.noun(), self.name_for_message(module));
        match (receiver.kind(), receiver.as_module()) {
            (Kind::Nil | Kind::True | Kind::False, _) => self.describe_type(receiver),
            (_, Some(module)) => describe(module),
            _ if receiver == self.main() => "main".into(),
            _ if self.class_of(receiver).attached().is_some() => self.default_to_s(receiver),
            _ => format!("an instance of {}", self.name_for_message(self.real_class_of(receiver))),
        }
    }

    /// A module's name as errors show it, which an overridden `name` decides.
    pub fn name_for_message(&self, module: Module) -> String {
        let is_own = |name| self.find_method(self.class_of(module), name).is_some_and(|method| !method.is_builtin());
        let ask = |name| {
            let asked = self.guard_recursion("name", module.into(), Value::NIL, || self.call(module, name, &[]));
            asked.unwrap_or_else(|unwind| self.take_thrown(unwind).as_str().map(Value::from))?.as_str()
        };
        let named = is_own("name").then(|| ask("name")).flatten();
        let named = named.or_else(|| (module.name().is_none() && is_own("inspect")).then(|| ask("inspect")).flatten());
        named.map_or_else(|| module.display_name(self), |name| name.text().into())
    }

    /// Runs `action`, unless this fiber is already running one under the same three keys. For `inspect`, `==` and
    /// `hash` of structures that may contain themselves.
    pub fn guard_recursion<T>(
        &self,
        operation: &'static str,
        object: Value,
        other: Value,
        action: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        let (fiber, key) = (self.current_fiber(), (self.symbol(operation), object.bits(), other.bits()));
        self.check_stack()?;
        if fiber.visiting.borrow_mut().insert(key, ()).is_some() {
            return Ok(None);
        }
        let result = action();
        fiber.visiting.borrow_mut().remove(&key);
        result.map(Some)
    }
}

/// Why `method_missing` was called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Missing {
    #[default]
    Method,
    BareName,
    Private,
    Protected,
    Super,
}
