//! The hardware register, storage sales and utilisation.

use hourbook_api::{self as api, Asset, AssetQuery, HardwareChanged, Owner, StorageSold};
use hourbook_reports::{
    usage::{Dimension, Filter},
    utilisation::{Used, utilisation},
};
use hourbook_rules::{Command, Effect, Entry, State, register};
use hourbook_types::{AccountName, Day, Text};

use crate::{
    ADMINS, Audience, BOOKKEEPERS, Call, Committed, Error, INSPECTORS_TOO, Load, Result, Service, TREASURERS, UseCase,
};

fn describe(state: &State, entry: u64, register::Asset { hardware, owners }: register::Asset, day: Day) -> Asset {
    let is_the_centres = owners.iter().all(|(name, _)| **name == AccountName::ROOT);
    let policy = state.policies.on(hardware.starts);
    let terms = policy.conversion.as_ref().filter(|_| !is_the_centres);
    Asset {
        entry,
        owners: owners.into_iter().map(|(account, percent)| Owner { account: account.clone(), percent }).collect(),
        in_service: hardware.nodes_in_service(day),
        under_warranty: hardware.nodes_under_warranty(day),
        yearly: terms.and_then(|terms| hardware.yearly(terms, day)),
        unit: terms.and_then(|terms| terms.unit.unwrap_or_else(|| policy.first_unit()).named()),
        ends: terms.map(|terms| hardware.ends(terms)),
        hardware: hardware.clone(),
    }
}

impl UseCase for api::ListHardware {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let AssetQuery { account, at } = self.query;
        let state = call.state();
        account.iter().try_for_each(|name| state.account(name).map(drop))?;
        let day = at.unwrap_or(call.today(&state));
        let is_wanted =
            |asset: &register::Asset| account.as_ref().is_none_or(|name| asset.owners.iter().any(|it| it.0 == name));
        let assets = register::assets(&state).into_iter().filter(|(_, asset)| is_wanted(asset));
        Ok(call.window()?.page_of_all(state.seq, assets.map(|(seq, asset)| (seq, describe(&state, seq, asset, day)))))
    }
}

impl UseCase for api::AddHardware {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        change(call, Command::AddHardware(self.name, Box::new(self.nodes)))
    }
}

impl UseCase for api::RemoveHardware {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        change(call, Command::RemoveHardware(self.name, self.order))
    }
}

fn change(call: &Call, command: Command) -> Result<HardwareChanged> {
    let Committed { recorded, entry, state } = call.commit(command)?;
    let entry = entry.ok_or_else(|| Error::internal("no hardware was recorded"))?;
    let seq = if let Some(Effect::Removed { asset, .. }) = entry.effect { asset } else { entry.seq };
    let (seq, asset) = register::find(&state, &Text::fitted(&seq.to_string()))?;
    let hardware = describe(&state, seq, asset, call.today(&state));
    Ok(HardwareChanged { recorded, hardware, warnings: warnings(call, &state, &entry) })
}

fn warnings(service: &Service, state: &State, entry: &Entry) -> Vec<String> {
    let day = state.today(service.engine.now().max(entry.effective_at));
    let of_account = |name: &AccountName| {
        let warnings =
            state.accounts.get(name).map(|account| register::warnings(state, account, day)).unwrap_or_default();
        warnings.into_iter().map(|warning| format!("{name}: {warning}")).collect::<Vec<_>>()
    };
    entry.accounts().filter(|name| **name != AccountName::ROOT).flat_map(of_account).collect()
}

impl UseCase for api::SellStorage {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Committed { recorded, entry, state } = call.commit(Command::SellStorage(self.name, self.sale))?;
        let Some(entry @ Entry { effect: Some(Effect::Storage(storage)), .. }) = &entry else {
            return Err(Error::internal("no storage was recorded"));
        };
        Ok(StorageSold { recorded, storage: storage.clone(), warnings: warnings(call, &state, entry) })
    }
}

impl UseCase for api::GetUtilisation {
    const AUDIENCE: Audience = INSPECTORS_TOO;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let window = call.window()?;
        let state = call.state();
        let days = self.days.or_lately(call.today(&state));
        let filter = Filter { from: Some(days.start), to: Some(days.end), ..Filter::default() };
        let (filter, sight) = call.scope().usage(&state, filter)?;
        let by = [Dimension::Day, Dimension::Partition, Dimension::GpuType];
        let answer = call.engine.usage_in_sight(&filter, &by, &sight)?;
        let used = Vec::from_iter(answer.value.rows_after(None).filter_map(|(keys, measures)| {
            let [day, partition, gpu_type] = keys.try_into().ok()?;
            Some(Used { day: day?.parse().ok()?, partition, gpu_type, measures })
        }));
        Ok(window.page_of_rows(answer.seq, utilisation(&state, &used, days, call.engine.now())))
    }
}
