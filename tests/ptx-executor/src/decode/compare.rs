//! Comparison and selection.

use super::Decoded;
use super::format::{Double, Format, Half, HalfPair, Mode, Single, each_number};
use super::reader::{BAD_TYPE, Reader};
use crate::kernel::{Definedness, Operation};
use crate::lanes::lanewise;
use crate::types::{Kind, Type};

/// The outcomes for which a comparison holds.
#[derive(Clone, Copy)]
struct Relation {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Relation {
    fn parse(modifier: &str, ty: Type) -> Option<Self> {
        let (ordered, unordered) = match modifier {
            "lo" if ty.kind == Kind::Unsigned => ("lt", false),
            "ls" if ty.kind == Kind::Unsigned => ("le", false),
            "hi" if ty.kind == Kind::Unsigned => ("gt", false),
            "hs" if ty.kind == Kind::Unsigned => ("ge", false),
            "nan" if ty.is_float() => ("nan", true),
            _ if ty.is_float()
                && let Some(ordered) = modifier.strip_suffix('u') =>
            {
                (ordered, true)
            }
            _ => (modifier, false),
        };
        let (less, equal, greater) = match ordered {
            "eq" => (false, true, false),
            "ne" => (true, false, true),
            _ if ty.kind == Kind::Bits => return None,
            "lt" => (true, false, false),
            "le" => (true, true, false),
            "gt" => (false, false, true),
            "ge" => (false, true, true),
            "num" if ty.is_float() && !unordered => (true, true, true),
            "nan" if modifier == "nan" && unordered => (false, false, false),
            _ => return None,
        };
        Some(Self { less, equal, greater, unordered })
    }

    #[inline]
    fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        (less & self.less)
            | (equal & self.equal)
            | (greater & self.greater)
            | (!(less | equal | greater) & self.unordered)
    }
}

/// `setp`, which writes predicates, and `set`, which writes a number.
pub fn compare(reader: &mut Reader) -> Decoded {
    let result = if reader.opcode == "set" { reader.ty()? } else { Type::PRED };
    let ty = reader.ty()?;
    let relation = reader.modifier(|modifier| Relation::parse(modifier, ty));
    let relation = relation.ok_or("needs a comparison that suits its type")?;
    match ty {
        Type::F16 => compare_floats::<Half>(reader, result, relation),
        Type::F16X2 => compare_pairs(reader, result, relation),
        Type::F32 => compare_floats::<Single>(reader, result, relation),
        Type::F64 => compare_floats::<Double>(reader, result, relation),
        _ if ty.bits >= 16 => {
            let sign = ty.sign_bit();
            combine(reader, result, ty, move |a, b| relation.holds(a ^ sign, b ^ sign))
        }
        _ => Err(BAD_TYPE.into()),
    }
}

fn float_test<F: Format>(
    reader: &mut Reader,
    relation: Relation,
) -> impl Fn(u64, u64) -> bool + Copy + use<F> {
    let mode = Mode { flushes: F::BITS < 64 && reader.flag("ftz"), saturates: false };
    move |a, b| relation.holds(mode.read::<F>(a), mode.read::<F>(b))
}

fn compare_floats<F: Format>(reader: &mut Reader, result: Type, relation: Relation) -> Decoded {
    let test = float_test::<F>(reader, relation);
    combine(reader, result, F::TYPE, test)
}

/// Joins a test with the optional predicate operand. A second destination gets the opposite test.
fn combine(
    reader: &mut Reader,
    result: Type,
    ty: Type,
    test: impl Fn(u64, u64) -> bool + Copy + Send + Sync + 'static,
) -> Decoded {
    let truth = truth_value(result)?;
    let (first, second) = reader.destination_pair(result)?;
    let mut sources = reader.sources(&[ty, ty])?;
    // The outcome for each value of the predicate: `[if the test fails, if it holds]`.
    let mut outcomes = [[0, truth]; 2];
    if let Some(operator) = reader.one_of(&["and", "or", "xor"]) {
        let predicate = reader.predicate()?;
        sources.push(predicate.register);
        outcomes = match operator {
            "and" => [[0, 0], [0, truth]],
            "or" => [[0, truth], [truth, truth]],
            _xor => [[0, truth], [truth, 0]],
        };
        outcomes.rotate_left(predicate.negated.into());
    }
    let formula = |opposite: bool| {
        lanewise(move |[a, b, predicate, _]| {
            let [fails, holds] = if predicate == 0 { outcomes[0] } else { outcomes[1] };
            if test(a, b) != opposite { holds } else { fails }
        })
    };
    let mut results = vec![(first, formula(false))];
    results.extend(second.map(|second| (second, formula(true))));
    Ok(Operation::Compute(reader.assemble(results, &sources)))
}

fn compare_pairs(reader: &mut Reader, result: Type, relation: Relation) -> Decoded {
    let test = float_test::<Half>(reader, relation);
    let results = match (reader.destination_pair(result)?, result) {
        ((low, Some(high)), Type::PRED) => vec![
            (low, lanewise(move |[a, b, ..]| test(a & 0xffff, b & 0xffff).into())),
            (high, lanewise(move |[a, b, ..]| test(a >> 16, b >> 16).into())),
        ],
        ((both, None), Type::F16X2 | Type::U32 | Type::S32) => {
            let truth = if result.is_float() { Half::narrow(1.0) } else { 0xffff };
            let number = move |[a, b, ..]: [u64; 4]| if test(a, b) { truth } else { 0 };
            vec![(both, lanewise(move |pairs| each_number::<HalfPair>(pairs, number)))]
        }
        _ => return Err(BAD_TYPE.into()),
    };
    let sources = reader.sources(&[Type::F16X2; 2])?;
    Ok(Operation::Compute(reader.assemble(results, &sources)))
}

fn truth_value(result: Type) -> Decoded<u64> {
    match result {
        Type::F16 => Ok(Half::narrow(1.0)),
        Type::F32 => Ok(Single::narrow(1.0)),
        _ if result.is_float() => Err(BAD_TYPE.into()),
        _ => Ok(result.mask()),
    }
}

pub fn select(reader: &mut Reader) -> Decoded {
    let ty = reader.ty()?;
    let formula = lanewise(|[a, b, condition, _]| if condition != 0 { a } else { b });
    reader.compute_with(Definedness::Selected, ty, &[ty, ty, Type::PRED], formula)
}
