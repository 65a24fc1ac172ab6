//! Names that inputs' axes share although their lengths differ.

use std::collections::{BTreeMap, BTreeSet};

use trtmend_ir::graph::Model;

use super::journal::Journal;
use super::rule::{About, Grade};
use crate::options::Options;

pub static AXIS_NAME: About = About {
    name: "axis-name",
    grade: Grade::Exact,
    why: "TensorRT holds all axes of one name to one length.",
    doc: "\
Axes of the inputs lose a name that they share if `--min-shapes` or `--max-shapes` gives them different
lengths, or if it only stands for \"unknown\", as Paddle's `?` does. They stay dynamic.",
};

/// What converters write for any length that they do not know.
const PLACEHOLDERS: &[&str] = &["?", "-1", "None"];

pub fn misleading_axis_names(model: &Model, options: &Options) -> BTreeSet<String> {
    let mut bounds: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (input, axis, name) in model.graph.axis_names() {
        let ends = [&options.min_shapes, &options.max_shapes];
        let lengths = ends.map(|shapes| shapes.get(&model.values[input].name)?.get(axis));
        bounds.entry(name).or_default().push(lengths);
    }
    bounds.retain(|name, axes| {
        let differs =
            |end: usize| axes.iter().filter_map(|it| it[end]).collect::<BTreeSet<_>>().len() > 1;
        !name.is_empty()
            && axes.len() > 1
            && (PLACEHOLDERS.contains(name) || differs(0) || differs(1))
    });
    bounds.into_keys().map(str::to_owned).collect()
}

pub(super) fn drop_misleading(model: &mut Model, options: &Options, journal: &mut Journal) {
    let names = misleading_axis_names(model, options);
    model.graph.drop_axis_names(&names);
    for name in names {
        journal.note(&AXIS_NAME, format!("the axes named {name:?} lost that name"));
    }
}
