//! The portal, through a client that keeps cookies and fills in forms as a browser would.

mod admin;
mod explorer;
mod finance;
mod researcher;
mod sessions;
pub mod visit;
