//! Kills the gateway at random points of hold, approve and run, and counts what the upstream ran.
//! With two nodes, the calls and the decisions go to both, and at times the database dies too.
//!
//! `TOOLCRIB_CRASH_SEED` fixes where each kill is aimed, though not how the processes are scheduled,
//! and `TOOLCRIB_CRASH_ROUNDS` how many there are. With `--nocapture` it tells where they landed.

use std::collections::BTreeMap;
use std::future::pending;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::sleep;

use super::scene::Scene;
use crate::support::{
    Agent, Era, Gateway, Postgres, Request, assert_contains, eventually, soon, value,
};

const CONFIG: &str = "[approvals]\nhold_seconds = 0.05\n\
    [[rules]]\ntools = ['mail.send']\nwhen = 'args.fate == \"ruled\"'\nthen = 'allow'";
const POLL: Duration = Duration::from_millis(1);

/// How far the call that is to be allowed has come, as seen from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Asking,
    Held,
    Deciding,
    Acknowledged,
    Running,
    Answered,
    Delivered,
}

const PHASES: [Phase; 7] = {
    use Phase::{Acknowledged, Answered, Asking, Deciding, Delivered, Held, Running};
    [Asking, Held, Deciding, Acknowledged, Running, Answered, Delivered]
};

/// The `SplitMix64` generator.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % limit
    }

    /// Up to 16 ms, and as often under a millisecond as over.
    fn delay(&mut self) -> Duration {
        let scale = 1 << (8 + self.below(7));
        Duration::from_micros(self.below(scale))
    }
}

/// Four calls of one tool: `allowed` and `denied` by a person, `ignored`, and `ruled` in by a rule.
struct Round {
    number: u64,
    /// The newest record, and how many messages the upstream had seen, before it.
    start: (Value, usize),
    phase: watch::Sender<Phase>,
    /// By fate, the approval and whether the decision on it was acknowledged.
    decisions: watch::Sender<BTreeMap<&'static str, (Value, bool)>>,
}

/// A request to a gateway that is dead is never answered.
async fn answer(request: Request) -> Value {
    let Some(response) = request.try_send().await else { return pending().await };
    if !response.is_stream() {
        return response.json().await;
    }
    let Some(message) = response.events().next().await else { return pending().await };
    value(message.as_str())
}

/// The arguments of the calls that the upstream has received since its message `from`.
fn runs(scene: &Scene, from: usize) -> Vec<Value> {
    scene.mail.seen(|seen| {
        let arguments = seen.messages[from..].iter().map(|it| it.get("params")?.get("arguments"));
        arguments.flatten().map(|it| value(it.as_str())).collect()
    })
}

impl Round {
    async fn new(scene: &Scene, number: u64) -> Self {
        let last = scene.rpc("audit.list", json!({"limit": 0})).await["lastId"].take();
        let start = (last, scene.mail.seen(|seen| seen.messages.len()));
        let (phase, decisions) = (watch::Sender::new(Phase::Asking), watch::Sender::default());
        Self { number, start, phase, decisions }
    }

    fn arguments(&self, fate: &str) -> Value {
        json!({"round": self.number, "fate": fate})
    }

    fn runs(&self, scene: &Scene, fate: &str) -> usize {
        runs(scene, self.start.1).into_iter().filter(|it| *it == self.arguments(fate)).count()
    }

    fn reach(&self, phase: Phase) {
        self.phase.send_modify(|reached| *reached = phase.max(*reached));
    }

    async fn call(&self, agent: &Agent, fate: &str) -> String {
        let params = json!({"name": "mail__send", "arguments": self.arguments(fate)});
        answer(agent.prepare("tools/call", params)).await["result"].to_string()
    }

    /// Repeats the call until it has a result, as a model would.
    async fn insist(&self, agent: &Agent, pause: Duration) {
        while !self.call(agent, "allowed").await.contains("send {") {
            sleep(pause).await;
        }
        self.reach(Phase::Delivered);
    }

    async fn decide(&self, scene: &Gateway, fate: &'static str, decision: &str, thought: Duration) {
        let post = scene.request("POST", "/rpc").bearer(&scene.admin_token());
        let rpc = |method, params| {
            let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
            answer(post.clone().body(body))
        };
        let reach = |phase| (fate == "allowed").then(|| self.reach(phase));
        let id = loop {
            let listed = rpc("approval.list", json!({})).await["result"]["approvals"].take();
            let is_it = |it: &&Value| it["arguments"] == self.arguments(fate);
            match listed.as_array().unwrap().iter().find(is_it) {
                Some(approval) => break approval["id"].clone(),
                None => sleep(POLL).await,
            }
        };
        reach(Phase::Held);
        sleep(thought).await;
        self.decisions.send_modify(|all| drop(all.insert(fate, (id.clone(), false))));
        reach(Phase::Deciding);
        let reply = rpc("approval.resolve", json!({"id": id, "decision": decision})).await;
        assert!(reply["error"].is_null(), "{reply}");
        self.decisions.send_modify(|all| drop(all.insert(fate, (id, true))));
        reach(Phase::Acknowledged);
    }

    async fn serve(&self, scene: &Scene, work: Duration) {
        while self.runs(scene, "allowed") == 0 {
            sleep(POLL).await;
        }
        self.reach(Phase::Running);
        sleep(work).await;
        scene.mail.release("send");
        self.reach(Phase::Answered);
    }

    /// Plays the round up to the kill, and gives the phase in which that landed. `other` is spared,
    /// unless it is the same gateway.
    async fn play(&self, scene: &Scene, other: &Gateway, dice: &mut Dice) -> Phase {
        let [legacy, modern] = [scene.ann().await, other.agent("ann", Era::Modern).await];
        let mut phase = || PHASES[usize::try_from(dice.below(7)).unwrap()];
        let (aim, ruled_at) = (phase(), phase());
        let [fuse, first, second, allow, deny, work] = [(); 6].map(|()| dice.delay());
        let reached = async |phase| drop(self.phase.subscribe().wait_for(|it| *it >= phase).await);
        scene.mail.hold("send");
        let everyone = async {
            tokio::join!(
                self.insist(&legacy, first),
                self.insist(&modern, second),
                self.call(&legacy, "denied"),
                self.call(&modern, "ignored"),
                async {
                    reached(ruled_at.min(aim)).await;
                    self.call(&legacy, "ruled").await
                },
                self.decide(other, "allowed", "allow-once", allow),
                self.decide(scene, "denied", "deny", deny),
                self.serve(scene, work),
            );
            pending::<()>().await;
        };
        let kill = async {
            reached(aim).await;
            // Tokio's own timer is too coarse.
            tokio::task::spawn_blocking(move || std::thread::sleep(fuse)).await.unwrap();
            scene.signal(Signal::KILL);
        };
        tokio::select! {
            () = Box::pin(everyone) => {}
            () = soon("the moment to kill", kill) => {}
        }
        scene.mail.release("send");
        *self.phase.borrow()
    }

    /// Checks what the kill left, repeats the calls, and tells what became of the allowed one.
    async fn check(&self, scene: &Scene, has_survivor: bool) -> String {
        let decisions = self.decisions.borrow().clone();
        let mut state = "pending, or not yet stored".to_owned();
        for (fate, (id, is_acknowledged)) in decisions {
            let approval = scene.approval(id.as_str().unwrap()).await;
            let decision = if fate == "allowed" { "allow-once" } else { "deny" };
            assert!(!is_acknowledged || approval["answer"]["decision"] == decision, "{approval}");
            if fate == "allowed" && approval["state"] != "pending" {
                approval["state"].as_str().unwrap().clone_into(&mut state);
            }
        }
        let ann = scene.ann().await;
        let (told, ..) = tokio::join!(
            self.call(&ann, "allowed"),
            self.call(&ann, "denied"),
            self.call(&ann, "ignored")
        );
        let again = self.call(&ann, "allowed").await;
        assert_contains(again, "Approval pending");

        let (ran, has_result) = (self.runs(scene, "allowed"), told.contains("send {"));
        match state.as_str() {
            "allowed" => assert!(ran == 1 && has_result, "{ran} runs: {told}"),
            "unknown" => {
                assert!(ran <= 1 && told.contains("Outcome unknown"), "{ran} runs: {told}");
            }
            "finished" => {
                assert_eq!(ran, 1);
                state += match (*self.phase.borrow() == Phase::Delivered, has_result) {
                    // The survivor keeps a result for a second caller, who left just as it came.
                    (true, true) if has_survivor => ", result delivered and kept",
                    (true, true) => panic!("a delivered result was given again"),
                    (true, false) => ", result delivered",
                    (false, true) => ", result given to the retry",
                    (false, false) => ", result lost on its way",
                };
            }
            _ => assert_eq!(ran, 0, "it ran unapproved"),
        }
        assert_eq!(self.runs(scene, "denied") + self.runs(scene, "ignored"), 0);

        let records = scene.rpc("audit.list", json!({"after": self.start.0, "kind": "call"})).await;
        for run in runs(scene, self.start.1) {
            let its = records["records"].as_array().unwrap().iter().filter(|record| {
                record["arguments"] == run
                    && (record["status"] == "ok" || record["status"] == "unknown")
                    && (run["fate"] == "ruled" || record["approvedBy"] == "admin")
            });
            assert_eq!(its.count(), 1, "{run} in {records}");
        }
        for approval in scene.pending().await {
            if state.starts_with("finished")
                && !has_result
                && approval["arguments"]["fate"] == "allowed"
            {
                assert_contains(&approval["reasons"], "the same call has already run");
            }
            scene.decide(approval["id"].as_str().unwrap(), "deny").await;
        }
        state
    }
}

/// The node that is never killed, and the database that it shares with the one that is.
struct Team {
    survivor: Gateway,
    postgres: Postgres,
}

impl Team {
    /// Waits until nothing counts as running. Nothing but the survivor can settle it.
    async fn clear_up(&mut self, restarts_database: bool) {
        if restarts_database {
            self.postgres.restart().await;
        }
        // Spares the wait for the dead node's silence. The living one's must not count.
        self.postgres.sql("UPDATE toolcrib.nodes SET seen_at = seen_at - interval '6s'").await;
        let token = self.survivor.admin_token();
        eventually("the survivor to settle what was running", async || {
            let running = json!({"status": "running", "kind": "call"});
            let running = self.survivor.rpc_as(&token, "audit.list", running).await;
            running.is_ok_and(|page| page["records"] == json!([]))
        })
        .await;
    }
}

#[expect(clippy::print_stdout, reason = "it tells where the kills landed")]
async fn crash_often(mut scene: Scene, mut team: Option<Team>, usual_rounds: u64) {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (seed, rounds) =
        (setting("TOOLCRIB_CRASH_SEED", 1), setting("TOOLCRIB_CRASH_ROUNDS", usual_rounds));
    let (mut dice, mut phases, mut states) = (Dice(seed), BTreeMap::new(), BTreeMap::new());
    let mut counted = Vec::new();
    for number in 0..rounds {
        let round = Round::new(&scene, number).await;
        let other = team.as_ref().map_or(&scene.gateway, |team| &team.survivor);
        let phase = round.play(&scene, other, &mut dice).await;
        println!("seed {seed}, round {number}: killed in {phase:?}");
        if let Some(team) = &mut team {
            team.clear_up(number % 4 == 2).await;
        }
        scene = scene.crash_and_restart().await;
        *phases.entry(phase).or_insert(0) += 1;
        *states.entry(round.check(&scene, team.is_some()).await).or_insert(0) += 1;
        counted.extend(runs(&scene, round.start.1).iter().map(Value::to_string));
    }
    let all = runs(&scene, 0).len();
    counted.sort();
    counted.dedup();
    assert_eq!(all, counted.len(), "a call ran twice, or after its round");
    println!("{all} runs\nKills by phase: {phases:#?}\nThe approval after them: {states:#?}");
}

#[tokio::test]
async fn no_kill_runs_a_call_twice_or_unapproved_or_loses_a_decision_or_a_record() {
    crash_often(Scene::with(CONFIG).await, None, 20).await;
}

#[cfg(feature = "postgres-tests")]
#[tokio::test]
async fn nor_does_one_across_two_nodes_whose_database_crashes_too() {
    let postgres = Postgres::start().await;
    let scene = Scene::within(Postgres::machine(), CONFIG.to_owned() + &postgres.setting()).await;
    let survivor = Postgres::node_at(&postgres.url()).await;
    survivor.share_token("ann", &scene).await;
    crash_often(scene, Some(Team { survivor, postgres }), 12).await;
}
