//! The talk with the identity provider. It is discovered anew for each step, so the service starts while the provider
//! is down, and follows a change of its keys.

use std::{io, net::IpAddr, time::Duration};

use anyhow::{Context, bail, ensure};
use hourbook_types::is_login;
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IdToken, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, Scope, TokenResponse, UserInfoClaims,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreJweContentEncryptionAlgorithm,
        CoreJwsSigningAlgorithm, CoreProviderMetadata,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{OidcSettings, Pending};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;
type AnyIdToken = IdToken<OtherClaims, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;

/// A site may keep the login in a claim of its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    claims: serde_json::Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

pub struct Provider {
    pub(super) settings: OidcSettings,
    issuer: IssuerUrl,
    secret: Option<ClientSecret>,
    redirect: RedirectUrl,
    http: reqwest::Client,
}

impl Provider {
    /// It sends nothing yet.
    pub fn new(settings: OidcSettings, origin: &str) -> anyhow::Result<Self> {
        let issuer = IssuerUrl::new(settings.issuer.clone()).context("issuer is not an address")?;
        let (scheme, host) = (issuer.url().scheme(), issuer.url().host_str().unwrap_or_default());
        let is_local =
            host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        ensure!(
            scheme == "https" || (scheme == "http" && is_local),
            "issuer must be https, unless it is on this machine"
        );
        if let Some(login) = settings.logins.values().find(|login| !is_login(login)) {
            bail!("{login:?} in logins cannot be a login on the cluster");
        }
        let secret = match (&settings.client_secret_file, &settings.client_secret) {
            (Some(_), Some(_)) => bail!("give client_secret_file or client_secret, not both"),
            (Some(path), None) => Some(
                hourbook_app::settings_file::read(path).with_context(|| format!("cannot read {}", path.display()))?,
            ),
            (None, secret) => secret.clone(),
        };
        hourbook_api::prepare_tls();
        let mut http = reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none());
        if scheme == "http" {
            http = http.tls_certs_only([]).no_proxy();
        }
        Ok(Self {
            secret: secret.map(|secret| ClientSecret::new(secret.trim().into())),
            redirect: RedirectUrl::new(format!("{origin}{}", super::RETURN_ROUTE))?,
            http: http.build()?,
            issuer,
            settings,
        })
    }

    async fn client(&self) -> anyhow::Result<Client> {
        let http = |request| send(self.http.clone(), request);
        let metadata =
            CoreProviderMetadata::discover_async(self.issuer.clone(), &http).await.context("discovery failed")?;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let client = CoreClient::from_provider_metadata(
            metadata,
            ClientId::new(self.settings.client_id.clone()),
            self.secret.clone(),
        );
        let auth_type = if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody };
        Ok(client.set_redirect_uri(self.redirect.clone()).set_auth_type(auth_type))
    }

    /// Where to send the browser.
    pub(super) async fn authorization_url(&self, pending: &Pending) -> anyhow::Result<String> {
        let (client, state, nonce) =
            (self.client().await?, CsrfToken::new(pending.state()), Nonce::new(pending.nonce()));
        let scopes = self.settings.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new);
        let challenge = PkceCodeChallenge::from_code_verifier_sha256(&PkceCodeVerifier::new(pending.verifier()));
        let request = client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce);
        Ok(request.add_scopes(scopes).set_pkce_challenge(challenge).url().0.into())
    }

    /// The claims of the verified ID token or, if the login is not among them, those of userinfo for the same subject.
    pub(super) async fn claims(&self, pending: &Pending, code: String) -> anyhow::Result<Value> {
        let (client, http) = (self.client().await?, |request| send(self.http.clone(), request));
        let exchange = client.exchange_code(AuthorizationCode::new(code))?;
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(pending.verifier()));
        let tokens = exchange.request_async(&http).await.context("the code was not exchanged")?;
        let id_token: AnyIdToken = tokens.id_token().context("no ID token came")?.to_string().parse()?;
        let verified = id_token.claims(&client.id_token_verifier(), &Nonce::new(pending.nonce()));
        let verified = verified.context("the ID token is not valid")?;
        let claims = serde_json::to_value(verified)?;
        if !claims[&self.settings.login_claim].is_null() || client.user_info_url().is_none() {
            return Ok(claims);
        }
        let asking = client.user_info(tokens.access_token().clone(), Some(verified.subject().clone()))?;
        let info: UserInfoClaims<OtherClaims, CoreGenderClaim> =
            asking.request_async(&http).await.context("userinfo failed")?;
        Ok(serde_json::to_value(info)?)
    }
}

async fn send(http: reqwest::Client, request: HttpRequest) -> io::Result<HttpResponse> {
    let mut answer = http.execute(request.try_into().map_err(io::Error::other)?).await.map_err(io::Error::other)?;
    let mut response = HttpResponse::default();
    (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
    while let Some(piece) = answer.chunk().await.map_err(io::Error::other)? {
        response.body_mut().extend(piece);
        if response.body().len() > MAX_ANSWER_BYTES {
            return Err(io::Error::other("the answer is over 1 MiB"));
        }
    }
    Ok(response)
}
