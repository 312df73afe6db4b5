//! An ext4 file system on a loop device, which can lose all that was not synced.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Command,
};

use crate::harness::Ran;

const DISK_BYTES: u64 = 1 << 30;

pub struct Disk {
    image: PathBuf,
    folder: PathBuf,
}

impl Disk {
    pub fn mount(image: PathBuf, folder: PathBuf) -> Self {
        File::create(&image).unwrap().set_len(DISK_BYTES).unwrap();
        fs::create_dir(&folder).unwrap();
        Ran::of(Command::new("mkfs.ext4").args(["-q", "-E", "lazy_itable_init=0,lazy_journal_init=0"]).arg(&image))
            .exits(0);
        let disk = Self { image, folder };
        disk.attach();
        disk
    }

    /// With so long between commits, the image changes only when something is synced.
    fn attach(&self) {
        Ran::of(Command::new("mount").args(["-o", "loop,commit=600"]).arg(&self.image).arg(&self.folder)).exits(0);
    }

    /// The image has what reached the device, and the page cache above it has the rest.
    pub fn cut_power(&self) {
        let (copy, unsynced) = (self.image.with_extension("cut"), self.folder.join("unsynced"));
        fs::write(&unsynced, "a power cut loses this").unwrap();
        Ran::of(Command::new("cp").arg("--sparse=always").arg(&self.image).arg(&copy)).exits(0);
        Ran::of(Command::new("umount").arg(&self.folder)).exits(0);
        fs::rename(&copy, &self.image).unwrap();
        self.attach();
        assert_eq!(fs::read(unsynced).unwrap_or_default(), b"", "the cut lost nothing, so it proves nothing");
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        _ = Command::new("umount").arg("--lazy").arg(&self.folder).status();
    }
}
