//! Credit across many accounts.

use hourbook_reports::{
    roll_up::RollUp,
    watch_lists::{WatchList, Watched},
};
use hourbook_types::{AccountName, Unit};

use crate::{answers::Page, hardware::Days, operation::operations};

operations! {
    tag = "balances";

    /// Each account's credit now and its use on some days, with those of all below it, in the order of today's tree.
    ListRollUps {
        /// The first account of the list. Left out, it is `root`, or each subtree that the caller inspects.
        param subtree: Option<AccountName>,
        query days: Days,
        /// The policy's first, if left out.
        param unit: Option<Unit>,
    } -> Page<RollUp> = get("/v1/roll-ups").paged().errors(&[UnknownAccount]);

    /// Of the accounts that the caller may see, those whose credit is unused or lapsing, that are idle, or that run out.
    ListWatched {
        path list: WatchList,
        /// This account and all below it.
        param subtree: Option<AccountName>,
        /// How far it looks back or ahead, from 1 to 730: 60 for `lapsing`, 180 for `running-out`, and else 90.
        param days: Option<u16>,
        /// The policy's first, if left out.
        param unit: Option<Unit>,
    } -> Page<Watched> = get("/v1/reports/{list}").paged().errors(&[UnknownAccount]);
}
