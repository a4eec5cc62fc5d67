//! AES in its plain modes, and the ciphers that authenticate. Padding is core Ruby's.

use crate::support::binary;
use aes::cipher::consts::U16;
use aes::cipher::inout::InOutBuf;
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, KeyInit, KeyIvInit, StreamCipher,
};
use jacinth_runtime::{Data, Result, Str, Trace, Tracer, Unwind, Vm, ruby_class};
use ring::aead;
use std::cell::RefCell;

/// Changes the next bytes in place. In a mode with blocks, they are whole blocks.
type Step = Box<dyn FnMut(&mut [u8])>;

struct Running {
    step: RefCell<Step>,
}

impl Trace for Running {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

fn encrypting(mut mode: impl BlockModeEncrypt + 'static) -> Step {
    Box::new(move |bytes| mode.encrypt_blocks_inout(InOutBuf::from(bytes).into_chunks().0))
}

fn decrypting(mut mode: impl BlockModeDecrypt + 'static) -> Step {
    Box::new(move |bytes| mode.decrypt_blocks_inout(InOutBuf::from(bytes).into_chunks().0))
}

fn start<Aes>(mode: &[u8], key: &[u8], iv: &[u8], encrypts: bool) -> Option<Step>
where
    Aes: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + KeyInit + 'static,
{
    Some(match (mode, encrypts) {
        (b"ecb", true) => encrypting(ecb::Encryptor::<Aes>::new_from_slice(key).ok()?),
        (b"ecb", false) => decrypting(ecb::Decryptor::<Aes>::new_from_slice(key).ok()?),
        (b"cbc", true) => encrypting(cbc::Encryptor::<Aes>::new_from_slices(key, iv).ok()?),
        (b"cbc", false) => decrypting(cbc::Decryptor::<Aes>::new_from_slices(key, iv).ok()?),
        (b"cfb", true) => {
            let mut mode = cfb_mode::BufEncryptor::<Aes>::new_from_slices(key, iv).ok()?;
            Box::new(move |bytes| mode.encrypt(bytes))
        }
        (b"cfb", false) => {
            let mut mode = cfb_mode::BufDecryptor::<Aes>::new_from_slices(key, iv).ok()?;
            Box::new(move |bytes| mode.decrypt(bytes))
        }
        (b"ctr", _) => {
            let mut mode = ctr::Ctr128BE::<Aes>::new_from_slices(key, iv).ok()?;
            Box::new(move |bytes| mode.apply_keystream(bytes))
        }
        _ => return None,
    })
}

fn refuse(vm: &Vm) -> Unwind {
    vm.error_at("OpenSSL::Cipher::CipherError", "unsupported length of key or IV")
}

#[ruby_class("Primitive")]
impl Ciphers {
    #[method(hidden)]
    fn aes_start(vm: &Vm, mode: Str, key: Str, iv: Str, encrypts: bool) -> Result<Data<Running>> {
        let start = match key.len() {
            16 => start::<aes::Aes128>,
            24 => start::<aes::Aes192>,
            _ => start::<aes::Aes256>,
        };
        let step = start(mode.bytes(), key.bytes(), iv.bytes(), encrypts).ok_or_else(|| refuse(vm))?;
        Ok(Data::internal(vm, Running { step: step.into() }))
    }

    #[method(hidden)]
    fn aes_step(vm: &Vm, running: Data<Running>, text: Str) -> Str {
        let changed = binary(vm, text.bytes());
        running.step.borrow_mut()(changed.modify(vm));
        changed
    }

    /// Sealed text is followed by its tag. Opening gives nil for text that is not authentic.
    #[method(hidden)]
    fn aead(
        vm: &Vm,
        is_aes: bool,
        key: Str,
        nonce: Str,
        associated: Str,
        text: Str,
        seals: bool,
    ) -> Result<Option<Str>> {
        let algorithm = match (is_aes, key.len()) {
            (true, 16) => &aead::AES_128_GCM,
            (true, _) => &aead::AES_256_GCM,
            (false, _) => &aead::CHACHA20_POLY1305,
        };
        let key = aead::LessSafeKey::new(aead::UnboundKey::new(algorithm, key.bytes()).map_err(|_| refuse(vm))?);
        let nonce = aead::Nonce::try_assume_unique_for_key(nonce.bytes()).map_err(|_| refuse(vm))?;
        let (associated, mut bytes) = (aead::Aad::from(associated.bytes()), text.bytes().to_vec());
        if seals {
            Str::check_len(vm, bytes.len() + algorithm.tag_len())?;
            return Ok(key.seal_in_place_append_tag(nonce, associated, &mut bytes).ok().map(|()| binary(vm, &bytes)));
        }
        Ok(key.open_in_place(nonce, associated, &mut bytes).ok().map(|plain| binary(vm, plain)))
    }
}
