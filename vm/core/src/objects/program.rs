//! The program as a whole: what it knows about Jacinth, its script and arguments, and how it ends.

use super::{plain_str, report_error};
use jacinth_runtime::{Array, Block, Builtin, Encoding, Hash, Jump, Proc, Result, Str, Value, Vm, ruby_class};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const COPYRIGHT: &str = "jacinth - Copyright (C) the Jacinth authors";
const RUBY_VERSION: &str = "4.0.0";

fn platform() -> String {
    format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS.replace("macos", "darwin"))
}

/// `RUBY_DESCRIPTION`
pub fn description() -> String {
    format!("jacinth {VERSION} (ruby {RUBY_VERSION}) [{}]", platform())
}

pub(super) fn define(vm: &Vm) {
    let (object, ruby) = (vm.class(Builtin::Object), vm.define_module("Ruby"));
    let text = |text: &str| plain_str(vm, text).value().freeze();
    let facts = [
        ("RUBY_VERSION", text(RUBY_VERSION)),
        ("RUBY_ENGINE", text("jacinth")),
        ("RUBY_ENGINE_VERSION", text(VERSION)),
        ("RUBY_PLATFORM", text(&platform())),
        ("RUBY_PATCHLEVEL", 0.into()),
        ("RUBY_RELEASE_DATE", text("2025-12-25")),
        ("RUBY_REVISION", text(VERSION)),
        ("RUBY_COPYRIGHT", text(COPYRIGHT)),
        ("RUBY_DESCRIPTION", text(&description())),
    ];
    for (name, value) in facts {
        object.define_constant(vm, name, value);
        ruby.define_constant(vm, &name["RUBY_".len()..], value);
    }
    let arguments = Array::new(vm);
    object.define_constant(vm, "ARGV", arguments);
    vm.global("$*").store(vm, arguments);
    vm.global("$0").store(vm, Str::new(vm, "jacinth"));
    vm.global("$DEBUG").store(vm, false);
    vm.global("$VERBOSE").setter.set(Some(|_, _, level| Ok(level.non_nil().map(Value::is_truthy).into())));
    for (alias, name) in [("$PROGRAM_NAME", "$0"), ("$-v", "$VERBOSE"), ("$-w", "$VERBOSE"), ("$-d", "$DEBUG")] {
        vm.alias_global(alias, name);
    }
    vm.define_module("Jacinth").define_constant(vm, "VERSION", text(VERSION));
    vm.define_class("Jacinth::InternalError", Builtin::Exception);
    Introspection::define(vm);
    Exits::define(vm);
}

/// Sets `$0` and `ARGV`.
pub fn set_script<'a>(vm: &Vm, path: &[u8], arguments: impl Iterator<Item = &'a [u8]>) {
    super::loading::note_script(vm, path);
    vm.global("$0").store(vm, Str::from_bytes(vm, path, Encoding::UTF_8));
    if let Some(all) = vm.global("$*").value.get().as_array() {
        arguments.for_each(|argument| all.push(vm, Str::from_bytes(vm, argument, Encoding::UTF_8)));
    }
}

/// Defines `DATA`, for a script whose `text` goes on at `offset` after `__END__`.
pub fn define_data(vm: &Vm, path: &[u8], text: &[u8], offset: usize) -> Result<()> {
    let is_file = super::loading::real_path(vm, path).is_some_and(|path| path.is_file());
    if !is_file {
        super::require(vm, "stringio".as_ref())?;
    }
    let class =
        vm.call(vm.class(Builtin::Object), "const_get", &[vm.value(if is_file { "File" } else { "StringIO" })])?;
    let data =
        vm.call(class, "new", &[Str::from_bytes(vm, if is_file { path } else { text }, Encoding::UTF_8).into()])?;
    vm.class(Builtin::Object).define_constant(vm, "DATA", data);
    vm.call(data, "seek", &[vm.value(offset)]).map(drop)
}

/// How the process should end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Status(i32),
    /// By this signal's default action.
    Signal(i32),
}

impl Ending {
    /// As a shell shows it.
    pub fn status(self) -> i32 {
        match self {
            Ending::Status(status) => status,
            Ending::Signal(signal) => 128 + signal,
        }
    }
}

/// The exception that a run ended with.
fn failure(vm: &Vm, outcome: Result<Value>) -> Option<Value> {
    let thrown = vm.take_thrown(vm.contain_jumps(outcome).err()?);
    thrown.as_data::<Jump>().is_none().then_some(thrown)
}

fn ending_for(vm: &Vm, error: Value) -> Ending {
    let number = |name| vm.ivar(error, name).as_fixnum().map(|number| number as i32);
    match number("%signo") {
        _ if vm.is_a(error, Builtin::SystemExit) => Ending::Status(number("%status").unwrap_or(0)),
        Some(signal) => Ending::Signal(signal),
        _ => Ending::Status(1),
    }
}

fn report_unless_quiet(vm: &Vm, error: Value) {
    let is_closed_output = vm.is_a(error, Builtin::SystemCallError) && !vm.ivar(error, "%signo").is_nil();
    if !is_closed_output
        && !vm.is_a(error, Builtin::SystemExit)
        && vm.real_class_of(error) != vm.class(Builtin::SignalException)
    {
        report_error(vm, "", error);
    }
}

fn exit_handlers(vm: &Vm) -> Array {
    super::hidden_list(vm, vm.class(Builtin::Kernel).into(), "%at_exit")
}

/// Ends a program whose script gave `outcome`: runs its `at_exit` handlers, and reports what was not rescued.
pub fn finish(vm: &Vm, outcome: Result<Value>) -> Ending {
    let original = failure(vm, outcome);
    let mut last = original;
    exit_handlers(vm).extend(vm, crate::system::exit_trap(vm).as_slice());
    while let Some(handler) = exit_handlers(vm).pop().and_then(Value::as_proc) {
        vm.error_info.set(last.into());
        if let Some(error) = failure(vm, vm.call_block(handler, &[])) {
            // The script's own error is reported below, so not as a cause too.
            if original.is_some_and(|original| vm.ivar(error, "%cause") == original) {
                vm.init_ivar(error, "%cause", Value::NIL);
            }
            report_unless_quiet(vm, error);
            last = Some(error);
        }
    }
    vm.error_info.set(Value::NIL);
    super::thread::end_others(vm);
    original.inspect(|&error| report_unless_quiet(vm, error));
    super::finalizers::run_all(vm);
    // The bridge reads this to tell `exit` from the end of the script.
    vm.error_info.set(last.into());
    last.map_or(Ending::Status(0), |error| ending_for(vm, error))
}

/// Ends the process, once its output is written.
pub fn end_process(vm: &Vm, ending: Ending) -> ! {
    crate::system::flush_output(vm);
    if let Ending::Signal(signal) = ending {
        // SAFETY: neither call touches memory, and the process is about to end.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    if vm.has_crossed() {
        // `exit` would run the JVM's static destructors under the feet of its threads.
        // SAFETY: null stands for all of C's streams, and the process is about to end.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(ending.status())
        }
    }
    std::process::exit(ending.status())
}

fn exit_status(vm: &Vm, status: Value) -> Result<i64> {
    if matches!(status, Value::TRUE | Value::FALSE) { Ok((!status.is_truthy()).into()) } else { vm.coerce(status) }
}

#[ruby_class("Kernel")]
impl Exits {
    #[method(module_function)]
    fn at_exit(vm: &Vm, block: Block) -> Result<Proc> {
        let handler = block.ok_or_else(|| vm.argument_error("called without a block"))?;
        exit_handlers(vm).push(vm, handler);
        Ok(handler)
    }

    #[method(module_function)]
    fn exit(vm: &Vm, status: Option<Value>) -> Result<()> {
        let status = exit_status(vm, status.unwrap_or(Value::TRUE))?;
        Err(vm.error_with(Builtin::SystemExit, "exit", &[("%status", vm.integer(status))]))
    }

    #[method("exit!", module_function)]
    fn exit_at_once(vm: &Vm, status: Option<Value>) -> Result<()> {
        let status = exit_status(vm, status.unwrap_or(Value::FALSE))?;
        crate::system::flush_output(vm);
        // SAFETY: the process ends, and touches no memory on the way.
        unsafe { libc::_exit(status as i32) }
    }

    #[method(module_function)]
    fn abort(vm: &Vm, message: Option<Str>) -> Result<()> {
        match (message, vm.error_info.get().non_nil()) {
            (Some(message), _) => drop(vm.call(vm.global("$stderr").get(vm)?, "puts", &[message.into()])?),
            (None, Some(error)) => report_error(vm, "", error),
            (None, None) => {}
        }
        let message = message.map_or("exit".into(), Str::text);
        Err(vm.error_with(Builtin::SystemExit, message, &[("%status", 1.into())]))
    }
}

#[ruby_class("Jacinth")]
impl Introspection {
    #[method(singleton)]
    fn stats(vm: &Vm) -> Result<Hash> {
        let stats = Hash::new(vm);
        vm.stats.all().into_iter().try_for_each(|(name, count)| stats.insert(vm, vm.intern(&name), vm.value(count)))?;
        Ok(stats)
    }
}
