//! Binds each login to one account at the identity provider, in `sign-ins.json`.
//!
//! OpenID Connect promises only that `sub` is stable and unique. A name may be changed by its holder, or handed on, so it
//! picks the login at the first sign-in alone.

use hourbook_api::{Binding, BindingsChanged, NewBinding};
use hourbook_engine::{Error, files};
use hourbook_types::Text;

use super::side_file::{ByLogin, Record, SideFile, check_login};

impl Record for Binding {
    const FILE: &str = files::SIGN_INS;
    const NAME: &str = "bound logins";

    fn login(&self) -> &Text {
        &self.user
    }

    fn with_login(self, user: Text) -> Self {
        Self { user, ..self }
    }
}

pub type SignIns = SideFile<Binding>;

/// What the provider says of someone who signs in.
pub struct Claim {
    pub issuer: Text,
    pub subject: Text,
    /// The login that their claims give today.
    pub user: Text,
    /// The site has chosen a claim that people cannot change.
    pub is_vouched_for: bool,
    /// The site's own table gives the login.
    pub is_listed: bool,
}

#[derive(Debug, PartialEq)]
pub enum Denial {
    /// Another account at the provider has the login.
    Taken,
    /// The site's table gives another login than the one that the account has.
    BoundTo(Text),
    /// Only the writer makes bindings, or each follower could give a login to someone else.
    ReadOnly,
}

impl SignIns {
    pub fn admit(&self, claim: &Claim, may_write: bool) -> Result<Result<Binding, Denial>, Error> {
        let known = self.all()?;
        match binding_for(&known, claim) {
            Ok(binding) if known.get(&binding.user) == Some(&binding) => Ok(Ok(binding)),
            Ok(binding) if !may_write => {
                let stored = known.get(&binding.user).filter(|stored| is_for(stored, claim));
                Ok(stored.cloned().ok_or(Denial::ReadOnly))
            }
            // Decided again under the lock, since two people may claim one login at once.
            Ok(_) => self.change(|all| {
                binding_for(all, claim).inspect(|binding| _ = all.insert(binding.user.clone(), binding.clone()))
            }),
            Err(denial) => Ok(Err(denial)),
        }
    }

    pub fn bind(&self, NewBinding { user, subject }: NewBinding, dry_run: bool) -> Result<BindingsChanged, Error> {
        check_login(&user)?;
        self.try_or_change(dry_run, |all| {
            let of_either = all.extract_if(.., |_, old| old.user == user || old.subject == subject).map(|(_, old)| old);
            let removed = of_either.filter(|old| old.user != user || old.subject != subject).collect();
            all.insert(user.clone(), Binding { user, subject, issuer: None, confirmed: true });
            BindingsChanged { removed }
        })
    }

    pub fn unbind(&self, user: &Text, dry_run: bool) -> Result<BindingsChanged, Error> {
        self.try_or_change(dry_run, |all| BindingsChanged { removed: Vec::from_iter(all.remove(user)) })
    }

    /// False too if the file cannot be read.
    pub fn still_has(&self, binding: &Binding) -> bool {
        self.all().is_ok_and(|all| all.get(&binding.user) == Some(binding))
    }
}

/// A binding to a provider that the site has left counts for nothing.
fn is_current(binding: &Binding, claim: &Claim) -> bool {
    binding.issuer.as_ref().is_none_or(|issuer| *issuer == claim.issuer)
}

fn is_for(binding: &Binding, claim: &Claim) -> bool {
    is_current(binding, claim) && binding.subject == claim.subject
}

fn binding_for(all: &ByLogin<Binding>, claim: &Claim) -> Result<Binding, Denial> {
    let has_login = |binding: &Binding| binding.user.as_str().eq_ignore_ascii_case(claim.user.as_str());
    let own = all.values().find(|binding| is_for(binding, claim));
    let (user, confirmed) = match own {
        Some(own) if own.user == claim.user => (&own.user, own.confirmed || claim.is_vouched_for),
        Some(own) if claim.is_listed => return Err(Denial::BoundTo(own.user.clone())),
        Some(own) => (&own.user, own.confirmed),
        None if all.values().any(|other| has_login(other) && is_current(other, claim)) => return Err(Denial::Taken),
        None => (&claim.user, claim.is_vouched_for),
    };
    Ok(Binding { user: user.clone(), subject: claim.subject.clone(), issuer: Some(claim.issuer.clone()), confirmed })
}

#[cfg(test)]
mod tests {
    use hourbook_engine::{Folder, Notes};

    use super::*;

    fn claim(subject: &str, user: &str) -> Claim {
        let [issuer, subject, user] = ["https://id.uni.example", subject, user].map(Text::fitted);
        Claim { issuer, subject, user, is_vouched_for: false, is_listed: false }
    }

    #[test]
    fn a_name_picks_the_login_only_at_the_first_sign_in() {
        let home = tempfile::tempdir().unwrap();
        let folder = Folder::new(home.path());
        let admit = |claim: Claim, may_write| {
            let admitted = SignIns::new(Notes::alone(&folder)).admit(&claim, may_write).unwrap();
            admitted.map(|binding| (binding.user.to_string(), binding.confirmed))
        };
        let elsewhere = |subject, user| Claim { issuer: Text::fitted("https://new.example"), ..claim(subject, user) };
        for (claim, may_write, expected) in [
            (claim("1", "ines"), false, Err(Denial::ReadOnly)),
            (claim("1", "ines"), true, Ok(("ines", false))),
            (claim("1", "ines"), false, Ok(("ines", false))),
            (claim("2", "ines"), true, Err(Denial::Taken)),
            (claim("2", "INES"), true, Err(Denial::Taken)),
            (Claim { is_vouched_for: true, ..claim("2", "ines") }, true, Err(Denial::Taken)),
            (claim("2", "omar"), true, Ok(("omar", false))),
            (claim("2", "ines"), true, Ok(("omar", false))),
            (claim("2", "nobody-yet"), true, Ok(("omar", false))),
            (Claim { is_listed: true, ..claim("2", "pia") }, true, Err(Denial::BoundTo(Text::fitted("omar")))),
            (Claim { is_vouched_for: true, ..claim("2", "omar") }, true, Ok(("omar", true))),
            (elsewhere("2", "pia"), true, Ok(("pia", false))),
            (elsewhere("7", "omar"), true, Ok(("omar", false))),
        ] {
            assert_eq!(admit(claim, may_write), expected.map(|(user, confirmed)| (user.to_owned(), confirmed)));
        }

        let new = NewBinding { user: Text::fitted("ines"), subject: Text::fitted("3") };
        assert_eq!(SignIns::new(Notes::alone(&folder)).bind(new, false).unwrap().removed[0].subject.as_str(), "1");
        assert_eq!(admit(claim("1", "ines"), true), Err(Denial::Taken));
        assert_eq!(admit(claim("3", "i.ruiz"), false), Ok(("ines".into(), true)));
        assert_eq!(admit(claim("3", "i.ruiz"), true), Ok(("ines".into(), true)));
    }
}
