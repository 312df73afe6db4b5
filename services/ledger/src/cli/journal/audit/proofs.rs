use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::Args;
use hourbook_api::{self as api, ConsistencyProof, InclusionProof};
use hourbook_proofs::{Checkpoint, Hash, Head, TrustedKeys, check_consistency, check_inclusion};
use hourbook_types::Digest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::saved;
use crate::cli::{
    Done, Exit, Globals, Session, WrongUsage,
    files::read_text,
    output::{Format, show},
};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Proof {
    Inclusion(InclusionProof),
    Consistency(ConsistencyProof),
}

/// Print, as JSON, the proof that an entry is in the journal, or that the journal has only grown since a checkpoint
#[derive(Args)]
#[command(after_help = "Example:
  hourbook audit prove 5701 > charge.proof
  hourbook audit prove --since march.note > growth.proof")]
pub struct Prove {
    /// The entry; `hourbook explain JOB` names a job's
    #[arg(required_unless_present = "since", conflicts_with = "since")]
    entry: Option<u64>,
    /// A checkpoint saved earlier
    #[arg(long, value_name = "FILE")]
    since: Option<PathBuf>,
    /// Against the checkpoint of the first N entries, such as a statement's [default: all]
    #[arg(long, value_name = "N")]
    size: Option<u64>,
}

impl Prove {
    pub fn run(self, globals: &Globals) -> Done {
        let read =
            |path: &PathBuf| Checkpoint::unverified(&read_text(path)?).with_context(|| path.display().to_string());
        let (old, size) = (self.since.as_ref().map(read).transpose()?, self.size);
        Session::run(globals, |Session { client, .. }| {
            let proof = match old {
                Some(old) => Proof::Consistency(client.call(api::ProveConsistency { seq: old.head.size, size })?),
                None => {
                    Proof::Inclusion(client.call(api::ProveInclusion { seq: self.entry.unwrap_or_default(), size })?)
                }
            };
            show(Format::Json, &proof, String::new)
        })
    }
}

/// Check a proof, with no ledger
#[derive(Args)]
#[command(after_help = "Example:
  hourbook audit check charge.proof --key ledger.key
  hourbook audit check growth.proof --key ledger.key --checkpoint march.note")]
pub struct Check {
    /// What `audit prove` printed; - is standard input
    proof: PathBuf,
    /// The key that signs checkpoints, or a file of keys; give it as often as needed
    #[arg(long, value_name = "KEY", required = true)]
    key: Vec<String>,
    /// Your own checkpoint: the one that an entry must be in, or that the journal must have grown from
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

impl Check {
    pub fn run(self, format: Format) -> Done {
        let keys = saved::keys(&self.key)?;
        let Ok(proof) = serde_json::from_str(&read_text(&self.proof)?) else {
            bail!("{} is no proof; give all that `hourbook audit prove` printed", self.proof.display());
        };
        let own = self.checkpoint.map(|path| saved::checkpoint(&path, &keys)).transpose()?;
        let checked = match (&proof, own) {
            (Proof::Inclusion(proof), own) => own.transpose().and_then(|own| included(proof, own, &keys)),
            (Proof::Consistency(proof), Some(own)) => own.and_then(|own| consistent(proof, own, &keys)),
            (Proof::Consistency(_), None) => {
                bail!(WrongUsage("this proof is from an earlier checkpoint; give your copy with --checkpoint".into()))
            }
        };
        let (result, told) = match &checked {
            Ok((head, told, entry)) => {
                (json!({ "ok": true, "size": head.size, "root": head.root, "entry": entry }), told.clone())
            }
            Err(cause) => (json!({ "ok": false, "failure": cause }), format!("The proof FAILED: {cause}")),
        };
        show(format, &result, || told)?;
        Ok(if checked.is_ok() { Exit::Success } else { Exit::Failure })
    }
}

/// The head that a proof leads to, what that shows, and the entry if it is of one.
type Proven = (Head, String, Option<Value>);

fn included(proof: &InclusionProof, own: Option<Checkpoint>, keys: &TrustedKeys) -> Result<Proven, String> {
    let head = own.map_or_else(|| enclosed(&proof.checkpoint, keys), Ok)?.head;
    check_inclusion(proof.line.as_bytes(), proof.entry, head, &hashes(&proof.hashes)).map_err(|cause| {
        let is_other_size = Checkpoint::unverified(&proof.checkpoint).is_ok_and(|its| its.head.size != head.size);
        if is_other_size { format!("{cause}; ask for one with --size {}", head.size) } else { cause.to_string() }
    })?;
    let entry: Value = serde_json::from_str(&proof.line).map_err(|cause| format!("its line is no entry: {cause}"))?;
    let told =
        format!("Entry {} is among the {} that the checkpoint was signed over:\n{entry:#}", proof.entry, head.size);
    Ok((head, told, Some(entry)))
}

fn consistent(proof: &ConsistencyProof, old: Checkpoint, keys: &TrustedKeys) -> Result<Proven, String> {
    let new = enclosed(&proof.checkpoint, keys)?;
    if new.origin != old.origin {
        return Err(format!("it is of the ledger {}, and your checkpoint of {}", new.origin, old.origin));
    }
    check_consistency(old.head, new.head, &hashes(&proof.hashes)).map_err(|cause| cause.to_string())?;
    let told =
        format!("The journal of {} entries begins with your checkpoint's {}, unchanged.", new.head.size, old.head.size);
    Ok((new.head, told, None))
}

fn enclosed(note: &str, keys: &TrustedKeys) -> Result<Checkpoint, String> {
    Checkpoint::verified(note, keys).map_err(|cause| format!("its checkpoint: {cause}"))
}

fn hashes(digests: &[Digest]) -> Vec<Hash> {
    digests.iter().map(|digest| Hash(digest.0)).collect()
}
