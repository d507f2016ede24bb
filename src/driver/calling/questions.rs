//! Questions for the user. An agent that is told "pending" just carries on, so upslope ends its
//! call and opens the next one with the answer.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use crate::agent::{ToolHost, ToolSpec};
use crate::driver::control::live::Wait;
use crate::driver::{Activity, Session, held};
use crate::error::Result;
use crate::journal::Event;
use crate::text;

const TOOL: &str = "ask_user";

/// Adds the tool for asking to a call's other tools.
pub(super) struct Asking {
    others: Option<Arc<dyn ToolHost>>,
    end_call: CancellationToken,
    question: Mutex<Option<String>>,
}

impl Asking {
    pub(crate) fn new(others: Option<Arc<dyn ToolHost>>, end_call: &CancellationToken) -> Asking {
        Asking { others, end_call: end_call.clone(), question: Mutex::new(None) }
    }

    pub(crate) fn question(&self) -> Option<String> {
        held(&self.question).take()
    }
}

#[async_trait]
impl ToolHost for Asking {
    fn tools(&self) -> Vec<ToolSpec> {
        let purpose = "Ask the user something that only they can decide. All work waits for them, \
                       perhaps for hours. This conversation ends, and a new one begins with the \
                       answer, so put what you have found into the question.";
        let ask = ToolSpec::new(TOOL, purpose, Some(("question", "A question that stands alone")));
        self.others.iter().flat_map(|others| others.tools()).chain([ask]).collect()
    }

    async fn call(&self, name: &str, argument: &str) -> Result<String, String> {
        match &self.others {
            _ if name == TOOL && argument.trim().is_empty() => Err("The question is empty.".into()),
            _ if name == TOOL => {
                *held(&self.question) = Some(argument.to_owned());
                self.end_call.cancel();
                Ok("The user has been asked. Stop here.".into())
            }
            Some(others) => others.call(name, argument).await,
            None => Err(format!("There is no tool named {name}.")),
        }
    }
}

impl Session {
    /// What opens a call: the answer, and directions given since its prompt was written.
    pub(in crate::driver) fn news(
        &self,
        answered: Option<&(String, String)>,
        steers_in_prompt: &VecDeque<String>,
    ) -> String {
        let mut news = answered.map_or(String::new(), |(question, answer)| {
            format!(
                "The user's answer: {answer}\n\nYour question was: {question}\n\
                 Go on with the task below. Look at the files first: your edits may still be there.\n\n"
            )
        });
        let is_answer =
            |steer: &str| answered.is_some_and(|(question, _)| steer.contains(question));
        for steer in self.with_state(|state| state.steers.clone()) {
            if !steers_in_prompt.contains(&steer) && !is_answer(&steer) {
                news += &format!("A new direction from the user: {steer}\n\n");
            }
        }
        news
    }

    pub(in crate::driver) async fn put_question(
        &self,
        question: &str,
        activity: &Activity,
    ) -> Result<()> {
        let _one_at_a_time = self.asking.lock().await;
        if self.await_answer(activity).await? {
            let question = text::head(&text::inert(&self.secrets.mask(question)), 2000);
            self.record(Event::Question { text: question.clone() })?;
            self.notify("question", &format!("question: {question}"));
        }
        Ok(())
    }

    /// Returns once no question is open; false when the session is to end rather than wait.
    pub(in crate::driver) async fn await_answer(&self, activity: &Activity) -> Result<bool> {
        // With `ask` turned off since, nothing may block. A build has questions of its own.
        let may_wait = self.plan.work.ask || self.plan.build.is_some();
        if !may_wait && self.with_state(|state| state.question.is_some()) {
            self.record(Event::Answer { text: "Use your own judgement.".into() })?;
        }
        let mut announced = false;
        while let Some(question) = self.with_state(|state| state.question.clone()) {
            if !std::mem::replace(&mut announced, true) {
                self.tell(format!("Question: {question}\nReply with `upslope answer \"…\"`."));
            }
            let cause = format!("your answer to: {}", text::one_line(&question, 200));
            activity.wait_for(Some(Wait { cause, until: None }));
            if self.must_end().is_some() {
                return Ok(false);
            }
            self.nap().await?;
        }
        activity.wait_for(None);
        Ok(true)
    }
}
