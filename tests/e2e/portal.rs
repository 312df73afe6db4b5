//! The portal, through a client that keeps cookies and fills in forms as a browser would.

mod sessions;
pub mod visit;
