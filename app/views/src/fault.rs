//! Marks or unmarks a known fault by editing the case's faults.csv.

use faultlens_core::format::{MatrixForm, name};
use faultlens_core::{Case, Error, Level, Location, Result};
use serde::{Deserialize, Serialize};

use crate::layout::join;
use crate::{Request, Session};

#[derive(Serialize, Deserialize)]
pub struct MarkFault {
    pub case: Option<String>,
    pub location: Location,
    pub is_faulty: bool,
}

impl Request for MarkFault {
    const NAME: &str = "mark-fault";
    type Response = ();

    fn handle(self, session: &mut Session) -> Result<()> {
        let directory = session.find_case_directory(self.case.as_deref())?;
        let analysis = session.load_analysis(Some(&directory))?;
        let level = match &self.location {
            Location { line: Some(_), .. } => Level::Line,
            Location { function, .. } if function.is_empty() => Level::File,
            _ => Level::Function,
        };
        let mut faults = analysis.case().faults.clone();
        faults.retain(|fault| *fault != self.location);
        if self.is_faulty {
            faults.push(self.location);
        } else if let Some(element) = analysis.elements(level).find(&self.location) {
            // Remove every row that resolves to this element, in any spelling.
            faults.retain(|fault| {
                !analysis
                    .resolve_fault_elements(std::slice::from_ref(fault), level)
                    .concat()
                    .contains(&element)
            });
        }
        session.remove_case_file(&directory, name::FAULTS)?;
        // The new rows describe the current failure, even if they equal those of an earlier one.
        let manifest = analysis.case().manifest.clone().and_then(|mut manifest| {
            manifest.annotations.remove(name::FAULTS)?;
            Some(manifest)
        });
        if manifest.is_some() {
            session.remove_case_file(&directory, name::MANIFEST)?;
        }
        let edited_case = Case {
            manifest,
            faults,
            ..Case::default()
        };
        edited_case
            .outputs(MatrixForm::List)
            .iter()
            .try_for_each(|output| {
                let bytes = output
                    .to_bytes()
                    .map_err(|error| Error::file(&output.path, error))?;
                session.write(&join(&directory, &output.path), &bytes)
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remarking_a_stale_fault_makes_it_current() {
        let faults = ("faults.csv", "file,function\na.c,f\n");
        let analysis = Session::from_contents(&[faults])
            .load_analysis(None)
            .unwrap();
        let (_, digest) = analysis.case().digest_annotations().remove(0);
        let manifest = format!(
            "[failing]\nhash = '2'\n[annotations.'faults.csv']\nhash = '1'\ndigest = '{digest}'\n"
        );
        let mut session = Session::from_contents(&[faults, ("case.toml", &manifest)]);
        assert_eq!(session.load_analysis(None).unwrap().case().faults, []);
        let location = Location::new("a.c", "f", None);
        let request = MarkFault {
            case: None,
            location: location.clone(),
            is_faulty: true,
        };
        request.handle(&mut session).unwrap();
        assert_eq!(
            session.load_analysis(None).unwrap().case().faults,
            [location]
        );
    }

    #[test]
    fn unmarking_a_function_removes_its_lines_and_leaves_other_faults() {
        let mut session = Session::from_contents(&[
            (
                "coverage.csv",
                "file,function,line,t\na.c,f,1,1\na.c,g,5,1\na.c,h,9,1\n",
            ),
            ("Faults.csv", "file,function,line\na.c,,1\n,f,\na.c,g,\n"),
        ]);
        let (f, g, h) = (
            Location::new("a.c", "f", None),
            Location::new("a.c", "g", None),
            Location::new("a.c", "h", Some(9)),
        );
        let mut mark = |location: &Location, is_faulty| {
            MarkFault {
                case: None,
                location: location.clone(),
                is_faulty,
            }
            .handle(&mut session)
            .unwrap();
            session.load_analysis(None).unwrap().case().faults.clone()
        };
        assert_eq!(mark(&f, false), std::slice::from_ref(&g));
        assert_eq!(mark(&h, true), [g.clone(), h.clone()]);
        mark(&g, false);
        assert_eq!(mark(&h, false), []);
    }
}
