//! Signed checkpoints, and proofs against them.
