//! The system calls on paths, on which core Ruby builds File.

use super::io::try_io;
use super::path::{PathText, Pathname, path_string};
use super::polling::check;
use super::stream::borrow_file;
use super::{glob, os_error, to_int};
use crate::text::transcode_if_possible;
use jacinth_runtime::{Array, Builtin, CodeRange, Nilable, Rest, Result, Str, Value, Vm, ruby_class};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

pub(super) fn define(vm: &Vm) {
    vm.define_class("File", Builtin::IO);
    let constants = vm.define_module("File::Constants");
    vm.class(Builtin::IO).include(vm, constants);
    let flags = [
        ("RDONLY", libc::O_RDONLY),
        ("WRONLY", libc::O_WRONLY),
        ("RDWR", libc::O_RDWR),
        ("APPEND", libc::O_APPEND),
        ("CREAT", libc::O_CREAT),
        ("EXCL", libc::O_EXCL),
        ("TRUNC", libc::O_TRUNC),
        ("NONBLOCK", libc::O_NONBLOCK),
        ("NOCTTY", libc::O_NOCTTY),
        ("NOFOLLOW", libc::O_NOFOLLOW),
        ("SYNC", libc::O_SYNC),
        ("DSYNC", libc::O_DSYNC),
        ("BINARY", 0),
        ("SHARE_DELETE", 0),
        ("LOCK_SH", libc::LOCK_SH),
        ("LOCK_EX", libc::LOCK_EX),
        ("LOCK_NB", libc::LOCK_NB),
        ("LOCK_UN", libc::LOCK_UN),
        ("FNM_SYSCASE", 0),
        ("FNM_SHORTNAME", 0),
        ("FNM_NOESCAPE", glob::NO_ESCAPE),
        ("FNM_PATHNAME", glob::PATHNAME),
        ("FNM_DOTMATCH", glob::DOT_MATCH),
        ("FNM_CASEFOLD", glob::CASE_FOLD),
        ("FNM_EXTGLOB", glob::EXT_GLOB),
    ];
    flags.into_iter().for_each(|(name, flag)| constants.define_constant(vm, name, flag));
    #[cfg(target_os = "linux")]
    [("RSYNC", libc::O_RSYNC), ("NOATIME", libc::O_NOATIME), ("DIRECT", libc::O_DIRECT), ("TMPFILE", libc::O_TMPFILE)]
        .into_iter()
        .for_each(|(name, flag)| constants.define_constant(vm, name, flag));
    Files::define(vm);
    Primitives::define(vm);
}

/// In the order that `File::Stat` expects, with times in nanoseconds.
fn stat_fields(vm: &Vm, stat: &Metadata) -> Array {
    let (mode, uid, gid) = (stat.mode().into(), stat.uid().into(), stat.gid().into());
    let numbers =
        [stat.dev(), stat.ino(), mode, stat.nlink(), uid, gid, stat.rdev(), stat.size(), stat.blksize(), stat.blocks()];
    let times =
        [(stat.atime(), stat.atime_nsec()), (stat.mtime(), stat.mtime_nsec()), (stat.ctime(), stat.ctime_nsec())];
    let times = times.map(|(seconds, rest)| i128::from(seconds) * 1_000_000_000 + i128::from(rest));
    let birth = stat.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let devices =
        [stat.dev(), stat.rdev()].map(|device| [libc::major(device as _), libc::minor(device as _)].map(i128::from));
    let all = numbers.map(i128::from).into_iter().chain(times).chain(devices.into_iter().flatten());
    Array::collect(vm, all.chain(birth.map(|since| since.as_nanos() as i128)).map(|number| vm.wide_integer(number)))
}

/// A user or a group; nil and -1 leave it as it is.
pub(super) fn identity(id: Nilable<i64>) -> Option<u32> {
    id.0.and_then(|id| u32::try_from(id).ok())
}

/// Gives the number of paths.
fn on_each(vm: &Vm, paths: Rest<'_>, call: impl Fn(&Pathname) -> io::Result<()> + Sync) -> Result<usize> {
    for &path in paths {
        let path: Pathname = vm.coerce(path)?;
        path.call(vm, "apply2files", |_| call(&path))?;
    }
    Ok(paths.len())
}

fn on_pair(
    vm: &Vm,
    [from, to]: [&Pathname; 2],
    function: &str,
    call: impl FnOnce() -> io::Result<()> + Send,
) -> Result<i32> {
    let detail = || format!(" @ {function} - ({}, {})", from.given().display(), to.given().display());
    vm.blocking(call).map(|()| 0).map_err(|error| os_error(vm, error, &detail()))
}

/// What the system says of a path or an IO. Without the name of a `function` to blame, a failure gives `None`.
fn metadata(vm: &Vm, file: Value, follows_links: bool, function: Option<&str>) -> Result<Option<Metadata>> {
    if let Some(io) = if follows_links { try_io(vm, file)? } else { None } {
        return io.settled(vm, |fd| borrow_file(fd).metadata()).map(Some);
    }
    let path: Pathname = vm.coerce(file)?;
    match (
        vm.blocking(|| if follows_links { fs::metadata(&path.real) } else { fs::symlink_metadata(&path.real) }),
        function,
    ) {
        (Err(error), Some(function)) => Err(path.error(vm, error, function)),
        (outcome, _) => Ok(outcome.ok()),
    }
}

/// `path` without links or dots. Only its last name may be missing, and only where that is allowed.
fn real_path(mut real: PathBuf, path: &Path, may_be_new: bool, links_left: &mut u32) -> io::Result<PathBuf> {
    let mut parts = path.components().peekable();
    while let Some(part) = parts.next() {
        let may_be_new = may_be_new && parts.peek().is_none();
        match part {
            Component::ParentDir => _ = real.pop(),
            Component::CurDir => {}
            _ => match fs::read_link(real.join(part)) {
                Ok(target) => {
                    *links_left = links_left.checked_sub(1).ok_or(io::Error::from_raw_os_error(libc::ELOOP))?;
                    real = real_path(real, &target, may_be_new, links_left)?;
                }
                Err(error) if error.kind() == io::ErrorKind::InvalidInput => real.push(part),
                Err(error) if error.kind() == io::ErrorKind::NotFound && may_be_new => real.push(part),
                Err(error) => return Err(error),
            },
        }
    }
    Ok(real)
}

fn resolve(vm: &Vm, name: Str, base: Option<Nilable<PathText>>, may_be_new: bool) -> Result<Str> {
    let base = base.and_then(|given| given.0).filter(|_| !name.bytes().starts_with(b"/"));
    let joined = base.map(|base| vm.call(vm.module_at("File"), "join", &[base.0.into(), name.into()]));
    let path = Pathname::new(vm, joined.map_or(Ok(name), |joined| vm.coerce(joined?))?);
    let real = path.call(vm, "rb_realpath_internal", |path| {
        let start = if path.is_absolute() { PathBuf::new() } else { std::env::current_dir()? };
        real_path(start, path, may_be_new, &mut 40)
    })?;
    let text = transcode_if_possible(vm, path_string(vm, real), Some(name.encoding()))?;
    if !may_be_new {
        text.set_encoding(name.encoding());
    }
    if text.code_range() == CodeRange::Broken {
        text.set_encoding(crate::text::default_external(vm));
    }
    Ok(text)
}

#[ruby_class("File")]
impl Files {
    #[method(singleton, alias = "unlink")]
    fn delete(vm: &Vm, paths: Rest<'_>) -> Result<usize> {
        on_each(vm, paths, |path| fs::remove_file(&path.real))
    }

    #[method(singleton)]
    fn chmod(vm: &Vm, mode: Value, paths: Rest<'_>) -> Result<usize> {
        let mode = to_int(vm, mode)? as u32;
        on_each(vm, paths, |path| fs::set_permissions(&path.real, fs::Permissions::from_mode(mode)))
    }

    #[method(singleton)]
    fn lchmod(vm: &Vm, mode: Value, paths: Rest<'_>) -> Result<usize> {
        let mode = to_int(vm, mode)? as libc::mode_t;
        on_each(vm, paths, |path| {
            // SAFETY: the path is a C string that outlives the call.
            check(unsafe { libc::fchmodat(libc::AT_FDCWD, path.to_c().as_ptr(), mode, libc::AT_SYMLINK_NOFOLLOW) })
                .map(drop)
        })
    }

    #[method(singleton)]
    fn chown(vm: &Vm, owner: Nilable<i64>, group: Nilable<i64>, paths: Rest<'_>) -> Result<usize> {
        on_each(vm, paths, |path| std::os::unix::fs::chown(&path.real, identity(owner), identity(group)))
    }

    #[method(singleton)]
    fn lchown(vm: &Vm, owner: Nilable<i64>, group: Nilable<i64>, paths: Rest<'_>) -> Result<usize> {
        on_each(vm, paths, |path| std::os::unix::fs::lchown(&path.real, identity(owner), identity(group)))
    }

    #[method(singleton)]
    fn rename(vm: &Vm, from: Pathname, to: Pathname) -> Result<i32> {
        on_pair(vm, [&from, &to], "rb_file_s_rename", || fs::rename(&from.real, &to.real))
    }

    #[method(singleton)]
    fn link(vm: &Vm, from: Pathname, to: Pathname) -> Result<i32> {
        on_pair(vm, [&from, &to], "rb_file_s_link", || fs::hard_link(&from.real, &to.real))
    }

    #[method(singleton)]
    fn symlink(vm: &Vm, from: Pathname, to: Pathname) -> Result<i32> {
        on_pair(vm, [&from, &to], "rb_file_s_symlink", || std::os::unix::fs::symlink(from.given(), &to.real))
    }

    #[method(singleton)]
    fn readlink(vm: &Vm, path: Pathname) -> Result<Str> {
        path.call(vm, "rb_readlink", |path| fs::read_link(path)).map(|target| path_string(vm, target))
    }

    #[method(singleton)]
    fn realpath(vm: &Vm, path: PathText, base: Option<Nilable<PathText>>) -> Result<Str> {
        resolve(vm, path.0, base, false)
    }

    #[method(singleton)]
    fn realdirpath(vm: &Vm, path: PathText, base: Option<Nilable<PathText>>) -> Result<Str> {
        resolve(vm, path.0, base, true)
    }

    #[method(singleton)]
    fn truncate(vm: &Vm, path: Pathname, len: i64) -> Result<i32> {
        // SAFETY: the path is a C string that outlives the call.
        path.call(vm, "rb_file_s_truncate", |_| check(unsafe { libc::truncate(path.to_c().as_ptr(), len) }))
    }

    #[method(singleton)]
    fn size(vm: &Vm, file: Value) -> Result<Option<u64>> {
        Ok(metadata(vm, file, true, Some("rb_file_s_size"))?.map(|stat| stat.size()))
    }

    #[method(singleton)]
    fn mkfifo(vm: &Vm, path: Pathname, mode: Option<i64>) -> Result<i32> {
        path.call(vm, "rb_file_s_mkfifo", |_| {
            // SAFETY: the path is a C string that outlives the call.
            check(unsafe { libc::mkfifo(path.to_c().as_ptr(), mode.unwrap_or(0o666) as libc::mode_t) })
        })
    }

    #[method(singleton)]
    fn umask(mask: Option<i64>) -> u32 {
        // SAFETY: the calls touch no memory.
        unsafe {
            let former = libc::umask(mask.unwrap_or(0o077) as libc::mode_t);
            if mask.is_none() {
                libc::umask(former);
            }
            former as u32
        }
    }
}

#[ruby_class("Primitive")]
impl Primitives {
    #[method(hidden)]
    fn stat(vm: &Vm, file: Value, follows_links: bool, function: Nilable<Str>) -> Result<Option<Array>> {
        Ok(metadata(vm, file, follows_links, function.0.map(Str::text).as_deref())?.map(|stat| stat_fields(vm, &stat)))
    }

    /// The type and permissions of a file, or zero where there is none.
    #[method(hidden)]
    fn file_mode(vm: &Vm, file: Value, follows_links: bool) -> Result<u32> {
        Ok(metadata(vm, file, follows_links, None)?.map_or(0, |stat| stat.mode()))
    }

    #[method(hidden)]
    fn may_access(vm: &Vm, path: Pathname, mode: i64, is_real: bool) -> bool {
        let flags = if is_real { 0 } else { libc::AT_EACCESS };
        // SAFETY: the path is a C string that outlives the call.
        vm.blocking(|| unsafe { libc::faccessat(libc::AT_FDCWD, path.to_c().as_ptr(), mode as i32, flags) == 0 })
    }

    #[method(hidden)]
    fn set_file_times(
        vm: &Vm,
        follows_links: bool,
        accessed: Value,
        modified: Value,
        paths: Rest<'_>,
    ) -> Result<usize> {
        let flags = if follows_links { 0 } else { libc::AT_SYMLINK_NOFOLLOW };
        let times = [accessed, modified].map(|time| super::time_to_nanoseconds(time).unwrap_or(0));
        let times = times.map(|time| libc::timespec {
            tv_sec: time.div_euclid(1_000_000_000) as i64,
            tv_nsec: time.rem_euclid(1_000_000_000) as i64,
        });
        on_each(vm, paths, |path| {
            // SAFETY: the path and both times outlive the call.
            check(unsafe { libc::utimensat(libc::AT_FDCWD, path.to_c().as_ptr(), times.as_ptr(), flags) }).map(drop)
        })
    }
}
