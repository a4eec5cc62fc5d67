//! Runs the programs under `tests/gems`, on gems from Debian's packages.
//!
//! A program with a `.txt` beside it must print that, which is what it prints on CRuby 4.0. The others check themselves.

use std::path::Path;
use std::process::{Command, Stdio};

const GEMS: &str = "/usr/share/rubygems-integration/all";

fn run(name: &str) {
    assert!(Path::new(GEMS).is_dir(), "these tests need the Debian packages that tests/run installs");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/gems");
    let output = Command::new(env!("CARGO_BIN_EXE_jacinth"))
        .args(["-r./debian", &format!("{name}.rb")])
        .envs([("GEM_PATH", GEMS), ("LANG", "C.UTF-8"), ("TZ", "UTC")])
        .current_dir(&folder)
        .stdin(Stdio::null())
        .output()
        .expect("jacinth starts");
    assert!(output.status.success(), "{name}.rb: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    let expected = std::fs::read_to_string(folder.join(name).with_extension("txt")).unwrap_or_default();
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            run(stringify!($name));
        }
    )*};
}

programs!(active_support asciidoctor https installing kramdown liquid minitest rake rspec sinatra_jdbc);
