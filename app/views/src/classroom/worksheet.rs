//! A kill matrix small enough to edit by hand.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::param;
use crate::{Route, from_json, to_json};

/// These limits fit on a projector, and keep rendering instant.
pub const MAX_TESTS: usize = 16;
pub const MAX_MUTANTS: usize = 40;

/// The SIMFL lesson's program.
pub const SHOP_SOURCE: &str = include_str!("../../../../public/lessons/shop.py");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Worksheet {
    pub title: String,
    /// Each name, and whether the test fails.
    pub tests: Vec<(String, bool)>,
    pub mutants: Vec<MutantRow>,
    /// The faulty function, or empty.
    pub fault: String,
    /// Whether the fault is hidden until the user reveals it.
    #[serde(rename = "is_hidden")]
    pub is_fault_hidden: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MutantRow {
    pub function: String,
    /// Free text, or `original → replacement`.
    pub change: String,
    /// Bit `n` is set if test `n` kills it.
    pub kills: u16,
}

impl MutantRow {
    pub fn is_killed_by(&self, test: usize) -> bool {
        self.kills >> test & 1 == 1
    }
}

#[derive(Clone, Debug)]
pub enum Edit {
    ToggleKill { mutant: usize, test: usize },
    ToggleOutcome(usize),
    AddTest,
    AddMutant,
    RemoveTest(usize),
    RemoveMutant(usize),
    RenameTest(usize, String),
    RenameFunction(usize, String),
    SetChange(usize, String),
    SetTitle(String),
    SetFault(String),
    SetFaultHidden(bool),
}

impl Worksheet {
    pub fn new_blank() -> Self {
        let row = |function: &str| MutantRow {
            function: function.into(),
            ..MutantRow::default()
        };
        Self {
            tests: vec![("t1".into(), true), ("t2".into(), false)],
            mutants: vec![row("f"), row("g")],
            ..Self::default()
        }
    }

    /// The matrix of [`SHOP_SOURCE`], whose tests are calls of `bill`. The last two fail when
    /// `discount` divides by 20.
    pub fn new_shop() -> Self {
        let mutants = [
            ("subtotal", "price * count → price + count", [1, 1, 1, 1, 1]),
            ("subtotal", "price * count → price", [0, 1, 0, 1, 1]),
            ("discount", ">= 100 → > 100", [0, 0, 0, 1, 0]),
            ("discount", "// 10 → // 11", [0, 0, 0, 1, 1]),
            ("discount", "else 0 → else 1", [1, 1, 1, 0, 0]),
            ("shipping", ">= 50 → > 50", [0, 0, 1, 0, 0]),
            ("shipping", "else 5 → else 6", [1, 1, 0, 0, 0]),
            ("shipping", "return 0 → return 1", [0, 0, 1, 1, 1]),
        ];
        let row = |(function, change, kills): (&str, &str, [u16; 5])| MutantRow {
            function: function.into(),
            change: change.into(),
            kills: kills.iter().rfold(0, |bits, kill| bits << 1 | kill),
        };
        let tests = [
            ("10, 1", false),
            ("10, 3", false),
            ("50, 1", false),
            ("50, 2", true),
            ("99, 2", true),
        ];
        Self {
            title: "Shop".into(),
            tests: tests
                .map(|(order, fails)| (format!("bill({order})"), fails))
                .into(),
            mutants: mutants.map(row).into(),
            fault: "discount".into(),
            is_fault_hidden: false,
        }
    }

    /// Decodes the route's parameter `key`. If it is absent or invalid, returns that parameter's
    /// initial worksheet.
    pub fn from_route(route: &Route, key: &str) -> Self {
        let decoded = route
            .get(key)
            .and_then(|text| String::from_utf8(URL_SAFE_NO_PAD.decode(text).ok()?).ok());
        let sheet = decoded
            .and_then(|json| from_json::<Self>(&json).ok())
            .filter(Self::is_within_limits);
        sheet.unwrap_or_else(if key == param::SHOP {
            Self::new_shop
        } else {
            Self::new_blank
        })
    }

    /// Stores the worksheet in the parameter `key` as Base64, so that a hidden fault is not
    /// readable in the URL.
    pub fn write_to_route(&self, route: Route, key: &str) -> Route {
        route.with(key, &URL_SAFE_NO_PAD.encode(to_json(self)))
    }

    /// `route` with the editor's matrix as it was at the start: that of `initial`, the route of an
    /// exercise, or else a blank one.
    pub fn reset(route: Route, initial: Option<&Route>) -> Route {
        route.with_all(
            param::SHEET,
            initial
                .map(|initial| initial.get_all(param::SHEET))
                .unwrap_or_default(),
        )
    }

    fn is_within_limits(&self) -> bool {
        self.tests.len() <= MAX_TESTS && self.mutants.len() <= MAX_MUTANTS
    }

    /// An edit that is out of range, or would leave a name empty, changes nothing.
    pub fn with_edit(mut self, edit: Edit) -> Self {
        let (test_count, mutant_count) = (self.tests.len(), self.mutants.len());
        match edit {
            Edit::ToggleKill { mutant, test } if mutant < mutant_count && test < test_count => {
                self.mutants[mutant].kills ^= 1 << test
            }
            Edit::ToggleOutcome(test) if test < test_count => self.tests[test].1 ^= true,
            Edit::AddTest if test_count < MAX_TESTS => {
                let mut names = (test_count + 1..).map(|number| format!("t{number}"));
                let unused_name = names.find(|name| self.tests.iter().all(|test| test.0 != *name));
                self.tests.extend(unused_name.map(|name| (name, false)));
            }
            Edit::AddMutant if mutant_count < MAX_MUTANTS => {
                let function = self
                    .mutants
                    .last()
                    .map_or("f", |last| &last.function)
                    .into();
                self.mutants.push(MutantRow {
                    function,
                    ..MutantRow::default()
                });
            }
            Edit::RemoveTest(test) if test < test_count => {
                self.tests.remove(test);
                let lower_bits = (1 << test) - 1;
                self.mutants.iter_mut().for_each(|row| {
                    row.kills = row.kills & lower_bits | row.kills >> 1 & !lower_bits
                });
            }
            Edit::RemoveMutant(mutant) if mutant < mutant_count => {
                drop(self.mutants.remove(mutant))
            }
            Edit::RenameTest(test, name) if test < test_count && !name.trim().is_empty() => {
                self.tests[test].0 = name.trim().into()
            }
            Edit::RenameFunction(mutant, name)
                if mutant < mutant_count && !name.trim().is_empty() =>
            {
                let old = std::mem::replace(&mut self.mutants[mutant].function, name.trim().into());
                if self.fault == old && !self.list_functions().contains(&old) {
                    self.fault = name.trim().into();
                }
            }
            Edit::SetChange(mutant, change) if mutant < mutant_count => {
                self.mutants[mutant].change = change
            }
            Edit::SetTitle(title) => self.title = title,
            Edit::SetFault(function) => self.fault = function,
            Edit::SetFaultHidden(is_hidden) => self.is_fault_hidden = is_hidden,
            _ => {}
        }
        self
    }

    /// In order of first use.
    pub fn list_functions(&self) -> Vec<String> {
        let mut functions = Vec::new();
        for row in &self.mutants {
            if !functions.contains(&row.function) {
                functions.push(row.function.clone());
            }
        }
        functions
    }
}
