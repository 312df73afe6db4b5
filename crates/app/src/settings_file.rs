//! Settings and secrets, which are small. A device or a dump that is named by mistake must not fill the memory.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

pub const MAX_BYTES: u64 = 1 << 20;

pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it has over 1 MiB; is it the right file?"));
    }
    Ok(bytes)
}

pub fn read(path: &Path) -> io::Result<String> {
    String::from_utf8(read_bytes(path)?)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8; save it as that"))
}
