//! The kinds of run there have been, each with a number, and which of them an account or a login has.

use std::{collections::BTreeSet, hash::BuildHasher, io, ops::Index, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::{HashMap, fast::RandomState};
use hashbrown::HashTable;
use hourbook_rules::State;
use hourbook_types::{AccountName, Label, RunRecord, Text, Unit};

use super::by_profile::{ByProfile, Sum};

/// A new profile copies only the last chunk.
const PROFILES_A_CHUNK: usize = 256;
/// With more, a search among the chosen takes longer than a table of all would to fill.
const FEW: usize = 512;
const SIEVE_WORDS: usize = 64;
/// About how many rows of a page can be passed over in the time that it takes to find one.
const ROWS_SCANNED_A_SEARCH: usize = 8;

/// Everything about a run that usage can be grouped by, apart from time. Pages name it by its number.
#[derive(Debug, Clone, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub(crate) struct Profile {
    pub account: AccountName,
    pub user: Option<Text>,
    pub cluster: Label,
    pub partition: Option<Text>,
    pub qos: Option<Label>,
    pub gpu_type: Option<Label>,
    pub unit: Unit,
}

impl Profile {
    pub(super) fn of(run: &RunRecord, unit: Unit, gpu_type: Option<&Label>) -> Self {
        Self {
            account: run.account_or_none().clone(),
            user: run.user.clone(),
            cluster: run.cluster.clone(),
            partition: run.partition.clone(),
            qos: run.qos.clone(),
            gpu_type: gpu_type.cloned(),
            unit,
        }
    }
}

type Lookup<K> = Arc<HashMap<K, Arc<Vec<u32>>>>;

#[derive(Default, Clone)]
pub(crate) struct Profiles {
    chunks: Vec<Arc<Vec<Profile>>>,
    by_account: Lookup<AccountName>,
    /// In lower case.
    by_login: Lookup<String>,
    pub clusters: BTreeSet<Label>,
    pub partitions: Arc<BTreeSet<Text>>,
    pub qos: Arc<BTreeSet<Label>>,
}

impl Profiles {
    pub fn len(&self) -> usize {
        self.chunks.last().map_or(0, |last| (self.chunks.len() - 1) * PROFILES_A_CHUNK + last.len())
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Profile)> {
        (0..).zip(self.chunks.iter().flat_map(|chunk| chunk.iter()))
    }

    /// Each name that runs have given, with its profiles.
    pub fn accounts(&self) -> impl Iterator<Item = (&AccountName, &[u32])> {
        self.by_account.iter().map(|(name, numbers)| (name, &numbers[..]))
    }

    /// Under its present name and all its old ones.
    pub fn of_account(&self, state: &State, name: &AccountName) -> Vec<u32> {
        state.names_of(name).filter_map(|name| self.by_account.get(name)).flat_map(|it| it.iter().copied()).collect()
    }

    /// At least those of that person, under any of their logins.
    pub fn of_person(&self, state: &State, login: &Text) -> Vec<u32> {
        let person = state.person(login);
        let former = state.logins.iter().filter(|(_, present)| **present == *person).map(|(former, _)| former);
        let logins = BTreeSet::from_iter(former.chain([&*person]).map(|login| login.as_str().to_ascii_lowercase()));
        logins.iter().filter_map(|login| self.by_login.get(login)).flat_map(|it| it.iter().copied()).collect()
    }

    fn push(&mut self, profile: Profile) -> u32 {
        fn note<T: Ord + Clone>(known: &mut Arc<BTreeSet<T>>, name: &Option<T>) {
            if let Some(name) = name.as_ref().filter(|name| !known.contains(name)) {
                Arc::make_mut(known).insert(name.clone());
            }
        }
        let number = self.len() as u32;
        Arc::make_mut(Arc::make_mut(&mut self.by_account).entry(profile.account.clone()).or_default()).push(number);
        if let Some(login) = profile.user.as_ref().map(|login| login.as_str().to_ascii_lowercase()) {
            Arc::make_mut(Arc::make_mut(&mut self.by_login).entry(login).or_default()).push(number);
        }
        self.clusters.insert(profile.cluster.clone());
        note(&mut self.partitions, &profile.partition);
        note(&mut self.qos, &profile.qos);
        match self.chunks.last_mut().filter(|last| last.len() < PROFILES_A_CHUNK) {
            Some(last) => Arc::make_mut(last).push(profile),
            None => self.chunks.push(Arc::new(vec![profile])),
        }
        number
    }
}

impl Index<u32> for Profiles {
    type Output = Profile;

    fn index(&self, number: u32) -> &Profile {
        &self.chunks[number as usize / PROFILES_A_CHUNK][number as usize % PROFILES_A_CHUNK]
    }
}

impl BorshSerialize for Profiles {
    fn serialize<W: io::Write>(&self, out: &mut W) -> io::Result<()> {
        (self.len() as u32).serialize(out)?;
        self.iter().try_for_each(|(_, profile)| profile.serialize(out))
    }
}

impl BorshDeserialize for Profiles {
    fn deserialize_reader<R: io::Read>(input: &mut R) -> io::Result<Self> {
        let mut profiles = Self::default();
        for _ in 0..u32::deserialize_reader(input)? {
            profiles.push(Profile::deserialize_reader(input)?);
        }
        Ok(profiles)
    }
}

/// Each profile's number. Only the writer needs that, so a clone begins empty, and fills itself if it is ever asked.
#[derive(Default)]
pub(super) struct Numbers(HashTable<u32>, RandomState);

impl Clone for Numbers {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Numbers {
    pub fn of(&mut self, profiles: &mut Profiles, profile: Profile) -> u32 {
        let (Self(table, hasher), all) = (self, &*profiles);
        let hash_of = |number: &u32| hasher.hash_one(&all[*number]);
        if table.is_empty() {
            table.reserve(all.len(), hash_of);
            all.iter().for_each(|(number, _)| _ = table.insert_unique(hash_of(&number), number, hash_of));
        }
        let place = table.entry(hasher.hash_one(&profile), |number| all[*number] == profile, hash_of);
        *place.or_insert_with(|| profiles.push(profile)).get()
    }
}

/// The profiles that a query wants, each with what it has worked out about it.
pub(crate) struct Chosen<T> {
    /// In order of number.
    few: Vec<(u32, T)>,
    /// If they are many: by number, the place in `few`, counted from 1.
    places: Vec<u32>,
    /// A bit for each number's remainder, which turns most others away without a search.
    sieve: [u64; SIEVE_WORDS],
}

fn in_sieve(number: u32) -> (usize, u64) {
    ((number / u64::BITS) as usize % SIEVE_WORDS, 1 << (number % u64::BITS))
}

impl<T> FromIterator<(u32, T)> for Chosen<T> {
    fn from_iter<I: IntoIterator<Item = (u32, T)>>(chosen: I) -> Self {
        let (mut few, mut places) = (Vec::from_iter(chosen), Vec::new());
        few.sort_unstable_by_key(|(number, _)| *number);
        if let Some((last, _)) = few.last().filter(|_| few.len() > FEW) {
            places.resize(*last as usize + 1, 0);
            (1..).zip(&few).for_each(|(place, (number, _))| places[*number as usize] = place);
        }
        let mut sieve = [0; SIEVE_WORDS];
        few.iter().map(|(number, _)| in_sieve(*number)).for_each(|(word, bit)| sieve[word] |= bit);
        Self { few, places, sieve }
    }
}

impl<T> Chosen<T> {
    pub fn len(&self) -> usize {
        self.few.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &(u32, T)> {
        self.few.iter()
    }

    pub fn get(&self, number: u32) -> Option<&T> {
        let (word, bit) = in_sieve(number);
        if self.sieve[word] & bit == 0 {
            return None;
        }
        let place = match self.places.is_empty() {
            true => self.few.binary_search_by_key(&number, |(number, _)| *number).ok()?,
            false => self.places.get(number as usize)?.checked_sub(1)? as usize,
        };
        Some(&self.few[place].1)
    }

    /// Gives `each` the chosen rows of a page, by whichever way round is quicker.
    pub fn each_of<R: Sum>(&self, rows: &ByProfile<R>, mut each: impl FnMut(u32, &T, R)) {
        if self.len() * ROWS_SCANNED_A_SEARCH < rows.rows_at_most() {
            let found = self.iter().filter_map(|(number, known)| Some((*number, known, rows.get(*number)?)));
            found.for_each(|(number, known, row)| each(number, known, row));
        } else {
            rows.chosen(|number| self.get(number)).for_each(|(number, known, row)| each(number, known, row));
        }
    }
}
