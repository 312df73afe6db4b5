//! Notices work that never ends. Some of librdkafka's calls take no time limit.

use std::{
    io,
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

/// Time is counted in so many steps, of which a process that was paused misses all but one.
const TICKS: u32 = 60;

/// Is told when each piece of work begins, and when it ends.
pub struct Watchdog(mpsc::Sender<()>);

impl Watchdog {
    pub fn start(limit: Duration, on_hang: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let (tell, told) = mpsc::channel();
        let watch = move || {
            while told.recv().is_ok() {
                if (0..TICKS).all(|_| told.recv_timeout(limit / TICKS) == Err(RecvTimeoutError::Timeout)) {
                    return on_hang();
                }
            }
        };
        std::thread::Builder::new().name("watchdog".into()).spawn(watch).map(|_| Self(tell))
    }

    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        _ = self.0.send(());
        let done = work();
        _ = self.0.send(());
        done
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_barks_at_work_that_hangs_and_not_at_work_that_ends() {
        let (bark, barked) = mpsc::channel();
        let calm = bark.clone();
        let patient = Watchdog::start(Duration::from_secs(600), move || _ = calm.send("at work that ended")).unwrap();
        patient.watch(|| ());
        drop(patient);
        let strict = Watchdog::start(Duration::from_millis(60), move || _ = bark.send("at the hang")).unwrap();
        assert_eq!(strict.watch(|| barked.recv()), Ok("at the hang"));
        assert!(barked.recv().is_err());
    }
}
