//! The commands of `hourbook --help`, under headings by who uses them.

use clap::Command;

const GROUPS: [(&str, &str); 7] = [
    ("Getting started", "demo init import serve status"),
    ("For researchers", "balance quote why jobs explain efficiency project request token"),
    (
        "For admins: accounts and credit",
        "account grant extend deposits refund move-charge transfer reverse reallocate hardware user role contact sign-in",
    ),
    (
        "For admins: policy and upkeep",
        "policy simulate reprice cluster rejected duplicates warnings move-in compare backup restore confirm promote",
    ),
    ("For inspectors and auditors", "usage report fairshare utilisation misuse entries audit"),
    ("For finance", "purchase storage receipt charge meter statement close payment write-off finance export"),
    ("For programs and packagers", "schema completions man-pages"),
];

/// clap has one heading for all commands, so each group is rendered as a program of its own.
pub fn with_headings(program: Command) -> Command {
    let groups = GROUPS.map(|(heading, names)| {
        let listed = names.split(' ').filter_map(|name| program.find_subcommand(name)).enumerate();
        let commands = listed.map(|(place, command)| command.clone().display_order(place));
        let group =
            Command::new("group").subcommands(commands).disable_help_subcommand(true).max_term_width(super::HELP_WIDTH);
        format!("{heading}:\n{}\n", group.help_template("{subcommands}").render_help())
    });
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}Options:\n{{options}}{{after-help}}",
        groups.concat()
    );
    program.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_under_one_heading() {
        let program = crate::cli::Cli::command();
        let mut commands = Vec::from_iter(program.get_subcommands().map(|command| command.get_name()));
        let mut listed = Vec::from_iter(super::GROUPS.iter().flat_map(|(_, names)| names.split(' ')));
        commands.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, commands);
    }
}
