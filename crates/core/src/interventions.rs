//! What people did by hand.
