//! Array, Hash, Range, Struct and their kin.

use jacinth_runtime::Vm;

pub(crate) fn define(_vm: &Vm) {}
