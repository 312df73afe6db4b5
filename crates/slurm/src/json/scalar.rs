//! One value, in whichever shape a release of Slurm gives it.

use std::{borrow::Cow, fmt};

use hourbook_types::JobId;
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};

use crate::{fault::Fault, number};

#[derive(Default)]
pub(super) enum Scalar<'a> {
    /// Missing, null, or a number that is unset or infinite.
    #[default]
    Absent,
    Whole(u64),
    /// A list of words is joined by commas. Negative and fractional numbers are spelt out.
    Text(Cow<'a, str>),
}

impl Scalar<'_> {
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Absent => "".into(),
            Self::Whole(number) => number.to_string().into(),
            Self::Text(text) => text.trim_ascii().into(),
        }
    }

    pub fn whole(&self, field: &str) -> Result<Option<u64>, Fault> {
        match self {
            Self::Whole(number) => Ok(Some(*number)),
            _ => match &*self.text() {
                // -2 is `NO_VAL` read as signed.
                "" | "-2" => Ok(None),
                text => number::whole(text).map(Some).ok_or_else(|| Fault::invalid(field, text, "a whole number")),
            },
        }
    }

    /// None too for `NO_VAL`, which is how old releases say that there is none.
    pub fn id(&self, field: &str) -> Result<Option<u32>, Fault> {
        let id = self.whole(field)?.map(u32::try_from).transpose();
        Ok(id.map_err(|_| Fault::invalid(field, &self.text(), "a job id"))?.filter(|id| *id < u32::MAX - 1))
    }
}

/// The id of a task or a component. A job that is neither has 0 for the array's id and the leader's.
pub(super) fn shown_id(array: [&Scalar; 2], heterogeneous: [&Scalar; 2]) -> Result<Option<JobId>, Fault> {
    let pair = |[job, part]: [&Scalar; 2], field| -> Result<_, Fault> {
        Ok(job.id(field)?.filter(|job| *job != 0).zip(part.id(field)?))
    };
    let task = pair(array, "the array's id or task")?.map(|(job, task)| JobId::Task(job, task));
    let component = pair(heterogeneous, "the heterogeneous job's id or offset")?;
    Ok(task.or(component.map(|(job, offset)| JobId::Component(job, offset))))
}

impl<'de: 'a, 'a> Deserialize<'de> for Scalar<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyShape)
    }
}

struct AnyShape;

impl<'de> Visitor<'de> for AnyShape {
    type Value = Scalar<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, a text or a list of words")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(Scalar::Absent)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Scalar::Whole(number))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Scalar::Text(text.into()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Scalar::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut words: A) -> Result<Self::Value, A::Error> {
        let mut joined = words.next_element::<String>()?.unwrap_or_default();
        while let Some(word) = words.next_element::<String>()? {
            joined.extend([",", &word]);
        }
        Ok(Scalar::Text(joined.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        #[derive(Deserialize)]
        struct Number<'a> {
            set: Option<bool>,
            infinite: Option<bool>,
            #[serde(borrow, default)]
            number: Scalar<'a>,
        }
        let Number { set, infinite, number } = Number::deserialize(MapAccessDeserializer::new(map))?;
        Ok(if set == Some(false) || infinite == Some(true) { Scalar::Absent } else { number })
    }
}
