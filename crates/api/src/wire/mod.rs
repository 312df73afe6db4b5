//! An operation's way over HTTP. The request's three sides have a method for each place that a field may have in it.

mod description;
mod output;
mod request;

pub use self::{
    description::Description,
    output::{Cached, Content, File, Output},
    request::{Incoming, Malformed, Outgoing},
};
