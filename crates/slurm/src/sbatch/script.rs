//! The `#SBATCH` lines of a batch script.

use std::{iter::Peekable, vec};

use hourbook_types::spelling::quoted;

use super::{BadRequest, FLAGS, Flags, options};

const MAX_WORDS: usize = 10_000;
const MAX_WARNINGS: usize = 20;
const FOREIGN_MARKS: [&str; 2] = ["#PBS", "#BSUB"];

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Script {
    pub flags: Flags,
    /// What sbatch would pass over or refuse, and what a quote does not follow.
    pub warnings: Vec<String>,
    /// It has `--ignore-pbs`.
    ignores_foreign: bool,
}

/// Each with the number of its line. As in sbatch, a flag's value may be on the next.
type Words = Peekable<vec::IntoIter<(usize, String)>>;

pub fn read_script(text: &str) -> Result<Script, BadRequest> {
    if text.contains('\0') {
        return Err(BadRequest("it holds a NUL byte, so it is no batch script; is it the right file?".into()));
    }
    let mut script = Script::default();
    if !text.starts_with("#!") {
        script.warn(1, "sbatch needs the script to begin with #! and its interpreter");
    }
    if text.contains('\r') {
        script.warn(1, "sbatch needs Unix line breaks; convert the script with dos2unix");
    }
    let mut words = script.words(&text.replace("\r\n", "\n"))?.into_iter().peekable();
    while let Some((line, word)) = words.next() {
        script.take(line, &word, &mut words).map_err(|wrong| at_line(line, wrong))?;
    }
    // sbatch translates these, even after the first command.
    let foreign = (1..)
        .zip(text.lines())
        .find_map(|(number, line)| Some((number, FOREIGN_MARKS.into_iter().find(|mark| line.starts_with(mark))?)));
    if let Some((line, mark)) = foreign.filter(|_| !script.ignores_foreign) {
        script.warn(line, &format!("sbatch obeys {mark} lines, and the quote leaves them out; write them as #SBATCH"));
    }
    Ok(script)
}

fn at_line(line: usize, wrong: impl std::fmt::Display) -> BadRequest {
    BadRequest(format!("line {line}: {wrong}"))
}

impl Script {
    fn warn(&mut self, line: usize, what: &str) {
        self.warnings.extend((self.warnings.len() < MAX_WARNINGS).then(|| format!("line {line}: {what}")));
    }

    fn words(&mut self, text: &str) -> Result<Vec<(usize, String)>, BadRequest> {
        let (mut words, mut has_begun) = (Vec::new(), false);
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            let plain = line.trim_ascii_start();
            match line.strip_prefix("#SBATCH").or(line.strip_prefix("#SLURM")) {
                Some(_) if has_begun => self.warn(number, "sbatch ignores #SBATCH after the first command; move it up"),
                Some(rest) => split(rest, number, &mut words)?,
                None if plain.starts_with("#SBATCH") => self.warn(number, "sbatch ignores an indented #SBATCH"),
                None => has_begun |= !plain.is_empty() && !plain.starts_with('#'),
            }
        }
        Ok(words)
    }

    fn take(&mut self, line: usize, word: &str, rest: &mut Words) -> Result<(), BadRequest> {
        if ["hetjob", "packjob"].iter().any(|mark| mark.eq_ignore_ascii_case(word)) {
            return Err(BadRequest("a heterogeneous job has no one quote; quote each part by its flags".into()));
        }
        if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
            match options::by_name(name)[..] {
                [name] => return self.option(line, name, value, rest),
                // A site's plug-ins add options of their own.
                [] => {
                    self.warn(line, &format!("{} is not known, and was passed over; check its spelling", quoted(name)))
                }
                _ => return Err(BadRequest(format!("{} begins several options; write it in full", quoted(word)))),
            }
            rest.next_if(|(_, next)| value.is_none() && !next.starts_with('-'));
            return Ok(());
        }
        let wrong = || BadRequest(format!("{} is no option of sbatch; quote a value with spaces", quoted(word)));
        let mut letters = word.strip_prefix('-').filter(|letters| !letters.is_empty()).ok_or_else(wrong)?.chars();
        while let Some(letter) = letters.next() {
            let name = options::by_letter(letter).ok_or_else(wrong)?;
            if options::needs_value(name) || name == "no-kill" {
                return self.option(line, name, Some(letters.as_str()).filter(|value| !value.is_empty()), rest);
            }
            self.option(line, name, None, rest)?;
        }
        Ok(())
    }

    fn option(&mut self, line: usize, name: &str, value: Option<&str>, rest: &mut Words) -> Result<(), BadRequest> {
        let value = match value {
            None if options::needs_value(name) => {
                rest.next().ok_or_else(|| BadRequest(format!("--{name} has no value; give one after it")))?.1
            }
            value => value.unwrap_or_default().to_owned(),
        };
        self.ignores_foreign |= name == "ignore-pbs";
        if name == "array" {
            self.warn(line, "the quote is for one task of the array, and each is charged");
        } else if options::is_unfollowed(name, &value) {
            self.warn(line, &format!("the quote leaves out --{name}, which may change what the job is given"));
        } else if name == "licenses" && value.contains('|') {
            self.warn(line, "the quote counts all of --licenses, and the job is given only one");
        }
        if FLAGS.contains(&name) { self.flags.set(name, &value) } else { Ok(()) }
    }
}

/// Quotes group, a backslash escapes, and a bare `#` begins a comment.
fn split(text: &str, line: usize, words: &mut Vec<(usize, String)>) -> Result<(), BadRequest> {
    let (mut word, mut quote, mut letters) = (None::<String>, None, text.chars());
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', _) => word.get_or_insert_default().extend(letters.next()),
            (_, Some(open)) if letter == open => quote = None,
            ('"' | '\'', None) => (quote, _) = (Some(letter), word.get_or_insert_default()),
            ('#', None) => break,
            (_, None) if letter.is_ascii_whitespace() => words.extend(word.take().map(|word| (line, word))),
            _ => word.get_or_insert_default().push(letter),
        }
        if words.len() > MAX_WORDS {
            break;
        }
    }
    words.extend(word.map(|word| (line, word)));
    if words.len() > MAX_WORDS {
        return Err(at_line(line, "the #SBATCH lines have over 10,000 words; is it the right file?"));
    }
    quote.map_or(Ok(()), |open| Err(at_line(line, format!("a {open} is never closed; add the other"))))
}
