//! Runs use cases as the visitor, so that their permissions and scope decide all that a page shows.

use std::str::FromStr;

use hourbook_api::{self as api, MAX_PAGE_ITEMS, Method, Options, Page};
use hourbook_app::{Call, UseCase, access::Identity};
use hourbook_reports::usage::{Dimension, Filter, Measures};
use hourbook_server::http::send_file;

use super::{Portal, Shown, Trouble, Visitor};

impl Visitor {
    pub async fn call<U: UseCase>(&self, operation: U) -> Result<U::Output, Trouble> {
        self.call_with(operation, Options::default()).await
    }

    pub async fn call_with<U: UseCase>(&self, operation: U, options: Options) -> Result<U::Output, Trouble> {
        let mut call = self.portal.admit::<U>(&self.session.identity).await?;
        call.options = options;
        if let Some(key) = (U::SPEC.method != Method::Get).then(|| self.next_idempotency_key()).flatten() {
            call.set_idempotency_key(key);
        }
        Ok(call.run(operation).await?)
    }

    /// For a write that is safe to repeat by its content.
    pub async fn call_without_key<U: UseCase>(&self, operation: U, options: Options) -> Result<U::Output, Trouble> {
        let mut call = self.portal.admit::<U>(&self.session.identity).await?;
        call.options = options;
        Ok(call.run(operation).await?)
    }

    /// The first `limit` items of a list.
    pub async fn first<U: UseCase>(&self, limit: usize, operation: U) -> Result<U::Output, Trouble> {
        self.call_with(operation, Options::page(None, limit)).await
    }

    /// A list to its end.
    pub async fn all<T>(&self, operation: impl UseCase<Output = Page<T>>) -> Result<Vec<T>, Trouble> {
        let mut items = Vec::new();
        let mut cursor = None;
        loop {
            let page = self.call_with(operation.clone(), Options::page(cursor, MAX_PAGE_ITEMS)).await?;
            items.extend(page.items);
            let Some(next) = page.next else { return Ok(items) };
            cursor = Some(next);
        }
    }

    /// Usage by one dimension, whose keys are of the type `K`. Runs that lack the key are left out.
    pub async fn usage_by<K: FromStr>(&self, by: Dimension, filter: Filter) -> Result<Vec<(K, Measures)>, Trouble> {
        let items = self.all(api::GetUsage { by: Some(by.to_string()), filter }).await?;
        Ok(items.iter().filter_map(|item| Some((item.key(by)?.parse().ok()?, item.measures))).collect())
    }

    /// The operation's file.
    pub async fn download<U: UseCase>(&self, operation: U) -> Shown {
        let mut call = self.portal.admit::<U>(&self.session.identity).await?;
        call.options.as_file = U::SPEC.file_format.is_some();
        let place = call.place.clone();
        Ok(send_file(call.perform(operation.load(), |call| call.file_of(operation)).await?, place).await?)
    }
}

impl Portal {
    /// Who the caller is is worked out anew each time, so that a long download ends with their right to it.
    pub(super) async fn admit<U: UseCase>(&self, identity: &Identity) -> Result<Call, Trouble> {
        let caller = self.caller(identity).ok_or_else(Trouble::signed_out)?;
        Ok(Call::admit(&self.service, &caller, (&U::SPEC, U::AUDIENCE, U::LOAD)).await?)
    }
}
