use std::fmt;
use std::ops::Index;

use super::Element;
use crate::limit::{MOST_NEW_VALUES, MOST_NEW_VALUES_EACH};

/// A value, anywhere in one model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(u32);

impl ValueId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct Value {
    /// The name to write, unless an older value in the same scope has it.
    pub name: String,
    pub declared: Declaration,
}

/// What the file claims about a tensor. Exporters get inner values' shapes wrong at times.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub element: Option<Element>,
    /// Each axis's length, or `None` for a dynamic one.
    pub shape: Option<Vec<Option<i64>>>,
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn or_unknown(value: Option<impl ToString>) -> String {
            value.map_or("?".to_owned(), |it| it.to_string())
        }
        f.write_str(&or_unknown(self.element))?;
        let Some(shape) = &self.shape else { return Ok(()) };
        write!(f, "[{}]", shape.iter().copied().map(or_unknown).collect::<Vec<_>>().join(", "))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Values {
    all: Vec<Value>,
    /// How many came from the file.
    read: usize,
}

impl Values {
    pub fn add(&mut self, name: String) -> ValueId {
        let id = u32::try_from(self.all.len()).expect("the limits on nodes keep values below 2^32");
        self.all.push(Value { name, declared: Declaration::default() });
        ValueId(id)
    }

    /// A new value that is declared as `original` is.
    pub fn add_like(&mut self, original: ValueId, name: String) -> ValueId {
        let value = self.add(name);
        self.declare(value, self[original].declared.clone());
        value
    }

    pub fn declare(&mut self, value: ValueId, declared: Declaration) {
        self.all[value.index()].declared = declared;
    }

    /// Notes that all the values so far came from the file.
    pub fn finish_reading(&mut self) {
        self.read = self.count();
    }

    pub fn is_overgrown(&self) -> bool {
        self.count() - self.read > MOST_NEW_VALUES + MOST_NEW_VALUES_EACH * self.read
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }
}

impl Index<ValueId> for Values {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.all[id.index()]
    }
}
