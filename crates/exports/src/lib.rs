//! The books in the formats that finance takes.
