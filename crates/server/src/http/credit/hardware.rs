//! The hardware register, storage sales and utilisation.

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging, Recorded,
    hardware::{Asset, AssetQuery, Days, HardwareChanged, Owner, StorageSold},
};
use hourbook_app::service::Service;
use hourbook_reports::{
    usage::{Dimension, Filter},
    utilisation::{Used, Utilisation},
};
use hourbook_rules::{
    command::{Command, Nodes, RemoveNodes, StorageSale},
    entry::{Effect, Entry},
    register, state,
};
use hourbook_types::{
    calendar::Day,
    name::{AccountName, Text},
};
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Author, Body, Query, Scoped, Segment},
        paging::Window,
    },
    problem::Problem,
};

const DEFAULT_DAYS: i32 = 30;

pub fn routes() -> Routes {
    let resources = [
        routes!(list_hardware),
        routes!(add_hardware),
        routes!(remove_hardware),
        routes!(sell_storage),
        routes!(utilisation),
    ];
    resources.into_iter().fold(Routes::new(), Routes::routes)
}

fn describe(
    state: &state::State,
    entry: u64,
    register::Asset { hardware, owners }: register::Asset,
    day: Day,
) -> Asset {
    let is_the_centres = owners.iter().all(|(name, _)| **name == AccountName::ROOT);
    let terms = state.policies.on(hardware.starts).conversion.as_ref().filter(|_| !is_the_centres);
    Asset {
        entry,
        owners: owners.into_iter().map(|(account, percent)| Owner { account: account.clone(), percent }).collect(),
        in_service: hardware.nodes_in_service(day),
        under_warranty: hardware.nodes_under_warranty(day),
        yearly: terms.and_then(|terms| hardware.yearly(terms, day)),
        ends: terms.map(|terms| hardware.ends(terms)),
        hardware: hardware.clone(),
    }
}

/// The register, oldest entry first.
#[utoipa::path(get, path = "/v1/hardware", tag = "hardware", params(AssetQuery, Paging), responses((status = OK, body = Page<Asset>)))]
async fn list_hardware(
    State(service): Shared,
    Query((query, paging)): Query<(AssetQuery, Paging)>,
) -> Result<Json<Page<Asset>>, Problem> {
    let state = service.engine.state();
    query.account.iter().try_for_each(|name| state.account(name).map(drop))?;
    let day = query.at.unwrap_or(state.today(service.engine.now()));
    let is_wanted = |asset: &register::Asset| {
        query.account.as_ref().is_none_or(|name| asset.owners.iter().any(|owner| owner.0 == name))
    };
    let assets = register::assets(&state).into_iter().filter(|(_, asset)| is_wanted(asset));
    Ok(Json(
        Window::new(paging)?
            .page_of_all(state.seq, assets.map(|(seq, asset)| (seq, describe(&state, seq, asset, day)))),
    ))
}

fn warnings(service: &Service, entry: &Entry) -> Vec<String> {
    let state = service.engine.state();
    let day = state.today(service.engine.now().max(entry.effective_at));
    let of_account = |name: &AccountName| {
        let warnings =
            state.accounts.get(name).map(|account| register::warnings(&state, account, day)).unwrap_or_default();
        warnings.into_iter().map(|warning| format!("{name}: {warning}")).collect::<Vec<_>>()
    };
    entry.accounts().filter(|name| **name != AccountName::ROOT).flat_map(of_account).collect()
}

fn changed(service: &Service, (recorded, entry): (Recorded, Option<Entry>)) -> Result<Json<HardwareChanged>, Problem> {
    let entry = entry.ok_or_else(|| Problem::internal("no hardware was recorded"))?;
    let seq = if let Some(Effect::Removed { asset, .. }) = entry.effect { asset } else { entry.seq };
    let state = service.engine.state();
    let (seq, asset) = register::find(&state, &Text::fitted(&seq.to_string()))?;
    let hardware = describe(&state, seq, asset, state.today(service.engine.now()));
    Ok(Json(HardwareChanged { recorded, hardware, warnings: warnings(service, &entry) }))
}

/// Records nodes that an account has bought. The policy says what they earn.
#[utoipa::path(post, path = "/v1/accounts/{name}/hardware", tag = "hardware", params(("name" = AccountName, Path)), request_body = Nodes, responses((status = OK, body = HardwareChanged)))]
async fn add_hardware(
    State(service): Shared,
    Segment(name): Segment<AccountName>,
    author: Author,
    Body(nodes): Body<Box<Nodes>>,
) -> Result<Json<HardwareChanged>, Problem> {
    changed(&service, author.command(&service, Command::AddHardware(name, nodes)).await?)
}

/// Retires nodes, or returns them to their owner.
#[utoipa::path(post, path = "/v1/hardware/{name}/removals", tag = "hardware", params(("name" = Text, Path, description = "The asset's name or entry")), request_body = RemoveNodes, responses((status = OK, body = HardwareChanged)))]
async fn remove_hardware(
    State(service): Shared,
    Segment(asset): Segment<Text>,
    author: Author,
    Body(order): Body<RemoveNodes>,
) -> Result<Json<HardwareChanged>, Problem> {
    changed(&service, author.command(&service, Command::RemoveHardware(asset, order)).await?)
}

/// Records a sale of storage. It earns neither credit nor shares.
#[utoipa::path(post, path = "/v1/accounts/{name}/storage", tag = "hardware", params(("name" = AccountName, Path)), request_body = StorageSale, responses((status = OK, body = StorageSold)))]
async fn sell_storage(
    State(service): Shared,
    Segment(name): Segment<AccountName>,
    author: Author,
    Body(sale): Body<StorageSale>,
) -> Result<Json<StorageSold>, Problem> {
    match author.command(&service, Command::SellStorage(name, sale)).await? {
        (recorded, Some(ref entry @ Entry { effect: Some(Effect::Storage(ref storage)), .. })) => {
            Ok(Json(StorageSold { recorded, storage: storage.clone(), warnings: warnings(&service, entry) }))
        }
        _ => Err(Problem::internal("no storage was recorded")),
    }
}

/// What ended runs used, against the capacity that the policy or else the register gives.
#[utoipa::path(get, path = "/v1/utilisation", tag = "hardware", params(Days, Paging), responses((status = OK, body = Page<Utilisation>)))]
async fn utilisation(
    State(service): Shared,
    Scoped(scope): Scoped,
    Query((days, paging)): Query<(Days, Paging)>,
) -> Result<Json<Page<Utilisation>>, Problem> {
    let window = Window::new(paging)?;
    blocking(service, move |service| {
        let (state, now) = (service.engine.state(), service.engine.now());
        let to = days.to.unwrap_or(state.today(now).plus_days(1));
        let from = days.from.unwrap_or(to.plus_days(-DEFAULT_DAYS));
        let filter = Filter { from: Some(from), to: Some(to), ..Filter::default() };
        let (filter, sight) = scope.usage(&state, filter)?;
        let answer = service.engine.usage_in_sight(&filter, &[Dimension::Partition, Dimension::GpuType], &sight)?;
        let used = answer.value.into_iter().map(|mut row| Used {
            gpu_type: row.keys.pop().flatten(),
            partition: row.keys.pop().flatten(),
            measures: row.measures,
        });
        let rows = hourbook_reports::utilisation::utilisation(&state, &used.collect::<Vec<_>>(), from..to, now);
        Ok(Json(window.page_of_all(answer.seq, rows.into_iter().enumerate())))
    })
    .await
}
