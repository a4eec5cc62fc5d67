//! The working directory, and the system calls on which core Ruby builds Dir.
//!
//! A runtime inside a Java application shares its process, so it keeps a working directory of its own, and every
//! relative path is resolved against that before the system sees it.

use super::path::{Pathname, path_string};
use super::polling::check;
use super::{errno, os_error, to_int};
use crate::text::{default_external, default_internal, to_encoding, transcode_if_possible};
use jacinth_runtime::{Array, Data, Encoding, Extension, Nilable, Result, Str, Trace, Tracer, Value, Vm, ruby_class};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::{fs, io};

/// `None` where it is the process's.
#[derive(Default)]
pub(super) struct WorkingDirectory(pub RefCell<Option<PathBuf>>);

impl Extension for WorkingDirectory {}

/// From now on, `Dir.chdir` affects only this runtime and the children that it starts.
pub fn isolate_working_directory(vm: &Vm, start: PathBuf) {
    vm.extension::<WorkingDirectory>().0.replace(Some(start));
}

pub fn current_directory(vm: &Vm) -> io::Result<PathBuf> {
    vm.extension::<WorkingDirectory>().0.borrow().clone().map_or_else(std::env::current_dir, Ok)
}

/// The path to give the system for one that a program gave.
pub fn resolve_path(vm: &Vm, path: &Path) -> PathBuf {
    let own = vm.extension::<WorkingDirectory>().0.borrow();
    own.as_ref().filter(|_| !path.as_os_str().is_empty()).map_or_else(|| path.into(), |directory| directory.join(path))
}

fn change_directory(vm: &Vm, path: &Path) -> io::Result<()> {
    let own = &vm.extension::<WorkingDirectory>().0;
    if own.borrow().is_none() {
        return std::env::set_current_dir(path);
    }
    // Looking up the dot fails where `chdir(2)` would.
    fs::metadata(path).and_then(|_| fs::metadata(path.join(".")))?;
    own.replace(Some(fs::canonicalize(path)?));
    Ok(())
}

/// An open directory stream, until it is closed.
struct Handle(Cell<Option<NonNull<libc::DIR>>>);

impl Trace for Handle {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

impl Handle {
    fn new(vm: &Vm, stream: *mut libc::DIR) -> io::Result<Data<Handle>> {
        Ok(Data::internal(vm, Handle(Some(NonNull::new(stream).ok_or_else(io::Error::last_os_error)?).into())))
    }

    fn stream(&self, vm: &Vm) -> Result<*mut libc::DIR> {
        self.0.get().map(NonNull::as_ptr).ok_or_else(|| vm.io_error("closed directory"))
    }

    fn close(&self) -> io::Result<i32> {
        // SAFETY: the stream is open, and is forgotten here.
        self.0.take().map_or(Ok(0), |stream| check(unsafe { libc::closedir(stream.as_ptr()) }))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        _ = self.close();
    }
}

/// A name in a directory, in the encoding that the program wants.
fn entry_name(vm: &Vm, name: &[u8], encoding: Nilable<Value>) -> Result<Str> {
    let encoding = encoding.0.map_or(Ok(default_external(vm)), |given| to_encoding(vm, given))?;
    let encoding = if encoding == Encoding::US_ASCII && !name.is_ascii() { Encoding::BINARY } else { encoding };
    transcode_if_possible(vm, Str::from_bytes(vm, name, encoding), default_internal(vm))
}

/// The home of a user, or of the present one.
pub(super) fn home_directory(vm: &Vm, user: &[u8]) -> Result<OsString> {
    if let Some(home) = super::env::variable(vm, "HOME").filter(|_| user.is_empty()) {
        return Ok(home);
    }
    let (name, mut buffer, mut found) =
        (CString::new(user).unwrap_or_default(), vec![0; 16 << 10], std::ptr::null_mut());
    // SAFETY: all zeroes is a valid `passwd`. The calls write only to it, the buffer and `found`, and leave a C string.
    let home = unsafe {
        let mut entry: libc::passwd = std::mem::zeroed();
        match user {
            [] => libc::getpwuid_r(libc::getuid(), &mut entry, buffer.as_mut_ptr(), buffer.len(), &mut found),
            _ => libc::getpwnam_r(name.as_ptr(), &mut entry, buffer.as_mut_ptr(), buffer.len(), &mut found),
        };
        (!found.is_null()).then(|| OsString::from_vec(CStr::from_ptr(entry.pw_dir).to_bytes().into()))
    };
    home.ok_or_else(|| match user {
        [] => vm.argument_error("couldn't find HOME environment -- expanding '~'"),
        _ => vm.argument_error(format!("user {} doesn't exist", String::from_utf8_lossy(user))),
    })
}

#[ruby_class("Primitive")]
impl Primitives {
    #[method(hidden)]
    fn directory_children(vm: &Vm, path: Pathname, encoding: Nilable<Value>) -> Result<Array> {
        let list =
            |path: &Path| fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>();
        let names = path.call(vm, "dir_initialize", list)?;
        Array::try_collect(vm, names.iter().map(|name| entry_name(vm, name.as_bytes(), encoding)))
    }

    #[method(hidden)]
    fn directory_entry(vm: &Vm, name: Str, encoding: Nilable<Value>) -> Result<Str> {
        entry_name(vm, name.bytes(), encoding)
    }

    #[method(hidden)]
    fn make_directory(vm: &Vm, path: Pathname, mode: i64) -> Result<i32> {
        path.call(vm, "dir_s_mkdir", |path| fs::DirBuilder::new().mode(mode as u32).create(path)).map(|()| 0)
    }

    #[method(hidden)]
    fn remove_directory(vm: &Vm, path: Pathname) -> Result<i32> {
        path.call(vm, "dir_s_rmdir", |path| fs::remove_dir(path)).map(|()| 0)
    }

    #[method(hidden)]
    fn change_root(vm: &Vm, path: Pathname) -> Result<i32> {
        path.call(vm, "dir_s_chroot", |path| std::os::unix::fs::chroot(path)).map(|()| 0)
    }

    #[method(hidden)]
    fn change_directory(vm: &Vm, path: Pathname) -> Result<i32> {
        change_directory(vm, &path.real).map(|()| 0).map_err(|error| path.error(vm, error, "dir_chdir0"))
    }

    #[method(hidden)]
    fn change_directory_to_descriptor(vm: &Vm, fd: Value) -> Result<i32> {
        let (fd, is_own) = (to_int(vm, fd)?, vm.extension::<WorkingDirectory>().0.borrow().is_some());
        let outcome = match is_own {
            true => change_directory(vm, Path::new(&format!("/dev/fd/{fd}"))),
            // SAFETY: the call touches no memory.
            false => check(unsafe { libc::fchdir(fd) }).map(drop),
        };
        outcome.map(|()| 0).map_err(|error| os_error(vm, error, " - fchdir"))
    }

    #[method(hidden)]
    fn current_directory(vm: &Vm) -> Result<Str> {
        current_directory(vm).map(|path| path_string(vm, path)).map_err(|error| os_error(vm, error, " - getcwd"))
    }

    /// An empty name stands for the present user.
    #[method(hidden)]
    fn home_directory(vm: &Vm, user: Str) -> Result<Str> {
        home_directory(vm, user.bytes()).map(|home| path_string(vm, home))
    }

    #[method(hidden)]
    fn directory_open(vm: &Vm, path: Pathname) -> Result<Data<Handle>> {
        // SAFETY: the path is a C string that outlives the call.
        let open = || Handle::new(vm, unsafe { libc::opendir(path.to_c().as_ptr()) });
        super::opening::with_descriptors(vm, open).map_err(|error| path.error(vm, error, "dir_initialize"))
    }

    #[method(hidden)]
    fn directory_for_descriptor(vm: &Vm, fd: Value) -> Result<Data<Handle>> {
        // SAFETY: the call touches no memory of ours.
        Handle::new(vm, unsafe { libc::fdopendir(to_int(vm, fd)?) })
            .map_err(|error| os_error(vm, error, " - fdopendir"))
    }

    #[method(hidden)]
    fn directory_read(vm: &Vm, handle: Data<Handle>, encoding: Nilable<Value>) -> Result<Option<Str>> {
        // SAFETY: the stream is open, and its entry holds a C string, which is copied before any other call.
        let name =
            unsafe { libc::readdir(handle.stream(vm)?).as_ref().map(|entry| CStr::from_ptr(entry.d_name.as_ptr())) };
        name.map(CStr::to_owned).map(|name| entry_name(vm, name.to_bytes(), encoding)).transpose()
    }

    #[method(hidden)]
    fn directory_tell(vm: &Vm, handle: Data<Handle>) -> Result<i64> {
        // SAFETY: the stream is open.
        Ok(unsafe { libc::telldir(handle.stream(vm)?) })
    }

    /// Without a position, it goes back to the start.
    #[method(hidden)]
    fn directory_seek(vm: &Vm, handle: Data<Handle>, position: Option<i64>) -> Result<()> {
        let stream = handle.stream(vm)?;
        // SAFETY: the stream is open.
        unsafe { position.map_or_else(|| libc::rewinddir(stream), |position| libc::seekdir(stream, position)) };
        Ok(())
    }

    #[method(hidden)]
    fn directory_descriptor(vm: &Vm, handle: Data<Handle>) -> Result<i32> {
        // SAFETY: the stream is open.
        check(unsafe { libc::dirfd(handle.stream(vm)?) }).map_err(|_| errno(vm, libc::EINVAL))
    }

    #[method(hidden)]
    fn directory_close(vm: &Vm, handle: Data<Handle>) -> Result<()> {
        handle.close().map(drop).map_err(|error| os_error(vm, error, " - closedir"))
    }
}
