//! Every route of the API and the portal, as every role, against project 1 and against project 2.
//!
//! `permissions/expected.txt` says who gets through. It is written apart from the product's table, so that neither can
//! change unnoticed.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::Value;

use crate::{
    harness::{Job, Ledger, Ran, Served, hourbook},
    people::{portal::visit::Browser, projects::Person},
};

const TOKENS: [&str; 5] = ["admin", "finance", "auditor", "inspector", "agent"];
/// Each login with its roles. The first three have those seats in project 1, and the dean inspects its school.
const PEOPLE: [(&str, &[&str]); 7] = [
    ("owner", &["owner"]),
    ("manager", &[]),
    ("member", &[]),
    ("dean", &["inspector:tandon"]),
    ("approver", &["approver:tandon_gpu"]),
    ("outsider", &[]),
    ("chief", &["inspector"]),
];
const GROUPS: [(&str, &str); 6] = [
    ("all", "signed stranger"),
    ("signed", "staff people"),
    ("staff", "books inspector agent chief"),
    ("books", "admin finance auditor"),
    ("people", "team dean approver outsider chief"),
    ("team", "owner manager member"),
];
/// Of project 2: its title, its member, a grant and a charge.
const SECRETS: [&str; 6] = ["Classified", "hidden-member", "7777777", "7,777,777", "4242", "4,242"];

fn members_of(names: &'static str) -> BTreeSet<&'static str> {
    let group = |name| GROUPS.iter().find(|group| group.0 == name).map(|group| members_of(group.1));
    names.split_whitespace().flat_map(|name| group(name).unwrap_or([name].into())).collect()
}

struct Case {
    method: Method,
    route: &'static str,
    query: &'static str,
    body: Option<&'static str>,
    /// On project 1, and on project 2.
    admitted: [BTreeSet<&'static str>; 2],
}

fn cases() -> Vec<Case> {
    let lines =
        include_str!("permissions/expected.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let case = |line: &'static str| {
        let (request, admitted) = line.split_once(" =>").unwrap();
        let mut words = request.splitn(3, ' ');
        let (method, target, body) = (words.next().unwrap().parse().unwrap(), words.next().unwrap(), words.next());
        let (route, query) = target.split_at(target.find('?').unwrap_or(target.len()));
        let (own, other) = admitted.split_once(" / ").unwrap_or((admitted, admitted));
        Case { method, route, query, body, admitted: [own, other].map(members_of) }
    };
    lines.map(case).collect()
}

/// What stands for each `{word}`, for one project.
type Target = Vec<(&'static str, String)>;

fn filled(text: &str, target: &Target) -> String {
    let text =
        text.replace("/users/{name}", "/users/{member}").replace("/statements/{file}", "/statements/{month}.csv");
    target.iter().fold(text, |text, (word, value)| text.replace(&format!("{{{word}}}"), value))
}

fn centre() -> (Ledger, [Target; 2]) {
    let ledger = Ledger::new("--policy nyu");
    let project = |number: u32, title: &str, school, owner, member: &str, resource, su, cpus| -> Target {
        let account = ["pr_1_general", "pr_2_general"][number as usize - 1];
        ledger.json(&format!("project create {title} --school {school} --department of-{school} --owner {owner}"));
        ledger.json(&format!("project add {number} {member}"));
        let seq = ledger.json(&format!("purchase {account} {su}"))["entry"].to_string();
        let request =
            ledger.json(&format!("request resource {number} {resource} --reason needed"))["entry"].to_string();
        let day = ledger.json("status")["today"].as_str().unwrap().parse::<jiff::civil::Date>().unwrap();
        let day = day.yesterday().unwrap().to_string();
        ledger.import_rows(&[Job { user: member.into(), ..Job::hour(number, account, &day, cpus) }.row()]);
        let plain = [
            ("name", account),
            ("title", title),
            ("school", school),
            ("owner", owner),
            ("member", member),
            ("resource", resource),
        ];
        let numbered = ["project", "job", "entry", "number"].map(|word| (word, number.to_string()));
        let others = [
            ("seq", seq),
            ("request", request),
            ("file", "portal.css".into()),
            ("month", day[..7].into()),
            ("list", "unused".into()),
        ];
        plain.map(|(word, value)| (word, value.to_owned())).into_iter().chain(numbered).chain(others).collect()
    };
    let own = project(1, "Kelp", "tandon", "owner", "member", "tandon_gpu", 100, 1);
    let other = project(2, SECRETS[0], "stern", "otto", SECRETS[1], "cds_gpu", 7_777_777, 4_242);
    ledger.json("project add 1 manager --as manager");
    (ledger, [own, other])
}

struct Caller {
    name: &'static str,
    token: Option<String>,
    browser: Browser,
}

impl Caller {
    fn new(served: &Served, name: &'static str, token: Option<String>) -> Self {
        let browser = token.as_ref().map_or(Browser::new(&served.url), |token| Browser::signed_in(&served.url, token));
        Self { name, token, browser }
    }

    /// The status and the body. Being sent to sign in counts as a 401.
    fn ask(&mut self, served: &Served, case: &Case, target: &Target) -> (u16, String) {
        let (path, body) = (filled(&[case.route, case.query].concat(), target), case.body.map(|it| filled(it, target)));
        let is_rest = ["/v1/", "/metrics", "/healthz", "/readyz"].iter().any(|start| path.starts_with(start));
        let seen = if is_rest {
            // With the cookie too, which must count for nothing here.
            let request = self.browser.request(case.method.clone(), &path).header("content-type", "application/json");
            let request = self.token.iter().fold(request, |request, token| request.bearer_auth(token));
            self.browser.send(body.into_iter().fold(request, |request, body| request.body(body)))
        } else if case.method == Method::GET {
            self.browser.get(&path)
        } else {
            self.post_form(served, &path, &body.unwrap_or_default())
        };
        let is_sent_away = seen.header("location").starts_with("/sign-in") && path != "/sign-out";
        (if is_sent_away { 401 } else { seen.status }, seen.body)
    }

    fn post_form(&mut self, served: &Served, path: &str, typed: &str) -> crate::people::portal::visit::Seen {
        let is_guest = self.token.is_none() || path == "/sign-in";
        let guest = is_guest.then(|| Browser::new(&served.url));
        let browser = guest.as_ref().unwrap_or(&self.browser);
        let (page, action) = if is_guest { ("/sign-in", "/sign-in") } else { ("/projects", "/sign-out") };
        let mut fields = browser.get(page).form(action, &[]);
        fields.retain(|(name, _)| name == "_csrf");
        fields.extend(serde_urlencoded::from_str::<Vec<(String, String)>>(typed).unwrap());
        fields.extend(self.token.clone().filter(|_| path == "/sign-in").map(|token| ("token".into(), token)));
        let seen = browser.post(path, &fields);
        if path == "/sign-out" {
            *self = Self::new(served, self.name, self.token.clone());
        }
        seen
    }
}

#[test]
fn every_route_is_in_the_table_and_has_a_case() {
    let schema = |name| Ran::of(hourbook().args(["schema", name])).exits(0).json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let (table, api) = (schema("permissions"), schema("openapi"));
    let table = table["items"].as_array().unwrap().iter().map(|row| (text(&row["method"]), text(&row["route"])));
    let open = ["/healthz", "/readyz", "/v1/openapi.json"].map(|route| ("GET".to_owned(), route.to_owned()));
    let table: BTreeSet<_> = table.chain(open).collect();
    // A page of the portal that has no row stops the service's start.
    for (route, methods) in api["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            assert!(table.contains(&(method.to_uppercase(), route.clone())), "{method} {route} is not in the table");
        }
    }
    let tried: BTreeSet<_> = cases().iter().map(|case| (case.method.to_string(), case.route.to_owned())).collect();
    let unmatched: Vec<_> = table.symmetric_difference(&tried).collect();
    assert!(unmatched.is_empty(), "in only one of the table and expected.txt: {unmatched:?}");
}

#[test]
fn each_role_gets_through_where_it_should_and_sees_nothing_of_others() {
    let (ledger, targets) = centre();
    let served = ledger.serve("");
    let tokens = TOKENS.map(|role| (role, Some(ledger.token(role))));
    let people = PEOPLE.map(|(login, roles)| (login, Some(Person::new(&ledger, &served, login, roles).token)));
    let everyone = tokens.into_iter().chain(people).chain([("stranger", None)]);
    let mut callers: Vec<_> = everyone.map(|(name, token)| Caller::new(&served, name, token)).collect();
    let (staff, mut faults) = (members_of("staff"), Vec::new());

    for case in cases() {
        for (place, (target, wanted)) in targets.iter().zip(&case.admitted).enumerate() {
            let asked = format!(
                "{} {}{} {} on project {}",
                case.method,
                case.route,
                case.query,
                case.body.unwrap_or(""),
                place + 1
            );
            let answers: Vec<_> = callers.iter_mut().map(|it| (it.name, it.ask(&served, &case, target))).collect();
            // What is hidden is a 404, as is what is not there for anyone.
            let is_there = answers.iter().any(|(_, (status, _))| ![401, 403, 404].contains(status));
            let mut admitted = BTreeSet::new();
            for (name, (status, body)) in answers {
                admitted.extend((![401, 403].contains(&status) && (status != 404 || !is_there)).then_some(name));
                // A refusal may repeat the name that it was given.
                let is_typed = |secret: &&str| place == 1 && filled(case.query, target).contains(*secret);
                let shown = SECRETS.into_iter().filter(|it| !is_typed(it)).find(|secret| mentions(&body, secret));
                if status >= 500 || status == 405 || shown.is_some() && !staff.contains(name) {
                    faults.push(format!("{asked}: {name} got {status}, showing {shown:?}"));
                }
            }
            if admitted != *wanted {
                faults.push(format!("{asked}: wrong for {:?}", Vec::from_iter(admitted.symmetric_difference(wanted))));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// As a word of its own, and not within a hash.
fn mentions(body: &str, secret: &str) -> bool {
    let is_apart = |side: Option<char>| side.is_none_or(|sign| !sign.is_ascii_alphanumeric());
    body.match_indices(secret)
        .any(|(at, _)| is_apart(body[..at].chars().next_back()) && is_apart(body[at + secret.len()..].chars().next()))
}
