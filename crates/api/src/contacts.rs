//! People's names and addresses. They are kept outside the journal, so that they can be erased.

use std::fmt;

use hourbook_types::Text;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{
        self,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};
use utoipa::ToSchema;

use crate::{answers::Page, operation::operations};

operations! {
    tag = "people";

    /// Every contact, in order of login.
    ListContacts {} -> Page<Contact> = get("/v1/contacts").paged();

    /// Sets one contact or a list of them, all or none. Nothing enters the journal.
    SetContacts { body new: NewContacts } -> ContactsChanged = post("/v1/contacts").dry_run();

    /// Erases a person's contact and the record of what was sent to them. Safe to repeat.
    EraseContact { path name: Text } -> ContactsChanged = delete("/v1/contacts/{name}").dry_run();
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Contact {
    /// Their login.
    pub user: Text,
    #[serde(default)]
    pub name: Option<Text>,
    pub email: Text,
}

/// Each takes the place of any earlier contact of its login.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(untagged)]
pub enum NewContacts {
    One(Contact),
    Many(Vec<Contact>),
}

impl From<NewContacts> for Vec<Contact> {
    fn from(new: NewContacts) -> Self {
        match new {
            NewContacts::One(contact) => vec![contact],
            NewContacts::Many(contacts) => contacts,
        }
    }
}

/// A derived one would not say which field is wrong.
impl<'de> Deserialize<'de> for NewContacts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany;

        impl<'de> de::Visitor<'de> for OneOrMany {
            type Value = NewContacts;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a contact or a list of them")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<NewContacts, A::Error> {
                Contact::deserialize(MapAccessDeserializer::new(map)).map(NewContacts::One)
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<NewContacts, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(NewContacts::Many)
            }
        }

        deserializer.deserialize_any(OneOrMany)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ContactsChanged {
    /// How many were added, altered or erased.
    pub changed: usize,
    /// How many there are now.
    pub contacts: usize,
}
