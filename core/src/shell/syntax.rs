//! Our own small tree for shell grammar. This is the only module that knows the parser.
//!
//! Words stay as they were written. The parser leaves substitutions as plain text in several places, so
//! `word.rs` takes every word apart in the same way instead.

use std::rc::Rc;

use rable::{ListOperator, NodeKind};

use super::scan;

#[derive(Debug)]
pub(super) enum Node {
    Simple {
        assignments: Vec<String>,
        words: Vec<String>,
    },
    Redirected(Box<Node>, Vec<Redirect>),
    Pipeline(Vec<Node>),
    Chain(Vec<(Joint, Node)>),
    Sequence(Vec<Node>),
    /// Runs in the background or negated: its exit status is not the list's.
    Detached(Box<Node>),
    Subshell(Box<Node>),
    /// `if` and `case`: something is evaluated, then one of the branches may run.
    Branch(Box<Node>, Vec<Node>),
    While(Box<Node>, Box<Node>),
    For {
        variable: String,
        words: Option<Vec<String>>,
        body: Box<Node>,
    },
    Function(String, Rc<Node>),
    /// The body of a function that two branches define differently.
    Either([Rc<Node>; 2]),
    /// Words that are expanded for a test, a pattern or arithmetic, and not run.
    Expand(Vec<String>),
    Unsupported,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Joint {
    And,
    Or,
}

#[derive(Debug)]
pub(super) enum Redirect {
    File { descriptor: Option<i32>, operator: String, word: String },
    Document { body: String, expands: bool },
}

/// `None` if the text does not parse, or is too deep or too long to try.
pub(super) fn parse(script: &str) -> Option<Node> {
    if !scan::is_within_bounds(script) {
        return None;
    }
    let nodes = std::panic::catch_unwind(|| rable::parse(script, script.contains('('))).ok()?.ok()?;
    Some(Node::Sequence(nodes.into_iter().map(convert).collect()))
}

fn convert(node: rable::Node) -> Node {
    let boxed = |node: Box<rable::Node>| Box::new(convert(*node));
    let (node, redirects) = match node.kind {
        NodeKind::Command { assignments, words, redirects } => {
            (Node::Simple { assignments: texts(assignments), words: texts(words) }, redirects)
        }
        NodeKind::Pipeline { commands, .. } => {
            return Node::Pipeline(commands.into_iter().map(convert).collect());
        }
        NodeKind::List { items } => return list(items),
        NodeKind::If { condition, then_body, else_body, redirects } => {
            let otherwise = else_body.map_or(Node::Sequence(Vec::new()), |body| convert(*body));
            (Node::Branch(boxed(condition), vec![convert(*then_body), otherwise]), redirects)
        }
        NodeKind::While { condition, body, redirects } | NodeKind::Until { condition, body, redirects } => {
            (Node::While(boxed(condition), boxed(body)), redirects)
        }
        NodeKind::For { var, words, body, redirects } | NodeKind::Select { var, words, body, redirects } => {
            (Node::For { variable: var, words: words.map(texts), body: boxed(body) }, redirects)
        }
        NodeKind::ForArith { init, cond, incr, body, redirects } => {
            let header = Node::Expand(vec![format!("$(({init}; {cond}; {incr}))")]);
            (Node::While(Box::new(header), boxed(body)), redirects)
        }
        NodeKind::Case { word, patterns, redirects } => {
            let mut words = vec![text(*word)];
            let mut branches = vec![Node::Sequence(Vec::new())];
            for arm in patterns {
                words.extend(texts(arm.patterns));
                branches.extend(arm.body.map(convert));
            }
            (Node::Branch(Box::new(Node::Expand(words)), branches), redirects)
        }
        NodeKind::Function { name, body } => return Node::Function(name, Rc::new(convert(*body))),
        NodeKind::Subshell { body, redirects } => (Node::Subshell(boxed(body)), redirects),
        NodeKind::BraceGroup { body, redirects } => (convert(*body), redirects),
        NodeKind::Coproc { command: inner, .. } | NodeKind::Negation { pipeline: inner } => {
            return Node::Detached(boxed(inner));
        }
        NodeKind::Time { pipeline, .. } => return convert(*pipeline),
        NodeKind::ArithmeticCommand { raw_content, redirects, .. } => {
            (Node::Expand(vec![format!("$(({raw_content}))")]), redirects)
        }
        NodeKind::ConditionalExpr { body, redirects } => (Node::Expand(operands(*body)), redirects),
        // After a compound command, `|&` leaves its `2>&1` as a stage of the pipeline.
        NodeKind::Redirect { .. } => {
            return Node::Simple { assignments: Vec::new(), words: vec!["cat".to_owned()] };
        }
        NodeKind::Empty | NodeKind::Comment { .. } => return Node::Sequence(Vec::new()),
        _ => return Node::Unsupported,
    };
    if redirects.is_empty() {
        return node;
    }
    match redirects.into_iter().map(redirect).collect() {
        Some(redirects) => Node::Redirected(Box::new(node), redirects),
        None => Node::Unsupported,
    }
}

/// The parser nests each list in the first item of the next, as deep as the script is long.
fn flattened(mut items: Vec<rable::ListItem>) -> Vec<rable::ListItem> {
    let mut reversed = Vec::new();
    items.reverse();
    while let Some(first) = items.pop() {
        reversed.append(&mut items);
        match first.command.kind {
            NodeKind::List { items: inner } => {
                items.extend(inner.into_iter().rev());
                items.iter_mut().take(1).for_each(|last| last.operator = last.operator.or(first.operator));
            }
            _ => reversed.push(first),
        }
    }
    reversed.reverse();
    reversed
}

fn list(items: Vec<rable::ListItem>) -> Node {
    let mut sequence = Vec::new();
    let mut chain = Vec::new();
    let mut joint = Joint::And;
    for item in flattened(items) {
        chain.push((joint, convert(item.command)));
        joint = if item.operator == Some(ListOperator::Or) { Joint::Or } else { Joint::And };
        if !matches!(item.operator, Some(ListOperator::And | ListOperator::Or)) {
            let done =
                if chain.len() == 1 { chain.remove(0).1 } else { Node::Chain(std::mem::take(&mut chain)) };
            match (item.operator, done) {
                (Some(ListOperator::Background), done) => {
                    sequence.push(Node::Detached(Box::new(Node::Subshell(Box::new(done)))))
                }
                (_, Node::Sequence(earlier)) => sequence.extend(earlier),
                (_, done) => sequence.push(done),
            }
        }
    }
    if !chain.is_empty() {
        sequence.push(Node::Chain(chain));
    }
    if sequence.len() == 1 { sequence.remove(0) } else { Node::Sequence(sequence) }
}

fn redirect(node: rable::Node) -> Option<Redirect> {
    match node.kind {
        NodeKind::Redirect { op, target, fd, varfd } => {
            // `{name}>file` opens a fresh descriptor, which bash numbers from 10.
            let descriptor = if varfd.is_some() { Some(10) } else { (fd >= 0).then_some(fd) };
            Some(Redirect::File { descriptor, operator: op, word: text(*target) })
        }
        NodeKind::HereDoc { content, quoted, .. } => {
            Some(Redirect::Document { body: content, expands: !quoted })
        }
        _ => None,
    }
}

fn operands(test: rable::Node) -> Vec<String> {
    let mut words = Vec::new();
    let mut pending = vec![test];
    while let Some(node) = pending.pop() {
        match node.kind {
            NodeKind::BinaryTest { left, right, .. }
            | NodeKind::CondAnd { left, right }
            | NodeKind::CondOr { left, right } => pending.extend([*right, *left]),
            NodeKind::UnaryTest { operand: inner, .. }
            | NodeKind::CondNot { operand: inner }
            | NodeKind::CondParen { inner } => pending.push(*inner),
            _ => words.push(text(node)),
        }
    }
    words
}

fn texts(words: Vec<rable::Node>) -> Vec<String> {
    words.into_iter().map(text).collect()
}

fn text(word: rable::Node) -> String {
    match word.kind {
        NodeKind::Word { value, .. } | NodeKind::CondTerm { value, .. } | NodeKind::WordLiteral { value } => {
            value
        }
        _ => super::UNKNOWN.to_string(),
    }
}
