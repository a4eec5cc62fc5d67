//! The `jacinth` executable.

mod doctor;
mod grammar;
mod options;
mod profile;
mod script;
mod settings;

use jacinth_core::objects;
use jacinth_runtime::{CompileOptions, Host, Result, Runtime, Value, Vm};
use options::{Options, Query};
use script::Script;
use std::io::IsTerminal;
use std::process::exit;

/// The compilers and the libraries allocate much, in small pieces.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// By default the allocator keeps freed memory for a second, in which the JIT's scratch space piles up.
fn return_memory_promptly() {
    // SAFETY: the process has one thread so far.
    unsafe { libmimalloc_sys::mi_option_set(libmimalloc_sys::mi_option_purge_delay, 10) };
    // SAFETY: any thread may ask for this at any time.
    jacinth_jit::release_scratch_with(|| unsafe { libmimalloc_sys::mi_collect(true) });
}

/// The allocator turns huge pages off for the whole process. Since Linux 6.18, both heaps can have them all the same.
#[cfg(target_os = "linux")]
fn allow_advised_huge_pages() {
    const PR_THP_DISABLE_EXCEPT_ADVISED: libc::c_ulong = 1 << 1;
    // SAFETY: the call touches no memory.
    unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1u64, PR_THP_DISABLE_EXCEPT_ADVISED, 0u64, 0u64) };
}

/// A script that neither names the constant nor loads other code can keep its variables in registers.
fn may_reach_toplevel_binding(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    ["TOPLEVEL_BINDING", "require", "load"].iter().any(|word| text.contains(word))
}

fn run_script(vm: &Vm, options: &Options, script: &Script) -> Result<Value> {
    let Script { name, text, start } = script;
    options.jit.into_iter().for_each(|mode| jacinth_jit::install(vm, mode));
    jacinth_core::install(vm)?;
    jacinth_libraries::install(vm);
    jacinth_core::system::handle_signals(vm).map_err(|error| jacinth_core::system::os_error(vm, error, ""))?;
    jacinth_jbridge::install(vm, options.jvm_options.clone());
    settings::apply(vm, options, name)?;
    options.profile.iter().for_each(|_| profile::start(vm));
    vm.set_gc_verification(options.gc_verify);
    vm.set_gc_stress(options.gc_stress);
    options.max_heap.inspect(|&bytes| vm.heap.set_limit(bytes));
    jacinth_jars::install(vm, options.jars.clone())?;
    if name.ends_with(b"/irb") {
        objects::require(vm, "jacinth/console".as_ref())?;
    }
    for library in &options.libraries {
        vm.call(vm.main(), "require", &[vm.value(&*library.to_string_lossy())])?;
    }
    let shares_locals = !options.libraries.is_empty() || may_reach_toplevel_binding(text);
    let line = text[..*start].iter().filter(|&&byte| byte == b'\n').count() as i32 + 1;
    let compilation = CompileOptions {
        path: name,
        line,
        main: true,
        encoding: options.source_encoding,
        switches: options.switches,
        shares_locals,
        ..<_>::default()
    };
    let program = vm.compile(&text[*start..], &compilation)?;
    if options.check_only {
        return vm.call(vm.main(), "puts", &[vm.value("Syntax OK")]);
    }
    if let Some(offset) = program.data_offset {
        objects::define_data(vm, name, text, start + offset)?;
    }
    vm.run_program(&program)
}

fn run(vm: &Vm, options: &Options, script: &Script) -> ! {
    let ending = objects::finish(vm, run_script(vm, options, script));
    jacinth_core::system::flush_output(vm);
    options.profile.iter().for_each(|path| profile::report(vm, path));
    if options.stats {
        vm.stats.all().iter().for_each(|(name, count)| eprintln!("{name}: {count}"));
    }
    jacinth_jbridge::shutdown(vm, ending.status());
    objects::end_process(vm, ending)
}

fn report_panic(panic: &std::panic::PanicHookInfo<'_>) {
    let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
    eprintln!("jacinth: internal error{place}: {}", panic.payload_as_str().unwrap_or("no message"));
    jacinth_runtime::ruby_backtrace_for_panic().iter().for_each(|level| eprintln!("\tfrom {level}"));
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
    return_memory_promptly();
    #[cfg(target_os = "linux")]
    allow_advised_huge_pages();
    let mut options = Options::parse().unwrap_or_else(|reason| fail(format!("{reason} (RuntimeError)")));
    match options.query {
        Some(Query::Help) => return print!("{}", grammar::help()),
        Some(Query::Copyright) => return println!("{}", objects::COPYRIGHT),
        Some(Query::Version) => return println!("{}", objects::description()),
        Some(Query::Doctor) => exit(i32::from(!doctor::examine(&options.jvm_options))),
        None if options.show_version => println!("{}", objects::description()),
        None => {}
    }
    if options.script_is_optional && options.lines.is_empty() && options.arguments.is_empty() {
        return;
    }
    if std::env::args_os().len() == 1 && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        options.search_path = true;
        options.arguments.push_back("irb".into());
    }
    if options.perf_map {
        jacinth_jit::write_perf_map().unwrap_or_else(|error| fail(format!("cannot write the perf map: {error}")));
    }
    let script = Script::read(&mut options).unwrap_or_else(|reason| fail(reason));
    let host = Runtime::new().and_then(|runtime| Host::new(&runtime, move |vm| run(vm, &options, &script)));
    // The JVM cannot guard the stack of a process's first thread, so Ruby gets one of its own.
    let thread =
        host.and_then(|host| std::thread::Builder::new().stack_size(jacinth_runtime::HOST_STACK).spawn(|| host.run()));
    if thread.unwrap_or_else(|error| fail(format!("cannot start: {error}"))).join().is_err() {
        exit(1);
    }
}
