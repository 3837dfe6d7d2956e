use faultlens_tests::Project;

use crate::assert_fails;

#[test]
fn shards_merge_into_the_files_of_a_whole_run_unless_one_is_missing_or_stale() {
    let project = Project::from_fixture("python/basic");
    project.run_and_read_case("whole", &["mutate"]);
    project.run_and_read_case("one", &["mutate", "--shard", "1/2"]);
    project.run_and_read_case("two", &["mutate", "--shard", "2/2"]);
    project.run_and_read_case("merged", &["merge", "../two", "../one"]);
    assert_eq!(project.read_files("merged"), project.read_files("whole"));

    for shards in [&["merge", "../one"][..], &["merge", "../one", "../one"]] {
        assert_fails(&project, shards, &["1/2"]);
    }
    project.edit("src/grades/__init__.py", "Marks.", "Grades.");
    project.run_and_read_case("two", &["mutate", "--shard", "2/2"]);
    assert_fails(
        &project,
        &["merge", "../one", "../two"],
        &["../two", "../one"],
    );
}
