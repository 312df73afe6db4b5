use super::{Done, Session};

/// Money
#[derive(clap::Subcommand)]
pub enum Finance {}

impl Finance {
    pub fn run(self, _: &Session) -> Done {
        match self {}
    }
}
