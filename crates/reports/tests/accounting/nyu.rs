//! The `nyu` preset.

use hourbook_types::RunRecord;

use crate::{
    bank::{shipped, the},
    quoting::{HOUR, centre, preset_with},
    reports::row,
};

#[test]
fn usage_is_tracked_and_not_limited() {
    let mut bank = centre(&shipped("nyu"));
    bank.ran("lab", "any", 1_000, 10);
    assert_eq!(bank.allows("-n 4 -G a100:1", "36").available, the("-10000"));
    for (constraint, gpu_type) in [("mi100", Some("mi100")), ("amd", Some("mi50")), ("nvidia", None), ("avx2", None)] {
        assert_eq!(bank.allows(&format!("-G 1 -C {constraint}"), "33").gpu_type, gpu_type.map(the));
    }
}

#[test]
fn node_names_give_untyped_gpus_their_type_and_price() {
    let mut bank = centre(&preset_with("nyu", "\ngpu = 32", "\ngpu = 32\ngpu_types = { mi250 = 64 }"));
    let nodes =
        [("gm001", "mi50", "33"), ("gm022", "mi100", "33"), ("gm025", "mi250", "65"), ("ga001", "untyped", "33")];
    for (job, (node, gpu_type, charge)) in (1..).zip(nodes) {
        bank.report(&RunRecord {
            job: Some(job),
            gpus: Some(1),
            node_list: Some(the(node)),
            ..row(-HOUR, -HOUR, 0, 1)
        });
        let run = bank.runs.last().unwrap();
        assert_eq!((run.facts.gpus_by_type().next().unwrap().0.as_str(), run.booked.amount), (gpu_type, the(charge)));
    }
    bank.allows("-G 1 -C amd", "65");
}
