//! The command line, `RUBYOPT` and the `#!` line. Ruby's switches run together and take attached values in ways that
//! general option parsers do not express, as in `-0777pi.bak`.

use jacinth_jit::Mode;
use jacinth_runtime::Switches;
use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

pub const HELP: &str = "\
Usage: jacinth [options] [--] [script] [arguments]

  -e CODE          Run this line instead of a script; may be repeated
  -I DIRECTORY     Add a directory to $LOAD_PATH
  -r LIBRARY       Require a library before the script
  -n, -p           Run the script for each line of input; -p prints $_ afterwards
  -a, -FPATTERN    Split each line into $F, at PATTERN
  -l               Chomp each line, and end what print writes with $/
  -0[OCTAL]        End lines at this byte; -00 reads paragraphs, -0777 whole files
  -i[SUFFIX]       Edit the files in ARGV in place, with a backup if SUFFIX is given
  -s               Turn -name and -name=value after the script into global variables
  -x[DIRECTORY]    Skip the text before the #!ruby line
  -C DIRECTORY     Change directory first
  -S               Look for the script in RUBYPATH and PATH
  -E EXT[:INT]     Set the default external and internal encodings
  -c               Check the syntax only
  -d               Set $DEBUG, and turn warnings on
  -w, -W[LEVEL]    Warnings: 0 none, 1 some, 2 all; -W:[no-]CATEGORY for one kind
  -v               Print the version, and turn warnings on
  -JOPTION         Pass an option to the JVM, as in -J-Xmx2g or -J-cp PATH
  --enable=LIST, --disable=LIST
                   frozen-string-literal, rubyopt or all
  --jit=MODE       When to compile to machine code: off, on or eager
  --gc-stress      Collect garbage at nearly every allocation
  --stats          Print the VM's counters to standard error at exit
  --doctor         Check the JVM, the class path and the standard library
  --version, --help";

/// Features of CRuby that scripts name, and that there is nothing to switch for.
const IDLE_FEATURES: [&str; 7] = ["gems", "gem", "did-you-mean", "error-highlight", "syntax-suggest", "yjit", "zjit"];

/// What to do instead of running a script.
#[derive(Clone, Copy, PartialEq)]
pub enum Query {
    Help,
    Version,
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
    pub check_only: bool,
    pub gc_stress: bool,
    pub stats: bool,
    skip_rubyopt: bool,
}

type Words = VecDeque<OsString>;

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

/// Takes up to `limit` octal digits from the front.
fn octal(rest: &mut &[u8], limit: usize) -> Option<u32> {
    let count = rest.iter().take(limit).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
    u32::from_str_radix(&text(rest.split_off(..count)?), 8).ok()
}

impl Options {
    pub fn parse() -> Result<Options, String> {
        let mut plain = Options { jit: Some(Mode::On), verbose: Some(false), ..Options::default() };
        plain.jvm_options.extend(words(&variable("JAVA_OPTS")).iter().map(|word| text(word.as_bytes())));
        let with_command_line = |mut options: Options| {
            options.arguments = options.read(std::env::args_os().skip(1).collect(), false)?;
            Ok::<_, String>(options)
        };
        let mut options = with_command_line(plain.clone())?;
        let mut preset = words(&variable("RUBYOPT"));
        if !options.skip_rubyopt && !preset.is_empty() {
            // The command line's settings win, and its directories and libraries come first.
            if !preset[0].as_bytes().starts_with(b"-") {
                preset[0] = OsString::from_vec([b"-", preset[0].as_bytes()].concat());
            }
            plain.read(preset, true)?;
            if plain.query.is_some() {
                return Err("invalid switch in RUBYOPT: --help, --version or --doctor".into());
            }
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
        self.read(words, false).map(drop)
    }

    /// Gives the words after the options.
    fn read(&mut self, mut words: Words, from_rubyopt: bool) -> Result<Words, String> {
        while let Some(word) = words.pop_front() {
            match word.as_bytes() {
                b"--" => break,
                [b'-', b'-', long @ ..] => self.read_long(&text(long), &mut words)?,
                [b'-', letters @ ..] if !letters.is_empty() => self.read_letters(letters, &mut words, from_rubyopt)?,
                _ => {
                    words.push_front(word);
                    break;
                }
            }
        }
        Ok(words)
    }

    fn read_letters(&mut self, mut rest: &[u8], words: &mut Words, from_rubyopt: bool) -> Result<(), String> {
        while let Some(&letter) = rest.split_off_first() {
            let name = letter.escape_ascii();
            if from_rubyopt && !b"dEIJrUvwW".contains(&letter) {
                return Err(format!("invalid switch in RUBYOPT: -{name}"));
            }
            let mut value = || match std::mem::take(&mut rest) {
                [] => words.pop_front().map(OsString::into_vec).ok_or(format!("missing argument for -{name}")),
                attached => Ok(attached.to_vec()),
            };
            match letter {
                b'e' => self.lines.push(value()?),
                b'I' => self.load_path.extend(paths(&value()?)),
                b'r' => self.libraries.push(OsString::from_vec(value()?).into()),
                b'C' | b'X' => self.directories.push(OsString::from_vec(value()?).into()),
                b'E' => self.set_encodings(&text(&value()?)),
                b'U' => self.set_encodings(":UTF-8"),
                b'J' => {
                    let option = text(&value()?);
                    if ["-cp", "-classpath", "--class-path"].contains(&&*option) {
                        let path = words.pop_front().ok_or(format!("missing argument for -J{option}"))?;
                        let path = text(path.as_bytes());
                        self.jvm_options.extend([option, path.strip_prefix("-J").unwrap_or(&path).into()]);
                    } else {
                        self.jvm_options.push(option);
                    }
                }
                b'n' => self.switches.each_line = true,
                b'p' => (self.switches.each_line, self.switches.print) = (true, true),
                b'a' => self.switches.split = true,
                b'l' => {
                    self.switches.chomp = true;
                    self.print_terminator = self.line_separator.clone().unwrap_or(Some(b"\n".into()));
                }
                b'0' => {
                    self.line_separator = Some(match octal(&mut rest, 3) {
                        Some(0) => Some(Vec::new()),
                        code => u8::try_from(code.unwrap_or(0)).ok().map(|byte| vec![byte]),
                    });
                }
                b'F' => self.field_separator = Some(std::mem::take(&mut rest).into()),
                b'i' => self.backup_suffix = Some(std::mem::take(&mut rest).into()),
                b'x' => {
                    self.embedded_script = true;
                    if !rest.is_empty() {
                        self.directories.push(OsStr::from_bytes(std::mem::take(&mut rest)).into());
                    }
                }
                b'W' if rest.starts_with(b":") => {
                    let category = text(&std::mem::take(&mut rest)[1..]);
                    let off = category.strip_prefix("no-");
                    self.warning_categories.push((off.unwrap_or(&category).into(), off.is_none()));
                }
                b'W' => self.verbose = Some(octal(&mut rest, 1).unwrap_or(2)).filter(|&n| n > 0).map(|n| n > 1),
                b'w' => self.verbose = Some(true),
                b'v' => (self.show_version, self.script_is_optional, self.verbose) = (true, true, Some(true)),
                b'd' => (self.debug, self.verbose) = (true, Some(true)),
                b's' => self.script_switches = true,
                b'S' => self.search_path = true,
                b'c' => self.check_only = true,
                b'h' => self.query = Some(Query::Help),
                _ => return Err(format!("invalid option -{name} (-h will show valid options)")),
            }
        }
        Ok(())
    }

    fn read_long(&mut self, word: &str, words: &mut Words) -> Result<(), String> {
        let joined = word.split_once('-').filter(|(name, _)| ["enable", "disable"].contains(name));
        let (name, attached) = joined.or(word.split_once('=')).map_or((word, None), |(name, rest)| (name, Some(rest)));
        let mut value = || {
            let value = attached.map(String::from).or_else(|| Some(text(words.pop_front()?.as_bytes())));
            value.ok_or(format!("missing argument for --{name}"))
        };
        match (name, attached) {
            ("enable" | "disable", _) => value()?.split(',').for_each(|it| self.set_feature(it, name == "enable")),
            ("encoding", _) => self.set_encodings(&value()?),
            ("external-encoding", _) => self.external_encoding = Some(value()?),
            ("internal-encoding", _) => self.internal_encoding = Some(value()?),
            ("jit", Some("off")) => self.jit = None,
            ("jit", Some("on") | None) | ("yjit" | "zjit", None) => self.jit = Some(Mode::On),
            ("jit", Some("eager")) => self.jit = Some(Mode::Eager),
            ("jit", Some(mode)) => return Err(format!("--jit takes off, on or eager, not {mode}")),
            ("debug", None) => (self.debug, self.verbose) = (true, Some(true)),
            ("verbose", None) => (self.script_is_optional, self.verbose) = (true, Some(true)),
            ("gc-stress", None) => self.gc_stress = true,
            ("stats", None) => self.stats = true,
            ("help", None) => self.query = Some(Query::Help),
            ("version", None) => self.query = Some(Query::Version),
            ("doctor", None) => self.query = Some(Query::Doctor),
            _ => return Err(format!("invalid option --{word} (-h will show valid options)")),
        }
        Ok(())
    }

    fn set_feature(&mut self, feature: &str, on: bool) {
        match &*feature.to_ascii_lowercase().replace('_', "-") {
            "frozen-string-literal" => self.frozen_strings = on,
            "rubyopt" => self.skip_rubyopt = !on,
            "jit" => self.jit = on.then_some(Mode::On),
            "all" => (self.frozen_strings, self.skip_rubyopt) = (on, !on),
            name if IDLE_FEATURES.contains(&name) => {}
            _ => {
                eprintln!("jacinth: warning: unknown argument for --{}able: '{feature}'", if on { "en" } else { "dis" })
            }
        }
    }

    fn set_encodings(&mut self, pair: &str) {
        let settings = [&mut self.external_encoding, &mut self.internal_encoding];
        for (name, setting) in pair.splitn(2, ':').zip(settings).filter(|(name, _)| !name.is_empty()) {
            *setting = Some(name.into());
        }
    }
}
