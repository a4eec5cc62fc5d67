//! The Process module: identity, clocks and children.

use super::env::Environment;
use super::os_error;
use super::path::Pathname;
use super::stream::{borrow_file, check};
use jacinth_runtime::{Array, Extension, Global, Hash, Nilable, Result, Value, Vm, ruby_class};
use std::cell::RefCell;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

/// The children that Ruby has started and not reaped. Any others are Java's to wait for.
#[derive(Default)]
struct Children(RefCell<Vec<libc::pid_t>>);

impl Extension for Children {}

pub(super) fn define(vm: &Vm) {
    let process = vm.define_module("Process");
    let constants = [
        ("CLOCK_REALTIME", libc::CLOCK_REALTIME),
        ("CLOCK_MONOTONIC", libc::CLOCK_MONOTONIC),
        ("CLOCK_MONOTONIC_RAW", libc::CLOCK_MONOTONIC_RAW),
        ("CLOCK_PROCESS_CPUTIME_ID", libc::CLOCK_PROCESS_CPUTIME_ID),
        ("CLOCK_THREAD_CPUTIME_ID", libc::CLOCK_THREAD_CPUTIME_ID),
        ("WNOHANG", libc::WNOHANG),
        ("WUNTRACED", libc::WUNTRACED),
    ];
    constants.into_iter().for_each(|(name, value)| process.define_constant(vm, name, value));
    vm.global("$$").getter.set(Some(|vm| Ok(vm.value(std::process::id()))));
    vm.global("$?").getter.set(Some(|vm| Ok(vm.ivar(vm.current_thread(), "%last_status"))));
    vm.global("$?").setter.set(Some(Global::read_only));
    Functions::define(vm);
    Primitives::define(vm);
}

type ClockCall = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int;

fn ask_clock(vm: &Vm, call: ClockCall, clock: i64, unit: Option<Value>) -> Result<Value> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    if unsafe { call(clock as libc::clockid_t, &mut time) } != 0 {
        return Err(os_error(vm, std::io::Error::last_os_error(), " - clock_gettime"));
    }
    let nanoseconds = time.tv_sec * 1_000_000_000 + time.tv_nsec;
    let Some(unit) = unit.and_then(Value::non_nil) else { return Ok(vm.float(nanoseconds as f64 / 1e9)) };
    Ok(match unit.as_symbol().map_or(&[][..], |unit| unit.bytes(vm)) {
        b"float_second" => vm.float(nanoseconds as f64 / 1e9),
        b"float_millisecond" => vm.float(nanoseconds as f64 / 1e6),
        b"float_microsecond" => vm.float(nanoseconds as f64 / 1e3),
        b"second" => vm.integer(time.tv_sec),
        b"millisecond" => vm.integer(nanoseconds / 1_000_000),
        b"microsecond" => vm.integer(nanoseconds / 1000),
        b"nanosecond" => vm.integer(nanoseconds),
        _ => return Err(vm.argument_error(format!("unexpected unit: {}", vm.to_s(unit)?.text()))),
    })
}

#[ruby_class("Process")]
impl Functions {
    #[method(module_function)]
    fn clock_gettime(vm: &Vm, clock: i64, unit: Option<Value>) -> Result<Value> {
        ask_clock(vm, libc::clock_gettime, clock, unit)
    }

    #[method(module_function)]
    fn clock_getres(vm: &Vm, clock: i64, unit: Option<Value>) -> Result<Value> {
        ask_clock(vm, libc::clock_getres, clock, unit)
    }

    #[method(module_function)]
    fn pid() -> u32 {
        std::process::id()
    }

    #[method(module_function)]
    fn ppid() -> u32 {
        std::os::unix::process::parent_id()
    }

    #[method(module_function, alias = "euid")]
    fn uid() -> u32 {
        // SAFETY: the call touches no memory.
        unsafe { libc::geteuid() }
    }

    #[method(module_function, alias = "egid")]
    fn gid() -> u32 {
        // SAFETY: the call touches no memory.
        unsafe { libc::getegid() }
    }

    #[method(module_function)]
    fn getpgid(vm: &Vm, pid: i64) -> Result<i32> {
        // SAFETY: the call touches no memory.
        check(unsafe { libc::getpgid(pid as i32) }).map_err(|error| os_error(vm, error, ""))
    }
}

/// Has the child's descriptors be copies of ours.
fn redirect(command: &mut Command, pairs: &[(i32, i32)]) -> std::io::Result<()> {
    let lowest_free = pairs.iter().map(|&(child, _)| child + 1).max().unwrap_or(0);
    for &(child, parent) in pairs {
        // SAFETY: the call touches no memory.
        let copy = check(unsafe { libc::fcntl(parent, libc::F_DUPFD_CLOEXEC, lowest_free.max(3)) })?;
        let file = std::mem::ManuallyDrop::into_inner(borrow_file(copy));
        match child {
            0 => command.stdin(file),
            1 => command.stdout(file),
            2 => command.stderr(file),
            // SAFETY: `dup2` may be called between fork and exec.
            _ => unsafe { command.pre_exec(move || check(libc::dup2(file.as_raw_fd(), child)).map(drop)) },
        };
    }
    Ok(())
}

#[ruby_class("Primitive")]
impl Primitives {
    /// `words` are the program, then all of its `argv`. `files` maps the child's descriptors to ours.
    #[method(hidden)]
    fn spawn(
        vm: &Vm,
        words: Array,
        changes: Hash,
        files: Hash,
        directory: Nilable<Pathname>,
        group: Nilable<i64>,
        replaces: bool,
    ) -> Result<u32> {
        let words = words.iter().map(|word| Ok(vm.coerce::<Pathname>(word)?.0)).collect::<Result<Vec<_>>>()?;
        let [program, name, arguments @ ..] = &*words else { return Err(vm.argument_error("no command given")) };
        let mut command = Command::new(program);
        command.arg0(name).args(arguments).env_clear().envs(vm.extension::<Environment>().0.borrow().iter());
        for (name, value) in changes.iter() {
            match (vm.coerce::<Pathname>(name)?.0, vm.coerce::<Nilable<Pathname>>(value)?.0) {
                (name, Some(value)) => command.env(name, value.0),
                (name, None) => command.env_remove(name),
            };
        }
        directory.0.map(|directory| command.current_dir(directory.0));
        group.0.map(|group| command.process_group(group as i32));
        let number = |value| vm.coerce::<i64>(value).map(|number| number.clamp(-1, 1 << 20) as i32);
        let pairs =
            files.iter().map(|(child, parent)| Ok((number(child)?, number(parent)?))).collect::<Result<Vec<_>>>()?;
        super::flush_output(vm);
        let start = || {
            redirect(&mut command, &pairs)?;
            if replaces { Err(command.exec()) } else { command.spawn().map(|child| child.id()) }
        };
        let pid = vm.blocking(start).map_err(|error| os_error(vm, error, &format!(" - {}", program.display())))?;
        vm.extension::<Children>().0.borrow_mut().push(pid as libc::pid_t);
        Ok(pid)
    }

    /// A child's id and status. Looking again and again, rather than blocking, lets interrupts end the wait.
    #[method(hidden)]
    fn wait_for_child(vm: &Vm, pid: i64, flags: i64) -> Result<Option<Array>> {
        let (children, mut pause) = (&vm.extension::<Children>().0, Duration::from_micros(100));
        loop {
            let candidates = if pid > 0 { vec![pid as libc::pid_t] } else { children.borrow().clone() };
            if candidates.is_empty() {
                return Err(os_error(vm, std::io::Error::from_raw_os_error(libc::ECHILD), ""));
            }
            for child in candidates {
                let mut status = 0;
                // SAFETY: the call writes only to `status`.
                let outcome = check(unsafe { libc::waitpid(child, &mut status, flags as i32 | libc::WNOHANG) });
                if !matches!(outcome, Ok(0)) {
                    children.borrow_mut().retain(|&other| other != child || libc::WIFSTOPPED(status));
                    return outcome
                        .map(|_| Some(Array::collect(vm, [child, status])))
                        .map_err(|error| os_error(vm, error, ""));
                }
            }
            if flags as i32 & libc::WNOHANG != 0 {
                return Ok(None);
            }
            vm.sleep(Some(pause))?;
            pause = (pause + pause / 8).min(Duration::from_millis(20));
        }
    }

    #[method(hidden)]
    fn set_last_status(vm: &Vm, status: Value) -> Value {
        vm.init_ivar(vm.current_thread(), "%last_status", status);
        status
    }

    /// User and system time in seconds: ours, then that of our children.
    #[method(hidden)]
    fn cpu_times(vm: &Vm) -> Array {
        let times = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].into_iter().flat_map(|who| {
            // SAFETY: all zeroes is a valid `rusage`, and the call writes only there.
            let usage = unsafe {
                let mut usage = std::mem::zeroed();
                libc::getrusage(who, &mut usage);
                usage
            };
            [usage.ru_utime, usage.ru_stime]
        });
        Array::collect(vm, times.map(|time| vm.float(time.tv_sec as f64 + time.tv_usec as f64 / 1e6)))
    }
}
