//! What is owed, and payments and write-offs.

use axum::extract::Path;
use hourbook_api::{self as api, Options, PaymentRecord, PaymentSheet, Reversal};
use hourbook_app::{UseCase, fields, figures::totals};
use hourbook_reports::money::{Age, Receivable, ages};
use hourbook_rules::PaymentOrder;
use hourbook_types::{AccountName, Cents, Day};
use maud::{Markup, html};
use serde::Deserialize;

use super::{money, page, pasted};
use crate::{
    Filters, Heading, Pages, Sent, Shown, Trouble, Visitor, csv_file, in_path,
    kit::{
        Column, Field, Table, account_link, card, card_with, cells, counted, day, empty, or_dash, paging, tile, tiles,
        with_warnings,
    },
    sent::BACK_FIELD,
    staff::{Place, download_button, part_of},
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/finance/receivables", api::ListReceivables::AUDIENCE, receivables)
        .get("/finance/receivables.csv", api::ListReceivables::AUDIENCE, download)
        .get("/finance/payments", api::ListPayments::AUDIENCE, list)
        .post("/finance/payments", api::ImportPayments::AUDIENCE, import)
        .get("/finance/invoices/{number}/payments", api::ListPayments::AUDIENCE, of_invoice)
        .post("/finance/invoices/{number}/payments", api::RecordPayment::AUDIENCE, pay)
        .post("/finance/invoices/{number}/write-offs", api::WriteOff::AUDIENCE, write_off)
        .post("/finance/reversals", api::ReverseEntry::AUDIENCE, reverse)
}

pub(super) fn invoice_path(number: u64) -> String {
    format!("/finance/invoices/{number}/payments")
}

#[derive(Deserialize)]
struct Asked {
    at: Option<Day>,
    account: Option<AccountName>,
}

async fn receivables(
    visitor: Visitor,
    Filters(Asked { at, account }): Filters<Asked>,
    Filters(place): Filters<Place<usize>>,
) -> Shown {
    let owed = visitor.all(api::ListReceivables { at, account }).await?;
    let aged = ages(&owed);
    let sums = Age::ALL.iter().map(|age| {
        let sum = totals(aged.iter().map(|aged| (aged.currency, aged.by_age[*age as usize])));
        tile(age.title(), sum, if *age == Age::Current { "" } else { "overdue" })
    });
    let (shown, more) = part_of(&visitor, &owed, place);
    let rows = shown.iter().map(|it| {
        let name = html! { a href=(invoice_path(it.number)) { (it.kind.title()) " " (it.number) } };
        let amounts = [it.total, it.outstanding].map(|amount| format!("{} {}", money(amount), it.currency));
        cells![
            name,
            account_link(&it.account),
            or_dash(it.fund.as_ref()),
            day(it.due),
            it.days_overdue,
            amounts[0],
            amounts[1]
        ]
    });
    let columns = [
        ["Document", "Account", "Fund", "Due"].map(Column::Text).to_vec(),
        ["Days overdue", "Total", "Outstanding"].map(Column::Figure).into(),
    ];
    let table = Table::new("Receivables", &columns.concat())
        .rows(rows)
        .or(empty("Nothing is owed", "An invoice stands here from its month's close until it is paid."));
    let form = visitor
        .filter_form("/finance/receivables")
        .fields([Field::text("account", "Account"), Field::date("at", "At the end of")]);
    let file = format!("/finance/receivables.csv?{}", visitor.uri.query().unwrap_or_default());
    let body = html! {
        section.card.controls aria-label="What is shown" { (form.submit("Show")) }
        @if !owed.is_empty() { (tiles(sums)) }
        (card_with("Still owed", download_button(&file, "Download CSV"), html! { (table) (more) }))
    };
    Ok(page(&visitor, "Receivables", "Invoices that are not paid in full. Open one to record a payment.", body))
}

async fn download(visitor: Visitor, Filters(Asked { at, account }): Filters<Asked>) -> Shown {
    let owed = visitor.all(api::ListReceivables { at, account }).await?;
    let fields = fields!(Receivable: number, kind, account, fund, month, issued, due, currency, total, outstanding, days_overdue, age);
    csv_file("receivables", &fields, &owed)
}

async fn list(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let payments = place.page(&visitor, api::ListPayments { account: None, invoice: None }).await?;
    let hint = "The columns invoice, amount and date, or a bank's statement whose references name the invoices.";
    let others = Field::checkbox("skip_others", "Pass over money that names no invoice");
    let form = pasted::form(&visitor, "/finance/payments", hint, others, "Record the payments");
    let body = html! {
        @if visitor.may::<api::ImportPayments>() { (card("Record many payments", form)) }
        (card("Payments and write-offs, latest first", html! { (table(&visitor, &payments.items)) (paging(&visitor.uri, payments.next.as_deref())) }))
    };
    Ok(page(&visitor, "Payments", "Money that has come in for invoices.", body))
}

async fn import(visitor: Visitor, sent: Sent) -> Shown {
    let ((csv, reading), is_check) = (pasted::read(&sent)?, pasted::is_check(&sent));
    let sheet = PaymentSheet { csv, at: None, skip_others: sent.is_ticked("skip_others"), reading, reason: None };
    let taken = visitor.call_with(api::ImportPayments { sheet }, Options::dry_run(is_check)).await?;
    let sum = totals(taken.items.iter().map(|payment| (payment.currency, payment.amount)));
    let found =
        format!("{} for {sum}, beside {} recorded before", counted(taken.items.len(), "new payment"), taken.known);
    pasted::finish(&visitor, &sent, &found, &taken.warnings)
}

fn table(visitor: &Visitor, payments: &[PaymentRecord]) -> Markup {
    let rows = payments.iter().map(|it| {
        let what = if it.is_write_off { "Written off".into() } else { or_dash(it.reference.as_ref()) };
        let invoice = html! { a href=(invoice_path(it.invoice)) { "Invoice " (it.invoice) } };
        let undo = html! { @if let Some(entry) = it.entry { (reversal(visitor, entry)) } };
        cells![
            day(it.day),
            invoice,
            account_link(&it.account),
            what,
            format!("{} {}", money(it.amount), it.currency),
            undo
        ]
    });
    let names = ["Day", "For", "Account"].map(Column::Text);
    let columns = [&names[..], &[Column::Prose("Reference"), Column::Figure("Amount"), Column::Text("Entry")]].concat();
    Table::new("Payments", &columns).rows(rows).or(empty("No payments yet", "Each appears here as it is recorded."))
}

/// An entry's number, and a way to take it back for those who may.
pub(crate) fn reversal(visitor: &Visitor, entry: u64) -> Markup {
    let form =
        visitor.form("/finance/reversals").hidden("entry", entry).field(Field::text("reason", "Reason").required());
    html! {
        @if visitor.may::<api::ReverseEntry>() {
            (form.dangerous(format!("Take entry {entry} back, as if it had never been made?")).folded(format!("Reverse entry {entry}")).submit("Reverse"))
        } @else { (entry) }
    }
}

async fn reverse(visitor: Visitor, sent: Sent) -> Shown {
    let seq = sent.required("entry")?;
    let moved =
        visitor.call(api::ReverseEntry { seq, reversal: Reversal { reason: sent.required("reason")? } }).await?;
    let notice = with_warnings(format!("Entry {seq} no longer counts."), &moved.warnings);
    Ok(visitor.done(sent.text(BACK_FIELD).unwrap_or("/finance/payments"), notice))
}

async fn of_invoice(visitor: Visitor, Path(number): Path<String>) -> Shown {
    let number = in_path(&number)?;
    let invoice = visitor.call(api::GetInvoice { number }).await?.invoice;
    let payments = visitor.all(api::ListPayments { account: None, invoice: Some(number) }).await?;
    let owed = visitor.all(api::ListReceivables { at: None, account: Some(invoice.account.clone()) }).await?;
    let owed = owed.iter().find(|owed| owed.number == number);
    let (outstanding, sum) =
        (owed.map_or(Cents::ZERO, |owed| owed.outstanding), |amount| format!("{} {}", money(amount), invoice.currency));
    let due = html! { @if let Some(owed) = owed.filter(|_| outstanding > Cents::ZERO) { "Due on " (day(owed.due)) } };
    let amount =
        || Field::amount("amount", format!("Amount, {}", invoice.currency)).hint("If empty, all that is outstanding.");
    let payment = [amount(), Field::date("at", "Day").hint("If empty, today."), Field::text("reference", "Reference")];
    let verb = if outstanding < Cents::ZERO { "Record that it was paid out" } else { "Record the payment" };
    let loss = visitor
        .form(format!("/finance/invoices/{number}/write-offs"))
        .fields([amount(), Field::text("reason", "Reason").required()]);
    let forms = html! {
        (visitor.form(invoice_path(number)).fields(payment).in_a_row().submit(verb))
        (loss.in_a_row().dangerous(format!("Give up what is owed on invoice {number}?")).folded("Write it off instead").submit("Write off"))
    };
    let body = html! {
        (tiles([tile("Total", sum(invoice.total), html! { "Issued on " (day(invoice.issued)) }), tile("Outstanding", sum(outstanding), due)]))
        @if owed.is_some() && visitor.may::<api::RecordPayment>() { (card("Record a payment", forms)) }
        (card("Payments and write-offs", table(&visitor, &payments)))
    };
    let heading = Heading::new(format!("{} {number}", invoice.kind.title()))
        .under("Finance", "/finance")
        .under("Receivables", "/finance/receivables")
        .lead(html! { (account_link(&invoice.account)) ", " (invoice.month.in_words()) @if let Some(fund) = &invoice.fund { ", fund " (fund) } })
        .actions(html! {
            (download_button(&format!("/finance/invoices/{number}"), "Download PDF"))
            (download_button(&format!("/finance/invoices/{number}/jobs"), "Download its jobs (CSV)"))
        });
    Ok(visitor.page(heading, body))
}

fn order(sent: &Sent) -> Result<PaymentOrder, Trouble> {
    Ok(PaymentOrder {
        amount: sent.number("amount")?,
        at: sent.optional("at")?,
        reference: sent.optional("reference")?,
        reason: sent.optional("reason")?,
    })
}

async fn pay(visitor: Visitor, Path(number): Path<String>, sent: Sent) -> Shown {
    let paid = visitor.call(api::RecordPayment { number: in_path(&number)?, order: order(&sent)? }).await?;
    Ok(visitor.done(&invoice_path(paid.invoice), format!("Recorded {} {}.", money(paid.amount), paid.currency)))
}

async fn write_off(visitor: Visitor, Path(number): Path<String>, sent: Sent) -> Shown {
    let lost = visitor.call(api::WriteOff { number: in_path(&number)?, order: order(&sent)? }).await?;
    Ok(visitor.done(&invoice_path(lost.invoice), format!("Wrote off {} {}.", money(lost.amount), lost.currency)))
}
