//! The real coordinator and workers in a seeded simulation, with faults at any point.
//!
//! `SCHEDULES=10000` runs more than the usual 200, and `SEED=N` runs one and prints its story.

mod jobs;
mod machine;
mod parts;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pregolya_cluster::{Checkpoints, Coordinator, Hosting, Identity, Run, Schedule, Secret, Settings, World};
use pregolya_exchange::Exchange;
use rayon::prelude::*;

use self::machine::{Node, Scheduler};
use self::parts::{Agency, Bucket, Orders, Switches, Wires};

const TICK: Duration = Duration::from_millis(20);
const LONGEST_RUN: u32 = 60_000;
type Story = Arc<Mutex<Vec<String>>>;

struct Simulation<'a> {
    sim: turmoil::Sim<'a>,
    random: fastrand::Rng,
    scheduler: Arc<Scheduler>,
    switches: Switches,
    bucket: Arc<Bucket>,
    story: Story,
    job: (usize, PathBuf),
    /// The coordinator of this life and its workers, with their tickets.
    nodes: Vec<(String, u64)>,
    /// The step at which each thaws.
    frozen: BTreeMap<String, u32>,
}

impl Simulation<'_> {
    fn world(&self, name: &str) -> World {
        let bucket = Arc::clone(&self.bucket);
        World {
            network: Arc::new(Wires(name.into(), Arc::clone(&self.switches))),
            machine: Arc::new(Node(name.into(), Arc::clone(&self.scheduler))),
            storage: Arc::new(move |_| Ok(Arc::clone(&bucket) as _)),
            build: 0,
        }
    }

    fn tell(&self, line: String) {
        self.story.lock().unwrap().push(format!("{:?}: {line}", self.scheduler.now.lock().unwrap()));
    }

    fn start_node(&mut self, name: String, ticket: u64, serve: impl Future<Output = ()> + 'static) {
        let serve = Cell::new(Some(serve));
        self.sim.host(name.as_str(), move || {
            let serve = serve.take().unwrap();
            async {
                serve.await;
                Ok(())
            }
        });
        self.nodes.push((name, ticket));
    }

    /// One run of the command. It gives nothing if its coordinator is killed.
    fn life(&mut self, life: usize, may_die: bool) -> Option<Result<Vec<u8>, String>> {
        let (workers, name) = (self.random.usize(1..=6), format!("coordinator-{life}"));
        let orders =
            Arc::new(Mutex::new(Orders { stock: workers + [0, 1, 9][self.random.usize(..3)], ..Orders::default() }));
        let (story, world, outcome) = (Arc::clone(&self.story), self.world(&name), Arc::new(Mutex::new(None)));
        let say: pregolya_cluster::Say =
            Arc::new(move |line| story.lock().unwrap().push(line.split("pregolya-checkpoint").next().unwrap().into()));
        let schedule =
            Schedule { every: Some(self.random.u64(..6)).filter(|&every| every > 0), mttf: Duration::from_millis(100) };
        *self.bucket.failures.lock().unwrap() = 0;
        let checkpoints = (life > 0 || self.random.u8(..5) > 0).then(|| {
            Checkpoints::open(&world, "".as_ref(), Identity::default(), schedule, Arc::clone(&say)).unwrap().into()
        });
        let partitions = NonZeroUsize::new(self.random.usize(1..=2 * workers + 1)).unwrap();
        let log_limit = if self.random.u8(..6) == 0 { 100_000 } else { u64::MAX };
        self.tell(format!(
            "{workers} workers, {partitions} partitions, {schedule:?} if {}, logs to {log_limit}",
            checkpoints.is_some()
        ));
        let run = Run {
            world,
            partitions,
            progress: Arc::default(),
            attachments: Vec::new(),
            checkpoints,
            say,
            check_input: Arc::new(|| Ok(())),
        };
        let (secret, patience) = (Secret::new("the same for every schedule").unwrap(), Duration::from_secs(60));
        let settings =
            Settings { workers, listen: String::new(), secret, patience, log_limit, description: Vec::new() };
        let (coordinator, network) = Coordinator::new(&run, settings, Box::new(Agency(Arc::clone(&orders))));
        self.nodes.clear();
        self.start_node(name, 0, network);
        let ((job, edges), result) = (self.job.clone(), Arc::clone(&outcome));
        Arc::clone(&run.world.machine).spawn(Box::new(move || {
            let bytes = run.run(Some(&coordinator), |exchange| jobs::run(job, exchange, &edges));
            *result.lock().unwrap() = Some(bytes.map_err(|error| error.to_string()));
        }));

        // A fault often comes on the heels of another, or with it.
        let (mut faults, mut next_fault, mut is_dead) =
            (self.random.u8(..4), 20 + self.random.u32(..[200, 400, 900][job.min(4) / 2]), false);
        for step in 0..LONGEST_RUN {
            let invitations = std::mem::take(&mut orders.lock().unwrap().to_start);
            invitations.into_iter().for_each(|invitation| self.start_worker(life, invitation, Arc::clone(&orders)));
            while step == next_fault && faults > 0 {
                is_dead |= self.strike(step, may_die, &orders);
                (faults, next_fault) =
                    (faults - 1, step + [0, 10, 60, 500].map(|most| self.random.u32(..=most))[self.random.usize(..4)]);
            }
            for (name, _) in self.frozen.extract_if(.., |_, thaw| *thaw <= step) {
                self.nodes
                    .iter()
                    .filter(|(other, _)| *other != name)
                    .for_each(|(other, _)| self.sim.release(name.as_str(), other.as_str()));
            }
            self.sim.step().unwrap();
            *self.scheduler.now.lock().unwrap() += TICK;
            self.scheduler.settle(|node| self.frozen.contains_key(node));
            if let Some(outcome) = outcome.lock().unwrap().take() {
                self.nodes.iter().for_each(|(name, _)| self.sim.crash(name.as_str()));
                self.frozen.clear();
                assert_eq!(self.scheduler.settle(|_| false), 0, "a thread outlives its process");
                return (!is_dead).then_some(outcome);
            }
        }
        Some(Err("it hangs".into()))
    }

    fn start_worker(&mut self, life: usize, invitation: pregolya_cluster::Invitation, orders: Arc<Mutex<Orders>>) {
        let ticket = invitation.ticket.unwrap();
        let name = format!("worker-{life}-{ticket}");
        let (world, job) = (self.world(&name), self.job.clone());
        let machine = Arc::clone(&world.machine);
        let start = move |hosting: Hosting| {
            let (job, edges) = job.clone();
            machine.spawn(Box::new(move || {
                hosting.run(|exchange| jobs::run(job, exchange, &edges).map(drop).map_err(|error| error.to_string()))
            }));
        };
        self.start_node(name, ticket, async move {
            let outcome = pregolya_cluster::work(world, invitation, |_| (), start).await;
            orders.lock().unwrap().ended.insert(ticket, format!("{outcome:?}"));
        });
    }

    /// Tells whether it was the coordinator that was killed.
    fn strike(&mut self, step: u32, may_die: bool, orders: &Mutex<Orders>) -> bool {
        let (victim, ticket) = self.nodes[self.random.usize(1..self.nodes.len())].clone();
        let other = self
            .random
            .choice(self.nodes.iter().filter(|(name, _)| *name != victim).collect::<Vec<_>>())
            .unwrap()
            .0
            .clone();
        let kind =
            ["kill", "kill", "kill", "freeze", "cut", "break", "slow", "fail storage", "damage", "kill coordinator"]
                [self.random.usize(..9 + usize::from(may_die))];
        self.tell(format!("{kind}: {victim}, {other}"));
        match kind {
            "kill" => {
                self.sim.crash(victim.as_str());
                orders.lock().unwrap().ended.insert(ticket, "it was killed".into());
            }
            "freeze" => {
                self.nodes
                    .iter()
                    .filter(|(name, _)| *name != victim)
                    .for_each(|(name, _)| self.sim.hold(victim.as_str(), name.as_str()));
                self.frozen.insert(victim, step + self.random.u32(..700));
            }
            "cut" => self.sim.partition(victim, other),
            "break" => self
                .random
                .choice(&*self.switches.lock().unwrap())
                .into_iter()
                .for_each(|switch| switch.store(true, SeqCst)),
            "slow" => self.sim.set_link_latency(victim, other, Duration::from_millis(self.random.u64(..400))),
            "fail storage" => *self.bucket.failures.lock().unwrap() = self.random.u32(1..30),
            "damage" => self
                .random
                .choice(&mut *self.bucket.files.lock().unwrap())
                .into_iter()
                .for_each(|(_, bytes)| bytes.push(1)),
            _ => self.sim.crash(self.nodes[0].0.as_str()),
        }
        kind == "kill coordinator"
    }
}

/// The story of a schedule, which must end with the bytes of an undisturbed run unless no worker is left.
fn simulate(seed: u64) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let job = (seed as usize % jobs::JOBS, folder.path().join("edges.txt"));
    std::fs::write(&job.1, jobs::edges()).unwrap();
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let expected =
        alone.install(|| jobs::run(job.0, &Exchange::in_memory(NonZeroUsize::MIN, Arc::default()), &job.1)).unwrap();
    let mut builder = turmoil::Builder::new();
    builder
        .rng_seed(seed)
        .tick_duration(TICK)
        .max_message_latency(2 * TICK)
        .tcp_capacity(1 << 16)
        .simulation_duration(Duration::MAX);
    let (scheduler, switches, bucket, story, nodes, frozen) = Default::default();
    let mut simulation = Simulation {
        sim: builder.build(),
        random: fastrand::Rng::with_seed(seed),
        scheduler,
        switches,
        bucket,
        story,
        job,
        nodes,
        frozen,
    };
    let outcome = simulation.life(0, true).or_else(|| simulation.life(1, false)).unwrap();
    let story = simulation.story.lock().unwrap().clone();
    let is_right =
        outcome.as_ref().map_or_else(|error| error.starts_with("no worker is left"), |bytes| *bytes == expected);
    assert!(
        is_right && !simulation.scheduler.has_panicked.load(SeqCst),
        "seed {seed}: {:?} after {story:#?}",
        outcome.err()
    );
    story
}

#[test]
fn every_schedule_ends_with_the_bytes_of_an_undisturbed_run() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    if let Some(seed) = number("SEED") {
        return println!("{:#?}", simulate(seed));
    }
    let stories: Vec<_> = (0..number("SCHEDULES").unwrap_or(200))
        .into_par_iter()
        .map(|seed| std::thread::spawn(move || simulate(seed)).join().unwrap())
        .collect();
    for event in [
        "from the checkpoint at",
        "from the input",
        "resuming",
        "all partitions go back",
        "silent",
        "cannot write",
        "no more machines",
        "cannot reach",
    ] {
        let count = stories.iter().filter(|story| story.iter().any(|line| line.contains(event))).count();
        println!("{count} schedules with {event:?}");
        assert!(count > 0, "no schedule has {event:?}");
    }
}

#[test]
fn a_kill_a_freeze_and_a_cut_at_once_are_no_fault_that_repeats() {
    let story = simulate(5269).join("\n");
    assert!(["kill:", "freeze:", "cut:"].iter().all(|fault| story.contains(fault)), "{story}");
}

#[test]
fn a_seed_gives_the_same_story() {
    (0..10).for_each(|seed| assert_eq!(simulate(seed), simulate(seed)));
}
