//! The command line itself.

mod command_line;
mod demo;
mod manual;
