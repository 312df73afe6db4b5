//! The journal through its public interface and its documented files.

mod appending;
mod crashes;
mod damage;
mod fixture;
mod killed;
mod reading;
mod tree;
