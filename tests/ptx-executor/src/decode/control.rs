//! Branches, barriers and warp-wide exchanges.

use super::Decoded;
use super::names::Binding;
use super::reader::Reader;
use crate::kernel::{Collective, Operation, Reduction, Shuffle, ShuffleMode, Vote};
use crate::types::Type;

pub fn branch(reader: &mut Reader) -> Decoded {
    reader.flag("uni");
    if reader.opcode == "bra" {
        return Ok(Operation::Branch { targets: vec![label(reader.binding()?)?], index: None });
    }
    reader.require(&["idx"])?;
    let index = Some(reader.source(Type::U32)?);
    let Binding::BranchTargets(names) = reader.binding()? else {
        return Err("expected a list of branch targets".into());
    };
    let targets = names.iter().map(|name| label(reader.names.get(name)?));
    Ok(Operation::Branch { targets: targets.collect::<Decoded<_>>()?, index })
}

fn label(binding: Binding) -> Decoded<usize> {
    match binding {
        Binding::Label(label) => Ok(label),
        _ => Err("expected a label".into()),
    }
}

pub fn leave(reader: &mut Reader, return_label: Option<usize>) -> Operation {
    reader.flag("uni");
    match (reader.opcode, return_label) {
        ("trap", _) => Operation::Trap,
        ("ret", Some(label)) => Operation::Branch { targets: vec![label], index: None },
        _ => Operation::Exit,
    }
}

/// Only barriers of the whole block: a thread count is left over, and so refused.
pub fn barrier(reader: &mut Reader) -> Decoded {
    if reader.flag("warp") {
        return collective(reader);
    }
    reader.flag("cta");
    reader.flag("aligned");
    if reader.require(&["sync", "red"])? == "sync" {
        reader.literal()?;
        return Ok(Operation::Barrier(None));
    }
    let (ty, reduce): (_, fn(u64, u64) -> u64) = match reader.require(&["popc", "and", "or"])? {
        "popc" => ("u32", |holding, _| holding),
        "and" => ("pred", |holding, all| (holding == all).into()),
        _or => ("pred", |holding, _| (holding > 0).into()),
    };
    let ty = reader.type_among(&[ty])?;
    let result = reader.destination(ty)?;
    reader.literal()?;
    Ok(Operation::Barrier(Some(Reduction { result, predicate: reader.predicate()?, reduce })))
}

pub fn collective(reader: &mut Reader) -> Decoded {
    reader.require(&["sync"])?;
    let collective = match reader.opcode {
        "shfl" => shuffle(reader)?,
        "vote" => vote(reader)?,
        "match" => match_values(reader)?,
        _bar => Collective::Synchronize,
    };
    Ok(Operation::Collective { members: reader.source(Type::B32)?, collective })
}

fn shuffle(reader: &mut Reader) -> Decoded<Collective> {
    let mode = match reader.require(&["up", "down", "bfly", "idx"])? {
        "up" => ShuffleMode::Up,
        "down" => ShuffleMode::Down,
        "bfly" => ShuffleMode::Butterfly,
        _idx => ShuffleMode::Index,
    };
    let ty = reader.type_among(&["b32"])?;
    let (result, in_range) = reader.destination_pair(ty)?;
    let (value, selector, bounds) = (reader.source(ty)?, reader.source(ty)?, reader.source(ty)?);
    Ok(Collective::Shuffle(Shuffle { mode, result, in_range, value, selector, bounds }))
}

fn vote(reader: &mut Reader) -> Decoded<Collective> {
    let (mode, ty) = match reader.require(&["all", "any", "uni", "ballot"])? {
        "all" => (Vote::All, "pred"),
        "any" => (Vote::Any, "pred"),
        "uni" => (Vote::Uniform, "pred"),
        _ballot => (Vote::Ballot, "b32"),
    };
    let ty = reader.type_among(&[ty])?;
    Ok(Collective::Vote { result: reader.destination(ty)?, mode, predicate: reader.predicate()? })
}

fn match_values(reader: &mut Reader) -> Decoded<Collective> {
    let ty = reader.type_among(&["b32", "b64"])?;
    if reader.require(&["any", "all"])? == "any" {
        let result = reader.destination(Type::B32)?;
        return Ok(Collective::MatchAny { result, value: reader.source(ty)? });
    }
    let (result, all_equal) = reader.destination_pair(Type::B32)?;
    let all_equal = all_equal.unwrap_or_else(|| reader.names.new_register(Type::PRED));
    Ok(Collective::MatchAll { result, all_equal, value: reader.source(ty)? })
}

pub fn active_mask(reader: &mut Reader) -> Decoded {
    let ty = reader.type_among(&["b32"])?;
    Ok(Operation::ActiveMask(reader.destination(ty)?))
}
