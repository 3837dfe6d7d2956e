//! Source locations, and a table that interns them.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

/// A position in a program. An empty `file` or `function` means that it is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: Arc<str>,
    pub function: Arc<str>,
    pub line: Option<u32>,
}

impl Location {
    pub fn new(file: &str, function: &str, line: Option<u32>) -> Self {
        Self {
            file: file.into(),
            function: function.into(),
            line,
        }
    }

    /// Whether the function is initialisation code such as `<module>` or `<clinit>`. That runs
    /// once, outside the tests that depend on it, so missing coverage does not rule it out.
    pub fn is_initializer(&self) -> bool {
        let name = self.function.trim_end_matches("()");
        let simple_name = name.rsplit(['.', ':']).next().unwrap_or(name);
        simple_name.starts_with('<')
            && simple_name.ends_with('>')
            && !simple_name.starts_with("<init")
            && !simple_name.starts_with("<lambda")
    }
}

id!(
    /// An index into a [`LocationTable`].
    LocationId
);

/// Interned locations, in order of first use.
#[derive(Clone, Debug, Default)]
pub struct LocationTable {
    locations: Vec<Location>,
    names: HashSet<Arc<str>>,
    /// The index into `ids_by_line` of each (file, function) pair, keyed by the interned names'
    /// addresses.
    pair_indices: HashMap<(usize, usize), usize>,
    /// For each pair, the id of each line. Rows are grouped by function, so these small maps stay
    /// in the CPU cache where one large map would not.
    ids_by_line: Vec<BTreeMap<Option<u32>, LocationId>>,
    /// The last result of `intern`, and the index of its (file, function) pair.
    last_interned: Option<(LocationId, usize)>,
}

impl LocationTable {
    pub fn intern(&mut self, file: &str, function: &str, line: Option<u32>) -> LocationId {
        let latest = self
            .last_interned
            .map(|(id, pair_index)| (id, pair_index, &self.locations[id.index()]));
        let (pair_index, file, function) = match latest
            .filter(|(.., latest)| *latest.function == *function && *latest.file == *file)
        {
            Some((id, _, latest)) if latest.line == line => return id,
            Some((_, pair_index, latest)) => {
                (pair_index, latest.file.clone(), latest.function.clone())
            }
            None => self.intern_pair(file, function),
        };
        let id = *self.ids_by_line[pair_index].entry(line).or_insert_with(|| {
            self.locations.push(Location {
                file,
                function,
                line,
            });
            LocationId::new(self.locations.len() - 1)
        });
        self.last_interned = Some((id, pair_index));
        id
    }

    fn intern_pair(&mut self, file: &str, function: &str) -> (usize, Arc<str>, Arc<str>) {
        let [file, function] = [file, function].map(|name| {
            self.names.get(name).cloned().unwrap_or_else(|| {
                let name = Arc::<str>::from(name);
                self.names.insert(name.clone());
                name
            })
        });
        let pair_index = *self
            .pair_indices
            .entry((file.as_ptr().addr(), function.as_ptr().addr()))
            .or_insert_with(|| {
                self.ids_by_line.push(BTreeMap::new());
                self.ids_by_line.len() - 1
            });
        (pair_index, file, function)
    }

    /// Interns the locations of `other`, and returns their new ids in order.
    pub(super) fn merge(&mut self, other: Self) -> Vec<LocationId> {
        other
            .locations
            .iter()
            .map(
                |Location {
                     file,
                     function,
                     line,
                 }| self.intern(file, function, *line),
            )
            .collect()
    }

    pub fn as_slice(&self) -> &[Location] {
        &self.locations
    }
}

impl Index<LocationId> for LocationTable {
    type Output = Location;

    fn index(&self, id: LocationId) -> &Location {
        &self.locations[id.index()]
    }
}

impl PartialEq for LocationTable {
    fn eq(&self, other: &Self) -> bool {
        self.locations == other.locations
    }
}

/// Formats as `parse (src/json.c:12)`.
impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let position = match (&*self.file, self.line) {
            ("", Some(line)) => format!("line {line}"),
            (file, Some(line)) => format!("{file}:{line}"),
            (file, None) => file.into(),
        };
        match (&*self.function, position.as_str()) {
            ("", only) | (only, "") => f.write_str(only),
            (function, position) => write!(f, "{function} ({position})"),
        }
    }
}
