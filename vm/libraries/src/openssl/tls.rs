//! A TLS connection, as a machine that takes and gives bytes. Core Ruby does the reading and writing.
//!
//! Here the peer only has to prove that it holds the key of its certificate. Core Ruby judges that certificate, since a
//! program's callback has a say, and does so before it sends or delivers anything more.

use super::certificates::chain_of;
use crate::support::binary;
use jacinth_runtime::{Array, Data, Keywords, Result, Str, Trace, Tracer, Unwind, Value, Vm, ruby_class};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    ClientConfig, ClientConnection, Connection, DigitallySignedStruct, DistinguishedName, Error, ServerConfig,
    ServerConnection, SignatureScheme,
};
use std::cell::RefCell;
use std::io::{Read, Write};
use std::sync::Arc;

type Judged<T> = std::result::Result<T, Error>;

#[derive(Debug)]
struct Possession {
    algorithms: WebPkiSupportedAlgorithms,
    asks_client: bool,
}

macro_rules! signature_checks {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            own: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Judged<HandshakeSignatureValid> {
            crypto::verify_tls12_signature(message, own, signed, &self.algorithms)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            own: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Judged<HandshakeSignatureValid> {
            crypto::verify_tls13_signature(message, own, signed, &self.algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.algorithms.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Possession {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Judged<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    signature_checks!();
}

impl ClientCertVerifier for Possession {
    fn offer_client_auth(&self) -> bool {
        self.asks_client
    }

    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Judged<ClientCertVerified> {
        Ok(ClientCertVerified::assertion())
    }

    signature_checks!();
}

struct Session {
    connection: RefCell<Connection>,
}

impl Trace for Session {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}

    fn outside_bytes(&self) -> usize {
        32 << 10
    }
}

fn refuse(vm: &Vm, reason: impl ToString) -> Unwind {
    vm.error_at("OpenSSL::SSL::SSLError", reason.to_string())
}

struct Settings {
    chain: Vec<CertificateDer<'static>>,
    key: Option<PrivateKeyDer<'static>>,
    versions: Vec<&'static rustls::SupportedProtocolVersion>,
    protocols: Vec<Vec<u8>>,
    asks_client: bool,
}

/// Without a `host`, the connection is a server's.
fn connect(settings: Settings, host: Option<ServerName<'static>>) -> Judged<Connection> {
    let Settings { chain, key, versions, protocols, asks_client } = settings;
    #[expect(deprecated, reason = "the provider with post-quantum key exchange needs CMake and minutes to build")]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Arc::new(Possession { algorithms: provider.signature_verification_algorithms, asks_client });
    if let Some(host) = host {
        let builder = ClientConfig::builder_with_provider(provider).with_protocol_versions(&versions)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
        let mut config = match key {
            Some(key) => builder.with_client_auth_cert(chain, key)?,
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = protocols;
        return ClientConnection::new(Arc::new(config), host).map(Connection::from);
    }
    let key = key.ok_or_else(|| Error::General("a server needs a certificate and its key".into()))?;
    let builder = ServerConfig::builder_with_provider(provider).with_protocol_versions(&versions)?;
    let mut config = builder.with_client_cert_verifier(verifier).with_single_cert(chain, key)?;
    (config.alpn_protocols, config.send_tls13_tickets) = (protocols, 0);
    ServerConnection::new(Arc::new(config)).map(Connection::from)
}

#[ruby_class("Primitive")]
impl Sessions {
    /// `host` is nil for a server, and an address where no name is to be sent.
    #[method(hidden)]
    fn tls_start(vm: &Vm, host: Value, keywords: Keywords) -> Result<Data<Session>> {
        let [chain, key, versions, protocols, asks_client] =
            keywords.only(vm, ["chain", "key", "versions", "protocols", "asks_client"])?.map(Value::from);
        let versions: Array = vm.coerce(versions)?;
        let is_wanted = |known: &&rustls::SupportedProtocolVersion| {
            versions.as_slice().contains(&vm.value(u16::from(known.version)))
        };
        let key = key.as_str().map(|der| PrivateKeyDer::try_from(der.bytes().to_vec())).transpose();
        let settings = Settings {
            chain: chain_of(vm, vm.coerce(chain)?)?,
            key: key.map_err(|reason| refuse(vm, reason))?,
            versions: rustls::ALL_VERSIONS.iter().copied().filter(is_wanted).collect(),
            protocols: vm
                .coerce::<Array>(protocols)?
                .iter()
                .filter_map(Value::as_str)
                .map(|name| name.bytes().into())
                .collect(),
            asks_client: asks_client.is_truthy(),
        };
        let host = host.as_str().map(|host| ServerName::try_from(host.text().into_owned())).transpose();
        let mut connection =
            connect(settings, host.map_err(|reason| refuse(vm, reason))?).map_err(|reason| refuse(vm, reason))?;
        connection.set_buffer_limit(None);
        Ok(Data::internal(vm, Session { connection: connection.into() }))
    }

    /// Takes what the peer sent, and adds what that says to `plain`. Says whether the peer has closed.
    #[method(hidden)]
    fn tls_receive(vm: &Vm, session: Data<Session>, received: Str, plain: Str) -> Result<bool> {
        let (mut rest, mut text, mut is_closed) = (received.bytes(), Vec::new(), false);
        while !rest.is_empty() && !is_closed {
            let mut connection = session.connection.borrow_mut();
            let state = connection
                .read_tls(&mut rest)
                .map_err(|error| Error::General(error.to_string()))
                .and_then(|_| connection.process_new_packets());
            // This ends in "would block" unless the peer has closed.
            _ = connection.reader().read_to_end(&mut text);
            drop(connection);
            is_closed = state.map_err(|reason| refuse(vm, reason))?.peer_has_closed();
        }
        plain.append_bytes(vm, &text);
        Ok(is_closed)
    }

    /// Adds what is to be sent to `outgoing`, after taking `plain`, and with `closes` the notice that ends it all.
    #[method(hidden)]
    fn tls_send(vm: &Vm, session: Data<Session>, plain: Str, closes: bool, outgoing: Str) -> Result<()> {
        let (mut connection, mut bytes) = (session.connection.borrow_mut(), Vec::new());
        let mut outcome = connection.writer().write_all(plain.bytes());
        if closes {
            connection.send_close_notify();
        }
        while outcome.is_ok() && connection.wants_write() {
            outcome = connection.write_tls(&mut bytes).map(drop);
        }
        drop(connection);
        outgoing.append_bytes(vm, &bytes);
        outcome.map_err(|reason| refuse(vm, reason))
    }

    #[method(hidden)]
    fn tls_handshaking(session: Data<Session>) -> bool {
        session.connection.borrow().is_handshaking()
    }

    /// The peer's certificates, the version's number, the suite's name and the application's protocol.
    #[method(hidden)]
    fn tls_facts(vm: &Vm, session: Data<Session>) -> Array {
        let connection = session.connection.borrow();
        let chain =
            connection.peer_certificates().map(|chain| Array::collect(vm, chain.iter().map(|der| binary(vm, der))));
        let version = vm.value(connection.protocol_version().map(u16::from));
        let suite = vm.value(connection.negotiated_cipher_suite().and_then(|suite| suite.suite().as_str()));
        Array::from_slice(
            vm,
            &[chain.into(), version, suite, connection.alpn_protocol().map(|name| binary(vm, name)).into()],
        )
    }
}
