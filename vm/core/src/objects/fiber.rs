//! Fiber. Its storage is in `ruby/fiber.rb`.

use super::make_exception;
use jacinth_runtime::{
    Allocator, Args, Array, Builtin, Fiber, FiberState, Jump, JumpKind, Nilable, Proc, Rest, Result, Unwind, Value, Vm,
    ruby_class,
};

pub(super) fn define(vm: &Vm) {
    vm.class(Builtin::Fiber).set_allocator(Allocator::Native(|vm, class| Ok(Fiber::allocate(vm, class).into())));
    Fibers::define(vm);
    Support::define(vm);
}

/// Several values as one.
fn pack(vm: &Vm, values: &[Value]) -> Value {
    if values.len() > 1 { Array::from_slice(vm, values).into() } else { values.first().copied().into() }
}

fn message_for(vm: &Vm, fiber: Fiber, args: &Args<'_>) -> Value {
    if fiber.state() != FiberState::Created {
        return pack(vm, args.values());
    }
    let first = Array::from_slice(vm, args.values());
    first.push(vm, args.keywords);
    first.into()
}

/// Has a waiting fiber go on by unwinding.
fn unwind(vm: &Vm, fiber: Fiber, unwind: Unwind) -> Result<Value> {
    // One that waits in `resume` is reached through the fiber that it waits for.
    let fiber = std::iter::successors(Some(fiber), |fiber| fiber.resumed()).last().unwrap_or(fiber);
    match fiber.state() {
        FiberState::Running => Err(unwind),
        FiberState::Transferring => fiber.transfer(vm, Err(unwind)),
        _ => fiber.resume(vm, Err(unwind)),
    }
}

/// The first resumption passes an Array of the block's arguments, and then of whether the last is keywords.
fn run_body(vm: &Vm, block: Value, first: &Args<'_>) -> Result<Value> {
    let values: Array = vm.coerce(first.values()[0])?;
    let keywords = values.pop() == Some(Value::TRUE);
    vm.run_fiber_block(vm.coerce(block)?, &Args::new(values.as_slice()).with_keywords(keywords)).or_else(|unwind| {
        let thrown = vm.take_thrown(unwind);
        let is_own_end = |jump: &Jump| jump.kind == JumpKind::Kill && jump.tag == vm.current_fiber().into();
        if thrown.as_data().is_some_and(|jump| is_own_end(&jump)) { Ok(Value::NIL) } else { Err(vm.rethrow(thrown)) }
    })
}

fn backtrace(
    vm: &Vm,
    fiber: Fiber,
    start: Option<Value>,
    length: Option<Nilable<i64>>,
) -> Result<Option<Vec<jacinth_runtime::Location>>> {
    super::backtrace::choose(vm, start.unwrap_or(0.into()), length, |limit| {
        if fiber == vm.current_fiber() { Some(vm.backtrace(0, limit)) } else { fiber.backtrace(vm, 0, limit) }
    })
}

#[ruby_class("Fiber")]
impl Fibers {
    #[method(singleton)]
    fn current(vm: &Vm) -> Fiber {
        vm.current_fiber()
    }

    #[method("yield", singleton)]
    fn suspend(vm: &Vm, values: Rest<'_>) -> Result<Value> {
        Fiber::suspend(vm, pack(vm, values))
    }

    #[method]
    fn resume(vm: &Vm, this: Fiber, args: &Args<'_>) -> Result<Value> {
        this.resume(vm, Ok(message_for(vm, this, args)))
    }

    #[method]
    fn transfer(vm: &Vm, this: Fiber, args: &Args<'_>) -> Result<Value> {
        this.transfer(vm, Ok(message_for(vm, this, args)))
    }

    #[method]
    fn raise(vm: &Vm, this: Fiber, args: &Args<'_>) -> Result<Value> {
        let error = make_exception(vm, args)?;
        match this.state() {
            FiberState::Created => Err(vm.error(Builtin::FiberError, "cannot raise exception on unborn fiber")),
            FiberState::Finished => Err(vm.error(Builtin::FiberError, "dead fiber called")),
            _ if this == vm.current_fiber() => Err(vm.raise(error)),
            _ => {
                let trace = this.backtrace(vm, 0, usize::MAX).filter(|_| vm.ivar(error, "%trace").is_nil());
                let raised = vm.raise(error);
                trace.inspect(|&trace| vm.init_ivar(error, "%trace", trace));
                unwind(vm, this, raised)
            }
        }
    }

    #[method]
    fn kill(vm: &Vm, this: Fiber) -> Result<Fiber> {
        let end = || vm.jump(JumpKind::Kill, this.into(), Value::NIL);
        match this.state() {
            FiberState::Finished => Ok(this),
            _ if this == vm.current_fiber() => Err(end()),
            _ => unwind(vm, this, end()).map(|_| this).or_else(|unwind| {
                // A fiber that had not started has no body to end.
                let thrown = vm.take_thrown(unwind);
                if thrown.as_data::<Jump>().is_some_and(|jump| jump.tag == this.into()) {
                    Ok(this)
                } else {
                    Err(vm.rethrow(thrown))
                }
            }),
        }
    }

    #[method("alive?")]
    fn is_alive(this: Fiber) -> bool {
        this.state() != FiberState::Finished
    }

    #[method]
    fn backtrace(vm: &Vm, this: Fiber, start: Option<Value>, length: Option<Nilable<i64>>) -> Result<Option<Array>> {
        Ok(backtrace(vm, this, start, length)?.map(|levels| super::backtrace::as_strings(vm, levels)))
    }

    #[method]
    fn backtrace_locations(
        vm: &Vm,
        this: Fiber,
        start: Option<Value>,
        length: Option<Nilable<i64>>,
    ) -> Result<Option<Array>> {
        Ok(backtrace(vm, this, start, length)?.map(|levels| super::backtrace::as_objects(vm, levels)))
    }

    #[method(alias = "inspect")]
    fn to_s(vm: &Vm, this: Fiber) -> String {
        let state = match this.state() {
            FiberState::Created => "created",
            FiberState::Running => "resumed",
            FiberState::Resuming => "suspended by resuming",
            FiberState::Suspended | FiberState::Transferring => "suspended",
            FiberState::Finished => "terminated",
        };
        let code = vm.ivar(this, "%block").as_proc().and_then(Proc::code);
        let place = code.map(|code| format!(" {}:{}", code.path(), code.body().line)).unwrap_or_default();
        format!("{}{place} ({state})>", vm.default_to_s(this.into()).trim_end_matches('>'))
    }
}

#[ruby_class("Primitive")]
impl Support {
    #[method]
    fn set_fiber_body(vm: &Vm, fiber: Fiber, block: Proc) -> Result<()> {
        if fiber.state() != FiberState::Created {
            return Err(vm.error(Builtin::FiberError, "cannot initialize twice"));
        }
        fiber.set_body(vm, Proc::from_fn(vm, block.into(), 1, false, run_body));
        Ok(())
    }
}
