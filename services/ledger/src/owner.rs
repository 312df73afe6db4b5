//! Gives a data folder's owner the files that root made in it, since the service could not open them otherwise.

use std::{
    os::fd::{AsFd, BorrowedFd},
    path::Path,
};

use rustix::{
    fs::{AtFlags, Dir, FileType, Gid, Mode, OFlags, Stat, Uid, chownat, fstat, open, openat, statat},
    io::Result,
    process::geteuid,
};

/// `since` is when this command began, in epoch seconds. What root had there before stays its own.
pub fn hand_back(folder: &Path, since: i64) -> Result<()> {
    if !geteuid().is_root() {
        return Ok(());
    }
    let folder = open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    let owner = fstat(&folder)?;
    if owner.st_uid == Uid::ROOT.as_raw() { Ok(()) } else { hand_over(folder.as_fd(), &owner, since) }
}

/// By descriptors and without following links, or the owner could have root give away any file.
fn hand_over(folder: BorrowedFd, owner: &Stat, since: i64) -> Result<()> {
    let (user, group) = (Uid::from_raw(owner.st_uid), Gid::from_raw(owner.st_gid));
    for file in Dir::read_from(folder)? {
        let file = file?;
        let name = file.file_name();
        // A running service may remove a file at any moment.
        let Ok(found) = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) else { continue };
        let is_folder = FileType::from_raw_mode(found.st_mode) == FileType::Directory;
        if [c".", c".."].contains(&name) || !is_folder && found.st_nlink > 1 {
            continue;
        }
        if found.st_uid == Uid::ROOT.as_raw() && found.st_ctime >= since {
            chownat(folder, name, Some(user), Some(group), AtFlags::SYMLINK_NOFOLLOW)?;
        }
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        if is_folder && let Ok(below) = openat(folder, name, flags, Mode::empty()) {
            hand_over(below.as_fd(), owner, since)?;
        }
    }
    Ok(())
}
