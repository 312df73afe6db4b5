//! What pages are made of. All text passes through maud, which escapes it.
//!
//! The stylesheet also has classes to use directly: `columns` (cards side by side where there is room), `actions` (a
//! row of buttons), `button` and `button quiet` (on links), `muted`, `nowrap` and `unseen` (for screen readers only).

mod blocks;
mod charts;
mod csv_file;
mod field;
mod figures;
mod form;
mod links;
mod table;

pub(super) use self::{blocks::*, charts::*, csv_file::*, field::*, figures::*, form::*, links::*, table::*};
