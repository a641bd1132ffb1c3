//! Containers' memory, from a node's cgroups: v1 or v2, as cgroupfs or systemd lays them out.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use foresail_memory::Sample;

/// Pods lie three deep, or deeper where a node is itself a container.
const DEEPEST: usize = 6;
const UID_LENGTH: usize = 36;

#[derive(Clone, Copy)]
struct Version {
    usage: &'static str,
    /// The lines of `memory.stat` for what the kernel reclaims before it kills.
    reclaimable: &'static [&'static str],
}

const V1: Version =
    Version { usage: "memory.usage_in_bytes", reclaimable: &["total_active_file", "total_inactive_file"] };
const V2: Version =
    Version { usage: "memory.current", reclaimable: &["active_file", "inactive_file", "slab_reclaimable"] };

pub struct Cgroups {
    root: PathBuf,
    version: Version,
    pods: HashMap<String, PathBuf>,
}

/// One cgroup, with its files kept open.
pub struct Gauge {
    usage: File,
    stat: File,
    version: Version,
}

fn folders(parent: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
}

/// From `pod<UID>`, or `kubepods-burstable-pod<UID with underscores>.slice`.
fn pod_uid(name: &str) -> Option<String> {
    let (_, uid) = name.trim_end_matches(".slice").rsplit_once("pod")?;
    let hexadecimal = uid.chars().all(|c| c.is_ascii_hexdigit() || c == '-' || c == '_');
    // A static pod's is a hash, with no dashes.
    (hexadecimal && [UID_LENGTH, UID_LENGTH - 4].contains(&uid.len())).then(|| uid.replace('_', "-"))
}

impl Cgroups {
    /// `root` is what the node has at `/sys/fs/cgroup`.
    pub fn open(root: &Path) -> io::Result<Self> {
        let (root, version) = if root.join("cgroup.controllers").exists() {
            (root.to_owned(), V2)
        } else {
            (root.join("memory"), V1)
        };
        fs::read_dir(&root)?;
        Ok(Self { root, version, pods: HashMap::new() })
    }

    /// Finds the pods anew. It never looks inside one, where the pod itself could make folders.
    pub fn scan(&mut self) {
        self.pods.clear();
        let mut level = vec![self.root.clone()];
        for _ in 0..DEEPEST {
            for (name, path) in std::mem::take(&mut level).iter().flat_map(|parent| folders(parent)) {
                match pod_uid(&name) {
                    Some(uid) => _ = self.pods.entry(uid).or_insert(path),
                    None => level.push(path),
                }
            }
        }
    }

    pub fn pod(&self, uid: &str) -> Option<Gauge> {
        self.gauge(self.pods.get(uid)?)
    }

    /// `id` is the runtime's, without its scheme. CRI-O names its monitor's cgroup after the container too.
    pub fn container(&self, pod_uid: &str, id: &str) -> Option<Gauge> {
        let (_, path) = folders(self.pods.get(pod_uid)?)
            .find(|(name, _)| name.contains(id) && !name.contains("conmon"))?;
        self.gauge(&path)
    }

    fn gauge(&self, folder: &Path) -> Option<Gauge> {
        let open = |name| File::open(folder.join(name)).ok();
        Some(Gauge { usage: open(self.version.usage)?, stat: open("memory.stat")?, version: self.version })
    }
}

impl Gauge {
    /// `None` once the cgroup is gone, or if its files make no sense.
    pub fn read(&self, seconds: f64) -> Option<Sample> {
        let buffer = &mut [0; 8192];
        let usage: u64 = text(&self.usage, buffer)?.trim().parse().ok()?;
        let lines = text(&self.stat, buffer)?.lines().filter_map(|line| line.split_once(' '));
        let amounts = lines
            .filter(|(name, _)| self.version.reclaimable.contains(name))
            .map(|(_, bytes)| bytes.parse::<f64>().ok());
        let cache = amounts.reduce(|a, b| Some(a? + b?))??.min(usage as f64);
        Some(Sample { cache: Some(cache as f32), ..Sample::new(seconds, usage as f64 - cache) })
    }
}

fn text<'a>(file: &File, buffer: &'a mut [u8]) -> Option<&'a str> {
    let length = file.read_at(buffer, 0).ok()?;
    str::from_utf8(&buffer[..length]).ok()
}

/// What the whole machine could give without swapping.
pub fn available_memory() -> Option<f64> {
    let text = fs::read_to_string("/proc/meminfo").ok()?;
    let kibibytes =
        text.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?.split_whitespace().next()?;
    Some(1024.0 * kibibytes.parse::<f64>().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const UID: &str = "0a1b2c3d-1111-2222-3333-444455556666";
    const V1_STAT: &str = "cache 1\ninactive_file 7\ntotal_rss 500\ntotal_shmem 100\ntotal_inactive_file 300\ntotal_active_file 100\n";
    const V2_STAT: &str =
        "anon 500\nfile 480\nshmem 100\ninactive_file 280\nactive_file 100\nslab_reclaimable 20\n";

    #[test]
    fn every_layout_gives_the_memory_apart_from_the_page_cache() {
        let slice = format!(
            "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{}.slice",
            UID.replace('-', "_")
        );
        let layouts = [
            format!("kubepods/pod{UID}/c0ffee"),
            format!("kubepods/burstable/pod{UID}/crio-c0ffee"),
            format!("{slice}/cri-containerd-c0ffee.scope"),
            format!("kubelet.slice/{}/crio-c0ffee.scope", slice.replace("kubepods", "kubelet-kubepods")),
        ];
        for (layout, (version, top, stat)) in layouts
            .iter()
            .flat_map(|layout| [(V1, "memory", V1_STAT), (V2, "", V2_STAT)].map(|kind| (layout, kind)))
        {
            let root = tempfile::tempdir().unwrap();
            let folder = root.path().join(top).join(layout);
            fs::create_dir_all(&folder).unwrap();
            fs::create_dir(folder.with_file_name("crio-conmon-c0ffee.scope")).unwrap();
            fs::write(
                root.path().join(if top.is_empty() { "cgroup.controllers" } else { "other" }),
                "memory",
            )
            .unwrap();
            fs::write(folder.join(version.usage), "1000\n").unwrap();
            fs::write(folder.join("memory.stat"), stat).unwrap();

            let mut cgroups = Cgroups::open(root.path()).unwrap();
            cgroups.scan();
            let gauge = cgroups.container(UID, "c0ffee").unwrap();
            assert_eq!(
                gauge.read(1.0),
                Some(Sample { cache: Some(400.0), ..Sample::new(1.0, 600.0) }),
                "{layout}"
            );
            assert!(cgroups.container(UID, "absent").is_none());
            fs::write(folder.join("memory.stat"), "").unwrap();
            assert_eq!(gauge.read(2.0), None);
        }
    }
}
