//! The explorer: its figures, its links and its downloads.

use serde_json::Value;

use super::visit::{Browser, Seen};
use crate::harness::{Job, Ledger, Ran};

const YEAR: &str = "from=2025-01-01&through=2025-12-31";
const TITLE: &str = "=<b>Kelp</b> & co";

/// Two schools, each with a project. Ines inspects science, and also runs jobs in arts.
fn campus() -> Ledger {
    let ledger = Ledger::new("");
    for (title, school, department) in [(TITLE, "science", "biology"), ("Frescoes", "arts", "history")] {
        let words = ["project", "create", title, "--school", school, "--department", department, "--owner", "pia"];
        Ran::of(&mut ledger.command(words)).exits(0);
    }
    let by = |user: &str, job: Job| Job { user: user.into(), ..job }.row();
    ledger.import_rows(&[
        by("tomo", Job::hour(1, "pr_1_general", "2025-01-10", 600)),
        by("=2+2", Job::hour(2, "pr_1_general", "2025-03-10", 150)),
        by("ravi", Job::hour(3, "pr_2_general", "2025-03-11", 213)),
        by("ines", Job::hour(4, "pr_2_general", "2025-03-12", 37)),
    ]);
    ledger.run("role add ines inspector:science --reason dean").exits(0);
    ledger
}

/// Follows the link with these words.
#[track_caller]
fn follow(browser: &Browser, page: &Seen, words: &str) -> Seen {
    let mut links = page.body.split("<a ").skip(1).map(|rest| rest.split_once("</a>").unwrap().0);
    let link = links.find(|link| link.split_once('>').unwrap().1.contains(words)).expect(words);
    browser.get(&link.split_once("href=\"").unwrap().1.split_once('"').unwrap().0.replace("&amp;", "&")).is(200)
}

#[test]
fn links_lead_from_the_schools_down_to_the_jobs_and_names_stay_text() {
    let ledger = campus();
    let (token, served) = (ledger.token("inspector"), ledger.serve(""));
    let browser = Browser::signed_in(&served.url, &token);
    browser.get("/explore?from=2020-01-01&through=2020-12-31").is(200).shows("No usage here");
    browser.get("/explore?by=day").is(422).shows("school, department");

    let schools = browser.get(&format!("/explore?{YEAR}")).is(200).shows("science 750.00 75.0%");
    let schools = schools.shows("Total 1,000.00 100.0%").shows("Jan 2025, science: 600.0").shows("Feb 2025");
    let file = follow(&browser, &schools, "Download totals").body;
    let of_cli = |item: Value| format!("\n{},{},{},", item["school"], item["charged"], item["runs"]).replace('"', "");
    let rows: Vec<_> = ledger.items("usage --by school").into_iter().map(of_cli).collect();
    assert!(rows.len() == 2 && rows.iter().all(|row| file.contains(row)), "{rows:?} {file}");

    let departments = follow(&browser, &schools, "science").shows("biology 750.00").lacks("history");
    let projects = follow(&browser, &departments, "biology").shows(&format!("{TITLE} (1) 750.00"));
    assert!(!projects.body.contains("<b>"));
    assert!(follow(&browser, &projects, "Download over time").body.contains(&format!("\n2025-03,1,'{TITLE},150")));
    let users = follow(&browser, &projects, "Kelp").shows("tomo 600.00 80.0%");
    assert!(follow(&browser, &users, "Download totals").body.contains("\n'=2+2,150"));
    let jobs = follow(&browser, &users, "tomo").shows("600.00").lacks("150.00");
    assert_eq!(follow(&browser, &jobs, "Download CSV").body.lines().count(), 2);
    follow(&browser, &jobs, "User: ").shows("150.00").lacks("213.00");

    let waits = browser.get(&format!("/explore/waits?{YEAR}")).is(200).shows("standard 30 s 4 0 0.0%");
    assert_eq!(follow(&browser, &waits, "Download").body, "partition,runs,wait_seconds,long_waits\nstandard,4,120,0\n");
    let used = browser.get(&format!("/explore/utilisation?{YEAR}")).is(200).shows("CPU cores – – 1,000.00");
    assert!(follow(&browser, &used, "Download").body.contains("all,cpu,0,3600000,0,"));
    follow(&browser, &browser.get("/explore/fairshare").shows("ravi"), "science").shows("tomo").lacks("ravi");
}

#[test]
fn an_inspector_of_a_subtree_gets_nothing_from_outside_it() {
    let ledger = campus();
    let token = ledger.json("token create own --user ines")["token"].as_str().unwrap().to_owned();
    let served = ledger.serve("");
    let browser = Browser::signed_in(&served.url, &token);
    browser.get(&format!("/explore?{YEAR}")).is(200).shows("Total 750.00");
    for view in ["", "/usage.csv", "/over-time.csv", "/jobs", "/jobs.csv", "/waits", "/waits.csv", "/fairshare.csv"] {
        let page = browser.get(&format!("/explore{view}?{YEAR}&by=account")).is(200);
        page.shows("pr_1_general").lacks("pr_2_general").lacks("ravi");
        browser.get(&format!("/explore{view}?{YEAR}&subtree=arts")).is(403);
    }
    ledger.run("account rename science sciences --reason merger").exits(0);
    browser.get(&format!("/explore?{YEAR}")).is(200).shows("within sciences").shows("Total 750.00");
}

#[test]
fn downloads_go_past_a_page_and_the_chart_sums_the_smaller_groups() {
    let ledger = Ledger::new("");
    let job = |id| Job { user: format!("u{id}"), ..Job::hour(id, "kelp", "2025-01-10", if id <= 7 { 50 } else { 1 }) };
    ledger.import_rows(&(1..=10_010).map(|id| job(id).row()).collect::<Vec<_>>());
    let (token, served) = (ledger.token("inspector"), ledger.serve(""));
    let browser = Browser::signed_in(&served.url, &token);
    let page = browser.get(&format!("/explore?{YEAR}&by=user")).is(200).shows("Rows 1 to 50 of 10,010");
    let page = page.shows("Jan 2025, u7: 50.0").shows("Jan 2025, Other: 10,003.0");
    follow(&browser, &page, "Next page").shows("Rows 51 to 100").shows("Total 10,353.00");
    for file in ["usage.csv", "jobs.csv"] {
        assert_eq!(browser.get(&format!("/explore/{file}?{YEAR}&by=user")).body.lines().count(), 10_011);
    }
}

#[test]
fn a_late_run_shows_in_lists_and_fairshare_that_were_read_before_it() {
    let ledger = campus();
    let (token, served) = (ledger.token("inspector"), ledger.serve(""));
    let browser = Browser::signed_in(&served.url, &token);
    let (jobs, tree) = (format!("/explore/jobs?{YEAR}&user=ines"), "/explore/fairshare.csv?at=2025-04-01");
    browser.get(&jobs).shows("37.00").lacks("81.00");
    let before = browser.get(tree).body;
    ledger.import_rows(&[Job::hour(5, "pr_1_general", "2025-01-10", 81).row()]);
    browser.get(&jobs).shows("81.00");
    let after = browser.get(tree).body;
    served.stop();
    let served = ledger.serve("");
    assert!(after != before && after == Browser::signed_in(&served.url, &token).get(tree).body);
}
