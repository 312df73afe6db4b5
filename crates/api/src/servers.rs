//! Finds the writer among a ledger's servers.

use std::{
    sync::{Mutex, PoisonError, mpsc},
    time::{Duration, Instant},
};

use reqwest::{StatusCode, Url, blocking::Client};

use crate::Error;

/// With it, `/readyz` is a success only on the writer, and a 409 on one that is fit for reading.
pub const WRITER_QUERY: &str = "writer=true";
const MAX_SERVERS: usize = 16;
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// A writer that was cut off goes on answering reads, so a choice is not kept for long.
const CHOICE_LIFETIME: Duration = Duration::from_secs(5);

pub(crate) struct Servers {
    pub all: Vec<Url>,
    /// The one that was last found to be the writer, and when.
    writer: Mutex<Option<(usize, Instant)>>,
}

/// Each is a place in the list. The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Found {
    Writer(usize),
    /// None writes, and this is the first that has caught up.
    Reader(usize),
    /// It answers, but is starting or stopping.
    Unready(usize),
    Nobody,
}

impl Servers {
    /// `addresses` are joined by commas.
    pub fn parse(addresses: &str) -> Result<Self, Error> {
        let parse = |address: &str| {
            let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            url.ok_or_else(|| Error::Address(address.into()))
        };
        let listed = addresses.split(',').map(str::trim).filter(|address| !address.is_empty());
        let all: Vec<Url> = listed.map(parse).collect::<Result<_, _>>()?;
        if !(1..=MAX_SERVERS).contains(&all.len()) {
            return Err(Error::Address(addresses.into()));
        }
        Ok(Self { all, writer: Mutex::default() })
    }

    pub fn forget_writer(&self) {
        *self.writer.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// A single server is not asked.
    pub fn find(&self, http: &Client) -> Found {
        let known = *self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        match known.filter(|(_, at)| at.elapsed() < CHOICE_LIFETIME) {
            _ if self.all.len() == 1 => Found::Writer(0),
            Some((place, _)) => Found::Writer(place),
            None => self.ask_all(http),
        }
    }

    /// All at once, so that one which hangs delays nothing while another writes.
    pub fn ask_all(&self, http: &Client) -> Found {
        let (answer, answers) = mpsc::channel();
        for (place, mut url) in self.all.iter().cloned().enumerate() {
            url.path_segments_mut().expect("an HTTP address has a path").pop_if_empty().push("readyz");
            url.set_query(Some(WRITER_QUERY));
            let (request, answer) = (http.get(url).timeout(PROBE_TIMEOUT), answer.clone());
            std::thread::spawn(move || request.send().map(|response| answer.send((place, response.status()))));
        }
        drop(answer);
        let mut best = Found::Nobody;
        for (place, status) in answers {
            if status.is_success() {
                *self.writer.lock().unwrap_or_else(PoisonError::into_inner) = Some((place, Instant::now()));
                return Found::Writer(place);
            }
            best = best.min(if status == StatusCode::CONFLICT { Found::Reader(place) } else { Found::Unready(place) });
        }
        best
    }
}
