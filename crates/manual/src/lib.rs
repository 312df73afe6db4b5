//! Shell completions and man pages, made from a program's own `--help`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::{
    Man,
    roff::{Roff, roman},
};

/// Print a shell's completions for this program
#[derive(Args)]
pub struct Completions {
    /// Which shell
    shell: Shell,
}

impl Completions {
    pub fn print(self, mut program: Command) -> anyhow::Result<()> {
        // Into memory first, as the generator panics at a closed pipe.
        let (name, mut script) = (program.get_name().to_owned(), Vec::new());
        clap_complete::generate(self.shell, &mut program, name, &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}

/// Write a man page for this program and for each of its commands
#[derive(Args)]
pub struct ManPages {
    /// The folder to write them in, which is made if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl ManPages {
    pub fn write(self, program: Command) -> anyhow::Result<()> {
        let mut program = program.disable_help_subcommand(true);
        program.build();
        let source = format!("Hourbook {}", env!("CARGO_PKG_VERSION"));
        let written = fs::create_dir_all(&self.folder).and_then(|()| write_pages(&program, &source, &self.folder));
        written.with_context(|| format!("cannot write man pages in {}", self.folder.display()))
    }
}

fn write_pages(command: &Command, source: &str, folder: &Path) -> io::Result<()> {
    let (man, mut page) = (Man::new(command.clone().after_help(None::<&str>)).source(source), Vec::new());
    man.render(&mut page)?;
    // clap_mangen would run an example's lines together.
    if let Some(notes) = command.get_after_help() {
        let mut section = Roff::new();
        section.control("SH", ["NOTES"]);
        for line in notes.to_string().lines() {
            section.control(if line.starts_with(' ') { "nf" } else { "fi" }, []).text([roman(line)]);
        }
        section.to_writer(&mut page)?;
    }
    fs::write(folder.join(man.get_filename()), page)?;
    let mut shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    shown.try_for_each(|inner| write_pages(inner, source, folder))
}
