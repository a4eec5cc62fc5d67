//! Looking up hosts, services and interfaces.

use crate::support::{binary, c_string, c_text, check};
use jacinth_runtime::{Array, Nilable, Result, Str, Unwind, Value, Vm, ruby_class};
use std::ffi::{CStr, CString, c_int};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

/// The C library's lookups cannot be interrupted, so each gets a thread, which an interrupt abandons.
fn in_background<T: Send + 'static>(
    vm: &Vm,
    timeout: Option<f64>,
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let (doorbell, (sender, receiver)) = (vm.current_thread().doorbell.clone(), mpsc::channel());
    let run = move || _ = sender.send(job()).inspect(|()| doorbell.wake());
    super::demand(vm, std::thread::Builder::new().spawn(run), "pthread_create(3)")?;
    let deadline = timeout.and_then(|seconds| Instant::now().checked_add(Duration::try_from_secs_f64(seconds).ok()?));
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        match receiver.try_recv() {
            Ok(answer) => return Ok(answer),
            Err(_) if left.is_some_and(|left| left.is_zero()) => {
                return Err(vm.error_at("IO::TimeoutError", "user specified timeout for a name's lookup"));
            }
            Err(_) => _ = vm.sleep(left)?,
        }
    }
}

fn resolution_error(vm: &Vm, call: &str, code: c_int) -> Unwind {
    // SAFETY: the words are a static C string.
    let words = unsafe { CStr::from_ptr(libc::gai_strerror(code)) }.to_string_lossy();
    vm.error_with(vm.module_at("Socket::ResolutionError"), format!("{call}: {words}"), &[("%error_code", code.into())])
}

struct Found {
    address: Vec<u8>,
    /// The family, type and protocol.
    numbers: [c_int; 3],
    canonical_name: Option<CString>,
}

/// `hints` are the family, type, protocol and flags.
fn addresses(names: &[Option<CString>; 2], hints: [c_int; 4]) -> std::result::Result<Vec<Found>, c_int> {
    let [host, service] = names.each_ref().map(|name| name.as_deref().map_or(null(), CStr::as_ptr));
    // SAFETY: zeroes are valid hints, the names are null or C strings, and the list is read only until it is freed.
    unsafe {
        let (mut wanted, mut list): (libc::addrinfo, _) = (std::mem::zeroed(), null_mut());
        [wanted.ai_family, wanted.ai_socktype, wanted.ai_protocol, wanted.ai_flags] = hints;
        match libc::getaddrinfo(host, service, &wanted, &mut list) {
            0 => {}
            code => return Err(code),
        }
        let entries = std::iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref());
        let found = entries.map(|entry| Found {
            address: std::slice::from_raw_parts(entry.ai_addr.cast(), entry.ai_addrlen as usize).to_vec(),
            numbers: [entry.ai_family, entry.ai_socktype, entry.ai_protocol],
            canonical_name: (!entry.ai_canonname.is_null()).then(|| CStr::from_ptr(entry.ai_canonname).into()),
        });
        let found = found.collect();
        libc::freeaddrinfo(list);
        Ok(found)
    }
}

fn names_of(address: &[u8], flags: c_int) -> std::result::Result<[CString; 2], c_int> {
    let (mut host, mut service) = ([0; 1025], [0; 64]);
    // SAFETY: the call reads only the address, and on success leaves C strings in the buffers.
    unsafe {
        let (start, len) = (address.as_ptr().cast(), address.len() as u32);
        match libc::getnameinfo(start, len, host.as_mut_ptr(), 1025, service.as_mut_ptr(), 64, flags) {
            0 => Ok([host.as_ptr(), service.as_ptr()].map(|name| CStr::from_ptr(name).into())),
            code => Err(code),
        }
    }
}

/// # Safety
/// `address` is null, or one that `getifaddrs` gave.
unsafe fn interface_address(vm: &Vm, address: *const libc::sockaddr) -> Value {
    // SAFETY: the caller's promise; the family says how long the structure is.
    unsafe {
        let len = match address.as_ref().map(|address| c_int::from(address.sa_family)) {
            None => return Value::NIL,
            Some(libc::AF_INET6) => size_of::<libc::sockaddr_in6>(),
            Some(libc::AF_PACKET) => size_of::<libc::sockaddr_ll>(),
            Some(_) => size_of::<libc::sockaddr>(),
        };
        binary(vm, std::slice::from_raw_parts(address.cast(), len)).into()
    }
}

#[ruby_class("Primitive")]
impl Lookups {
    /// Each answer is its address, family, type, protocol and canonical name.
    #[method(hidden)]
    fn socket_addresses(
        vm: &Vm,
        host: Nilable<Str>,
        service: Nilable<Str>,
        hints: Array,
        timeout: Nilable<f64>,
    ) -> Result<Array> {
        let own = |name: Nilable<Str>| name.0.map(|name| c_string(vm, name)).transpose();
        let (names, mut numbers) = ([own(host)?, own(service)?], [0; 4]);
        for (number, hint) in numbers.iter_mut().zip(hints.iter()) {
            *number = vm.coerce::<i64>(hint)? as c_int;
        }
        let [family, kind, protocol, flags] = numbers;
        let found = match addresses(&names, [family, kind, protocol, flags | libc::AI_NUMERICHOST]) {
            Err(libc::EAI_NONAME) if names[0].is_some() => {
                in_background(vm, timeout.0, move || addresses(&names, numbers))?
            }
            found => found,
        };
        let row = |Found { address, numbers: [family, kind, protocol], canonical_name }| {
            let name = vm.value(canonical_name.map(|name: CString| name.to_string_lossy().into_owned()));
            Array::from_slice(vm, &[binary(vm, &address).into(), family.into(), kind.into(), protocol.into(), name])
        };
        Ok(Array::collect(vm, found.map_err(|code| resolution_error(vm, "getaddrinfo(3)", code))?.into_iter().map(row)))
    }

    /// The names of an address's host and service.
    #[method(hidden)]
    fn socket_names(vm: &Vm, address: Str, flags: i64) -> Result<Array> {
        let (address, flags) = (address.bytes().to_vec(), flags as c_int);
        let names = match flags & libc::NI_NUMERICHOST {
            0 => in_background(vm, None, move || names_of(&address, flags))?,
            _ => names_of(&address, flags),
        };
        let names = names.map_err(|code| resolution_error(vm, "getnameinfo", code))?;
        Ok(Array::collect(vm, names.iter().map(|name| Str::new(vm, &name.to_string_lossy()))))
    }

    /// The port of the service with this name, or the name of the one with this port.
    #[method(hidden)]
    fn socket_service(vm: &Vm, key: Value, protocol: Str) -> Result<Value> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let (protocol, name) = (c_string(vm, protocol)?, key.as_str().map(|name| c_string(vm, name)).transpose()?);
        let port = c_int::from((key.as_fixnum().unwrap_or(0) as u16).to_be());
        let _turn = ONE_AT_A_TIME.lock();
        // SAFETY: the names are C strings, and the entry is read before the next query.
        Ok(unsafe {
            match name {
                Some(name) => vm.value(
                    libc::getservbyname(name.as_ptr(), protocol.as_ptr())
                        .as_ref()
                        .map(|entry| u16::from_be(entry.s_port as u16)),
                ),
                None => {
                    libc::getservbyport(port, protocol.as_ptr()).as_ref().map(|entry| c_text(vm, entry.s_name)).into()
                }
            }
        })
    }

    #[method(hidden)]
    fn socket_host_name(vm: &Vm) -> Result<Value> {
        let mut name = [0; 257];
        // SAFETY: the call leaves the last zero alone.
        unsafe {
            super::demand(vm, check(libc::gethostname(name.as_mut_ptr(), 256)), "gethostname(3)")
                .map(|_| c_text(vm, name.as_ptr()))
        }
    }

    /// Each is its name, index, flags, address, mask, and the address for broadcasts or of the other end.
    #[method(hidden)]
    fn socket_interfaces(vm: &Vm) -> Result<Array> {
        let mut list = null_mut();
        // SAFETY: the list is read only until it is freed.
        unsafe {
            super::demand(vm, check(libc::getifaddrs(&mut list)), "getifaddrs(3)")?;
            let rows = std::iter::successors(list.as_ref(), |entry| entry.ifa_next.as_ref()).map(|entry| {
                let [own, mask, other] =
                    [entry.ifa_addr, entry.ifa_netmask, entry.ifa_ifu].map(|address| interface_address(vm, address));
                let index = vm.value(libc::if_nametoindex(entry.ifa_name));
                Array::from_slice(vm, &[c_text(vm, entry.ifa_name), index, vm.value(entry.ifa_flags), own, mask, other])
            });
            let rows = Array::collect(vm, rows);
            libc::freeifaddrs(list);
            Ok(rows)
        }
    }
}
