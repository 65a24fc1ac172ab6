//! What each name in a kernel stands for.

use std::collections::HashMap;

use super::Decoded;
use crate::kernel::{Preset, Register};
use crate::lanes::WARP_SIZE;
use crate::memory::Layout;
use crate::syntax::Variable;
use crate::types::{Space, Type};

/// The address and size of each of a module's global and constant variables.
pub type Globals = HashMap<String, (u64, usize)>;

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Register(Register),
    Special(Register),
    Variable { space: Space, address: u64 },
    Label(usize),
    BranchTargets(&'a [&'a str]),
}

pub struct Names<'a> {
    module_variables: &'a [Variable<'a>],
    globals: &'a Globals,
    /// Innermost last. The first holds the module's variables that this kernel uses.
    scopes: Vec<HashMap<String, Binding<'a>>>,
    /// A function's shared variables exist once, however often it is inlined.
    shared_addresses: HashMap<(u32, &'a str), u64>,
    carry: Option<Register>,
    pub register_count: u32,
    pub presets: HashMap<Preset, Register>,
    pub parameters: Layout,
    pub shared: Layout,
    pub local: Layout,
}

impl<'a> Names<'a> {
    pub fn new(module_variables: &'a [Variable<'a>], globals: &'a Globals) -> Self {
        Self {
            module_variables,
            globals,
            scopes: vec![HashMap::new()],
            shared_addresses: HashMap::new(),
            carry: None,
            register_count: 0,
            presets: HashMap::new(),
            parameters: Layout::new(Space::Param),
            shared: Layout::new(Space::Shared),
            local: Layout::new(Space::Local),
        }
    }

    pub fn enter(&mut self, scope: HashMap<String, Binding<'a>>) {
        self.scopes.push(scope);
    }

    pub fn leave(&mut self) {
        self.scopes.pop();
    }

    pub fn get(&mut self, name: &str) -> Decoded<Binding<'a>> {
        if let Some(&binding) = self.scopes.iter().rev().find_map(|scope| scope.get(name)) {
            return Ok(binding);
        }
        if let Some(preset) = special_register(name) {
            return Ok(Binding::Special(self.preset(preset)));
        }
        let variable = self.module_variables.iter().find(|variable| variable.name == name);
        let variable =
            variable.ok_or_else(|| format!("`{name}` is undeclared or not supported"))?;
        let binding = match self.globals.get(name).copied() {
            Some((address, _)) => Binding::Variable { space: Space::Global, address },
            None => self.place(variable),
        };
        self.scopes[0].insert(name.into(), binding);
        Ok(binding)
    }

    pub fn registers(&mut self, ty: Type, name: &str, count: Option<u32>) {
        let names = match count {
            Some(count) => (0..count).map(|number| format!("{name}{number}")).collect(),
            None => vec![name.to_owned()],
        };
        for name in names {
            let register = self.new_register(ty);
            self.bind(name, Binding::Register(register));
        }
    }

    pub fn variable(&mut self, variable: &'a Variable<'a>) {
        let binding = self.place(variable);
        self.bind(variable.name.into(), binding);
    }

    pub fn parameter(&mut self, variable: &Variable) -> Binding<'a> {
        let address = self.parameters.add(variable.size.unwrap_or_default(), variable.alignment);
        Binding::Variable { space: Space::Param, address }
    }

    pub fn new_register(&mut self, ty: Type) -> Register {
        self.register_count += 1;
        Register { index: self.register_count - 1, bits: ty.bits }
    }

    pub fn constant(&mut self, value: u64) -> Register {
        self.preset(Preset::Constant(value))
    }

    /// The flag that `add.cc` writes and `addc` reads.
    pub fn carry(&mut self) -> Register {
        let carry = self.carry.unwrap_or_else(|| self.new_register(Type::PRED));
        *self.carry.insert(carry)
    }

    fn preset(&mut self, preset: Preset) -> Register {
        let known = self.presets.get(&preset).copied();
        let register = known.unwrap_or_else(|| self.new_register(Type::B64));
        self.presets.insert(preset, register);
        register
    }

    fn bind(&mut self, name: String, binding: Binding<'a>) {
        self.scopes.last_mut().expect("the module's scope is never left").insert(name, binding);
    }

    /// The arguments of a call are private to a thread, so they go with the local variables.
    fn place(&mut self, variable: &'a Variable<'a>) -> Binding<'a> {
        let (space, address) = match (variable.space, variable.size) {
            (_, None) => (Space::Shared, self.shared.dynamic_address()),
            (Space::Shared, Some(size)) => {
                let known = self.shared_addresses.entry((variable.line, variable.name));
                (Space::Shared, *known.or_insert_with(|| self.shared.add(size, variable.alignment)))
            }
            (_, Some(size)) => (Space::Local, self.local.add(size, variable.alignment)),
        };
        Binding::Variable { space, address }
    }
}

fn special_register(name: &str) -> Option<Preset> {
    if let Some((vector, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|&known| known == axis)?;
        return match vector {
            "%tid" => Some(Preset::ThreadIndex(axis)),
            "%ntid" => Some(Preset::BlockSize(axis)),
            "%ctaid" => Some(Preset::BlockIndex(axis)),
            "%nctaid" => Some(Preset::GridSize(axis)),
            _ => None,
        };
    }
    let lanes = |lower, equal, higher| Preset::LanesThatAre { lower, equal, higher };
    Some(match name {
        "%laneid" => Preset::Lane,
        "%warpid" => Preset::Warp,
        "%lanemask_eq" => lanes(false, true, false),
        "%lanemask_lt" => lanes(true, false, false),
        "%lanemask_le" => lanes(true, true, false),
        "%lanemask_gt" => lanes(false, false, true),
        "%lanemask_ge" => lanes(false, true, true),
        "%dynamic_smem_size" => Preset::DynamicSharedBytes,
        "WARP_SZ" => Preset::Constant(WARP_SIZE as u64),
        _ => return None,
    })
}
