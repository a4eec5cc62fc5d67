//! HMAC, the derivation of keys, and comparison in constant time.

use crate::digest::with_algorithm;
use crate::support::binary;
use hmac::{KeyInit, Mac};
use jacinth_runtime::{Data, Result, Str, Trace, Tracer, Unwind, Vm, ruby_class};
use std::cell::RefCell;
use subtle::ConstantTimeEq;

/// The most memory that scrypt may be asked to use.
const SCRYPT_MEMORY: i128 = 4 << 30;

trait Authenticator {
    fn add(&mut self, bytes: &[u8]);
    fn copy(&self) -> Box<dyn Authenticator>;
    fn value(&self) -> Vec<u8>;
}

impl<T: Mac + Clone + 'static> Authenticator for T {
    fn add(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }

    fn copy(&self) -> Box<dyn Authenticator> {
        Box::new(self.clone())
    }

    fn value(&self) -> Vec<u8> {
        self.clone().finalize().into_bytes().to_vec()
    }
}

struct Code {
    state: RefCell<Box<dyn Authenticator>>,
}

impl Trace for Code {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

fn output(vm: &Vm, len: i64) -> Result<Vec<u8>> {
    let len = usize::try_from(len).map_err(|_| vm.argument_error("negative string size (or size too big)"))?;
    Str::check_len(vm, len).map(|()| vec![0; len])
}

fn refuse(vm: &Vm, message: &str) -> Unwind {
    vm.error_at("OpenSSL::KDF::KDFError", message)
}

#[ruby_class("Primitive")]
impl Keyed {
    #[method(hidden)]
    fn hmac_start(vm: &Vm, algorithm: Str, key: Str) -> Result<Data<Code>> {
        let state: Box<dyn Authenticator> = with_algorithm!(vm, algorithm, Hmac: keyed => {
            Box::new(Hmac::new_from_slice(key.bytes()).expect("a key may have any length")) as _
        })?;
        Ok(Data::internal(vm, Code { state: state.into() }))
    }

    #[method(hidden)]
    fn hmac_copy(vm: &Vm, code: Data<Code>) -> Data<Code> {
        let state = code.state.borrow().copy().into();
        Data::internal(vm, Code { state })
    }

    #[method(hidden)]
    fn hmac_update(code: Data<Code>, text: Str) {
        code.state.borrow_mut().add(text.bytes());
    }

    #[method(hidden)]
    fn hmac_value(vm: &Vm, code: Data<Code>) -> Str {
        let value = code.state.borrow().value();
        binary(vm, &value)
    }

    #[method(hidden)]
    fn pbkdf2(vm: &Vm, algorithm: Str, password: Str, salt: Str, iterations: i64, len: i64) -> Result<Str> {
        let mut key = output(vm, len)?;
        let rounds = u32::try_from(iterations).ok().filter(|&rounds| rounds > 0);
        let rounds = rounds.ok_or_else(|| refuse(vm, "PKCS5_PBKDF2_HMAC: invalid iteration count"))?;
        let derive: fn(&[u8], &[u8], u32, &mut [u8]) -> _ =
            with_algorithm!(vm, algorithm, Hmac: keyed => pbkdf2::pbkdf2::<Hmac> as _)?;
        let (password, salt) = (password.bytes().to_vec(), salt.bytes().to_vec());
        let outcome: std::result::Result<(), hmac::digest::InvalidLength> =
            vm.blocking(|| derive(&password, &salt, rounds, &mut key));
        outcome.map(|()| binary(vm, &key)).map_err(|_| refuse(vm, "PKCS5_PBKDF2_HMAC"))
    }

    #[method(hidden)]
    fn hkdf(vm: &Vm, algorithm: Str, material: Str, salt: Str, info: Str, len: i64) -> Result<Str> {
        let mut key = output(vm, len)?;
        let outcome = with_algorithm!(vm, algorithm, Hmac: keyed => {
            hkdf::GenericHkdf::<Hmac>::new(Some(salt.bytes()), material.bytes()).expand(info.bytes(), &mut key)
        })?;
        outcome.map(|()| binary(vm, &key)).map_err(|_| refuse(vm, "EVP_PKEY_derive: the length is too great"))
    }

    #[method(hidden)]
    fn scrypt(vm: &Vm, password: Str, salt: Str, cost: i64, block: i64, lanes: i64, len: i64) -> Result<Str> {
        let mut key = output(vm, len)?;
        let is_sound =
            cost > 1 && cost.count_ones() == 1 && (1..1 << 30).contains(&block) && (1..1 << 30).contains(&lanes);
        let fits = is_sound && 128 * i128::from(block) * (i128::from(cost) + i128::from(lanes)) <= SCRYPT_MEMORY;
        let parameters =
            fits.then(|| scrypt::Params::new(cost.ilog2() as u8, block as u32, lanes as u32).ok()).flatten();
        let parameters =
            parameters.ok_or_else(|| refuse(vm, "EVP_PBE_scrypt: invalid parameters, or over 4 GiB of memory"))?;
        let (password, salt) = (password.bytes().to_vec(), salt.bytes().to_vec());
        // The only failure is that of a key of no bytes, which is complete as it is.
        vm.blocking(|| _ = scrypt::scrypt(&password, &salt, &parameters, &mut key));
        Ok(binary(vm, &key))
    }

    #[method(hidden)]
    fn secure_compare(vm: &Vm, left: Str, right: Str) -> Result<bool> {
        if left.len() != right.len() {
            return Err(vm.argument_error("inputs must be of equal length"));
        }
        Ok(left.bytes().ct_eq(right.bytes()).into())
    }
}
