//! An operation's types, in the terms of OpenAPI.

use utoipa::{
    IntoParams, ToSchema,
    openapi::{
        Ref, RefOr, Required, Schema,
        path::{Parameter, ParameterBuilder, ParameterIn},
    },
};

#[derive(Default)]
pub struct Description {
    pub parameters: Vec<Parameter>,
    /// With its media type.
    pub body: Option<(&'static str, RefOr<Schema>)>,
    /// None for a file.
    pub output: Option<RefOr<Schema>>,
    /// All that the others refer to, by name.
    pub schemas: Vec<(String, RefOr<Schema>)>,
}

/// Names the type within an `Option`.
pub trait Optional {
    type Value: ToSchema;
}

impl<T: ToSchema> Optional for Option<T> {
    type Value = T;
}

impl Description {
    pub fn path<T: ToSchema>(&mut self, name: &str, doc: &str) {
        let schema = self.schema::<T>(&T::name());
        self.parameter(ParameterIn::Path, name, doc, schema);
    }

    pub fn param<T: Optional>(&mut self, name: &str, doc: &str) {
        let schema = self.schema::<T::Value>(&T::Value::name());
        self.parameter(ParameterIn::Query, name, doc, schema);
    }

    pub fn query<T: IntoParams>(&mut self, _: &str, _: &str) {
        self.parameters.extend(T::into_params(|| None));
    }

    pub fn body<T: ToSchema>(&mut self, _: &str, _: &str) {
        self.body = Some(("application/json", self.schema::<T>(&T::name())));
    }

    pub fn text<T: ToSchema>(&mut self, _: &str, _: &str) {
        self.body = Some(("text/plain", T::schema()));
    }

    /// `Page<Account>` is named `Page_Account`.
    pub fn output<T: ToSchema>(&mut self, spelling: &str) {
        let words = spelling.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        self.output = Some(self.schema::<T>(&Vec::from_iter(words).join("_")));
    }

    pub fn parameter(&mut self, place: ParameterIn, name: &str, doc: &str, schema: RefOr<Schema>) {
        let required = if place == ParameterIn::Path { Required::True } else { Required::False };
        let parameter = ParameterBuilder::new().name(name).parameter_in(place).required(required).schema(Some(schema));
        self.parameters.push(parameter.description(Some(doc.trim()).filter(|doc| !doc.is_empty())).build());
    }

    /// The language's own types are written out, and ours are referred to.
    pub fn schema<T: ToSchema>(&mut self, name: &str) -> RefOr<Schema> {
        if name == "String" || name.starts_with(char::is_lowercase) {
            return T::schema();
        }
        self.schemas.push((name.into(), T::schema()));
        T::schemas(&mut self.schemas);
        Ref::from_schema_name(name).into()
    }
}
