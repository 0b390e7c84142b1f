//! The load of a bad neighbour. Each kind checks that its work is really being done.

use std::iter::Cycle;
use std::time::{Duration, Instant};
use std::vec;

use futures_util::future::try_join_all;

use super::hung;
use crate::client::{Client, Prepared};
use crate::gateway::Home;
use crate::{Result, grants};

pub(super) enum Neighbour<'a> {
    Callers(Vec<Caller>),
    Editor(&'a Home),
    Hung(&'a Home),
}

/// What every reply must be like.
#[derive(Clone, Copy)]
pub(super) struct Expected {
    pub text: &'static str,
    pub min_bytes: usize,
}

/// One connection that sends its requests round and round.
pub(super) struct Caller {
    client: Client,
    requests: Cycle<vec::IntoIter<Prepared>>,
    /// How many it sends in each round, however long they take.
    at_least: usize,
    expected: Expected,
}

impl Neighbour<'_> {
    /// Finishes what it has begun, so that none of it runs into the next baseline. Gives the number
    /// of its requests.
    pub(super) async fn work_for(&mut self, duration: Duration) -> Result<usize> {
        let end = Instant::now() + duration;
        match self {
            Self::Callers(callers) => {
                let counts = try_join_all(callers.iter_mut().map(|caller| caller.call_until(end)));
                Ok(counts.await?.into_iter().sum())
            }
            Self::Editor(home) => edit_until(home, end).await,
            Self::Hung(home) => hung::wait_until(home, end).await,
        }
    }
}

impl Expected {
    pub(super) fn text(text: &'static str) -> Self {
        Self { text, min_bytes: 0 }
    }
}

impl Caller {
    pub(super) fn new(client: Client, requests: Vec<Prepared>, expected: Expected) -> Self {
        Self { client, requests: requests.into_iter().cycle(), at_least: 1, expected }
    }

    pub(super) fn at_least(self, at_least: usize) -> Self {
        Self { at_least, ..self }
    }

    async fn call_until(&mut self, end: Instant) -> Result<usize> {
        let mut count = 0;
        while count < self.at_least || Instant::now() < end {
            let request = self.requests.next().ok_or("there is nothing to send")?;
            let reply = self.client.skim(&request).await?;
            if !reply.start.contains(self.expected.text) || reply.size < self.expected.min_bytes {
                return Err(
                    format!("a wrong reply of {} B: {:.300}", reply.size, reply.start).into()
                );
            }
            count += 1;
        }
        Ok(count)
    }
}

async fn edit_until(home: &Home, end: Instant) -> Result<usize> {
    let mut edits = 0;
    while Instant::now() < end {
        home.remove_rule(home.add_rule().await?).await?;
        grants::update_toolset(home).await?;
        edits += 3;
    }
    Ok(edits)
}
