//! Ctrl-C and SIGTERM, heard before there is a server or a folder to leave behind.

use std::{io, time::Duration};

use tokio::{
    runtime::{Builder, Runtime},
    signal::unix::{Signal, SignalKind, signal},
};

pub struct Interrupt {
    signals: [Signal; 2],
    runtime: Runtime,
}

impl Interrupt {
    pub fn listen() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let _inside = runtime.enter();
        Ok(Self { signals: [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?], runtime })
    }

    /// One that came since the last call counts too.
    pub fn comes_within(&mut self, wait: Duration) -> bool {
        let [terminate, interrupt] = &mut self.signals;
        self.runtime.block_on(async {
            tokio::select! {
                _ = terminate.recv() => true,
                _ = interrupt.recv() => true,
                () = tokio::time::sleep(wait) => false,
            }
        })
    }

    pub fn wait(&mut self) {
        while !self.comes_within(Duration::from_secs(3_600)) {}
    }
}
