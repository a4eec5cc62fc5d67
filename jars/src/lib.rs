//! Java libraries by their Maven coordinates: `require_jar`, `--jar` and a project's `Jarfile`.
//!
//! `jars.rb` decides what is wanted and remembers the answers. `Resolver.java` asks Maven Resolver, whose jars are
//! carried here, and runs only when there is no answer yet.

#![forbid(unsafe_code)]

use jacinth_core::objects;
use jacinth_runtime::{
    Args, Array, Builtin, CompileOptions, Encoding, Extension, MethodBody, Result, Str, Value, Visibility, Vm,
    ruby_class,
};
use std::cell::RefCell;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

static RESOLVER: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/jars.rs"));

/// What the command line asks for.
#[derive(Clone, Default)]
pub struct Settings {
    pub coordinates: Vec<String>,
    pub is_offline: bool,
    /// Where the search for a `Jarfile` starts.
    pub project: PathBuf,
}

#[derive(Default)]
struct Jars(RefCell<Settings>);

impl Extension for Jars {}

fn load(vm: &Vm) -> Result<()> {
    Natives::define(vm);
    let options = CompileOptions { path: b"<internal:jars>", core: true, ..CompileOptions::default() };
    vm.run_source(include_bytes!("../jars.rb"), &options).map(drop)
}

fn call(vm: &Vm, name: &'static str, values: &[Value]) -> Result<Value> {
    objects::require(vm, Path::new("java"))?;
    objects::require(vm, Path::new("jacinth/jars"))?;
    vm.call(vm.module_at("Java::Jars"), name, values)
}

/// The nearest that belongs to the owner of `start`: one that somebody has left in `/tmp` is not the project's.
fn find_jarfile(start: &Path) -> Option<PathBuf> {
    let owner = start.metadata().ok()?.uid();
    let is_own = |file: &PathBuf| file.metadata().is_ok_and(|status| status.is_file() && status.uid() == owner);
    start.ancestors().map(|folder| folder.join("Jarfile")).find(is_own)
}

fn use_jarfile(vm: &Vm) -> Result<()> {
    let project = vm.extension::<Jars>().0.borrow().project.clone();
    let Some(file) = project.canonicalize().ok().and_then(|project| find_jarfile(&project)) else { return Ok(()) };
    call(vm, "use_jarfile", &[Str::from_bytes(vm, file.as_os_str().as_bytes(), Encoding::UTF_8).into()]).map(drop)
}

/// Defines `require_jar`, and adds the libraries that the command line names. The `Jarfile` waits for Java's first use.
pub fn install(vm: &Vm, settings: Settings) -> Result<()> {
    let coordinates = settings.coordinates.clone();
    vm.extension::<Jars>().0.replace(settings);
    objects::provide_feature(vm, "jacinth/jars", load);
    objects::provide_feature(vm, "jar_dependencies", |_| Ok(()));
    jacinth_jbridge::after_loading(vm, use_jarfile);
    let function = Rc::new(|vm: &Vm, _, _, args: &Args<'_>| call(vm, "require_jar", args.values()));
    let body = MethodBody::Closure { function, state: Value::NIL, arity: -1 };
    vm.class(Builtin::Kernel).add_method(vm, "require_jar", Visibility::Private, body);
    if coordinates.is_empty() {
        return Ok(());
    }
    call(vm, "use", &[Array::collect(vm, coordinates.into_iter().map(|text| vm.value(text))).into()]).map(drop)
}

#[ruby_class("Primitive")]
impl Natives {
    #[method]
    fn jars_are_offline(vm: &Vm) -> bool {
        vm.extension::<Jars>().0.borrow().is_offline
    }

    #[method]
    fn resolver_jars(vm: &Vm) -> Array {
        Array::collect(vm, RESOLVER.iter().map(|jar| Str::from_bytes(vm, jar, Encoding::BINARY)))
    }
}
