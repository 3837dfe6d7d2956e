//! A small case whose names need escaping in the page, in exports and in reports.

/// Appears in the source, in a mutant's snippet and in an extra column, and nowhere else.
pub const SOURCE_MARKER: &str = "trade_secret";

pub const FUNCTIONS: [&str; 3] = [
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    "plain_100%",
];

pub const CASE: &[(&str, &str)] = &[
    (
        "kill-matrix.csv",
        "mutant,file,function,line,original,replacement,@note,</script>,=2+2,\"t, third\"\n\
         m1,a.c,</script><img src=x onerror=alert(1)>,1,trade_secret,0,trade_secret,1,0,0\n\
         m2,a.c,=1+1,2,+,-,,1,1,0\n\
         m3,a.c,=1+1,2,+,*,,0,1,0\n\
         m4,a.c,plain_100%,3,<,<=,,0,0,1\n",
    ),
    (
        "tests.csv",
        "test,outcome\n</script>,fail\n=2+2,pass\n\"t, third\",pass\n",
    ),
    ("faults.csv", "file,function\na.c,=1+1\n"),
    (
        "src/a.c",
        "return trade_secret;\nreturn a + b;\nreturn a < b;\n",
    ),
];

/// Creates a study with a copy of [`CASE`] for each of `faults`, such as `Lang/1`.
pub fn create_study(violations: &[&str]) -> tempfile::TempDir {
    let paths: Vec<_> = violations
        .iter()
        .flat_map(|fault| {
            CASE.iter()
                .map(move |file| (format!("{fault}/{}", file.0), file.1))
        })
        .collect();
    crate::create_directory(
        &paths
            .iter()
            .map(|(path, text)| (&**path, *text))
            .collect::<Vec<_>>(),
    )
}
