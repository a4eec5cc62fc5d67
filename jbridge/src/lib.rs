//! Shows Java classes as Ruby objects.
//!
//! Java runs only on a thread's host stack, in a serve loop, and everything that Ruby wants of it is a message
//! (`channel`). A Java method is a linked method: `link` picks an overload for a call site's arguments, and `call`
//! makes the call. `types`, `naming` and `overload` are pure, and know neither the VM nor the JVM.
//!
//! Any crossing may run Ruby code, on this thread or another, so no `RefCell` stays borrowed across one.

mod call;
mod callback;
mod channel;
mod construct;
mod cycles;
mod implement;
mod interrupts;
mod jvm;
mod lifetimes;
mod link;
mod mirror;
mod naming;
mod overload;
mod primitives;
mod pure;
mod reflect;
mod to_java;
mod to_ruby;
mod types;

/// The numbers that both halves of the bridge agree on, from `Protocol.java`.
mod protocol {
    include!(concat!(env!("OUT_DIR"), "/protocol.rs"));
}

pub use jvm::{Retired, embed, find_jvm, options_for};

use channel::{Channel, Java};
use jacinth_core::objects;
use jacinth_runtime::{
    Builtin, CompileOptions, Constant, Extension, MethodBody, Module, Result, Str, Survivors, Tracer, Value,
    Visibility, Vm,
};
use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

static PROGRAMS: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// Those that load the bridge when they are read.
const CONSTANTS: [&str; 6] = ["Java", "NativeException", "JavaProxy", "ConcreteJavaProxy", "JavaUtilities", "ENV_JAVA"];

type Hook = fn(&Vm) -> Result<()>;

/// What a runtime knows of Java.
#[derive(Default)]
struct Bridge {
    jvm_options: RefCell<Vec<String>>,
    after_loading: Cell<Option<Hook>>,
    java_half: Arc<jvm::JavaHalf>,
    channels: RefCell<Vec<Rc<Channel>>>,
    reflection: reflect::Reflection,
    mirrors: mirror::Mirrors,
    implementations: implement::Implementations,
    proxies: lifetimes::Proxies,
    peers: lifetimes::Peers,
    cycles: cycles::Cycles,
}

impl Extension for Bridge {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        self.channels.borrow().iter().for_each(|channel| channel.trace(tracer));
        self.cycles.trace(self, tracer);
    }

    fn trace_conditionally(&self, tracer: &mut Tracer<'_>) {
        self.cycles.survey(self, tracer);
    }

    fn sweep(&self, vm: &Vm, survivors: &Survivors<'_>) {
        self.channels.borrow_mut().retain(|channel| channel.sweep(survivors));
        self.implementations.sweep(survivors);
        self.proxies.sweep(survivors);
        self.cycles.sweep(survivors);
        if self.java_half.is_loaded() && self.cycles.note_size(vm.heap.usage().0) {
            self.proxies.has_news.set(true);
        }
    }
}

fn load(vm: &Vm) -> Result<()> {
    vm.define_module("Java");
    CONSTANTS[1..].iter().for_each(|&name| _ = vm.class(Builtin::Object).put_constant(vm, vm.symbol(name), None));
    vm.on_foreign_state.set(Some(cycles::note_state));
    primitives::define(vm);
    PROGRAMS.iter().try_for_each(|stored| vm.run_stored(stored).map(drop))?;
    // From here on, `class Java::Name` reopens something of Java's.
    vm.module_at("Java").singleton(vm).alias_method(vm, vm.symbol("__provide_constant"), vm.symbol("const_missing"))?;
    vm.extension::<Bridge>().after_loading.take().map_or(Ok(()), |hook| hook(vm))
}

/// Has `hook` run when a script first turns to Java.
pub fn after_loading(vm: &Vm, hook: Hook) {
    vm.extension::<Bridge>().after_loading.set(Some(hook));
}

fn load_console(vm: &Vm) -> Result<()> {
    let options = CompileOptions { path: b"<internal:console>", core: true, ..CompileOptions::default() };
    vm.run_source(include_bytes!("../console.rb"), &options).map(drop)
}

fn require_java(vm: &Vm) -> Result<()> {
    objects::require(vm, Path::new("java")).map(drop)
}

/// Defines methods that load the bridge's Ruby, which replaces them, and then call themselves again.
fn define_on_demand(vm: &Vm, owner: Module, visibility: Visibility, names: &[&'static str]) {
    for &name in names {
        let function = Rc::new(move |vm: &Vm, _, receiver, args: &jacinth_runtime::Args<'_>| {
            require_java(vm)?;
            vm.send(receiver, vm.symbol(name), args)
        });
        owner.add_method(vm, name, visibility, MethodBody::Closure { function, state: Value::NIL, arity: -1 });
    }
}

/// Looks in jars and on the class path for a Ruby file that the load path lacks. Only a path that names such a place
/// starts the JVM.
fn load_resource(vm: &Vm, feature: &Path, is_require: bool) -> Result<Option<bool>> {
    let name = feature.to_string_lossy();
    let is_resource = |path: &str| path.contains(".jar!") || path.contains("uri:classloader:");
    let load_path = vm.global("$LOAD_PATH").value.get().as_array();
    let in_load_path =
        load_path.iter().flat_map(|all| all.iter()).filter_map(Value::as_str).any(|folder| is_resource(&folder.text()));
    if !(is_resource(&name)
        || feature.is_relative() && (in_load_path || vm.extension::<Bridge>().java_half.is_loaded()))
    {
        return Ok(None);
    }
    require_java(vm)?;
    let outcome = vm.call(vm.module_at("Java"), "__load_resource", &[vm.value(&*name), is_require.into()])?;
    Ok(outcome.non_nil().map(Value::is_truthy))
}

/// Prepares a runtime for Java. The JVM starts, with `jvm_options`, on first use.
pub fn install(vm: &Vm, jvm_options: Vec<String>) {
    vm.extension::<Bridge>().jvm_options.replace(jvm_options);
    objects::provide_feature(vm, "java", load);
    objects::provide_feature(vm, "jacinth/console", load_console);
    for feature in ["jruby", "jruby/core_ext", "jruby/synchronized"] {
        objects::provide_feature(vm, feature, require_java);
    }
    objects::add_require_extension(vm, "jar", |vm, path| {
        require_java(vm)?;
        vm.call(vm.module_at("Java"), "__require_jar", &[vm.value(&*path.to_string_lossy())]).map(drop)
    });
    objects::set_load_fallback(vm, load_resource);
    let autoload = Str::new(vm, "java").value().freeze();
    for name in CONSTANTS {
        let constant = Constant { value: Value::UNDEFINED, autoload, private: false, deprecated: false };
        vm.class(Builtin::Object).put_constant(vm, vm.symbol(name), Some(constant));
    }
    vm.global("$CLASSPATH").getter.set(Some(|vm| {
        require_java(vm)?;
        vm.call(vm.module_at("Java"), "__class_path", &[])
    }));
    let [kernel, module, string] = [Builtin::Kernel, Builtin::Module, Builtin::String].map(|class| vm.class(class));
    define_on_demand(vm, kernel, Visibility::Private, &["java", "javax", "javafx", "com", "org", "java_import"]);
    define_on_demand(vm, kernel, Visibility::Public, &["to_java"]);
    define_on_demand(vm, module, Visibility::Private, &["include_package", "import"]);
    define_on_demand(
        vm,
        vm.class(Builtin::Class),
        Visibility::Public,
        &[
            "become_java!",
            "configure_java_class",
            "java_signature",
            "java_field",
            "java_annotation",
            "java_implements",
            "java_package",
            "add_class_annotations",
            "add_class_annotation",
            "add_method_signature",
            "add_method_annotation",
            "add_field_annotation",
            "add_parameter_annotation",
        ],
    );
    define_on_demand(vm, string, Visibility::Public, &["to_java_bytes", "to_java_string"]);
    define_on_demand(vm, string.singleton(vm), Visibility::Public, &["from_java_bytes"]);
}

/// Ends the JVM, if one was started: runs its shutdown hooks, after waiting for its non-daemon threads if the script
/// simply reached its end. Call this after the `at_exit` blocks, with `$!` still holding whatever ended the script.
pub fn shutdown(vm: &Vm, status: i32) {
    if vm.extension::<Bridge>().java_half.is_loaded() {
        let waits = status == 0 && vm.error_info.get().is_nil();
        if let Err(unwind) = Java::of(vm).and_then(|java| java.ask(protocol::SHUT_DOWN, &[waits.into()], None)) {
            objects::report_error(vm, "", vm.take_thrown(unwind));
        }
    }
}
