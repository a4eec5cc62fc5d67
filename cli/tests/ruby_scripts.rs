//! Runs every script under `tests/ruby` in the interpreter, with the JIT at its most eager, with compiled code that keeps
//! leaving for the interpreter, and under GC stress with the heap verified.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The scripts sit one level down, in a folder for each area; deeper files are their fixtures.
fn scripts() -> Vec<PathBuf> {
    let entries = |folder: &Path| std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/ruby");
    let mut scripts: Vec<_> = entries(&root).flat_map(|area| entries(&area).collect::<Vec<_>>()).collect();
    scripts.retain(|script| script.extension().is_some_and(|extension| extension == "rb"));
    scripts.sort();
    assert!(!scripts.is_empty(), "there are no scripts under {}", root.display());
    scripts
}

fn run_all(option: &str) {
    let failure = |script: PathBuf| {
        let run = Command::new(env!("CARGO_BIN_EXE_jacinth"))
            .args(option.split(' '))
            .arg(&script)
            .stdin(Stdio::null())
            .output();
        let output = run.expect("jacinth starts");
        let report = String::from_utf8_lossy(&output.stderr);
        (!output.status.success())
            .then(|| format!("jacinth {option} {}: {}\n{report}", script.display(), output.status))
    };
    let failures: Vec<_> = scripts().into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn interpreted() {
    run_all("--jit=off");
}

#[test]
fn compiled_eagerly() {
    run_all("--jit=eager");
}

#[test]
fn under_gc_stress() {
    run_all("--gc-stress --gc-verify");
}

#[test]
fn deoptimised_at_random() {
    run_all("--jit=deopt --gc-verify");
}
