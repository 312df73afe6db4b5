//! Usage by one dimension: its rows, what they are called, and where each leads.

use std::collections::BTreeMap;

use hourbook_api::{self as api, ProjectQuery, UsageItem};
use hourbook_reports::usage::{Dimension, Filter, Measures};
use hourbook_types::AccountName;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::{
    moved,
    question::{GROUPINGS, Question, name_of},
};
use crate::{Trouble, Visitor, kit::Field};

/// An item of usage by one of [`GROUPINGS`], by time, or by both.
pub struct Row {
    pub key: Option<String>,
    pub period: Option<String>,
    pub measures: Measures,
}

pub async fn usage(visitor: &Visitor, filter: &Filter, by: &[Dimension]) -> Result<Vec<Row>, Trouble> {
    let names = Some(Vec::from_iter(by.iter().map(|dimension| dimension.word())).join(","));
    let items = visitor.all(api::GetUsage { by: names, filter: filter.clone() }).await?;
    let key = |item: &UsageItem, is_time| {
        let dimension = by.iter().find(|it| matches!(it, Dimension::Month | Dimension::Day) == is_time)?;
        item.key(*dimension).map(str::to_owned)
    };
    Ok(items
        .iter()
        .map(|item| Row { key: key(item, false), period: key(item, true), measures: item.measures })
        .collect())
}

pub fn total(rows: &[Row]) -> Measures {
    let mut total = Measures::default();
    rows.iter().for_each(|row| total += &row.measures);
    total
}

pub struct Grouping {
    pub by: Dimension,
    /// Of projects by number, or of schools and departments by account.
    titles: BTreeMap<String, String>,
    has_projects: bool,
    /// Of the subtree in the filter: 0 for the centre, 1 for a school, and 2 for anything lower.
    depth: u8,
}

impl Grouping {
    /// By what the question says, or else by `usual`, or else by the level below its subtree.
    pub async fn of(visitor: &Visitor, question: &Question, usual: Option<Dimension>) -> Result<Self, Trouble> {
        let depth = match question.filter.subtree.as_ref().filter(|top| **top != AccountName::ROOT) {
            None => 0,
            Some(top) => {
                // The usage query says better what is wrong with a subtree.
                let account = visitor.call(api::GetAccount { name: top.clone() }).await;
                if account.is_ok_and(|account| account.parent == Some(AccountName::ROOT)) { 1 } else { 2 }
            }
        };
        let projects = api::ListProjects { query: ProjectQuery::default() };
        let any = visitor.first(1, projects.clone()).await?;
        let mut grouping =
            Self { by: Dimension::School, titles: BTreeMap::new(), has_projects: !any.items.is_empty(), depth };
        let below = [Dimension::School, Dimension::Department, grouping.below_department()][usize::from(depth)];
        grouping.by = question.by.or(usual).unwrap_or(below);
        if grouping.by == Dimension::Project {
            let projects = visitor.all(projects).await?.into_iter();
            grouping.titles = projects.map(|project| (project.number.to_string(), project.title.to_string())).collect();
        }
        if matches!(grouping.by, Dimension::School | Dimension::Department) {
            grouping.titles =
                visitor.offers.titles.iter().map(|(name, title)| (name.to_string(), title.to_string())).collect();
        }
        Ok(grouping)
    }

    fn below_department(&self) -> Dimension {
        if self.has_projects { Dimension::Project } else { Dimension::Account }
    }

    pub fn field(&self) -> Field {
        Field::select("by", "By", GROUPINGS).value(self.by)
    }

    /// As it stands within a sentence.
    pub fn noun(&self) -> String {
        let name = name_of(self.by);
        if matches!(self.by, Dimension::GpuType | Dimension::Qos) { name.into() } else { name.to_lowercase() }
    }

    pub fn name(&self, key: Option<&str>) -> String {
        match (key, key.and_then(|key| self.titles.get(key))) {
            (Some(number), Some(title)) if self.by == Dimension::Project => format!("{title} ({number})"),
            (Some(_), Some(title)) => title.clone(),
            (Some(key), None) => key.into(),
            (None, _) if self.by == Dimension::GpuType => "No GPU".into(),
            (None, _) => format!("No {}", self.noun()),
        }
    }

    /// The parameter that keeps to one row. There is none where the subtree already lies within the row.
    pub fn parameter(&self) -> Option<&'static str> {
        match self.by {
            Dimension::School => (self.depth < 1).then_some("subtree"),
            Dimension::Department => (self.depth < 2).then_some("subtree"),
            other => Some(other.word()),
        }
    }

    /// A row's name, as a link one level down in this view, and from a user to their jobs.
    pub fn link(&self, visitor: &Visitor, key: Option<&str>) -> Markup {
        let below = match self.by {
            Dimension::School => Some(Dimension::Department),
            Dimension::Department => Some(self.below_department()),
            Dimension::Project | Dimension::Account => Some(Dimension::User),
            Dimension::User => None,
            _ => Some(Dimension::Account),
        };
        let mut changes = vec![("by", below.map(Dimension::word))];
        changes.extend(self.parameter().map(|parameter| (parameter, key)));
        let path = if below.is_some() { visitor.uri.path() } else { "/explore/jobs" };
        html! {
            @if key.is_some() { a href=(moved(visitor, path, &changes)) { (self.name(key)) } }
            @else { span.muted { (self.name(key)) } }
        }
    }

    /// The fields that name a row in a download.
    pub fn key_fields(&self) -> Vec<&'static str> {
        [self.by.word()].into_iter().chain((self.by == Dimension::Project).then_some("title")).collect()
    }

    pub fn for_download(&self, Row { key, period, measures }: &Row) -> Value {
        let title = key.as_ref().and_then(|key| self.titles.get(key));
        let mut item = json!(measures);
        for (name, value) in
            [(self.by.word(), key.as_ref()), ("title", title), ("month", period.as_ref()), ("day", period.as_ref())]
        {
            item[name] = json!(value);
        }
        item
    }
}
