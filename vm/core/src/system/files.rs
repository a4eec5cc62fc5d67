//! The system calls on paths, on which core Ruby builds File and Dir.

use super::os_error;
use super::path::{Pathname, path_string};
use super::stream::check;
use jacinth_runtime::{Array, Builtin, Nilable, Rest, Result, Str, Value, Vm, ruby_class};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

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
        ("BINARY", 0),
        ("SHARE_DELETE", 0),
        ("LOCK_SH", libc::LOCK_SH),
        ("LOCK_EX", libc::LOCK_EX),
        ("LOCK_NB", libc::LOCK_NB),
        ("LOCK_UN", libc::LOCK_UN),
        ("FNM_SYSCASE", 0),
        ("FNM_NOESCAPE", 1),
        ("FNM_PATHNAME", 2),
        ("FNM_DOTMATCH", 4),
        ("FNM_CASEFOLD", 8),
        ("FNM_EXTGLOB", 16),
    ];
    flags.into_iter().for_each(|(name, flag)| constants.define_constant(vm, name, flag));
    Files::define(vm);
    Primitives::define(vm);
}

/// In the order that `File::Stat` expects, with times in nanoseconds.
pub(super) fn stat_fields(vm: &Vm, stat: &Metadata) -> Array {
    let (mode, uid, gid) = (stat.mode().into(), stat.uid().into(), stat.gid().into());
    let numbers =
        [stat.dev(), stat.ino(), mode, stat.nlink(), uid, gid, stat.rdev(), stat.size(), stat.blksize(), stat.blocks()];
    let times =
        [(stat.atime(), stat.atime_nsec()), (stat.mtime(), stat.mtime_nsec()), (stat.ctime(), stat.ctime_nsec())];
    let times = times.map(|(seconds, rest)| i128::from(seconds) * 1_000_000_000 + i128::from(rest));
    Array::collect(vm, numbers.map(i128::from).into_iter().chain(times).map(|number| vm.wide_integer(number)))
}

fn on_path<T: Send>(
    vm: &Vm,
    path: &Pathname,
    function: &str,
    call: impl FnOnce(&Path) -> io::Result<T> + Send,
) -> Result<T> {
    vm.blocking(|| call(&path.0)).map_err(|error| path.error(vm, error, function))
}

/// Gives the number of paths.
fn on_each(vm: &Vm, paths: Rest<'_>, call: impl Fn(&Pathname) -> io::Result<()> + Sync) -> Result<usize> {
    for &path in paths {
        let path = vm.coerce(path)?;
        on_path(vm, &path, "apply2files", |_| call(&path))?;
    }
    Ok(paths.len())
}

fn on_pair(vm: &Vm, paths: [Pathname; 2], function: &str, call: fn(&Path, &Path) -> io::Result<()>) -> Result<i32> {
    let [from, to] = paths.map(|path| path.0);
    let detail = || format!(" @ {function} - ({}, {})", from.display(), to.display());
    vm.blocking(|| call(&from, &to)).map(|()| 0).map_err(|error| os_error(vm, error, &detail()))
}

#[ruby_class("File")]
impl Files {
    #[method(singleton, alias = "unlink")]
    fn delete(vm: &Vm, paths: Rest<'_>) -> Result<usize> {
        on_each(vm, paths, |path| fs::remove_file(&path.0))
    }

    #[method(singleton)]
    fn chmod(vm: &Vm, mode: i64, paths: Rest<'_>) -> Result<usize> {
        on_each(vm, paths, |path| fs::set_permissions(&path.0, fs::Permissions::from_mode(mode as u32)))
    }

    #[method(singleton)]
    fn chown(vm: &Vm, owner: Nilable<i64>, group: Nilable<i64>, paths: Rest<'_>) -> Result<usize> {
        let [owner, group] = [owner.0, group.0].map(|id| id.and_then(|id| u32::try_from(id).ok()));
        on_each(vm, paths, |path| std::os::unix::fs::chown(&path.0, owner, group))
    }

    #[method(singleton)]
    fn rename(vm: &Vm, from: Pathname, to: Pathname) -> Result<i32> {
        on_pair(vm, [from, to], "rb_file_s_rename", |from, to| fs::rename(from, to))
    }

    #[method(singleton)]
    fn link(vm: &Vm, from: Pathname, to: Pathname) -> Result<i32> {
        on_pair(vm, [from, to], "rb_file_s_link", |from, to| fs::hard_link(from, to))
    }

    #[method(singleton)]
    fn symlink(vm: &Vm, from: Pathname, to: Pathname) -> Result<i32> {
        on_pair(vm, [from, to], "rb_file_s_symlink", |from, to| std::os::unix::fs::symlink(from, to))
    }

    #[method(singleton)]
    fn readlink(vm: &Vm, path: Pathname) -> Result<Str> {
        on_path(vm, &path, "rb_readlink", |path| fs::read_link(path)).map(|target| path_string(vm, target))
    }

    #[method(singleton)]
    fn realpath(vm: &Vm, path: Pathname, base: Option<Nilable<Pathname>>) -> Result<Str> {
        let path = base.and_then(|given| given.0).map_or(path.0.clone(), |base| base.0.join(&path.0));
        on_path(vm, &Pathname(path), "rb_realpath_internal", |path| fs::canonicalize(path))
            .map(|real| path_string(vm, real))
    }

    #[method(singleton)]
    fn mkfifo(vm: &Vm, path: Pathname, mode: Option<i64>) -> Result<i32> {
        on_path(vm, &path, "rb_file_s_mkfifo", |_| {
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
    /// Without the name of a `function` to blame, a failure gives nil.
    #[method(hidden)]
    fn stat(vm: &Vm, path: Pathname, follows_links: bool, function: Nilable<Str>) -> Result<Option<Array>> {
        match (
            vm.blocking(|| if follows_links { fs::metadata(&path.0) } else { fs::symlink_metadata(&path.0) }),
            function.0,
        ) {
            (Err(error), Some(function)) => Err(path.error(vm, error, &function.text())),
            (outcome, _) => Ok(outcome.ok().map(|stat| stat_fields(vm, &stat))),
        }
    }

    #[method(hidden)]
    fn may_access(vm: &Vm, path: Pathname, mode: i64) -> bool {
        // SAFETY: the path is a C string that outlives the call.
        vm.blocking(|| unsafe { libc::access(path.to_c().as_ptr(), mode as i32) == 0 })
    }

    #[method(hidden)]
    fn set_file_times(vm: &Vm, accessed: Value, modified: Value, paths: Rest<'_>) -> Result<usize> {
        let times = [accessed, modified].map(|time| super::time_to_nanoseconds(time).unwrap_or(0));
        let times = times.map(|time| libc::timespec {
            tv_sec: time.div_euclid(1_000_000_000) as i64,
            tv_nsec: time.rem_euclid(1_000_000_000) as i64,
        });
        on_each(vm, paths, |path| {
            // SAFETY: the path and both times outlive the call.
            check(unsafe { libc::utimensat(libc::AT_FDCWD, path.to_c().as_ptr(), times.as_ptr(), 0) }).map(drop)
        })
    }

    #[method(hidden)]
    fn directory_children(vm: &Vm, path: Pathname) -> Result<Array> {
        let list =
            |path: &Path| fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>();
        Ok(Array::collect(vm, on_path(vm, &path, "dir_initialize", list)?.iter().map(|name| path_string(vm, name))))
    }

    #[method(hidden)]
    fn make_directory(vm: &Vm, path: Pathname, mode: i64) -> Result<i32> {
        on_path(vm, &path, "dir_s_mkdir", |path| fs::DirBuilder::new().mode(mode as u32).create(path)).map(|()| 0)
    }

    #[method(hidden)]
    fn remove_directory(vm: &Vm, path: Pathname) -> Result<i32> {
        on_path(vm, &path, "dir_s_rmdir", |path| fs::remove_dir(path)).map(|()| 0)
    }

    #[method(hidden)]
    fn change_directory(vm: &Vm, path: Pathname) -> Result<i32> {
        on_path(vm, &path, "dir_chdir0", |path| std::env::set_current_dir(path)).map(|()| 0)
    }

    #[method(hidden)]
    fn current_directory(vm: &Vm) -> Result<Str> {
        std::env::current_dir().map(|path| path_string(vm, path)).map_err(|error| os_error(vm, error, " - getcwd"))
    }

    /// An empty name stands for the present user.
    #[method(hidden)]
    fn home_directory(vm: &Vm, user: Str) -> Result<Str> {
        let home = if user.is_empty() {
            super::env::variable(vm, "HOME").or_else(|| Some(std::env::home_dir()?.into()))
        } else {
            let accounts = fs::read_to_string("/etc/passwd").unwrap_or_default();
            let mut accounts = accounts.lines().map(|line| line.split(':').collect::<Vec<_>>());
            accounts.find(|fields| fields[0].as_bytes() == user.bytes()).and_then(|fields| Some(fields.get(5)?.into()))
        };
        home.map(|home| path_string(vm, home))
            .ok_or_else(|| vm.argument_error(format!("user {} doesn't exist", user.text())))
    }
}
