//! One conversation with an agent: confined, time-boxed, journalled and paid for.

use std::fs;
use std::sync::Arc;

use super::questions::Asking;
use crate::agent::{self, Access, Call, Failure, Reply, ToolHost};
use crate::driver::{Activity, CopyHandle, Session};
use crate::error::{Doing, Error, Result};
use crate::files;
use crate::plan::AgentSpec;
use crate::process::PathAccess;
use crate::repo::Id;

#[derive(Clone)]
pub struct Request {
    pub role: String,
    pub cycle: u32,
    /// What the call is for, such as `proposal 3`; `show` finds it by this.
    pub subject: String,
    pub prompt: String,
    pub access: Access,
    pub wants_verdict: bool,
    /// An edit that stands at `agent_timeout` counts as the reply.
    pub takes_late_edit: bool,
    pub tools: Option<Arc<dyn ToolHost>>,
    /// The agent's copy has the files of `files`, and `git diff` there compares with `head`.
    pub head: Id,
    pub files: Id,
}

impl Session {
    /// Asks until a call goes through. None when the session is to end rather than wait.
    pub(crate) async fn insist(
        &self,
        agent: &AgentSpec,
        request: &Request,
        copy: &CopyHandle,
        activity: &Activity,
    ) -> Result<Option<Reply>> {
        while self.first_ready(std::slice::from_ref(agent), activity).await?.is_some() {
            let reply = self.call(agent, request, copy, activity).await?;
            match reply.failure {
                None => return Ok(Some(reply)),
                Some(Failure::Cancelled) => break,
                Some(_) => {}
            }
        }
        Ok(None)
    }

    /// Asks once, in a clean copy. After a failure the agent rests, and `first_ready` waits.
    pub async fn call(
        &self,
        agent: &AgentSpec,
        request: &Request,
        copy: &CopyHandle,
        activity: &Activity,
    ) -> Result<Reply> {
        copy.reset(&request.head, &request.files).await?;
        let may_ask = self.plan.work.ask && !request.wants_verdict;
        let steers_in_prompt = self.with_state(|state| state.steers.clone());
        loop {
            if !self.await_answer(activity).await? {
                return Ok(Reply { failure: Some(Failure::Cancelled), ..Reply::default() });
            }
            let cancel = self.cancel.child_token();
            let asking = may_ask.then(|| Arc::new(Asking::new(request.tools.clone(), &cancel)));
            let answered = self.with_state(|state| state.answered.clone().filter(|_| may_ask));
            let opening = self.news(answered.as_ref(), &steers_in_prompt);
            let prompt = self.secrets.mask(&format!("{opening}{}", request.prompt));
            let call = self.prepare(request, prompt.clone(), copy, activity, &cancel).await?;
            let tools = asking.clone().map(|asking| asking as Arc<dyn ToolHost>).or(call.tools);
            let backend = agent::backend(agent);
            let entry = self.log_prompt(agent, request, &prompt)?;
            let mut calling = backend.call(Call { tools, ..call });
            let mut reply = loop {
                tokio::select! {
                    reply = &mut calling => break reply?,
                    () = tokio::time::sleep(crate::driver::control::ticker::TICK) => {}
                }
                // A review may finish: it is all that a measured gain still lacks.
                if self.has_no_use_for_work() && !request.wants_verdict {
                    cancel.cancel();
                }
            };
            reply.text = self.secrets.mask(&reply.text);
            if matches!(
                reply.failure,
                Some(Failure::Limit { .. } | Failure::Outage(_) | Failure::NeedsPerson(_))
            ) {
                // A refused request is not billed, so one that shows no usage had none.
                let usage = &mut reply.usage;
                usage.tokens = usage.tokens.or(backend.reports_tokens().then_some(0));
                usage.dollars = usage.dollars.or(backend.reports_cost().then_some(0.0));
            }
            let question = asking.and_then(|asking| asking.question());
            let delivered = answered.is_some() && (reply.failure.is_none() || question.is_some());
            self.log_reply(entry, &prompt, &reply, delivered)?;
            if self.cancel.is_cancelled() {
                return Err(Error::interrupted());
            }
            match question {
                Some(question) => self.put_question(&question, activity).await?,
                None => {
                    self.check_usage(agent, &reply)?;
                    if request.takes_late_edit && reply.failure == Some(Failure::Stalled) {
                        take_late_edit(&mut reply, copy).await?;
                    }
                    return self.weigh(agent, &reply).map(|()| reply);
                }
            }
        }
    }

    /// A program that can report its usage may still not, as with a model that it has no price for.
    fn check_usage(&self, agent: &AgentSpec, reply: &Reply) -> Result<()> {
        let (budget, usage) = (&self.plan.work.budget, reply.usage);
        let (cap, figure) = match () {
            () if reply.failure.is_some() => return Ok(()),
            () if budget.dollars.is_some() && usage.dollars.is_none() => ("money", "cost"),
            () if budget.tokens.is_some() && usage.tokens.is_none() => ("tokens", "tokens"),
            () => return Ok(()),
        };
        Err(Error::halted(format!(
            "the budget in {cap} cannot be enforced: `{agent}` did not report the {figure} of a call"
        ))
        .fix("set `budget` to a time such as `8h`, then `upslope run` goes on from here"))
    }

    async fn prepare(
        &self,
        request: &Request,
        prompt: String,
        copy: &CopyHandle,
        activity: &Activity,
        cancel: &tokio_util::sync::CancellationToken,
    ) -> Result<Call> {
        let scratch = copy.root.with_file_name(".scratch");
        files::remove(&scratch)?;
        let folder = copy.root.join(&self.repo.prefix);
        fs::create_dir(&scratch)
            .and_then(|()| fs::create_dir_all(&folder))
            .doing("make the agent's folders")?;
        let (work, activity) = (&self.plan.work, activity.clone());
        let spent = self.with_state(|state| state.spend.known_dollars);
        let mut confinement = self.machine.rules.for_agent(&copy.root, copy.hides_history);
        let mut environment = Vec::new();
        if request.access == Access::Edit && copy.with(|copy| copy.is_equipped()).await {
            let lasting = self.home.scratch();
            environment = self.machine.environment_for_agent(&copy.root, &lasting);
            confinement
                .iter_mut()
                .for_each(|it| it.rules.push((lasting.clone(), PathAccess::Write)));
        }
        Ok(Call {
            role: request.role.clone(),
            cycle: request.cycle,
            prompt,
            copy: copy.root.clone(),
            folder,
            access: request.access,
            shell: work.shell,
            wants_verdict: request.wants_verdict,
            time_box: work.agent_timeout,
            dollars_left: work
                .budget
                .dollars
                .filter(|_| !request.wants_verdict)
                .map(|cap| cap - spent),
            confinement,
            environment,
            scratch,
            tools: request.tools.clone(),
            secrets: self.secrets.clone(),
            cancel: cancel.clone(),
            activity: Arc::new(move |line| activity.say(line)),
        })
    }
}

/// Makes a call that ran out of time pass for finished, if it has left an edit.
async fn take_late_edit(reply: &mut Reply, copy: &CopyHandle) -> Result<()> {
    let edit = copy.peek().await?;
    let Some(path) = edit.changes.keys().next() else { return Ok(()) };
    let what = match reply.description() {
        said if said.is_empty() || said.contains("NOTE:") => format!("Edit {}", path.display()),
        said => crate::text::head(&said, 200),
    };
    reply.text += &format!("\n\n{what} (cut off at agent_timeout)");
    reply.failure = None;
    reply
        .warnings
        .push("An agent reached `agent_timeout`; its edit is measured as it stood".into());
    Ok(())
}
