//! Turns a kernel's syntax into operations, refusing whatever it cannot run faithfully.

mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod format;
mod integer;
mod matrix;
mod memory;
mod names;
mod reader;

use std::collections::HashMap;

pub use self::names::Globals;
use self::names::{Binding, Names};
use self::reader::Reader;
use crate::error::LoadError;
use crate::geometry::limits;
use crate::kernel::order::Order;
use crate::kernel::{Instruction, Kernel, Operation};
use crate::syntax::{self, Function, Operand, Statement};
use crate::types::Type;

/// The error lacks only its line.
type Decoded<T = Operation> = Result<T, String>;

pub fn decode_kernel(
    function: &Function,
    tree: &syntax::Module,
    globals: &Globals,
) -> Result<Kernel, LoadError> {
    let names = Names::new(&tree.variables, globals);
    let mut decoder =
        Decoder { tree, names, code: Vec::new(), labels: Vec::new(), calls: Vec::new() };
    let parameters = function.parameters.iter();
    let scope =
        parameters.map(|variable| (variable.name.into(), decoder.names.parameter(variable)));
    let scope = scope.collect();
    decoder.scope(&function.body, scope)?;

    let Decoder { mut code, labels, names, .. } = decoder;
    for (layout, limit) in
        [(&names.shared, limits::SHARED_BYTES), (&names.local, limits::LOCAL_BYTES)]
    {
        if layout.size() > limit {
            let message =
                format!("`{}` declares {} bytes where {limit} fit", function.name, layout.size());
            return Err(LoadError { line: function.last_line, message });
        }
    }
    code.push(Instruction { line: function.last_line, guard: None, operation: Operation::Exit });
    for instruction in &mut code {
        if let Operation::Branch { targets, .. } = &mut instruction.operation {
            targets.iter_mut().for_each(|target| *target = labels[*target]);
        }
    }
    Ok(Kernel {
        name: function.name.into(),
        order: Order::new(&code),
        code,
        register_count: names.register_count as usize,
        presets: names.presets.into_iter().map(|(preset, register)| (register, preset)).collect(),
        parameters: names.parameters,
        shared: names.shared,
        local: names.local,
        max_block: function.max_block,
        required_block: function.required_block,
    })
}

struct Decoder<'a> {
    tree: &'a syntax::Module<'a>,
    names: Names<'a>,
    /// Branches hold label numbers until the end.
    code: Vec<Instruction>,
    labels: Vec<usize>,
    /// The functions being inlined, and the label that each returns to.
    calls: Vec<(&'a str, usize)>,
}

impl<'a> Decoder<'a> {
    fn scope(
        &mut self,
        body: &'a [Statement<'a>],
        mut bindings: HashMap<String, Binding<'a>>,
    ) -> Result<(), LoadError> {
        // Labels are visible before their definition.
        let mut next_label = self.labels.len();
        for statement in body {
            if let Statement::Label(name) = *statement {
                bindings.insert(name.into(), Binding::Label(self.new_label()));
            } else if let Statement::BranchTargets { name, labels } = statement {
                bindings.insert((*name).into(), Binding::BranchTargets(labels));
            }
        }
        self.names.enter(bindings);
        for statement in body {
            match statement {
                &Statement::Registers { ty, name, count } => self.names.registers(ty, name, count),
                Statement::Variable(variable) => self.names.variable(variable),
                Statement::Label(_) => {
                    self.labels[next_label] = self.code.len();
                    next_label += 1;
                }
                Statement::BranchTargets { .. } => {}
                Statement::Scope(inner) => self.scope(inner, HashMap::new())?,
                Statement::Instruction(instruction) => self.instruction(instruction)?,
            }
        }
        self.names.leave();
        Ok(())
    }

    fn new_label(&mut self) -> usize {
        self.labels.push(0);
        self.labels.len() - 1
    }

    fn instruction(&mut self, text: &'a syntax::Instruction<'a>) -> Result<(), LoadError> {
        let line = text.line;
        let located =
            |message| LoadError { line, message: format!("`{}`: {message}", text.mnemonic) };
        if matches!(text.mnemonic, "call" | "call.uni") {
            let (callee, arguments) = self.callee(text).map_err(located)?;
            return self.inline(callee, arguments);
        }
        let return_label = self.calls.last().map(|&(_, label)| label);
        let mut reader = Reader::new(text, &mut self.names);
        let guard = text.guard.as_ref().map(|guard| reader.predicate_from(guard));
        let guard = guard.transpose().map_err(located)?;
        let operation = operation(&mut reader, return_label).map_err(located)?;
        reader.finish().map_err(located)?;
        self.code.push(Instruction { line, guard, operation });
        Ok(())
    }

    /// The function that `call` names, and its parameters bound to the caller's variables.
    fn callee(
        &mut self,
        call: &'a syntax::Instruction<'a>,
    ) -> Decoded<(&'a Function<'a>, HashMap<String, Binding<'a>>)> {
        use Operand::{List, Name};
        let (results, name, arguments): (&[_], _, &[_]) = match call.operands.as_slice() {
            _ if call.guard.is_some() => return Err("guarded calls are not supported".into()),
            [List(results), Name(name), List(arguments)] => (results, name, arguments),
            [Name(name), List(arguments)] => (&[], name, arguments),
            _ => return Err("indirect calls are not supported".into()),
        };
        let callee = self.tree.functions.iter().find(|function| function.name == *name);
        let callee = callee.ok_or_else(|| format!("`{name}` is not defined in this module"))?;
        if self.calls.iter().any(|(caller, _)| caller == name) {
            return Err("recursion is not supported".into());
        }
        if (results.len(), arguments.len()) != (callee.results.len(), callee.parameters.len()) {
            return Err(format!("the arguments do not match those of `{name}`"));
        }
        let formals = callee.results.iter().chain(&callee.parameters);
        let bindings =
            formals.zip(results.iter().chain(arguments)).map(|(formal, actual)| match actual {
                Name(name) if let binding @ Binding::Variable { .. } = self.names.get(name)? => {
                    Ok((formal.name.into(), binding))
                }
                _ => Err("arguments must be `.param` variables".into()),
            });
        Ok((callee, bindings.collect::<Decoded<_>>()?))
    }

    fn inline(
        &mut self,
        callee: &'a Function<'a>,
        arguments: HashMap<String, Binding<'a>>,
    ) -> Result<(), LoadError> {
        let return_label = self.new_label();
        self.calls.push((callee.name, return_label));
        self.scope(&callee.body, arguments)?;
        self.calls.pop();
        self.labels[return_label] = self.code.len();
        Ok(())
    }
}

fn operation(reader: &mut Reader, return_label: Option<usize>) -> Decoded {
    match reader.opcode {
        "ld" | "ldu" | "st" => memory::load_or_store(reader),
        "atom" | "red" => memory::atomic(reader),
        "cvta" | "isspacep" => memory::address_space(reader),
        "membar" | "fence" => memory::fence(reader),
        "bra" | "brx" => control::branch(reader),
        "ret" | "exit" | "trap" => Ok(control::leave(reader, return_label)),
        "bar" | "barrier" => control::barrier(reader),
        "mma" => matrix::multiply(reader),
        "shfl" | "vote" | "match" => control::collective(reader),
        "activemask" => control::active_mask(reader),
        "setp" | "set" => compare::compare(reader),
        "selp" => compare::select(reader),
        "mov" => convert::mov(reader),
        "cvt" => convert::cvt(reader),
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" => bits::logic(reader),
        "shl" | "shr" | "shf" => bits::shift(reader),
        "popc" | "clz" | "bfind" | "brev" | "bfe" | "bfi" | "prmt" | "bmsk" | "szext" => {
            bits::field(reader)
        }
        "add" | "sub" | "mul" | "mad" | "div" | "abs" | "neg" | "min" | "max" | "addc" | "subc"
        | "madc" | "mul24" | "mad24" | "sad" | "rem" | "fma" | "rcp" | "sqrt" | "rsqrt" | "sin"
        | "cos" | "lg2" | "ex2" | "tanh" | "copysign" | "testp" => match reader.ty()? {
            Type::F16 => float::arithmetic::<format::Half>(reader),
            Type::F16X2 => float::arithmetic::<format::HalfPair>(reader),
            Type::F32 => float::arithmetic::<format::Single>(reader),
            Type::F64 => float::arithmetic::<format::Double>(reader),
            ty if ty.is_integer() && ty.bits >= 16 => integer::arithmetic(reader, ty),
            _ => Err(reader::BAD_TYPE.into()),
        },
        _ => Err("unknown instruction".into()),
    }
}
