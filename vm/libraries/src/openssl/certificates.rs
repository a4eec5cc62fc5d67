//! Reading certificates and keys, and judging chains of certificates. All of them travel as DER.

use crate::support::binary;
use jacinth_runtime::{Array, Result, Str, Value, Vm, ruby_class};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use webpki::{EndEntityCert, Error, KeyUsage};
use x509_cert::der::{Decode, Tagged};
use x509_cert::ext::pkix::{SubjectAltName, name::GeneralName};
use x509_cert::{Certificate, name::Name};

pub(super) fn chain_of(vm: &Vm, list: Array) -> Result<Vec<CertificateDer<'static>>> {
    list.iter().map(|der| Ok(vm.coerce::<Str>(der)?.bytes().to_vec().into())).collect()
}

/// Each part's identifier, text and ASN.1 type.
fn name_parts(vm: &Vm, name: &Name) -> Value {
    let parts = name.iter().map(|part| {
        let (text, tag) = (binary(vm, part.value.value()).into(), vm.value(part.value.tag().number().value()));
        Array::from_slice(vm, &[vm.value(part.oid.to_string()), text, tag])
    });
    Array::collect(vm, parts).into()
}

fn judge(
    chain: &[CertificateDer<'_>],
    roots: &[CertificateDer<'_>],
    usage: KeyUsage,
) -> std::result::Result<(), Error> {
    let (own, others) = chain.split_first().ok_or(Error::BadDer)?;
    let anchors: Vec<_> = roots.iter().filter_map(|root| webpki::anchor_from_trusted_cert(root).ok()).collect();
    let (leaf, algorithms) = (EndEntityCert::try_from(own)?, webpki::ALL_VERIFICATION_ALGS);
    match leaf.verify_for_usage(algorithms, &anchors, others, UnixTime::now(), usage, None, None) {
        // OpenSSL lets a trusted certificate stand for itself. Its dates have been checked by now.
        Err(Error::CaUsedAsEndEntity) if roots.contains(own) => Ok(()),
        outcome => outcome.map(drop),
    }
}

#[ruby_class("Primitive")]
impl Certificates {
    /// The version, serial number, subject, issuer, first and last second, and DNS names.
    #[method(hidden)]
    fn x509_fields(vm: &Vm, der: Str) -> Result<Array> {
        let refuse = |error: x509_cert::der::Error| vm.error_at("OpenSSL::X509::CertificateError", error.to_string());
        let certificate = Certificate::from_der(der.bytes()).map_err(refuse)?;
        let body = certificate.tbs_certificate();
        let others =
            body.get_extension::<SubjectAltName>().map_err(refuse)?.map(|(_, names)| names.0).unwrap_or_default();
        let hosts = others.iter().filter_map(|name| {
            if let GeneralName::DnsName(host) = name { Some(Str::new(vm, host.as_str())) } else { None }
        });
        let [first, last] = [body.validity().not_before, body.validity().not_after]
            .map(|time| vm.value(time.to_unix_duration().as_secs()));
        let (version, serial) = ((body.version() as i32).into(), binary(vm, body.serial_number().as_bytes()).into());
        let (subject, issuer) = (name_parts(vm, body.subject()), name_parts(vm, body.issuer()));
        Ok(Array::from_slice(vm, &[version, serial, subject, issuer, first, last, Array::collect(vm, hosts).into()]))
    }

    /// Whether one of the certificate's alternative names is that of the host.
    #[method(hidden)]
    fn x509_names_host(der: Str, host: Str) -> bool {
        let (der, host) = (CertificateDer::from(der.bytes()), ServerName::try_from(host.bytes()));
        EndEntityCert::try_from(&der)
            .ok()
            .zip(host.ok())
            .is_some_and(|(leaf, host)| leaf.verify_is_valid_for_subject_name(&host).is_ok())
    }

    /// OpenSSL's code for what is wrong with a chain, or zero.
    #[method(hidden)]
    fn x509_verify(vm: &Vm, chain: Array, roots: Array, is_server: bool) -> Result<i32> {
        let usage = if is_server { KeyUsage::server_auth() } else { KeyUsage::client_auth() };
        Ok(match judge(&chain_of(vm, chain)?, &chain_of(vm, roots)?, usage) {
            Ok(()) => 0,
            Err(Error::InvalidSignatureForPublicKey) => 7,
            Err(Error::CertNotValidYet { .. }) => 9,
            Err(Error::CertExpired { .. }) => 10,
            Err(Error::UnknownIssuer | Error::CaUsedAsEndEntity) => 20,
            Err(Error::RequiredEkuNotFoundContext(_)) => 26,
            Err(_) => 28,
        })
    }

    /// Those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name, or else the system's.
    #[method(hidden)]
    fn x509_system_roots(vm: &Vm) -> Array {
        let roots = vm.blocking(|| rustls_native_certs::load_native_certs().certs);
        Array::collect(vm, roots.iter().map(|root| binary(vm, root)))
    }
}
