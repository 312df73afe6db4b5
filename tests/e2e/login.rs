//! Researchers on a login node.
