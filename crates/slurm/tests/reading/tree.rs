use hourbook_slurm::read_trees;

use crate::fixture;

/// Each account as `name<parent:shares user:shares…`, or the refusal.
fn describe(text: &str) -> String {
    let trees = match read_trees(text) {
        Ok(trees) => trees,
        Err(refusal) => return refusal.to_string(),
    };
    let accounts = trees.iter().flat_map(|(_, tree)| tree).map(|(name, branch)| {
        let parent = branch.parent.as_ref().map(|parent| format!("<{parent}")).unwrap_or_default();
        let users: String = branch.users.iter().map(|(user, shares)| format!(" {user}:{shares}")).collect();
        format!("{name}{parent}:{}{users}", branch.shares)
    });
    accounts.collect::<Vec<_>>().join(", ")
}

#[test]
fn dumps() {
    let lab = "cfd<eng:1 dave:1 erin:parent, chem<science:10 alice:2 carol:1, eng:40, \
        physics<science:30 alice:1 bob:3, root:1 root:1, science:60";
    let [old, new] = ["22.05-script", "26.05-kafka"]
        .map(|folder| String::from_utf8(fixture(&format!("captures/{folder}/sacctmgr-dump.cfg"))).unwrap());
    for (text, expected) in [
        (&*new, lab),
        (&format!("\u{feff}{old}{}", new.replace('\n', "\r\n")), lab),
        ("Account - 'A-1':Description='Bob's: Fairshare=9':MaxWall=1-00:00:00:FairShare=4", "a-1:4, root:1"),
        ("Cluster - a\nAccount - x:Share=2\nCluster - b\nAccount - x:Share=3", "root:1, x:2, root:1, x:3"),
        ("account - a\nparent - \"A\"\nuser - u:share=parent", "a:1 u:parent, root:1"),
        ("User - 'u':Partition='gpu':Fairshare=9\nUser - 'u':Fairshare=2\nUser - 'u':Fairshare=3", "root:1 u:2"),
    ] {
        assert_eq!(describe(text), expected);
    }
}

#[test]
fn refusals() {
    let deep: String = (0..100).map(|level| format!("Account - a{level}\nParent - a{level}\n")).collect();
    for (text, expected) in [
        ("", "the file names no cluster"),
        ("Cluster - c\n\nAccount|User", "line 3: it is not a Cluster"),
        ("Parent - 'lost'", "line 1: the parent \"lost\" has no Account line"),
        ("Account - a:Fairshare=-1", "line 1: \"-1\" is not a count of shares"),
        ("Account - 'a':Description='cut o", "line 1: a quote is not closed"),
        ("Account - a\nParent - a\nAccount - a", "line 3: the account \"a\" has another parent"),
        (&deep, "line 127: the tree is over 64 levels deep"),
    ] {
        assert!(describe(text).starts_with(expected), "{}", describe(text));
    }
}
