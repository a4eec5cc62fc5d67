//! Classes and modules: their ancestry, methods and constants.

mod builtin;
mod constant;
mod lookup;
mod method;
mod module;
mod refinement;
mod variable;

pub use builtin::*;
pub use constant::*;
pub(crate) use lookup::*;
pub use method::*;
pub use module::*;
pub use variable::*;
