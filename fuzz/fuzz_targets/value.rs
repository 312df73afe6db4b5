//! Every value that is spelt as text. What parses, prints and parses again, also through JSON.

#![no_main]

use std::{
    fmt::{Debug, Display},
    str::FromStr,
};

use hourbook_fuzz::{plant, the};
use hourbook_rules::{Book, EntryKind, Month, credit::lots::LotId};
use hourbook_types::Cents;
use hourbook_types::{
    AccountName, Appointment, Currency, Day, Digest, Figure, Instant, JobId, Label, Shares, Su, Text, Zone, hosts,
};
use serde::{Serialize, de::DeserializeOwned};

const SEEDS: &str = "-12500.25 12.50 usd 2026-01 2026-01-30 2026-01-30T08:00 2026-01-30T08:00:00+01:00 Europe/Berlin \
    account:Kelp centre:sold hardware:7:2026-01-30@9 transfer:5:1 4400_7 4410+1 inspector:İ parent gm[008-010,30],a";

fn check<T: FromStr + Display + Debug + PartialEq + Serialize + DeserializeOwned>(text: &str) {
    let Ok(value) = text.parse::<T>() else { return };
    assert_eq!(value.to_string().parse::<T>().ok().as_ref(), Some(&value));
    assert_eq!(serde_json::from_str::<T>(&serde_json::to_string(&value).unwrap()).unwrap(), value);
}

libfuzzer_sys::fuzz_target!(init: plant(SEEDS.split(' ').chain([&*"ab".repeat(32)])), |bytes: &[u8]| {
    let text = &*String::from_utf8_lossy(bytes);
    let amounts = [check::<Su>, check::<Figure>, check::<Cents>, check::<Currency>, check::<Shares>];
    let times = [check::<Instant>, check::<Day>, check::<Month>, check::<Zone>];
    let names = [check::<AccountName>, check::<Label>, check::<Text>, check::<Appointment>, check::<EntryKind>];
    let ids = [check::<Digest>, check::<Book>, check::<LotId>, check::<JobId>];
    [&amounts[..], &times, &names, &ids].concat().into_iter().for_each(|check| check(text));

    check::<Text>(Text::fitted(text).as_str());
    _ = the::<Zone>("America/Los_Angeles").instant(text);
    // A long range takes a while, and shows nothing that a short one does not.
    if text.bytes().filter(u8::is_ascii_digit).count() <= 12 && text.split(|c: char| !c.is_ascii_digit()).all(|it| it.len() <= 3) {
        assert!(hosts::expand(text).is_none_or(|names| !names.is_empty() && names.iter().all(|name| name.len() <= 253)));
    }
});
