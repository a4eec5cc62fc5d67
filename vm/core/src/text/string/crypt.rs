//! `String#crypt`, by the system's library, which is loaded only if a program asks for it.

use crate::system::os_error;
use crate::text::require_ascii_compatible;
use jacinth_runtime::{Encoding, Result, Str, Vm, ruby_class};
use std::ffi::{CStr, CString, c_char};
use std::sync::Mutex;

#[ruby_class("String")]
impl Crypt {
    #[method]
    fn crypt(vm: &Vm, this: Str, salt: Str) -> Result<Str> {
        /// The function gives its result in a buffer of its own.
        static TURN: Mutex<()> = Mutex::new(());
        [this, salt].into_iter().try_for_each(|text| require_ascii_compatible(vm, text))?;
        let salt = CString::new(salt.bytes().split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default();
        if salt.count_bytes() < 2 {
            return Err(vm.argument_error("salt too short (need >=2 bytes)"));
        }
        let key = CString::new(this.bytes()).map_err(|_| vm.argument_error("string contains null byte"))?;
        let _turn = TURN.lock();
        // SAFETY: the function has this signature, takes two C strings, and gives null or one that lasts until its next call.
        unsafe {
            let function = libc::dlsym(libc::dlopen(c"libcrypt.so.1".as_ptr(), libc::RTLD_LAZY), c"crypt".as_ptr());
            let function: Option<extern "C" fn(*const c_char, *const c_char) -> *const c_char> =
                std::mem::transmute(function);
            let function = function.ok_or_else(|| vm.not_implemented("crypt needs libcrypt.so.1"))?;
            let hashed = function(key.as_ptr(), salt.as_ptr());
            if hashed.is_null() {
                return Err(os_error(vm, std::io::Error::last_os_error(), " - crypt"));
            }
            Ok(Str::from_bytes(vm, CStr::from_ptr(hashed).to_bytes(), Encoding::BINARY))
        }
    }
}
