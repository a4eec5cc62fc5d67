//! The system calls behind `socket`. None of them waits: where it would, it gives nil, and core Ruby waits with IO's own
//! methods. Addresses travel as the bytes of their structures.

mod constants;
mod names;

use crate::support::{binary, check};
use jacinth_core::system::os_error;
use jacinth_runtime::{Array, Builtin, Nilable, Result, Str, Value, Vm, ruby_class};
use std::ffi::c_int;
use std::io::{self, ErrorKind};

const NEW_SOCKET: c_int = libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;

pub(crate) fn define(vm: &Vm) -> Result<()> {
    vm.define_class("Socket", vm.define_class("BasicSocket", Builtin::IO));
    constants::define(vm);
    Calls::define(vm);
    names::Lookups::define(vm);
    run_ruby!(vm, "socket/numbers")?;
    run_ruby!(vm, "socket/addrinfo")?;
    run_ruby!(vm, "socket/option")?;
    run_ruby!(vm, "socket/ancillary_data")?;
    run_ruby!(vm, "socket/basic_socket")?;
    run_ruby!(vm, "socket/socket")?;
    run_ruby!(vm, "socket/lookups")?;
    run_ruby!(vm, "socket/servers")?;
    run_ruby!(vm, "socket/ip")?;
    run_ruby!(vm, "socket/unix")
}

fn demand<T>(vm: &Vm, outcome: io::Result<T>, call: &str) -> Result<T> {
    outcome.map_err(|error| os_error(vm, error, &format!(" - {call}")))
}

/// `None` where the call would have had to wait.
fn attempt<T>(vm: &Vm, outcome: io::Result<T>, call: &str) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(None),
        outcome => demand(vm, outcome, call).map(Some),
    }
}

/// Sockets that were never closed give their descriptors back when they are collected.
fn with_descriptor<T>(vm: &Vm, mut open: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    open().or_else(|error| {
        if error.raw_os_error() != Some(libc::EMFILE) {
            return Err(error);
        }
        vm.collect(true);
        open()
    })
}

/// Room for an address or an option's value, and how much of it is used.
#[repr(C, align(8))]
struct Answer([u8; 256], libc::socklen_t);

impl Answer {
    fn new() -> Answer {
        Answer([0; _], 256)
    }

    fn bytes(&self, vm: &Vm) -> Value {
        binary(vm, &self.0[..self.0.len().min(self.1 as usize)]).into()
    }
}

/// The messages in a control buffer, each as its level, its type and its data.
fn controls(vm: &Vm, mut rest: &[u8]) -> Array {
    const HEADER: usize = size_of::<libc::cmsghdr>();
    let all = Array::new(vm);
    while rest.len() >= HEADER {
        // SAFETY: there are enough bytes, and any make a valid header.
        let header = unsafe { rest.as_ptr().cast::<libc::cmsghdr>().read_unaligned() };
        let len = header.cmsg_len.clamp(HEADER, rest.len());
        let data = binary(vm, &rest[HEADER..len]).into();
        all.push(vm, Array::from_slice(vm, &[header.cmsg_level.into(), header.cmsg_type.into(), data]));
        rest = rest.get(len.next_multiple_of(size_of::<usize>())..).unwrap_or_default();
    }
    all
}

fn message(address: *mut [u8], data: &mut libc::iovec, control: *mut [u8]) -> libc::msghdr {
    // SAFETY: zeroes are a valid header.
    let mut header: libc::msghdr = unsafe { std::mem::zeroed() };
    if !address.is_empty() {
        (header.msg_name, header.msg_namelen) = (address.cast(), address.len() as libc::socklen_t);
    }
    if !control.is_empty() {
        (header.msg_control, header.msg_controllen) = (control.cast(), control.len());
    }
    (header.msg_iov, header.msg_iovlen) = (data, 1);
    header
}

#[ruby_class("Primitive")]
impl Calls {
    #[method(hidden)]
    fn socket_open(vm: &Vm, family: i64, kind: i64, protocol: i64) -> Result<c_int> {
        // SAFETY: the call touches no memory.
        let open = || check(unsafe { libc::socket(family as c_int, kind as c_int | NEW_SOCKET, protocol as c_int) });
        demand(vm, with_descriptor(vm, open), "socket(2)")
    }

    #[method(hidden)]
    fn socket_pair(vm: &Vm, family: i64, kind: i64, protocol: i64) -> Result<Array> {
        let (mut pair, kind) = ([0; 2], kind as c_int | NEW_SOCKET);
        // SAFETY: the call writes two descriptors.
        let open = || check(unsafe { libc::socketpair(family as c_int, kind, protocol as c_int, pair.as_mut_ptr()) });
        demand(vm, with_descriptor(vm, open), "socketpair(2)").map(|_| Array::collect(vm, pair))
    }

    /// Binds or connects, and gives the error's number, or zero.
    #[method(hidden)]
    fn socket_attach(fd: i64, address: Str, connects: bool) -> c_int {
        let call = if connects { libc::connect } else { libc::bind };
        // SAFETY: the call reads only the address.
        let outcome = check(unsafe { call(fd as c_int, address.bytes().as_ptr().cast(), address.len() as u32) });
        outcome.err().and_then(|error| error.raw_os_error()).unwrap_or(0)
    }

    #[method(hidden)]
    fn socket_listen(vm: &Vm, fd: i64, backlog: i64) -> Result<c_int> {
        // SAFETY: the call touches no memory.
        demand(vm, check(unsafe { libc::listen(fd as c_int, backlog as c_int) }), "listen(2)")
    }

    #[method(hidden)]
    fn socket_shutdown(vm: &Vm, fd: i64, how: i64) -> Result<c_int> {
        // SAFETY: the call touches no memory.
        demand(vm, check(unsafe { libc::shutdown(fd as c_int, how as c_int) }), "shutdown(2)")
    }

    /// The new descriptor, and its peer's address.
    #[method(hidden)]
    fn socket_accept(vm: &Vm, fd: i64) -> Result<Option<Array>> {
        let mut peer = Answer::new();
        // SAFETY: the call writes no more than it is told there is room for.
        let accept =
            || check(unsafe { libc::accept4(fd as c_int, peer.0.as_mut_ptr().cast(), &mut peer.1, NEW_SOCKET) });
        let accepted = attempt(vm, with_descriptor(vm, accept), "accept(2)")?;
        Ok(accepted.map(|fd| Array::from_slice(vm, &[fd.into(), peer.bytes(vm)])))
    }

    #[method(hidden)]
    fn socket_name(vm: &Vm, fd: i64, of_peer: bool) -> Result<Value> {
        let (call, mut name) = (if of_peer { libc::getpeername } else { libc::getsockname }, Answer::new());
        // SAFETY: the call writes no more than it is told there is room for.
        let outcome = check(unsafe { call(fd as c_int, name.0.as_mut_ptr().cast(), &mut name.1) });
        demand(vm, outcome, if of_peer { "getpeername(2)" } else { "getsockname(2)" }).map(|_| name.bytes(vm))
    }

    #[method(hidden)]
    fn socket_option(vm: &Vm, fd: i64, level: i64, name: i64) -> Result<Value> {
        let (mut value, [fd, level, name]) = (Answer::new(), [fd, level, name].map(|number| number as c_int));
        // SAFETY: the call writes no more than it is told there is room for.
        let outcome = check(unsafe { libc::getsockopt(fd, level, name, value.0.as_mut_ptr().cast(), &mut value.1) });
        demand(vm, outcome, "getsockopt(2)").map(|_| value.bytes(vm))
    }

    #[method(hidden)]
    fn socket_set_option(vm: &Vm, fd: i64, level: i64, name: i64, value: Str) -> Result<c_int> {
        let [fd, level, name] = [fd, level, name].map(|number| number as c_int);
        // SAFETY: the call reads only the value.
        let outcome = unsafe { libc::setsockopt(fd, level, name, value.bytes().as_ptr().cast(), value.len() as u32) };
        demand(vm, check(outcome), "setsockopt(2)")
    }

    /// `call` names it in an error.
    #[method(hidden)]
    fn socket_send(
        vm: &Vm,
        fd: i64,
        data: Str,
        flags: i64,
        address: Nilable<Str>,
        control: Nilable<Str>,
        call: Str,
    ) -> Result<Option<usize>> {
        let bytes = |text: Option<Str>| std::ptr::from_ref(text.map_or(&[][..], Str::bytes)).cast_mut();
        let mut data = libc::iovec { iov_base: bytes(Some(data)).cast(), iov_len: data.len() };
        let header = message(bytes(address.0), &mut data, bytes(control.0));
        // SAFETY: the header points only at slices, which the call only reads.
        let sent =
            unsafe { libc::sendmsg(fd as c_int, &header, flags as c_int | libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL) };
        attempt(vm, check(sent).map(|len| len as usize), &call.text())
    }

    /// The data, the sender's address, the flags and the control messages.
    #[method(hidden)]
    fn socket_receive(vm: &Vm, fd: i64, len: i64, flags: i64, control_len: i64) -> Result<Option<Array>> {
        // No socket holds more than this at once.
        let room = |len: i64| usize::try_from(len.min(64 << 20)).map_err(|_| vm.argument_error("negative length"));
        let (mut buffer, mut control, mut sender) =
            (Vec::<u8>::with_capacity(room(len)?), vec![0; room(control_len)?], Answer::new());
        if flags as c_int & libc::MSG_TRUNC != 0 {
            // A stream then counts bytes that it does not write.
            buffer.resize(room(len)?, 0);
        }
        let mut data = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: room(len)? };
        let mut header = message(&raw mut sender.0, &mut data, &raw mut *control);
        // SAFETY: the header points only at buffers of the lengths that it states.
        let received = unsafe {
            libc::recvmsg(fd as c_int, &mut header, flags as c_int | libc::MSG_DONTWAIT | libc::MSG_CMSG_CLOEXEC)
        };
        let Some(received) = attempt(vm, check(received), "recvfrom(2)")? else { return Ok(None) };
        // SAFETY: the call has written so many bytes, or else they were zeroed.
        unsafe { buffer.set_len(data.iov_len.min(received as usize)) };
        sender.1 = header.msg_namelen;
        let flags = (header.msg_flags & !libc::MSG_CMSG_CLOEXEC).into();
        let parts = [
            binary(vm, &buffer).into(),
            sender.bytes(vm),
            flags,
            controls(vm, &control[..header.msg_controllen]).into(),
        ];
        Ok(Some(Array::from_slice(vm, &parts)))
    }
}
