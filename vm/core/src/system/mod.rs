//! IO, files, processes, the environment and the clock.

use jacinth_runtime::Vm;

pub(crate) fn define(_vm: &Vm) {}
