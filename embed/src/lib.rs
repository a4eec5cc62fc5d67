//! The library inside the jar. It starts a runtime on `dev.jacinth.Session`'s thread; all that a host asks after that
//! is an ordinary call through the bridge, of a script's method or of one in `ruby/host.rb`.

use jacinth_core::objects::{self, Ending};
use jacinth_jbridge::Retired;
use jacinth_runtime::{Array, Binding, Code, CompileOptions, Data, Env, Proc, Result, Str, Value, Vm, ruby_class};
use jni::sys::{JNIEnv, jclass, jobject};
use std::panic::{AssertUnwindSafe, catch_unwind};

fn run_host(vm: &Vm) -> Result<Value> {
    jacinth_jit::install(vm, jacinth_jit::Mode::On);
    jacinth_core::install(vm)?;
    jacinth_libraries::install(vm);
    jacinth_core::system::isolate_working_directory(vm, std::env::current_dir().unwrap_or_else(|_| "/".into()));
    jacinth_jbridge::install(vm, Vec::new());
    Hosting::define(vm);
    vm.run_stored(include_bytes!(concat!(env!("OUT_DIR"), "/host")))
}

/// Runs a runtime until it is closed. Gives null where it could not start.
///
/// # Safety
/// Only the JVM calls this, with a class loader.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Java_dev_jacinth_Session_serve(
    env: *mut JNIEnv,
    _: jclass,
    parent: jobject,
) -> Option<Box<Retired>> {
    let body = |vm: &Vm| {
        objects::finish(vm, run_host(vm));
        jacinth_core::system::flush_output(vm);
    };
    // SAFETY: the caller's promise.
    catch_unwind(AssertUnwindSafe(|| unsafe { jacinth_jbridge::embed(env, parent, body) }))
        .unwrap_or_else(|_| Err("an internal error ended a runtime".into()))
        .inspect_err(|reason| eprintln!("jacinth: {reason}"))
        .ok()
        .map(Box::new)
}

/// # Safety
/// The loader that was given to `serve` is unreachable.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Java_dev_jacinth_Session_free(_: *mut JNIEnv, _: jclass, retired: Box<Retired>) {
    // SAFETY: the caller's promise. After a panic, which has been reported, the rest of the memory stays.
    _ = catch_unwind(AssertUnwindSafe(|| unsafe { retired.free() }));
}

#[ruby_class("Primitive")]
impl Hosting {
    /// A binding at the top level, whose only variables are those that `declarations` assigns.
    /// Methods defined in it are public, so that a Java interface reaches them.
    #[method]
    fn top_binding(vm: &Vm, declarations: Str) -> Result<Value> {
        let source = [declarations.bytes(), b";public;binding"].concat();
        vm.run_source(&source, &CompileOptions { path: b"<script>", main: true, ..CompileOptions::default() })
    }

    #[method]
    fn compile_in(vm: &Vm, binding: Data<Binding>, source: Str, path: Str) -> Result<Code> {
        binding.compile(vm, source, path.bytes(), 1)
    }

    /// Runs code from `compile_in` on `values` in place of the binding's own, and yields a binding with the result.
    #[method]
    fn run_in(
        vm: &Vm,
        binding: Data<Binding>,
        code: Code,
        values: Array,
        block: jacinth_runtime::Block,
    ) -> Result<Value> {
        let outer = Env::new(vm, binding.env.get().code(), Value::NIL, true);
        let first = outer.code().body().locals.len() - values.len();
        values.iter().zip(first..).for_each(|(value, slot)| outer.set(vm, slot, value));
        let env = Env::new(vm, code, outer.into(), false);
        let result = vm.call_block(Proc::new(vm, code, binding.this, env.into(), None, false), &[]);
        vm.ensure(result, || {
            let after = || Binding { env: env.into(), ..(*binding).clone() }.into_object(vm).into();
            block.map_or(Ok(()), |block| vm.call_block(block, &[after()]).map(drop))
        })
    }

    #[method]
    fn limit_heap(vm: &Vm, bytes: i64) {
        vm.heap.set_limit(bytes as usize);
    }

    /// Runs a script as the executable would, and gives its status.
    #[method]
    fn run_program(vm: &Vm, source: Str, path: Str) -> i32 {
        objects::set_script(vm, path.bytes(), std::iter::empty());
        let options = CompileOptions { path: path.bytes(), main: true, ..CompileOptions::default() };
        match objects::finish(vm, vm.run_source(source.bytes(), &options)) {
            Ending::Status(status) => status,
            Ending::Signal(signal) => 128 + signal,
        }
    }
}
