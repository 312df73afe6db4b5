//! From the provider's claims to a login on the cluster.

use hourbook_app::service::sign_ins::Claim;
use hourbook_types::{Text, is_login};
use serde_json::Value;

use super::{OidcSettings, usual_claim};

impl OidcSettings {
    pub(super) fn claim(&self, claims: &Value) -> Result<Claim, String> {
        let subject =
            claims["sub"].as_str().and_then(|sub| sub.parse().ok().filter(|text: &Text| text.as_str() == sub));
        Ok(Claim {
            issuer: Text::fitted(&self.issuer),
            subject: subject.ok_or("the provider did not send a usable sub")?,
            user: self.login(claims)?,
            is_vouched_for: self.login_claim != usual_claim(),
            is_listed: claims[&self.login_claim].as_str().is_some_and(|value| self.logins.contains_key(value)),
        })
    }

    /// `claims` are those of one source, so that `email_verified` speaks of the `email` beside it.
    fn login(&self, claims: &Value) -> Result<Text, String> {
        let claim = &self.login_claim;
        let value = claims[claim].as_str().ok_or_else(|| format!("the provider did not send your {claim}"))?;
        if claim == "email" && claims["email_verified"] != true {
            return Err(format!("the provider has not verified the address {value}"));
        }
        let login = match (self.logins.get(value), &self.domain) {
            (Some(listed), _) => listed,
            _ if self.only_these_logins => return Err(format!("no login on the cluster is listed for {value}")),
            (None, None) => value,
            (None, Some(domain)) => match value.split_once('@') {
                Some((user, of)) if of.eq_ignore_ascii_case(domain) => user,
                _ => return Err(format!("you signed in as {value}, and only names at {domain} are taken here")),
            },
        };
        login
            .parse()
            .ok()
            .filter(|_| is_login(login))
            .ok_or_else(|| format!("{login:?} cannot be a login on the cluster"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_claim_gives_a_login_only_as_the_settings_say() {
        let name = |name: &str| json!({ "preferred_username": name });
        let by_email = "login_claim = 'email'\ndomain = 'uni.example'";
        let listed = "domain = 'uni.example'\nlogins = { 'i.ruiz@lab.example' = 'ines' }";
        for (settings, claims, login) in [
            ("", name("ines"), Some("ines")),
            ("", name("token:admin"), None),
            ("", name(" ines"), None),
            ("", json!({ "sub": "ines" }), None),
            ("domain = 'uni.example'", name("ines@Uni.Example"), Some("ines")),
            ("domain = 'uni.example'", name("ines"), None),
            ("domain = 'uni.example'", name("ines@other.example"), None),
            ("domain = 'uni.example'", name("ines@other.example@uni.example"), None),
            (by_email, json!({ "email": "ines@uni.example", "email_verified": true }), Some("ines")),
            (by_email, json!({ "email": "ines@uni.example", "email_verified": false }), None),
            (by_email, json!({ "email": "ines@uni.example" }), None),
            (listed, name("i.ruiz@lab.example"), Some("ines")),
            (listed, name("omar@uni.example"), Some("omar")),
            ("only_these_logins = true", name("omar"), None),
        ] {
            let text = format!("issuer = 'https://id.uni.example'\nclient_id = 'hourbook'\n{settings}");
            let found = toml::from_str::<OidcSettings>(&text).unwrap().login(&claims).ok();
            assert_eq!(found.as_ref().map(Text::as_str), login, "{settings} {claims}");
        }
    }
}
