//! PTX's grammar, by recursive descent.

use super::tokens::{Parsed, Tokens};
use super::{Function, Instruction, Module, Operand, Statement, Variable};
use crate::types::{Space, Type};

pub fn parse(text: &str) -> Parsed<Module<'_>> {
    let tokens = &mut Tokens::new(text);
    header(tokens)?;
    let mut module = Module::default();
    while !tokens.peek().is_empty() {
        let is_extern = tokens.accept(".extern");
        match tokens.take()? {
            ".visible" | ".weak" => {}
            ".file" => tokens.skip_rest_of_line(),
            ".pragma" => tokens.skip_past(";")?,
            ".section" => tokens.skip_past("}")?,
            kind @ (".entry" | ".func") => module.functions.extend(function(tokens, kind)?),
            space @ (".global" | ".const" | ".shared") if !is_extern || space == ".shared" => {
                module.variables.push(variable(tokens, space)?);
                tokens.expect(";")?;
            }
            other => return tokens.fail(format!("unsupported declaration `{other}`")),
        }
    }
    Ok(module)
}

fn header(tokens: &mut Tokens) -> Parsed<()> {
    tokens.expect(".version")?;
    tokens.literal()?;
    tokens.expect(".target")?;
    tokens.name()?;
    if tokens.accept(",") {
        tokens.expect("debug")?;
    }
    tokens.expect(".address_size")?;
    tokens.expect("64")
}

/// `None` for a declaration without a body.
fn function<'a>(tokens: &mut Tokens<'a>, kind: &str) -> Parsed<Option<Function<'a>>> {
    let results = parameters(tokens)?;
    let name = tokens.name()?;
    let parameters = parameters(tokens)?;
    let (mut max_block, mut required_block) = (None, None);
    loop {
        match tokens.take()? {
            "{" => break,
            ";" => return Ok(None),
            ".maxntid" => max_block = Some(dimensions(tokens)?),
            ".reqntid" => required_block = Some(dimensions(tokens)?),
            ".minnctapersm" | ".maxnreg" => drop(tokens.integer::<u32>()?),
            ".noreturn" => {}
            other => return tokens.fail(format!("unsupported directive `{other}`")),
        }
    }
    let body = statements(tokens)?;
    let (is_kernel, last_line) = (kind == ".entry", tokens.line());
    Ok(Some(Function {
        name,
        is_kernel,
        results,
        parameters,
        max_block,
        required_block,
        body,
        last_line,
    }))
}

fn parameters<'a>(tokens: &mut Tokens<'a>) -> Parsed<Vec<Variable<'a>>> {
    if !tokens.accept("(") {
        return Ok(Vec::new());
    }
    tokens.list(")", |tokens| {
        tokens.expect(".param")?;
        variable(tokens, ".param")
    })
}

fn dimensions(tokens: &mut Tokens) -> Parsed<[u32; 3]> {
    let mut dimensions = [tokens.integer()?, 1, 1];
    for dimension in &mut dimensions[1..] {
        if tokens.accept(",") {
            *dimension = tokens.integer()?;
        }
    }
    Ok(dimensions)
}

fn fundamental_type(tokens: &mut Tokens) -> Parsed<Type> {
    let token = tokens.take()?;
    match token.strip_prefix('.').and_then(Type::from_name) {
        Some(ty) => Ok(ty),
        None => tokens.fail(format!("unsupported type `{token}`")),
    }
}

fn alignment(tokens: &mut Tokens) -> Parsed<Option<usize>> {
    tokens.accept(".align").then(|| tokens.integer()).transpose()
}

fn variable<'a>(tokens: &mut Tokens<'a>, directive: &str) -> Parsed<Variable<'a>> {
    let space = Space::from_name(&directive[1..]).expect("callers pass a state space");
    let declared_alignment = alignment(tokens)?;
    let ty = fundamental_type(tokens)?;
    if tokens.accept(".ptr") {
        // These describe what the pointer points to, not the variable.
        tokens.accept(".global");
        alignment(tokens)?;
    }
    let name = tokens.name()?;
    let mut size = Some(ty.bytes());
    if tokens.accept("[") {
        let count = (tokens.peek() != "]").then(|| tokens.integer::<u32>()).transpose()?;
        size = count.map(|count| count as usize * ty.bytes());
        tokens.expect("]")?;
    }
    let initializer = if tokens.accept("=") { initializer(tokens, ty)? } else { Vec::new() };
    let alignment = declared_alignment.unwrap_or(ty.bytes());
    let is_well_formed = alignment.is_power_of_two()
        && (size.is_some() || space == Space::Shared)
        && (initializer.is_empty() || space == Space::Global && Some(initializer.len()) <= size);
    if !is_well_formed {
        return tokens.fail(format!("`{name}` has a bad alignment, size or initializer"));
    }
    let (line, is_constant) = (tokens.line(), directive == ".const");
    Ok(Variable { line, name, space, is_constant, alignment, size, initializer })
}

fn initializer(tokens: &mut Tokens, ty: Type) -> Parsed<Vec<u8>> {
    if tokens.accept("{") {
        return Ok(tokens.list("}", |tokens| initializer(tokens, ty))?.concat());
    }
    let bits = tokens.literal()?.bits(ty).or_else(|message| tokens.fail(message))?;
    Ok(bits.to_le_bytes()[..ty.bytes()].to_vec())
}

/// The inside of a scope, and its closing brace.
fn statements<'a>(tokens: &mut Tokens<'a>) -> Parsed<Vec<Statement<'a>>> {
    let mut body = Vec::new();
    loop {
        match tokens.take()? {
            "}" => return Ok(body),
            "{" => body.push(Statement::Scope(statements(tokens)?)),
            ";" => {}
            ".loc" => tokens.skip_rest_of_line(),
            ".pragma" => tokens.skip_past(";")?,
            ".reg" => {
                let ty = fundamental_type(tokens)?;
                body.extend(tokens.list(";", |tokens| registers(tokens, ty))?);
            }
            space @ (".local" | ".shared" | ".param") => {
                body.push(Statement::Variable(variable(tokens, space)?));
                tokens.expect(";")?;
            }
            "@" => {
                let guard = Some(operand(tokens)?);
                let mnemonic = tokens.name()?;
                body.push(instruction(tokens, guard, mnemonic)?);
            }
            name if tokens.accept(":") => body.push(if tokens.accept(".branchtargets") {
                Statement::BranchTargets { name, labels: tokens.list(";", Tokens::name)? }
            } else {
                Statement::Label(name)
            }),
            mnemonic => body.push(instruction(tokens, None, mnemonic)?),
        }
    }
}

fn registers<'a>(tokens: &mut Tokens<'a>, ty: Type) -> Parsed<Statement<'a>> {
    let name = tokens.name()?;
    let mut count = None;
    if tokens.accept("<") {
        count = Some(tokens.integer()?);
        tokens.expect(">")?;
    }
    Ok(Statement::Registers { ty, name, count })
}

fn instruction<'a>(
    tokens: &mut Tokens<'a>,
    guard: Option<Operand<'a>>,
    mnemonic: &'a str,
) -> Parsed<Statement<'a>> {
    let line = tokens.line();
    let operands = tokens.list(";", operand)?;
    Ok(Statement::Instruction(Instruction { line, guard, mnemonic, operands }))
}

fn operand<'a>(tokens: &mut Tokens<'a>) -> Parsed<Operand<'a>> {
    if tokens.accept("{") {
        return tokens.list("}", operand).map(Operand::Vector);
    }
    if tokens.accept("(") {
        return tokens.list(")", operand).map(Operand::List);
    }
    if tokens.accept("!") {
        return Ok(Operand::Negated(Box::new(operand(tokens)?)));
    }
    if tokens.accept("[") {
        let address = operand(tokens)?;
        tokens.expect("]")?;
        return Ok(Operand::Memory(Box::new(address)));
    }
    if tokens.peek().starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
        return tokens.literal().map(Operand::Literal);
    }
    let name = Operand::Name(tokens.name()?);
    if tokens.accept("|") {
        Ok(Operand::Pair(Box::new([name, operand(tokens)?])))
    } else if tokens.accept("+") || tokens.peek() == "-" {
        Ok(Operand::Offset(Box::new(name), tokens.integer()?))
    } else {
        Ok(name)
    }
}
