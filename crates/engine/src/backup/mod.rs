//! A backup is one `.tar.zst` file: the journal's lines, the files that it cannot rebuild, and last a manifest.

mod restore;

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use hourbook_journal::{Frontier, Head, Reader, leaf_hash};
use hourbook_types::Digest;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Folder,
    files::{CHECKPOINTS, CONTACTS, MAILED, NEXT_SIGNING_KEY, REJECTED, SIGN_INS, SIGNING_KEY, WARNINGS},
    folder::TOPIC_FILE,
    folder::sync_folder,
    sha256, system_clock,
};

const FORMAT: u32 = 1;
const MANIFEST: &str = "manifest.json";
const KEYS: [&str; 2] = [SIGNING_KEY, NEXT_SIGNING_KEY];
const NOTES: [&str; 5] = [CONTACTS, WARNINGS, TOPIC_FILE, SIGN_INS, MAILED];
/// Tar needs a member's length first, so the lines go in parts.
const PART_BYTES: usize = 8 << 20;
const MAX_MEMBER_BYTES: u64 = 256 << 20;
const ZSTD_LEVEL: i32 = 1;

/// What a backup holds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub head: Head,
    /// Beside the journal.
    pub files: Files,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Files {
    pub count: u64,
    pub has_signing_key: bool,
    /// Chained over each name and its bytes, in order.
    sha256: Digest,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    #[serde(flatten)]
    contents: Contents,
}

impl Files {
    const NONE: Self = Self { count: 0, has_signing_key: false, sha256: Digest([0; 32]) };

    fn note(&mut self, name: &str, bytes: &[u8]) {
        self.count += 1;
        self.has_signing_key |= name == SIGNING_KEY;
        self.sha256 = sha256(&[&self.sha256.0, name.as_bytes(), &[0], bytes]);
    }
}

impl Folder {
    /// Holds every entry that was acknowledged before the call. It takes no lock, so a service may be writing.
    /// `to` appears whole or not at all, and only its owner may read it.
    pub fn back_up(&self, to: &Path) -> Result<Contents, Error> {
        self.require_ledger()?;
        let taken = || io::Error::other("it exists already, and was left as it is; choose another name");
        if to.symlink_metadata().is_ok() {
            return Err(Error::at(to)(taken()));
        }
        let beside = to.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let draft = tempfile::Builder::new().prefix(".hourbook-backup-").tempfile_in(beside).map_err(Error::at(to))?;
        let mut archive = Archive::new(draft.as_file(), to)?;

        // A checkpoint is kept after its entries and a rejection's bytes before theirs, hence this order.
        let checkpoints = self.kept_in(CHECKPOINTS)?;
        let (journal, keys) = self.journal_with_its_keys()?;
        let others = checkpoints.into_iter().chain(self.kept_in(REJECTED)?).chain(NOTES.map(String::from));
        archive.add_journal(&journal)?;
        let mut files = Files::NONE;
        for file in keys.into_iter().map(Ok).chain(others.filter_map(|name| self.member(name).transpose())) {
            let (name, bytes) = file?;
            files.note(&name, &bytes);
            archive.add(&name, &bytes)?;
        }
        let contents = Contents { head: journal.head(), files };
        archive.finish(&Manifest { format: FORMAT, contents })?;
        draft.persist_noclobber(to).map_err(|failed| Error::at(to)(failed.error))?;
        sync_folder(beside).map(|()| contents)
    }

    /// Tries again if the key is replaced meanwhile, since the journal names the key that goes with it.
    fn journal_with_its_keys(&self) -> Result<(Reader, Vec<Member>), Error> {
        let keys = || KEYS.iter().filter_map(|name| self.member(name.to_string()).transpose()).collect();
        loop {
            let before: Result<Vec<Member>, Error> = keys();
            let (before, journal) = (before?, Reader::open(&self.journal())?);
            if before == keys()? {
                return Ok((journal, before));
            }
        }
    }

    fn member(&self, name: String) -> Result<Option<Member>, Error> {
        let path = self.path().join(&name);
        let read = fs::metadata(&path).and_then(|found| match found.len() {
            ..=MAX_MEMBER_BYTES => fs::read(&path),
            _ => Err(io::Error::other("a backup takes files of up to 256 MiB; move it out of the ledger's folder")),
        });
        match read {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            read => Ok(Some((name, read.map_err(Error::at(path))?))),
        }
    }

    fn kept_in(&self, folder: &str) -> Result<Vec<String>, Error> {
        let names = self.names_in(folder)?.into_iter().map(|name| format!("{folder}/{name}"));
        Ok(names.filter(|name| is_kept(name)).collect())
    }
}

type Member = (String, Vec<u8>);

/// Whether a backup holds a file of this name. No such name leads out of the folder.
fn is_kept(name: &str) -> bool {
    let is_numbered = |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    match name.split_once('/') {
        Some((CHECKPOINTS, file)) => file.strip_suffix(".note").is_some_and(is_numbered),
        Some((REJECTED, file)) => is_numbered(file),
        _ => KEYS.contains(&name) || NOTES.contains(&name),
    }
}

struct Archive<'a> {
    tar: tar::Builder<zstd::Encoder<'static, &'a File>>,
    path: &'a Path,
}

impl<'a> Archive<'a> {
    fn new(file: &'a File, path: &'a Path) -> Result<Self, Error> {
        let mut encoder = zstd::Encoder::new(file, ZSTD_LEVEL).map_err(Error::at(path))?;
        encoder.include_checksum(true).map_err(Error::at(path))?;
        Ok(Self { tar: tar::Builder::new(encoder), path })
    }

    fn add(&mut self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(system_clock().epoch_seconds().unsigned_abs());
        self.tar.append_data(&mut header, name, bytes).map_err(Error::at(self.path))
    }

    /// Hashes what it copies, so that a damaged journal gives no backup that looks sound.
    fn add_journal(&mut self, journal: &Reader) -> Result<(), Error> {
        let (head, mut tree) = (journal.head(), Frontier::default());
        let (mut lines, mut part, mut first) = (journal.lines(1..=head.size), Vec::new(), 1);
        while let Some(line) = lines.next_line()? {
            tree.push(leaf_hash(line));
            part.extend_from_slice(line);
            part.push(b'\n');
            if part.len() >= PART_BYTES || tree.size() == head.size {
                self.add(&format!("journal/{first:012}.jsonl"), &part)?;
                part.clear();
                first = tree.size() + 1;
            }
        }
        if tree.root() == head.root && head.size > 0 {
            return Ok(());
        }
        let cause = io::Error::other("the journal does not give the root in its HEAD; run `hourbook audit verify`");
        Err(journal.find_damage()?.map_or_else(|| Error::at(self.path)(cause), Error::from))
    }

    fn finish(mut self, manifest: &Manifest) -> Result<(), Error> {
        self.add(MANIFEST, &serde_json::to_vec(manifest).expect("a manifest has a JSON form"))?;
        self.tar.into_inner().and_then(|encoder| encoder.finish()?.sync_all()).map_err(Error::at(self.path))
    }
}
