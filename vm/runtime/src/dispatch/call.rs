//! Calling methods and blocks from Rust.

use super::bind::{STACK_PARAMS, bind_values};
use crate::{
    Args, Array, Block, Builtin, Code, InterpretedFrame, Intrinsic, Method, MethodBody, Missing, Module, Name, Proc,
    ProcBody, Result, Scope, ScopeKind, Symbol, Value, Visibility, Vm,
};

impl Vm {
    /// Calls a method of any visibility, or `method_missing`.
    #[inline]
    pub fn call(&self, receiver: impl Into<Value>, name: impl Name, values: &[Value]) -> Result<Value> {
        self.send(receiver.into(), name.symbol(self), &Args::new(values))
    }

    #[inline]
    pub fn call_with_block(
        &self,
        receiver: impl Into<Value>,
        name: impl Name,
        values: &[Value],
        block: Block,
    ) -> Result<Value> {
        self.send(receiver.into(), name.symbol(self), &Args::new(values).with_block(block))
    }

    /// `Kernel#send`
    pub fn send(&self, receiver: Value, name: Symbol, args: &Args<'_>) -> Result<Value> {
        match self.find_method(self.class_of(receiver), name) {
            Some(method) => self.invoke(method, receiver, args),
            None => self.call_missing(receiver, name, args, Missing::Method),
        }
    }

    /// `Kernel#public_send`
    pub fn public_send(&self, receiver: Value, name: Symbol, args: &Args<'_>) -> Result<Value> {
        self.invoke_if_public(self.find_method(self.class_of(receiver), name), receiver, name, args)
    }

    /// Calls what a lookup of `name` has `found`, or else `method_missing`.
    pub fn invoke_if_public(
        &self,
        found: Option<Method>,
        receiver: Value,
        name: Symbol,
        args: &Args<'_>,
    ) -> Result<Value> {
        let reason = match found {
            Some(method) if method.visibility == Visibility::Public => return self.invoke(method, receiver, args),
            Some(method) if method.visibility == Visibility::Protected => Missing::Protected,
            Some(_) => Missing::Private,
            None => Missing::Method,
        };
        self.call_missing(receiver, name, args, reason)
    }

    pub fn call_missing(&self, receiver: Value, name: Symbol, args: &Args<'_>, reason: Missing) -> Result<Value> {
        self.missing_reason.set(reason);
        match self.find_method(self.class_of(receiver), "method_missing") {
            Some(method) => args.prepend(self, name.into(), |args| self.invoke(method, receiver, args)),
            None => Err(self.no_method_error(receiver, name, args.values())),
        }
    }

    /// What `Kernel#respond_to?` answers.
    pub fn has_method(&self, receiver: Value, name: Symbol, include_private: bool) -> Result<bool> {
        self.counts_as_method(self.find_method(self.class_of(receiver), name), receiver, name, include_private)
    }

    /// Like [`Vm::has_method`], given what a lookup of `name` has `found`.
    pub fn counts_as_method(
        &self,
        found: Option<Method>,
        receiver: Value,
        name: Symbol,
        include_private: bool,
    ) -> Result<bool> {
        if found.is_some_and(|method| include_private || method.visibility == Visibility::Public) {
            return Ok(true);
        }
        match self
            .find_method(self.class_of(receiver), "respond_to_missing?")
            .filter(|hook| hook.intrinsic() != Intrinsic::RespondToMissing)
        {
            Some(hook) => {
                Ok(self.invoke(hook, receiver, &Args::new(&[name.into(), include_private.into()]))?.is_truthy())
            }
            None => Ok(false),
        }
    }

    /// Asks `respond_to?`, where the receiver has its own.
    pub fn responds_to(&self, receiver: Value, name: impl Name, include_private: bool) -> Result<bool> {
        let name = name.symbol(self);
        self.ask_respond_to(receiver, name, include_private)?
            .map_or_else(|| self.has_method(receiver, name, include_private), Ok)
    }

    fn ask_respond_to(&self, receiver: Value, name: Symbol, include_private: bool) -> Result<Option<bool>> {
        let own = self
            .find_method(self.class_of(receiver), "respond_to?")
            .filter(|method| method.intrinsic() != Intrinsic::RespondTo);
        let Some(method) = own else { return Ok(None) };
        let values = [name.into(), Value::TRUE];
        let count = if include_private && method.arity() != 1 { 2 } else { 1 };
        Ok(Some(self.invoke(method, receiver, &Args::new(&values[..count]))?.is_truthy()))
    }

    /// Calls a method that the receiver may lack, as implicit conversions do.
    pub fn try_call(&self, receiver: Value, name: impl Name, values: &[Value]) -> Result<Option<Value>> {
        let (name, class, args) = (name.symbol(self), self.class_of(receiver), Args::new(values));
        if self.ask_respond_to(receiver, name, true)? == Some(false) {
            return Ok(None);
        }
        if let Some(method) = self.find_method(class, name) {
            return self.invoke(method, receiver, &args).map(Some);
        }
        let is_own = |hook| self.find_method(class, hook).is_some_and(|method| !method.is_builtin());
        let promised = is_own("respond_to_missing?");
        if !is_own("method_missing") || (promised && !self.has_method(receiver, name, true)?) {
            return Ok(None);
        }
        match self.call_missing(receiver, name, &args, Missing::Method) {
            Err(unwind) if !promised => self.rescue(unwind, Builtin::NoMethodError).map(|_| None),
            result => result.map(Some),
        }
    }

    /// `Class#new`
    pub fn instantiate(&self, class: Module, args: &Args<'_>) -> Result<Value> {
        let object = class.allocate(self)?;
        self.send(object, self.symbol("initialize"), args).map(|_| object)
    }

    /// Runs a method that was already found.
    pub fn invoke(&self, method: Method, receiver: Value, args: &Args<'_>) -> Result<Value> {
        let in_frame =
            |action: &dyn Fn() -> Result<Value>| self.check_stack().and_then(|()| self.in_native_frame(method, action));
        match &method.payload().body {
            MethodBody::Ruby(code) => self.run_code(*code, receiver, args, None),
            MethodBody::Native(native) => {
                self.check_stack()?;
                self.in_native_frame(method, || (native.function)(self, receiver, args))
            }
            MethodBody::Closure { function, state, .. } => in_frame(&|| function(self, *state, receiver, args)),
            MethodBody::Reader(cache) => self.check_arity(args.len, 0, 0).map(|()| cache.get(self, receiver)),
            MethodBody::Writer(cache) => {
                self.check_arity(args.len, 1, 1)?;
                cache.set(self, receiver, args.values()[0]).map(|()| args.values()[0])
            }
            MethodBody::Proc(block) => match block.code() {
                Some(code) => self.run_code(code, receiver, args, Some(*block)),
                None => self.invoke_block(*block, args),
            },
            MethodBody::Linked(linked) => {
                in_frame(&|| linked.linkage(self, receiver, args)?.target.call(self, receiver, args))
            }
            MethodBody::Undefined => self.call_missing(receiver, method.name, args, Missing::Method),
        }
    }

    /// `yield`
    #[inline]
    pub fn call_block(&self, block: Proc, values: &[Value]) -> Result<Value> {
        self.invoke_block(block, &Args::new(values))
    }

    /// `Proc#call`
    #[inline]
    pub fn invoke_block(&self, block: Proc, args: &Args<'_>) -> Result<Value> {
        match (block.body(), args.values().first()) {
            (ProcBody::Ruby(code), _) => self.run_code(code, block.this(), args, Some(block)),
            (ProcBody::Native(native), _) => native.call(self, args),
            (ProcBody::Symbol(name), Some(&receiver)) => self.public_send(receiver, name, &args.skip(1)),
            (ProcBody::Symbol(_), None) => Err(self.argument_error("no receiver given")),
        }
    }

    /// `instance_exec` or `class_exec`: runs `block` with `this` as its `self`, and as the target of its `def`s.
    pub fn exec_block(&self, block: Proc, this: Value, kind: ScopeKind, args: &Args<'_>) -> Result<Value> {
        let Some(code) = block.code() else { return self.invoke_block(block, args) };
        let scope = Scope::open(self, kind, this, Some(block.scope().unwrap_or(code.scope)));
        self.invoke_block(Proc::new(self, code, this, block.env(), Some(scope), block.is_lambda()), args)
    }

    /// Binds `args` and runs a method's code, or that of `closure`.
    #[inline(always)]
    pub fn run_code(&self, code: Code, this: Value, args: &Args<'_>, closure: Option<Proc>) -> Result<Value> {
        if code.plain_count.get() == args.len {
            // SAFETY: there is one argument for each parameter.
            unsafe { code.entry.get()(self, code, this, args.start, closure.or(args.block).into()) }
        } else {
            self.bind_and_run(code, this, args, closure)
        }
    }

    #[inline(never)]
    fn bind_and_run(&self, code: Code, this: Value, args: &Args<'_>, closure: Option<Proc>) -> Result<Value> {
        let body = code.body();
        let mut few = [Value::NIL; STACK_PARAMS];
        let many = (body.params.slots() > STACK_PARAMS).then(|| Array::with_capacity(self, body.params.slots()));
        let mut slots = few.iter_mut();
        let bind = |value| match many {
            Some(many) => many.push(self, value),
            None => slots.next().into_iter().for_each(|slot| *slot = value),
        };
        // Errors in binding are reported from the callee's first line.
        let mut registers = [this, closure.into(), Value::NIL];
        let callee = InterpretedFrame::new(self, code, registers.as_mut_ptr());
        self.link_frame(&callee);
        let bound = bind_values(self, code, args, closure.is_none_or(Proc::is_lambda), bind);
        self.frame.set(callee.frame.previous);
        bound?;
        let params = many.map_or(few.as_ptr(), |many| many.as_slice().as_ptr());
        // SAFETY: binding gave one value for each parameter.
        unsafe { code.entry.get()(self, code, this, params, closure.or(args.block).into()) }
    }

    /// The conversion of `&value`, written in `code`.
    #[inline]
    pub fn to_block(&self, code: Code, value: Value) -> Result<Block> {
        if value.is_nil() || value.as_proc().is_some() {
            Ok(value.as_proc())
        } else {
            self.convert_to_block(code, value)
        }
    }

    fn convert_to_block(&self, code: Code, value: Value) -> Result<Block> {
        let is_refined = |name| {
            self.is_refined(name)
                && code.refinements(self).iter().any(|refinement| refinement.own_method(name).is_some())
        };
        let converted = match value.as_symbol() {
            Some(name) if is_refined(name) => {
                Some(Proc::from_fn(self, code.into(), -2, true, move |vm, code, args| {
                    let receiver = *args.values().first().ok_or_else(|| vm.argument_error("no receiver given"))?;
                    let method = vm.find_method_from(vm.coerce(code)?, vm.class_of(receiver), name);
                    vm.invoke_if_public(method, receiver, name, &args.skip(1))
                }))
            }
            Some(name) => Some(Proc::from_symbol(self, name)),
            None if is_refined(self.symbol("to_proc")) => {
                let method = self.find_method_from(code, self.class_of(value), self.symbol("to_proc"));
                self.invoke_if_public(method, value, self.symbol("to_proc"), &Args::new(&[]))?.as_proc()
            }
            None => self.try_convert(value, "Proc", "to_proc", Value::as_proc)?,
        };
        let refusal = || self.type_error(format!("no implicit conversion of {} into Proc", self.class_name_of(value)));
        converted.ok_or_else(refusal).map(Some)
    }
}
