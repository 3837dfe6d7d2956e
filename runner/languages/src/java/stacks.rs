//! Maps the frames of an exception to lines of the program.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use faultlens_adapter::failure::{format_frames, get_line_offset};
use faultlens_adapter::instrumentation_map::{InstrumentationMap, LineId, SourceId};
use faultlens_adapter::run::{TestStatus, Trace};
use xxhash_rust::xxh3::xxh3_64;

use super::bytecode::CodeAttribute;
use super::class_file::{ClassFile, Member};

const MAX_FRAMES: usize = 64;

pub struct StackMapper {
    /// The first lines of the methods of each class of the program and of its tests.
    method_starts: HashMap<String, BTreeSet<u32>>,
    top_level_classes: HashMap<String, SourceId>,
    /// Each line that has a probe, and the lines of its function.
    lines: BTreeMap<(SourceId, u32), (LineId, RangeInclusive<u32>)>,
}

impl StackMapper {
    pub fn new<'a>(
        instrumentation_map: &InstrumentationMap,
        top_level_classes: &HashMap<String, SourceId>,
        classes: impl Iterator<Item = &'a ClassFile>,
    ) -> Self {
        let method_starts = classes.map(|class| {
            let get_first_line = |method: &Member| {
                let code = &method.attributes[method.find_attribute_index(&class.pool, "Code")?];
                CodeAttribute::parse(&code.bytes)
                    .ok()?
                    .find_first_line(&class.pool)
            };
            let first_lines = class
                .methods
                .iter()
                .filter_map(get_first_line)
                .map(u32::from);
            (class.name().to_owned(), first_lines.collect())
        });
        let lines = (0..)
            .map(LineId)
            .zip(&instrumentation_map.lines)
            .map(|(id, line)| {
                let function = &instrumentation_map[line.function];
                (
                    (function.source, line.number),
                    (
                        id,
                        instrumentation_map[function.source].get_line_range(&function.span),
                    ),
                )
            });
        Self {
            method_starts: method_starts.collect(),
            top_level_classes: top_level_classes.clone(),
            lines: lines.collect(),
        }
    }

    /// Sets the stack and its digests in `trace`. Each of `frames` is a class name and a line
    /// number. Frames of the JDK and of libraries are omitted, because they change as a JVM warms
    /// up. So are those of patch code, which have no line number.
    pub fn add_stack_to_trace(&self, trace: &mut Trace, status: TestStatus, frames: &[String]) {
        let parse_frame = |frame: &String| {
            let (class, line) = frame.split_once(' ')?;
            Some((class.replace('.', "/"), line.parse::<u32>().ok()?))
        };
        let project_frames: Vec<(String, u32)> = frames
            .iter()
            .filter_map(parse_frame)
            .filter(|(class, _)| self.method_starts.contains_key(class))
            .take(MAX_FRAMES)
            .collect();
        if !project_frames.is_empty() && status != TestStatus::LimitExceeded {
            trace.stack_digest = Some(xxh3_64(
                format_frames(project_frames.iter().map(|(class, line)| (class, *line))).as_bytes(),
            ));
            let test_frames = project_frames
                .iter()
                .filter(|(class, _)| self.find_source(class).is_none());
            let test_frames = test_frames
                .map(|(class, line)| (class, get_line_offset(*line, &self.method_starts[class])));
            trace.location_digest = xxh3_64(format_frames(test_frames).as_bytes());
            trace.stack = project_frames
                .iter()
                .filter_map(|(class, line)| self.find_line(class, *line))
                .collect();
        }
    }

    fn find_source(&self, class: &str) -> Option<SourceId> {
        let find_outermost = || self.top_level_classes.get(class.split('$').next()?);
        self.top_level_classes
            .get(class)
            .or_else(find_outermost)
            .copied()
    }

    /// Any line of a statement maps to the statement's first line.
    fn find_line(&self, class: &str, line_number: u32) -> Option<LineId> {
        let source = self.find_source(class)?;
        let mut earlier_lines = self.lines.range((source, 0)..=(source, line_number)).rev();
        earlier_lines
            .find(|(_, (_, function_lines))| function_lines.contains(&line_number))
            .map(|(_, (id, _))| *id)
    }
}
