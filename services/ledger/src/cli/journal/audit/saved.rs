//! Keys and checkpoints that an auditor has saved.

use std::path::Path;

use anyhow::Context;
use hourbook_proofs::{Checkpoint, TrustedKeys};

use crate::cli::files::read_text;

/// Each is a key itself, or a file of keys.
pub fn keys(given: &[String]) -> anyhow::Result<TrustedKeys> {
    let mut all = String::new();
    for one in given {
        let is_key = one.parse::<TrustedKeys>().is_ok();
        let text = if is_key { Ok(one.clone()) } else { read_text(Path::new(one)) };
        let text = text.context("--key is neither a key as `hourbook audit key` prints it, nor a file")?;
        text.parse::<TrustedKeys>().with_context(|| format!("--key {one}"))?;
        all += &format!("{text}\n");
    }
    Ok(all.parse()?)
}

/// A file that cannot be read is an error. One that does not verify is a finding, and gives its cause.
pub fn checkpoint(path: &Path, keys: &TrustedKeys) -> anyhow::Result<Result<Checkpoint, String>> {
    let verified = Checkpoint::verified(&read_text(path)?, keys);
    Ok(verified.map_err(|cause| format!("the checkpoint {}: {cause}", path.display())))
}
