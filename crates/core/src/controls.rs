//! What Slurm must enforce.
