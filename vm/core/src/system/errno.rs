//! SystemCallError, and its subclasses under Errno.

use jacinth_runtime::{Builtin, Module, Result, Str, Unwind, Value, Vm, ruby_class};
use std::io::{Error, ErrorKind};

macro_rules! codes {
    ($($name:ident)*) => { &[$((stringify!($name), libc::$name)),*] };
}

/// Of two names for one number, the first names the class.
const CODES: &[(&str, i32)] = codes!(
    EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN EWOULDBLOCK ENOMEM EACCES EFAULT ENOTBLK EBUSY
    EEXIST EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG ENOSPC ESPIPE EROFS EMLINK EPIPE EDOM
    ERANGE EDEADLK ENAMETOOLONG ENOLCK ENOSYS ENOTEMPTY ELOOP ENOMSG EIDRM ENODATA ETIME EPROTO EBADMSG EOVERFLOW EILSEQ
    ENOTSOCK EDESTADDRREQ EMSGSIZE EPROTOTYPE ENOPROTOOPT EPROTONOSUPPORT ESOCKTNOSUPPORT EOPNOTSUPP ENOTSUP
    EPFNOSUPPORT EAFNOSUPPORT EADDRINUSE EADDRNOTAVAIL ENETDOWN ENETUNREACH ENETRESET ECONNABORTED ECONNRESET ENOBUFS
    EISCONN ENOTCONN ESHUTDOWN ETIMEDOUT ECONNREFUSED EHOSTDOWN EHOSTUNREACH EALREADY EINPROGRESS ESTALE EDQUOT ECANCELED
    ENOSTR ENOSR EREMOTE ENOLINK EMULTIHOP EUSERS ETOOMANYREFS EOWNERDEAD ENOTRECOVERABLE
);
#[cfg(target_os = "linux")]
const OWN_CODES: &[(&str, i32)] = codes!(
    EDEADLOCK ECHRNG EL2NSYNC EL3HLT EL3RST ELNRNG EUNATCH ENOCSI EL2HLT EBADE EBADR EXFULL ENOANO EBADRQC EBADSLT EBFONT
    ENONET ENOPKG EADV ESRMNT ECOMM EDOTDOT ENOTUNIQ EBADFD EREMCHG ELIBACC ELIBBAD ELIBSCN ELIBMAX ELIBEXEC ERESTART
    ESTRPIPE EUCLEAN ENOTNAM ENAVAIL EISNAM EREMOTEIO ENOMEDIUM EMEDIUMTYPE ENOKEY EKEYEXPIRED EKEYREVOKED EKEYREJECTED
    ERFKILL EHWPOISON
);
#[cfg(not(target_os = "linux"))]
const OWN_CODES: &[(&str, i32)] = &[];

/// Programs name these in `rescue` clauses for other systems. They stand for NOERROR.
const FOREIGN_NAMES: &str = "EAUTH EBADARCH EBADEXEC EBADMACHO EBADRPC ECAPMODE EDEVERR EDOOFUS EFTYPE EIPSEC ELAST \
    ENEEDAUTH ENOATTR ENOPOLICY ENOTCAPABLE EPROCLIM EPROCUNAVAIL EPROGMISMATCH EPROGUNAVAIL EPWROFF EQFULL ERPCMISMATCH \
    ESHLIBVERS";

pub(super) fn define(vm: &Vm) {
    let errno = vm.define_module("Errno");
    let mut classes = [None::<Module>; 256];
    let foreign = FOREIGN_NAMES.split(' ').map(|name| (name, 0));
    for (name, code) in [("NOERROR", 0)].iter().chain(CODES).chain(OWN_CODES).copied().chain(foreign) {
        let class = *classes[code as usize].get_or_insert_with(|| {
            let class = vm.pin(Module::new_class(vm, vm.class(Builtin::SystemCallError)));
            class.define_constant(vm, "Errno", code);
            class
        });
        errno.define_constant(vm, name, class);
    }
    Methods::define(vm);
}

fn class_for(vm: &Vm, code: i32) -> Module {
    let name = [("NOERROR", 0)].iter().chain(CODES).chain(OWN_CODES).find(|known| known.1 == code).map(|known| known.0);
    name.map_or(vm.class(Builtin::SystemCallError), |name| vm.module_at(&format!("Errno::{name}")))
}

fn describe(code: i32) -> String {
    let text = Error::from_raw_os_error(code).to_string();
    text.rsplit_once(" (os error").map_or(&*text, |(text, _)| text).to_owned()
}

/// Raises the Errno for a failed system call. `detail` follows the system's words, as in ` - path`.
#[cold]
pub fn os_error(vm: &Vm, error: Error, detail: &str) -> Unwind {
    let code = error.raw_os_error().unwrap_or(match error.kind() {
        ErrorKind::InvalidInput => libc::EINVAL,
        ErrorKind::NotFound => libc::ENOENT,
        ErrorKind::OutOfMemory => libc::ENOMEM,
        _ => libc::EIO,
    });
    vm.error_with(class_for(vm, code), describe(code) + detail, &[("%errno", code.into())])
}

#[cold]
pub(super) fn errno(vm: &Vm, code: i32) -> Unwind {
    os_error(vm, Error::from_raw_os_error(code), "")
}

#[ruby_class("SystemCallError")]
impl Methods {
    /// An Errno class also stands for any object that has its number.
    #[method("===", singleton)]
    fn case_equal(vm: &Vm, this: Module, object: Value) -> Result<bool> {
        if vm.is_a(object, this) || this == vm.class(Builtin::SystemCallError) {
            return Ok(vm.is_a(object, this));
        }
        let Some(theirs) = vm.try_call(object, "errno", &[])? else { return Ok(false) };
        Ok(!vm.is_a(object, Builtin::Exception)
            && vm.equal(theirs, vm.call(this, "const_get", &[vm.symbol("Errno").into()])?)?)
    }

    #[method(private)]
    fn initialize(
        vm: &Vm,
        this: Value,
        message: Option<Value>,
        second: Option<Value>,
        third: Option<Value>,
    ) -> Result<()> {
        let class = vm.real_class_of(this);
        let is_generic = class == vm.class(Builtin::SystemCallError);
        let (message, code, function) = match (message, second) {
            _ if !is_generic => {
                let own = class.lineage().find_map(|class| class.own_constant(vm.symbol("Errno")));
                (message, own.map(|constant| constant.value).filter(|code| !code.is_heap()), second)
            }
            (None, _) => return vm.check_arity(0, 1, 3),
            (Some(code), None) if code.as_fixnum().is_some() => (None, Some(code), None),
            _ => (message, second, third),
        };
        let code =
            code.and_then(Value::non_nil).map(|code| vm.coerce::<i64>(code)).transpose()?.map(|code| code as i32);
        if let Some(code) = code.filter(|_| is_generic) {
            vm.set_class(this, class_for(vm, code));
        }
        let text = Str::new(vm, &code.map_or("unknown error".into(), describe));
        if let Some(message) = message.and_then(Value::non_nil) {
            if let Some(function) = function.and_then(Value::non_nil) {
                text.append_bytes(vm, format!(" @ {}", vm.to_s(function)?.text()).as_bytes());
            }
            text.append_bytes(vm, b" - ");
            text.append(vm, vm.coerce(message)?)?;
        }
        vm.init_ivar(this, "%message", text);
        vm.init_ivar(this, "%errno", code);
        Ok(())
    }

    #[method]
    fn errno(vm: &Vm, this: Value) -> Value {
        vm.ivar(this, "%errno")
    }
}
