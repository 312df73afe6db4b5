//! Times as people read them: in the ledger's zone, which is asked for only if one is shown.

use std::sync::OnceLock;

use hourbook_api::{self as api, Client};
use hourbook_types::{Instant, Zone};
use parking_lot::Mutex;

static LEDGER: Mutex<Option<Client>> = Mutex::new(None);

pub fn ask_for_zone_with(client: Client) {
    *LEDGER.lock() = Some(client);
}

/// UTC for a command that has no ledger to ask.
pub fn zone() -> &'static Zone {
    static ZONE: OnceLock<Zone> = OnceLock::new();
    ZONE.get_or_init(|| {
        let offers = LEDGER.lock().as_ref().and_then(|client| client.call(api::GetOffers {}).ok());
        offers.map(|offers| offers.value.timezone).unwrap_or_default()
    })
}

/// With the zone's short name, which also tells the two passes of an hour that repeats.
pub fn time(instant: Instant) -> String {
    instant.timestamp().to_zoned_datetime(zone().rules().clone()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}
