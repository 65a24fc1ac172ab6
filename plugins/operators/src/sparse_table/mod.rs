//! The rows that each site of a sparse layer reads.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::Operator;
use trtmend_sdk::contract::Extent::{self, Called, Fixed, Product};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};

use crate::common::points::{M, N};
use crate::common::sparse::{COORDINATES, window_attributes};
use crate::common::{NAMESPACE, few_enough};

window_attributes! {}

const TAPS: Extent = Called("K", &Product(Settings::NAMES.kernel));

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost("the standard operators sort N sites, and search them in log2(N) passes")
    .known_as(KNOWN_AS);

const KNOWN_AS: &str =
    "spconv's index pairs, and Autoware's `GetIndicePairs` and `GetIndicePairsImplicitGemm`";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "SparseTable",
    summary: "For each tap and output site of a sparse layer, the input row that it reads.",
    definition: "\
Taps are numbered with the last axis fastest. At tap `t`, the output site `o` reads the input site
`o * stride - padding + t * dilation` of its own item. If `transposed`, it reads the input site `c` for
which `c * stride - padding + t * dilation = o`. A submanifold layer has `sites` equal to `coordinates`,
a stride of 1, and a padding of `kernel // 2 * dilation`.

An input row outside `grid` is never read, so -1 marks a spare one. Of several rows at one site, the
first is read. An output site with a number that is negative, or 2^20 or more, reads nothing. The
kernel uses a hash table, so its memory follows the rows and not the grid.",
    attributes: Settings::DECLARED,
    conditions: &[few_enough(Product(Settings::NAMES.grid))],
    inputs: &[COORDINATES, Input::new("sites", "The output's sites.", Element::INDICES)],
    outputs: &[Output::new("table", "A row of `coordinates`, or -1.", Element::Int32)],
    forms: &[Form::new(&[&[N, Fixed(4)], &[M, Fixed(4)]], &[&[TAPS, M]])],
};
