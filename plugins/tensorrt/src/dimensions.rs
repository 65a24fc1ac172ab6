//! Evaluates the contracts' shape rules in TensorRT's symbolic dimensions.

use std::pin::Pin;

use trtmend_sdk::contract::{Arithmetic, Dimensions};

use crate::bridge::ffi::{IDimensionExpr, IExprBuilder, constant, constant_value};
use crate::error::{Error, Result};
use crate::nvinfer::{DimensionOperation, DimsExprs};

/// `None` is an expression that TensorRT did not provide.
type Dim<'a> = Option<&'a IDimensionExpr>;

pub struct Expressions<'a>(pub Pin<&'a mut IExprBuilder>);

impl<'a> Dimensions for Expressions<'a> {
    type Dim = Dim<'a>;

    fn constant(&mut self, value: i64) -> Dim<'a> {
        // SAFETY: a builder's expressions last as long as the call that it was lent for.
        unsafe { constant(self.0.as_mut(), value).as_ref() }
    }

    fn compute(&mut self, left: &Dim<'a>, op: Arithmetic, right: &Dim<'a>) -> Dim<'a> {
        let operation = match op {
            Arithmetic::Add => DimensionOperation::kSUM,
            Arithmetic::Subtract => DimensionOperation::kSUB,
            Arithmetic::Multiply => DimensionOperation::kPROD,
            Arithmetic::FloorDivide => DimensionOperation::kFLOOR_DIV,
        };
        // SAFETY: as above.
        unsafe { self.0.as_mut().operation(operation, (*left)?, (*right)?).as_ref() }
    }

    fn value(&self, dim: &Dim<'a>) -> Option<i64> {
        dim.filter(|it| it.is_constant()).map(constant_value)
    }
}

impl DimsExprs {
    /// # Safety
    /// The first `nbDims` pointers are null or lead to expressions.
    pub unsafe fn read(&self) -> Result<Vec<Dim<'_>>> {
        let dims = usize::try_from(self.nbDims).ok().and_then(|rank| self.d.get(..rank));
        let dims = dims.ok_or(Error::Misuse("a shape of no valid rank"))?;
        // SAFETY: each is null, which gives `None`, or an expression of the builder.
        Ok(dims.iter().map(|dim| unsafe { dim.as_ref() }).collect())
    }

    pub fn write(&mut self, shape: &[Dim]) -> Result<()> {
        self.nbDims = shape.len() as i32;
        for (axis, dim) in shape.iter().enumerate() {
            self.d[axis] = dim.ok_or(Error::Misuse("a length that TensorRT cannot express"))?;
        }
        Ok(())
    }
}
