//! Function bodies that affect a test that never enters them.

use faultlens_tests::{Project, list_kills};

const MAKEFILE: &str = "tests/check: tests/check.c shipping.c rate.h tax.h
\t$(CC) -o $@ tests/check.c shipping.c
rate.h: generate.c
\t$(CC) -o generate $< && ./generate >$@ && rm generate
tax.h: shipping.c
\tsed -n 's/.*int tax = /#define TAX /p' $< | tr -d ';' >$@
";
const GENERATOR: &str = "#include <stdio.h>
int main(void) {
    printf(\"#define RATE %d\\n\", 2);
    return 0;
}
";
const PROGRAM: &str = "#include \"rate.h\"
#include \"tax.h\"
void define_fee(void) {
    int unused = 0;
#define FEE 2
    (void)unused;
}
int get_tax(void) {
    int tax = 0;
    return tax;
}
int get_cost(int weight) {
    return weight * RATE + FEE - TAX;
}
";

#[test]
fn editing_a_body_that_the_build_uses_gives_the_fresh_matrix() {
    let project = Project::create_empty();
    project.write("Makefile", MAKEFILE);
    project.write("generate.c", GENERATOR);
    project.write("shipping.c", PROGRAM);
    project.write(
        "tests/check.c",
        "int get_cost(int);\nint main(void) { return get_cost(2) < 6; }",
    );
    let mut previous = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    // Mutants are inactive in the build, so those of the generator would all seem to survive.
    assert!(
        list_kills(&previous)
            .iter()
            .all(|(mutant, _)| mutant.file == "shipping.c")
    );
    for (file, old, new) in [
        ("generate.c", ", 2)", ", 9)"),
        ("shipping.c", "FEE 2", "FEE 20"),
        ("shipping.c", "tax = 0", "tax = 32"),
    ] {
        project.edit(file, old, new);
        let refreshed = project
            .run_and_read_case("case", &["mutate"])
            .kills
            .unwrap();
        let fresh = project
            .run_and_read_case("fresh", &["mutate", "--fresh"])
            .kills
            .unwrap();
        assert_ne!(list_kills(&fresh), list_kills(&previous), "{file}");
        assert_eq!(list_kills(&refreshed), list_kills(&fresh), "{file}");
        previous = fresh;
    }
}
