//! Statements and receipts, as JSON or PDF.

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use hourbook_api::statements::{AsOf, DrawnFrom, DrawnStatement, Form, InForm, Period, Receipt};
use hourbook_app::{papers, service::Service};
use hourbook_engine::Engine;
use hourbook_print::Document;
use hourbook_rules::{
    command::Command,
    credit::{lots::Expiry, settling::unsettled},
    entry::Effect,
};
use hourbook_types::name::AccountName;
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Query, Scoped, Segment},
        journal::entries::{JOURNAL_READERS, check_exists},
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_statement)).routes(routes!(get_receipt))
}

pub(super) fn pdf(name: &str, document: Document) -> Response {
    let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "-");
    let disposition = format!("attachment; filename=\"{name}.pdf\"");
    ([(header::CONTENT_TYPE, "application/pdf".into()), (header::CONTENT_DISPOSITION, disposition)], document.pdf())
        .into_response()
}

pub(super) fn drawn_from(engine: &Engine, size: u64) -> Result<DrawnFrom, Problem> {
    Ok(DrawnFrom { ledger: engine.state().ledger, size, root: engine.head_at(size)?.root.to_string() })
}

/// What was booked on an account in a period. That of closed months never changes.
#[utoipa::path(get, path = "/v1/accounts/{name}/statement", tag = "finance", params(("name" = AccountName, Path), Period, AsOf, InForm), responses((status = OK, content((DrawnStatement = "application/json"), (String = "application/pdf")))))]
async fn get_statement(
    State(service): Shared,
    Scoped(scope): Scoped,
    Segment(name): Segment<AccountName>,
    Query((Period { from, to }, AsOf { as_of }, InForm { format })): Query<(Period, AsOf, InForm)>,
) -> Result<Response, Problem> {
    scope.check_account(&service.engine.state(), &name)?;
    let turn = JOURNAL_READERS.acquire().await.map_err(Problem::internal)?;
    blocking(service, move |Service { engine, .. }| {
        let (_turn, (statement, pin, policy), state) =
            (turn, engine.statement(&name, from..to, as_of)?, engine.state());
        let last = to.plus_days(-1).min(state.today(engine.now()));
        let is_behind = !pin.is_closed
            && as_of.is_none()
            && !unsettled(state.account(state.resolve(&name))?, &state.policies, last).is_empty();
        let warning = "some grants or lapses of this time are not posted yet; `hourbook reallocate` posts them";
        let drawn = DrawnStatement {
            seq: pin.seq,
            is_closed: pin.is_closed,
            checkpoint: drawn_from(engine, pin.seq)?,
            statement,
            warnings: Vec::from_iter(is_behind.then(|| warning.into())),
        };
        Ok(match format.unwrap_or_default() {
            Form::Json => Json(drawn).into_response(),
            Form::Pdf => pdf(&format!("statement-{name}-{from}"), papers::issued(&policy, papers::statement(&drawn))),
        })
    })
    .await
}

/// The receipt for a purchase of credit, by its entry.
#[utoipa::path(get, path = "/v1/entries/{seq}/receipt", tag = "finance", params(("seq" = u64, Path), InForm), responses((status = OK, content((Receipt = "application/json"), (String = "application/pdf")))))]
async fn get_receipt(
    State(service): Shared,
    Segment(seq): Segment<u64>,
    Query((InForm { format },)): Query<(InForm,)>,
) -> Result<Response, Problem> {
    blocking(service, move |Service { engine, .. }| {
        check_exists(engine, seq)?;
        let (entry, state) = (engine.entry(seq)?, engine.state());
        let (Command::Purchase(account, order), Some(Effect::Deposit(deposit))) = (entry.facts, entry.effect) else {
            let remedy = format!("entry {seq} is no sale of credit; `hourbook entries --kind purchase` lists those");
            return Err(Problem::new(StatusCode::NOT_FOUND, remedy));
        };
        let family = state.account(state.resolve(&account))?.family();
        let receipt = Receipt {
            entry: seq,
            account,
            recorded_at: entry.recorded_at,
            actor: entry.actor,
            amount: deposit.amount,
            price: deposit.price,
            fund: order.fund,
            order: order.order,
            starts: deposit.starts,
            expires: if let Expiry::On(day) = deposit.expiry { Some(day) } else { None },
            is_reversed: family.iter().all(|member| !member.deposits.contains_key(&seq)),
            checkpoint: drawn_from(engine, seq)?,
        };
        let policy = state.policies.on(deposit.starts);
        Ok(match format.unwrap_or_default() {
            Form::Json => Json(receipt).into_response(),
            Form::Pdf => pdf(&format!("receipt-{seq}"), papers::issued(policy, papers::receipt(&receipt))),
        })
    })
    .await
}
