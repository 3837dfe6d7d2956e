//! The commands that the manual gives.

use std::fs;
use std::os::unix::fs::symlink;

use faultlens_tests::{Project, get_binary_path, get_repository_root};

fn read_page(name: &str) -> String {
    fs::read_to_string(get_repository_root().join(name)).unwrap()
}

/// The indented lines of the first block after `heading`.
fn extract_code_block(page: &str, heading: &str) -> String {
    let lines = page.split_once(heading).unwrap().1.lines();
    let is_code = |line: &&str| line.starts_with("    ");
    let lines = lines.skip_while(|line| !is_code(line)).take_while(is_code);
    lines.map(|line| format!("{line}\n")).collect()
}

/// Runs `script` with `faultlens` defined, and with a browser that only prints its URL. Returns
/// stdout.
fn run_shell_script(project: &Project, script: &str) -> String {
    let script = format!("faultlens() {{ \"$FAULTLENS\" \"$@\"; }}\n{script}");
    let mut command = project.create_command("bash");
    command
        .env("FAULTLENS", get_binary_path())
        .env("BROWSER", "echo");
    project.run_command(true, command.args(["-ec", &script])).0
}

#[test]
fn the_first_run_in_each_language_finds_its_fault() {
    for language in ["c", "java", "python", "rust"] {
        let project = Project::create_empty();
        symlink(
            get_repository_root().join("tests"),
            project.root().join("tests"),
        )
        .unwrap();
        let page = read_page(&format!("docs/{language}.md"));
        let output = run_shell_script(&project, &extract_code_block(&page, "## A first run"));
        let top_row = output
            .lines()
            .find(|line| line.starts_with("   1 "))
            .unwrap();
        assert!(top_row.contains("passes"), "{language}: {output}");
    }
}

#[test]
fn readme_commands_produce_a_page_with_the_case() {
    let project = Project::from_fixture("python/basic");
    let commands = extract_code_block(
        &read_page("README.md"),
        "In a C, Java, Rust or Python project",
    );
    let (passing_commands, failing_commands) = commands.split_once('\n').unwrap();
    run_shell_script(&project, passing_commands);
    project.edit("src/grades/__init__.py", ">= PASS", "> PASS");
    let output = run_shell_script(&project, failing_commands);
    let (name, page) = project.read_files("tmp").pop_first().unwrap();
    assert!(
        output.contains("passes") && name.ends_with(".html"),
        "{output}"
    );
    assert!(String::from_utf8_lossy(&page).contains("kill-matrix.csv"));
}

#[test]
fn every_command_of_the_manual_has_only_options_that_exist() {
    let pages = fs::read_dir(get_repository_root().join("docs")).unwrap();
    let pages = pages.filter_map(|page| fs::read_to_string(page.unwrap().path()).ok());
    let (project, mut option_count) = (Project::create_empty(), 0);
    for page in pages {
        for command in page
            .lines()
            .filter_map(|line| line.strip_prefix("    faultlens "))
        {
            let words: Vec<_> = command.split_whitespace().collect();
            let depth = if words[0] == "study" { 2 } else { 1 };
            let help = project.run(&[&words[..depth], &["--help"]].concat()).0;
            let arguments = words
                .iter()
                .take_while(|word| !word.starts_with(['#', '\'']));
            for option in
                arguments.filter_map(|word| word.trim_matches(['[', ']']).strip_prefix("--"))
            {
                let option = option.split('=').next().unwrap();
                let is_listed = help
                    .split([' ', '\n'])
                    .any(|word| word == format!("--{option}"));
                assert!(is_listed, "faultlens {command}: {option}");
                option_count += 1;
            }
        }
    }
    assert!(option_count > 20, "{option_count}");
}

#[test]
fn bash_completes_command_options() {
    let script = "eval \"$(faultlens completions bash)\"
        COMP_WORDS=(faultlens mutate --bud) COMP_CWORD=2
        _faultlens faultlens --bud mutate
        echo \"${COMPREPLY[@]}\"";
    assert_eq!(
        run_shell_script(&Project::create_empty(), script),
        "--budget\n"
    );
}
