//! How much memory this process has, and a guard that notices when it is about to need more.

use std::fs;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use indicatif::HumanBytes;
use pregolya_graph::budget;

/// No process touches more than about a hundred megabytes in this time.
const WATCH_EVERY: Duration = Duration::from_millis(10);
/// What is left for the kernel's own needs, and for the time between two looks.
const MARGIN: u64 = 96 << 20;

/// The number after a name, in a file such as `/proc/meminfo`.
fn figure(file: impl AsRef<Path>, name: &str) -> Option<u64> {
    fs::read_to_string(file)
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

/// The bytes that this process has allocated and touched, where the system tells that. Mapped files are not among them.
pub fn allocated() -> Option<u64> {
    Some(figure("/proc/self/status", "RssAnon:")? << 10)
}

/// How many more bytes can be allocated, on this machine and in any container.
pub fn available() -> Option<u64> {
    let machine = (figure("/proc/meminfo", "MemAvailable:")? + figure("/proc/meminfo", "SwapFree:").unwrap_or(0)) << 10;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    Some(left_in_groups(&groups, "/sys/fs/cgroup".as_ref()).map_or(machine, |left| left.min(machine)))
}

/// The least that is left under the limit of any control group above this process, of either version.
fn left_in_groups(groups: &str, root: &Path) -> Option<u64> {
    let of_line = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (root, limit, used) = match controllers {
            "" => (root.into(), "memory.max", ["anon ", "shmem "]),
            "memory" => (root.join("memory"), "memory.limit_in_bytes", ["total_rss ", "total_shmem "]),
            _ => return None,
        };
        let left = |group: &Path| {
            let group = root.join(group);
            let used: u64 = used.iter().filter_map(|name| figure(group.join("memory.stat"), name)).sum();
            Some(figure(group.join(limit), "")?.saturating_sub(used))
        };
        Path::new(path.trim_start_matches('/')).ancestors().filter_map(left).min()
    };
    groups.lines().filter_map(of_line).min()
}

/// Watches the memory of this process until it is dropped.
pub struct Guard {
    _watching: mpsc::Sender<()>,
}

impl Guard {
    /// With a `limit`, edges go to disk to stay within it. `alarm` gets a message for the user if the run passes the
    /// limit all the same, or is about to use up what the machine or container has. So many `others` of the process's bytes
    /// are not the run's.
    pub fn start(limit: Option<u64>, others: u64, alarm: impl FnOnce(String) + Send + 'static) -> Self {
        let (watching, ended) = mpsc::channel();
        let at_first = available().zip(allocated()).map(|(free, own)| free + own);
        budget::set(limit.into_iter().chain(at_first).min().unwrap_or(u64::MAX), limit.is_some());
        let margin = MARGIN.min(at_first.unwrap_or(0) / 4);
        std::thread::spawn(move || {
            let mut before = 0;
            while ended.recv_timeout(WATCH_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
                let Some(own) = allocated().map(|all| all.saturating_sub(others)) else { return };
                // A process that is not growing is not the one to blame.
                let is_growing = own > std::mem::replace(&mut before, own);
                if limit.is_some_and(|limit| own > limit) || is_growing && available().is_some_and(|free| free < margin)
                {
                    return alarm(shortage(own, limit));
                }
            }
        });
        Self { _watching: watching }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        budget::stop_spilling();
    }
}

fn shortage(own: u64, limit: Option<u64>) -> String {
    let had = match limit.filter(|&limit| own > limit) {
        Some(limit) => format!("the {} that --memory allows", HumanBytes(limit)),
        None => format!("the {} of memory that this machine or container has for it", HumanBytes(own)),
    };
    let advice = match (budget::spill_failure(), limit) {
        (Some(failure), _) => format!("its edges could not go to disk ({failure}); set TMPDIR to a disk with room"),
        (None, Some(_)) => "give it more, or spread it over machines with --workers".into(),
        (None, None) => {
            "pass --memory SIZE to keep the edges on disk, or spread it over machines with --workers".into()
        }
    };
    format!("this run needs more than {had}; {advice}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_group_of_either_version_counts() {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in [
            ("pod/memory.max", "1000\n"),
            ("pod/memory.stat", "anon_thp 7\nanon 300\nfile 600\nshmem 100\n"),
            ("pod/job/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "500\n"),
            ("memory/memory.stat", "total_rss_huge 9\ntotal_rss 50\n"),
        ] {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), content).unwrap();
        }
        assert_eq!(left_in_groups("0::/pod/job\n", root.path()), Some(600));
        assert_eq!(left_in_groups("5:cpu:/x\n4:memory:/docker/abc\n", root.path()), Some(450));
        assert_eq!(left_in_groups("0::/\n", root.path()), None);
    }
}
