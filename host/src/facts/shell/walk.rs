//! Follows the control flow of a script: lists, pipelines, loops, conditionals and functions.
//!
//! Every branch is visited. What needs care is the working directory, which depends on the branch
//! that a real shell would take. Wherever branches meet, their sets of folders are merged.

use std::mem;
use std::rc::Rc;

use brush_parser::ast::{
    self, AndOr, BinaryPredicate, Command, CommandPrefixOrSuffixItem, CompoundCommand,
    ExtendedTestExpr, UnaryPredicate,
};

use super::scan::Context;
use super::{Folders, Shell};

const WORK_PER_COMMAND: usize = 200;

/// The state that one round of a loop can change for the next round.
#[derive(PartialEq)]
struct LoopState {
    cwd: Folders,
    has_made_links: bool,
    text_variable_count: usize,
    function_count: usize,
}

impl Shell<'_> {
    /// Follows a whole script that has been parsed.
    pub(super) fn syntax_tree(&mut self, tree: &ast::Program) {
        for list in &tree.complete_commands {
            self.list(list);
        }
    }

    /// Follows `( a )`, `<( a )` or `>( a )`.
    pub(super) fn subshell(&mut self, subshell: &ast::SubshellCommand) {
        self.in_subshell(|shell| shell.list(&subshell.list));
    }

    pub(super) fn function_body(&mut self, body: &ast::FunctionBody) {
        let ast::FunctionBody(command, redirects) = body;
        self.redirect_list(redirects.as_ref());
        self.compound_command(command);
    }

    /// Follows `a; b & c`.
    fn list(&mut self, list: &ast::CompoundList) {
        for ast::CompoundListItem(item, separator) in &list.0 {
            match separator {
                ast::SeparatorOperator::Async => self.in_subshell(|shell| shell.and_or_list(item)),
                ast::SeparatorOperator::Sequence => self.and_or_list(item),
            }
        }
    }

    /// Follows a list that may be skipped.
    fn optional_list(&mut self, list: &ast::CompoundList) {
        let if_skipped = self.cwd.clone();
        self.list(list);
        self.cwd.merge(if_skipped);
    }

    /// Follows `a && b || c`.
    ///
    /// At each step `self.cwd` is where the shell may be if the list has succeeded so far, and
    /// `on_failure` is where it may be otherwise.
    fn and_or_list(&mut self, list: &ast::AndOrList) {
        let mut on_failure = self.pipeline(&list.first);
        let mut exits_on_failure = false;
        for next in &list.additional {
            match next {
                AndOr::And(pipeline) => {
                    on_failure.merge(self.pipeline(pipeline));
                    exits_on_failure = false;
                }
                AndOr::Or(pipeline) => {
                    let on_success = mem::replace(&mut self.cwd, on_failure);
                    on_failure = self.pipeline(pipeline);
                    exits_on_failure = self.always_exits(pipeline);
                    if exits_on_failure {
                        self.cwd = on_success;
                    } else {
                        self.cwd.merge(on_success);
                    }
                }
            }
        }
        // After `cd x || exit`, the rest of the script runs only in `x`.
        if !exits_on_failure {
            self.cwd.merge(on_failure);
        }
    }

    /// Whether a pipeline is an `exit` that is certain to end the shell.
    ///
    /// The shell carries on if `exit` is a function, if it has several arguments, or if one of its
    /// redirections fails.
    fn always_exits(&self, pipeline: &ast::Pipeline) -> bool {
        let [Command::Simple(command)] = pipeline.seq.as_slice() else {
            return false;
        };
        let is_exit = matches!(&command.word_or_name, Some(name) if name.value == "exit");
        if !is_exit || command.prefix.is_some() || self.functions.contains_key("exit") {
            return false;
        }
        let Some(suffix) = &command.suffix else {
            return true;
        };
        let [CommandPrefixOrSuffixItem::Word(status)] = suffix.0.as_slice() else {
            return false;
        };
        status.value == "$?" || status.value.bytes().all(|byte| byte.is_ascii_digit())
    }

    /// Follows `a | b`, and returns the folders that the shell may be in if it fails.
    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Folders {
        let before = self.cwd.clone();
        if let Some((last, others)) = pipeline.seq.split_last() {
            for command in others {
                self.in_subshell(|shell| shell.command(command));
            }
            self.command(last);
        }
        let mut on_failure = match self.cwd_on_failure.take() {
            Some(folders) => folders,
            None => self.cwd.clone(),
        };
        // `!` swaps success and failure. And some shells run the last command of a pipeline in a
        // subshell, while others do not. In both cases a `cd` may or may not have happened.
        if pipeline.bang || pipeline.seq.len() > 1 {
            self.cwd.merge(before);
            on_failure.merge(self.cwd.clone());
        }
        on_failure
    }

    fn command(&mut self, command: &Command) {
        if !self.pay(WORK_PER_COMMAND) {
            return;
        }
        match command {
            Command::Simple(simple) => self.simple_command(simple),
            Command::Compound(compound, redirects) => {
                self.redirect_list(redirects.as_ref());
                self.compound_command(compound);
            }
            Command::Function(definition) => self.define_function(definition),
            Command::ExtendedTest(test, redirects) => {
                self.redirect_list(redirects.as_ref());
                self.test_expression(&test.expr);
            }
        }
    }

    /// The body is followed here as well as at each call, since a call may not be visible.
    fn define_function(&mut self, definition: &ast::FunctionDefinition) {
        self.in_subshell(|shell| shell.function_body(&definition.body));
        let name = definition.fname.value.clone();
        let body = Rc::new(definition.body.clone());
        self.functions.insert(name, body);
    }

    fn compound_command(&mut self, command: &CompoundCommand) {
        match command {
            CompoundCommand::Arithmetic(command) => self.arithmetic_source(&command.expr.value),
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.subshell(subshell),
            CompoundCommand::Coprocess(coprocess) => {
                self.in_subshell(|shell| shell.command(&coprocess.body));
            }
            CompoundCommand::ArithmeticForClause(clause) => self.arithmetic_for_loop(clause),
            CompoundCommand::ForClause(clause) => self.for_loop(clause),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.while_loop(clause);
            }
            CompoundCommand::CaseClause(clause) => self.case_statement(clause),
            CompoundCommand::IfClause(clause) => self.if_statement(clause),
        }
    }

    fn if_statement(&mut self, clause: &ast::IfClauseCommand) {
        self.list(&clause.condition);
        self.optional_list(&clause.then);
        for branch in clause.elses.iter().flatten() {
            if let Some(condition) = &branch.condition {
                self.optional_list(condition);
            }
            self.optional_list(&branch.body);
        }
    }

    fn case_statement(&mut self, clause: &ast::CaseClauseCommand) {
        // The values are not needed, but expanding these words can run commands.
        self.value(&clause.value.value, Context::Word);
        for pattern in clause.cases.iter().flat_map(|case| &case.patterns) {
            self.value(&pattern.value, Context::Word);
        }
        for case in &clause.cases {
            if let Some(body) = &case.cmd {
                self.optional_list(body);
            }
        }
    }

    /// Follows `for NAME in WORDS; do …; done`.
    fn for_loop(&mut self, clause: &ast::ForClauseCommand) {
        let mut values = Vec::new();
        for word in clause.values.iter().flatten() {
            values.extend(self.expand_loop_value(&word.value));
        }
        // One value stands for all. Text is the riskier kind, so it is preferred to a number.
        let text = values
            .iter()
            .find(|value| value.text.parse::<i64>().is_err());
        self.assign(&clause.variable_name, text.or(values.first()));
        self.repeat(|shell| shell.list(&clause.body.list));
    }

    /// Follows `for ((…; …; …)); do …; done`.
    fn arithmetic_for_loop(&mut self, clause: &ast::ArithmeticForClauseCommand) {
        let expressions = [&clause.initializer, &clause.condition, &clause.updater];
        self.repeat(|shell| {
            for expression in expressions.into_iter().flatten() {
                shell.arithmetic_source(&expression.value);
            }
            shell.list(&clause.body.list);
        });
    }

    /// Follows a `while` or an `until` loop.
    fn while_loop(&mut self, clause: &ast::WhileOrUntilClauseCommand) {
        let condition = &clause.0;
        let body = &clause.1;
        self.repeat(|shell| {
            shell.list(condition);
            shell.optional_list(&body.list);
        });
    }

    /// Follows one round of a loop, and a second if the first changed what the next would do.
    fn repeat(&mut self, round: impl Fn(&mut Self)) {
        let before = self.loop_state();
        round(self);
        // Any number of rounds may run, so a loop that changes folder may end up anywhere.
        if self.cwd != before.cwd {
            self.cwd.merge(before.cwd.clone());
            self.cwd.merge(Folders::unknown());
        }
        if self.loop_state() != before {
            let after_first_round = self.cwd.clone();
            round(self);
            self.cwd.merge(after_first_round);
        }
    }

    fn loop_state(&self) -> LoopState {
        LoopState {
            cwd: self.cwd.clone(),
            has_made_links: self.has_made_links,
            text_variable_count: self.text_variables.len(),
            function_count: self.functions.len(),
        }
    }

    /// Follows the inside of `[[ … ]]`.
    fn test_expression(&mut self, test: &ExtendedTestExpr) {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test_expression(left);
                self.test_expression(right);
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                self.test_expression(inner);
            }
            // `-v NAME[…]` evaluates the subscript as arithmetic.
            ExtendedTestExpr::UnaryTest(UnaryPredicate::ShellVariableIsSetAndAssigned, word) => {
                self.arithmetic_test_operand(word);
            }
            ExtendedTestExpr::UnaryTest(_, word) => self.test_operand(word),
            ExtendedTestExpr::BinaryTest(predicate, left, right) if is_arithmetic(predicate) => {
                self.arithmetic_test_operand(left);
                self.arithmetic_test_operand(right);
            }
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.test_operand(left);
                self.test_operand(right);
            }
        }
    }

    fn test_operand(&mut self, word: &ast::Word) {
        let value = self.value(&word.value, Context::Test);
        // The parser takes a process substitution here for text, so its command is not followed.
        if value.text.contains("<(") || value.text.contains(">(") {
            self.unknown("it tests a process");
        }
    }

    fn arithmetic_test_operand(&mut self, word: &ast::Word) {
        let value = self.value(&word.value, Context::Test);
        self.arithmetic(&value.text);
    }
}

fn is_arithmetic(predicate: &BinaryPredicate) -> bool {
    matches!(
        predicate,
        BinaryPredicate::ArithmeticEqualTo
            | BinaryPredicate::ArithmeticNotEqualTo
            | BinaryPredicate::ArithmeticLessThan
            | BinaryPredicate::ArithmeticLessThanOrEqualTo
            | BinaryPredicate::ArithmeticGreaterThan
            | BinaryPredicate::ArithmeticGreaterThanOrEqualTo
    )
}
