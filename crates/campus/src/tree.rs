//! The accounts as `sacctmgr dump` writes them.

use std::collections::BTreeMap;

use crate::{Account, CLUSTER, Campus};

impl Campus {
    /// A school has the shares of its accounts together.
    pub fn sacctmgr_dump(&self) -> String {
        let mut schools: BTreeMap<&str, Vec<&Account>> = BTreeMap::new();
        self.accounts.iter().for_each(|account| schools.entry(account.school).or_default().push(account));

        let mut dump = format!("Cluster - '{CLUSTER}':Fairshare=1:QOS='high,low,normal'\nParent - 'root'\n");
        for (school, accounts) in &schools {
            dump += &account_line(school, school, accounts.iter().map(|account| account.shares).sum());
        }
        for (school, accounts) in &schools {
            dump += &format!("Parent - '{school}'\n");
            dump.extend(accounts.iter().map(|account| account_line(&account.name, school, account.shares)));
            for Account { name, logins, .. } in accounts {
                dump += &format!("Parent - '{name}'\n");
                dump.extend(
                    logins.iter().map(|login| format!("User - '{login}':DefaultAccount='{name}':Fairshare=1\n")),
                );
            }
        }
        dump
    }
}

fn account_line(name: &str, school: &str, shares: u32) -> String {
    format!("Account - '{name}':Description='{name}':Organization='{school}':Fairshare={shares}\n")
}
