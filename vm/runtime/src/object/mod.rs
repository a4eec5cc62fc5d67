//! The layouts of heap objects, and typed handles to them.
//!
//! A handle is a [`Value`] whose kind was checked. Write barriers sit inside its methods. Compiled code reads these
//! layouts directly, through the `repr(C)` cell types.

/// Declares a handle to cells of type `$cell` and kind `$kind`, with a checked cast `Value::$cast`.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $cell:ty, $kind:ident, $cast:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(Value);

        impl $name {
            #[inline(always)]
            fn cell<'a>(self) -> &'a $cell {
                // SAFETY: the handle was made from a live object of this layout.
                unsafe { &*(self.0.bits() as *const $cell) }
            }

            #[inline(always)]
            pub fn value(self) -> Value {
                self.0
            }
        }

        impl From<$name> for Value {
            #[inline(always)]
            fn from(handle: $name) -> Value {
                handle.0
            }
        }

        impl Value {
            #[inline(always)]
            pub fn $cast(self) -> Option<$name> {
                self.has_kind(Kind::$kind).then_some($name(self))
            }
        }
    };
}

mod array;
mod closure;
mod data;
mod hash;
mod header;
mod instance;
mod interned;
mod number;
mod shape;
mod string;

pub use array::*;
pub use closure::*;
pub use data::*;
pub use hash::*;
pub use header::*;
pub use instance::*;
pub use number::*;
pub use shape::*;
pub use string::*;
