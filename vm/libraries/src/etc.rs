//! What the system says of its users, groups and limits, and the numbers of `fcntl`.

use crate::support::{c_string, c_text, constants, define_constants};
use jacinth_core::system::os_error;
use jacinth_runtime::{Array, Result, Value, Vm, ruby_class};
use std::ffi::c_int;
use std::io::Error;
use std::sync::Mutex;

/// The C library answers these queries in buffers that all threads, and so all runtimes, share.
static DATABASES: Mutex<()> = Mutex::new(());

pub(crate) fn define(vm: &Vm) -> Result<()> {
    let limits = constants!("_":
        _SC_ARG_MAX _SC_CHILD_MAX _SC_CLK_TCK _SC_NGROUPS_MAX _SC_OPEN_MAX _SC_STREAM_MAX _SC_TZNAME_MAX _SC_VERSION
        _SC_PAGESIZE _SC_PAGE_SIZE _SC_HOST_NAME_MAX _SC_LOGIN_NAME_MAX _SC_TTY_NAME_MAX _SC_RE_DUP_MAX
        _SC_SYMLOOP_MAX _SC_LINE_MAX _SC_IOV_MAX _SC_NPROCESSORS_CONF _SC_NPROCESSORS_ONLN _SC_PHYS_PAGES _PC_LINK_MAX
        _PC_MAX_CANON _PC_MAX_INPUT _PC_NAME_MAX _PC_PATH_MAX _PC_PIPE_BUF _PC_CHOWN_RESTRICTED _PC_NO_TRUNC
        _PC_VDISABLE _CS_PATH;
        _SC_AVPHYS_PAGES _CS_GNU_LIBC_VERSION _CS_GNU_LIBPTHREAD_VERSION
    );
    define_constants(vm, vm.define_module("Etc"), limits);
    Queries::define(vm);
    run_ruby!(vm, "etc")
}

pub(crate) fn define_fcntl(vm: &Vm) -> Result<()> {
    let numbers = constants!(
        F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW FD_CLOEXEC F_RDLCK F_UNLCK
        F_WRLCK O_CREAT O_EXCL O_NOCTTY O_TRUNC O_APPEND O_NONBLOCK O_NDELAY O_RDONLY O_RDWR O_WRONLY O_ACCMODE;
        F_SETPIPE_SZ F_GETPIPE_SZ
    );
    let module = vm.define_module("Fcntl");
    define_constants(vm, module, numbers);
    module.define_constant(vm, "VERSION", vm.value("1.3.0").freeze());
    Ok(())
}

/// # Safety
/// `entry` is null, or what the C library has just given.
unsafe fn user(vm: &Vm, entry: *const libc::passwd) -> Option<Array> {
    // SAFETY: the caller's promise.
    unsafe {
        let entry = entry.as_ref()?;
        let texts = [entry.pw_name, entry.pw_passwd, entry.pw_gecos, entry.pw_dir, entry.pw_shell];
        let [name, password, gecos, folder, shell] = texts.map(|text| c_text(vm, text));
        Some(Array::from_slice(
            vm,
            &[name, password, vm.value(entry.pw_uid), vm.value(entry.pw_gid), gecos, folder, shell],
        ))
    }
}

/// # Safety
/// `entry` is null, or what the C library has just given.
unsafe fn group(vm: &Vm, entry: *const libc::group) -> Option<Array> {
    // SAFETY: the caller's promise; the list of members ends in null.
    unsafe {
        let entry = entry.as_ref()?;
        let members = (0..).map(|index| *entry.gr_mem.add(index)).take_while(|name| !name.is_null());
        let members = Array::collect(vm, members.map(|name| c_text(vm, name))).into();
        Some(Array::from_slice(
            vm,
            &[c_text(vm, entry.gr_name), c_text(vm, entry.gr_passwd), vm.value(entry.gr_gid), members],
        ))
    }
}

/// The outcome of `sysconf` and its kin, which give -1 both for failure and for no limit.
fn limit(vm: &Vm, name: &str, query: impl FnOnce() -> i64) -> Result<Option<i64>> {
    errno::set_errno(errno::Errno(0));
    match (query(), Error::last_os_error()) {
        (-1, error) if error.raw_os_error() != Some(0) => Err(os_error(vm, error, &format!(" - {name}"))),
        (answer, _) => Ok((answer != -1).then_some(answer)),
    }
}

#[ruby_class("Primitive")]
impl Queries {
    /// The fields of the user, or group, with this name or number.
    #[method(hidden)]
    fn etc_entry(vm: &Vm, is_group: bool, key: Value) -> Result<Option<Array>> {
        let name = key.as_str().map(|name| c_string(vm, name)).transpose()?;
        let number = if name.is_some() { 0 } else { vm.coerce::<i64>(key)? as u32 };
        let _turn = DATABASES.lock();
        // SAFETY: the names are C strings, and the entries are read before the next query.
        Ok(unsafe {
            match (is_group, name) {
                (false, Some(name)) => user(vm, libc::getpwnam(name.as_ptr())),
                (false, None) => user(vm, libc::getpwuid(number)),
                (true, Some(name)) => group(vm, libc::getgrnam(name.as_ptr())),
                (true, None) => group(vm, libc::getgrgid(number)),
            }
        })
    }

    #[method(hidden)]
    fn etc_entries(vm: &Vm, is_group: bool) -> Array {
        let _turn = DATABASES.lock();
        // SAFETY: each entry is read before the next query.
        unsafe {
            if is_group {
                libc::setgrent()
            } else {
                libc::setpwent()
            }
            let next = || if is_group { group(vm, libc::getgrent()) } else { user(vm, libc::getpwent()) };
            let entries = Array::collect(vm, std::iter::from_fn(next));
            if is_group {
                libc::endgrent()
            } else {
                libc::endpwent()
            }
            entries
        }
    }

    #[method(hidden)]
    fn etc_login(vm: &Vm) -> Value {
        let _turn = DATABASES.lock();
        // SAFETY: the answer is null or a C string.
        unsafe { c_text(vm, libc::getlogin()) }
    }

    #[method(hidden)]
    fn etc_uname(vm: &Vm) -> Array {
        // SAFETY: zeroes are a valid structure, in which the call leaves C strings.
        unsafe {
            let mut names: libc::utsname = std::mem::zeroed();
            libc::uname(&mut names);
            let fields = [&names.sysname, &names.nodename, &names.release, &names.version, &names.machine];
            Array::collect(vm, fields.iter().map(|field| c_text(vm, field.as_ptr())))
        }
    }

    #[method(hidden)]
    fn etc_sysconf(vm: &Vm, name: i64) -> Result<Option<i64>> {
        // SAFETY: the call touches no memory.
        limit(vm, "sysconf", || unsafe { libc::sysconf(name as c_int) })
    }

    #[method(hidden)]
    fn etc_pathconf(vm: &Vm, fd: i64, name: i64) -> Result<Option<i64>> {
        // SAFETY: the call touches no memory.
        limit(vm, "fpathconf", || unsafe { libc::fpathconf(fd as c_int, name as c_int) })
    }

    #[method(hidden)]
    fn etc_confstr(vm: &Vm, name: i64) -> Result<Value> {
        let mut buffer = [0; 4096];
        // SAFETY: the call writes a C string within the buffer, which held one before.
        let len = limit(
            vm,
            "confstr",
            || unsafe { libc::confstr(name as c_int, buffer.as_mut_ptr(), buffer.len()) } as i64 - 1,
        )?;
        // SAFETY: as above.
        Ok(len.map(|_| unsafe { c_text(vm, buffer.as_ptr()) }).into())
    }
}
