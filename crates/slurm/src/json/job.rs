//! One job of `sacct --json`, from Slurm 21.08 on.

use std::fmt;

use hourbook_types::{Feed, Instant, RunRecord};
use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor},
};

use serde_json::value::RawValue;

use super::{
    scalar::{Scalar, shown_id},
    steps::measured,
};
use crate::{
    Options,
    fault::Fault,
    input::lossy,
    record::Record,
    time::{Times, is_placeholder},
    tres::Tres,
};

const MAX_RESOURCES: usize = 1_024;

/// None if the job never ran.
pub(super) fn read(bytes: &[u8], options: &Options) -> Result<Option<RunRecord>, Fault> {
    super::parse::<Job>(&lossy(bytes))?.report(options)
}

/// Declares an object of which every key may be missing.
macro_rules! object {
    ($type:ident { $($(#[$meta:meta])* $field:ident: $shape:ty),+ $(,)? }) => {
        #[derive(Default, Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        struct $type<'a> {
            $($(#[$meta])* $field: $shape),+
        }
    };
}

object!(Job {
    job_id: Scalar<'a>,
    array: Option<Array<'a>>,
    het: Option<Heterogeneous<'a>>,
    cluster: Scalar<'a>,
    account: Scalar<'a>,
    user: Scalar<'a>,
    association: Option<Association<'a>>,
    partition: Scalar<'a>,
    qos: Scalar<'a>,
    state: State<'a>,
    time: Time<'a>,
    tres: Option<Resources<'a>>,
    allocation_nodes: Scalar<'a>,
    nodes: Scalar<'a>,
    steps: Option<&'a RawValue>,
});
object!(Array { job_id: Scalar<'a>, task_id: Scalar<'a> });
object!(Heterogeneous { job_id: Scalar<'a>, job_offset: Scalar<'a> });
object!(Association { cluster: Scalar<'a>, account: Scalar<'a>, user: Scalar<'a> });
object!(State { current: Scalar<'a> });
object!(Time {
    submission: Scalar<'a>,
    start: Scalar<'a>,
    end: Scalar<'a>,
    elapsed: Scalar<'a>,
    suspended: Scalar<'a>,
    limit: Scalar<'a>,
    total: Option<&'a RawValue>,
});
object!(Resources { allocated: Option<Allocated<'a>> });

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Resource<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    name: Scalar<'a>,
    #[serde(default)]
    count: Scalar<'a>,
}

/// Keeps one more than the most, since a resource takes ten times the memory of its text.
#[derive(Default)]
struct Allocated<'a>(Vec<Resource<'a>>);

impl<'de: 'a, 'a> Deserialize<'de> for Allocated<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Allocated<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of resources")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(resource) = list.next_element::<Resource>()? {
            self.0.extend((self.0.len() <= MAX_RESOURCES).then_some(resource));
        }
        Ok(self)
    }
}

impl Job<'_> {
    fn report(self, options: &Options) -> Result<Option<RunRecord>, Fault> {
        let job = self.job_id.id("job_id")?.ok_or_else(|| Fault::missing("job_id"))?;
        let submit = instant("time.submission", &self.time.submission)?;
        let submit = submit.ok_or_else(|| Fault::missing("time.submission"))?;
        let Some(start) = instant("time.start", &self.time.start)? else {
            return Ok(None);
        };
        let (array, het) = (self.array.unwrap_or_default(), self.het.unwrap_or_default());
        let association = self.association.unwrap_or_default();
        let limit_minutes = self.time.limit.whole("time.limit").unwrap_or(None);
        let record = Record {
            feed: Feed::Sacct,
            cluster: &either(&self.cluster, &association.cluster).text(),
            job: Some(job),
            shown: shown_id([&array.job_id, &array.task_id], [&het.job_id, &het.job_offset])?,
            times: Times::exact(submit, start, instant("time.end", &self.time.end)?),
            elapsed_seconds: self.time.elapsed.whole("time.elapsed")?,
            suspended_seconds: self.time.suspended.whole("time.suspended").unwrap_or(None).unwrap_or(0),
            limit_seconds: limit_minutes.and_then(|minutes| minutes.checked_mul(60)),
            state: &self.state.current.text(),
            account: &either(&self.account, &association.account).text(),
            user: &either(&self.user, &association.user).text(),
            partition: &self.partition.text(),
            qos: &self.qos.text(),
            tres: allocation(&self.tres.and_then(|tres| tres.allocated).unwrap_or_default().0)?,
            cpus: None,
            nodes: self.allocation_nodes.whole("allocation_nodes").unwrap_or(None),
            node_list: &self.nodes.text(),
        };
        let mut report = record.report(options.cluster.as_ref(), options.now)?;
        report.iter_mut().for_each(|report| measured(self.time.total, self.steps).give_to(report));
        Ok(report)
    }
}

/// Old releases may name an account only in the association, and new ones leave it empty there.
fn either<'a, 'b>(own: &'a Scalar<'b>, associated: &'a Scalar<'b>) -> &'a Scalar<'b> {
    if own.text().is_empty() { associated } else { own }
}

fn instant(field: &str, value: &Scalar) -> Result<Option<Instant>, Fault> {
    let seconds = value.whole(field)?.map(|seconds| i64::try_from(seconds).unwrap_or(i64::MAX));
    let known = seconds.filter(|seconds| !is_placeholder(*seconds));
    let invalid = || Fault::invalid(field, &value.text(), "a time from 1970 to 2199");
    known.map(|seconds| Instant::from_epoch_seconds(seconds).ok_or_else(invalid)).transpose()
}

fn allocation(resources: &[Resource]) -> Result<Option<Tres>, Fault> {
    if resources.len() > MAX_RESOURCES {
        return Err(Fault::new("it was allocated over 1,024 kinds of resource; check Slurm's record"));
    }
    let mut tres = Tres::default();
    for Resource { kind, name, count } in resources {
        if let Some(count) = count.whole("a count in tres.allocated").transpose() {
            match &*name.text() {
                "" => tres.add(kind, || count)?,
                name => tres.add(&format!("{kind}/{name}"), || count)?,
            }
        }
    }
    Ok(Some(tres).filter(|_| !resources.is_empty()))
}
