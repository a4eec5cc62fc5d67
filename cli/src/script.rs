//! Finding and reading the program that the command line names.

use crate::options::Options;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

pub struct Script {
    pub name: Vec<u8>,
    pub text: Vec<u8>,
    /// Where the program begins in `text`: at its `#!` line.
    pub start: usize,
}

fn reason(error: &std::io::Error) -> String {
    let reason = error.to_string();
    reason.split(" (os error").next().unwrap_or(&reason).into()
}

/// `-S`
fn search(name: PathBuf) -> PathBuf {
    if name.components().count() != 1 {
        return name;
    }
    let listed =
        |variable| std::env::var_os(variable).map_or(Vec::new(), |list| std::env::split_paths(&list).collect());
    let directories = [listed("RUBYPATH"), jacinth_libraries::command_folders(), listed("PATH")].concat();
    directories.iter().map(|directory| directory.join(&name)).find(|path| path.is_file()).unwrap_or(name)
}

/// The options on a `#!` line, if it names a Ruby.
fn shebang_options(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix(b"#!")?;
    let name = (0..line.len()).find(|&at| line[at..].starts_with(b"ruby") || line[at..].starts_with(b"jacinth"))?;
    let options = line[name..].windows(2).position(|pair| pair == b" -");
    Some(options.map_or(&[], |at| &line[name + at..]))
}

impl Script {
    /// Changes directory as asked, takes the script's name from the arguments, and adds the options of its `#!` line.
    pub fn read(options: &mut Options) -> Result<Script, String> {
        for directory in &options.directories {
            std::env::set_current_dir(directory)
                .map_err(|error| format!("Can't chdir to {}: {}", directory.display(), reason(&error)))?;
        }
        options.jars.project = std::env::current_dir().unwrap_or_default();
        if !options.lines.is_empty() {
            return Ok(Script { name: b"-e".into(), text: options.lines.join(&b'\n'), start: 0 });
        }
        let (mut path, mut text) = (PathBuf::from(options.arguments.pop_front().unwrap_or("-".into())), Vec::new());
        let read = if path == *"-" {
            std::io::stdin().read_to_end(&mut text)
        } else {
            if !options.search_path {
                options.jars.project.extend(path.parent());
            }
            path = if options.search_path { search(path) } else { path };
            std::fs::File::open(&path).and_then(|mut file| file.read_to_end(&mut text))
        };
        read.map_err(|error| format!("{} -- {} (LoadError)", reason(&error), path.display()))?;
        // A `#!` line for another program, such as a shell, may have the Ruby further down.
        let reach = if options.embedded_script || text.starts_with(b"#!") { usize::MAX } else { 1 };
        let mut offset = 0;
        let shebang = text.split_inclusive(|&byte| byte == b'\n').take(reach).find_map(|line| {
            offset += line.len();
            shebang_options(line).map(|words| (offset - line.len(), words))
        });
        if shebang.is_none() && options.embedded_script {
            return Err("no Ruby script found in input (LoadError)".into());
        }
        let (start, words) = shebang.unwrap_or_default();
        options.read_shebang(words)?;
        Ok(Script { name: path.into_os_string().into_vec(), text, start })
    }
}
