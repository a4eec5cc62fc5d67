//! Signals, which reach the main thread as tasks.
//!
//! Only the executable [takes signals over](handle_signals); an embedding host keeps its own. The signals that the JVM
//! needs for faults are never touched.

use super::os_error;
use super::stream::check;
use jacinth_runtime::{
    Args, Block, Builtin, Extension, FastMap, Hash, Proc, Result, Str, Tracer, Value, Vm, ruby_class,
};
use signal_hook::iterator::{Handle, Signals};
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

macro_rules! names {
    ($($name:ident)*) => { &[("SIGEXIT", 0), $((stringify!($name), libc::$name)),*] };
}

const NAMES: &[(&str, i32)] = names!(
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGIOT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
    SIGTERM SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGIO SIGSYS
);

/// Unless they are trapped, these raise an exception in the main thread.
const RAISING: [i32; 5] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGALRM, libc::SIGUSR1];
/// HotSpot uses these; the last one to suspend its threads.
const RESERVED: [i32; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGVTALRM, libc::SIGUSR2];

/// Where the main thread has not reached a signal after this long, a further Ctrl-C or TERM ends the process at once.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Traps {
    listener: OnceCell<Handle>,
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

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and without a new action the call only writes the present one there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes Ctrl-C raise Interrupt in the calling thread, and lets `trap` work. Signals that the process was told to
/// ignore, as under `nohup`, stay ignored.
pub fn handle_signals(vm: &Vm) -> std::io::Result<()> {
    let mut signals = Signals::new(RAISING.into_iter().filter(|&signal| !is_ignored(signal)))?;
    let doorbell = vm.current_thread().doorbell.clone();
    vm.extension::<Traps>().listener.get_or_init(|| signals.handle());
    let forward = move || {
        // Each task holds a reference, so the count tells whether an earlier signal is still waiting.
        let waiting = Arc::new(());
        let mut since = Instant::now();
        for signal in signals.forever() {
            if Arc::strong_count(&waiting) == 1 {
                since = Instant::now();
            } else if matches!(signal, libc::SIGINT | libc::SIGTERM) && since.elapsed() > PATIENCE {
                _ = signal_hook::low_level::emulate_default_handler(signal);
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

/// Whether a signal could run the program's own code.
pub(crate) fn has_traps(vm: &Vm) -> bool {
    vm.extension::<Traps>().handlers.borrow().values().any(|handler| !handler.is_nil() && handler.as_str().is_none())
}

fn deliver(vm: &Vm, signal: i32) -> Result<()> {
    let handler = vm.extension::<Traps>().handlers.borrow().get(&signal).copied();
    match handler.map_or(Some(&b"DEFAULT"[..]), |handler| handler.as_str().map(Str::bytes)) {
        Some(b"DEFAULT") if RAISING.contains(&signal) => {
            let exception = match signal {
                libc::SIGINT => vm.call(vm.class(Builtin::Interrupt), "new", &[Str::new(vm, "").into()])?,
                _ => vm.call(vm.class(Builtin::SignalException), "new", &[signal.into()])?,
            };
            vm.current_thread().interrupt(exception);
            Ok(())
        }
        Some(b"DEFAULT") if signal == libc::SIGPIPE => Ok(()),
        Some(b"DEFAULT" | b"SYSTEM_DEFAULT") => {
            super::flush_output(vm);
            signal_hook::low_level::emulate_default_handler(signal).map_err(|error| os_error(vm, error, ""))
        }
        Some(b"EXIT") => vm.call(vm.class(Builtin::Kernel), "exit", &[]).map(drop),
        Some(_) => Ok(()),
        None => handler
            .and_then(Value::non_nil)
            .map_or(Ok(()), |handler| vm.call(handler, "call", &[signal.into()]).map(drop)),
    }
}

fn name_of(signal: i32) -> Option<&'static str> {
    NAMES.iter().find(|known| known.1 == signal).map(|known| known.0)
}

/// A minus before a name gives a negative number.
fn number_of(vm: &Vm, signal: Value) -> Result<i32> {
    if let Some(number) = signal.as_fixnum() {
        return if number.abs() <= 64 {
            Ok(number as i32)
        } else {
            Err(vm.argument_error(format!("invalid signal number ({number})")))
        };
    }
    let name = signal.as_symbol().map_or_else(|| vm.try_str(signal), |name| Ok(Some(name.to_str(vm))))?;
    let name =
        name.ok_or_else(|| vm.argument_error(format!("bad signal type: '{}'", vm.class_name_of(signal))))?.text();
    let (sign, name) = name.strip_prefix('-').map_or((1, &*name), |name| (-1, name));
    let name = format!("SIG{}", name.strip_prefix("SIG").unwrap_or(name));
    let known = NAMES.iter().find(|known| known.0 == name);
    known.map(|known| sign * known.1).ok_or_else(|| vm.argument_error(format!("unsupported signal '{name}'")))
}

#[ruby_class("Signal")]
impl Functions {
    #[method(module_function)]
    fn list(vm: &Vm) -> Result<Hash> {
        let table = Hash::new(vm);
        NAMES.iter().try_for_each(|&(name, number)| table.insert(vm, Str::new(vm, &name[3..]), number)).map(|()| table)
    }

    #[method(module_function)]
    fn signame(signal: i64) -> Option<&'static str> {
        Some(&name_of(i32::try_from(signal).ok()?)?[3..])
    }

    #[method(module_function)]
    fn trap(vm: &Vm, signal: Value, command: Option<Value>, block: Block) -> Result<Value> {
        let (signal, traps) = (number_of(vm, signal)?, vm.extension::<Traps>());
        let name = name_of(signal).ok_or_else(|| vm.argument_error(format!("invalid signal number ({signal})")))?;
        let handler = command
            .or(block.map(Value::from))
            .ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))?;
        let handler = match handler.as_symbol().map(|name| name.bytes(vm)).or(handler.as_str().map(Str::bytes)) {
            Some(b"" | b"SIG_IGN" | b"IGNORE") => vm.value("IGNORE"),
            Some(b"SIG_DFL" | b"DEFAULT") => vm.value("DEFAULT"),
            Some(b"EXIT" | b"SYSTEM_DEFAULT") => vm.to_s(handler)?.dup(vm).into(),
            Some(_) => return Err(vm.argument_error(format!("wrong trap - {}", vm.to_s(handler)?.text()))),
            None => handler,
        };
        match (signal, traps.listener.get()) {
            (libc::SIGKILL | libc::SIGSTOP, _) => {
                return Err(os_error(vm, std::io::ErrorKind::InvalidInput.into(), &format!(" - {name}")));
            }
            _ if RESERVED.contains(&signal) => {
                return Err(vm.argument_error(format!("can't trap reserved signal: {name}")));
            }
            (0, _) if traps.handlers.borrow().contains_key(&0) => {}
            (0, _) => {
                let run = Proc::from_fn(vm, Value::NIL, 0, false, |vm, _, _: &Args<'_>| {
                    let handler =
                        vm.extension::<Traps>().handlers.borrow().get(&0).and_then(|handler| handler.as_proc());
                    handler.map_or(Ok(Value::NIL), |handler| vm.call_block(handler, &[0.into()]))
                });
                vm.call_with_block(vm.class(Builtin::Kernel), "at_exit", &[], Some(run))?;
            }
            (_, Some(listener)) => {
                listener.add_signal(signal).map_err(|error| os_error(vm, error, &format!(" - {name}")))?
            }
            (_, None) => {
                return Err(vm.argument_error(format!("can't trap {name}: signals belong to the host application")));
            }
        }
        let former = traps.handlers.borrow_mut().insert(signal, handler);
        Ok(former.unwrap_or_else(|| {
            vm.value(if signal == 0 || RAISING.contains(&signal) { "DEFAULT" } else { "SYSTEM_DEFAULT" })
        }))
    }
}

#[ruby_class("SignalException")]
impl Exceptions {
    #[method(private)]
    fn initialize(vm: &Vm, this: Value, first: Option<Value>, second: Option<Value>) -> Result<()> {
        let (signal, message) = match first {
            _ if vm.is_a(this, Builtin::Interrupt) => (libc::SIGINT, first.or_else(|| Some(vm.value("Interrupt")))),
            Some(signal) => (number_of(vm, signal)?, second),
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
    fn kill(vm: &Vm, signal: Value, pid: i64) -> Result<()> {
        let (signal, traps) = (number_of(vm, signal)?, vm.extension::<Traps>());
        let is_ours = traps.listener.get().is_some()
            && signal > 0
            && (RAISING.contains(&signal) || traps.handlers.borrow().contains_key(&signal));
        if is_ours && pid == i64::from(std::process::id()) && vm.threads.borrow().first() == Some(&vm.current_thread())
        {
            return deliver(vm, signal).and_then(|()| vm.deliver_interrupts(false));
        }
        let pid =
            i32::try_from(pid).map_err(|_| vm.range_error(format!("integer {pid} too big to convert to 'int'")))?;
        super::flush_output(vm);
        // SAFETY: neither call touches memory.
        let outcome = check(unsafe { if signal < 0 { libc::killpg(pid, -signal) } else { libc::kill(pid, signal) } });
        outcome.map(drop).map_err(|error| os_error(vm, error, ""))
    }
}
