//! Calls: arguments, their binding to parameters, and the one mechanism by which every call site finds its target.

mod args;
mod bind;
mod call;
mod linker;
mod site;

pub use args::*;
pub use bind::*;
pub use linker::*;
pub use site::*;
