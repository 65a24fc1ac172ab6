//! What the author of an outside operator sees on exporting it.

use trtmend_sdk::contract::Extent::{Attribute, Named};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Known, Output};
use trtmend_sdk::{Builder, Catalog, Expr, Operands, Operator, attributes};

attributes! {
    struct Settings {
        /// How many elements share a result.
        step: i64 = 4, in 0..=16;
    }
}

const CONTRACT: Contract = Contract {
    namespace: "acme",
    name: "Thin",
    summary: "Keeps the first elements of a vector.",
    definition: "",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[Input::new("x", "", Element::FLOATS)],
    outputs: &[Output::like("y", "", 0)],
    forms: &[Form::new(&[&[Named("N")]], &[&[Named("N").over(&Attribute(Settings::NAMES.step))]])],
};

fn thin<'b>(_: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let ([x], Settings { step }) = (call.inputs(), call.attributes());
    vec![x.before(0, x.length(0) / step)]
}

fn export(operator: Operator) -> Result<String, String> {
    let operators = vec![&*Box::leak(Box::new(operator))].leak();
    Catalog { library: "libacme.so", operators }.to_json().map_err(|error| error.to_string())
}

#[test]
fn a_contract_means_the_same_once_it_is_read_back() {
    let json = export(Operator::new(CONTRACT, thin)).unwrap();
    let catalog = Catalog::from_json(&json).unwrap();
    assert_eq!(catalog.to_json().unwrap(), json);

    let contract = &catalog.operators[0].contract;
    let shapes = |step: i64| {
        let attributes = contract.admit([("step", step)]).unwrap();
        assert_eq!(attributes.read::<Settings>().step, step);
        contract.output_shapes(&attributes, &[vec![Some(11)]], &mut Known)
    };
    assert_eq!(shapes(4), Ok(vec![vec![Some(2)]]));
    assert!(shapes(0).unwrap_err().to_string().contains("divided by less than 1"));
}

#[test]
fn an_unsound_declaration_is_not_exported() {
    const UNBOUND: &[Form] = &[Form::new(&[&[Named("N")]], &[&[Named("M")]])];
    let faults = [
        (Operator::new(Contract { forms: UNBOUND, ..CONTRACT }, thin), "`M` is no length"),
        (Operator::new(Contract { name: "Relu", ..CONTRACT }, thin), "a standard operator"),
        (Operator::new(CONTRACT, |_, _| Vec::new()), "outputs of the contract"),
        (Operator::new(CONTRACT, |_, call| call.inputs::<2>().into()), "its fallback panics"),
    ];
    for (operator, cause) in faults {
        let error = export(operator).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
