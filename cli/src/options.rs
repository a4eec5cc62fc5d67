//! The command line.

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use jacinth_jit::Mode;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

pub enum Script {
    File(PathBuf),
    /// From `-e`.
    Lines(Vec<u8>),
    Input,
}

pub struct Options {
    /// `None` where only the version is asked for.
    pub script: Option<Script>,
    pub arguments: Vec<OsString>,
    pub load_path: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
    pub jvm_options: Vec<String>,
    pub jit: Option<Mode>,
    /// `$VERBOSE`
    pub verbose: Option<bool>,
    pub show_version: bool,
    pub check_only: bool,
    pub gc_stress: bool,
    pub stats: bool,
}

fn command() -> Command {
    let flag = |name: &'static str, help: &'static str| Arg::new(name).action(ArgAction::SetTrue).help(help);
    let list = |name: &'static str, short, help: &'static str| {
        let list = Arg::new(name).short(short).action(ArgAction::Append).allow_hyphen_values(true);
        list.value_parser(value_parser!(OsString)).help(help)
    };
    Command::new("jacinth")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .override_usage("jacinth [options] [--] [script] [arguments]")
        .args_override_self(true)
        .args([
            list("code", 'e', "Run this line instead of a script; may be repeated"),
            list("directory", 'I', "Add a directory to $LOAD_PATH"),
            list("library", 'r', "Require a library before the script"),
            list("option", 'J', "Pass an option to the JVM, as in -J-Xmx2g"),
            flag("check", "Check the syntax only").short('c'),
            flag("warnings", "Turn warnings on").short('w'),
            Arg::new("level").short('W').value_parser(["0", "1", "2"]).help("Warnings: 0 none, 1 some, 2 all"),
            flag("verbose", "Print the version, and turn warnings on").short('v'),
            flag("version", "Print the version, and exit").long("version"),
            Arg::new("mode")
                .long("jit")
                .value_parser(["off", "on", "eager"])
                .default_value("on")
                .help("When to compile to machine code"),
            flag("gc-stress", "Collect garbage at nearly every allocation").long("gc-stress"),
            flag("stats", "Print the VM's counters to standard error at exit").long("stats"),
            Arg::new("script")
                .action(ArgAction::Append)
                .trailing_var_arg(true)
                .value_parser(value_parser!(OsString))
                .help("The script and its arguments; standard input if it is - or left out"),
        ])
}

fn all(matches: &mut ArgMatches, name: &str) -> Vec<OsString> {
    matches.remove_many(name).into_iter().flatten().collect()
}

impl Options {
    /// Ends the process where the command line is wrong, or asks for help.
    pub fn parse() -> Options {
        let matches = &mut command().get_matches();
        let (lines, mut arguments) = (all(matches, "code"), all(matches, "script"));
        let script = if matches.get_flag("version") {
            None
        } else if !lines.is_empty() {
            Some(Script::Lines(lines.into_iter().map(OsString::into_vec).collect::<Vec<_>>().join(&b'\n')))
        } else if arguments.is_empty() {
            (!matches.get_flag("verbose")).then_some(Script::Input)
        } else {
            Some(arguments.remove(0)).map(|name| if name == "-" { Script::Input } else { Script::File(name.into()) })
        };
        let directories = all(matches, "directory").into_iter().chain(std::env::var_os("RUBYLIB"));
        let directories = directories.flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>());
        Options {
            script,
            arguments,
            load_path: directories.filter(|directory| *directory != PathBuf::new()).collect(),
            libraries: all(matches, "library").into_iter().map(PathBuf::from).collect(),
            jvm_options: all(matches, "option").iter().map(|option| option.to_string_lossy().into()).collect(),
            jit: match matches.get_one::<String>("mode").map(String::as_str) {
                Some("off") => None,
                Some("eager") => Some(Mode::Eager),
                _ => Some(Mode::On),
            },
            verbose: match matches.get_one::<String>("level").map(String::as_str) {
                Some("0") => None,
                Some(level) => Some(level == "2"),
                None => Some(matches.get_flag("warnings") || matches.get_flag("verbose")),
            },
            show_version: matches.get_flag("version") || matches.get_flag("verbose"),
            check_only: matches.get_flag("check"),
            gc_stress: matches.get_flag("gc-stress"),
            stats: matches.get_flag("stats"),
        }
    }
}
