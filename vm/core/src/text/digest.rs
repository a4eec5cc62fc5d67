//! The hash functions behind `require 'digest'`.

use crate::objects::{provide_feature, require};
use jacinth_runtime::{Data, Encoding, Result, Str, Trace, Tracer, Vm, ruby_class};
use sha2::digest::DynDigest;
use std::cell::RefCell;

pub(super) fn define(vm: &Vm) {
    Digests::define(vm);
    for part in ["digest/md5", "digest/sha1", "digest/sha2"] {
        provide_feature(vm, part, |vm| require(vm, "digest".as_ref()).map(drop));
    }
}

struct Hasher(RefCell<Box<dyn DynDigest>>);

impl Trace for Hasher {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

#[ruby_class("Primitive")]
impl Digests {
    #[method(hidden)]
    fn digest_start(vm: &Vm, algorithm: Str) -> Result<Data<Hasher>> {
        let hasher: Box<dyn DynDigest> = match algorithm.bytes() {
            b"MD5" => Box::<md5::Md5>::default(),
            b"SHA1" => Box::<sha1::Sha1>::default(),
            b"SHA256" => Box::<sha2::Sha256>::default(),
            b"SHA384" => Box::<sha2::Sha384>::default(),
            b"SHA512" => Box::<sha2::Sha512>::default(),
            _ => return Err(vm.argument_error(format!("unsupported digest: {}", algorithm.text()))),
        };
        Ok(Data::internal(vm, Hasher(hasher.into())))
    }

    #[method(hidden)]
    fn digest_copy(vm: &Vm, hasher: Data<Hasher>) -> Data<Hasher> {
        Data::internal(vm, Hasher(hasher.payload().0.borrow().box_clone().into()))
    }

    #[method(hidden)]
    fn digest_update(hasher: Data<Hasher>, text: Str) {
        hasher.payload().0.borrow_mut().update(text.bytes());
    }

    /// The digest so far; more may be added afterwards.
    #[method(hidden)]
    fn digest_value(vm: &Vm, hasher: Data<Hasher>) -> Str {
        Str::from_bytes(vm, &hasher.payload().0.borrow().box_clone().finalize(), Encoding::BINARY)
    }
}
