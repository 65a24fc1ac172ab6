use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::boxes::{Boxes, share};

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let ([first, second], Settings { mode }) = (call.inputs(), call.attributes());
    let rows = Boxes::new(b, first).map(|it| it.unsqueeze(&[2]));
    let columns = Boxes::new(b, second).map(|it| it.unsqueeze(&[1]));
    let overlap = rows.overlap(columns);
    let union = rows.area() + columns.area() - overlap;
    let modes = [share(overlap, union), share(overlap, rows.area()), overlap];
    vec![b.choose(mode, modes).cast_like(first)]
}
