//! How Slurm's reports come in, and the journal goes out.

pub mod apache_kafka;
mod captures;
pub mod efficiency;
mod following;
mod importing;
pub mod kafka;
mod repeats;
