//! What pages are made of. All text passes through maud, which escapes it.
//!
//! The stylesheet also has classes to use directly: `columns` (cards side by side where there is room), `actions` (a
//! row of buttons), `button` and `button quiet` (on links), `muted`, `nowrap` and `unseen` (for screen readers only).

mod blocks;
mod charts;
mod field;
mod figures;
mod links;
mod table;

pub(super) use self::{blocks::*, charts::*, field::*, figures::*, links::*, table::*};
