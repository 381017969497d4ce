//! What the engine promises to broadcast and partition programs other than the built-in ones.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pregolya::{
    BroadcastProgram, BroadcastVertex, Engine, Facts, Hint, Master, Needs, Next, Ordinal, Partition, PartitionProgram,
    ProgramError, Round, Sticky, Sum,
};

use crate::support::{Cut, Files, Sample};

fn run<P: BroadcastProgram>(
    files: &Files,
    cut: Cut,
    mut engine: Engine,
    program: &P,
) -> Result<Vec<P::Value>, ProgramError> {
    let mut graph = files.load(cut, Needs::NONE).unwrap();
    let values = engine.broadcast(&mut graph, program)?;
    Ok(graph.to_homes(values)?.into_iter().flatten().collect())
}

/// Vertices send +1, −1 or nothing, so sums often cancel. Each records when it ran, what it got and what it was told.
struct Gossip;

const LAST_SUPERSTEP: u64 = 5;

fn gossip_signal(vertex: u64, superstep: u64) -> Option<i64> {
    [Some(1), Some(-1), None][((vertex + superstep) % 3) as usize]
}

impl BroadcastProgram for Gossip {
    type Value = Vec<(u64, i64, u64)>;
    type Signal = i64;
    type Message = Sum<i64>;
    type Aggregate = (Sum<u64>, Sticky<Sum<u64>>);
    type Shared = u64;

    const HINT: Hint = Hint::MostSend;

    fn init(&self, _: Ordinal) -> Self::Value {
        Vec::new()
    }

    fn compute(&self, vertex: &mut BroadcastVertex<'_, Self>, Sum(sum): Sum<i64>) {
        let (ordinal, superstep) = (vertex.ordinal().0, vertex.superstep());
        vertex.value.push((superstep, sum, vertex.aggregated().0.0 + vertex.shared()));
        vertex.aggregate((Sum(1), Sticky(Sum(1))));
        gossip_signal(ordinal, superstep).into_iter().for_each(|signal| vertex.broadcast(signal));
        if ordinal % 5 != 0 {
            vertex.vote_to_halt();
        }
    }

    fn along(&self, signal: i64, _: f64) -> Sum<i64> {
        Sum(signal)
    }

    fn master(&self, master: &mut Master<'_, Self::Aggregate, u64>) {
        *master.shared() = 1_000_000 * master.aggregated().1.0.0;
        if master.superstep() == LAST_SUPERSTEP {
            master.stop();
        }
    }
}

fn serial_gossip(sample: &Sample) -> Vec<Vec<(u64, i64, u64)>> {
    let (vertices, arcs) = (sample.ids.len(), sample.arcs());
    let (mut logs, mut sums, mut last, mut total) = (vec![Vec::new(); vertices], vec![0; vertices], 0, 0);
    for superstep in 0..=LAST_SUPERSTEP {
        let runs: Vec<bool> =
            (0..vertices).map(|vertex| superstep == 0 || vertex % 5 == 0 || sums[vertex] != 0).collect();
        let running = (0..vertices).filter(|&vertex| runs[vertex]);
        running.clone().for_each(|vertex| logs[vertex].push((superstep, sums[vertex], last + 1_000_000 * total)));
        last = running.count() as u64;
        total += last;
        sums.fill(0);
        for &(source, target, _) in arcs.iter().filter(|arc| runs[arc.0]) {
            sums[target] += gossip_signal(source as u64, superstep).unwrap_or(0);
        }
    }
    logs
}

#[test]
fn halting_waking_aggregates_and_the_master_step_follow_the_model() {
    for (seed, vertices) in [(0, 30), (1, 300), (5, 20_000)] {
        let sample = Sample::random(seed, vertices, 4 * vertices);
        let (files, expected) = (sample.write(0), serial_gossip(&sample));
        for cut in [Cut::Contiguous(1), Cut::Contiguous(3), Cut::random(4, seed, true)] {
            for engine in [Engine::default(), Engine::default().without_hints().checking_replay()] {
                assert!(run(&files, cut, engine, &Gossip).unwrap() == expected, "seed {seed}, {cut:?}");
            }
        }
    }
}

struct Panics;

impl BroadcastProgram for Panics {
    type Value = ();
    type Signal = u8;
    type Message = Sum<u8>;
    type Aggregate = ();
    type Shared = ();

    fn init(&self, _: Ordinal) {}

    fn compute(&self, vertex: &mut BroadcastVertex<'_, Self>, _: Sum<u8>) {
        assert!(vertex.ordinal().0 != 2 || vertex.superstep() != 3, "out of cheese");
    }

    fn along(&self, signal: u8, _: f64) -> Sum<u8> {
        Sum(signal)
    }
}

#[test]
fn a_panic_becomes_an_error_that_names_the_vertex_and_the_superstep() {
    let files = Files::new("e.txt", "ash elm\nfir oak\n");
    let error = run(&files, Cut::Contiguous(2), Engine::default(), &Panics).unwrap_err();
    assert_eq!(error.to_string(), "vertex \"fir\" failed in superstep 3: out of cheese");
}

/// Keeps a count outside its state, which a restored partition would not have.
struct Forgetful(AtomicU64);

impl PartitionProgram for Forgetful {
    type State = ();
    type Header = ();
    type Batch = u64;
    type Report = ();
    type Output = ();

    fn needs(&self) -> Needs {
        Needs::NONE
    }

    fn start(&self, _: &Facts) {}

    fn init(&self, _: &Partition, _: &Facts) -> Result<(), ProgramError> {
        Ok(())
    }

    fn round(&self, (): &mut (), round: Round<'_, '_, Self>) -> Result<(), ProgramError> {
        round.outbox.send(0, self.0.fetch_add(1, Relaxed));
        Ok(())
    }

    fn next(&self, (): &mut (), (): (), _: &Facts) -> Result<Next, ProgramError> {
        Ok(Next::Finish)
    }

    fn finish(&self, _: &Partition, (): ()) {}
}

#[test]
fn the_replay_check_catches_a_round_that_is_not_a_function_of_its_state() {
    let mut graph = Files::new("e.txt", "1 2\n").load(Cut::Contiguous(1), Needs::NONE).unwrap();
    let outcome = Engine::default().checking_replay().run_partitions(&mut graph, &Forgetful(AtomicU64::new(0)));
    assert!(matches!(outcome, Err(ProgramError::NotRepeatable { partition: 0, round: 0 })));
}
