//! `require` and `load`, of files and of the features that are built in.
//!
//! Core Ruby under `ruby/lazy` is run when one of its constants is first read, and that under `ruby/stdlib` when it is
//! required and the load path has no file of its name. The pure-Ruby standard library comes last.

use super::constants::register_autoload;
use jacinth_runtime::{
    Args, Array, Builtin, Code, CompileOptions, Encoding, Extension, Global, Module, Result, Scope, ScopeKind, Str,
    Unwind, Value, Vm, ruby_class,
};
use std::cell::RefCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

/// Features whose classes are part of the core.
const PRESENT: [&str; 8] = ["complex", "enumerator", "fiber", "rational", "ruby2_keywords", "set", "thread", "monitor"];

/// The constants that core Ruby defines on first use: their holder, their name, and the file under `ruby/lazy`.
const LAZY_CONSTANTS: &[(Builtin, &str, &str)] = &[
    (Builtin::Object, "Marshal", "marshal"),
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

#[derive(Default)]
struct Loader {
    features: RefCell<Vec<(&'static str, FeatureLoader)>>,
    extensions: RefCell<Vec<(&'static str, FileLoader)>>,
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
    for (name, aliases) in [("$LOAD_PATH", &["$:", "$-I"][..]), ("$LOADED_FEATURES", &["$\""])] {
        vm.global(name).store(vm, Array::new(vm));
        vm.global(name).setter.set(Some(Global::read_only));
        aliases.iter().for_each(|&alias| vm.alias_global(alias, name));
    }
    vm.singleton_class(list(vm, "$LOAD_PATH")).into_iter().for_each(|own| own.define_natives(vm, LoadPath::METHODS));
    register_autoload(vm, vm.class(Builtin::Object), vm.symbol("RbConfig"), Str::new(vm, "rbconfig"));
    for &(holder, name, file) in LAZY_CONSTANTS {
        define_lazily(vm, vm.class(holder), name, file);
    }
}

/// Has `ruby/lazy/<file>.rb` run when the constant is first read.
pub(super) fn define_lazily(vm: &Vm, holder: Module, name: &'static str, file: &str) {
    register_autoload(vm, holder, vm.symbol(name), Str::new(vm, &format!("<internal:lazy/{file}>")));
}

/// Has `require name` run `loader`, once.
pub fn provide_feature(vm: &Vm, name: &'static str, loader: fn(&Vm) -> Result<()>) {
    vm.extension::<Loader>().features.borrow_mut().push((name, loader));
}

/// Has `require` and `load` give files with this extension to `loader`.
pub fn add_require_extension(vm: &Vm, extension: &'static str, loader: fn(&Vm, &Path) -> Result<()>) {
    vm.extension::<Loader>().extensions.borrow_mut().push((extension, loader));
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

fn path_to_str(vm: &Vm, path: &Path) -> Str {
    Str::from_bytes(vm, path.as_os_str().as_bytes(), Encoding::UTF_8)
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
    for part in in_home.or_else(|| std::path::absolute(path).ok()).as_deref().unwrap_or(path).components() {
        if part == Component::ParentDir {
            clean.pop();
        } else {
            clean.push(part);
        }
    }
    clean
}

fn file_loader(vm: &Vm, path: &Path) -> Option<FileLoader> {
    let (extension, known) = (path.extension()?, vm.extension::<Loader>().extensions.borrow());
    known.iter().find(|(name, _)| extension == *name).map(|&(_, loader)| loader)
}

/// The first file that one of `names` gives in the load path, or by itself if it says where it is.
fn search(vm: &Vm, names: &[PathBuf]) -> Result<Option<PathBuf>> {
    for name in names {
        if name.is_absolute() || [".", "..", "~"].iter().any(|prefix| name.starts_with(prefix)) {
            if expand(vm, name).is_file() {
                return Ok(Some(expand(vm, name)));
            }
            continue;
        }
        for directory in list(vm, "$LOAD_PATH").iter() {
            let directory = expand(vm, as_path(path_argument(vm, directory)?.bytes()));
            if directory.join(name).is_file() {
                return Ok(Some(expand(vm, &directory.canonicalize().unwrap_or(directory).join(name))));
            }
        }
    }
    Ok(None)
}

enum Source {
    File(PathBuf),
    Native(FeatureLoader),
    Stored(&'static [u8]),
    Present,
}

fn stored(name: &str) -> Option<Source> {
    jacinth_prelude::LIBRARIES.iter().find(|(known, _)| *known == name).map(|(_, stored)| Source::Stored(stored))
}

/// The text of a file of the standard library.
pub(crate) fn bundled(path: &Path) -> Option<&'static [u8]> {
    jacinth_stdlib::source(path.strip_prefix(jacinth_stdlib::ROOT).ok()?.as_os_str().as_bytes())
}

/// What a feature's name stands for, and the key under which it counts as loaded.
fn resolve(vm: &Vm, feature: &Path) -> Result<Option<(PathBuf, Source)>> {
    let text = feature.to_string_lossy();
    let name = text.strip_suffix(".rb").or(text.strip_suffix(".so")).unwrap_or(&text);
    let loader = vm.extension::<Loader>();
    let native =
        loader.features.borrow().iter().find(|(known, _)| *known == name).map(|&(_, load)| Source::Native(load));
    let lazy = || stored(name.strip_prefix("<internal:")?.strip_suffix('>')?);
    if let Some(source) = native.or_else(lazy).or(PRESENT.contains(&name).then_some(Source::Present)) {
        return Ok(Some((name.into(), source)));
    }
    let mut names = vec![feature.to_path_buf()];
    if feature.extension().is_none_or(|extension| extension != "rb") && file_loader(vm, feature).is_none() {
        let extensions = loader.extensions.borrow();
        let extensions = std::iter::once("rb").chain(extensions.iter().map(|&(extension, _)| extension));
        names = extensions.map(|extension| feature.with_added_extension(extension)).collect();
    }
    if names.iter().any(|name| !name.is_absolute() && is_listed(vm, name)) {
        return Ok(Some((name.into(), Source::Present)));
    }
    let found = search(vm, &names)?
        .or_else(|| Some(expand(vm, feature)).filter(|path| file_loader(vm, path).is_some() && path.is_file()));
    Ok(match found {
        Some(path) => Some((path.clone(), Source::File(path))),
        None => stored(&format!("stdlib/{name}")).map(|source| (name.into(), source)).or_else(|| {
            let path = expand(vm, &Path::new(jacinth_stdlib::ROOT).join(&names[0]));
            bundled(&path).map(|_| (path.clone(), Source::File(path)))
        }),
    })
}

fn is_listed(vm: &Vm, path: &Path) -> bool {
    list(vm, "$LOADED_FEATURES")
        .iter()
        .filter_map(Value::as_str)
        .any(|known| known.bytes() == path.as_os_str().as_bytes())
}

fn is_loaded(vm: &Vm, key: &Path, source: &Source) -> bool {
    match source {
        Source::File(path) => is_listed(vm, path) || path.canonicalize().is_ok_and(|real| is_listed(vm, &real)),
        Source::Present => true,
        _ => vm.extension::<Loader>().loaded.borrow().iter().any(|known| known == key),
    }
}

fn loading_thread(vm: &Vm, key: &Path) -> Option<Value> {
    vm.extension::<Loader>().loading.borrow().iter().find(|(known, _)| known == key).map(|&(_, thread)| thread)
}

/// Whether a constant's autoload would do nothing here.
pub(super) fn is_loading_or_loaded(vm: &Vm, feature: Value) -> bool {
    if let Some(state) = feature.as_array() {
        return state.at(1) == vm.current_thread().into();
    }
    let found = feature.as_str().map_or(Ok(None), |feature| resolve(vm, as_path(feature.bytes())));
    found.map_err(|unwind| vm.take_thrown(unwind)).ok().flatten().is_some_and(|(key, source)| {
        is_loaded(vm, &key, &source) || loading_thread(vm, &key) == Some(vm.current_thread().into())
    })
}

fn cannot_load(vm: &Vm, path: &Path) -> Unwind {
    let remedy = jacinth_stdlib::remedy().filter(|_| path.is_relative()).map(|remedy| format!(" ({remedy})"));
    let message = format!("cannot load such file -- {}{}", path.display(), remedy.unwrap_or_default());
    vm.error_with(Builtin::LoadError, message, &[("%path", path_to_str(vm, path).into())])
}

/// Runs a file at the top level, or with `wrapper` to take its definitions.
fn run_file(vm: &Vm, path: &Path, wrapper: Option<Module>) -> Result<()> {
    if let Some(loader) = file_loader(vm, path) {
        return loader(vm, path);
    }
    let source = bundled(path)
        .map_or_else(|| std::fs::read(path), |text| Ok(text.to_vec()))
        .map_err(|_| cannot_load(vm, path))?;
    let program = vm.compile(&source, &CompileOptions { path: path.as_os_str().as_bytes(), ..<_>::default() })?;
    let Some(wrapper) = wrapper else { return vm.run_program(&program).map(drop) };
    let scope = Scope::open(vm, ScopeKind::Lexical, wrapper, Some(Scope::top(vm)));
    scope.visibility.set(jacinth_runtime::Visibility::Private);
    let this = vm.call(vm.call(vm.main(), "clone", &[])?, "extend", &[wrapper.into()])?;
    let code = Code::instantiate(vm, &program, program.root(), scope, None, None);
    vm.run_code(code, this, &Args::new(&[]), None).map(drop)
}

/// `Kernel#require`
pub fn require(vm: &Vm, feature: &Path) -> Result<bool> {
    let (key, source) = resolve(vm, feature)?.ok_or_else(|| cannot_load(vm, feature))?;
    let (loader, current) = (vm.extension::<Loader>(), vm.current_thread().into());
    while let Some(thread) = loading_thread(vm, &key) {
        if thread == current {
            return Ok(false);
        }
        vm.sleep(Some(Duration::from_millis(1)))?;
    }
    if is_loaded(vm, &key, &source) {
        return Ok(false);
    }
    loader.loading.borrow_mut().push((key.clone(), current));
    let outcome = match &source {
        Source::File(path) => run_file(vm, path, None),
        Source::Native(load) => load(vm),
        Source::Stored(stored) => vm.run_stored(stored).map(drop),
        Source::Present => Ok(()),
    };
    loader.loading.borrow_mut().retain(|(known, _)| *known != key);
    outcome?;
    match source {
        Source::File(path) => list(vm, "$LOADED_FEATURES").push(vm, path_to_str(vm, &path)),
        _ => loader.loaded.borrow_mut().push(key),
    }
    Ok(true)
}

/// The directory of the file that the caller is written in.
fn caller_directory(vm: &Vm) -> Option<PathBuf> {
    let code = vm.caller()?.code;
    let path = &*code.program.path;
    let is_named = path != b"-e" && path != b"-" && !path.starts_with(b"(eval");
    let path = is_named.then(|| real_path(vm, path).unwrap_or_else(|| as_path(path).into()))?;
    Some(path.parent().filter(|parent| *parent != "").unwrap_or(Path::new(".")).into())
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
        require(vm, &expand(vm, &directory.join(as_path(path_argument(vm, feature)?.bytes()))))
    }

    #[method(module_function)]
    fn load(vm: &Vm, path: Value, wrap: Option<Value>) -> Result<bool> {
        let name = as_path(path_argument(vm, path)?.bytes()).to_path_buf();
        let found = search(vm, std::slice::from_ref(&name))?.or_else(|| name.is_file().then(|| name.clone()));
        let wrapper =
            wrap.filter(|wrap| wrap.is_truthy()).map(|wrap| wrap.as_module().unwrap_or_else(|| Module::new_module(vm)));
        run_file(vm, &found.ok_or_else(|| cannot_load(vm, &name))?, wrapper).map(|()| true)
    }

    #[method("__dir__", module_function)]
    fn directory(vm: &Vm) -> Option<Str> {
        caller_directory(vm).map(|directory| path_to_str(vm, &directory))
    }
}

#[ruby_class("Array")]
impl LoadPath {
    #[method]
    fn resolve_feature_path(vm: &Vm, feature: Value) -> Result<Option<Array>> {
        let name = as_path(path_argument(vm, feature)?.bytes()).to_path_buf();
        let Some((_, Source::File(path))) = resolve(vm, &name)? else { return Ok(None) };
        Ok(Some(Array::from_slice(vm, &[vm.symbol("rb").into(), path_to_str(vm, &path).into()])))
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
