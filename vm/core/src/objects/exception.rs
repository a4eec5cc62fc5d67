//! Exception. Its subclasses' own methods are in `ruby/exception.rb`.
//!
//! `%trace` holds the frames that `raise` found. `%backtrace` and `%locations` hold what was made of them, or what
//! `set_backtrace` put in their place.

use super::backtrace::{Level, as_objects, as_strings};
use super::report::{self, Style};
use jacinth_runtime::{
    Args, Array, Backtrace, Keywords, Location, Module, Rest, Result, Str, Unfrozen, Value, Vm, ruby_class,
};

pub(super) fn define(vm: &Vm) {
    Exceptions::define(vm);
    let position = vm.global("$@");
    position
        .getter
        .set(Some(|vm| vm.error_info.get().non_nil().map_or(Ok(Value::NIL), |error| vm.call(error, "backtrace", &[]))));
    position.setter.set(Some(|vm, _, backtrace| {
        let error = vm.error_info.get().non_nil().ok_or_else(|| vm.argument_error("$! not set"))?;
        vm.call(error, "set_backtrace", &[backtrace]).map(|_| Value::NIL)
    }));
}

fn made_from_trace(vm: &Vm, error: Value, name: &'static str, make: fn(&Vm, Vec<Location>) -> Array) -> Option<Value> {
    vm.ivar(error, name).non_nil().or_else(|| {
        let made = make(vm, vm.ivar(error, "%trace").as_data::<Backtrace>()?.locations(vm));
        vm.init_ivar(error, name, made);
        Some(made.into())
    })
}

fn flag(vm: &Vm, keywords: Keywords, name: &'static str) -> Result<Option<bool>> {
    match keywords.get(vm, name).and_then(Value::non_nil) {
        None => Ok(None),
        Some(choice @ (Value::TRUE | Value::FALSE)) => Ok(Some(choice.is_truthy())),
        Some(other) => Err(vm.argument_error(format!("expected true or false as {name}: {}", vm.inspect(other)?))),
    }
}

#[ruby_class("Exception")]
impl Exceptions {
    #[method("exception", singleton, hidden)]
    fn create(vm: &Vm, this: Module, args: &Args<'_>) -> Result<Value> {
        vm.instantiate(this, args)
    }

    #[method("to_tty?", singleton)]
    fn reports_to_terminal(vm: &Vm) -> Result<bool> {
        report::goes_to_terminal(vm)
    }

    #[method(private)]
    fn initialize(vm: &Vm, this: Value, args: Rest<'_>) -> Result<()> {
        vm.set_ivar(this, "%message", args.first().copied())
    }

    #[method]
    fn exception(vm: &Vm, this: Value, message: Option<Value>) -> Result<Value> {
        let Some(message) = message.filter(|&message| message != this) else { return Ok(this) };
        let copy = vm.call(this, "clone", &[])?;
        vm.init_ivar(copy, "%message", message);
        Ok(copy)
    }

    #[method]
    fn to_s(vm: &Vm, this: Value) -> Result<Str> {
        vm.ivar(this, "%message")
            .non_nil()
            .map_or_else(|| Ok(Str::new(vm, &vm.class_name_of(this))), |text| vm.to_s(text))
    }

    #[method]
    fn message(vm: &Vm, this: Value) -> Result<Str> {
        vm.to_s(vm.call(this, "to_s", &[])?)
    }

    #[method]
    fn detailed_message(vm: &Vm, this: Value, keywords: Keywords) -> Result<String> {
        report::detailed_message(vm, this, flag(vm, keywords, "highlight")? == Some(true))
    }

    #[method]
    fn full_message(vm: &Vm, this: Value, keywords: Keywords) -> Result<String> {
        let highlight = flag(vm, keywords, "highlight")?.map_or_else(|| report::goes_to_terminal(vm), Ok)?;
        let order = keywords.get(vm, "order").and_then(Value::non_nil);
        if let Some(order) =
            order.filter(|&order| ["top", "bottom"].iter().all(|&name| order != vm.symbol(name).into()))
        {
            return Err(vm.argument_error(format!("expected :top or :bottom as order: {}", vm.inspect(order)?)));
        }
        let innermost_last = order == Some(vm.symbol("bottom").into());
        report::full_message(vm, this, Style { highlight, innermost_last, suggests: false, options: keywords.0 })
    }

    #[method]
    fn inspect(vm: &Vm, this: Value) -> Result<String> {
        let (class, message) = (vm.class_name_of(this), vm.to_s(this)?);
        Ok(match message.text() {
            text if text.is_empty() => class,
            text if text.contains('\n') => format!("#<{class}:{}>", vm.inspect(message.into())?),
            text => format!("#<{class}: {text}>"),
        })
    }

    #[method]
    fn backtrace(vm: &Vm, this: Value) -> Option<Value> {
        made_from_trace(vm, this, "%backtrace", as_strings)
    }

    #[method]
    fn backtrace_locations(vm: &Vm, this: Value) -> Option<Value> {
        made_from_trace(vm, this, "%locations", as_objects)
    }

    #[method]
    fn set_backtrace(vm: &Vm, this: Unfrozen<Value>, backtrace: Value) -> Result<Value> {
        let levels = backtrace.as_array().and_then(|all| {
            all.iter().map(|level| Some(level.as_data::<Level>()?.0.clone())).collect::<Option<Vec<_>>>()
        });
        let lines = match (backtrace.as_array(), levels.filter(|levels| !levels.is_empty())) {
            (_, Some(levels)) => {
                vm.init_ivar(*this, "%locations", backtrace);
                as_strings(vm, levels).into()
            }
            (Some(lines), _) if lines.iter().all(|line| line.as_str().is_some()) => backtrace,
            _ if backtrace.as_str().is_some() => Array::from_slice(vm, &[backtrace]).into(),
            _ if backtrace.is_nil() => backtrace,
            _ => {
                let message = "backtrace must be an Array of String or an Array of Thread::Backtrace::Location";
                return Err(vm.type_error(message));
            }
        };
        // A trace that is not nil keeps `raise` from making another.
        if lines.is_nil() || vm.ivar(*this, "%trace").is_nil() {
            vm.init_ivar(*this, "%trace", lines.non_nil().map(|_| true));
        }
        vm.init_ivar(*this, "%backtrace", lines);
        Ok(lines)
    }

    #[method]
    fn cause(vm: &Vm, this: Value) -> Value {
        vm.ivar(this, "%cause")
    }

    #[method("==")]
    fn equals(vm: &Vm, this: Value, other: Value) -> Result<bool> {
        let agree = |name| vm.equal(vm.call(this, name, &[])?, vm.call(other, name, &[])?);
        Ok(this == other
            || (vm.real_class_of(this) == vm.real_class_of(other) && agree("message")? && agree("backtrace")?))
    }
}
