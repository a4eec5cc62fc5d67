//! Signals, which reach the main thread as tasks.
//!
//! Only the executable [takes signals over](handle_signals); an embedding host keeps its own. The signals that the JVM
//! needs for faults are never touched. A handler only writes the signal's number to a pipe, which a thread reads.

use super::polling::check;
use super::{os_error, to_int};
use jacinth_runtime::{
    Args, Block, Builtin, Extension, FastMap, Hash, Proc, Result, Str, Tracer, Value, Vm, ruby_class,
};
use std::cell::{Cell, RefCell};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

macro_rules! names {
    ($($name:ident)*) => { &[("SIGEXIT", 0), $((stringify!($name), libc::$name),)* ("SIGCLD", libc::SIGCHLD)] };
}

const NAMES: &[(&str, i32)] = names!(
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGIOT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
    SIGTERM SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGIO SIGSYS
);
#[cfg(target_os = "linux")]
const OWN_NAMES: &[(&str, i32)] = &[("SIGPWR", libc::SIGPWR), ("SIGPOLL", libc::SIGPOLL)];
#[cfg(not(target_os = "linux"))]
const OWN_NAMES: &[(&str, i32)] = &[];
const LAST_SIGNAL: i32 = 64;

/// Unless they are trapped, these raise an exception in the main thread. A JVM takes over the last two.
const RAISING: [i32; 7] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGALRM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGQUIT];
const RESERVED: [i32; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGVTALRM];

/// Where the main thread has not reached a signal after this long, a further Ctrl-C or TERM ends the process at once.
const PATIENCE: Duration = Duration::from_secs(1);

/// Where the handler writes.
static MAILBOX: AtomicI32 = AtomicI32::new(-1);

#[derive(Default)]
struct Traps {
    /// The end of the pipe that is being listened to.
    listener: Cell<Option<RawFd>>,
    /// Something to call, or a command such as `IGNORE`.
    handlers: RefCell<FastMap<i32, Value>>,
}

impl Extension for Traps {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.peek(&self.handlers).values().for_each(|&handler| tracer.mark(handler));
    }
}

pub(super) fn define(vm: &Vm) {
    vm.define_module("Signal");
    Functions::define(vm);
    Exceptions::define(vm);
    Primitives::define(vm);
}

extern "C" fn post(signal: i32) {
    // SAFETY: the call reads one byte, and is safe in a signal handler.
    unsafe { libc::write(MAILBOX.load(Ordering::Relaxed), [signal as u8].as_ptr().cast(), 1) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Disposition {
    System,
    Ignored,
    Posted,
}

/// Gives the former disposition, and changes nothing where `wanted` is `None`.
fn dispose(signal: i32, wanted: Option<Disposition>) -> io::Result<Disposition> {
    // SAFETY: all zeroes is a valid `sigaction`, and the handler is safe to run at any time.
    unsafe {
        let [mut action, mut former]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK;
        action.sa_sigaction = match wanted {
            Some(Disposition::Posted) => post as extern "C" fn(i32) as usize,
            Some(Disposition::Ignored) => libc::SIG_IGN,
            _ => libc::SIG_DFL,
        };
        check(libc::sigaction(signal, if wanted.is_some() { &action } else { std::ptr::null() }, &mut former))?;
        Ok(match former.sa_sigaction {
            libc::SIG_DFL => Disposition::System,
            libc::SIG_IGN => Disposition::Ignored,
            _ => Disposition::Posted,
        })
    }
}

/// Starts the thread that hands signals to the calling one.
fn listen(vm: &Vm) -> io::Result<()> {
    let (mut reader, writer) = io::pipe()?;
    super::stream::set_nonblocking(writer.as_raw_fd(), true)?;
    let former = [MAILBOX.swap(writer.into_raw_fd(), Ordering::Relaxed)].into_iter();
    for fd in former.chain(vm.extension::<Traps>().listener.replace(Some(reader.as_raw_fd()))).filter(|&fd| fd >= 0) {
        // SAFETY: only a forked process has a former pipe, and the thread that used it stayed with the parent.
        unsafe { libc::close(fd) };
    }
    let doorbell = vm.current_thread().doorbell.clone();
    let forward = move || {
        // Each task holds a reference, so the count tells whether an earlier signal is still waiting.
        let (waiting, mut since, mut number) = (Arc::new(()), Instant::now(), [0]);
        while reader.read_exact(&mut number).is_ok() {
            let signal = number[0].into();
            if Arc::strong_count(&waiting) == 1 {
                since = Instant::now();
            } else if matches!(signal, libc::SIGINT | libc::SIGTERM) && since.elapsed() > PATIENCE {
                // SAFETY: the call touches no memory.
                _ = dispose(signal, Some(Disposition::System)).map(|_| unsafe { libc::raise(signal) });
            }
            let waiting = waiting.clone();
            doorbell.post(Box::new(move |vm| {
                drop(waiting);
                deliver(vm, signal)
            }));
        }
    };
    std::thread::Builder::new().name("signals".into()).stack_size(64 << 10).spawn(forward).map(drop)
}

/// Makes Ctrl-C raise Interrupt in the calling thread, and lets `trap` work. Signals that the process was told to
/// ignore, as under `nohup`, stay ignored.
pub fn handle_signals(vm: &Vm) -> io::Result<()> {
    listen(vm)?;
    for signal in RAISING {
        if dispose(signal, Some(Disposition::Posted))? == Disposition::Ignored {
            dispose(signal, Some(Disposition::Ignored))?;
        }
    }
    Ok(())
}

/// Runs `fork`, and gives the child a listener of its own before any signal can reach it.
pub(super) fn across_fork(vm: &Vm, fork: impl FnOnce() -> io::Result<libc::pid_t>) -> io::Result<libc::pid_t> {
    // SAFETY: all zeroes is a valid set, and the calls write only to the sets.
    let former = unsafe {
        let [mut all, mut former]: [libc::sigset_t; 2] = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut former);
        former
    };
    let outcome = fork().and_then(|pid| if pid == 0 && owns_process(vm) { listen(vm).map(|()| 0) } else { Ok(pid) });
    // SAFETY: the call only reads the set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &former, std::ptr::null_mut()) };
    outcome
}

/// Whether a signal could run the program's own code.
pub(crate) fn has_traps(vm: &Vm) -> bool {
    vm.extension::<Traps>().handlers.borrow().values().any(|handler| !handler.is_nil() && handler.as_str().is_none())
}

/// A Proc that runs the handler of `trap("EXIT")`, if there is one.
pub(crate) fn exit_trap(vm: &Vm) -> Option<Value> {
    let handler = vm.extension::<Traps>().handlers.borrow_mut().remove(&0);
    let handler = handler.filter(|handler| !handler.is_nil() && handler.as_str().is_none())?;
    Some(Proc::from_fn(vm, handler, 0, false, |vm, handler, _: &Args<'_>| vm.call(handler, "call", &[0.into()])).into())
}

/// Whether the process is this runtime's own, rather than a host application's.
pub(super) fn owns_process(vm: &Vm) -> bool {
    vm.extension::<Traps>().listener.get().is_some()
}

fn deliver(vm: &Vm, signal: i32) -> Result<()> {
    let handler = vm.extension::<Traps>().handlers.borrow().get(&signal).copied();
    let Some(handler) = handler.filter(|handler| handler.as_str().is_none_or(|command| command.bytes() != b"DEFAULT"))
    else {
        let exception = match signal {
            libc::SIGINT => vm.call(vm.class(Builtin::Interrupt), "new", &[Str::new(vm, "").into()])?,
            _ => vm.call(vm.class(Builtin::SignalException), "new", &[signal.into()])?,
        };
        vm.current_thread().interrupt(exception);
        return Ok(());
    };
    match handler.as_str().map(Str::bytes) {
        Some(b"EXIT") => vm.call(vm.class(Builtin::Kernel), "exit", &[]).map(drop),
        Some(b"IGNORE" | b"SYSTEM_DEFAULT") => Ok(()),
        Some(_) => vm.call(vm.main(), "instance_eval", &[handler]).map(drop),
        None => handler.non_nil().map_or(Ok(()), |handler| vm.call(handler, "call", &[signal.into()]).map(drop)),
    }
}

fn all_names() -> impl Iterator<Item = (&'static str, i32)> {
    NAMES.iter().chain(OWN_NAMES).copied()
}

fn name_of(signal: i32) -> Option<&'static str> {
    all_names().find(|known| known.1 == signal).map(|known| known.0)
}

/// A minus before a name gives a negative number, where that is allowed.
fn number_of(vm: &Vm, signal: Value, may_be_negative: bool) -> Result<i32> {
    if let Some(number) = signal.as_fixnum() {
        let is_valid = number.abs() <= LAST_SIGNAL.into() && (number >= 0 || may_be_negative);
        return if is_valid {
            Ok(number as i32)
        } else {
            Err(vm.argument_error(format!("invalid signal number ({number})")))
        };
    }
    let name = signal.as_symbol().map_or_else(|| vm.try_str(signal), |name| Ok(Some(name.to_str(vm))))?;
    let given = name.ok_or_else(|| vm.argument_error(format!("bad signal type {}", vm.class_name_of(signal))))?.text();
    let (sign, name) = given.strip_prefix('-').map_or((1, &*given), |name| (-1, name));
    if sign < 0 && !may_be_negative {
        return Err(vm.argument_error(format!("negative signal name: {given}")));
    }
    let name = format!("SIG{}", name.strip_prefix("SIG").unwrap_or(name));
    let known = all_names().find(|known| known.0 == name);
    known.map(|known| sign * known.1).ok_or_else(|| vm.argument_error(format!("unsupported signal '{name}'")))
}

#[ruby_class("Signal")]
impl Functions {
    #[method(module_function)]
    fn list(vm: &Vm) -> Result<Hash> {
        let table = Hash::new(vm);
        all_names().try_for_each(|(name, number)| table.insert(vm, Str::new(vm, &name[3..]), number)).map(|()| table)
    }

    #[method(module_function)]
    fn signame(signal: i64) -> Option<&'static str> {
        Some(&name_of(i32::try_from(signal).ok()?)?[3..])
    }

    #[method(module_function)]
    fn trap(vm: &Vm, signal: Value, command: Option<Value>, block: Block) -> Result<Value> {
        let (signal, traps) = (number_of(vm, signal, false)?, vm.extension::<Traps>());
        let name = name_of(signal).map_or(format!("SIG{signal}"), String::from);
        // HotSpot suspends its threads with this one.
        if RESERVED.contains(&signal) || (signal == libc::SIGUSR2 && super::children::has_jvm()) {
            return Err(vm.argument_error(format!("can't trap reserved signal: {name}")));
        }
        let handler = command
            .or(block.map(Value::from))
            .ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))?;
        let default = match signal {
            libc::SIGPIPE => Disposition::Ignored,
            _ if RAISING.contains(&signal) => Disposition::Posted,
            _ => Disposition::System,
        };
        let (handler, disposition) = match handler.as_symbol().map(|name| name.to_str(vm)).or(handler.as_str()) {
            None => (handler, if handler.is_nil() { Disposition::Ignored } else { Disposition::Posted }),
            Some(command) => match command.bytes() {
                b"" | b"SIG_IGN" | b"IGNORE" => (vm.value("IGNORE"), Disposition::Ignored),
                b"SIG_DFL" | b"DEFAULT" => (vm.value("DEFAULT"), default),
                b"SYSTEM_DEFAULT" => (command.dup(vm).into(), Disposition::System),
                _ => (command.dup(vm).into(), Disposition::Posted),
            },
        };
        // Ignoring this one would have the system reap children before Ruby can wait for them.
        let disposition =
            if signal == libc::SIGCHLD && disposition == Disposition::Ignored { default } else { disposition };
        // A host application keeps its signals, so there a handler gets only those that this runtime sends itself.
        let former = if signal != 0 && owns_process(vm) {
            dispose(signal, Some(disposition)).map_err(|error| os_error(vm, error, &format!(" - {name}")))?
        } else {
            Disposition::Posted
        };
        let known = traps.handlers.borrow_mut().insert(signal, handler);
        Ok(known.unwrap_or_else(|| {
            vm.value(match former {
                Disposition::Posted => Some("DEFAULT"),
                Disposition::Ignored => (signal != libc::SIGPIPE).then_some("IGNORE"),
                Disposition::System => Some("SYSTEM_DEFAULT"),
            })
        }))
    }
}

#[ruby_class("SignalException")]
impl Exceptions {
    #[method(private)]
    fn initialize(vm: &Vm, this: Value, first: Option<Value>, second: Option<Value>) -> Result<()> {
        let (signal, message) = match first {
            _ if vm.is_a(this, Builtin::Interrupt) => (libc::SIGINT, first.or_else(|| Some(vm.value("Interrupt")))),
            Some(name) if name.as_symbol().is_some() || vm.try_str(name)?.is_some() => {
                vm.check_arity(1 + usize::from(second.is_some()), 1, 1)?;
                (number_of(vm, name, false)?, None)
            }
            Some(number) => (number_of(vm, vm.to_integer(number)?, false)?, second),
            None => return vm.check_arity(0, 1, 2),
        };
        vm.init_ivar(this, "%signo", signal);
        vm.init_ivar(
            this,
            "%message",
            message.unwrap_or_else(|| vm.value(name_of(signal).map_or(format!("SIG{signal}"), String::from))),
        );
        Ok(())
    }

    #[method]
    fn signo(vm: &Vm, this: Value) -> Value {
        vm.ivar(this, "%signo")
    }

    #[method]
    fn signm(vm: &Vm, this: Value) -> Result<Value> {
        vm.call(this, "message", &[])
    }
}

#[ruby_class("Primitive")]
impl Primitives {
    /// A signal that the main thread sends to its own process is handled before this returns.
    #[method(hidden)]
    fn kill(vm: &Vm, signal: Value, pid: Value) -> Result<()> {
        let (signal, pid, traps) = (number_of(vm, signal, true)?, to_int(vm, pid)?, vm.extension::<Traps>());
        let is_trapped = signal > 0 && traps.handlers.borrow().contains_key(&signal);
        let is_ours = if owns_process(vm) {
            (is_trapped || RAISING.contains(&signal))
                && dispose(signal, None).is_ok_and(|disposition| disposition == Disposition::Posted)
                && vm.threads.borrow().first() == Some(&vm.current_thread())
        } else {
            is_trapped
        };
        if is_ours && pid as u32 == std::process::id() {
            return deliver(vm, signal).and_then(|()| vm.deliver_interrupts(false));
        }
        super::flush_output(vm);
        // SAFETY: neither call touches memory.
        let outcome = check(unsafe { if signal < 0 { libc::killpg(pid, -signal) } else { libc::kill(pid, signal) } });
        outcome.map(drop).map_err(|error| os_error(vm, error, ""))
    }
}
