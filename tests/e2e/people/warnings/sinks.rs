//! A mail server and a webhook's receiver on loopback, which keep what they are sent.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
    thread,
};

use parking_lot::Mutex;
use serde_json::Value;

use crate::harness::eventually;

#[derive(Debug, Clone)]
pub struct Received {
    /// The envelope's recipient, or the request's path.
    pub to: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Received {
    /// Of a webhook's warnings.
    pub fn keys(&self) -> Vec<String> {
        let json: Value = serde_json::from_str(&self.body).unwrap();
        json["data"]["warnings"].as_array().unwrap().iter().map(|one| one["key"].as_str().unwrap().into()).collect()
    }
}

#[derive(Default)]
struct Shared {
    received: Mutex<Vec<Received>>,
    refusal: AtomicU16,
}

pub struct Sink {
    pub port: u16,
    shared: Arc<Shared>,
}

impl Sink {
    pub fn mail() -> Self {
        Self::start(take_mail)
    }

    /// It keeps the requests that it refuses too.
    pub fn hook() -> Self {
        Self::start(take_post)
    }

    fn start(serve: fn(&TcpStream, &Shared) -> io::Result<()>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let sink = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = sink.shared.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = serve(&stream, &shared)));
        sink
    }

    /// 0 accepts again.
    pub fn refuse_with(&self, code: u16) {
        self.shared.refusal.store(code, Ordering::SeqCst);
    }

    pub fn all(&self) -> Vec<Received> {
        self.shared.received.lock().clone()
    }

    /// Waits for the earliest that was not taken yet.
    #[track_caller]
    pub fn take(&self, to: &str) -> Received {
        eventually(to, || {
            let mut received = self.shared.received.lock();
            let place = received.iter().position(|one| one.to == to)?;
            Some(received.remove(place))
        })
    }
}

fn line(reader: &mut impl BufRead) -> io::Result<String> {
    reader.lines().next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))
}

fn lines_until(reader: &mut impl BufRead, end: &str) -> io::Result<Vec<String>> {
    std::iter::repeat_with(|| line(reader)).take_while(|line| !line.as_ref().is_ok_and(|line| line == end)).collect()
}

fn headers(reader: &mut impl BufRead) -> io::Result<BTreeMap<String, String>> {
    let unfolded = lines_until(reader, "")?.join("\n").replace("\n ", " ");
    let pairs = unfolded.lines().filter_map(|line| line.split_once(": "));
    Ok(pairs.map(|(name, value)| (name.to_lowercase(), value.into())).collect())
}

fn take_mail(mut stream: &TcpStream, shared: &Shared) -> io::Result<()> {
    let (mut reader, mut to, mut reply) = (BufReader::new(stream), String::new(), "220 sink".to_owned());
    loop {
        stream.write_all(format!("{reply}\r\n").as_bytes())?;
        let command = line(&mut reader)?;
        reply = "250 ok".into();
        if let Some(address) = command.strip_prefix("RCPT TO:") {
            to = address.trim_matches(['<', '>']).into();
            // Real servers quote the address too.
            if let code @ 1.. = shared.refusal.load(Ordering::SeqCst) {
                reply = format!("{code} {address}: mailbox is full");
            }
        } else if command == "DATA" {
            stream.write_all(b"354 go on\r\n")?;
            let headers = headers(&mut reader)?;
            let body = lines_until(&mut reader, ".")?.join("\n").replace("=\n", "");
            shared.received.lock().push(Received { to: to.clone(), headers, body });
        } else if command == "QUIT" {
            return stream.write_all(b"221 bye\r\n");
        }
    }
}

fn take_post(mut stream: &TcpStream, shared: &Shared) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let to = line(&mut reader)?.split(' ').nth(1).unwrap_or_default().to_owned();
    let (headers, mut body) = (headers(&mut reader)?, String::new());
    reader.take(headers.get("content-length").map_or(0, |bytes| bytes.parse().unwrap())).read_to_string(&mut body)?;
    let status = shared.refusal.load(Ordering::SeqCst).max(200);
    shared.received.lock().push(Received { to, headers, body });
    let answer = format!("HTTP/1.1 {status} So\r\nLocation: /moved\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    stream.write_all(answer.as_bytes())
}
