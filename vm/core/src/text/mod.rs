//! String, Symbol, Regexp, Encoding and formatting.

use jacinth_runtime::Vm;

pub(crate) fn define(_vm: &Vm) {}
