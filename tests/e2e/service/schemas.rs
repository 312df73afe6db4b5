//! `schemas/` is what the types generate.

use std::fs;

use serde_json::Value;

use crate::harness::{Ran, hourbook, repository};

#[test]
fn the_committed_schemas_are_current() {
    for subject in ["entry", "event", "policy", "openapi"] {
        let file =
            if subject == "openapi" { "schemas/openapi.json".into() } else { format!("schemas/{subject}.schema.json") };
        let generated = Ran::of(hourbook().args(["schema", subject])).exits(0).stdout;
        let is_current = fs::read_to_string(repository(&file)).is_ok_and(|committed| committed == generated);
        assert!(is_current, "run `cargo run -- schema {subject} > {file}`");
    }
}

#[test]
fn every_reference_in_the_api_description_leads_somewhere() {
    fn references(value: &Value) -> Vec<&str> {
        let within = value
            .as_object()
            .into_iter()
            .flat_map(|object| object.values())
            .chain(value.as_array().into_iter().flatten());
        within.flat_map(references).chain(value.get("$ref").and_then(Value::as_str)).collect()
    }
    let description = Ran::of(hourbook().args(["schema", "openapi"])).exits(0).json();
    let mut references = references(&description);
    assert!(references.len() > 100);
    references.retain(|reference| description.pointer(&reference[1..]).is_none());
    assert_eq!(references, [""; 0]);
}
