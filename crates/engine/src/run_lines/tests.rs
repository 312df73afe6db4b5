use serde_json::{Value, json};

use super::*;

/// With every field that such an entry can have.
fn fullest(source: Value) -> String {
    let time = "2026-04-22T11:00:05Z";
    let report = json!({
        "feed": "sacct", "cluster": "tern", "job": 4401, "shown": "4400_1", "submit": time, "other_submit": time,
        "start": time, "end": time, "elapsed_seconds": 0, "limit_seconds": 60, "state": "FAILED", "account": "kelp",
        "user": "Inès", "partition": "a,b", "qos": "low", "cpus": 48, "nodes": 1, "gpus": 3,
        "gpu_types": { "a30": 1, "l4": 2 }, "memory_mib": 10, "billing": 48, "node_list": "c[1-2]", "seen_at": time,
        "tres": { "license/x": 7 }, "earlier_seconds": 5, "cpu_used": 9, "mib_used": 8,
    });
    let small =
        json!({ "feed": "message", "cluster": "tern", "submit": time, "start": time, "elapsed_seconds": 1, "cpus": 1 });
    let mend = json!({
        "seq": 3, "run": { "job": "4401", "submit": time }, "account": "reef", "status": "held", "day": "2026-04-22",
        "amount": "1200", "unit": "gpu-hour", "moved": true,
    });
    let booking = json!({
        "run": small, "status": "charged", "day": "1999-12-31", "amount": "0.000088", "unit": "gpu-hour", "policy": 1,
        "flags": ["spans_differ", "users_differ"], "moved": true,
    });
    let postings = json!([
        { "book": "account:kelp", "amount": "-10.5", "unit": "gpu-hour" }, { "book": "centre:used", "amount": "0" },
    ]);
    let entry = json!({
        "v": 2, "seq": 10, "kind": "charge", "recorded_at": time, "effective_at": time, "actor": "root", "source": source,
        "facts": { "report": report }, "effect": { "runs": { "mends": [mend], "booked": [booking] } }, "postings": postings,
    });
    entry.to_string()
}

fn samples() -> [String; 2] {
    let kafka = json!({ "kafka": { "topic": "tern", "partition": 2, "offset": 70, "crc32": 4_000_000_000_u32 } });
    [json!({ "file": { "name": "march.txt", "line": 2 } }), kafka].map(fullest)
}

/// Returns whether it was read and written without serde.
fn agrees_with_serde(line: &str) -> bool {
    let (expected, found) = (serde_json::from_str::<Entry>(line).ok(), read(line));
    assert!(found.is_none() || found == expected, "{line}");
    let Some(entry) = expected else { return false };
    let mut written = b"before".to_vec();
    let is_written = write(&entry, &mut written);
    let expected = if is_written { serde_json::to_string(&entry).unwrap() } else { String::new() };
    assert_eq!(String::from_utf8(written).unwrap(), format!("before{expected}"));
    found.is_some() && is_written
}

/// The value with each field or item taken out in turn, at any depth.
fn each_without_one(value: &Value) -> Vec<Value> {
    let mut all = Vec::new();
    for (key, inner) in value.as_object().into_iter().flatten() {
        all.push(value.clone());
        all.last_mut().unwrap().as_object_mut().unwrap().shift_remove(key);
        for less in each_without_one(inner) {
            all.push(value.clone());
            all.last_mut().unwrap()[key] = less;
        }
    }
    for (place, inner) in value.as_array().into_iter().flatten().enumerate() {
        all.push(value.clone());
        all.last_mut().unwrap().as_array_mut().unwrap().remove(place);
        for less in each_without_one(inner) {
            all.push(value.clone());
            all.last_mut().unwrap()[place] = less;
        }
    }
    all
}

#[test]
fn an_entry_with_any_of_its_fields_needs_no_serde() {
    for line in samples() {
        assert!(agrees_with_serde(&line));
        for less in each_without_one(&serde_json::from_str(&line).unwrap()).iter().map(Value::to_string) {
            assert_eq!(agrees_with_serde(&less), serde_json::from_str::<Entry>(&less).is_ok(), "{less}");
        }
    }
}

#[test]
fn no_change_of_one_character_is_read_or_written_otherwise_than_by_serde() {
    for line in samples() {
        for (place, old) in line.char_indices() {
            let (before, from) = line.split_at(place);
            for new in ["", "0", "9", "-", ".", ",", " ", "\"", "\\", "\\\"", "\t", "e", "X", "}", "]"] {
                agrees_with_serde(&[before, new, from].concat());
                agrees_with_serde(&[before, new, &from[old.len_utf8()..]].concat());
            }
        }
    }
}
