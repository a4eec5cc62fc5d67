//! Backtraces as Ruby sees them: `caller`, and `Thread::Backtrace::Location`.

use jacinth_runtime::{
    Allocator, Array, Backtrace, Block, Builtin, Data, Keywords, Location, Nilable, Result, Trace, Tracer, Value, Vm,
    ruby_class,
};

pub(super) fn define(vm: &Vm) {
    vm.define_class("Thread::Backtrace", Builtin::Object);
    vm.define_class("Thread::Backtrace::Location", Builtin::Object).set_allocator(Allocator::Undefined);
    Backtraces::define(vm);
    Locations::define(vm);
    Callers::define(vm);
    OfThreads::define(vm);
}

pub(super) struct Level(pub Location);

impl Trace for Level {
    const NAME: &'static str = "backtrace location";
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

pub(super) fn as_strings(vm: &Vm, locations: Vec<Location>) -> Array {
    Array::collect(vm, locations.into_iter().map(|location| vm.value(location.to_string())))
}

pub(super) fn as_objects(vm: &Vm, locations: Vec<Location>) -> Array {
    let class = vm.module_at("Thread::Backtrace::Location");
    Array::collect(vm, locations.into_iter().map(|location| Data::new(vm, class, Level(location))))
}

/// The levels that a start and a length, or a range, choose. `capture` takes the most levels that are needed.
pub(super) fn choose(
    vm: &Vm,
    start: Value,
    length: Option<Nilable<i64>>,
    capture: impl FnOnce(usize) -> Option<Data<Backtrace>>,
) -> Result<Option<Vec<Location>>> {
    let length = length.and_then(|length| length.0);
    if let Some(range) = start.as_range(vm).filter(|_| length.is_none()) {
        let Some(all) = capture(usize::MAX).map(|trace| trace.locations(vm)) else { return Ok(None) };
        return Ok(crate::collections::span_of_range(vm, range, all.len())?.map(|span| all[span].to_vec()));
    }
    let count = |number: i64, noun| {
        usize::try_from(number).map_err(|_| vm.argument_error(format!("negative {noun} ({number})")))
    };
    let start = count(vm.coerce(start)?, "level")?;
    let limit = length.map_or(Ok(usize::MAX), |length| count(length, "size"))?.saturating_add(start);
    let all = capture(limit).map(|trace| trace.locations(vm));
    Ok(all.filter(|all| start <= all.len()).map(|mut all| all.split_off(start)))
}

fn callers(vm: &Vm, start: Option<Value>, length: Option<Nilable<i64>>) -> Result<Option<Vec<Location>>> {
    choose(vm, start.unwrap_or(1.into()), length, |limit| Some(vm.backtrace(0, limit)))
}

#[ruby_class("Kernel")]
impl Callers {
    #[method(module_function, hidden)]
    fn caller(vm: &Vm, start: Option<Value>, length: Option<Nilable<i64>>) -> Result<Option<Array>> {
        Ok(callers(vm, start, length)?.map(|locations| as_strings(vm, locations)))
    }

    #[method(module_function, hidden)]
    fn caller_locations(vm: &Vm, start: Option<Value>, length: Option<Nilable<i64>>) -> Result<Option<Array>> {
        Ok(callers(vm, start, length)?.map(|locations| as_objects(vm, locations)))
    }
}

#[ruby_class("Thread")]
impl OfThreads {
    #[method(singleton, hidden)]
    fn each_caller_location(
        vm: &Vm,
        start: Option<Value>,
        length: Option<Nilable<i64>>,
        keywords: Keywords,
        block: Block,
    ) -> Result<()> {
        keywords.only(vm, [])?;
        let block = block.ok_or_else(|| vm.local_jump_error("no block given", "noreason", Value::NIL))?;
        let locations = callers(vm, start, length)?.unwrap_or_default();
        as_objects(vm, locations).iter().try_for_each(|location| vm.call_block(block, &[location]).map(drop))
    }
}

/// `--backtrace-limit`: how many levels after the first a report shows.
pub(super) fn limit(vm: &Vm) -> Option<usize> {
    vm.ivar(vm.class(Builtin::Thread), "%backtrace_limit").as_fixnum().and_then(|limit| limit.try_into().ok())
}

pub fn set_backtrace_limit(vm: &Vm, limit: i32) {
    vm.init_ivar(vm.class(Builtin::Thread), "%backtrace_limit", limit);
}

#[ruby_class("Thread::Backtrace")]
impl Backtraces {
    #[method(singleton)]
    fn limit(vm: &Vm) -> i64 {
        limit(vm).map_or(-1, |limit| limit as i64)
    }
}

#[ruby_class("Thread::Backtrace::Location")]
impl Locations {
    #[method]
    fn path(this: Data<Level>) -> String {
        this.0.path.clone()
    }

    #[method]
    fn absolute_path(vm: &Vm, this: Data<Level>) -> Option<String> {
        Some(super::loading::real_path(vm, this.0.path.as_bytes())?.to_string_lossy().into())
    }

    #[method]
    fn lineno(this: Data<Level>) -> i32 {
        this.0.line
    }

    #[method]
    fn label(this: Data<Level>) -> String {
        this.0.label.clone()
    }

    #[method]
    fn base_label(this: Data<Level>) -> String {
        this.0.base_label.clone()
    }

    #[method]
    fn to_s(this: Data<Level>) -> String {
        this.0.to_string()
    }

    #[method]
    fn inspect(vm: &Vm, this: Data<Level>) -> Result<String> {
        vm.inspect(vm.value(this.0.to_string()))
    }
}
