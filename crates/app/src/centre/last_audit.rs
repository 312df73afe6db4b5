//! The verdict of the last audit of the data folder. It is a note beside the journal, and no evidence.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
};

use hourbook_api::LastAudit;
use hourbook_engine::Folder;

const FILE: &str = "last-audit.json";

/// Whole or not at all.
pub fn leave(folder: &Folder, audit: &LastAudit) -> io::Result<()> {
    let file = tempfile::NamedTempFile::new_in(folder.path())?;
    serde_json::to_writer(&file, audit)?;
    // The service may run as another user than the auditor.
    file.as_file().set_permissions(Permissions::from_mode(0o644))?;
    file.as_file().sync_all()?;
    file.persist(folder.path().join(FILE))?;
    Ok(())
}

/// A note that cannot be read counts as none.
pub fn read(folder: &Folder) -> Option<LastAudit> {
    serde_json::from_slice(&fs::read(folder.path().join(FILE)).ok()?).ok()
}
