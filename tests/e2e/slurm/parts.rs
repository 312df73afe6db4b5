//! Credit in several units, divided between clusters, as their agents are told over REST.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Ledger, answer};

#[test]
fn each_unit_is_divided_by_itself() {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", "rates = [{ partitions = ['gpu'], unit = 'gpu-hour', gpu = 1 }, { core = 1 }]");
    for line in ["init --policy policy.toml", "account open kelp", "grant kelp 100", "grant kelp 8 --unit gpu-hour"] {
        ledger.run(line).exits(0);
    }
    let token = ledger.token("agent");
    let served = ledger.serve("");
    let post = |route: String, body: Value| {
        let (status, body) = answer(served.request(Method::POST, &route).bearer_auth(&token).json(&body));
        assert!(status < 300, "{route}: {body}");
        body
    };
    for cluster in ["gull", "tern"] {
        post(format!("/v1/clusters/{cluster}/agent"), json!({ "scale": 1, "priority": false, "leave": [] }));
        post(
            format!("/v1/clusters/{cluster}/tree"),
            json!({ "tree": { "root": { "shares": 1 }, "kelp": { "shares": 1 } } }),
        );
    }
    let parts = |cluster: &str, rooms: Value, waiting: Value| {
        let query = json!({ "events": [], "limits": { "rooms": rooms, "decaying": "0", "waiting": waiting } });
        let kelp = &post(format!("/v1/clusters/{cluster}/controls"), query)["items"][0];
        [&kelp["part"], &kelp["units"]["gpu-hour"]["part"]].map(|part| part.as_str().unwrap().to_owned())
    };
    let none = || json!([]);
    parts("gull", none(), none());
    assert_eq!(parts("tern", none(), none()), ["50", "4"]);

    // A job on gull needs all the GPU-hours. It gets them once tern has shown that it gave its own up.
    let job = json!([{
        "account": "kelp", "user": "ines", "submit": "2026-01-01T00:00:00Z", "cost": "8", "unit": "gpu-hour", "lacks_credit": true,
    }]);
    let su = json!({ "account": "kelp", "left": "50" });
    assert_eq!(parts("gull", none(), job.clone()), ["50", "4"]);
    assert_eq!(parts("tern", json!([su, { "account": "kelp", "left": "4", "unit": "gpu-hour" }]), none()), ["50", "0"]);
    assert_eq!(parts("gull", none(), job.clone()), ["50", "4"]);
    parts("tern", json!([su]), none());
    assert_eq!(parts("gull", none(), job), ["50", "8"]);
}
