//! The pure-Ruby library's place in the load path, and RubyGems, which is loaded only when a program names `Gem` or
//! `gem`, or requires something that an installed gem might have.

use jacinth_core::objects::{Library, provide_constant, provide_library, require};
use jacinth_core::system::environment_variable;
use jacinth_runtime::{Args, Builtin, Encoding, Extension, Result, Str, Value, Vm, ruby_class};
use std::cell::OnceCell;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Libraries of CRuby's that Jacinth does not have.
const ABSENT: [&str; 9] =
    ["continuation", "coverage", "error_highlight", "nkf", "objspace", "prism", "pty", "syntax_suggest", "syslog"];

pub(crate) fn install(vm: &Vm) {
    let library = Library {
        folder: || jacinth_stdlib::home().join("lib"),
        source: |name| jacinth_stdlib::file(&[b"lib/", name.as_os_str().as_bytes()].concat()),
        activate,
        explain,
    };
    provide_library(vm, library);
    provide_constant(vm, "RbConfig", "rbconfig");
    if jacinth_stdlib::remedy().is_none() {
        provide_constant(vm, "Gem", "rubygems");
        provide_constant(vm, "DidYouMean", "did_you_mean");
        Activation::define(vm);
    }
}

/// Where RubyGems would look for installed gems, given the environment.
fn gem_folders(variable: impl Fn(&'static str) -> Option<OsString>) -> Vec<PathBuf> {
    let lists = ["GEM_HOME", "GEM_PATH"].into_iter().filter_map(&variable);
    let mut folders: Vec<_> = lists.flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>()).collect();
    let home = variable("HOME").map(PathBuf::from).unwrap_or_default();
    let data = variable("XDG_DATA_HOME").map_or_else(|| home.join(".local/share"), PathBuf::from);
    folders.extend([home.join(".gem"), data.join("gem")].map(|folder| folder.join("jacinth/4.0.0")));
    folders.retain(|folder| folder.is_dir());
    folders
}

/// The folders with the commands of the standard library and of installed gems.
pub fn command_folders() -> Vec<PathBuf> {
    let homes = std::iter::once(jacinth_stdlib::home().into()).chain(gem_folders(std::env::var_os));
    homes.map(|home| home.join("bin")).collect()
}

/// The names of the installed gems.
#[derive(Default)]
struct Installed(OnceCell<Vec<String>>);

impl Extension for Installed {}

fn installed(vm: &Vm) -> &[String] {
    vm.extension::<Installed>().0.get_or_init(|| {
        let folders = gem_folders(|name| environment_variable(vm, name));
        let specifications =
            folders.iter().flat_map(|folder| folder.join("specifications").read_dir()).flatten().flatten();
        let name = |file: &str| {
            let is_word = |part: &&str| !part.starts_with(|first: char| first.is_ascii_digit());
            file.split('-').take_while(is_word).collect::<Vec<_>>().join("-")
        };
        specifications.map(|entry| name(&entry.file_name().to_string_lossy())).collect()
    })
}

fn activate(vm: &Vm, feature: &Path, is_carried: bool) -> Result<bool> {
    let object = vm.class(Builtin::Object);
    let is_pending = object
        .own_constant(vm.symbol("Gem"))
        .is_some_and(|constant| constant.value.defined().is_none() && constant.loading().is_none());
    if !is_pending {
        return Ok(false);
    }
    let load = || vm.call(object, "const_get", &[vm.symbol("Gem").into()]);
    if !is_carried {
        let has_gems = !gem_folders(|name| environment_variable(vm, name)).is_empty();
        return Ok(has_gems && vm.call(load()?, "try_activate", &[path_text(vm, feature).into()])?.is_truthy());
    }
    // An installed gem of the library's name may be a newer version of it.
    let path = feature.with_extension("");
    let Some(name) =
        installed(vm).iter().find(|name| path.starts_with(name.replace('-', "/")) || path.starts_with(name))
    else {
        return Ok(false);
    };
    load().and_then(|_| vm.call(vm.main(), "gem", &[vm.value(&**name)])).map(Value::is_truthy)
}

fn explain(feature: &Path) -> Option<String> {
    let is_absent = ABSENT.iter().any(|name| feature.with_extension("").starts_with(name));
    jacinth_stdlib::remedy().or(is_absent.then_some("Jacinth does not have this library")).map(String::from)
}

fn path_text(vm: &Vm, path: &Path) -> Str {
    Str::from_bytes(vm, path.as_os_str().as_bytes(), Encoding::UTF_8)
}

pub(crate) fn load_rbconfig(vm: &Vm) -> Result<()> {
    Places::define(vm);
    run_ruby!(vm, "rbconfig")
}

#[ruby_class("Kernel")]
impl Activation {
    /// Stands in for the method that RubyGems defines.
    #[method(private, hidden)]
    fn gem(vm: &Vm, this: Value, args: &Args<'_>) -> Result<Value> {
        vm.class(Builtin::Kernel).remove_method(vm, vm.symbol("gem"));
        require(vm, "rubygems".as_ref())?;
        vm.send(this, vm.symbol("gem"), args)
    }
}

#[ruby_class("Primitive")]
impl Places {
    #[method]
    fn library_home(vm: &Vm) -> Str {
        path_text(vm, jacinth_stdlib::home())
    }
}
