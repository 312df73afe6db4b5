//! Signed notes, keys and proofs, each with damage. Whatever still verifies says what was signed.

#![no_main]

use std::{convert::Infallible, ops::RangeInclusive, sync::LazyLock};

use hourbook_fuzz::{Edit, damage, the};
use hourbook_journal::{Frontier, leaf_hash};
use hourbook_proofs::{
    Checkpoint, Hash, Head, SigningKey, TrustedKeys, check_consistency, check_inclusion, prove_inclusion,
};

const ORIGIN: &str = "hourbook/fuzz";
const SIZE: u64 = 13;
const SEQ: u64 = 6;

static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::generate(ORIGIN));
static SIGNED: LazyLock<(Checkpoint, String, Vec<Hash>)> = LazyLock::new(|| {
    let (Ok(root), Ok(proof)) = (root_over(1..=SIZE), prove_inclusion(SEQ, SIZE, root_over));
    let checkpoint = Checkpoint { origin: ORIGIN.into(), head: Head { size: SIZE, root } };
    (checkpoint.clone(), checkpoint.sign(&[&KEY]), proof)
});

fn root_over(seqs: RangeInclusive<u64>) -> Result<Hash, Infallible> {
    let mut tree = Frontier::default();
    seqs.for_each(|seq| tree.push(leaf_hash(&seq.to_le_bytes())));
    Ok(tree.root())
}

fn damaged(bytes: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    edits.iter().for_each(|edit| damage(&mut bytes, edit));
    bytes
}

libfuzzer_sys::fuzz_target!(|input: (u8, u64, u64, Vec<Edit>)| {
    let ((what, seq, size, edits), (checkpoint, note, proof)) = (input, &*SIGNED);
    let text = |text: &str| String::from_utf8_lossy(&damaged(text.as_bytes(), &edits)).into_owned();
    let is_signed = |note: &str, keys: &TrustedKeys| {
        Checkpoint::verified(note, keys).inspect(|found| assert_eq!(found, checkpoint)).is_ok()
    };
    match what % 4 {
        0 => assert!(!is_signed(&text(note), &the(KEY.verifier())) || Checkpoint::unverified(&text(note)).is_ok()),
        1 => _ = text(KEY.verifier()).parse().map(|keys| is_signed(note, &keys)),
        2 => {
            if let Ok(key) = SigningKey::from_secret_text(&text(&KEY.to_secret_text())) {
                assert!(is_signed(&checkpoint.sign(&[&key]), &the(key.verifier())));
            }
        }
        _ => {
            let bytes = damaged(&Vec::from_iter(proof.iter().flat_map(|hash| hash.0)), &edits);
            let path: Vec<Hash> = bytes.as_chunks().0.iter().copied().map(Hash).collect();
            let holds = |seq, head| check_inclusion(&SEQ.to_le_bytes(), seq, head, &path).is_ok();
            assert_eq!(holds(SEQ, checkpoint.head), path == *proof);
            assert!(!holds(seq, checkpoint.head) || seq == SEQ);
            holds(seq, Head { size, ..checkpoint.head });
            _ = check_consistency(Head { size: seq, ..checkpoint.head }, Head { size, ..checkpoint.head }, &path);
        }
    }
});
