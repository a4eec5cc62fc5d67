//! Warnings, and the switches that decide which are given.

use crate::{Args, Builtin, Code, Hash, Method, Result, Str, Symbol, Value, Vm};
use std::cell::Cell;

/// The names that `Warning[]` takes.
pub const WARNING_CATEGORIES: [&str; 4] = ["deprecated", "experimental", "performance", "strict_unused_block"];

/// Whether each of the [`WARNING_CATEGORIES`] is on.
pub(crate) struct Categories([Cell<bool>; WARNING_CATEGORIES.len()]);

impl Default for Categories {
    fn default() -> Categories {
        Categories(WARNING_CATEGORIES.map(|name| Cell::new(name == "experimental")))
    }
}

impl Vm {
    /// The switch of one of the [`WARNING_CATEGORIES`].
    pub fn warning_category(&self, name: &str) -> Option<&Cell<bool>> {
        Some(&self.warnings.0[WARNING_CATEGORIES.iter().position(|&known| known == name)?])
    }

    /// `$VERBOSE`
    pub fn verbosity(&self) -> Value {
        self.global("$VERBOSE").value.get()
    }

    /// Gives a warning through `Warning.warn`, with the caller's position, unless `$VERBOSE` is nil.
    pub fn warn(&self, message: impl AsRef<str>) -> Result<()> {
        self.warn_at(self.caller_position(), message.as_ref(), None)
    }

    /// Gives a warning only where `$VERBOSE` is true.
    pub fn warn_if_verbose(&self, message: impl AsRef<str>) -> Result<()> {
        if self.verbosity().is_truthy() { self.warn(message) } else { Ok(()) }
    }

    /// Gives a warning only where its category is on.
    pub fn warn_in(&self, category: &'static str, message: impl AsRef<str>) -> Result<()> {
        if !self.warning_category(category).is_some_and(Cell::get) {
            return Ok(());
        }
        self.warn_at(self.caller_position(), message.as_ref(), Some(self.symbol(category)))
    }

    pub(crate) fn warn_at(&self, place: Option<(String, i32)>, message: &str, category: Option<Symbol>) -> Result<()> {
        if self.verbosity().is_nil() {
            return Ok(());
        }
        let place = place.map(|(path, line)| format!("{path}:{line}: ")).unwrap_or_default();
        let text = Str::new(self, &format!("{place}warning: {message}\n")).into();
        let (module, name) = (self.class(Builtin::Warning), self.symbol("warn"));
        let takes_category = self.find_method(self.class_of(module), name).is_some_and(|method| method.arity() != 1);
        let keywords = Hash::from_pairs(self, &[self.symbol("category").into(), category.into()])?;
        let values = [text, keywords.into()];
        let args = Args::new(&values[..1 + usize::from(takes_category)]).with_keywords(takes_category);
        self.send(module.into(), name, &args).map(drop)
    }

    /// For a call that passes a block to `method`, whose code is `callee`.
    pub(crate) fn warn_if_block_is_ignored(&self, method: Method, callee: Code) -> Result<()> {
        if !callee.body().flags.ignores_block || callee.program.is_core || method.name == self.symbol("initialize") {
            return Ok(());
        }
        // Otherwise the call may be meant for a namesake that does take a block.
        let takes_block = |namesake: Method| {
            !namesake.is_builtin() && namesake.code().is_some_and(|code| !code.body().flags.ignores_block)
        };
        let is_suspect = self.warning_category("strict_unused_block").is_some_and(Cell::get)
            || (self.verbosity().is_truthy()
                && !self.all_modules().filter_map(|module| module.own_method(method.name)).any(takes_block));
        if !is_suspect {
            return Ok(());
        }
        let (label, path) = (crate::method_label(self, method.owner, method.original_name), callee.path());
        self.warn(format!("the block passed to '{label}' defined at {path}:{} may be ignored", callee.body().line))
    }
}
