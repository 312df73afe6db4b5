//! The portal, through a client that keeps cookies and fills in forms as a browser would.

mod researcher;
mod sessions;
pub mod visit;
