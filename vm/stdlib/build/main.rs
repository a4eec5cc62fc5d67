//! Fetches Ruby 4.0's own pure-Ruby libraries, which a pinned Maven artifact holds, and lays out those that Jacinth
//! carries, together with the files under `home`. Without Maven or a network there are none.

mod allowed;

use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ARTIFACT: &str = "org.jruby:jruby-stdlib:10.1.2.0";
const SHA_256: &str = "93c5bfec7f3c24d40ccdc432d64dea7063a6604f61832a77600e83d3cd40fbba";
const ROOT: &str = "META-INF/jruby.home/lib/ruby";
const RUBY_LICENCES: [&str; 2] = ["META-INF/BSDL", "META-INF/LICENSE.RUBY"];
const GEM_LICENCES: &str =
    "BSDL COPYING LEGAL.rdoc LICENCE LICENSE LICENSE.rdoc LICENSE.txt MIT-LICENSE PSFL README.rdoc";
/// The lines of a gem's specification that carry over.
const KEPT_FIELDS: [&str; 6] = ["summary", "authors", "licenses", "bindir", "executables", "add_runtime_dependency"];

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("{program}: {error}"))?;
    if output.status.success() { Ok(()) } else { Err(format!("{program} failed ({})", output.status).into()) }
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn fetch(out: &Path) -> Result<()> {
    let done = out.join(SHA_256);
    if done.exists() {
        return Ok(());
    }
    let options = [format!("-Dartifact={ARTIFACT}"), format!("-DoutputDirectory={}", out.display())];
    run(Command::new("mvn")
        .args(["-B", "-q", "dependency:copy", "-Dmdep.stripVersion"])
        .args(options)
        .current_dir(out))?;
    let jar = out.join("jruby-stdlib.jar");
    assert_eq!(digest(&std::fs::read(&jar)?), SHA_256, "{ARTIFACT} is not the artifact that was pinned");
    let tool = std::env::var_os("JAVA_HOME").map_or("jar".into(), |home| Path::new(&home).join("bin/jar"));
    run(Command::new(tool).arg("xf").arg(&jar).arg(ROOT).args(RUBY_LICENCES).current_dir(out))?;
    Ok(std::fs::write(done, "")?)
}

/// The files at or under `base/name`, by their paths from `base`.
fn walk(base: &Path, name: &Path) -> Vec<String> {
    let path = base.join(name);
    if path.is_file() {
        return vec![name.display().to_string()];
    }
    path.read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|entry| walk(base, &name.join(entry.file_name())))
        .collect()
}

/// The library's files, by their paths.
struct Layout {
    artifact: PathBuf,
    files: BTreeMap<String, Vec<u8>>,
}

impl Layout {
    /// Takes the files that `names` stand for into `lib`, and lists them.
    fn take(&mut self, base: &Path, names: &str) -> Result<Vec<String>> {
        let forms = names.split(' ').flat_map(|name| [name.to_string(), format!("{name}.rb")]);
        let mut paths: Vec<_> = forms.flat_map(|name| walk(base, Path::new(&name))).collect();
        paths.retain(|path| !allowed::is_left_out(path));
        paths.sort();
        for path in &paths {
            self.files.insert(format!("lib/{path}"), std::fs::read(base.join(path))?);
        }
        Ok(paths)
    }

    fn take_default(&mut self, names: &str) -> Result<Vec<String>> {
        if names.is_empty() { Ok(Vec::new()) } else { self.take(&self.artifact.join("stdlib"), names) }
    }

    /// A gem's version, its folder, and the lines to keep of its specification.
    fn look_up(&self, name: &str) -> Result<(String, PathBuf, Vec<String>)> {
        let base = self.artifact.join("gems/shared/specifications");
        for path in walk(&base, Path::new("")) {
            let full_name = path.trim_start_matches("default/").trim_end_matches(".gemspec");
            let rest = full_name.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
            let Some(version) = rest.filter(|rest| rest.starts_with(|first: char| first.is_ascii_digit())) else {
                continue;
            };
            let text = std::fs::read(base.join(&path))?;
            let is_kept = |line: &&str| {
                KEPT_FIELDS.iter().any(|field| line.starts_with(&format!("  s.{field}"))) && !line.contains("<jar-")
            };
            let lines = String::from_utf8_lossy(&text).lines().filter(is_kept).map(String::from).collect();
            let folder = self.artifact.join("gems/shared/gems").join(full_name);
            return Ok((version.trim_end_matches("-java").into(), folder, lines));
        }
        Err(format!("the artifact has no gem {name}").into())
    }

    fn specify(&mut self, name: &str, version: &str, fields: &[String], mut paths: Vec<String>) {
        paths.retain(|path| path.ends_with(".rb"));
        let text = format!(
            "# -*- encoding: utf-8 -*-\n# stub: {name} {version} ruby lib\n\nGem::Specification.new do |s|\n  \
             s.name = {name:?}\n  s.version = {version:?}\n  s.files = {paths:?}\n{}\nend\n",
            fields.join("\n")
        );
        self.files.insert(format!("gems/4.0.0/specifications/default/{name}-{version}.gemspec"), text.into());
    }

    /// Without `names`, the gem's files are those in its own folder.
    fn add_gem(&mut self, name: &str, names: Option<&str>) -> Result<()> {
        let (version, folder, fields) = self.look_up(name)?;
        let paths = match names {
            Some(names) => self.take_default(names)?,
            None => self.take(&folder.join("lib"), "")?,
        };
        self.specify(name, &version, &fields, paths);
        let quoted = |field: &str| {
            let line = fields.iter().find(|line| line.starts_with(&format!("  s.{field} ")));
            line.map_or(Vec::new(), |line| line.split('"').skip(1).step_by(2).collect())
        };
        let bindir = quoted("bindir").first().copied().unwrap_or("bin");
        let home = format!("gems/4.0.0/gems/{name}-{version}");
        for command in quoted("executables") {
            self.files.insert(format!("{home}/{bindir}/{command}"), std::fs::read(folder.join(bindir).join(command))?);
            let stub = format!("#!/usr/bin/env ruby\nload Gem.activate_bin_path({name:?}, {command:?}, '>= 0.a')\n");
            self.files.insert(format!("bin/{command}"), stub.into());
        }
        for licence in GEM_LICENCES.split(' ').filter(|licence| folder.join(licence).is_file()) {
            self.files.insert(format!("{home}/{licence}"), std::fs::read(folder.join(licence))?);
        }
        Ok(())
    }

    fn fill(&mut self, out: &Path) -> Result<()> {
        allowed::DEFAULT_GEMS.iter().try_for_each(|&(name, names)| self.add_gem(name, Some(names)))?;
        allowed::BUNDLED_GEMS.split(' ').try_for_each(|name| self.add_gem(name, None))?;
        for &(name, version, names) in allowed::UNSPECIFIED_GEMS {
            let paths = self.take_default(names)?;
            self.specify(name, version, &["  s.summary = 'Part of Jacinth'".into()], paths);
        }
        self.take_default(allowed::OTHERS)?;
        for licence in RUBY_LICENCES {
            self.files.insert(licence.replace("META-INF/", ""), std::fs::read(out.join(licence))?);
        }
        for path in walk(Path::new("home"), Path::new("")) {
            self.files.insert(path.clone(), std::fs::read(Path::new("home").join(path))?);
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=home");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let mut layout = Layout { artifact: out.join(ROOT), files: BTreeMap::new() };
    match fetch(&out) {
        Ok(()) => layout.fill(&out)?,
        Err(error) => {
            println!("cargo::warning=building without the standard library, which could not be fetched: {error}")
        }
    }
    // One blob and offsets into it, so that loading the executable relocates nothing. The names come first, so that a
    // search touches few pages.
    let mut blob: Vec<u8> = layout.files.keys().flat_map(|name| name.bytes()).collect();
    let (mut index, mut name_start) = (Vec::new(), 0);
    for (name, text) in &layout.files {
        index.push([name_start, name_start + name.len(), blob.len(), blob.len() + text.len()]);
        name_start += name.len();
        blob.extend(text);
    }
    println!("cargo::rustc-env=LIBRARY_DIGEST={}", &digest(&blob)[..16]);
    std::fs::write(out.join("files"), blob)?;
    Ok(std::fs::write(out.join("index.rs"), format!("&{index:?}"))?)
}
