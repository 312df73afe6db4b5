//! What the agent and the ledger tell each other.
