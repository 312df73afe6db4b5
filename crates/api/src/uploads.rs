//! Sends files to import. The blocking client would pass them between threads 8 KiB at a time, which takes about as
//! long as parsing them.

use std::io::{self, Read};

use reqwest::{
    Body, ClientBuilder, blocking,
    multipart::{Form, Part},
};

const CHUNK_BYTES: usize = 512 << 10;

/// A file to import.
pub struct Upload {
    pub name: String,
    pub content: Box<dyn Read + Send>,
}

impl Upload {
    fn into_part(mut self) -> Part {
        let chunks = std::iter::from_fn(move || {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            let read = self.content.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
            read.map(|bytes| (bytes > 0).then_some(chunk)).transpose()
        });
        Part::stream(Body::wrap_stream(futures_util::stream::iter(chunks))).file_name(self.name)
    }
}

/// Sends them as the body of `head`, and reads the whole answer.
pub(crate) fn post(
    client: ClientBuilder,
    head: &blocking::Request,
    uploads: Vec<Upload>,
) -> io::Result<reqwest::Result<blocking::Response>> {
    let form = uploads.into_iter().fold(Form::new(), |form, upload| form.part("file", upload.into_part()));
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let request = client.build()?.post(head.url().clone()).headers(head.headers().clone()).multipart(form);
        let response = head.timeout().into_iter().fold(request, |it, timeout| it.timeout(*timeout)).send().await?;
        let status = response.status();
        let mut whole = http::Response::new(response.bytes().await?);
        *whole.status_mut() = status;
        Ok(whole.into())
    }))
}
