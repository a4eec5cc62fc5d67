//! The parts of the standard library that are native in CRuby, and the way to RubyGems.
//!
//! Nothing here is defined before it is required. A library is Rust, core Ruby under `ruby/` (in which `Primitive.name`
//! calls a native and `@name` is hidden from programs), or both.

/// Runs `ruby/<name>.rb`.
macro_rules! run_ruby {
    ($vm:expr, $name:literal) => {
        crate::run_core_ruby(
            $vm,
            concat!("<internal:", $name, ">"),
            include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/ruby/", $name, ".rb")),
        )
    };
}

mod console;
mod digest;
mod escape;
mod etc;
mod gems;
mod json;
mod psych;
mod strscan;
mod support;
mod zlib;

pub use gems::command_folders;
use jacinth_core::objects::{provide_feature, require};
use jacinth_runtime::{CompileOptions, Result, Vm};

type Loader = fn(&Vm) -> Result<()>;

const FEATURES: &[(&str, Loader)] = &[("etc", |vm| run_ruby!(vm, "etc")), ("rbconfig", gems::load_rbconfig)];

/// Makes the standard library available to `require`.
pub fn install(vm: &Vm) {
    FEATURES.iter().for_each(|&(name, loader)| provide_feature(vm, name, loader));
    support::Conversions::define(vm);
    gems::install(vm);
}

fn run_core_ruby(vm: &Vm, path: &str, source: &[u8]) -> Result<()> {
    vm.run_source(source, &CompileOptions { path: path.as_bytes(), core: true, ..CompileOptions::default() }).map(drop)
}
