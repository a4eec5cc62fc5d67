//! Compiles every Ruby file in this folder to stored bytecode.

use jacinth_compiler::Options;
use std::fmt::Write;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=.");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let mut files = std::fs::read_dir(".")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rb"));
    files.sort();
    let mut list = String::new();
    for file in files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let path = format!("<internal:{name}>");
        let options = Options { path: path.as_bytes(), core: true, ..Options::default() };
        let program =
            jacinth_compiler::compile(&std::fs::read(&file)?, &options).unwrap_or_else(|error| panic!("{error}"));
        std::fs::write(out.join(&*name), program.store())?;
        writeln!(list, "include_bytes!({:?}),", out.join(&*name))?;
    }
    Ok(std::fs::write(out.join("programs.rs"), format!("&[{list}]"))?)
}
