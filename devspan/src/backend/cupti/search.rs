//! Finds CUPTI in CUDA toolkits and in conda and Python environments. A CUPTI of the wrong version
//! could not be unloaded again, so the version is read from the file's name first.

use std::env::consts::DLL_PREFIX;
use std::fs;
use std::path::{Path, PathBuf};

use crate::filter;
use crate::sys::settings;

/// Below a toolkit, or a conda or Python environment. A `*` stands for any text.
const FOLDERS: [&str; 10] = [
    "",
    "lib*",
    "targets/*/lib",
    "extras/CUPTI/lib*",
    "extras/CUPTI/lib/x64",
    "Library/bin",
    "nvidia/cu*/lib",
    "nvidia/cu*/bin",
    "nvidia/cu*/bin/x86_64",
    "lib/*-linux-gnu",
];
const PACKAGES: [&str; 3] = ["", "lib*/python3*/*-packages", "Lib/site-packages"];
const SYSTEM_ROOTS: [&str; 5] =
    ["usr/local/cuda", "usr/local/cuda-*", "opt/c*da", "usr/local", "usr"];

/// The name by which the system's loader knows the version `major`, where that is fixed.
pub fn loader_name(major: u32) -> Option<PathBuf> {
    cfg!(unix).then(|| format!("libcupti.so.{major}").into())
}

/// The copies of the version `major` on this machine, likeliest first.
pub fn installed(major: u32) -> impl Iterator<Item = PathBuf> {
    let system = SYSTEM_ROOTS.into_iter().flat_map(|root| expand("/".into(), root));
    let roots = settings::library_roots().into_iter().chain(system);
    roots.flat_map(move |root| below(&root, major))
}

pub fn below(root: &Path, major: u32) -> Vec<PathBuf> {
    let packages = PACKAGES.into_iter().flat_map(|packages| expand(root.into(), packages));
    let folders =
        packages.flat_map(|it| FOLDERS.map(|folder| expand(it.clone(), folder))).flatten();
    let files = folders.flat_map(|folder| expand(folder, &format!("{DLL_PREFIX}cupti*")));
    files.filter(|file| major_of(file) == Some(major)).collect()
}

/// Of `libcupti.so.12`, or of `cupti64_2025.1.1.dll`, which is named after the year of its release.
pub fn major_of(file: &Path) -> Option<u32> {
    let name = file.file_name()?.to_str()?;
    let version = name.strip_prefix("libcupti.so.").or_else(|| name.strip_prefix("cupti64_"))?;
    let mut numbers = version.split('.').map(|number| number.parse::<u32>().ok());
    Some(match (numbers.next()??, numbers.next().flatten().unwrap_or(0)) {
        (major @ ..100, _) => major,
        release if release >= (2025, 3) => 13,
        release if release >= (2022, 4) => 12,
        _ => 11,
    })
}

/// The paths below `root` that `pattern` stands for, newest version first.
fn expand(root: PathBuf, pattern: &str) -> Vec<PathBuf> {
    pattern.split_terminator('/').fold(vec![root], |parents, part| {
        if !part.contains('*') {
            return parents
                .iter()
                .map(|parent| parent.join(part))
                .filter(|it| it.exists())
                .collect();
        }
        let entries = parents.iter().filter_map(|parent| fs::read_dir(parent).ok()).flatten();
        let fits =
            |entry: &fs::DirEntry| filter::matches(part, &entry.file_name().to_string_lossy());
        let mut found: Vec<_> = entries.flatten().filter(fits).map(|entry| entry.path()).collect();
        found.sort_by(|a, b| b.cmp(a));
        found
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_name_tells_the_version() {
        for (name, major) in [
            ("libcupti.so.12", Some(12)),
            ("libcupti.so.2025.3.1", Some(13)),
            ("cupti64_2025.1.1.dll", Some(12)),
            ("cupti64_2022.3.0.dll", Some(11)),
            ("libcupti.so", None),
            ("libcupti_static.a", None),
        ] {
            assert_eq!(super::major_of(name.as_ref()), major, "{name}");
        }
    }
}
