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
);

pub(super) fn define(vm: &Vm) {
    let errno = vm.define_module("Errno");
    let mut previous: Option<(i32, Module)> = None;
    for &(name, code) in [("NOERROR", 0)].iter().chain(CODES) {
        let same = previous.filter(|previous| previous.0 == code).map(|previous| previous.1);
        let class = same.unwrap_or_else(|| vm.pin(Module::new_class(vm, vm.class(Builtin::SystemCallError))));
        errno.define_constant(vm, name, class);
        class.define_constant(vm, "Errno", code);
        previous = Some((code, class));
    }
    Methods::define(vm);
}

fn class_for(vm: &Vm, code: i32) -> Module {
    let name = CODES.iter().find(|known| known.1 == code).map(|known| known.0);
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

#[ruby_class("SystemCallError")]
impl Methods {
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
        let mut text = code.map_or("unknown error".into(), describe);
        if let Some(message) = message.and_then(Value::non_nil) {
            if let Some(function) = function.and_then(Value::non_nil) {
                text += &format!(" @ {}", vm.to_s(function)?.text());
            }
            text += &format!(" - {}", vm.coerce::<Str>(message)?.text());
        }
        vm.init_ivar(this, "%message", Str::new(vm, &text));
        vm.init_ivar(this, "%errno", code);
        Ok(())
    }

    #[method]
    fn errno(vm: &Vm, this: Value) -> Value {
        vm.ivar(this, "%errno")
    }
}
