//! Paths as arguments, and the methods of File that only look at a path's text.

use super::directory::{current_directory, home_directory, resolve_path};
use super::os_error;
use crate::text::{default_external, require_ascii_compatible};
use jacinth_runtime::{Encoding, FromValue, Nilable, Rest, Result, Str, Unwind, Value, Vm, ruby_class};
use std::ffi::{CString, OsStr};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// A String, or what `to_path` gives.
pub(super) struct PathText(pub Str);

impl FromValue for PathText {
    fn from_value(vm: &Vm, value: Value) -> Result<PathText> {
        let converted = if value.as_str().is_some() { None } else { vm.try_call(value, "to_path", &[])? };
        let text: Str = vm.coerce(converted.unwrap_or(value))?;
        require_ascii_compatible(vm, text)?;
        if text.bytes().contains(&0) {
            Err(vm.argument_error("path name contains null byte"))
        } else {
            Ok(PathText(text))
        }
    }
}

/// A path that may be used without the runtime's lock.
pub(super) struct Pathname {
    /// For the system. It ends in the path as it was given.
    pub real: PathBuf,
    given_len: usize,
    encoding: Encoding,
}

impl FromValue for Pathname {
    fn from_value(vm: &Vm, value: Value) -> Result<Pathname> {
        vm.coerce::<PathText>(value).map(|text| Pathname::new(vm, text.0))
    }
}

impl Pathname {
    /// `text` has no null byte.
    pub fn new(vm: &Vm, text: Str) -> Pathname {
        let real = resolve_path(vm, OsStr::from_bytes(text.bytes()).as_ref());
        Pathname { real, given_len: text.len(), encoding: text.encoding() }
    }

    pub fn given(&self) -> &Path {
        let real = self.real.as_os_str().as_bytes();
        OsStr::from_bytes(&real[real.len() - self.given_len..]).as_ref()
    }

    /// `function` is the one that CRuby's message names.
    pub fn error(&self, vm: &Vm, error: io::Error, function: &str) -> Unwind {
        let exception = vm.take_thrown(os_error(vm, error, &format!(" @ {function} - ")));
        if let Some(message) = vm.ivar(exception, "%message").as_str() {
            message.append_bytes(vm, self.given().as_os_str().as_bytes());
            message.set_encoding(self.encoding);
        }
        vm.rethrow(exception)
    }

    /// Runs a system call on the path without the lock.
    pub fn call<T: Send>(
        &self,
        vm: &Vm,
        function: &str,
        call: impl FnOnce(&Path) -> io::Result<T> + Send,
    ) -> Result<T> {
        vm.blocking(|| call(&self.real)).map_err(|error| self.error(vm, error, function))
    }

    pub fn to_c(&self) -> CString {
        CString::new(self.real.as_os_str().as_bytes()).expect("a path has no null byte")
    }
}

/// A path that the system gave.
pub(super) fn path_string(vm: &Vm, path: impl AsRef<OsStr>) -> Str {
    let encoding =
        Some(default_external(vm)).filter(|&external| external != Encoding::US_ASCII || path.as_ref().is_ascii());
    Str::from_bytes(vm, path.as_ref().as_bytes(), encoding.unwrap_or(Encoding::BINARY))
}

fn trim_slashes(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1)]
}

/// What comes before the last name, and that name.
fn split_last(path: &[u8]) -> (&[u8], &[u8]) {
    let path = trim_slashes(path);
    path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1))
}

fn extension(name: &[u8]) -> &[u8] {
    let stem = &name[name.iter().take_while(|&&byte| byte == b'.').count()..];
    &stem[memchr::memrchr(b'.', stem).unwrap_or(stem.len())..]
}

fn join(vm: &Vm, parts: &[Value]) -> Result<Str> {
    let room = parts.iter().map(|part| part.as_str().map_or(16, Str::len) + 1).sum::<usize>().min(4096);
    let out = Str::with_capacity(vm, room, Encoding::BINARY);
    for (index, &part) in parts.iter().enumerate() {
        let part = match part.as_array() {
            Some(list) => {
                let joined = vm.guard_recursion("join", part, Value::NIL, || join(vm, list.as_slice()))?;
                joined.ok_or_else(|| vm.argument_error("recursive array"))?
            }
            None if part
                .as_str()
                .is_some_and(|text| text.encoding().is_ascii_compatible() && text.bytes().contains(&0)) =>
            {
                return Err(vm.argument_error("string contains null byte"));
            }
            None => vm.coerce::<PathText>(part)?.0,
        };
        if index == 0 {
            out.set_encoding(part.encoding());
        }
        if part.bytes().starts_with(b"/") {
            out.keep(0..trim_slashes(out.bytes()).len());
        } else if index > 0 && !out.bytes().ends_with(b"/") {
            out.append_bytes(vm, b"/");
        }
        out.append(vm, part)?;
    }
    Ok(out)
}

fn absolute(vm: &Vm, path: Str, base: Option<Nilable<PathText>>, expands_home: bool) -> Result<Str> {
    let mut rest = path.bytes();
    let start = if expands_home && rest.starts_with(b"~") {
        let user = &rest.split_off(..memchr::memchr(b'/', rest).unwrap_or(rest.len())).unwrap_or_default()[1..];
        let home = path_string(vm, home_directory(vm, user)?);
        if !home.bytes().starts_with(b"/") {
            let whose = if user.is_empty() { String::new() } else { format!(" of {}", String::from_utf8_lossy(user)) };
            return Err(vm.argument_error(format!("non-absolute home{whose}")));
        }
        home
    } else if rest.starts_with(b"/") {
        path.substring(vm, 0..rest.iter().take_while(|&&byte| byte == b'/').count())
    } else if let Some(base) = base.and_then(|given| given.0) {
        absolute(vm, base.0, None, expands_home)?
    } else {
        path_string(vm, current_directory(vm).map_err(|error| os_error(vm, error, " - getcwd"))?)
    };
    let encoding =
        if start.encoding() == Encoding::BINARY { path.encoding() } else { path.compatible_encoding(vm, start)? };
    let root = start.bytes().iter().take_while(|&&byte| byte == b'/').count();
    let mut whole = start.bytes()[..root].to_vec();
    for name in start.bytes().split(|&byte| byte == b'/').chain(rest.split(|&byte| byte == b'/')) {
        match name {
            b"" | b"." => {}
            b".." => whole.truncate(memchr::memrchr(b'/', &whole).unwrap_or(0).max(root)),
            _ => {
                whole.extend((whole.len() > root).then_some(b'/'));
                whole.extend(name);
            }
        }
    }
    Ok(Str::from_bytes(vm, &whole, encoding))
}

#[ruby_class("File")]
impl Paths {
    #[method(singleton)]
    fn path(vm: &Vm, path: PathText) -> Str {
        path.0.dup(vm)
    }

    #[method(singleton)]
    fn basename(vm: &Vm, path: PathText, suffix: Option<Str>) -> Str {
        let name = match split_last(path.0.bytes()).1 {
            b"" => &path.0.bytes()[..path.0.len().min(1)],
            name => name,
        };
        let suffix =
            suffix.map_or(&b""[..], |suffix| if suffix.bytes() == b".*" { extension(name) } else { suffix.bytes() });
        Str::from_bytes(
            vm,
            name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name),
            path.0.encoding(),
        )
    }

    #[method(singleton)]
    fn dirname(vm: &Vm, path: PathText, levels: Option<i64>) -> Result<Str> {
        let (mut rest, levels) = (path.0.bytes(), levels.unwrap_or(1));
        if levels < 0 {
            return Err(vm.argument_error(format!("negative level: {levels}")));
        }
        while rest.starts_with(b"//") {
            rest = &rest[1..];
        }
        let root: &[u8] = if rest.starts_with(b"/") { b"/" } else { b"." };
        (0..levels.min(rest.len() as i64)).for_each(|_| rest = trim_slashes(split_last(rest).0));
        Ok(Str::from_bytes(vm, if rest.is_empty() { root } else { rest }, path.0.encoding()))
    }

    #[method(singleton)]
    fn extname(vm: &Vm, path: PathText) -> Str {
        Str::from_bytes(vm, extension(split_last(path.0.bytes()).1), path.0.encoding())
    }

    #[method(singleton)]
    fn join(vm: &Vm, parts: Rest<'_>) -> Result<Str> {
        join(vm, parts)
    }

    #[method(singleton)]
    fn expand_path(vm: &Vm, path: PathText, base: Option<Nilable<PathText>>) -> Result<Str> {
        absolute(vm, path.0, base, true)
    }

    #[method(singleton)]
    fn absolute_path(vm: &Vm, path: PathText, base: Option<Nilable<PathText>>) -> Result<Str> {
        absolute(vm, path.0, base, false)
    }
}
