//! What the command line, `RUBYOPT` and the `#!` line ask for.

use crate::grammar::{Words, split_off_options, suits_rubyopt};
use jacinth_jit::Mode;
use jacinth_runtime::Switches;
use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// Features of CRuby that scripts name, and that there is nothing to switch for.
const IDLE_FEATURES: [&str; 4] = ["error-highlight", "syntax-suggest", "yjit", "zjit"];

/// What to do instead of running a script.
#[derive(Clone, Copy, PartialEq)]
pub enum Query {
    Help,
    Version,
    Copyright,
    Doctor,
}

#[derive(Clone, Default)]
pub struct Options {
    pub query: Option<Query>,
    /// From `-e`.
    pub lines: Vec<Vec<u8>>,
    /// The script, unless there are `lines`, and its arguments.
    pub arguments: VecDeque<OsString>,
    pub directories: Vec<PathBuf>,
    pub load_path: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
    pub jvm_options: Vec<String>,
    pub jars: jacinth_jars::Settings,
    pub jit: Option<Mode>,
    pub switches: Switches,
    pub frozen_strings: bool,
    /// `$/`, where it is changed. The inner `None` is nil.
    pub line_separator: Option<Option<Vec<u8>>>,
    /// `$\`
    pub print_terminator: Option<Vec<u8>>,
    pub field_separator: Option<Vec<u8>>,
    pub backup_suffix: Option<Vec<u8>>,
    pub external_encoding: Option<String>,
    pub internal_encoding: Option<String>,
    /// `$VERBOSE`
    pub verbose: Option<bool>,
    pub warning_categories: Vec<(String, bool)>,
    pub debug: bool,
    pub script_switches: bool,
    pub embedded_script: bool,
    pub search_path: bool,
    pub show_version: bool,
    /// `-v` and `--verbose` do not wait for a program on standard input.
    pub script_is_optional: bool,
    pub without_gems: bool,
    pub without_suggestions: bool,
    pub check_only: bool,
    pub gc_stress: bool,
    pub gc_verify: bool,
    pub perf_map: bool,
    /// Where the flame graph goes.
    pub profile: Option<PathBuf>,
    pub max_heap: Option<usize>,
    pub backtrace_limit: Option<i32>,
    /// From `-K`.
    pub source_encoding: Option<&'static str>,
    pub stats: bool,
    skip_rubyopt: bool,
    /// Whether the command line has named the external, and the internal, encoding.
    given_encodings: [bool; 2],
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn words(line: &[u8]) -> Words {
    line.split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
        .map(|word| OsStr::from_bytes(word).into())
        .collect()
}

fn variable(name: &str) -> Vec<u8> {
    std::env::var_os(name).unwrap_or_default().into_vec()
}

fn paths(list: &[u8]) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(OsStr::from_bytes(list)).filter(|path| *path != PathBuf::new())
}

/// A number of bytes, with an optional `k`, `m` or `g`.
fn size(text: &str) -> Option<usize> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let power = ["", "k", "m", "g"].iter().position(|unit| unit.eq_ignore_ascii_case(&text[digits.len()..]))?;
    digits.parse::<usize>().ok()?.checked_mul(1 << (10 * power))
}

fn octal(digits: &[u8]) -> Option<u32> {
    u32::from_str_radix(&text(digits), 8).ok()
}

impl Options {
    pub fn parse() -> Result<Options, String> {
        let mut plain = Options { jit: Some(Mode::On), verbose: Some(false), ..Options::default() };
        plain.jvm_options.extend(words(&variable("JAVA_OPTS")).iter().map(|word| text(word.as_bytes())));
        let with_command_line = |mut options: Options| {
            options.arguments = options.read(std::env::args_os().skip(1).collect())?;
            Ok::<_, String>(options)
        };
        let mut options = with_command_line(plain.clone())?;
        let mut preset = words(&variable("RUBYOPT"));
        if !options.skip_rubyopt && !preset.is_empty() {
            // The command line's settings win, and its directories and libraries come first.
            if !preset[0].as_bytes().starts_with(b"-") {
                preset[0] = OsString::from_vec([b"-", preset[0].as_bytes()].concat());
            }
            if let Some(word) = preset.iter().find(|word| !suits_rubyopt(word.as_bytes())) {
                return Err(format!("invalid switch in RUBYOPT: {}", word.display()));
            }
            plain.read(preset)?;
            plain.given_encodings = [false; 2];
            let (load_path, libraries) = (std::mem::take(&mut plain.load_path), std::mem::take(&mut plain.libraries));
            options = with_command_line(plain)?;
            options.load_path.extend(load_path);
            options.libraries.extend(libraries);
        }
        options.load_path.extend(paths(&variable("RUBYLIB")));
        Ok(options)
    }

    /// Takes in the options that follow the interpreter's name on a `#!` line.
    pub fn read_shebang(&mut self, rest: &[u8]) -> Result<(), String> {
        let mut words = words(rest);
        // An editor's `-*- ... -*-` note may follow.
        words.truncate(words.iter().position(|word| word == "-*-").unwrap_or(words.len()));
        self.read(words).map(drop)
    }

    /// Gives the words after the options.
    fn read(&mut self, mut words: Words) -> Result<Words, String> {
        for (name, value) in split_off_options(&mut words)? {
            self.apply(name, value)?;
        }
        Ok(words)
    }

    fn apply(&mut self, name: &str, value: Vec<u8>) -> Result<(), String> {
        match name {
            "e" => self.lines.push(value),
            "I" => self.load_path.extend(paths(&value)),
            "r" => self.libraries.push(OsString::from_vec(value).into()),
            "C" | "X" => self.directories.push(OsString::from_vec(value).into()),
            "E" | "encoding" => self.set_encodings(&text(&value))?,
            "U" => self.set_encodings(":UTF-8")?,
            "external-encoding" => self.set_encodings(&text(&value))?,
            "internal-encoding" => self.set_encodings(&format!(":{}", text(&value)))?,
            "K" => {
                self.source_encoding = match &value.to_ascii_lowercase()[..] {
                    b"a" | b"n" => Some("ASCII-8BIT"),
                    b"e" => Some("EUC-JP"),
                    b"s" => Some("Windows-31J"),
                    b"u" => Some("UTF-8"),
                    _ => self.source_encoding,
                };
                self.external_encoding = self.external_encoding.take().or(self.source_encoding.map(Into::into));
            }
            "max-heap" => {
                self.max_heap = Some(size(&text(&value)).ok_or("--max-heap takes a size such as 512m or 2g")?)
            }
            "backtrace-limit" => {
                let limit = text(&value).parse().ok().filter(|&limit| limit >= -1);
                self.backtrace_limit = Some(limit.ok_or("wrong limit for backtrace length")?);
            }
            "jar" => self.jars.coordinates.push(text(&value)),
            "offline" => self.jars.is_offline = true,
            "J" => self.jvm_options.push(text(&value)),
            "n" => self.switches.each_line = true,
            "p" => (self.switches.each_line, self.switches.print) = (true, true),
            "a" => self.switches.split = true,
            "l" => {
                self.switches.chomp = true;
                self.print_terminator = self.line_separator.clone().unwrap_or(Some(b"\n".into()));
            }
            "0" => {
                self.line_separator = Some(match octal(&value) {
                    Some(0) => Some(Vec::new()),
                    code => u8::try_from(code.unwrap_or(0)).ok().map(|byte| vec![byte]),
                });
            }
            "F" => self.field_separator = Some(value),
            "i" => self.backup_suffix = Some(value),
            "x" => {
                self.embedded_script = true;
                self.directories.extend((!value.is_empty()).then(|| OsString::from_vec(value).into()));
            }
            "W" if value.starts_with(b":") => {
                let category = text(&value[1..]);
                let off = category.strip_prefix("no-");
                self.warning_categories.push((off.unwrap_or(&category).into(), off.is_none()));
            }
            "W" => self.verbose = Some(octal(&value).unwrap_or(2)).filter(|&level| level > 0).map(|level| level > 1),
            "w" => self.verbose = Some(true),
            "v" => (self.show_version, self.script_is_optional, self.verbose) = (true, true, Some(true)),
            "verbose" => (self.script_is_optional, self.verbose) = (true, Some(true)),
            "d" | "debug" => (self.debug, self.verbose) = (true, Some(true)),
            "s" => self.script_switches = true,
            "S" => self.search_path = true,
            "c" => self.check_only = true,
            "enable" | "disable" => {
                text(&value).split(',').for_each(|feature| self.set_feature(feature, name == "enable"))
            }
            "jit" | "yjit" | "zjit" => {
                self.jit = match &*text(&value) {
                    "off" => None,
                    "on" | "" => Some(Mode::On),
                    "eager" => Some(Mode::Eager),
                    "deopt" => Some(Mode::Deopt),
                    mode => return Err(format!("--jit takes off, on, eager or deopt, not {mode}")),
                }
            }
            "gc-stress" => self.gc_stress = true,
            "profile" => {
                let path = if value.is_empty() { "jacinth-profile.svg".into() } else { OsString::from_vec(value) };
                self.profile = Some(std::path::absolute(path).map_err(|error| error.to_string())?);
                self.jvm_options.extend(crate::profile::JVM_OPTIONS.map(String::from));
            }
            "perf-map" => self.perf_map = true,
            "gc-verify" => self.gc_verify = true,
            "copyright" => self.query = Some(Query::Copyright),
            "stats" => self.stats = true,
            "h" | "help" => self.query = Some(Query::Help),
            "version" => self.query = Some(Query::Version),
            "doctor" => self.query = Some(Query::Doctor),
            _ => unreachable!("the grammar has no option {name}"),
        }
        Ok(())
    }

    fn set_feature(&mut self, feature: &str, on: bool) {
        match &*feature.to_ascii_lowercase().replace('_', "-") {
            "frozen-string-literal" => self.frozen_strings = on,
            "rubyopt" => self.skip_rubyopt = !on,
            "jit" => self.jit = on.then_some(Mode::On),
            "gem" | "gems" => self.without_gems = !on,
            "did-you-mean" => self.without_suggestions = !on,
            "all" => ["frozen-string-literal", "rubyopt", "gems"].iter().for_each(|name| self.set_feature(name, on)),
            name if IDLE_FEATURES.contains(&name) => {}
            _ => {
                eprintln!("jacinth: warning: unknown argument for --{}able: '{feature}'", if on { "en" } else { "dis" })
            }
        }
    }

    fn set_encodings(&mut self, pair: &str) -> Result<(), String> {
        if let Some(extra) = pair.splitn(3, ':').nth(2) {
            return Err(format!("extra argument for --encoding: {extra}"));
        }
        let settings = [("external", &mut self.external_encoding), ("internal", &mut self.internal_encoding)];
        for ((name, (role, setting)), is_given) in pair.split(':').zip(settings).zip(&mut self.given_encodings) {
            if name.is_empty() {
                continue;
            }
            let former = setting.replace(name.into()).filter(|_| *is_given);
            if let Some(former) = former.filter(|former| !former.eq_ignore_ascii_case(name)) {
                return Err(format!("default_{role} already set to {former}"));
            }
            *is_given = true;
        }
        Ok(())
    }
}
