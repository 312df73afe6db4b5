//! The command line itself.

mod command_line;
mod demo;
mod first_hour;
mod manual;
mod questions;
