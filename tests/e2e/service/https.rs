//! HTTPS, with certificates from an authority that each test makes.

use std::{fs, io::Read, net::TcpStream, path::Path, process::Command};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
use reqwest::{Certificate, blocking::Client, redirect::Policy};
use serde_json::json;

use crate::{
    harness::{Ledger, Process, Ran, Served, capture, eventually, hourbook, http},
    service::monitoring::samples,
};

pub const FLAGS: &str = "--tls-certificate certificate.pem --tls-key key.pem";
const EXPIRY: &str = "hourbook_certificate_expiry_timestamp_seconds";

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// Its own certificate goes in `NAME.pem`.
    pub fn new(ledger: &Ledger, name: &str) -> Self {
        let mut own = CertificateParams::default();
        own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        own.distinguished_name.push(DnType::CommonName, name);
        let issuer = CertifiedIssuer::self_signed(own, KeyPair::generate().unwrap()).unwrap();
        ledger.write(&format!("{name}.pem"), issuer.pem());
        Self(issuer)
    }

    /// A certificate that ends as `year` begins, and its key.
    fn issue(&self, host: &str, year: i32) -> [String; 2] {
        let (mut wanted, key) = (CertificateParams::new([host.to_owned()]).unwrap(), KeyPair::generate().unwrap());
        wanted.not_after = date_time_ymd(year, 1, 1);
        [wanted.signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem()]
    }

    /// In the files that [`FLAGS`] names.
    pub fn install(&self, ledger: &Ledger, host: &str, year: i32) {
        let [certificate, key] = self.issue(host, year);
        ledger.write("certificate.pem", certificate);
        ledger.write("key.pem", key);
    }

    /// It trusts this authority alone, and has no connection yet.
    pub fn client(&self) -> Client {
        // It sets up TLS for the process.
        http();
        let own = Certificate::from_pem(self.0.pem().as_bytes()).unwrap();
        Client::builder().no_proxy().tls_certs_only([own]).redirect(Policy::none()).build().unwrap()
    }
}

fn aimed(mut command: Command, ledger: &Ledger, served: &Served, token: &str) -> Command {
    command.current_dir(ledger.path("")).env("HOURBOOK_SERVER", &served.url).env("HOURBOOK_TOKEN", token);
    command.env_remove("HOURBOOK_CA_FILE").env("NO_PROXY", "*");
    command
}

#[test]
fn the_command_line_trusts_the_authority_that_it_is_given_and_no_other() {
    let ledger = Ledger::new("");
    let (campus, _other) = (Authority::new(&ledger, "campus"), Authority::new(&ledger, "other"));
    campus.install(&ledger, "127.0.0.1", 2100);
    let (token, served) = (ledger.token("admin"), ledger.serve(FLAGS));
    let run = |ca_file: &str, words: &[&str]| {
        let mut command = aimed(hourbook(), &ledger, &served, &token);
        // The machine's own authorities, which it may lack, are stood in for.
        Ran::of(command.env("SSL_CERT_FILE", "other.pem").env("HOURBOOK_CA_FILE", ca_file).args(words))
    };
    run("campus.pem", &["import", &capture("26.05-kafka/sacct.json")]).exits(0);
    assert_eq!(run("campus.pem", &["export", "--format", "journal"]).exits(0).stdout, ledger.journal());
    for (ca_file, words) in [
        ("", "HOURBOOK_CA_FILE"),
        ("other.pem", "UnknownIssuer"),
        ("absent.pem", "authorities in absent.pem: No such file"),
        ("key.pem", "no whole certificate"),
    ] {
        run(ca_file, &["status"]).exits(1).says(words);
    }
    let plain = served.url.replace("https:", "http:");
    run("campus.pem", &["status", "--server", &plain]).exits(1).says("speaks only HTTPS");
    served.stop();
}

#[test]
fn a_certificate_of_another_host_or_time_is_refused() {
    for (host, year, words) in [("bank.example", 2100, "not valid for name"), ("127.0.0.1", 2020, "expired")] {
        let ledger = Ledger::new("");
        Authority::new(&ledger, "campus").install(&ledger, host, year);
        let (token, served) = (ledger.token("admin"), ledger.serve(FLAGS));
        let mut status = aimed(hourbook(), &ledger, &served, &token);
        Ran::of(status.env("HOURBOOK_CA_FILE", "campus.pem").arg("status")).exits(1).says(words);
        assert_eq!(served.process.output().contains("has expired"), year == 2020);
    }
}

#[test]
fn a_wrong_file_is_named_and_never_quoted() {
    let ledger = Ledger::new("");
    let campus = Authority::new(&ledger, "campus");
    let ([certificate, key], [_, other_key]) = (campus.issue("127.0.0.1", 2100), campus.issue("127.0.0.1", 2100));
    let hollow = |kind: &str| format!("-----BEGIN {kind}-----\nAAAA\n-----END {kind}-----\n");
    for (certificate, key, words) in [
        (&key, &certificate, "certificate.pem holds no whole X.509"),
        (&certificate[..200].to_owned(), &key, "certificate.pem holds no whole X.509"),
        (&hollow("CERTIFICATE"), &key, "certificate.pem holds no whole X.509"),
        (&certificate, &certificate, "key.pem holds no private key"),
        (&certificate, &key.replace("PRIVATE", "ENCRYPTED PRIVATE"), "without a passphrase"),
        (&certificate, &hollow("PRIVATE KEY"), "the key in key.pem cannot be used"),
        (&certificate, &other_key, "key.pem is not the key"),
        (&(campus.0.pem() + &certificate), &key, "before its chain"),
    ] {
        ledger.write("certificate.pem", certificate);
        ledger.write("key.pem", key);
        let said = ledger.run(&format!("serve --listen 127.0.0.1:0 {FLAGS}")).exits(1).says(words).stderr;
        assert!(!said.contains(key.lines().nth(1).unwrap()), "{said}");
    }
    let serve = |flags: &str| ledger.run(&format!("serve --listen 127.0.0.1:0 {flags}"));
    serve("--tls-key key.pem").exits(2).says("needs both files");
    serve("--tls-certificate absent.pem --tls-key key.pem").exits(1).says("cannot read the certificate absent.pem");
}

#[test]
fn a_renewal_needs_no_restart_and_half_of_one_does_no_harm() {
    let ledger = Ledger::new("");
    let (old, new) = (Authority::new(&ledger, "old"), Authority::new(&ledger, "new"));
    old.install(&ledger, "127.0.0.1", 2100);
    ledger.write("serve.toml", "[tls]\ncertificate = 'certificate.pem'\nkey = 'key.pem'\n");
    let (token, served) = (ledger.token("inspector"), ledger.serve("--config serve.toml"));
    let metrics = |authority: &Authority| authority.client().get(format!("{}/metrics", served.url)).bearer_auth(&token);
    let [certificate, key] = new.issue("127.0.0.1", 2200);

    ledger.write("certificate.pem", certificate);
    served.process.wait_for("keeping the certificate in use: key.pem is not the key");
    assert_eq!(samples(metrics(&old))[EXPIRY], 4_102_444_800.0);

    ledger.write("key.pem", key);
    served.process.wait_for("took up the new certificate");
    eventually("the new expiry", || (samples(metrics(&new))[EXPIRY] == 7_258_118_400.0).then_some(()));
    assert!(metrics(&old).send().is_err());
}

#[test]
fn cookies_are_secure_and_a_silent_handshake_is_ended() {
    let ledger = Ledger::new("");
    let campus = Authority::new(&ledger, "campus");
    campus.install(&ledger, "127.0.0.1", 2100);
    ledger.write("serve.toml", "[clients]\nhead_seconds = 3\n");
    let (token, served) = (ledger.token("admin"), ledger.serve(&format!("{FLAGS} --config serve.toml")));
    let mut silent = TcpStream::connect(served.url.trim_start_matches("https://")).unwrap();
    let cookie_of = |response: &reqwest::blocking::Response, name: &str| {
        let mut lines = response.headers().get_all("set-cookie").iter().map(|line| line.to_str().unwrap());
        let line = lines.find(|line| line.starts_with(name)).unwrap();
        assert!(line.contains("; Secure") && line.contains("; HttpOnly"), "{line}");
        line.split(';').next().unwrap().to_owned()
    };
    let sign_in = format!("{}/sign-in", served.url);
    let guest = cookie_of(&campus.client().get(&sign_in).send().unwrap(), "__Host-hourbook_guest=");
    let form = format!("_csrf={}&token={token}", guest.split_once('=').unwrap().1);
    let signed_in = campus.client().post(&sign_in).header("cookie", guest).body(form).send().unwrap();
    let session = cookie_of(&signed_in, "__Host-hourbook_session=");
    let page = campus.client().get(format!("{}/admin", served.url)).header("cookie", session).send().unwrap();
    assert_eq!(page.status(), 200);

    silent.set_read_timeout(Some(crate::service::clients::TIMEOUT)).unwrap();
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

/// Its one duty that needs no Slurm is to deliver what is in its spool.
#[test]
#[ignore = "needs the agent's binary beside the ledger's"]
fn the_agent_delivers_to_a_service_that_it_trusts() {
    let ledger = Ledger::new("");
    let (campus, _other) = (Authority::new(&ledger, "campus"), Authority::new(&ledger, "other"));
    campus.install(&ledger, "127.0.0.1", 2100);
    let (token, served) = (ledger.token("agent"), ledger.serve(FLAGS));
    let program = Path::new(hourbook().get_program()).with_file_name("hourbook-agent");
    assert!(program.exists(), "build the agent first, with `cargo build --workspace`");
    let (start, end) = ("2025-03-01T12:00:00Z", "2025-03-01T13:00:00Z");
    let event = json!({
        "feed": "sacct", "cluster": "tern", "job": 1, "account": "kelp", "submit": start, "start": start, "end": end,
        "elapsed_seconds": 3_600, "cpus": 2,
    });
    fs::create_dir_all(ledger.path("agent/spool")).unwrap();
    ledger.write("agent/spool/000000000001.jsonl", event.to_string());
    let run = |ca_file: &str| {
        let mut agent = aimed(Command::new(&program), &ledger, &served, &token);
        agent.args(["run", "--observe", "--poll-every", "0", "--state", "agent"]);
        Process::start(agent.env("PATH", "/nowhere").env("HOURBOOK_CA_FILE", ca_file))
    };
    assert!(run("other.pem").wait_for("delivering failed").contains("UnknownIssuer"));
    let _agent = run("campus.pem");
    eventually("the run to be booked", || (ledger.json("status")["charged_runs"] == 1).then_some(()));
    assert_eq!(ledger.totals(), [1, 7_200, 0]);
}
