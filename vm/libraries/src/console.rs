//! A terminal's modes and size, behind `io/console`.

use crate::support::{binary, c_text, check};
use jacinth_core::system::os_error;
use jacinth_runtime::{Array, Nilable, Result, Str, Value, Vm, ruby_class};
use std::ffi::c_int;

pub(crate) fn define(vm: &Vm) -> Result<()> {
    Terminals::define(vm);
    run_ruby!(vm, "console")
}

/// A mode travels through Ruby as the bytes of its structure.
fn decode(vm: &Vm, mode: Str) -> Result<libc::termios> {
    if mode.len() != size_of::<libc::termios>() {
        return Err(vm.argument_error("not a console mode"));
    }
    // SAFETY: there are enough bytes, and any make a valid structure.
    Ok(unsafe { mode.bytes().as_ptr().cast::<libc::termios>().read_unaligned() })
}

fn encode(vm: &Vm, mode: &libc::termios) -> Str {
    // SAFETY: the structure was made from initialised bytes.
    binary(vm, unsafe { std::slice::from_raw_parts((&raw const *mode).cast(), size_of::<libc::termios>()) })
}

fn checked(vm: &Vm, result: c_int) -> Result<()> {
    check(result).map(drop).map_err(|error| os_error(vm, error, ""))
}

#[ruby_class("Primitive")]
impl Terminals {
    #[method(hidden)]
    fn console_mode(vm: &Vm, fd: i64) -> Result<Str> {
        let mut mode = decode(vm, binary(vm, &[0; size_of::<libc::termios>()]))?;
        // SAFETY: the call writes only the structure.
        checked(vm, unsafe { libc::tcgetattr(fd as c_int, &mut mode) }).map(|()| encode(vm, &mode))
    }

    #[method(hidden)]
    fn console_set_mode(vm: &Vm, fd: i64, mode: Str) -> Result<()> {
        // SAFETY: the call only reads the structure.
        checked(vm, unsafe { libc::tcsetattr(fd as c_int, libc::TCSANOW, &decode(vm, mode)?) })
    }

    #[method(hidden)]
    fn console_raw(vm: &Vm, mode: Str, minimum: i64, tenths: i64, keeps_signals: bool) -> Result<Str> {
        let mut mode = decode(vm, mode)?;
        // SAFETY: the call changes only the structure.
        unsafe { libc::cfmakeraw(&mut mode) };
        mode.c_lflag &= !(libc::ECHOE | libc::ECHOK);
        (mode.c_cc[libc::VMIN], mode.c_cc[libc::VTIME]) = (minimum as u8, tenths as u8);
        if keeps_signals {
            mode.c_iflag |= libc::BRKINT;
            mode.c_lflag |= libc::ISIG;
            mode.c_oflag |= libc::OPOST;
        }
        Ok(encode(vm, &mode))
    }

    #[method(hidden)]
    fn console_cooked(vm: &Vm, mode: Str) -> Result<Str> {
        let mut mode = decode(vm, mode)?;
        mode.c_iflag |= libc::BRKINT | libc::ISTRIP | libc::ICRNL | libc::IXON;
        mode.c_oflag |= libc::OPOST;
        mode.c_lflag |=
            libc::ECHO | libc::ECHOE | libc::ECHOK | libc::ECHONL | libc::ICANON | libc::ISIG | libc::IEXTEN;
        Ok(encode(vm, &mode))
    }

    #[method(hidden)]
    fn console_echo(vm: &Vm, mode: Str, echoes: bool) -> Result<Str> {
        let mut mode = decode(vm, mode)?;
        mode.c_lflag = if echoes { mode.c_lflag | libc::ECHO } else { mode.c_lflag & !(libc::ECHO | libc::ECHONL) };
        Ok(encode(vm, &mode))
    }

    #[method(hidden)]
    fn console_echoes(vm: &Vm, mode: Str) -> Result<bool> {
        Ok(decode(vm, mode)?.c_lflag & libc::ECHO != 0)
    }

    /// The rows and columns, after setting them and the pixels to any `wanted`.
    #[method(hidden)]
    fn console_size(vm: &Vm, fd: i64, wanted: Nilable<Array>) -> Result<Array> {
        let mut size = [0u16; 4];
        for (field, value) in size.iter_mut().zip(wanted.0.into_iter().flat_map(Array::iter)) {
            *field = vm.coerce::<Nilable<i64>>(value)?.0.unwrap_or(0) as u16;
        }
        let request = if wanted.0.is_some() { libc::TIOCSWINSZ } else { libc::TIOCGWINSZ };
        // SAFETY: a `winsize` is these four numbers.
        checked(vm, unsafe { libc::ioctl(fd as c_int, request, size.as_mut_ptr()) })?;
        Ok(Array::collect(vm, [i32::from(size[0]), i32::from(size[1])]))
    }

    #[method(hidden)]
    fn console_discard(vm: &Vm, fd: i64, input: bool, output: bool) -> Result<()> {
        let queues = match (input, output) {
            (true, true) => libc::TCIOFLUSH,
            (true, false) => libc::TCIFLUSH,
            _ => libc::TCOFLUSH,
        };
        // SAFETY: the call touches no memory.
        checked(vm, unsafe { libc::tcflush(fd as c_int, queues) })
    }

    #[method(hidden)]
    fn console_name(vm: &Vm, fd: i64) -> Value {
        let mut name = [0; 1024];
        // SAFETY: on success, the call has left a C string in the buffer.
        unsafe { (libc::ttyname_r(fd as c_int, name.as_mut_ptr(), name.len()) == 0).then(|| c_text(vm, name.as_ptr())) }
            .into()
    }
}
