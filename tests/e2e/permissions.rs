//! Every route, as every role.
