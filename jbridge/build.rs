//! Builds what the bridge embeds: its Java classes, its Ruby as stored bytecode, and the protocol's constants.

use jacinth_compiler::Options;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

const PACKAGE: &str = "dev/jacinth/bridge";

fn files_in(directory: &Path) -> std::io::Result<Vec<PathBuf>> {
    println!("cargo::rerun-if-changed={}", directory.display());
    listing(directory)
}

fn listing(directory: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files =
        std::fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into()
}

/// Leaves the loader's class file, and an archive of all the others in the form that it reads.
fn compile_java(sources: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    let classes = out.join("classes");
    if classes.exists() {
        std::fs::remove_dir_all(&classes)?;
    }
    let in_home = std::env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin/javac"));
    let status = Command::new(in_home.filter(|javac| javac.exists()).unwrap_or("javac".into()))
        .args(["--release", "17", "-XDstringConcat=inline", "-d"])
        .arg(&classes)
        .args(files_in(sources)?)
        .status()
        .map_err(|error| format!("cannot run javac ({error}); building Jacinth needs a JDK, 17 or newer"))?;
    if !status.success() {
        return Err("javac failed".into());
    }
    let mut archive = Vec::new();
    for file in listing(&classes.join(PACKAGE))? {
        if stem(&file) == "Loader" {
            std::fs::copy(&file, out.join("Loader.class"))?;
            continue;
        }
        for part in [format!("{PACKAGE}/{}", stem(&file)).replace('/', ".").into_bytes(), std::fs::read(&file)?] {
            archive.extend(u32::try_from(part.len())?.to_be_bytes().iter().chain(&part));
        }
    }
    Ok(std::fs::write(out.join("archive"), archive)?)
}

fn translate_protocol(sources: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    let mut constants = String::new();
    for line in std::fs::read_to_string(sources.join("Protocol.java"))?.lines() {
        if let Some((name, value)) =
            line.trim().strip_prefix("static final int ").and_then(|rest| rest.split_once(" = "))
        {
            let kind = if name.ends_with("_WORD") { "usize" } else { "u64" };
            writeln!(constants, "pub const {name}: {kind} = {value}")?;
        }
    }
    Ok(std::fs::write(out.join("protocol.rs"), constants)?)
}

fn compile_ruby(out: &Path) -> Result<(), Box<dyn Error>> {
    let mut list = String::new();
    for file in files_in(Path::new("ruby"))? {
        let (path, stored) = (format!("<internal:java/{}>", stem(&file)), out.join(stem(&file)));
        let options = Options { path: path.as_bytes(), core: true, ..Options::default() };
        let program =
            jacinth_compiler::compile(&std::fs::read(&file)?, &options).unwrap_or_else(|error| panic!("{error}"));
        std::fs::write(&stored, program.store())?;
        writeln!(list, "include_bytes!({stored:?}),")?;
    }
    Ok(std::fs::write(out.join("programs.rs"), format!("&[{list}]"))?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (sources, out) = (Path::new("../java").join(PACKAGE), PathBuf::from(std::env::var("OUT_DIR")?));
    compile_java(&sources, &out)?;
    translate_protocol(&sources, &out)?;
    compile_ruby(&out)
}
