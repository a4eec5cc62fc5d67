//! Starting other processes, and waiting for them. Core Ruby reads the arguments of `spawn`.

use super::directory::WorkingDirectory;
use super::env::Environment;
use super::path::Pathname;
use super::polling::{self, check, watch};
use super::stream::{borrow_file, control, set_nonblocking};
use super::{errno, os_error, to_int};
use jacinth_runtime::{Array, Extension, Global, Hash, Keywords, Nilable, Result, Str, Value, Vm, ruby_class};
use std::cell::RefCell;
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

/// The children that Ruby has started and not reaped. Any others are Java's to wait for.
#[derive(Default)]
struct Children(RefCell<Vec<libc::pid_t>>);

impl Extension for Children {}

pub(super) fn define(vm: &Vm) {
    vm.global("$?").getter.set(Some(|vm| Ok(vm.ivar(vm.current_thread(), "%last_status"))));
    vm.global("$?").setter.set(Some(Global::read_only));
    Primitives::define(vm);
}

/// Has `step` run in the child, between fork and exec.
///
/// # Safety
/// `step` makes only calls that are safe in a signal handler.
unsafe fn prepare(command: &mut Command, step: impl Fn() -> i32 + Send + Sync + 'static) {
    // SAFETY: the caller answers for `step`, and reading `errno` allocates nothing.
    unsafe { command.pre_exec(move || check(step()).map(drop)) };
}

/// Has the child's descriptors be copies of ours, or closed.
fn redirect(command: &mut Command, pairs: &[(i32, Option<i32>)]) -> io::Result<()> {
    let lowest_free = pairs.iter().map(|&(child, _)| child + 1).max().unwrap_or(0).max(3);
    for &(child, parent) in pairs {
        let Some(parent) = parent else {
            // SAFETY: `fcntl` is safe there. The descriptor may be the one that reports a failure to exec.
            unsafe { prepare(command, move || libc::fcntl(child, libc::F_SETFD, libc::FD_CLOEXEC).max(0)) };
            continue;
        };
        let file =
            std::mem::ManuallyDrop::into_inner(borrow_file(control(parent, libc::F_DUPFD_CLOEXEC, lowest_free)?));
        if child <= 2 {
            // Few programs expect a standard stream that does not block.
            set_nonblocking(parent, false)?;
        }
        match child {
            0 => _ = command.stdin(file),
            1 => _ = command.stdout(file),
            2 => _ = command.stderr(file),
            // SAFETY: `dup2` is safe there.
            _ => unsafe { prepare(command, move || libc::dup2(file.as_raw_fd(), child)) },
        }
    }
    Ok(())
}

/// Applies the options that concern the child's own state.
fn configure(vm: &Vm, command: &mut Command, options: Keywords) -> Result<()> {
    let number = |name| options.get(vm, name).and_then(Value::non_nil).map(|value| vm.coerce::<i64>(value)).transpose();
    number("group")?.map(|group| command.process_group(group as i32));
    number("uid")?.map(|user| command.uid(user as u32));
    number("gid")?.map(|group| command.gid(group as u32));
    if let Some(mask) = number("umask")? {
        // SAFETY: `umask` is safe there.
        unsafe { prepare(command, move || libc::umask(mask as libc::mode_t) as i32) };
    }
    for limit in options.get(vm, "limits").and_then(Value::as_array).into_iter().flat_map(Array::iter) {
        let (resource, limit) = super::process::read_limit(vm, vm.coerce::<Array>(limit)?.as_slice())?;
        // SAFETY: `setrlimit` is a bare system call, which only reads the limit.
        unsafe { prepare(command, move || libc::setrlimit(resource as _, &limit)) };
    }
    Ok(())
}

/// Whether a JVM's library is in the process.
pub(super) fn has_jvm() -> bool {
    let name = if cfg!(target_os = "macos") { c"libjvm.dylib" } else { c"libjvm.so" };
    // SAFETY: the name is a C string, and with this flag nothing is loaded.
    !unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_null()
}

/// A descriptor that becomes readable when the child ends, where the system has such a thing.
#[cfg(target_os = "linux")]
fn death_notice(pid: libc::pid_t) -> Option<OwnedFd> {
    use std::os::fd::FromRawFd;
    // SAFETY: the call touches no memory, and gives a descriptor that nothing else owns.
    unsafe { check(libc::syscall(libc::SYS_pidfd_open, pid, 0)).ok().map(|fd| OwnedFd::from_raw_fd(fd as i32)) }
}

#[cfg(not(target_os = "linux"))]
fn death_notice(_: libc::pid_t) -> Option<OwnedFd> {
    None
}

#[ruby_class("Primitive")]
impl Primitives {
    /// `words` are the program, then all of its `argv`. `files` maps the child's descriptors to ours, or to nil.
    #[method(hidden)]
    fn spawn(vm: &Vm, words: Array, changes: Hash, files: Hash, replaces: bool, options: Keywords) -> Result<u32> {
        let word = |value| vm.coerce::<Str>(value).map(|text| OsString::from_vec(text.bytes().into()));
        let words = words.iter().map(word).collect::<Result<Vec<_>>>()?;
        let [program, name, arguments @ ..] = &*words else { return Err(vm.argument_error("no command given")) };
        let mut command = Command::new(program);
        command.arg0(name).args(arguments).env_clear().envs(vm.extension::<Environment>().0.borrow().iter());
        for (name, value) in changes.iter() {
            match value.non_nil() {
                Some(value) => command.env(word(name)?, word(value)?),
                None => command.env_remove(word(name)?),
            };
        }
        let directory = vm.coerce::<Nilable<Pathname>>(options.get(vm, "directory"))?.0.map(|path| path.real);
        directory.or(vm.extension::<WorkingDirectory>().0.borrow().clone()).map(|path| command.current_dir(path));
        configure(vm, &mut command, options)?;
        let number = |value| to_int(vm, value).map(|number| number.clamp(-1, 1 << 20));
        let pair = |(child, parent): (Value, Value)| Ok((number(child)?, parent.non_nil().map(number).transpose()?));
        let pairs = files.iter().map(pair).collect::<Result<Vec<_>>>()?;
        super::flush_output(vm);
        let start = move || {
            redirect(&mut command, &pairs)?;
            if replaces { Err(command.exec()) } else { command.spawn().map(|child| child.id()) }
        };
        let pid = vm.blocking(start).map_err(|error| os_error(vm, error, &format!(" - {}", program.display())))?;
        vm.extension::<Children>().0.borrow_mut().push(pid as libc::pid_t);
        Ok(pid)
    }

    #[method(hidden)]
    fn fork(vm: &Vm) -> Result<i32> {
        if has_jvm() {
            return Err(
                vm.not_implemented("fork is not available once a JVM runs in the process: use spawn or a thread")
            );
        }
        super::flush_output(vm);
        let pid = super::signal::across_fork(vm, || vm.fork()).map_err(|error| os_error(vm, error, " - fork(2)"))?;
        let mut children = vm.extension::<Children>().0.borrow_mut();
        if pid == 0 {
            children.clear();
            polling::forget_alarm();
            crate::numeric::reseed(vm)?;
        } else {
            children.push(pid);
        }
        Ok(pid)
    }

    /// A child's id and status. Never blocking in `waitpid` lets interrupts end the wait.
    #[method(hidden)]
    fn wait_for_child(vm: &Vm, pid: Value, flags: Value) -> Result<Option<Array>> {
        let (pid, flags, children) = (to_int(vm, pid)?, to_int(vm, flags)?, &vm.extension::<Children>().0);
        // SAFETY: the call touches no memory.
        let group_of = |pid| unsafe { libc::getpgid(pid) };
        let is_wanted =
            |&child: &i32| pid == -1 || group_of(child) == if pid == 0 { group_of(0) } else { pid.wrapping_neg() };
        let mut pause = Duration::from_micros(100);
        loop {
            let candidates =
                if pid > 0 { vec![pid] } else { children.borrow().iter().copied().filter(is_wanted).collect() };
            if candidates.is_empty() {
                return Err(errno(vm, libc::ECHILD));
            }
            for &child in &candidates {
                let mut status = 0;
                // SAFETY: the call writes only to `status`.
                let outcome = check(unsafe { libc::waitpid(child, &mut status, flags | libc::WNOHANG) });
                if !matches!(outcome, Ok(0)) {
                    children.borrow_mut().retain(|&other| other != child || libc::WIFSTOPPED(status));
                    outcome.map_err(|error| os_error(vm, error, ""))?;
                    return Ok(Some(Array::collect(vm, [child, status])));
                }
            }
            if flags & libc::WNOHANG != 0 {
                return Ok(None);
            }
            let notices: Vec<_> = candidates.iter().take(64).filter_map(|&child| death_notice(child)).collect();
            let mut watched: Vec<_> = notices.iter().map(|notice| watch(notice.as_raw_fd(), libc::POLLIN)).collect();
            let is_sure = pid > 0 && flags == 0 && !notices.is_empty();
            polling::wait(vm, &mut watched, (!is_sure).then_some(pause), || Ok(()))?;
            pause = (pause * 2).min(Duration::from_millis(20));
        }
    }

    #[method(hidden)]
    fn set_last_status(vm: &Vm, status: Value) -> Value {
        vm.init_ivar(vm.current_thread(), "%last_status", status);
        status
    }

    /// Ends a forked process as the end of its script would, after the block has run.
    #[method(hidden)]
    fn run_and_exit(vm: &Vm, block: jacinth_runtime::Block) -> Result<()> {
        let outcome = vm.call_block(crate::objects::needed(vm, block)?, &[]);
        crate::objects::end_process(vm, crate::objects::finish(vm, outcome))
    }
}
