//! A result is open to nobody to whom one of its sources, or the file that it replaces, is closed.

use std::fs::{File, Metadata};
use std::io;
#[cfg(unix)]
use std::{fs::Permissions, os::unix::fs::MetadataExt, os::unix::fs::PermissionsExt};

#[cfg_attr(not(unix), expect(dead_code))]
pub struct Ceiling<'a> {
    pub sources: &'a [Metadata],
    pub replaced: Option<Metadata>,
}

#[cfg(unix)]
impl Ceiling<'_> {
    /// Makes the file private from the start, since whoever has opened it can go on reading.
    pub fn request(&self, builder: &mut tempfile::Builder) {
        let mode = self.files().fold(0o666, |mode, it| mode & (0o700 | it.mode()));
        builder.permissions(Permissions::from_mode(mode));
    }

    /// Takes into account the group, which is known only once the file exists.
    pub fn settle(&self, file: &File) -> io::Result<()> {
        let created = file.metadata()?;
        let mut mode = self.replaced.as_ref().unwrap_or(&created).mode() & 0o777;
        for other in self.files() {
            mode &= 0o700 | shared_rights(other.mode(), other.gid() == created.gid());
        }
        // Some file systems have no permissions to set.
        let _ = file.set_permissions(Permissions::from_mode(mode));
        Ok(())
    }

    fn files(&self) -> impl Iterator<Item = &Metadata> {
        self.sources.iter().chain(&self.replaced)
    }
}

/// The most that a copy of a file with this mode may allow its group and all others.
#[cfg(unix)]
fn shared_rights(mode: u32, has_same_group: bool) -> u32 {
    // Anyone in another group may have been a member of the first one, or not.
    let common = mode & (mode >> 3) & 0o7;
    if has_same_group { mode & 0o77 } else { (common << 3) | common }
}

#[cfg(not(unix))]
impl Ceiling<'_> {
    pub fn request(&self, _: &mut tempfile::Builder) {}

    pub fn settle(&self, _: &File) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::shared_rights;

    #[test]
    fn another_group_gets_only_what_everyone_had() {
        assert_eq!(shared_rights(0o640, true), 0o40);
        assert_eq!(shared_rights(0o640, false), 0);
        assert_eq!(shared_rights(0o604, false), 0);
        assert_eq!(shared_rights(0o664, false), 0o44);
    }
}
