//! The numeric tower.

use jacinth_runtime::Vm;

pub(crate) fn define(_vm: &Vm) {}
