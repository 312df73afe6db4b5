//! Beside a cluster: the agent, the submit hook and a login node.

mod agent;
mod hook;
mod login;
mod parts;
mod quote;
