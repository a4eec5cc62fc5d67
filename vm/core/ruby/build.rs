//! Compiles every Ruby file in this folder, and in `lazy` and `stdlib`, to stored bytecode.

use jacinth_compiler::Options;
use std::fmt::Write;
use std::path::{Path, PathBuf};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The names of a folder's files, in order, and where their bytecode went.
fn compile_folder(folder: &str, out: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entries = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten();
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rb"));
    files.sort();
    std::fs::create_dir_all(out.join(folder))?;
    let compile = |file: PathBuf| {
        let name = format!("{folder}{}", file.file_stem().unwrap_or_default().to_string_lossy());
        let path = format!("<internal:{name}>");
        let options = Options { path: path.as_bytes(), core: true, ..Options::default() };
        let program =
            jacinth_compiler::compile(&std::fs::read(&file)?, &options).unwrap_or_else(|error| panic!("{error}"));
        let stored = out.join(&name).with_added_extension("bytecode");
        std::fs::write(&stored, program.store())?;
        Ok((name, stored))
    };
    files.into_iter().map(compile).collect()
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=.");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let (mut programs, mut libraries) = (String::new(), String::new());
    for (_, stored) in compile_folder("", &out)? {
        writeln!(programs, "include_bytes!({stored:?}),")?;
    }
    for (name, stored) in [compile_folder("lazy/", &out)?, compile_folder("stdlib/", &out)?].concat() {
        writeln!(libraries, "({name:?}, include_bytes!({stored:?})),")?;
    }
    std::fs::write(out.join("programs.rs"), format!("&[{programs}]"))?;
    Ok(std::fs::write(out.join("libraries.rs"), format!("&[{libraries}]"))?)
}
