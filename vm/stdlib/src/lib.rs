//! The pure-Ruby standard library, carried inside the executable with its licences.
#![forbid(unsafe_code)]

/// The folder in which the files seem to be.
pub const ROOT: &str = "/<stdlib>";

static FILES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/files"));
/// Where each file's name starts, where its text starts, and where that ends, in the order of the names.
static INDEX: &[[usize; 3]] = include!(concat!(env!("OUT_DIR"), "/index.rs"));

/// The text of a file such as `optparse/time.rb`.
pub fn source(name: &[u8]) -> Option<&'static [u8]> {
    let [_, start, end] = INDEX[INDEX.binary_search_by_key(&name, |&[name, text, _]| &FILES[name..text]).ok()?];
    Some(&FILES[start..end])
}

/// What to do, where the build could not fetch the library.
pub fn remedy() -> Option<&'static str> {
    INDEX.is_empty().then_some(
        "this build has no standard library; with Maven installed, run \
         `cargo clean --release -p jacinth-stdlib && cargo build --release`",
    )
}
