//! Those who write to the ledgers and read from them all the while, and what they were told.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use hourbook_api::{self as api, Client};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, from_str, from_value, json};

use super::centre::{Centre, MACHINES, patiently, url};
use crate::{
    feeds::kafka::{Broker, ends},
    harness::{Ledger, has, http},
};

const PAUSE: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct Told {
    /// By idempotency key, the entry that it was said to be.
    acknowledged: BTreeMap<String, u64>,
    /// Each entry that any reader was shown, in every form.
    shown: BTreeSet<(u64, String)>,
    contacts: BTreeSet<String>,
    jobs: u32,
    /// When each write of the product's own client was sent, and acknowledged.
    timed: Vec<(Instant, Instant)>,
}

#[derive(Default)]
struct Shared {
    told: Mutex<Told>,
    is_finishing: AtomicBool,
}

pub struct Clients(Arc<Shared>, Vec<JoinHandle<()>>);

/// What a stored entry and a shown one have in common.
fn gist(entry: &Value) -> (u64, String) {
    (entry["seq"].as_u64().unwrap(), json!([entry["recorded_at"], entry["source"], entry["facts"]]).to_string())
}

impl Clients {
    pub fn start(centre: &Centre) -> Self {
        let mut clients = Self(Arc::default(), Vec::new());
        let all = Vec::from_iter((0..MACHINES).map(url)).join(",");
        let finding = Client::over_tcp(&all, Some(centre.token.clone())).unwrap();
        let client = finding.clone();
        clients.repeat(move |count, told| {
            let (key, sent) = (format!("found-{count}"), Instant::now());
            let grant =
                api::GiveGrant { name: "kelp".parse().unwrap(), grant: from_value(json!({ "amount": "1" })).unwrap() };
            let client = client.clone().with_idempotency_key(Some(key.clone()));
            let answer = patiently("a grant", || client.call(grant.clone()).ok());
            let mut told = told.lock().unwrap();
            told.acknowledged.insert(key, json!(answer)["entry"].as_u64().unwrap());
            told.timed.push((sent, Instant::now()));
        });
        clients.repeat(move |count, told| {
            let user = format!("u{count}");
            let new = from_value(json!([{ "user": user, "email": "someone@example.edu" }])).unwrap();
            let is_set = finding.call(api::SetContacts { new }).is_ok();
            told.lock().unwrap().contacts.extend(is_set.then_some(user));
            thread::sleep(10 * PAUSE);
        });
        for ledger in 0..MACHINES {
            // It tries its own machine first, whether or not that writes, and gives up on an answer soon.
            let (http, token) = (http(), centre.token.clone());
            clients.repeat(move |count, told| {
                let (key, mut tries) = (format!("{ledger}-{count}"), ledger..);
                let entry = patiently("a grant", || {
                    let grant = http.post(format!("{}/v1/accounts/kelp/grants", url(tries.next()? % MACHINES)));
                    let grant =
                        grant.bearer_auth(&token).header("idempotency-key", &key).json(&json!({ "amount": "1" }));
                    let answer = grant.timeout(Duration::from_secs(3)).send().ok()?.error_for_status().ok()?;
                    answer.json::<Value>().ok()?["entry"].as_u64()
                });
                told.lock().unwrap().acknowledged.insert(key, entry);
            });
            let (http, token) = (crate::harness::http(), centre.token.clone());
            clients.repeat(move |_, told| {
                let read = http.get(format!("{}/v1/entries?order=newest&limit=10", url(ledger))).bearer_auth(&token);
                let page: Value =
                    read.timeout(Duration::from_secs(2)).send().and_then(|it| it.json()).unwrap_or_default();
                told.lock().unwrap().shown.extend(page["items"].as_array().into_iter().flatten().map(gist));
            });
        }
        let mut config = centre.kafka.client();
        let slurm: BaseProducer =
            config.set("enable.idempotence", "true").set("socket.timeout.ms", "5000").create().unwrap();
        clients.repeat(move |count, told| {
            let messages = ends(5 * count + 1..=5 * count + 5);
            messages
                .iter()
                .for_each(|end| slurm.send(BaseRecord::<(), _>::to("jobs").payload(end)).map_err(|it| it.0).unwrap());
            slurm.flush(Duration::from_secs(180)).unwrap();
            told.lock().unwrap().jobs += 5;
        });
        clients
    }

    fn repeat(&mut self, step: impl Fn(u32, &Mutex<Told>) + Send + 'static) {
        let shared = self.0.clone();
        self.1.push(thread::spawn(move || {
            for count in (0..).take_while(|_| !shared.is_finishing.load(Ordering::Relaxed)) {
                step(count, &shared.told);
                thread::sleep(PAUSE);
            }
        }));
    }

    /// How long after `since` the first write that was sent after it was acknowledged.
    pub fn await_write(&self, since: Instant) -> Duration {
        patiently("a write", || {
            let told = self.0.told.lock().unwrap();
            told.timed.iter().find(|(sent, _)| *sent >= since).map(|(_, acknowledged)| *acknowledged - since)
        })
    }

    pub fn finish(mut self) -> Told {
        self.0.is_finishing.store(true, Ordering::Relaxed);
        self.1.drain(..).for_each(|thread| thread.join().unwrap());
        std::mem::take(&mut self.0.told.lock().unwrap())
    }
}

impl Drop for Clients {
    fn drop(&mut self) {
        self.0.is_finishing.store(true, Ordering::Relaxed);
    }
}

impl Told {
    /// Against the journals that are left. Returns what it has checked, in words.
    pub fn check(self, mut centre: Centre) -> String {
        // The writer's comes first, since copies that have lost entries may never agree.
        let read =
            |ledger: &Ledger| Vec::from_iter(ledger.journal().lines().map(|line| from_str::<Value>(line).unwrap()));
        let journal = read(&centre.ledgers[centre.writer()]);
        let mut keyed = BTreeMap::<&str, Vec<u64>>::new();
        for (key, entry) in journal.iter().filter_map(|entry| Some((entry["source"]["key"].as_str()?, entry))) {
            keyed.entry(key).or_default().push(gist(entry).0);
        }
        for (key, entry) in &self.acknowledged {
            assert_eq!(keyed.get(key.as_str()), Some(&vec![*entry]), "the acknowledged grant {key}");
        }
        assert_eq!(keyed.len(), self.acknowledged.len());
        for shown @ (seq, _) in &self.shown {
            assert_eq!(journal.get(*seq as usize - 1).map(gist).as_ref(), Some(shown), "an entry that was shown");
        }
        patiently("every ledger to have every job, and the same entries", || {
            let all = centre.ledgers.each_ref().map(|ledger| ledger.json("status"));
            all.iter()
                .all(|it| it["seq"] == all[0]["seq"] && it["charged_runs"].as_u64() >= Some(self.jobs.into()))
                .then_some(())
        });
        centre.stop_ledgers();
        let (earlier, journal) = (journal.clone(), read(&centre.ledgers[0]));
        assert!(journal.starts_with(&earlier));
        assert_eq!(centre.ended_by_themselves, 0);
        let root = centre.ledgers[0].json("audit verify")["root"].clone();
        assert!(root.is_string());
        for ledger in &centre.ledgers {
            has(&ledger.json("audit verify"), json!({ "ok": true, "root": root, "entries": journal.len() }));
            has(&ledger.json("status"), json!({ "charged_runs": self.jobs, "gaps": 0 }));
            let contacts = ledger.items("contact list");
            let contacts =
                BTreeSet::from_iter(contacts.iter().map(|contact| contact["user"].as_str().unwrap().to_owned()));
            assert_eq!(Vec::from_iter(self.contacts.difference(&contacts)), [""; 0], "acknowledged contacts");
        }
        let takeovers = journal.iter().filter(|entry| entry["kind"] == "promotion").count();
        let (grants, shown, jobs, contacts) =
            (self.acknowledged.len(), self.shown.len(), self.jobs, self.contacts.len());
        assert!(takeovers > 0 && grants > 0 && shown > 0 && jobs > 0 && contacts > 0);
        format!(
            "{takeovers} takeovers; {grants} grants, {jobs} jobs, {contacts} contacts and {shown} entries that were shown are all there"
        )
    }
}
