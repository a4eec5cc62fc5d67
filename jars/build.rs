//! Fetches Maven Resolver, as MIMA packages it, and compiles `Resolver.java` against it. Without Maven or a network,
//! the build has no resolver.

use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::process::Command;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// With the SHA-256 of each.
const ARTIFACTS: [(&str, &str); 5] = [
    ("eu.maveniverse.maven.mima:context:2.4.36", "1649a5d0801580925095e8eb362f3a0cd22125da14e30e10069fe4209a4850b4"),
    (
        "eu.maveniverse.maven.mima.runtime:standalone-static-uber:2.4.36",
        "19776d2aa83bbb76f8337575b5c302e8022f2a962066447c0e66c0153ea94ac1",
    ),
    ("org.slf4j:jcl-over-slf4j:1.7.36", "ab57ca8fd223772c17365d121f59e94ecbf0ae59d08c03a3cb5b81071c019195"),
    ("org.slf4j:slf4j-api:1.7.36", "d3ef575e3e4979678dc01bf1dcce51021493b4d11fb7f1be8ad982877c16a1c0"),
    ("org.slf4j:slf4j-nop:1.7.36", "c214958b07816cb4412b30c7bdbd4308ffdc6ba2a83767b8f3a9229cbd9274d6"),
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
