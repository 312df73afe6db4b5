//! The service as programs meet it.

pub mod clients;
mod group_admins;
pub mod https;
mod limits;
pub mod monitoring;
pub mod rest;
mod schemas;
