//! The conditions and the order that a list is asked for.

use std::{cmp::Ordering, collections::BTreeSet, sync::OnceLock};

use hourbook_api::Shape;
use hourbook_types::{Day, JobId, spelling::quoted};
use rust_decimal::Decimal;
use serde_json::Value;
use wildmatch::WildMatch;

use crate::{Error, Result};

/// Of fields to sort by, and of conditions and their alternatives.
const MAX_TERMS: usize = 100;
/// An item lacks these unless they are true or known, so a whole page may be without them.
const OFTEN_LEFT_OUT: [&str; 2] = ["unit", "leeway"];

/// A field's value as it is compared. Amounts are text in JSON, and count as numbers.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// With the number of the task, for a job's id.
    Number(Decimal, u32),
    /// In lower case.
    Text(String),
}

impl Key {
    fn of_text(text: &str) -> Self {
        let number = Decimal::from_str_exact(text).ok().filter(|_| !text.contains('_'));
        match (number, text.parse()) {
            (_, Ok(JobId::Task(job, part) | JobId::Component(job, part))) => {
                Self::Number(job.into(), part.saturating_add(1))
            }
            (Some(number), _) => Self::Number(number, 0),
            _ => Self::Text(text.to_lowercase()),
        }
    }

    /// A day equals every time that it has in UTC.
    fn against(&self, bound: &Self) -> Ordering {
        match (self, bound) {
            (Self::Text(time), Self::Text(day))
                if time.strip_prefix(day).is_some_and(|rest| rest.starts_with('t')) && day.parse::<Day>().is_ok() =>
            {
                Ordering::Equal
            }
            _ => self.cmp(bound),
        }
    }

    /// A list or a map counts as its length, and a price as its amount.
    fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::String(text) => Self::of_text(text),
            Value::Number(number) => Self::Number(number.as_f64().and_then(|it| it.try_into().ok())?, 0),
            Value::Bool(truth) => Self::Text(truth.to_string()),
            Value::Object(fields) if fields.contains_key("currency") => return Self::of(fields.get("amount")?),
            Value::Object(fields) => Self::Number(fields.len().into(), 0),
            Value::Array(items) => Self::Number(items.len().into(), 0),
        })
    }
}

struct Condition {
    field: String,
    test: Test,
}

enum Test {
    /// With whether it is to hold, or to fail.
    OneOf(Vec<(String, WildMatch)>, bool),
    Compares(Key, &'static [Ordering]),
}

pub struct Terms {
    /// Each with whether the greatest come first.
    sort: Vec<(String, bool)>,
    conditions: Vec<Condition>,
    /// Set once the fields have been held against a page that has items.
    is_checked: OnceLock<()>,
}

impl Terms {
    pub fn parse(Shape { sort, conditions, .. }: &Shape) -> Result<Self> {
        let field = |name: &str| name.trim().to_lowercase().replace(['-', ' '], "_");
        let sort = sort.iter().flat_map(|names| names.split(',')).map(str::trim).filter(|name| !name.is_empty());
        let sort = sort.map(|name| (field(name.trim_start_matches(['-', '+'])), name.starts_with('-')));
        let given = conditions.as_deref().unwrap_or_default();
        let conditions = given.split(';').filter(|text| !text.trim().is_empty()).map(|text| {
            let wrong =
                || Error::field("where", format!("{} is no condition; write one such as cpus>=64", quoted(text)));
            let (name, rest) = text.split_at(text.find(['=', '!', '<', '>']).ok_or_else(wrong)?);
            let value = rest.trim_start_matches(['=', '!', '<', '>']);
            Ok(Condition {
                field: field(name),
                test: Test::parse(&rest[..rest.len() - value.len()], value.trim()).ok_or_else(wrong)?,
            })
        });
        let sort = Vec::from_iter(sort);
        if sort.len() + given.matches([';', ',', '*']).count() > MAX_TERMS {
            return Err(Error::field("where", format!("give {MAX_TERMS} fields and values at most")));
        }
        Ok(Self { sort, conditions: conditions.collect::<Result<_>>()?, is_checked: OnceLock::new() })
    }

    pub fn sorts(&self) -> bool {
        !self.sort.is_empty()
    }

    /// Passed over, a misspelt field would give a list that looks like an answer.
    pub fn check(&self, items: &[Value]) -> Result<()> {
        if items.is_empty() || self.is_checked.set(()).is_err() {
            return Ok(());
        }
        let known = BTreeSet::from_iter(items.iter().filter_map(Value::as_object).flat_map(|item| item.keys()));
        let known = Vec::from_iter(known.into_iter().map(String::as_str));
        let named = self.sort.iter().map(|(field, _)| ("sort", field));
        for (parameter, field) in named.chain(self.conditions.iter().map(|it| ("where", &it.field))) {
            if !known.contains(&field.as_str()) && !OFTEN_LEFT_OUT.contains(&field.as_str()) {
                let remedy = format!("this list has no field {}; it has {}", quoted(field), known.join(", "));
                return Err(Error::field(parameter, remedy));
            }
        }
        for Condition { field, test } in &self.conditions {
            let mut values = items.iter().filter_map(|item| Key::of(&item[field])).peekable();
            let has_numbers = values.peek().is_some() && values.all(|value| matches!(value, Key::Number(..)));
            if has_numbers && matches!(test, Test::Compares(Key::Text(_), _)) {
                return Err(Error::field("where", format!("{field} is a number; write one such as 1200.5")));
            }
        }
        Ok(())
    }

    pub fn admits(&self, item: &Value) -> bool {
        self.conditions.iter().all(|Condition { field, test }| match test {
            Test::OneOf(wanted, holds) => wanted.iter().any(|wanted| is(&item[field], wanted)) == *holds,
            Test::Compares(bound, passing) => {
                Key::of(&item[field]).is_some_and(|key| passing.contains(&key.against(bound)))
            }
        })
    }

    pub fn sort_key(&self, item: &Value) -> Vec<Option<Key>> {
        self.sort.iter().map(|(field, _)| Key::of(&item[field])).collect()
    }

    pub fn order(&self, one: &[Option<Key>], other: &[Option<Key>]) -> Ordering {
        let each = one.iter().zip(other).zip(&self.sort).map(|((one, other), (_, is_reversed))| {
            let nulls_last = one.is_none().cmp(&other.is_none());
            nulls_last.then(if *is_reversed { other.cmp(one) } else { one.cmp(other) })
        });
        each.fold(Ordering::Equal, Ordering::then)
    }
}

impl Test {
    fn parse(sign: &str, value: &str) -> Option<Self> {
        use Ordering::{Equal, Greater, Less};
        let passing: &[Ordering] = match sign {
            "=" | "==" | "!=" => {
                let each = value.split(',').map(|one| (one.trim().into(), WildMatch::new_case_insensitive(one.trim())));
                return Some(Self::OneOf(each.collect(), sign != "!="));
            }
            "<" => &[Less],
            "<=" => &[Less, Equal],
            ">" => &[Greater],
            ">=" => &[Greater, Equal],
            _ => return None,
        };
        (!value.is_empty()).then(|| Self::Compares(Key::of_text(value), passing))
    }
}

/// A list is what any of its items is, and a map what any of its keys is.
fn is(value: &Value, wanted @ (text, pattern): &(String, WildMatch)) -> bool {
    let is_word = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match value {
        Value::Null => is_word(&["", "-", "no", "false"]),
        Value::Bool(truth) => is_word(if *truth { &["yes", "true"] } else { &["no", "false"] }),
        Value::String(own) if pattern.matches(own) => true,
        Value::Array(items) if items.iter().any(|item| is(item, wanted)) => true,
        Value::Object(fields) if fields.keys().any(|key| pattern.matches(key)) => true,
        _ => Key::of(value).is_some_and(|key| key.against(&Key::of_text(text)).is_eq()),
    }
}
