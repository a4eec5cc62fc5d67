//! The pure-Ruby standard library, carried inside the executable with its licences.
//!
//! `require` reads it from there. Programs also open, list and glob it, so its first use unpacks a copy into a folder
//! that is named after its digest and that only this user can write to. The copy appears whole or not at all.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

static FILES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/files"));
/// Where each file's name starts and ends, and where its text does, in the order of the names.
static INDEX: &[[u32; 4]] = include!(concat!(env!("OUT_DIR"), "/index.rs"));

fn part(start: u32, end: u32) -> &'static [u8] {
    &FILES[start as usize..end as usize]
}

/// The text of a file such as `lib/optparse/time.rb` or `bin/rake`.
pub fn file(name: &[u8]) -> Option<&'static [u8]> {
    let [.., start, end] = INDEX[INDEX.binary_search_by_key(&name, |&[start, end, ..]| part(start, end)).ok()?];
    Some(part(start, end))
}

/// What to do, where the build could not fetch the library.
pub fn remedy() -> Option<&'static str> {
    INDEX.is_empty().then_some(
        "this build has no standard library; with Maven installed, run \
         `cargo clean --release -p jacinth-stdlib && cargo build --release`",
    )
}

/// The folder that holds `lib`, `bin` and `gems`. Where nothing can be written, it does not exist.
pub fn home() -> &'static Path {
    static HOME: OnceLock<PathBuf> = OnceLock::new();
    HOME.get_or_init(|| {
        // SAFETY: the call has no arguments, and cannot fail.
        let user = unsafe { libc::geteuid() };
        let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        let shared = [std::env::temp_dir(), "/dev/shm".into()].map(|folder| folder.join(format!("jacinth-{user}")));
        let mut caches = cache.map(|cache| cache.join("jacinth")).into_iter().chain(shared);
        caches.find_map(|cache| unpack(&cache, user).ok()).unwrap_or_else(|| "/<jacinth>".into())
    })
}

fn unpack(cache: &Path, user: u32) -> io::Result<PathBuf> {
    // With `sudo`, HOME may be another user's, who could not use what this one makes there.
    let nearest = cache.ancestors().find_map(|folder| folder.metadata().ok()).ok_or(io::ErrorKind::NotFound)?;
    if ![user, 0].contains(&nearest.uid()) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
    let status = cache.symlink_metadata()?;
    if !status.is_dir() || status.uid() != user || status.mode() & 0o022 != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let home = cache.canonicalize()?.join(env!("LIBRARY_DIGEST"));
    if home.is_dir() {
        return Ok(home);
    }
    let draft = tempfile::tempdir_in(cache)?;
    let mut made = draft.path().to_path_buf();
    for &[name_start, name_end, start, end] in INDEX {
        let path = draft.path().join(&*String::from_utf8_lossy(part(name_start, name_end)));
        if let Some(folder) = path.parent().filter(|&folder| folder != made) {
            std::fs::create_dir_all(folder)?;
            made = folder.into();
        }
        let text = part(start, end);
        let mode = if text.starts_with(b"#!") { 0o755 } else { 0o644 };
        OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(text)?;
    }
    // Another process may have been quicker, which is as good.
    std::fs::rename(draft.path(), &home).or_else(|error| if home.is_dir() { Ok(()) } else { Err(error) })?;
    Ok(home)
}
