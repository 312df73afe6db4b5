//! Who has had which invoice or statement, in `mailed.jsonl`. It holds logins, and no address.

use std::collections::BTreeMap;

use hourbook_engine::{Error, Note, Notes};
use hourbook_rules::State;
use hourbook_types::Text;

pub struct MailLog {
    notes: Notes,
    /// By document.
    had: BTreeMap<String, Vec<Text>>,
}

impl MailLog {
    pub fn open(notes: Notes) -> Result<Self, Error> {
        let mut had = BTreeMap::<_, Vec<_>>::new();
        // A line that a crash cut short is passed over, and its mail is sent again.
        for (document, user) in
            notes.mailed()?.iter().filter_map(|line| serde_json::from_str::<(String, Text)>(line).ok())
        {
            had.entry(document).or_default().push(user);
        }
        Ok(Self { notes, had })
    }

    pub fn has(&self, state: &State, document: &str, user: &Text) -> bool {
        self.had.get(document).into_iter().flatten().any(|had| state.person(had) == state.person(user))
    }

    /// It is on disk before the next mail goes.
    pub fn note(&mut self, document: &str, user: &Text) -> Result<(), Error> {
        self.had.entry(document.into()).or_default().push(user.clone());
        self.notes.keep(&Note::Mailed(serde_json::json!([document, user]).to_string()))
    }
}
