//! Every operation with its use case. Their types end here, so that one handler serves them all.

use std::{marker::PhantomData, sync::LazyLock};

use hourbook_api::{
    File, Spec,
    wire::{Description, Incoming, Malformed},
};
use hourbook_app::{Call, Load, Result, UseCase, access::Audience};
use utoipa::{
    IntoParams,
    openapi::{ObjectBuilder, Type, path::ParameterIn},
};

pub static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let mut routes = Vec::new();
    // Called by way of the trait, so that the compiler names an operation which lacks its use case.
    <hourbook_api::All as Routes>::add_to(&mut routes);
    routes
});

pub struct Route {
    pub spec: &'static Spec,
    pub audience: Audience,
    pub(super) load: Load,
    pub(super) read: fn(&Incoming) -> Result<Job, Malformed>,
    pub(super) description: LazyLock<Description>,
}

/// An operation whose input has been read.
pub(super) struct Job {
    pub load: Load,
    pub work: Work,
}

type Work = Box<dyn FnOnce(&Call) -> Result<File> + Send>;

trait Routes {
    fn add_to(routes: &mut Vec<Route>);
}

impl Routes for () {
    fn add_to(_: &mut Vec<Route>) {}
}

impl<First: Routes, Rest: Routes> Routes for (First, Rest) {
    fn add_to(routes: &mut Vec<Route>) {
        First::add_to(routes);
        Rest::add_to(routes);
    }
}

impl<U: UseCase> Routes for PhantomData<U> {
    fn add_to(routes: &mut Vec<Route>) {
        let description: LazyLock<_> = LazyLock::new(|| describe(&U::SPEC, U::describe));
        routes.push(Route { spec: &U::SPEC, audience: U::AUDIENCE, load: U::LOAD, read: read::<U>, description });
    }
}

fn read<U: UseCase>(request: &Incoming) -> Result<Job, Malformed> {
    let operation = U::read(request)?;
    Ok(Job { load: operation.load(), work: Box::new(|call| call.file_of(operation)) })
}

/// The operation's own fields, and then the options that it takes.
fn describe(spec: &Spec, fields: fn(&mut Description)) -> Description {
    let mut description = Description::default();
    fields(&mut description);
    if spec.takes_dry_run {
        description.param::<Option<bool>>("dry_run", "Says what would happen, and changes nothing.");
    }
    if formats(spec).len() > 1 {
        let words = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(formats(spec)));
        let doc = "JSON, if left out. A file comes whole, not in pages.";
        description.parameter(ParameterIn::Query, "format", doc, words.into());
    }
    if spec.is_paged {
        description.parameters.extend(hourbook_api::Paging::into_params(|| None));
    }
    if spec.is_list() {
        description.parameters.extend(hourbook_api::Shape::into_params(|| None));
    }
    description
}

/// The words that its parameter `format` takes.
pub(super) fn formats(spec: &Spec) -> Vec<&'static str> {
    let own = spec.file_format.map(|format| format.word);
    let mut words = Vec::from_iter(["json"].into_iter().chain(own).chain(spec.is_list().then_some("csv")));
    words.dedup();
    words
}
