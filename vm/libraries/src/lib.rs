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
mod ffi;
mod gems;
mod json;
mod openssl;
mod psych;
mod ripper;
#[cfg(target_os = "linux")]
mod socket;
mod strscan;
mod support;
mod zlib;

pub use gems::command_folders;
use jacinth_core::objects::{provide_feature, require};
use jacinth_runtime::{CompileOptions, Result, Vm};

type Loader = fn(&Vm) -> Result<()>;

const FEATURES: &[(&str, Loader)] = &[
    ("cgi/escape.so", escape::define_cgi),
    ("digest.so", digest::define),
    ("digest/bubblebabble", |vm| run_ruby!(vm, "bubblebabble")),
    ("digest/loader", |vm| require(vm, "digest.so".as_ref()).map(drop)),
    ("digest/md5", |vm| digest::define_algorithms(vm, &["MD5"])),
    ("digest/rmd160", |vm| digest::define_algorithms(vm, &["RMD160"])),
    ("digest/sha1", |vm| digest::define_algorithms(vm, &["SHA1"])),
    ("digest/sha2/loader", |vm| digest::define_algorithms(vm, &["SHA256", "SHA384", "SHA512"])),
    ("erb/escape", escape::define_erb),
    ("etc", etc::define),
    ("fcntl", etc::define_fcntl),
    ("ffi", ffi::define),
    ("io/console", console::define),
    ("io/nonblock", |vm| run_ruby!(vm, "nonblock")),
    // IO has its methods from the start.
    ("io/wait", |_| Ok(())),
    ("json/ext/generator", json::define_generator),
    ("json/ext/parser", json::define_parser),
    ("openssl", openssl::define),
    ("openssl/digest", openssl::require_whole),
    ("openssl/ssl", openssl::require_whole),
    ("openssl/x509", openssl::require_whole),
    ("psych.so", psych::define),
    ("rbconfig", gems::load_rbconfig),
    ("rbconfig/sizeof", |vm| run_ruby!(vm, "sizeof")),
    ("ripper.so", ripper::define),
    #[cfg(target_os = "linux")]
    ("socket", socket::define),
    #[cfg(not(target_os = "linux"))]
    ("socket", |vm| Err(vm.error(jacinth_runtime::Builtin::LoadError, "Jacinth has sockets only on Linux"))),
    ("strscan", strscan::define),
    ("zlib", zlib::define),
];

/// Makes the standard library available to `require`.
pub fn install(vm: &Vm) {
    FEATURES.iter().for_each(|&(name, loader)| provide_feature(vm, name, loader));
    support::Conversions::define(vm);
    gems::install(vm);
}

fn run_core_ruby(vm: &Vm, path: &str, source: &[u8]) -> Result<()> {
    vm.run_source(source, &CompileOptions { path: path.as_bytes(), core: true, ..CompileOptions::default() }).map(drop)
}
