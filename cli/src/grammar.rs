//! Which options there are, and how a list of words splits into them.
//!
//! Ruby's switches run together, and some take a value only if it is attached, as in `-0777pi.bak`. Such words are first
//! spelt out, one option to a word, in the form that clap reads.

use clap::builder::ValueParser;
use clap::{Arg, ArgAction, Command};
use std::collections::VecDeque;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

pub type Words = VecDeque<OsString>;
/// An option's name, and its value or nothing.
pub type Given = (&'static str, Vec<u8>);

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    /// Attached, or else the next word.
    Value(&'static str),
    /// The rest of the word, if there is any.
    Attached(&'static str),
    /// One attached letter.
    Letter,
    /// So many attached octal digits at most.
    Digits(&'static str, usize),
}

use Takes::{Attached, Digits, Letter, Nothing, Value};

/// A name of one letter is a short option. Those without a description are left out of the help.
const OPTIONS: &[(&str, Takes, &str)] = &[
    ("e", Value("CODE"), "Run this line instead of a script; may be repeated"),
    ("I", Value("DIRECTORY"), "Add a directory to $LOAD_PATH"),
    ("r", Value("LIBRARY"), "Require a library before the script"),
    ("n", Nothing, "Run the script for each line of input"),
    ("p", Nothing, "Like -n, and print $_ afterwards"),
    ("a", Nothing, "Split each line into $F"),
    ("F", Attached("PATTERN"), "Where -a splits"),
    ("l", Nothing, "Chomp each line, and end what print writes with $/"),
    ("0", Digits("OCTAL", 3), "End lines at this byte; -00 reads paragraphs, -0777 whole files"),
    ("i", Attached("SUFFIX"), "Edit the files in ARGV in place, with a backup if SUFFIX is given"),
    ("s", Nothing, "Turn -name and -name=value after the script into global variables"),
    ("x", Attached("DIRECTORY"), "Skip the text before the #!ruby line"),
    ("C", Value("DIRECTORY"), "Change directory first"),
    ("S", Nothing, "Look for the script in RUBYPATH and PATH"),
    ("E", Value("EXT[:INT]"), "Set the default external and internal encodings"),
    ("c", Nothing, "Check the syntax only"),
    ("d", Nothing, "Set $DEBUG, and turn warnings on"),
    ("w", Nothing, "Turn warnings on"),
    ("W", Digits("LEVEL", 1), "Warnings: 0 none, 1 some, 2 all; -W:[no-]CATEGORY for one kind"),
    ("v", Nothing, "Print the version, and turn warnings on"),
    ("J", Value("OPTION"), "Pass an option to the JVM, as in -J-Xmx2g or -J-cp PATH"),
    ("enable", Value("LIST"), "frozen-string-literal, rubyopt or all"),
    ("disable", Value("LIST"), "The opposite of --enable"),
    ("jit", Attached("MODE"), "Whether to compile to machine code: on or off"),
    ("max-heap", Value("SIZE"), "Raise NoMemoryError beyond this much live data, as in 512m or 2g"),
    ("backtrace-limit", Value("LEVELS"), "Show at most this many callers of an uncaught error"),
    ("stats", Nothing, "Print the VM's counters to standard error at exit"),
    ("profile", Attached("FILE"), "Print where the time went, and write a flame graph (jacinth-profile.svg)"),
    ("perf-map", Nothing, "Let Linux perf name compiled Ruby methods"),
    ("jar", Value("GROUP:ARTIFACT:VERSION"), "Put a Maven library and its dependencies on the class path"),
    ("offline", Nothing, "Use only the Maven libraries that are already on this machine"),
    ("doctor", Nothing, "Check the JVM, the class path and the standard library"),
    ("version", Nothing, "Print the version"),
    ("help", Nothing, "Print this help"),
    ("h", Nothing, ""),
    ("gc-stress", Nothing, ""),
    ("gc-verify", Nothing, ""),
    ("copyright", Nothing, ""),
    ("K", Letter, ""),
    ("U", Nothing, ""),
    ("X", Value("DIRECTORY"), ""),
    ("encoding", Value("EXT[:INT]"), ""),
    ("external-encoding", Value("NAME"), ""),
    ("internal-encoding", Value("NAME"), ""),
    ("debug", Nothing, ""),
    ("verbose", Nothing, ""),
    ("yjit", Nothing, ""),
    ("zjit", Nothing, ""),
];

fn command() -> Command {
    let option = |&(name, takes, help): &(&'static str, Takes, &'static str)| {
        let arg = Arg::new(name)
            .help(help)
            .hide(help.is_empty())
            .action(ArgAction::Append)
            .value_parser(ValueParser::os_string());
        let arg = if let [letter] = name.as_bytes() { arg.short(char::from(*letter)) } else { arg.long(name) };
        match takes {
            Nothing => arg.num_args(0).default_missing_value(""),
            Value(value) => arg.value_name(value).allow_hyphen_values(true),
            Letter => arg.num_args(0..=1).require_equals(true).default_missing_value(""),
            Attached(value) | Digits(value, _) => {
                arg.value_name(value).num_args(0..=1).require_equals(true).default_missing_value("")
            }
        }
    };
    let command = Command::new("jacinth").override_usage("jacinth [options] [--] [script] [arguments]");
    command.no_binary_name(true).disable_help_flag(true).args(OPTIONS.iter().map(option))
}

pub fn help() -> String {
    command()
        .render_help()
        .to_string()
        .replace("[=<", "[<")
        .replace(">]", ">] ")
        .replace("--jit[<MODE>] ", "--jit[=<MODE>]")
        .replace("--profile[<FILE>] ", "--profile[=<FILE>]")
}

fn takes(name: &[u8]) -> Takes {
    OPTIONS.iter().find(|(known, ..)| known.as_bytes() == name).map_or(Nothing, |&(_, takes, _)| takes)
}

fn spell_out_letters(mut rest: &[u8], words: &mut Words, spelt: &mut Vec<Vec<u8>>) {
    while let Some(&letter) = rest.split_off_first() {
        let length = match takes(&[letter]) {
            Nothing => 0,
            Letter => rest.len().min(1),
            Digits(_, limit) if !rest.starts_with(b":") => {
                rest.iter().take(limit).take_while(|digit| (b'0'..=b'7').contains(digit)).count()
            }
            _ => rest.len(),
        };
        let value = rest.split_off(..length).unwrap_or_default();
        spelt.push(if value.is_empty() { vec![b'-', letter] } else { [&[b'-', letter, b'='], value].concat() });
        if value.is_empty() && matches!(takes(&[letter]), Value(_)) {
            spelt.extend(words.pop_front().map(OsString::into_vec));
        } else if letter == b'J' && [&b"-cp"[..], b"-classpath", b"--class-path"].contains(&value) {
            let path = words.pop_front().map(OsString::into_vec);
            spelt.push(b"-J".into());
            spelt.extend(path.map(|path| path.strip_prefix(b"-J").unwrap_or(&path).into()));
        }
    }
}

/// Whether RUBYOPT may hold this word: it takes no option that says what to run, or how to feed it.
pub fn suits_rubyopt(word: &[u8]) -> bool {
    let Some(mut letters) = word.strip_prefix(b"-") else { return true };
    if let Some(name) = letters.strip_prefix(b"-") {
        return ![&b"help"[..], b"version", b"copyright", b"doctor", b"yydebug"].contains(&name);
    }
    while let Some(letter) = letters.split_off_first() {
        match letter {
            b'd' | b'U' | b'v' | b'w' => {}
            _ => return b"EIJKrW".contains(letter),
        }
    }
    true
}

/// Takes the options from the front of `words`, and gives them in order.
pub fn split_off_options(words: &mut Words) -> Result<Vec<Given>, String> {
    let mut spelt = Vec::new();
    while let Some(word) = words.pop_front_if(|word| word.len() > 1 && word.as_bytes().starts_with(b"-")) {
        match word.as_bytes() {
            b"--" => break,
            [b'-', b'-', name @ ..] => {
                let mut word = word.as_bytes().to_vec();
                let joined = [&b"--enable-"[..], b"--disable-"].into_iter().find(|prefix| word.starts_with(prefix));
                joined.into_iter().for_each(|prefix| word[prefix.len() - 1] = b'=');
                spelt.push(word);
                if matches!(takes(name), Value(_)) {
                    spelt.extend(words.pop_front().map(OsString::into_vec));
                }
            }
            letters => spell_out_letters(&letters[1..], words, &mut spelt),
        }
    }
    let matches = command().try_get_matches_from(spelt.into_iter().map(OsString::from_vec)).map_err(|error| {
        format!(
            "{} (-h will show valid options)",
            error.to_string().trim_start_matches("error: ").lines().next().unwrap_or_default()
        )
    })?;
    let mut given = Vec::new();
    for &(name, ..) in OPTIONS {
        let (positions, values) =
            (matches.indices_of(name).into_iter().flatten(), matches.get_raw(name).into_iter().flatten());
        given.extend(positions.zip(values).map(|(position, value)| (position, (name, value.as_bytes().to_vec()))));
    }
    given.sort();
    Ok(given.into_iter().map(|(_, given)| given).collect())
}
