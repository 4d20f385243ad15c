//! Finds the expressions whose value a function can return, to look for closures and recursion
//! there.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::Parser;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprMacro, ExprReturn, Ident, Item, Local, Macro, Pat, Stmt};

use crate::body::Body;
use crate::fragments::rejoin_deeply;
use crate::tokens::{invisible, is};

/// The ends of a body's branches and the values of its `return`s, as far as no macro hides them.
#[derive(Default)]
pub struct Results {
    values: Vec<Expr>,
    /// Of each macro call that could return.
    pub macro_arguments: Vec<TokenStream>,
    /// The variables that a `let` declares, and the values that each variable is given.
    declared: Vec<Ident>,
    assigned: Vec<(Ident, Expr)>,
    /// The values that loops and blocks are left with.
    breaks: Vec<Expr>,
}

impl Results {
    pub fn of(body: &Body) -> Self {
        let parsed = Block::parse_within.parse2(rejoin_deeply(body.code()));
        let (mut statements, mut results) = (parsed.unwrap_or_default(), Self::default());
        results.add_last(&statements);
        for statement in &mut statements {
            results.visit_stmt_mut(statement);
        }
        results
    }

    pub fn has_closure_with_parameters(&self) -> bool {
        fn holds_one(expr: &Expr) -> bool {
            match expr {
                Expr::Closure(closure) => !closure.inputs.is_empty(),
                Expr::Macro(call) => has_parameter_list(call.mac.tokens.clone()),
                Expr::Group(group) => holds_one(&group.expr),
                Expr::Paren(paren) => holds_one(&paren.expr),
                Expr::Reference(reference) => holds_one(&reference.expr),
                Expr::Tuple(tuple) => tuple.elems.iter().any(holds_one),
                _ => false,
            }
        }
        self.values.iter().any(holds_one)
    }

    /// The results, with its values in place of each variable or loop. Scopes are not told apart.
    pub fn through_variables(mut self) -> Vec<Expr> {
        let mut found = Vec::new();
        while let Some(value) = self.values.pop() {
            let name = variable(&value);
            let sources = match &value {
                Expr::Loop(_) | Expr::Block(_) => std::mem::take(&mut self.breaks),
                _ => {
                    let assigned = self.assigned.extract_if(.., |it| Some(&it.0) == name);
                    assigned.map(|(_, source)| source).collect()
                }
            };
            for source in &sources {
                self.add(source);
            }
            // A parameter has a value of its own.
            if !name.is_some_and(|name| self.declared.contains(name)) {
                found.push(value);
            }
        }
        found
    }

    fn add_last(&mut self, statements: &[Stmt]) {
        match statements.last() {
            Some(Stmt::Expr(last, None)) => self.add(last),
            Some(Stmt::Macro(call)) if call.semi_token.is_none() => {
                self.values.push(ExprMacro { attrs: Vec::new(), mac: call.mac.clone() }.into());
            }
            _ => {}
        }
    }

    fn add(&mut self, expr: &Expr) {
        match expr {
            Expr::Block(block) => {
                self.add_last(&block.block.stmts);
                self.values.extend(block.label.as_ref().map(|_| expr.clone()));
            }
            Expr::Unsafe(block) => self.add_last(&block.block.stmts),
            Expr::Group(group) => self.add(&group.expr),
            Expr::Paren(paren) => self.add(&paren.expr),
            Expr::If(choice) => {
                self.add_last(&choice.then_branch.stmts);
                if let Some((_, other)) = &choice.else_branch {
                    self.add(other);
                }
            }
            Expr::Match(choice) => {
                for arm in &choice.arms {
                    self.add(&arm.body);
                }
            }
            Expr::Return(_) => {}
            _ => self.values.push(expr.clone()),
        }
    }
}

impl VisitMut for Results {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Async(_) | Expr::Closure(_) => return,
            Expr::Return(ExprReturn { expr: Some(value), .. }) => self.add(value),
            Expr::Break(exit) => self.breaks.extend(exit.expr.as_deref().cloned()),
            Expr::Assign(it) => {
                self.assigned
                    .extend(variable(&it.left).map(|name| (name.clone(), (*it.right).clone())));
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let pattern = if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
        if let Pat::Ident(binding) = pattern {
            self.declared.push(binding.ident.clone());
            let value = local.init.as_ref().map(|init| (*init.expr).clone());
            self.assigned.extend(value.map(|value| (binding.ident.clone(), value)));
        }
        visit_mut::visit_local_mut(self, local);
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        self.macro_arguments.push(call.tokens.clone());
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}

fn variable(expr: &Expr) -> Option<&Ident> {
    if let Expr::Path(path) = expr { path.path.get_ident() } else { None }
}

/// Whether a macro is given a closure with parameters, as in `enclose!((state) move |path| ..)`.
fn has_parameter_list(tokens: TokenStream) -> bool {
    let tokens = Vec::from_iter(tokens);
    // After an operand, a bar is an operator.
    let expects_a_value = |before: &[TokenTree]| match before.last() {
        Some(TokenTree::Punct(mark)) => matches!(mark.as_char(), ',' | ';' | '=' | '>'),
        // A list of captures.
        Some(TokenTree::Group(_)) => before.len() == 1,
        Some(last) => is(last, "move") || is(last, "async"),
        None => true,
    };
    (0..tokens.len()).any(|at| match &tokens[at..] {
        [bar, next, ..] if is(bar, "|") => !is(next, "|") && expects_a_value(&tokens[..at]),
        rest => invisible(&rest[0]).is_some_and(has_parameter_list),
    })
}
