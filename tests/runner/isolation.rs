//! A run changes none of the user's files, and its case reveals nothing private.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use faultlens_core::case::Outcome;
use faultlens_tests::{Project, get_binary_path, list_kills};

use crate::conformance::create_namespace_command;

#[test]
fn a_build_s_writes_outside_the_project_reach_its_tests_and_not_the_user() {
    for user in ["0", "1000"] {
        let project = Project::from_fixture("c/basic");
        let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        for directory in [
            project.get_sibling_path("linked"),
            project.get_sibling_path("sibling"),
        ] {
            fs::create_dir(&directory).unwrap();
            fs::write(directory.join("replaced"), "original").unwrap();
            fs::write(directory.join("deleted"), "original").unwrap();
        }
        symlink(
            project.get_sibling_path("linked"),
            project.root().join("output"),
        )
        .unwrap();
        let build = "make; for directory in output ../sibling ~; do
            echo built > $directory/replaced; rm -f $directory/deleted; done
            mkdir -p ~/.cache/ccache; touch ~/.cache/ccache/entry";
        project.write("faultlens.toml", format!("build = '''{build}'''"));
        let script = "set -e; tests/check total; for directory in output ../sibling ~; do
            grep built $directory/replaced; test ! -e $directory/deleted
            echo tested > $directory/replaced; touch $directory/deleted; done";
        project.write("tests/outside.sh", script);
        let before = ["project", "linked", "sibling"].map(|name| project.read_files(name));

        let mut command = create_namespace_command(&project, user, r#""$0" mutate --out ../case"#);
        command.env("HOME", home.path()).env_remove("CCACHE_DIR");
        project.run_command(true, &mut command);
        let after = ["project", "linked", "sibling"].map(|name| project.read_files(name));
        assert_eq!(after, before);
        assert!(!home.path().join("replaced").exists());
        assert!(home.path().join(".cache/ccache/entry").exists());
        let matrix = faultlens_tests::read_case(&project.get_sibling_path("case"))
            .kills
            .unwrap();
        assert_eq!(
            matrix.tests.get_outcome_by_name("tests/outside.sh"),
            Some(Outcome::Pass)
        );
        assert!(list_kills(&matrix).iter().all(|(_, cells)| {
            cells.contains_key("tests/outside.sh") == cells.contains_key("tests/total.sh")
        }));
    }
}

#[test]
fn only_the_user_can_enter_the_scratch_directory() {
    let project = Project::from_fixture("c/basic");
    let mut command = project.create_command(get_binary_path());
    command.args([
        "mutate",
        "--sample=0.2",
        "--out=../case",
        "--build=sleep 1; make",
    ]);
    let mut run = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    let scratch = loop {
        assert!(run.try_wait().unwrap().is_none());
        match fs::read_dir(project.get_sibling_path("tmp"))
            .unwrap()
            .next()
        {
            Some(entry) => break entry.unwrap(),
            None => std::thread::sleep(std::time::Duration::from_millis(5)),
        }
    };
    assert_eq!(
        scratch.metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    assert!(run.wait().unwrap().success());
}

#[test]
fn a_case_holds_no_ignored_file_absolute_path_or_environment_value() {
    let project = Project::from_fixture("python/basic");
    project.write(".gitignore", "payroll*\n");
    project.write("payroll-2031.txt", "7");
    project.write("payroll_keys.py", "KEY = 'key-in-ignored-code'\n");
    project.write(".env", "TOKEN=token-in-env-file\n");
    let tests = "import glob, os, pytest\nfrom grades import passes\n\
        VALUES = [os.environ['DATABASE'], __file__, os.__file__, open('.env').read()[6:-1]]\n\
        @pytest.mark.parametrize('value', VALUES)\n\
        def test_value(value):\n    assert passes(50 + int(open(glob.glob('p*.txt')[0]).read()))\n";
    project.write("tests/test_values.py", tests);
    let mut command = project.create_command(get_binary_path());
    command.args(["mutate", "--jobs=1", "--sample=0.3", "--out=../case"]);
    project.run_command(
        true,
        command.env("DATABASE", "db://user:password-in-url@host"),
    );

    let files = project.read_files("case");
    let text = String::from_utf8(files.into_values().flatten().collect()).unwrap();
    let root = project.root();
    for secret in ["payroll", "-in-", root.to_str().unwrap(), "/lib/python"] {
        assert!(!text.contains(secret), "{secret} in {text}");
    }
    for parameter in ["$DATABASE", "./tests/test_values.py", ".../os.py", "$TOKEN"] {
        assert!(text.contains(&format!("test_value[{parameter}]")), "{text}");
    }
}
