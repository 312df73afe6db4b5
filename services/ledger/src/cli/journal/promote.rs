use anyhow::bail;
use clap::Args;
use hourbook_app::{access::operator, journal::checkpoints};
use hourbook_kafka::{JournalTopic, promotion};
use hourbook_types::Text;
use serde_json::json;

use crate::{
    cli::{Done, Globals, WrongUsage, centre::serve::ServiceFlags, output::show},
    local::{Holder, take_or_find},
};

/// Make a stopped follower, or a restored copy, the ledger's writer; the writer that it replaces stops for good
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook promote --config /etc/hourbook/serve.toml --reason 'bank1 lost its disk'")]
pub struct Promote {
    /// Why, for the journal
    #[arg(long, value_name = "TEXT")]
    reason: Text,
    /// Ask no topic, and write without one. Nothing then stops the old writer, so make sure that it is gone
    #[arg(long, conflicts_with_all = ["brokers", "journal_topic"])]
    alone: bool,
    #[command(flatten)]
    flags: ServiceFlags,
}

impl Promote {
    pub fn run(self, globals: &Globals) -> Done {
        let (config, access) = self.flags.read(Vec::new())?;
        let topic = if self.alone { None } else { JournalTopic::new(&config.kafka)? };
        if topic.is_none() && !self.alone {
            bail!(WrongUsage("give --brokers and --journal-topic, or --config; or --alone if Kafka is lost".into()));
        }
        let folder = globals.folder(config.data)?;
        let Holder::ThisProcess(service) = take_or_find(&folder)? else {
            bail!("a service is running on {}; stop it first", folder.path().display());
        };
        let engine = &service.engine;
        // A backup from before the topic takes itself for the writer, and a writer may leave a topic that is lost.
        let is_as_asked =
            topic.as_ref().map_or(folder.journal_topic().map(|known| known.is_none()), |it| it.is_known_to(&folder))?;
        if engine.role().is_writer() && is_as_asked {
            bail!("{} is the writer already", folder.path().display());
        }
        if globals.dry_run {
            let seq = engine.head().size;
            show(globals.output, &json!({ "seq": seq, "dry_run": true }), || {
                format!("This folder has {seq} entries, and can be promoted. The topic was not asked.")
            })?;
            return Ok(globals.end_dry_run().map(|()| crate::cli::Exit::Success)?);
        }
        let promotion = promotion(operator(), self.reason);
        let seq = match topic {
            Some(topic) => topic.promote(&service, &promotion).and_then(|seq| access.keep(&folder).map(|()| seq))?,
            None => engine.promote_alone(&promotion)?,
        };
        if let Err(error) = checkpoints::keep_latest(&service) {
            eprintln!("warning: {error}");
        }
        engine.close()?;
        show(globals.output, &json!({ "seq": seq, "root": engine.head_at(seq)?.root }), || {
            format!("This folder is the writer from entry {seq} on. Start `hourbook serve` on it without --follow.")
        })
    }
}
