//! What may become of sled's files between two starts. sled never syncs, so that is anything.

use std::{fs, os::unix::fs::FileExt};

use super::disk::Machine;
use crate::story::Dice;

/// sled's threads may outlive its handle, so any of this may fail. It has its own dice, as sled's files vary.
pub fn meddle(machine: &Machine, mut dice: Dice) {
    let [views, older, newer] = ["data/views", "older-views", "newer-views"].map(|name| machine.path(name));
    let mut files = Vec::from_iter(fs::read_dir(&views).into_iter().flatten().flatten().map(|file| file.path()));
    files.retain(|file| file.is_file());
    files.sort();
    let Some(file) = files.get(dice.roll(0..files.len().max(1) as i64) as usize) else { return };
    let Ok(opened) = fs::File::options().write(true).open(file) else { return };
    // Most of the log is unused space, after what was written.
    let length = opened.metadata().unwrap().len().min(dice.pick(&[4 << 10, 32 << 10, u64::MAX]));
    let place = dice.roll(0..length as i64 + 1) as u64;
    match dice.roll(0..10) {
        0 => _ = fs::remove_dir_all(&views),
        1 => _ = fs::remove_file(file),
        2 => _ = opened.set_len(place),
        3 => _ = opened.write_all_at(&[dice.roll(0..256) as u8], place),
        4 => _ = opened.write_all_at(&[dice.pick(&[0, 0xff]); 512], place),
        // Back to the views of an earlier start, which are sound but behind.
        5 | 6 => _ = [(&views, &newer), (&older, &views), (&newer, &older)].map(|(from, to)| fs::rename(from, to)),
        _ => {}
    }
}
