//! `--doctor`: what this installation has, and what to do about anything that it lacks.

use std::path::Path;

fn standard_library() -> Result<String, String> {
    if let Some(remedy) = jacinth_stdlib::remedy() {
        return Err(remedy.into());
    }
    let home = jacinth_stdlib::home();
    if home.is_dir() {
        return Ok(home.display().to_string());
    }
    Err("it could not be unpacked, which gems and commands need; set XDG_CACHE_HOME to a folder of yours".into())
}

/// Prints the report, and says whether all is well.
pub fn examine(jvm_options: &[String]) -> bool {
    let mut healthy = true;
    let mut report = |subject: &str, finding: Result<String, String>| {
        healthy &= finding.is_ok();
        println!("{subject}: {}", finding.unwrap_or_else(|problem| format!("PROBLEM: {problem}")));
    };
    println!("{}", jacinth_core::objects::description());
    let jvm = jacinth_jbridge::find_jvm().map(|(home, version)| match version {
        Some(version) => format!("Java {version} in {}", home.display()),
        None => format!("in {}", home.display()),
    });
    report("JVM", jvm);
    let options = jacinth_jbridge::options_for(None, jvm_options);
    let class_path = options.iter().rev().find_map(|option| option.strip_prefix("-Djava.class.path="));
    let entries: Vec<_> = class_path.unwrap_or_default().split(':').filter(|entry| !entry.is_empty()).collect();
    if entries.is_empty() {
        report("Class path", Ok("empty; add to it with CLASSPATH, -J-cp, or require of a jar".into()));
    }
    for entry in entries {
        let problem = format!("{entry} does not exist; correct it in CLASSPATH, JAVA_OPTS or -J-cp");
        report("Class path", if Path::new(entry).exists() { Ok(entry.into()) } else { Err(problem) });
    }
    report("Standard library", standard_library());
    healthy
}
