//! Thread: starting, joining, interrupting and ending. Its variables and settings are in `ruby/thread.rb`.

use super::waiting::{self, main_thread};
use super::{backtrace, hidden_list, make_exception, report_error};
use jacinth_runtime::{
    Args, Array, Block, Builtin, Hash, Jump, JumpKind, Location, Module, Nilable, Proc, Result, Str, Thread, Value, Vm,
    ruby_class,
};
use std::time::{Duration, Instant};

/// How long the threads that are killed at exit get to run their `ensure` clauses.
const GRACE: Duration = Duration::from_secs(2);

pub(super) fn define(vm: &Vm) {
    let fatal = Module::new_class(vm, vm.class(Builtin::Exception));
    fatal.set_name("fatal");
    vm.init_ivar(vm.class(Builtin::Thread), "%fatal", fatal);
    Threads::define(vm);
    Sleeping::define(vm);
}

fn start(vm: &Vm, thread: Thread, args: &Args<'_>) -> Result<()> {
    let block = args.block.ok_or_else(|| vm.error(Builtin::ThreadError, "must be called with a block"))?;
    if thread.is_alive.get() || !vm.ivar(thread, "%block").is_nil() {
        return Err(vm.error(Builtin::ThreadError, "already initialized thread"));
    }
    vm.call(thread, "__inherit", &[vm.current_thread().into()])?;
    vm.init_ivar(thread, "%block", block);
    vm.init_ivar(thread, "%arguments", Array::from_slice(vm, args.values()));
    vm.init_ivar(thread, "%keywords", args.keywords);
    vm.init_ivar(thread, "%masks", hidden_list(vm, vm.current_thread().into(), "%masks").dup(vm));
    thread.defers.set(Some(defers));
    thread.start(vm, run).map_err(|error| vm.error(Builtin::ThreadError, format!("can't create Thread: {error}")))
}

fn run(vm: &Vm) {
    let thread = vm.current_thread();
    vm.init_ivar(vm.current_fiber(), "%storage", vm.ivar(thread, "%storage"));
    #[cfg(target_os = "linux")]
    // SAFETY: the call has no arguments, and cannot fail.
    vm.init_ivar(thread, "%native_id", unsafe { libc::gettid() });
    let body = || {
        let arguments: Array = vm.coerce(vm.ivar(thread, "%arguments"))?;
        let args = Args::new(arguments.as_slice()).with_keywords(vm.ivar(thread, "%keywords").is_truthy());
        vm.run_fiber_block(vm.coerce(vm.ivar(thread, "%block"))?, &args)
    };
    match vm.contain_jumps(body()).map_err(|unwind| vm.take_thrown(unwind)) {
        Ok(value) => vm.init_ivar(thread, "%value", value),
        Err(thrown) if thrown.as_data::<Jump>().is_some() => {}
        Err(error) => fail(vm, thread, error),
    }
    thread.is_alive.set(false);
    waiting::wake_all(vm, waiting::mourners(vm, thread));
    waiting::check_for_deadlock(vm, Some(thread));
}

fn fail(vm: &Vm, thread: Thread, error: Value) {
    let is_exit = vm.is_a(error, Builtin::SystemExit);
    if !is_exit {
        vm.init_ivar(thread, "%error", error);
    }
    if !is_exit && vm.ivar(thread, "%report_on_exception").is_truthy() {
        let name = Threads::to_s(vm, thread).text();
        report_error(vm, &format!("{name} terminated with exception (report_on_exception is true):\n"), error);
    }
    let aborts = |holder: Value| vm.ivar(holder, "%abort_on_exception").is_truthy();
    if is_exit || aborts(thread.into()) || aborts(vm.class(Builtin::Thread).into()) {
        waiting::interrupt(vm, main_thread(vm), error);
    }
}

/// Kills the threads that Ruby has started, and gives them a moment to end.
pub(super) fn end_others(vm: &Vm) {
    let is_ours = |&thread: &Thread| thread != vm.current_thread() && !vm.ivar(thread, "%block").is_nil();
    let others = Array::collect(vm, vm.threads.borrow().clone().into_iter().filter(is_ours));
    let (threads, deadline) = (|| others.iter().filter_map(Value::as_data), Instant::now() + GRACE);
    let killed = threads().try_for_each(|thread| Threads::kill(vm, thread).map(drop));
    let ended = killed.and_then(|()| threads().try_for_each(|thread| await_end(vm, thread, Some(deadline)).map(drop)));
    // Nothing is left to act on an interrupt that comes now.
    ended.unwrap_or_else(|unwind| _ = vm.take_thrown(unwind));
}

/// Has the current thread woken when `thread` ends, even if a bridge and not Ruby started it.
pub(super) fn watch(vm: &Vm, thread: Thread) {
    let (own, mut joiners) = (&vm.current_thread().payload().doorbell, thread.payload().joiners.borrow_mut());
    if vm.ivar(thread, "%block").is_nil() && !joiners.iter().any(|joiner| std::sync::Arc::ptr_eq(joiner, own)) {
        joiners.push(own.clone());
    }
}

fn await_end(vm: &Vm, thread: Thread, deadline: waiting::Deadline) -> Result<bool> {
    watch(vm, thread);
    waiting::wait_until(vm, waiting::mourners(vm, thread), deadline, || !thread.is_alive.get())
}

/// Whether `Thread.handle_interrupt` holds `thrown` back.
fn defers(vm: &Vm, thread: Thread, thrown: Value, blocking: bool) -> bool {
    let Some(masks) = vm.ivar(thread, "%masks").as_array() else { return false };
    let class = if thrown.as_data::<Jump>().is_some() { vm.class(Builtin::Integer) } else { vm.class_of(thrown) };
    let ancestors = class.ancestors(vm);
    let timing = masks
        .as_slice()
        .iter()
        .rev()
        .filter_map(|mask| mask.as_hash())
        .find_map(|mask| ancestors.iter().find_map(|&module| mask.iter().find(|&(key, _)| key == module.into())));
    timing.is_some_and(|(_, timing)| {
        timing == vm.symbol("never").into() || (timing == vm.symbol("on_blocking").into() && !blocking)
    })
}

fn status(vm: &Vm, thread: Thread) -> &'static str {
    match () {
        () if !thread.is_alive.get() => "dead",
        () if thread.is_sleeping.get() => "sleep",
        () if vm.ivar(thread, "%killed").is_truthy() => "aborting",
        () => "run",
    }
}

fn levels(
    vm: &Vm,
    thread: Thread,
    start: Option<Value>,
    length: Option<Nilable<i64>>,
) -> Result<Option<Vec<Location>>> {
    let start = start.unwrap_or(0.into());
    backtrace::choose(vm, start, length, |limit| {
        let unstarted = || jacinth_runtime::Backtrace::capture(vm, std::iter::empty(), 0, 0);
        thread.is_alive.get().then(|| thread.backtrace(vm, 0, limit).unwrap_or_else(unstarted))
    })
}

#[ruby_class("Thread")]
impl Threads {
    #[method("new", singleton)]
    fn create(vm: &Vm, this: Module, args: &Args<'_>) -> Result<Thread> {
        let thread = Thread::allocate(vm, this);
        vm.send(thread.into(), vm.symbol("initialize"), args)?;
        if vm.ivar(thread, "%block").is_nil() {
            let message = format!("uninitialized thread - check '{}#initialize'", this.display_name(vm));
            return Err(vm.error(Builtin::ThreadError, message));
        }
        Ok(thread)
    }

    #[method(private)]
    fn initialize(vm: &Vm, this: Thread, args: &Args<'_>) -> Result<()> {
        start(vm, this, args)
    }

    #[method(singleton, alias = "fork")]
    fn start(vm: &Vm, this: Module, args: &Args<'_>) -> Result<Thread> {
        args.block.ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))?;
        let thread = Thread::allocate(vm, this);
        start(vm, thread, args).map(|()| thread)
    }

    #[method(singleton)]
    fn current(vm: &Vm) -> Thread {
        vm.current_thread()
    }

    #[method(singleton)]
    fn main(vm: &Vm) -> Thread {
        main_thread(vm)
    }

    #[method(singleton)]
    fn list(vm: &Vm) -> Array {
        Array::collect(vm, vm.threads.borrow().clone().into_iter().filter(|thread| thread.is_alive.get()))
    }

    #[method(singleton)]
    fn pass(vm: &Vm) -> Result<()> {
        vm.blocking(std::thread::yield_now);
        vm.deliver_interrupts(false)
    }

    #[method(singleton)]
    fn stop(vm: &Vm) -> Result<()> {
        if vm.threads.borrow().len() == 1 {
            return Err(vm.error(Builtin::ThreadError, "stopping only thread\n\tnote: use sleep to stop forever"));
        }
        waiting::sleep(vm, None, true).map(drop)
    }

    #[method(singleton)]
    fn handle_interrupt(vm: &Vm, mask: Hash, block: Block) -> Result<Value> {
        let block: Proc = block.ok_or_else(|| vm.argument_error("block is needed."))?;
        let is_timing =
            |value| ["immediate", "on_blocking", "never"].iter().any(|&name| value == vm.symbol(name).into());
        if !mask.iter().all(|(_, timing)| is_timing(timing)) {
            return Err(vm.argument_error("unknown mask signature"));
        }
        let masks = hidden_list(vm, vm.current_thread().into(), "%masks");
        vm.current_thread().defers.set(Some(defers));
        masks.push(vm, mask.dup(vm));
        let result = vm.deliver_interrupts(false).and_then(|()| vm.call_block(block, &[Value::NIL]));
        masks.pop();
        vm.ensure(result, || vm.deliver_interrupts(false))
    }

    #[method("pending_interrupt?")]
    fn has_pending_interrupt(vm: &Vm, this: Thread, class: Option<Module>) -> bool {
        this.interrupts.borrow().iter().any(|&thrown| class.is_none_or(|class| vm.is_a(thrown, class)))
    }

    #[method]
    fn join(vm: &Vm, this: Thread, limit: Option<Value>) -> Result<Option<Thread>> {
        if this == vm.current_thread() || this == main_thread(vm) {
            let role = if this == vm.current_thread() { "current" } else { "main" };
            return Err(vm.error(Builtin::ThreadError, format!("Target thread must not be {role} thread")));
        } else if !await_end(vm, this, waiting::deadline_in(vm, limit.into())?)? {
            return Ok(None);
        }
        vm.ivar(this, "%error").non_nil().map_or(Ok(Some(this)), |error| Err(vm.raise(error)))
    }

    #[method]
    fn value(vm: &Vm, this: Thread) -> Result<Value> {
        Threads::join(vm, this, None).map(|_| vm.ivar(this, "%value"))
    }

    #[method]
    fn raise(vm: &Vm, this: Thread, args: &Args<'_>) -> Result<()> {
        if !this.is_alive.get() {
            return Ok(());
        }
        let error = match args.len {
            0 => vm.exception(Builtin::RuntimeError, ""),
            _ => make_exception(vm, args)?,
        };
        if vm.ivar_if_set(error, "%cause").is_none() && vm.error_info.get() != error {
            vm.init_ivar(error, "%cause", vm.error_info.get());
        }
        waiting::interrupt(vm, this, error);
        Threads::pass(vm)
    }

    #[method(alias = "terminate", alias = "exit")]
    fn kill(vm: &Vm, this: Thread) -> Result<Thread> {
        if !this.is_alive.get() || vm.ivar(this, "%killed").is_truthy() {
            return Ok(this);
        }
        let end = if this == main_thread(vm) {
            vm.exception(Builtin::SystemExit, "exit")
        } else {
            vm.init_ivar(this, "%killed", true);
            vm.take_thrown(vm.jump(JumpKind::Kill, this.into(), Value::NIL))
        };
        waiting::interrupt(vm, this, end);
        vm.deliver_interrupts(false).map(|()| this)
    }

    #[method]
    fn wakeup(vm: &Vm, this: Thread) -> Result<Thread> {
        if !this.is_alive.get() {
            return Err(vm.error(Builtin::ThreadError, "killed thread"));
        }
        waiting::end_sleep(vm, this);
        Ok(this)
    }

    #[method("alive?")]
    fn is_alive(this: Thread) -> bool {
        this.is_alive.get()
    }

    #[method("stop?")]
    fn is_stopped(this: Thread) -> bool {
        !this.is_alive.get() || this.is_sleeping.get()
    }

    #[method]
    fn status(vm: &Vm, this: Thread) -> Value {
        match status(vm, this) {
            "dead" => vm.ivar(this, "%error").is_nil().then_some(false).into(),
            status => vm.value(status),
        }
    }

    #[method(alias = "inspect")]
    fn to_s(vm: &Vm, this: Thread) -> Str {
        let mut text = vm.default_to_s(this.into());
        text.pop();
        text.extend(vm.ivar(this, "%name").as_str().map(|name| format!("@{}", name.text())));
        let code = vm.ivar(this, "%block").as_proc().and_then(Proc::code);
        text.extend(code.map(|code| format!(" {}:{}", code.path(), code.body().line)));
        let duration = if vm.ivar(this, "%stuck").is_truthy() { "_forever" } else { "" };
        super::description_str(vm, format!("{text} {}{duration}>", status(vm, this)))
    }

    #[method]
    fn backtrace(vm: &Vm, this: Thread, start: Option<Value>, length: Option<Nilable<i64>>) -> Result<Option<Array>> {
        Ok(levels(vm, this, start, length)?.map(|levels| backtrace::as_strings(vm, levels)))
    }

    #[method]
    fn backtrace_locations(
        vm: &Vm,
        this: Thread,
        start: Option<Value>,
        length: Option<Nilable<i64>>,
    ) -> Result<Option<Array>> {
        Ok(levels(vm, this, start, length)?.map(|levels| backtrace::as_objects(vm, levels)))
    }
}

#[ruby_class("Kernel")]
impl Sleeping {
    #[method(module_function)]
    fn sleep(vm: &Vm, seconds: Option<Value>) -> Result<i64> {
        let started = Instant::now();
        waiting::sleep_attentively(vm, waiting::interval(vm, seconds.into())?)?;
        Ok(started.elapsed().as_secs_f64().round() as i64)
    }
}
