//! The Process module: identity, limits and clocks.

use super::polling::check;
use super::{os_error, to_int};
use jacinth_runtime::{Array, Integer, Rest, Result, Str, Symbol, Value, Vm, ruby_class};
use num_traits::ToPrimitive;
use std::os::unix::fs::FileExt;

macro_rules! constants {
    ($($name:ident)*) => { &[$((stringify!($name), libc::$name as i32)),*] };
}

const CONSTANTS: &[(&str, i32)] = constants!(
    CLOCK_REALTIME CLOCK_MONOTONIC CLOCK_MONOTONIC_RAW CLOCK_PROCESS_CPUTIME_ID CLOCK_THREAD_CPUTIME_ID WNOHANG WUNTRACED
    PRIO_PROCESS PRIO_PGRP PRIO_USER RLIMIT_AS RLIMIT_CORE RLIMIT_CPU RLIMIT_DATA RLIMIT_FSIZE RLIMIT_MEMLOCK
    RLIMIT_NOFILE RLIMIT_NPROC RLIMIT_RSS RLIMIT_STACK
);
#[cfg(target_os = "linux")]
const OWN_CONSTANTS: &[(&str, i32)] = constants!(
    CLOCK_REALTIME_ALARM CLOCK_REALTIME_COARSE CLOCK_MONOTONIC_COARSE CLOCK_BOOTTIME CLOCK_BOOTTIME_ALARM CLOCK_TAI
    RLIMIT_MSGQUEUE RLIMIT_NICE RLIMIT_RTPRIO RLIMIT_RTTIME RLIMIT_SIGPENDING
);
#[cfg(not(target_os = "linux"))]
const OWN_CONSTANTS: &[(&str, i32)] = &[];

const UNLIMITED: [&str; 3] = ["RLIM_INFINITY", "RLIM_SAVED_MAX", "RLIM_SAVED_CUR"];

/// The clocks that Ruby imitates with older calls, the real ones that stand in for them, and their resolutions.
const IMITATED_CLOCKS: [(&str, libc::clockid_t, i64); 6] = [
    ("GETTIMEOFDAY_BASED_CLOCK_REALTIME", libc::CLOCK_REALTIME, 1000),
    ("TIME_BASED_CLOCK_REALTIME", libc::CLOCK_REALTIME, 1_000_000_000),
    ("TIMES_BASED_CLOCK_MONOTONIC", libc::CLOCK_MONOTONIC, 10_000_000),
    ("GETRUSAGE_BASED_CLOCK_PROCESS_CPUTIME_ID", libc::CLOCK_PROCESS_CPUTIME_ID, 1000),
    ("TIMES_BASED_CLOCK_PROCESS_CPUTIME_ID", libc::CLOCK_PROCESS_CPUTIME_ID, 10_000_000),
    ("CLOCK_BASED_CLOCK_PROCESS_CPUTIME_ID", libc::CLOCK_PROCESS_CPUTIME_ID, 1000),
];

pub(super) fn define(vm: &Vm) {
    let process = vm.define_module("Process");
    CONSTANTS.iter().chain(OWN_CONSTANTS).for_each(|&(name, value)| process.define_constant(vm, name, value));
    UNLIMITED.into_iter().for_each(|name| process.define_constant(vm, name, vm.value(libc::RLIM_INFINITY)));
    vm.global("$$").getter.set(Some(|vm| Ok(vm.value(std::process::id()))));
    vm.global("$$").setter.set(Some(jacinth_runtime::Global::read_only));
    vm.global("$0").setter.set(Some(|vm, _, name| {
        original_name(vm)?;
        Ok(Functions::setproctitle(vm, vm.coerce(name)?).dup(vm).into())
    }));
    Functions::define(vm);
    Primitives::define(vm);
}

fn original_name(vm: &Vm) -> Result<Value> {
    let process = vm.module_at("Process");
    if vm.ivar(process, "%argv0").is_nil() {
        vm.init_ivar(process, "%argv0", vm.to_s(vm.global("$0").get(vm)?)?.dup(vm).value().freeze());
    }
    Ok(vm.ivar(process, "%argv0"))
}

/// Shows `title` in `ps`, as far as the room of the command line and the system allow.
fn overwrite_arguments(title: &[u8]) -> Option<()> {
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    // `arg_start` and `arg_end` are fields 48 and 49; the second field ends in a parenthesis.
    let mut bounds = status.rsplit_once(") ")?.1.split(' ').skip(45).map(str::parse::<u64>);
    let (start, end) = (bounds.next()?.ok()?, bounds.next()?.ok()?);
    let mut bytes = title.to_vec();
    bytes.resize(end.checked_sub(start + 1)? as usize, 0);
    std::fs::File::options().write(true).open("/proc/self/mem").ok()?.write_all_at(&bytes, start).ok()
}

fn constant(name: &str) -> Option<i32> {
    CONSTANTS.iter().chain(OWN_CONSTANTS).find(|known| known.0 == name).map(|known| known.1)
}

/// The name that a Symbol or a String gives.
fn name_of(vm: &Vm, value: Value) -> Result<Option<String>> {
    match value.as_symbol() {
        Some(name) => Ok(Some(name.text(vm).into())),
        None if value.as_integer().is_some() => Ok(None),
        None => Ok(vm.try_str(value)?.map(|name| name.text().into())),
    }
}

fn resource(vm: &Vm, given: Value) -> Result<i32> {
    let Some(name) = name_of(vm, given)? else { return to_int(vm, given) };
    constant(&format!("RLIMIT_{name}")).ok_or_else(|| vm.argument_error(format!("invalid resource name: {name}")))
}

/// A resource, its soft limit, and perhaps a different hard one.
pub(super) fn read_limit(vm: &Vm, arguments: &[Value]) -> Result<(i32, libc::rlimit)> {
    vm.check_arity(arguments.len(), 2, 3)?;
    let amount = |given: Value| match name_of(vm, given)? {
        Some(name) if UNLIMITED.contains(&&*format!("RLIM_{name}")) => Ok(libc::RLIM_INFINITY),
        Some(name) => Err(vm.argument_error(format!("invalid resource value: {name}"))),
        None => {
            let amount = vm.coerce::<Integer>(given)?.to_big();
            let bits = amount.to_u64().or_else(|| amount.to_i64().map(i64::cast_unsigned));
            bits.ok_or_else(|| vm.range_error("bignum too big to convert into 'unsigned long'"))
        }
    };
    let rlim_cur = amount(arguments[1])?;
    let rlim_max = arguments.get(2).and_then(|hard| hard.non_nil()).map_or(Ok(rlim_cur), amount)?;
    Ok((resource(vm, arguments[0])?, libc::rlimit { rlim_cur, rlim_max }))
}

/// The clock's time or its resolution.
fn ask_clock(vm: &Vm, clock: Value, unit: Option<Value>, is_resolution: bool) -> Result<Value> {
    let (clock, grain) = match clock.as_symbol().map(|name| name.text(vm)) {
        None => (to_int(vm, clock)? as libc::clockid_t, 1),
        Some(name) => match IMITATED_CLOCKS.iter().find(|known| known.0 == name) {
            Some(&(_, clock, grain)) => (clock, grain),
            None => (constant(&name).filter(|_| name.starts_with("CLOCK")).unwrap_or(i32::MAX) as libc::clockid_t, 1),
        },
    };
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    check(unsafe {
        if is_resolution { libc::clock_getres(clock, &mut time) } else { libc::clock_gettime(clock, &mut time) }
    })
    .map_err(|error| os_error(vm, error, if is_resolution { " - clock_getres" } else { " - clock_gettime" }))?;
    let nanoseconds = match time.tv_sec * 1_000_000_000 + time.tv_nsec {
        exact if grain == 1 => exact,
        _ if is_resolution => grain,
        exact => exact / grain * grain,
    };
    let Some(unit) = unit.and_then(Value::non_nil) else { return Ok(vm.float(nanoseconds as f64 / 1e9)) };
    Ok(match unit.as_symbol().map_or(&[][..], |unit| unit.bytes(vm)) {
        b"float_second" => vm.float(nanoseconds as f64 / 1e9),
        b"float_millisecond" => vm.float(nanoseconds as f64 / 1e6),
        b"float_microsecond" => vm.float(nanoseconds as f64 / 1e3),
        b"second" => vm.integer(nanoseconds / 1_000_000_000),
        b"millisecond" => vm.integer(nanoseconds / 1_000_000),
        b"microsecond" => vm.integer(nanoseconds / 1000),
        b"nanosecond" => vm.integer(nanoseconds),
        b"hertz" if is_resolution => vm.float(1e9 / nanoseconds as f64),
        _ => return Err(vm.argument_error(format!("unexpected unit: {}", vm.to_s(unit)?.text()))),
    })
}

#[ruby_class("Process")]
impl Functions {
    #[method(module_function)]
    fn clock_gettime(vm: &Vm, clock: Value, unit: Option<Value>) -> Result<Value> {
        ask_clock(vm, clock, unit, false)
    }

    #[method(module_function)]
    fn clock_getres(vm: &Vm, clock: Value, unit: Option<Value>) -> Result<Value> {
        ask_clock(vm, clock, unit, true)
    }

    #[method(module_function)]
    fn pid() -> u32 {
        std::process::id()
    }

    #[method(module_function)]
    fn ppid() -> u32 {
        std::os::unix::process::parent_id()
    }

    #[method(module_function)]
    fn getrlimit(vm: &Vm, name: Value) -> Result<Array> {
        let (resource, mut limit) = (resource(vm, name)?, libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        // SAFETY: the call writes only to `limit`.
        check(unsafe { libc::getrlimit(resource as _, &mut limit) })
            .map_err(|error| os_error(vm, error, " - getrlimit"))?;
        Ok(Array::collect(vm, [limit.rlim_cur, limit.rlim_max].into_iter().map(|amount| vm.value(amount))))
    }

    #[method(module_function)]
    fn setrlimit(vm: &Vm, arguments: Rest<'_>) -> Result<()> {
        let (resource, limit) = read_limit(vm, arguments)?;
        // SAFETY: the call only reads `limit`.
        check(unsafe { libc::setrlimit(resource as _, &limit) })
            .map(drop)
            .map_err(|error| os_error(vm, error, " - setrlimit"))
    }

    #[method(module_function)]
    fn getpriority(vm: &Vm, kind: Value, who: Value) -> Result<i32> {
        let (kind, who) = (to_int(vm, kind)?, to_int(vm, who)?);
        // The priority may be -1 itself, so a failure is told by a known `errno` changing.
        // SAFETY: the calls touch no memory; the first fails with EBADF, which the second never does.
        let priority = unsafe { (libc::close(-1), libc::getpriority(kind as _, who as _)).1 };
        let error = std::io::Error::last_os_error();
        if error.raw_os_error() == Some(libc::EBADF) {
            Ok(priority)
        } else {
            Err(os_error(vm, error, " - getpriority"))
        }
    }

    #[method(module_function)]
    fn groups(vm: &Vm) -> Result<Array> {
        let mut groups = vec![0; 1 << 16];
        // SAFETY: the call writes no more groups than there is room for.
        let count = check(unsafe { libc::getgroups(groups.len() as i32, groups.as_mut_ptr()) });
        groups.truncate(count.map_err(|error| os_error(vm, error, " - getgroups"))? as usize);
        Ok(Array::collect(vm, groups.into_iter().map(|group| vm.value(group))))
    }

    #[method(module_function)]
    fn setproctitle(vm: &Vm, title: Str) -> Str {
        if super::signal::owns_process(vm) {
            overwrite_arguments(title.bytes());
        }
        title
    }
}

#[ruby_class("Primitive")]
impl Primitives {
    /// What `$0` was before the program first changed it.
    #[method(hidden)]
    fn script_name(vm: &Vm) -> Result<Value> {
        original_name(vm)
    }

    /// One of the system calls that take and give only numbers.
    #[method(hidden)]
    fn process_call(vm: &Vm, name: Symbol, arguments: Rest<'_>) -> Result<i64> {
        let numbers = arguments.iter().map(|&argument| vm.coerce::<i64>(argument)).collect::<Result<Vec<_>>>()?;
        let ids: Vec<u32> = numbers.iter().map(|&number| number as u32).collect();
        if numbers.iter().any(|&number| u32::try_from(number).is_err() && i32::try_from(number).is_err()) {
            return Err(vm.range_error("integer too big to convert to 'int'"));
        }
        // SAFETY: the calls touch no memory, but for `setgroups`, which reads as many groups as there are.
        let result: i64 = unsafe {
            match (name.bytes(vm), &ids[..]) {
                (b"getuid", []) => libc::getuid().into(),
                (b"geteuid", []) => libc::geteuid().into(),
                (b"getgid", []) => libc::getgid().into(),
                (b"getegid", []) => libc::getegid().into(),
                (b"setuid", &[id]) => libc::setuid(id).into(),
                (b"setgid", &[id]) => libc::setgid(id).into(),
                (b"seteuid", &[id]) => libc::seteuid(id).into(),
                (b"setegid", &[id]) => libc::setegid(id).into(),
                (b"setreuid", &[real, effective]) => libc::setreuid(real, effective).into(),
                (b"setregid", &[real, effective]) => libc::setregid(real, effective).into(),
                #[cfg(target_os = "linux")]
                (b"setresuid", &[real, effective, saved]) => libc::setresuid(real, effective, saved).into(),
                #[cfg(target_os = "linux")]
                (b"setresgid", &[real, effective, saved]) => libc::setresgid(real, effective, saved).into(),
                (b"setgroups", groups) => libc::setgroups(groups.len() as _, groups.as_ptr()).into(),
                (b"getpgid", &[pid]) => libc::getpgid(pid as i32).into(),
                (b"setpgid", &[pid, group]) => libc::setpgid(pid as i32, group as i32).into(),
                (b"getsid", &[pid]) => libc::getsid(pid as i32).into(),
                (b"setsid", []) => libc::setsid().into(),
                (b"setpriority", &[kind, who, priority]) => libc::setpriority(kind as _, who, priority as i32).into(),
                _ => {
                    return Err(
                        vm.not_implemented(format!("{}() function is unimplemented on this machine", name.text(vm)))
                    );
                }
            }
        };
        check(result).map_err(|error| os_error(vm, error, ""))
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
