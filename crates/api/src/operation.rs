//! How an operation is declared. The router, the OpenAPI description and the client are all made from that.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, openapi::Type};

use crate::{
    errors::ErrorCode,
    wire::{Description, Incoming, Malformed, Outgoing, Output},
};

/// Of a body, unless its operation allows more. A policy, the largest, may have half of it.
const MAX_BODY_BYTES: u64 = 2 << 20;

/// One thing that can be asked of the bank. A value of the type holds its input. Only [`operations!`] implements it.
pub trait Operation: Sized + Send + 'static {
    type Output: Output;
    const SPEC: Spec;

    fn write(&self, request: &mut Outgoing);
    fn read(request: &Incoming) -> Result<Self, Malformed>;
    fn describe(description: &mut Description);
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method {
    Get,
    Post,
    Delete,
}

impl Method {
    pub fn word(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Delete => "DELETE",
        }
    }
}

/// A form that an answer has beside JSON: its word for the parameter `format`, and its media type.
#[derive(Debug, Clone, Copy)]
pub struct FileFormat {
    pub word: &'static str,
    pub media_type: &'static str,
}

pub const PDF: FileFormat = FileFormat { word: "pdf", media_type: "application/pdf" };
pub const CSV: FileFormat = FileFormat { word: "csv", media_type: "text/csv" };

/// Of an answer: its name, its type and what it says.
pub(crate) type Header = (&'static str, Type, &'static str);

/// All of an operation but its types.
#[derive(Clone, Copy)]
pub struct Spec {
    pub method: Method,
    /// With at most one `{parameter}`.
    pub path: &'static str,
    pub name: &'static str,
    /// What generated clients call it, if that is not `name` in snake case.
    pub id: Option<&'static str>,
    pub tag: &'static str,
    pub doc: &'static str,
    pub is_paged: bool,
    pub takes_dry_run: bool,
    /// It is posted only because its input is long.
    only_asks: bool,
    pub takes_files: bool,
    pub file_format: Option<FileFormat>,
    /// Of an output that is a [`File`](crate::File).
    pub media_types: &'static [&'static str],
    pub headers: &'static [Header],
    pub max_body_bytes: u64,
    own_errors: &'static [ErrorCode],
}

pub const fn get(path: &'static str) -> Spec {
    Spec {
        method: Method::Get,
        path,
        name: "",
        id: None,
        tag: "",
        doc: "",
        is_paged: false,
        takes_dry_run: false,
        only_asks: false,
        takes_files: false,
        file_format: None,
        media_types: &[],
        headers: &[],
        max_body_bytes: MAX_BODY_BYTES,
        own_errors: &[],
    }
}

pub(crate) const fn post(path: &'static str) -> Spec {
    Spec { method: Method::Post, ..get(path) }
}

pub(crate) const fn delete(path: &'static str) -> Spec {
    Spec { method: Method::Delete, ..get(path) }
}

impl Spec {
    pub const fn named(self, tag: &'static str, name: &'static str, doc: &'static str) -> Self {
        Self { tag, name, doc, ..self }
    }

    pub(crate) const fn id(self, id: &'static str) -> Self {
        Self { id: Some(id), ..self }
    }

    pub(crate) const fn paged(self) -> Self {
        Self { is_paged: true, ..self }
    }

    pub(crate) const fn dry_run(self) -> Self {
        Self { takes_dry_run: true, ..self }
    }

    pub(crate) const fn only_asks(self) -> Self {
        Self { only_asks: true, ..self }
    }

    pub fn writes(&self) -> bool {
        self.method != Method::Get && !self.only_asks
    }

    /// The body is a form of files, which the service spools.
    pub(crate) const fn files(self) -> Self {
        Self { takes_files: true, ..self }
    }

    pub(crate) const fn also_as(self, format: FileFormat) -> Self {
        Self { file_format: Some(format), ..self }
    }

    pub const fn gives(self, media_types: &'static [&'static str]) -> Self {
        Self { media_types, ..self }
    }

    pub(crate) const fn headers(self, headers: &'static [Header]) -> Self {
        Self { headers, ..self }
    }

    pub(crate) const fn max_body(self, max_body_bytes: u64) -> Self {
        Self { max_body_bytes, ..self }
    }

    /// Those that it gives beyond what every read, or every write, may.
    pub(crate) const fn errors(self, own_errors: &'static [ErrorCode]) -> Self {
        Self { own_errors, ..self }
    }

    /// Whether it is a list that takes a [`Shape`], and can be had as CSV.
    pub fn is_list(&self) -> bool {
        self.is_paged && self.method == Method::Get
    }

    pub fn error_codes(&self) -> impl Iterator<Item = ErrorCode> {
        use ErrorCode::*;
        let of_all = [BadRequest, Unauthenticated, Forbidden, InvalidField, TooManyRequests, Unavailable, Internal];
        let of_writes = [Conflict, IdempotencyKeyReused, ReadOnly, TooLarge, WrongMediaType, InvalidInput, DiskFull];
        let writes = self.method != Method::Get;
        self.own_errors.iter().copied().chain(of_all).chain(of_writes.into_iter().filter(move |_| writes))
    }
}

/// What many operations take alike. An operation's [`Spec`] says which of these it does.
#[derive(Debug, Default, Clone)]
pub struct Options {
    pub paging: Paging,
    pub shape: Shape,
    pub dry_run: bool,
    /// Asks for the operation's [`FileFormat`].
    pub as_file: bool,
    /// Asks for a whole list as CSV.
    pub as_csv: bool,
}

impl Options {
    pub fn page(cursor: Option<String>, limit: usize) -> Self {
        Self { paging: Paging { cursor, limit: Some(limit) }, ..Self::default() }
    }

    pub fn dry_run(dry_run: bool) -> Self {
        Self { dry_run, ..Self::default() }
    }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// From 1 to 10,000; 1,000 if left out.
    #[param(minimum = 1, maximum = 10_000)]
    pub limit: Option<usize>,
}

impl Shape {
    /// The most items that a page of such a list may have.
    pub fn page_items(&self) -> usize {
        if *self == Self::default() { crate::MAX_PAGE_ITEMS } else { crate::MAX_SHAPED_ITEMS }
    }
}

/// What any list can be asked, by the fields of its items.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Shape {
    /// Fields, joined by commas. One with a minus before it puts the greatest first. Nulls come last.
    pub sort: Option<String>,
    /// Only the first so many items, up to 100,000.
    #[param(minimum = 1, maximum = 100_000)]
    pub top: Option<usize>,
    /// Conditions, joined by semicolons: a field, one of `=`, `!=`, `<`, `<=`, `>` and `>=`, and a value. After the first
    /// two, the value may have `*` for any text and commas between alternatives, and an empty one stands for null.
    #[serde(rename = "where")]
    pub conditions: Option<String>,
}

/// A list of types, as nested pairs.
macro_rules! type_list {
    () => { () };
    ($first:ty $(, $rest:ty)*) => { ($first, $crate::operation::type_list!($($rest),*)) };
}

/// Declares the operations of one file, under their OpenAPI tag. Each field begins with where it goes in a request:
/// `path`, `param` (optional, in the query), `query` (a struct of parameters), `body` (JSON) or `text` (a plain body).
macro_rules! operations {
    (tag = $tag:literal; $(
        $(#[doc = $doc:literal])+
        $name:ident { $($(#[doc = $field_doc:literal])* $place:ident $field:ident: $type:ty),* $(,)? } -> $output:ty
            = $spec:expr;
    )+) => {
        pub(crate) type Operations = $crate::operation::type_list!($(std::marker::PhantomData<$name>),+);
        $(
            $(#[doc = $doc])+
            #[derive(Debug, Clone)]
            pub struct $name { $($(#[doc = $field_doc])* pub $field: $type),* }

            #[allow(unused_variables, reason = "some operations have no input")]
            impl $crate::operation::Operation for $name {
                type Output = $output;
                const SPEC: $crate::operation::Spec = {
                    #[allow(unused_imports, reason = "each declaration uses a few of these")]
                    use $crate::{errors::ErrorCode::*, operation::{CSV, PDF, delete, get, post}};
                    $spec.named($tag, stringify!($name), concat!($($doc, "\n"),+))
                };

                fn write(&self, request: &mut $crate::wire::Outgoing) {
                    $(request.$place(stringify!($field), &self.$field);)*
                }

                fn read(request: &$crate::wire::Incoming) -> Result<Self, $crate::wire::Malformed> {
                    Ok(Self { $($field: request.$place(stringify!($field))?),* })
                }

                fn describe(description: &mut $crate::wire::Description) {
                    $(description.$place::<$type>(stringify!($field), concat!($($field_doc),*));)*
                    <$output as $crate::wire::Output>::describe(description, stringify!($output));
                }
            }
        )+
    };
}

pub(crate) use {operations, type_list};
