//! What `openssl` offers, on rustls, ring and RustCrypto: digests, HMAC, key derivation, ciphers and TLS.

mod certificates;
mod cipher;
mod keyed;
mod tls;

use jacinth_core::objects::require;
use jacinth_runtime::{Result, Vm};

pub(crate) fn define(vm: &Vm) -> Result<()> {
    ["digest", "socket"].iter().try_for_each(|name| require(vm, name.as_ref()).map(drop))?;
    keyed::Keyed::define(vm);
    cipher::Ciphers::define(vm);
    certificates::Certificates::define(vm);
    tls::Sessions::define(vm);
    run_ruby!(vm, "openssl/digest")?;
    run_ruby!(vm, "openssl/cipher")?;
    run_ruby!(vm, "openssl/x509")?;
    run_ruby!(vm, "openssl/context")?;
    require(vm, "openssl/buffering".as_ref())?;
    run_ruby!(vm, "openssl/socket")
}

/// For the library's parts, which are all loaded with it.
pub(crate) fn require_whole(vm: &Vm) -> Result<()> {
    require(vm, "openssl".as_ref()).map(drop)
}
