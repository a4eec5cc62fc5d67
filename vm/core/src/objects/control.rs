//! `raise`, `catch` and `throw`, and the error of a pattern that does not match.

use super::needed;
use jacinth_runtime::{Args, Array, Block, Builtin, Hash, Jump, JumpKind, Kind, Result, Symbol, Value, Vm, ruby_class};

/// An Exception, or a throwable of another runtime.
fn is_raisable(vm: &Vm, value: Value) -> bool {
    vm.is_a(value, Builtin::Exception)
        || value.kind() == Kind::Foreign && vm.find_method(vm.class_of(value), "full_message").is_some()
}

fn set_cause(vm: &Vm, error: Value, cause: Value) -> Result<()> {
    if !cause.is_nil() && !is_raisable(vm, cause) {
        return Err(vm.type_error("exception object expected"));
    }
    let next = |&error: &Value| vm.ivar(error, "%cause").non_nil();
    if std::iter::successors(next(&cause), next).any(|earlier| earlier == error) {
        return Err(vm.argument_error("circular causes"));
    }
    if cause != error {
        vm.init_ivar(error, "%cause", cause);
    }
    Ok(())
}

/// The exception that `raise` makes of these arguments.
pub fn make_exception(vm: &Vm, args: &Args<'_>) -> Result<Value> {
    let cause = match args.split_keywords().1.0 {
        Some(keywords) => Hash::remove(keywords, vm, vm.symbol("cause"))?,
        None => None,
    };
    let args = args.with_keywords(args.keywords);
    vm.check_arity(args.len, 0, 3)?;
    let error = match *args.values() {
        [] if cause.is_some() => return Err(vm.argument_error("only cause is given with no arguments")),
        [] => vm.error_info.get().non_nil().unwrap_or_else(|| vm.exception(Builtin::RuntimeError, "")),
        [source, ..] => {
            let message = if args.len == 1 && source.as_module().is_none() { vm.try_str(source)? } else { None };
            if let Some(message) = message {
                vm.instantiate(vm.class(Builtin::RuntimeError), &Args::new(&[message.into()]))?
            } else if source.kind() == Kind::Foreign && args.len == 1 && is_raisable(vm, source) {
                // Its `exception` may be a getter of its own.
                source
            } else if vm.responds_to(source, "exception", true)? {
                let message =
                    Args::new(&args.values()[1..args.len.min(2)]).with_keywords(args.keywords && args.len == 2);
                vm.send(source, vm.symbol("exception"), &message)?
            } else {
                return Err(vm.type_error("exception class/object expected"));
            }
        }
    };
    if !is_raisable(vm, error) {
        return Err(vm.type_error("exception object expected"));
    }
    if let Some(&backtrace) = args.values().get(2) {
        vm.call(error, "set_backtrace", &[backtrace])?;
    }
    cause.map(|cause| set_cause(vm, error, cause)).transpose().map(|_| error)
}

/// The tags that the running fiber is catching.
fn open_tags(vm: &Vm) -> Array {
    super::hidden_list(vm, vm.current_fiber().into(), "%tags")
}

#[ruby_class("Kernel")]
impl Control {
    #[method(alias = "fail", module_function, hidden)]
    fn raise(vm: &Vm, args: &Args<'_>) -> Result<!> {
        Err(vm.raise(make_exception(vm, args)?))
    }

    #[method(module_function)]
    fn catch(vm: &Vm, tag: Option<Value>, block: Block) -> Result<Value> {
        let (block, tags) = (needed(vm, block)?, open_tags(vm));
        let tag = tag.map_or_else(|| vm.class(Builtin::Object).allocate(vm), Ok)?;
        tags.push(vm, tag);
        let result = vm.call_block(block, &[tag]);
        tags.pop();
        result.or_else(|unwind| {
            let thrown = vm.take_thrown(unwind);
            let jump = thrown.as_data::<Jump>().filter(|jump| jump.kind == JumpKind::Throw && jump.tag == tag);
            jump.map(|jump| jump.value).ok_or_else(|| vm.rethrow(thrown))
        })
    }

    #[method(module_function)]
    fn throw(vm: &Vm, tag: Value, value: Option<Value>) -> Result<!> {
        if open_tags(vm).as_slice().contains(&tag) {
            return Err(vm.jump(JumpKind::Throw, tag, value.into()));
        }
        let message = format!("uncaught throw {}", vm.inspect(tag)?);
        Err(vm.error_with(Builtin::UncaughtThrowError, message, &[("%tag", tag), ("%value", value.into())]))
    }
}

#[ruby_class("Primitive")]
impl Support {
    #[method]
    fn raise(vm: &Vm, args: &Args<'_>) -> Result<!> {
        Control::raise(vm, args)
    }

    /// Raises for a value that no pattern took. `reason` is nil, or the compiler's note of the test that failed.
    #[method]
    fn refuse_match(vm: &Vm, subject: Value, reason: Value) -> Result<!> {
        let shown = vm.inspect(subject)?;
        let Some(reason) = reason.as_array() else { return Err(vm.error(Builtin::NoMatchingPatternError, shown)) };
        let operand = |index| vm.inspect(reason.at(index));
        let explanation = match &*vm.coerce::<Symbol>(reason.at(0))?.text(vm) {
            "value" => format!("{} === {} does not return true", operand(1)?, operand(2)?),
            "method" => format!("{} does not respond to #{}", operand(1)?, vm.to_s(reason.at(2))?.text()),
            "length" => format!("{} length mismatch (given {}, expected {})", operand(1)?, operand(2)?, operand(3)?),
            "minimum" => format!("{} length mismatch (given {}, expected {}+)", operand(1)?, operand(2)?, operand(3)?),
            "find" => format!("{} does not match to find pattern", operand(1)?),
            "empty" => format!("{} is not empty", operand(1)?),
            "rest" => {
                let rest = vm.call(reason.at(1), "except", vm.splat(reason.at(2))?.as_slice())?;
                format!("rest of {} is not empty", vm.inspect(rest)?)
            }
            "key" => {
                let message = format!("{shown}: key not found: {}", operand(2)?);
                let details = [("%matchee", reason.at(1)), ("%key", reason.at(2))];
                return Err(vm.error_with(Builtin::NoMatchingPatternKeyError, message, &details));
            }
            _ => "guard clause does not return true".into(),
        };
        Err(vm.error(Builtin::NoMatchingPatternError, format!("{shown}: {explanation}")))
    }
}
