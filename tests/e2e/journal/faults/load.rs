//! Four clients at once, each of which remembers what it was told: grants, imports, Slurm's messages and a reader.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use rdkafka::{
    ClientConfig,
    producer::{BaseProducer, BaseRecord, Producer},
};
use reqwest::blocking::{
    Client, RequestBuilder,
    multipart::{Form, Part},
};
use serde_json::{Value, json};

use crate::{
    feeds::kafka::{Broker, PARTITIONS, ends},
    harness::{HEADER, Job, Ledger, Served, eventually, has, http},
};

/// One batch. Each run costs 1 SU.
const ROWS_AN_IMPORT: u32 = 50;
const FIRST_IMPORTED_JOB: u32 = 100_000_000;
const MESSAGES_A_BURST: u32 = 12;
const PAUSE: Duration = Duration::from_millis(20);

pub struct Load {
    token: String,
    client: Client,
    /// The entry of each grant that was acknowledged. The next is sent with the same key until it is.
    grants: Vec<u64>,
    imports: u32,
    /// How many jobs' ends were sent, and the bursts of them that the broker did not acknowledge.
    messages: (u32, Vec<u32>),
    /// The last entry that any answer reflected.
    seen: u64,
}

/// The service's REST API. An answer is `None` once the service is gone.
#[derive(Clone, Copy)]
struct Api<'a> {
    url: &'a str,
    token: &'a str,
    client: &'a Client,
}

impl Api<'_> {
    fn answer(self, request: RequestBuilder) -> Option<Value> {
        let response = request.bearer_auth(self.token).send().ok()?;
        let (status, body) = (response.status(), response.json().ok()?);
        assert_eq!(status, 200, "{body}");
        Some(body)
    }

    fn get(self, route: &str) -> Option<Value> {
        self.answer(self.client.get(format!("{}/v1/{route}", self.url)))
    }

    fn grant(self, number: usize) -> Option<u64> {
        let request = self.client.post(format!("{}/v1/accounts/granted/grants", self.url));
        let answer = self.answer(request.header("Idempotency-Key", number).json(&json!({ "amount": "1" })))?;
        Some(answer["entry"].as_u64().unwrap())
    }

    fn import(self, number: u32) -> Option<()> {
        let ids = (FIRST_IMPORTED_JOB + number * ROWS_AN_IMPORT..).take(ROWS_AN_IMPORT as usize);
        let rows = String::from_iter(ids.map(|id| Job::hour(id, "imported", "2025-03-01", 1).row() + "\n"));
        let form = Form::new().part("file", Part::text(format!("{HEADER}\n{rows}")).file_name("rows.txt"));
        let answer = self.answer(self.client.post(format!("{}/v1/imports", self.url)).multipart(form))?;
        assert!([0, ROWS_AN_IMPORT].map(Value::from).contains(&answer["charged"]), "half a batch was kept: {answer}");
        Some(())
    }

    /// From the state and from the views. Returns the runs imported, and the entry that the views reflect.
    fn imported(self) -> Option<(u64, u64)> {
        let (balance, usage) = (self.get("accounts/imported/balance")?, self.get("usage?account=imported")?);
        let owed: u64 = balance["overdraft"].as_str().unwrap().parse().unwrap();
        let runs = usage["items"][0]["runs"].as_u64().unwrap_or(0);
        let is_whole = |count: u64| count.is_multiple_of(ROWS_AN_IMPORT.into());
        assert!(is_whole(owed) && is_whole(runs) && owed <= runs, "a reader saw half a batch: {balance} {usage}");
        Some((runs, usage["seq"].as_u64().unwrap()))
    }
}

impl Load {
    pub fn new(ledger: &Ledger) -> Self {
        for account in ["granted", "imported"] {
            ledger.json(&format!("account open {account} --at 2025-01-01"));
        }
        let token = ledger.token("admin");
        Self { token, client: http(), grants: Vec::new(), imports: 0, messages: (0, Vec::new()), seen: 0 }
    }

    fn api<'a>(&'a self, served: &'a Served) -> Api<'a> {
        Api { url: &served.url, token: &self.token, client: &self.client }
    }

    /// `strike` must end the service.
    pub fn during(&mut self, url: &str, broker: &ClientConfig, strike: impl FnOnce()) {
        let Self { token, client, grants, imports, messages, seen } = self;
        let (api, is_over) = (Api { url, token, client }, AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while let Some(entry) = api.grant(grants.len()) {
                    grants.push(entry);
                    std::thread::sleep(PAUSE / 4);
                }
            });
            scope.spawn(|| {
                while api.import(*imports).is_some() {
                    *imports += 1;
                    std::thread::sleep(PAUSE);
                }
            });
            scope.spawn(|| {
                while let Some((_, seq)) = api.imported() {
                    assert!(std::mem::replace(seen, seq) <= seq, "the ledger went back");
                }
            });
            scope.spawn(|| publish(broker, messages, &is_over));
            let struck = std::panic::catch_unwind(std::panic::AssertUnwindSafe(strike));
            is_over.store(true, Ordering::Relaxed);
            struck.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });
    }

    /// One more of each may be there, whose answer was cut off.
    pub fn check_kept(&self, served: &Served) {
        let (runs, seq) = self.api(served).imported().unwrap();
        let (imports, grants) = (u64::from(self.imports), self.grants.len());
        assert!(seq >= self.seen, "entries that a reader saw are lost");
        assert!(
            (imports..=imports + 1).contains(&(runs / u64::from(ROWS_AN_IMPORT))),
            "{runs} runs, {imports} imports"
        );
        let balance = self.api(served).get("accounts/granted/balance").unwrap();
        let granted = balance["balance"].as_str().unwrap().parse().unwrap();
        assert!((grants..=grants + 1).contains(&granted), "{granted} SU from {grants} grants");
    }

    /// Sends what is in doubt once more, and holds the journal to every answer.
    pub fn check_end(&self, ledger: &Ledger, served: &Served, broker: &impl Broker) -> String {
        let (api, (sent, in_doubt)) = (self.api(served), &self.messages);
        let grants = Vec::from_iter(self.grants.iter().copied().chain([api.grant(self.grants.len()).unwrap()]));
        api.import(self.imports).unwrap();
        broker.publish("jobs", &Vec::from_iter(in_doubt.iter().flat_map(|burst| burst_after(*burst))));
        let runs = (self.imports + 1) * ROWS_AN_IMPORT + sent;
        eventually("every message", || (ledger.totals()[0] >= runs.into()).then_some(()));
        has(&ledger.json("status"), json!({ "charged_runs": runs, "open_rejections": 0, "gaps": 0 }));
        has(&ledger.json("balance kelp"), json!({ "history": (2 * sent).to_string() }));

        let (mut granted, mut charged) = (Vec::new(), BTreeMap::new());
        for entry in ledger.journal().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            match (entry["source"]["key"].as_str(), entry["facts"]["report"]["job"].as_u64()) {
                (Some(key), _) => granted.push((key.parse::<usize>().unwrap(), entry["seq"].as_u64().unwrap())),
                (_, Some(job)) => assert_eq!(charged.insert(job, entry["seq"].clone()), None, "job {job} is doubled"),
                _ => {}
            }
        }
        assert_eq!((granted, charged.len()), (grants.iter().copied().enumerate().collect(), runs as usize));
        format!("{} grants, {} imports and {sent} messages, each booked once", grants.len(), self.imports + 1)
    }
}

fn burst_after(job: u32) -> Vec<Vec<u8>> {
    ends(job + 1..=job + MESSAGES_A_BURST)
}

fn publish(broker: &ClientConfig, (sent, in_doubt): &mut (u32, Vec<u32>), is_over: &AtomicBool) {
    let mut config = broker.clone();
    let producer: BaseProducer =
        config.set("message.timeout.ms", "0").set_log_level(rdkafka::config::RDKafkaLogLevel::Emerg).create().unwrap();
    while !is_over.load(Ordering::Relaxed) {
        for (partition, payload) in (0..PARTITIONS).cycle().zip(&burst_after(*sent)) {
            let record = BaseRecord::<(), _>::to("jobs").partition(partition).payload(payload);
            producer.send(record).map_err(|(error, _)| error).unwrap();
        }
        if producer.flush(Duration::from_secs(1)).is_err() {
            in_doubt.push(*sent);
        }
        *sent += MESSAGES_A_BURST;
        std::thread::sleep(PAUSE);
    }
}
