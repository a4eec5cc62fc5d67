//! The hash functions behind `digest` and `openssl`.

use jacinth_runtime::{Data, Encoding, Result, Str, Trace, Tracer, Vm, ruby_class};
use sha2::digest::DynDigest;
use sha2::digest::common::BlockSizeUser;
use std::cell::RefCell;

/// Evaluates `$body` with `$alias` as the type of the function that the String `$name` names, or of its HMAC.
macro_rules! with_algorithm {
    ($vm:expr, $name:expr, $alias:ident: $use:ident => $body:expr) => {
        crate::digest::with_algorithm!(@each $vm, $name, $alias, $use, $body;
            b"MD5" Hmac md5::Md5, b"RIPEMD160" Hmac ripemd::Ripemd160, b"SHA1" Hmac sha1::Sha1,
            b"SHA224" Hmac sha2::Sha224, b"SHA256" Hmac sha2::Sha256, b"SHA384" Hmac sha2::Sha384,
            b"SHA512" Hmac sha2::Sha512, b"SHA512-256" Hmac sha2::Sha512_256, b"SHA3-256" SimpleHmac sha3::Sha3_256,
            b"SHA3-384" SimpleHmac sha3::Sha3_384, b"SHA3-512" SimpleHmac sha3::Sha3_512)
    };
    (@plain $mac:ident $hash:ty) => { $hash };
    (@keyed $mac:ident $hash:ty) => { hmac::$mac<$hash> };
    (@each $vm:expr, $name:expr, $alias:ident, $use:ident, $body:expr; $($known:literal $mac:ident $hash:ty),*) => {
        match $name.bytes() {
            $($known => {
                type $alias = crate::digest::with_algorithm!(@$use $mac $hash);
                Ok($body)
            })*
            _ => Err($vm.error(jacinth_runtime::Builtin::RuntimeError, format!("Unsupported digest algorithm ({}).", $name.text()))),
        }
    };
}
pub(crate) use with_algorithm;

pub(crate) fn define(vm: &Vm) -> Result<()> {
    Digests::define(vm);
    run_ruby!(vm, "digest")
}

/// Defines subclasses of `Digest::Base`, which `Digest.const_missing` asks for.
pub(crate) fn define_algorithms(vm: &Vm, names: &[&str]) -> Result<()> {
    jacinth_core::objects::require(vm, "digest".as_ref())?;
    names.iter().try_for_each(|&name| vm.call(vm.module_at("Digest::Base"), "__define", &[vm.value(name)]).map(drop))
}

struct Hasher {
    state: RefCell<Box<dyn DynDigest>>,
    block_length: usize,
}

impl Trace for Hasher {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

#[ruby_class("Primitive")]
impl Digests {
    #[method(hidden)]
    fn digest_start(vm: &Vm, algorithm: Str) -> Result<Data<Hasher>> {
        with_algorithm!(vm, algorithm, Hash: plain => {
            let state: Box<dyn DynDigest> = Box::<Hash>::default();
            Data::internal(vm, Hasher { state: state.into(), block_length: Hash::block_size() })
        })
    }

    #[method(hidden)]
    fn digest_once(vm: &Vm, algorithm: Str, text: Str) -> Result<Str> {
        with_algorithm!(vm, algorithm, Hash: plain => {
            Str::from_bytes(vm, &<Hash as sha2::Digest>::digest(text.bytes()), Encoding::BINARY)
        })
    }

    #[method(hidden)]
    fn digest_copy(vm: &Vm, hasher: Data<Hasher>) -> Data<Hasher> {
        let state = hasher.state.borrow().box_clone().into();
        Data::internal(vm, Hasher { state, block_length: hasher.block_length })
    }

    #[method(hidden)]
    fn digest_update(hasher: Data<Hasher>, text: Str) {
        hasher.state.borrow_mut().update(text.bytes());
    }

    #[method(hidden)]
    fn digest_reset(hasher: Data<Hasher>) {
        hasher.state.borrow_mut().reset();
    }

    #[method(hidden)]
    fn digest_block_length(hasher: Data<Hasher>) -> usize {
        hasher.block_length
    }

    /// The digest so far; more may be added afterwards.
    #[method(hidden)]
    fn digest_value(vm: &Vm, hasher: Data<Hasher>) -> Str {
        let value = hasher.state.borrow().box_clone().finalize();
        Str::from_bytes(vm, &value, Encoding::BINARY)
    }

    #[method(hidden)]
    fn digest_hex(vm: &Vm, bytes: Str) -> Result<Str> {
        Str::check_len(vm, 2 * bytes.len())?;
        let digits = |byte: &u8| [byte >> 4, byte & 15].map(|half| b"0123456789abcdef"[usize::from(half)]);
        Ok(Str::from_bytes(vm, &bytes.bytes().iter().flat_map(digits).collect::<Vec<_>>(), Encoding::US_ASCII))
    }
}
