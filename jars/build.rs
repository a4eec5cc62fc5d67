//! Fetches Maven Resolver, as MIMA packages it, and compiles `Resolver.java` against it. Without Maven or a network,
//! the build has no resolver.

use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::process::Command;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// With the SHA-256 of each.
const ARTIFACTS: [(&str, &str); 5] = [
    ("eu.maveniverse.maven.mima:context:2.4.39", "8632216e2d6efb8a33c8b14fcd79766152eeb5f93962ccc426e6f8271b6d34c9"),
    (
        "eu.maveniverse.maven.mima.runtime:standalone-static-uber:2.4.39",
        "89ae84af3517acd0aa49c3900326531e7b9f28e86856fb72ae76da4bc25d3634",
    ),
    ("org.slf4j:jcl-over-slf4j:2.0.20", "32f95628a4baa60ea8a5b052c8cb6e51d07b0fee3e6092414070874f69daf710"),
    ("org.slf4j:slf4j-api:2.0.20", "7e1446499b359675d8aabe6af2de86b85e72ae8a2a932c0b40d0e5ba57097439"),
    ("org.slf4j:slf4j-nop:2.0.20", "6522080396fb339e99bae40d329a06d18d3190dc864020ac4ca943519d0fd85b"),
];

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("{program}: {error}"))?;
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(()) } else { Err(format!("{program} failed ({})", output.status).into()) }
}

fn jdk_tool(name: &str) -> Command {
    let in_home = std::env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin").join(name));
    Command::new(in_home.filter(|tool| tool.exists()).unwrap_or(name.into()))
}

fn fetch(out: &Path, artifact: &str, pinned: &str) -> Result<PathBuf> {
    let jar = out.join(artifact.split(':').skip(1).collect::<Vec<_>>().join("-") + ".jar");
    if !jar.exists() {
        let options = [format!("-Dartifact={artifact}"), format!("-DoutputDirectory={}", out.display())];
        run(Command::new("mvn").args(["-B", "-q", "dependency:copy"]).args(options).current_dir(out))?;
    }
    let digest: String = Sha256::digest(std::fs::read(&jar)?).iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(digest, pinned, "{artifact} is not the artifact that was pinned");
    Ok(jar)
}

fn compile(out: &Path, libraries: &[PathBuf]) -> Result<PathBuf> {
    let (classes, jar) = (out.join("classes"), out.join("resolver.jar"));
    run(jdk_tool("javac")
        .args(["--release", "17", "-Xlint:all", "Resolver.java", "-cp"])
        .arg(std::env::join_paths(libraries)?)
        .arg("-d")
        .arg(&classes))?;
    run(jdk_tool("jar").arg("cf").arg(&jar).arg("-C").arg(&classes).arg("."))?;
    Ok(jar)
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=Resolver.java");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let fetched: Result<Vec<_>> = ARTIFACTS.iter().map(|(artifact, pinned)| fetch(&out, artifact, pinned)).collect();
    let jars = match fetched {
        Ok(libraries) => [vec![compile(&out, &libraries)?], libraries].concat(),
        Err(error) => {
            println!("cargo::warning=building without the dependency resolver, which could not be fetched: {error}");
            Vec::new()
        }
    };
    let list: String = jars.iter().map(|jar| format!("include_bytes!({jar:?}),")).collect();
    Ok(std::fs::write(out.join("jars.rs"), format!("&[{list}]"))?)
}
