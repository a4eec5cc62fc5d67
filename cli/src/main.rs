//! The `jacinth` executable.

mod options;

use jacinth_core::objects::{self, Ending};
use jacinth_runtime::{Builtin, CompileOptions, Host, Result, Runtime, Value, Vm};
use options::{Options, Script};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::process::exit;

/// The script's name and text.
fn read_script(script: &Script) -> std::result::Result<(Vec<u8>, Vec<u8>), String> {
    let describe = |error: std::io::Error, name: &str| {
        let reason = error.to_string();
        format!("{} -- {name} (LoadError)", reason.split(" (os error").next().unwrap_or(&reason))
    };
    match script {
        Script::Lines(text) => Ok((b"-e".into(), text.clone())),
        Script::File(path) => {
            let text = std::fs::read(path).map_err(|error| describe(error, &path.to_string_lossy()))?;
            Ok((path.as_os_str().as_bytes().into(), text))
        }
        Script::Input => {
            let mut text = Vec::new();
            std::io::stdin().read_to_end(&mut text).map_err(|error| describe(error, "-"))?;
            Ok((b"-".into(), text))
        }
    }
}

fn run_script(vm: &Vm, options: &Options, name: &[u8], text: &[u8]) -> Result<Value> {
    options.jit.into_iter().for_each(|mode| jacinth_jit::install(vm, mode));
    jacinth_core::install(vm)?;
    jacinth_core::system::handle_signals(vm).map_err(|error| jacinth_core::system::os_error(vm, error, ""))?;
    jacinth_jbridge::install(vm, options.jvm_options.clone());
    objects::set_script(vm, name, options.arguments.iter().map(|argument| argument.as_bytes()));
    options.load_path.iter().for_each(|directory| objects::add_load_path(vm, directory));
    vm.global("$VERBOSE").store(vm, options.verbose);
    if options.verbose == Some(true) {
        vm.call(vm.class(Builtin::Warning), "[]=", &[vm.symbol("deprecated").into(), Value::TRUE])?;
    }
    vm.set_gc_stress(options.gc_stress);
    options.libraries.iter().try_for_each(|library| objects::require(vm, library).map(drop))?;
    let program = vm.compile(text, &CompileOptions { path: name, main: true, ..CompileOptions::default() })?;
    if options.check_only {
        return vm.call(vm.main(), "puts", &[vm.value("Syntax OK")]);
    }
    if let Some(offset) = program.data_offset {
        objects::define_data(vm, name, text, offset)?;
    }
    vm.run_program(&program)
}

fn run(vm: &Vm, options: &Options, name: &[u8], text: &[u8]) -> ! {
    let ending = objects::finish(vm, run_script(vm, options, name, text));
    jacinth_core::system::flush_output(vm);
    if options.stats {
        vm.stats.all().iter().for_each(|(name, count)| eprintln!("{name}: {count}"));
    }
    let status = match ending {
        Ending::Status(status) => status,
        Ending::Signal(signal) => 128 + signal,
    };
    jacinth_jbridge::shutdown(vm, status);
    jacinth_core::system::flush_output(vm);
    if let Ending::Signal(signal) = ending {
        // SAFETY: neither call touches memory, and the process is about to end.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    exit(status)
}

fn report_panic(panic: &std::panic::PanicHookInfo<'_>) {
    let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
    eprintln!("jacinth: internal error{place}: {}", panic.payload_as_str().unwrap_or("no message"));
    eprintln!("This is a fault in {}, not in your program.", objects::description());
    eprintln!("Please report it, with the script that shows it.");
    let backtrace = std::backtrace::Backtrace::capture();
    if backtrace.status() == std::backtrace::BacktraceStatus::Captured {
        eprintln!("{backtrace}");
    }
    // Unwinding would have to cross compiled code and Java frames.
    std::process::abort()
}

fn fail(reason: impl std::fmt::Display) -> ! {
    eprintln!("jacinth: {reason}");
    exit(1)
}

fn main() {
    std::panic::set_hook(Box::new(report_panic));
    let options = Options::parse();
    if options.show_version {
        println!("{}", objects::description());
    }
    let Some(script) = &options.script else { return };
    let (name, text) = read_script(script).unwrap_or_else(|reason| fail(reason));
    let host = Runtime::new().and_then(|runtime| Host::new(&runtime, move |vm| run(vm, &options, &name, &text)));
    // The JVM cannot guard the stack of a process's first thread, so Ruby gets one of its own.
    let thread =
        host.and_then(|host| std::thread::Builder::new().stack_size(jacinth_runtime::HOST_STACK).spawn(|| host.run()));
    if thread.unwrap_or_else(|error| fail(format!("cannot start: {error}"))).join().is_err() {
        exit(1);
    }
}
