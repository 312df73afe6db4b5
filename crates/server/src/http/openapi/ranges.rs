//! The spellings and ranges of values, which the derived description leaves open or gets wrong.

use serde_json::{Value, json};

const YEAR: &str = "(19[7-9][0-9]|2[01][0-9]{2})";
const MONTH: &str = "(0[1-9]|1[0-2])";
const DAY: &str = "(0[1-9]|[12][0-9]|3[01])";
const DECIMALS: &str = r"(\.[0-9]{1,6})?";

pub fn state_in(api: &mut Value) {
    widen_unsigned(api);
    // An asset has these fields and more.
    api["components"]["schemas"]["Hardware"]["additionalProperties"] = true.into();
    let matching = |pattern: &str| json!({ "pattern": format!("^{pattern}$") });
    // The ledger counts bytes, and a schema can count only characters.
    let line = |most: usize| json!({ "minLength": 1, "maxLength": most, "pattern": r"^[^\x00-\x1f\x7f-\x9f]*$" });
    for (name, range) in [
        ("AccountName", line(128)),
        ("Label", line(128)),
        ("Text", line(4_096)),
        ("Su", matching(&format!("-?[0-9]{{1,22}}{DECIMALS}"))),
        ("Figure", matching(&format!("[0-9]{{1,13}}{DECIMALS}"))),
        ("Cents", matching(r"-?[0-9]+\.[0-9]{2}")),
        ("Currency", matching("[A-Za-z]{3}")),
        ("Day", matching(&format!("{YEAR}-{MONTH}-{DAY}"))),
        ("Month", matching(&format!("{YEAR}-{MONTH}"))),
        ("Instant", json!({ "format": "date-time" })),
        ("Digest", matching("[0-9a-fA-F]{64}")),
        ("JobId", matching("[0-9]{1,10}([_+][0-9]{1,10})?")),
    ] {
        let (Some(schema), Value::Object(range)) = (api["components"]["schemas"][name].as_object_mut(), range) else {
            panic!("no route uses {name}");
        };
        schema.extend(range);
    }
}

/// utoipa calls a `u32` an `int32`, and a client that believed it would fail on Slurm's larger ids and shares.
fn widen_unsigned(value: &mut Value) {
    if value["format"] == "int32" && value["minimum"].is_u64() && value["maximum"].is_null() {
        (value["format"], value["maximum"]) = ("int64".into(), u32::MAX.into());
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(widen_unsigned),
        Value::Array(items) => items.iter_mut().for_each(widen_unsigned),
        _ => {}
    }
}
