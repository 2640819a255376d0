//! The HTTP client that everything in the host starts from.

use std::error::Error;
use std::net::IpAddr;
use std::sync::{Arc, LazyLock, Once};
use std::time::Duration;

use reqwest::{ClientBuilder, Response, Url, redirect};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use rustls_platform_verifier::Verifier;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_DOCUMENT: usize = 64 << 20;

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is small and quick to build")]
static CRYPTO: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(ring::default_provider()));
static SYSTEM_STORE: LazyLock<Result<Verifier, rustls::Error>> =
    LazyLock::new(|| Verifier::new(CRYPTO.clone()));

/// A client for `url` that follows no redirect, and uses the environment's proxy unless `url` is loopback.
pub fn client_builder(url: &Url) -> ClientBuilder {
    static PRELOAD: Once = Once::new();
    if url.scheme() == "https" {
        // The store is read while the name is looked up and the connection is made.
        PRELOAD.call_once(|| drop(std::thread::spawn(|| LazyLock::force(&SYSTEM_STORE))));
    }
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls())
        .user_agent(concat!("harness/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_nodelay(true)
        .redirect(redirect::Policy::none());
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

/// `None` unless this is an `http` or `https` address.
pub(super) fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// `base` with `path` added to its own path. Its query stays, since some gateways want a version there.
pub(super) fn join(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

/// The body, cut off at about `most` bytes.
pub(super) async fn read_body(mut response: Response, most: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < most
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub(super) async fn read_json(response: Response) -> anyhow::Result<serde_json::Value> {
    let body = read_body(response, LARGEST_DOCUMENT).await?;
    serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body))
        .map_err(|_| anyhow::anyhow!("the answer is not JSON"))
}

/// The innermost cause, such as "Connection refused". The outer ones only repeat the address.
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn tls() -> ClientConfig {
    let mut config = ClientConfig::builder_with_provider(CRYPTO.clone())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions of TLS")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(LazySystemStore))
        .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    config
}

/// The platform's own verifier. Loading it takes longer than the rest of start-up, so that waits until needed.
#[derive(Debug)]
struct LazySystemStore;

impl ServerCertVerifier for LazySystemStore {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let verifier = SYSTEM_STORE.as_ref().map_err(Clone::clone)?;
        verifier.verify_server_cert(certificate, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &CRYPTO.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &CRYPTO.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        CRYPTO.signature_verification_algorithms.supported_schemes()
    }
}
