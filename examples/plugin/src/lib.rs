mod kernel;

use trtmend_sdk::contract::{Contract, Element, Extent::Named, Form, Input, Output};
use trtmend_sdk::launch::{Call, Geometry, Plan, Result, Stream, count, divisor};
use trtmend_sdk::{Builder, Catalog, Expr, Operands, Operator, attributes, ir};

trtmend_tensorrt::library!(CATALOG);

pub static CATALOG: Catalog = Catalog { library: "libsearch_sorted.so", operators: &[&OPERATOR] };

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback)
    .plan(Plan::new(&[&kernel::MODULE], launch))
    .spellings(&["*::searchsorted=SearchSorted,indices=int64"]);

attributes! {
    pub struct Settings {
        /// Whether a value goes after the edges that equal it.
        right: bool = false;
    }
}

const CONTRACT: Contract = Contract {
    namespace: "example",
    name: "SearchSorted",
    summary: "Where each value belongs in a sorted row, as `torch.searchsorted`.",
    definition: "A place is the number of edges before the value. NaN comes after all of them.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[
        Input::new("edges", "Ascending rows without NaN.", Element::FLOATS),
        Input::new("values", "What to look for in each row.", Element::FLOATS),
    ],
    outputs: &[Output::new("places", "From 0 to N.", Element::Int32)],
    forms: &[Form::new(
        &[&[Named("B"), Named("N")], &[Named("B"), Named("M")]],
        &[&[Named("B"), Named("M")]],
    )],
};

fn fallback<'b>(_: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let ([edges, values], Settings { right }) = (call.inputs(), call.attributes());
    let (edges, values) = (edges.float().unsqueeze(&[1]), values.float().unsqueeze(&[2]));
    let is_after = edges.greater(values).or(edges.equal(values).and(right.equal(0)));
    vec![(!is_after).cast(ir::graph::Element::Int32).sum(2)]
}

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([edges, values], [places]) = (call.inputs(), call.outputs());
    let Settings { right } = call.attributes();
    count("edges", &edges.shape)?;
    let search = kernel::Search {
        edges: edges.floats(),
        values: values.floats(),
        places: places.elements(),
        edges_per_row: edges.shape[1] as u32,
        values_per_row: divisor(values.shape[1] as u32),
        threads: count("values", &values.shape)?,
        right,
    };
    stream.launch(&kernel::SEARCH, Geometry::threads(search.threads), search)
}
