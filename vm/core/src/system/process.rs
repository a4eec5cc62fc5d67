//! The Process module: identity and clocks.

use super::os_error;
use jacinth_runtime::{Result, Value, Vm, ruby_class};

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
    Functions::define(vm);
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
}
