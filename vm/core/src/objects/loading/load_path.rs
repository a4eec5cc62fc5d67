//! Finding a file in `$LOAD_PATH`.
//!
//! The standard library joins the path only when it is needed, or when a program looks at the path, so that other
//! programs touch no disk for it. In a long path, a listing of each folder saves asking the system about it for each
//! file. A listing only ever lets a search skip a folder that has long been unchanged, and a search that finds
//! nothing is made again without them.

use super::{as_path, bytes, expand, is_explicit, list, path_argument, path_to_str};
use jacinth_runtime::{Extension, FastMap, Result, Vm};
use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// A path with more folders than this uses listings.
const SHORT_PATH: usize = 8;
/// How long what is known of the folders is kept.
const MEMORY: Duration = Duration::from_secs(1);
/// A folder that has changed more lately than this may well change again, and gets no listing.
const QUIET: Duration = Duration::from_secs(10);

/// The pure-Ruby standard library.
#[derive(Clone, Copy)]
pub struct Library {
    pub folder: fn() -> PathBuf,
    /// The text of a file in that folder.
    pub source: fn(&Path) -> Option<&'static [u8]>,
    /// Tries to bring a gem with a feature into the load path, and says whether it did. The flag says that the library
    /// has the feature too.
    pub activate: fn(&Vm, &Path, bool) -> Result<bool>,
    /// Why a feature is missing, where there is more to say.
    pub explain: fn(&Path) -> Option<String>,
}

struct Folder {
    /// Without links, if it exists.
    path: PathBuf,
    listing: OnceCell<Option<HashSet<OsString>>>,
}

#[derive(Default)]
struct State {
    library: Cell<Option<Library>>,
    /// Set once the library has joined the path.
    library_folder: OnceCell<PathBuf>,
    /// By the absolute entries that name them.
    folders: RefCell<FastMap<Box<[u8]>, Rc<Folder>>>,
    folders_since: Cell<Option<Instant>>,
}

impl Extension for State {}

pub fn provide_library(vm: &Vm, library: Library) {
    vm.extension::<State>().library.set(Some(library));
    vm.global("$LOAD_PATH").getter.set(Some(|vm| {
        library_folder(vm);
        Ok(list(vm, "$LOAD_PATH").into())
    }));
}

pub(super) fn library(vm: &Vm) -> Option<Library> {
    vm.extension::<State>().library.get()
}

fn library_folder(vm: &Vm) -> Option<&Path> {
    let library = library(vm)?;
    Some(vm.extension::<State>().library_folder.get_or_init(|| {
        let folder = (library.folder)();
        let entry = path_to_str(vm, &folder);
        // This marks the folders that Ruby itself puts in the path, before which RubyGems puts a gem's.
        vm.init_ivar(entry, "@gem_prelude_index", entry);
        list(vm, "$LOAD_PATH").push(vm, entry);
        folder
    }))
}

pub(super) fn within_library<'a>(vm: &Vm, path: &'a Path) -> Option<&'a Path> {
    path.strip_prefix(vm.extension::<State>().library_folder.get()?).ok()
}

fn carried(vm: &Vm, path: &Path) -> Option<&'static [u8]> {
    (library(vm)?.source)(within_library(vm, path)?)
}

pub(super) fn read(vm: &Vm, path: &Path) -> std::io::Result<Cow<'static, [u8]>> {
    carried(vm, path)
        .map_or_else(|| std::fs::read(crate::system::resolve_path(vm, path)).map(Cow::Owned), |text| Ok(text.into()))
}

fn is_loadable(vm: &Vm, path: &Path) -> bool {
    carried(vm, path).is_some() || path.metadata().is_ok_and(|status| !status.is_dir())
}

impl Folder {
    fn new(vm: &Vm, entry: &Path) -> Rc<Folder> {
        let path = expand(vm, entry);
        Rc::new(Folder { path: path.canonicalize().unwrap_or(path), listing: OnceCell::new() })
    }

    fn may_hold(&self, name: &Path) -> bool {
        let listing = self.listing.get_or_init(|| {
            self.path.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|&age| age > QUIET)?;
            self.path.read_dir().ok()?.map(|entry| Some(entry.ok()?.file_name())).collect()
        });
        listing.as_ref().zip(name.iter().next()).is_none_or(|(listing, first)| listing.contains(first))
    }
}

/// The folders of the path, as it is now.
pub(super) struct LoadPath(Vec<Rc<Folder>>);

impl LoadPath {
    pub fn current(vm: &Vm) -> Result<LoadPath> {
        let state = vm.extension::<State>();
        if state.folders_since.get().is_none_or(|since| since.elapsed() > MEMORY) {
            state.folders.borrow_mut().clear();
            state.folders_since.set(Some(Instant::now()));
        }
        let folder = |entry| {
            let entry = path_argument(vm, entry)?.bytes();
            if let Some(known) = state.folders.borrow().get(entry) {
                return Ok(known.clone());
            }
            let folder = Folder::new(vm, as_path(entry));
            if entry.starts_with(b"/") {
                state.folders.borrow_mut().insert(entry.into(), folder.clone());
            }
            Ok(folder)
        };
        list(vm, "$LOAD_PATH").iter().map(folder).collect::<Result<_>>().map(LoadPath)
    }

    pub fn contains(&self, folder: &Path) -> bool {
        self.0.iter().any(|known| bytes(&known.path) == bytes(folder))
    }

    /// The first file that `name` gives in the path, or by itself if it says where it is.
    pub fn find(&self, vm: &Vm, name: &Path, with_library: bool) -> Option<PathBuf> {
        if is_explicit(name) {
            return Some(expand(vm, name)).filter(|path| is_loadable(vm, path));
        }
        let joined = vm.extension::<State>().library_folder.get();
        let search = |trusts_listings: bool| {
            let is_wanted = |folder: &&Rc<Folder>| match joined {
                Some(library) if bytes(library) == bytes(&folder.path) => with_library,
                _ => !trusts_listings || folder.may_hold(name),
            };
            let mut paths = self.0.iter().filter(is_wanted).map(|folder| folder.path.join(name));
            paths.find(|path| is_loadable(vm, path))
        };
        let found = if self.0.len() > SHORT_PATH { search(true).or_else(|| search(false)) } else { search(false) };
        let in_library = || {
            (library(vm).filter(|_| with_library && joined.is_none())?.source)(name)?;
            Some(library_folder(vm)?.join(name))
        };
        found.or_else(in_library).map(|path| expand(vm, &path))
    }
}
