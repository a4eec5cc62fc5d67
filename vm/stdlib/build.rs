//! Fetches Ruby 4.0's own pure-Ruby libraries, which a pinned Maven artifact holds unchanged, and lists those that
//! Jacinth carries. Without Maven or a network the list is empty.

use sha2::{Digest, Sha256};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

const ARTIFACT: &str = "org.jruby:jruby-stdlib:10.1.2.0";
const SHA_256: &str = "93c5bfec7f3c24d40ccdc432d64dea7063a6604f61832a77600e83d3cd40fbba";
const ROOT: &str = "META-INF/jruby.home/lib/ruby";

/// Each stands for `name.rb` and the folder `name`.
const DEFAULT_GEMS: &str = "English cgi delegate erb fileutils find forwardable open3 optionparser optparse pp \
    prettyprint random securerandom shellwords singleton tempfile time tmpdir tsort unicode_normalize uri weakref";
const BUNDLED_GEMS: &str = "abbrev-0.1.2 base64-0.3.0 benchmark-0.5.0 csv-3.3.6 getoptlong-0.2.1 logger-1.7.0 \
    matrix-0.4.3 minitest-5.27.0 mutex_m-0.3.0 observer-0.1.2 ostruct-0.6.3 prime-0.1.4 pstore-0.2.1 rake-13.4.2 \
    rexml-3.4.4";

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("{program}: {error}"))?;
    if output.status.success() { Ok(()) } else { Err(format!("{program} failed ({})", output.status).into()) }
}

fn fetch(out: &Path) -> Result<(), Box<dyn Error>> {
    let options = [format!("-Dartifact={ARTIFACT}"), format!("-DoutputDirectory={}", out.display())];
    run(Command::new("mvn")
        .args(["-B", "-q", "dependency:copy", "-Dmdep.stripVersion"])
        .args(options)
        .current_dir(out))?;
    let jar = out.join("jruby-stdlib.jar");
    let digest: String = Sha256::digest(std::fs::read(&jar)?).iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(digest, SHA_256, "{ARTIFACT} is not the artifact that was pinned");
    let tool = std::env::var_os("JAVA_HOME").map_or("jar".into(), |home| Path::new(&home).join("bin/jar"));
    run(Command::new(tool).arg("xf").arg(&jar).arg(ROOT).current_dir(out))
}

/// Adds the Ruby files at or under `base/name`, with their paths from `base`.
fn gather(base: &Path, name: &Path, files: &mut Vec<(String, PathBuf)>) {
    let path = base.join(name);
    if path.is_file() && path.extension().is_some_and(|extension| extension == "rb") {
        files.push((name.display().to_string(), path));
    } else {
        path.read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|entry| gather(base, &name.join(entry.file_name()), files));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let (out, mut files) = (PathBuf::from(std::env::var("OUT_DIR")?), Vec::new());
    if let Err(error) = fetch(&out) {
        println!("cargo::warning=building without the standard library, which could not be fetched: {error}");
    }
    for name in DEFAULT_GEMS.split_whitespace().flat_map(|name| [name.to_string(), format!("{name}.rb")]) {
        gather(&out.join(ROOT).join("stdlib"), Path::new(&name), &mut files);
    }
    for name in BUNDLED_GEMS.split_whitespace() {
        let gem = out.join(ROOT).join("gems/shared/gems").join(name);
        gather(&gem.join("lib"), Path::new(""), &mut files);
        let licences = ["BSDL", "COPYING", "LICENSE.txt", "MIT-LICENSE", "README.rdoc"]
            .map(|file| (format!("licences/{name}/{file}"), gem.join(file)));
        files.extend(licences.into_iter().filter(|(_, path)| path.is_file()));
    }
    files.sort();
    // One blob and offsets into it, so that loading the executable relocates nothing.
    let (mut blob, mut index) = (Vec::new(), Vec::new());
    for (name, path) in files {
        let start = blob.len();
        blob.extend(name.bytes().chain(std::fs::read(path)?));
        index.push([start, start + name.len(), blob.len()]);
    }
    std::fs::write(out.join("files"), blob)?;
    Ok(std::fs::write(out.join("index.rs"), format!("&{index:?}"))?)
}
