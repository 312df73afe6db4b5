//! A blocking client, over TCP or the service's Unix socket.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use reqwest::{
    Certificate, ClientBuilder, Url,
    blocking::{Request, RequestBuilder, Response},
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use serde::de::DeserializeOwned;

use crate::{
    ErrorCode, ImportDumps, Imported, ListImports, Method, Operation, Options, Problem, Spec,
    servers::{Found, Servers},
    uploads::{self, Upload},
    wire::Outgoing,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Well under the time after which the service closes an idle connection, so that no request meets it closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a request waits for one of several servers to become the writer, which takes under 30 seconds.
const TAKEOVER_TIMEOUT: Duration = Duration::from_secs(45);
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);
/// While a request is unanswered, so often the others are asked whether one of them has taken over.
const WATCH_EVERY: Duration = Duration::from_secs(3);
/// Names a PEM file of the authorities that an https address is checked against, in place of the machine's.
const CA_VARIABLE: &str = "HOURBOOK_CA_FILE";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.detail)]
    Refused(Box<Problem>),
    #[error("{0:?} is not a server's address: write it as http://HOST:PORT, and up to 16 joined by commas")]
    Address(String),
    #[error("the server answered {0}, and not as Hourbook does; check its address")]
    Foreign(reqwest::StatusCode),
    #[error("the server's answer cannot be read; use the release of Hourbook that it runs")]
    Unreadable(#[source] serde_json::Error),
    #[error("the request to the ledger failed (is its service running at that address?)")]
    Transport(#[source] reqwest::Error),
    #[error(
        "the server's certificate is refused (if a private authority signed it, name that one's PEM file in \
         {CA_VARIABLE}; a self-signed one also needs basicConstraints=CA:FALSE): {0}"
    )]
    Untrusted(rustls::Error),
    #[error("cannot take the certificate authorities in {}: {cause}", .file.display())]
    Authorities { file: PathBuf, cause: String },
    #[error(
        "the writer was lost before it answered, so this may or may not be booked; look in `hourbook entries`, or give \
         --idempotency-key, with which it is sent again by itself"
    )]
    WriterLost,
    #[error("the upload could not be begun")]
    Runtime(#[source] io::Error),
    #[error("{0}")]
    Unsigned(String),
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        match tls_cause(&error) {
            Some(cause @ rustls::Error::InvalidCertificate(_)) => Self::Untrusted(cause.clone()),
            _ => Self::Transport(error),
        }
    }
}

fn tls_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a rustls::Error> {
    // The `source` of an I/O error passes over the error that it wraps.
    let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
    error.downcast_ref().or_else(|| tls_cause(wrapped.map(|inner| inner as _).or(error.source())?))
}

/// Gives the `Authorization` header for a method and a target, which is the path from `/v1` on with its query.
type Signer = dyn Fn(&str, &str) -> Result<String, String> + Send + Sync;

#[derive(Clone)]
pub struct Client {
    http: reqwest::blocking::Client,
    /// Gives the settings of `http`, for the client that uploads.
    settings: Arc<dyn Fn() -> ClientBuilder + Send + Sync>,
    servers: Arc<Servers>,
    token: Option<String>,
    signer: Option<Arc<Signer>>,
    idempotency_key: Option<String>,
    is_dry_run: bool,
    timeout: Option<Duration>,
}

impl Client {
    /// `address` may be several, joined by commas. Each request then goes to the one that writes, if any does.
    pub fn over_tcp(address: &str, token: Option<String>) -> Result<Self, Error> {
        Self::trusting(env::var_os(CA_VARIABLE).as_deref().map(Path::new), address, token)
    }

    /// Without a `ca_file`, or with an empty path, the machine's own authorities are trusted.
    pub fn trusting(ca_file: Option<&Path>, address: &str, token: Option<String>) -> Result<Self, Error> {
        let servers = Servers::parse(address)?;
        let trusted = ca_file.filter(|file| uses_tls(&servers) && !file.as_os_str().is_empty());
        let trusted = trusted.map(authorities).transpose()?;
        let trusting = move || trusted.iter().cloned().fold(ClientBuilder::new(), ClientBuilder::tls_certs_only);
        Self::build(trusting, servers, token)
    }

    pub fn over_socket(socket: &Path, secret: String) -> Result<Self, Error> {
        let socket = socket.to_owned();
        Self::build(
            move || ClientBuilder::new().unix_socket(&*socket),
            Servers::parse("http://localhost")?,
            Some(secret),
        )
    }

    fn build(
        begin: impl Fn() -> ClientBuilder + Send + Sync + 'static,
        servers: Servers,
        token: Option<String>,
    ) -> Result<Self, Error> {
        prepare_tls();
        let uses_tls = uses_tls(&servers);
        let settings = move || {
            // Loading the machine's certificates would slow every command, and fails where it has none.
            let builder = if uses_tls { begin() } else { begin().tls_certs_only([]).no_proxy() };
            let builder = builder.pool_idle_timeout(IDLE_TIMEOUT).connect_timeout(CONNECT_TIMEOUT);
            builder.redirect(reqwest::redirect::Policy::none())
        };
        Ok(Self {
            // An import or export takes as long as its file does.
            http: reqwest::blocking::ClientBuilder::from(settings()).timeout(None).build()?,
            settings: Arc::new(settings),
            servers: Arc::new(servers),
            token,
            signer: None,
            idempotency_key: None,
            is_dry_run: false,
            timeout: None,
        })
    }

    /// Sent with every write, which may then be repeated safely.
    pub fn with_idempotency_key(self, idempotency_key: Option<String>) -> Self {
        Self { idempotency_key, ..self }
    }

    /// Every write then only says what would happen.
    pub fn with_dry_run(self, is_dry_run: bool) -> Self {
        Self { is_dry_run, ..self }
    }

    /// For a caller whom nobody watches. Without it, a request may take any time.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// For a caller without a token, who proves who they are anew with each request.
    pub fn signed_by(self, signer: impl Fn(&str, &str) -> Result<String, String> + Send + Sync + 'static) -> Self {
        Self { signer: Some(Arc::new(signer)), ..self }
    }

    pub fn call<O: Operation<Output: DeserializeOwned>>(&self, operation: O) -> Result<O::Output, Error> {
        self.call_with(operation, &Options::default())
    }

    pub fn call_with<O>(&self, operation: O, options: &Options) -> Result<O::Output, Error>
    where
        O: Operation<Output: DeserializeOwned>,
    {
        read(self.answer(&operation, options)?)
    }

    /// An operation's file as a stream, with its headers.
    pub fn download(&self, operation: impl Operation) -> Result<Response, Error> {
        self.answer(&operation, &Options { as_file: true, ..Options::default() })
    }

    /// The answer unread, for a caller that passes on fields which this release may not know.
    pub fn answer<O: Operation>(&self, operation: &O, options: &Options) -> Result<Response, Error> {
        let (began, is_repeatable) = (Instant::now(), !O::SPEC.writes() || self.idempotency_key.is_some());
        loop {
            let (mut request, found) =
                (Outgoing::default(), self.await_server(O::SPEC.writes() && !options.dry_run, began));
            operation.write(&mut request);
            let http = self.http.clone();
            let execute = move |request| Ok(http.execute(request)?);
            let failure = match self.send(found, |base| self.request(base, &O::SPEC, request, options), execute) {
                Err(failure) if self.servers.all.len() > 1 && found != Found::Nobody => failure,
                answer => return answer,
            };
            self.servers.forget_writer();
            let (was_not_taken, is_of_server) = match &failure {
                Error::Refused(problem) => {
                    (problem.code == ErrorCode::ReadOnly.word(), problem.code == ErrorCode::Unavailable.word())
                }
                Error::Transport(error) => (error.is_connect(), true),
                other => (false, matches!(other, Error::WriterLost)),
            };
            if !(was_not_taken || is_of_server && is_repeatable) || began.elapsed() > TAKEOVER_TIMEOUT {
                return Err(if matches!(failure, Error::Transport(_)) && !was_not_taken && !is_repeatable {
                    Error::WriterLost
                } else {
                    failure
                });
            }
            std::thread::sleep(ASK_AGAIN_AFTER);
        }
    }

    pub fn import(&self, uploads: Vec<Upload>, import: ImportDumps) -> Result<Imported, Error> {
        // A server that refuses the caller stops reading, and its answer would be lost in the broken upload.
        self.call(ListImports {})?;
        let mut request = Outgoing::default();
        import.write(&mut request);
        let found = self.await_server(true, Instant::now());
        let client = (self.settings)();
        let post = move |head| Ok(uploads::post(client, &head, uploads).map_err(Error::Runtime)??);
        read(self.send(found, |base| self.request(base, &ImportDumps::SPEC, request, &Options::default()), post)?)
    }

    /// During a takeover, a write waits for the writer, and a read for any that has caught up.
    fn await_server(&self, writes: bool, since: Instant) -> Found {
        loop {
            match self.servers.find(&self.http) {
                found @ Found::Reader(_) if !writes || self.is_dry_run => return found,
                Found::Reader(_) | Found::Unready(_) if since.elapsed() < TAKEOVER_TIMEOUT => {}
                found => return found,
            }
            std::thread::sleep(ASK_AGAIN_AFTER);
        }
    }

    fn request(&self, base: &Url, spec: &Spec, mut fields: Outgoing, options: &Options) -> RequestBuilder {
        fields.query("paging", &options.paging);
        fields.query("shape", &options.shape);
        // A write that has no dry run refuses the parameter, and so is not made either.
        fields.param("dry_run", &(options.dry_run || self.is_dry_run && spec.writes()).then_some(true));
        fields.param("format", &spec.file_format.filter(|_| options.as_file).map(|format| format.word));
        fields.parameters.retain(|parameters| !parameters.is_empty());
        // A URL would drop these two, and so name another route.
        let given = fields.segment.as_deref().map_or("", |name| if matches!(name, "." | "..") { "..." } else { name });
        let segments = spec.path.split('/').skip(1).map(|part| if part.starts_with('{') { given } else { part });
        let mut url = base.clone();
        url.path_segments_mut().expect("an HTTP address has a path").pop_if_empty().extend(segments);
        url.set_query(Some(fields.parameters.join("&").as_str()).filter(|query| !query.is_empty()));
        let mut request = self.http.request(spec.method.word().parse().expect("a method of HTTP"), url);
        if let Some(key) = self.idempotency_key.as_ref().filter(|_| spec.method != Method::Get) {
            request = request.header("idempotency-key", key);
        }
        if let Some((media_type, body)) = fields.body {
            request = request.header(CONTENT_TYPE, media_type).body(body);
        }
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    fn send(
        &self,
        found: Found,
        request: impl FnOnce(&Url) -> RequestBuilder,
        execute: impl FnOnce(Request) -> Result<Response, Error> + Send + 'static,
    ) -> Result<Response, Error> {
        let place =
            if let Found::Writer(place) | Found::Reader(place) | Found::Unready(place) = found { place } else { 0 };
        let base = &self.servers.all[place];
        let mut request = request(base).build()?;
        *request.timeout_mut() = self.timeout;
        if let Some(sign) = &self.signer {
            // A proxy in front of the service takes off whatever comes before `/v1`.
            let (url, before) = (request.url(), base.path());
            let path = url.path().strip_prefix(before.strip_suffix('/').unwrap_or(before)).unwrap_or(url.path());
            let target = url.query().map_or(path.into(), |query| format!("{path}?{query}"));
            let proof = sign(request.method().as_str(), &target).map_err(Error::Unsigned)?;
            let proof = proof.parse().map_err(|_| Error::Unsigned("the credential is not a line of text".into()))?;
            request.headers_mut().insert(AUTHORIZATION, proof);
        }
        let response =
            if self.servers.all.len() == 1 { execute(request)? } else { self.watching(place, || execute(request))? };
        match response.status() {
            status if status.is_success() => Ok(response),
            status => Err(response.json().map_or(Error::Foreign(status), Error::Refused)),
        }
    }

    /// A machine that dies or hangs closes no connection, so the wait ends when another has taken its place.
    fn watching(
        &self,
        place: usize,
        execute: impl FnOnce() -> Result<Response, Error> + Send + 'static,
    ) -> Result<Response, Error> {
        let (answer, answered) = mpsc::channel();
        std::thread::spawn(move || answer.send(execute()).is_ok());
        loop {
            let is_replaced = || matches!(self.servers.ask_all(&self.http), Found::Writer(other) if other != place);
            match answered.recv_timeout(WATCH_EVERY) {
                Ok(response) => return response,
                Err(mpsc::RecvTimeoutError::Timeout) if !is_replaced() => {}
                Err(_) => return Err(Error::WriterLost),
            }
        }
    }
}

fn uses_tls(servers: &Servers) -> bool {
    servers.all.iter().any(|url| url.scheme() == "https")
}

fn read<T: DeserializeOwned>(response: Response) -> Result<T, Error> {
    serde_json::from_slice(&response.bytes()?).map_err(Error::Unreadable)
}

fn authorities(file: &Path) -> Result<Vec<Certificate>, Error> {
    let wrong = |cause: String| Error::Authorities { file: file.into(), cause };
    let pem = fs::read(file).map_err(|error| wrong(error.to_string()))?;
    let found = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| wrong("it holds no whole certificate in PEM, which begins with BEGIN CERTIFICATE".into()))
}

/// Chooses the cryptography of every TLS client in this process. It comes before the first is built.
pub fn prepare_tls() {
    // It fails only if a provider is there already.
    #[expect(deprecated, reason = "the journal needs ring anyway; aws-lc would lengthen every first build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
