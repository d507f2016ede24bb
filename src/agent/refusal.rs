//! Sorts a model service's refusals by what would help: a wait, a retry, or a person.

use jiff::{SignedDuration, Timestamp};
use regex::Regex;

use super::Failure;
use crate::text::{self, lazy_regex};

lazy_regex!(
    NO_CREDIT = concat!(
        r"(?i)credit balance|insufficient.(quota|credit|balance)|out of credits",
        r"|billing.(error|details)|no credits|extra usage|spend.(limit|cap)",
        r"|organization_usage_limit_exceeded",
    )
);
// Worded as a rate limit, with a delay, but the same request will never pass.
lazy_regex!(NO_QUOTA = r"(?i)\blimit: ?0([^\d.]|\.?$|\.\D)|request too large for");
lazy_regex!(
    BAD_LOGIN = concat!(
        r"(?i)not logged in|(log|sign) ?in again|authentication.failed|unauthori[sz]ed|unauthenticated",
        r"|api.key (is )?(not valid|invalid|expired)|(invalid|incorrect) (x-)?api.key",
        r"|missing environment variable",
    )
);
lazy_regex!(
    LIMIT = concat!(
        r"(?i)usage.limit|rate.limit|hit your .*limit|exhausted your",
        r"|resource.exhausted|too many requests"
    )
);
lazy_regex!(
    OUTAGE = concat!(
        r"(?i)overloaded|high demand|at capacity|server.error|connection|stream disconnected",
        r"|timed out|error: internal|unavailable",
        r"|fetch failed|network|error sending request|malformed response|unable to connect",
        r"|\bE(CONN\w+|NOTFOUND|AI_AGAIN|TIMEDOUT)\b",
    )
);
lazy_regex!(
    DELAY = r"(?i)(?:again in|retry in|retry after|reset after|resets in) ((?:[\d.]+ ?[hms][a-z]*,? ?)+)"
);

/// One refusal. The words decide only where the status leaves room.
pub(super) struct Refusal<'a> {
    pub agent: &'a str,
    /// How to log in.
    pub login: &'a str,
    pub status: Option<u16>,
    /// The service's name for the error, if any.
    pub code: &'a str,
    pub message: &'a str,
    pub reset: Option<Timestamp>,
}

impl Refusal<'_> {
    pub(super) fn failure(&self) -> Failure {
        let cause = format!("{}: {}", self.agent, text::one_line(self.message, 600));
        let words = format!("{} {}", self.code, self.message);
        let says = |pattern: &Regex| pattern.is_match(&words);
        let until = self.reset.or_else(|| delay(self.message));
        // A spent window may be worded as a lack of credit, but then it says that it passes.
        let passing = until.is_some_and(|until| until > Timestamp::now())
            || ["wait and try again", " resets "].iter().any(|words| self.message.contains(words));
        let mend =
            |fix: &str| Failure::NeedsPerson(format!("{}; {fix}", cause.trim_end_matches('.')));
        match self.status {
            // Claude Code, when two of its processes renew one login at once.
            _ if self.message.contains("usually transient") => Failure::Outage(cause),
            _ if says(&NO_QUOTA) => mend(
                "the account's quota allows no such request, so raise it or name another model",
            ),
            Some(401) => mend(self.login),
            Some(408 | 409 | 500..) => Failure::Outage(cause),
            status if status == Some(402) || says(&NO_CREDIT) => match passing {
                true => Failure::Limit { until, cause },
                false => {
                    mend("add credit or raise the account's spending limit, or use another agent")
                }
            },
            Some(403) => mend(self.login),
            Some(429) => Failure::Limit { until, cause },
            _ if says(&BAD_LOGIN) => mend(self.login),
            _ if says(&LIMIT) => Failure::Limit { until, cause },
            Some(404) => mend("check the model's name and the server's address"),
            None if says(&OUTAGE) => Failure::Outage(cause),
            _ => Failure::Failed(cause),
        }
    }
}

/// The moment that "try again in 1m30s" means.
fn delay(message: &str) -> Option<Timestamp> {
    let words = DELAY.captures(message)?.get(1)?.as_str().trim_end_matches([',', ' ']);
    Timestamp::now().checked_add(words.parse::<SignedDuration>().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sort(status: Option<u16>, message: &str) -> Failure {
        Refusal { agent: "x", login: "log in", status, code: "", message, reset: None }.failure()
    }

    #[test]
    fn refusals_are_sorted_by_what_would_help() {
        let billing = "You exceeded your current quota, check your plan and billing details.";
        for (status, message, expected) in [
            (Some(401), "no", "NeedsPerson"),
            (Some(400), "API key not valid.", "NeedsPerson"),
            (Some(404), "no such model", "NeedsPerson"),
            (Some(429), billing, "NeedsPerson"),
            (Some(429), &format!("{billing} Please retry in 12.5s."), "Limit"),
            (Some(429), &format!("{billing} Please wait and try again later."), "Limit"),
            (Some(429), "slow down", "Limit"),
            (Some(400), "You're out of extra usage. Add more and keep going.", "NeedsPerson"),
            (None, "You're out of extra usage · resets 9am (Europe/Madrid)", "Limit"),
            (None, "You hit your spend cap set in your workspace.", "NeedsPerson"),
            (None, "Your workspace is out of credits.", "NeedsPerson"),
            (Some(429), "Quota exceeded, limit: 0, model: m. Please retry in 9s.", "NeedsPerson"),
            (Some(429), "Quota exceeded, limit: 0.5. Please retry in 9s.", "Limit"),
            (Some(429), "Request too large for m: Limit 30000, Requested 45000.", "NeedsPerson"),
            (Some(401), "This is usually transient; if it persists sign in again", "Outage"),
            (None, "You’ve hit your usage limit. Purchase more credits", "Limit"),
            (Some(529), "Overloaded", "Outage"),
            (Some(503), "the rate limiter is down", "Outage"),
            (None, "Connection failed: error sending request", "Outage"),
            (Some(400), "the prompt about a network is too long", "Failed"),
            (None, "something new", "Failed"),
        ] {
            let failure = format!("{:?}", sort(status, message));
            assert!(failure.starts_with(expected), "{message}: {failure}");
        }
    }

    #[test]
    fn a_lack_of_credit_is_a_wait_only_while_its_reset_lies_ahead() {
        let sort = |hours| {
            let reset = Some(Timestamp::now() + SignedDuration::from_hours(hours));
            let message = "Your workspace is out of credits.";
            Refusal { agent: "x", login: "", status: None, code: "", message, reset }.failure()
        };
        assert!(matches!(sort(50), Failure::Limit { until: Some(_), .. }));
        assert!(matches!(sort(-1), Failure::NeedsPerson(_)));
    }

    #[test]
    fn a_stated_delay_becomes_a_moment() {
        for (words, seconds) in [("reset after 2h3m4s.", 7384), ("again in 5 minutes, or pay", 300)]
        {
            let before = Timestamp::now();
            let stated = delay(words).unwrap() - SignedDuration::from_secs(seconds);
            assert!((before..=Timestamp::now()).contains(&stated), "{words}");
        }
    }
}
