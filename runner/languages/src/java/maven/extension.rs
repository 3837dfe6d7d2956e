//! The core extension (MavenExtension.java) that every Maven run loads, and the records that it writes.
//!
//! It reads the plugins' parameters inside Maven, so no pom or log is parsed, and no plugin is
//! needed that `mvn test` does not need.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use faultlens_adapter::workspace::Workspace;
use serde::Deserialize;

use crate::java::jdk::{self, write_support_file};

const STUBS: [(&str, &str); 2] = [
    ("MojoExecutionEvent", "public class MojoExecutionEvent {}"),
    (
        "MojoExecutionListener",
        "public interface MojoExecutionListener {
             void beforeMojoExecution(MojoExecutionEvent event);
             void afterMojoExecutionSuccess(MojoExecutionEvent event);
             void afterExecutionFailure(MojoExecutionEvent event);
         }",
    ),
];
const COMPONENTS: &str = "<component-set><components><component>
    <role>org.apache.maven.execution.MojoExecutionListener</role>
    <role-hint>faultlens</role-hint>
    <implementation>faultlens.MavenExtension</implementation>
</component></components></component-set>";
const CLASS_PATH_PROPERTY: &str = "maven.ext.class.path";

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(crate) enum ExtensionRecord {
    Compilation(CompilerParameters),
    Fork(SurefireFork),
    /// An execution of Surefire threw an exception, as it does if a test fails.
    Failure {
        id: String,
        message: String,
    },
}

/// The parameters of one execution of the compiler plugin's `compile` goal.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CompilerParameters {
    pub project: String,
    pub compile_source_roots: Vec<PathBuf>,
    pub output_directory: PathBuf,
    #[serde(alias = "classpathElements")]
    pub compile_path: Vec<PathBuf>,
    pub includes: Vec<String>,
    pub skip_main: bool,
    pub multi_release_output: bool,
    pub release: String,
    pub source: String,
    pub target: String,
    pub encoding: String,
    pub parameters: bool,
    pub enable_preview: bool,
    pub compiler_args: Vec<String>,
    pub compiler_argument: String,
}

/// The JVM that one execution of Surefire would start.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SurefireFork {
    pub project: String,
    /// The project and the execution's id.
    pub id: String,
    pub working_directory: PathBuf,
    pub jvm_options: Vec<String>,
    /// What Surefire passes to its provider: class paths, test classes, groups and so on.
    pub settings: BTreeMap<String, String>,
    pub system_properties: BTreeMap<String, String>,
    pub environment_variables: BTreeMap<String, String>,
    pub excluded_environment_variables: Vec<String>,
    pub reuse_forks: Option<bool>,
}

fn get_class_directory(workspace: &Workspace) -> PathBuf {
    workspace.support_directory.join("maven-extension")
}

pub(crate) fn compile_extension(workspace: &Workspace) -> Result<()> {
    let sources = workspace.support_directory.join("maven-extension-sources");
    let mut stub_paths = Vec::new();
    for (class, text) in STUBS {
        let path = sources.join(format!("org/apache/maven/execution/{class}.java"));
        write_support_file(&path, format!("package org.apache.maven.execution; {text}"))?;
        stub_paths.push(path);
    }
    let source = sources.join("MavenExtension.java");
    write_support_file(&source, include_str!("MavenExtension.java"))?;
    let classes = get_class_directory(workspace);
    let options = ["-implicit:none", "-sourcepath", &sources.to_string_lossy()];
    jdk::compile_support_classes(workspace, &options, &[source], &stub_paths, &classes)?
        .require_success(
            "the Maven extension does not compile. It needs a JDK of version 8 or later.",
        )?;
    write_support_file(&classes.join("META-INF/plexus/components.xml"), COMPONENTS)
}

/// Creates the directory through which the extension and one Maven run exchange files.
pub(crate) fn create_output_directory(workspace: &Workspace) -> Result<PathBuf> {
    let directory = tempfile::tempdir_in(&workspace.support_directory)?.keep();
    let java = directory.join("bin/java");
    write_support_file(&java, include_str!("fork.sh"))?;
    fs::set_permissions(java, fs::Permissions::from_mode(0o700))?;
    fs::write(directory.join("records"), "")?;
    Ok(directory)
}

/// Maven's arguments that load the extension.
pub(crate) fn get_arguments(workspace: &Workspace, output_directory: &Path) -> [String; 2] {
    let classes = get_class_directory(workspace);
    [
        format!("-D{CLASS_PATH_PROPERTY}={}", classes.display()),
        format!("-Dfaultlens.outputDirectory={}", output_directory.display()),
    ]
}

/// Whether Faultlens, and not the project, set this user property.
pub(crate) fn is_extension_property(name: &str) -> bool {
    name == CLASS_PATH_PROPERTY || name.starts_with("faultlens.")
}

pub(crate) fn read_records(output_directory: &Path) -> Result<Vec<ExtensionRecord>> {
    let bytes = fs::read(output_directory.join("records"))?;
    let records = serde_json::Deserializer::from_slice(&bytes).into_iter();
    records
        .collect::<Result<_, _>>()
        .context("cannot parse the plugins' parameters that Maven reported")
}
