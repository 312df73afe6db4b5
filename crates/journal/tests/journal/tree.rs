use hourbook_journal::{Frontier, Hash, leaf_hash};
use ring::digest::{SHA256, digest};

/// The test vectors of Certificate Transparency: each leaf, and the root once it is added.
const KNOWN: [(&str, &str); 8] = [
    ("", "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d"),
    ("00", "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125"),
    ("10", "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77"),
    ("2021", "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7"),
    ("3031", "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4"),
    ("40414243", "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef"),
    ("5051525354555657", "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c"),
    ("606162636465666768696a6b6c6d6e6f", "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328"),
];

#[test]
fn gives_the_known_roots() {
    let mut tree = Frontier::default();
    assert_eq!(tree.root().to_string(), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    for (leaf, root) in KNOWN {
        tree.push(leaf_hash(&hex::decode(leaf).unwrap()));
        assert_eq!(tree.root().to_string(), root);
    }
}

/// The recursive definition of RFC 6962, section 2.1.
fn naive_root(leaves: &[Hash]) -> Hash {
    if let [leaf] = leaves {
        return *leaf;
    }
    let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
    let node = [&[1][..], &naive_root(left).0, &naive_root(right).0].concat();
    Hash(digest(&SHA256, &node).as_ref().try_into().unwrap())
}

#[test]
fn agrees_with_the_definition_at_every_size() {
    let (mut tree, mut leaves) = (Frontier::default(), Vec::new());
    for size in 1..=270u64 {
        let leaf = leaf_hash(&size.to_le_bytes());
        tree.push(leaf);
        leaves.push(leaf);
        assert_eq!((tree.size(), tree.root()), (size, naive_root(&leaves)));
    }
}

#[test]
fn a_hash_is_a_hex_string_in_json() {
    let json = serde_json::to_string(&leaf_hash(b"")).unwrap();
    assert_eq!(json, format!("\"{}\"", KNOWN[0].1));
    assert_eq!(serde_json::from_str::<Hash>(&json).unwrap(), leaf_hash(b""));
    assert!(serde_json::from_str::<Hash>("\"6e34\"").is_err());
}
