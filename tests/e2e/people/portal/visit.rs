//! A stand-in for a browser: it keeps cookies, and sends a page's forms with their hidden fields.

use std::{cell::RefCell, collections::BTreeMap};

use reqwest::{
    Method,
    blocking::{Client, RequestBuilder},
    header::HeaderMap,
    redirect::Policy,
};

use crate::harness::{Ledger, http};

pub struct Browser {
    url: String,
    client: Client,
    pub cookies: RefCell<BTreeMap<String, String>>,
}

#[derive(Debug)]
pub struct Seen {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

pub type Fields = Vec<(String, String)>;

pub fn personal_token(ledger: &Ledger, user: &str) -> String {
    ledger.json(&format!("token create portal --user {user}"))["token"].as_str().unwrap().into()
}

impl Browser {
    pub fn new(url: &str) -> Self {
        // It sets up TLS for the process.
        http();
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap();
        Self { url: url.into(), client, cookies: RefCell::default() }
    }

    #[track_caller]
    pub fn signed_in(url: &str, token: &str) -> Self {
        let browser = Self::new(url);
        let fields = browser.get("/sign-in").form("/sign-in", &[("token", token)]);
        assert_eq!(browser.post("/sign-in", &fields).status, 303, "the token is refused");
        browser
    }

    /// With its cookies.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let cookies: Vec<_> = self.cookies.borrow().iter().map(|(name, value)| format!("{name}={value}")).collect();
        self.client.request(method, format!("{}{path}", self.url)).header("cookie", cookies.join("; "))
    }

    pub fn send(&self, request: RequestBuilder) -> Seen {
        let response = request.send().unwrap();
        for line in response.headers().get_all("set-cookie") {
            let (name, value) = line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            match value {
                "" => self.cookies.borrow_mut().remove(name),
                _ => self.cookies.borrow_mut().insert(name.into(), value.into()),
            };
        }
        Seen { status: response.status().as_u16(), headers: response.headers().clone(), body: response.text().unwrap() }
    }

    /// It follows no redirect.
    pub fn get(&self, path: &str) -> Seen {
        self.send(self.request(Method::GET, path))
    }

    pub fn posting(&self, action: &str, fields: &Fields) -> RequestBuilder {
        let request = self.request(Method::POST, action).header("content-type", "application/x-www-form-urlencoded");
        request.body(serde_urlencoded::to_string(fields).unwrap())
    }

    /// It follows no redirect.
    pub fn post(&self, action: &str, fields: &Fields) -> Seen {
        self.send(self.posting(action, fields))
    }

    /// Opens `page`, sends its form for `action` with `typed` in it, and gives the page that this leads to.
    #[track_caller]
    pub fn submit(&self, page: &str, action: &str, typed: &[(&str, &str)]) -> Seen {
        let answer = self.post(action, &self.get(page).form(action, typed));
        self.arrive(answer)
    }

    /// As `submit`, for a form that must ask first. The answer is yes.
    #[track_caller]
    pub fn confirm(&self, page: &str, action: &str, typed: &[(&str, &str)]) -> Seen {
        let question = self.submit(page, action, typed).shows("Nothing has changed yet");
        self.arrive(self.post(action, &question.form(action, &[])))
    }

    fn arrive(&self, answer: Seen) -> Seen {
        if answer.status == 303 { self.get(answer.header("location")) } else { answer }
    }
}

impl Seen {
    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// `typed` and the hidden fields of the first form for `action` whose hidden fields do not contradict it.
    #[track_caller]
    pub fn form(&self, action: &str, typed: &[(&str, &str)]) -> Fields {
        let forms = self.body.split("<form ").skip(1).map(|rest| rest.split_once("</form>").unwrap().0);
        let mut forms = forms.filter(|form| attribute(form, "action") == action).map(|form| -> Fields {
            let hidden = form.split("<input type=\"hidden\"").skip(1);
            hidden.map(|input| (attribute(input, "name"), attribute(input, "value"))).collect()
        });
        let agrees = |(name, value): &(String, String)| typed.iter().all(|typed| typed.0 != name || typed.1 == value);
        let mut fields =
            forms.find(|hidden| hidden.iter().all(agrees)).unwrap_or_else(|| panic!("no form for {action}: {self:#?}"));
        fields.extend(typed.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        fields
    }

    /// What a reader sees: no tags, and single spaces.
    pub fn text(&self) -> String {
        let pieces = self.body.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
        unescaped(&pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "))
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn shows(self, words: &str) -> Self {
        assert!(self.text().contains(words), "no {words:?} in {}", self.text());
        self
    }

    #[track_caller]
    pub fn lacks(self, words: &str) -> Self {
        assert!(!self.text().contains(words), "{words:?} is in {}", self.text());
        self
    }
}

fn attribute(tag: &str, name: &str) -> String {
    unescaped(tag.split_once(&format!(" {name}=\"")).unwrap().1.split_once('"').unwrap().0)
}

fn unescaped(html: &str) -> String {
    html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}
