//! The job's secret, and the TLS that it gives.
//!
//! Every process derives the same key and certificate from the secret, and trusts that certificate alone, as a server
//! and as a client. So the secret never crosses these connections, and no one without it can listen in or take part.

use std::io;
use std::sync::Arc;

use aws_lc_rs::{digest, rand};
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::crypto::aws_lc_rs::{cipher_suite, default_provider};
use tokio_rustls::rustls::pki_types::{PrivateKeyDer, PrivatePkcs8KeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig, version};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::Error;

pub(super) const NAME: &str = "pregolya";
const SHORTEST: usize = 16;
/// What stands before the 32 bytes of an Ed25519 key in PKCS #8 (RFC 8410).
const KEY_PREFIX: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

/// What a job's processes know each other by.
#[derive(Clone)]
pub struct Secret {
    text: String,
    pub(super) acceptor: TlsAcceptor,
    pub(super) connector: TlsConnector,
}

impl Secret {
    /// A new one.
    pub fn random() -> Result<Self, Error> {
        let mut bytes = [0u8; 32];
        rand::fill(&mut bytes)
            .map_err(|_| io::Error::other("the system has no random numbers"))
            .map_err(Error::trying("make a secret"))?;
        Self::new(&bytes.map(|byte| format!("{byte:02x}")).concat())
    }

    /// The one that some text is, less the blanks around it.
    pub fn new(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if text.len() < SHORTEST {
            return Err(Error::Workers(format!("a secret must have at least {SHORTEST} characters, chosen at random")));
        }
        Self::derive(text).map_err(io::Error::other).map_err(Error::trying("set up TLS"))
    }

    fn derive(text: &str) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let key =
            PrivatePkcs8KeyDer::from([&KEY_PREFIX, digest::digest(&digest::SHA256, text.as_bytes()).as_ref()].concat());
        let pair = rcgen::KeyPair::from_pkcs8_der_and_sign_algo(&key, &rcgen::PKCS_ED25519)?;
        let certificate = rcgen::CertificateParams::new([NAME.to_owned()])?.self_signed(&pair)?.der().clone();
        let mut roots = RootCertStore::empty();
        roots.add(certificate.clone())?;
        let (roots, key) = (Arc::new(roots), PrivateKeyDer::from(key));
        let provider = Arc::new(CryptoProvider {
            cipher_suites: vec![cipher_suite::TLS13_AES_128_GCM_SHA256],
            ..default_provider()
        });
        let clients = WebPkiClientVerifier::builder_with_provider(Arc::clone(&roots), Arc::clone(&provider)).build()?;
        let server = ServerConfig::builder_with_provider(Arc::clone(&provider))
            .with_protocol_versions(&[&version::TLS13])?
            .with_client_cert_verifier(clients)
            .with_single_cert(vec![certificate.clone()], key.clone_key())?;
        let client = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&version::TLS13])?
            .with_root_certificates(roots)
            .with_client_auth_cert(vec![certificate], key)?;
        Ok(Self { text: text.into(), acceptor: Arc::new(server).into(), connector: Arc::new(client).into() })
    }

    /// The secret itself, for a worker's environment or a private file.
    pub fn expose(&self) -> &str {
        &self.text
    }
}
