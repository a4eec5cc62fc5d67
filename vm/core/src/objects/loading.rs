//! `require` and `load`, of files and of the features that are built in.
//!
//! Core Ruby under `ruby/lazy` is run when one of its constants is first read. Other built-in features, those under
//! `ruby/stdlib` among them, count as if they lay in the load path just before the standard library.

mod features;
mod load_path;

use super::constants::register_autoload;
use features::Features;
use jacinth_runtime::{
    Args, Array, Builtin, Code, CompileOptions, Encoding, Extension, Global, Module, Result, Scope, ScopeKind, Str,
    Unwind, Value, Vm, ruby_class,
};
use load_path::LoadPath;
pub use load_path::{Library, provide_library};
use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

/// Features whose classes are part of the core.
const PRESENT: [&str; 8] = [
    "enumerator.so",
    "thread.rb",
    "fiber.so",
    "rational.so",
    "complex.so",
    "ruby2_keywords.rb",
    "set.rb",
    "pathname.so",
];

/// The constants that core Ruby defines on first use: their holder, their name, and the file under `ruby/lazy`.
const LAZY_CONSTANTS: &[(Builtin, &str, &str)] = &[
    (Builtin::Object, "Monitor", "monitor"),
    (Builtin::Object, "MonitorMixin", "monitor"),
    (Builtin::Object, "Set", "set"),
    (Builtin::Object, "ThreadGroup", "thread_group"),
    (Builtin::Object, "TOPLEVEL_BINDING", "toplevel_binding"),
    (Builtin::Enumerator, "ArithmeticSequence", "arithmetic_sequence"),
    (Builtin::Enumerator, "Chain", "enumerator_combinations"),
    (Builtin::Enumerator, "Lazy", "enumerator_lazy"),
    (Builtin::Enumerator, "Product", "enumerator_combinations"),
];

type FeatureLoader = fn(&Vm) -> Result<()>;
type FileLoader = fn(&Vm, &Path) -> Result<()>;
/// Takes what was asked for, and whether by `require`. Gives that method's result, if it found anything.
type Fallback = fn(&Vm, &Path, bool) -> Result<Option<bool>>;

#[derive(Default)]
struct Loader {
    features: RefCell<Vec<(&'static str, FeatureLoader)>>,
    extensions: RefCell<Vec<(&'static str, FileLoader)>>,
    fallback: Cell<Option<Fallback>>,
    /// What is being required, and by which thread.
    loading: RefCell<Vec<(PathBuf, Value)>>,
    /// The built-in features that have run.
    loaded: RefCell<Vec<PathBuf>>,
    /// The script's path as it was given, and as it was resolved before the directory could change.
    script: RefCell<Option<(Vec<u8>, PathBuf)>>,
}

impl Extension for Loader {}

pub(super) fn define(vm: &Vm) {
    Loading::define(vm);
    Installation::define(vm);
    provide_feature(vm, "monitor", |_| Ok(()));
    for (name, aliases) in [("$LOAD_PATH", &["$:", "$-I"][..]), ("$LOADED_FEATURES", &["$\""])] {
        vm.global(name).store(vm, Array::new(vm));
        vm.global(name).setter.set(Some(Global::read_only));
        aliases.iter().for_each(|&alias| vm.alias_global(alias, name));
    }
    PRESENT.iter().for_each(|name| list(vm, "$LOADED_FEATURES").push(vm, Str::new(vm, name).value().freeze()));
    vm.singleton_class(list(vm, "$LOAD_PATH")).into_iter().for_each(|own| own.define_natives(vm, Resolving::METHODS));
    for &(holder, name, file) in LAZY_CONSTANTS {
        define_lazily(vm, vm.class(holder), name, file);
    }
}

/// Has `ruby/lazy/<file>.rb` run when the constant is first read.
pub(super) fn define_lazily(vm: &Vm, holder: Module, name: &'static str, file: &str) {
    register_autoload(vm, holder, vm.symbol(name), Str::new(vm, &format!("<internal:lazy/{file}>")));
}

/// Has `feature` required when the top-level constant is first read.
pub fn provide_constant(vm: &Vm, name: &'static str, feature: &str) {
    register_autoload(vm, vm.class(Builtin::Object), vm.symbol(name), Str::new(vm, feature));
}

/// Has `require name` run `loader`, once. A name with `.so` is the native half of a library that has a Ruby half too.
pub fn provide_feature(vm: &Vm, name: &'static str, loader: fn(&Vm) -> Result<()>) {
    vm.extension::<Loader>().features.borrow_mut().push((name, loader));
}

/// Has `require` and `load` give files with this extension to `loader`.
pub fn add_require_extension(vm: &Vm, extension: &'static str, loader: fn(&Vm, &Path) -> Result<()>) {
    vm.extension::<Loader>().extensions.borrow_mut().push((extension, loader));
}

/// Has `require` and `load` ask `fallback` for what they cannot find.
pub fn set_load_fallback(vm: &Vm, fallback: Fallback) {
    vm.extension::<Loader>().fallback.set(Some(fallback));
}

pub fn add_load_path(vm: &Vm, directory: &Path) {
    list(vm, "$LOAD_PATH").push(vm, path_to_str(vm, &expand(vm, directory)));
}

pub(super) fn note_script(vm: &Vm, path: &[u8]) {
    let resolved = std::fs::canonicalize(as_path(path)).ok();
    vm.extension::<Loader>().script.replace(resolved.map(|resolved| (path.to_vec(), resolved)));
}

/// Where the source that goes by `path` really is.
pub(super) fn real_path(vm: &Vm, path: &[u8]) -> Option<PathBuf> {
    match &*vm.extension::<Loader>().script.borrow() {
        Some((given, resolved)) if given == path => Some(resolved.clone()),
        _ => std::fs::canonicalize(as_path(path)).ok(),
    }
}

fn list(vm: &Vm, name: &'static str) -> Array {
    vm.global(name).value.get().as_array().unwrap_or_else(|| Array::new(vm))
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn path_to_str(vm: &Vm, path: &Path) -> Str {
    Str::from_bytes(vm, bytes(path), Encoding::UTF_8)
}

pub(super) fn path_argument(vm: &Vm, value: Value) -> Result<Str> {
    let converted = if value.as_str().is_some() { None } else { vm.try_call(value, "to_path", &[])? };
    let path: Str = vm.coerce(converted.unwrap_or(value))?;
    if path.bytes().contains(&0) { Err(vm.argument_error("path name contains null byte")) } else { Ok(path) }
}

/// An absolute path without `~`, `.` or `..`. Links stay.
fn expand(vm: &Vm, path: &Path) -> PathBuf {
    let in_home = path
        .strip_prefix("~")
        .ok()
        .and_then(|rest| Some(Path::new(&crate::system::environment_variable(vm, "HOME")?).join(rest)));
    let mut clean = PathBuf::new();
    for part in in_home
        .or_else(|| std::path::absolute(crate::system::resolve_path(vm, path)).ok())
        .as_deref()
        .unwrap_or(path)
        .components()
    {
        if part == Component::ParentDir {
            clean.pop();
        } else {
            clean.push(part);
        }
    }
    clean
}

/// Whether a name says where its file is, so that the load path plays no part.
fn is_explicit(name: &Path) -> bool {
    name.is_absolute() || [".", "..", "~"].iter().any(|prefix| name.starts_with(prefix))
}

fn file_loader(vm: &Vm, path: &Path) -> Option<FileLoader> {
    let (extension, known) = (path.extension()?, vm.extension::<Loader>().extensions.borrow());
    known.iter().find(|(name, _)| extension == *name).map(|&(_, loader)| loader)
}

enum Source {
    File,
    Native(FeatureLoader),
    Stored(&'static [u8]),
    /// `$LOADED_FEATURES` has it.
    Listed,
}

fn stored(name: &str) -> Option<Source> {
    jacinth_prelude::LIBRARIES.iter().find(|(known, _)| *known == name).map(|(_, stored)| Source::Stored(stored))
}

fn built_in(vm: &Vm, name: &str) -> Option<(PathBuf, Source)> {
    let features = vm.extension::<Loader>().features.borrow();
    let native = features.iter().find(|(known, _)| *known == name).map(|&(_, load)| Source::Native(load));
    let source = native.or_else(|| stored(&format!("stdlib/{name}")))?;
    Some((if name.ends_with(".so") { name.into() } else { format!("{name}.rb").into() }, source))
}

/// What a feature's name stands for, and the key under which it counts as loaded. `known` is what is loaded already.
fn resolve(vm: &Vm, feature: &Path, known: Option<&Features>) -> Result<Option<(PathBuf, Source)>> {
    let text = feature.to_string_lossy();
    if let Some(name) = text.strip_prefix("<internal:").and_then(|rest| rest.strip_suffix('>')) {
        return Ok(stored(name).map(|source| (feature.into(), source)));
    }
    let path = LoadPath::current(vm)?;
    let is_listed = |name: &Path| known.is_some_and(|known| known.provides(vm, name, &path));
    let listed = || Ok(Some((feature.into(), Source::Listed)));
    let file = |found| Ok(Some((found, Source::File)));
    let stem = text.strip_suffix(".rb").or(text.strip_suffix(".so")).unwrap_or(&text);
    let own = built_in(vm, stem);
    if !text.ends_with(".so") && file_loader(vm, feature).is_none() {
        let name = if text.ends_with(".rb") { feature.into() } else { feature.with_added_extension("rb") };
        if is_listed(&name) {
            return listed();
        } else if let Some(found) = path.find(vm, &name, own.is_none()) {
            return file(found);
        }
    }
    let binary = format!("{stem}.so");
    if let Some(found) = own.or_else(|| built_in(vm, &binary)) {
        return Ok(Some(found));
    } else if is_listed(binary.as_ref()) {
        return listed();
    }
    let extensions = vm.extension::<Loader>().extensions.borrow().clone();
    let names = match file_loader(vm, feature) {
        Some(_) => vec![feature.into(), expand(vm, feature)],
        None => extensions.iter().map(|&(extension, _)| feature.with_added_extension(extension)).collect(),
    };
    match names.iter().find_map(|name| path.find(vm, name, false)) {
        Some(found) => file(found),
        None if is_listed(feature) => listed(),
        None => Ok(None),
    }
}

fn is_loaded(vm: &Vm, key: &Path, source: &Source) -> bool {
    match source {
        Source::File => Features::current(vm).has_file(key),
        Source::Listed => true,
        _ => vm.extension::<Loader>().loaded.borrow().iter().any(|known| known == key),
    }
}

/// A thread that did not survive a fork loads nothing.
fn loading_thread(vm: &Vm, key: &Path) -> Option<Value> {
    let is_alive =
        |thread: Value| vm.threads.borrow().iter().any(|&alive| thread == alive.into() && alive.is_alive.get());
    let loading = vm.extension::<Loader>().loading.borrow();
    loading.iter().find(|(known, thread)| known == key && is_alive(*thread)).map(|&(_, thread)| thread)
}

/// Whether a constant's autoload would do nothing here.
pub(super) fn is_loading_or_loaded(vm: &Vm, feature: Value) -> bool {
    if let Some(state) = feature.as_array() {
        return state.at(1) == vm.current_thread().into();
    }
    let known = Some(Features::current(vm));
    let found = feature.as_str().map_or(Ok(None), |feature| resolve(vm, as_path(feature.bytes()), known));
    found.map_err(|unwind| vm.take_thrown(unwind)).ok().flatten().is_some_and(|(key, source)| {
        is_loaded(vm, &key, &source) || loading_thread(vm, &key) == Some(vm.current_thread().into())
    })
}

fn cannot_load(vm: &Vm, path: &Path, reason: Option<String>) -> Unwind {
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    let message = format!("cannot load such file -- {}{reason}", path.display());
    vm.error_with(Builtin::LoadError, message, &[("%path", path_to_str(vm, path).into())])
}

/// Runs a file at the top level, or with `wrapper` to take its definitions.
fn run_file(vm: &Vm, path: &Path, wrapper: Option<Module>) -> Result<()> {
    if let Some(loader) = file_loader(vm, path) {
        return loader(vm, path);
    }
    let source = load_path::read(vm, path).map_err(|_| cannot_load(vm, path, None))?;
    let program = vm.compile(&source, &CompileOptions { path: bytes(path), ..<_>::default() })?;
    let Some(wrapper) = wrapper else { return vm.run_program(&program).map(drop) };
    let scope = Scope::open(vm, ScopeKind::Lexical, wrapper, Some(Scope::top(vm)));
    scope.visibility.set(jacinth_runtime::Visibility::Private);
    let this = vm.call(vm.call(vm.main(), "clone", &[])?, "extend", &[wrapper.into()])?;
    let code = Code::instantiate(vm, &program, program.root(), scope, None, None);
    vm.run_code(code, this, &Args::new(&[]), None).map(drop)
}

/// Like [`resolve`], but the library may bring a gem into the load path.
fn locate(vm: &Vm, feature: &Path) -> Result<Option<(PathBuf, Source)>> {
    let library = load_path::library(vm).filter(|_| !is_explicit(feature));
    let attempt = || resolve(vm, feature, Some(Features::current(vm)));
    let found = attempt()?;
    let is_carried = matches!(&found, Some((path, Source::File)) if load_path::within_library(vm, path).is_some());
    match library {
        Some(library) if (found.is_none() || is_carried) && (library.activate)(vm, feature, is_carried)? => attempt(),
        _ => Ok(found),
    }
}

/// The last resort of `require` and `load`.
fn fall_back(vm: &Vm, feature: &Path, is_require: bool) -> Result<bool> {
    let fallback = vm.extension::<Loader>().fallback.get();
    if let Some(outcome) = fallback.map_or(Ok(None), |fallback| fallback(vm, feature, is_require))? {
        return Ok(outcome);
    }
    let binary = if bytes(feature).ends_with(b".so") { feature.into() } else { feature.with_added_extension("so") };
    let reason = match LoadPath::current(vm)?.find(vm, &binary, false) {
        Some(path) => Some(format!("{} is a C extension, which Jacinth cannot run", path.display())),
        None => load_path::library(vm).filter(|_| !is_explicit(feature)).and_then(|library| (library.explain)(feature)),
    };
    Err(cannot_load(vm, feature, reason))
}

/// `Kernel#require`
pub fn require(vm: &Vm, feature: &Path) -> Result<bool> {
    let Some((key, source)) = locate(vm, feature)? else { return fall_back(vm, feature, true) };
    let (loader, current) = (vm.extension::<Loader>(), vm.current_thread().into());
    while let Some(thread) = loading_thread(vm, &key) {
        if thread == current {
            if matches!(source, Source::File) {
                let problem = "loading in progress, circular require considered harmful";
                super::warn_if_verbose(vm, format!("{problem} - {}", key.display()))?;
            }
            return Ok(false);
        }
        vm.sleep(Some(Duration::from_millis(1)))?;
    }
    if is_loaded(vm, &key, &source) {
        return Ok(false);
    }
    loader.loading.borrow_mut().push((key.clone(), current));
    let outcome = match &source {
        Source::File => run_file(vm, &key, None),
        Source::Native(load) => load(vm),
        Source::Stored(stored) => vm.run_stored(stored).map(drop),
        Source::Listed => Ok(()),
    };
    loader.loading.borrow_mut().retain(|(known, _)| *known != key);
    outcome?;
    if !bytes(&key).starts_with(b"<internal:") {
        Features::current(vm).add(vm, &key)?;
    }
    if !matches!(source, Source::File) {
        loader.loaded.borrow_mut().push(key);
    }
    Ok(true)
}

/// The directory of the file that the caller is written in.
fn caller_directory(vm: &Vm) -> Option<PathBuf> {
    let code = vm.caller()?.code;
    let path = &*code.program.path;
    let is_named = path != b"-e" && path != b"-" && !path.starts_with(b"(eval");
    let path = is_named.then(|| real_path(vm, path).unwrap_or_else(|| as_path(path).into()))?;
    Some(path.parent().filter(|parent| !parent.is_empty()).unwrap_or(Path::new(".")).into())
}

#[ruby_class("Kernel")]
impl Loading {
    #[method(module_function)]
    fn require(vm: &Vm, feature: Value) -> Result<bool> {
        let name = as_path(path_argument(vm, feature)?.bytes()).to_path_buf();
        require(vm, &name)
    }

    #[method(module_function)]
    fn require_relative(vm: &Vm, feature: Value) -> Result<bool> {
        let directory = caller_directory(vm).ok_or_else(|| vm.error(Builtin::LoadError, "cannot infer basepath"))?;
        let path = directory.join(as_path(path_argument(vm, feature)?.bytes()));
        // A place such as `uri:classloader:/lib` is the fallback's to understand.
        let is_uri = directory.iter().next().is_some_and(|first| first.as_bytes().ends_with(b":"));
        let path = if is_uri { path } else { expand(vm, &path) };
        // A Ruby half reaches for its native half in this way.
        let inner = load_path::within_library(vm, &path).filter(|name| built_in(vm, &name.to_string_lossy()).is_some());
        require(vm, inner.unwrap_or(&path))
    }

    #[method(module_function)]
    fn load(vm: &Vm, path: Value, wrap: Option<Value>) -> Result<bool> {
        let name = as_path(path_argument(vm, path)?.bytes()).to_path_buf();
        let is_here = crate::system::resolve_path(vm, &name).is_file() && !bytes(&name).starts_with(b"~");
        let found = match is_here && is_explicit(&name) {
            true => Some(name.clone()),
            false => LoadPath::current(vm)?.find(vm, &name, true).or_else(|| is_here.then(|| name.clone())),
        };
        let wrapper =
            wrap.filter(|wrap| wrap.is_truthy()).map(|wrap| wrap.as_module().unwrap_or_else(|| Module::new_module(vm)));
        found.map_or_else(|| fall_back(vm, &name, false), |path| run_file(vm, &path, wrapper).map(|()| true))
    }

    #[method("__dir__", module_function)]
    fn directory(vm: &Vm) -> Option<Str> {
        caller_directory(vm).map(|directory| path_to_str(vm, &directory))
    }
}

#[ruby_class("Array")]
impl Resolving {
    #[method]
    fn resolve_feature_path(vm: &Vm, feature: Value) -> Result<Option<Array>> {
        let name = as_path(path_argument(vm, feature)?.bytes()).to_path_buf();
        let Some((path, _)) = resolve(vm, &name, None)? else { return Ok(None) };
        let kind = vm.symbol(if bytes(&path).ends_with(b".rb") { "rb" } else { "so" });
        Ok(Some(Array::from_slice(vm, &[kind.into(), path_to_str(vm, &path).into()])))
    }
}

#[ruby_class("Primitive")]
impl Installation {
    #[method]
    fn processor_count(_vm: &Vm) -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    #[method]
    fn executable_path(vm: &Vm) -> Result<Str> {
        Ok(path_to_str(vm, &std::env::current_exe().map_err(|error| vm.io_error(error.to_string()))?))
    }
}
