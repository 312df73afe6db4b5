//! Mistakes in `[warnings]` stop the start, and are named without their secrets.

use crate::harness::Ledger;

#[test]
fn a_mistake_is_named_at_the_start() {
    // With no ledger there, a start that got past its settings would end too, with another message.
    let ledger = Ledger::unmade();
    let smtp = |more: &str| format!("smtp = {{ from = 'hpc@example.edu', {more} }}");
    let one = |fields: &str| format!("recipients = [{{ {fields} }}]");
    let hook = "webhook = 'http://127.0.0.1/1234567'";
    for (settings, words) in [
        ("digest_minutes = 5".into(), "unknown field `digest_minutes`"),
        ("digest_seconds = 0".into(), "digest_seconds: give 1 to"),
        ("thresholds.low_percent = 100".into(), "low_percent: give 0 to 99"),
        ("tell_people = true".into(), "need [warnings.smtp]"),
        (one("email = 'ops@example.edu'"), "need [warnings.smtp]"),
        (one("email = 'ops'"), "number 1: email: give one plain address"),
        (one("email = 'ops@example.edu', kinds = ['low']"), "low_balance"),
        (one("email = 'ops@example.edu' }, { email = 'OPS@example.edu'"), "number 2: an earlier one has the same"),
        (one(hook), "a webhook needs secret"),
        (one(&format!("{hook}, secret = 'whsec_12345678'")), "24 to 64 random bytes"),
        (one(&format!("{hook}, secret = 1234567")), "put the value in quotes"),
        (one(&format!("{hook}, secret_file = 'absent'")), "secret_file: cannot read absent"),
        (one("webhook = 'ftp://127.0.0.1/1234567', secret = 'x'"), "begins with https://"),
        (smtp("host = 'localhost:25'"), "any port as `port`"),
        (smtp("host = 'localhost', security = 'none', password = '1234567'"), "both user and password"),
        (smtp("host = 'mail.invalid', security = 'none', user = 'a', password = '1234567'"), "in the clear"),
    ] {
        ledger.write("service.toml", format!("[warnings]\n{settings}\n"));
        let ran = ledger.run("serve --config service.toml").exits(1).says(words);
        assert!(!ran.stderr.contains("1234567"), "{ran:?}");
    }
}
