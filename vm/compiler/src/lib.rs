//! Compiles Ruby source to bytecode, by way of prism's tree. It knows no heap and no runtime.

use jacinth_bytecode::{Name, Program};

#[derive(Default)]
pub struct Options<'a> {
    pub path: &'a [u8],
    /// The number of the first line; zero stands for one in a file.
    pub line: i32,
    /// The encoding that the source has unless it declares one; by default UTF-8.
    pub encoding: Option<&'a str>,
    /// For `eval`: the variables of the environments around it, innermost first.
    pub outer: Option<Vec<Vec<Name>>>,
    /// The script that the command line names.
    pub main: bool,
    /// Part of Jacinth itself. `Primitive` names the hidden module, and `@name` is the hidden variable `%name`.
    pub core: bool,
}

/// The error is a message with the faulty source marked.
pub fn compile(_source: &[u8], _options: &Options<'_>) -> Result<Program, String> {
    Err(String::new())
}
