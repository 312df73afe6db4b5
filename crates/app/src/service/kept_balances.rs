//! Each account's present balance as it was last answered. Its forecast costs far more than the rest of a request.

use std::{collections::HashMap, ops::Range};

use hourbook_api::{BalanceDetail, Cached, Stated};
use hourbook_rules::{Refusal, State, balance::stands_until};
use hourbook_types::{AccountName, Instant};
use parking_lot::RwLock;

pub struct KeptBalances<T = Cached<Stated<BalanceDetail>>>(RwLock<HashMap<AccountName, Kept<T>>>);

impl<T> Default for KeptBalances<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

struct Kept<T> {
    seq: u64,
    during: Range<Instant>,
    answer: T,
}

impl<T: Clone> KeptBalances<T> {
    pub fn get<E: From<Refusal>>(
        &self,
        state: &State,
        name: &AccountName,
        now: Instant,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(kept) = self.0.read().get(name).filter(|kept| kept.seq == state.seq && kept.during.contains(&now)) {
            return Ok(kept.answer.clone());
        }
        let during = now..stands_until(state, state.account(name)?, now);
        let answer = make()?;
        self.0.write().insert(name.clone(), Kept { seq: state.seq, during, answer: answer.clone() });
        Ok(answer)
    }
}

#[cfg(test)]
mod tests {
    use hourbook_rules::credit::{account::Account, holds::Hold};
    use hourbook_types::{JobId, RunKey};

    use super::*;

    #[test]
    fn an_answer_is_made_anew_after_an_entry_a_holds_end_midnight_or_a_step_back_of_the_clock() {
        let at = |seconds| Instant::EPOCH.plus_seconds(seconds);
        let (job, start) = (JobId::Raw(1), at(0));
        let hold = Hold {
            job,
            cluster: "tern".parse().unwrap(),
            user: None,
            partition: None,
            nodes: 1,
            start,
            amount: Default::default(),
            unit: Default::default(),
            limit_ends: at(50),
            overdue_at: at(100),
        };
        let account = Account { holds: [((1, RunKey { job, submit: start }), hold)].into(), ..Account::default() };
        let (mut state, kept) = (State::default(), KeptBalances::default());
        state.accounts.insert(AccountName::ROOT, account.into());
        let steps = [(0, 10), (0, 99), (0, 100), (0, 86_399), (0, 86_400), (0, 86_401), (1, 86_401), (1, 86_400)];
        let made = steps.map(|(seq, seconds)| {
            let mut is_made = false;
            state.seq = seq;
            let make = || Ok::<_, Refusal>(()).inspect(|_| is_made = true);
            kept.get(&state, &AccountName::ROOT, at(seconds), make).unwrap();
            is_made
        });
        assert_eq!(made, [true, false, true, false, true, false, true, true]);
    }
}
