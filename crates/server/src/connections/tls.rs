//! The service's certificate, which follows its files.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow};
use clap::Args;
use hourbook_app::{service::Service, settings_file};
use parking_lot::RwLock;
use rustls::{
    CertificateError, Error, RootCertStore, ServerConfig,
    client::verify_server_cert_signed_by_trust_anchor,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use serde::Deserialize;
use tokio_rustls::TlsAcceptor;

const LOOK_EVERY: Duration = Duration::from_secs(2);

// Both the flags of `serve` and the `[tls]` table of its settings.
#[derive(Debug, Default, Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TlsFiles {
    /// Answer HTTPS with this certificate and its chain, in PEM; a renewed one needs no restart
    #[arg(long = "tls-certificate", value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long = "tls-key", value_name = "FILE")]
    key: Option<PathBuf>,
}

impl TlsFiles {
    /// The certificate's path and the key's, if there is to be TLS. Half of it is a mistake.
    pub fn or(self, configured: Self) -> Result<Option<[PathBuf; 2]>, &'static str> {
        match (self.certificate.or(configured.certificate), self.key.or(configured.key)) {
            (Some(certificate), Some(key)) => Ok(Some([certificate, key])),
            (None, None) => Ok(None),
            _ => Err("HTTPS needs both files: give --tls-certificate and --tls-key, or both in the [tls] table"),
        }
    }
}

pub struct Tls {
    paths: [PathBuf; 2],
    served: RwLock<Served>,
}

struct Served {
    contents: [Vec<u8>; 2],
    acceptor: TlsAcceptor,
    expires_at_seconds: i64,
}

impl Tls {
    pub fn load(paths: [PathBuf; 2]) -> anyhow::Result<Arc<Self>> {
        let served = RwLock::new(Served::new(&paths, read(&paths)?)?);
        Ok(Arc::new(Self { paths, served }))
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.served.read().acceptor.clone()
    }

    /// Files that are wrong, as they are halfway through a renewal, leave the last good certificate in use.
    pub async fn follow_files(self: Arc<Self>, service: Arc<Service>) {
        let (mut ticks, mut last_trouble) = (tokio::time::interval(LOOK_EVERY), None);
        while !service.is_stopping() {
            service.meters.certificate_expires_at_seconds.set(self.served.read().expires_at_seconds);
            ticks.tick().await;
            let trouble = tokio::task::block_in_place(|| self.renew()).err().map(|error| format!("{error:#}"));
            if let Some(news) = trouble.as_ref().filter(|_| trouble != last_trouble) {
                tracing::warn!("keeping the certificate in use: {news}");
            }
            last_trouble = trouble;
        }
    }

    fn renew(&self) -> anyhow::Result<()> {
        let contents = read(&self.paths)?;
        if contents != self.served.read().contents {
            let renewed = Served::new(&self.paths, contents)?;
            *self.served.write() = renewed;
            tracing::info!("took up the new certificate in {}", self.paths[0].display());
        }
        Ok(())
    }
}

fn read([certificate, key]: &[PathBuf; 2]) -> anyhow::Result<[Vec<u8>; 2]> {
    let read = |what, path: &Path| {
        settings_file::read_bytes(path)
            .with_context(|| format!("cannot read the {what} {} as the service's user", path.display()))
    };
    Ok([read("certificate", certificate)?, read("key", key)?])
}

impl Served {
    /// No error quotes a file, which may hold the key.
    fn new(paths: &[PathBuf; 2], contents: [Vec<u8>; 2]) -> anyhow::Result<Self> {
        let [certificate_file, key_file] = paths.each_ref().map(|path| path.display());
        let chain = CertificateDer::pem_slice_iter(&contents[0]).collect::<Result<Vec<_>, _>>().unwrap_or_default();
        let expires_at_seconds = chain.first().and_then(expiry).with_context(|| {
            format!(
                "{certificate_file} holds no whole X.509 version 3 certificate in PEM; give the file that has \
                 BEGIN CERTIFICATE, with the service's own first"
            )
        })?;
        let key = PrivateKeyDer::from_pem_slice(&contents[1]).map_err(|_| {
            anyhow!("{key_file} holds no private key in PEM without a passphrase; `openssl pkey -in FILE` prints one")
        })?;
        hourbook_api::prepare_tls();
        let provider = CryptoProvider::get_default().context("there is no cryptography for TLS")?.clone();
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = builder.with_no_client_auth().with_single_cert(chain, key).map_err(|error| match error {
            Error::InconsistentKeys(_) => anyhow!(
                "{key_file} is not the key of the first certificate in {certificate_file}; put the service's own \
                 before its chain, or give its key"
            ),
            _ => anyhow!(
                "the key in {key_file} cannot be used; give RSA of 2,048 to 4,096 bits, P-256, P-384 or Ed25519"
            ),
        })?;
        if expires_at_seconds < hourbook_engine::system_clock().epoch_seconds() {
            tracing::warn!("the certificate in {certificate_file} has expired, so clients will refuse it; renew it");
        }
        Ok(Self { contents, acceptor: Arc::new(config).into(), expires_at_seconds })
    }
}

/// rustls names the end of a certificate only when it refuses one as expired, so it is asked at the end of time.
fn expiry(certificate: &CertificateDer) -> Option<i64> {
    let (parsed, end_of_time) =
        (ParsedCertificate::try_from(certificate).ok()?, UnixTime::since_unix_epoch(Duration::MAX));
    match verify_server_cert_signed_by_trust_anchor(&parsed, &RootCertStore::empty(), &[], end_of_time, &[]) {
        Err(Error::InvalidCertificate(CertificateError::ExpiredContext { not_after, .. })) => {
            not_after.as_secs().try_into().ok()
        }
        _ => None,
    }
}
