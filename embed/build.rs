//! Compiles the host's Ruby to stored bytecode, and keeps the library from being unloaded.

use jacinth_compiler::Options;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=ruby");
    // The JVM unloads a library with its class loader, while a compiler thread may still be ending.
    if std::env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    let options = Options { path: b"<internal:host>", core: true, ..Options::default() };
    let program =
        jacinth_compiler::compile(&std::fs::read("ruby/host.rb")?, &options).unwrap_or_else(|error| panic!("{error}"));
    Ok(std::fs::write(std::path::Path::new(&std::env::var("OUT_DIR")?).join("host"), program.store())?)
}
