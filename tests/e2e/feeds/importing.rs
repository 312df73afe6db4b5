//! What `import` does with awkward, repeated and bad input.

use std::{fs::File, process::Stdio};

use serde_json::json;

use crate::harness::{HEADER, Job, Ledger, Ran, capture, has};

fn rows(count: u32) -> Vec<String> {
    (1..=count).map(|id| Job::hour(id, "kelp", "2025-03-01", 2).row()).collect()
}

#[test]
fn importing_again_appends_nothing() {
    let ledger = Ledger::new("");
    has(&ledger.import_rows(&rows(3)), json!({ "charged": 3, "duplicates": 0, "new_accounts": 1 }));
    let before = ledger.journal();
    has(&ledger.import_rows(&rows(3)), json!({ "charged": 0, "adjusted": 0, "duplicates": 3 }));
    assert_eq!(ledger.journal(), before);
}

#[test]
fn a_dry_run_counts_as_the_real_one_does_and_changes_nothing() {
    let ledger = Ledger::new("--timezone Europe/Berlin");
    ledger.import(&[&capture("26.05-kafka/topic-lab.jsonl")], &[]).exits(0);
    ledger.write(
        "more.txt",
        format!(
            "{HEADER}\n{}\ntern|9|9|ines|kelp|standard|normal|COMPLETED|never|1|2|3|4|n1|cpu=1\n",
            rows(2).join("\n")
        ),
    );
    let (files, before) = ([&capture("26.05-kafka/sacct.json"), "more.txt", "more.txt"], ledger.journal());

    let dry = ledger.import(&files, &["--dry-run"]).exits(3).json();
    assert_eq!(ledger.journal(), before);
    assert!(!ledger.data().join("rejected").exists());
    let counts = json!({ "charged": 2, "adjusted": 1, "duplicates": 49, "rejected": 2, "new_accounts": 1 });
    has(&dry, counts.clone());
    has(&ledger.import(&files, &[]).exits(3).json(), counts);
}

#[test]
fn a_dump_in_the_wrong_zone_is_refused_instead_of_charged_twice() {
    let ledger = Ledger::new("");
    ledger.import(&[&capture("26.05-kafka/topic-lab.jsonl")], &[]).exits(0);
    let (dump, before) = (capture("26.05-kafka/sacct-X-D-parsable2.txt"), ledger.journal());
    ledger.import(&[&dump], &["--timezone", "Asia/Kolkata"]).exits(1).says("4:30 hours earlier").says("--timezone");
    assert_eq!(ledger.journal(), before);
    has(
        &ledger.import(&[&dump], &["--timezone", "Asia/Kolkata", "--allow-shifted"]).exits(0).json(),
        json!({ "charged": 48 }),
    );
}

#[test]
fn a_bad_row_is_listed_retried_and_dismissed() {
    let ledger = Ledger::new("");
    let mut nameless = Job::hour(2, "kelp", "2025-03-01", 5).end_message();
    nameless.as_object_mut().unwrap().remove("cluster");
    nameless["script"] = "export PASSWORD=swordfish".into();
    ledger.write(
        "saved.jsonl",
        format!("{}\n{nameless}\n{{\"jobid\": 3, \"@start\": \n", Job::hour(1, "kelp", "2025-03-01", 2).end_message()),
    );
    for _ in 0..2 {
        has(
            &ledger.import(&["saved.jsonl"], &[]).exits(3).says("saved.jsonl, line 2").json(),
            json!({ "rejected": 2 }),
        );
    }
    let listed = ledger.items("rejected list");
    assert_eq!(
        listed.iter().map(|item| item["place"].as_str().unwrap()).collect::<Vec<_>>(),
        ["saved.jsonl, line 2", "saved.jsonl, line 3"]
    );
    ledger.run(&format!("rejected show {}", listed[0]["entry"])).exits(0).says("swordfish");

    has(&ledger.run("rejected retry --output json").exits(3).json(), json!({ "charged": 0, "rejected": 2 }));
    has(
        &ledger.run("rejected retry --cluster tern --output json").exits(3).json(),
        json!({ "charged": 1, "rejected": 1 }),
    );
    ledger.json(&format!("rejected dismiss {} --reason cut-off", listed[1]["entry"]));
    assert!(ledger.items("rejected list").is_empty());
    assert_eq!(
        ledger.items("rejected list --all").iter().map(|item| item["resolution"].clone()).collect::<Vec<_>>(),
        ["retried", "dismissed"]
    );
    has(&ledger.json("balance kelp"), json!({ "history": "7" }));
    assert!(!ledger.journal().contains("swordfish"));
    ledger.assert_audit_passes();
}

#[test]
fn a_file_of_nothing_but_bad_rows_is_refused_before_it_fills_the_journal() {
    let ledger = Ledger::new("");
    let bad: Vec<String> = rows(2_000).iter().map(|row| row.replace("cpu=2", "cpu=two")).collect();
    ledger.write("bad.txt", format!("{HEADER}\n{}\n", bad.join("\n")));
    ledger.import(&["bad.txt"], &[]).exits(1).says("too many to record").says("line 2");
    has(&ledger.json("status"), json!({ "seq": 1 }));
}

#[test]
fn a_missing_file_stops_the_import_before_anything_is_booked() {
    let ledger = Ledger::new("");
    ledger.write("good.txt", format!("{HEADER}\n{}\n", rows(1)[0]));
    ledger.import(&["good.txt", "absent.txt"], &[]).exits(1).says("cannot read absent.txt");
    ledger.import(&["."], &[]).exits(1).says("is a folder");
    assert_eq!(ledger.totals(), [0, 0, 0]);
}

#[test]
fn the_empty_output_of_a_failed_sacct_draws_a_warning() {
    Ledger::new("").import(&["-"], &[]).exits(0).says("standard input: it holds no rows");
}

#[test]
fn standard_input_and_a_large_script_are_read() {
    let ledger = Ledger::new("");
    let mut message = Job::hour(1, "kelp", "2025-03-01", 2).end_message();
    message["script"] = "echo \"hi\"\n".repeat(420_000).into();
    ledger.write("large.jsonl", message.to_string());
    let input = Stdio::from(File::open(ledger.path("large.jsonl")).unwrap());
    has(
        &Ran::of(ledger.command(["import", "-", "--output", "json"]).stdin(input)).exits(0).json(),
        json!({ "charged": 1 }),
    );
    assert!(ledger.journal().len() < 2_000);
}

#[test]
fn a_dry_run_holds_a_dump_against_the_files_before_it() {
    let files = [capture("26.05-kafka/topic-lab.jsonl"), capture("26.05-kafka/sacct-X-D-parsable2.txt")];
    Ledger::new("").import(&[&files[0], &files[1]], &["--dry-run"]).exits(1).says("1:00 hours later");
}

#[test]
fn a_bad_row_that_moves_to_another_line_is_recorded_once() {
    let (ledger, bad) = (Ledger::new(""), rows(1)[0].replace("cpu=2", "cpu=two"));
    for good in [1, 2] {
        ledger.write("nightly.txt", format!("{HEADER}\n{}\n{bad}\n", rows(good).join("\n")));
        ledger.import(&["nightly.txt"], &[]).exits(3);
    }
    has(&ledger.json("rejected dismiss --all --reason known"), json!({ "dismissed": 1 }));
}

#[test]
fn an_upload_is_answered_only_once_its_sender_has_finished() {
    use std::io::{BufRead, BufReader, Write};

    let ledger = Ledger::new("");
    let (token, served) = (ledger.token("admin"), ledger.serve(""));
    let dump = format!("{}\n{}\n", crate::harness::HEADER, crate::harness::Job::hour(1, "kelp", "2025-03-01", 1).row());
    let form = format!("--b\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n{dump}\r\n--b--\r\n");
    let mut client = std::net::TcpStream::connect(served.url.trim_start_matches("http://")).unwrap();
    let head = "POST /v1/imports HTTP/1.1\r\nHost: bank\r\nContent-Type: multipart/form-data; boundary=b";
    let (rest, size) = (format!("Transfer-Encoding: chunked\r\nAuthorization: Bearer {token}"), form.len());
    write!(client, "{head}\r\n{rest}\r\n\r\n{size:x}\r\n{form}\r\n").unwrap();
    client.set_read_timeout(Some(std::time::Duration::from_secs(1))).unwrap();
    assert!(client.peek(&mut [0]).is_err(), "it answered before the last chunk");

    client.write_all(b"0\r\n\r\n").unwrap();
    client.set_read_timeout(None).unwrap();
    assert_eq!(BufReader::new(client).lines().next().unwrap().unwrap(), "HTTP/1.1 200 OK");
}

#[test]
fn a_large_dump_that_is_sorted_by_user_gives_what_one_in_order_does() {
    let row = |id: u32| {
        let day = format!("2025-{:02}-{:02}", 1 + id / 2_000, 1 + id % 2_000 / 100);
        Job { user: format!("u{}", id % 7), ..Job::hour(id, "kelp", &day, 1 + id % 3) }.row()
    };
    let mut ids = Vec::from_iter(1..24_000);
    let [in_order, by_user] = [1, 7].map(|users| {
        ids.sort_by_key(|id| id % users);
        let ledger = Ledger::new("");
        // Of two rows that contradict each other, the later stands, wherever both are put.
        let rows = ids.iter().map(|id| row(*id)).chain([row(6).replace("cpu=1,", "cpu=9,")]);
        has(&ledger.import_rows(&Vec::from_iter(rows)), json!({ "charged": 23_999, "adjusted": 1 }));
        ledger.items("usage --by user,month")
    });
    assert_eq!((in_order.len(), &in_order), (7 * 12, &by_user));
}
