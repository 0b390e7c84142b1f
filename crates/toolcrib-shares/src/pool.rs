//! A semaphore that is fair among callers.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// A client together with its subject, an operator or a source.
pub type Caller = Arc<str>;

/// An amount of something. A caller gets more of it only up to its share, and only while it holds
/// less than is free, so a few greedy callers leave some for the next. What is given back goes to the
/// waiting caller that holds least.
#[derive(Clone)]
pub struct Pool(Arc<Mutex<State>>);

struct State {
    total: usize,
    share: usize,
    /// Without what callers hold beyond their shares, which costs nobody else.
    used: usize,
    held: HashMap<Caller, usize>,
    waiting: HashMap<Caller, VecDeque<Waiter>>,
    arrivals: u64,
}

struct Waiter {
    amount: usize,
    arrival: u64,
    permit: oneshot::Sender<Permit>,
}

/// Given back when dropped.
pub struct Permit {
    pool: Pool,
    caller: Caller,
    amount: usize,
}

impl Pool {
    pub fn new(total: usize, share: usize) -> Self {
        let (held, waiting) = Default::default();
        Self(Arc::new(Mutex::new(State { total, share, used: 0, held, waiting, arrivals: 0 })))
    }

    /// Threads that compute. One caller can keep half of the cores busy.
    pub fn of_cores() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self::new(cores.max(8), (cores / 2).max(1))
    }

    /// `None` if the caller would have to wait.
    pub fn try_take(&self, caller: &Caller, amount: usize) -> Option<Permit> {
        let is_taken = self.0.lock().try_take(caller, amount);
        is_taken.then(|| self.permit(caller, amount))
    }

    /// Waits for `amount`, which must not exceed a share. For 0, it waits only while the caller is
    /// beyond its share.
    pub async fn take(&self, caller: &Caller, amount: usize) -> Permit {
        if let Some(permit) = self.try_take(caller, amount) {
            return permit;
        }
        // A waiter that gives up may be all that holds back the next. Declared first, so dropped last.
        let _leaving = scopeguard::guard(self, |pool| pool.change(|_| {}));
        let (permit, granted) = oneshot::channel();
        self.change(|state| {
            state.arrivals += 1;
            let waiter = Waiter { amount, arrival: state.arrivals, permit };
            let queue = state.waiting.entry(caller.clone()).or_default();
            if amount == 0 { queue.push_front(waiter) } else { queue.push_back(waiter) }
        });
        // The pool drops a sender only once its receiver is gone.
        granted.await.unwrap_or_else(|_| self.permit(caller, 0))
    }

    /// Takes an amount that is already spent, even beyond the caller's share.
    pub fn overdraw(&self, caller: &Caller, amount: usize) -> Permit {
        let mut permit = self.permit(caller, 0);
        permit.resize(amount);
        permit
    }

    fn permit(&self, caller: &Caller, amount: usize) -> Permit {
        Permit { pool: self.clone(), caller: caller.clone(), amount }
    }

    /// Applies `change`, and then serves those whose turn it is.
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock();
        change(&mut state);
        if state.waiting.is_empty() {
            return;
        }
        let served: Vec<_> = std::iter::from_fn(|| state.serve_next()).collect();
        // A permit that nobody receives locks the pool as it is dropped.
        drop(state);
        for (caller, waiter) in served {
            drop(waiter.permit.send(self.permit(&caller, waiter.amount)));
        }
    }
}

impl State {
    fn held_by(&self, caller: &str) -> usize {
        self.held.get(caller).copied().unwrap_or(0)
    }

    fn has_room(&self, caller: &str, amount: usize) -> bool {
        let (held, free) = (self.held_by(caller), self.total.saturating_sub(self.used));
        held + amount <= self.share && (amount == 0 || (held < free && amount <= free))
    }

    fn try_take(&mut self, caller: &Caller, amount: usize) -> bool {
        let is_next = amount == 0 || !self.waiting.contains_key(caller);
        let is_taken = is_next && self.has_room(caller, amount);
        if is_taken {
            self.exchange(caller, 0, amount);
        }
        is_taken
    }

    fn exchange(&mut self, caller: &Caller, returned: usize, taken: usize) {
        if returned == taken {
            return;
        }
        let held = match self.held.get_mut(caller) {
            Some(held) => held,
            None => self.held.entry(caller.clone()).or_default(),
        };
        let (before, after) = (*held, *held + taken - returned);
        *held = after;
        self.used = self.used + after.min(self.share) - before.min(self.share);
        if after == 0 {
            self.held.remove(caller);
        }
    }

    fn serve_next(&mut self) -> Option<(Caller, Waiter)> {
        self.waiting.retain(|_, queue| {
            while queue.pop_front_if(|waiter| waiter.permit.is_closed()).is_some() {}
            !queue.is_empty()
        });
        let firsts =
            self.waiting.iter().filter_map(|(caller, queue)| Some((caller, queue.front()?)));
        let (caller, _) = firsts
            .filter(|(caller, first)| self.has_room(caller, first.amount))
            .min_by_key(|(caller, first)| (self.held_by(caller), first.arrival))?;
        let caller = caller.clone();
        let queue = self.waiting.get_mut(&caller)?;
        let waiter = queue.pop_front()?;
        // Its next goes behind the other callers, however long it has waited.
        self.arrivals += 1;
        queue.front_mut().into_iter().for_each(|next| next.arrival = self.arrivals);
        self.exchange(&caller, 0, waiter.amount);
        Some((caller, waiter))
    }
}

impl Permit {
    /// What its caller holds of the pool in all.
    pub fn callers_total(&self) -> usize {
        self.pool.0.lock().held_by(&self.caller)
    }

    /// Holds this for as long as any part of `bytes` is in memory.
    pub fn attach(self, bytes: Bytes) -> Bytes {
        struct Charged {
            bytes: Bytes,
            _permit: Permit,
        }

        impl AsRef<[u8]> for Charged {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }

        Bytes::from_owner(Charged { bytes, _permit: self })
    }

    /// For an amount that is known only once it is spent. The caller may then be beyond its share.
    pub fn resize(&mut self, amount: usize) {
        let before = std::mem::replace(&mut self.amount, amount);
        if before != amount {
            self.pool.change(|state| state.exchange(&self.caller, before, amount));
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;

    use super::*;

    fn take_all(pool: &Pool, caller: &str) -> Vec<Permit> {
        std::iter::from_fn(|| pool.try_take(&caller.into(), 1)).collect()
    }

    #[test]
    fn each_greedy_caller_leaves_some_for_the_next() {
        let pool = Pool::new(32, 8);
        let held = ["a", "b", "c", "d", "e", "f", "g", "h"].map(|caller| take_all(&pool, caller));
        assert_eq!(held.map(|permits| permits.len()), [8, 8, 8, 4, 2, 1, 1, 0]);
    }

    #[test]
    fn callers_take_turns_however_long_the_queue_of_one_is() {
        let pool = Pool::new(1, 1);
        let (greedy, modest) = ("greedy".into(), "modest".into());
        let running = pool.try_take(&greedy, 1);
        let mut queue = [&greedy, &greedy, &modest].map(|caller| pool.take(caller, 1).boxed());
        assert!(queue.iter_mut().all(|waiting| waiting.now_or_never().is_none()));
        drop(running);
        let [first, second, other] = &mut queue;
        drop(first.now_or_never().unwrap());
        assert!(second.now_or_never().is_none());
        drop(other.now_or_never().unwrap());
        assert!(second.now_or_never().is_some());
    }

    #[test]
    fn a_caller_beyond_its_share_waits_alone() {
        let (pool, greedy) = (Pool::new(8, 4), "greedy".into());
        let mut overdrawn = pool.overdraw(&greedy, 100);
        let mut waiting = pool.take(&greedy, 0).boxed();
        assert!((&mut waiting).now_or_never().is_none());
        assert_eq!(take_all(&pool, "modest").len(), 2);
        overdrawn.resize(4);
        assert!(waiting.now_or_never().is_some());
    }

    #[test]
    fn a_waiter_that_gives_up_lets_the_next_through() {
        let (pool, caller) = (Pool::new(8, 4), "a".into());
        let _held = pool.try_take(&caller, 2);
        let mut queue = [4, 1].map(|amount| pool.take(&caller, amount).boxed());
        assert!(queue.iter_mut().all(|waiting| waiting.now_or_never().is_none()));
        let [large, small] = queue;
        drop(large);
        assert!(small.now_or_never().is_some());
    }

    proptest! {
        #[test]
        fn nothing_is_lost_or_given_twice(
            steps in prop::collection::vec((0..4_usize, 0..4_usize, 0..8_usize), 0..60),
        ) {
            let pool = Pool::new(6, 3);
            let callers = ["a", "b", "c", "d"].map(Caller::from);
            let (mut waiting, mut held) = (Vec::new(), Vec::<Permit>::new());
            for (caller, amount, choice) in steps {
                match choice {
                    0 if !waiting.is_empty() => drop(waiting.remove(amount % waiting.len())),
                    1..=3 if !held.is_empty() => drop(held.remove(amount % held.len())),
                    _ => waiting.push(pool.take(&callers[caller], amount).boxed()),
                }
                waiting.retain_mut(|take| take.now_or_never().map(|permit| held.push(permit)).is_none());
                prop_assert!(held.iter().map(|permit| permit.amount).sum::<usize>() <= 6);
                for caller in &callers {
                    let own = held.iter().filter(|permit| permit.caller == *caller);
                    prop_assert!(own.map(|permit| permit.amount).sum::<usize>() <= 3);
                }
            }
            drop((waiting, held));
            drop(pool.take(&callers[0], 3).now_or_never().unwrap());
            let state = pool.0.lock();
            prop_assert_eq!((state.used, state.held.len(), state.waiting.len()), (0, 0, 0));
        }
    }
}
