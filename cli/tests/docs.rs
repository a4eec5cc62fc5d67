//! Runs every Ruby snippet of the README and the manual, and follows their links.
//!
//! Where a line ends in `# => text`, the `inspect` of its value must be that text.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([root.join("README.md")]).collect()
}

fn checked(line: &str) -> String {
    match line.split_once("# => ") {
        Some((code, shown)) if !code.trim().is_empty() => {
            let shown = shown.replace('\\', "\\\\").replace('\'', "\\'");
            format!(
                "({code}).inspect.then {{ |text| text == '{shown}' or abort \"line #{{__LINE__}} gave #{{text}}\" }}\n"
            )
        }
        _ => format!("{line}\n"),
    }
}

#[test]
fn snippets_run() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("snippets");
    std::fs::create_dir_all(&folder).unwrap();
    let mut failures = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        for snippet in text.split("```ruby\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            let script: String = snippet.lines().map(checked).collect();
            let mut command = Command::new(env!("CARGO_BIN_EXE_jacinth"));
            let run = command.args(["-e", &script]).current_dir(&folder).stdin(Stdio::null()).output().unwrap();
            if !run.status.success() {
                failures.push(format!("{}:\n{snippet}{}", page.display(), String::from_utf8_lossy(&run.stderr)));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn links_lead_to_files() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| target.ends_with(".md")) {
            assert!(page.with_file_name(target).exists(), "{} links to {target}", page.display());
        }
    }
}
