//! A form that takes rows pasted from a spreadsheet or a CSV file, and can check them first.

use hourbook_api::{DateOrder, DecimalMark, Reading};
use maud::Markup;

use crate::{
    Sent, Shown, Trouble, Visitor,
    kit::{Field, sentence},
    sent::BACK_FIELD,
    sessions::Flash,
};

pub(super) fn form(visitor: &Visitor, action: &str, hint: &str, more: Field, words: &str) -> Markup {
    visitor
        .form(action)
        .fields(fields(hint))
        .field(more)
        .in_a_row()
        .or_button("check", true, "Only check them")
        .submit(words)
}

pub(crate) fn fields(hint: &str) -> [Field; 3] {
    let choice = |name, label, words: Vec<&str>| {
        Field::select(
            name,
            label,
            [("", "As the rows show")].into_iter().chain(words.into_iter().map(|word| (word, word))),
        )
    };
    [
        Field::textarea("csv", "Rows, with their headings", 6).required().hint(hint),
        choice("dates", "Order in dates", DateOrder::ALL.iter().map(|order| order.word()).collect()),
        choice("decimal", "Decimal mark", DecimalMark::ALL.iter().map(|mark| mark.word()).collect()),
    ]
}

pub(crate) fn read(sent: &Sent) -> Result<(String, Reading), Trouble> {
    let reading = Reading { dates: sent.optional("dates")?, decimal: sent.optional("decimal")?, ignore: Vec::new() };
    Ok((sent.untrimmed("csv").unwrap_or_default().into(), reading))
}

pub(super) fn is_check(sent: &Sent) -> bool {
    sent.is_ticked("check")
}

/// After a check, the form keeps its rows.
pub(super) fn finish(visitor: &Visitor, sent: &Sent, found: &str, warnings: &[String]) -> Shown {
    let (back, notes) = (
        sent.text(BACK_FIELD).unwrap_or("/finance"),
        String::from_iter(warnings.iter().map(|it| format!(" {}", sentence(it)))),
    );
    Ok(match is_check(sent) {
        true => {
            visitor.leave(back, Flash::Checked(sent.clone(), format!("Found {found}. Nothing is recorded yet.{notes}")))
        }
        false => visitor.done(back, format!("Recorded {found}.{notes}")),
    })
}
