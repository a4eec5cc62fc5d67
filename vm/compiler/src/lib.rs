//! Compiles Ruby source to bytecode, by way of prism's tree. It knows no heap and no runtime.
#![forbid(unsafe_code)]

/// Matches a node against `as_*_node` casts, in order.
macro_rules! on {
    ($node:expr, { $($cast:ident($name:pat) => $body:expr,)* _ => $otherwise:expr $(,)? }) => {
        match &$node {
            $(node if let Some($name) = node.$cast() => $body,)*
            _ => $otherwise,
        }
    };
}

mod assign;
mod call;
mod control;
mod defined;
mod diagnostic;
mod emit;
mod expression;
mod literal;
mod pattern;
mod scan;
mod scope;

use emit::Compiler;
use jacinth_bytecode::{Name, Params, Program};
use ruby_prism::{CommandLineFlag as Flag, ScopeForwardingFlag, Version};

/// How deeply expressions may nest.
pub const MAX_DEPTH: usize = 2500;

/// The hidden global variable that a script which shares its locals sets to a block of its top level.
pub const MAIN_BLOCK: &str = "%main";

/// The command line's `-n`, `-p`, `-a` and `-l`, which put a loop around a script.
#[derive(Clone, Copy, Default)]
pub struct Switches {
    pub each_line: bool,
    pub print: bool,
    pub split: bool,
    pub chomp: bool,
}

#[derive(Clone, Default)]
pub struct Options<'a> {
    pub path: &'a [u8],
    /// The number of the first line; zero stands for one in a file.
    pub line: i32,
    /// The encoding that the source has unless it declares one; by default UTF-8.
    pub encoding: Option<&'a str>,
    /// For `eval`: the variables of the environments around it, innermost first.
    pub outer: Option<Vec<Vec<Name>>>,
    /// For `eval`: the parameters of the method around it.
    pub method: Option<&'a Params>,
    /// A variable to have besides those that the source assigns. It may be named like a keyword.
    pub declares: Option<&'a [u8]>,
    /// Whether to give the warnings that `-w` asks for.
    pub verbose: bool,
    /// The script that the command line names.
    pub main: bool,
    pub switches: Switches,
    /// Whether `TOPLEVEL_BINDING` is to see the variables, by way of [`MAIN_BLOCK`].
    pub shares_locals: bool,
    /// Whether string literals are frozen where no magic comment decides.
    pub frozen_strings: bool,
    /// Part of Jacinth itself. `Primitive` names the hidden module, and `@name` is the hidden variable `%name`.
    pub core: bool,
}

/// The error is a message with the faulty source marked.
pub fn compile(source: &[u8], options: &Options<'_>) -> Result<Program, String> {
    let path = String::from_utf8_lossy(options.path);
    let line = if options.line == 0 && options.outer.is_none() { 1 } else { options.line };
    let mut prism = ruby_prism::Options::default().filepath(&path).line(line).version(Version::CRuby4_0);
    let Switches { each_line, print, split, chomp } = options.switches;
    let flags = [(each_line, Flag::N), (print, Flag::P), (split, Flag::A), (chomp, Flag::L), (path == "-e", Flag::E)];
    prism = prism.command_line(flags.into_iter().filter(|(on, _)| *on).map(|(_, flag)| flag).collect());
    prism = prism.frozen_string_literal(options.frozen_strings.then_some(true));
    if let Some(encoding) = options.encoding {
        prism = prism.encoding(encoding);
    }
    if let Some(outer) = &options.outer {
        let names = || outer.iter().flatten();
        let forwarding = [
            (scope::REST, ScopeForwardingFlag::Positionals),
            (scope::KEYWORDS, ScopeForwardingFlag::Keywords),
            (scope::BLOCK_PARAM, ScopeForwardingFlag::Block),
        ];
        let forwarding = forwarding.into_iter().filter(|(hidden, _)| names().any(|name| **name == **hidden));
        let mut forwarding: Vec<_> = forwarding.map(|(_, flag)| flag).collect();
        forwarding.extend((forwarding.len() == 3).then_some(ScopeForwardingFlag::All));
        let visible = names().filter(|name| !name.starts_with(b"%")).map(|name| name.to_vec());
        prism = prism.scopes(vec![ruby_prism::Scope::default().locals(visible.collect()).forwarding(forwarding)]);
    }
    let prism = prism.build();
    let parsed = ruby_prism::parse_with_options(source, &prism);
    if parsed.errors().next().is_some() {
        return Err(diagnostic::render(&parsed, &path, line));
    }
    let mut compiler = Compiler::new(options, parsed.frozen_string_literals());
    compiler.program(&parsed.node());
    if let Some((line, problem)) = compiler.error {
        return Err(format!("{path}:{line}: {problem}"));
    }
    let declared = diagnostic::declared_encoding(source);
    let mut program =
        Program::new(options.path, declared.or(options.encoding).unwrap_or("UTF-8"), options.core, compiler.bodies);
    program.warnings = [diagnostic::warnings(&parsed, options.verbose), compiler.warnings].concat();
    program.data_offset = parsed.data_loc().map(|marker| {
        let line = marker.as_slice().split_inclusive(|&byte| byte == b'\n').next();
        source.len() - marker.as_slice().len() + line.map_or(0, <[u8]>::len)
    });
    Ok(program)
}
