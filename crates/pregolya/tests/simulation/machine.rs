//! Threads that take turns, so that a seed fixes the order of all that they do.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use pregolya_cluster::Machine;

#[derive(Default)]
struct Gate(Mutex<bool>, Condvar);

impl Gate {
    fn open(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }

    fn pass(&self) {
        *self.1.wait_while(self.0.lock().unwrap(), |open| !*open).unwrap() = false;
    }
}

#[derive(Default)]
struct Task {
    node: String,
    gate: Gate,
    is_asleep: AtomicBool,
    is_done: AtomicBool,
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.is_asleep.store(false, SeqCst);
    }
}

#[derive(Default)]
pub struct Scheduler {
    tasks: Mutex<Vec<Arc<Task>>>,
    running: Mutex<Arc<Task>>,
    gate: Gate,
    pub now: Mutex<Duration>,
    pub has_panicked: AtomicBool,
}

impl Scheduler {
    /// Runs the threads of the nodes that are not frozen until all of them wait, and tells how many are left.
    pub fn settle(&self, is_frozen: impl Fn(&str) -> bool) -> usize {
        loop {
            let mut tasks = self.tasks.lock().unwrap();
            tasks.retain(|task| !task.is_done.load(SeqCst));
            let Some(task) = tasks.iter().find(|task| !task.is_asleep.load(SeqCst) && !is_frozen(&task.node)).cloned()
            else {
                return tasks.len();
            };
            drop(tasks);
            *self.running.lock().unwrap() = Arc::clone(&task);
            task.gate.open();
            self.gate.pass();
        }
    }
}

pub struct Node(pub String, pub Arc<Scheduler>);

impl Machine for Node {
    fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        let (task, scheduler) = (Arc::new(Task { node: self.0.clone(), ..Task::default() }), Arc::clone(&self.1));
        scheduler.tasks.lock().unwrap().push(Arc::clone(&task));
        std::thread::spawn(move || {
            task.gate.pass();
            let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
            scheduler.has_panicked.fetch_or(pregolya_exchange::caught(|| pool.install(work)).is_err(), SeqCst);
            task.is_done.store(true, SeqCst);
            scheduler.gate.open();
        });
    }

    fn wait(&self, mut future: Pin<&mut dyn Future<Output = ()>>) {
        let task = Arc::clone(&self.1.running.lock().unwrap());
        loop {
            task.is_asleep.store(true, SeqCst);
            if future.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::clone(&task)))).is_ready() {
                return;
            }
            self.1.gate.open();
            task.gate.pass();
        }
    }

    fn now(&self) -> Duration {
        *self.1.now.lock().unwrap()
    }
}
