//! Reference text, made from the declarations of rules, checks and operators.

mod nodes;
mod restrictions;

use std::fmt::Write;
use std::path::PathBuf;

use trtmend_contract::{Contract, OutputElement};
use trtmend_ir::error::Error;
use trtmend_ir::target;
use trtmend_operators::NAMESPACE;
use trtmend_sdk::Operator;

use crate::catalog::Catalog;
use crate::engine::{self, About, Check, Phase};
use crate::{checks, rules};

/// A name with the text about it.
type Entry = (&'static str, String);

/// The name, heading and entries of each page of the reference.
fn pages(catalog: &Catalog) -> [(&'static str, &'static str, Vec<Entry>); 4] {
    let rules = rules::all().map(|it| rule(&it.about, Some(it.phase)));
    let steps = engine::STEPS.iter().map(|about| rule(about, None));
    [
        ("rules", "Rules", rules.chain(steps).collect()),
        ("checks", "Checks", checks::CHECKS.iter().copied().map(check).collect()),
        ("restrictions", "Restrictions", restrictions::entries().collect()),
        ("operators", "Operators", catalog.operators().map(operator).collect()),
    ]
}

/// Markdown about a rule, a check, a restriction or an operator; or about all `rules`, `checks`,
/// `restrictions`, `operators`, `nodes` or `targets`.
pub fn explain(name: &str) -> Result<String, Error> {
    explain_with(name, &[])
}

/// As [`explain`], knowing the operators in these files too, as `--operators` does.
pub fn explain_with(name: &str, operators: &[PathBuf]) -> Result<String, Error> {
    let catalog = Catalog::with_files(operators)?;
    if name.eq_ignore_ascii_case("targets") {
        return Ok(target::describe_table());
    }
    if name.eq_ignore_ascii_case("nodes") {
        return Ok(nodes::describe(&catalog));
    }
    let mut known = String::new();
    for (page, heading, entries) in pages(&catalog) {
        if name.eq_ignore_ascii_case(page) {
            let texts: Vec<_> = entries.into_iter().map(|(_, text)| text).collect();
            return Ok(format!("# {heading}\n\n{}", texts.join("\n")));
        }
        if let Some((_, text)) = entries.iter().find(|(entry, _)| name.eq_ignore_ascii_case(entry))
        {
            return Ok(text.clone());
        }
        let names: Vec<_> = entries.iter().map(|(name, _)| *name).collect();
        let _ = write!(known, "\n  {page}: {}", names.join(", "));
    }
    Err(Error::InvalidOption(format!(
        "nothing is named {name:?}. These are known:{known}\n  nodes\n  targets"
    )))
}

fn rule(About { name, grade, why, doc }: &About, phase: Option<Phase>) -> Entry {
    let when = match phase {
        Some(Phase::OnRequest) => " Only on request.",
        Some(Phase::RecognizeOnRequest) => " Only with `--apply`.",
        _ => "",
    };
    (name, format!("## {name}\n\n{why} Grade: {grade}.{when}\n\n{doc}\n"))
}

fn check(Check { name, blocks, doc, .. }: &Check) -> Entry {
    (name, format!("## {name}\n\n{}. {doc}\n", if *blocks { "Blocker" } else { "Warning" }))
}

fn operator(Operator { contract: operator, spellings, known_as, .. }: &Operator) -> Entry {
    let Contract { name, summary, definition, .. } = operator;
    let mut lines = vec![format!("## {name}\n\n{summary}\n")];
    lines.extend(known_as.map(|names| format!("Upstream, it is {names}.\n")));
    if operator.namespace != NAMESPACE {
        lines
            .push(format!("Its domain and its plugin's namespace are `{}`.\n", operator.namespace));
    }
    lines.extend(operator.forms.iter().map(|form| format!("    {}", operator.describe_form(form))));
    lines.push(format!("\n{definition}\n\n| Tensor | Type | Meaning | `--precision` may narrow it |\n|---|---|---|---|"));
    for input in operator.inputs {
        lines.push(
            format!("| `{}` | {} | {} |", input.name, input.describe_elements(), input.doc)
                + if input.may_narrow { " yes |" } else { " |" },
        );
    }
    for output in operator.outputs {
        let element = match output.element {
            OutputElement::LikeInput(position) => {
                format!("as `{}`", operator.inputs[position].name)
            }
            OutputElement::Always(element) => element.to_string(),
        };
        lines.push(format!("| `{}` | {element} | {} | |", output.name, output.doc));
    }
    if !operator.attributes.is_empty() {
        lines.push("\n| Attribute | Values | Default | Meaning |\n|---|---|---|---|".to_owned());
    }
    for it in operator.attributes {
        lines.push(format!(
            "| `{}` | {} | {} | {} |",
            it.name,
            it.kind,
            it.default.as_ref().map_or("none".to_owned(), ToString::to_string),
            it.doc
        ));
    }
    if !spellings.is_empty() {
        lines.push(
            "\nThese nodes may be it, in the [notation of spellings](../operator-files.md#spellings):\n"
                .to_owned(),
        );
        lines.extend(spellings.iter().map(|spelling| format!("    {spelling}")));
    }
    (name, lines.join("\n") + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_explains_its_own_entry() {
        for (name, text) in
            pages(&Catalog::default()).into_iter().flat_map(|(_, _, entries)| entries)
        {
            assert_eq!(explain(name).unwrap(), text);
        }
    }
}
