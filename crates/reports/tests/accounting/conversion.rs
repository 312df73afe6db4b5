//! Credit from hardware. The accounts are personal, so that their one grant of 1,000 stays as it is.

use crate::{
    bank::{hpc3_with, shipped},
    statement::check,
};

#[test]
fn the_published_examples_arrive_half_in_each_period() {
    // 399,456 and 1,331,520 a year.
    for (hardware, half) in [("48 0", "199728"), ("32 4", "665760")] {
        let statement = format!(
            "2026-01-30 open personal
             2026-01-30 hardware {hardware}
             2026-01-30 has granted=1000 converted={half}
             2026-03-01 use 500
             2026-07-30 has granted=1000 converted={half}
             2032-01-29 has granted=1000 converted={half}
             2032-01-30 has granted=1000"
        );
        check(&shipped("hpc3"), &statement);
    }
}

#[test]
fn the_yearly_setting_gives_it_all_at_once() {
    check(
        &hpc3_with("every_months = 6", "every_months = 12"),
        "2026-01-30 open personal
         2026-01-30 hardware 48 0
         2026-01-30 hardware 32 4
         2026-01-30 has granted=1000 converted=1730976
         2026-03-01 use 976
         2027-01-29 has granted=1000 converted=1730000
         2027-01-30 has granted=1000 converted=1730976",
    );
}

/// From 30 July to 30 January are 184 days, and 46 of them are left on 15 December.
const PART_PERIODS: &str = "2026-01-30 open personal
    2026-12-15 hardware 48 0
    2026-12-14 has granted=1000
    2027-01-30 has granted=1000 converted=199728
    2033-01-30 has granted=1000";

#[test]
fn a_part_period_earns_as_the_policy_says() {
    for (setting, first, last) in
        [("prorated", "49932", "149796"), ("whole", "199728", "199728"), ("nothing", "0", "0")]
    {
        let statement = format!(
            "{PART_PERIODS}
             2026-12-15 has granted=1000 converted={first}
             2032-07-30 has granted=1000 converted={last}"
        );
        check(&hpc3_with("\"prorated\"", &format!("{setting:?}")), &statement);
    }
}

#[test]
fn proration_rounds_once() {
    // 199,728 x 1 / 181 = 1103.4696132...
    check(
        &shipped("hpc3"),
        "2026-01-30 open personal\n 2026-07-29 hardware 48 0\n 2026-07-29 has granted=1000 converted=1103.469613",
    );
}

#[test]
fn hardware_older_than_its_account_earns_from_the_opening_until_its_own_end() {
    check(
        &shipped("hpc3"),
        "2026-01-30 open personal
         2020-07-30 hardware 48 0
         2026-01-29 has
         2026-01-30 has granted=1000 converted=199728
         2026-07-30 has granted=1000",
    );
}

#[test]
fn hardware_earns_nothing_where_the_policy_has_no_conversion() {
    check(&shipped("default"), "2026-01-30 open\n 2026-01-30 hardware 48 0\n 2026-07-30 has");
}
