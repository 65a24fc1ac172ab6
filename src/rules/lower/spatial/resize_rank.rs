//! A Resize of fewer than four axes, as one of an image.

use trtmend_ir::builder::Expr;

use crate::engine::NoPatch::NotMine;
use crate::engine::{Context, Outcome, Patch, mine_if};

pub fn resized_as_image(cx: &Context) -> Outcome {
    let (b, rank) = (cx.b, cx.rank(0).filter(|rank| (1..4).contains(rank)).ok_or(NotMine)?);
    let is_cropped = cx.text("coordinate_transformation_mode") == Some("tf_crop_and_resize");
    let keeps_ratio = cx.text("keep_aspect_ratio_policy").is_some_and(|it| it != "stretch");
    mine_if(!is_cropped && !keeps_ratio && cx.attribute("axes").is_none())?;
    // A sequence keeps its batch and channels first, where runtimes expect them.
    let place = if rank == 3 { 2 } else { 0 };
    let added: Vec<_> = (place..place + 4 - rank as i64).collect();
    let extended = |position, input| {
        let ones = match position {
            0 => return Expr::unsqueeze(input, &added),
            1 if cx.opset >= 11 => return input,
            _ if input.length(0).fact().int() == Some(0) => return input,
            3 => b.ints(&vec![1; added.len()]),
            _ => b.floats(&vec![1.0; added.len()]),
        };
        b.concat(&[input.part(0, 0, place), ones, input.part(0, place, rank as i64)])
    };
    let inputs = (0..cx.inputs.len()).map(|it| Some(extended(it, b.input(it)?).id)).collect();
    let resized = b.redone(cx.required(0)?, |node| node.inputs = inputs);
    Ok(Patch::new([resized.squeeze(&added)], "now has four axes"))
}
