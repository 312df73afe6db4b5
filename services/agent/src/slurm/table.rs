//! Output with `|` between its cells.

use anyhow::{anyhow, bail};

/// The lines after the header, which begins with `first_column`.
pub fn body<'a>(program: &str, text: &'a str, first_column: &str) -> anyhow::Result<&'a str> {
    let (header, body) = text.split_once('\n').unwrap_or_default();
    if !header.split('|').next().is_some_and(|first| first.trim().eq_ignore_ascii_case(first_column)) {
        bail!("{program} ended well but did not print its table; check that it is Slurm's own, and try it by hand");
    }
    if !text.ends_with('\n') {
        bail!("the output of {program} breaks off within a line; try it by hand");
    }
    Ok(body)
}

pub fn rows<const N: usize>(program: &str, text: &str, first_column: &str) -> anyhow::Result<Vec<[String; N]>> {
    let row = |line: &str| {
        let cells: Vec<String> = line.split('|').map(|cell| cell.trim().to_owned()).collect();
        cells.try_into().map_err(|_| anyhow!("{program} printed a row without its {N} columns: {line:?}"))
    };
    body(program, text, first_column)?.lines().map(row).collect()
}

/// The count of one resource in a list such as `cpu=4,billing=8`.
pub fn resource<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    list.split(',').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
}
