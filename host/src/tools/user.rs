//! The tools that speak to the user: the todo list and questions.

use omg_core::{Action, TodoUpdate};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Failure, Invocation, Output, Running};
use crate::engine::{Call, Preview};
use crate::history::{Todo, TodoStatus, name_of, new_id};
use crate::permission::Need;
use crate::protocol::{Ending, Question, QuestionRequest};

const LONGEST_HEADER: usize = 30;

#[derive(Deserialize, JsonSchema)]
pub struct SetTodos {
    todos: Vec<Todo>,
}

#[derive(Deserialize, JsonSchema)]
pub struct AskQuestions {
    questions: Vec<Question>,
}

impl Invocation for SetTodos {
    fn action(&self) -> Action {
        let neutral = |todo: &Todo| omg_core::Todo {
            id: None,
            content: Some(todo.content.clone()),
            status: Some(name_of(todo.status)),
        };
        Action::Todos(TodoUpdate::Replace(self.todos.iter().map(neutral).collect()))
    }

    fn title(&self) -> String {
        let open =
            self.todos.iter().filter(|it| matches!(it.status, TodoStatus::Pending | TodoStatus::InProgress));
        format!("{} of {} open", open.count(), self.todos.len())
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            call.permit(vec![Need::new("todo", "*").granting_all()], Preview::default()).await?;
            let text = format!("The list is saved: {}.", self.title());
            call.session.state().log.set_todos(self.todos);
            Ok(Output::text(text))
        })
    }
}

impl Invocation for AskQuestions {
    fn title(&self) -> String {
        self.questions.first().map(|it| it.question.clone()).unwrap_or_default()
    }

    fn run<'a>(mut self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            if self.questions.is_empty() {
                return Err(Failure::new("Give at least one question."));
            }
            call.permit(vec![Need::new("question", "*").granting_all()], Preview::default()).await?;
            self.questions
                .iter_mut()
                .for_each(|it| it.header = omg_core::text::clip(&it.header, LONGEST_HEADER).into_owned());
            let request = QuestionRequest {
                id: new_id("que"),
                asker: call.session.asker(&call.id),
                questions: self.questions.clone(),
            };
            let answers =
                call.unless_cancelled(call.session.asks.ask_question(call.session, request)).await?;
            let answers = answers
                .ok_or_else(|| Failure::ending(Ending::Rejected, "The user dismissed the question."))?;
            let lines = self
                .questions
                .iter()
                .zip(answers)
                .map(|(it, answer)| format!("{}\nThe user answers: {}", it.question, answer.join(", ")));
            Ok(Output::text(lines.collect::<Vec<_>>().join("\n\n")))
        })
    }
}
