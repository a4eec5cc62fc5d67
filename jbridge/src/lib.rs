//! Shows Java classes as Ruby objects.

use jacinth_runtime::Vm;

pub fn install(_vm: &Vm) {}
