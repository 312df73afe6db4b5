//! What an operation answers with: a value that is sent as JSON, or a file.

use std::{
    io,
    ops::Deref,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::description::Description;

const JSON: &str = "application/json";

pub trait Output: Send + 'static {
    fn into_file(self) -> File;
    /// `spelling` is the type as it was declared.
    fn describe(description: &mut Description, spelling: &str);
}

pub struct File {
    pub media_type: &'static str,
    /// To save it under.
    pub name: Option<String>,
    pub headers: Vec<(&'static str, String)>,
    pub content: Content,
}

pub enum Content {
    Whole(Bytes),
    /// An error means that what came before it is not the whole file.
    Stream(BoxStream<'static, io::Result<Vec<u8>>>),
}

impl File {
    pub fn new(media_type: &'static str, bytes: impl Into<Bytes>) -> Self {
        Self { media_type, name: None, headers: Vec::new(), content: Content::Whole(bytes.into()) }
    }
}

impl Output for File {
    fn into_file(self) -> File {
        self
    }

    fn describe(_: &mut Description, _: &str) {}
}

fn json(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("every answer has a JSON form").into()
}

impl<T: Serialize + ToSchema + Send + 'static> Output for T {
    fn into_file(self) -> File {
        File::new(JSON, json(&self))
    }

    fn describe(description: &mut Description, spelling: &str) {
        description.output::<T>(spelling);
    }
}

/// An answer that is given many times, and turned into JSON once.
#[derive(Clone, Deserialize)]
#[serde(from = "T")]
pub struct Cached<T>(Arc<(T, OnceLock<Bytes>)>);

impl<T> From<T> for Cached<T> {
    fn from(value: T) -> Self {
        Self(Arc::new((value, OnceLock::new())))
    }
}

impl<T> Deref for Cached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.0
    }
}

impl<T: Serialize + ToSchema + Send + Sync + 'static> Output for Cached<T> {
    fn into_file(self) -> File {
        File::new(JSON, self.0.1.get_or_init(|| json(&self.0.0)).clone())
    }

    fn describe(description: &mut Description, spelling: &str) {
        description.output::<T>(spelling.trim_start_matches("Cached"));
    }
}
