//! Who has had which invoice or statement, in `mailed.jsonl`. It holds logins, and no address.

use std::{collections::BTreeMap, fs::File, io::Write, os::unix::fs::OpenOptionsExt, path::PathBuf};

use hourbook_engine::{Error, Folder, files, read_if_there};
use hourbook_rules::State;
use hourbook_types::Text;

pub struct MailLog {
    path: PathBuf,
    /// By document.
    had: BTreeMap<String, Vec<Text>>,
}

impl MailLog {
    pub fn open(folder: &Folder) -> Result<Self, Error> {
        let (path, mut had) = (folder.path().join(files::MAILED), BTreeMap::<_, Vec<_>>::new());
        // A line that a crash cut short is passed over, and its mail is sent again.
        let lines = read_if_there(&path)?.unwrap_or_default();
        for (document, user) in lines.lines().filter_map(|line| serde_json::from_str::<(String, Text)>(line).ok()) {
            had.entry(document).or_default().push(user);
        }
        Ok(Self { path, had })
    }

    pub fn has(&self, state: &State, document: &str, user: &Text) -> bool {
        self.had.get(document).into_iter().flatten().any(|had| state.person(had) == state.person(user))
    }

    /// It is on disk before the next mail goes.
    pub fn note(&mut self, document: &str, user: &Text) -> Result<(), Error> {
        let line = format!("\n{}", serde_json::json!([document, user]));
        let file = File::options().append(true).create(true).mode(0o600).open(&self.path);
        let written = file.and_then(|mut file| file.write_all(line.as_bytes()).and_then(|()| file.sync_data()));
        self.had.entry(document.into()).or_default().push(user.clone());
        written.map_err(|cause| Error::Io { path: self.path.clone(), cause })
    }
}
