//! Contacts, and who is told or shown what.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use reqwest::Method;
use serde_json::json;

use super::{Centre, OPS};
use crate::harness::{Ledger, Ran, answer, has};

fn files_holding(folder: &Path, words: &str) -> Vec<String> {
    let each = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).flat_map(|path| {
        if path.is_dir() {
            return files_holding(&path, words);
        }
        let holds = fs::read(&path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(words));
        Vec::from_iter(holds.then(|| path.file_name().unwrap().to_string_lossy().into_owned()))
    });
    each.collect()
}

#[test]
fn contacts_are_set_all_or_none_in_a_private_file_and_never_in_the_journal() {
    let ledger = Ledger::new("");
    let journal = ledger.journal();
    ledger.write("good.csv", "user,name,email\n007,\"Okafor, Ines\",ines@example.edu\ntomo,,tomo@example.edu\n");
    has(&ledger.json("contact set --file good.csv"), json!({ "changed": 2, "contacts": 2 }));
    has(&ledger.json("contact set tomo --email tomo@example.edu"), json!({ "changed": 0, "contacts": 2 }));
    let saved = "Staff list\r\n\r\nE-Mail;Login;Full Name;Room\r\nines@example.edu;007;Okafor, Ines;4\r\n;;;\r\n  \r\n";
    ledger.write("saved.csv", saved);
    ledger.run("contact set --file saved.csv").exits(1).says("unknown columns: \"Room\"");
    has(&ledger.json("contact set --file saved.csv --ignore room"), json!({ "changed": 0 }));
    ledger.write("empty.csv", "");
    ledger.run("contact set --file empty.csv").exits(1).says("no row is a header");
    for (rows, words) in [
        ("noor,noor@example.edu\nada,ada", "give ada one plain address"),
        ("noor,\"a@example.edu, b@example.edu\"", "give noor one plain address"),
        ("noor,\"a@example.edu\r\nBcc: b@example.edu\"", "line 2: email"),
        ("noor,a@example.edu\nnoor,b@example.edu", "noor is given twice"),
        ("token:x,a@example.edu", "is not a login"),
    ] {
        ledger.write("bad.csv", format!("user,email\n{rows}\n"));
        ledger.run("contact set --file bad.csv").exits(1).says(words);
    }
    let listed = ledger.items("contact list");
    assert_eq!(listed.len(), 2);
    has(&listed[0], json!({ "user": "007", "name": "Okafor, Ines", "email": "ines@example.edu" }));
    assert_eq!(ledger.journal(), journal);
    assert_eq!(fs::metadata(ledger.data().join("contacts.json")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn each_hears_and_sees_only_what_concerns_them() {
    let centre = Centre::new("");
    let Centre { ledger, mail, .. } = &centre;
    for line in [
        "project create Kelp --school science --department biology --owner ines",
        "project add 1 tomo --as manager",
        "project add 1 sam",
        "role add noor approver:credit --reason hers",
        "role add ada admin --reason hers",
    ] {
        ledger.json(line);
    }
    centre.run_low("pr_1_general", 1);
    centre.open_low("reef", 2);
    centre.ask("reef");
    for user in ["ines", "tomo", "sam", "noor", "ada"] {
        ledger.json(&format!("contact set {user} --email {user}@example.edu"));
    }
    let served = centre.serve(
        "tell_people = true\n[[warnings.recipients]]\nemail = 'dean@example.edu'\nsubtree = 'science'\n\
         [[warnings.recipients]]\nemail = 'desk@example.edu'\nkinds = ['request_waiting']",
    );
    for (user, subject) in [
        ("ops", "request waiting, low balance (2)"),
        ("dean", "low balance"),
        ("desk", "request waiting"),
        ("ines", "low balance"),
        ("tomo", "low balance"),
        ("noor", "request waiting"),
    ] {
        let digest = mail.take(&format!("{user}@example.edu"));
        assert_eq!(digest.headers["subject"], format!("Hourbook: {subject}"), "{user}");
        assert_eq!(digest.body.contains("pr_1_general"), subject.contains("low"), "{digest:?}");
    }
    // Only now has the request no approver but the admin.
    assert_eq!(mail.all().len(), 0);
    ledger.json("role remove noor approver:credit --reason leave");
    assert!(mail.take("ada@example.edu").body.starts_with("Hello ada,"));
    assert_eq!(mail.all().len(), 0);

    for (user, expected) in
        [("sam", json!(["pr_1_general"])), ("noor", json!([])), ("ada", json!(["reef", "pr_1_general", "reef"]))]
    {
        let token = ledger.json(&format!("token create own --user {user}"))["token"].as_str().unwrap().to_owned();
        let get = |route| answer(served.request(Method::GET, route).bearer_auth(&token));
        let page = get("/v1/warnings").1;
        let accounts = Vec::from_iter(page["items"].as_array().unwrap().iter().map(|one| &one["account"]));
        assert_eq!(json!(accounts), expected, "{user}");
        let statuses =
            ["/v1/warnings?account=reef", "/v1/warnings/deliveries", "/v1/contacts"].map(|route| get(route).0);
        assert_eq!(statuses, if user == "ada" { [200; 3] } else { [404, 403, 403] }, "{user}");
    }
}

#[test]
fn erasing_a_contact_leaves_no_trace_of_it() {
    let centre = Centre::new("");
    let Centre { ledger, mail, .. } = &centre;
    centre.open_low("kelp", 1);
    ledger.json("account owner kelp ines --reason head");
    let set = ["contact", "set", "ines", "--email", "i.okafor@example.edu", "--name", "Okafor\" <b>"];
    Ran::of(&mut ledger.command(set)).exits(0);
    mail.refuse_with(452);
    let served = centre.serve("tell_people = true");
    centre.delivery("person", |one| one["cause"].as_str().is_some_and(|cause| cause.contains("452")));
    mail.refuse_with(0);
    let digest = mail.take("i.okafor@example.edu");
    assert!(digest.body.starts_with("Hello Okafor\" <b>,") && digest.headers["to"] == digest.to, "{digest:?}");
    centre.delivery("person", |one| one["last_success"].is_string());
    assert!(!served.process.output().contains("kafor"));
    // A running service may have a draft of either file in `scratch`.
    served.stop();
    assert_eq!(files_holding(&ledger.data(), "kafor"), ["contacts.json"]);
    assert_eq!(files_holding(&ledger.data(), "person:ines"), ["warnings.json"]);

    ledger.run("contact erase ines").exits(0).says("is erased");
    for words in ["kafor", "person:ines", OPS] {
        assert_eq!(files_holding(&ledger.data(), words), [""; 0], "{words}");
    }
    ledger.run("contact erase ines").exits(0).says("has no contact");
}
